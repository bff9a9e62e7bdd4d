//! Reading a snapshot in any format that is known.

use std::ops::Range;
use std::path::{Path, PathBuf};

use cluster::Cluster;
use job::{Error, Result};

use super::binary::Bytes;
use super::{Family, Header, Portion, Problem, Snapshot, Units, gadget_binary, gadget_hdf5, table, tipsy};
use crate::cosmology::Cosmology;
use crate::ranks::Together;

/// What to take for granted where a file is silent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assume {
    /// Whether the file is of an expanding box.
    pub is_cosmological: Option<bool>,
    /// Its time or scale factor, whatever it says.
    pub time: Option<f64>,
    /// The side of its periodic box, whatever it says.
    pub box_size: Option<f64>,
}

/// Where a snapshot came from.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// The name of the format.
    pub format: &'static str,
    /// The number of files.
    pub files: usize,
    /// What was assumed or left out.
    pub remarks: Vec<String>,
    /// Whether the file itself says that it is of an expanding box.
    pub says_cosmological: bool,
    /// Whether it gives Ω_Λ. Otherwise the universe is taken to be flat.
    pub gives_lambda: bool,
    /// Whether its units are free of h, and it does not give h.
    pub lacks_h: bool,
    /// Whether its cosmology has massive neutrinos, which are left out.
    pub has_neutrinos: bool,
}

/// Which particles of a file one rank reads. The ranks take equal stretches of the row of all files, and within a file
/// the same share of each type.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    rank: usize,
    ranks: usize,
    /// The file's number, and how many there are. Until that is known, only a file that is alone has particles read.
    place: Option<(usize, usize)>,
}

impl Turn {
    /// This rank's among the `count` particles of a type, in a file that says that it is one of `files`.
    pub fn rows(self, files: usize, count: usize) -> Range<usize> {
        let Some((number, files)) = self.place.or((files <= 1).then_some((0, 1))) else { return 0..0 };
        let [number, files, count, ranks] = [number, files, count, self.ranks].map(|n| n as u128);
        let start =
            |rank: usize| (count * (rank as u128 * files).saturating_sub(number * ranks).min(ranks) / ranks) as usize;
        start(self.rank)..start(self.rank + 1)
    }

    /// The files that this rank reads from.
    fn files(self, files: usize) -> Range<usize> {
        let [rank, ranks, files] = [self.rank, self.ranks, files].map(|n| n as u128);
        (rank * files / ranks) as usize..((rank + 1) * files).div_ceil(ranks) as usize
    }
}

/// What a reader makes of one file.
pub(super) struct Part {
    pub families: Vec<Family>,
    /// The particles in all files together, if the header says.
    pub total: Option<u64>,
    /// Its box and cosmology are those that the file has if it is cosmological. Ω_m is 0 if it is not given.
    pub header: Header,
    /// Whether the box expands, if the file says.
    pub is_cosmological: Option<bool>,
    /// Whether it seems to, and whether only its particles can tell.
    pub looks_cosmological: bool,
    pub may_fill_a_box: bool,
    /// Whether it says that its box is periodic even if it does not expand.
    pub is_periodic: bool,
    /// The power of a that turns its velocities into peculiar ones.
    pub velocity_power: f64,
    pub provenance: Provenance,
}

impl Part {
    /// A file that says nothing but its time and its units.
    pub fn new(format: &'static str, time: f64, units: Units, families: Vec<Family>) -> Self {
        let cosmology = Some(Cosmology::flat(0.0, units.hubble_constant()));
        Self {
            families,
            total: None,
            header: Header { time, cosmology, ..Header::isolated(units) },
            is_cosmological: None,
            looks_cosmological: false,
            may_fill_a_box: false,
            is_periodic: false,
            velocity_power: 0.0,
            provenance: Provenance { format, files: 1, ..Provenance::default() },
        }
    }

