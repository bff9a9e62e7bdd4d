//! The rule by which the finer levels follow the holes.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use super::{Boxes, Grid, Halo, Region};

/// The boxes of one refined level, as half-widths. A half-width of 0 stands for no box.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rung {
    /// The box that stays at the origin, along each axis.
    pub fixed: [f64; 3],
    /// The cube around each hole.
    pub holes: Vec<f64>,
    /// The cube around each hole while the holes plunge, if it is larger.
    pub plunge: Vec<f64>,
    /// The cube that takes the place of those when the holes have merged.
    pub remnant: f64,
}

impl Rung {
    fn around(&self, hole: usize, phase: Phase) -> f64 {
        let plunge = self.plunge.get(hole).filter(|_| phase == Phase::Plunge);
        self.holes.get(hole).into_iter().chain(plunge).fold(0.0, |most, &reach| reach.max(most))
    }
}

/// How near the holes are to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Apart,
    Plunge,
    /// The remnant is at the puncture of this hole.
    Merged(usize),
}

/// Levels 1, 2, and so on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Refinement(pub Vec<Rung>);

/// A level and its parent are centred to within a cell or so of the parent, and a hole drifts between their moves.
const SLACK: i64 = 2;

impl Refinement {
    /// Half the cells across the box that a level has for `half_width`, or more if a finer level would not fit in it.
    fn cells(&self, grid: &Grid, halo: Halo, level: usize, slack: i64, half_width: &impl Fn(&Rung) -> f64) -> i64 {
        let Some(rung) = self.0.get(level - 1) else { return 0 };
        let wanted = 2 * (0.5 * half_width(rung) / grid.spacing_of(level) - 0.25).ceil() as i64;
        match self.cells(grid, halo, level + 1, slack, half_width) {
            0 => wanted,
            finer => wanted.max((finer / 2 + halo.nesting() + slack + 1) & !1),
        }
    }

    /// How far from the origin a grid must reach along each axis to hold its refined levels, with the holes at `centres`.
    pub(crate) fn reach(&self, grid: &Grid, halo: Halo, centres: &[[f64; 3]]) -> [f64; 3] {
        let around = |slack: i64, half_width: &dyn Fn(&Rung) -> f64| match self.cells(grid, halo, 1, slack, &half_width)
        {
            0 => 0.0,
            cells => (cells / 2 + halo.nesting()) as f64 * grid.spacing,
        };
        from_fn(|i| {
            let offset = |x: [f64; 3]| (x[i].abs() / grid.spacing).round() * grid.spacing;
            let holes = centres
                .iter()
                .enumerate()
                .map(|(n, &x)| offset(x) + around(SLACK, &|rung| rung.around(n, Phase::Plunge)));
            holes.chain([around(0, &|rung| rung.fixed[i]), around(SLACK, &|rung| rung.remnant)]).fold(0.0, f64::max)
        })
    }

    /// The points of a refined level, when the holes are at `centres` and the next coarser level has `parent`.
    pub(crate) fn boxes(
        &self,
        grid: &Grid,
        halo: Halo,
        level: usize,
        centres: &[[f64; 3]],
        phase: Phase,
        parent: &Boxes,
    ) -> Boxes {
        let around = |centre: [f64; 3], half: [i64; 3]| {
            let middle = grid.cells_to(level, centre).map(|cells| 2 * (0.5 * cells).round_ties_even() as i64);
            let mut region = Region { start: from_fn(|i| middle[i] - half[i]), end: from_fn(|i| middle[i] + half[i]) };
            for i in 0..3 {
                // A narrow gap to a mirror would cost more in ghost points than it saves.
                if grid.mirrors[i] && half[i] > 0 && region.start[i] <= halo.depth() {
                    region.start[i] = 0;
                }
            }
            region
        };
        let fixed = around([0.0; 3], from_fn(|i| self.cells(grid, halo, level, 0, &|rung| rung.fixed[i])));
        let cube = |hole: usize, half_width: &dyn Fn(&Rung) -> f64| {
            around(centres[hole], [self.cells(grid, halo, level, SLACK, &half_width); 3])
        };
        let moving: Vec<Region> = match phase {
            Phase::Merged(hole) if self.0.iter().any(|rung| rung.remnant > 0.0) => {
                vec![cube(hole, &|rung| rung.remnant)]
            }
            _ => (0..centres.len()).map(|n| cube(n, &|rung| rung.around(n, phase))).collect(),
        };
        let room = parent.within(grid.interior(level - 1)).eroded(halo.nesting(), grid.world()).map(Region::refined);
        moving.into_iter().chain([fixed]).collect::<Boxes>().intersection(&room)
    }
}
