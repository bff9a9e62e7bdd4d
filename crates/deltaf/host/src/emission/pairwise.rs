//! Sums over chunks of cells, whose bits depend neither on the ranks nor on the size of a launch.
//!
//! Chunks are the leaves of a binary tree. A run of 2ᵏ of them that starts at a multiple of 2ᵏ is always summed as its
//! two halves. The few runs that are left at the end are added from the last to the first.

use std::ops::Range;

use cluster::Rank;
use deltaf_kernels::spectra::CHUNK;

use crate::surface::Surface;

/// The longest such runs, of up to `most` chunks, that make up `chunks`. `most` is a power of 2.
pub(super) fn runs(mut chunks: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let length = 1 << chunks.len().checked_ilog2()?.min((chunks.start | most).trailing_zeros());
        chunks.start += length;
        Some(chunks.start - length..chunks.start)
    })
}

/// Puts a run on a stack, and says how many times the top two have then become one.
pub(super) fn push(stack: &mut Vec<Range<usize>>, mut run: Range<usize>) -> usize {
    let before = stack.len();
    while let Some(top) = stack.pop_if(|top| top.len() == run.len() && top.start.is_multiple_of(2 * run.len())) {
        run.start = top.start;
    }
    stack.push(run);
    before + 1 - stack.len()
}

impl Surface {
    pub(super) fn chunks_of(&self, rank: Rank) -> Range<usize> {
        let cells = self.parts.cells_of(&self.cluster, rank);
        cells.start.div_ceil(CHUNK)..cells.end.div_ceil(CHUNK)
    }

    /// The `length` sums over all chunks, from those over each of the longest runs of this rank's. Each rank adds up a
    /// share of them.
    pub(super) fn total(&self, own: &[f64], length: usize) -> Vec<f64> {
        let cluster = &self.cluster;
        let share_of =
            |rank: Rank| own.chunks(length).flat_map(|sums| &sums[cluster.share(rank, length)]).copied().collect();
        let arrived = cluster.all_to_all(cluster.ranks().map(share_of).collect()).concat();
        let (width, mut stack, mut sums) = (cluster.share(cluster.rank(), length).len(), vec![], vec![]);
        let add_top = |sums: &mut Vec<f64>| {
            let (top, below) = (sums.split_off(sums.len() - width), sums.len() - width);
            sums[below..].iter_mut().zip(top).for_each(|(sum, term)| *sum += term);
        };
        for (n, run) in cluster.ranks().flat_map(|rank| runs(self.chunks_of(rank), 1 << (usize::BITS - 1))).enumerate()
        {
            sums.extend(&arrived[n * width..][..width]);
            (0..push(&mut stack, run)).for_each(|_| add_top(&mut sums));
        }
        (1..stack.len()).for_each(|_| add_top(&mut sums));
        cluster.gather_lists(&sums).concat()
    }
}
