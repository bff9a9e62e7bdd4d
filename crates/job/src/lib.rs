//! What every run shares, whatever its physics.
//!
//! | Module | Holds |
//! |---|---|
//! | `problem` | the course of a run: prepare, claim a folder, solve, summarise |
//! | `run_file` | run files and `--set`, with errors that point at the line |
//! | [`number`] | numbers that have been checked while parsing |
//! | [`table`] | reading tables of numbers from text |
//! | `folder` | the output folder, whole-file writes and tables |
//! | [`state`] | saving and restoring a solver's state |
//! | [`random`] | random numbers keyed by the item |
//! | [`bench`](mod@bench) | timings |
//! | `example` | built-in run files |
//! | `error` | errors that name the place and the fix |

pub mod bench;
mod error;
mod example;
mod folder;
pub mod number;
mod problem;
pub mod random;
mod run_file;
pub mod state;
pub mod table;

pub use error::{Error, Kind, Result};
pub use example::Example;
pub use folder::{Destination, Folder, Table, inert_text, write_whole};
pub use problem::{Observer, Outcome, Problem, Silent, VERSION, run};
pub use run_file::{RunFile, read_text};
