//! Where the punctures are. Each moves against the shift: dxⁱ/dt = −βⁱ.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use crate::mesh::Phase;
use crate::vector::{self, distance};

/// Punctures this close, in their total mass, lie deep inside one horizon, whose radius is about 0.8.
const MERGED: f64 = 0.2;

/// Nearer than this, in their total mass, a heavier hole squeezes the coordinates around a lighter one.
pub(crate) const PLUNGE: f64 = 3.0;

/// One puncture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// The hole's mass at the start.
    pub mass: f64,
    /// When it was last moved.
    pub time: f64,
    /// Where it was then.
    pub position: [f64; 3],
    /// Its velocity then.
    pub velocity: [f64; 3],
}

impl Track {
    /// Where it would be at `time`, going straight on.
    pub fn position_at(&self, time: f64) -> [f64; 3] {
        from_fn(|i| self.position[i] + (time - self.time) * self.velocity[i])
    }

    /// Finishes a step of Heun's method, given the velocity at [`position_at`](Self::position_at).
    pub(crate) fn arrive(&mut self, time: f64, velocity: [f64; 3]) {
        let position = from_fn(|i| self.position[i] + 0.5 * (time - self.time) * (self.velocity[i] + velocity[i]));
        *self = Self { mass: self.mass, time, position, velocity };
    }
}

/// All the punctures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracks {
    /// Each of them.
    pub holes: Vec<Track>,
    /// Whether there are several, and they have all come together.
    pub have_merged: bool,
}

impl Tracks {
    /// Punctures at rest at time 0, with these masses and positions.
    pub fn new(holes: impl IntoIterator<Item = (f64, [f64; 3])>) -> Self {
        let holes = holes.into_iter().map(|(mass, position)| Track { mass, time: 0.0, position, velocity: [0.0; 3] });
        let mut tracks = Self { holes: holes.collect(), have_merged: false };
        tracks.notice_merger();
        tracks
    }

    /// Where they are.
    pub fn positions(&self) -> Vec<[f64; 3]> {
        self.holes.iter().map(|hole| hole.position).collect()
    }

    /// Their total mass.
    pub fn mass(&self) -> f64 {
        self.holes.iter().map(|hole| hole.mass).sum()
    }

    /// Their centre of mass.
    pub fn centre(&self) -> [f64; 3] {
        vector::sum(self.holes.iter().map(|hole| vector::scaled(hole.position, hole.mass / self.mass())))
    }

    /// The largest distance between two of them.
    pub fn separation(&self) -> f64 {
        let farthest =
            |one: &Track| self.holes.iter().map(|other| distance(one.position, other.position)).fold(0.0, f64::max);
        self.holes.iter().map(farthest).fold(0.0, f64::max)
    }

    pub(crate) fn notice_merger(&mut self) {
        self.have_merged |= self.holes.len() > 1 && self.separation() < MERGED * self.mass();
    }

    pub(crate) fn phase(&self) -> Phase {
        match (0..self.holes.len()).max_by(|&a, &b| self.holes[a].mass.total_cmp(&self.holes[b].mass)) {
            Some(heaviest) if self.have_merged => Phase::Merged(heaviest),
            _ if self.separation() < PLUNGE * self.mass() => Phase::Plunge,
            _ => Phase::Apart,
        }
    }

    /// The same holes, drawn towards their centre of mass until they are no farther apart than `separation`.
    pub(crate) fn within(&self, separation: f64) -> Self {
        let (centre, share) = (self.centre(), (separation / self.separation()).min(1.0));
        Self::new(
            self.holes.iter().map(|hole| (hole.mass, from_fn(|i| centre[i] + share * (hole.position[i] - centre[i])))),
        )
    }

    /// The two lightest holes, while they are holes of their own.
    pub(crate) fn lightest(&self) -> [Option<Track>; 2] {
        let mut holes = if self.have_merged { vec![] } else { self.holes.clone() };
        holes.sort_by(|a, b| a.mass.total_cmp(&b.mass));
        from_fn(|n| holes.get(n).copied())
    }
}