    /// Takes the cosmological numbers of a GADGET header.
    pub fn with_gadget_header(mut self, box_size: f64, redshift: f64, omega_matter: f64, omega_lambda: f64) -> Self {
        let time = self.header.time;
        let has_redshift = time > 0.0 && (time * (1.0 + redshift) - 1.0).abs() < 1e-3;
        self.header.box_size = (box_size > 0.0 && box_size.is_finite()).then_some(box_size);
        self.looks_cosmological = self.header.box_size.is_some() && time > 0.0 && (omega_matter > 0.0 || has_redshift);
        if self.looks_cosmological && has_redshift && redshift > 0.0 {
            self.is_cosmological = Some(true);
        }
        self.velocity_power = 0.5;
        if omega_matter > 0.0 {
            self.header.cosmology = self.header.cosmology.map(|flat| Cosmology { omega_matter, omega_lambda, ..flat });
            self.provenance.gives_lambda = true;
        }
        self
    }
}

/// This rank's share of a file in any format but a table.
fn read_part(path: &Path, turn: Turn) -> Result<Option<Part>> {
    let read = || -> std::result::Result<Option<Part>, Problem> {
        let bytes = &Bytes::open(path)?;
        let start = bytes.read(0..bytes.len.min(32))?;
        Ok(if start.starts_with(b"\x89HDF") {
            Some(gadget_hdf5::read(path, turn)?)
        } else if let Some(order) = tipsy::recognise(&start) {
            Some(tipsy::read(bytes, order, turn)?)
        } else if let Some(order) = gadget_binary::recognise(&start) {
            Some(gadget_binary::read(bytes, order, turn)?)
        } else {
            None
        })
    };
    read().map_err(|cause| Error::reading(path, cause))
}

/// `name.K.hdf5` or `name.K` with another number.
fn sibling(path: &Path, number: usize) -> Option<PathBuf> {
    let mut pieces: Vec<String> = path.file_name()?.to_str()?.split('.').map(String::from).collect();
    *pieces.iter_mut().skip(1).rfind(|piece| piece.parse::<usize>().is_ok())? = number.to_string();
    Some(path.with_file_name(pieces.join(".")))
}

/// The file at `path`, or else the one that GADGET would mean by it.
fn completed(path: &Path) -> PathBuf {
    let candidates = ["", ".hdf5", ".0.hdf5", ".0"].map(|end| PathBuf::from(format!("{}{end}", path.display())));
    if path.exists() { path.into() } else { candidates.into_iter().find(|path| path.is_file()).unwrap_or(path.into()) }
}

/// The files that may belong to the snapshot at `path`, going by their names.
pub(crate) fn files_of(path: &Path) -> Vec<PathBuf> {
    let path = completed(path);
    (0..).map_while(|number| sibling(&path, number).filter(|sibling| sibling.exists())).chain([path.clone()]).collect()
}

/// This rank's share of all the files of the snapshot that `path` is one of.
fn read_whole(path: &Path, cluster: &Cluster) -> Result<Part> {
    let turn = Turn { rank: cluster.rank().0, ranks: cluster.size(), place: None };
    let Some(mut whole) = read_part(path, turn)? else { return table::read(path, cluster) };
    let files = whole.provenance.files;
    if files > 1 {
        whole.families.clear();
        for number in turn.files(files) {
            let unnumbered = || format!("it is one of {files} files, but its name has no number as in snapshot.0.hdf5");
            let path = sibling(path, number).ok_or_else(|| Error::reading(path, unnumbered()))?;
            let part = read_part(&path, Turn { place: Some((number, files)), ..turn })?;
            let part = part.ok_or_else(|| Error::reading(&path, "it is in no format that has several files"))?;
            if part.header.time != whole.header.time {
                return Err(Error::reading(
                    &path,
                    format!("its time is {}, and not {}", part.header.time, whole.header.time),
                ));
            }
            whole.families.resize(whole.families.len().max(part.families.len()), Family::default());
            whole.families.iter_mut().zip(part.families).for_each(|(all, more)| all.append(more));
        }
        let found = cluster.total(whole.families.iter().map(|family| family.ids.len()).sum()) as u64;
        if let Some(total) = whole.total.filter(|&total| total > 0 && total != found) {
            return Err(Error::reading(
                path,
                format!("its header promises {total} particles, and its files hold {found}"),
            ));
        }
    }
    Ok(whole)
}

