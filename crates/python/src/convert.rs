//! Errors, settings, devices and arrays, between Python and Rust.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::create_exception;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde::de::{DeserializeOwned, IntoDeserializer};
use triskele::device::{Choice, Device};
use triskele::job::{Error, Kind, Result, RunFile};

create_exception!(triskele, InputError, PyValueError, "A setting, an array or a file is at fault.");
create_exception!(triskele, RunError, PyRuntimeError, "A computation could not go on.");
create_exception!(triskele, Stopped, RunError, "A run has stopped at its time limit, and can be resumed.");

pub type Object<'py> = Bound<'py, PyAny>;
pub type Column<'py, T = f64> = Bound<'py, PyArray1<T>>;
pub type Rows<'py> = Bound<'py, PyArray2<f64>>;

/// The exception for an error.
pub fn raised(error: Error) -> PyErr {
    // What overrides a run file here is a keyword argument.
    let message = error.to_string().replace("at --set ", "at ");
    match error.kind {
        Kind::Input => InputError::new_err(message),
        Kind::Failure => RunError::new_err(message),
        Kind::Writing => PyOSError::new_err(message),
        Kind::Stopped => Stopped::new_err(message),
    }
}

/// The result of checking the argument `name`.
pub fn argument<T>(name: &str, checked: std::result::Result<T, impl std::fmt::Display>) -> PyResult<T> {
    checked.map_err(|cause| InputError::new_err(format!("`{name}`: {cause}")))
}

/// The choice that the argument `name` makes, by its word in run files.
pub fn chosen<T: DeserializeOwned>(name: &str, word: &str) -> PyResult<T> {
    argument(name, T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(word)))
}

/// Dictionaries, lists and numbers.
pub fn plain<'py>(py: Python<'py>, value: &impl serde::Serialize) -> PyResult<Object<'py>> {
    Ok(pythonize::pythonize(py, value)?)
}

fn table(dictionary: &Object) -> PyResult<toml::Table> {
    argument("settings", pythonize::depythonize(dictionary))
}

/// A dictionary as a run file, whose paths are relative to the working folder.
fn written(dictionary: &Object, overrides: &[String]) -> PyResult<RunFile> {
    RunFile::new("settings".as_ref(), table(dictionary)?.to_string(), overrides).map_err(raised)
}

/// A dictionary as one table of a run file.
pub fn parsed<T: DeserializeOwned>(dictionary: &Object) -> PyResult<T> {
    written(dictionary, &[])?.parse().map_err(raised)
}

/// A dictionary as `KEY=VALUE`s.
pub fn overrides(dictionary: &Object) -> PyResult<Vec<String>> {
    Ok(table(dictionary)?.iter().map(|(key, value)| format!("{key}={value}")).collect())
}

/// A path or a dictionary, and the tables that are laid over it.
#[derive(FromPyObject)]
pub struct Settings<'py>(Object<'py>, Object<'py>);

impl Settings<'_> {
    pub fn file(&self) -> PyResult<RunFile> {
        let (Self(source, _), overrides) = (self, overrides(&self.1)?);
        match source.extract::<PathBuf>() {
            Ok(path) => RunFile::read(&path, &overrides).map_err(raised),
            Err(_) => written(source, &overrides),
        }
    }
}

/// The device with this name. It stays open, so that a GPU keeps its compiled kernels.
pub fn device(name: &str) -> PyResult<Device> {
    static OPEN: Mutex<Vec<(Choice, Device)>> = Mutex::new(vec![]);
    let (choice, mut open) = (argument("device", name.parse())?, OPEN.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some((_, device)) = open.iter().find(|(known, _)| *known == choice) {
        return Ok(device.clone());
    }
    let device = Choice::open(choice).map_err(|error| raised(error.into()))?;
    open.push((choice, device.clone()));
    Ok(device)
}

/// The rows of an array with three columns, where they are.
pub fn vectors<'a>(array: &'a PyReadonlyArray2<f64>) -> PyResult<&'a [[f64; 3]]> {
    Ok(array.as_slice()?.as_chunks().0)
}

/// An array that takes over the memory of `rows`.
pub fn rows<const N: usize>(py: Python<'_>, rows: Vec<[f64; N]>) -> PyResult<Rows<'_>> {
    let count = rows.len();
    PyArray1::from_vec(py, rows.into_flattened()).reshape([count, N])
}

/// Refuses vectors that are not finite.
pub fn check_finite(what: &str, vectors: &[[f64; 3]]) -> Result<()> {
    let flaw = vectors.iter().position(|vector| !vector.iter().all(|x| x.is_finite()));
    flaw.map_or(Ok(()), |n| Err(Error::input(format!("{what} {n} is {:?}", vectors[n]))))
}
