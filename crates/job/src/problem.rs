//! The course of a run.

use std::path::{Path, PathBuf};
use std::time::Instant;

use device::Device;
use serde::Serialize;
use serde_json::{Value, json};

use crate::folder::CHECKPOINT;
use crate::{Destination, Error, Folder, Kind, Needs, Observer, Result, RunFile, write_text};

/// The version of Triskele.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The version of the layout of a run folder.
const FOLDER_FORMAT: u32 = 1;

/// A solver, as a run file drives it.
pub trait Problem: Sized {
    /// Reads and checks all input. Nothing is written until this has succeeded.
    fn prepare(file: &RunFile, device: &Device, observer: &dyn Observer) -> Result<Self>;
    /// The settings with every default filled in, as a run file that repeats the run.
    fn settings(&self) -> impl Serialize;
    /// The room that the run needs, if the solver can tell.
    fn needs(&self) -> Option<Needs> {
        None
    }
    /// What the run will cost, with its `seconds`, from timing a small share of its work, if the solver can tell.
    fn forecast(&mut self) -> Result<impl Serialize> {
        Ok(())
    }
    /// Does the work, writes the data, and returns the results for the summary. It goes on from what the folder has
    /// [restored](Folder::restored), and offers it a [checkpoint](Folder::checkpoint) wherever it can stop.
    fn solve(self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize>;
}

/// A finished run.
pub struct Outcome {
    /// Where it wrote.
    pub folder: PathBuf,
    /// The contents of its `summary.json`.
    pub summary: Value,
}

/// One object with the keys of all.
fn merged(parts: &[Value]) -> Value {
    parts.iter().filter_map(Value::as_object).flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// The problem, and its settings as a run file.
fn prepare<P: Problem>(file: &RunFile, device: &Device, observer: &dyn Observer) -> Result<(P, String)> {
    let problem = P::prepare(file, device, observer)?;
    problem.needs().filter(|_| device.is_cpu()).map_or(Ok(()), Needs::check_memory)?;
    let settings = toml::to_string(&problem.settings()).map_err(Error::input)?;
    Ok((problem, settings))
}

fn solve(
    problem: impl Problem,
    file: &RunFile,
    folder: &Folder,
    device: &Device,
    observer: &dyn Observer,
    start: Instant,
) -> Result<Outcome> {
    let (path, prepared) = (folder.path(), start.elapsed().as_secs_f64());
    let advise = |error: Error| match error.kind {
        Kind::Stopped | Kind::Writing if path.join(CHECKPOINT).exists() => {
            error.fix(format!("`triskele resume {}` goes on from its checkpoint", path.display()))
        }
        _ => error,
    };
    let results = serde_json::to_value(problem.solve(folder, observer).map_err(advise)?).map_err(Error::failure)?;
    let total = start.elapsed().as_secs_f64();
    let provenance = json!({
        "version": VERSION,
        "format": FOLDER_FORMAT,
        "device": device.name(),
        "threads": device.workers(),
        "timings": merged(&[json!({ "prepare": prepared, "solve": total - prepared }), json!(folder.timings()), json!({ "total": total })]),
    });
    let summary = merged(&[json!({ "problem": file.problem()? }), results, provenance]);
    write_text(&path.join("summary.json"), &format!("{summary:#}\n")).map_err(advise)?;
    Ok(Outcome { folder: path.into(), summary })
}

/// Runs a run file with the solver `P`.
pub fn run<P: Problem>(
    file: &RunFile,
    device: &Device,
    destination: &Destination,
    observer: &dyn Observer,
) -> Result<Outcome> {
    let start = Instant::now();
    let (problem, settings) = prepare::<P>(file, device, observer)?;
    problem.needs().map_or(Ok(()), |needs| needs.check_disk(destination.path()))?;
    solve(problem, file, &Folder::claim(destination, &settings)?, device, observer, start)
}

/// Checks a run file as a run would, and estimates its memory, disk and time. It writes nothing.
pub fn check<P: Problem>(file: &RunFile, device: &Device, observer: &dyn Observer) -> Result<Value> {
    let mut problem = P::prepare(file, device, observer)?;
    let needs = problem.needs();
    match needs.map(Needs::check_memory) {
        Some(Err(error)) => observer.note(&format!("on this machine, {error}")),
        None => observer.note("the input is sound; this solver does not estimate what a run takes"),
        Some(Ok(())) => {}
    }
    let forecast = serde_json::to_value(problem.forecast()?).map_err(Error::failure)?;
    Ok(merged(&[
        json!({ "problem": file.problem()? }),
        json!(needs),
        forecast,
        json!({ "device": device.name(), "threads": device.workers() }),
    ]))
}

/// The run file in a run's folder, with `overrides`, which may only move its end.
pub fn stored_run_file(folder: &Path, overrides: &[String]) -> Result<RunFile> {
    let key = |setting: &String| setting.split('=').next().unwrap_or("").trim().to_string();
    if let Some(key) = overrides.iter().map(key).find(|key| !["time.end", "time.steps"].contains(&key.as_str())) {
        return Err(
            Error::input(format!("a run cannot go on with another `{key}`")).fix("set only time.end or time.steps")
        );
    }
    RunFile::read(&folder.join("run.toml"), overrides).map_err(|error| error.fix("name the folder of a run"))
}

/// Goes on with the run in `folder`, whose [stored run file](stored_run_file) is `file`: from its checkpoint, or else
/// from the beginning.
pub fn resume<P: Problem>(file: &RunFile, folder: &Path, device: &Device, observer: &dyn Observer) -> Result<Outcome> {
    let (start, folder) = (Instant::now(), Folder::reopen(folder)?);
    let (problem, settings) = prepare::<P>(file, device, observer)?;
    let [stored, summary] = ["run.toml", "summary.json"].map(|name| folder.path().join(name));
    let is_unchanged = crate::read_text(&stored)? == settings;
    match crate::read_text(&summary).ok().and_then(|text| serde_json::from_str(&text).ok()) {
        Some(summary) if is_unchanged => {
            observer.note("the run has already finished");
            return Ok(Outcome { folder: folder.path().into(), summary });
        }
        Some(_) => std::fs::remove_file(&summary).map_err(|cause| Error::writing(&summary, cause))?,
        None => {}
    }
    if !is_unchanged {
        write_text(&stored, &settings)?;
    }
    solve(problem, file, &folder, device, observer, start)
}
