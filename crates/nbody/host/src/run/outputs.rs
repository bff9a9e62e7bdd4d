//! What a run writes at its output times.

use std::path::Path;

use job::number::Count;
use job::{Observer, Result, RunFile};
use serde::{Deserialize, Serialize};

use super::Run;
use crate::settings::{Output, Settings};
use crate::snapshot::{Export, Format, Portion};

/// The files of a run, by kind. Each list has one for every output time.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Files {
    snapshots: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    power_spectra: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    catalogues: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    profiles: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<String>,
}

impl Output {
    /// The files of a snapshot that this many ranks write.
    fn files_for(&self, ranks: usize) -> usize {
        let usual = if self.format == Format::Tipsy { 1 } else { ranks.min(Export::MOST_FILES) };
        self.files.map_or(usual, |files| files.0)
    }

    fn export<'a>(&self, portion: &'a Portion) -> Export<'a> {
        Export { format: self.format, files: self.files_for(portion.cluster.size()), ..Export::of(portion.borrowed()) }
    }
}

/// Refuses what could not be written or measured later, and settles the number of files.
pub(super) fn check(file: &RunFile, settings: &mut Settings, portion: &Portion, observer: &dyn Observer) -> Result<()> {
    settings.output.files = Some(Count(settings.output.files_for(portion.cluster.size())));
    let (analysis, export) = (&settings.analysis, settings.output.export(portion));
    for (key, verdict) in [
        ("analysis.power", analysis.power.as_ref().map(|power| power.check(portion.own.header.box_size).map(drop))),
        ("analysis.halos", analysis.halos.as_ref().map(|halos| halos.check(portion).map(drop))),
        ("analysis.profile", analysis.profile.as_ref().map(|profile| profile.check(portion))),
        ("analysis.image", analysis.image.as_ref().map(|image| image.check(portion))),
    ] {
        verdict.transpose().map_err(|error| file.locate(key, error))?;
    }
    let remarks = export.remarks().map_err(|error| file.locate("output", error))?;
    remarks.iter().filter(|_| settings.output.snapshots).for_each(|remark| observer.note(remark));
    Ok(())
}

impl Run {
    /// Writes and measures the particles at output time number `number`.
    pub(super) fn write_outputs(&mut self, folder: &Path, number: usize, files: &mut Files) -> Result<()> {
        self.simulation.release()?;
        let (Self { settings, simulation, .. }, analysis) = (&*self, &self.settings.analysis);
        let portion = &simulation.portion()?;
        let named = |list: &mut Vec<String>, stem: &str, extension: &str| {
            list.push(format!("{stem}_{number:03}.{extension}"));
            folder.join(&list[list.len() - 1])
        };
        let (halos, export) = (
            analysis.halos.as_ref().map(|halos| halos.find_together(portion)).transpose()?,
            settings.output.export(portion),
        );
        if settings.output.snapshots {
            let order = halos.as_ref().map(|halos| halos.order(portion));
            let path = named(&mut vec![], "snapshot", export.format.extension());
            let paths = Export { order: order.as_ref(), ..export.clone() }.write(&path)?;
            files.snapshots.extend(paths[0].file_name().map(|name| name.display().to_string()));
        }
        if let Some(halos) = halos {
            let path = named(&mut files.catalogues, "fof_subhalo_tab", "hdf5");
            halos.write(portion, &path)?;
            halos.write_for_yt(portion, &path)?;
            // pynbody gives the catalogue the ending that it was given for the snapshot, which for several files is none.
            if export.files > 1 {
                halos.write(portion, &path.with_extension(""))?;
            }
        }
        let box_size = portion.own.header.box_size;
        let power = analysis
            .power
            .as_ref()
            .map(|power| power.measure(&self.device, simulation.bodies(), box_size))
            .transpose()?;
        let profile = analysis.profile.as_ref().map(|profile| profile.measure_together(portion)).transpose()?;
        let image = analysis.image.as_ref().map(|image| image.project_together(portion)).transpose()?;
        if portion.cluster.is_root() {
            power.map(|power| power.write(&named(&mut files.power_spectra, "power", "csv"))).transpose()?;
            profile.map(|profile| profile.write(&named(&mut files.profiles, "profile", "csv"))).transpose()?;
            image.map(|image| image.write(&named(&mut files.images, "image", "png"))).transpose()?;
        }
        Ok(())
    }
}
