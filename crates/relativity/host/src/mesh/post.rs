//! The launches that pack, interpolate, send and unpack. Points travel as messages even within one rank.

use cluster::{Cluster, Rank};
use device::{Buffer, Device, Kernel, Result};
use relativity_cpu::CATALOGUE;
use relativity_kernels::fields::{FIELDS, RECORD, parities};
use relativity_kernels::grid::{self, Blend, Interpolate, Move, Reflect};
use relativity_kernels::stencil::{Order, lagrange};

use super::route::Sampling;
use super::{Route, TileSet};

/// The variables of one point, and some padding.
pub(crate) type Record = [f64; RECORD];

pub struct Message {
    pub peer: Rank,
    pub len: usize,
    pub contents: Buffer<f64>,
}

pub(crate) struct Post {
    pub device: Device,
    pub cluster: Cluster,
    pack: Kernel<Move>,
    unpack: Kernel<Move>,
    blend: Kernel<Blend>,
    reflect: Kernel<Reflect>,
    interpolate: Kernel<Interpolate>,
    /// The weights of prolongation and of restriction.
    weights: [Buffer<f64>; 2],
    /// The signs of the variables in each of the three mirrors.
    parities: Vec<Buffer<f64>>,
    /// Two buffers for each worker, which the passes take in turn.
    scratch: Vec<[Buffer<f64>; 2]>,
    /// Messages that have been unpacked, kept for their memory.
    spent: Vec<Message>,
    /// The exchanges so far between the patches of one level.
    pub exchanges: u64,
}

impl Post {
    pub fn new(device: &Device, cluster: &Cluster, order: Order) -> Result<Self> {
        let points = -order.reach()..=order.reach() - 1;
        let weights = |offsets: [f64; 2]| {
            let at = |x: f64| points.clone().map(|k| lagrange(points.clone(), k, x)[0]).collect::<Vec<_>>();
            device.upload(&offsets.map(at).concat())
        };
        let mirror = |axis: usize| device.upload(&parities([0, 1, 2].map(|i| if i == axis { -1.0 } else { 1.0 })));
        Ok(Self {
            device: device.clone(),
            cluster: cluster.clone(),
            pack: Kernel::new(&CATALOGUE, grid::pack()),
            unpack: Kernel::new(&CATALOGUE, grid::unpack()),
            blend: Kernel::new(&CATALOGUE, grid::blend()),
            reflect: Kernel::new(&CATALOGUE, grid::reflect()),
            interpolate: Kernel::new(&CATALOGUE, grid::interpolate(order)),
            weights: [weights([-0.25, -0.75])?, weights([-0.5; 2])?],
            parities: (0..3).map(mirror).collect::<Result<_>>()?,
            scratch: (0..device.workers()).map(|_| Ok([device.zeros(0)?, device.zeros(0)?])).collect::<Result<_>>()?,
            spent: vec![],
            exchanges: 0,
        })
    }

    /// Sends points of `variables` along `route`. What arrives takes the place of `messages`, whose memory is reused.
    pub fn send(&mut self, route: &Route, variables: &Buffer<f64>, messages: &mut Vec<Message>) -> Result<()> {
        let Self { device, pack, interpolate, weights, scratch, .. } = self;
        let mut outgoing = vec![];
        for mail in &route.outgoing {
            let mut contents = messages.pop().map_or_else(|| device.zeros(0), |old| Ok(old.contents))?;
            device.reserve(&mut contents, mail.len * RECORD)?;
            let message = contents.writable();
            if route.sampling == Sampling::Copy {
                mail.sources.each(device, |device, span| {
                    device.launch(
                        pack,
                        span.extent(),
                        Move { tiles: span.tiles(), skipped: 0, from: variables, to: message },
                    )
                })?;
            }
            device.for_each_task(mail.batches.len(), scratch, |device, [one, other], n| {
                let (batch, (scale, bias)) = (&mail.batches[n], route.sampling.scale_and_bias());
                device.reserve(one, route.scratch * RECORD)?;
                device.reserve(other, route.scratch * RECORD)?;
                let span = mail.sources.of_boxes(batch.parcels.clone());
                let arguments =
                    Move { tiles: span.tiles(), skipped: span.first_record(), from: variables, to: one.writable() };
                device.launch(pack, span.extent(), arguments)?;
                let pass = |k: usize, from: &Buffer<f64>, to: device::Writable<f64>| {
                    let (passes, first) = (&mail.passes[k], batch.parcels.start as i64);
                    let weights = &weights[usize::from(route.sampling == Sampling::Restrict)];
                    device.launch(
                        interpolate,
                        batch.extents[k],
                        Interpolate { passes, first, scale, bias, weights, from, to },
                    )
                };
                pass(0, one, other.writable())?;
                pass(1, other, one.writable())?;
                pass(2, one, message)
            })?;
            outgoing.push(Message { peer: mail.peer, len: mail.len * RECORD, contents });
        }
        *messages = outgoing;
        Ok(())
    }

