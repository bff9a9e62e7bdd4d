//! The course of a run.

use std::path::PathBuf;
use std::time::Instant;

use device::Device;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Destination, Error, Folder, Result, RunFile, write_whole};

/// The version of Triskele.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The version of the layout of a run folder.
const FOLDER_FORMAT: u32 = 1;

/// Hears how a run is going. Solvers never write to the terminal themselves.
pub trait Observer {
    /// Something that the user should know, such as an assumption.
    fn note(&self, text: &str);
    /// The share of the work that is done, and a few words on where the run stands.
    fn progress(&self, done: f64, status: &str);
}

/// An observer that ignores everything.
pub struct Silent;

impl Observer for Silent {
    fn note(&self, _: &str) {}
    fn progress(&self, _: f64, _: &str) {}
}

/// A solver, as a run file drives it.
pub trait Problem: Sized {
    /// Reads and checks all input. Nothing is written until this has succeeded.
    fn prepare(file: &RunFile, device: &Device, observer: &dyn Observer) -> Result<Self>;
    /// The settings with every default filled in, as a run file that repeats the run.
    fn settings(&self) -> impl Serialize;
    /// Does the work, writes the data, and returns the results for the summary.
    fn solve(self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize>;
}

/// A finished run.
pub struct Outcome {
    /// Where it wrote.
    pub folder: PathBuf,
    /// The contents of its `summary.json`.
    pub summary: Value,
}

/// Runs a run file with the solver `P`.
pub fn run<P: Problem>(
    file: &RunFile,
    device: &Device,
    destination: &Destination,
    observer: &dyn Observer,
) -> Result<Outcome> {
    let start = Instant::now();
    let problem = P::prepare(file, device, observer)?;
    let settings = toml::to_string(&problem.settings()).map_err(Error::input)?;
    let folder = Folder::claim(destination, &settings)?;
    let prepared = start.elapsed().as_secs_f64();
    let results = serde_json::to_value(problem.solve(&folder, observer)?).map_err(Error::failure)?;
    let total = start.elapsed().as_secs_f64();

    let mut summary = json!({ "problem": file.problem()? });
    let provenance = json!({
        "version": VERSION,
        "format": FOLDER_FORMAT,
        "device": device.name(),
        "threads": device.workers(),
        "timings": { "prepare": prepared, "solve": total - prepared, "total": total },
    });
    for (key, value) in [results, provenance].iter().filter_map(Value::as_object).flatten() {
        summary[key] = value.clone();
    }
    write_whole(&folder.path().join("summary.json"), |path| Ok(std::fs::write(path, format!("{summary:#}\n"))?))?;
    Ok(Outcome { folder: folder.path().into(), summary })
}
