//! Numerical relativity: black-hole mergers with moving punctures, on nested grids.
//!
//! | Module | Holds |
//! |---|---|
//! | [`initial`] | waves and black holes to start from |
//! | [`mesh`] | nested levels of boxes, and all that moves numbers between them |
//! | [`scheme`] | the equations, the gauge and the discretisation |
//! | [`evolution`] | the steps, the punctures' tracks and the state |
//! | `prediction` | how long steps will take on any number of ranks |
//! | [`measure`] | ψ₄, the ADM integrals and apparent horizons |
//! | [`waveform`] | the strain, the kick, the eccentricity and convergence |
//! | [`files`] | other codes' files |
//! | [`settings`], `setup`, [`run`] | the run file, and the run that it describes |
//! | [`checks`], [`benchmarks`] | what `triskele devices --verify` and `triskele bench` do |
//!
//! The equations are in `triskele-relativity-kernels`. Units have G = c = 1.
//!
//! ```
//! use triskele_relativity::initial::{Binary, Punctures};
//!
//! let binary = Binary { masses: [0.6, 0.4], separation: 9.0, spins: [[0.0, 0.0, 0.5], [0.0; 3]] };
//! let holes = Punctures::new(&binary.punctures(binary.tangential_momentum(), binary.radial_momentum()))?;
//! // The binding energy is about 1% of the mass.
//! assert!((holes.adm_mass - 0.989).abs() < 1e-3);
//! # Ok::<(), job::Error>(())
//! ```

mod benchmarks;
mod checks;
pub mod evolution;
pub mod files;
pub mod initial;
pub mod measure;
pub mod mesh;
mod prediction;
pub mod run;
pub mod scheme;
pub mod settings;
mod setup;
mod vector;
pub mod waveform;

pub use benchmarks::benchmarks;
pub use checks::checks;
pub use relativity_kernels::fields::{FIELD, FIELDS, Fields};
pub use relativity_kernels::tensor::Sym3;
pub use run::Run;

/// Every kernel of this solver.
pub fn programs() -> Vec<kernel::Program> {
    [relativity_kernels::programs(), relativity_kernels::gpu_programs()].concat()
}

/// The run files that are built in.
pub const EXAMPLES: &[job::Example] = job::examples![
    "gauge-wave" => "time.end=1",
    "head-on" => "grid.resolution=0.4 time.end=2",
    "binary" => "grid.resolution=0.3 time.end=1",
];
