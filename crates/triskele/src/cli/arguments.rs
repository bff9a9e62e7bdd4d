//! The commands and their options.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, Parser, Subcommand};
use device::Choice;
use job::Pace;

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
    /// The number of CPU threads of each rank. The default is one for each core.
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
        /// Remove an earlier run that is in the folder of --out.
        #[arg(long, requires = "out")]
        overwrite: bool,
        #[command(flatten)]
        clock: Clock,
    },
    /// Check a run file, and estimate its memory, disk and time.
    Check {
        /// The run file.
        #[arg(value_name = "RUN.toml")]
        file: PathBuf,
        /// Override a setting.
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
        /// Estimate the time on this many ranks, each with the device and the threads of this process.
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=16_384))]
        ranks: Option<u16>,
    },
    /// Go on with a run from its last checkpoint.
    Resume {
        /// The run's folder.
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Move the end, as in time.end=200.
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
        #[command(flatten)]
        clock: Clock,
    },
    /// Write report.html in a run's folder. The run may still be going.
    Report {
        /// The run's folder.
        #[arg(value_name = "DIR")]
        folder: PathBuf,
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
    /// Print a script that completes these commands in a shell.
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
    /// Work on N-body snapshots.
    #[command(subcommand)]
    Nbody(super::nbody::Command),
    /// Work on the results of black-hole runs.
    #[command(subcommand)]
    Relativity(super::relativity::Command),
}

#[derive(Args)]
pub struct Clock {
    /// The time on the clock between checkpoints, as in 30s, 10m or 2h. The default is 10m.
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    checkpoint_every: Option<Duration>,
    /// Write a checkpoint and stop before this much time has passed, as in 23h30m.
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
}

impl From<Clock> for Pace {
    fn from(Clock { checkpoint_every, time_limit }: Clock) -> Self {
        let deadline = time_limit.and_then(|limit| Instant::now().checked_add(limit));
        Self { interval: checkpoint_every.unwrap_or(Self::default().interval), deadline }
    }
}
