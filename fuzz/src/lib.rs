//! Feeds the parsers with what a fuzzer makes up. A target gives each input to all of its parsers, which may refuse it
//! but must not panic. Libraries' own parsers, such as that of HDF5, are given only sound files.

use std::path::{Path, PathBuf};

use deltaf::gas::CrossSection;
use deltaf::hadrons::{List, Particle};
use deltaf::surface::{Format, Surface};
use job::random::Stream;
use job::state::{Bulk, State};
use job::table::Numbers;
use job::{Error, RunFile};
use nbody::initial::Spectrum;
use nbody::snapshot::Snapshot;
use relativity::waveform::RunFolder;
use rust_hdf5::H5File;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Takes a folder in which to write, and an input.
pub type Target = fn(&Path, &[u8]);

/// The targets, with their names.
pub const TARGETS: [(&str, Target); 4] =
    [("tables", tables), ("binary", binary), ("hadrons", hadrons), ("parameters", parameters)];

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    std::fs::write(folder.join(name), bytes).expect("the folder can be written");
    folder.join(name)
}

fn snapshot(path: &Path, bytes: &[u8]) {
    if !bytes.starts_with(b"\x89HDF") {
        _ = Snapshot::read(path);
    }
}

/// Tables of numbers, and all that is read from one.
fn tables(folder: &Path, bytes: &[u8]) {
    let path = write(folder, "psi4.csv", bytes);
    let whole = Numbers::read(&path).map(|table| table.values);
    let share = Numbers::read_share(&path, &cluster::Cluster::single()).map(|table| table.values);
    assert_eq!(whole.as_ref().map_err(Error::to_string), share.as_ref().map_err(Error::to_string));
    _ = CrossSection::read(&path).map(|sigma| sigma.at(1.0));
    _ = Spectrum::read(&path, Some(0.96)).map(|(spectrum, _)| spectrum.at(0.1));
    _ = RunFolder { path: folder.into(), start: Default::default() }.spheres();
    snapshot(&path, bytes);
    for format in [None, Some(Format::Music), Some(Format::VhlleCartesian)] {
        _ = Surface::read(&path, format, None);
    }
}

#[derive(Serialize, Deserialize)]
struct Saved(String, Vec<Bulk<f64>>);

impl State for Saved {
    const KIND: &'static str = "fuzz";
    const FORMAT: u32 = 1;
}

/// An HDF5 file from lines of `GROUP|ATTRIBUTE|VALUES` and `GROUP|DATASET|WIDTH|VALUES`.
fn hdf5(path: &Path, text: &str) -> Result<(), Box<dyn std::error::Error>> {
    let file = H5File::options().no_locking().create(path)?;
    let numbers = |text: &str| text.split(' ').map(str::parse).collect::<Result<Vec<f64>, _>>();
    for line in text.lines().filter(|line| line.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'/')) {
        let [name, rest @ ..] = &line.split('|').collect::<Vec<_>>()[..] else { continue };
        let group = || file.root_group().group(name).or_else(|_| file.create_group(name));
        match *rest {
            [name, text] => match numbers(text) {
                Ok(values) => group()?.set_attr_array_numeric(name, &values)?,
                Err(_) => group()?.set_attr_string(name, text)?,
            },
            [name, width, text] => {
                let (width, values) = (width.parse::<std::num::NonZeroU8>()?.get().into(), numbers(text)?);
                let shape = &[values.len() as u64 / width, width][..if width == 1 { 1 } else { 2 }];
                let group = group()?;
                if name == "ParticleIDs" {
                    let ids: Vec<u64> = values.iter().map(|&id| id as u64).collect();
                    group.new_dataset::<u64>().shape(shape).create(name)?.write_raw(&ids)?;
                } else {
                    group.new_dataset::<f64>().shape(shape).create(name)?.write_raw(&values)?;
                }
            }
            _ => {}
        }
    }
    Ok(file.close()?)
}

/// GADGET's and tipsy's records, binary surfaces, slices, saved states, and the headers of GADGET and SWIFT in HDF5.
fn binary(folder: &Path, bytes: &[u8]) {
    let path = write(folder, "data.0", bytes);
    snapshot(&path, bytes);
    for format in [Format::Music, Format::OsuHydro] {
        _ = Surface::read(&path, Some(format), Some(0.15));
    }
    if !folder.join("slices").exists() {
        std::fs::create_dir(folder.join("slices")).expect("the folder can be written");
        write(folder, "slices.vthb.series", r#"{ "files": [{ "name": "index", "time": 0 }] }"#);
        write(folder, "index", r#"file="../data.0""#);
    }
    if let Ok(Some((_, sheets))) = relativity::files::last_lapse(folder) {
        _ = sheets[0].at([0.3, 0.7]);
    }
    _ = job::state::load::<Saved>(&write(folder, "state", [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()));
    if let Some(text) = str::from_utf8(bytes).ok().filter(|text| text.starts_with("Header|"))
        && hdf5(&folder.join("made.0.hdf5"), text).is_ok()
    {
        _ = Snapshot::read(&folder.join("made.0.hdf5"));
    }
}

/// Lists of hadrons, with SMASH's decays after a form feed. Every hadron of a list that is taken must decay to an end.
fn hadrons(_: &Path, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (particles, modes) = text.split_once('\x0c').map_or((&*text, None), |(first, rest)| (first, Some(rest)));
    let Ok(list) = List::parse((particles, "list".as_ref()), modes.zip(Some("modes".as_ref()))) else { return };
    let at_rest = |(species, one): (usize, &deltaf::gas::Species)| Particle {
        species,
        mass: one.mass,
        momentum: [one.mass, 0.0, 0.0, 0.0],
        position: [0.0; 4],
    };
    _ = list.resonances();
    for widths in [false, true] {
        let mut particles = list.species.iter().enumerate().map(at_rest).collect();
        list.decay_all(&mut particles, widths, &mut Stream::new(0, 0));
    }
}

/// Settings that are taken must be taken again as they are stored.
fn settings<T: Serialize + DeserializeOwned>(file: &RunFile) {
    if let Some(text) = file.parse::<T>().ok().and_then(|settings| toml::to_string(&settings).ok()) {
        let stored = RunFile::new("run.toml".as_ref(), text, &[]).and_then(|file| file.parse::<T>());
        stored.map(drop).expect("stored settings can be read");
    }
}

/// Run files with overrides after form feeds, the values of options, and the parameter files of GADGET and AMSS-NCKU.
fn parameters(folder: &Path, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let parts: Vec<String> = text.split('\x0c').map(String::from).collect();
    if let Ok(file) = RunFile::new("run.toml".as_ref(), parts[0].clone(), &parts[1..]) {
        _ = (file.problem(), file.error("hole.1.spin", "").to_string());
        settings::<nbody::settings::Settings>(&file);
        settings::<relativity::settings::Settings>(&file);
        settings::<deltaf::settings::Settings>(&file);
    }
    for value in &parts[1..] {
        _ = (value.parse::<nbody::settings::Softening>(), value.parse::<device::Choice>());
    }
    // A list of output times is read from the path that the file gives, which must stay in the folder.
    let path = write(folder, "parameters", text.replace('/', "_"));
    let imported = [
        nbody::tools::import(&path).map(|import| import.text),
        relativity::files::import_amss(&path).map(|import| import.run_file),
    ];
    for text in imported.into_iter().flatten() {
        text.parse::<toml::Table>().expect("an imported run file is TOML");
    }
}
