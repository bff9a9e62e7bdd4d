//! The waveforms of finished and unfinished runs.

use std::path::PathBuf;

use numpy::{Complex64, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use triskele::job::number::Positive;
use triskele::relativity::files;
use triskele::relativity::waveform::{self, Options, RunFolder, Series};

use crate::convert::{Column, Object, argument, chosen, plain};
use crate::threads::on_pool;

/// The times, and a row for each mode from l = 2 on, with m rising within each l.
type Modes<'py> = (Column<'py>, Bound<'py, PyArray2<Complex64>>);

fn modes<'py>(py: Python<'py>, all: &[Series]) -> PyResult<Modes<'py>> {
    let count = all[0].values.len();
    let values = PyArray1::from_iter(py, all.iter().flat_map(|mode| mode.values.iter().copied()));
    Ok((PyArray1::from_iter(py, (0..count).map(|n| all[0].time(n))), values.reshape([all.len(), count])?))
}

fn options(degree: Option<usize>, cutoff: Option<f64>) -> PyResult<Options> {
    Ok(Options { degree, cutoff: argument("cutoff", cutoff.map(Positive::new).transpose())?.map(Positive::get) })
}

/// The strain, the news and ψ₄ at infinity, and what they show.
#[pyfunction]
pub fn waves(
    py: Python<'_>,
    run: PathBuf,
    degree: Option<usize>,
    cutoff: Option<f64>,
) -> PyResult<([Modes<'_>; 3], Object<'_>)> {
    let options = options(degree, cutoff)?;
    let (waveform, report) = on_pool(py, |_| waveform::analyse(&RunFolder::open(&run)?, options))?;
    Ok(([modes(py, &waveform.strain)?, modes(py, &waveform.news)?, modes(py, &waveform.psi4)?], plain(py, &report)?))
}

/// Each sphere's radius, and r ψ₄ on it.
#[pyfunction]
pub fn spheres(py: Python<'_>, run: PathBuf) -> PyResult<Vec<(f64, Modes<'_>)>> {
    let spheres = on_pool(py, |_| RunFolder::open(&run)?.spheres())?;
    spheres.iter().map(|sphere| Ok((sphere.radius, modes(py, &sphere.modes)?))).collect()
}

#[pyfunction]
pub fn converge(py: Python<'_>, runs: Vec<PathBuf>) -> PyResult<Object<'_>> {
    plain(py, &on_pool(py, |_| waveform::converge(&runs))?)
}

#[pyfunction]
pub fn export(
    py: Python,
    run: PathBuf,
    format: &str,
    out: PathBuf,
    degree: Option<usize>,
    cutoff: Option<f64>,
) -> PyResult<Vec<PathBuf>> {
    let (format, options) = (chosen("format", format)?, options(degree, cutoff)?);
    on_pool(py, |_| files::export(&RunFolder::open(&run)?, format, options, &out))
}
