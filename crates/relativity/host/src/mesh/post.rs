//! The launches that pack, interpolate, send and unpack. Points travel as messages even within one rank.

use cluster::{Channel, Cluster};
use device::{Buffer, Device, Kernel, Result};
use relativity_cpu::CATALOGUE;
use relativity_kernels::fields::{FIELDS, RECORD, parities};
use relativity_kernels::grid::{self, Blend, Interpolate, Move, Reflect};
use relativity_kernels::stencil::{Order, lagrange};

use super::parcels::Sampling;
use super::route::{Incoming, Outgoing};
use super::{Route, TileSet, Viewpoint};

/// The variables of one point, and some padding.
pub(crate) type Record = [f64; RECORD];

/// The message from each rank of a route.
pub(crate) type Mail = Vec<Buffer<f64>>;

/// For messages that are received before any others are sent.
pub(super) const AT_ONCE: Channel = Channel(0);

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
    /// Whether each rank computes on a CPU.
    is_cpu: Vec<bool>,
    /// A message that has been sent, and some that have been unpacked, kept for their memory.
    outbox: Mail,
    inbox: Mail,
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
            is_cpu: cluster.gather(device.is_cpu()),
            outbox: vec![],
            inbox: vec![],
            exchanges: 0,
        })
    }

    /// The parcels that this rank sends or receives.
    pub fn viewpoint(&self) -> Viewpoint<'_> {
        Viewpoint { rank: Some(self.cluster.rank()), is_cpu: &self.is_cpu }
    }

    /// Message number `n`, with room for `records`.
    fn slot<'a>(&self, mail: &'a mut Mail, n: usize, records: usize) -> Result<&'a mut Buffer<f64>> {
        while mail.len() <= n {
            mail.push(self.device.zeros(0)?);
        }
        self.device.reserve(&mut mail[n], records * RECORD)?;
        Ok(&mut mail[n])
    }

    /// Packs and interpolates one message.
    fn compose(
        &mut self,
        route: &Route,
        mail: &Outgoing,
        variables: &Buffer<f64>,
        message: &mut Buffer<f64>,
    ) -> Result<()> {
        let (Self { device, pack, interpolate, weights, scratch, .. }, message) = (self, message.writable());
        if route.sampling == Sampling::Copy {
            return mail.sources.each(device, |device, span| {
                device.launch(
                    pack,
                    span.extent(),
                    Move { tiles: span.tiles(), skipped: 0, from: variables, to: message },
                )
            });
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
        })
    }

    /// Sends a route's points of `variables` to the other ranks.
    pub fn send(&mut self, route: &Route, channel: Channel, variables: &Buffer<f64>) -> Result<()> {
        let (mut outbox, rank) = (std::mem::take(&mut self.outbox), self.cluster.rank());
        for outgoing in route.outgoing.iter().filter(|outgoing| outgoing.peer != rank) {
            let message = self.slot(&mut outbox, 0, outgoing.len)?;
            self.compose(route, outgoing, variables, message)?;
            self.cluster.send(outgoing.peer, channel, &message.read_range(0..outgoing.len * RECORD)?);
        }
        self.outbox = outbox;
        Ok(())
    }

    /// Puts those that stay on this rank into `mail`.
    pub fn keep(&mut self, route: &Route, variables: &Buffer<f64>, mail: &mut Mail) -> Result<()> {
        let rank = self.cluster.rank();
        let outgoing = route.outgoing.iter().find(|outgoing| outgoing.peer == rank);
        match outgoing.zip(route.incoming.iter().position(|incoming| incoming.peer == rank)) {
            Some((outgoing, n)) => self.compose(route, outgoing, variables, self.slot(mail, n, outgoing.len)?),
            None => Ok(()),
        }
    }

    /// Puts what the other ranks have sent into `mail`.
    pub fn receive(&self, route: &Route, channel: Channel, mail: &mut Mail) -> Result<()> {
        for (n, incoming) in route.incoming.iter().enumerate().filter(|(_, from)| from.peer != self.cluster.rank()) {
            let (records, fill) =
                (incoming.tiles.points(), |room: &mut [f64]| self.cluster.receive_into(incoming.peer, channel, room));
            self.slot(mail, n, records)?.fill(records * RECORD, fill)?;
        }
        Ok(())
    }

    /// Finishes a route whose points have been sent [`AT_ONCE`]: from `from`, or else from `to` itself, into `to`.
    pub fn take(&mut self, route: &Route, from: Option<&Buffer<f64>>, to: &mut Buffer<f64>) -> Result<()> {
        let mut mail = std::mem::take(&mut self.inbox);
        self.keep(route, from.unwrap_or(to), &mut mail)?;
        self.receive(route, AT_ONCE, &mut mail)?;
        route.incoming.iter().zip(&mail).try_for_each(|(incoming, message)| self.put(&incoming.tiles, message, to))?;
        self.inbox = mail;
        Ok(())
    }

    /// Takes points of `from` along `route` into `to`.
    pub fn deliver(&mut self, route: &Route, from: &Buffer<f64>, to: &mut Buffer<f64>) -> Result<()> {
        self.send(route, AT_ONCE, from)?;
        self.take(route, Some(from), to)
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
        arrived: &[Mail; 5],
        weights: [f64; 4],
        variables: &mut Buffer<f64>,
    ) -> Result<()> {
        let grid = variables.writable();
        route.incoming.iter().enumerate().try_for_each(|(peer, Incoming { tiles, .. })| {
            // A message with no weight is not even loaded.
            let stages = [0, 1, 2, 3].map(|n| &arrived[if weights[n] == 0.0 { 0 } else { n + 1 }][peer]);
            tiles.each(&self.device, |device, span| {
                let arguments = Blend { tiles: span.tiles(), start: &arrived[0][peer], stages, weights, grid };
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
