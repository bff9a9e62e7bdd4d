//! A random share of the particles of a large HDF5 snapshot, read a few at a time. It serves for an image.

use std::path::PathBuf;

use job::Result;
use job::random::Stream;
use nbody::snapshot::{Family, Header, Snapshot, Units};
use rust_hdf5::{H5File, Hdf5Error};

use super::outputs::from_hdf5;

/// The rows that are read at a time.
const ROWS: u64 = 1 << 15;

/// Adds about this `share` of one file's particles, each with the mass of those that it stands for.
fn add(file: &H5File, share: f64, random: &mut Stream, kept: &mut Family) -> std::result::Result<(), Hdf5Error> {
    for kind in 0..6 {
        let [positions, masses] = ["Coordinates", "Masses"].map(|name| file.dataset(&format!("PartType{kind}/{name}")));
        let Ok(positions) = positions else { continue };
        let (masses, count) = (masses?, positions.shape()?.first().copied().unwrap_or(0));
        for first in (0..count).step_by(ROWS as usize) {
            let rows = ROWS.min(count - first);
            let positions = positions.read_numeric_slice_as::<f64>(&[first, 0], &[rows, 3])?;
            let particles = positions.as_chunks().0.iter().zip(masses.read_numeric_slice_as::<f64>(&[first], &[rows])?);
            for (&position, mass) in particles.filter(|_| random.uniform() < share) {
                kept.positions.push(position);
                kept.masses.push(mass / share);
            }
        }
    }
    Ok(())
}

/// The positions and masses of about this `share` of the particles in `files`, which a run has written.
pub(super) fn read(files: &[PathBuf], share: f64) -> Result<Snapshot<'static>> {
    let (mut kept, mut random, mut side) = (Family::default(), Stream::new(0, 0), None);
    for path in files {
        side = from_hdf5(path, |file| {
            add(file, share, &mut random, &mut kept)?;
            file.root_group().group("Header")?.attr("BoxSize")?.read_numeric_as::<f64>()
        })?;
    }
    kept.ids = (0..kept.masses.len() as u64).collect();
    let box_size = side.and_then(|side| side.first().copied()).filter(|&side| side > 0.0);
    Ok(Snapshot::new(Header { box_size, ..Header::isolated(Units::SCALE_FREE) }, vec![kept]))
}
