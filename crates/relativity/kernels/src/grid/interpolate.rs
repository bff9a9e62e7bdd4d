//! Prolongation and restriction, as three passes over a box of records: one along each axis.

use kernel::{Definition, Input, Output, Value, arguments, for_range, item, when};

use crate::Real;
use crate::stencil::Order;

/// One pass over one box. The box is seen as `[outer][along][inner]`, where `inner` counts numbers, not records.
#[derive(Clone, Copy, Debug)]
pub struct Pass<I> {
    /// Where the box that is read starts, and where the box that is written does.
    pub offsets: [I; 2],
    /// The first index of each along the axis.
    pub starts: [I; 2],
    /// The length of each along the axis.
    pub lengths: [I; 2],
    /// The numbers from one point along the axis to the next.
    pub inner: I,
    /// The number of runs along the axis, for each of those.
    pub outer: I,
}

impl<I: Copy> Pass<I> {
    /// The entry as it is stored.
    pub fn words(self) -> [I; 8] {
        let Self { offsets, starts, lengths, inner, outer } = self;
        [offsets[0], offsets[1], starts[0], starts[1], lengths[0], lengths[1], inner, outer]
    }
}

arguments! {
    /// The arguments of [`interpolate`]. The items are `inner`, `outer` and the pass.
    pub struct Interpolate {
        /// Entries of [`Pass`]es.
        passes: Input<i64>,
        /// The launch's first pass.
        first: Value<i64>,
        /// Point i comes from the points around (`scale` · i + `bias`)/2, rounded down.
        scale: Value<i64>,
        /// See `scale`.
        bias: Value<i64>,
        /// The weights for an even i, and then those for an odd one.
        weights: Input<f64>,
        /// What is read.
        from: Input<f64>,
        /// What is written.
        to: Output<f64>,
    }
}

/// Interpolates along one axis, through p + 2 points.
pub fn interpolate(order: Order) -> Definition<Interpolate> {
    Definition::map(format!("interpolate_{}", order.get()), move |args: Interpolate| {
        let [from, to, from_start, to_start, from_len, to_len, inner, outer] = args.passes.record(args.first + item(2));
        let support = order.support() as i64;
        when(item(0).lt(inner) & item(1).lt(outer), || {
            let from = from + (item(1) * from_len - from_start - order.reach()) * inner + item(0);
            let to = to + (item(1) * to_len - to_start) * inner + item(0);
            for_range(to_start..to_start + to_len, |i| {
                let values =
                    args.from.window(from + ((args.scale * i + args.bias) >> 1) * inner, [(inner, 0..=support - 1)]);
                let weights = args.weights.run((i & 1) * support, order.support());
                args.to.set(to + i * inner, (0..support).map(|k| weights.get([k]) * values.get([k])).sum::<Real>());
            });
        });
    })
}
