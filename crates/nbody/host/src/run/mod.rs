//! An N-body run.
//!
//! | Module | Holds |
//! |---|---|
//! | `times` | its steps and its output times |
//! | `outputs` | what it writes at those |
//! | `needs`, `forecast` | the room and the time that it will take |

mod forecast;
mod needs;
mod outputs;
mod times;

use std::time::Instant;

use cluster::Cluster;
use device::Device;
use job::number::{Count, Finite, Positive};
use job::{Folder, Needs, Observer, Problem, Result, RunFile};
use needs::Size;
use outputs::Files;
use serde::{Deserialize, Serialize};
pub(crate) use times::stepping;
use times::stops;

use crate::gravity::{Design, ForceError, Gravity};
use crate::initial;
use crate::settings::Settings;
use crate::simulation::{Simulation, State, Stepping, Totals};
use crate::system::{apply_gravity, describe, options};

/// The particles on which forces are compared with exact ones. They cost about as much as two steps.
const SAMPLE: usize = 500;

/// The particles along a side of the box that stands in for one that does not fit.
const STAND_IN: usize = 48;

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

/// An N-body run that is ready to start, or to go on.
pub struct Run {
    device: Device,
    settings: Settings,
    stepping: Stepping,
    /// For a generated box that does not fit this machine, a small one with the same spacing stands in. It can be
    /// checked, but its needs keep it from being run.
    simulation: Simulation,
    size: Size,
    /// The output times, from the start to the end.
    stops: Vec<f64>,
    /// What it knew at its checkpoint, if it goes on from one.
    memory: Option<Memory>,
    /// How long it took to get ready.
    seconds: f64,
}

/// The device that holds the particles.
fn home(device: &Device, settings: &Settings) -> Device {
    if settings.gravity.hybrid && !device.is_cpu() { Device::cpu() } else { device.clone() }
}

fn gravity(file: &RunFile, device: &Device, settings: &Settings, options: crate::gravity::Options) -> Result<Gravity> {
    let gravity = Gravity::new(&home(device, settings), options)?;
    let gravity = gravity.with_external(&settings.external).map_err(|error| file.locate("external", error))?;
    if !settings.gravity.hybrid || device.is_cpu() {
        return Ok(gravity);
    }
    let domain = settings.gravity.domain.map(|Count(particles)| particles);
    gravity.with_card(device, domain).map_err(|error| file.locate("gravity.hybrid", error))
}

impl Run {
    /// The run at its start.
    fn start(
        file: &RunFile,
        mut settings: Settings,
        device: &Device,
        cluster: &Cluster,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (begun, stepping) = (Instant::now(), stepping(file, &mut settings.time)?);
        let mut portion = initial::portion(file, &mut settings, cluster, observer)?;
        if portion.total() == 0 {
            return Err(file.error("initial.file", "the snapshot has no particles"));
        }
        let options =
            apply_gravity(&mut settings.gravity, &mut portion.own).map_err(|(key, error)| file.locate(key, error))?;
        let gravity = gravity(file, device, &settings, options)?;
        let stops = stops(file, &settings, &portion.own.header, portion.own.header.time)?;
        describe(&portion, observer);
        outputs::check(file, &mut settings, &portion, observer)?;
        let size = Size::of(&portion);
        let device = &home(device, &settings);
        let simulation = Simulation::new(device, cluster, State::of(portion), gravity, stepping)?;
        let seconds = begun.elapsed().as_secs_f64();
        Ok(Self { device: device.clone(), settings, stepping, simulation, size, stops, memory: None, seconds })
    }

    /// The run of a generated box, with a small one in its place.
    fn stand_in(file: &RunFile, settings: Settings, size: Size, device: &Device, cluster: &Cluster) -> Result<Self> {
        let (mut small, Count(grid)) = (settings.clone(), settings.initial.grid.unwrap_or(Count(STAND_IN)));
        small.initial.grid = Some(Count(STAND_IN));
        small.initial.box_size =
            settings.initial.box_size.map(|side| Positive::of(side.get() * STAND_IN as f64 / grid as f64));
        (small.gravity.mesh, small.analysis) = Default::default();
        Ok(Self { settings, size, ..Self::start(file, small, device, cluster, &job::Silent)? })
    }

