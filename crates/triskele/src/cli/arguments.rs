//! The commands and their options.

use std::num::NonZero;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use triskele::device::Choice;

/// N-body gravity, numerical relativity and viscous corrections, on CPUs and GPUs.
#[derive(Parser)]
#[command(
    name = "triskele",
    version,
    after_help = "To start: triskele example plummer > run.toml && triskele run run.toml"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Where to compute: auto, cpu, cuda[:N] or opencl[:N].
    #[arg(long, global = true, default_value = "auto")]
    pub device: Choice,
    /// The number of CPU threads. The default is one for each core.
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZero<usize>>,
    /// Print the summary as JSON, and nothing else, on standard output.
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a run file.
    Run {
        /// The run file.
        #[arg(value_name = "RUN.toml")]
        file: PathBuf,
        /// A new or empty folder for the results. The default is a new one under runs/.
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Override a setting, as in time.end=2 or hole.0.mass=0.4.
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
    },
    /// List the built-in examples, or print one.
    Example {
        /// The example to print.
        name: Option<String>,
    },
    /// List the devices.
    Devices {
        /// Run every kernel on each device, or on the one that --device names, against the CPU.
        #[arg(long)]
        verify: bool,
    },
    /// Time the solvers.
    Bench {
        /// Only the benchmarks with these parts in their name, as in nbody or relativity/rhs/4.
        name: Option<String>,
    },
    /// Work on N-body snapshots.
    #[command(subcommand)]
    Nbody(super::nbody::Command),
    /// Work on the results of black-hole runs.
    #[command(subcommand)]
    Relativity(super::relativity::Command),
}
