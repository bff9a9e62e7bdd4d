//! Particles in arrays, and their files.

use std::borrow::Cow;
use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use serde::Deserialize;
use triskele::job::number::Positive;
use triskele::job::{Error, Observer, Result};
use triskele::nbody::Description;
use triskele::nbody::settings::{CosmologySettings, UnitSettings};
use triskele::nbody::snapshot::{self, Export, Format, Header, Ids, Snapshot};
use triskele::nbody::tools::Source;

use crate::convert::{
    Column, InputError, Object, Rows, Settings, check_finite, chosen, parsed, plain, raised, rows, vectors,
};
use crate::threads::on_pool;

/// A snapshot that Python lends. Its arrays have one length, except that one mass or softening length may stand for all.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Lent<'py> {
    positions: PyReadonlyArray2<'py, f64>,
    velocities: PyReadonlyArray2<'py, f64>,
    masses: PyReadonlyArray1<'py, f64>,
    /// NaN where it is not known.
    softening: PyReadonlyArray1<'py, f64>,
    ids: PyReadonlyArray1<'py, u64>,
    counts: Vec<usize>,
    description: Object<'py>,
}

fn check(snapshot: &Snapshot) -> Result<()> {
    check_finite("position", &snapshot.positions)?;
    check_finite("velocity", &snapshot.velocities)?;
    let flaw = snapshot.masses.iter().position(|mass| !(0.0..f64::INFINITY).contains(mass));
    flaw.map_or(Ok(()), |n| Err(Error::input(format!("mass {n} is {}", snapshot.masses[n]))))
}

impl Lent<'_> {
    /// The snapshot, which borrows the large arrays.
    pub fn snapshot(&self) -> PyResult<Snapshot<'_>> {
        let header = parsed::<Description>(&self.description)?.header().map_err(raised)?;
        let known = |&length: &f64| match length {
            _ if length.is_nan() => Ok(snapshot::Column::UNKNOWN),
            0.0..f64::INFINITY => Ok(length),
            _ => Err(InputError::new_err(format!("a softening length is {length}"))),
        };
        let snapshot = Snapshot {
            header: Header { counts: self.counts.clone(), ..header },
            ids: Ids::new(self.ids.as_slice()?.into()),
            positions: vectors(&self.positions)?.into(),
            velocities: vectors(&self.velocities)?.into(),
            masses: snapshot::Column(Cow::Borrowed(self.masses.as_slice()?)),
            softening: snapshot::Column::new(self.softening.as_slice()?.iter().map(known).collect::<PyResult<_>>()?),
        };
        check(&snapshot).map(|()| snapshot).map_err(raised)
    }
}

/// A snapshot that Python takes over, with the same parts.
#[derive(IntoPyObject)]
pub struct Handed<'py> {
    positions: Rows<'py>,
    velocities: Rows<'py>,
    masses: Column<'py>,
    softening: Column<'py>,
    ids: Column<'py, u64>,
    counts: Vec<usize>,
    description: Object<'py>,
}

impl<'py> Handed<'py> {
    pub fn new(py: Python<'py>, snapshot: Snapshot) -> PyResult<Self> {
        let known = |&length: &f64| if length == snapshot::Column::UNKNOWN { f64::NAN } else { length };
        Ok(Self {
            ids: PyArray1::from_iter(py, (0..snapshot.len()).map(|n| snapshot.ids.at(n))),
            positions: rows(py, snapshot.positions.into_owned())?,
            velocities: rows(py, snapshot.velocities.into_owned())?,
            masses: PyArray1::from_vec(py, snapshot.masses.0.into_owned()),
            softening: PyArray1::from_iter(py, snapshot.softening.iter().map(known)),
            description: plain(py, &Description::of(&snapshot.header).map_err(raised)?)?,
            counts: snapshot.header.counts,
        })
    }
}

/// What a file does not say.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Assumptions {
    #[serde(default)]
    units: UnitSettings,
    cosmology: Option<CosmologySettings>,
    box_size: Option<Positive>,
    isolated: bool,
}

#[pyfunction]
pub fn read_snapshot<'py>(py: Python<'py>, path: PathBuf, assumptions: Object) -> PyResult<Handed<'py>> {
    let Assumptions { units, cosmology, box_size, isolated } = parsed(&assumptions)?;
    let source = Source { path, units, cosmology, box_size, isolated };
    Handed::new(py, on_pool(py, |watcher| source.open(watcher))?.0)
}

#[pyfunction]
pub fn initial_conditions<'py>(py: Python<'py>, settings: Settings) -> PyResult<Handed<'py>> {
    let file = settings.file()?;
    Handed::new(py, on_pool(py, |watcher| Snapshot::of_run_file(&file, watcher))?)
}

#[pyfunction]
pub fn write_snapshot(
    py: Python,
    lent: Lent,
    path: PathBuf,
    format: Option<&str>,
    files: usize,
) -> PyResult<Vec<PathBuf>> {
    let unknown = || InputError::new_err(format!("the name {} tells no format, so give `format`", path.display()));
    let format = format.map_or_else(|| Format::of_name(&path).ok_or_else(unknown), |name| chosen("format", name))?;
    let snapshot = lent.snapshot()?;
    on_pool(py, |watcher| {
        let export = Export { format, files, ..Export::new(&snapshot) };
        export.remarks()?.iter().for_each(|remark| watcher.note(remark));
        export.write(&path)
    })
}
