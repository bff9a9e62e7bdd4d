//! The sum over cells at given momenta.

use std::f64::consts::TAU;

use deltaf_cpu::CATALOGUE;
use deltaf_kernels::distribution::EMITTER_WORDS;
use deltaf_kernels::spectra::{self, CHUNK, EachCell, Pairs, SUMS, Sum};
use device::{Buffer, Kernel};
use job::Result;

use super::Emission;
use super::pairwise::{push, runs};
use crate::HBAR_C;

/// The chunks of cells in one launch: for each thread of a CPU, whose cache then holds their sums, and the most.
const CHUNKS: [usize; 2] = [16, 256];

/// The integral over the boosts of a cell ends where f has fallen by e to twice this power.
const REACH: f64 = 10.0;

/// E dN/d³p in GeV⁻².
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Density {
    /// With |δf| cut down to f where it is larger.
    pub clipped: f64,
    /// With δf as it is.
    pub unclipped: f64,
    /// Clipped, and without the hadrons that fly into the fluid, for which p·dΣ < 0.
    pub outflow: f64,
    /// The outflow without δf.
    pub uncorrected: f64,
    /// The part of that in which δf is larger than f.
    pub exceeded: f64,
}

impl Emission<'_> {
    /// The rows of [`Sum::momenta`]. With s = sinh((y − η)/2), f is close to a Gaussian, so the midpoint rule in s
    /// converges exponentially; by symmetry, s > 0 is enough.
    fn momentum_rows(&self, mass: f64, momenta: &[[f64; 3]], nodes: usize, stride: usize) -> Vec<f64> {
        let mut rows = vec![0.0; (2 + 3 * nodes) * stride];
        for (n, &[px, py, rapidity]) in momenta.iter().enumerate() {
            let transverse = (mass * mass + px * px + py * py).sqrt();
            let step = (REACH / (transverse / self.hottest).max(0.05)).sqrt() / nodes as f64;
            let node = |k: usize| {
                let s = (k as f64 + 0.5) * step;
                let root = (1.0 + s * s).sqrt();
                match self.surface.boost_invariant {
                    true => [transverse * (1.0 + 2.0 * s * s), transverse * 2.0 * s * root, 4.0 * step / root],
                    false => [transverse * rapidity.cosh(), transverse * rapidity.sinh(), 1.0],
                }
            };
            let words = [px, py].into_iter().chain((0..nodes).flat_map(node));
            rows[n..].iter_mut().step_by(stride).zip(words).for_each(|(place, word)| *place = word);
        }
        rows
    }

    /// The [`SUMS`] rows of each of the longest runs of this rank's chunks. Nothing else leaves the device.
    fn own_sums(
        &self,
        hadron: usize,
        momenta: &Buffer<f64>,
        points: usize,
        nodes: usize,
        stride: usize,
    ) -> Result<Vec<f64>> {
        let (device, cells, length) = (&self.medium.device, self.surface.cells.len(), SUMS * stride);
        let (chunks, mut stack) = (self.surface.chunks_of(self.surface.cluster.rank()), vec![]);
        let most =
            if device.is_cpu() { (CHUNKS[0] * device.workers()).next_power_of_two().min(CHUNKS[1]) } else { CHUNKS[1] };
        let mut emitters = device.zeros(cells.min(most * CHUNK) * EMITTER_WORDS)?;
        let mut sums = device.zeros(chunks.len().min(most + 2 * chunks.len().max(1).ilog2() as usize) * length)?;
        let (prepare, add, join) = (
            Kernel::new(&CATALOGUE, spectra::emitters()),
            Kernel::new(&CATALOGUE, spectra::sum()),
            Kernel::new(&CATALOGUE, spectra::add_pairs()),
        );
        let join = |sums: &mut Buffer<f64>, slot: usize, apart: usize, pairs: usize| {
            let (start, distance) = ((slot * length) as i64, (apart * length) as i64);
            device.launch(&join, [length, pairs], Pairs { sums: sums.writable(), start, distance })
        };
        for run in runs(chunks.clone(), most) {
            let (first, slot) = ((run.start - chunks.start) * CHUNK, stack.len());
            let count = (cells - first).min(run.len() * CHUNK);
            device.launch(
                &prepare,
                count,
                EachCell { source: self.source(hadron, first), results: emitters.writable() },
            )?;
            let arguments = Sum {
                source: self.source(hadron, first),
                count: count as i64,
                emitters: &emitters,
                stride: stride as i64,
                nodes: nodes as i64,
                momenta,
                sums: sums.writable(),
                start: (slot * length) as i64,
            };
            device.launch(&add, [points, run.len()], arguments)?;
            (0..run.len().ilog2()).try_for_each(|level| join(&mut sums, slot, 1 << level, run.len() >> (level + 1)))?;
            (1..=push(&mut stack, run)).try_for_each(|below| join(&mut sums, slot - below, 1, 1))?;
        }
        Ok(sums.read_range(0..stack.len() * length)?.into())
    }

    /// The spectrum of a hadron before decays. Each momentum is p_x and p_y in GeV, and the rapidity. A boost-invariant
    /// cell is integrated over its boosts with this many `nodes`.
    pub fn spectrum(&self, hadron: usize, momenta: &[[f64; 3]], nodes: usize) -> Result<Vec<Density>> {
        let (device, species) = (&self.medium.device, &self.species[hadron]);
        // The hottest cell sets the range of boosts. A typical one must not get fewer nodes for that.
        let nodes = (nodes as f64 * (self.hottest / self.temperature).sqrt().clamp(1.0, 4.0)).round() as usize;
        let nodes = if self.surface.boost_invariant { nodes } else { 1 };
        // An odd number of cache lines keeps the rows from sharing places in the cache.
        let stride = (momenta.len().div_ceil(8) | 1) * 8;
        let rows = device.upload(&self.momentum_rows(species.mass, momenta, nodes, stride))?;
        let sums = self.surface.total(&self.own_sums(hadron, &rows, momenta.len(), nodes, stride)?, SUMS * stride);
        let factor = species.degeneracy / (TAU * HBAR_C).powi(3);
        let density = |n: usize| {
            let total = |row: usize| factor * sums[row * stride + n];
            Density {
                clipped: total(0),
                unclipped: total(1),
                outflow: total(2),
                exceeded: total(3),
                uncorrected: total(4),
            }
        };
        Ok((0..momenta.len()).map(density).collect())
    }
}
