//! The kick-drift-kick leapfrog, in physical or in comoving coordinates.
//!
//! | Module | Holds |
//! |---|---|
//! | `clock` | time in ticks, and the intervals of kicks and drifts |
//! | `blocks` | block steps and subsystems |
//! | `state` | what a simulation needs to go on |
//! | `domains`, `migration` | which rank has which particles |
//! | `energy` | conserved quantities, and the Layzer-Irvine equation |
//!
//! All particles meet at the end of each *step*. The long range of a periodic box kicks them only there.

mod blocks;
mod clock;
mod domains;
mod energy;
mod migration;
mod state;

use std::borrow::Cow;

use blocks::{Blocks, Pull, Rules, deepest, level_leaving};
use clock::{Clock, DEEPEST, Leg, TICKS, level_at};
use cluster::Cluster;
use device::{Device, Kernel};
pub use energy::{Balance, Totals};
use job::number::Positive;
use job::{Error, Result};
use migration::Speeds;
use nbody_cpu::CATALOGUE;
use nbody_kernels::leapfrog;
pub use state::State;

use crate::buffers::vectors;
use crate::gravity::{Bodies, Gravity, Request};
use crate::snapshot::{Column, Portion, Snapshot};

/// How long the steps are.
#[derive(Clone, Copy, Debug)]
pub struct Stepping {
    /// η in the limit √(2ηε/|a|) on each particle's step. The other limits scale with √η too.
    pub accuracy: Option<Positive>,
    /// No step is longer than this, in time or in ln a. Without an accuracy all are as near to it as fits.
    pub longest: Option<Positive>,
    /// Whether all particles take the step of the fastest.
    pub is_shared: bool,
}

impl Stepping {
    /// The default of η.
    pub const ACCURACY: f64 = 0.01;

    /// Block steps of this accuracy.
    pub fn accuracy(eta: f64) -> Self {
        Self { accuracy: Some(Positive::of(eta)), longest: None, is_shared: false }
    }

    /// What the limits of the default accuracy are multiplied by.
    fn strictness(self) -> Option<f64> {
        self.accuracy.map(|accuracy| (accuracy.get() / Self::ACCURACY).sqrt())
    }

    /// One fixed step for all.
    pub fn fixed(step: f64) -> Self {
        Self { accuracy: None, longest: Some(Positive::of(step)), is_shared: true }
    }
}

/// The longest step in ln a at the default accuracy.
const EXPANSION_STEP: f64 = 0.025;

/// How far the long range lets a typical particle move in a step at the default accuracy, over the range of the split.
const MESH_STEP: f64 = 0.08;

/// The error of the mesh is measured once in this many steps.
const REVIEW_INTERVAL: u64 = 16;

/// Particles in motion on a device.
pub struct Simulation {
    device: Device,
    cluster: Cluster,
    /// What the device holds is left out of it.
    state: State<'static>,
    stepping: Stepping,
    blocks: Blocks,
    speeds: Speeds,
    totals: Totals,
    sum_totals: Kernel<leapfrog::Totals>,
}

