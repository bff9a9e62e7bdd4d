//! Numerical relativity: the BSSN equations with the moving-puncture gauge, on one grid.
//!
//! | Module | Holds |
//! |---|---|
//! | [`initial`] | waves and black holes to start from |
//! | [`mesh`] | the grid: its patches, their tiles, and the exchange of ghost points |
//! | [`scheme`] | the gauge and the discretisation |
//! | [`evolution`] | RK4 steps, constraint norms and the state |
//! | `operator` | the launches of the right-hand side and of the constraints |
//! | [`settings`], `setup`, `run` | the run file, and the run that it describes |
//! | [`checks`], [`benchmarks`] | what `triskele devices --verify` and `triskele bench` do |
//!
//! The equations are in `triskele-relativity-kernels`. Units have G = c = 1.

mod benchmarks;
mod checks;
pub mod evolution;
pub mod initial;
pub mod mesh;
mod operator;
mod run;
pub mod scheme;
pub mod settings;
mod setup;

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
    "head-on" => "grid.points=[24,16,16] time.end=0.2",
];
