//! Viscosities and tables of χ, at one state or over a scan.

use device::Device;
use job::number::{Count, Finite, Positive, Tolerance};
use job::{Folder, Observer, Result, RunFile};
use serde::Serialize;

use crate::HBAR_C;
use crate::gas::Gas;
use crate::hadrons::List;
use crate::kinetic::{Channel, Solver};
use crate::settings::{Method, Settings};

/// The most momenta in a table, and the most states of a scan.
const MOST_POINTS: usize = 100_000;

/// The most distinct species for cubature, which takes seconds for each pair.
const MOST_BY_CUBATURE: usize = 20;

const CHI: &str = "chi.csv";
const SCAN: &str = "scan.csv";

/// The results in one state.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Point {
    temperature: f64,
    mu_b: f64,
    mu_s: f64,
    mu_q: f64,
    eta: f64,
    eta_error: f64,
    zeta: f64,
    zeta_error: f64,
    /// e + P in GeV/fm³.
    enthalpy: f64,
    /// Whether both errors are within the tolerance.
    converged: bool,
}

#[derive(Serialize)]
pub(super) struct Summary {
    /// The first state.
    #[serde(flatten)]
    first: Point,
    conserved: Vec<String>,
    distinct_species: usize,
    shear_functions: usize,
    bulk_functions: usize,
    table: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scan: Vec<Point>,
}

pub(super) struct Viscosities {
    /// T and the three chemical potentials.
    states: Vec<[f64; 4]>,
    momenta: Vec<f64>,
    tolerance: f64,
}

impl Viscosities {
    pub fn prepare(
        file: &RunFile,
        device: &Device,
        settings: &mut Settings,
        list: &List,
        gas: &Gas,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (scan, potentials) = (settings.scan.clone().unwrap_or_default(), settings.gas.chemical_potentials.get());
        let temperatures =
            scan.temperature.map_or(vec![gas.temperature()], |all| all.into_iter().map(Positive::get).collect());
        let axes = [scan.baryon, scan.strangeness, scan.charge].into_iter().zip(potentials);
        let axes: Vec<Vec<f64>> =
            axes.map(|(all, own)| all.map_or(vec![own], |all| all.into_iter().map(Finite::get).collect())).collect();
        if !(1..=MOST_POINTS)
            .contains(&axes.iter().fold(temperatures.len(), |count, axis| count.saturating_mul(axis.len())))
        {
            return Err(file.error("scan", format!("a scan has from 1 to {MOST_POINTS} states")));
        }
        let mut states: Vec<[f64; 4]> = temperatures.iter().map(|&temperature| [temperature, 0.0, 0.0, 0.0]).collect();
        for (k, axis) in (1..).zip(&axes) {
            let with = |state: [f64; 4], value: f64| std::array::from_fn(|n| if n == k { value } else { state[n] });
            states = states.iter().flat_map(|&state| axis.iter().map(move |&value| with(state, value))).collect();
        }
        let key = if settings.scan.is_some() { "scan" } else { "gas.chemical_potentials" };
        for &[temperature, potentials @ ..] in &states {
            super::gas::check_units(file, &settings.gas, list, key, temperature)?;
            if let Some(k) =
                (0..3).find(|&k| potentials[k] != 0.0 && gas.species().iter().all(|one| one.charges[k] == 0))
            {
                let charge = ["baryon", "strangeness", "charge"][k];
                return Err(
                    file.error(key, format!("no species has `{charge}`, so its chemical potential would do nothing"))
                );
            }
            gas.at(temperature, potentials).map_err(|error| file.locate(key, error))?;
        }
        let [temperature, potentials @ ..] = states[0];
        let distinct = Solver::new(device, &gas.at(temperature, potentials)?)
            .map_err(|error| file.locate("gas", error))?
            .components();
        if settings.solver.method == Method::Cubature && distinct > MOST_BY_CUBATURE {
            let message =
                format!("cubature takes up to {MOST_BY_CUBATURE} distinct species, and the gas has {distinct}");
            return Err(file.error("solver.method", message).fix("use method = \"reduction\""));
        }
        observer.note(&format!(
            "{} species, {distinct} of them distinct, at T = {:.6} GeV",
            gas.species().len(),
            temperature
        ));

        let hottest = temperatures.into_iter().fold(0.0, f64::max);
        let highest = settings.output.momentum_max.get_or_insert(Positive::of(20.0 * hottest)).get();
        let Count(points) = *settings.output.points.get_or_insert(Count(150));
        if !(1..=MOST_POINTS).contains(&points) {
            return Err(file.error("output.points", format!("`points` must be from 1 to {MOST_POINTS}")));
        }
        let default = Tolerance::of(if settings.surface.is_some() { 1e-5 } else { 1e-9 });
        let tolerance = settings.solver.tolerance.get_or_insert(default).get();
        Ok(Self { states, tolerance, momenta: (1..=points).map(|n| highest * n as f64 / points as f64).collect() })
    }