impl Simulation {
    /// Starts from a state, or restores one, and computes its forces. All ranks call this and what follows together.
    pub fn new(
        device: &Device,
        cluster: &Cluster,
        mut state: State<'static>,
        mut gravity: Gravity,
        stepping: Stepping,
    ) -> Result<Self> {
        let snapshot = &mut state.snapshot;
        let (box_size, header) = (gravity.options().box_size.map(Positive::get), &snapshot.header);
        if header.box_size != box_size || (header.cosmology.is_some() && box_size.is_none()) {
            return Err(Error::input("the particles and their gravity do not have the same periodic box"));
        }
        let bodies =
            Bodies::part(device, cluster, &snapshot.positions, &snapshot.masses, &snapshot.present_softening())?;
        if box_size.is_some() && bodies.total_mass == 0.0 {
            return Err(Error::input("the particles of the periodic box have no mass"));
        }
        (snapshot.positions, snapshot.masses) = Default::default();
        let velocities = device.upload(std::mem::take(&mut snapshot.velocities).as_flattened())?;
        if snapshot.header.softening_caps.is_empty() {
            snapshot.softening = Column::default();
        }
        gravity.long_range_mut().into_iter().for_each(|split| split.design = state.design);
        let rules = Rules::new(
            device,
            stepping.accuracy.map(Positive::get),
            snapshot.header.cosmology.is_some(),
            &gravity,
            &bodies,
        );
        let mut blocks = Blocks::new(rules, gravity, bodies, velocities)?;
        if state.levels.len() == blocks.bodies.len() {
            blocks.levels = device.upload(&std::mem::take(&mut state.levels))?;
        }
        let speeds = Speeds::new(cluster, device);
        if state.owners.is_empty() {
            blocks.migrate(device, &mut state, &speeds, DEEPEST)?;
        }
        if let Some(split) = blocks.gravity.long_range_mut() {
            match state.design {
                Some(_) => split.compute_long_range(&blocks.bodies)?,
                None => _ = split.review(&blocks.bodies, [true, false], &mut blocks.forces)?,
            }
        }
        blocks.compute_all(blocks.gravity.long_range().is_some())?;
        let (sum_totals, totals) = (Kernel::new(&CATALOGUE, leapfrog::totals()), Totals::default());
        let mut simulation = Self {
            device: device.clone(),
            cluster: cluster.clone(),
            state,
            stepping,
            blocks,
            speeds,
            totals,
            sum_totals,
        };
        simulation.take_stock()?;
        Ok(simulation)
    }

    /// The present time, or the scale factor.
    pub fn time(&self) -> f64 {
        self.state.snapshot.header.time
    }

    /// The steps taken.
    pub fn steps(&self) -> u64 {
        self.state.steps
    }

    /// The forces that they have needed, counted by particle.
    pub fn updates(&self) -> u64 {
        self.state.updates
    }

    /// The force solver.
    pub fn gravity(&self) -> &Gravity {
        &self.blocks.gravity
    }

    /// The particles on the device.
    pub fn bodies(&self) -> &Bodies {
        &self.blocks.bodies
    }

