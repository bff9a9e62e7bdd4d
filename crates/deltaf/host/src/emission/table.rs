//! χ over the temperatures and chemical potentials of surfaces.
//!
//! Cells fill a thin region of the four-dimensional space of states. χ is solved for at a few of their own states, each
//! where the interpolation so far is least certain, until it has foretold two in a row well enough. The interpolation
//! is in Newton's form with the kernel exp(x·y), which acts as a polynomial whose degree grows as needed.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::f64::consts::PI;

use deltaf_kernels::distribution::{ARGUMENT, OFFSET, TERMS};
use device::Device;
use faer::Mat;
use faer::linalg::solvers::SolveLstsq;
use job::Result;

use crate::HBAR_C;
use crate::gas::{Gas, Statistics};
use crate::kinetic::{Channel, Solver};
use crate::surface::{Cell, Surface};

/// About how much χ changes with ln T and with each μ/T. Tuned on hadron gases.
const SENSITIVITY: [f64; 4] = [1.5, 0.3, 0.3, 0.5];

/// States that are closer than this, in those units, count as one.
const RESOLUTION: f64 = 1e-3;

/// A cell that is colder than this share of the mean has the shape of χ that it would have there.
const COLDEST_SHARE: f64 = 0.6;

const MOST_NODES: usize = 48;

/// The energies at which a series is fitted.
const SAMPLES: usize = 24;

/// In the collision integrals, a hadron whose mass is this many T above its μ is classical. Its f is below 1e-3, and
/// it then merges with the others of its mass, whatever their charges.
const CLASSICAL: f64 = 7.0;

/// T and the three chemical potentials, in GeV.
type State = [f64; 4];

fn state(cell: &Cell) -> State {
    [cell.temperature, cell.potentials[0], cell.potentials[1], cell.potentials[2]]
}

fn coordinates([temperature, potentials @ ..]: State) -> [f64; 4] {
    from_fn(|k| SENSITIVITY[k] * if k == 0 { temperature.ln() } else { potentials[k - 1] / temperature })
}

/// The states that some surfaces have.
#[derive(Clone, Debug, Default)]
pub struct States {
    distinct: BTreeMap<[i64; 4], State>,
    sums: State,
    surfaces: usize,
}

impl States {
    /// Those of one surface.
    pub fn of(surface: &Surface) -> Self {
        let mut states = Self::default();
        states.add(surface);
        states
    }

    /// Adds those of a surface.
    pub fn add(&mut self, surface: &Surface) {
        for state in surface.cells.iter().map(state) {
            self.distinct.entry(coordinates(state).map(|x| (x / RESOLUTION).round() as i64)).or_insert(state);
        }
        (self.sums, self.surfaces) =
            (from_fn(|k| self.sums[k] + surface.mean(|_, cell| state(cell)[k])), self.surfaces + 1);
    }

    /// The mean T and the three mean chemical potentials, in GeV.
    pub fn mean(&self) -> [f64; 4] {
        self.sums.map(|sum| sum / self.surfaces as f64)
    }
}

/// The argument of the series at each sample, and the kinetic energy there.
fn samples() -> [(f64, f64); SAMPLES] {
    let argument = |n: usize| (PI * (n as f64 + 0.5) / SAMPLES as f64).cos();
    from_fn(|n| (argument(n), ARGUMENT[0] / (argument(n) - ARGUMENT[1]) - OFFSET))
}

/// For each hadron, its series for shear and for bulk.
type Series = Vec<[[f64; TERMS]; 2]>;

