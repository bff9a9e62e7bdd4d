//! From `[gas]` to a list of hadrons and a gas.

use job::number::{Finite, NonNegative};
use job::{Result, RunFile};

use crate::gas::{CrossSection, CrossSections, Gas, Process, Resonance, Species, Statistics};
use crate::hadrons::List;
use crate::settings::{CrossSectionSetting, GasSettings, Kind, Model, Name, SpeciesSettings, StatisticsSetting};

/// A mass above this many T is taken for one in MeV.
const HEAVIEST: f64 = 500.0;

fn listed_species(file: &RunFile, gas: &GasSettings, n: usize, entry: &SpeciesSettings) -> Result<Species> {
    let error = |key: &str, message: String| file.error(&format!("gas.species.{n}.{key}"), message);
    let needs_kind =
        gas.statistics == StatisticsSetting::Quantum || matches!(gas.cross_section, CrossSectionSetting::Model(_));
    let statistics = match entry.kind {
        Some(Kind::Boson) => Statistics::Bose,
        Some(Kind::Fermion) => Statistics::Fermi,
        None if needs_kind => {
            return Err(error("kind", format!("{} has no kind", entry.name)).fix("add kind = \"boson\" or \"fermion\""));
        }
        None => Statistics::Boltzmann,
    };
    let mut species = Species::new(&entry.name, entry.mass.get(), entry.degeneracy.get(), statistics);
    species.chemical_potential = entry.chemical_potential.map_or(0.0, Finite::get);
    species.quarks[1] = entry.strange_quarks.unwrap_or(0);
    species.pdg = entry.pdg.map(i64::from);
    species.charges = [entry.baryon, entry.strangeness, entry.charge].map(Option::unwrap_or_default);
    if species.quarks[1] > species.quarks[0] {
        return Err(error("strange_quarks", format!("{} has only {} quarks", entry.name, species.quarks[0])));
    }
    Ok(species)
}

/// The species with their decays. Paths in the settings are made absolute.
pub(super) fn list(file: &RunFile, settings: &mut GasSettings) -> Result<List> {
    settings.hadrons = settings.hadrons.as_ref().map(|path| file.resolve(path));
    let beside = settings.hadrons.as_ref().and_then(|path| {
        let name = path.file_name()?.to_str().filter(|name| name.contains("particles") && name.ends_with(".txt"))?;
        Some(path.with_file_name(name.replace("particles", "decaymodes"))).filter(|path| path.exists())
    });
    settings.decay_modes = settings.decay_modes.as_ref().map(|path| file.resolve(path)).or(beside);
    let mut list = match (&settings.hadrons, &settings.species) {
        (Some(path), None) => List::read(path, settings.decay_modes.as_deref())?,
        _ if settings.decay_modes.is_some() => {
            return Err(file.error("gas.decay_modes", "`decay_modes` goes with a file of `hadrons`"));
        }
        (None, None) => List::built_in(),
        (None, Some(list)) if !list.is_empty() => List::stable(
            list.iter()
                .enumerate()
                .map(|(n, entry)| listed_species(file, settings, n, entry))
                .collect::<Result<_>>()?,
        ),
        _ => {
            return Err(
                file.error("gas.species", "[gas] takes a list of `species` or a file of `hadrons`, and not both")
            );
        }
    };
    for (n, one) in list.species.iter_mut().enumerate() {
        if settings.statistics == StatisticsSetting::Boltzmann {
            one.statistics = Statistics::Boltzmann;
        }
        if let Some(flaw) = one.flaw() {
            return Err(file.error(&format!("gas.species.{n}.chemical_potential"), flaw));
        }
    }
    Ok(list)
}

