//! Whole runs, from run files.

mod data;
mod files;
mod properties;
mod ranks;
mod situations;

use std::path::Path;

use device::Device;
use job::{Destination, Result, RunFile, Stage};
use serde_json::Value;
use triskele_deltaf::Run;

/// A folder with input files, in which runs write.
struct Bench(tempfile::TempDir);

impl Bench {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("run [1] ").tempdir().unwrap())
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    /// Runs `text`, and returns the summary with the run's folder under `folder`.
    fn run(&self, text: &str) -> Result<Value> {
        let file = RunFile::new(&self.0.path().join("run.toml"), format!("problem = 'deltaf'\n{text}"), &[])?;
        let mut outcome =
            job::run::<Run>(&file, &Destination::Numbered(self.0.path().join("out")), Stage::alone(&Device::cpu()))?;
        outcome.summary["folder"] = outcome.folder.to_str().into();
        Ok(outcome.summary)
    }

    /// The run must be refused as bad input, for this cause.
    #[track_caller]
    fn refuses(&self, text: &str, cause: &str) {
        let error = self.run(text).unwrap_err();
        assert!(error.kind == job::Kind::Input && error.to_string().contains(cause), "{error}");
    }
}

fn read(summary: &Value, name: &str) -> String {
    std::fs::read_to_string(Path::new(summary["folder"].as_str().unwrap()).join(name)).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((number(found) / expected - 1.0).abs() < tolerance, "{found} against {expected}");
}

/// Quick spectra with Grad's corrections, of the file that follows.
const GRAD: &str = "correction = { shear = 'grad', bulk = 'grad' }\nspectra = { pdg = [211, 2212], pt = [0.5, 1.5], decays = false }\nsurface.file = ";

/// MUSIC's 34 columns for a ring of cells at T = 0.15 GeV, whose flow has this anisotropy about this axis.
fn ring(anisotropy: f64, axis: f64) -> Vec<[f64; 34]> {
    let cell = |n: u32| {
        let (sin, cos) = (f64::from(n) * std::f64::consts::TAU / 12.0).sin_cos();
        let [a, b] = [0.5 * (1.0 + anisotropy) * cos, 0.5 * (1.0 - anisotropy) * sin];
        let [ux, uy] = [a * axis.cos() - b * axis.sin(), a * axis.sin() + b * axis.cos()];
        let (u, mut row) = ([(1.0 + ux * ux + uy * uy).sqrt(), ux, uy], [0.0; 34]);
        row[..14].copy_from_slice(&[
            6.0,
            4.0 * cos,
            4.0 * sin,
            0.0,
            2.0,
            -ux,
            -uy,
            0.0,
            u[0],
            ux,
            uy,
            0.0,
            1.2,
            0.15 / 0.19733,
        ]);
        // π is 0.02 in the transverse plane of the rest frame, and −0.04 along the beam.
        let plane = |a: usize, b: usize| 0.02 * (u[a] * u[b] + f64::from(a == b) * if a == 0 { -1.0 } else { 1.0 });
        row[17..29].copy_from_slice(&[
            1.85,
            plane(0, 0),
            plane(0, 1),
            plane(0, 2),
            0.0,
            plane(1, 1),
            plane(1, 2),
            0.0,
            plane(2, 2),
            0.0,
            -0.04,
            -0.01,
        ]);
        row
    };
    (0..12).map(cell).collect()
}

fn text<const N: usize>(rows: &[[f64; N]], columns: impl Iterator<Item = usize> + Clone) -> String {
    rows.iter().map(|row| columns.clone().map(|k| format!("{:.12e} ", row[k])).collect::<String>() + "\n").collect()
}
