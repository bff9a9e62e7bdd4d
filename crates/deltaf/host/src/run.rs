//! A δf run.

use device::Device;
use job::number::{Count, Finite, Positive};
use job::{Error, Folder, Observer, Problem, Result, RunFile};
use serde::Serialize;

use crate::gas::{CrossSections, Gas, Species, Statistics};
use crate::kinetic::{Channel, Solver};
use crate::settings::{CrossSection, GasSettings, Kind, Settings, SpeciesSettings, StatisticsSetting};
use crate::{HBAR_C, hadrons};

/// A mass above this many T is taken for one in MeV.
const HEAVIEST: f64 = 500.0;

/// The most momenta in a table.
const MOST_POINTS: usize = 100_000;

#[derive(Serialize)]
struct Summary {
    eta: f64,
    eta_error: f64,
    zeta: f64,
    zeta_error: f64,
    /// Whether both errors are within the tolerance.
    converged: bool,
    /// e + P in GeV/fm³.
    enthalpy: f64,
    species: usize,
    distinct_species: usize,
    shear_functions: usize,
    bulk_functions: usize,
    table: &'static str,
}

/// A δf run that is ready to start.
pub struct Run {
    settings: Settings,
    gas: Gas,
    solver: Solver,
    momenta: Vec<f64>,
}

fn listed_species(file: &RunFile, gas: &GasSettings, n: usize, entry: &SpeciesSettings) -> Result<Species> {
    let error = |key: &str, message: String| file.error(&format!("gas.species.{n}.{key}"), message);
    let needs_kind =
        gas.statistics == StatisticsSetting::Quantum || matches!(gas.cross_section, CrossSection::Model(_));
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
    if species.quarks[1] > species.quarks[0] {
        return Err(error("strange_quarks", format!("{} has only {} quarks", entry.name, species.quarks[0])));
    }
    Ok(species)
}

fn gas(file: &RunFile, settings: &mut GasSettings) -> Result<Gas> {
    settings.hadrons = settings.hadrons.as_ref().map(|path| file.resolve(path));
    let mut species = match (&settings.hadrons, &settings.species) {
        (Some(path), None) => hadrons::read(path)?,
        (None, Some(list)) if !list.is_empty() => {
            list.iter().enumerate().map(|(n, entry)| listed_species(file, settings, n, entry)).collect::<Result<_>>()?
        }
        _ => {
            return Err(
                file.error("gas.species", "[gas] needs a list of `species` or a file of `hadrons`, and not both")
            );
        }
    };
    let temperature = settings.temperature.get();
    for (n, one) in species.iter_mut().enumerate() {
        if settings.statistics == StatisticsSetting::Boltzmann {
            one.statistics = Statistics::Boltzmann;
        }
        if one.mass > HEAVIEST * temperature {
            let message =
                format!("{} has the mass {}, which is over {HEAVIEST} times the temperature", one.name, one.mass);
            return Err(file.error(&format!("gas.species.{n}.mass"), message).fix("give both in GeV"));
        }
        if let Some(flaw) = one.flaw() {
            return Err(file.error(&format!("gas.species.{n}.chemical_potential"), flaw));
        }
    }
    let cross_sections = match &settings.cross_section {
        CrossSection::Constant(sigma) => CrossSections::Constant(sigma.get()),
        CrossSection::Matrix(rows) => {
            CrossSections::Matrix(rows.iter().map(|row| row.iter().map(|sigma| sigma.get()).collect()).collect())
        }
        CrossSection::Model(_) => CrossSections::AdditiveQuark,
    };
    Gas::new(temperature, species, cross_sections).map_err(|error: Error| file.locate("gas.cross_section", error))
}

impl Problem for Run {
    fn prepare(file: &RunFile, device: &Device, observer: &dyn Observer) -> Result<Self> {
        let mut settings: Settings = file.parse()?;
        let gas = gas(file, &mut settings.gas)?;
        if settings.gas.hadrons.is_some() && gas.temperature() > 1.0 {
            return Err(file
                .error("gas.temperature", "there are no hadrons above 1 GeV")
                .fix("give the temperature in GeV"));
        }
        let highest = settings.output.momentum_max.get_or_insert(Positive::of(20.0 * gas.temperature())).get();
        let Count(points) = *settings.output.points.get_or_insert(Count(150));
        if !(1..=MOST_POINTS).contains(&points) {
            return Err(file.error("output.points", format!("`points` must be from 1 to {MOST_POINTS}")));
        }
        let solver = Solver::new(device, &gas).map_err(|error| file.locate("gas", error))?;
        observer.note(&format!(
            "{} species, {} of them distinct, at T = {} GeV",
            gas.species().len(),
            solver.components(),
            gas.temperature()
        ));
        Ok(Self { settings, gas, solver, momenta: (1..=points).map(|n| highest * n as f64 / points as f64).collect() })
    }

    fn settings(&self) -> impl Serialize {
        &self.settings
    }

    fn solve(self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize> {
        const TABLE: &str = "chi.csv";
        let Self { settings, gas, solver, momenta } = self;
        let tolerance = settings.solver.tolerance.get();
        observer.progress(0.0, "shear");
        let shear = solver.solve(Channel::Shear, tolerance)?;
        observer.progress(0.4, "bulk");
        let bulk = solver.solve(Channel::Bulk, tolerance)?;
        let converged = [&shear, &bulk].iter().all(|correction| correction.error <= tolerance * correction.viscosity);
        if !converged {
            observer
                .note("the finest basis and grid did not reach the tolerance; the summary has the errors that remain");
        }

        let enthalpy = solver.enthalpy();
        // The democratic Grad ansatz is χ = η p²/((e + P) T²).
        let grad = |p: f64| shear.viscosity * HBAR_C * (p / gas.temperature()).powi(2) / enthalpy;
        let mut table =
            folder.table(TABLE, &["species", "pdg", "mass", "p", "chi_shear", "chi_bulk", "shear_over_grad"])?;
        for ((species, shear), bulk) in gas.species().iter().zip(shear.chi(&momenta)?).zip(bulk.chi(&momenta)?) {
            for (n, &p) in momenta.iter().enumerate() {
                table.row((
                    job::inert_text(&species.name),
                    species.pdg,
                    species.mass,
                    p,
                    shear[n],
                    bulk[n],
                    shear[n] / grad(p),
                ))?;
            }
        }
        table.flush()?;
        Ok(Summary {
            eta: shear.viscosity,
            eta_error: shear.error,
            zeta: bulk.viscosity,
            zeta_error: bulk.error,
            converged,
            enthalpy,
            species: gas.species().len(),
            distinct_species: solver.components(),
            shear_functions: shear.functions(),
            bulk_functions: bulk.functions(),
            table: TABLE,
        })
    }
}
