//! Particles and their files.
//!
//! | Module | Holds |
//! |---|---|
//! | `units` | what a file's numbers mean |
//! | `gadget_binary` | GADGET's formats 1 and 2 |
//! | `gadget_hdf5` | GADGET's HDF5 format, the one that is written |
//! | `tipsy` | the format of PKDGRAV and ChaNGa |
//! | `binary` | numbers in either byte order |

mod binary;
mod gadget_binary;
mod gadget_hdf5;
mod tipsy;
mod units;

use std::io::Read;
use std::path::{Path, PathBuf};

use job::{Error, Result};
use serde::{Deserialize, Serialize};
pub use units::{Unit, Units};

use crate::gravity::Force;

/// The particles of one type, as GADGET numbers them: 0 is gas, 1 the halo, 2 the disc, 3 the bulge and 4 stars.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Family {
    /// Their IDs.
    pub ids: Vec<u64>,
    /// Their positions.
    pub positions: Vec<[f64; 3]>,
    /// Their velocities.
    pub velocities: Vec<[f64; 3]>,
    /// Their masses.
    pub masses: Vec<f64>,
    /// Their Plummer-equivalent softening lengths. Empty if they are not known.
    pub softening: Vec<f64>,
}

/// All particles at one time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The time, in the unit of length over the unit of velocity.
    pub time: f64,
    /// What the numbers mean.
    pub units: Units,
    /// Whether the file is of a periodic, expanding box.
    pub is_cosmological: bool,
    /// The particles, by type.
    pub families: Vec<Family>,
}

/// What a reader makes of one file: a snapshot or a part of one, and the number of parts.
type Part = (Snapshot, usize);

/// What is wrong with a file.
type Problem = Box<dyn std::error::Error>;

impl Snapshot {
    /// Reads a snapshot in any format that is known. Naming one file of several reads them all.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut whole, parts) = read_part(path)?;
        if parts > 1 {
            whole.families.clear();
            for number in 0..parts {
                let Some(path) = sibling(path, number) else {
                    let cause = format!("it is one of {parts} files, but its name has no number as in snapshot.0.hdf5");
                    return Err(Error::reading(path, cause));
                };
                whole.append(read_part(&path)?.0);
            }
        }
        if let Some(velocity) =
            whole.families.iter().flat_map(|family| &family.velocities).find(|v| !v.iter().all(|v| v.is_finite()))
        {
            return Err(Error::reading(path, format!("a particle has the velocity {velocity:?}")));
        }
        if !whole.time.is_finite() {
            return Err(Error::reading(path, format!("its time is {}", whole.time)));
        }
        Ok(whole)
    }

    /// Writes the snapshot as GADGET HDF5, with the accelerations and potentials if they are given.
    pub fn write(&self, path: &Path, forces: Option<&[Force]>) -> Result<()> {
        job::write_whole(path, |partial| gadget_hdf5::write(self, partial, forces))
    }

    /// The number of particles.
    pub fn len(&self) -> usize {
        self.families.iter().map(|family| family.ids.len()).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One property of all particles, type after type.
    pub fn joined<T: Copy>(&self, property: impl Fn(&Family) -> &Vec<T>) -> Vec<T> {
        self.families.iter().map(|family| &property(family)[..]).collect::<Vec<_>>().concat()
    }

    fn append(&mut self, other: Self) {
        self.families.resize(self.families.len().max(other.families.len()), Family::default());
        for (all, more) in self.families.iter_mut().zip(other.families) {
            all.ids.extend(more.ids);
            all.positions.extend(more.positions);
            all.velocities.extend(more.velocities);
            all.masses.extend(more.masses);
            all.softening.extend(more.softening);
        }
    }
}

fn read_part(path: &Path) -> Result<Part> {
    let read = || -> std::result::Result<Part, Problem> {
        let mut start = vec![];
        std::fs::File::open(path)?.take(32).read_to_end(&mut start)?;
        if start.starts_with(b"\x89HDF") {
            gadget_hdf5::read(path)
        } else if let Some(order) = tipsy::recognise(&start) {
            Ok((tipsy::read(&std::fs::read(path)?, order)?, 1))
        } else if let Some(order) = gadget_binary::recognise(&start) {
            gadget_binary::read(&std::fs::read(path)?, order)
        } else {
            Err("it is not a GADGET HDF5, GADGET binary or tipsy file".into())
        }
    };
    read().map_err(|cause| Error::reading(path, cause))
}

/// `name.K.hdf5` or `name.K` with another number.
fn sibling(path: &Path, number: usize) -> Option<PathBuf> {
    let mut pieces: Vec<String> = path.file_name()?.to_str()?.split('.').map(String::from).collect();
    *pieces.iter_mut().skip(1).rfind(|piece| piece.parse::<usize>().is_ok())? = number.to_string();
    Some(path.with_file_name(pieces.join(".")))
}
