//! Makes the particles, and measures the cells from the leaves to the root.

use std::array::from_fn;

use kernel::{Definition, Input, Output, Value, Variable, arguments, for_range, item, when};

use super::{Cell, PROXIES, Packing, Point, Real};
use crate::bodies::Bodies;
use crate::mesh::Cube;
use crate::particle::{Vector, norm2};
use crate::tree::Links;

arguments! {
    /// The arguments of [`pack`].
    pub struct Pack {
        /// The bodies.
        bodies: Bodies,
        /// The box.
        cube: Cube,
        /// Which body each particle is.
        order: Input<i32>,
        /// What masses are multiplied by.
        mass_factor: Value<f64>,
        /// What softening lengths are multiplied by to give a reach.
        reach_factor: Value<f64>,
        /// Where the particles go.
        packing: Packing,
        /// The particles.
        points: Output<i32>,
        /// Their squared reaches, which are written only if they differ.
        reaches: Output<f32>,
    }

    /// The arguments of [`measure`].
    pub struct Measure {
        /// The level's first node.
        first: Value<i64>,
        /// Records of [`Links`].
        links: Input<i32>,
        /// Where the particles are.
        packing: Packing,
        /// The particles and the proxies.
        points: Output<i32>,
        /// The squared reaches of softening. Those of the proxies are written if there is one for each.
        reaches: Output<f32>,
        /// 1, or 0 if all share one.
        reach_stride: Value<i64>,
        /// The cells.
        cells: Output<i32>,
    }
}

/// Makes one particle for each item.
pub fn pack() -> Definition<Pack> {
    Definition::map("short_pack", |args: Pack| {
        let body = args.bodies.in_order(args.order, item(0));
        let position = args.cube.ticks(args.bodies.position(body)).map(Value::cast);
        let mass = (args.bodies.masses.get(body) * args.mass_factor).cast();
        args.packing.write(args.points, item(0), Point { position, mass });
        when(args.bodies.softening.stride.gt(0), || {
            args.reaches.set(item(0), (args.bodies.softening.get(body) * args.reach_factor).squared().cast());
        });
    })
}

/// Three vectors whose outer products add up to `covariance`: the columns of its Cholesky factor.
fn axes(covariance: [Vector<f32>; 3]) -> [Vector<f32>; 3] {
    let negligible = 1e-5 * (covariance[0][0] + covariance[1][1] + covariance[2][2]).max(1e-30);
    let mut rest = covariance;
    from_fn(|k| {
        let inverse = rest[k][k].gt(negligible).select(1.0 / rest[k][k].sqrt(), 0.0);
        let axis: Vector<f32> = from_fn(|i| if i < k { Value::zero() } else { rest[k][i] * inverse });
        rest = from_fn(|i| from_fn(|j| rest[i][j] - axis[i] * axis[j]));
        axis
    })
}

/// Each item is a node of one level, whose children are done.
pub fn measure() -> Definition<Measure> {
    Definition::map("short_measure", |Measure { first, links, packing, points, reaches, reach_stride, cells }| {
        let node = first + item(0);
        let links = Links::read(links, node);
        let anchor = packing.read(points, links.start).position;
        let zeros = || from_fn::<_, 3, _>(|_| Variable::<f32>::zero());

        let (low, high) = (zeros(), zeros());
        let cover = |centre: Vector<f32>, half: Vector<f32>| {
            for k in 0..3 {
                low[k].set(low[k].get().min(centre[k] - half[k]));
                high[k].set(high[k].get().max(centre[k] + half[k]));
            }
        };
        let reach2 = Variable::new(reaches.get(links.start * reach_stride));
        for_range(links.child_nodes(), |child| {
            let child = Cell::read(cells, child);
            cover(packing.separation(anchor, child.centre), child.half);
            reach2.set(reach2.get().max(child.reach2));
        });

        // The children's proxies have the moments of their particles.
        let start = links.is_leaf().select(links.start, packing.proxies(links.first_child));
        let count = links.is_leaf().select(links.count, links.children * PROXIES as i64);
        let (mass, dipole, second) = (Variable::<f32>::zero(), zeros(), from_fn::<_, 3, _>(|_| zeros()));
        for_range(start..start + count, |member| {
            let point = packing.read(points, member);
            let x = packing.separation(anchor, point.position);
            mass.increase(point.mass);
            for i in 0..3 {
                dipole[i].increase(point.mass * x[i]);
                (i..3).for_each(|j| second[i][j].increase(point.mass * x[i] * x[j]));
            }
            cover(x.map(|x| links.is_leaf().select(x, 0.0)), [Value::zero(); 3]);
            when(reach_stride.gt(0), || reach2.set(reach2.get().max(reaches.get(member))));
        });
        let (mass, reach2) = (mass.get(), reach2.get());
        let inverse = mass.gt(0.0).select(1.0 / mass, 0.0);
        let mean = dipole.map(|sum| sum.get() * inverse);
        let covariance = from_fn(|i| from_fn(|j| second[i.min(j)][i.max(j)].get() * inverse - mean[i] * mean[j]));
        for (k, axis) in (0..).zip(axes(covariance)) {
            for (side, sign) in (0..).zip([1.0, -1.0]) {
                let position = packing.moved(anchor, from_fn(|i| mean[i] + axis[i] * (sign * 3.0_f64.sqrt())));
                let index = packing.proxies(node) + (2 * k + side);
                packing.write(points, index, Point { position, mass: mass * (1.0 / PROXIES as f64) });
                when(reach_stride.gt(0), || reaches.set(index, reach2));
            }
        }

        let middle: Vector<f32> = from_fn(|k| 0.5 * (low[k].get() + high[k].get()));
        let half: Vector<f32> = from_fn(|k| 0.500_001 * (high[k].get() - low[k].get()) + packing.tick);
        let to_mass: Vector<f32> = from_fn(|k| mean[k] - middle[k]);
        let variance: Real = (0..3).map(|k| covariance[k][k]).sum();
        let radius = norm2::<f32>(from_fn(|k| half[k] + to_mass[k].abs())).sqrt();
        let cell = Cell {
            centre: packing.moved(anchor, middle),
            half,
            to_mass,
            mass,
            third_moment: mass * variance.max(0.0) * radius,
            reach2,
            first: links.is_leaf().select(links.start, links.first_child).cast(),
            count: links.count.cast(),
            children: links.children.cast(),
            parent: links.parent.cast(),
        };
        cells.set_record(node, &cell.words());
    })
}
