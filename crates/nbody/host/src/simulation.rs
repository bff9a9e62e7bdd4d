//! The kick-drift-kick leapfrog, with one step for all particles.

use std::ops::Range;

use cluster::{Cluster, Rank};
use device::{Buffer, Device, Kernel};
use job::number::{Positive, steps_to_cover};
use job::{Error, Result};
use kernel::group::CHUNK;
use nbody_cpu::CATALOGUE;
use nbody_kernels::leapfrog::{self, Advance, StepLimits};
use serde::{Deserialize, Serialize};

use crate::gravity::{Bodies, Force, Gravity, Options, Request};
use crate::snapshot::Snapshot;

/// An interval is cut into this many ticks, and a step is a power of two of them.
const TICKS: u64 = 1 << 40;

/// How long the steps are.
#[derive(Clone, Copy, Debug)]
pub enum Stepping {
    /// No longer than √(2ηε/|a|) for any particle, with this η. Steps are the interval to the next stop, halved as
    /// often as that needs, so they change seldom and the leapfrog stays symplectic in between.
    Accuracy(Positive),
    /// The longest steps up to this length that divide the interval evenly.
    Fixed(Positive),
}

/// Consecutive particles that one rank advances.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Domain {
    /// The rank.
    pub owner: Rank,
    /// The particles, counted through all types.
    pub particles: Range<usize>,
}

/// The way to the next stop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Leg {
    start: f64,
    end: f64,
    ticks: u64,
}

/// All that a simulation needs to go on bit for bit. Forces follow from the particles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The particles, with their softening lengths.
    pub snapshot: Snapshot,
    /// Who owns them.
    pub domains: Vec<Domain>,
    /// The steps taken.
    pub steps: u64,
    leg: Option<Leg>,
}

impl job::state::State for State {
    const KIND: &'static str = "nbody";
    const FORMAT: u32 = 1;
}

impl State {
    /// The start of a run.
    pub fn new(snapshot: Snapshot, cluster: &Cluster) -> Self {
        let domains = vec![Domain { owner: cluster.rank(), particles: 0..snapshot.len() }];
        Self { snapshot, domains, steps: 0, leg: None }
    }
}

/// The quantities that gravity conserves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Totals {
    /// The kinetic energy.
    pub kinetic: f64,
    /// The potential energy.
    pub potential: f64,
    /// The momentum.
    pub momentum: [f64; 3],
    /// The angular momentum about the origin.
    pub angular_momentum: [f64; 3],
}

impl Totals {
    /// The kinetic and the potential energy together.
    pub fn energy(&self) -> f64 {
        self.kinetic + self.potential
    }
}

/// Particles in motion on a device.
pub struct Simulation {
    device: Device,
    cluster: Cluster,
    /// Its positions and velocities are emptied: the buffers hold them.
    state: State,
    g: f64,
    stepping: Stepping,
    gravity: Gravity,
    bodies: Bodies,
    velocities: Buffer<f64>,
    forces: Buffer<f64>,
    kick: Kernel<Advance>,
    drift: Kernel<Advance>,
    totals: Kernel<leapfrog::Totals>,
    step_limits: Kernel<StepLimits>,
}

impl Simulation {
    /// Starts from a state, or restores one, and computes its forces.
    pub fn new(
        device: &Device,
        cluster: &Cluster,
        mut state: State,
        options: Options,
        stepping: Stepping,
    ) -> Result<Self> {
        if let Some(domain) = state.domains.iter().find(|domain| domain.owner != cluster.rank()) {
            return Err(Error::input(format!(
                "particles {:?} belong to rank {}, which is not here",
                domain.particles, domain.owner.0
            )));
        }
        let snapshot = &mut state.snapshot;
        let bodies = Bodies::of(device, snapshot)?;
        let velocities = device.upload(snapshot.joined(|family| &family.velocities).as_flattened())?;
        snapshot.families.iter_mut().for_each(|family| (family.positions, family.velocities) = (vec![], vec![]));
        let (mut gravity, mut forces) = (Gravity::new(device, options)?, device.zeros(4 * bodies.len())?);
        gravity.compute(Request::mutual(&bodies), &mut forces)?;
        Ok(Self {
            device: device.clone(),
            cluster: cluster.clone(),
            state,
            g: options.g.get(),
            stepping,
            gravity,
            bodies,
            velocities,
            forces,
            kick: Kernel::new(&CATALOGUE, leapfrog::kick()),
            drift: Kernel::new(&CATALOGUE, leapfrog::drift()),
            totals: Kernel::new(&CATALOGUE, leapfrog::totals()),
            step_limits: Kernel::new(&CATALOGUE, leapfrog::step_limits()),
        })
    }

