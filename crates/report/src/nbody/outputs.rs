//! What a run has measured at each output time. What its run file did not ask for is measured here on its snapshots.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use device::Device;
use job::number::Count;
use job::{Error, Result};
use nbody::Description;
use nbody::analysis::{HaloSettings, Image, ImageSettings, PowerSettings};
use nbody::gravity::Bodies;
use nbody::snapshot::{Assume, Column, Snapshot, Units};
use rust_hdf5::H5File;
use serde_json::json;

use crate::run::{Run, spread};

/// The most output times that are shown, and the most at which power spectra and groups are measured here.
const MOST_TIMES: usize = 6;
const MOST_THOROUGH: usize = 3;

/// A snapshot of up to this many bytes is read whole. An image of a larger one takes as many particles as that holds.
const SMALL: f64 = 4e7;

/// The bytes of the largest snapshot whose power and groups are measured, which holds 256³ particles, and of the largest
/// that is read at all, which holds 512³.
const LARGEST: [f64; 2] = [1.2e9, 1e10];

/// The cells along a side of the mesh on which a snapshot's power is measured.
const MESH: RangeInclusive<usize> = 32..=128;

/// What is known of one output time, in the run's units.
#[derive(Default)]
pub(super) struct Output {
    /// The time or the redshift, in words.
    pub moment: String,
    pub image: Option<Image>,
    pub power: Vec<(f64, f64)>,
    /// The number of groups above each mass.
    pub groups: Vec<(f64, f64)>,
    pub profile: Vec<(f64, f64)>,
}

pub(super) fn from_hdf5<T>(
    path: &Path,
    read: impl FnOnce(&H5File) -> std::result::Result<T, rust_hdf5::Hdf5Error>,
) -> Result<Option<T>> {
    let open = || H5File::options().no_locking().open(path).and_then(|file| read(&file));
    path.exists().then(open).transpose().map_err(|cause| Error::reading(path, cause))
}

fn stored_image(path: &Path) -> Result<Option<Image>> {
    let parts = from_hdf5(path, |file| {
        let numbers = |name: &str| file.root_group().attr(name)?.read_numeric_as::<f64>();
        Ok((numbers("Centre")?, numbers("Width")?, file.dataset("SurfaceDensity")?.read_numeric_as::<f64>()?))
    })?;
    let image = |(centre, width, surface_density): (Vec<f64>, Vec<f64>, Vec<f64>)| {
        let pixels = Some(surface_density.len().isqrt()).filter(|&n| n > 1 && n * n == surface_density.len())?;
        Some(Image { pixels, centre: centre.try_into().ok()?, width: *width.first()?, surface_density })
    };
    parts.map(|parts| image(parts).ok_or_else(|| Error::reading(path, "it is no square image"))).transpose()
}

fn cumulative(masses: impl IntoIterator<Item = f64>) -> Vec<(f64, f64)> {
    let mut masses: Vec<f64> = masses.into_iter().collect();
    masses.sort_by(|a, b| b.total_cmp(a));
    masses.into_iter().zip((1..).map(f64::from)).collect()
}