    /// Sends points of `from` along `route` into `to`, or back into `from`.
    pub fn deliver(&mut self, route: &Route, from: &mut Buffer<f64>, to: Option<&mut Buffer<f64>>) -> Result<()> {
        let mut messages = std::mem::take(&mut self.spent);
        self.send(route, from, &mut messages)?;
        let to = to.unwrap_or(from);
        for ((_, tiles), message) in route.incoming.iter().zip(&messages) {
            self.put(tiles, &message.contents, to)?;
        }
        if !messages.is_empty() {
            self.spent = messages;
        }
        Ok(())
    }

    fn put(&self, tiles: &TileSet, from: &Buffer<f64>, variables: &mut Buffer<f64>) -> Result<()> {
        let to = variables.writable();
        tiles.each(&self.device, |device, span| {
            device.launch(&self.unpack, span.extent(), Move { tiles: span.tiles(), skipped: 0, from, to })
        })
    }

    /// Puts Y₀ + Σ wₙ (Yₙ − Y₀) into `variables`, where each Y has arrived along `route`.
    pub fn blend(
        &self,
        route: &Route,
        arrived: &[Vec<Message>; 5],
        weights: [f64; 4],
        variables: &mut Buffer<f64>,
    ) -> Result<()> {
        let grid = variables.writable();
        route.incoming.iter().enumerate().try_for_each(|(peer, (_, tiles))| {
            // A message with no weight is not even loaded.
            let stages = [0, 1, 2, 3].map(|n| &arrived[if weights[n] == 0.0 { 0 } else { n + 1 }][peer].contents);
            tiles.each(&self.device, |device, span| {
                let arguments = Blend { tiles: span.tiles(), start: &arrived[0][peer].contents, stages, weights, grid };
                device.launch(&self.blend, [FIELDS, span.extent()[1], span.len()], arguments)
            })
        })
    }

    /// Fills the points behind each mirror.
    pub fn reflect(&self, images: &[TileSet], variables: &mut Buffer<f64>) -> Result<()> {
        let grid = variables.writable();
        (0..).zip(images).zip(&self.parities).try_for_each(|((axis, tiles), parities)| {
            tiles.each(&self.device, |device, span| {
                device.launch(&self.reflect, span.extent(), Reflect { tiles: span.tiles(), axis, parities, grid })
            })
        })
    }

    /// The points of `tiles`, on the host.
    pub fn download(&self, tiles: &TileSet, from: &Buffer<f64>) -> Result<Vec<Record>> {
        let mut records = self.device.zeros(tiles.points() * RECORD)?;
        let to = records.writable();
        tiles.each(&self.device, |device, span| {
            device.launch(&self.pack, span.extent(), Move { tiles: span.tiles(), skipped: 0, from, to })
        })?;
        Ok(records.read()?.as_chunks().0.into())
    }

    /// Sets the points of `tiles`.
    pub fn upload(&self, tiles: &TileSet, records: &[Record], variables: &mut Buffer<f64>) -> Result<()> {
        self.put(tiles, &self.device.upload(records.as_flattened())?, variables)
    }
}
