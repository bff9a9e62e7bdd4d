//! The grid: its patches, their tiles, and the exchange of ghost points.
//!
//! | Module | Holds |
//! |---|---|
//! | `region` | boxes of indices |
//! | `layout` | where this rank's patches lie in a buffer |
//! | `tiles` | tables of tiles, and sweeps over them |
//! | `exchange` | pack, send, unpack |

mod exchange;
mod layout;
mod region;
mod tiles;

use cluster::{Cluster, Rank};
pub(crate) use exchange::Exchange;
pub(crate) use layout::Layout;
pub use region::Region;
use serde::{Deserialize, Serialize};
pub(crate) use tiles::{Span, TileSet};

/// What lies beyond the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Boundary {
    /// The grid again.
    Periodic,
    /// Layers of points in which waves only go out.
    Radiative,
}

/// A box of the grid that one rank evolves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// Its points.
    pub region: Region,
    /// The rank.
    pub owner: Rank,
}

/// A uniform grid, whose points are the centres of its cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The points along each axis.
    pub points: [usize; 3],
    /// The distance h between them.
    pub spacing: f64,
    /// The coordinates of its middle.
    pub centre: [f64; 3],
    /// What lies beyond it.
    pub boundary: Boundary,
    /// Boxes that cover it once.
    pub patches: Vec<Patch>,
}

impl Grid {
    /// A grid about the origin, in one patch that rank 0 owns.
    pub fn new(points: [usize; 3], spacing: f64, boundary: Boundary) -> Self {
        let patches = vec![Patch { region: Region::of_size(points), owner: Rank(0) }];
        Self { points, spacing, centre: [0.0; 3], boundary, patches }
    }

    /// The same grid cut into this many patches along each axis, which are dealt to the ranks.
    pub fn cut(self, pieces: [usize; 3], cluster: &Cluster) -> Self {
        let numbers = Region::of_size([0, 1, 2].map(|i| pieces[i].clamp(1, self.points[i])));
        let edge = |piece: [i64; 3], shift: i64| {
            [0, 1, 2].map(|i| (piece[i] + shift) * self.points[i] as i64 / numbers.end[i])
        };
        let patch = |(n, piece): (usize, [i64; 3])| Patch {
            region: Region { start: edge(piece, 0), end: edge(piece, 1) },
            owner: cluster.owner(n, numbers.len()),
        };
        Self { patches: numbers.indices().enumerate().map(patch).collect(), ..self }
    }

    /// All the points inside the boundary.
    pub fn interior(&self) -> Region {
        Region::of_size(self.points)
    }

    /// The coordinates of a point.
    pub fn position(&self, index: [i64; 3]) -> [f64; 3] {
        [0, 1, 2].map(|i| self.centre[i] + (index[i] as f64 + 0.5 - 0.5 * self.points[i] as f64) * self.spacing)
    }

    /// The points that a patch evolves: its own, and any layers beyond a radiative boundary that it touches.
    pub(crate) fn evolved(&self, patch: &Patch, layers: i64) -> Region {
        let Region { start, end } = patch.region;
        let beyond = |touches: bool| if touches && self.boundary == Boundary::Radiative { layers } else { 0 };
        Region {
            start: start.map(|start| start - beyond(start == 0)),
            end: [0, 1, 2].map(|i| end[i] + beyond(end[i] == self.points[i] as i64)),
        }
    }
}
