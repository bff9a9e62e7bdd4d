//! Adaptive Gauss-Kronrod cubature in one to a few dimensions, for closures on the CPU and for kernels on any device.
//!
//! | Module | Holds |
//! |---|---|
//! | `problem` | ranges, options and results |
//! | `driver` | the rounds of refinement |
//! | `region` | a box, its points and its error along each axis |
//! | `function` | integrands that are kernels, which may have adaptive integrals inside |
//! | `gauss` | fixed Gauss rules |
//! | [`checks`] | what `triskele devices --verify` does |
//!
//! ```
//! use triskele_cubature::{Axis, Options, Status, integrate};
//!
//! // ∫∫ e⁻ˣ |y − 0.3| and ∫∫ x e⁻ˣ y, over x > 0 and 0 < y < 1.
//! let axes = [Axis::new(0.0, f64::INFINITY), Axis::new(0.0, 1.0).broken_at(&[0.3])];
//! let integral = integrate(&axes, 2, &Options::relative(1e-10), |x, f| {
//!     f[0] = (-x[0]).exp() * (x[1] - 0.3).abs();
//!     f[1] = (-x[0]).exp() * x[0] * x[1];
//! })?;
//! assert_eq!(integral.status, Status::Converged);
//! assert!((integral.values[0] - 0.29).abs() <= integral.errors[0]);
//! # Ok::<(), triskele_cubature::Error>(())
//! ```

mod checks;
mod driver;
mod function;
mod gauss;
mod problem;
mod region;

pub use checks::checks;
pub use cubature_kernels::{Estimate, Inner, Integrand, Kronrod, Point, Real};
pub use driver::{Batch, integrate, integrate_batches};
pub use function::{Evaluator, Function};
pub use gauss::Rule;
pub use problem::{Axis, Error, Integral, Options, Result, Status};
