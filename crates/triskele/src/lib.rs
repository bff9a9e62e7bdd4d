//! Triskele: three solvers on one kernel layer.
//!
//! | Module | Holds |
//! |---|---|
//! | [`nbody`] | gravity of many particles |
//! | [`relativity`] | black holes and gravitational waves |
//! | [`deltaf`] | viscous corrections from kinetic theory |
//! | [`cubature`] | adaptive integrals |
//! | [`job`] | run files, output folders and errors |
//! | [`device`], [`cluster`] | where the work is done |
//! | [`kernel`] | the language in which equations are written |
//! | [`report`] | the page with a run's pictures |
//! | [`examples`] | the built-in run files |
//! | [`auto`] | which device a run should use |
//! | [`cli`] | the command line |
//!
//! Kernels are hundreds of times slower unoptimised. Give your own `dev` profile `opt-level = 1` or more.
//!
//! ```
//! use triskele::job::{Destination, RunFile, Stage};
//!
//! let text = triskele::examples::find("pions-and-nucleons")?.text;
//! let file = RunFile::new("gas.toml".as_ref(), text.into(), &["gas.temperature=0.15".into()])?;
//! # let folder = tempfile::tempdir().unwrap();
//! let destination = Destination::Exactly(folder.path().into());
//! let outcome = triskele::run(&file, &destination, Stage::alone(&triskele::device::Device::cpu()))?;
//! assert_eq!(outcome.summary["converged"], true);
//! # Ok::<(), triskele::job::Error>(())
//! ```

pub mod auto;
pub mod cli;
pub mod examples;

use device::verify::Check;
use job::bench::Benchmark;
use job::{Destination, Outcome, Result, RunFile, Stage};
pub use {cluster, cubature, deltaf, device, job, kernel, nbody, relativity, report};

/// Calls a function of [`job`] with the solver that a run file names.
macro_rules! with_solver {
    ($function:ident($file:expr $(, $argument:expr)*)) => {
        match $file.problem()?.as_str() {
            "nbody" => job::$function::<nbody::Run>($file $(, $argument)*),
            "relativity" => job::$function::<relativity::Run>($file $(, $argument)*),
            "deltaf" => job::$function::<deltaf::Run>($file $(, $argument)*),
            other => Err($file
                .error("problem", format!("unknown problem `{other}`"))
                .fix("use \"nbody\", \"relativity\" or \"deltaf\"")),
        }
    };
}

/// Adds a finished run's report. Its results stand even if that fails.
fn reported(outcome: Outcome, stage: Stage) -> Outcome {
    if stage.cluster.is_root()
        && let Err(error) = report::write(&outcome.folder)
    {
        stage.observer.note(&format!("the run has no report: {error}"));
    }
    outcome
}

/// Runs a run file with the solver that it names. Several ranks call this [jointly](cluster::Cluster::jointly).
pub fn run(file: &RunFile, destination: &Destination, stage: Stage) -> Result<Outcome> {
    Ok(reported(with_solver!(run(file, destination, stage))?, stage))
}

/// Checks a run file as a run would, and estimates its memory, its disk and its time on `ranks`.
pub fn check(file: &RunFile, ranks: usize, stage: Stage) -> Result<serde_json::Value> {
    with_solver!(check(file, ranks, stage))
}

/// Goes on with the run in `folder`. `overrides` may move its end, as in `time.end=200`.
pub fn resume(folder: &std::path::Path, overrides: &[String], stage: Stage) -> Result<Outcome> {
    let file = job::stored_run_file(folder, overrides)?;
    Ok(reported(with_solver!(resume(&file, folder, stage))?, stage))
}

/// Computations that between them run every kernel.
pub fn checks() -> Vec<Check> {
    [
        conformance::checks(),
        primitives::checks(),
        cubature::checks(),
        nbody::checks(),
        relativity::checks(),
        deltaf::checks(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Every benchmark.
pub fn benchmarks() -> Vec<Benchmark> {
    [nbody::benchmarks(), relativity::benchmarks(), deltaf::benchmarks()].into_iter().flatten().collect()
}

/// Every kernel.
pub fn programs() -> Vec<kernel::Program> {
    [
        conformance::kernels::programs(),
        primitives::programs(),
        nbody::programs(),
        relativity::programs(),
        deltaf::programs(),
    ]
    .concat()
}
