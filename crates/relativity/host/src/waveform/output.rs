//! What a run has written, read back. The run may still be going, or have been killed.

use std::path::{Path, PathBuf};

use job::table::Numbers;
use job::{Error, Result, read_text, read_whole_lines};
use num_complex::Complex64;

use super::{Series, mode_index};
use crate::run::Start;

/// The folder of a run with holes.
#[derive(Clone, Debug)]
pub struct RunFolder {
    /// Where it is.
    pub path: PathBuf,
    /// What was known before the run.
    pub start: Start,
}

/// r ψ₄ on one sphere.
#[derive(Clone, Debug)]
pub struct Sphere {
    /// The coordinate radius r.
    pub radius: f64,
    /// The modes from l = 2 on, with m rising within each l.
    pub modes: Vec<Series>,
}

impl Sphere {
    /// The m of the loudest mode with l = 2 and m ≥ 0.
    pub fn main_order(&self) -> i32 {
        let power = |m: i32| self.modes[mode_index(2, m)].values.iter().map(Complex64::norm_sqr).sum::<f64>();
        (0..=2).max_by(|&a, &b| power(a).total_cmp(&power(b))).unwrap_or(2)
    }
}

impl RunFolder {
    /// Opens a run folder.
    pub fn open(path: &Path) -> Result<Self> {
        let file = path.join("initial.json");
        let text =
            read_text(&file).map_err(|error| error.fix("name the folder of a relativity run with black holes"))?;
        Ok(Self {
            path: path.into(),
            start: serde_json::from_str(&text).map_err(|cause| Error::reading(&file, cause))?,
        })
    }

    /// One of the tables, without a last line that is still being written. It must have at least `width` columns.
    pub fn table(&self, name: &str, width: usize) -> Result<Numbers> {
        let path = self.path.join(name);
        let table = Numbers::parse(&path, &read_whole_lines(&path)?)?;
        if table.width < width {
            Err(Error::reading(&path, format!("it has fewer than {width} columns")))
        } else {
            Ok(table)
        }
    }

    /// The spheres, from the smallest to the largest.
    pub fn spheres(&self) -> Result<Vec<Sphere>> {
        if !self.path.join("psi4.csv").exists() {
            let message = format!("the run in {} has no spheres", self.path.display());
            return Err(Error::input(message).fix("set `radii` in [waves], and let the waves reach them"));
        }
        let table = self.table("psi4.csv", 12)?;
        let rows: Vec<&[f64]> = table.rows().collect();
        let count = rows.iter().take_while(|row| row[0] == rows[0][0]).count();
        let times: Vec<&[&[f64]]> = rows.chunks_exact(count).collect();
        let step = times.get(1).ok_or_else(|| table.error(0, "the run has taken no step"))?[0][0] - rows[0][0];
        if step <= 0.0 {
            return Err(table.error(count, "the time must rise from step to step"));
        }
        let is_astray = |n: &usize| {
            (rows[*n][0] - rows[0][0] - (n / count) as f64 * step).abs() > 1e-6 * step
                || rows[*n][1] != rows[n % count][1]
        };
        if let Some(row) = (0..rows.len()).find(is_astray) {
            return Err(table.error(row, "a row is missing before this one, or this one is out of place"));
        }
        let sphere = |n: usize| {
            let radius = rows[n][1];
            let values = |mode: usize| {
                times.iter().map(|rows| radius * Complex64::new(rows[n][2 * mode], rows[n][2 * mode + 1])).collect()
            };
            Sphere {
                radius,
                modes: (1..table.width / 2)
                    .map(|mode| Series { start: rows[0][0], step, values: values(mode) })
                    .collect(),
            }
        };
        Ok((0..count).map(sphere).collect())
    }
}
