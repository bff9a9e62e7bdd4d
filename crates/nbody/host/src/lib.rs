//! Gravity of many particles: direct summation, a fast multipole tree, and the leapfrog.
//!
//! | Module | Holds |
//! |---|---|
//! | [`gravity`] | forces and potentials to a tolerance |
//! | [`simulation`] | the leapfrog and its state |
//! | [`snapshot`] | particles and their files |
//! | [`models`] | Plummer spheres and other sets of particles |
//! | [`settings`], `run` | the run file, and the run that it describes |
//! | [`checks`], [`benchmarks`] | what `triskele devices --verify` and `triskele bench` do |
//!
//! The equations are in `triskele-nbody-kernels`.
//!
//! ```
//! use triskele_nbody::gravity::{Bodies, Gravity, Options};
//!
//! let device = device::Device::cpu();
//! let bodies = Bodies::new(&device, &[[0.0, 0.0, 0.0], [2.0, 0.0, 0.0]], &[3.0, 1.0], &[0.0, 0.0])?;
//! let forces = Gravity::new(&device, Options::default())?.forces(&bodies)?;
//! assert!((forces[1].acceleration[0] + 0.75).abs() < 1e-6);
//! # Ok::<(), job::Error>(())
//! ```

mod benchmarks;
mod checks;
pub mod gravity;
pub mod models;
mod run;
pub mod settings;
pub mod simulation;
pub mod snapshot;
mod system;

pub use benchmarks::benchmarks;
pub use checks::checks;
pub use nbody_kernels::programs;
pub use run::{Run, write_forces};

/// The run files that are built in.
pub const EXAMPLES: &[job::Example] = job::examples![
    "plummer" => "initial.count=2000 time.end=1",
];
