//! What is measured on particles, and their motion.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;
use triskele::nbody::analysis::{Halo, HaloSettings, ImageSettings, PowerSettings, ProfileSettings};
use triskele::nbody::gravity::Bodies;
use triskele::nbody::simulation::Simulation;

use crate::convert::{self, InputError, Object, Rows, Settings, parsed, plain, raised, rows};
use crate::snapshot::{Handed, Lent};
use crate::threads::on_pool;

/// A record for each band.
#[pyfunction]
pub fn power<'py>(py: Python<'py>, lent: Lent, settings: Object, device: &str) -> PyResult<Object<'py>> {
    let (snapshot, settings, device) =
        (lent.snapshot()?, parsed::<PowerSettings>(&settings)?, &convert::device(device)?);
    let bodies = || Bodies::new(device, &snapshot.positions, &snapshot.masses, &[0.0]);
    plain(py, &on_pool(py, |_| settings.measure(device, &bodies()?, snapshot.header.box_size))?.0)
}

/// The groups' properties by name, with the members of all in one array.
#[pyfunction]
pub fn halos<'py>(py: Python<'py>, lent: Lent, settings: Object) -> PyResult<Bound<'py, PyDict>> {
    let (snapshot, settings) = (lent.snapshot()?, parsed::<HaloSettings>(&settings)?);
    let (halos, found) = (on_pool(py, |_| settings.find(&snapshot))?, PyDict::new(py));
    let numbers =
        |name, number: fn(&Halo) -> f64| found.set_item(name, PyArray1::from_iter(py, halos.list.iter().map(number)));
    let vectors =
        |name, vector: fn(&Halo) -> [f64; 3]| found.set_item(name, rows(py, halos.list.iter().map(vector).collect())?);
    numbers("masses", |halo| halo.mass)?;
    numbers("m200c", |halo| halo.m200c)?;
    numbers("r200c", |halo| halo.r200c)?;
    numbers("vmax", |halo| halo.vmax)?;
    numbers("vmax_radius", |halo| halo.vmax_radius)?;
    vectors("positions", |halo| halo.position)?;
    vectors("centres_of_mass", |halo| halo.centre_of_mass)?;
    vectors("velocities", |halo| halo.velocity)?;
    let members = halos.list.iter().flat_map(|halo| &halo.members).map(|&member| i64::from(member));
    found.set_item("members", PyArray1::from_iter(py, members))?;
    found.set_item("lengths", PyArray1::from_iter(py, halos.lengths().into_iter().map(|length| length as i64)))?;
    found.set_item("linking_distance", halos.linking_distance).map(|()| found)
}

/// The centre, and a record for each shell.
#[pyfunction]
pub fn profile<'py>(py: Python<'py>, lent: Lent, settings: Object) -> PyResult<([f64; 3], Object<'py>)> {
    let (snapshot, settings) = (lent.snapshot()?, parsed::<ProfileSettings>(&settings)?);
    let profile = on_pool(py, |_| settings.measure(&snapshot))?;
    Ok((profile.centre, plain(py, &profile.shells)?))
}

/// The surface density, the centre and the width.
#[pyfunction]
pub fn image<'py>(py: Python<'py>, lent: Lent, settings: Object) -> PyResult<(Rows<'py>, [f64; 3], f64)> {
    let (snapshot, settings) = (lent.snapshot()?, parsed::<ImageSettings>(&settings)?);
    let image = on_pool(py, |_| settings.project(&snapshot))?;
    Ok((PyArray1::from_vec(py, image.surface_density).reshape([image.pixels; 2])?, image.centre, image.width))
}

/// Particles in motion.
#[pyclass(module = "triskele._core")]
pub struct Motion(Simulation);

#[pymethods]
impl Motion {
    #[new]
    fn new(py: Python, lent: Option<Lent>, settings: Settings, device: &str) -> PyResult<Self> {
        let (file, device) = (settings.file()?, &convert::device(device)?);
        let snapshot = lent.as_ref().map(Lent::snapshot).transpose()?;
        on_pool(py, |watcher| {
            let mut simulation = match snapshot {
                Some(snapshot) => Simulation::of_snapshot(snapshot.into_owned(), &file, device)?,
                None => Simulation::of_run_file(&file, device, watcher)?,
            };
            simulation.release().map(|()| Self(simulation))
        })
    }

    /// Takes steps towards `stop` until it is reached, or only one.
    fn advance(&mut self, py: Python, stop: f64, is_once: bool) -> PyResult<()> {
        let Self(simulation) = self;
        if !(simulation.time()..f64::INFINITY).contains(&stop) {
            return Err(InputError::new_err(format!("cannot go from the time {} to {stop}", simulation.time())));
        }
        on_pool(py, |watcher| {
            let last = if is_once { simulation.steps() + 1 } else { u64::MAX };
            while simulation.time() < stop && simulation.steps() < last {
                watcher.leave_if_interrupted();
                simulation.step(stop)?;
            }
            // A run drops its tree at each output time. The same stops then give the same bits.
            if simulation.time() == stop { simulation.release() } else { Ok(()) }
        })
    }

    fn status<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let Self(simulation) = self;
        let (time, steps, error) = (simulation.time(), simulation.steps(), simulation.balance().error);
        plain(py, &json!({ "time": time, "steps": steps, "energy_error": error, "totals": simulation.totals() }))
    }

    fn snapshot<'py>(&self, py: Python<'py>) -> PyResult<Handed<'py>> {
        Handed::new(py, self.0.state().map_err(raised)?.snapshot)
    }
}
