//! `triskele._core`, the compiled part of the Python package. The package in `python/triskele` has the docstrings and
//! the defaults, and gives this module arrays of `f64` in C's order.
//!
//! | Module | Holds |
//! |---|---|
//! | `threads` | where work is done without the GIL, and how Ctrl-C and notes get through |
//! | `convert` | errors, settings, devices and arrays |
//! | `runs` | whole runs, and the command |
//! | `forces`, `snapshot`, `nbody` | forces; particles and their files; their analysis and motion |
//! | `relativity`, `waves` | initial data and evolutions; waveforms |
//! | `deltaf` | viscosities and events |
//! | `cubature` | integrals of Python functions |

mod convert;
mod cubature;
mod deltaf;
mod forces;
mod nbody;
mod relativity;
mod runs;
mod snapshot;
mod threads;
mod waves;

/// The compiled part of Triskele.
#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    const VERSION: &str = triskele::job::VERSION;

    #[pymodule_export]
    use crate::convert::{InputError, RunError, Stopped};
    #[pymodule_export]
    use crate::cubature::integrate;
    #[pymodule_export]
    use crate::deltaf::{sample, viscosities};
    #[pymodule_export]
    use crate::forces::forces;
    #[pymodule_export]
    use crate::nbody::{Motion, halos, image, power, profile};
    #[pymodule_export]
    use crate::relativity::{Evolution, Punctures, field_numbers};
    #[pymodule_export]
    use crate::runs::{check, command, devices, examples, report, resume, run};
    #[pymodule_export]
    use crate::snapshot::{initial_conditions, read_snapshot, write_snapshot};
    #[pymodule_export]
    use crate::threads::set_threads;
    #[pymodule_export]
    use crate::waves::{converge, export, spheres, waves};
}
