//! Viscosities and tables of χ, at one state or over a scan.

use device::Device;
use job::number::{Count, Finite, Positive, Tolerance};
use job::{Observer, Result, RunFile, Table};
use serde::{Deserialize, Serialize};

use super::course::{Course, Saved};
use crate::HBAR_C;
use crate::gas::Gas;
use crate::hadrons::List;
use crate::kinetic::{Channel, Solver};
use crate::ranks::own_results;
use crate::settings::{Method, Settings};

/// The most momenta in a table, and the most states of a scan.
const MOST_POINTS: usize = 100_000;

/// The most distinct species for cubature, which takes seconds for each pair.
const MOST_BY_CUBATURE: usize = 20;

const CHI: &str = "chi.csv";
const SCAN: &str = "scan.csv";

/// The results in one state.
#[derive(Clone, Copy, Serialize, Deserialize)]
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
    pub states: Vec<[f64; 4]>,
    pub momenta: Vec<f64>,
    pub method: Method,
    /// The distinct species in the first state.
    pub distinct: usize,
    tolerance: f64,
    is_scan: bool,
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
        let momenta = (1..=points).map(|n| highest * n as f64 / points as f64).collect();
        Ok(Self {
            states,
            momenta,
            method: settings.solver.method,
            distinct,
            tolerance,
            is_scan: settings.scan.is_some(),
        })
    }

    /// The record of one channel in one state: the viscosity, its error, the basis functions, e + P, and then χ of each
    /// species at each momentum.
    pub fn solve_one(
        &self,
        device: &Device,
        gas: &Gas,
        [temperature, potentials @ ..]: [f64; 4],
        channel: Channel,
    ) -> Result<Vec<f64>> {
        let solver = Solver::new(device, &gas.at(temperature, potentials)?)?;
        let solution = match self.method {
            Method::Reduction => solver.solve(channel, self.tolerance),
            Method::Cubature => solver.solve_by_cubature(channel, self.tolerance),
        }?;
        let head = vec![solution.viscosity, solution.error, solution.functions() as f64, solver.enthalpy()];
        Ok([head, solution.chi(&self.momenta)?.concat()].concat())
    }

    /// Writes χ from the records of a state's two channels, and returns its results and its basis functions.
    fn write(&self, table: &mut Table, gas: &Gas, state: [f64; 4], records: &[f64]) -> Result<(Point, [usize; 2])> {
        let (shear, bulk) = records.split_at(records.len() / 2);
        let [(&[eta, eta_error, one, enthalpy], shear), (&[zeta, zeta_error, other, _], bulk)] =
            [shear, bulk].map(|record| record.split_first_chunk().expect("a record has its head"));
        let [temperature, mu_b, mu_s, mu_q] = state;
        // The democratic Grad ansatz is χ = η p²/((e + P) T²).
        let grad = |p: f64| eta * HBAR_C * (p / temperature).powi(2) / enthalpy;
        let rows = gas.species().iter().flat_map(|species| self.momenta.iter().map(move |&p| (species, p)));
        for (((species, p), shear), bulk) in rows.zip(shear).zip(bulk) {
            let ratios =
                [shear / grad(p), shear / (eta * HBAR_C), if zeta > 0.0 { bulk / (zeta * HBAR_C) } else { 0.0 }];
            table.row((job::inert_text(&species.name), species.pdg, species.mass, p, shear, bulk, ratios, state))?;
        }
        table.flush()?;
        let converged = eta_error <= self.tolerance * eta && zeta_error <= self.tolerance * zeta;
        let point = Point { temperature, mu_b, mu_s, mu_q, eta, eta_error, zeta, zeta_error, enthalpy, converged };
        Ok((point, [one as usize, other as usize]))
    }

    /// Solves in rounds of a state for each rank. Where there are ranks to spare, each takes one channel.
    pub fn solve(&self, device: &Device, gas: &Gas, course: &mut Course) -> Result<()> {
        let Course { folder, observer, cluster, .. } = *course;
        let columns = "species pdg mass p chi_shear chi_bulk shear_over_grad shear_over_eta bulk_over_zeta temperature mu_b mu_s mu_q";
        let mut table = folder.table(CHI, &columns.split(' ').collect::<Vec<_>>())?;
        let columns =
            ["temperature", "mu_b", "mu_s", "mu_q", "eta", "eta_error", "zeta", "zeta_error", "enthalpy", "converged"];
        let mut scan = self.is_scan.then(|| folder.table(SCAN, &columns)).transpose()?;
        for first in (course.saved.points.len()..self.states.len()).step_by(cluster.size()) {
            observer.progress(first as f64 / self.states.len() as f64, "viscosities");
            let states = &self.states[first..self.states.len().min(first + cluster.size())];
            let items: Vec<_> =
                states.iter().flat_map(|&state| Channel::BOTH.map(|channel| (state, channel))).collect();
            let mut lists = vec![vec![]; cluster.size()];
            lists[0] = own_results(cluster, &items, |&(state, channel)| self.solve_one(device, gas, state, channel))?;
            let records = cluster.all_to_all(lists).concat();
            for (&state, records) in states.iter().zip(records.chunks((records.len() / states.len()).max(1))) {
                let (point, functions) = self.write(&mut table, gas, state, records)?;
                if !point.converged {
                    observer.note(&format!(
                        "at T = {} GeV the tolerance was not reached; the summary has the errors that remain",
                        point.temperature
                    ));
                }
                if let Some(scan) = &mut scan {
                    scan.row((
                        state,
                        point.eta,
                        point.eta_error,
                        point.zeta,
                        point.zeta_error,
                        point.enthalpy,
                        point.converged,
                    ))?;
                    scan.flush()?;
                }
                if course.saved.points.is_empty() {
                    course.saved.functions = functions;
                }
                course.saved.points.push(point);
            }
            course.offer(|_| Ok(()))?;
        }
        Ok(())
    }

    pub fn summary(&self, gas: &Gas, Saved { points, functions, .. }: &Saved) -> Summary {
        Summary {
            first: Point { converged: points.iter().all(|point| point.converged), ..points[0] },
            conserved: gas.conserved(),
            distinct_species: self.distinct,
            shear_functions: functions[0],
            bulk_functions: functions[1],
            table: CHI,
            scan: if self.is_scan { points.clone() } else { vec![] },
        }
    }
}
