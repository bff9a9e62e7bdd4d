//! Between bodies and a mesh.
//!
//! | Module | Holds |
//! |---|---|
//! | `spline` | the weights with which a body is spread over its nodes |
//! | `deposit` | sorting bodies into bins, and adding their masses to the mesh |
//! | `interpolate` | the potential and its gradient at the bodies |
//!
//! A body in cell c touches the nodes c to c + p − 1 along each axis, for splines of order p. That moves the whole mesh
//! by a constant, which no convolution notices. The mesh has p − 1 extra nodes at each upper end, so nothing wraps.
//! Each rank holds consecutive planes of cells along z.

mod deposit;
mod interpolate;
mod spline;

use std::array::from_fn;

pub use deposit::{Bin, Deposit, SLAB, STRIP, bin, deposit};
pub use interpolate::{Interpolate, interpolate};
use kernel::{Array, Index, Mask, Value, Window, arguments};

use crate::particle::Vector;

/// The orders of spline that masses can be deposited with.
pub const DEPOSIT_ORDERS: [usize; 5] = [2, 3, 4, 6, 8];

/// The orders that forces can be computed with.
pub const FORCE_ORDERS: [usize; 3] = [4, 6, 8];

/// A side of the box is this many ticks, so that 32-bit differences find the nearest image by themselves.
pub const TICKS: f64 = (1_u64 << 32) as f64;

arguments! {
    /// A periodic cube.
    pub struct Cube {
        /// Its lowest corner.
        corner: [Value<f64>; 3],
        /// 1 over its side.
        inverse_side: Value<f64>,
    }

    /// How a mesh lies in memory.
    pub struct Layout {
        /// The cells along a side.
        cells: Value<i64>,
        /// The distance from one row to the next.
        row: Value<i64>,
        /// The distance from one plane to the next.
        plane: Value<i64>,
        /// This rank's first plane of cells, and the one after its last.
        planes: [Value<i64>; 2],
    }
}

impl Cube {
    /// A position in ticks, from 0 to 2³² − 1.
    pub fn ticks(&self, position: Vector<f64>) -> [Index; 3] {
        /// Adding this rounds to an integer, which the lowest bits of the sum then hold.
        const ROUNDER: f64 = (3_u64 << 51) as f64;
        from_fn(|k| {
            let turns = ((position[k] - self.corner[k]) * self.inverse_side).rounded();
            ((turns - turns.floor()) * TICKS + ROUNDER).to_bits() & 0xffff_ffff
        })
    }
}

impl Layout {
    /// The cell of a coordinate in ticks, and how far through that cell it is.
    fn locate(&self, ticks: Index) -> (Index, Value<f32>) {
        let place = ticks * self.cells;
        (place >> 32, ((place & 0xffff_ffff) >> 8).cast::<i32>().cast::<f32>() * 0.5_f64.powi(24))
    }

    /// Whether a plane of cells is this rank's.
    fn holds(&self, z: Index) -> Mask {
        z.ge(self.planes[0]) & z.lt(self.planes[1])
    }

    /// The index of a node.
    fn node(&self, [x, y, z]: [Index; 3]) -> Index {
        (z - self.planes[0]) * self.plane + y * self.row + x
    }

    /// The `order` by `order` nodes along z and y from `first` on.
    fn face<const W: bool>(&self, mesh: Array<f32, W>, first: [Index; 3], order: usize) -> Window<f32, 2, W> {
        mesh.window(self.node(first), [self.plane, self.row].map(|stride| (stride, 0..=order as i64 - 1)))
    }
}
