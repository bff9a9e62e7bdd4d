//! The forces of one snapshot.

use std::path::PathBuf;
use std::time::Instant;

use device::Device;
use job::{Error, Observer, Result};
use serde_json::{Value, json};

use super::Source;
use crate::gravity::{Bodies, External, ForceError, Gravity, Request, Targets};
use crate::settings::GravitySettings;
use crate::snapshot::{Assume, Column, Export, Header, Snapshot};
use crate::system::apply_gravity;

/// The particles on which forces are compared with exact ones.
const SAMPLE: usize = 200;

/// What `nbody forces` is asked for.
#[derive(Clone, Debug)]
pub struct ForceTask {
    /// How forces are summed.
    pub gravity: GravitySettings,
    /// Fixed potentials.
    pub external: Vec<External>,
    /// A file of the points at which forces are wanted, if not at the particles. They are in the snapshot's units.
    pub points: Option<PathBuf>,
    /// The HDF5 file to write.
    pub output: PathBuf,
}

impl Source {
    /// Writes the particles or the points with their accelerations and potentials.
    pub fn forces(&self, mut task: ForceTask, device: &Device, observer: &dyn Observer) -> Result<Value> {
        self.check_output(&task.output)?;
        let (mut snapshot, _) = self.open(observer)?;
        let locate = |error: Error| error.at(self.path.display());
        let options = apply_gravity(&mut task.gravity, &mut snapshot).map_err(|(_, error)| locate(error))?;
        let mut gravity = Gravity::new(device, options)?.with_external(&task.external)?;
        let sources = Bodies::new(device, &snapshot.positions, &snapshot.masses, &snapshot.present_softening())
            .map_err(locate)?;
        snapshot.positions = Default::default();
        let points = match task.points {
            Some(path) => {
                let (points, _) = Snapshot::open(&path, Assume { is_cosmological: Some(false), ..Assume::default() })?;
                Source { path, ..Source::default() }.check_output(&task.output)?;
                let header = Header { counts: points.header.counts.clone(), ..snapshot.header };
                snapshot =
                    Snapshot { header, masses: Column::new(vec![0.0]), softening: Column::new(vec![0.0]), ..points };
                Some(Bodies::of(device, &snapshot)?)
            }
            None => None,
        };
        let request =
            Request { targets: points.as_ref().map_or(Targets::All, Targets::Points), ..Request::mutual(&sources) };

        let (start, mut forces) = (Instant::now(), gravity.allocate(snapshot.len())?);
        gravity.compute(request, &mut forces)?;
        device.finish()?;
        let seconds = start.elapsed().as_secs_f64();
        gravity.release()?;
        let force_error = ForceError::report(&gravity.sample_errors(request, &[&forces], SAMPLE)?, &options, observer);
        let snapshot = Snapshot { positions: points.as_ref().unwrap_or(&sources).positions()?, ..snapshot };
        let export = Export { forces: Some(&forces), ..Export::new(&snapshot) };
        export.remarks()?.iter().for_each(|remark| observer.note(remark));
        export.write(&task.output)?;

        let mut summary = json!({ "particles": snapshot.len(), "G": options.g, "method": options.method });
        if points.is_none() && task.external.is_empty() {
            let energies =
                forces.read()?.into_iter().enumerate().map(|(i, force)| snapshot.masses.at(i) * force.potential);
            summary["potential_energy"] = json!(0.5 * energies.sum::<f64>());
        }
        gravity.design().inspect(|design| summary["mesh"] = json!(design));
        (summary["force_error"], summary["device"], summary["seconds"]) =
            (json!(force_error), json!(device.name()), json!(seconds));
        Ok(summary)
    }
}
