//! An N-body run, and the forces of one snapshot.

use std::path::Path;
use std::time::Instant;

use cluster::Cluster;
use device::Device;
use job::number::Positive;
use job::{Error, Folder, Observer, Problem, Result, RunFile};
use serde::Serialize;

use crate::gravity::{Bodies, Force, Gravity, Request, percentile};
use crate::settings::{GravitySettings, Settings, UnitSettings};
use crate::simulation::{Simulation, State, Stepping, Totals};
use crate::snapshot::Snapshot;
use crate::system::{apply_gravity, apply_units, initial_snapshot};

/// The particles on which forces are compared with direct summation, in a run and in a single evaluation. A thousand
/// cost about as much as the tree itself.
const RUN_SAMPLE: usize = 1000;
const FORCES_SAMPLE: usize = 200;

/// The most snapshots of one run.
const MOST_SNAPSHOTS: f64 = 1e6;

/// The median and the 99th percentile of the relative force error in a sample.
#[derive(Serialize)]
struct ForceError {
    median: f64,
    p99: f64,
    sample: usize,
}

impl ForceError {
    fn of(errors: &[f64]) -> Self {
        Self { median: percentile(errors, 0.5), p99: percentile(errors, 0.99), sample: errors.len() }
    }
}

#[derive(Serialize)]
struct Summary {
    particles: usize,
    #[serde(rename = "G")]
    g: f64,
    time: f64,
    steps: u64,
    /// The largest |E − E₀|/|E₀| of the run.
    energy_error: f64,
    force_error: ForceError,
    initial: Totals,
    #[serde(rename = "final")]
    last: Totals,
    snapshots: Vec<String>,
}

/// An N-body run that is ready to start.
pub struct Run {
    settings: Settings,
    simulation: Simulation,
    /// The times of the snapshots, from the start to the end.
    stops: Vec<f64>,
}

fn stops(file: &RunFile, settings: &Settings, start: f64) -> Result<Vec<f64>> {
    let end = settings.time.end.get();
    if end < start {
        return Err(file.error("time.end", format!("the run would end at {end}, before the snapshot's time {start}")));
    }
    let mut stops: Vec<f64> = settings.output.times.iter().map(|time| time.get()).chain([start, end]).collect();
    if let Some(time) = stops.iter().find(|time| !(start..=end).contains(*time)) {
        return Err(file.error("output.times", format!("the time {time} is outside the run, from {start} to {end}")));
    }
    if let Some(interval) = settings.output.interval.map(Positive::get) {
        let count = (end - start) / interval;
        if count > MOST_SNAPSHOTS {
            return Err(file
                .error("output.interval", format!("this makes {count:.0} snapshots; the limit is {MOST_SNAPSHOTS}")));
        }
        let is_new = |time: &f64| stops.iter().all(|stop| (stop - time).abs() > 1e-9 * interval);
        stops.extend((1..=count as usize).map(|n| start + n as f64 * interval).filter(is_new).collect::<Vec<_>>());
    }
    stops.sort_by(f64::total_cmp);
    stops.dedup();
    Ok(stops)
}

impl Problem for Run {
    fn prepare(file: &RunFile, device: &Device, observer: &dyn Observer) -> Result<Self> {
        let mut settings: Settings = file.parse()?;
        let stepping = match (settings.time.step, &mut settings.time.accuracy) {
            (Some(_), Some(_)) => {
                return Err(file.error("time.step", "`step` and `accuracy` both set the step").fix("remove one"));
            }
            (Some(step), None) => Stepping::Fixed(step),
            (None, accuracy) => Stepping::Accuracy(*accuracy.get_or_insert(Positive::of(0.01))),
        };
        let mut snapshot = initial_snapshot(file, &mut settings.initial, &mut settings.units)?;
        if snapshot.is_empty() {
            return Err(file.error("initial.file", "the snapshot has no particles"));
        }
        let options = apply_gravity(&settings.gravity, &mut snapshot, observer)
            .map_err(|(key, error)| file.locate(key, error))?;
        let stops = stops(file, &settings, snapshot.time)?;
        let cluster = Cluster::single();
        let simulation = Simulation::new(device, &cluster, State::new(snapshot, &cluster), options, stepping)?;
        Ok(Self { settings, simulation, stops })
    }

    fn settings(&self) -> impl Serialize {
        &self.settings
    }

