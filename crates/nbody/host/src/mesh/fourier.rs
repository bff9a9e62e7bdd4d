//! Fourier transforms of a real cubic mesh, in place and on the host's threads.
//!
//! A row of real numbers along x becomes its modes from 0 to half the cells. Transforms are not normalised.

use std::sync::Arc;

use nbody_kernels::mesh::STRIP;
use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftPlanner};

/// A mode.
pub type Complex = num_complex::Complex32;

/// The columns that are copied out and transformed together: two cache lines.
const BLOCK: usize = 16;

/// How a mesh lies in memory, and the plans of its transforms.
pub struct Fourier {
    /// The cells along a side, which are even.
    pub cells: usize,
    /// The nodes past the end of each axis, which are images of the first.
    pub ghosts: usize,
    /// The distance from one row to the next.
    pub row: usize,
    /// The distance from one plane to the next.
    pub plane: usize,
    to_modes: Arc<dyn RealToComplex<f32>>,
    to_reals: Arc<dyn ComplexToReal<f32>>,
    forward: Arc<dyn Fft<f32>>,
    backward: Arc<dyn Fft<f32>>,
}

/// One thread's memory.
struct Room {
    reals: Vec<f32>,
    columns: Vec<Complex>,
    scratch: Vec<Complex>,
}

fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

impl Fourier {
    pub fn new(cells: usize, ghosts: usize) -> Self {
        // An odd number of cache lines in a row, and of rows in a plane, spreads columns over the sets of a cache.
        let row = STRIP * ((cells + ghosts.max(2)).div_ceil(STRIP) | 1);
        let (mut real, mut complex) = (RealFftPlanner::new(), FftPlanner::new());
        Self {
            cells,
            ghosts,
            row,
            plane: row * ((cells + ghosts) | 1),
            to_modes: real.plan_fft_forward(cells),
            to_reals: real.plan_fft_inverse(cells),
            forward: complex.plan_fft_forward(cells),
            backward: complex.plan_fft_inverse(cells),
        }
    }

    /// The numbers that a mesh takes in memory.
    pub fn len(&self) -> usize {
        self.plane * (self.cells + self.ghosts)
    }

    /// The modes in a row.
    pub fn modes(&self) -> usize {
        self.cells / 2 + 1
    }

    /// The signed wavenumber at an index, in units of the fundamental.
    pub fn wavenumber(&self, index: usize) -> i64 {
        if 2 * index <= self.cells { index as i64 } else { index as i64 - self.cells as i64 }
    }

