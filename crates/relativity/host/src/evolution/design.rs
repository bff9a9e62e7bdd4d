//! All that is settled before an evolution starts.

use std::array::from_fn;

use cluster::Rank;
use device::Host;
use relativity_kernels::equations::bssn::Equations;
use relativity_kernels::equations::gauge::{Bump, Gauge};
use relativity_kernels::grid::Frame;
use serde::{Deserialize, Serialize};

use super::Tracks;
use crate::mesh::{Boxes, Grid, Refinement, Shape, Team};
use crate::scheme::{Formulation, Scheme, Shift, Slicing};

/// The most of η times a level's time step. RK4 bears 2.8, and waves need their share.
const MOST_DAMPING: f64 = 1.5;

/// The width of the extra damping around a hole, in its masses.
const BUMP_WIDTH: f64 = 4.0;

/// The levels, the scheme and the time steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// The coarsest level.
    pub grid: Grid,
    /// The others.
    pub refinement: Refinement,
    /// The equations and their discretisation.
    pub scheme: Scheme,
    /// The time step of the coarsest level.
    pub step: f64,
    /// A finer level halves the step if it would be longer than this times its spacing.
    pub courant: f64,
}

/// What a design asks of a machine, while the holes stay as they are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demand {
    /// The levels.
    pub levels: usize,
    /// The points inside the boundary, on all levels.
    pub points: f64,
    /// Points times RK4 steps, for each unit of time.
    pub updates: f64,
    /// The memory, in bytes.
    pub bytes: f64,
}

impl Design {
    /// One level, with steps of a quarter of its spacing.
    pub fn uniform(grid: Grid, scheme: Scheme) -> Self {
        Self { step: 0.25 * grid.spacing, courant: 0.25, grid, refinement: Refinement::default(), scheme }
    }

    /// How often a level halves the coarsest step.
    fn halvings(&self, level: usize) -> u32 {
        let needed = (self.step / (self.courant * self.grid.spacing_of(level))).log2();
        ((needed - 1e-9).ceil().max(0.0) as u32).min(level as u32)
    }

    /// A level's time step, in ticks. A tick is the step of the finest level that there can be.
    pub(crate) fn period(&self, level: usize) -> u64 {
        1 << (self.halvings(self.refinement.0.len()) - self.halvings(level))
    }

    pub(crate) fn duration(&self, ticks: u64) -> f64 {
        self.step * (ticks as f64 / self.period(0) as f64)
    }

    /// A level's time step.
    pub fn step_of(&self, level: usize) -> f64 {
        self.duration(self.period(level))
    }

    /// The points of a level, given those of the next coarser one. There may be none.
    pub(crate) fn boxes(&self, level: usize, tracks: &Tracks, parent: Option<&Boxes>) -> Boxes {
        let Some(parent) = parent else { return self.grid.interior(0).into() };
        self.refinement.boxes(&self.grid, self.scheme.halo(), level, &tracks.positions(), tracks.phase(), parent)
    }

    /// The points of every level, with the holes where they are.
    pub fn hierarchy(&self, tracks: &Tracks) -> Vec<Boxes> {
        let mut levels: Vec<Boxes> = vec![];
        loop {
            match self.boxes(levels.len(), tracks, levels.last()) {
                boxes if boxes.is_empty() => return levels,
                boxes => levels.push(boxes),
            }
        }
    }

    /// The work and the memory, with the holes where they are.
    pub fn demand(&self, tracks: &Tracks) -> Demand {
        let (mut demand, mut largest) = (Demand::default(), 0.0_f64);
        for (number, boxes) in self.hierarchy(tracks).iter().enumerate() {
            let shape = Shape::new(&self.grid, number, boxes, self.scheme.halo(), &Team::single());
            let [stored, edge] = shape.bytes(Rank::ROOT);
            largest = largest.max(stored);
            demand.levels += 1;
            demand.points += boxes.len() as f64;
            demand.updates += boxes.len() as f64 / self.step_of(number);
            demand.bytes += stored + edge;
        }
        // All levels share the three buffers of RK4.
        Demand { bytes: demand.bytes + 3.0 * largest, ..demand }
    }

    pub(crate) fn frame<'a>(&self, level: usize) -> Frame<Host<'a>> {
        Frame { origin: self.grid.position(level, [0; 3]), spacing: self.grid.spacing_of(level) }
    }

    /// The constants of the equations on a level, at a time.
    pub(crate) fn equations<'a>(&self, level: usize, time: f64, tracks: &Tracks) -> Equations<Host<'a>> {
        let scheme = &self.scheme;
        let [z4c, drives, is_harmonic] = [
            scheme.formulation == Formulation::Z4c,
            scheme.shift == Shift::GammaDriver,
            scheme.slicing == Slicing::Harmonic,
        ]
        .map(f64::from);
        let lightest = tracks.lightest();
        let bumps = from_fn(|n| match lightest[n] {
            Some(hole) => Bump {
                centre: hole.position_at(time),
                height: drives * (scheme.eta_at_holes / hole.mass - scheme.eta).max(0.0),
                steepness: (BUMP_WIDTH * hole.mass).powi(-2),
            },
            None => Bump { centre: [0.0; 3], height: 0.0, steepness: 0.0 },
        });
        let gauge = Gauge {
            one_plus_log: 2.0 * (1.0 - is_harmonic),
            harmonic: is_harmonic,
            slow_start: scheme.restraint(time),
            drive: 0.75 * drives,
            damping: drives * scheme.eta,
            bumps,
            most_damping: MOST_DAMPING / self.step_of(level),
        };
        Equations { z4c, kappa: z4c * scheme.kappa, gauge }
    }
}
