//! Which boxes go from which patch to which. Every rank lists the parcels that concern it in the same order.

use std::array::from_fn;

use cluster::Rank;

use super::{Boundary, Boxes, Grid, Region, Shape};

/// The most records that a CPU's task interpolates from, which keeps them in its cache, and the most in a GPU's launch.
const CPU_BATCH: usize = 4096;
pub(super) const GPU_BATCH: usize = 1 << 20;

/// How the points that are sent come from the sender's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sampling {
    Copy,
    Prolong,
    Restrict,
}

impl Sampling {
    /// Point i lies just below or above the sender's point (scale · i + bias)/2, rounded down. These are the two.
    pub fn scale_and_bias(self) -> (i64, i64) {
        if self == Self::Prolong { (1, 1) } else { (4, 2) }
    }

    /// The sender's points that `region` needs.
    fn source(self, region: Region, reach: i64) -> Region {
        let (scale, bias) = self.scale_and_bias();
        let near = |i: i64| (scale * i + bias) >> 1;
        match self {
            Self::Copy => region,
            _ => Region { start: region.start.map(|i| near(i) - reach), end: region.end.map(|i| near(i - 1) + reach) },
        }
    }
}

/// A box on its way from one patch to another.
#[derive(Clone, Copy)]
pub(crate) struct Parcel {
    /// The numbers of the two patches.
    pub patches: [usize; 2],
    /// Their owners.
    pub ranks: [Rank; 2],
    pub source: Region,
    pub target: Region,
    /// The order in which the axes are interpolated.
    pub axes: [usize; 3],
}

/// Parcels of one kind.
pub(crate) struct Parcels {
    pub sampling: Sampling,
    pub list: Vec<Parcel>,
}

/// Whose parcels are listed.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint<'a> {
    /// One rank, or all.
    pub rank: Option<Rank>,
    /// Whether each rank computes on a CPU.
    pub is_cpu: &'a [bool],
}

impl Viewpoint<'_> {
    fn sees(self, ranks: [Rank; 2]) -> bool {
        self.rank.is_none_or(|rank| ranks.contains(&rank))
    }

    /// Ghost points from the other patches of their level, and from periodic images.
    pub fn exchange(self, grid: &Grid, shape: &Shape) -> Parcels {
        // A grid thinner than its ghosts wraps round several times.
        let (depth, wraps) = (shape.halo.depth(), shape.number == 0 && grid.boundary == Boundary::Periodic);
        let turns = grid.points.map(|n| if wraps { (depth as usize).div_ceil(n) as i64 } else { 0 });
        let mut list = vec![];
        for (to, receiver) in shape.patches.iter().enumerate() {
            for image in (Region { start: turns.map(|n| -n), end: turns.map(|n| n + 1) }).indices() {
                let shift: [i64; 3] = from_fn(|i| image[i] * grid.points[i] as i64);
                for (from, sender) in shape.patches.iter().enumerate().filter(|&(n, _)| n != to || image != [0; 3]) {
                    let ranks = [sender.owner, receiver.owner];
                    if !self.sees(ranks) || !receiver.region.grown(depth).meets(sender.region.shifted(shift)) {
                        continue;
                    }
                    let targets =
                        shape.around(receiver, depth).intersection(&sender.evolved.map(|own| own.shifted(shift)));
                    list.extend(targets.iter().map(|target| {
                        let source = target.shifted(shift.map(|n| -n));
                        Parcel { patches: [from, to], ranks, source, target, axes: [0, 1, 2] }
                    }));
                }
            }
        }
        Parcels { sampling: Sampling::Copy, list }
    }

    /// The points of `targets`, for every patch that has them within `layers` of its evolved points. The two levels
    /// are the same, or next to each other.
    pub fn between(self, from: &Shape, to: &Shape, targets: &Boxes, layers: i64) -> Parcels {
        let (sampling, served): (_, fn(Region) -> Region) = match to.number.cmp(&from.number) {
            std::cmp::Ordering::Equal => (Sampling::Copy, |region| region),
            std::cmp::Ordering::Greater => (Sampling::Prolong, Region::refined),
            std::cmp::Ordering::Less => (Sampling::Restrict, Region::coarsened),
        };
        let (source, on_cpu) = (|target| sampling.source(target, to.halo.layers), 64 * to.halo.layers.pow(3) as usize);
        let longest = |region: Region| (0..3).max_by_key(|&i| region.size()[i]).unwrap_or(0);
        let mut list = vec![];
        for (receiver, patch) in to.patches.iter().enumerate() {
            for (sender, giver) in from.patches.iter().enumerate() {
                let (ranks, served) = ([giver.owner, patch.owner], served(giver.region));
                if !self.sees(ranks) || !patch.region.grown(layers).meets(served) {
                    continue;
                }
                let most = if self.is_cpu[giver.owner.0] { CPU_BATCH.max(on_cpu) } else { GPU_BATCH };
                let wanted = to.around(patch, layers);
                for whole in targets.iter() {
                    // The thinnest axis shrinks the box most. It is chosen before any cut, so that cuts change no bit.
                    let mut axes = [2, 1, 0];
                    axes.sort_by_key(|&i| whole.size()[i]);
                    let parcel =
                        |target| Parcel { patches: [sender, receiver], ranks, source: source(target), target, axes };
                    for target in wanted.within(whole.intersection(served)).iter() {
                        list.extend(
                            target.halved(&longest, &|piece| source(piece).len() <= most).into_iter().map(parcel),
                        );
                    }
                }
            }
        }
        Parcels { sampling, list }
    }

    /// A level's edge from the next coarser level.
    pub fn prolongation(self, coarse: &Shape, fine: &Shape) -> Parcels {
        self.between(coarse, fine, &fine.edge(), fine.halo.depth())
    }

    /// The coarse points that a level covers.
    pub fn restriction(self, coarse: &Shape, fine: &Shape) -> Parcels {
        self.between(fine, coarse, &fine.covered(), 0)
    }
}
