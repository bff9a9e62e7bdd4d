//! Waves and black holes to start from.
//!
//! | Module | Holds |
//! |---|---|
//! | `waves` | plane waves with exact solutions |
//! | `punctures` | Bowen and York's holes, and the slice that they make |
//! | `constraint` | the Hamiltonian constraint for two of them, iterated to the masses that are asked for |
//! | `prolate` | Poisson's equation in coordinates with two foci |
//! | `orbit` | post-Newtonian momenta for a quasi-circular binary |

mod constraint;
mod orbit;
mod prolate;
mod punctures;
mod waves;

pub use orbit::Binary;
pub use punctures::{Lapse, Mass, Puncture, Punctures};
pub use waves::Wave;

use crate::Sym3;

/// A slice of spacetime at one point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Adm {
    /// γᵢⱼ.
    pub metric: Sym3<f64>,
    /// Kᵢⱼ.
    pub curvature: Sym3<f64>,
    /// α.
    pub lapse: f64,
    /// βⁱ.
    pub shift: [f64; 3],
    /// Γ̃ⁱ = −∂ⱼγ̃ⁱʲ.
    pub connection: [f64; 3],
}

fn identity(i: usize, j: usize) -> f64 {
    f64::from(i == j)
}
