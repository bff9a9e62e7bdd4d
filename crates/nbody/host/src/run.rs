//! An N-body run.

use std::path::Path;

use cluster::Cluster;
use device::Device;
use job::number::{Finite, Positive};
use job::{Folder, Observer, Problem, Result, RunFile};
use serde::{Deserialize, Serialize};

use crate::gravity::{Design, ForceError, Gravity};
use crate::initial;
use crate::settings::{Settings, Time};
use crate::simulation::{Simulation, State, Stepping, Totals};
use crate::snapshot::{Export, Header, Snapshot};
use crate::system::{apply_gravity, describe};

/// The particles on which forces are compared with exact ones. They cost about as much as two steps.
const SAMPLE: usize = 500;

/// The most snapshots of one run.
const MOST_SNAPSHOTS: f64 = 1e6;

/// The files of a run, by kind. Each list has one for every output time.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Files {
    snapshots: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    power_spectra: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    catalogues: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    profiles: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<String>,
}

#[derive(Serialize)]
struct Summary {
    particles: usize,
    #[serde(rename = "G")]
    g: f64,
    time: f64,
    steps: u64,
    /// The forces that were needed, counted by particle.
    updates: u64,
    /// The largest relative error of the energy, or of the Layzer-Irvine equation.
    energy_error: f64,
    force_error: ForceError,
    final_force_error: ForceError,
    #[serde(skip_serializing_if = "Option::is_none")]
    mesh: Option<Design>,
    initial: Totals,
    #[serde(rename = "final")]
    last: Totals,
    output_times: Vec<f64>,
    #[serde(flatten)]
    files: Files,
}

/// What a run knows besides its particles.
#[derive(Clone, Serialize, Deserialize)]
struct Memory {
    initial: Totals,
    force_error: ForceError,
    /// The times whose outputs have been written.
    output_times: Vec<f64>,
    files: Files,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint<'a> {
    simulation: State<'a>,
    memory: Memory,
}

impl job::state::State for Checkpoint<'_> {
    const KIND: &'static str = "nbody run";
    const FORMAT: u32 = 1;
}

/// An N-body run that is ready to start.
pub struct Run {
    device: Device,
    settings: Settings,
    stepping: Stepping,
    simulation: Simulation,
    /// The output times, from the start to the end.
    stops: Vec<f64>,
}

pub(crate) fn stepping(file: &RunFile, time: &mut Time) -> Result<Stepping> {
    match (time.step, time.accuracy.or(time.longest_step)) {
        (Some(_), Some(_)) => {
            Err(file.error("time.step", "a fixed `step` has no `accuracy` or `longest_step`").fix("remove one"))
        }
        (Some(step), None) => Ok(Stepping::fixed(step.get())),
        (None, _) => {
            let accuracy = Some(*time.accuracy.get_or_insert(Positive::of(Stepping::ACCURACY)));
            Ok(Stepping { accuracy, longest: time.longest_step, is_shared: time.shared })
        }
    }
}

fn stops(file: &RunFile, settings: &Settings, header: &Header) -> Result<Vec<f64>> {
    let (start, end, output) = (header.time, settings.time.end.get(), &settings.output);
    if end < start {
        let error = file.error("time.end", format!("the run would end at {end}, before its start at {start}"));
        return Err(if header.cosmology.is_some() {
            error.fix("give the end as a scale factor: z = 0 is end = 1")
        } else {
            error
        });
    }
    if let Some(cosmology) = header.cosmology {
        let on_the_way = (0..=1000).map(|n| start * (end / start).powf(f64::from(n) / 1000.0));
        if let Some(a) = on_the_way.into_iter().find(|&a| !cosmology.hubble(a).is_normal()) {
            return Err(file.error("cosmology", format!("this universe does not expand through a = {a:.3}")));
        }
    } else if !output.redshifts.is_empty() {
        return Err(file.error("output.redshifts", "only a cosmological run has redshifts"));
    }
    let mut stops = vec![start, end];
    let mut add = |time: f64| {
        let is_new =
            stops.iter().take(1000).all(|stop| (stop - time).abs() > 1e-9 * (end - start).max(1e-3 * end.abs()));
        stops.extend(is_new.then_some(time));
        !is_new || (start..=end).contains(&time)
    };
    if let Some(time) = output.times.iter().map(|time| time.get()).find(|&time| !add(time)) {
        return Err(file.error("output.times", format!("the time {time} is outside the run, from {start} to {end}")));
    }
    if let Some(z) = output.redshifts.iter().copied().map(Finite::get).find(|z| !add(1.0 / (1.0 + z))) {
        return Err(
            file.error("output.redshifts", format!("the redshift {z} is outside the run, from a = {start} to {end}"))
        );
    }
    if let Some(interval) = output.interval.map(Positive::get) {
        let count = (end - start) / interval;
        if count > MOST_SNAPSHOTS {
            return Err(file
                .error("output.interval", format!("this makes {count:.0} snapshots; the limit is {MOST_SNAPSHOTS}")));
        }
        (1..=count as usize).for_each(|n| _ = add(start + n as f64 * interval));
    }
    stops.sort_by(f64::total_cmp);
    stops.dedup();
    Ok(stops)
}

