//! A level on a device.

use device::{Buffer, Result};

use super::link::Link;
use super::post::AT_ONCE;
use super::{Boxes, Grid, Layout, Post, Record, Region, Route, Shape, TileSet};

/// The most points that pass through the host at a time.
const SHIPMENT: usize = 1 << 15;

/// Points that a stage of a step evolves together.
pub(crate) struct Zone {
    pub interior: TileSet,
    /// The layers of a radiative boundary.
    pub boundary: TileSet,
}

/// What fills a level's ghost points from its own evolved points.
pub(crate) struct Ghosts {
    exchange: Route,
    /// The points behind each of the three mirrors.
    images: Vec<TileSet>,
}

impl Ghosts {
    /// Sends other ranks what they need of this one's.
    pub fn send(&self, post: &mut Post, variables: &Buffer<f64>) -> Result<()> {
        post.exchanges += 1;
        post.send(&self.exchange, AT_ONCE, variables)
    }

    /// Copies what other patches and periodic images have evolved.
    pub fn take(&self, post: &mut Post, variables: &mut Buffer<f64>) -> Result<()> {
        post.take(&self.exchange, None, variables)
    }

    /// Fills the points behind the mirrors.
    pub fn reflect(&self, post: &Post, variables: &mut Buffer<f64>) -> Result<()> {
        post.reflect(&self.images, variables)
    }
}

pub(crate) struct Level {
    pub shape: Shape,
    pub layout: Layout,
    /// The variables. Between steps, every ghost point is filled except those from the coarser level.
    pub variables: Buffer<f64>,
    /// The core and the rim: one pair for all stages, or one for each.
    pub stages: Vec<[Zone; 2]>,
    pub ghosts: Ghosts,
    pub link: Option<Link>,
}

impl Level {
    /// A level whose variables are yet to be set.
    pub fn new(post: &Post, grid: &Grid, shape: Shape) -> Result<Self> {
        let (device, rank) = (&post.device, post.cluster.rank());
        let (layout, exchange) = (Layout::new(&shape, rank), post.viewpoint().exchange(grid, &shape));
        let (own, rims): (Vec<_>, _) = (shape.owned_by(rank).collect(), shape.rims(&exchange));
        let stage = |stage: usize| {
            let zones: Vec<_> = own.iter().map(|&(n, patch)| (n, shape.zones(grid, patch, stage, &rims[n]))).collect();
            let tiles = |zone: usize, side: usize| {
                let regions = zones.iter().flat_map(|(n, zones)| zones[zone][side].iter().map(|region| (*n, region)));
                TileSet::new(device, &layout, regions)
            };
            let zone =
                |zone: usize| Ok::<_, device::Error>(Zone { interior: tiles(zone, 0)?, boundary: tiles(zone, 1)? });
            Ok([zone(0)?, zone(1)?])
        };
        let images =
            |axis| TileSet::new(device, &layout, own.iter().map(|&(n, patch)| (n, shape.images(grid, patch, axis))));
        Ok(Self {
            variables: device.zeros(layout.len())?,
            stages: (if shape.halo.is_buffered { 0..4 } else { 3..4 }).map(stage).collect::<Result<_>>()?,
            ghosts: Ghosts {
                exchange: Route::new(post, exchange, (&shape, &layout), (&shape, &layout))?,
                images: (0..3).map(images).collect::<Result<_>>()?,
            },
            link: None,
            shape,
            layout,
        })
    }

    /// Joins the level to the next coarser one.
    pub fn link_to(&mut self, post: &Post, parent: &Self) -> Result<()> {
        let edge = self.link.take().map(|old| old.edge).unwrap_or_default();
        self.link = Some(Link::new(post, (&parent.shape, &parent.layout), (&self.shape, &self.layout), edge)?);
        Ok(())
    }

    /// Sets `points` from another level: the next coarser one, or this one as it was.
    pub fn take_from(&mut self, post: &mut Post, other: &Self, points: &Boxes) -> Result<()> {
        let (from, to) = ((&other.shape, &other.layout), (&self.shape, &self.layout));
        let route = Route::new(post, post.viewpoint().between(from.0, to.0, points, 0), from, to)?;
        post.deliver(&route, &other.variables, &mut self.variables)
    }

    /// Fills the ghost points that come from this level, after its evolved points have changed.
    pub fn refresh(&mut self, post: &mut Post) -> Result<()> {
        self.ghosts.send(post, &self.variables)?;
        self.ghosts.take(post, &mut self.variables)?;
        self.ghosts.reflect(post, &mut self.variables)
    }

    /// This rank's share of `points`, as boxes with the numbers of their patches.
    pub fn share(&self, post: &Post, points: &Boxes) -> Vec<(usize, Region)> {
        let mut share = vec![];
        for (n, patch) in self.shape.owned_by(post.cluster.rank()) {
            share.extend(patch.evolved.intersection(points).iter().map(|region| (n, region)));
        }
        share
    }

    /// That share, in stacks of planes that are small enough to pass through the host.
    fn shipments(&self, post: &Post, points: &Boxes) -> Vec<(usize, Region)> {
        let stacks = |(n, region): (usize, Region)| {
            region.halved(&|_| 2, &|stack| stack.len() <= SHIPMENT).into_iter().map(move |stack| (n, stack))
        };
        self.share(post, points).into_iter().flat_map(stacks).collect()
    }

    /// Calls `visit(box, its records)` for this rank's share of `points`. `buffer` has the layout of the variables.
    pub fn read(
        &self,
        post: &Post,
        buffer: &Buffer<f64>,
        points: &Boxes,
        mut visit: impl FnMut(Region, &[Record]),
    ) -> Result<()> {
        for shipment in self.shipments(post, points) {
            visit(shipment.1, &post.download(&TileSet::new(&post.device, &self.layout, [shipment])?, buffer)?);
        }
        Ok(())
    }

    /// Sets this rank's share of `points` to `records(box)`, box by box.
    pub fn write(&mut self, post: &Post, points: &Boxes, mut records: impl FnMut(Region) -> Vec<Record>) -> Result<()> {
        for shipment in self.shipments(post, points) {
            let tiles = TileSet::new(&post.device, &self.layout, [shipment])?;
            post.upload(&tiles, &records(shipment.1), &mut self.variables)?;
        }
        Ok(())
    }
}
