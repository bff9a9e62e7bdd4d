//! The origin and the units in which force kernels work.

use job::{Error, Result};
use rayon::prelude::*;

use super::Request;

/// Units are powers of two, so that changing to them rounds nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    /// The sources' mean position.
    pub centre: [f64; 3],
    /// No less than any distance along an axis, or any reach of softening.
    pub length: f64,
    /// No less than the sources' mass.
    pub mass: f64,
}

/// The smallest and the largest coordinates, and their sums.
#[derive(Clone, Copy)]
struct Span {
    low: [f64; 4],
    high: [f64; 4],
    sum: [f64; 4],
}

impl Span {
    const EMPTY: Self = Self { low: [f64::INFINITY; 4], high: [f64::NEG_INFINITY; 4], sum: [0.0; 4] };

    fn of(records: &[f64]) -> Self {
        let chunks: Vec<Self> = records
            .as_chunks::<4>()
            .0
            .par_chunks(1 << 15)
            .map(|chunk| chunk.iter().fold(Self::EMPTY, |span, &x| span.join(Self { low: x, high: x, sum: x })))
            .collect();
        chunks.into_iter().fold(Self::EMPTY, Self::join)
    }

    fn join(mut self, other: Self) -> Self {
        for k in 0..4 {
            self.low[k] = if other.low[k] < self.low[k] { other.low[k] } else { self.low[k] };
            self.high[k] = if other.high[k] > self.high[k] { other.high[k] } else { self.high[k] };
            self.sum[k] += other.sum[k];
        }
        self
    }
}

fn power_of_two_above(x: f64) -> f64 {
    if x > 0.0 { 2.0_f64.powi(x.log2().ceil() as i32) } else { 1.0 }
}

impl Frame {
    /// The frame of a request, given the records of its sources and of the particles among which its targets are.
    pub fn new(request: Request, sources: &[f64], targets: &[f64], reach: f64) -> Result<Self> {
        let own = Span::of(sources);
        let all = if std::ptr::eq(sources, targets) { own } else { own.join(Span::of(targets)) };
        if !all.sum.iter().all(|sum| sum.is_finite()) {
            return Err(Error::failure("a particle's position is no longer finite").fix("use a smaller time step"));
        }
        let softening = request.sources.largest_softening.max(request.target_bodies().largest_softening);
        let extent =
            (0..3).map(|k| all.high[k] - all.low[k] + request.shift[k].abs()).fold(reach * softening, f64::max);
        Ok(Self {
            centre: [0, 1, 2].map(|k| own.sum[k] / request.sources.len() as f64),
            length: power_of_two_above(extent),
            mass: power_of_two_above(request.sources.total_mass),
        })
    }
}
