//! Describing and converting snapshots.

use std::path::Path;

use job::{Observer, Result};
use serde_json::{Value, json};

use super::Source;
use crate::gravity::Span;
use crate::snapshot::{Column, Export, Format, Snapshot};

/// The smallest and the largest of some numbers, or the one that they all are.
fn bounds(values: impl Iterator<Item = f64>) -> Value {
    let (low, high) = values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (low.min(x), high.max(x)));
    if low == high { json!(low) } else { json!([low, high]) }
}

fn describe_type(snapshot: &Snapshot, range: std::ops::Range<usize>) -> Value {
    let ids = || range.clone().map(|i| snapshot.ids.at(i));
    let softening = range.clone().map(|i| snapshot.softening.at(i));
    let is_softened = softening.clone().all(|length| length != Column::UNKNOWN);
    json!({
        "particles": range.len(),
        "mass": bounds(range.clone().map(|i| snapshot.masses.at(i))),
        "softening": if is_softened { bounds(softening) } else { json!("not given") },
        "ids": [ids().min(), ids().max()],
    })
}

impl Source {
    /// What the snapshot holds. Velocities are peculiar, whatever the format stores.
    pub fn info(&self, observer: &dyn Observer) -> Result<Value> {
        let (snapshot, provenance) = self.open(observer)?;
        let (header, span) = (&snapshot.header, Span::of(&snapshot.positions));
        let mut summary = json!({
            "format": provenance.format,
            "files": provenance.files,
            "particles": snapshot.len(),
            "time": header.time,
            "cosmological": header.cosmology.is_some(),
            "units": header.units.to_string(),
            "G": header.units.g,
            "total_mass": snapshot.total_mass(),
        });
        header.box_size.inspect(|side| summary["box_size"] = json!(side));
        if let Some(cosmology) = header.cosmology {
            (summary["redshift"], summary["cosmology"]) = (json!(1.0 / header.time - 1.0), json!(cosmology));
            summary["cosmology"]["h"] = json!(header.units.hubble);
            summary["omega_of_particles"] = json!(snapshot.omega_of_particles());
        }
        if !snapshot.is_empty() {
            let squares = snapshot.velocities.iter().flatten().map(|v| v * v).sum::<f64>();
            summary["rms_velocity"] = json!((squares / snapshot.len() as f64).sqrt());
            (summary["lowest_corner"], summary["highest_corner"]) = (json!(span.low), json!(span.high));
        }
        for (kind, range) in header.types() {
            summary[format!("type{kind}")] = describe_type(&snapshot, range);
            let cap = header.softening_caps.get(kind).filter(|cap| cap.is_finite());
            cap.inspect(|cap| summary[format!("type{kind}")]["softening_cap"] = json!(cap));
        }
        Ok(summary)
    }

    /// Writes the snapshot in another format.
    pub fn convert(&self, output: &Path, format: Format, files: usize, observer: &dyn Observer) -> Result<Value> {
        let (snapshot, _) = self.open(observer)?;
        let export = Export { format, files, ..Export::new(&snapshot) };
        let mut remarks = export.remarks()?;
        export.paths(output).iter().try_for_each(|path| self.check_output(path))?;
        remarks.push("only IDs, positions, velocities, masses and softening lengths are carried over".into());
        remarks.iter().for_each(|remark| observer.note(remark));
        Ok(json!({ "particles": snapshot.len(), "format": format, "files": export.write(output)?, "remarks": remarks }))
    }
}
