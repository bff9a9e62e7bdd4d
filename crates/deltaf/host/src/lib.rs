//! Self-consistent viscous corrections δf, and the viscosities that go with them, from linearised kinetic theory.
//!
//! | Module | Holds |
//! |---|---|
//! | [`gas`] | species and their cross sections |
//! | [`hadrons`] | the `pdg-*.dat` lists |
//! | [`kinetic`] | the variational problem and its solution |
//! | [`settings`], `run` | the run file, and the run that it describes |
//! | [`checks`], [`benchmarks`] | what `triskele devices --verify` and `triskele bench` do |
//!
//! The collision integrals are in `triskele-deltaf-kernels`. Energies are in GeV, lengths in fm and cross sections in mb.
//!
//! ```
//! use triskele_deltaf::gas::{CrossSections, Gas, Species, Statistics};
//! use triskele_deltaf::kinetic::{Channel, Solver};
//!
//! let pions = Species::new("pion", 0.14, 3.0, Statistics::Bose);
//! let gas = Gas::new(0.165, vec![pions], CrossSections::Constant(30.0))?;
//! let solver = Solver::new(&device::Device::cpu(), &gas)?;
//! let shear = solver.solve(Channel::Shear, 1e-8)?;
//! assert!(shear.error < 1e-8 * shear.viscosity);
//! # Ok::<(), job::Error>(())
//! ```

mod benchmarks;
mod checks;
pub mod gas;
pub mod hadrons;
pub mod kinetic;
mod run;
pub mod settings;

pub use benchmarks::benchmarks;
pub use checks::checks;
pub use deltaf_kernels::programs;
pub use run::Run;

/// ħc in GeV fm.
pub const HBAR_C: f64 = 0.197_326_980_4;

/// The run files that are built in.
pub const EXAMPLES: &[job::Example] = job::examples![
    "pions-and-nucleons" => "",
];
