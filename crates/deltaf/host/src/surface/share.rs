//! Which rank holds which cells.
//!
//! The cells are cut into parts that depend only on their number, and each rank holds a run of whole parts. Sums and
//! random numbers go part by part, so no result depends on the ranks.

use std::ops::Range;

use cluster::{Cluster, Rank};
use deltaf_kernels::spectra::CHUNK;

use super::{Cell, Surface};

/// The most parts, and so the most ranks that hold cells of one surface. Each costs an event about 40 ns.
const MOST_PARTS: usize = 256;

/// How some cells are cut.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parts {
    /// The cells of all parts together.
    pub cells: usize,
    /// Those of each but the last.
    pub span: usize,
    pub count: usize,
}

impl Parts {
    pub fn of(cells: usize) -> Self {
        let span = CHUNK * cells.div_ceil(CHUNK * MOST_PARTS).max(1);
        Self { cells, span, count: cells.div_ceil(span) }
    }

    /// The numbers of the cells that a rank holds.
    pub fn cells_of(self, cluster: &Cluster, rank: Rank) -> Range<usize> {
        let Range { start, end } = cluster.share(rank, self.count);
        self.cells.min(start * self.span)..self.cells.min(end * self.span)
    }
}

impl Surface {
    /// Moves cells to the ranks that should hold them, and keeps their order.
    pub(super) fn deal(&mut self) {
        let Self { cluster, cells, parts, .. } = self;
        let (counts, Rank(own)) = (cluster.gather(cells.len()), cluster.rank());
        *parts = Parts::of(counts.iter().sum());
        let first: usize = counts[..own].iter().sum();
        let held = |rank: Rank| {
            let Range { start, end } = parts.cells_of(cluster, rank);
            start.saturating_sub(first).min(counts[own])..end.saturating_sub(first).min(counts[own])
        };
        let leaving = cluster.ranks().map(|rank| if rank.0 == own { vec![] } else { cells[held(rank)].to_vec() });
        let (arrived, staying) = (cluster.all_to_all(leaving.collect()), held(Rank(own)));
        cells.splice(staying.end.., arrived[own + 1..].concat());
        cells.splice(..staying.start, arrived[..own].concat());
        cells.shrink_to_fit();
    }

    /// The same surface shared among ranks, if each of them has all of it.
    pub fn shared(mut self, cluster: &Cluster) -> Self {
        self.cells = self.cells[self.parts.cells_of(cluster, cluster.rank())].into();
        Self { cluster: cluster.clone(), ..self }
    }

    /// All of the surface, for this rank alone.
    pub(crate) fn gathered(&self) -> Self {
        Self::of_cells(self.cluster.gather_lists(&self.cells).concat(), self.boost_invariant)
    }

    /// Keeps only some cells.
    pub fn retain(&mut self, is_kept: impl Fn(&Cell) -> bool) {
        self.cells.retain(is_kept);
        self.deal();
    }

    /// The cells of all ranks together.
    pub fn size(&self) -> usize {
        self.parts.cells
    }

    /// The sum of something that cells have. `value` gets a cell's place among this rank's too.
    pub fn sum(&self, value: impl Fn(usize, &Cell) -> f64) -> f64 {
        let sum = |(part, cells): (usize, &[Cell])| -> f64 {
            (part * self.parts.span..).zip(cells).map(|(n, cell)| value(n, cell)).sum()
        };
        let sums: Vec<f64> = self.cells.chunks(self.parts.span).enumerate().map(sum).collect();
        self.cluster.gather_lists(&sums).iter().flatten().sum()
    }

    /// The largest of something that cells have.
    pub(crate) fn most(&self, value: impl Fn(usize, &Cell) -> f64) -> f64 {
        let own = self.cells.iter().enumerate().map(|(n, cell)| value(n, cell)).fold(f64::NEG_INFINITY, f64::max);
        self.cluster.gather(own).into_iter().fold(f64::NEG_INFINITY, f64::max)
    }

    /// The number of cells of which something holds.
    pub(crate) fn count_where(&self, holds: impl Fn(usize, &Cell) -> bool) -> usize {
        self.cluster.gather(self.cells.iter().enumerate().filter(|&(n, cell)| holds(n, cell)).count()).iter().sum()
    }
}