/// Refuses a temperature that cannot be in the same unit as the masses.
pub(super) fn check_units(
    file: &RunFile,
    settings: &GasSettings,
    list: &List,
    key: &str,
    temperature: f64,
) -> Result<()> {
    if settings.species.is_none() && temperature > 1.0 {
        return Err(file.error(key, "there are no hadrons above 1 GeV").fix("give the temperature in GeV"));
    }
    list.species.iter().enumerate().find(|(_, one)| one.mass > HEAVIEST * temperature).map_or(Ok(()), |(n, one)| {
        let message = format!("{} has the mass {}, which is over {HEAVIEST} times the temperature", one.name, one.mass);
        Err(file.error(&format!("gas.species.{n}.mass"), message).fix("give both in GeV"))
    })
}

fn function(file: &RunFile, key: &str, setting: &mut CrossSectionSetting) -> Result<CrossSection> {
    match setting {
        CrossSectionSetting::Constant(sigma) => Ok(sigma.get().into()),
        CrossSectionSetting::Table(path) => {
            *path = file.resolve(path);
            CrossSection::read(path)
        }
        CrossSectionSetting::Formula(formula) => Ok(CrossSection {
            constant: formula.constant.map_or(0.0, NonNegative::get),
            over_s: formula.over_s.map_or(0.0, NonNegative::get),
            resonances: (formula.resonances.iter())
                .map(|one| Resonance { mass: one.mass.get(), width: one.width.get(), peak: one.peak.get() })
                .collect(),
            table: None,
        }),
        _ => Err(file.error(key, "the cross section of a process is a number, a table's path or a formula")),
    }
}

/// The gas at a temperature, without the chemical potentials of the charges.
pub(super) fn gas(file: &RunFile, settings: &mut GasSettings, list: &List, temperature: f64) -> Result<Gas> {
    let mut processes = vec![];
    for (n, entry) in settings.process.iter_mut().enumerate() {
        let key = format!("gas.process.{n}");
        let find = |name: &Name| {
            let (found, name) = match name {
                Name::Code(code) => (list.find(*code), code.to_string()),
                Name::Text(text) => (list.species.iter().position(|one| one.name == *text), format!("`{text}`")),
            };
            found.ok_or_else(|| file.error(&key, format!("the gas has no species {name}")))
        };
        let [from, to] = [&entry.from, entry.to.as_ref().unwrap_or(&entry.from)]
            .map(|[one, two]| Ok::<_, job::Error>([find(one)?, find(two)?]));
        processes.push(Process {
            from: from?,
            to: to?,
            cross_section: function(file, &key, &mut entry.cross_section)?,
        });
    }
    let cross_sections = match &mut settings.cross_section {
        CrossSectionSetting::Matrix(rows) => {
            CrossSections::Matrix(rows.iter().map(|row| row.iter().map(|sigma| sigma.get()).collect()).collect())
        }
        CrossSectionSetting::Model(_) => CrossSections::AdditiveQuark,
        other => CrossSections::Function(function(file, "gas.cross_section", other)?),
    };
    if matches!(settings.cross_section, CrossSectionSetting::Model(Model::BreitWigner)) {
        let (background, peaks) =
            (Gas::new(temperature, list.species.clone(), CrossSections::AdditiveQuark)?, list.resonances());
        if peaks.is_empty() {
            return Err(file
                .error("gas.cross_section", "the gas has no decays from which to take resonances")
                .fix("use a list of hadrons, or write { resonances = [{ mass = …, width = …, peak = … }] }"));
        }
        for (pair @ [i, j], resonances) in peaks {
            if !processes.iter().any(|one| [one.from, one.to].iter().all(|&side| side == pair || side == [j, i])) {
                processes.push(Process {
                    from: pair,
                    to: pair,
                    cross_section: CrossSection { resonances, ..background.elastic(i, j) },
                });
            }
        }
    }
    let key = if settings.process.is_empty() { "gas.cross_section" } else { "gas.process" };
    Gas::with_processes(temperature, list.species.clone(), cross_sections, processes)
        .map_err(|error| file.locate(key, error))
}
