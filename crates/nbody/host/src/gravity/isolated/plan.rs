//! From a tolerance to a precision, an order and an opening rule.

use device::Host;
use job::number::Positive;
use nbody_kernels::Precision;
use nbody_kernels::tree::Rule;

use crate::gravity::Options;

/// How one precision meets the options.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub options: Options,
    pub order: usize,
}

/// The smallest tolerance that sums in `f32` keep to with room to spare.
const SINGLE_LIMIT: f64 = 5e-6;

impl Plan {
    /// The plan in `f32`, if the tolerance allows one.
    pub fn single(options: &Options) -> Option<Self> {
        // The fastest order at each tolerance, timed on the four sets of `models` with 10⁶ particles.
        let order = match options.tolerance.get() {
            5e-4.. => 5,
            3e-5.. => 6,
            SINGLE_LIMIT.. => 8,
            _ => return None,
        };
        Some(Self { options: *options, order: options.order.unwrap_or(order) })
    }

    /// The plan in `f64`, which has fewer orders: the next higher stands in.
    pub fn double(options: &Options) -> Self {
        let wanted = options.order.or(Self::single(options).map(|plan| plan.order)).unwrap_or(usize::MAX);
        let highest = f64::ORDERS[f64::ORDERS.len() - 1];
        Self { options: *options, order: f64::ORDERS.iter().copied().find(|&order| order >= wanted).unwrap_or(highest) }
    }

    /// The opening rule that allows each term this share of the acceleration as its error.
    pub fn rule<'a, T: Precision>(&self, error_share: f64) -> Rule<T, Host<'a>> {
        let angle = T::nearest(self.options.opening_angle.map_or(1.0, Positive::get));
        Rule { order: self.order as i32, error_share: T::nearest(error_share), angle }
    }

    /// The power of the share with which the error grows. It is below 1, since a smaller share means more terms.
    pub fn exponent(&self) -> f64 {
        1.0 - 1.9 / self.order as f64
    }

    /// The estimated error that one term may have, as a share of the sink's acceleration.
    pub fn error_share(&self) -> f64 {
        if self.options.opening_angle.is_some() {
            return f64::INFINITY;
        }
        // The error is about s₀ (s/s₀)^exponent for the share s. Here s₀ is fitted to the worst of the shapes in
        // `models`, from 3,000 to 10⁶ particles.
        let break_even = match self.order {
            ..=4 => 2.2e-3,
            5 => 7.6e-4,
            6 => 7e-5,
            _ => 1e-5,
        };
        let (tolerance, exponent) = (self.options.tolerance.get(), self.exponent());
        // The outermost particles have errors of up to about twice the share itself.
        (break_even * (0.8 * tolerance / break_even).powf(1.0 / exponent)).min(1.2 * tolerance)
    }
}
