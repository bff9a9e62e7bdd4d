//! Adaptive integrals in each lane of a kernel.
//!
//! A lane walks through its range from left to right, and halves an interval until its error is small enough. The next
//! interval follows from the position alone, so there is no list of intervals, and lanes that are at different places
//! still do the same operations. A component that is good enough on an interval sits out its halves, so a kink in one
//! component costs little in the others.
//!
//! What is known of each component is needed once in an interval. It is kept in a lane's arrays, which leaves a GPU's
//! registers to the integrand.

use std::rc::Rc;

use kernel::{Index, Input, Output, Variable, for_range, repeat_while, when};

use crate::formulas::{NOISE, error, stretch, stretched_range};
use crate::{Kronrod, Real};

/// The range, in units of its shortest interval.
const WHOLE: i64 = 1 << 44;

/// After this many halvings a lane takes the intervals as they come, and reports the error that they have.
const MOST_HALVINGS: i64 = 400;

/// An interval may use its share of the allowed error, and at least this much. Else a step would never be good enough.
const LEAST_SHARE: f64 = 1.0 / 32.0;

/// A value that may itself come from an integral.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// The value.
    pub value: Real,
    /// A bound on its error.
    pub error: Real,
}

impl From<Real> for Estimate {
    fn from(value: Real) -> Self {
        Self { value, error: Real::zero() }
    }
}

/// Makes inner integrals, and knows what absolute error each of their components may have.
#[derive(Clone)]
pub struct Inner {
    /// Zero, though no compiler can tell. Parameters that are read at this offset are read anew at each node, and so do
    /// not hold a GPU's registers all through the integrals inside.
    pub anew: Index,
    pub(crate) rule: Input<f64>,
    pub(crate) points: Index,
    pub(crate) components: usize,
    /// Their number as the kernel sees it.
    pub(crate) count: Index,
    /// That error for a component. It is negative for one that is not wanted.
    pub(crate) allowed: Rc<dyn Fn(Index) -> Real>,
}

impl Inner {
    /// ∫ `integrand` dx over `range`, whose ends may differ between lanes or be infinite constants.
    ///
    /// The integrand gets x, and an `Inner` for integrals inside this one. The allowed errors are those of the whole
    /// integrand, so any weight belongs in the innermost function.
    pub fn integrate(&self, range: [Real; 2], integrand: impl FnOnce(Real, &Self) -> Vec<Estimate>) -> Vec<Estimate> {
        let Some((limits, _)) = stretched_range(range.map(|end| end.constant().unwrap_or(0.0))) else {
            return self.adapt(range, |x| (x, 1.0.into()), integrand);
        };
        let origin = range.into_iter().find(|end| end.constant().is_none_or(f64::is_finite)).unwrap_or(Real::zero());
        let place = |t: Real| {
            let (x, jacobian) = stretch(t);
            (origin + x, jacobian)
        };
        self.adapt(limits.map(Real::from), place, integrand)
    }

    fn adapt(
        &self,
        [start, end]: [Real; 2],
        place: impl FnOnce(Real) -> (Real, Real),
        integrand: impl FnOnce(Real, &Self) -> Vec<Estimate>,
    ) -> Vec<Estimate> {
        let components = self.components;
        let each_component = || Index::from(0)..self.count;
        let [allowed, totals, errors, inherited] = [components; 4].map(Output::<f64>::private);
        let values = Output::<f64>::private(components * Kronrod::SIZES[5]);
        // How far each component has been integrated.
        let reached = Output::<i64>::private(components);
        for_range(each_component(), |c| {
            let own = (self.allowed)(c);
            allowed.set(c, own);
            reached.set(c, own.lt(0.0).select(Index::from(WHOLE), 0));
            [totals, errors, inherited].into_iter().for_each(|sums| sums.set(c, Real::zero()));
        });
        let (position, width, halvings) =
            (Variable::<i64>::zero(), Variable::<i64>::new(WHOLE), Variable::<i64>::zero());
        let share_of = |length: Index| length.cast::<f64>() * (1.0 / WHOLE as f64);
        // Half of the allowed error is left to the integrals inside.
        let inner_share = 0.5 / (end - start).abs();

        repeat_while(
            || position.get().lt(WHOLE),
            || {
                let (here, length) = (position.get(), width.get());
                let is_open = move |c: Index| reached.get(c).le(here);
                let half = (0.5 * (end - start) * share_of(length)).rounded();
                let middle = start + (end - start) * share_of(here) + half;
                for_range(0.into()..self.points, |node| {
                    let [t, weight, ..]: [Real; 8] = self.rule.record(node);
                    let (x, jacobian) = place(middle + half * t);
                    let allowed = move |c: Index| is_open(c).select(allowed.get(c) * (inner_share / jacobian), -1.0);
                    let estimates = integrand(x, &Self { anew: node >> 8, allowed: Rc::new(allowed), ..*self });
                    assert_eq!(estimates.len(), components, "an integrand has the wrong number of components");
                    values.set_record(node, &estimates.iter().map(|f| f.value * jacobian).collect::<Vec<_>>());
                    for (c, f) in (0_i64..).zip(estimates).filter(|(_, f)| f.error.constant() != Some(0.0)) {
                        inherited.set(c, inherited.get(c) + weight * jacobian * f.error);
                    }
                });

                let may_halve = length.gt(1) & halvings.get().lt(MOST_HALVINGS);
                let (share, next) = (0.5 * share_of(length).max(LEAST_SHARE), Variable::new(here + length));
                for_range(each_component(), |c| {
                    when(is_open(c), || {
                        let [magnitude, value, nulls @ ..] = self.sums(|node| values.get(node * components as i64 + c));
                        let (own, inherited) = (half.abs() * error(nulls), half.abs() * inherited.get(c));
                        let halve = may_halve
                            & own.gt((allowed.get(c) * share).max(inherited + NOISE * half.abs() * magnitude));
                        totals.set(c, totals.get(c) + halve.select(Real::zero(), half * value));
                        errors.set(c, errors.get(c) + halve.select(Real::zero(), own + inherited));
                        reached.set(c, halve.select(here, here + length));
                        next.set(halve.select(here, next.get()));
                    });
                    inherited.set(c, Real::zero());
                });
                // The longest interval that can start at a position is its lowest bit.
                let (next, halved) = (next.get(), next.get().equals(here));
                position.set(next);
                width.set(halved.select(length >> 1, next & (0 - next)));
                halvings.increase(halved.select(Index::from(1), 0));
            },
        );
        (0..components as i64).map(|c| Estimate { value: totals.get(c), error: errors.get(c) }).collect()
    }

    /// The rule applied to |f| and to f, and then the null rules, which are even and odd in turn.
    fn sums(&self, value: impl Fn(Index) -> Real) -> [Real; 8] {
        let terms = |node: Index, size: Real, [even, odd]: [Real; 2]| -> [Real; 8] {
            let weights: [Real; 8] = self.rule.record(node);
            std::array::from_fn(|k| match k {
                0 => weights[1] * size,
                3 | 5 | 7 => weights[k] * odd,
                _ => weights[k] * even,
            })
        };
        let (middle, last) = (self.points >> 1, self.points - 1);
        let sums = terms(middle, value(middle).abs(), [value(middle), Real::zero()]).map(Variable::new);
        for_range(0.into()..middle, |node| {
            let (left, right) = (value(node), value(last - node));
            let terms = terms(node, left.abs() + right.abs(), [left + right, left - right]);
            sums.iter().zip(terms).for_each(|(sum, term)| sum.increase(term));
        });
        sums.map(Variable::get)
    }
}
