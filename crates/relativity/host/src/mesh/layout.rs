//! Where this rank's patches lie in a buffer.
//!
//! Each variable is a stack of planes. The patches, with their ghost points, follow each other up the stack, and share
//! the strides of the largest.

use cluster::Rank;
use relativity_kernels::fields::FIELDS;

use super::{Region, Shape};

/// The numbers in a cache line, and in the widest vector.
const LINE: usize = 8;

/// Spare planes at both ends of a variable. The boundary's stencil loads from both sides before it chooses one.
const SPARE_PLANES: usize = 2;

pub(crate) struct Layout {
    /// The distance from one row to the next, from one plane to the next, and from one variable to the next.
    pub strides: [usize; 3],
    /// For each patch of the level that is here: its points with their ghosts, and where the first of them lies.
    stored: Vec<Option<(Region, usize)>>,
}

impl Layout {
    pub fn new(shape: &Shape, rank: Rank) -> Self {
        let widest =
            |axis: usize| shape.owned_by(rank).map(|(_, patch)| shape.stored(patch).size()[axis]).max().unwrap_or(0);
        // Odd numbers of lines keep a stencil's planes and variables off each other's cache sets.
        let odd_lines = |len: usize| (len.div_ceil(LINE) | 1) * LINE;
        let row = widest(0).next_multiple_of(LINE);
        let plane = odd_lines(row * widest(1));
        let (mut stored, mut end) = (vec![None; shape.patches.len()], SPARE_PLANES * plane);
        for (n, patch) in shape.owned_by(rank) {
            // The first point inside the ghosts and the boundary starts a line.
            let region = shape.stored(patch);
            let before = (patch.region.start[0].max(0) - region.start[0]) as usize;
            let start = (end + before).next_multiple_of(LINE) - before;
            (stored[n], end) = (Some((region, start)), start + plane * region.size()[2]);
        }
        Self { strides: [row, plane, odd_lines(end + (SPARE_PLANES + 2) * plane)], stored }
    }

    /// The length of a buffer with all the variables.
    pub fn len(&self) -> usize {
        FIELDS * self.strides[2]
    }

    /// Where a patch has a point in the first variable.
    pub fn offset(&self, patch: usize, index: [i64; 3]) -> usize {
        let (region, start) = self.stored[patch].expect("the patch is here");
        debug_assert!(region.contains(index), "{index:?} is not in {region:?}");
        let [x, y, z] = [0, 1, 2].map(|i| (index[i] - region.start[i]) as usize);
        start + x + y * self.strides[0] + z * self.strides[1]
    }
}
