//! Spectra as harmonics in the azimuth, on a grid of transverse momentum and rapidity.

use std::array::from_fn;
use std::f64::consts::TAU;

use bytemuck::{Pod, Zeroable};
use serde::Serialize;

use crate::emission::Density;

/// The highest harmonic.
pub const HIGHEST: usize = 6;

/// The numbers for one [`Rule`].
const PER_RULE: usize = 2 * (HIGHEST + 1);

const EXCEEDED: usize = 3 * PER_RULE;

/// The place of the uncorrected outflow, which is positive and smooth, and by which the rest is scaled.
const REFERENCE: usize = EXCEEDED + 1;

/// The points of a stencil in the transverse momentum. Half as many are mirrored to below 0.
const STENCIL: usize = 6;

/// What is done about δf > f, and about hadrons that fly into the fluid. See [`Density`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// |δf| is at most f. Inflow counts as negative.
    Clipped,
    /// δf is as it is. Inflow counts as negative.
    Unclipped,
    /// |δf| is at most f. Inflow does not count.
    Outflow,
}

impl Rule {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Clipped, Self::Unclipped, Self::Outflow];
}

/// ∫ dφ e^(inφ) of a spectrum, for n from 0 to [`HIGHEST`] and under each [`Rule`].
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Harmonics([f64; REFERENCE + 1]);

impl Harmonics {
    /// Those of no hadrons.
    pub const ZERO: Self = Self([0.0; REFERENCE + 1]);

    /// The azimuth of point `k` of `count`.
    pub(super) fn angle(k: usize, count: usize) -> f64 {
        TAU * (k as f64 + 0.5) / count as f64
    }

    /// e^(inφ) dφ at each of `count` azimuths.
    pub(super) fn phases(count: usize) -> Vec<[f64; PER_RULE]> {
        let phase =
            |angle: f64, j: usize| if j.is_multiple_of(2) { angle.cos() } else { angle.sin() } * TAU / count as f64;
        (0..count).map(|k| from_fn(|j| phase((j / 2) as f64 * Self::angle(k, count), j))).collect()
    }

    pub(super) fn of_ring(ring: &[Density], phases: &[[f64; PER_RULE]]) -> Self {
        let mut sums = Self::ZERO;
        for (density, phases) in ring.iter().zip(phases) {
            for (sums, value) in
                sums.0.chunks_exact_mut(PER_RULE).zip([density.clipped, density.unclipped, density.outflow])
            {
                sums.iter_mut().zip(phases).for_each(|(sum, phase)| *sum += value * phase);
            }
            sums.0[EXCEEDED] += density.exceeded * phases[0];
            sums.0[REFERENCE] += density.uncorrected * phases[0];
        }
        sums
    }

    /// The harmonic n = 0.
    pub fn number(&self, rule: Rule) -> f64 {
        self.0[rule as usize * PER_RULE]
    }

    /// The flow vector Vₙ = ⟨e^(inφ)⟩, as its real and imaginary parts. It is 0 where there are no hadrons.
    pub fn flow(&self, rule: Rule, n: usize) -> [f64; 2] {
        let number = self.number(rule);
        from_fn(|part| if number == 0.0 { 0.0 } else { self.0[rule as usize * PER_RULE + 2 * n + part] / number })
    }

    /// The share of the hadrons that come from where δf is larger than f.
    pub fn clipped_share(&self) -> f64 {
        (self.0[EXCEEDED] / self.0[REFERENCE].max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
    }

    /// Adds a multiple of others.
    pub fn add(&mut self, factor: f64, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(sum, term)| *sum += factor * term);
    }

    /// The same with a factor that may be negative, which must leave the reference positive.
    pub(super) fn add_signed(&mut self, factor: f64, other: &Self) {
        self.add(factor, other);
        [EXCEEDED, REFERENCE].into_iter().for_each(|k| self.0[k] += (factor.abs() - factor) * other.0[k]);
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self(self.0.map(|value| value * factor))
    }

    /// The mean of the spectrum turned by φ and by −φ.
    pub(super) fn turned(mut self, cos: f64) -> Self {
        let (mut before, mut factor) = (cos, 1.0);
        for n in 0..=HIGHEST {
            (0..6).for_each(|k| self.0[k / 2 * PER_RULE + 2 * n + k % 2] *= factor);
            (before, factor) = (factor, 2.0 * cos * factor - before);
        }
        self
    }
}

