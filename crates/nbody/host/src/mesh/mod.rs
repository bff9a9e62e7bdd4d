//! A periodic mesh on a device, and the masses of particles on it. Each rank holds consecutive planes of it.

mod fourier;
mod kernels;
mod resident;
mod tour;

use std::ops::RangeInclusive;

use cluster::Cluster;
use device::{Buffer, Device, Host, Kernel};
pub use fourier::{Complex, Fourier};
use job::Result;
pub use kernels::programs;
use nbody_cpu::CATALOGUE;
use nbody_kernels::mesh::{self, Bin, Deposit, SLAB, STRIP};
use rayon::prelude::*;
use resident::Convolution;
pub use resident::checks;
use tour::Tour;

use crate::buffers::update;
use crate::gravity::Bodies;

/// The cells that a mesh may have along a side.
pub const CELLS: RangeInclusive<usize> = 8..=4096;

/// The sizes of mesh that transform fastest, in rising order.
pub fn fast_sizes() -> impl Iterator<Item = usize> {
    let is_smooth =
        |&cells: &usize| [1, 3, 5, 9].into_iter().any(|odd| cells % odd == 0 && (cells / odd).is_power_of_two());
    CELLS.step_by(8).filter(is_smooth)
}

/// A periodic cube.
#[derive(Clone, Copy, Debug)]
pub struct Cube {
    pub corner: [f64; 3],
    pub side: f64,
}

impl Cube {
    /// The cube with a corner at the origin.
    pub fn new(side: f64) -> Self {
        Self { corner: [0.0; 3], side }
    }

    /// The image of a position that lies in the cube, measured from its corner.
    pub fn wrapped(&self, position: [f64; 3]) -> [f64; 3] {
        std::array::from_fn(|k| {
            let x = position[k] - self.corner[k];
            if (0.0..self.side).contains(&x) { x } else { x.rem_euclid(self.side) % self.side }
        })
    }

    pub fn arguments<'a>(&self) -> mesh::Cube<Host<'a>> {
        mesh::Cube { corner: self.corner, inverse_side: 1.0 / self.side }
    }
}

/// Numbers at the nodes of a mesh.
pub struct Mesh {
    device: Device,
    pub fourier: Fourier,
    pub values: Buffer<f32>,
    bin: Kernel<Bin>,
    deposit: Kernel<Deposit>,
    convolution: Option<Convolution>,
}

impl Mesh {
    /// A mesh for splines of this order.
    pub fn new(device: &Device, cluster: &Cluster, cells: usize, order: usize) -> Result<Self> {
        let fourier = Fourier::new(cluster, cells, order - 1);
        Ok(Self {
            device: device.clone(),
            values: device.zeros(fourier.len())?,
            fourier,
            bin: Kernel::new(&CATALOGUE, mesh::bin()),
            deposit: Kernel::new(&CATALOGUE, mesh::deposit(order)),
            convolution: None,
        })
    }

    pub fn layout<'a>(&self) -> mesh::Layout<Host<'a>> {
        let Fourier { cells, row, plane, ref own, .. } = self.fourier;
        let planes = [own.start as i64, own.end as i64];
        mesh::Layout { cells: cells as i64, row: row as i64, plane: plane as i64, planes }
    }

    fn find_bins(&self, bodies: &Bodies, cube: Cube, bins: &mut Buffer<i32>) -> Result<()> {
        let (cube, layout, bins) = (cube.arguments(), self.layout(), bins.writable());
        Ok(self.device.launch(&self.bin, bodies.len(), Bin { bodies: bodies.arguments(), cube, layout, bins })?)
    }

    /// The visits that `bodies` pay to other ranks' planes.
    pub fn tour<'a>(&self, bodies: &'a Bodies, cube: Cube) -> Result<Tour<'a>> {
        if bodies.cluster.size() == 1 {
            return Ok(Tour::new(bodies, &[], self.fourier.cells));
        }
        let mut bins = self.device.zeros(bodies.len())?;
        self.find_bins(bodies, cube, &mut bins)?;
        Ok(Tour::new(bodies, &bins.read()?, self.fourier.cells))
    }

    /// Makes the values the density of all ranks' `bodies` over its mean. Both buffers have room for one number a body,
    /// and `order` is left with the bodies sorted by their place.
    pub fn deposit(
        &mut self,
        bodies: &Bodies,
        cube: Cube,
        order: &mut Buffer<i32>,
        room: &mut Buffer<i32>,
    ) -> Result<()> {
        let (Fourier { cells, plane, .. }, device) = (&self.fourier, self.device.clone());
        let (cells, plane, mass_factor) = (*cells, *plane, (*cells as f64).powi(3) / bodies.total_mass);
        if device.is_cpu() {
            let clear = |values: &mut [f32]| values.par_chunks_mut(plane).for_each(|plane| plane.fill(0.0));
            self.values.fill(self.fourier.len(), clear)?;
        } else {
            self.values = device.zeros(self.fourier.len())?;
        }
        self.add(bodies, cube, mass_factor, [order, room])?;
        if bodies.cluster.size() == 1 {
            return Ok(());
        }
        let tour = Tour::new(bodies, &room.read_range(0..bodies.len())?, cells);
        (0..tour.rounds).try_for_each(|round| {
            let guests = tour.guests(&device, round)?.bodies;
            self.add(&guests, cube, mass_factor, [&mut device.zeros(guests.len())?, &mut device.zeros(guests.len())?])
        })
    }

    /// Adds those of `bodies` that lie in this rank's planes, and leaves the bins of all in the second buffer.
    fn add(
        &mut self,
        bodies: &Bodies,
        cube: Cube,
        mass_factor: f64,
        [order, bins]: [&mut Buffer<i32>; 2],
    ) -> Result<()> {
        let (count, cells, device) = (bodies.len(), self.fourier.cells, &self.device);
        let (slabs, strips) = (self.fourier.own.len().div_ceil(SLAB), (cells + self.fourier.ghosts).div_ceil(STRIP));
        self.find_bins(bodies, cube, bins)?;
        let starts = &primitives::group_by(device, bins, [count, slabs * cells], order)?;
        for parity in 0..2 {
            let arguments = Deposit {
                bodies: bodies.arguments(),
                cube: cube.arguments(),
                layout: self.layout(),
                order,
                starts,
                parity: parity as i64,
                mass_factor,
                mesh: self.values.writable(),
            };
            device.launch(&self.deposit, [STRIP, strips, (slabs + 1 - parity) / 2], arguments)?;
        }
        Ok(())
    }

    /// Multiplies the modes by the `factors` of [`Fourier::convolve`], which must be the same at every call.
    pub fn convolve(&mut self, factors: impl Fn(usize, usize, &mut [f32]) + Sync) -> Result<()> {
        if self.device.is_cpu() || !Convolution::suits(&self.fourier) {
            return self.transform(|fourier, values| fourier.convolve(values, factors));
        }
        let Self { device, fourier, values, convolution, .. } = self;
        let kept = convolution.take().map_or_else(|| Convolution::new(device, fourier, factors), Ok)?;
        convolution.insert(kept).apply(device, fourier, values)
    }

    /// Lets the host transform the values.
    pub fn transform(&mut self, work: impl FnOnce(&Fourier, &mut [f32])) -> Result<()> {
        update(&self.device, &mut self.values, |values| work(&self.fourier, values))
    }
}

/// The transform of a spline of this order, at the wavenumber `k` times the cell size.
pub fn window(k: f64, order: usize) -> f64 {
    if k == 0.0 { 1.0 } else { ((0.5 * k).sin() / (0.5 * k)).powi(order as i32) }
}
