//! The formats of events.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use rust_hdf5::{H5Dataset, H5File, H5Type};
use serde::{Deserialize, Serialize};

use super::Totals;
use crate::hadrons::{List, Particle};

/// The version of the layout of the HDF5 file.
const HDF5_FORMAT: i32 = 1;

/// About this many rows of an HDF5 file are written at a time.
const ROWS: usize = 1 << 13;

/// A format for events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// What SMASH reads.
    #[serde(alias = "OSCAR2013")]
    Oscar2013,
    /// What UrQMD reads through `osc2u`.
    #[serde(alias = "OSCAR1997A")]
    Oscar1997a,
    /// Columns of all particles, and the row at which each event starts.
    #[serde(alias = "HDF5")]
    Hdf5,
}

impl Format {
    /// The extension of its files.
    pub fn extension(self) -> &'static str {
        if self == Self::Hdf5 { "hdf5" } else { "oscar" }
    }

    /// About the most bytes on the disk for an event, and for each of its particles.
    pub(crate) fn bytes(self) -> [f64; 2] {
        match self {
            Self::Oscar2013 => [60.0, 170.0],
            Self::Oscar1997a => [43.0, 257.0],
            Self::Hdf5 => [16.0, (size_of::<Particle>() + 88) as f64],
        }
    }

    /// How many times the bytes of a growing file are written or read.
    pub(crate) fn passes(self) -> f64 {
        if self == Self::Hdf5 { 2.0 } else { 1.0 }
    }

    pub(super) fn header(self) -> String {
        match self {
            Self::Oscar2013 => {
                let columns = "#!OSCAR2013 particle_lists t x y z mass p0 px py pz pdg ID charge";
                format!(
                    "{columns}\n# Units: fm fm fm fm GeV GeV GeV GeV GeV none none e\n# Triskele {}\n",
                    job::VERSION
                )
            }
            Self::Oscar1997a => {
                // A surface does not say what collided. The format needs nuclei and an energy, which no cascade uses.
                let system = "(197,    79)+(197,    79)  eqsp  0.1000E+03         1";
                format!("OSC1997A\nfinal_id_p_x\nTriskele  {:>8}  {system}\n", job::VERSION)
            }
            Self::Hdf5 => String::new(),
        }
    }

    /// An event's bytes in a growing file. An HDF5 file would not outlive a kill, so that is made from plain records
    /// at the end.
    pub(super) fn encode(
        self,
        list: &List,
        number: usize,
        particles: &[Particle],
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        match self {
            Self::Oscar2013 => oscar2013(list, number, particles, out),
            Self::Oscar1997a => oscar1997a(list, number, particles, out),
            Self::Hdf5 => {
                out.write_all(&particles.len().to_le_bytes()).and(out.write_all(bytemuck::cast_slice(particles)))
            }
        }
    }
}

fn oscar2013(list: &List, number: usize, particles: &[Particle], text: &mut Vec<u8>) -> io::Result<()> {
    let mut digits = ryu::Buffer::new();
    writeln!(text, "# event {number} out {}", particles.len())?;
    for (id, particle) in particles.iter().enumerate() {
        for value in particle.position.into_iter().chain([particle.mass]).chain(particle.momentum) {
            text.extend_from_slice(digits.format(value).as_bytes());
            text.push(b' ');
        }
        let (pdg, charge) = list.identify(particle);
        writeln!(text, "{pdg} {id} {charge}")?;
    }
    writeln!(text, "# event {number} end 0 impact 0.000")
}

/// The columns have the fixed widths of iSS's, which Fortran readers rely on.
fn oscar1997a(list: &List, number: usize, particles: &[Particle], text: &mut Vec<u8>) -> io::Result<()> {
    writeln!(text, "{:10}  {:10}  {:8.3}  {:8.3}", number + 1, particles.len(), 0.0, 0.0)?;
    for (id, particle @ &Particle { mass, momentum: [energy, px, py, pz], position: [t, x, y, z], .. }) in
        (1..).zip(particles)
    {
        write!(text, "{id:10}  {:10}", list.identify(particle).0)?;
        [px, py, pz, energy, mass, x, y, z, t].iter().try_for_each(|value| write!(text, "  {value:24.16e}"))?;
        text.push(b'\n');
    }
    Ok(())
}

/// Writes rows of `N` numbers from row `first` on.
fn put<T: H5Type, const N: usize>(
    dataset: &H5Dataset,
    first: usize,
    rows: impl Iterator<Item = [T; N]>,
) -> rust_hdf5::Result<()> {
    let (rows, rank): (Vec<[T; N]>, _) = (rows.collect(), N.min(2));
    if rows.is_empty() {
        return Ok(());
    }
    dataset.write_slice(&[first as u64, 0][..rank], &[rows.len() as u64, N as u64][..rank], rows.as_flattened())
}

/// Makes the HDF5 file at `path` from the file of `records`.
pub(super) fn hdf5(list: &List, records: &Path, totals: Totals, path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let (mut records, file) = (BufReader::new(File::open(records)?), H5File::options().no_locking().create(path)?);
    file.root_group().set_attr_numeric("TriskeleFormat", &HDF5_FORMAT)?;
    {
        let integers = |name: &str, rows: usize| file.new_dataset::<i64>().shape([rows as u64]).create(name);
        let reals = |name: &str, shape: &[u64]| file.new_dataset::<f64>().shape(shape).create(name);
        let (starts, rows) = (integers("event_start", totals.events + 1)?, totals.particles);
        let (pdg, charge, mass) = (integers("pdg", rows)?, integers("charge", rows)?, reals("mass", &[rows as u64])?);
        let (momentum, position) = (reals("momentum", &[rows as u64, 4])?, reals("position", &[rows as u64, 4])?);
        let (mut particles, mut ends, mut first) = (Vec::<Particle>::new(), vec![[0]], 0);
        for event in 1..=totals.events {
            let (mut count, before) = (0_usize.to_le_bytes(), particles.len());
            records.read_exact(&mut count)?;
            let count =
                Some(usize::from_le_bytes(count)).filter(|&count| count <= rows).ok_or("its records are damaged")?;
            particles.resize(before + count, bytemuck::Zeroable::zeroed());
            records.read_exact(bytemuck::cast_slice_mut(&mut particles[before..]))?;
            ends.push([(first + particles.len()) as i64]);
            if particles.len().max(ends.len()) >= ROWS || event == totals.events {
                put(&starts, event + 1 - ends.len(), ends.drain(..))?;
                put(&pdg, first, particles.iter().map(|one| [list.identify(one).0]))?;
                put(&charge, first, particles.iter().map(|one| [i64::from(list.identify(one).1)]))?;
                put(&mass, first, particles.iter().map(|one| [one.mass]))?;
                put(&momentum, first, particles.iter().map(|one| one.momentum))?;
                put(&position, first, particles.iter().map(|one| one.position))?;
                first += particles.len();
                particles.clear();
            }
        }
    }
    Ok(file.close()?)
}