/// The series of a gas in one state. They are scaled so as to change little from one state to the next.
fn solve(
    device: &Device,
    gas: &Gas,
    [temperature, potentials @ ..]: State,
    channels: [bool; 2],
    level: usize,
) -> Result<Series> {
    let gas = gas.changed(temperature, |species| {
        species.chemical_potential = species.potential_at(potentials);
        if potentials != [0.0; 3] && species.mass - species.chemical_potential > CLASSICAL * temperature {
            species.statistics = Statistics::Boltzmann;
        }
    })?;
    let (solver, samples) = (Solver::new(device, &gas)?, samples());
    // The fit cares least for the highest energies, where χ is least certain.
    let weights = samples.map(|(_, kinetic)| (-0.2 * kinetic).exp());
    let powers = Mat::from_fn(SAMPLES, TERMS, |n, k| weights[n] * samples[n].0.powi(k as i32)).qr();
    let fit = |channel: Channel| -> Result<Mat<f64>> {
        let correction = channels[channel as usize].then(|| solver.solve_at(channel, level)).transpose()?;
        let Some(correction) = correction.filter(|correction| correction.viscosity > 0.0) else {
            return Ok(Mat::zeros(TERMS, gas.species().len()));
        };
        let chi = correction.chi_at(|mass| samples.iter().map(|(_, k)| (k * (k + 2.0 * mass)).sqrt()).collect())?;
        let unit = solver.enthalpy() / (correction.viscosity * HBAR_C);
        Ok(powers.solve_lstsq(Mat::from_fn(SAMPLES, chi.len(), |n, i| {
            let (kinetic, mass) = (samples[n].1, gas.species()[i].mass / temperature);
            let divisor =
                if channel == Channel::Shear { kinetic * (kinetic + 2.0 * mass) } else { (kinetic + OFFSET).powi(2) };
            weights[n] * unit * chi[i][n] * (kinetic + mass) / divisor
        })))
    };
    let (shear, bulk) = rayon::join(|| fit(Channel::Shear), || fit(Channel::Bulk));
    let both = [shear?, bulk?];
    Ok((0..gas.species().len()).map(|i| both.each_ref().map(|terms| from_fn(|k| terms[(k, i)]))).collect())
}

/// The root mean square of δf/f over the hadrons of a gas, up to a factor, for shear and for bulk.
fn sizes(gas: &Gas, state @ [temperature, ..]: State, series: &Series) -> [f64; 2] {
    let (samples, mut sums) = (samples(), [0.0; 2]);
    for (species, series) in gas.species().iter().zip(series) {
        let (mass, potential) =
            (species.mass / temperature, species.potential_at([state[1], state[2], state[3]]) / temperature);
        for (argument, kinetic) in samples {
            let (p2, energy) = (kinetic * (kinetic + 2.0 * mass), kinetic + mass);
            let spacing = (kinetic + OFFSET).powi(2) * (1.0 - argument * argument).sqrt();
            let number = species.degeneracy * (potential - energy).min(0.0).exp() * p2.sqrt() * energy * spacing;
            for (channel, factor) in [p2, (kinetic + OFFSET).powi(2)].into_iter().enumerate() {
                let value = series[channel].iter().rev().fold(0.0, |sum, term| sum * argument + term);
                sums[channel] += number * (factor * value / energy).powi(2);
            }
        }
    }
    sums.map(f64::sqrt)
}

/// A state at which χ has been solved for.
struct Node {
    place: [f64; 4],
    /// The Newton functions there: those of the earlier nodes, and its own.
    functions: Vec<f64>,
    /// The factors of its own Newton function.
    series: Series,
}

/// χ of every hadron of a gas, as a function of the state.
pub struct ChiTable {
    /// The root mean square of the error of δf, relative to δf, that the interpolation made at its last node before it
    /// had that node. It is 0 if every distinct state is a node.
    pub error: f64,
    channels: [bool; 2],
    centre: State,
    nodes: Vec<Node>,
}

