//! Finds the sources of a leaf and adds them up.
//!
//! The lanes first test 32 nodes at a time, then cull the particles of each leaf among them, and then are the targets.
//! The errors of the accepted cells are added up too. If they turn out too large for the force, the leaf starts again
//! with a stricter rule.

use std::array::from_fn;

use kernel::group::{LANES, any, ballot, barrier, compact, lane, once, scratch, sums};
use kernel::{
    Definition, Index, Input, Output, Value, Variable, arguments, for_range, for_step, item, repeat_while, when,
};

use super::opening::{gap2, judge};
use super::sum::Sum;
use super::{Cell, PROXIES, Packing, Reaches, Real};
use crate::bodies::{Forces, NewForces};
use crate::particle::{Vector, norm2};

/// The most children of a node.
pub const WIDTH: usize = 8;

/// The room for nodes that wait to be tested. Beyond half of it they are taken one at a time, depth first.
const STACK: i64 = 2048;

/// How often a leaf may start again. The last time it accepts only sealed cells.
const ROUNDS: i64 = 5;

arguments! {
    /// The arguments of [`short_range`].
    pub struct ShortRange {
        /// The leaves whose forces are wanted.
        leaves: Input<i32>,
        /// The cells.
        cells: Input<i32>,
        /// The root of this rank's tree, and those of what other ranks have sent.
        roots: Input<i32>,
        /// Their number.
        trees: Value<i64>,
        /// Where the particles are.
        packing: Packing,
        /// The particles and the proxies.
        points: Input<i32>,
        /// Their reaches of softening.
        reaches: Reaches,
        /// Which body each particle is.
        order: Input<i32>,
        /// The coefficients of the [`Cloud`](crate::split::Cloud).
        cloud: Input<f32>,
        /// The number of the [`Law`](crate::pair::Law) of softening.
        law: Value<i32>,
        /// (ε/reach)².
        softening_share: Value<f32>,
        /// The estimated error that one cell may have, as a share of the acceleration. With 0 no cell is accepted.
        term_share: Value<f32>,
        /// The same for all cells together.
        total_share: Value<f32>,
        /// The long range, which is part of the acceleration that errors are measured against.
        long_range: Forces,
        /// 1 if the result is to include it.
        include_long_range: Value<i32>,
        /// What the acceleration is multiplied by to be in the user's units.
        acceleration_unit: Value<f64>,
        /// The same for the potential.
        potential_unit: Value<f64>,
        /// The result.
        forces: NewForces,
        /// Four numbers for each leaf. The first is its share of ∂U/∂ ln ε, which is infinite if two particles at one
        /// place have no softening. The second counts its sources. The third is 1 if sealed cells were too coarse for it.
        /// The last is the estimated error of its accelerations.
        reports: Output<f32>,
    }
}

impl ShortRange {
    /// A first guess at the acceleration in a leaf: the strongest pull at the edge of a small cell around it.
    fn guess(&self, leaf: Index) -> Real {
        let (node, pull) = (Variable::new(leaf), Variable::zero());
        repeat_while(
            || node.get().gt(0),
            || {
                let cell = Cell::read(self.cells, node.get());
                pull.set(pull.get().max(cell.pull_at_edge()));
                node.set(norm2(cell.half).lt(0.25).select(cell.parent.cast::<i64>(), 0));
            },
        );
        pull.get()
    }

