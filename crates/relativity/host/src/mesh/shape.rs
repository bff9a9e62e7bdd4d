//! Which points a level evolves, stores and needs from elsewhere. Every rank knows all of this.

use std::array::from_fn;

use cluster::{Cluster, Rank};

use super::{Boundary, Boxes, Grid, Region};

/// The points that a box needs around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Halo {
    /// The layers that one stencil reaches.
    pub layers: i64,
    /// Whether there are enough for all four stages of a step, each of which then uses some up.
    pub is_buffered: bool,
}

impl Halo {
    /// The layers of ghost points.
    pub fn depth(self) -> i64 {
        if self.is_buffered { 4 * self.layers } else { self.layers }
    }

    /// The layers beyond a box that a stage evolves.
    pub fn spare(self, stage: usize) -> i64 {
        if self.is_buffered { (3 - stage as i64) * self.layers } else { 0 }
    }

    /// The coarse points that must lie around a finer level, for its ghost points to be interpolated from them.
    pub fn nesting(self) -> i64 {
        self.depth() / 2 + self.layers
    }
}

/// A box that one rank stores. Only the level's own points in it are evolved.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    pub region: Region,
    pub evolved: Boxes,
    pub owner: Rank,
}

/// The points of a level.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub number: usize,
    pub halo: Halo,
    /// The evolved points. Those of level 0 include the layers of a radiative boundary.
    pub boxes: Boxes,
    pub patches: Vec<Patch>,
    /// Where the level can have points, ghost or evolved, that are no mirror images.
    pub limits: Region,
}

impl Shape {
    /// Level `number`, with these points inside the boundary.
    pub fn new(grid: &Grid, number: usize, inside: &Boxes, halo: Halo, cluster: &Cluster) -> Self {
        let is_outermost = number == 0 && grid.boundary == Boundary::Radiative;
        let limits = if is_outermost { grid.interior(0).grown(halo.layers) } else { Region::EVERYWHERE };
        let limits = limits.intersection(grid.world());
        let boxes = if is_outermost { limits.into() } else { inside.clone() };
        // Boxes that touch each other's ghost points share a patch, and need no messages.
        let regions: Vec<Region> =
            boxes.hulls(halo.depth()).into_iter().flat_map(|hull| cut(hull, grid.pieces)).collect();
        let patch = |(n, &region): (usize, &Region)| Patch {
            region,
            evolved: boxes.within(region),
            owner: cluster.owner(n, regions.len()),
        };
        let patches = regions.iter().enumerate().map(patch).filter(|patch| !patch.evolved.is_empty()).collect();
        Self { number, halo, boxes, patches, limits }
    }

    /// A patch's evolved points with `layers` more around them.
    pub fn around(&self, patch: &Patch, layers: i64) -> Boxes {
        patch.evolved.grown(layers).within(self.limits)
    }

    /// The points that a patch stores.
    pub fn stored(&self, patch: &Patch) -> Region {
        patch.region.grown(self.halo.depth()).intersection(self.limits.grown(self.halo.layers))
    }

    /// The ghost points that come from the next coarser level.
    pub fn edge(&self) -> Boxes {
        self.boxes.grown(self.halo.depth()).within(self.limits).without(&self.boxes)
    }

    /// The cells of the next coarser level that can be interpolated from this level's evolved points.
    pub fn covered(&self) -> Boxes {
        self.boxes.eroded(self.halo.layers - 1, self.limits).map(Region::coarsened)
    }

    /// The patches of one rank, with their numbers.
    pub fn owned_by(&self, rank: Rank) -> impl Iterator<Item = (usize, &Patch)> {
        self.patches.iter().enumerate().filter(move |(_, patch)| patch.owner == rank)
    }
}

/// Cuts at even indices, which leaves the children of every coarse cell together.
fn cut(region: Region, pieces: [usize; 3]) -> impl Iterator<Item = Region> {
    let edge = move |axis: usize, n: i64| {
        let (start, end, pieces) = (region.start[axis], region.end[axis], pieces[axis] as i64);
        if n == pieces { end } else { ((start + n * (end - start) / pieces) & !1).max(start) }
    };
    let piece = move |n: [i64; 3]| Region { start: from_fn(|i| edge(i, n[i])), end: from_fn(|i| edge(i, n[i] + 1)) };
    Region::of_size(pieces).indices().map(piece).filter(|piece| !piece.is_empty())
}
