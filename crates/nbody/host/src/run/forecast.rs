//! The time that a run will take.
//!
//! A system that has its structure already is timed for its first few steps. A box that is still smooth would say
//! nothing of its late steps, so a small box with the same spacing and spectrum is run to the end in its place.

use std::f64::consts::TAU;
use std::time::Instant;

use cluster::Cluster;
use job::Result;
use job::number::Positive;
use serde::Serialize;

use super::{Run, SAMPLE};
use crate::analysis::PowerSettings;
use crate::gravity::Options;
use crate::initial::Lattice;
use crate::simulation::{Simulation, State};
use crate::snapshot::{Column, Header, Ids, Snapshot};

/// The first steps are timed for about this many seconds.
const TRIAL: f64 = 2.0;

/// The fewest and the most particles along a side of the small box. Between them it has a third of the real one's.
const PILOT: [usize; 2] = [16, 32];

/// A particle of the real box takes this many times as long, since its halos are larger and fit no cache. It is from
/// 1.1 to 1.3 for boxes of 48³ to 128³ particles.
const LARGER_HALOS: f64 = 1.17;

/// Nanoseconds for each particle, as measured on a box at z = 0: a snapshot or a checkpoint, a power spectrum, halos, a
/// profile and an image.
const OUTPUTS: [f64; 5] = [90.0, 170.0, 350.0, 150.0, 30.0];

/// On several ranks, the work grows by this share, and by this many times a rank's surface over its volume, with
/// lengths in particles.
const SHARING: [f64; 2] = [0.06, 4.0];

/// The seconds that a message to another rank takes, and the messages to each in one evaluation of forces.
const MESSAGES: [f64; 2] = [2e-6, 40.0];

#[derive(Serialize)]
pub(super) struct Forecast {
    particles: usize,
    /// The times that all particles will meet.
    steps: u64,
    seconds: f64,
}

/// Some steps.
#[derive(Clone, Copy, Default)]
struct Stretch {
    steps: f64,
    seconds: f64,
}

impl Run {
    /// A simulation with the settings of the run.
    fn trial(&self, cluster: &Cluster, state: State<'static>, options: Options) -> Result<Simulation> {
        let gravity = self.simulation.gravity().with_options(options)?;
        Simulation::new(&self.device, cluster, state, gravity, self.stepping)
    }

    /// Takes a step that goes no further than `limit`, and adds it to `stretch`. Returns whether the run goes on.
    fn step(&self, simulation: &mut Simulation, limit: f64, stretch: &mut Stretch) -> Result<bool> {
        let Some(stop) = self.stops.iter().find(|&&stop| stop > simulation.time()) else { return Ok(false) };
        let begun = Instant::now();
        simulation.step(stop.min(limit))?;
        *stretch = Stretch { steps: stretch.steps + 1.0, seconds: stretch.seconds + begun.elapsed().as_secs_f64() };
        Ok(true)
    }

    /// The first steps of the run, and the share of its way that they cover.
    fn first_steps(&self) -> Result<(Stretch, f64)> {
        let (cluster, options) = (&self.simulation.bodies().cluster, *self.simulation.gravity().options());
        let (mut copy, mut stretch) =
            (self.trial(cluster, self.simulation.state()?.into_owned(), options)?, Stretch::default());
        while cluster.decided_by_root(|| stretch.seconds < TRIAL)
            && self.step(&mut copy, f64::INFINITY, &mut stretch)?
        {}
        let clock = |time: f64| if self.settings.cosmology.is_some() { time.ln() } else { time };
        let [start, now, end] = [self.stops[0], copy.time(), self.stops[self.stops.len() - 1]].map(clock);
        Ok((stretch, if now < end { (now - start) / (end - start) } else { 1.0 }))
    }