    /// This rank's whole state. On the CPU it borrows the particles.
    pub fn state(&self) -> Result<State<'_>> {
        let (Blocks { bodies, velocities, levels, .. }, kept) = (&self.blocks, &self.state.snapshot);
        let snapshot = Snapshot {
            header: kept.header.clone(),
            ids: kept.ids.clone(),
            positions: bodies.positions()?,
            velocities: vectors(velocities)?,
            masses: bodies.masses()?,
            softening: if kept.header.softening_caps.is_empty() {
                bodies.softening()?
            } else {
                Column(Cow::Borrowed(&kept.softening))
            },
        };
        let State { ref serials, ref owners, steps, updates, leg, design, balance, .. } = self.state;
        let levels = if self.blocks.remembers() { levels.read()? } else { Cow::default() };
        Ok(State {
            snapshot,
            serials: serials.clone(),
            steps,
            updates,
            levels,
            owners: owners.clone(),
            leg,
            design,
            balance,
        })
    }

    /// This rank's particles.
    pub fn portion(&self) -> Result<Portion<'_>> {
        let State { snapshot, serials, .. } = self.state()?;
        Ok(Portion::new(&self.cluster, snapshot, serials))
    }

    /// Frees the memory that the next step can do without.
    pub fn release(&mut self) -> Result<()> {
        self.blocks.gravity.release()
    }

    /// The relative errors of the present forces on up to `count` particles.
    pub fn force_errors(&self, count: usize) -> Result<Vec<f64>> {
        let Blocks { gravity, bodies, forces, .. } = &self.blocks;
        let parts: Vec<_> = std::iter::once(forces).chain(gravity.long_range().map(|split| &split.forces)).collect();
        gravity.sample_errors(Request::mutual(bodies), &parts, count)
    }

    /// The longest steps that the rms velocity and the rms acceleration allow in a periodic box, in time or in ln a.
    pub(crate) fn mesh_steps(&self) -> [f64; 2] {
        let header = &self.state.snapshot.header;
        let Some(((design, side), strictness)) =
            self.gravity().design().zip(header.box_size).zip(self.stepping.strictness())
        else {
            return [f64::INFINITY; 2];
        };
        // These turn a velocity and an acceleration into rates by the clock.
        let (rate, a) =
            header.cosmology.map_or((1.0, 1.0), |cosmology| (header.time * cosmology.hubble(header.time), header.time));
        let distance = MESH_STEP * design.range / design.cells as f64 * side;
        let Totals { kinetic, long_range_squares, .. } = self.totals;
        let [speed, acceleration] =
            [2.0 * kinetic, long_range_squares].map(|sum| (sum / self.bodies().total_mass).sqrt());
        [distance / speed, 0.5 * (a * distance / acceleration).sqrt()].map(|step| strictness * (rate * step))
    }

    /// The longest step that all particles may take now, in time or in ln a.
    fn longest_step(&self) -> f64 {
        let given = self.stepping.longest.map_or(f64::INFINITY, Positive::get);
        let expansion = self.state.snapshot.header.cosmology.and(self.stepping.strictness());
        self.mesh_steps()
            .into_iter()
            .chain(expansion.map(|strictness| strictness * EXPANSION_STEP))
            .fold(given, f64::min)
    }

    /// The first of the equal legs that lead to `stop`.
    fn next_leg(&self, stop: f64) -> Leg {
        let (start, is_comoving) = (self.time(), self.state.snapshot.header.cosmology.is_some());
        let way = if is_comoving { (stop / start).ln() } else { stop - start };
        // The slack keeps rounding from adding a leg.
        let legs = (way / self.longest_step() - 1e-7).ceil().max(1.0);
        let end = if is_comoving { start * (way / legs).exp() } else { start + way / legs };
        Leg { start, end: if legs == 1.0 { stop } else { end }, tick: 0 }
    }

    /// Takes one step towards `stop`, which some later step reaches exactly.
    pub fn step(&mut self, stop: f64) -> Result<()> {
        assert!(stop > self.time(), "the stop at {stop} is not ahead of {}", self.time());
        let mut leg =
            self.state.leg.filter(|leg| leg.tick < TICKS && leg.end <= stop).unwrap_or_else(|| self.next_leg(stop));
        if leg.end <= leg.start {
            return Err(Error::failure(format!("at the time {} the step is too short to advance it", leg.start)));
        }
        let Self { device, cluster, state, blocks, stepping, speeds, .. } = self;
        speeds.start(cluster);
        if let Some(last) = state.leg {
            blocks.renumber_levels(((leg.end - leg.start) / (last.end - last.start)).log2().round() as i32)?;
        }
        let clock = Clock { cosmology: state.snapshot.header.cosmology, leg };
        let census = blocks.choose_levels(&clock, leg.tick, [0, level_at(leg.tick)])?;
        // A step that is longer than most particles allow would save little.
        let top =
            if stepping.is_shared { deepest(&census) } else { level_leaving(&census, blocks.bodies.total * 3 / 4) };
        let (start, end) = (leg.tick, leg.tick + (TICKS >> top));
        let (opening, closing) = (clock.opening(start, top), clock.closing(end, top));
        state.snapshot.header.time = clock.time(end);

        blocks.kick(Pull::Long, 0, |_| opening, 1.0)?;
        let arrived = |blocks: &mut Blocks| {
            blocks.migrate(device, state, speeds, top)?;
            if !state.snapshot.header.softening_caps.is_empty() {
                blocks.bodies.soften(device, &state.snapshot.present_softening())?;
            }
            blocks.gravity.compute_parts(&blocks.bodies, &mut blocks.forces)?;
            blocks.kick(Pull::Long, 0, |_| closing, 1.0)
        };
        blocks.advance(&clock, start, top, clock.decay(end), arrived)?;
        if let Some(split) = blocks.gravity.long_range_mut()
            && (state.steps + 1).is_multiple_of(REVIEW_INTERVAL)
            && split.review(&blocks.bodies, [true; 2], &mut blocks.forces)?
        {
            blocks.compute_all(true)?;
        }

        leg.tick = end;
        state.leg = Some(leg);
        speeds.stop(cluster, &blocks.gravity.costs);
        state.steps += 1;
        state.updates += std::mem::take(&mut blocks.updates);
        self.take_stock()
    }
}
