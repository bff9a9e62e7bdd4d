//! Writing a snapshot. Particles go out a few at a time, so writing takes little memory.

use std::ops::Range;
use std::path::{Path, PathBuf};

use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::feed::Feed;
use super::{Column, Conversion, Order, Portion, Snapshot, gadget_binary, gadget_hdf5, tipsy};
use crate::gravity::Forces;
use crate::ranks::{Relay, Together};

/// A format that can be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// GADGET's HDF5 format, in 64 bits.
    #[default]
    Hdf5,
    /// GADGET's format 1, in 32 bits.
    Gadget,
    /// Standard tipsy, which is big-endian.
    Tipsy,
}

impl Format {
    /// The usual end of a file's name.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Hdf5 => "hdf5",
            Self::Gadget => "dat",
            Self::Tipsy => "std",
        }
    }

    /// The format that the end of a file's name stands for.
    pub fn of_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "hdf5" | "h5" | "hdf" => Some(Self::Hdf5),
            "dat" | "gadget" | "gdt" => Some(Self::Gadget),
            "std" | "tipsy" | "tbin" => Some(Self::Tipsy),
            _ => None,
        }
    }
}

/// A snapshot on its way to files. The ranks share the files among them, and each writes its own whole.
#[derive(Clone)]
pub struct Export<'a> {
    /// The particles.
    pub portion: Portion<'a>,
    /// The format.
    pub format: Format,
    /// The number of files.
    pub files: usize,
    /// The order of the particles in the files, if it is not their own.
    pub order: Option<&'a Order>,
    /// The accelerations and potentials, which only HDF5 holds, and only from a single rank.
    pub forces: Option<&'a Forces>,
}

impl<'a> Export<'a> {
    /// The most files of one snapshot.
    pub const MOST_FILES: usize = 4096;

    /// One HDF5 file.
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self::of(snapshot.whole())
    }

    /// The same from all ranks.
    pub fn of(portion: Portion<'a>) -> Self {
        Self { portion, format: Format::Hdf5, files: 1, order: None, forces: None }
    }

    /// From the snapshot's units to those of the format.
    pub(crate) fn conversion(&self) -> Conversion {
        let header = &self.portion.own.header;
        match self.format {
            Format::Hdf5 => Conversion::for_hdf5(header),
            Format::Gadget => Conversion::to_gadget(header),
            Format::Tipsy => tipsy::conversion(header),
        }
    }

    /// The places of each type's particles in one file.
    pub(super) fn shares(&self, file: usize) -> Vec<Range<usize>> {
        let share = |all: Range<usize>| [file, file + 1].map(|n| all.start + (all.len() * n).div_ceil(self.files));
        (0..self.portion.counts().len())
            .map(|kind| share(self.portion.range(kind)))
            .map(|[start, end]| start..end)
            .collect()
    }

    /// How the units change and what the format cannot hold, in words. It is an error if it cannot be written at all.
    pub fn remarks(&self) -> Result<Vec<String>> {
        let (snapshot, header) = (&self.portion.own, &self.portion.own.header);
        if !(1..=Self::MOST_FILES).contains(&self.files) || (self.format == Format::Tipsy && self.files > 1) {
            return Err(Error::input(format!("a snapshot is from 1 to {} files, and in tipsy one", Self::MOST_FILES)));
        }
        if self.format == Format::Tipsy && self.portion.total() > i32::MAX as usize {
            return Err(Error::input("tipsy cannot count this many particles").fix("use HDF5"));
        }
        let is_short = |x: &f64| f64::from(*x as f32) == *x;
        let numbers = || snapshot.positions.iter().chain(&*snapshot.velocities).flatten();
        let has_softening = snapshot.softening.iter().any(|&length| length != Column::UNKNOWN);
        let is_lcdm =
            header.cosmology.is_none_or(|model| (model.w0, model.wa, model.omega_radiation) == (-1.0, 0.0, 0.0));
        let is_static_box = header.box_size.is_some() && header.cosmology.is_none();
        let lost = match self.format {
            Format::Hdf5 => vec![],
            Format::Gadget => {
                gadget_binary::check(self).map_err(|cause| Error::input(cause).fix("use more files, or HDF5"))?;
                vec![
                    (has_softening, "the softening lengths"),
                    (!is_lcdm, "radiation, w0 and wa"),
                    (is_static_box, "that the box is periodic"),
                ]
            }
            Format::Tipsy => vec![
                (
                    (0..snapshot.len()).any(|i| snapshot.ids.at(i) != self.portion.serials.at(i))
                        || self.order.is_some(),
                    "the IDs",
                ),
                (
                    header.types().any(|(kind, _)| ![0, 1, 4].contains(&kind)),
                    "the types other than 0, 1 and 4, which become dark matter",
                ),
                (header.units.scale.is_some(), "the units"),
                (header.cosmology.is_some(), "the cosmological parameters"),
                (is_static_box, "the box"),
                (!header.softening_caps.is_empty(), "the caps on the softening"),
                (snapshot.softening.contains(&Column::UNKNOWN), "that a softening length is unknown, which becomes 0"),
            ],
        };
        let is_rounded = self.format != Format::Hdf5 && !numbers().all(is_short);
        let lost = lost
            .into_iter()
            .chain([(is_rounded, "more than 7 digits")])
            .filter(|&(is_lost, _)| self.portion.cluster.any(is_lost));
        let name = if self.format == Format::Tipsy { "tipsy" } else { "GADGET's format 1" };
        let to = self.conversion();
        let [length, mass, velocity] = to.factors.map(|factor| factor as f32);
        let units = if self.format == Format::Tipsy { "tipsy's units" } else { "kpc, 1e10 Msun and km/s" };
        let change = format!(
            "snapshots are in {units}: lengths are multiplied by {length}, masses by {mass} and velocities by {velocity}"
        );
        let change = (to.factors != [1.0; 3]).then_some(change);
        Ok(change.into_iter().chain(lost.map(|(_, what)| format!("{name} cannot hold {what}"))).collect())
    }

    /// The names of the files: `path` itself, or `name.K.hdf5` or `name.K` if there are several.
    pub fn paths(&self, path: &Path) -> Vec<PathBuf> {
        let numbered = |file: usize| match path.extension().filter(|_| self.format == Format::Hdf5) {
            Some(end) => path.with_extension(format!("{file}.{}", end.display())),
            None => PathBuf::from(format!("{}.{file}", path.display())),
        };
        if self.files == 1 { vec![path.into()] } else { (0..self.files).map(numbered).collect() }
    }

    /// Writes the files, each whole or not at all, and returns their names.
    pub fn write(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let (paths, cluster, own) = (self.paths(path), &self.portion.cluster, |places| self.rows(places));
        let feed = &Feed::new(self, Relay { cluster, own: &own });
        for file in cluster.share(cluster.rank(), self.files) {
            job::write_whole(&paths[file], |partial| match self.format {
                Format::Hdf5 => gadget_hdf5::write(feed, file, partial),
                Format::Gadget => gadget_binary::write(feed, file, partial),
                Format::Tipsy => tipsy::write(feed, partial),
            })?;
        }
        feed.relay.finish();
        Ok(paths)
    }
}

impl Snapshot<'_> {
    /// Writes the snapshot as one GADGET HDF5 file.
    pub fn write(&self, path: &Path) -> Result<()> {
        Export::new(self).write(path).map(drop)
    }
}
