//! From a tolerance to a precision, an order and an opening rule.

use job::Error;
use job::number::{Positive, Tolerance};
use nbody_kernels::Precision;
use nbody_kernels::pair::Law;
use serde::{Deserialize, Serialize};

/// How forces are summed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Every pair.
    Direct,
    /// A fast multipole method on a kD tree with wide nodes.
    #[default]
    Tree,
}

/// How gravity is softened. A pair uses the larger of its two lengths ε, and φ(0) = −Gm/ε.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SofteningLaw {
    /// A cubic spline that is Newtonian beyond 2.8 ε.
    #[default]
    Spline,
    /// φ = −Gm/√(r² + ε²). It nears Newton's law slowly, which costs the tree many more pairs.
    Plummer,
}

/// What is asked of a force solver.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How forces are summed.
    pub method: Method,
    /// The 99th percentile of the relative error of the acceleration.
    pub tolerance: Tolerance,
    /// How gravity is softened.
    pub law: SofteningLaw,
    /// The constant of gravity.
    pub g: Positive,
    /// The most children of a node, from 2 to 32.
    pub node_width: usize,
    /// The order of the expansions, if the tolerance is not to choose it.
    pub order: Option<usize>,
    /// Opens by geometry alone, where (r_sink + r_source)/distance exceeds this. The tolerance then no longer holds.
    pub opening_angle: Option<Positive>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::default(),
            tolerance: Tolerance::of(1e-3),
            law: SofteningLaw::default(),
            g: Positive::of(1.0),
            node_width: 8,
            order: None,
            opening_angle: None,
        }
    }
}

impl Options {
    /// The name of an expert's setting that is out of range, and what is wrong with it.
    pub(crate) fn check(&self) -> Result<(), (&'static str, Error)> {
        let refuse = |key: &'static str, range: String| Err((key, Error::input(format!("`{key}` must be {range}"))));
        if !(2..=32).contains(&self.node_width) {
            return refuse("gravity.node_width", "from 2 to 32".into());
        }
        if self.order.is_some_and(|order| !f32::ORDERS.contains(&order)) {
            return refuse("gravity.order", format!("one of {:?}", f32::ORDERS));
        }
        if self.opening_angle.is_some_and(|angle| angle.get() >= 1.0) {
            return refuse("gravity.opening_angle", "below 1, or expansions diverge".into());
        }
        Ok(())
    }
}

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

    pub fn law(&self) -> Law {
        match self.options.law {
            SofteningLaw::Spline => Law::Spline,
            SofteningLaw::Plummer => Law::Plummer,
        }
    }

    /// The distance beyond which a pair may be taken as Newtonian, in units of ε.
    pub fn reach(&self) -> f64 {
        match self.options.law {
            SofteningLaw::Spline => Law::SPLINE_SUPPORT,
            // Plummer's force falls short of Newton's by 3ε²/2r², which may be half the tolerance.
            SofteningLaw::Plummer => (3.0 / self.options.tolerance.get()).sqrt(),
        }
    }

    /// The largest (r_sink + r_source)/distance.
    pub fn angle(&self) -> f64 {
        self.options.opening_angle.map_or(1.0, Positive::get)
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