fn export<'a>(settings: &Settings, snapshot: &'a Snapshot) -> Export<'a> {
    Export { format: settings.output.format, files: settings.output.files.0, ..Export::new(snapshot) }
}

/// Refuses what could not be written or measured later.
fn check_outputs(file: &RunFile, settings: &Settings, snapshot: &Snapshot, observer: &dyn Observer) -> Result<()> {
    let (analysis, export) = (&settings.analysis, export(settings, snapshot));
    for (key, verdict) in [
        ("analysis.power", analysis.power.as_ref().map(|power| power.check(snapshot.header.box_size).map(drop))),
        ("analysis.halos", analysis.halos.as_ref().map(|halos| halos.check(snapshot).map(drop))),
        ("analysis.profile", analysis.profile.as_ref().map(|profile| profile.check(snapshot))),
        ("analysis.image", analysis.image.as_ref().map(|image| image.check(snapshot))),
    ] {
        verdict.transpose().map_err(|error| file.locate(key, error))?;
    }
    let remarks = export.remarks().map_err(|error| file.locate("output", error))?;
    remarks.iter().filter(|_| settings.output.snapshots).for_each(|remark| observer.note(remark));
    Ok(())
}

impl Run {
    /// Writes and measures the particles at output time number `number`.
    fn write_outputs(&mut self, folder: &Path, number: usize, files: &mut Files) -> Result<()> {
        self.simulation.release()?;
        let (Self { settings, simulation, .. }, analysis) = (&*self, &self.settings.analysis);
        let snapshot = &simulation.state()?.snapshot;
        let named = |list: &mut Vec<String>, stem: &str, extension: &str| {
            list.push(format!("{stem}_{number:03}.{extension}"));
            folder.join(&list[list.len() - 1])
        };
        let halos = analysis.halos.as_ref().map(|halos| halos.find(snapshot)).transpose()?;
        if settings.output.snapshots {
            let order = halos.as_ref().map(|halos| halos.order(snapshot));
            let export = Export { order: order.as_deref(), ..export(settings, snapshot) };
            let paths = export.write(&named(&mut vec![], "snapshot", export.format.extension()))?;
            files.snapshots.extend(paths[0].file_name().map(|name| name.display().to_string()));
        }
        if let Some(halos) = halos {
            let path = named(&mut files.catalogues, "fof_subhalo_tab", "hdf5");
            halos.write(snapshot, &path)?;
            halos.write_for_yt(snapshot, &path)?;
            // pynbody gives the catalogue the ending that it was given for the snapshot, which for several files is none.
            if settings.output.files.0 > 1 {
                halos.write(snapshot, &path.with_extension(""))?;
            }
        }
        if let Some(power) = &analysis.power {
            let power = power.measure(&self.device, simulation.bodies(), snapshot.header.box_size)?;
            power.write(&named(&mut files.power_spectra, "power", "csv"))?;
        }
        if let Some(profile) = &analysis.profile {
            profile.measure(snapshot)?.write(&named(&mut files.profiles, "profile", "csv"))?;
        }
        if let Some(image) = &analysis.image {
            image.project(snapshot)?.write(&named(&mut files.images, "image", "png"))?;
        }
        Ok(())
    }

    /// The run with a checkpoint's particles in place of its first ones.
    fn restored(self, state: State<'static>) -> Result<Self> {
        let Self { device, settings, stepping, simulation, stops } = self;
        let gravity = Gravity::new(&device, *simulation.gravity().options())?.with_external(&settings.external)?;
        drop(simulation);
        let simulation = Simulation::new(&device, &Cluster::single(), state, gravity, stepping)?;
        Ok(Self { device, settings, stepping, simulation, stops })
    }