    fn solve(self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize> {
        let Self { settings, mut simulation, stops } = self;
        let columns =
            ["step", "time", "kinetic", "potential", "energy", "energy_error", "px", "py", "pz", "lx", "ly", "lz"];
        let mut log = folder.table("energy.csv", &columns)?;
        let (initial, force_error) = (simulation.totals()?, ForceError::of(&simulation.force_errors(RUN_SAMPLE)?));
        // A system that is barely bound has no energy of its own to compare with.
        let scale = initial.energy().abs().max(1e-2 * initial.kinetic).max(f64::MIN_POSITIVE);
        let mut energy_error: f64 = 0.0;
        let mut record = |simulation: &Simulation| -> Result<()> {
            let (totals, time) = (simulation.totals()?, simulation.time());
            let error = (totals.energy() - initial.energy()) / scale;
            energy_error = energy_error.max(error.abs());
            let energies = [totals.kinetic, totals.potential, totals.energy(), error];
            log.row((simulation.steps(), time, energies, totals.momentum, totals.angular_momentum))?;
            let done = (time - stops[0]) / (stops[stops.len() - 1] - stops[0]);
            observer.progress(done, &format!("t = {time:.4}, energy error {error:.1e}"));
            log.flush()
        };

        record(&simulation)?;
        let (mut snapshots, mut particles) = (vec![], 0);
        for (number, &stop) in stops.iter().enumerate() {
            while simulation.time() < stop {
                simulation.step(stop)?;
                record(&simulation)?;
            }
            let (name, snapshot) = (format!("snapshot_{number:03}.hdf5"), simulation.state()?.snapshot);
            snapshot.write(&folder.path().join(&name), None)?;
            snapshots.push(name);
            particles = snapshot.len();
        }
        let (g, time, steps) = (settings.units.g.map_or(1.0, Positive::get), simulation.time(), simulation.steps());
        Ok(Summary {
            particles,
            g,
            time,
            steps,
            energy_error,
            force_error,
            initial,
            last: simulation.totals()?,
            snapshots,
        })
    }
}

#[derive(Serialize)]
struct ForcesSummary {
    particles: usize,
    #[serde(rename = "G")]
    g: f64,
    potential_energy: f64,
    force_error: ForceError,
    device: String,
    /// The time for the forces alone.
    seconds: f64,
}

/// Copies the snapshot at `input` to `output` with accelerations and potentials, and returns a summary.
pub fn write_forces(
    input: &Path,
    output: &Path,
    gravity: &GravitySettings,
    g: Option<Positive>,
    device: &Device,
    observer: &dyn Observer,
) -> Result<impl Serialize + use<>> {
    if output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output)) {
        return Err(
            Error::input(format!("{} would replace the input", output.display())).fix("name another file with --out")
        );
    }
    if !output.parent().is_some_and(|folder| folder.as_os_str().is_empty() || folder.is_dir()) || output.is_dir() {
        return Err(Error::input(format!("{} is not a file in a folder that exists", output.display())));
    }
    let mut snapshot = Snapshot::read(input)?;
    let locate = |(_, error): (&str, Error)| error.at(input.display());
    snapshot.units = apply_units(&mut UnitSettings { g, ..UnitSettings::default() }, snapshot.units).map_err(locate)?;
    let mut solver = Gravity::new(device, apply_gravity(gravity, &mut snapshot, observer).map_err(locate)?)?;
    let bodies = Bodies::of(device, &snapshot).map_err(|error| error.at(input.display()))?;
    let start = Instant::now();
    let mut buffer = device.zeros(4 * bodies.len())?;
    solver.compute(Request::mutual(&bodies), &mut buffer)?;
    let words = buffer.read()?;
    let forces: &[Force] = bytemuck::cast_slice(&words);
    let seconds = start.elapsed().as_secs_f64();
    snapshot.write(output, Some(forces))?;

    let masses = snapshot.families.iter().flat_map(|family| &family.masses);
    Ok(ForcesSummary {
        particles: snapshot.len(),
        g: snapshot.units.g,
        potential_energy: 0.5 * masses.zip(forces).map(|(mass, force)| mass * force.potential).sum::<f64>(),
        force_error: ForceError::of(&solver.sample_errors(&bodies, forces, FORCES_SAMPLE)?),
        device: device.name(),
        seconds,
    })
}