    /// The present time.
    pub fn time(&self) -> f64 {
        self.state.snapshot.time
    }

    /// The steps taken.
    pub fn steps(&self) -> u64 {
        self.state.steps
    }

    /// A copy of the whole state.
    pub fn state(&self) -> Result<State> {
        let (bodies, velocities) = (self.bodies.records.read()?, self.velocities.read()?);
        let mut positions = bodies.as_chunks().0.iter().map(|&[x, y, z, _]| [x, y, z]);
        let mut velocities = velocities.as_chunks().0.iter().copied();
        let mut state = self.state.clone();
        for family in &mut state.snapshot.families {
            family.positions = positions.by_ref().take(family.ids.len()).collect();
            family.velocities = velocities.by_ref().take(family.ids.len()).collect();
        }
        Ok(state)
    }

    /// The relative errors of the present forces on up to `count` particles.
    pub fn force_errors(&self, count: usize) -> Result<Vec<f64>> {
        self.gravity.sample_errors(&self.bodies, bytemuck::cast_slice::<f64, Force>(&self.forces.read()?), count)
    }

    /// The energies, the momentum and the angular momentum.
    pub fn totals(&self) -> Result<Totals> {
        let (count, bodies, velocities, forces) =
            (self.bodies.len(), &self.bodies.records, &self.velocities, &self.forces);
        let own = self.device.sum_chunks(count, |groups, totals| {
            self.device.launch(
                &self.totals,
                groups,
                leapfrog::Totals { count: count as i64, bodies, velocities, forces, totals },
            )
        })?;
        let [kinetic, potential, px, py, pz, lx, ly, lz] = self.cluster.sum(own);
        Ok(Totals { kinetic, potential, momentum: [px, py, pz], angular_momentum: [lx, ly, lz] })
    }

    /// Takes one step towards `stop`, which some later step reaches exactly.
    pub fn step(&mut self, stop: f64) -> Result<()> {
        let now = self.time();
        assert!(stop > now, "the stop at {stop} is not ahead of {now}");
        let mut leg = self.state.leg.filter(|leg| leg.end == stop).unwrap_or(Leg { start: now, end: stop, ticks: 0 });
        let interval = leg.end - leg.start;
        let (all, ticks) = match self.stepping {
            Stepping::Fixed(step) => (steps_to_cover(interval, step.get()), 1),
            Stepping::Accuracy(eta) => {
                let longest = (2.0 * eta.get() / self.largest_rate()?).sqrt();
                let allowed =
                    ((longest / interval * TICKS as f64) as u64).min(TICKS).checked_ilog2().ok_or_else(|| {
                        Error::failure(format!("at t = {now} the time step has fallen to {longest:e}"))
                            .fix("use more softening")
                    })?;
                // A step may grow only where the longer steps would have ended too.
                (TICKS, 1 << allowed.min(leg.ticks.trailing_zeros()))
            }
        };
        let step = interval * (ticks as f64 / all as f64);

        let Self { device, bodies, velocities, forces, .. } = self;
        let count = bodies.len();
        device.launch(
            &self.kick,
            count,
            Advance { values: velocities.writable(), rates: &*forces, interval: 0.5 * step },
        )?;
        device.launch(
            &self.drift,
            count,
            Advance { values: bodies.records.writable(), rates: &*velocities, interval: step },
        )?;
        self.gravity.compute(Request::mutual(bodies), forces)?;
        device.launch(
            &self.kick,
            count,
            Advance { values: velocities.writable(), rates: &*forces, interval: 0.5 * step },
        )?;

        leg.ticks += ticks;
        self.state.steps += 1;
        self.state.leg = Some(leg).filter(|leg| leg.ticks < all);
        self.state.snapshot.time =
            if leg.ticks < all { leg.start + interval * (leg.ticks as f64 / all as f64) } else { stop };
        Ok(())
    }

    /// The largest |a|/ε.
    fn largest_rate(&self) -> Result<f64> {
        let count = self.bodies.len();
        let mut limits = self.device.zeros(count.div_ceil(CHUNK))?;
        let arguments = StepLimits {
            count: count as i64,
            softening: &self.bodies.softening,
            forces: &self.forces,
            typical_pull: self.g * self.bodies.total_mass / count as f64,
            limits: limits.writable(),
        };
        self.device.launch(&self.step_limits, count.div_ceil(CHUNK), arguments)?;
        let own = limits.read()?.iter().copied().fold(0.0, f64::max);
        Ok(self.cluster.gather(own).into_iter().fold(0.0, f64::max))
    }
}
