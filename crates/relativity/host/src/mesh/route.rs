//! One rank's messages. The sender interpolates, so a message holds only the points that are wanted.

use std::collections::BTreeMap;
use std::ops::Range;

use cluster::Rank;
use device::{Buffer, Device, Result};
use relativity_kernels::fields::RECORD;
use relativity_kernels::grid::Pass;

use super::parcels::{GPU_BATCH, Parcel, Sampling};
use super::{Layout, Parcels, Post, Region, Shape, TileSet};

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

/// What comes from one rank.
pub(crate) struct Incoming {
    pub peer: Rank,
    pub regions: Vec<Region>,
    pub tiles: TileSet,
}

/// The messages that fill some points of one level from another level, or from itself.
pub(crate) struct Route {
    pub sampling: Sampling,
    pub outgoing: Vec<Outgoing>,
    pub incoming: Vec<Incoming>,
    /// The most records that a pass reads or writes in scratch memory.
    pub scratch: usize,
}

/// One end of a route.
pub(crate) type End<'a> = (&'a Shape, &'a Layout);

impl Route {
    pub fn new(post: &Post, Parcels { sampling, list }: Parcels, from: End, to: End) -> Result<Self> {
        let (device, rank) = (&post.device, post.cluster.rank());
        let (mut sent, mut received) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for parcel @ Parcel { ranks: [sender, receiver], .. } in list {
            if sender == rank {
                sent.entry(receiver).or_default().push(parcel);
            }
            if receiver == rank {
                received.entry(sender).or_default().push((parcel.patches[1], parcel.target));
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
                sources: TileSet::new(device, from.1, parcels.iter().map(|parcel| (parcel.patches[0], parcel.source)))?,
                batches,
                passes: [device.upload(&passes[0])?, device.upload(&passes[1])?, device.upload(&passes[2])?],
            });
        }
        for (peer, targets) in received {
            let regions = targets.iter().map(|&(_, region)| region).collect();
            route.incoming.push(Incoming { peer, regions, tiles: TileSet::new(device, to.1, targets)? });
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
