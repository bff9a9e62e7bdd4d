//! Integrals of Python functions.

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use triskele::cubature::{Axis, Batch, Error, Integral, Options, Status, integrate_batches};

use crate::convert::{Column, InputError, RunError};
use crate::threads::here;

/// The tolerances, the points of the rule, and the most points in all.
#[derive(FromPyObject)]
pub struct Accuracy(f64, Vec<f64>, usize, usize);

/// The values and their errors, why they have not converged if they have not, and the points that were used.
type Found<'py> = (Column<'py>, Column<'py>, Option<String>, usize);

/// `function` takes a row for each point, and returns all their components in one flat array. Each range is a start,
/// an end and break points.
#[pyfunction]
pub fn integrate(
    py: Python<'_>,
    function: Py<PyAny>,
    ranges: Vec<(f64, f64, Vec<f64>)>,
    components: usize,
    accuracy: Accuracy,
) -> PyResult<Found<'_>> {
    let axes: Vec<Axis> = ranges.iter().map(|(start, end, breaks)| Axis::new(*start, *end).broken_at(breaks)).collect();
    let Accuracy(relative, absolute, points, most_points) = accuracy;
    let options = Options { relative, absolute, points, most_points, ..Options::default() };
    let evaluate = |py: Python, batch: Batch| {
        let points = PyArray1::from_slice(py, batch.points).reshape([batch.points.len() / axes.len(), axes.len()])?;
        batch
            .values
            .copy_from_slice(function.bind(py).call1((points,))?.extract::<PyReadonlyArray1<f64>>()?.as_slice()?);
        py.check_signals()
    };
    let integrand =
        |batch: Batch| Python::attach(|py| evaluate(py, batch)).map_err(|error| Error::Integrand(error.into()));
    match here(py, || integrate_batches(&axes, components, &options, integrand)) {
        Ok(Integral { values, errors, status, points, .. }) => {
            let flaw = (status != Status::Converged).then(|| status.to_string());
            Ok((PyArray1::from_vec(py, values), PyArray1::from_vec(py, errors), flaw, points))
        }
        Err(Error::Integrand(error)) => {
            Err(error.downcast().map_or_else(|other| RunError::new_err(other.to_string()), |own| *own))
        }
        Err(error) => Err(InputError::new_err(error.to_string())),
    }
}