    pub fn solve(
        &self,
        device: &Device,
        settings: &Settings,
        gas: &Gas,
        folder: &Folder,
        observer: &dyn Observer,
    ) -> Result<Summary> {
        let (tolerance, method) = (self.tolerance, settings.solver.method);
        let columns = "species pdg mass p chi_shear chi_bulk shear_over_grad shear_over_eta bulk_over_zeta temperature mu_b mu_s mu_q";
        let mut table = folder.table(CHI, &columns.split(' ').collect::<Vec<_>>())?;
        let columns =
            ["temperature", "mu_b", "mu_s", "mu_q", "eta", "eta_error", "zeta", "zeta_error", "enthalpy", "converged"];
        let mut scan = settings.scan.as_ref().map(|_| folder.table(SCAN, &columns)).transpose()?;
        let mut summary: Option<Summary> = None;
        for (n, &state @ [temperature, mu_b, mu_s, mu_q]) in self.states.iter().enumerate() {
            observer.progress(n as f64 / self.states.len() as f64, "viscosities");
            let solver = Solver::new(device, &gas.at(temperature, [mu_b, mu_s, mu_q])?)?;
            let solve = |channel: Channel| match method {
                Method::Reduction => solver.solve(channel, tolerance),
                Method::Cubature => solver.solve_by_cubature(channel, tolerance),
            };
            let (shear, bulk) = rayon::join(|| solve(Channel::Shear), || solve(Channel::Bulk));
            let (shear, bulk, enthalpy) = (shear?, bulk?, solver.enthalpy());
            let converged =
                [&shear, &bulk].iter().all(|correction| correction.error <= tolerance * correction.viscosity);
            if !converged {
                observer.note(&format!(
                    "at T = {temperature} GeV the tolerance was not reached; the summary has the errors that remain"
                ));
            }
            let (eta, zeta) = (shear.viscosity, bulk.viscosity);
            // The democratic Grad ansatz is χ = η p²/((e + P) T²).
            let grad = |p: f64| eta * HBAR_C * (p / temperature).powi(2) / enthalpy;
            for ((species, shear), bulk) in
                gas.species().iter().zip(shear.chi(&self.momenta)?).zip(bulk.chi(&self.momenta)?)
            {
                for ((&p, shear), bulk) in self.momenta.iter().zip(shear).zip(bulk) {
                    let ratios = [
                        shear / grad(p),
                        shear / (eta * HBAR_C),
                        if zeta > 0.0 { bulk / (zeta * HBAR_C) } else { 0.0 },
                    ];
                    table.row((
                        job::inert_text(&species.name),
                        species.pdg,
                        species.mass,
                        p,
                        shear,
                        bulk,
                        ratios,
                        state,
                    ))?;
                }
            }
            table.flush()?;
            let point = Point {
                temperature,
                mu_b,
                mu_s,
                mu_q,
                eta,
                eta_error: shear.error,
                zeta,
                zeta_error: bulk.error,
                enthalpy,
                converged,
            };
            let summary = summary.get_or_insert_with(|| Summary {
                first: point,
                conserved: gas.conserved(),
                distinct_species: solver.components(),
                shear_functions: shear.functions(),
                bulk_functions: bulk.functions(),
                table: CHI,
                scan: vec![],
            });
            summary.first.converged &= converged;
            if let Some(scan) = &mut scan {
                scan.row((state, eta, shear.error, zeta, bulk.error, enthalpy, converged))?;
                scan.flush()?;
                summary.scan.push(point);
            }
        }
        Ok(summary.expect("there is a state"))
    }
}
