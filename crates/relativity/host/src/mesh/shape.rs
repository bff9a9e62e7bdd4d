//! Which points a level evolves, stores and needs from elsewhere. Every rank knows all of this.

use std::array::from_fn;

use cluster::Rank;
use relativity_kernels::fields::{FIELDS, RECORD};

use super::{Boundary, Boxes, Grid, Parcels, Region, Team};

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
    /// How many of them lie inside the boundary.
    pub points: usize,
    pub team: Team,
    pub patches: Vec<Patch>,
    /// Where the level can have points, ghost or evolved, that are no mirror images.
    pub limits: Region,
}

impl Shape {
    /// Level `number`, with these points inside the boundary.
    pub fn new(grid: &Grid, number: usize, inside: &Boxes, halo: Halo, team: &Team) -> Self {
        let is_outermost = number == 0 && grid.boundary == Boundary::Radiative;
        let limits = if is_outermost { grid.interior(0).grown(halo.layers) } else { Region::EVERYWHERE };
        let limits = limits.intersection(grid.world());
        let boxes = if is_outermost { limits.into() } else { inside.clone() };
        // A point of the boundary costs about half as much as one inside.
        let work =
            |region: Region| boxes.iter().chain(inside.iter()).map(|own| own.intersection(region).len() as f64).sum();
        // Boxes that touch each other's ghost points share a patch, and need no messages.
        let pieces = team.deal(boxes.hulls(halo.depth()), &work).into_iter();
        let patches = pieces.map(|(region, owner)| Patch { region, evolved: boxes.within(region), owner });
        let patches = patches.filter(|patch| !patch.evolved.is_empty()).collect();
        Self { number, halo, boxes, points: inside.len(), team: team.clone(), patches, limits }
    }

    /// For each patch, the points that other ranks need, widened to the points that a CPU computes together.
    pub fn rims(&self, exchange: &Parcels) -> Vec<Boxes> {
        let mut sources = vec![vec![]; self.patches.len()];
        for parcel in exchange.list.iter().filter(|parcel| parcel.ranks[0] != parcel.ranks[1]) {
            let Region { start, end } = parcel.source;
            let more = [8, 4, 1].map(|unit| (-self.halo.depth()).rem_euclid(unit));
            let widened = Region { start: from_fn(|i| start[i] - more[i]), end: from_fn(|i| end[i] + more[i]) };
            sources[parcel.patches[0]].push(widened);
        }
        sources.into_iter().map(Boxes::from_iter).collect()
    }

    /// The points of a patch that a stage evolves: those of its core and those of its `rim`, and for each, those inside
    /// the boundary and those in it. A stage that sends nothing has no rim.
    pub fn zones(&self, grid: &Grid, patch: &Patch, stage: usize, rim: &Boxes) -> [[Boxes; 2]; 2] {
        let inside = if grid.boundary == Boundary::Periodic { Region::EVERYWHERE } else { grid.interior(self.number) };
        let all = self.around(patch, self.halo.spare(stage));
        let rim = if self.halo.spare(stage) == 0 { all.intersection(rim) } else { Boxes::default() };
        [all.without(&rim), rim].map(|zone| [zone.within(inside), zone.without(&inside.into())])
    }

    /// The points of a patch behind the mirror across `axis`.
    pub fn images(&self, grid: &Grid, patch: &Patch, axis: usize) -> Region {
        let behind = if grid.mirrors[axis] { -self.halo.layers..0 } else { 0..0 };
        self.stored(patch).intersection(Region::EVERYWHERE.along(axis, behind))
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

    /// The bytes of a rank's variables, and of the five coarser states at their edge.
    pub fn bytes(&self, rank: Rank) -> [f64; 2] {
        let edge =
            |patch| self.around(patch, self.halo.depth()).without(&self.boxes).len() * usize::from(self.number > 0);
        let each = self.owned_by(rank).map(|(_, patch)| [FIELDS * self.stored(patch).len(), 5 * RECORD * edge(patch)]);
        each.fold([0.0; 2], |sum, numbers| from_fn(|n| sum[n] + 8.0 * numbers[n] as f64))
    }

    /// The patches of one rank, with their numbers.
    pub fn owned_by(&self, rank: Rank) -> impl Iterator<Item = (usize, &Patch)> {
        self.patches.iter().enumerate().filter(move |(_, patch)| patch.owner == rank)
    }
}
