//! The long range: Poisson's equation on a mesh.

use std::f64::consts::{PI, TAU};

use cluster::Cluster;
use device::{Buffer, Device, Kernel};
use job::Result;
use nbody_cpu::CATALOGUE;
use nbody_kernels::mesh::{self, Interpolate};
use rayon::prelude::*;

use super::{Cloud, Design};
use crate::gravity::{Bodies, Forces, Method, Options};
use crate::mesh::{Cube, Mesh, window};

/// The modes of −φ for unit modes of the density, in units of GM over the box's side.
enum Green {
    /// By the square of the wavenumber.
    Periodic(Vec<f32>),
    /// For each of this rank's rows along y, by the other two wavenumbers, with z running fastest.
    Isolated(Vec<Vec<f32>>),
}

pub(super) struct LongRange {
    pub design: Design,
    cloud: Cloud,
    mesh: Mesh,
    green: Green,
    /// What undoes the two splines along an axis with the least error: U²/(Σ U²)², summed over a mode's images.
    sharpening: Vec<f32>,
    options: Options,
    /// GM, and Σ m²/M², of the bodies whose potential is on the mesh.
    sources: (f64, f64),
    interpolate: Kernel<Interpolate>,
}

impl Green {
    fn periodic(design: Design, cloud: &Cloud) -> Self {
        let cells = design.cells as f64;
        let at = |squared: usize| {
            let transform = cloud.transform(TAU * (squared as f64).sqrt() * design.range / cells);
            if squared > 0 { (transform / (PI * squared as f64 * cells.powi(3))) as f32 } else { 0.0 }
        };
        Self::Periodic((0..3 * (design.cells / 2).pow(2) + 1).into_par_iter().with_min_len(1024).map(at).collect())
    }

    /// The transform of the cloud's potential towards the nearest image. Particles that fill less than half the box
    /// feel no other.
    fn isolated(design: Design, cloud: &Cloud, mesh: &mut Mesh) -> Result<Self> {
        let (depth, mut green) = (cloud.depth(), vec![]);
        // The distance has a kink half way across the box, from which splines would ring far into it. It is rounded
        // off within the margin that no pair reaches.
        let (half, width) = ((design.cells / 2) as f64, 0.8 * (design.order as f64).sqrt());
        let along = |n: usize| {
            let to_kink = (half - n as f64).abs();
            half - to_kink - width * (-2.0 * to_kink / width).exp().ln_1p()
        };
        let squares: Vec<f64> = (0..design.cells).map(|n| along(n).powi(2)).collect();
        mesh.transform(|fourier, values| {
            values.fill(0.0);
            fourier.planes(values).for_each(|(z, plane)| {
                for (row, y2) in plane.chunks_mut(fourier.row).zip(&squares) {
                    for (node, x2) in row.iter_mut().zip(&squares) {
                        *node = (depth((x2 + y2 + squares[z]).sqrt() / design.range) / design.range) as f32;
                    }
                }
            });
            green = fourier.even_modes(values, (fourier.cells as f32).powi(-5));
        })?;
        Ok(Self::Isolated(green))
    }
}

impl LongRange {
    /// What is `kept` if it has this design, and else a new one in its place.
    pub fn renewed<'a>(
        kept: &'a mut Option<Self>,
        device: &Device,
        cluster: &Cluster,
        options: &Options,
        design: Design,
    ) -> Result<&'a mut Self> {
        let fitting = kept.take().filter(|long_range| long_range.design == design);
        Ok(kept.insert(fitting.map_or_else(|| Self::new(device, cluster, options, design), Ok)?))
    }

    fn new(device: &Device, cluster: &Cluster, options: &Options, design: Design) -> Result<Self> {
        let (cloud, mut mesh) = (design.cloud(), Mesh::new(device, cluster, design.cells, design.order)?);
        let green = match options.box_size {
            Some(_) => Green::periodic(design, &cloud),
            None => Green::isolated(design, &cloud, &mut mesh)?,
        };
        let sharpening = |n: usize| {
            let power =
                |image: i32| window(TAU * (n as f64 / design.cells as f64 + f64::from(image)), 2 * design.order);
            (power(0) / (-3..=3).map(power).sum::<f64>().powi(2)) as f32
        };
        let sharpening = (0..mesh.fourier.modes()).map(sharpening).collect();
        let interpolate = Kernel::new(&CATALOGUE, mesh::interpolate(design.order));
        Ok(Self { design, cloud, mesh, green, sharpening, options: *options, sources: (0.0, 0.0), interpolate })
    }

    /// Puts the potential of `bodies` on the mesh. The buffers are those of [`Mesh::deposit`].
    pub fn solve(
        &mut self,
        bodies: &Bodies,
        cube: Cube,
        order: &mut Buffer<i32>,
        room: &mut Buffer<i32>,
    ) -> Result<()> {
        self.sources = (self.options.g.get() * bodies.total_mass, bodies.mass_squares / bodies.total_mass.powi(2));
        let Self { mesh, green, sharpening, .. } = self;
        mesh.deposit(bodies, cube, order, room)?;
        let (cells, first_row) = (mesh.fourier.cells, mesh.fourier.own.start);
        let factors = |x: usize, row: usize, along_z: &mut [f32]| {
            let y = row.min(cells - row);
            let (across, modes) = (sharpening[x] * sharpening[y], along_z.len());
            for (z, (factor, sharpening)) in along_z.iter_mut().zip(&*sharpening).enumerate() {
                let green = match &*green {
                    Green::Periodic(table) => table[x * x + y * y + z * z],
                    Green::Isolated(table) => table[row - first_row][x * modes + z],
                };
                *factor = green * sharpening * across;
            }
        };
        mesh.convolve(factors)
    }

    /// Reads the forces on any bodies off the mesh.
    pub fn interpolate(
        &self,
        device: &Device,
        bodies: &Bodies,
        cube: Cube,
        order: &Buffer<i32>,
        forces: &mut Forces,
    ) -> Result<()> {
        let (cells, unit, options) = (self.design.cells as f64, self.sources.0 / cube.side, &self.options);
        let range = self.design.range / cells;
        // The short range has a mean, which the mesh takes away. Without it, a particle still feels its own cloud.
        let offset = match options.method {
            Method::Pm => self.cloud.depth()(0.0) / range * self.sources.1,
            _ if options.box_size.is_some() => self.cloud.short_range_integral() * range * range,
            _ => 0.0,
        };
        let read_off = |bodies: &Bodies, order: &Buffer<i32>, forces: &mut Forces| {
            let arguments = Interpolate {
                bodies: bodies.arguments(),
                cube: cube.arguments(),
                layout: self.mesh.layout(),
                order,
                mesh: &self.mesh.values,
                acceleration_unit: unit * cells / cube.side,
                potential_unit: unit,
                potential_offset: unit * offset,
                forces: forces.delivery().arguments(),
            };
            device.launch(&self.interpolate, bodies.len(), arguments)
        };
        read_off(bodies, order, forces)?;
        let tour = self.mesh.tour(bodies, cube)?;
        for round in 0..tour.rounds {
            let guests = tour.guests(device, round)?;
            let (count, mut theirs) = (guests.bodies.len(), Forces::zeros(device, guests.bodies.len(), false)?);
            read_off(&guests.bodies, &device.upload(&Vec::from_iter(0..count as i32))?, &mut theirs)?;
            let (travellers, own) = tour.reply(round, &guests, theirs.read()?);
            forces.put(device, travellers.iter().map(|&i| i as usize), &own)?;
        }
        Ok(())
    }
}