    /// The planes, with their z.
    pub fn planes<'a>(
        &self,
        values: &'a mut [f32],
    ) -> impl IndexedParallelIterator<Item = (usize, &'a mut [f32])> + use<'a> {
        values.par_chunks_mut(self.plane).take(self.cells).enumerate()
    }

    /// The modes of row `y` of plane `z`.
    pub fn modes_at<'a>(&self, values: &'a [f32], y: usize, z: usize) -> &'a [Complex] {
        bytemuck::cast_slice(&values[z * self.plane + y * self.row..][..2 * self.modes()])
    }

    /// Sets every row of modes by `fill(y, z, row)`.
    pub fn fill_modes(&self, values: &mut [f32], fill: impl Fn(usize, usize, &mut [Complex]) + Sync) {
        self.planes(values).for_each(|(z, plane)| {
            self.mode_rows(plane).enumerate().for_each(|(y, row)| fill(y, z, row));
        });
    }

    fn mode_rows<'a>(&self, plane: &'a mut [f32]) -> impl Iterator<Item = &'a mut [Complex]> + use<'a> {
        let modes = self.modes();
        plane.chunks_mut(self.row).take(self.cells).map(move |row| bytemuck::cast_slice_mut(&mut row[..2 * modes]))
    }

    fn room(&self) -> Room {
        let needs = [self.forward.get_inplace_scratch_len(), self.backward.get_inplace_scratch_len()];
        let scratch =
            needs.into_iter().fold(self.to_modes.get_scratch_len().max(self.to_reals.get_scratch_len()), usize::max);
        let zeros = |len: usize| vec![Complex::ZERO; len];
        Room { reals: vec![0.0; self.cells], columns: zeros(BLOCK * self.cells), scratch: zeros(scratch) }
    }

    /// Lets `work(first_x, columns, scratch)` change the columns across `rows`, a block at a time.
    fn across(
        &self,
        rows: &mut [&mut [Complex]],
        room: &mut Room,
        work: impl Fn(usize, &mut [Complex], &mut [Complex]),
    ) {
        for first in (0..self.modes()).step_by(BLOCK) {
            let width = BLOCK.min(self.modes() - first);
            let columns = &mut room.columns[..width * self.cells];
            // Two rows at a time move whole vectors.
            for (n, [a, b]) in rows.as_chunks::<2>().0.iter().enumerate() {
                let pairs = a[first..][..width].iter().zip(&b[first..][..width]);
                for (column, (&a, &b)) in columns.chunks_exact_mut(self.cells).zip(pairs) {
                    column.as_chunks_mut().0[n] = [a, b];
                }
            }
            work(first, columns, &mut room.scratch);
            for (n, [a, b]) in rows.as_chunks_mut::<2>().0.iter_mut().enumerate() {
                let pairs = a[first..][..width].iter_mut().zip(&mut b[first..][..width]);
                for (column, (a, b)) in columns.chunks_exact(self.cells).zip(pairs) {
                    [*a, *b] = column.as_chunks().0[n];
                }
            }
        }
    }

    /// Adds the ghosts to the nodes that they are images of, and transforms along x and y.
    fn forward_planes(&self, values: &mut [f32]) {
        let Self { cells, ghosts, row, plane, .. } = *self;
        let (inner, outer) = values.split_at_mut(cells * plane);
        add(inner, &outer[..ghosts * plane]);
        self.planes(values).for_each_init(
            || self.room(),
            |room, (_, plane)| {
                let (inner, outer) = plane.split_at_mut(cells * row);
                add(inner, &outer[..ghosts * row]);
                for row in inner.chunks_mut(row) {
                    room.reals.copy_from_slice(&row[..cells]);
                    add(&mut room.reals, &row[cells..][..ghosts]);
                    let modes = bytemuck::cast_slice_mut(&mut row[..cells + 2]);
                    self.to_modes
                        .process_with_scratch(&mut room.reals, modes, &mut room.scratch)
                        .expect("the sizes fit");
                }
                let mut rows: Vec<_> = self.mode_rows(plane).collect();
                self.across(&mut rows, room, |_, columns, scratch| self.forward.process_with_scratch(columns, scratch));
            },
        );
    }

    /// Transforms back along y and x, and fills the ghosts.
    fn backward_planes(&self, values: &mut [f32]) {
        let Self { cells, ghosts, row, plane, .. } = *self;
        self.planes(values).for_each_init(
            || self.room(),
            |room, (_, plane)| {
                let mut rows: Vec<_> = self.mode_rows(plane).collect();
                self.across(&mut rows, room, |_, columns, scratch| {
                    self.backward.process_with_scratch(columns, scratch)
                });
                for row in plane.chunks_mut(row).take(cells) {
                    (row[1], row[cells + 1]) = (0.0, 0.0);
                    let modes = bytemuck::cast_slice_mut(&mut row[..cells + 2]);
                    self.to_reals
                        .process_with_scratch(modes, &mut room.reals, &mut room.scratch)
                        .expect("the sizes fit");
                    row[..cells].copy_from_slice(&room.reals);
                    row.copy_within(..ghosts, cells);
                }
                plane.copy_within(..ghosts * row, cells * row);
            },
        );
        values.copy_within(..ghosts * plane, cells * plane);
    }

    /// Lets `work(first_x, y, columns, scratch)` change the columns along z.
    fn along_z(&self, values: &mut [f32], work: impl Fn(usize, usize, &mut [Complex], &mut [Complex]) + Sync) {
        let mut sheets: Vec<Vec<&mut [Complex]>> = (0..self.cells).map(|_| Vec::with_capacity(self.cells)).collect();
        for plane in values.chunks_mut(self.plane).take(self.cells) {
            sheets.iter_mut().zip(self.mode_rows(plane)).for_each(|(sheet, row)| sheet.push(row));
        }
        sheets.par_iter_mut().enumerate().for_each_init(
            || self.room(),
            |room, (y, rows)| self.across(rows, room, |x, columns, scratch| work(x, y, columns, scratch)),
        );
    }

    /// From the nodes to the modes.
    pub fn forward(&self, values: &mut [f32]) {
        self.forward_planes(values);
        self.along_z(values, |_, _, columns, scratch| self.forward.process_with_scratch(columns, scratch));
    }

    /// From the modes to the nodes.
    pub fn backward(&self, values: &mut [f32]) {
        self.along_z(values, |_, _, columns, scratch| self.backward.process_with_scratch(columns, scratch));
        self.backward_planes(values);
    }

    /// Multiplies the modes by a real factor that is even along each axis. `factors(x, y, along_z)` gives it for
    /// wavenumbers from 0 to half the cells.
    pub fn convolve(&self, values: &mut [f32], factors: impl Fn(usize, usize, &mut [f32]) + Sync) {
        self.forward_planes(values);
        self.along_z(values, |first, y, columns, scratch| {
            self.forward.process_with_scratch(columns, scratch);
            let mut along_z = vec![0.0; self.modes()];
            for (x, column) in (first..).zip(columns.chunks_exact_mut(self.cells)) {
                factors(x, self.wavenumber(y).unsigned_abs() as usize, &mut along_z);
                let (rising, falling) = column.split_at_mut(self.modes());
                rising.iter_mut().zip(&along_z).for_each(|(mode, factor)| *mode *= factor);
                falling.iter_mut().rev().zip(&along_z[1..]).for_each(|(mode, factor)| *mode *= factor);
            }
            self.backward.process_with_scratch(columns, scratch);
        });
        self.backward_planes(values);
    }
}
