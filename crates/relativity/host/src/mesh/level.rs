//! A level on a device.

use super::post::Message;
use device::{Buffer, Result};

use super::{Boundary, Boxes, Grid, Layout, Post, Record, Region, Route, Shape, TileSet};

/// The most points that pass through the host at a time.
const SHIPMENT: usize = 1 << 15;

/// The points that one stage of a step evolves.
pub(crate) struct Stage {
    pub interior: TileSet,
    /// The layers of a radiative boundary.
    pub boundary: TileSet,
}

/// What joins a level to the next coarser one.
pub(crate) struct Link {
    pub prolongation: Route,
    pub restriction: Route,
    /// The coarse level's step at this level's edge: its start, its three inner stages and its end.
    pub edge: [Vec<Message>; 5],
}

/// What fills a level's ghost points from its own evolved points.
pub(crate) struct Ghosts {
    exchange: Route,
    /// The points behind each of the three mirrors.
    images: Vec<TileSet>,
}

impl Ghosts {
    /// Copies what other patches and periodic images have evolved.
    pub fn exchange(&self, post: &mut Post, variables: &mut Buffer<f64>) -> Result<()> {
        post.exchanges += 1;
        post.deliver(&self.exchange, variables, None)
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
    /// One for all stages, or one for each.
    pub stages: Vec<Stage>,
    pub ghosts: Ghosts,
    pub link: Option<Link>,
}

impl Level {
    /// A level whose variables are yet to be set.
    pub fn new(post: &Post, grid: &Grid, shape: Shape) -> Result<Self> {
        let (device, rank) = (&post.device, post.cluster.rank());
        let layout = Layout::new(&shape, rank);
        let tiles = |points: &dyn Fn(usize) -> Boxes| {
            let regions = |(n, _)| points(n).iter().map(|region| (n, region)).collect::<Vec<_>>();
            TileSet::new(device, &layout, shape.owned_by(rank).flat_map(regions))
        };
        let inside = if grid.boundary == Boundary::Periodic { Region::EVERYWHERE } else { grid.interior(shape.number) };
        let stage = |stage: usize| {
            let evolved = |n: usize| shape.around(&shape.patches[n], shape.halo.spare(stage));
            Ok(Stage {
                interior: tiles(&|n| evolved(n).within(inside))?,
                boundary: tiles(&|n| evolved(n).without(&inside.into()))?,
            })
        };
        let images = |axis: usize| {
            let behind = Region::EVERYWHERE.along(axis, if grid.mirrors[axis] { -shape.halo.layers..0 } else { 0..0 });
            tiles(&|n| shape.stored(&shape.patches[n]).intersection(behind).into())
        };
        Ok(Self {
            variables: device.zeros(layout.len())?,
            stages: (if shape.halo.is_buffered { 0..4 } else { 3..4 }).map(stage).collect::<Result<_>>()?,
            ghosts: Ghosts {
                exchange: Route::exchange(device, rank, grid, (&shape, &layout))?,
                images: (0..3).map(images).collect::<Result<_>>()?,
            },
            link: None,
            shape,
            layout,
        })
    }

    /// Joins the level to the next coarser one.
    pub fn link_to(&mut self, post: &Post, parent: &Self) -> Result<()> {
        let (device, rank) = (&post.device, post.cluster.rank());
        let (coarse, fine) = ((&parent.shape, &parent.layout), (&self.shape, &self.layout));
        self.link = Some(Link {
            prolongation: Route::between(device, rank, coarse, fine, &self.shape.edge(), self.shape.halo.depth())?,
            restriction: Route::between(device, rank, fine, coarse, &self.shape.covered(), 0)?,
            edge: self.link.take().map(|old| old.edge).unwrap_or_default(),
        });
        Ok(())
    }

    /// Sets `points` from another level: the next coarser one, or this one as it was.
    pub fn take_from(&mut self, post: &mut Post, other: &mut Self, points: &Boxes) -> Result<()> {
        let (from, to) = ((&other.shape, &other.layout), (&self.shape, &self.layout));
        let route = Route::between(&post.device, post.cluster.rank(), from, to, points, 0)?;
        post.deliver(&route, &mut other.variables, Some(&mut self.variables))
    }

    /// Fills the ghost points that come from this level, after its evolved points have changed.
    pub fn refresh(&mut self, post: &mut Post) -> Result<()> {
        self.ghosts.exchange(post, &mut self.variables)?;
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

    /// Sets this rank's evolved points to `records(box)`, for the boxes that [`read`](Self::read) visits.
    pub fn write(&mut self, post: &Post, mut records: impl FnMut(Region) -> Vec<Record>) -> Result<()> {
        for shipment in self.shipments(post, &self.shape.boxes) {
            let tiles = TileSet::new(&post.device, &self.layout, [shipment])?;
            post.upload(&tiles, &records(shipment.1), &mut self.variables)?;
        }
        Ok(())
    }
}
