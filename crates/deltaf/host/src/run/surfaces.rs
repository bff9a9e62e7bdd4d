//! From `[surface]` to surfaces.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use cluster::Cluster;
use device::Device;
use job::number::Positive;
use job::{Error, Observer, Result, RunFile};
use serde::{Deserialize, Serialize};

use crate::emission::{States, enthalpy_ratio, equation_of_state, equilibrium};
use crate::gas::Species;
use crate::settings::{GasSettings, NegativeCells, SurfaceSettings, UsedPotentials};
use crate::surface::{Cell, Surface};

/// With this many surfaces for each rank, every rank takes whole ones. With fewer, all share each.
const ENOUGH: usize = 2;

/// The hadrons of a cell spread over about this much rapidity.
const SPREAD: f64 = 0.8;

/// A surface that is ready for a run.
#[derive(Clone)]
pub(super) struct Loaded {
    pub surface: Surface,
    /// The cells with u·dΣ < 0, whether or not they were kept.
    pub negative: usize,
    /// Whether its e or P is the built-in hadron gas's.
    pub assumes_enthalpy: bool,
}

/// What is known of a good surface before its turn.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Survey {
    pub cells: usize,
    pub boost_invariant: bool,
    pub assumes_enthalpy: bool,
    /// About how many hadrons it gives to an event before decays, or to a unit of rapidity if it is boost invariant.
    pub hadrons: f64,
    mean: [f64; 4],
    digest: u64,
}

/// The surfaces of a run. Those of a pattern are read once to find their states and their faults, and again one by one
/// when their turn comes.
pub(super) struct Surfaces {
    settings: SurfaceSettings,
    temperature: Option<f64>,
    /// The files in the order of their names, of which at least one is good. A blast wave has no file.
    pub files: Vec<(PathBuf, Result<Survey>)>,
    /// Whether the run file has a pattern.
    pub are_many: bool,
    /// The surface, if it has none.
    only: Option<Loaded>,
    /// The ranks that share this one's surfaces: all, or it alone.
    pub team: Cluster,
    pub states: States,
    /// The time that it took to survey them.
    pub seconds: f64,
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

/// What is needed to judge a surface.
pub(super) struct Surveyor<'a> {
    pub device: &'a Device,
    pub species: &'a [Species],
    /// Whether the run has a viscous correction.
    pub viscous: bool,
    /// The rapidities that events keep, if the run file gives them.
    pub window: Option<[f64; 2]>,
}

impl Surveyor<'_> {
    fn survey(&self, &Loaded { ref surface, assumes_enthalpy, .. }: &Loaded) -> Result<Survey> {
        let densities = equilibrium(self.device, self.species, surface)?;
        enthalpy_ratio(surface, &densities, self.viscous)?;
        let kept = |cell: &Cell| {
            let below = |end: f64| ((end - (cell.frame[0][3] / cell.frame[0][0]).atanh()) / SPREAD).tanh();
            self.window.filter(|_| !surface.boost_invariant).map_or(1.0, |[low, high]| 0.5 * (below(high) - below(low)))
        };
        Ok(Survey {
            cells: surface.size(),
            boost_invariant: surface.boost_invariant,
            assumes_enthalpy,
            hadrons: surface.sum(|n, cell| densities[n][0] * cell.volume() * kept(cell)).max(f64::MIN_POSITIVE),
            mean: States::mean_of(surface),
            digest: surface.digest,
        })
    }
}

