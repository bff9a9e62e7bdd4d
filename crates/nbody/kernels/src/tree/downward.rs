//! Works off the lists of a batch of sinks.

use std::array::from_fn;

use kernel::group::{LANES, lane, sums};
use kernel::{Definition, Index, Input, Output, Value, Variable, arguments, for_range, for_step, item, when};

use super::walk::{FAR, Lists, MIXED, NEAR};
use super::{Cell, LEAF, Links, Multipole, Tree, add_to, local_words, values, zeros};
use crate::Precision;
use crate::harmonics::{
    Harmonics, local_to_local, local_to_particle, multipole_to_local, multipole_to_particle, particle_to_local,
};
use crate::pair::{Law, PairSum, Pairs};
use crate::particle::{Particle, read_record};

arguments! {
    /// The arguments of [`far_field`].
    pub struct FarField<T: Precision> {
        /// The tree that attracts.
        sources: Tree<T>,
        /// Its multipoles.
        multipoles: Input<T>,
        /// The tree that is attracted.
        targets: Tree<T>,
        /// The batch's lists.
        lists: Lists,
        /// The batch's local coefficients.
        locals: Output<T>,
    }

    /// The arguments of [`inherit`].
    pub struct Inherit<T: Precision> {
        /// The tree that is attracted.
        targets: Tree<T>,
        /// The first node of the parents' batch.
        first_parent: Value<i64>,
        /// That batch's local coefficients.
        parent_locals: Input<T>,
        /// The batch's first node.
        first: Value<i64>,
        /// The batch's local coefficients.
        locals: Output<T>,
    }

    /// The arguments of [`evaluate`].
    pub struct Evaluate<T: Precision> {
        /// The multipoles of the tree that attracts.
        multipoles: Input<T>,
        /// The tree that is attracted.
        targets: Tree<T>,
        /// The batch's lists.
        lists: Lists,
        /// The batch's local coefficients.
        locals: Input<T>,
        /// For each sink, four rows with the field at its particles.
        fields: Output<T>,
    }

    /// The arguments of [`near_field`].
    pub struct NearField<T: Precision> {
        /// The particles.
        pairs: Pairs<T>,
        /// The tree that attracts.
        sources: Tree<T>,
        /// The links of the tree that is attracted.
        target_links: Input<i32>,
        /// The batch's lists.
        lists: Lists,
        /// What [`evaluate`] wrote.
        fields: Input<T>,
    }
}

/// Each item is a sink, whose lanes share its far sources and add them up to its local coefficients.
pub fn far_field<T: Precision>(order: usize) -> Definition<FarField<T>> {
    Definition::group(format!("far_field_{order}_{}", T::NAME), move |args: FarField<T>| {
        let FarField { sources, targets, lists, .. } = args;
        let node = lists.first + item(0);
        let (sink, local) = (Cell::read(targets.cells, node), zeros(local_words(order)));
        let far = lists.range(node, FAR);
        for_step(far.start + lane()..far.end, LANES, |place| {
            let source = Multipole::read(args.multipoles, lists.source(place), order);
            let separation = source.centre.to(sink.centre());
            add_to(&local, multipole_to_local(&source.moments, source.radius, separation, sink.radius, order).words());
        });
        when(!sink.is_leaf(), || {
            for_range(lists.range(node, MIXED), |place| {
                let leaf = Links::read(sources.links, lists.source(place));
                when(lane().lt(leaf.count), || {
                    let Particle { position, mass, .. } = Particle::read(sources.particles, leaf.start + lane());
                    add_to(&local, particle_to_local(mass, position.to(sink.centre()), sink.radius, order).words());
                });
            });
        });
        sums(&values(&local), |k, total| args.locals.set(item(0) * local.len() as i64 + k, total));
    })
}

/// Each item is a sink, and adds its parent's local coefficients to its own.
pub fn inherit<T: Precision>(order: usize) -> Definition<Inherit<T>> {
    Definition::map(format!("inherit_{order}_{}", T::NAME), move |args: Inherit<T>| {
        let node = args.first + item(0);
        let parent = Links::read(args.targets.links, node).parent;
        let (outer, inner) = (Cell::read(args.targets.cells, parent), Cell::read(args.targets.cells, node));
        let above =
            Harmonics::from_words(&read_record(args.parent_locals, parent - args.first_parent, local_words(order)));
        let shifted = local_to_local(&above, outer.radius, inner.centre().to(outer.centre()), inner.radius).words();
        let own = read_record(args.locals, item(0), local_words(order));
        let total: Vec<Value<T>> = own.into_iter().zip(shifted).map(|(own, shifted)| own + shifted).collect();
        args.locals.set_record(item(0), &total);
    })
}

/// Runs `body(node, target, field_start)` if item (x, y) is particle x of a leaf that is sink y of the batch.
fn for_leaf_particle(target_links: Input<i32>, lists: &Lists, body: impl FnOnce(Index, Index, Index)) {
    let node = lists.first + item(1);
    let links = Links::read(target_links, node);
    when(links.is_leaf() & item(0).lt(links.count), || {
        body(node, links.start + item(0), item(1) * (4 * LEAF) as i64 + item(0))
    });
}

fn field_rows() -> [(Index, std::ops::RangeInclusive<i64>); 1] {
    [((LEAF as i64).into(), 0..=3)]
}

/// Evaluates a leaf's local coefficients and its nearer cells at each of its particles.
pub fn evaluate<T: Precision>(order: usize) -> Definition<Evaluate<T>> {
    Definition::map(format!("evaluate_{order}_{}", T::NAME), move |args: Evaluate<T>| {
        let Evaluate { targets, lists, .. } = args;
        for_leaf_particle(targets.links, &lists, |node, target, field_start| {
            let (leaf, position) =
                (Cell::read(targets.cells, node), Particle::read(targets.particles, target).position);
            let field: [Variable<T>; 4] = from_fn(|_| Variable::zero());
            for_range(lists.range(node, MIXED), |place| {
                let source = Multipole::read(args.multipoles, lists.source(place), order);
                add_to(&field, multipole_to_particle(&source.moments, source.radius, source.centre.to(position)));
            });
            let local = Harmonics::from_words(&read_record(args.locals, item(1), local_words(order)));
            add_to(&field, local_to_particle(&local, leaf.radius, position.to(leaf.centre())));
            let rows = args.fields.window(field_start, field_rows());
            (0..).zip(field).for_each(|(k, sum)| rows.set([k], sum.get()));
        });
    })
}

/// Adds the pairs of each particle of a leaf, and delivers its force.
pub fn near_field<T: Precision>(law: Law) -> Definition<NearField<T>> {
    Definition::map(format!("near_field_{}_{}", law.name(), T::NAME), move |args: NearField<T>| {
        for_leaf_particle(args.target_links, &args.lists, |node, target, field_start| {
            let rows = args.fields.window(field_start, field_rows());
            let sum = PairSum::new(&args.pairs, law, target, from_fn(|k| rows.get([k as i64])));
            for_range(args.lists.range(node, NEAR), |place| {
                let leaf = args.lists.source(place);
                sum.add_block(
                    Links::read(args.sources.links, leaf).particles(),
                    Cell::read(args.sources.cells, leaf).body.reach2,
                );
            });
            sum.deliver();
        });
    })
}
