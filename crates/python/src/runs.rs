//! Whole runs, and the command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use triskele::auto::device_for;
use triskele::cluster::Cluster;
use triskele::device::{Choice, Survey};
use triskele::job::{Destination, Observer, Outcome, Pace, Result, RunFile, Stage, stored_run_file};

use crate::convert::{self, Object, Settings, argument, plain, raised};
use crate::threads::{on_pool, watched};

/// The device, the seconds between checkpoints, the time limit in seconds, and who hears of the progress.
#[derive(FromPyObject)]
pub struct Conditions(String, Option<f64>, Option<f64>, Option<Py<PyAny>>);

/// The stage of a run on the device that `choice` means for it.
fn staged<T>(
    file: &RunFile,
    choice: Choice,
    observer: &dyn Observer,
    work: impl FnOnce(Stage) -> Result<T>,
) -> Result<T> {
    let cluster = &Cluster::single();
    work(Stage { device: &device_for(file, choice, cluster, observer)?, cluster, observer })
}

impl Conditions {
    /// Does a run, and returns its folder.
    fn hold_for(
        self,
        py: Python,
        file: &RunFile,
        run: impl FnOnce(Stage) -> Result<Outcome> + Send,
    ) -> PyResult<PathBuf> {
        let Self(device, interval, limit, on_progress) = self;
        let duration =
            |name, seconds: Option<f64>| argument(name, seconds.map(Duration::try_from_secs_f64).transpose());
        let pace = Pace {
            interval: duration("checkpoint_every", interval)?.unwrap_or(Pace::default().interval),
            deadline: duration("time_limit", limit)?.and_then(|limit| Instant::now().checked_add(limit)),
        };
        let choice = argument("device", device.parse())?;
        Ok(watched(py, pace, on_progress, |watcher| staged(file, choice, watcher, run))?.folder)
    }
}

#[pyfunction]
pub fn run(
    py: Python,
    settings: Settings,
    out: Option<PathBuf>,
    overwrite: bool,
    conditions: Conditions,
) -> PyResult<PathBuf> {
    let file = settings.file()?;
    let destination = match out {
        Some(out) if overwrite => Destination::Replacing(out),
        Some(out) => Destination::Exactly(out),
        None => Destination::Numbered(Path::new("runs").join(file.stem())),
    };
    conditions.hold_for(py, &file, |stage| triskele::run(&file, &destination, stage))
}

#[pyfunction]
pub fn resume(py: Python, folder: PathBuf, changes: Object, conditions: Conditions) -> PyResult<PathBuf> {
    let changes = convert::overrides(&changes)?;
    let file = stored_run_file(&folder, &changes).map_err(raised)?;
    conditions.hold_for(py, &file, |stage| triskele::resume(&folder, &changes, stage))
}

#[pyfunction]
pub fn check<'py>(py: Python<'py>, settings: Settings, ranks: usize, device: &str) -> PyResult<Object<'py>> {
    let (file, choice) = (&settings.file()?, argument("device", device.parse())?);
    argument("ranks", (1..=16_384).contains(&ranks).then_some(()).ok_or("expected 1 to 16384"))?;
    plain(py, &on_pool(py, |watcher| staged(file, choice, watcher, |stage| triskele::check(file, ranks, stage)))?)
}

#[pyfunction]
pub fn report(py: Python, folder: PathBuf) -> PyResult<PathBuf> {
    on_pool(py, |_| triskele::report::write(&folder))
}

/// The name, the description, the text and the reducing settings of each.
#[pyfunction]
pub fn examples() -> Vec<[&'static str; 4]> {
    triskele::examples::all().iter().map(|one| [one.name, one.description(), one.text, one.reduced]).collect()
}

#[pyfunction]
pub fn devices(py: Python) -> Vec<(String, String)> {
    py.detach(|| Survey::take().devices.iter().map(|device| (device.name(), device.description())).collect())
}

#[pyfunction]
pub fn command(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| triskele::cli::main(words))
}
