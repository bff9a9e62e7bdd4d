//! A convolution that leaves the mesh on its GPU. It needs room for two more meshes.

use std::f64::consts::TAU;

use device::verify::Check;
use device::{Buffer, Device, Kernel};
use job::Result;
use rayon::prelude::*;

use super::kernels::{self, Multiply, Nodes, Pass, RADICES};
use super::{Fourier, Mesh};

/// The kernels count complex numbers in 32 bits.
const MOST_CELLS: usize = 1600;

/// Radices whose product is `length`, if there are any.
fn radices(length: usize) -> Option<Vec<usize>> {
    let Some(&radix) = RADICES.iter().find(|&&radix| length.is_multiple_of(radix)) else {
        return (length == 1).then(Vec::new);
    };
    Some([vec![radix], radices(length / radix)?].concat())
}

pub(super) struct Convolution {
    turns: Buffer<f32>,
    factors: Buffer<f32>,
    /// Each pass reads the first and writes the second, and they then change places.
    numbers: [Buffer<f32>; 2],
}

impl Convolution {
    /// Whether the kernels can transform a mesh that one rank holds whole.
    pub fn suits(fourier: &Fourier) -> bool {
        fourier.own.len() == fourier.cells && fourier.cells <= MOST_CELLS && radices(fourier.cells).is_some()
    }

    /// With the `factors` of [`Fourier::convolve`].
    pub fn new(device: &Device, fourier: &Fourier, factors: impl Fn(usize, usize, &mut [f32]) + Sync) -> Result<Self> {
        let (cells, modes) = (fourier.cells, fourier.modes());
        let mut columns = vec![0.0; modes.pow(3)];
        columns.par_chunks_mut(modes).enumerate().for_each(|(n, along_z)| factors(n % modes, n / modes, along_z));
        let factor = |n: usize| columns[n % (modes * modes) * modes + n / (modes * modes)];
        let turns = (0..cells).map(|n| (-TAU * n as f64 / cells as f64).sin_cos());
        Ok(Self {
            turns: device.upload(&turns.flat_map(|(sin, cos)| [cos as f32, sin as f32]).collect::<Vec<_>>())?,
            factors: device.upload(&(0..modes.pow(3)).into_par_iter().map(factor).collect::<Vec<_>>())?,
            numbers: [device.zeros(cells.pow(3))?, device.zeros(cells.pow(3))?],
        })
    }

    fn transform(&mut self, device: &Device, cells: usize) -> Result<()> {
        for (length, stride) in [(cells / 2, 1), (cells, cells / 2), (cells, cells * cells / 2)] {
            let mut done = 1;
            for radix in radices(length).expect("the mesh suits the kernels") {
                let ([from, to], turns) = (&mut self.numbers, &self.turns);
                let [length, stride, side] = [length, stride, cells].map(|n| n as i32);
                let arguments = Pass { length, stride, done, turns, cells: side, from: &*from, to: to.writable() };
                device.launch(&Kernel::for_gpu(kernels::pass(radix)), cells.pow(3) / 2 / radix, arguments)?;
                self.numbers.swap(0, 1);
                done *= radix as i32;
            }
        }
        Ok(())
    }

    pub fn apply(&mut self, device: &Device, fourier: &Fourier, values: &mut Buffer<f32>) -> Result<()> {
        let (side, [cells, ghosts]) = (fourier.cells, [fourier.cells, fourier.ghosts].map(|n| n as i64));
        let strides = [fourier.row, fourier.plane].map(|n| n as i64);
        let arguments = Nodes { cells, ghosts, strides, from: &*values, to: self.numbers[0].writable() };
        device.launch(&Kernel::for_gpu(kernels::fold()), [side; 3], arguments)?;
        self.transform(device, side)?;
        let Self { turns, factors, numbers: [from, to] } = self;
        let arguments = Multiply { cells, turns: &*turns, factors: &*factors, from: &*from, to: to.writable() };
        device.launch(&Kernel::for_gpu(kernels::multiply()), [side / 2, side, side], arguments)?;
        self.numbers.swap(0, 1);
        self.transform(device, side)?;
        let arguments = Nodes { cells, ghosts, strides, from: &self.numbers[0], to: values.writable() };
        Ok(device.launch(&Kernel::for_gpu(kernels::unfold()), [side + fourier.ghosts; 3], arguments)?)
    }
}

/// Noise convolved on meshes that between them need every radix. The CPU does it with other code.
pub fn checks() -> Vec<Check> {
    let check = |cells: usize| {
        Check::new(format!("nbody: convolution on {cells}³ nodes"), 2e-6, move |device| {
            let (mut mesh, mut random) =
                (Mesh::new(device, &cluster::Cluster::single(), cells, 4)?, job::random::Stream::new(5, 0));
            mesh.values.fill(mesh.fourier.len(), |values| values.fill_with(|| random.uniform() as f32 - 0.5))?;
            mesh.convolve(|x, y, along_z| {
                let y = y.min(cells - y);
                (0..).zip(along_z).for_each(|(z, factor)| *factor = 1.0 / (9 + x + 2 * y + 3 * z) as f32)
            })?;
            let (values, Fourier { row, plane, ghosts, .. }) = (mesh.values.read()?, &mesh.fourier);
            let rows = values.chunks(*plane).flat_map(|plane| plane.chunks(*row).take(cells + ghosts));
            Ok(rows.flat_map(|row| &row[..cells + ghosts]).map(|&value| f64::from(value)).collect())
        })
    };
    [12, 40].map(check).into()
}