    /// The small box, if the run is of a smooth one whose particles are all alike.
    fn pilot(&self) -> Result<Option<Snapshot<'static>>> {
        let (bodies, snapshot) = (self.simulation.bodies(), self.simulation.state()?.snapshot);
        let shared = |column: &Column| column.shared_by_all(&bodies.cluster, 0..snapshot.len());
        let (Header { cosmology, box_size, time, .. }, per_side) = (&snapshot.header, (bodies.total as f64).cbrt());
        let (Some(cosmology), &Some(side), Some(mass), Some(softening), true) =
            (cosmology, box_size, shared(&snapshot.masses), shared(&snapshot.softening), per_side > PILOT[0] as f64)
        else {
            return Ok(None);
        };
        let mut bands =
            PowerSettings { interlacing: false, ..Default::default() }.measure(&self.device, bodies, Some(side))?.0;
        bands.truncate((0.48 * per_side) as usize);
        let variance = |from: f64| {
            bands.iter().filter(|band| band.n as f64 >= from).map(|band| band.modes as f64 * band.power).sum::<f64>()
        };
        let grid = ((self.size.particles as f64).cbrt() as usize / 12 * 4).clamp(PILOT[0], PILOT[1]);
        if variance(0.0) > side.powi(3) || variance(0.0) == 0.0 {
            return Ok(None);
        }
        // The modes that it has no room for lend their variance to those that it has.
        let (box_size, growth) = (side * grid as f64 / per_side, [1.0, *time].map(|a| cosmology.growth(a).factors[0]));
        let boost = (growth[0] / growth[1]).powi(2) * variance(0.0) / variance(0.62 * side / box_size);
        let power = |k: f64| {
            let band = &bands[((k * side / TAU - 0.5) as usize).min(bands.len() - 1)];
            boost * band.power * (band.k / k).powi(2)
        };
        let lattice = Lattice { grid, box_size, seed: 1, is_fixed: true, is_paired: false, is_second_order: true };
        let (positions, velocities) = lattice.displace(cosmology, *time, power);
        let mut counts = vec![0; snapshot.header.counts.len()];
        counts[self.simulation.portion()?.kinds().next().unwrap_or(1)] = positions.len();
        Ok(Some(Snapshot {
            header: Header { box_size: Some(box_size), counts, ..snapshot.header.clone() },
            ids: Ids::From(0),
            positions: positions.into(),
            velocities: velocities.into(),
            masses: Column::new(vec![mass]),
            softening: Column::new(vec![softening]),
        }))
    }

    /// All steps of the small box, with the seconds for each of its particles. The flows that it lacks would shorten
    /// its steps as they grow, so that is done for it.
    fn pilot_steps(&self, pilot: Snapshot<'static>) -> Result<Stretch> {
        let (header, count, alone) = (pilot.header.clone(), pilot.len() as f64, &Cluster::single());
        let options =
            Options { box_size: header.box_size.map(Positive::of), mesh: None, ..*self.simulation.gravity().options() };
        let (mut simulation, mut stretch) = (self.trial(alone, State::new(pilot, alone), options)?, Stretch::default());
        let speed = |a: f64| header.cosmology.map_or(1.0, |cosmology| cosmology.growth(a).rates[0]);
        let first = self.simulation.mesh_steps()[0] * speed(header.time);
        loop {
            let limit = simulation.time() * (first / speed(simulation.time())).exp();
            if !self.step(&mut simulation, limit, &mut stretch)? {
                return Ok(Stretch { seconds: stretch.seconds / count, ..stretch });
            }
        }
    }

    /// The forecast for this many ranks, each like this one.
    pub(super) fn cost(&self, ranks: usize) -> Result<Forecast> {
        let (bodies, particles) = (self.simulation.bodies(), self.size.particles);
        // Seconds are counted for all particles on one rank.
        let (count, scale) = (particles as f64, (particles * bodies.cluster.size()) as f64 / bodies.total as f64);
        let Stretch { steps, seconds } = match self.pilot()? {
            Some(pilot) => {
                self.pilot_steps(pilot).map(|all| Stretch { seconds: all.seconds * count * LARGER_HALOS, ..all })?
            }
            None => self
                .first_steps()
                .map(|(first, way)| Stretch { steps: first.steps / way, seconds: first.seconds * scale / way })?,
        };
        let begun = Instant::now();
        self.simulation.force_errors(SAMPLE)?;
        let fixed = scale * (self.seconds + 2.0 * begun.elapsed().as_secs_f64());
        let (output, analysis) = (&self.settings.output, &self.settings.analysis);
        let wanted = [
            output.snapshots,
            analysis.power.is_some(),
            analysis.halos.is_some(),
            analysis.profile.is_some(),
            analysis.image.is_some(),
        ];
        let each: f64 = OUTPUTS.iter().zip(wanted).map(|(cost, is_wanted)| cost * f64::from(is_wanted)).sum();
        let writing = 1e-9 * count * (OUTPUTS[0] + each * self.stops.len() as f64);

        let (alone, others) = (seconds + fixed + writing, (ranks - 1) as f64);
        let sharing = if ranks > 1 { SHARING[0] + SHARING[1] * (ranks as f64 / count).cbrt() } else { 0.0 };
        let seconds = alone * (1.0 + sharing) / ranks as f64 + steps * others * MESSAGES[0] * MESSAGES[1];
        Ok(Forecast { particles, steps: steps.round() as u64, seconds })
    }
}
