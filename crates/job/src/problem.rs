//! The course of a run.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Instant;

use cluster::{Cluster, Traffic};
use device::Device;
use serde::Serialize;
use serde_json::{Value, json};

use crate::checkpoint::CHECKPOINT;
use crate::needs::peak_memory;
use crate::{Destination, Error, Folder, Kind, Needs, Observer, Result, RunFile, Silent, write_text};

/// The version of Triskele.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The version of the layout of a run folder.
const FOLDER_FORMAT: u32 = 1;

/// A solver, as a run file drives it. Every rank makes the same calls.
pub trait Problem: Sized {
    /// Reads and checks all input. Nothing is written until this has succeeded.
    fn prepare(file: &RunFile, device: &Device, cluster: &Cluster, observer: &dyn Observer) -> Result<Self>;
    /// The same for a run that goes on in `folder`, whose checkpoint may stand in for the input.
    fn reopen(
        file: &RunFile,
        _folder: &Folder,
        device: &Device,
        cluster: &Cluster,
        observer: &dyn Observer,
    ) -> Result<Self> {
        Self::prepare(file, device, cluster, observer)
    }
    /// The settings with every default filled in, as a run file that repeats the run.
    fn settings(&self) -> impl Serialize;
    /// The room that the run needs, if the solver can tell.
    fn needs(&self) -> Option<Needs> {
        None
    }
    /// Whether that room is on the host, whatever the device.
    fn is_on_host(&self) -> bool {
        false
    }
    /// What the run will cost on this many ranks, with its `seconds`, from timing a small share of its work, if the
    /// solver can tell.
    fn forecast(&self, _ranks: usize) -> Result<impl Serialize> {
        Ok(())
    }
    /// Does the work, writes the data, and returns the results, of which the root's make the summary. It goes on from
    /// what the folder has [restored](Folder::restored), and offers it a [checkpoint](Folder::checkpoint) wherever it
    /// can stop.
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

/// Where a run computes, and who watches it.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    /// This rank's device.
    pub device: &'a Device,
    /// The ranks.
    pub cluster: &'a Cluster,
    /// Who hears of the run.
    pub observer: &'a dyn Observer,
}

impl<'a> Stage<'a> {
    /// One process that nobody watches.
    pub fn alone(device: &'a Device) -> Self {
        static ALONE: LazyLock<Cluster> = LazyLock::new(Cluster::single);
        Self { device, cluster: &ALONE, observer: &Silent }
    }

    fn check_memory(self, problem: &impl Problem) -> Result<()> {
        let device = if problem.is_on_host() { &Device::cpu() } else { self.device };
        problem.needs().map_or(Ok(()), |needs| needs.check_memory(device, self.cluster))
    }

    /// A problem that fits, and its settings as a run file.
    fn admit<P: Problem>(self, problem: P) -> Result<(P, String)> {
        self.check_memory(&problem)?;
        let settings = toml::to_string(&problem.settings()).map_err(Error::input)?;
        Ok((problem, settings))
    }

    /// What each rank has done in the `seconds` of a run.
    fn ranks(self, seconds: f64) -> Value {
        let Traffic { idle, messages, bytes } = self.cluster.traffic();
        let ranks = self.cluster.gather(json!({
            "device": self.device.name(),
            "threads": self.device.workers(),
            "seconds": seconds,
            "idle_share": idle.as_secs_f64() / seconds,
            "peak_memory": peak_memory(),
            "messages": messages,
            "bytes_sent": bytes,
        }));
        json!(ranks)
    }

    fn solve(self, problem: impl Problem, file: &RunFile, folder: &Folder, start: Instant) -> Result<Outcome> {
        let (path, prepared) = (folder.path(), start.elapsed().as_secs_f64());
        let advise = |error: Error| match error.kind {
            Kind::Stopped | Kind::Writing if path.join(CHECKPOINT).exists() => {
                error.fix(format!("`triskele resume {}` goes on from its checkpoint", path.display()))
            }
            _ => error,
        };
        let results = problem.solve(folder, self.observer).map_err(advise)?;
        let results = serde_json::to_value(results).map_err(Error::failure)?;
        self.cluster.barrier();
        let total = start.elapsed().as_secs_f64();
        let phases = json!({ "prepare": prepared, "solve": total - prepared });
        let provenance = json!({
            "version": VERSION,
            "format": FOLDER_FORMAT,
            "device": self.device.name(),
            "threads": self.device.workers(),
            "timings": merged(&[phases, json!(folder.timings()), json!({ "total": total })]),
            "ranks": self.ranks(total),
        });
        let summary = merged(&[json!({ "problem": file.problem()? }), results, provenance]);
        if self.cluster.is_root() {
            write_text(&path.join("summary.json"), &format!("{summary:#}\n")).map_err(advise)?;
        }
        Ok(Outcome { folder: path.into(), summary })
    }
}

/// Runs a run file with the solver `P`.
pub fn run<P: Problem>(file: &RunFile, destination: &Destination, stage: Stage) -> Result<Outcome> {
    let start = Instant::now();
    let (problem, settings) = stage.admit(P::prepare(file, stage.device, stage.cluster, stage.observer)?)?;
    problem.needs().map_or(Ok(()), |needs| needs.check_disk(destination.path()))?;
    // No folder is made until the input has passed on every rank.
    stage.cluster.barrier();
    stage.solve(problem, file, &Folder::claim(destination, stage.cluster, &settings)?, start)
}

/// Checks a run file as a run would, and estimates its memory, its disk and its time on `ranks`. It writes nothing.
pub fn check<P: Problem>(file: &RunFile, ranks: usize, stage: Stage) -> Result<Value> {
    let Stage { device, cluster, observer } = stage;
    let problem = P::prepare(file, device, cluster, observer)?;
    let needs = problem.needs();
    let fits = stage.check_memory(&problem).inspect_err(|error| observer.note(&error.to_string())).is_ok();
    let forecast = serde_json::to_value(problem.forecast(ranks)?).map_err(Error::failure)?;
    Ok(merged(&[
        json!({ "problem": file.problem()? }),
        json!(needs),
        json!({ "fits": fits }),
        forecast,
        json!({ "device": device.name(), "threads": device.workers(), "ranks": ranks }),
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
pub fn resume<P: Problem>(file: &RunFile, folder: &Path, stage: Stage) -> Result<Outcome> {
    let (start, folder) = (Instant::now(), Folder::reopen(folder, stage.cluster)?);
    let (problem, settings) = stage.admit(P::reopen(file, &folder, stage.device, stage.cluster, stage.observer)?)?;
    let [stored, summary] = ["run.toml", "summary.json"].map(|name| folder.path().join(name));
    let is_unchanged = crate::read_text(&stored)? == settings;
    let finished = crate::read_text(&summary).ok().and_then(|text| serde_json::from_str(&text).ok());
    stage.cluster.barrier();
    match finished {
        Some(summary) if is_unchanged => {
            stage.observer.note("the run has already finished");
            return Ok(Outcome { folder: folder.path().into(), summary });
        }
        Some(_) if stage.cluster.is_root() => {
            std::fs::remove_file(&summary).map_err(|cause| Error::writing(&summary, cause))?
        }
        _ => {}
    }
    if !is_unchanged && stage.cluster.is_root() {
        write_text(&stored, &settings)?;
    }
    stage.solve(problem, file, &folder, start)
}
