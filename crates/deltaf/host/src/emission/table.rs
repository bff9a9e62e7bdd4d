//! χ over the temperatures and chemical potentials of surfaces.
//!
//! Cells fill a thin region of the four-dimensional space of states. χ is solved for at a few of their own states, each
//! where the interpolation so far is least certain, until it has foretold two in a row well enough. The interpolation
//! is in Newton's form with the kernel exp(x·y), which acts as a polynomial whose degree grows as needed.
//! The order of the states does not depend on χ, so ranks solve for the next ones at the same time.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::f64::consts::PI;

use cluster::Cluster;
use deltaf_kernels::distribution::{ARGUMENT, OFFSET, TERMS};
use device::Device;
use faer::Mat;
use faer::linalg::solvers::SolveLstsq;
use job::Result;

use crate::HBAR_C;
use crate::gas::{Gas, Statistics};
use crate::journal::Journal;
use crate::kinetic::{Channel, Solver};
use crate::ranks::own_results;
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
        states.add_cells(surface);
        states.joined(&surface.cluster, [Self::mean_of(surface)])
    }

    pub(crate) fn mean_of(surface: &Surface) -> State {
        from_fn(|k| surface.mean(|_, cell| state(cell)[k]))
    }

    /// Of states that count as one, the least is kept, whatever their order.
    fn add(&mut self, state: State) {
        let kept = self.distinct.entry(coordinates(state).map(|x| (x / RESOLUTION).round() as i64)).or_insert(state);
        if state.map(f64::to_bits) < kept.map(f64::to_bits) {
            *kept = state;
        }
    }

    /// Adds those of this rank's cells.
    pub(crate) fn add_cells(&mut self, surface: &Surface) {
        surface.cells.iter().for_each(|cell| self.add(state(cell)));
    }

    /// Those of all ranks, given the mean of each surface.
    pub(crate) fn joined(mut self, cluster: &Cluster, means: impl IntoIterator<Item = State>) -> Self {
        let all = cluster.gather_lists(&self.distinct.values().copied().collect::<Vec<_>>());
        all.into_iter().flatten().for_each(|state| self.add(state));
        for mean in means {
            (self.sums, self.surfaces) = (from_fn(|k| self.sums[k] + mean[k]), self.surfaces + 1);
        }
        self
    }

    /// How many are distinct.
    pub(crate) fn count(&self) -> usize {
        self.distinct.len()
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
    state: State,
    /// The largest uncertainty that it leaves.
    left: f64,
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
        Self::shared(device, gas, states, channels, tolerance, &Cluster::single(), &mut Journal::default())
    }

    /// The same on several ranks, with a step of the journal for each state.
    pub(crate) fn shared(
        device: &Device,
        gas: &Gas,
        states: &States,
        channels: [bool; 2],
        tolerance: f64,
        cluster: &Cluster,
        journal: &mut Journal,
    ) -> Result<Self> {
        let level = [5e-3, 1e-4, 1e-5].iter().filter(|&&least| tolerance < least).count();
        let mut table = Self { error: 0.0, channels, centre: states.mean(), nodes: vec![] };
        let warmed = states.distinct.values().map(|&state| table.warmed(state));
        let mut candidates: Vec<(State, Vec<f64>)> =
            warmed.chain([table.centre]).map(|state| (state, vec![])).collect();
        let (mut foretold, mut ahead, enough) = (0, Series::new(), (0.01 * tolerance).max(1e-7));
        for n in 0..MOST_NODES {
            while table.nodes.len() < MOST_NODES.min(n + cluster.size())
                && table.nodes.last().is_none_or(|node| node.left > enough)
            {
                table.choose(&mut candidates);
            }
            let mut series = journal.step(|_| {
                if ahead.is_empty() {
                    let own = own_results(cluster, &table.nodes[n..], |node| {
                        solve(device, gas, node.state, channels, level)
                    })?;
                    ahead = cluster.gather_lists(&own).concat();
                }
                Ok(ahead.drain(..gas.species().len()).collect())
            })?;
            let Node { state, left, ref functions, .. } = table.nodes[n];
            let whole = sizes(gas, state, &series);
            for (node, weight) in table.nodes[..n].iter().zip(functions) {
                let terms = series.as_flattened_mut().as_flattened_mut().iter_mut();
                terms.zip(node.series.as_flattened().as_flattened()).for_each(|(term, known)| *term -= weight * known);
            }
            let error =
                sizes(gas, state, &series).iter().zip(whole).map(|(missed, whole)| missed / whole).fold(0.0, f64::max);
            series.as_flattened_mut().as_flattened_mut().iter_mut().for_each(|term| *term /= functions[n]);
            foretold = if error < tolerance { foretold + 1 } else { 0 };
            (table.nodes[n].series, table.error) = (series, if foretold == 2 || left > enough { error } else { left });
            if foretold == 2 || left <= enough {
                table.nodes.truncate(n + 1);
                break;
            }
        }
        Ok(table)
    }

    /// Makes a node of the last candidate, and puts the least certain one in its place. Each has its Newton functions.
    fn choose(&mut self, candidates: &mut Vec<(State, Vec<f64>)>) {
        let (state, mut functions) = candidates.pop().expect("a candidate is uncertain");
        functions.push(self.uncertainty(state, &functions));
        self.nodes.push(Node { state, left: 0.0, place: self.place(state), functions, series: vec![] });
        candidates.iter_mut().for_each(|(state, functions)| self.extend(*state, functions));
        let uncertainties = candidates.iter().map(|(state, functions)| self.uncertainty(*state, functions));
        if let Some((worst, n)) = uncertainties.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)) {
            let last = [candidates.len() - 1, self.nodes.len() - 1];
            candidates.swap(n, last[0]);
            self.nodes[last[1]].left = worst;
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
