//! The share of the outflow that is left once the inflow is subtracted.
//!
//! Where p·dΣ < 0, the Cooper-Frye formula counts hadrons as negative. Drawing only the others would overstate yields,
//! energy and charges, by a sixth on a small and lumpy surface. The share depends smoothly on the momentum and on the
//! mass, and little on anything else, so it is tabulated for a few hadrons that span the masses of the gas.

use deltaf_kernels::sampling::{self, INFLOW_DIRECTIONS, INFLOW_MOMENTA};
use device::{Buffer, Host};
use job::Result;

use crate::emission::{Density, Emission};
use crate::journal::Journal;
use crate::surface::Cell;

/// The step between rapidities.
const STEP: f64 = 0.4;

/// They reach this far beyond those of the cells.
const MARGIN: f64 = 1.2;

/// The nodes for the boosts of a boost-invariant cell.
const BOOSTS: usize = 8;

/// The m + T of neighbouring hadrons of the table differ by at least this factor.
const SPACING: f64 = 1.25;

/// Hadrons that are rarer than this, relative to the most abundant, do not get a table of their own.
const RAREST: f64 = 1e-4;

pub(super) struct Inflow {
    ratios: Buffer<f64>,
    rapidities: [f64; 3],
    temperature: f64,
    /// Those of the table's hadrons, in rising order.
    masses: Vec<f64>,
}

/// The most abundant hadrons whose masses are far enough apart, in the order of their masses.
fn ladder(emission: &Emission, temperature: f64) -> Vec<usize> {
    let (species, potentials) =
        (emission.species, [0, 1, 2].map(|k| emission.surface.mean(|_, cell| cell.potentials[k])));
    let size = |n: usize| species[n].mass + temperature;
    let abundance = |n: usize| {
        species[n].degeneracy.ln()
            + 1.5 * size(n).ln()
            + (species[n].potential_at(potentials) - species[n].mass) / temperature
    };
    let mut order: Vec<usize> = (0..species.len()).collect();
    order.sort_by(|&a, &b| abundance(b).total_cmp(&abundance(a)));
    let mut rungs: Vec<usize> = vec![];
    for &n in order.iter().filter(|&&n| abundance(n) > abundance(order[0]) + RAREST.ln()) {
        if rungs.iter().all(|&rung| (size(rung) / size(n)).ln().abs() > SPACING.ln()) {
            rungs.push(n);
        }
    }
    rungs.sort_by(|&a, &b| size(a).total_cmp(&size(b)));
    rungs
}

impl Inflow {
    /// The table between two rapidities. It is empty if it is not `wanted`, or if no cell has inflow.
    pub fn new(emission: &Emission, [low, high]: [f64; 2], wanted: bool, journal: &mut Journal) -> Result<Self> {
        let (surface, temperature) = (emission.surface, emission.temperature);
        let has_inflow = |_, &Cell { normal: [time, x, y, z], .. }: &Cell| time < (x * x + y * y + z * z).sqrt();
        let rungs = if wanted && surface.count_where(has_inflow) > 0 { ladder(emission, temperature) } else { vec![] };
        let reach = |sign: f64| surface.most(|_, cell| sign * cell.frame[0][3] / cell.frame[0][0]).atanh() + MARGIN;
        let (first, last) = ((-reach(-1.0)).max(low), reach(1.0).min(high));
        let count = if surface.boost_invariant { 1 } else { ((last - first) / STEP).ceil() as usize + 1 };

        let direction = |k: usize| {
            let around = 4.0 * k as f64 / INFLOW_DIRECTIONS as f64;
            let x = (around - 2.0).abs() - 1.0;
            let y = (1.0 - x.abs()).copysign(2.0 - around);
            [x, y].map(|part| part / x.hypot(y))
        };
        let mut ratios = vec![];
        for &hadron in &rungs {
            let scale = 2.0 * (temperature * (emission.species[hadron].mass + temperature)).sqrt();
            let point = |n: usize| {
                let (ring, [x, y]) = (n / INFLOW_DIRECTIONS, direction(n % INFLOW_DIRECTIONS));
                let j = ((ring % INFLOW_MOMENTA) as f64).max(0.01);
                let pt = scale * j / (INFLOW_MOMENTA as f64 - j);
                [pt * x, pt * y, first + STEP * (ring / INFLOW_MOMENTA) as f64]
            };
            let points: Vec<[f64; 3]> = (0..count * INFLOW_MOMENTA * INFLOW_DIRECTIONS).map(point).collect();
            let ratio =
                |one: &Density| if one.outflow > 0.0 { (one.clipped / one.outflow).clamp(0.0, 1.0) } else { 1.0 };
            ratios
                .extend(journal.step(|_| Ok(emission.spectrum(hadron, &points, BOOSTS)?.iter().map(ratio).collect()))?);
        }
        Ok(Self {
            ratios: emission.medium.device.upload(&ratios)?,
            rapidities: [first, 1.0 / STEP, if rungs.is_empty() { 0.0 } else { count as f64 }],
            temperature,
            masses: rungs.iter().map(|&n| emission.species[n].mass).collect(),
        })
    }

    /// Where a mass is among the table's, counted from 0.
    pub fn rung(&self, mass: f64) -> f64 {
        let log = |mass: f64| (mass + self.temperature).ln();
        self.masses
            .windows(2)
            .map(|pair| ((log(mass) - log(pair[0])) / (log(pair[1]) - log(pair[0]))).clamp(0.0, 1.0))
            .sum()
    }

    pub fn arguments(&self) -> sampling::Inflow<Host<'_>> {
        sampling::Inflow { ratios: &self.ratios, rapidities: self.rapidities, temperature: self.temperature }
    }
}
