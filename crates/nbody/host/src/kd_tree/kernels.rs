//! The kernels of a GPU's cuts.
//!
//! A particle is known by its three *ranks*: its places in the orders along x, y and z. There are three *lists* of such
//! triples, and within every box list k is in the order of coordinate k. So a box's sides are at the ends of its lists,
//! a cut is a place in one of them, and a stable partition of the other two keeps all that true of its halves.

use std::array::from_fn;

use kernel::group::{LANES, ballot, lane, once};
use kernel::{
    Array, Definition, Index, Input, Mask, Output, Program, Value, Variable, arguments, for_range, item, when,
};
use nbody_kernels::tree::LEAF;
use primitives::partition_point;

arguments! {
    /// The particles of a tree.
    pub struct Members {
        count: Value<i64>,
        /// The body that each is, if they are not the first `count`.
        bodies: Input<i32>,
        is_listed: Value<i32>,
    }

    /// Each item is a particle, whose three coordinates go to three lists.
    pub struct Coordinates {
        members: Members,
        positions: Input<f64>,
        corner: [Value<f64>; 3],
        /// The side of the periodic cube, or 0.
        period: Value<f64>,
        coordinates: Output<f64>,
    }

    /// The items are the places in the three sorted `orders`.
    pub struct Ranks {
        count: Value<i64>,
        orders: Input<i32>,
        /// A record of three for each particle.
        ranks: Output<i32>,
    }

    /// The same items.
    pub struct Lists {
        count: Value<i64>,
        orders: Input<i32>,
        ranks: Input<i32>,
        lists: Output<i32>,
    }

    /// The boxes that are cut at one depth.
    pub struct Boxes {
        /// The length of each of the nine arrays of `lists`.
        stride: Value<i64>,
        lists: Input<i32>,
        count: Value<i64>,
        /// For each, its first place and its number of particles. They are in the order of their places.
        ranges: Input<i32>,
    }

    /// Each item is a box.
    pub struct Cut {
        boxes: Boxes,
        /// The sorted coordinates.
        coordinates: Input<f64>,
        /// For each, the axis, the least rank of the upper half, and the particles in the lower.
        cuts: Output<i32>,
        /// That number again, and its longest side.
        results: Output<f64>,
    }

    /// Boxes with their cuts, and the `words` stretches of 32 places from `first` on that hold them all.
    pub struct Sweep {
        boxes: Boxes,
        cuts: Input<i32>,
        first: Value<i64>,
        words: Value<i64>,
    }

    /// Each group is a stretch.
    pub struct Mark {
        sweep: Sweep,
        /// For each list and stretch, a bit for each particle that goes to a lower half, and their number.
        marks: Output<i32>,
        counts: Output<i32>,
    }

    /// Each item is a place.
    pub struct Partition {
        sweep: Sweep,
        marks: Input<i32>,
        /// The running sums of the counts.
        sums: Input<i32>,
        members: Members,
        orders: Input<i32>,
        lists: Output<i32>,
        /// The body at each place of a leaf.
        order: Output<i32>,
    }

    /// Each item is a particle of a tree that has no cut.
    pub struct Uncut {
        members: Members,
        order: Output<i32>,
    }

    /// Each item is a leaf.
    pub struct Holds {
        /// For each, its first place and its number of particles.
        ranges: Input<i32>,
        order: Input<i32>,
        /// A bit for each body.
        marks: Input<i32>,
        /// For each, 1 if one of its bodies is marked.
        answers: Output<i32>,
    }
}

impl Members {
    fn body(&self, particle: Index) -> Index {
        let listed = Variable::new(particle);
        when(self.is_listed.equals(1), || listed.set(self.bodies.get(particle).cast::<i64>()));
        listed.get()
    }
}

/// Where `lists` has the rank along `axis` of the particle at a place of one list.
fn entry(stride: Index, list: Index, axis: Index, place: Index) -> Index {
    (3 * list + axis) * stride + place
}

fn indices<const N: usize, const W: bool>(records: Array<i32, W>, number: Index) -> [Index; N] {
    records.record(number).map(Value::cast)
}

impl Boxes {
    fn rank(&self, list: Index, axis: Index, place: Index) -> Index {
        self.lists.get(entry(self.stride, list, axis, place)).cast()
    }

    /// The last box that starts at or before a place, or else the first, and whether it holds the place.
    fn around(&self, place: Index) -> (Index, Mask) {
        let number =
            partition_point(1.into()..self.count, |number| indices::<2, _>(self.ranges, number)[0].le(place)) - 1;
        let [start, count] = indices(self.ranges, number);
        (number, place.ge(start) & place.lt(start + count))
    }
}

pub fn coordinates() -> Definition<Coordinates> {
    Definition::map("kd_coordinates", |Coordinates { members, positions, corner, period, coordinates }| {
        for (k, x) in positions.record::<3>(members.body(item(0))).into_iter().enumerate() {
            let x = x - corner[k];
            let wrapped = period.gt(0.0).select(x - period * (x / period).floor(), x);
            coordinates.set(k as i64 * members.count + item(0), wrapped);
        }
    })
}

