//! A δf run.
//!
//! | Module | Holds |
//! |---|---|
//! | `gas`, `surfaces`, `sampling`, `observables` | from the tables of the run file to what they describe |
//! | `viscosities` | viscosities and tables of χ |
//! | `particles`, `conversion` | from surfaces to spectra and events |
//! | `course`, `ledger` | checkpoints, and the meetings of ranks |
//! | `cost` | memory, disk and time |
//! | `report` | spectra and flow in the run folder and the summary |
//! | `standalone` | the gas and events in memory |

mod conversion;
mod cost;
mod course;
mod gas;
mod ledger;
mod observables;
mod particles;
mod report;
mod sampling;
mod standalone;
mod surfaces;
mod viscosities;

use std::time::Instant;

use cluster::Cluster;
use course::{Course, Inputs};
use device::Device;
use job::number::Positive;
use job::{Folder, Needs, Observer, Problem, Result, RunFile};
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
    cluster: Cluster,
    settings: Settings,
    list: List,
    gas: Gas,
    /// A run with surfaces has these only if a correction is self-consistent, or if it has a scan.
    viscosities: Option<Viscosities>,
    particles: Option<Particles>,
    /// The seconds that it took to read and check all this.
    prepared: f64,
}

impl Problem for Run {
    fn prepare(file: &RunFile, device: &Device, cluster: &Cluster, observer: &dyn Observer) -> Result<Self> {
        let (begun, mut settings): (_, Settings) = (Instant::now(), file.parse()?);
        let list = gas::list(file, &mut settings.gas)?;
        let scanned = settings.scan.as_ref().and_then(|scan| scan.temperature.as_ref()?.first().copied());
        let given = settings.gas.temperature.or(scanned).map(Positive::get);
        given
            .map(|temperature| gas::check_units(file, &settings.gas, &list, "gas.temperature", temperature))
            .transpose()?;

        let particles = Particles::prepare(file, device, cluster, &mut settings, &list, observer)?;
        let temperature = given.or(particles.as_ref().map(Particles::temperature));
        let temperature = temperature
            .ok_or_else(|| file.error("gas", "`temperature` is missing").fix("add it to [gas], or add a [surface]"))?;
        gas::check_units(file, &settings.gas, &list, "surface", temperature)?;
        let gas = gas::gas(file, &mut settings.gas, &list, temperature)?;

        let is_kinetic =
            settings.scan.is_some() || particles.as_ref().is_none_or(|particles| particles.channels().contains(&true));
        let viscosities =
            is_kinetic.then(|| Viscosities::prepare(file, device, &mut settings, &list, &gas, observer)).transpose()?;
        let (device, cluster, prepared) = (device.clone(), cluster.clone(), begun.elapsed().as_secs_f64());
        Ok(Self { device, cluster, settings, list, gas, viscosities, particles, prepared })
    }

    fn settings(&self) -> impl Serialize {
        &self.settings
    }

    fn needs(&self) -> Option<Needs> {
        Some(self.room())
    }

    fn forecast(&self, ranks: usize) -> Result<impl Serialize> {
        self.time(ranks)
    }

    fn solve(self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize> {
        let Self { device, cluster, settings, list, gas, viscosities, particles, .. } = &self;
        let inputs = Inputs::new(settings, particles.iter().flat_map(|part| part.surfaces.digests()))?;
        let mut course = Course::new(folder, observer, cluster, inputs)?;
        viscosities.iter().try_for_each(|part| folder.timed("viscosities", || part.solve(device, gas, &mut course)))?;
        let table = particles.as_ref().map(|part| part.solve(device, list, gas, &mut course)).transpose()?.flatten();
        course.save(|_| Ok(()))?;
        if !cluster.is_root() {
            return Ok(None);
        }
        Ok(Some(Summary {
            species: list.species.len(),
            viscosities: viscosities.as_ref().map(|part| part.summary(gas, &course.saved)),
            particles: particles.as_ref().map(|part| part.summary(table.as_ref(), &course)).transpose()?,
        }))
    }
}
