//! Where this rank's patches lie in a buffer.
//!
//! Each variable is a stack of planes. The patches, with their ghost points, follow each other up the stack, and share
//! the strides of the largest.

use cluster::Rank;
use relativity_kernels::fields::FIELDS;

use super::{Grid, Region};

/// The numbers in a cache line, and in the widest vector.
const LINE: usize = 8;

/// Spare planes at both ends of a variable. The boundary's stencil loads from both sides before it chooses one.
const SPARE_PLANES: usize = 3;

pub(crate) struct Layout {
    /// The layers of ghost points.
    pub layers: i64,
    /// The distance from one row to the next, from one plane to the next, and from one variable to the next.
    pub strides: [usize; 3],
    /// For each patch of the grid that is here: its points with their ghosts, and where the first of them lies.
    stored: Vec<Option<(Region, usize)>>,
}

impl Layout {
    pub fn new(grid: &Grid, layers: i64, rank: Rank) -> Self {
        let boxes = || grid.patches.iter().map(|patch| (patch.owner == rank).then(|| patch.region.grown(layers)));
        let widest = |axis: usize| boxes().flatten().map(|region| region.size()[axis]).max().unwrap_or(0);
        // Odd numbers of lines keep a stencil's planes and variables off each other's cache sets.
        let odd_lines = |len: usize| (len.div_ceil(LINE) | 1) * LINE;
        let row = widest(0).next_multiple_of(LINE);
        let plane = odd_lines(row * widest(1));
        // The first point after the ghosts of each row starts a line.
        let mut end = SPARE_PLANES * plane + LINE - layers as usize;
        let mut place = |region: Region| {
            let start = end;
            end += plane * region.size()[2];
            (region, start)
        };
        let stored = boxes().map(|region| region.map(&mut place)).collect();
        Self { layers, strides: [row, plane, odd_lines(end + SPARE_PLANES * plane)], stored }
    }

    /// The length of a buffer with all the variables.
    pub fn len(&self) -> usize {
        FIELDS * self.strides[2]
    }

    /// The numbers of the patches that are here, and their points with the ghosts.
    pub fn patches(&self) -> impl Iterator<Item = (usize, Region)> {
        self.stored.iter().enumerate().filter_map(|(patch, stored)| Some((patch, stored.as_ref()?.0)))
    }

    /// Where a patch has a point in the first variable.
    pub fn offset(&self, patch: usize, index: [i64; 3]) -> usize {
        let (region, start) = self.stored[patch].expect("the patch is here");
        let [x, y, z] = [0, 1, 2].map(|i| (index[i] - region.start[i]) as usize);
        start + x + y * self.strides[0] + z * self.strides[1]
    }
}