impl Surfaces {
    pub fn prepare(
        file: &RunFile,
        surveyor: Surveyor,
        cluster: &Cluster,
        settings: &mut SurfaceSettings,
        gas: &GasSettings,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (Surveyor { device, species, .. }, begun) = (&surveyor, Instant::now());
        let (temperature, potentials) = (gas.temperature.map(Positive::get), gas.chemical_potentials.get());
        let ((paths, are_many), only) = match (&mut settings.file, &settings.blast_wave) {
            (None, Some(blast_wave)) => {
                let temperature =
                    temperature.ok_or_else(|| file.error("gas", "a blast wave needs `temperature` in [gas]"))?;
                let [_, energy, pressure] = equation_of_state(device, species, temperature, potentials)
                    .map_err(|error| file.locate("gas", error))?;
                let surface = blast_wave
                    .surface(temperature, potentials, [energy, pressure])
                    .map_err(|error| file.locate("surface", error))?;
                let loaded = Loaded { surface: surface.shared(cluster), negative: 0, assumes_enthalpy: false };
                ((vec!["blast wave".into()], false), Some(loaded))
            }
            (Some(given), None) => (expand(file, given)?, None),
            _ => return Err(file.error("surface", "[surface] needs a `file` or a `blast_wave`, and not both")),
        };
        let files = paths.into_iter().map(|path| (path, Err(Error::failure("no rank has read it")))).collect();
        let (settings, team, states) = (settings.clone(), cluster.clone(), States::default());
        let mut all = Self { settings, temperature, files, are_many, only, team, states, seconds: 0.0 };
        if all.team_size(cluster.size()) == 1 {
            all.team = Cluster::single();
        }
        if !are_many && all.only.is_none() {
            all.only = Some(all.read(device, 0)?.into_owned());
        }

        let (mut states, mut surveys) = (States::default(), vec![]);
        for n in all.turns(cluster, all.files.len()) {
            let survey = all.read(device, n).and_then(|loaded| {
                let survey = surveyor.survey(&loaded).map_err(|error| error.at(all.files[n].0.display()));
                survey.inspect(|_| states.add_cells(&loaded.surface))
            });
            match survey {
                Err(error) if error.kind != job::Kind::Input => return Err(error),
                survey => surveys.push((n, survey)),
            }
        }
        cluster.gather(surveys).into_iter().flatten().for_each(|(n, survey)| all.files[n].1 = survey);
        if all.surveys().next().is_none() {
            all.files[0].1.clone()?;
        }
        (all.states, all.seconds) =
            (states.joined(cluster, all.surveys().map(|one| one.mean)), begun.elapsed().as_secs_f64());

        if all.first().1.assumes_enthalpy {
            observer.note("the surface does not hold e and P, so the gas is compared with the built-in hadron gas");
        }
        let differs = temperature.is_some_and(|given| (given / all.states.mean()[0] - 1.0).abs() > 1e-6);
        if all.settings.file.is_some() && (differs || potentials != [0.0; 3]) {
            observer.note("each cell has its own T and μ; those in [gas] are only for the viscosities and chi.csv");
        }
        Ok(all)
    }

    /// How many of `ranks` share each surface.
    pub fn team_size(&self, ranks: usize) -> usize {
        if self.files.len() >= ENOUGH * ranks { 1 } else { ranks }
    }

    /// Which of `count` surfaces this rank works on.
    pub fn turns(&self, cluster: &Cluster, count: usize) -> impl Iterator<Item = usize> + use<> {
        (cluster.rank().0 / self.team.size()..count).step_by(cluster.size() / self.team.size())
    }

    /// Those of the good surfaces.
    pub fn surveys(&self) -> impl Iterator<Item = &Survey> {
        self.files.iter().filter_map(|(_, survey)| survey.as_ref().ok())
    }

    /// That of the first good one, with its number.
    pub fn first(&self) -> (usize, &Survey) {
        self.files
            .iter()
            .enumerate()
            .find_map(|(n, (_, survey))| Some((n, survey.as_ref().ok()?)))
            .expect("one is good")
    }

    /// A checksum of each.
    pub fn digests(&self) -> impl Iterator<Item = u64> {
        self.files.iter().map(|(_, survey)| survey.as_ref().map_or(0, |survey| survey.digest))
    }

    fn read(&self, device: &Device, n: usize) -> Result<Cow<'_, Loaded>> {
        if let Some(only) = &self.only {
            return Ok(Cow::Borrowed(only));
        }
        let (Self { settings, temperature, team, .. }, path) = (self, &self.files[n].0);
        let mut surface = Surface::read_shared(path, settings.format, *temperature, team)?;
        let negative = surface.count_where(|_, cell| cell.volume() < 0.0);
        if settings.negative_cells == NegativeCells::Drop {
            surface.retain(|cell| cell.volume() >= 0.0);
        }
        let volume = surface.volume();
        if volume <= 0.0 {
            return Err(Error::reading(
                path,
                format!("its volume is {volume} fm³, so its normals do not point outwards"),
            ));
        }
        let used = match settings.chemical_potentials {
            UsedPotentials::All => 3,
            UsedPotentials::Baryon => 1,
            UsedPotentials::None => 0,
        };
        for cell in &mut surface.cells {
            cell.potentials[used..].fill(0.0);
            cell.assume([settings.energy_density, settings.pressure].map(|density| density.map(Positive::get)));
        }
        Ok(Cow::Owned(Loaded { assumes_enthalpy: surface.assume_hadron_gas(device)?, surface, negative }))
    }

    /// Surface number `n`, shared by the team.
    pub fn load(&self, device: &Device, n: usize) -> Result<Cow<'_, Loaded>> {
        let (path, survey) = &self.files[n];
        let (digest, loaded) = (survey.clone()?.digest, self.read(device, n)?);
        if loaded.surface.digest == digest {
            Ok(loaded)
        } else {
            Err(Error::reading(path, "it has changed since the run began"))
        }
    }
}
