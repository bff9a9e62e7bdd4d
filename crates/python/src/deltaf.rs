//! Viscosities with their χ, and events.

use numpy::{PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;
use serde_json::json;
use triskele::cluster::Cluster;
use triskele::deltaf::Run;
use triskele::deltaf::kinetic::{Channel, Solver};
use triskele::deltaf::settings::{self, Method};
use triskele::job::{Error, Problem, Result, Silent};

use crate::convert::{self, Column, InputError, Object, Rows, Settings, plain, rows};
use crate::threads::on_pool;

/// The settings of a run with their defaults filled in.
fn filled(run: &Run) -> Result<settings::Settings> {
    toml::Value::try_from(run.settings()).map_err(Error::failure)?.try_into().map_err(Error::failure)
}

/// The summary, and χˢ and χᵇ of each species at `momenta`.
#[pyfunction]
pub fn viscosities<'py>(
    py: Python<'py>,
    settings: Settings,
    momenta: PyReadonlyArray1<f64>,
    device: &str,
) -> PyResult<(Object<'py>, Rows<'py>, Rows<'py>)> {
    let (file, momenta, device) = (settings.file()?, momenta.as_slice()?, &convert::device(device)?);
    if let Some(momentum) = momenta.iter().find(|&&p| p <= 0.0 || !p.is_finite()) {
        return Err(InputError::new_err(format!("`momenta` must be above 0, and one is {momentum}")));
    }
    let (summary, shear, bulk) = on_pool(py, |_| {
        let run = Run::prepare(&file, device, &Cluster::single(), &Silent)?;
        let (gas, settings::Settings { solver: asked, scan, .. }) = (run.gas()?, filled(&run)?);
        let Some(tolerance) = asked.tolerance.filter(|_| scan.is_none()).map(|tolerance| tolerance.get()) else {
            return Err(Error::input("viscosities() takes a gas in one state").fix("use run() for a scan or a surface"));
        };
        let solver = Solver::new(device, &gas)?;
        let solve = |channel| match asked.method {
            Method::Reduction => solver.solve(channel, tolerance),
            Method::Cubature => solver.solve_by_cubature(channel, tolerance),
        };
        let (shear, bulk) = rayon::join(|| solve(Channel::Shear), || solve(Channel::Bulk));
        let (shear, bulk) = (shear?, bulk?);
        let converged = [&shear, &bulk].iter().all(|channel| channel.error <= tolerance * channel.viscosity);
        let summary = json!({
            "eta": shear.viscosity, "eta_error": shear.error, "zeta": bulk.viscosity, "zeta_error": bulk.error,
            "converged": converged,
            "enthalpy": solver.enthalpy(), "temperature": gas.temperature(), "conserved": gas.conserved(),
            "species": gas.species().iter().map(|one| &one.name).collect::<Vec<_>>(),
        });
        Ok((summary, shear.chi(momenta)?, bulk.chi(momenta)?))
    })?;
    Ok((plain(py, &summary)?, PyArray2::from_vec2(py, &shear)?, PyArray2::from_vec2(py, &bulk)?))
}

/// The particles of many events, and the row at which each event starts.
#[derive(IntoPyObject)]
pub struct Events<'py> {
    starts: Column<'py, i64>,
    pdg: Column<'py, i64>,
    charge: Column<'py, i8>,
    mass: Column<'py>,
    momentum: Rows<'py>,
    position: Rows<'py>,
}

#[pyfunction]
pub fn sample<'py>(py: Python<'py>, settings: Settings, first: u32, device: &str) -> PyResult<Events<'py>> {
    let (file, device, first) = (settings.file()?, &convert::device(device)?, u64::from(first));
    let (mut starts, mut identities, mut mass) = (vec![0], (vec![], vec![]), vec![]);
    let (mut momentum, mut position) = (vec![], vec![]);
    on_pool(py, |watcher| {
        let run = Run::prepare(&file, device, &Cluster::single(), watcher)?;
        let count = filled(&run)?.sample.map_or(0, |sample| sample.events.0 as u64);
        run.draw(first..first + count, |list, events| {
            watcher.leave_if_interrupted();
            for particles in events.iter().map(|event| &event.particles) {
                identities.extend(particles.iter().map(|particle| list.identify(particle)));
                mass.extend(particles.iter().map(|particle| particle.mass));
                momentum.extend(particles.iter().map(|particle| particle.momentum));
                position.extend(particles.iter().map(|particle| particle.position));
                starts.push(mass.len() as i64);
            }
            Ok(())
        })
    })?;
    Ok(Events {
        starts: PyArray1::from_vec(py, starts),
        pdg: PyArray1::from_vec(py, identities.0),
        charge: PyArray1::from_vec(py, identities.1),
        mass: PyArray1::from_vec(py, mass),
        momentum: rows(py, momentum)?,
        position: rows(py, position)?,
    })
}
