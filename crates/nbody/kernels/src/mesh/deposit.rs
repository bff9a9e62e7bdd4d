//! Adds masses to a mesh in a fixed order and without atomics.
//!
//! Bodies are sorted by their slab of planes, and then by their cell along x. An item owns one x within one slab, and
//! adds all the bodies that touch it. Slabs overlap at their ends, so the even ones go first and then the odd ones.

use kernel::{Definition, Input, Output, Value, arguments, for_range, item};

use super::{Cube, Layout, spline};
use crate::bodies::Bodies;

/// The planes in a slab. No spline reaches past the next slab.
pub const SLAB: usize = 8;

/// This many items along x go through the same bodies.
pub const STRIP: usize = 16;

arguments! {
    /// The arguments of [`bin`].
    pub struct Bin {
        /// The bodies.
        bodies: Bodies,
        /// The box.
        cube: Cube,
        /// The mesh's shape.
        layout: Layout,
        /// The bin of each body. One in plane z of another rank has −1 − z.
        bins: Output<i32>,
    }

    /// The arguments of [`deposit`].
    pub struct Deposit {
        /// The bodies.
        bodies: Bodies,
        /// The box.
        cube: Cube,
        /// The mesh's shape.
        layout: Layout,
        /// The bodies, bin by bin.
        order: Input<i32>,
        /// Where each bin starts in that order, and where the last ends.
        starts: Input<i32>,
        /// 0 for the even slabs, and 1 for the odd ones.
        parity: Value<i64>,
        /// What masses are multiplied by.
        mass_factor: Value<f64>,
        /// The mesh.
        mesh: Output<f32>,
    }
}

/// Finds the bin of one body for each item.
pub fn bin() -> Definition<Bin> {
    Definition::map("mesh_bin", |Bin { bodies, cube, layout, bins }: Bin| {
        let [x, _, z] = cube.ticks(bodies.position(item(0))).map(|ticks| layout.locate(ticks).0);
        let slab = (z - layout.planes[0]) >> i64::from(SLAB.ilog2());
        bins.set(item(0), layout.holds(z).select(slab * layout.cells + x, -1 - z).cast());
    })
}

/// The items are the place in a strip, the strip, and the slab among those of one parity.
pub fn deposit(order: usize) -> Definition<Deposit> {
    Definition::map(format!("mesh_deposit_{order}"), move |args: Deposit| {
        let Deposit { ref bodies, ref layout, .. } = args;
        let (strip, slab) = (item(1) * STRIP as i64, 2 * item(2) + args.parity);
        let x = item(0) + strip;
        let start = |cell: Value<i64>| args.starts.get(slab * layout.cells + cell.max(0).min(layout.cells)).cast();
        for_range(start(strip - (order as i64 - 1))..start(strip + STRIP as i64), |place| {
            let body = bodies.in_order(args.order, place);
            let located = args.cube.ticks(bodies.position(body)).map(|ticks| layout.locate(ticks));
            let [along_x, along_y, along_z] = located.map(|(_, fraction)| spline::weights(fraction, order));
            let node = (x - located[0].0).cast::<i32>();
            let weight = (0..).zip(along_x).fold(Value::zero(), |weight, (k, w)| node.equals(k).select(w, weight));
            let mass = weight * (bodies.masses.get(body) * args.mass_factor).cast::<f32>();
            let face = layout.face(args.mesh, [x, located[1].0, located[2].0], order);
            for (k, &z) in (0..).zip(&along_z) {
                for (j, &y) in (0..).zip(&along_y) {
                    face.set([k, j], face.get([k, j]) + (mass * z) * y);
                }
            }
        });
    })
}
