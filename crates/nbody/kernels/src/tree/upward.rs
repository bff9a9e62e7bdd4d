//! From the leaves to the root. Each item is a node of one level, whose children are done.

use std::array::from_fn;

use kernel::{Definition, Input, Output, Value, Variable, arguments, for_range, item, when};

use super::{Cell, Links, Multipole, Tree, add_to, values, zeros};
use crate::Precision;
use crate::harmonics::{Harmonics, multipole_to_multipole, particle_to_multipole};
use crate::particle::{Particle, norm2};

/// Nodes with up to this many particles get their radius from the particles themselves.
const EXACT_RADIUS: i64 = 512;

arguments! {
    /// The arguments of [`geometry`].
    pub struct Geometry<T: Precision> {
        /// The level's first node.
        first: Value<i64>,
        /// Records of [`Links`].
        links: Input<i32>,
        /// Records of particles.
        particles: Input<T>,
        /// Records of [`Cell`]s.
        cells: Output<T>,
    }

    /// The arguments of [`moments`].
    pub struct Moments<T: Precision> {
        /// The level's first node.
        first: Value<i64>,
        /// The tree.
        tree: Tree<T>,
        /// Records of [`Multipole`]s.
        multipoles: Output<T>,
    }
}

/// Measures each node's [`Cell`].
pub fn geometry<T: Precision>() -> Definition<Geometry<T>> {
    Definition::map(format!("geometry_{}", T::NAME), |args: Geometry<T>| {
        let node = args.first + item(0);
        let links = Links::read(args.links, node);
        let for_each_member = |visit: &dyn Fn(Cell<T>)| {
            when(links.is_leaf(), || {
                for_range(links.particles(), |i| visit(Cell::of(Particle::read(args.particles, i))))
            });
            for_range(links.child_nodes(), |child| visit(Cell::read(args.cells, child)));
        };

        let anchor = Particle::read(args.particles, links.start).position;
        let (weighted, plain, mass, reach2, size) =
            (zeros(3), zeros(3), Variable::zero(), Variable::zero(), Variable::zero());
        for_each_member(&|member| {
            let offset = anchor.to(member.centre());
            add_to(&weighted, offset.map(|x| x * member.body.mass));
            add_to(&plain, offset.map(|x| x * member.count));
            mass.increase(member.body.mass);
            reach2.set(member.body.reach2.max(reach2.get()));
            size.set(offset.into_iter().fold(size.get().max(member.radius), |size, x| size.max(x.abs())));
        });
        let (mass, count, size) = (mass.get(), links.count.cast::<T>(), size.get().max(T::SMALLEST_RADIUS));
        let centre = anchor.moved(from_fn(|k| mass.gt(0.0).select(weighted[k].get() / mass, plain[k].get() / count)));

        // The spread comes from the eighth moment, taken as the square of each member's fourth.
        let (radius, moment) = (Variable::new(T::SMALLEST_RADIUS), Variable::zero());
        for_each_member(&|member| {
            let distance2 = norm2(centre.to(member.centre()));
            radius.set(radius.get().max(distance2.sqrt() + member.radius));
            let (d2, s2) = (distance2 * (1.0 / size).squared(), (member.spread * (1.0 / size)).squared());
            let fourth = d2 * d2 + 10.0 / 3.0 * d2 * s2 + s2 * s2;
            moment.increase(member.body.mass * fourth.squared());
        });
        // Adding up the children's radii overestimates, and the many low nodes gain most from their true radius.
        when(!links.is_leaf() & links.count.le(EXACT_RADIUS), || {
            let farthest2 = Variable::zero();
            for_range(links.particles(), |i| {
                farthest2.set(norm2(centre.to(Particle::read(args.particles, i).position)).max(farthest2.get()))
            });
            radius.set(farthest2.get().sqrt().max(T::SMALLEST_RADIUS));
        });
        let spread = (size * mass.gt(0.0).select(moment.get() / mass, 0.0).sqrt().sqrt().sqrt()).min(radius.get());
        let body = Particle { position: centre, mass, reach2: reach2.get() };
        args.cells.set_record(node, &Cell { body, radius: radius.get(), spread, count }.words());
    })
}

/// Computes each node's [`Multipole`].
pub fn moments<T: Precision>(order: usize) -> Definition<Moments<T>> {
    Definition::map(format!("moments_{order}_{}", T::NAME), move |Moments { first, tree, multipoles }: Moments<T>| {
        let node = first + item(0);
        let (links, cell) = (Links::read(tree.links, node), Cell::read(tree.cells, node));
        let (centre, radius, sums) = (cell.centre(), cell.radius, zeros(order * order));
        when(links.is_leaf(), || {
            for_range(links.particles(), |i| {
                let Particle { position, mass, .. } = Particle::read(tree.particles, i);
                add_to(&sums, particle_to_multipole(centre.to(position), mass, radius, order - 1).words());
            });
        });
        for_range(links.child_nodes(), |child| {
            let child = Multipole::read(multipoles, child, order);
            add_to(
                &sums,
                multipole_to_multipole(&child.moments, child.radius, centre.to(child.centre), radius).words(),
            );
        });
        let multipole = Multipole { centre, radius, moments: Harmonics::from_words(&values(&sums)) };
        multipoles.set_record(node, &multipole.words(order));
    })
}
