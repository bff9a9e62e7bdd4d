//! What every run shares, whatever its physics.
//!
//! | Module | Holds |
//! |---|---|
//! | `problem` | the course of a run: prepare, claim a folder, solve, summarise; and checking and resuming |
//! | `observer` | whoever watches a run, and may interrupt it |
//! | `needs` | what a run will take, and whether this machine has it |
//! | `run_file` | run files and `--set`, with errors that point at the line |
//! | [`number`] | numbers that have been checked while parsing |
//! | [`table`] | reading tables of numbers from text |
//! | `folder` | a run's folder, with its tables and its checkpoint |
//! | `checkpoint` | the files of a checkpoint, one for each rank |
//! | `output` | files that appear whole, and tables that grow |
//! | [`state`] | saving and restoring a solver's state |
//! | [`random`] | random numbers keyed by the item |
//! | [`bench`](mod@bench) | timings |
//! | `example` | built-in run files |
//! | `error` | errors that name the place and the fix |

pub mod bench;
mod checkpoint;
mod error;
mod example;
mod folder;
mod needs;
pub mod number;
mod observer;
mod output;
mod problem;
pub mod random;
mod run_file;
pub mod state;
pub mod table;

pub use error::{Error, Kind, Result, agreed};
pub use example::Example;
pub use folder::{Destination, Folder};
pub use needs::{Needs, cores_for};
pub use observer::{Observer, Pace, Signal, Silent};
pub use output::{Table, inert_text, write_text, write_whole};
pub use problem::{Outcome, Problem, Stage, VERSION, check, resume, run, stored_run_file};
pub use run_file::{RunFile, read_text, read_whole_lines};
