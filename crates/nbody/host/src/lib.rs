//! Gravity of many particles: galaxies, clusters and cosmological boxes.
//!
//! | Module | Holds |
//! |---|---|
//! | [`gravity`] | forces and potentials to a tolerance |
//! | [`simulation`] | the leapfrog on block steps, and its state |
//! | [`cosmology`] | expansion and linear growth |
//! | [`initial`] | spheres in equilibrium, and boxes from a power spectrum |
//! | [`analysis`] | power spectra, halos, profiles and images |
//! | [`snapshot`] | particles and their files |
//! | [`settings`], `system`, `run` | the run file, and the run that it describes |
//! | `standalone` | particles and simulations from a run file, without its folder |
//! | [`tools`] | what the `triskele nbody` commands do |
//! | `kd_tree`, `mesh`, `buffers` | what forces and analysis share |
//! | `ranks`, `branch` | what ranks work out together, and the parts of trees that they exchange |
//! | [`checks`], [`benchmarks`] | what `triskele devices --verify` and `triskele bench` do |
//!
//! The equations are in `triskele-nbody-kernels`.
//!
//! ```
//! use triskele_nbody::gravity::{Bodies, Gravity, Options};
//!
//! let device = device::Device::cpu();
//! let bodies = Bodies::new(&device, &[[0.0, 0.0, 0.0], [2.0, 0.0, 0.0]], &[3.0, 1.0], &[0.0])?;
//! let forces = Gravity::new(&device, Options::default())?.forces(&bodies)?;
//! assert!((forces[1].acceleration[0] + 0.75).abs() < 1e-6);
//! # Ok::<(), job::Error>(())
//! ```

pub mod analysis;
mod benchmarks;
mod branch;
mod buffers;
mod checks;
pub mod cosmology;
pub mod gravity;
pub mod initial;
mod kd_tree;
mod mesh;
mod ranks;
mod run;
pub mod settings;
pub mod simulation;
pub mod snapshot;
mod standalone;
mod system;
pub mod tools;

pub use benchmarks::benchmarks;
pub use checks::checks;
pub use run::Run;
pub use standalone::Description;

/// Every kernel of this solver.
pub fn programs() -> Vec<kernel::Program> {
    [nbody_kernels::programs(), kd_tree::programs(), mesh::programs()].concat()
}

/// The run files that are built in.
pub const EXAMPLES: &[job::Example] = job::examples![
    "plummer" => "initial.count=2000 time.end=1",
    "merger" => "initial.component.0.count=1500 initial.component.1.count=500 time.end=0.2 analysis.image.pixels=64",
    "stream" => "initial.count=500 time.end=0.1 analysis.image.pixels=64",
    "cosmological-box" => "initial.grid=16 initial.box_size=25 time.accuracy=0.1 analysis.image.pixels=64",
];
