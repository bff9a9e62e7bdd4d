//! The coarsest level, its mirrors, and coordinates.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use super::Region;

/// What lies beyond the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Boundary {
    /// The grid again.
    Periodic,
    /// Layers of points in which waves only go out.
    Radiative,
}

/// Level 0, whose points are the centres of its cells. Each finer level halves the cells, and counts from the same corner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The points along each axis.
    pub points: [usize; 3],
    /// The distance h between them.
    pub spacing: f64,
    /// The lowest coordinates in the grid.
    pub corner: [f64; 3],
    /// What lies beyond it.
    pub boundary: Boundary,
    /// The axes along which the grid starts at a mirror, where the coordinate is 0.
    pub mirrors: [bool; 3],
}

impl Grid {
    /// A grid about the origin.
    pub fn new(points: [usize; 3], spacing: f64, boundary: Boundary) -> Self {
        let corner = points.map(|n| -0.5 * n as f64 * spacing);
        Self { points, spacing, corner, boundary, mirrors: [false; 3] }
    }

    /// The part of a grid about the origin that lies in front of these mirrors. They need even numbers of points.
    pub fn mirrored(self, mirrors: [bool; 3]) -> Self {
        Self {
            points: from_fn(|i| if mirrors[i] { self.points[i] / 2 } else { self.points[i] }),
            corner: from_fn(|i| if mirrors[i] { 0.0 } else { self.corner[i] }),
            mirrors,
            ..self
        }
    }

    /// The spacing of a level.
    pub fn spacing_of(&self, level: usize) -> f64 {
        self.spacing / (1_u64 << level) as f64
    }

    /// All the points inside the boundary, as a level counts them.
    pub fn interior(&self, level: usize) -> Region {
        Region::of_size(self.points.map(|n| n << level))
    }

    /// All that lies in front of the mirrors.
    pub fn world(&self) -> Region {
        let everywhere = Region::EVERYWHERE;
        Region { start: from_fn(|i| if self.mirrors[i] { 0 } else { everywhere.start[i] }), ..everywhere }
    }

    /// The coordinates of a level's point.
    pub fn position(&self, level: usize, index: [i64; 3]) -> [f64; 3] {
        from_fn(|i| self.corner[i] + (index[i] as f64 + 0.5) * self.spacing_of(level))
    }

    /// How many of a level's cells lie between the corner and `x`.
    pub fn cells_to(&self, level: usize, x: [f64; 3]) -> [f64; 3] {
        from_fn(|i| (x[i] - self.corner[i]) / self.spacing_of(level))
    }
}
