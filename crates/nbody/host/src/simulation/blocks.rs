//! Block steps: each particle takes the longest power-of-two step that its acceleration allows.
//!
//! Forces are computed only for the particles whose step ends, but all have to drift and to be measured as sources. So
//! when a few particles need much shorter steps than the rest, they become a *subsystem*. Their forces on each other
//! are integrated apart, by the same scheme, and the rest of their acceleration with the step that it alone needs.

use std::sync::Arc;

use device::{Buffer, Device, Kernel};
use job::{Error, Result};
use nbody_cpu::CATALOGUE;
use nbody_kernels::leapfrog::{self, ChooseLevels, Drift, FORGETS, Kick, LEVEL_BITS};
use primitives::{histogram, pick, put, select};

use super::clock::{Clock, DEEPEST, TICKS, level_at};
use crate::buffers::update;
use crate::gravity::{Bodies, Forces, Gravity, Method, Request, Targets};

/// A subsystem has no more than one in this many of the particles.
const SUBSYSTEM_SHARE: usize = 64;

/// A tree serves for this many steps in which only some particles are active.
const TREE_LIFE: u32 = 16;

/// The share of the [correction](leapfrog) for a change of step that is applied. Encounters that a step does not resolve
/// turn the whole of it into as much cooling as there is heating without it. Tuned on Gadget-2's galaxy collision.
const CORRECTION: f64 = 0.5;

/// The bits of a particle's word that hold its level.
const LEVEL: u16 = (1 << LEVEL_BITS) - 1;

/// The level in a particle's word.
pub(super) fn level_of(word: i32) -> u32 {
    u32::from(word as u16 & LEVEL)
}

/// What a kick is with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pull {
    /// The long range of a periodic box.
    Long,
    /// The rest of the force.
    Short,
    /// That at the start of a particle's own step, and at its end.
    Opening,
    Closing,
}

/// The number of particles on each level, on all ranks.
pub(super) type Census = [usize; DEEPEST as usize + 1];

/// The deepest level that has a particle.
pub(super) fn deepest(census: &Census) -> u32 {
    census.iter().rposition(|&count| count > 0).unwrap_or(0) as u32
}

/// The lowest level that leaves no more than `most` particles on deeper ones.
pub(super) fn level_leaving(census: &Census, most: usize) -> u32 {
    (0..DEEPEST).find(|&level| census[level as usize + 1..].iter().sum::<usize>() <= most).unwrap_or(DEEPEST)
}

/// What a system shares with its subsystems.
pub(super) struct Rules {
    device: Device,
    /// η, or none if all particles stay on the level that they are given.
    accuracy: Option<f64>,
    /// Whether particles remember their last step, and make up for a change. Only a conserved energy calls for that.
    remembers: bool,
    /// G times the mass that sets the steps of particles without softening.
    typical_pull: f64,
    kick: Kernel<Kick>,
    drift: Kernel<Drift>,
    choose_levels: Kernel<ChooseLevels>,
}

impl Rules {
    pub fn new(device: &Device, accuracy: Option<f64>, expands: bool, gravity: &Gravity, bodies: &Bodies) -> Arc<Self> {
        let own = gravity.options().g.get() * bodies.total_mass / bodies.total as f64;
        Arc::new(Self {
            device: device.clone(),
            accuracy,
            remembers: accuracy.is_some() && !expands,
            typical_pull: if own > 0.0 { own } else { gravity.externals.pull },
            kick: Kernel::new(&CATALOGUE, leapfrog::kick()),
            drift: Kernel::new(&CATALOGUE, leapfrog::drift()),
            choose_levels: Kernel::new(&CATALOGUE, leapfrog::choose_levels()),
        })
    }
}

/// Particles on block steps.
pub(super) struct Blocks {
    rules: Arc<Rules>,
    pub gravity: Gravity,
    pub bodies: Bodies,
    pub velocities: Buffer<f64>,
    /// Without the long range of a periodic box.
    pub forces: Forces,
    /// Each particle's level, and that of its last step.
    pub levels: Buffer<i32>,
    /// The forces that have been computed, counted by particle.
    pub updates: u64,
}

/// Some particles, and the indices that they have in the system around them.
struct Subsystem {
    members: Vec<u32>,
    blocks: Blocks,
}

impl Blocks {
    /// The particles, whose forces are still to be computed.
    pub fn new(rules: Arc<Rules>, gravity: Gravity, bodies: Bodies, velocities: Buffer<f64>) -> Result<Self> {
        let (count, forces) = (bodies.len(), gravity.allocate(bodies.len())?);
        let mut levels = rules.device.zeros(count)?;
        levels.fill(count, |levels| levels.fill(if rules.accuracy.is_some() { DEEPEST as i32 } else { 0 }))?;
        Ok(Self { rules, gravity, bodies, velocities, forces, levels, updates: 0 })
    }

