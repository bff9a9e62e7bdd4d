//! The sum over cells at given momenta.

use std::f64::consts::TAU;

use deltaf_cpu::CATALOGUE;
use deltaf_kernels::distribution::EMITTER_WORDS;
use deltaf_kernels::spectra::{self, CHUNK, EachCell, SUMS, Sum};
use device::Kernel;
use job::Result;

use super::Emission;
use crate::HBAR_C;

/// The chunks of cells in one launch.
const CHUNKS: usize = 64;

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

    /// The spectrum of a hadron before decays. Each momentum is p_x and p_y in GeV, and the rapidity. A boost-invariant
    /// cell is integrated over its boosts with this many `nodes`.
    pub fn spectrum(&self, hadron: usize, momenta: &[[f64; 3]], nodes: usize) -> Result<Vec<Density>> {
        let (device, species, cells) = (&self.medium.device, &self.species[hadron], self.surface.cells.len());
        // The hottest cell sets the range of boosts. A typical one must not get fewer nodes for that.
        let nodes = (nodes as f64 * (self.hottest / self.temperature).sqrt().clamp(1.0, 4.0)).round() as usize;
        let nodes = if self.surface.boost_invariant { nodes } else { 1 };
        // An odd number of cache lines keeps the rows from sharing places in the cache.
        let stride = (momenta.len().div_ceil(8) | 1) * 8;
        let rows = device.upload(&self.momentum_rows(species.mass, momenta, nodes, stride))?;
        let mut emitters = device.zeros(cells.min(CHUNKS * CHUNK) * EMITTER_WORDS)?;
        let mut sums = device.zeros(cells.div_ceil(CHUNK).min(CHUNKS) * SUMS * stride)?;
        let (prepare, add) = (Kernel::new(&CATALOGUE, spectra::emitters()), Kernel::new(&CATALOGUE, spectra::sum()));
        for first in (0..cells).step_by(CHUNKS * CHUNK) {
            let count = (cells - first).min(CHUNKS * CHUNK);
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
                momenta: &rows,
                sums: sums.writable(),
            };
            device.launch(&add, [momenta.len(), count.div_ceil(CHUNK)], arguments)?;
        }
        let (sums, factor) = (sums.read()?, species.degeneracy / (TAU * HBAR_C).powi(3));
        let density = |n: usize| {
            let total = |row: usize| factor * sums[row * stride + n..].iter().step_by(SUMS * stride).sum::<f64>();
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
