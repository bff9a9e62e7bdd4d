//! Adaptive integrals in each lane of a kernel.
//!
//! A lane walks through its range from left to right, and halves an interval until its error is small enough. The next
//! interval follows from the position alone, so there is no list of intervals, and lanes that are at different places
//! still do the same operations.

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

        repeat_while(
            || position.get().lt(WHOLE),
            || {
                let share = share_of(width.get());
                let half = (0.5 * (end - start) * share).rounded();
                let middle = start + (end - start) * share_of(position.get()) + half;
                let inherited = zeros();
                for_range(0.into()..self.points, |node| {
                    let [t, weight, ..]: [Real; 8] = self.rule.record(node);
                    let (x, jacobian) = place(middle + half * t);
                    let allowed = self.allowed.iter().map(|&allowed| allowed * (inner_share / jacobian)).collect();
                    let estimates = integrand(x, &Self { allowed, ..*self });
                    assert_eq!(estimates.len(), components, "an integrand has the wrong number of components");
                    values.set_record(node, &estimates.iter().map(|f| f.value * jacobian).collect::<Vec<_>>());
                    inherited.iter().zip(estimates).for_each(|(sum, f)| sum.increase(weight * jacobian * f.error));
                });

                let mut too_coarse = Mask::from(false);
                let mut parts = vec![];
                for component in 0..components {
                    let [magnitude, value, nulls @ ..] =
                        self.sums(|node| values.get(node * components as i64 + component as i64));
                    let (own, inherited) = (half.abs() * error(nulls), half.abs() * inherited[component].get());
                    let bound = 0.5 * self.allowed[component] * share.max(LEAST_SHARE);
                    too_coarse = too_coarse | own.gt(bound.max(inherited + NOISE * half.abs() * magnitude));
                    parts.push((half * value, own + inherited));
                }
                let halve = too_coarse & width.get().gt(1) & halvings.get().lt(MOST_HALVINGS);
                when(!halve, || {
                    for (component, &(value, error)) in parts.iter().enumerate() {
                        totals[component].increase(value);
                        errors[component].increase(error);
                    }
                    position.increase(width.get());
                });
                // The longest interval that can start at a position is its lowest bit.
                width.set(halve.select(width.get() >> 1, position.get() & (0 - position.get())));
                halvings.increase(halve.select(Index::from(1), 0));
            },
        );
        totals.iter().zip(errors).map(|(total, error)| Estimate { value: total.get(), error: error.get() }).collect()
    }

    /// The rule applied to |f| and to f, and then the null rules.
    fn sums(&self, value: impl FnOnce(Index) -> Real) -> [Real; 8] {
        let sums: [Variable<f64>; 8] = std::array::from_fn(|_| Variable::zero());
        for_range(0.into()..self.points, |node| {
            let (weights, f): ([Real; 8], _) = (self.rule.record(node), value(node));
            sums[0].increase(weights[1] * f.abs());
            (1..8).for_each(|k| sums[k].increase(weights[k] * f));
        });
        sums.map(Variable::get)
    }
}