    pub fn remembers(&self) -> bool {
        self.rules.remembers
    }

    /// Follows a change of the leg's length by a factor 2 to the power `shift` in the levels that particles remember.
    pub fn renumber_levels(&mut self, shift: i32) -> Result<()> {
        if shift == 0 || !self.remembers() {
            return Ok(());
        }
        let shifted = |memory: i32| {
            if memory > 0 && (0..=DEEPEST as i32).contains(&(memory + shift)) { memory + shift } else { 0 }
        };
        let renumber = |word: &mut i32| *word = shifted(*word >> LEVEL_BITS) << LEVEL_BITS;
        update(&self.rules.device, &mut self.levels, |levels| levels.iter_mut().for_each(renumber))
    }

    /// Computes the forces on all particles. Those of a periodic box come with a tree, which this then uses.
    pub fn compute_all(&mut self, keeps_tree: bool) -> Result<()> {
        self.gravity.compute_fast(Request { keeps_tree, ..Request::mutual(&self.bodies) }, &mut self.forces)
    }

    /// Kicks the particles on `lowest` and deeper levels, each for `interval(level)`.
    pub fn kick(&mut self, pull: Pull, lowest: u32, interval: impl Fn(u32) -> f64, decay: f64) -> Result<()> {
        let forces = match self.gravity.long_range() {
            _ if pull != Pull::Long => &self.forces,
            Some(split) => &split.forces,
            None => return Ok(()),
        };
        let (device, count) = (&self.rules.device, self.bodies.len());
        let correction = match pull {
            Pull::Opening if self.rules.remembers => CORRECTION,
            Pull::Closing if self.rules.remembers => -CORRECTION,
            _ => 0.0,
        };
        let arguments = Kick {
            positions: self.bodies.positions.writable(),
            correction,
            velocities: self.velocities.writable(),
            forces: forces.arguments(),
            levels: self.levels.writable(),
            lowest: lowest as i32,
            intervals: &device.upload(&(0..=DEEPEST).map(interval).collect::<Vec<_>>())?,
            decay,
        };
        Ok(device.launch(&self.rules.kick, count, arguments)?)
    }

    /// Chooses the levels of the particles on `lowest` or deeper, none below `floor`, and counts all.
    pub fn choose_levels(&mut self, clock: &Clock, tick: u64, [lowest, floor]: [u32; 2]) -> Result<Census> {
        if let Some(accuracy) = self.rules.accuracy {
            let arguments = ChooseLevels {
                softening: self.bodies.arguments().softening,
                forces: self.forces.arguments(),
                scale: clock.duration2(tick) / (2.0 * accuracy),
                typical_pull: self.rules.typical_pull,
                external_scale: self.gravity.externals.scale,
                lowest: lowest as i32,
                floor: floor as i32,
                levels: self.levels.writable(),
            };
            self.rules.device.launch(&self.rules.choose_levels, self.bodies.len(), arguments)?;
        }
        let counts = histogram::<{ DEEPEST as usize + 2 }>(&self.rules.device, &self.levels, LEVEL)?;
        if counts[DEEPEST as usize + 1] > 0 {
            let message = format!("at the time {} a step has fallen below 1e-12 of the way ahead", clock.time(tick));
            return Err(Error::failure(message).fix("use more softening"));
        }
        let all = self.bodies.cluster.gather_lists(&counts);
        Ok(std::array::from_fn(|level| all.iter().map(|counts| counts[level]).sum()))
    }

    /// The particles on `lowest` or deeper.
    fn on_levels_from(&self, lowest: u32) -> Result<Vec<u32>> {
        Ok(select(&self.rules.device, &self.levels, LEVEL, lowest as u16)?)
    }

