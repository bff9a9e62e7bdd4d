//! What another rank needs of this one's tree (Salmon 1991).
//!
//! A rank describes its targets as a few hundred boxes. A node whose expansion serves at every point of every box goes
//! to that rank *sealed*: without its children or its particles.

use std::array::from_fn;

use kernel::{Definition, Input, Output, Value, Variable, arguments, for_range, item, repeat_while, when};

use super::opening::{Rule, Sink};
use super::{Cell, Links, Tree};
use crate::Precision;
use crate::particle::{Particle, Vector, norm2, read_record};

arguments! {
    /// The arguments of [`regions`].
    pub struct Regions<T: Precision> {
        /// The tree that holds the targets.
        tree: Tree<T>,
        /// Which body each particle is.
        order: Input<i32>,
        /// One bit for each body, which is set for the targets.
        marks: Input<i32>,
        /// 1 if all are targets, and there are no marks.
        is_all: Value<i32>,
        /// The nodes to describe.
        nodes: Input<i32>,
        /// For each node, the least acceleration in it.
        accelerations: Input<T>,
        /// A record for each of those nodes.
        regions: Output<T>,
    }

    /// The arguments of [`essential`].
    pub struct Essential<T: Precision> {
        /// This rank's tree.
        tree: Tree<T>,
        /// The opening rule.
        rule: Rule<T>,
        /// What [`regions`] has written on the other rank.
        regions: Input<T>,
        /// What the nodes that must be opened are marked with.
        stamp: Value<i32>,
        /// The mark of each node.
        opened: Output<i32>,
    }
}

/// The numbers in the record of a region: a particle that has the least acceleration in place of a mass, and the
/// corners of a box as seen from it.
pub fn region_words<T: Precision>() -> usize {
    Particle::<T>::WORDS + 6
}

/// Each item is a node, and finds the box around its targets. Without any, the box is infinitely far from everything.
pub fn regions<T: Precision>() -> Definition<Regions<T>> {
    Definition::map(format!("regions_{}", T::NAME), |args: Regions<T>| {
        let node = args.nodes.get(item(0)).cast();
        let body = Cell::read(args.tree.cells, node).body;
        let [low, high] = [f64::INFINITY, f64::NEG_INFINITY].map(|far| from_fn::<_, 3, _>(|_| Variable::<T>::new(far)));
        for_range(Links::read(args.tree.links, node).particles(), |i| {
            let is_target = Variable::new(args.is_all);
            when(args.is_all.equals(0), || {
                let index = args.order.get(i);
                is_target.set((args.marks.get((index >> 5).cast::<i64>()) >> (index & 31)) & 1);
            });
            when(is_target.get().equals(1), || {
                for (k, x) in body.position.to(Particle::read(args.tree.particles, i).position).into_iter().enumerate()
                {
                    low[k].set(low[k].get().min(x));
                    high[k].set(high[k].get().max(x));
                }
            });
        });
        let corners = [low, high].map(|corner| corner.map(Variable::get)).concat();
        let anchor = Particle { mass: args.accelerations.get(node), ..body };
        args.regions.set_record(item(0), &[anchor.words(), corners].concat());
    })
}

/// Each item is a region, and marks the nodes whose expansions do not serve at its nearest point.
pub fn essential<T: Precision>() -> Definition<Essential<T>> {
    Definition::map(format!("essential_{}", T::NAME), |args: Essential<T>| {
        let words = read_record(args.regions, item(0), region_words::<T>());
        let (anchor, corners) = (Particle::from_words(&words), &words[Particle::<T>::WORDS..]);
        let sink = Sink { radius: Value::zero(), reach2: anchor.reach2, acceleration: anchor.mass };
        let (node, is_first) = (Variable::<i64>::zero(), Variable::<i32>::new(1));
        repeat_while(
            || is_first.get().equals(1) | node.get().gt(0),
            || {
                let (links, source) =
                    (Links::read(args.tree.links, node.get()), Cell::read(args.tree.cells, node.get()));
                let x = anchor.position.to(source.centre());
                let gap: Vector<T> = from_fn(|k| (corners[k] - x[k]).max(x[k] - corners[3 + k]).max(0.0));
                let distance = norm2(gap).sqrt() - 4.0 * T::EPSILON * norm2(x).sqrt();
                let opens = source.body.mass.gt(0.0) & !args.rule.accepts(sink, source, distance);
                when(opens, || args.opened.set(node.get(), args.stamp));
                node.set((opens & !links.is_leaf()).select(links.first_child, links.next));
                is_first.set(0);
            },
        );
    })
}