impl ChiTable {
    /// Solves for χ in the shear channel and in the bulk channel, if each is wanted.
    pub fn new(device: &Device, gas: &Gas, states: &States, channels: [bool; 2], tolerance: f64) -> Result<Self> {
        let level = [5e-3, 1e-4, 1e-5].iter().filter(|&&least| tolerance < least).count();
        let mut table = Self { error: 0.0, channels, centre: states.mean(), nodes: vec![] };
        let warmed = states.distinct.values().map(|&state| table.warmed(state));
        let mut candidates: Vec<(State, Vec<f64>)> =
            std::iter::once(table.centre).chain(warmed).map(|state| (state, vec![])).collect();
        let (mut next, mut foretold) = (0, 0);
        loop {
            let (state, mut functions) = candidates.swap_remove(next);
            let (place, mut series) = (table.place(state), solve(device, gas, state, channels, level)?);
            let whole = sizes(gas, state, &series);
            let own = table.uncertainty(state, &functions);
            for (node, weight) in table.nodes.iter().zip(&functions) {
                let terms = series.as_flattened_mut().as_flattened_mut().iter_mut();
                terms.zip(node.series.as_flattened().as_flattened()).for_each(|(term, known)| *term -= weight * known);
            }
            table.error =
                sizes(gas, state, &series).iter().zip(whole).map(|(missed, whole)| missed / whole).fold(0.0, f64::max);
            series.as_flattened_mut().as_flattened_mut().iter_mut().for_each(|term| *term /= own);
            functions.push(own);
            table.nodes.push(Node { place, functions, series });

            candidates.iter_mut().for_each(|(state, functions)| table.extend(*state, functions));
            let uncertainties = candidates.iter().map(|(state, functions)| table.uncertainty(*state, functions));
            let worst = uncertainties.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0));
            foretold = if table.error < tolerance { foretold + 1 } else { 0 };
            match worst {
                _ if foretold == 2 || table.nodes.len() == MOST_NODES => return Ok(table),
                Some((uncertainty, n)) if uncertainty > (0.01 * tolerance).max(1e-7) => next = n,
                _ => return Ok(Self { error: worst.map_or(0.0, |worst| worst.0), ..table }),
            }
        }
    }

    /// The number of states at which χ was solved for.
    pub fn nodes(&self) -> usize {
        self.nodes.len()
    }

    /// Whether it is for this many hadrons, and has these channels.
    pub(super) fn covers(&self, hadrons: usize, channels: [bool; 2]) -> bool {
        self.nodes[0].series.len() == hadrons && (0..2).all(|k| self.channels[k] || !channels[k])
    }

    fn warmed(&self, mut state: State) -> State {
        state[0] = state[0].max(COLDEST_SHARE * self.centre[0]);
        state
    }

    fn place(&self, state: State) -> [f64; 4] {
        let (place, centre) = (coordinates(self.warmed(state)), coordinates(self.centre));
        from_fn(|k| place[k] - centre[k])
    }

    /// Adds the Newton functions at a state that `functions` does not have yet.
    fn extend(&self, state: State, functions: &mut Vec<f64>) {
        let place = self.place(state);
        for node in &self.nodes[functions.len()..] {
            let known: f64 = functions.iter().zip(&node.functions).map(|(a, b)| a * b).sum();
            let kernel = (0..4).map(|k| place[k] * node.place[k]).sum::<f64>().exp();
            functions.push((kernel - known) / node.functions[functions.len()]);
        }
    }

    /// The error at a state of a function whose derivatives are all about 1.
    fn uncertainty(&self, state: State, functions: &[f64]) -> f64 {
        let square = |parts: &[f64]| parts.iter().map(|part| part * part).sum::<f64>();
        (square(&self.place(state)).exp() - square(functions)).max(0.0).sqrt()
    }

    /// The weight of each node in a cell.
    pub(super) fn weights(&self, cell: &Cell) -> Vec<f64> {
        let mut functions = Vec::with_capacity(self.nodes.len());
        self.extend(state(cell), &mut functions);
        functions
    }

    /// A hadron's terms, node after node.
    pub(super) fn series(&self, hadron: usize) -> impl Iterator<Item = f64> {
        self.nodes.iter().flat_map(move |node| node.series[hadron].into_iter().flatten())
    }
}
