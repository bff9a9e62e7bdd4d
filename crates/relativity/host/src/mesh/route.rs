//! Who sends which points to whom. The sender interpolates, so a message holds only the points that are wanted.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::ops::Range;

use cluster::Rank;
use device::{Buffer, Device, Result};
use relativity_kernels::fields::RECORD;
use relativity_kernels::grid::Pass;

use super::{Boundary, Boxes, Grid, Layout, Region, Shape, TileSet};

/// The most records that a CPU's task interpolates from, which keeps them in its cache, and the most in a GPU's launch.
const CPU_BATCH: usize = 4096;
const GPU_BATCH: usize = 1 << 20;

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
        Region { start: region.start.map(|i| near(i) - reach), end: region.end.map(|i| near(i - 1) + reach) }
    }
}

/// A box on its way from one patch to another.
#[derive(Clone, Copy)]
struct Parcel {
    from: usize,
    to: usize,
    source: Region,
    target: Region,
    /// The order in which the axes are interpolated.
    axes: [usize; 3],
}

/// Parcels that are packed and interpolated together.
pub(crate) struct Batch {
    pub parcels: Range<usize>,
    /// The extent of each pass.
    pub extents: [[usize; 3]; 3],
}

/// What goes to one rank.
pub(crate) struct Outgoing {
    pub peer: Rank,
    /// The records in the message.
    pub len: usize,
    pub sources: TileSet,
    pub batches: Vec<Batch>,
    /// For each of the three passes, an entry for every parcel.
    pub passes: [Buffer<i64>; 3],
}

/// The messages that fill some points of one level from another level, or from itself.
pub(crate) struct Route {
    pub sampling: Sampling,
    pub outgoing: Vec<Outgoing>,
    /// What comes from each rank.
    pub incoming: Vec<(Rank, TileSet)>,
    /// The most records that a pass reads or writes in scratch memory.
    pub scratch: usize,
}

/// One end of a route.
pub(crate) type End<'a> = (&'a Shape, &'a Layout);

impl Route {
    /// Ghost points from the other patches of their level, and from periodic images.
    pub fn exchange(device: &Device, rank: Rank, grid: &Grid, end @ (shape, _): End) -> Result<Self> {
        // A grid thinner than its ghosts wraps round several times.
        let (depth, wraps) = (shape.halo.depth(), shape.number == 0 && grid.boundary == Boundary::Periodic);
        let turns = grid.points.map(|n| if wraps { (depth as usize).div_ceil(n) as i64 } else { 0 });
        let mut parcels = vec![];
        for (to, receiver) in shape.patches.iter().enumerate() {
            let wanted = shape.around(receiver, depth);
            for image in (Region { start: turns.map(|n| -n), end: turns.map(|n| n + 1) }).indices() {
                let shift: [i64; 3] = from_fn(|i| image[i] * grid.points[i] as i64);
                for (from, sender) in shape.patches.iter().enumerate().filter(|&(n, _)| n != to || image != [0; 3]) {
                    for own in sender.evolved.iter() {
                        let targets = wanted.iter().map(|region| region.intersection(own.shifted(shift)));
                        parcels.extend(targets.filter(|target| !target.is_empty()).map(|target| Parcel {
                            from,
                            to,
                            source: target.shifted(shift.map(|n| -n)),
                            target,
                            axes: [0, 1, 2],
                        }));
                    }
                }
            }
        }
        Self::new(device, rank, Sampling::Copy, parcels, end, end)
    }