/// The files of the snapshot with this number, and their bytes.
fn snapshot_files(run: &Run, number: usize) -> (Vec<PathBuf>, f64) {
    let (entries, stem) =
        (std::fs::read_dir(&run.folder).into_iter().flatten().flatten(), format!("snapshot_{number:03}."));
    let is_ours = |name: &str| {
        let is_usual = |part: &str| ["hdf5", "dat", "std"].contains(&part) || part.parse::<usize>().is_ok();
        name.strip_prefix(&stem).is_some_and(|rest| rest.split('.').all(is_usual))
    };
    let mut files: Vec<_> =
        entries.filter(|entry| is_ours(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect();
    files.sort();
    let bytes: u64 = files.iter().filter_map(|file| file.metadata().ok()).map(|facts| facts.len()).sum();
    (files, bytes as f64)
}

/// What turns the lengths and the masses of the run's HDF5 files into its own. A system with no scale keeps its numbers.
fn factors(run: &Run) -> Result<[f64; 2]> {
    let description = serde_json::from_value::<Description>(json!({ "time": 0, "units": run.settings["units"] }));
    let units = description.map_err(|cause| Error::reading(&run.folder.join("run.toml"), cause))?.header()?.units;
    Ok(units.scale.map_or([1.0; 2], |own| [0, 1].map(|n| Units::GADGET_SCALE[n] / own[n])))
}

/// Whether what the report shows of an analysis is in the run's units. Other formats than HDF5 have their own.
pub(super) fn has_own_units(run: &Run, analysis: &str) -> bool {
    !run.settings["analysis"][analysis].is_null() || run.settings["output"]["format"] == "hdf5"
}

impl Output {
    /// What the run has written for the output with this number.
    fn stored(run: &Run, number: usize, moment: String) -> Result<Self> {
        let name = |stem: &str, extension: &str| format!("{stem}_{number:03}.{extension}");
        let curve =
            |stem: &str, [x, y]: [&str; 2]| Ok::<_, Error>(run.table(&name(stem, "csv"), &[x, y])?.points(x, y));
        // A catalogue with no group has no datasets.
        let masses = |file: &H5File| {
            file.dataset("Group/GroupMass").map_or(Ok(vec![]), |masses| masses.read_numeric_as::<f64>())
        };
        let (masses, [_, unit]) =
            (from_hdf5(&run.folder.join(name("fof_subhalo_tab", "hdf5")), masses)?, factors(run)?);
        Ok(Self {
            moment,
            image: stored_image(&run.folder.join(name("image", "hdf5")))?.map(super::density::reduced),
            power: curve("power", ["k", "power"])?,
            groups: cumulative(masses.into_iter().flatten().map(|mass| mass * unit)),
            profile: curve("profile", ["outer_radius", "density"])?,
        })
    }

    /// Measures on the snapshot what the run file has not asked for. Only a thorough look at a periodic box goes beyond
    /// the image.
    fn complete(&mut self, run: &Run, number: usize, is_comoving: bool, is_thorough: bool) -> Result<()> {
        let (lacks, (files, bytes)) =
            (|analysis: &str| run.settings["analysis"][analysis].is_null(), snapshot_files(run, number));
        // One of several ranks may have no room for all the particles.
        let fits = bytes <= if run.summary["ranks"][1].is_null() { LARGEST[0] } else { SMALL };
        let may_be_periodic = is_comoving || run.settings["gravity"]["method"] != "tree";
        let is_thorough = is_thorough && fits && may_be_periodic && (lacks("power") || lacks("halos"));
        let is_hdf5 = run.settings["output"]["format"] == "hdf5";
        let mut snapshot = match files.first().filter(|_| is_thorough || lacks("image")) {
            Some(_) if is_hdf5 && !is_thorough && (SMALL..LARGEST[1]).contains(&bytes) => {
                super::thinned::read(&files, SMALL / bytes)?
            }
            Some(path) if fits => {
                Snapshot::open(path, Assume { is_cosmological: is_comoving.then_some(true), ..Assume::default() })?.0
            }
            _ => return Ok(()),
        };
        let [length, mass] = if is_hdf5 { factors(run)? } else { [1.0; 2] };
        if snapshot.total_mass() == 0.0 {
            // Tracers alone are shown by their number.
            snapshot.masses = Column::new(vec![1.0]);
        }
        if lacks("image") {
            let pixels = Count(snapshot.len().isqrt().clamp(128, 400));
            let Image { pixels, centre, width, surface_density } =
                ImageSettings { pixels, ..Default::default() }.project(&snapshot)?;
            let surface_density =
                surface_density.into_iter().map(|density| density * mass / (length * length)).collect();
            self.image =
                Some(Image { pixels, centre: centre.map(|x| x * length), width: width * length, surface_density });
        }
        let Some(side) = snapshot.header.box_size.filter(|_| is_thorough) else { return Ok(()) };
        if lacks("halos") {
            self.groups = cumulative(HaloSettings::default().find(&snapshot)?.list.iter().map(|halo| halo.mass * mass));
        }
        if lacks("power") {
            snapshot.velocities = Default::default();
            let (device, cells) =
                (Device::cpu(), ((snapshot.len() as f64).cbrt().round() as usize).next_power_of_two());
            let settings =
                PowerSettings { mesh: Some(Count(cells.clamp(*MESH.start(), *MESH.end()))), ..Default::default() };
            let power = settings.measure(
                &device,
                &Bodies::new(&device, &snapshot.positions, &snapshot.masses, &[0.0])?,
                Some(side),
            )?;
            self.power = power.0.iter().map(|band| (band.k / length, band.power * length.powi(3))).collect();
        }
        Ok(())
    }
}

/// Some of the outputs that the run has finished, with the first and the last.
pub(super) fn gather(run: &Run, is_comoving: bool) -> Result<Vec<Output>> {
    let times: Vec<(usize, f64)> =
        run.table("outputs.csv", &["time"])?.column("time").into_iter().enumerate().collect();
    let (shown, thorough) = (spread(&times, MOST_TIMES), spread(&spread(&times, MOST_TIMES), MOST_THOROUGH));
    let output = |(number, time): (usize, f64)| {
        let mut output = Output::stored(run, number, super::moment(time, is_comoving))?;
        output.complete(run, number, is_comoving, thorough.contains(&(number, time))).map(|()| output)
    };
    shown.into_iter().map(output).collect()
}
