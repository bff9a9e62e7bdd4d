//! Accelerations and potentials of particles in arrays.

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use triskele::device::Device;
use triskele::job::Result;
use triskele::job::number::{Positive, Tolerance};
use triskele::nbody::gravity::{Bodies, External, Force, Gravity, Method, Options, Request, Targets};

use crate::convert::{self, Column, Object, Rows, argument, chosen, parsed, raised, rows, vectors};
use crate::threads::{here, on_pool};

/// Up to this many pairs, a direct sum is faster than a tree, and one thread is faster than several.
const FEW_PAIRS: usize = 1 << 22;

/// The pairs of a direct sum that each thread takes between two looks for Ctrl-C. Ewald's sum takes a thousandth.
const BATCH: usize = 1 << 31;

/// Positions, masses and softening lengths.
#[derive(FromPyObject)]
pub struct Given<'py>(PyReadonlyArray2<'py, f64>, PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, f64>);

#[derive(Clone, Copy)]
struct Slices<'a>(&'a [[f64; 3]], &'a [f64], &'a [f64]);

impl Given<'_> {
    fn slices(&self) -> PyResult<Slices<'_>> {
        Ok(Slices(vectors(&self.0)?, self.1.as_slice()?, self.2.as_slice()?))
    }
}

impl Slices<'_> {
    fn bodies(self, device: &Device) -> Result<Bodies> {
        Bodies::new(device, self.0, self.1, self.2)
    }
}

/// The method, the tolerance, the softening law, G, the box and the mesh.
#[derive(FromPyObject)]
pub struct Choices(Option<String>, f64, String, f64, Option<f64>, Option<usize>);

impl Choices {
    fn options(self, is_small: bool) -> PyResult<Options> {
        let Self(method, tolerance, law, g, box_size, mesh) = self;
        let usual = if is_small && box_size.is_none() { Method::Direct } else { Method::usual(box_size.is_some()) };
        Ok(Options {
            method: method.map_or(Ok(usual), |method| chosen("method", &method))?,
            tolerance: argument("tolerance", Tolerance::new(tolerance))?,
            law: chosen("softening_law", &law)?,
            g: argument("G", Positive::new(g))?,
            box_size: argument("box_size", box_size.map(Positive::new).transpose())?,
            mesh,
            ..Options::default()
        })
    }
}

/// The forces on the sources or at the targets. `pause` is called between the batches of a long direct sum.
fn compute(
    mut gravity: Gravity,
    device: &Device,
    sources: Slices,
    targets: Option<Slices>,
    pause: impl Fn(),
) -> Result<Vec<Force>> {
    let (sources, points) = (sources.bodies(device)?, targets.map(|targets| targets.bodies(device)).transpose()?);
    let (count, mutual, options) =
        (points.as_ref().unwrap_or(&sources).len(), Request::mutual(&sources), gravity.options());
    let pairs = if options.box_size.is_some() { BATCH >> 10 } else { BATCH } * device.workers();
    let batch = if options.method == Method::Direct && device.is_cpu() {
        (pairs / sources.len().max(1)).max(256)
    } else {
        count
    };
    let mut forces = gravity.allocate(count)?;
    if count <= batch {
        gravity.compute(
            Request { targets: points.as_ref().map_or(Targets::All, Targets::Points), ..mutual },
            &mut forces,
        )?;
        return forces.read();
    }
    let mut all = Vec::with_capacity(count);
    for indices in (0..count as u32).collect::<Vec<_>>().chunks(batch) {
        pause();
        let part = points.as_ref().map(|points| points.subset(device, indices)).transpose()?;
        let targets = part.as_ref().map_or(Targets::Active(indices), Targets::Points);
        gravity.compute(Request { targets, ..mutual }, &mut forces)?;
        let first = if part.is_some() { 0 } else { all.len() };
        all.extend(forces.pick(first..first + indices.len())?);
    }
    Ok(all)
}

#[pyfunction]
pub fn forces<'py>(
    py: Python<'py>,
    sources: Given,
    targets: Option<Given>,
    choices: Choices,
    external: Vec<Object>,
    device: &str,
) -> PyResult<(Rows<'py>, Column<'py>)> {
    let (sources, targets) = (sources.slices()?, targets.as_ref().map(Given::slices).transpose()?);
    let is_small = sources.0.len().saturating_mul(targets.unwrap_or(sources).0.len()) <= FEW_PAIRS;
    let (options, device) = (choices.options(is_small)?, &convert::device(device)?);
    let external: Vec<External> = external.iter().map(parsed).collect::<PyResult<_>>()?;
    let work = |pause: &dyn Fn()| {
        let forces =
            compute(Gravity::new(device, options)?.with_external(&external)?, device, sources, targets, pause)?;
        Ok(forces.iter().map(|force| (force.acceleration, force.potential)).unzip())
    };
    let (accelerations, potentials) = match is_small && options.box_size.is_none() && !options.method.has_mesh() {
        true => here(py, || work(&|| ())).map_err(raised)?,
        false => on_pool(py, |watcher| work(&|| watcher.leave_if_interrupted()))?,
    };
    Ok((rows(py, accelerations)?, PyArray1::from_vec(py, potentials)))
}