    /// The points of `targets`, for every patch that has them within `layers` of its evolved points. The two levels
    /// are the same, or next to each other.
    pub fn between(device: &Device, rank: Rank, from: End, to: End, targets: &Boxes, layers: i64) -> Result<Self> {
        let (sampling, served): (_, fn(Region) -> Region) = match to.0.number.cmp(&from.0.number) {
            std::cmp::Ordering::Equal => (Sampling::Copy, |region| region),
            std::cmp::Ordering::Greater => (Sampling::Prolong, Region::refined),
            std::cmp::Ordering::Less => (Sampling::Restrict, Region::coarsened),
        };
        let source =
            |target| if sampling == Sampling::Copy { target } else { sampling.source(target, to.0.halo.layers) };
        let most = if device.is_cpu() { CPU_BATCH.max(64 * to.0.halo.layers.pow(3) as usize) } else { GPU_BATCH };
        let longest = |region: Region| (0..3).max_by_key(|&i| region.size()[i]).unwrap_or(0);
        let mut parcels = vec![];
        for (receiver, patch) in to.0.patches.iter().enumerate() {
            let wanted = to.0.around(patch, layers);
            for whole in targets.iter() {
                // The thinnest axis shrinks the box most. It is chosen before any cut, so that cuts change no bit.
                let mut axes = [2, 1, 0];
                axes.sort_by_key(|&i| whole.size()[i]);
                for (sender, giver) in from.0.patches.iter().enumerate() {
                    for target in wanted.within(whole.intersection(served(giver.region))).iter() {
                        let pieces = target.halved(&longest, &|piece| source(piece).len() <= most).into_iter();
                        parcels.extend(pieces.map(|target| Parcel {
                            from: sender,
                            to: receiver,
                            source: source(target),
                            target,
                            axes,
                        }));
                    }
                }
            }
        }
        Self::new(device, rank, sampling, parcels, from, to)
    }

    /// Both ends list the parcels in the same order.
    fn new(device: &Device, rank: Rank, sampling: Sampling, parcels: Vec<Parcel>, from: End, to: End) -> Result<Self> {
        let (mut sent, mut received) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for parcel in parcels {
            let (sender, receiver) = (from.0.patches[parcel.from].owner, to.0.patches[parcel.to].owner);
            if sender == rank {
                sent.entry(receiver).or_default().push(parcel);
            }
            if receiver == rank {
                received.entry(sender).or_default().push((parcel.to, parcel.target));
            }
        }
        let mut route = Self { sampling, outgoing: vec![], incoming: vec![], scratch: 0 };
        for (peer, parcels) in sent {
            let (batches, passes, scratch) =
                if sampling == Sampling::Copy { Default::default() } else { schedule(device, &parcels) };
            route.scratch = route.scratch.max(scratch);
            route.outgoing.push(Outgoing {
                peer,
                len: parcels.iter().map(|parcel| parcel.target.len()).sum(),
                sources: TileSet::new(device, from.1, parcels.iter().map(|parcel| (parcel.from, parcel.source)))?,
                batches,
                passes: [device.upload(&passes[0])?, device.upload(&passes[1])?, device.upload(&passes[2])?],
            });
        }
        for (peer, targets) in received {
            route.incoming.push((peer, TileSet::new(device, to.1, targets)?));
        }
        Ok(route)
    }
}

/// The batches of one message, the entries of its passes, and the records of scratch memory that they need.
fn schedule(device: &Device, parcels: &[Parcel]) -> (Vec<Batch>, [Vec<i64>; 3], usize) {
    let (mut batches, mut passes, mut scratch): (Vec<Batch>, [Vec<i64>; 3], _) = (vec![], Default::default(), 0);
    // Where the next box goes before and after each pass. The last place is in the message.
    let mut places = [0; 4];
    for (n, parcel) in parcels.iter().enumerate() {
        if n == 0 || device.is_cpu() || places[0] + parcel.source.len() > GPU_BATCH {
            batches.push(Batch { parcels: n..n, extents: [[0; 3]; 3] });
            places[..3].fill(0);
        }
        let batch = batches.last_mut().expect("one was pushed");
        batch.parcels.end += 1;
        let mut boxes = [parcel.source; 4];
        for (k, axis) in parcel.axes.into_iter().enumerate() {
            boxes[k + 1] = boxes[k].along(axis, parcel.target.start[axis]..parcel.target.end[axis]);
            let size = boxes[k].size();
            let (inner, outer) = (RECORD * size[..axis].iter().product::<usize>(), size[axis + 1..].iter().product());
            let pass = Pass {
                offsets: [k, k + 1].map(|k| (RECORD * places[k]) as i64),
                starts: [k, k + 1].map(|k| boxes[k].start[axis]),
                lengths: [k, k + 1].map(|k| boxes[k].size()[axis] as i64),
                inner: inner as i64,
                outer: outer as i64,
            };
            passes[k].extend(pass.words());
            let [widest, tallest, _] = batch.extents[k];
            batch.extents[k] = [widest.max(inner), tallest.max(outer), batch.parcels.len()];
        }
        (0..4).for_each(|k| places[k] += boxes[k].len());
        scratch = places[..3].iter().copied().fold(scratch, usize::max);
    }
    (batches, passes, scratch)
}