pub fn ranks() -> Definition<Ranks> {
    Definition::map("kd_ranks", |Ranks { count, orders, ranks }| {
        ranks.set(3 * orders.get(item(1) * count + item(0)).cast::<i64>() + item(1), item(0).cast());
    })
}

pub fn lists() -> Definition<Lists> {
    Definition::map("kd_lists", |Lists { count, orders, ranks, lists }| {
        for (axis, rank) in (0..).zip(ranks.record::<3>(orders.get(item(1) * count + item(0)).cast())) {
            lists.set(entry(count, item(1), axis.into(), item(0)), rank);
        }
    })
}

/// Chooses each box's cut by the rule of the CPU's build.
pub fn cut() -> Definition<Cut> {
    Definition::map("kd_cut", |Cut { boxes, coordinates, cuts, results }| {
        let ([start, count], leaf) = (indices(boxes.ranges, item(0)), LEAF as i64);
        let coordinate =
            |axis: Index, place: Index| coordinates.get(axis * boxes.stride + boxes.rank(axis, axis, place));
        let ends = |axis: Index| [start, start + count - 1].map(|place| coordinate(axis, place));
        let [x, y, z] = from_fn(|k| ends((k as i64).into())).map(|[low, high]| high - low);
        let axis = z.gt(x.max(y)).select(2.into(), y.gt(x).select(Index::from(1), 0));
        let [low, high] = ends(axis);

        let is_below = |place: Index| coordinate(axis, place).lt(0.5 * (low + high));
        let below = partition_point(start + 1..start + count - 1, is_below) - start;
        let wanted = (below + leaf / 2) / leaf * leaf;
        let is_outlying = wanted.equals(0) | wanted.ge(count) | (count - below).lt(leaf / 2);
        let lower = low.lt(high).select(is_outlying.select(below, wanted), (count / 2 + (leaf - 1)) / leaf * leaf);
        cuts.set_record(item(0), &[axis, boxes.rank(axis, axis, start + lower), lower].map(Value::cast));
        results.set_record(item(0), &[lower.cast(), high - low]);
    })
}

pub fn mark() -> Definition<Mark> {
    Definition::group("kd_mark", |Mark { sweep: Sweep { boxes, cuts, first, words }, marks, counts }| {
        let place = first + item(0) * LANES as i64 + lane();
        let (number, is_inside) = boxes.around(place);
        let [axis, least_upper, _] = indices(cuts, number);
        for list in 0..3 {
            let lower = ballot(is_inside & boxes.rank(list.into(), axis, place.min(boxes.stride - 1)).lt(least_upper));
            once(|| {
                marks.set(list * words + item(0), lower);
                counts.set(list * words + item(0), lower.count_ones());
            });
        }
    })
}

/// Moves the particles of each box to its halves. Those of other places are finished, and are left behind.
pub fn partition() -> Definition<Partition> {
    Definition::map("kd_partition", |args: Partition| {
        let Sweep { boxes, cuts, first, words } = &args.sweep;
        let place = *first + item(0);
        let (number, is_inside) = boxes.around(place);
        when(is_inside, || {
            let ([start, count], [axis, least_upper, lower]) = (indices(boxes.ranges, number), indices(*cuts, number));
            for list in 0..3 {
                let marked_before = |place: Index| {
                    let (word, bit) = (list * *words + ((place - *first) >> 5), (place - *first).cast::<i32>() & 31);
                    args.sums.get(word) + (args.marks.get(word) & ((1 << bit) - 1)).count_ones()
                };
                let ahead = (marked_before(place) - marked_before(start)).cast::<i64>();
                let is_lower = boxes.rank(list.into(), axis, place).lt(least_upper);
                let target = is_lower.select(start + ahead, place + lower - ahead);
                let ranks: [Index; 3] = from_fn(|axis| boxes.rank(list.into(), (axis as i64).into(), place));
                for (axis, rank) in (0..).zip(ranks) {
                    args.lists.set(entry(boxes.stride, list.into(), axis.into(), target), rank.cast());
                }
                if list == 0 {
                    when(is_lower.select(lower, count - lower).le(LEAF as i64), || {
                        args.order.set(target, args.members.body(args.orders.get(ranks[0]).cast()).cast());
                    });
                }
            }
        });
    })
}

pub fn uncut() -> Definition<Uncut> {
    Definition::map("kd_uncut", |Uncut { members, order }| order.set(item(0), members.body(item(0)).cast()))
}

pub fn holds() -> Definition<Holds> {
    Definition::map("kd_holds", |Holds { ranges, order, marks, answers }| {
        let ([start, count], answer) = (indices(ranges, item(0)), Variable::zero());
        for_range(start..start + count, |place| {
            let body = order.get(place);
            answer.set(answer.get() | ((marks.get((body >> 5).cast::<i64>()) >> (body & 31)) & 1));
        });
        answers.set(item(0), answer.get());
    })
}

pub fn programs() -> Vec<Program> {
    let (sorting, cutting) =
        ([coordinates().record(), ranks().record(), lists().record()], [cut().record(), mark().record()]);
    sorting.into_iter().chain(cutting).chain([partition().record(), uncut().record(), holds().record()]).collect()
}
