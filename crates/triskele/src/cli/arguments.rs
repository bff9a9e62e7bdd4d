//! The commands and their options.

use std::num::NonZero;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use serde::de::{DeserializeOwned, IntoDeserializer};
use triskele::device::Choice;
use triskele::job::number::{Positive, Tolerance};
use triskele::nbody::gravity::{Method, SofteningLaw};
use triskele::nbody::settings::Softening;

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
    Nbody(Nbody),
}

#[derive(Subcommand)]
pub enum Nbody {
    /// Copy a snapshot to GADGET HDF5, with accelerations and potentials.
    Forces(Forces),
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Forces {
    /// A GADGET or tipsy snapshot.
    pub snapshot: PathBuf,
    /// The file to write.
    #[arg(long, value_name = "F.hdf5")]
    pub out: PathBuf,
    /// tree (the default) or direct.
    #[arg(long, value_parser = by_name::<Method>)]
    pub method: Option<Method>,
    /// The 99th percentile of the relative force error. The default is 1e-3.
    #[arg(long)]
    pub tolerance: Option<Tolerance>,
    /// Plummer-equivalent lengths: one number, or type1=1.0,type2=0.4. The default is the file's.
    #[arg(long)]
    pub softening: Option<Softening>,
    /// spline (the default) or plummer.
    #[arg(long, value_name = "LAW", value_parser = by_name::<SofteningLaw>)]
    pub softening_law: Option<SofteningLaw>,
    /// The constant of gravity. The default follows from the file's units.
    #[arg(long = "G")]
    pub g: Option<Positive>,
    /// Treat a snapshot that looks cosmological as an isolated system.
    #[arg(long)]
    pub isolated: bool,
}

/// Reads a choice by the name that it has in run files.
fn by_name<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(name.into_deserializer())
}