    /// Takes the fastest particles out if that spares the others steps. The census then has them on the level that the
    /// rest of their acceleration needs.
    fn detach(&mut self, clock: &Clock, tick: u64, lowest: u32, census: &mut Census) -> Result<Option<Subsystem>> {
        let cut = level_leaving(census, self.bodies.total / SUBSYSTEM_SHARE).max(lowest);
        if deepest(census) < cut + 2 || self.gravity.options().method == Method::Pm {
            return Ok(None);
        }
        let (members, device) = (self.on_levels_from(cut + 1)?, &self.rules.device);
        let bodies = self.bodies.subset(device, &members)?;
        let gravity = self.gravity.for_subsystem(bodies.total)?;
        let mut blocks = Self::new(self.rules.clone(), gravity, bodies, device.zeros(3 * members.len())?)?;
        blocks.compute_all(false)?;

        let own = blocks.forces.read()?;
        let whole = self.forces.pick(members.iter().map(|&i| i as usize))?;
        let rest: Vec<_> = whole.iter().zip(&own).map(|(whole, &own)| whole.plus(-1.0, own)).collect();
        blocks.forces.put(device, 0..own.len(), &rest)?;
        let level = deepest(&blocks.choose_levels(clock, tick, [0, cut])?);
        if level >= deepest(census) {
            return Ok(None);
        }
        blocks.forces.put(device, 0..own.len(), &own)?;
        blocks.levels.fill(own.len(), |levels| levels.fill(level as i32))?;
        // Most of a member's force is not integrated with this step.
        let word = if self.remembers() { FORGETS << LEVEL_BITS } else { 0 } | level as i32;
        put(device, &mut self.levels, 1, &members, &device.upload(&vec![word; members.len()])?)?;
        census[cut as usize + 1..].fill(0);
        census[level as usize] += blocks.bodies.total;
        Ok(Some(Subsystem { members, blocks }))
    }

    /// Stands in for the drift of a subsystem over one step of `level`. The kicks around it are with the whole force,
    /// so the members' own share is taken out of them.
    fn advance_subsystem(
        &mut self,
        Subsystem { members, mut blocks }: Subsystem,
        clock: &Clock,
        tick: u64,
        level: u32,
    ) -> Result<()> {
        let device = &self.rules.device;
        blocks.velocities = pick(device, &self.velocities, 3, &members)?;
        let (opening, closing) = (clock.opening(tick, level), clock.closing(tick + (TICKS >> level), level));
        blocks.kick(Pull::Short, 0, |_| -opening, 1.0)?;
        blocks.advance(clock, tick, level, 1.0, |blocks| blocks.compute_all(false))?;
        blocks.kick(Pull::Short, 0, |_| -closing, 1.0)?;
        put(device, &mut self.bodies.positions, 3, &members, &blocks.bodies.positions)?;
        put(device, &mut self.velocities, 3, &members, &blocks.velocities)?;
        self.updates += blocks.updates;
        Ok(())
    }

    /// Takes all particles through the step of level `top` that starts at `tick`, and multiplies their velocities by
    /// `decay`. `arrived` computes the last forces.
    pub fn advance(
        &mut self,
        clock: &Clock,
        mut tick: u64,
        top: u32,
        decay: f64,
        mut arrived: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (end, count) = (tick + (TICKS >> top), self.bodies.total);
        let (mut lowest, mut tree_age) = (0, 0);
        while tick < end {
            let mut census = self.choose_levels(clock, tick, [lowest, lowest.max(top)])?;
            let subsystem = self.detach(clock, tick, lowest.max(top), &mut census)?;
            let finest = deepest(&census);
            let if_used =
                |level: u32, interval: &dyn Fn() -> f64| if census[level as usize] > 0 { interval() } else { 0.0 };
            self.kick(Pull::Opening, lowest, |level| if_used(level, &|| clock.opening(tick, level)), 1.0)?;
            let coordinates = 3 * self.bodies.len();
            let arguments = Drift {
                positions: self.bodies.positions.writable(),
                velocities: &self.velocities,
                interval: clock.drift(tick, finest),
            };
            self.rules.device.launch(&self.rules.drift, coordinates, arguments)?;
            if let Some(subsystem) = subsystem {
                self.advance_subsystem(subsystem, clock, tick, finest)?;
            }

            tick += TICKS >> finest;
            lowest = level_at(tick).max(top);
            let active: usize = census[lowest as usize..].iter().sum();
            tree_age = (tree_age + 1) % TREE_LIFE;
            if tick == end {
                arrived(self)?;
            } else if 4 * active > 3 * count {
                self.compute_all(tree_age > 0)?;
            } else {
                let targets = Targets::Active(&self.on_levels_from(lowest)?);
                let request = Request { sources: &self.bodies, targets, keeps_tree: tree_age > 0 };
                self.gravity.compute_fast(request, &mut self.forces)?;
            }
            self.updates += active as u64;
            let closing =
                |level: u32| if level < lowest { 0.0 } else { if_used(level, &|| clock.closing(tick, level)) };
            self.kick(Pull::Closing, lowest, closing, if tick == end { decay } else { 1.0 })?;
        }
        Ok(())
    }
}
