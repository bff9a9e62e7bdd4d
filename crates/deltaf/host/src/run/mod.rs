//! A δf run.
//!
//! | Module | Holds |
//! |---|---|
//! | `gas`, `surfaces`, `sampling`, `observables` | from the tables of the run file to what they describe |
//! | `viscosities` | viscosities and tables of χ |
//! | `particles` | from surfaces to spectra and events |
//! | `report` | spectra and flow in the run folder and the summary |
//! | `standalone` | the gas and events in memory |

mod gas;
mod observables;
mod particles;
mod report;
mod sampling;
mod standalone;
mod surfaces;
mod viscosities;

use device::Device;
use job::number::Positive;
use job::{Folder, Observer, Problem, Result, RunFile};
use particles::Particles;
use serde::Serialize;
use serde_json::Value;
use viscosities::Viscosities;

use crate::gas::Gas;
use crate::hadrons::List;
use crate::settings::Settings;

#[derive(Serialize)]
struct Summary {
    species: usize,
    #[serde(flatten)]
    viscosities: Option<viscosities::Summary>,
    #[serde(flatten)]
    particles: Option<Value>,
}

/// A δf run that is ready to start.
pub struct Run {
    device: Device,
    settings: Settings,
    list: List,
    gas: Gas,
    /// A run with surfaces has these only if a correction is self-consistent, or if it has a scan.
    viscosities: Option<Viscosities>,
    particles: Option<Particles>,
}

impl Problem for Run {
    fn prepare(file: &RunFile, device: &Device, _cluster: &cluster::Cluster, observer: &dyn Observer) -> Result<Self> {
        let mut settings: Settings = file.parse()?;
        let list = gas::list(file, &mut settings.gas)?;
        let scanned = settings.scan.as_ref().and_then(|scan| scan.temperature.as_ref()?.first().copied());
        let given = settings.gas.temperature.or(scanned).map(Positive::get);
        given
            .map(|temperature| gas::check_units(file, &settings.gas, &list, "gas.temperature", temperature))
            .transpose()?;

        let particles = Particles::prepare(file, device, &mut settings, &list, observer)?;
        let temperature = given.or(particles.as_ref().map(Particles::temperature));
        let temperature = temperature
            .ok_or_else(|| file.error("gas", "`temperature` is missing").fix("add it to [gas], or add a [surface]"))?;
        gas::check_units(file, &settings.gas, &list, "surface", temperature)?;
        let gas = gas::gas(file, &mut settings.gas, &list, temperature)?;

        let is_kinetic =
            settings.scan.is_some() || particles.as_ref().is_none_or(|particles| particles.channels().contains(&true));
        let viscosities =
            is_kinetic.then(|| Viscosities::prepare(file, device, &mut settings, &list, &gas, observer)).transpose()?;
        Ok(Self { device: device.clone(), settings, list, gas, viscosities, particles })
    }

    fn settings(&self) -> impl Serialize {
        &self.settings
    }

    fn solve(self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize> {
        let Self { device, settings, list, gas, viscosities, particles } = self;
        Ok(Summary {
            species: list.species.len(),
            viscosities: viscosities.map(|part| part.solve(&device, &settings, &gas, folder, observer)).transpose()?,
            particles: particles.map(|part| part.solve(&device, &list, &gas, folder, observer)).transpose()?,
        })
    }
}
