//! Power spectra, halos, profiles and images of a snapshot. Files are written where a name is given.

use std::path::Path;

use device::Device;
use job::{Observer, Result};
use serde_json::{Value, json};

use super::Source;
use crate::analysis::{Halo, HaloSettings, ImageSettings, PowerSettings, ProfileSettings};
use crate::gravity::Bodies;
use crate::snapshot::Export;

/// Records as one list for each of their fields.
fn by_columns(rows: Value) -> Value {
    let (rows, mut columns) = (rows.as_array().cloned().unwrap_or_default(), json!({}));
    for name in rows.first().and_then(Value::as_object).into_iter().flat_map(|row| row.keys()) {
        columns[name] = rows.iter().map(|row| row[name].clone()).collect();
    }
    columns
}

impl Source {
    /// The power spectrum.
    pub fn power(
        &self,
        settings: &PowerSettings,
        output: Option<&Path>,
        device: &Device,
        observer: &dyn Observer,
    ) -> Result<Value> {
        output.map(|path| self.check_output(path)).transpose()?;
        let (snapshot, _) = self.open(observer)?;
        let bodies = Bodies::new(device, &snapshot.positions, &snapshot.masses, &[0.0])?;
        let power = settings.measure(device, &bodies, snapshot.header.box_size)?;
        output.map(|path| power.write(path)).transpose()?;
        let mut summary = by_columns(json!(power.0));
        (summary["shot_noise"], summary["box_size"]) = (json!(power.0[0].shot_noise), json!(snapshot.header.box_size));
        Ok(summary)
    }

    /// The friends-of-friends groups. `sorted` gets the snapshot in the order that the catalogue's offsets point into.
    pub fn halos(
        &self,
        settings: &HaloSettings,
        output: Option<&Path>,
        sorted: Option<&Path>,
        observer: &dyn Observer,
    ) -> Result<Value> {
        let twin = output.map(|path| path.with_extension("0.hdf5"));
        [output, twin.as_deref(), sorted].into_iter().flatten().try_for_each(|path| self.check_output(path))?;
        let (snapshot, _) = self.open(observer)?;
        let (halos, whole) = (settings.find(&snapshot)?, &snapshot.whole());
        output.map(|path| halos.write(whole, path).and_then(|()| halos.write_for_yt(whole, path))).transpose()?;
        sorted
            .map(|path| Export { order: Some(&halos.order(whole)), ..Export::new(&snapshot) }.write(path))
            .transpose()?;
        let column = |property: fn(&Halo) -> f64| halos.list.iter().map(property).collect::<Vec<_>>();
        Ok(json!({
            "groups": halos.list.len(),
            "linking_distance": halos.linking_distance,
            "lengths": halos.lengths(),
            "masses": column(|halo| halo.mass),
            "m200c": column(|halo| halo.m200c),
            "r200c": column(|halo| halo.r200c),
            "vmax": column(|halo| halo.vmax),
        }))
    }

    /// A radial profile.
    pub fn profile(&self, settings: &ProfileSettings, output: Option<&Path>, observer: &dyn Observer) -> Result<Value> {
        output.map(|path| self.check_output(path)).transpose()?;
        let profile = settings.measure(&self.open(observer)?.0)?;
        output.map(|path| profile.write(path)).transpose()?;
        let mut summary = by_columns(json!(profile.shells));
        summary["centre"] = json!(profile.centre);
        Ok(summary)
    }

    /// An image of the projected density.
    pub fn image(&self, settings: &ImageSettings, output: &Path, observer: &dyn Observer) -> Result<Value> {
        let files = [output.with_extension("png"), output.with_extension("hdf5")];
        files.iter().try_for_each(|path| self.check_output(path))?;
        if files[1].exists() && !files[0].exists() {
            let message = format!("the image's numbers would replace {}", files[1].display());
            return Err(job::Error::input(message).fix("name another file with --out"));
        }
        let image = settings.project(&self.open(observer)?.0)?;
        image.write(&files[0])?;
        Ok(json!({ "centre": image.centre, "width": image.width, "pixels": image.pixels, "files": files }))
    }
}