impl Snapshot<'static> {
    /// Reads a snapshot, whose format is found from its contents. Naming one file of several reads them all.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::open(path, Assume::default())?.0)
    }

    /// The same, with what the caller knows of the file.
    pub fn open(path: &Path, assume: Assume) -> Result<(Self, Provenance)> {
        Portion::open(&Cluster::single(), path, assume).map(|(portion, provenance)| (portion.own, provenance))
    }
}

impl Portion<'static> {
    /// Reads this rank's share of a snapshot, as [`Snapshot::open`] reads the whole.
    pub fn open(cluster: &Cluster, path: &Path, assume: Assume) -> Result<(Self, Provenance)> {
        let path = &completed(path);
        let Part {
            families,
            mut header,
            mut provenance,
            is_cosmological,
            looks_cosmological,
            may_fill_a_box,
            is_periodic,
            velocity_power,
            ..
        } = read_whole(path, cluster)?;
        let looks_cosmological = looks_cosmological || (may_fill_a_box && tipsy::fills_its_box(cluster, &families));
        let refuse = |cause: String| Err(Error::reading(path, cause));
        provenance.says_cosmological = is_cosmological == Some(true);
        let is_cosmological = assume.is_cosmological.or(is_cosmological).unwrap_or(looks_cosmological);
        header.time = assume.time.unwrap_or(header.time);
        let keeps_box = is_cosmological || (is_periodic && assume.is_cosmological != Some(false));
        if let Some(side) =
            header.box_size.filter(|_| !keeps_box && assume.box_size.is_none() && provenance.format != "tipsy")
        {
            provenance.remarks.push(format!(
                "the header's box of side {side} is not taken to be periodic; giving its size makes it so"
            ));
        }
        header.box_size = assume.box_size.or(header.box_size.filter(|_| keeps_box));
        if !is_cosmological {
            (header.cosmology, header.softening_caps) = (None, vec![]);
        } else if header.box_size.is_none() {
            return Err(Error::reading(path, "it gives no size for its expanding box").fix("set box_size in [initial]"));
        } else if header.time <= 0.0 {
            let cause = format!("its time {} is no scale factor", header.time);
            return Err(Error::reading(path, cause).fix("set start in [time]"));
        }
        if !header.time.is_finite() {
            return refuse(format!("its time is {}", header.time));
        }

        let mut portion = Self::in_turn(cluster, Snapshot::new(header, families));
        let Self { own: snapshot, serials, .. } = &mut portion;
        for (what, vectors) in [("position", &snapshot.positions), ("velocity", &snapshot.velocities)] {
            if let Some(i) = vectors.iter().position(|x| !x.iter().all(|x| x.is_finite())) {
                return refuse(format!("particle {} has the {what} {:?}", serials.at(i), vectors[i]));
            }
        }
        if let Some(i) = snapshot.masses.iter().position(|mass| !(0.0..f64::INFINITY).contains(mass)) {
            return refuse(format!("particle {} has the mass {}", serials.at(i), snapshot.masses[i]));
        }
        let factor = snapshot.header.scale_factor().powf(velocity_power);
        snapshot.velocities.to_mut().iter_mut().for_each(|v| *v = v.map(|v| v * factor));
        let omega = portion.omega_of_particles();
        if let Some(cosmology) = portion.own.header.cosmology.as_mut().filter(|cosmology| cosmology.omega_matter == 0.0)
        {
            *cosmology = Cosmology::flat(omega.unwrap_or(0.0), cosmology.hubble_constant);
        }
        Ok((portion, provenance))
    }
}

impl Snapshot<'_> {
    /// The Ω_m that the particles' masses amount to, if the box expands.
    pub fn omega_of_particles(&self) -> Option<f64> {
        let Header { cosmology, box_size, units, .. } = self.header;
        let today = Cosmology::flat(1.0, cosmology?.hubble_constant);
        Some(self.total_mass() / box_size?.powi(3) / today.critical_density(1.0, units.g))
    }
}
