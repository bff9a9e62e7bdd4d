//! Self-consistent viscous corrections δf, from linearised kinetic theory to the hadrons of a freeze-out surface.
//!
//! | Module | Holds |
//! |---|---|
//! | [`gas`] | species and their collisions |
//! | [`hadrons`] | lists of hadrons, and their decays |
//! | [`kinetic`] | the variational problem and its solution |
//! | [`surface`] | freeze-out surfaces |
//! | [`emission`] | f + δf in every cell, and the Cooper-Frye sum |
//! | [`spectra`] | spectra, yields and flow |
//! | [`sample`] | events |
//! | `journal`, `ranks` | work that can be taken up again, and work that ranks share |
//! | [`settings`], `run` | the run file, and the run that it describes |
//! | [`checks`], [`benchmarks`] | what `triskele devices --verify` and `triskele bench` do |
//!
//! The equations are in `triskele-deltaf-kernels`. Energies are in GeV, lengths in fm and cross sections in mb.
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
pub mod emission;
pub mod gas;
pub mod hadrons;
mod journal;
pub mod kinetic;
mod ranks;
mod run;
pub mod sample;
pub mod settings;
pub mod spectra;
pub mod surface;

pub use benchmarks::benchmarks;
pub use checks::checks;
pub use deltaf_kernels::programs;
pub use run::Run;

/// ħc in GeV fm.
pub const HBAR_C: f64 = 0.197_326_980_4;

/// The run files that are built in.
pub const EXAMPLES: &[job::Example] = job::examples![
    "pions-and-nucleons" => "",
    "viscosity-scan" => "scan.temperature=[0.12,0.16] scan.baryon=[0.2]",
    "elliptic-flow" => "spectra.decays=false",
    "blast-wave-events" => "sample.events=3",
];
