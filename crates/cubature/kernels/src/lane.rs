//! Adaptive integrals in each lane of a kernel.
//!
//! A lane walks through its range from left to right, and halves an interval until its error is small enough. The next
//! interval follows from the position alone, so there is no list of intervals, and lanes that are at different places
//! still do the same operations. A component that is good enough on an interval sits out its halves, so a kink in one
//! component costs little in the others.

use kernel::{Index, Input, Mask, Output, Variable, for_range, repeat_while, when};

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
#[derive(Clone, Debug)]
pub struct Inner {
    pub(crate) rule: Input<f64>,
    pub(crate) points: Index,
    /// It is negative for a component that is not wanted.
    pub(crate) allowed: Vec<Real>,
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
        let components = self.allowed.len();
        let zeros = || -> Vec<Variable<f64>> { (0..components).map(|_| Variable::zero()).collect() };
        let (totals, errors) = (zeros(), zeros());
        let values = Output::<f64>::private(components * Kronrod::SIZES[5]);
        let (position, width, halvings) =
            (Variable::<i64>::zero(), Variable::<i64>::new(WHOLE), Variable::<i64>::zero());
        let share_of = |length: Index| length.cast::<f64>() * (1.0 / WHOLE as f64);
        // Half of the allowed error is left to the integrals inside.
        let inner_share = 0.5 / (end - start).abs();
        // How far each component has been integrated.
        let reached: Vec<Variable<i64>> =
            self.allowed.iter().map(|allowed| Variable::new(allowed.lt(0.0).select(Index::from(WHOLE), 0))).collect();

        repeat_while(
            || position.get().lt(WHOLE),
            || {
                let (here, length) = (position.get(), width.get());
                let is_open: Vec<Mask> = reached.iter().map(|reached| reached.get().le(here)).collect();
                let half = (0.5 * (end - start) * share_of(length)).rounded();
                let middle = start + (end - start) * share_of(here) + half;
                let inherited = zeros();
                for_range(0.into()..self.points, |node| {
                    let [t, weight, ..]: [Real; 8] = self.rule.record(node);
                    let (x, jacobian) = place(middle + half * t);
                    let allowed = |c: usize| is_open[c].select(self.allowed[c] * (inner_share / jacobian), -1.0);
                    let estimates = integrand(x, &Self { allowed: (0..components).map(allowed).collect(), ..*self });
                    assert_eq!(estimates.len(), components, "an integrand has the wrong number of components");
                    values.set_record(node, &estimates.iter().map(|f| f.value * jacobian).collect::<Vec<_>>());
                    inherited.iter().zip(estimates).for_each(|(sum, f)| sum.increase(weight * jacobian * f.error));
                });

                let may_halve = length.gt(1) & halvings.get().lt(MOST_HALVINGS);
                let (share, next) = (0.5 * share_of(length).max(LEAST_SHARE), Variable::new(here + length));
                for c in 0..components {
                    when(is_open[c], || {
                        let [magnitude, value, nulls @ ..] =
                            self.sums(|node| values.get(node * components as i64 + c as i64));
                        let (own, inherited) = (half.abs() * error(nulls), half.abs() * inherited[c].get());
                        let halve = may_halve
                            & own.gt((self.allowed[c] * share).max(inherited + NOISE * half.abs() * magnitude));
                        totals[c].increase(halve.select(Real::zero(), half * value));
                        errors[c].increase(halve.select(Real::zero(), own + inherited));
                        reached[c].set(halve.select(here, here + length));
                        next.set(halve.select(here, next.get()));
                    });
                }
                // The longest interval that can start at a position is its lowest bit.
                let (next, halved) = (next.get(), next.get().equals(here));
                position.set(next);
                width.set(halved.select(length >> 1, next & (0 - next)));
                halvings.increase(halved.select(Index::from(1), 0));
            },
        );
        totals.iter().zip(errors).map(|(total, error)| Estimate { value: total.get(), error: error.get() }).collect()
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
