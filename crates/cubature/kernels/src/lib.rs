//! The part of `triskele-cubature` that kernels and build scripts use.
//!
//! | Module | Holds |
//! |---|---|
//! | `kronrod` | Gauss-Kronrod rules with their null rules |
//! | [`formulas`] | the error estimate and the map for infinite ranges, for plain numbers and for lanes |
//! | `lane` | adaptive integrals in each lane of a kernel |
//! | `integrand` | an integrand as a kernel |

pub mod formulas;
mod integrand;
mod kronrod;
mod lane;

pub use integrand::{Evaluation, Integrand, Point};
pub use kronrod::{Kronrod, Node};
pub use lane::{Estimate, Inner};

/// A number in each lane.
pub type Real = kernel::Value<f64>;
