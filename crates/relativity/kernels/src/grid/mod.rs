//! The kernels that run over a grid.
//!
//! All patches of a level lie in one buffer, variable after variable, and share their strides. A *tile* is a rectangle
//! in one plane of a patch, and one launch takes a range of a table of tiles. Results on their way from one kernel to
//! the next lie in *slabs*, which hold a fixed number of rows for each tile of the launch.
//!
//! | Module | Kernels |
//! |---|---|
//! | `rates`, `parts` | the right-hand side: staged for CPUs and at the boundary, and split for GPUs |
//! | `update` | a Runge-Kutta stage, and the conversion of initial data |
//! | `norms` | the constraints and their sums |
//! | `records` | between the grid and messages, and across mirrors |
//! | `interpolate` | prolongation and restriction |
//! | `sample` | the variables and their derivatives at any point, and what is measured there |

mod interpolate;
mod norms;
mod parts;
mod rates;
mod records;
mod sample;
mod update;

use std::array::from_fn;

pub use interpolate::{Interpolate, Pass, interpolate};
use kernel::{Array, Index, Input, Output, Value, Window, arguments, item, when};
pub use norms::{Constraints, NORMS, TileSums, Total, constraints, tile_sums};
pub use parts::{Part, RatesPart, operations, rates_part};
pub use rates::{BoundaryRates, Differentiate, ROWS_PER_ITEM, StagedRates, boundary_rates, derivatives, staged_rates};
pub use records::{Blend, Move, Reflect, blend, pack, reflect, unpack};
pub use sample::{JET, Probe, Sample, on_horizon, on_sphere, sample};
pub use update::{FromAdm, Update, from_adm, update};

use crate::Real;
use crate::fields::{FIELDS, Fields};

/// The most points along x in a tile.
pub const TILE_WIDTH: usize = 64;

/// The most rows in a tile. With a 1 MiB L2, smaller tiles lose more by reloading their neighbours than they gain.
pub const TILE_ROWS: usize = 8;

/// The distance between the slots of a slab's row: an odd number of cache lines, so that they use all of a cache's sets.
pub const PITCH: usize = TILE_WIDTH + 8;

/// A slab of derivatives has this many slots for each variable: the transport, 3 first and 6 second derivatives.
const SLOTS_PER_FIELD: usize = 10;

/// The slots of a slab of derivatives.
pub const DERIVATIVE_SLOTS: usize = SLOTS_PER_FIELD * FIELDS;

/// The slots of a slab of rates: one for each variable, and what a GPU's parts hand on, which is the Ricci tensor and
/// the second derivatives of the lapse and the shift.
pub const RATE_SLOTS: usize = FIELDS + 6 + 4 * 6;

/// An entry of a table of tiles.
#[derive(Clone, Copy, Debug)]
pub struct Tile<I> {
    /// Where its first point is in a variable.
    pub offset: I,
    /// Its points along x.
    pub width: I,
    /// Its points along y.
    pub rows: I,
    /// Its first point's indices on its level.
    pub corner: [I; 3],
    /// Its first point's record, when the boxes of its table are stored as records with x running fastest.
    pub record: I,
    /// The records from one of its rows to the next.
    pub pitch: I,
}

impl<I> Tile<I> {
    /// The entry as it is stored.
    pub fn words(self) -> [I; 8] {
        let [i, j, k] = self.corner;
        [self.offset, self.width, self.rows, i, j, k, self.record, self.pitch]
    }
}

arguments! {
    /// The tiles of a launch, and the layout of the variables.
    pub struct Tiles {
        /// Records of [`Tile`]s.
        table: Input<i64>,
        /// The launch's first tile.
        first: Value<i64>,
        /// The distance from one row to the next, from one plane to the next, and from one variable to the next.
        strides: [Value<i64>; 3],
    }

    /// Where a level's points are.
    pub struct Frame {
        /// The coordinates of the point (0, 0, 0).
        origin: [Value<f64>; 3],
        /// h.
        spacing: Value<f64>,
    }
}

impl Tiles {
    /// Tile number `n` of the launch.
    fn tile(&self, n: Index) -> Tile<Index> {
        let [offset, width, rows, i, j, k, record, pitch] = self.table.record(self.first + n);
        Tile { offset, width, rows, corner: [i, j, k], record, pitch }
    }

    /// Runs `body` if tile number `n` has a point at item 0 in row `y`.
    fn at_point_of(&self, n: Index, y: Index, body: impl FnOnce(Site)) {
        let (tile, x) = (self.tile(n), item(0));
        when(x.lt(tile.width) & y.lt(tile.rows), || body(Site { strides: self.strides, tile, n, x, y }));
    }

    /// Runs `body` at the point that the three items name.
    fn at_point(&self, body: impl FnOnce(Site)) {
        self.at_point_of(item(2), item(1), body);
    }
}

/// Point (x, y) of tile number `n` of a launch.
#[derive(Clone, Copy)]
struct Site {
    strides: [Index; 3],
    tile: Tile<Index>,
    n: Index,
    x: Index,
    y: Index,
}

impl Site {
    fn offset(self) -> Index {
        self.tile.offset + self.y * self.strides[0] + self.x
    }

    /// The variables within `reach` of the point, as `[variable, x, y, z]`.
    fn around<const WRITABLE: bool>(self, grid: Array<f64, WRITABLE>, reach: i64) -> Window<f64, 4, WRITABLE> {
        let [row, plane, field] = self.strides;
        let near = |stride: Index| (stride, -reach..=reach);
        grid.window(self.offset(), [(field, 0..=FIELDS as i64 - 1), near(1.into()), near(row), near(plane)])
    }

    fn read<const WRITABLE: bool>(self, grid: Array<f64, WRITABLE>) -> Fields {
        let here = self.around(grid, 0);
        Fields::from_fn(|field| here.get([field as i64, 0, 0, 0]))
    }

    fn write(self, grid: Output<f64>, fields: Fields) {
        let here = self.around(grid, 0);
        (0..).zip(fields.to_array()).for_each(|(field, value)| here.set([field, 0, 0, 0], value));
    }

    /// Where the point has slot `number` in a slab with `slots` slots.
    fn slot(self, slots: usize, number: Index) -> Index {
        ((self.n * TILE_ROWS as i64 + self.y) * slots as i64 + number) * PITCH as i64 + self.x
    }

    /// All the point's slots in such a slab.
    fn slots<const WRITABLE: bool>(self, slab: Array<f64, WRITABLE>, slots: usize) -> Window<f64, 1, WRITABLE> {
        slab.window(self.slot(slots, 0.into()), [((PITCH as i64).into(), 0..=slots as i64 - 1)])
    }

    fn rates<const WRITABLE: bool>(self, slab: Array<f64, WRITABLE>) -> Window<f64, 1, WRITABLE> {
        self.slots(slab, RATE_SLOTS)
    }

    fn record(self) -> Index {
        self.tile.record + self.y * self.tile.pitch + self.x
    }

    fn position(self, &Frame { origin, spacing }: &Frame) -> [Real; 3] {
        let within = [self.x, self.y, 0.into()];
        from_fn(|i| origin[i] + spacing * (self.tile.corner[i] + within[i]).cast::<f64>())
    }
}