    fn checkpoint(&self, memory: &Memory) -> Result<Checkpoint<'_>> {
        Ok(Checkpoint { simulation: self.simulation.state()?, memory: memory.clone() })
    }

    fn check_forces(&self, observer: &dyn Observer) -> Result<ForceError> {
        Ok(ForceError::report(&self.simulation.force_errors(SAMPLE)?, self.simulation.gravity().options(), observer))
    }
}

impl Problem for Run {
    fn prepare(file: &RunFile, device: &Device, cluster: &Cluster, observer: &dyn Observer) -> Result<Self> {
        let settings: Settings = file.parse()?;
        let size = Size::of_models(&settings.initial, cluster);
        match job::agreed(cluster, size.needs(&settings, 2).check_memory(&home(device, &settings), cluster)) {
            Err(_) if settings.initial.grid.is_some_and(|grid| grid.0 > STAND_IN && grid.0 % 2 == 0) => {
                Self::stand_in(file, settings, size, device, cluster)
            }
            Err(error) => Err(error),
            Ok(()) => Self::start(file, settings, device, cluster, observer),
        }
    }

    fn reopen(
        file: &RunFile,
        folder: &Folder,
        device: &Device,
        cluster: &Cluster,
        observer: &dyn Observer,
    ) -> Result<Self> {
        if folder.parts() == 0 {
            return Self::prepare(file, device, cluster, observer);
        }
        let parts = cluster.share(cluster.rank(), folder.parts()).map(|part| folder.part::<Checkpoint>(part));
        let (mut states, mut memories): (Vec<_>, Vec<_>) =
            parts.map(|part| part.map(|part| (part.simulation, part.memory))).collect::<Result<_>>()?;
        let memory: Memory = cluster.decided_by_root(|| memories.swap_remove(0));
        let state =
            if folder.parts() == cluster.size() { states.swap_remove(0) } else { State::regrouped(cluster, &states) };
        drop(states);

        let (mut settings, header): (Settings, _) = (file.parse()?, &state.snapshot.header);
        if settings.time.end.get() < header.time {
            return Err(file.error("time.end", format!("the run has already got to {}", header.time)));
        }
        // An earlier end becomes an output time, so that the run file still repeats the run.
        let start = memory.output_times.first().copied().unwrap_or(header.time);
        let planned = stops(file, &settings, header, start)?;
        let earlier = memory.output_times.iter().filter(|time| !planned.contains(time));
        settings.output.times.extend(earlier.map(|&time| Finite::of(time)));
        let (stops, stepping) = (stops(file, &settings, header, start)?, stepping(file, &mut settings.time)?);
        let options = options(&mut settings.gravity, header).map_err(|(key, error)| file.locate(key, error))?;
        let (gravity, device) = (gravity(file, device, &settings, options)?, &home(device, &settings));
        let mut simulation = Simulation::new(device, cluster, state, gravity, stepping)?;
        // Writing outputs drops the tree, and the next steps must find none here either.
        if memory.output_times.last() == Some(&simulation.time()) {
            simulation.release()?;
        }
        describe(&simulation.portion()?, observer);
        let size = Size::of(&simulation.portion()?);
        Ok(Self {
            device: device.clone(),
            settings,
            stepping,
            simulation,
            size,
            stops,
            memory: Some(memory),
            seconds: 0.0,
        })
    }

    fn settings(&self) -> impl Serialize {
        &self.settings
    }

    fn needs(&self) -> Option<Needs> {
        Some(self.size.needs(&self.settings, self.stops.len()))
    }

    fn is_on_host(&self) -> bool {
        self.device.is_cpu()
    }

    fn forecast(&self, ranks: usize) -> Result<impl Serialize> {
        self.cost(ranks)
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

        let mut memory = if let Some(memory) = self.memory.take() {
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
            particles: simulation.bodies().total,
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
