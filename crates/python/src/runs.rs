//! Whole runs, and the command.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use triskele::device::{Device, Survey};
use triskele::job::{Destination, Outcome, Pace, Result, Stage};

use crate::convert::{self, Object, Settings, argument, plain};
use crate::threads::{on_pool, watched};

/// The device, the seconds between checkpoints, the time limit in seconds, and who hears of the progress.
#[derive(FromPyObject)]
pub struct Conditions(String, Option<f64>, Option<f64>, Option<Py<PyAny>>);

impl Conditions {
    /// Does a run, and returns its folder.
    fn hold_for(self, py: Python, run: impl FnOnce(Stage) -> Result<Outcome> + Send) -> PyResult<PathBuf> {
        let Self(device, interval, limit, on_progress) = self;
        let duration =
            |name, seconds: Option<f64>| argument(name, seconds.map(Duration::try_from_secs_f64).transpose());
        let pace = Pace {
            interval: duration("checkpoint_every", interval)?.unwrap_or(Pace::default().interval),
            deadline: duration("time_limit", limit)?.and_then(|limit| Instant::now().checked_add(limit)),
        };
        let device = &convert::device(&device)?;
        Ok(watched(py, pace, on_progress, |observer| run(Stage { observer, ..Stage::alone(device) }))?.folder)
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
    conditions.hold_for(py, |stage| triskele::run(&file, &destination, stage))
}

#[pyfunction]
pub fn resume(py: Python, folder: PathBuf, changes: Object, conditions: Conditions) -> PyResult<PathBuf> {
    let changes = convert::overrides(&changes)?;
    conditions.hold_for(py, |stage| triskele::resume(&folder, &changes, stage))
}

#[pyfunction]
pub fn check<'py>(py: Python<'py>, settings: Settings, ranks: NonZero<usize>, device: &str) -> PyResult<Object<'py>> {
    let (file, device) = (settings.file()?, &convert::device(device)?);
    plain(py, &on_pool(py, |observer| triskele::check(&file, ranks.get(), Stage { observer, ..Stage::alone(device) }))?)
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
    py.detach(|| Survey::take().devices.iter().map(|device: &Device| (device.name(), device.description())).collect())
}

#[pyfunction]
pub fn command(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| triskele::cli::main(words))
}
