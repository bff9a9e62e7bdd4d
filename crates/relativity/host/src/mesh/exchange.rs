//! Ghost points are filled by packing, sending and unpacking, even between the patches of one rank.

use std::collections::BTreeMap;

use cluster::{Cluster, Message, Rank};
use device::{Buffer, Device, Kernel, Result, Writable};
use relativity_cpu::CATALOGUE;
use relativity_kernels::fields::FIELDS;
use relativity_kernels::grid::{self, Transfer};

use super::{Boundary, Grid, Layout, Region, TileSet};

/// The messages of one direction, and the tiles that each holds.
struct Post {
    tiles: Vec<TileSet>,
    messages: Vec<Message>,
    kernel: Kernel<Transfer>,
}

impl Post {
    fn new(
        device: &Device,
        layout: &Layout,
        boxes: BTreeMap<Rank, Vec<(usize, Region)>>,
        kernel: Kernel<Transfer>,
    ) -> Result<Self> {
        let mut post = Self { tiles: vec![], messages: vec![], kernel };
        for (peer, boxes) in boxes {
            let tiles = TileSet::new(device, layout, boxes)?;
            post.messages.push(Message { peer, contents: device.zeros(FIELDS * tiles.points())? });
            post.tiles.push(tiles);
        }
        Ok(post)
    }
}

fn transfer(
    device: &Device,
    kernel: &Kernel<Transfer>,
    tiles: &TileSet,
    from: &Buffer<f64>,
    to: Writable<f64>,
) -> Result<()> {
    let most = if device.is_cpu() { 1 } else { tiles.len() };
    tiles.sweep(device, most, &mut vec![(); device.workers()], |device, (), span| {
        device.launch(kernel, [span.extent()[0], FIELDS, span.len()], Transfer { tiles: span.tiles(), from, to })
    })
}

pub(crate) struct Exchange {
    outgoing: Post,
    incoming: Post,
}

impl Exchange {
    /// Finds what every patch needs of every other, and of their periodic images. Both ends list it in the same order.
    pub fn new(device: &Device, grid: &Grid, layout: &Layout, rank: Rank) -> Result<Self> {
        // A grid thinner than its ghosts wraps round several times.
        let wraps = grid
            .points
            .map(|n| if grid.boundary == Boundary::Periodic { (layout.layers as usize).div_ceil(n) as i64 } else { 0 });
        let images = Region { start: wraps.map(|n| -n), end: wraps.map(|n| n + 1) };
        let (mut outgoing, mut incoming) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (to, receiver) in grid.patches.iter().enumerate() {
            for (from, sender) in grid.patches.iter().enumerate() {
                for image in images.indices().filter(|&image| from != to || image != [0; 3]) {
                    let shift = [0, 1, 2].map(|i| image[i] * grid.points[i] as i64);
                    let ghosts = receiver
                        .region
                        .grown(layout.layers)
                        .intersection(grid.evolved(sender, layout.layers).shifted(shift));
                    if !ghosts.is_empty() && sender.owner == rank {
                        outgoing.entry(receiver.owner).or_default().push((from, ghosts.shifted(shift.map(|n| -n))));
                    }
                    if !ghosts.is_empty() && receiver.owner == rank {
                        incoming.entry(sender.owner).or_default().push((to, ghosts));
                    }
                }
            }
        }
        Ok(Self {
            outgoing: Post::new(device, layout, outgoing, Kernel::new(&CATALOGUE, grid::pack()))?,
            incoming: Post::new(device, layout, incoming, Kernel::new(&CATALOGUE, grid::unpack()))?,
        })
    }

    /// Fills the ghost points of `variables`.
    pub fn fill(&mut self, device: &Device, cluster: &Cluster, variables: &mut Buffer<f64>) -> Result<()> {
        let Self { outgoing, incoming } = self;
        for (tiles, message) in outgoing.tiles.iter().zip(&mut outgoing.messages) {
            transfer(device, &outgoing.kernel, tiles, variables, message.contents.writable())?;
        }
        cluster.exchange(&mut outgoing.messages, &mut incoming.messages);
        for (tiles, message) in incoming.tiles.iter().zip(&incoming.messages) {
            transfer(device, &incoming.kernel, tiles, &message.contents, variables.writable())?;
        }
        Ok(())
    }
}
