//! The commands on N-body snapshots.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::json;
use triskele::device::Choice;
use triskele::job::Result;
use triskele::job::number::{Positive, Tolerance};
use triskele::nbody;
use triskele::nbody::gravity::{Method, SofteningLaw};
use triskele::nbody::settings::{GravitySettings, Softening};

use super::terminal::Terminal;

#[derive(Subcommand)]
pub enum Command {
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
fn by_name<T: DeserializeOwned>(name: &str) -> std::result::Result<T, serde::de::value::Error> {
    T::deserialize(name.into_deserializer())
}

pub fn execute(command: Command, device: Choice, terminal: &Terminal) -> Result<()> {
    match command {
        Command::Forces(Forces { snapshot, out, method, tolerance, softening, softening_law, g, isolated }) => {
            let usual = GravitySettings::default();
            let settings = GravitySettings {
                method: method.unwrap_or(usual.method),
                tolerance: tolerance.unwrap_or(usual.tolerance),
                softening_law: softening_law.unwrap_or(usual.softening_law),
                softening: softening.unwrap_or(usual.softening),
                isolated,
                ..usual
            };
            terminal.summary(&json!(nbody::write_forces(&snapshot, &out, &settings, g, &device.open()?, terminal)?));
        }
    }
    Ok(())
}
