//! The potential at the bodies, and its gradient from the slopes of the same splines (Essmann et al. 1995).

use kernel::{Definition, Index, Input, Value, arguments, item, when};

use super::{Cube, Layout, spline};
use crate::bodies::{Bodies, NewForces};
use crate::pair::Field;

arguments! {
    /// The arguments of [`interpolate`].
    pub struct Interpolate {
        /// The bodies.
        bodies: Bodies,
        /// The box.
        cube: Cube,
        /// The mesh's shape.
        layout: Layout,
        /// The bodies, in an order that keeps neighbours together.
        order: Input<i32>,
        /// −φ at the nodes.
        mesh: Input<f32>,
        /// What its slope per cell is multiplied by to be an acceleration in the user's units.
        acceleration_unit: Value<f64>,
        /// The same for the potential.
        potential_unit: Value<f64>,
        /// What is added to the potential.
        potential_offset: Value<f64>,
        /// The result.
        forces: NewForces,
    }
}

type Real = Value<f32>;

fn weighted(weights: &[Real], values: impl IntoIterator<Item = Real>) -> Real {
    weights.iter().zip(values).map(|(&weight, value)| weight * value).sum()
}

/// Differences are taken before they are weighted, so that the potential's constant part rounds nothing away.
fn slope(weights: &[Real], values: &[Real]) -> Real {
    weighted(weights, values.windows(2).map(|pair| pair[1] - pair[0]))
}

impl Interpolate {
    /// The acceleration and the potential at a place, given by its cell and how far through that it is.
    fn field(&self, located: [(Index, Real); 3], order: usize) -> Field<f64> {
        let layout = &self.layout;
        let [wx, wy, wz] = located.map(|(_, fraction)| spline::weights(fraction, order));
        let [sx, sy, sz] = located.map(|(_, fraction)| spline::slope_weights(fraction, order));
        let first = layout.node(located.map(|(cell, _)| cell));
        let part = |all: &[[Real; 3]], k: usize| all.iter().map(|parts| parts[k]).collect::<Vec<_>>();

        // Each row and then each plane is reduced to a value and its slopes along the axes done so far.
        let row = |k: i64, j: i64| {
            let run = self.mesh.run(first + (layout.plane * k + layout.row * j), order);
            let nodes: Vec<Real> = (0..order as i64).map(|i| run.get([i])).collect();
            [weighted(&wx, nodes.clone()), slope(&sx, &nodes), Value::zero()]
        };
        let plane = |k: i64| {
            let rows: Vec<_> = (0..order as i64).map(|j| row(k, j)).collect();
            [weighted(&wy, part(&rows, 0)), weighted(&wy, part(&rows, 1)), slope(&sy, &part(&rows, 0))]
        };
        let planes: Vec<_> = (0..order as i64).map(plane).collect();
        let [depth, x, y] = [0, 1, 2].map(|k| weighted(&wz, part(&planes, k)));
        let [x, y, z] = [x, y, slope(&sz, &part(&planes, 0))].map(|a| a.cast::<f64>() * self.acceleration_unit);
        [x, y, z, self.potential_offset - depth.cast::<f64>() * self.potential_unit]
    }
}

/// Each item is a body. Those in other ranks' planes are left alone.
pub fn interpolate(order: usize) -> Definition<Interpolate> {
    Definition::map(format!("mesh_interpolate_{order}"), move |args: Interpolate| {
        let Interpolate { ref bodies, ref layout, .. } = args;
        let body = bodies.in_order(args.order, item(0));
        let located = args.cube.ticks(bodies.position(body)).map(|ticks| layout.locate(ticks));
        when(layout.holds(located[2].0), || args.forces.set(body, args.field(located, order)));
    })
}
