//! What is measured during an evolution.
//!
//! | Module | Holds |
//! |---|---|
//! | `spheres` | ψ₄'s modes and the ADM integrals |
//! | `finder` | one apparent horizon, with its mass and spin |
//! | `horizons` | which horizons are sought, and from which guesses |
//! | `harmonics` | spin-weighted spherical harmonics |

mod finder;
pub(crate) mod harmonics;
mod horizons;
mod spheres;

pub use finder::{Finder, Horizon, Surface};
pub use horizons::{Guesses, Horizons};
pub use spheres::{Reading, Spheres};
