//! Sorts the sources of a sink into lists.
//!
//! A sink starts from the sources that its parent could not settle. The 32 lanes test 32 of them at a time, and a node
//! that is opened puts all its children on the stack at once.

use kernel::group::{LANES, any, ballot, barrier, compact, lane, once, scratch};
use kernel::{
    Definition, Index, Input, Mask, Output, Value, Variable, arguments, for_range, for_step, item, repeat_while, when,
};

use super::opening::{Rule, Sink};
use super::{Cell, Links, Tree};
use crate::Precision;
use crate::particle::{Particle, norm2};

/// The lists of a sink. Each has the same capacity.
pub const LISTS: usize = 4;

/// Cells whose multipoles go into the sink's local coefficients.
pub(super) const FAR: i64 = 0;
/// For a leaf, cells that are evaluated at each of its particles. For any other sink, large leaves whose particles go
/// into its local coefficients one by one.
pub(super) const MIXED: i64 = 1;
/// For a leaf, the leaves whose pairs are summed. For any other sink, the sources that are left to its children.
pub const NEAR: i64 = 2;
/// The sources that wait to be tested.
const STACK: i64 = 3;

/// A cell with no more particles than this costs less as pairs than as an expansion at each target.
const FEW: f64 = 8.0;

arguments! {
    /// The lists of a batch of consecutive sinks.
    pub struct Lists {
        /// The batch's first node.
        first: Value<i64>,
        /// The room in each list.
        capacity: Value<i64>,
        /// For each sink, its lists of source nodes.
        entries: Input<i32>,
        /// For each sink, the lengths of its lists.
        lengths: Input<i32>,
    }

    /// The sources that a batch of sinks has left to their children, with no room to spare.
    pub struct Legacy {
        /// The batch's first node.
        first: Value<i64>,
        /// Where the sources of each sink start, and where those of the last end.
        starts: Input<i32>,
        /// The source nodes.
        entries: Input<i32>,
    }

    /// The arguments of [`bequeath`].
    pub struct Bequeath {
        /// The batch's lists.
        lists: Lists,
        /// The starts of its [`Legacy`].
        starts: Input<i32>,
        /// The entries of that.
        entries: Output<i32>,
    }

    /// The arguments of [`walk`].
    pub struct Walk<T: Precision> {
        /// The tree that attracts.
        sources: Tree<T>,
        /// The tree that is attracted.
        targets: Tree<T>,
        /// For each target node, the least acceleration in it.
        accelerations: Input<T>,
        /// The opening rule.
        rule: Rule<T>,
        /// What the batch that holds the sinks' parents has left.
        parents: Legacy,
        /// The batch's first node.
        first: Value<i64>,
        /// The room in each list, which is more than 32.
        capacity: Value<i64>,
        /// The lists.
        entries: Output<i32>,
        /// Their lengths.
        lengths: Output<i32>,
        /// Counts the sinks that ran out of room. Their lists are useless.
        overflows: Output<i32>,
    }
}

impl Lists {
    /// The places in `entries` of one list of `node`.
    pub(super) fn range(&self, node: Index, list: i64) -> std::ops::Range<Index> {
        let number = (node - self.first) * LISTS as i64 + list;
        number * self.capacity..number * self.capacity + self.lengths.get(number).cast::<i64>()
    }

    /// The source node at one of those places.
    pub(super) fn source(&self, place: Index) -> Index {
        self.entries.get(place).cast()
    }
}

/// The places in a [`Legacy`] of one sink of its batch.
fn share(starts: Input<i32>, sink: Index) -> std::ops::Range<Index> {
    starts.get(sink).cast()..starts.get(sink + 1).cast()
}

/// Each item is a sink of the batch, and copies what it leaves to its children. The lists are then free for those.
pub fn bequeath() -> Definition<Bequeath> {
    Definition::group("bequeath", |Bequeath { lists, starts, entries }: Bequeath| {
        let (from, to) = (lists.range(lists.first + item(0), NEAR), share(starts, item(0)));
        for_step(lane()..to.end - to.start, LANES, |k| entries.set(to.start + k, lists.entries.get(from.start + k)));
    })
}

/// A list that a group is filling.
#[derive(Clone, Copy)]
struct List {
    entries: Output<i32>,
    start: Index,
    /// While the length is no more than this, another 32 entries fit.
    limit: Index,
    length: Variable<i64>,
}

impl List {
    /// Where the next entry goes. A full list is overwritten at its end.
    fn end(self) -> Index {
        self.start + self.length.get().min(self.limit)
    }

    fn has_room(self) -> Mask {
        self.length.get().le(self.limit)
    }

    /// Appends the sources of the lanes that `chosen` names.
    fn extend(self, source: Value<i32>, chosen: Value<i32>) {
        compact(self.entries, self.end(), source, chosen);
        self.length.increase(chosen.count_ones().cast::<i64>());
    }

    /// Appends a source that all lanes share, if `chosen`.
    fn push(self, source: Value<i32>, chosen: Mask) {
        when(chosen, || {
            once(|| self.entries.set(self.end(), source));
            self.length.increase(1);
        });
    }
}

