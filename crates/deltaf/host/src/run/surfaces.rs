//! From `[surface]` to surfaces.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use device::Device;
use job::number::Positive;
use job::{Error, Observer, Result, RunFile};

use crate::emission::{States, enthalpy_ratio, equation_of_state, equilibrium};
use crate::gas::Species;
use crate::settings::{GasSettings, NegativeCells, SurfaceSettings, UsedPotentials};
use crate::surface::Surface;

/// A surface that is ready for a run.
#[derive(Clone)]
pub(super) struct Loaded {
    pub surface: Surface,
    /// The cells with u·dΣ < 0, whether or not they were kept.
    pub negative: usize,
    /// Whether its e or P is the built-in hadron gas's.
    pub assumes_enthalpy: bool,
}

/// The surfaces of a run. They are read once to find their states and their faults, and again one by one when their
/// turn comes.
pub(super) struct Surfaces {
    settings: SurfaceSettings,
    temperature: Option<f64>,
    /// The files in the order of their names, each with its fault if it has one. A blast wave has no file.
    pub files: Vec<(PathBuf, Option<String>)>,
    /// Whether the run file has a pattern.
    pub are_many: bool,
    /// The first good one, with its number.
    pub first: (usize, Loaded),
    pub states: States,
}

/// The files that a path or a pattern names, and whether it is a pattern.
fn expand(file: &RunFile, given: &mut PathBuf) -> Result<(Vec<PathBuf>, bool)> {
    let (whole, text) = (file.resolve(given), given.to_string_lossy().into_owned());
    if whole.exists() || !text.contains(['*', '?', '[']) {
        *given = whole.clone();
        return Ok((vec![whole], false));
    }
    // The folder of the run file is no pattern, whatever its name.
    *given = Path::new(&glob::Pattern::escape(&file.resolve(".".as_ref()).to_string_lossy())).join(&*given);
    let error = |cause: &dyn std::fmt::Display| file.error("surface.file", format!("cannot list {text}: {cause}"));
    let found = glob::glob(&given.to_string_lossy()).map_err(|cause| error(&cause))?;
    let paths: Vec<PathBuf> = found.collect::<std::result::Result<_, _>>().map_err(|cause| error(&cause))?;
    if paths.is_empty() {
        Err(file.error("surface.file", format!("no file matches {text}")))
    } else {
        Ok((paths, true))
    }
}

/// What is needed to read a surface and to judge it.
pub(super) struct Reader<'a> {
    pub device: &'a Device,
    pub species: &'a [Species],
    /// Whether the run has a viscous correction.
    pub viscous: bool,
}

fn read(device: &Device, path: &Path, settings: &SurfaceSettings, temperature: Option<f64>) -> Result<Loaded> {
    let mut surface = Surface::read(path, settings.format, temperature)?;
    let negative = surface.cells.iter().filter(|cell| cell.volume() < 0.0).count();
    surface.cells.retain(|cell| settings.negative_cells == NegativeCells::Keep || cell.volume() >= 0.0);
    if surface.volume() <= 0.0 {
        return Err(Error::reading(
            path,
            format!("its volume is {} fm³, so its normals do not point outwards", surface.volume()),
        ));
    }
    let used = match settings.chemical_potentials {
        UsedPotentials::All => 3,
        UsedPotentials::Baryon => 1,
        UsedPotentials::None => 0,
    };
    for cell in &mut surface.cells {
        cell.potentials[used..].fill(0.0);
        cell.energy_density = cell.energy_density.or(settings.energy_density.map(Positive::get));
        cell.pressure = cell.pressure.or(settings.pressure.map(Positive::get));
    }
    Ok(Loaded { assumes_enthalpy: surface.assume_hadron_gas(device)?, surface, negative })
}

impl Surfaces {
    pub fn prepare(
        file: &RunFile,
        reader: Reader,
        settings: &mut SurfaceSettings,
        gas: &GasSettings,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let Reader { device, species, viscous } = reader;
        let (temperature, potentials) = (gas.temperature.map(Positive::get), gas.chemical_potentials.get());
        let (mut states, mut first, mut files, mut are_many) = (States::default(), None, vec![], false);
        match (&mut settings.file, &settings.blast_wave) {
            (None, Some(blast_wave)) => {
                let temperature =
                    temperature.ok_or_else(|| file.error("gas", "a blast wave needs `temperature` in [gas]"))?;
                let [_, energy, pressure] = equation_of_state(device, species, temperature, potentials)
                    .map_err(|error| file.locate("gas", error))?;
                let surface = blast_wave
                    .surface(temperature, potentials, [energy, pressure])
                    .map_err(|error| file.locate("surface", error))?;
                states.add(&surface);
                (first, files) = (
                    Some((0, Loaded { surface, negative: 0, assumes_enthalpy: false })),
                    vec![("blast wave".into(), None)],
                );
            }
            (Some(given), None) => {
                let (paths, mut fault);
                ((paths, are_many), fault) = (expand(file, given)?, None);
                for (n, path) in paths.iter().enumerate() {
                    let checked = read(device, path, settings, temperature).and_then(|loaded| {
                        let ratio = equilibrium(device, species, &loaded.surface)
                            .and_then(|densities| enthalpy_ratio(&loaded.surface, &densities, viscous));
                        ratio.map(|_| loaded).map_err(|error| error.at(path.display()))
                    });
                    files.push((path.clone(), checked.as_ref().err().map(Error::to_string)));
                    match checked {
                        Ok(loaded) => {
                            states.add(&loaded.surface);
                            first.get_or_insert((n, loaded));
                        }
                        Err(error) => _ = fault.get_or_insert(error),
                    }
                }
                if let (None, Some(error)) = (&first, fault) {
                    return Err(error);
                }
            }
            _ => return Err(file.error("surface", "[surface] needs a `file` or a `blast_wave`, and not both")),
        }
        let first = first.expect("a surface is good, or its fault was returned");
        if first.1.assumes_enthalpy {
            observer.note("the surface does not hold e and P, so the gas is compared with the built-in hadron gas");
        }
        let differs = temperature.is_some_and(|given| (given / states.mean()[0] - 1.0).abs() > 1e-6);
        if settings.file.is_some() && (differs || potentials != [0.0; 3]) {
            observer.note("each cell has its own T and μ; those in [gas] are only for the viscosities and chi.csv");
        }
        Ok(Self { settings: settings.clone(), temperature, files, are_many, first, states })
    }

    /// Surface number `n`.
    pub fn load(&self, device: &Device, n: usize) -> Result<Cow<'_, Loaded>> {
        match &self.files[n] {
            _ if n == self.first.0 => Ok(Cow::Borrowed(&self.first.1)),
            (_, Some(fault)) => Err(Error::input(fault)),
            (path, None) => read(device, path, &self.settings, self.temperature).map(Cow::Owned),
        }
    }
}