    /// Adds all sources of `sink` to `sum` and counts them in `work`. Returns the sum of the squared errors in `unit`s.
    fn walk(&self, sink: Cell, sum: &Sum, [allowed, unit]: [Real; 2], work: Variable<i64>) -> Real {
        let (stack, list) = (scratch::<i32>(STACK as usize), scratch::<i32>(LANES * (LANES + 1)));
        let (opened, taken, errors) = (scratch::<i32>(LANES), scratch::<i32>(LANES), scratch::<f32>(LANES));
        let (height, error2) = (Variable::new(self.trees), Variable::zero());
        for_step(lane()..self.trees, LANES, |k| stack.set(k, self.roots.get(k)));
        barrier();
        repeat_while(
            || height.get().gt(0),
            || {
                let room = ((STACK / 2 - height.get()) / WIDTH as i64).max(1).min(LANES as i64);
                let bottom = (height.get() - room).max(0);
                let (node, fate, error) = (Variable::<i32>::zero(), Variable::<i32>::zero(), Variable::new(-1.0));
                let [open, take] = [1, 2];
                when((lane() + bottom).lt(height.get()), || {
                    node.set(stack.get(lane() + bottom));
                    let source = Cell::read(self.cells, node.get().cast());
                    let verdict = judge(&self.packing, &self.reaches, sink, source, allowed);
                    let choice = (verdict.is_accepted | source.is_leaf()).select(Value::<i32>::from(take), open);
                    fate.set(verdict.is_in_range.select(choice, 0));
                    error.set(verdict.is_accepted.select(verdict.error / unit, -1.0));
                });
                let [to_open, to_take] = [open, take].map(|wanted| ballot(fate.get().equals(wanted)));
                compact(opened, 0.into(), node.get(), to_open);
                compact(taken, 0.into(), node.get(), to_take);
                compact(errors, 0.into(), error.get(), to_take);
                barrier();

                height.set(bottom);
                for_range(0.into()..to_open.count_ones().cast(), |k| {
                    let parent = Cell::read(self.cells, opened.get(k).cast());
                    when(lane().lt(parent.children.cast::<i64>()), || {
                        stack.set(lane() + height.get(), lane().cast::<i32>() + parent.first);
                    });
                    height.increase(parent.children.cast::<i64>());
                });

                let (length, reach2) = (Variable::<i64>::zero(), Variable::zero());
                for_range(0.into()..to_take.count_ones().cast(), |k| {
                    let (node, error) = (taken.get(k).cast(), errors.get(k));
                    let (source, is_accepted) = (Cell::read(self.cells, node), error.ge(0.0));
                    let first = is_accepted.select(self.packing.proxies(node), source.first.cast::<i64>());
                    let count = is_accepted.select(Index::from(PROXIES as i64), source.count.cast::<i64>());
                    let distance2 = Variable::<f32>::new(1.0);
                    when(lane().lt(count), || {
                        let point = self.packing.read(self.points, lane() + first);
                        let found = gap2(self.packing.separation(sink.centre, point.position), sink.half);
                        distance2.set(point.mass.gt(0.0).select(found, 1.0));
                    });
                    let chosen = ballot(distance2.get().lt(1.0));
                    compact(list, length.get(), (lane() + first).cast(), chosen);
                    length.increase(chosen.count_ones().cast::<i64>());
                    reach2.set(reach2.get().max(source.reach2));
                    error2.increase(error.max(0.0).squared());
                });
                barrier();
                sum.add(list, length.get(), reach2.get());
                work.increase(length.get());
                barrier();
            },
        );
        error2.get()
    }
}

/// Each item is a leaf.
pub fn short_range(degree: usize) -> Definition<ShortRange> {
    Definition::group(format!("short_range_{degree}"), move |args: ShortRange| {
        let leaf = args.leaves.get(item(0)).cast();
        let sink = Cell::read(args.cells, leaf);
        let (first, count): (Index, Index) = (sink.first.cast(), sink.count.cast());
        let (is_target, index) = (lane().lt(count), first + lane().min(count - 1));
        let (sum, body) = (Sum::new(&args, degree, index), args.order.get(index).cast());
        let in_own_units = |body: Index| -> Vector<f32> {
            args.long_range.acceleration(body).map(|a| (a * (1.0 / args.acceleration_unit)).cast())
        };
        let long_range = in_own_units(body);

        let guess = args.guess(leaf).max(norm2(in_own_units(args.order.get(first).cast())).sqrt());
        let (allowed, rounds_left) = (Variable::new(args.term_share * guess), Variable::<i64>::new(ROUNDS));
        let (unit, work, is_unsettled) = (guess.max(1e-30), Variable::zero(), Variable::<f32>::zero());
        let last_error = Variable::zero();
        repeat_while(
            || rounds_left.get().gt(0),
            || {
                sum.clear();
                let error = unit * args.walk(sink, &sum, [allowed.get(), unit], work).sqrt();
                last_error.set(error);
                let field = sum.field();
                let size = norm2::<f32>(from_fn(|k| field[k] + long_range[k])).sqrt();
                let is_done = !any(is_target & error.gt(args.total_share * size));
                is_unsettled.set(is_done.select(Value::zero(), 1.0));
                rounds_left.set(is_done.select(Value::zero(), rounds_left.get() - 1));
                allowed.set(rounds_left.get().gt(1).select(0.15 * allowed.get(), 0.0));
            },
        );

        when(is_target, || {
            let unit = |k: usize| if k < 3 { args.acceleration_unit } else { -args.potential_unit };
            let field = sum.field();
            let total: [Variable<f64>; 4] = from_fn(|k| Variable::new(field[k].cast::<f64>() * unit(k)));
            when(args.include_long_range.equals(1), || {
                total.iter().zip(args.long_range.get(body)).for_each(|(sum, term)| sum.increase(term));
            });
            args.forces.set(body, total.map(Variable::get));
        });
        let share = sum.heap().gt(1e13).select(f64::INFINITY.into(), sum.softening_work());
        sums(&[is_target.select(share, 0.0)], |_, total| args.reports.set(4 * item(0), total));
        once(|| {
            args.reports.set(4 * item(0) + 1, work.get().cast());
            args.reports.set(4 * item(0) + 2, is_unsettled.get());
            args.reports.set(4 * item(0) + 3, last_error.get());
        });
    })
}