/// Evenly spaced rapidities. With only one, nothing depends on the rapidity.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rapidities {
    pub first: f64,
    pub step: f64,
    pub count: usize,
}

/// Transverse momenta `scale` sinh((j + ½) `step`), at each of some rapidities.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub scale: f64,
    pub step: f64,
    pub count: usize,
    pub rapidities: Rapidities,
}

impl Grid {
    /// The transverse momentum and the rapidity of each point.
    pub fn points(self) -> impl Iterator<Item = (f64, f64)> {
        let Rapidities { first, step, count } = self.rapidities;
        (0..count).flat_map(move |k| (0..self.count).map(move |j| (self.momentum(j), first + step * k as f64)))
    }

    fn momentum(self, j: usize) -> f64 {
        self.scale * ((j as f64 + 0.5) * self.step).sinh()
    }

    pub fn top(self) -> f64 {
        self.momentum(self.count - 1)
    }
}

/// The first of the `N` points around `place` among `count`, and their weights in Lagrange's interpolation.
pub(super) fn stencil<const N: usize>(place: f64, count: usize) -> (usize, [f64; N]) {
    let first = (place as usize).saturating_sub(N / 2 - 1).min(count - N);
    let weight = |k: usize| {
        let others = || (0..N).filter(move |&j| j != k);
        others().map(|j| place - (first + j) as f64).product::<f64>()
            / others().map(|j| k as f64 - j as f64).product::<f64>()
    };
    (first, from_fn(weight))
}

/// A spectrum at any momentum. Its steep fall is interpolated as a logarithm, and the rest relative to that.
#[derive(Clone)]
pub(super) struct Table {
    pub grid: Grid,
    /// For each rapidity, the mirrored points and then the grid's.
    nodes: Vec<(f64, Harmonics)>,
}

impl Table {
    pub fn new(grid: Grid, values: &[Harmonics]) -> Self {
        let node = |value: Harmonics| {
            let reference = value.0[REFERENCE].max(1e-280);
            (reference.ln(), value.times(1.0 / reference))
        };
        let mirrored =
            |row: &[Harmonics]| -> [Harmonics; STENCIL / 2] { from_fn(|j| row[STENCIL / 2 - 1 - j].turned(-1.0)) };
        let rows = values.chunks(grid.count).flat_map(|row| mirrored(row).into_iter().chain(row.iter().copied()));
        Self { grid, nodes: rows.map(node).collect() }
    }

    /// Beyond the grid a spectrum falls exponentially in the transverse momentum, and is constant in the rapidity.
    pub fn at(&self, pt: f64, rapidity: f64) -> Harmonics {
        let (grid @ Grid { scale, step, count, rapidities }, width) = (self.grid, self.grid.count + STENCIL / 2);
        let place = (pt / scale).asinh() / step - 0.5 + (STENCIL / 2) as f64;
        let (first, weights) = stencil::<STENCIL>(place.min((width - 1) as f64), width);
        let beyond =
            if place > (width - 1) as f64 { (pt - grid.top()) / (grid.top() - grid.momentum(count - 2)) } else { 0.0 };
        let (mut log, mut ratios) = (0.0, Harmonics::ZERO);
        let mut add_row = |row: usize, share: f64| {
            let nodes = &self.nodes[row * width + first..][..STENCIL];
            for ((its_log, its_ratios), weight) in nodes.iter().zip(weights) {
                log += share * weight * its_log;
                ratios.add(share * weight, its_ratios);
            }
            log += share * beyond * (nodes[STENCIL - 1].0 - nodes[STENCIL - 2].0).min(0.0);
        };
        if rapidities.count == 1 {
            add_row(0, 1.0);
        } else {
            let place = ((rapidity - rapidities.first) / rapidities.step).clamp(0.0, (rapidities.count - 1) as f64);
            let (first, shares) = stencil::<4>(place, rapidities.count);
            (first..).zip(shares).for_each(|(row, share)| add_row(row, share));
        }
        ratios.times(log.clamp(-600.0, 600.0).exp())
    }
}