/// Each item is a sink of the batch.
pub fn walk<T: Precision>() -> Definition<Walk<T>> {
    Definition::group(format!("walk_{}", T::NAME), |args: Walk<T>| {
        let Walk { ref sources, ref targets, ref rule, entries, .. } = args;
        let node = args.first + item(0);
        let (links, cell) = (Links::read(targets.links, node), Cell::read(targets.cells, node));
        let sink = Sink { radius: cell.radius, reach2: cell.body.reach2, acceleration: args.accelerations.get(node) };
        let lists @ [far, mixed, near, stack] = [FAR, MIXED, NEAR, STACK].map(|list| List {
            entries,
            start: (item(0) * LISTS as i64 + list) * args.capacity,
            limit: args.capacity - LANES as i64,
            length: Variable::zero(),
        });
        let all_have_room = || lists.into_iter().fold(Mask::from(true), |all, list| all & list.has_room());

        let inherited = share(args.parents.starts, links.parent - args.parents.first);
        stack.length.set(inherited.end - inherited.start);
        for_step(lane()..stack.length.get().min(stack.limit), LANES, |k| {
            entries.set(stack.start + k, args.parents.entries.get(inherited.start + k));
        });
        let offsets = scratch::<T>(3 * LANES);
        let own = Particle::read(targets.particles, links.start + lane().min(links.count - 1));
        (0..).zip(cell.centre().to(own.position)).for_each(|(k, x)| offsets.set(lane() + k * LANES as i64, x));
        barrier();

        // The distance from a point to the nearest particle of a leaf, less what rounding may have added.
        let distance_to_particles = |point: [Value<T>; 3]| {
            let least = Variable::new(f64::INFINITY);
            for_range(0.into()..links.count, |i| {
                let offset = offsets.window(i, [((LANES as i64).into(), 0..=2)]);
                least.set(least.get().min(norm2([0, 1, 2].map(|k| point[k] - offset.get([k as i64])))));
            });
            least.get().sqrt() - 4.0 * T::EPSILON * cell.radius
        };

        let opened = scratch::<i32>(LANES);
        repeat_while(
            || stack.length.get().gt(0) & all_have_room(),
            || {
                let bottom = (stack.length.get() - LANES as i64).max(0);
                let (source, verdict) = (Variable::<i32>::zero(), Variable::<i32>::new(-1));
                when((bottom + lane()).lt(stack.length.get()), || {
                    source.set(entries.get(stack.start + bottom + lane()));
                    let candidate = Cell::read(sources.cells, source.get().cast());
                    let separation = cell.centre().to(candidate.centre());
                    let is_far = rule.accepts(sink, candidate, norm2(separation).sqrt());
                    let list = |mask: Mask, yes: i64, no: Value<i32>| mask.select(yes.into(), no);
                    // Its owner has found that a sealed cell serves at each particle, so that is the most to be done.
                    let is_sealed = candidate.count.equals(0.0);
                    when(links.is_leaf(), || {
                        verdict.set(list(is_sealed, MIXED, list(candidate.is_leaf(), NEAR, STACK.into())));
                        when(!is_far & candidate.count.gt(FEW), || {
                            let point = Sink { radius: Value::zero(), ..sink };
                            when(rule.accepts(point, candidate, distance_to_particles(separation)), || {
                                verdict.set(MIXED)
                            });
                        });
                    });
                    when(!links.is_leaf(), || {
                        let is_sparse = candidate.is_leaf() & !is_sealed & candidate.radius.gt(1.5 * cell.radius);
                        let is_larger = !candidate.is_leaf() & candidate.radius.gt(cell.radius);
                        verdict.set(list(is_sparse, MIXED, list(is_larger, STACK, NEAR.into())));
                    });
                    verdict.set(list(candidate.body.mass.equals(0.0), -1, list(is_far, FAR, verdict.get())));
                });
                stack.length.set(bottom);
                let chosen = [FAR, MIXED, NEAR, STACK].map(|list| verdict.get().equals(list)).map(ballot);
                [far, mixed, near].into_iter().zip(chosen).for_each(|(list, chosen)| list.extend(source.get(), chosen));
                compact(opened, 0.into(), source.get(), chosen[3]);
                barrier();
                for_range(0.into()..chosen[3].count_ones().cast(), |k| {
                    let parent = Links::read(sources.links, opened.get(k).cast());
                    when(lane().lt(parent.children), || {
                        entries.set(stack.end() + lane(), (parent.first_child + lane()).cast())
                    });
                    stack.length.increase(parent.children);
                });
                barrier();
            },
        );

        // A sparse leaf goes into the local coefficients only if each of its particles may.
        let sparse = (!links.is_leaf() & all_have_room()).select(mixed.length.get(), 0);
        mixed.length.set(mixed.length.get() - sparse);
        for_range(0.into()..sparse, |k| {
            let source = entries.get(mixed.start + k);
            let leaf = Links::read(sources.links, source.cast());
            let mut particle = Particle::read(sources.particles, leaf.start + lane().min(leaf.count - 1));
            // The errors of a leaf's particles add up like a random walk.
            particle.mass = particle.mass * (LANES as f64).sqrt();
            let is_too_near =
                any(!rule.accepts(sink, Cell::of(particle), norm2(cell.centre().to(particle.position)).sqrt()));
            barrier();
            mixed.push(source, !is_too_near);
            near.push(source, is_too_near);
        });

        once(|| {
            args.lengths.set_record(item(0), &lists.map(|list| list.length.get().cast()));
            when(!all_have_room(), || _ = args.overflows.atomic_add(0.into(), 1.into()));
        });
    })
}