    fn checkpoint(&self, memory: &Memory) -> Result<Checkpoint<'_>> {
        Ok(Checkpoint { simulation: self.simulation.state()?, memory: memory.clone() })
    }

    fn check_forces(&self, observer: &dyn Observer) -> Result<ForceError> {
        Ok(ForceError::report(&self.simulation.force_errors(SAMPLE)?, self.simulation.gravity().options(), observer))
    }
}

impl Problem for Run {
    fn prepare(file: &RunFile, device: &Device, _cluster: &cluster::Cluster, observer: &dyn Observer) -> Result<Self> {
        let mut settings: Settings = file.parse()?;
        let stepping = stepping(file, &mut settings.time)?;
        let mut snapshot = initial::snapshot(file, &mut settings, observer)?;
        if snapshot.is_empty() {
            return Err(file.error("initial.file", "the snapshot has no particles"));
        }
        let options =
            apply_gravity(&mut settings.gravity, &mut snapshot).map_err(|(key, error)| file.locate(key, error))?;
        let gravity = Gravity::new(device, options)?
            .with_external(&settings.external)
            .map_err(|error| file.locate("external", error))?;
        let stops = stops(file, &settings, &snapshot.header)?;
        describe(&snapshot, observer);
        check_outputs(file, &settings, &snapshot, observer)?;
        let cluster = Cluster::single();
        let simulation = Simulation::new(device, &cluster, State::new(snapshot, &cluster), gravity, stepping)?;
        Ok(Self { device: device.clone(), settings, stepping, simulation, stops })
    }

    fn settings(&self) -> impl Serialize {
        &self.settings
    }

    fn solve(mut self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize> {
        let columns = "step time kinetic potential energy energy_error px py pz lx ly lz updates";
        let mut log = folder.table("energy.csv", &columns.split(' ').collect::<Vec<_>>())?;
        let mut outputs = folder.table("outputs.csv", &["number", "time"])?;
        let (stops, is_comoving) = (std::mem::take(&mut self.stops), self.settings.cosmology.is_some());
        let mut record = |simulation: &Simulation| -> Result<()> {
            let (totals, time, error) = (simulation.totals(), simulation.time(), simulation.balance().error);
            let energies = [totals.kinetic, totals.potential, totals.energy(), error];
            log.row((
                simulation.steps(),
                time,
                energies,
                totals.momentum,
                totals.angular_momentum,
                simulation.updates(),
            ))?;
            // Late steps cost more than early ones, and the time taken grows about as √a.
            let [first, now, last] =
                [stops[0], time, stops[stops.len() - 1]].map(|time| if is_comoving { time.sqrt() } else { time });
            let clock = if is_comoving { format!("z = {:.3}", 1.0 / time - 1.0) } else { format!("t = {time:.4}") };
            observer.progress(
                (now - first) / (last - first).max(f64::MIN_POSITIVE),
                &format!("{clock}, energy error {error:.1e}"),
            );
            log.flush()
        };

        let mut memory = if let Some(Checkpoint { simulation, memory }) = folder.restored()? {
            self = self.restored(simulation)?;
            memory
        } else {
            let (initial, force_error) = (self.simulation.totals(), self.check_forces(observer)?);
            record(&self.simulation)?;
            Memory { initial, force_error, output_times: vec![], files: Files::default() }
        };
        let written = memory.output_times.last().copied();
        for &stop in stops.iter().filter(|&&stop| written.is_none_or(|written| stop > written)) {
            while self.simulation.time() < stop {
                folder.timed("steps", || self.simulation.step(stop))?;
                record(&self.simulation)?;
                folder.checkpoint(observer, || self.checkpoint(&memory))?;
            }
            let number = memory.output_times.len();
            folder.timed("outputs", || self.write_outputs(folder.path(), number, &mut memory.files))?;
            memory.output_times.push(self.simulation.time());
            outputs.row((number, self.simulation.time())).and_then(|()| outputs.flush())?;
        }
        folder.save(&self.checkpoint(&memory)?)?;
        let Memory { initial, force_error, output_times, files } = memory;
        let simulation = &self.simulation;
        Ok(Summary {
            particles: simulation.bodies().len(),
            g: simulation.gravity().options().g.get(),
            time: simulation.time(),
            steps: simulation.steps(),
            updates: simulation.updates(),
            energy_error: simulation.balance().largest_error,
            force_error,
            final_force_error: if simulation.steps() > 0 { self.check_forces(observer)? } else { force_error },
            mesh: simulation.gravity().design(),
            initial,
            last: simulation.totals(),
            output_times,
            files,
        })
    }
}
