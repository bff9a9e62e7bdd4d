//! Time along one leg of a run, and what a kick and a drift amount to there.
//!
//! In a cosmological run positions are comoving and the clock runs in ln a. The momentum p = a² dx/dt then obeys
//! dp/dt = g/a, where g is the acceleration in comoving coordinates (Quinn et al. 1997). Within a step, velocities are
//! kept as p over the scale factor at its start.

use serde::{Deserialize, Serialize};

use crate::cosmology::Cosmology;

/// The level of the shortest step.
pub(super) const DEEPEST: u32 = 40;

/// A leg is this many ticks long, and a step on level l is 2⁻ˡ of it.
pub(super) const TICKS: u64 = 1 << DEEPEST;

/// The lowest level that has a step ending at `tick`.
pub(super) fn level_at(tick: u64) -> u32 {
    DEEPEST.saturating_sub(tick.trailing_zeros())
}

/// The way to the next stop, or a part of it that is no longer than the longest step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Leg {
    pub start: f64,
    pub end: f64,
    /// How far the run has come.
    pub tick: u64,
}

/// The clock of one step, which starts at the leg's tick.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub cosmology: Option<Cosmology>,
    pub leg: Leg,
}

impl Clock {
    /// The length of the leg, in time or in ln a.
    fn length(&self) -> f64 {
        let Leg { start, end, .. } = self.leg;
        if self.cosmology.is_some() { (end / start).ln() } else { end - start }
    }

    /// The time or the scale factor at a tick.
    pub fn time(&self, tick: u64) -> f64 {
        let gone = self.length() * (tick as f64 / TICKS as f64);
        match self.cosmology {
            _ if tick == TICKS => self.leg.end,
            Some(_) => self.leg.start * gone.exp(),
            None => self.leg.start + gone,
        }
    }

    /// What a velocity is multiplied by to be the peculiar velocity at a tick.
    pub fn decay(&self, tick: u64) -> f64 {
        self.cosmology.map_or(1.0, |_| self.time(self.leg.tick) / self.time(tick))
    }

    /// ∫ dt/aⁿ over `ticks` from `from` on, times the scale factor of the step's start to the power `rescale`.
    fn integral(&self, power: i32, rescale: i32, from: f64, ticks: f64) -> f64 {
        let per_tick = self.length() / TICKS as f64;
        let Some(cosmology) = self.cosmology else { return ticks * per_tick };
        let first = self.leg.start.ln() + from * per_tick;
        // The ends are rounded, and a step may be only a few of their last bits long.
        let ends = [first, first + (ticks * per_tick).max(1e-9)];
        let mean = cosmology.integral(power, ends) / (ends[1] - ends[0]);
        mean * ticks * per_tick * self.time(self.leg.tick).powi(rescale)
    }

    /// For how long the force acts in the half step of `level` that starts at `tick`.
    pub fn opening(&self, tick: u64, level: u32) -> f64 {
        self.integral(1, -1, tick as f64, 0.5 * (TICKS >> level) as f64)
    }

    /// The same for the half step that ends at `tick`.
    pub fn closing(&self, tick: u64, level: u32) -> f64 {
        let half = 0.5 * (TICKS >> level) as f64;
        self.integral(1, -1, tick as f64 - half, half)
    }

    /// For how long the velocity acts in the step of `level` that starts at `tick`.
    pub fn drift(&self, tick: u64, level: u32) -> f64 {
        self.integral(2, 1, tick as f64, (TICKS >> level) as f64)
    }

    /// The square of the leg's duration as the acceleration sees it: Δt², or Δt²/a³ in comoving coordinates.
    pub fn duration2(&self, tick: u64) -> f64 {
        let a = self.time(tick);
        self.length().powi(2) / self.cosmology.map_or(1.0, |cosmology| cosmology.hubble(a).powi(2) * a.powi(3))
    }
}
