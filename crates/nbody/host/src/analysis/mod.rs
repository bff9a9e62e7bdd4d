//! What is measured on a snapshot. Results are in the snapshot's units, and comoving where it is. On several
//! ranks each takes its [`Portion`], and only the root's results are complete.
//!
//! | Module | Holds |
//! |---|---|
//! | `power` | the power spectrum |
//! | `search` | a tree for finding neighbours |
//! | `friends` | linking friends of friends |
//! | `survey` | the properties of groups |
//! | `halos`, `catalogue` | their list, and its file |
//! | `profile` | radial profiles |
//! | `image` | projected density |

mod catalogue;
mod friends;
mod halos;
mod image;
mod power;
mod profile;
mod search;
mod survey;

use std::path::Path;

pub use halos::{Halo, HaloSettings, Halos};
pub use image::{Axis, Image, ImageSettings};
use job::number::Count;
use job::{Error, Result};
pub use power::{Assignment, Band, Power, PowerSettings};
pub use profile::{Profile, ProfileSettings, Shell};
use serde::Serialize;

use crate::snapshot::Portion;

/// The vector from one point to the nearest image of another.
fn separation(box_size: Option<f64>, from: [f64; 3], to: [f64; 3]) -> [f64; 3] {
    let nearest = |x: f64, side: f64| if x.abs() <= 0.5 * side { x } else { x - side * (x / side).round() };
    std::array::from_fn(|k| box_size.map_or(to[k] - from[k], |side| nearest(to[k] - from[k], side)))
}

fn norm2(x: [f64; 3]) -> f64 {
    x[0] * x[0] + x[1] * x[1] + x[2] * x[2]
}

/// The types that are named, or all if none is.
fn chosen(portion: &Portion, types: &[Count]) -> Result<Vec<usize>> {
    if let Some(Count(kind)) = types.iter().find(|kind| portion.range(kind.0).is_empty()) {
        return Err(Error::input(format!("there are no particles of type {kind}")));
    }
    Ok(portion.kinds().filter(|&kind| types.is_empty() || types.contains(&Count(kind))).collect())
}

/// Writes records as a CSV file, with the names of their fields in the first line.
fn write_csv(path: &Path, rows: &[impl Serialize]) -> Result<()> {
    job::write_whole(path, |partial| {
        let mut writer = csv::Writer::from_path(partial)?;
        rows.iter().try_for_each(|row| writer.serialize(row))?;
        Ok(writer.flush()?)
    })
}
