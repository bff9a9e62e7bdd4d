//! What another rank needs of this one's tree. A node that it does not need opened goes to it *sealed*, as its proxies.

use std::array::from_fn;

use kernel::{Definition, Index, Input, Output, Value, Variable, arguments, for_range, item, repeat_while, when};

use super::opening::judge;
use super::{Cell, Packing, Reaches};
use crate::particle::{Vector, norm2};
use crate::tree::Links;

arguments! {
    /// The arguments of [`regions`].
    pub struct Regions {
        /// The cells.
        cells: Input<i32>,
        /// Where the particles are.
        packing: Packing,
        /// The leaves whose forces are wanted.
        leaves: Input<i32>,
        /// Where those of each region start, and where those of the last end.
        starts: Input<i32>,
        /// A cell for each region, whose mass is the least acceleration that one of its leaves causes at its own edge.
        regions: Output<i32>,
    }

    /// The arguments of [`essential`].
    pub struct Essential {
        /// Records of [`Links`].
        links: Input<i32>,
        /// The cells.
        cells: Input<i32>,
        /// Where the particles are.
        packing: Packing,
        /// Their reaches of softening.
        reaches: Reaches,
        /// What [`regions`] has written on the other rank.
        regions: Input<i32>,
        /// The estimated error that one cell may have, as a share of a region's acceleration.
        term_share: Value<f32>,
        /// What the nodes that must be opened are marked with.
        stamp: Value<i32>,
        /// The mark of each node.
        opened: Output<i32>,
        /// Gets the stamp too if any mass is in range.
        is_needed: Output<i32>,
    }
}

/// Each item is a region, and finds the box around its leaves.
pub fn regions() -> Definition<Regions> {
    Definition::map("short_regions", |Regions { cells, packing, leaves, starts, regions }: Regions| {
        let [start, end]: [Index; 2] = [0, 1].map(|k| starts.get(item(0) + k).cast());
        let first = Cell::read(cells, leaves.get(start).cast());
        let [low, high] = [(); 2].map(|()| from_fn::<_, 3, _>(|_| Variable::<f32>::zero()));
        let (pull, reach2) = (Variable::<f32>::new(f64::INFINITY), Variable::zero());
        for_range(start..end, |place| {
            let leaf = Cell::read(cells, leaves.get(place).cast());
            for (k, x) in packing.separation(first.centre, leaf.centre).into_iter().enumerate() {
                low[k].set(low[k].get().min(x - leaf.half[k]));
                high[k].set(high[k].get().max(x + leaf.half[k]));
            }
            pull.set(pull.get().min(leaf.pull_at_edge()));
            reach2.set(reach2.get().max(leaf.reach2));
        });
        let middle: Vector<f32> = from_fn(|k| 0.5 * (low[k].get() + high[k].get()));
        let half = from_fn(|k| 0.500_01 * (high[k].get() - low[k].get()) + packing.tick);
        let centre = packing.moved(first.centre, middle);
        regions.set_record(item(0), &Cell { centre, half, mass: pull.get(), reach2: reach2.get(), ..first }.words());
    })
}

impl Cell {
    /// The acceleration that a cell causes at its own edge, or 0 if that is not well within the range.
    pub(super) fn pull_at_edge(self) -> Value<f32> {
        let radius2 = norm2(self.half);
        radius2.lt(0.25).select(self.mass / (radius2 + self.reach2), 0.0)
    }
}

/// Each item is a region, and marks the nodes in range whose proxies do not serve it.
pub fn essential() -> Definition<Essential> {
    Definition::map("short_essential", |args: Essential| {
        let region = Cell::read(args.regions, item(0));
        let (node, is_first) = (Variable::<i64>::zero(), Variable::<i32>::new(1));
        repeat_while(
            || is_first.get().equals(1) | node.get().gt(0),
            || {
                let (links, source) = (Links::read(args.links, node.get()), Cell::read(args.cells, node.get()));
                let verdict = judge(&args.packing, &args.reaches, region, source, args.term_share * region.mass);
                let opens = verdict.is_in_range & !verdict.is_accepted;
                when(opens, || args.opened.set(node.get(), args.stamp));
                when(verdict.is_in_range & (verdict.is_accepted | links.is_leaf()), || {
                    args.is_needed.set(0, args.stamp)
                });
                node.set((opens & !links.is_leaf()).select(links.first_child, links.next));
                is_first.set(0);
            },
        );
    })
}
