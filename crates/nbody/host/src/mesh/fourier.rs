//! Fourier transforms of a real cubic mesh, in place and on the host's threads.
//!
//! A row of real numbers along x becomes its modes from 0 to half the cells. Transforms are not normalised.
//!
//! Each rank transforms its own planes along x and y. For z it borrows its share of the rows from all planes, a few at a
//! time, and gives them back. So modes lie where nodes do, and no second mesh is needed.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use cluster::{Cluster, Rank};
use nbody_kernels::mesh::STRIP;
use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftPlanner};

/// A mode.
pub type Complex = num_complex::Complex32;

/// The columns that are copied out and transformed together: two cache lines.
const BLOCK: usize = 16;

/// Rows are borrowed in this many rounds.
const ROUNDS: usize = 16;

/// How a mesh lies in memory, and the plans of its transforms.
pub struct Fourier {
    cluster: Cluster,
    /// This rank's planes, and also the rows that it transforms along z.
    pub own: Range<usize>,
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
    pub fn new(cluster: &Cluster, cells: usize, ghosts: usize) -> Self {
        // An odd number of cache lines in a row, and of rows in a plane, spreads columns over the sets of a cache.
        let row = STRIP * ((cells + ghosts.max(2)).div_ceil(STRIP) | 1);
        let (mut real, mut complex) = (RealFftPlanner::new(), FftPlanner::new());
        Self {
            cluster: cluster.clone(),
            own: cluster.share(cluster.rank(), cells),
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

    /// The numbers that this rank's planes take in memory.
    pub fn len(&self) -> usize {
        self.plane * (self.own.len() + self.ghosts)
    }

    /// The modes in a row.
    pub fn modes(&self) -> usize {
        self.cells / 2 + 1
    }

    /// The signed wavenumber at an index, in units of the fundamental.
    pub fn wavenumber(&self, index: usize) -> i64 {
        if 2 * index <= self.cells { index as i64 } else { index as i64 - self.cells as i64 }
    }

    /// This rank's planes, with their z.
    pub fn planes<'a>(
        &self,
        values: &'a mut [f32],
    ) -> impl IndexedParallelIterator<Item = (usize, &'a mut [f32])> + use<'a> {
        self.own.clone().into_par_iter().zip(values.par_chunks_mut(self.plane))
    }

    /// The modes of row `y` of plane `z`.
    pub fn modes_at<'a>(&self, values: &'a [f32], y: usize, z: usize) -> &'a [Complex] {
        bytemuck::cast_slice(&values[(z - self.own.start) * self.plane + y * self.row..][..2 * self.modes()])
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

    /// The planes that a rank's ghost planes are images of, each with its owner.
    fn images(&self, rank: Rank) -> impl Iterator<Item = (usize, Rank)> {
        let planes = self.cluster.share(rank, self.cells);
        let ghosts = planes.end..planes.end + if planes.is_empty() { 0 } else { self.ghosts };
        ghosts.map(|z| (z % self.cells, self.cluster.owner(z % self.cells, self.cells)))
    }

    /// For each rank, where this one has the planes that are ghosts there; and where it has ghosts of that rank's.
    fn ghost_places(&self) -> [Vec<Vec<usize>>; 2] {
        let (own, mut ghosts) = (self.cluster.rank(), vec![vec![]; self.cluster.size()]);
        (self.own.len()..).zip(self.images(own)).for_each(|(place, (_, owner))| ghosts[owner.0].push(place));
        let originals = |rank: Rank| {
            self.images(rank).filter(|&(_, owner)| owner == own).map(|(z, _)| z - self.own.start).collect()
        };
        [self.cluster.ranks().map(originals).collect(), ghosts]
    }

    /// Sends each rank the planes at its places in `from`, and lets `take` join what it sends to those in `to`.
    fn exchange(&self, values: &mut [f32], [from, to]: [Vec<Vec<usize>>; 2], take: fn(&mut [f32], &[f32])) {
        let planes = |places: &Vec<usize>| {
            places.iter().map(|&n| &values[n * self.plane..][..self.plane]).collect::<Vec<_>>().concat()
        };
        for (places, planes) in to.iter().zip(self.cluster.all_to_all(from.iter().map(planes).collect())) {
            places
                .iter()
                .zip(planes.chunks(self.plane))
                .for_each(|(&n, plane)| take(&mut values[n * self.plane..][..self.plane], plane));
        }
    }

    /// Adds the ghosts to the nodes that they are images of, and transforms along x and y.
    fn forward_planes(&self, values: &mut [f32]) {
        let Self { cells, ghosts, row, .. } = *self;
        let [originals, images] = self.ghost_places();
        self.exchange(values, [images, originals], add);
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
        let Self { cells, ghosts, row, .. } = *self;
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
        self.exchange(values, self.ghost_places(), <[f32]>::copy_from_slice);
    }

    /// Lets `work(first_x, y, columns, scratch)` change the columns along z.
    fn along_z(&self, values: &mut [f32], work: impl Fn(usize, usize, &mut [Complex], &mut [Complex]) + Sync) {
        let (cluster, modes) = (&self.cluster, self.modes());
        let rounds = if cluster.size() == 1 { 1 } else { ROUNDS.min(self.cells.div_ceil(4 * cluster.size())) };
        for round in 0..rounds {
            let batch = |rank: Rank| {
                let share = cluster.share(rank, self.cells);
                share.start + round * share.len() / rounds..share.start + (round + 1) * share.len() / rounds
            };
            // Where the rows start that go to a rank, plane by plane.
            let lent = |rank: Rank| {
                let (rows, planes) = (batch(rank), if rank == cluster.rank() { 0 } else { self.own.len() });
                (0..planes).flat_map(move |z| rows.clone().map(move |y| z * self.plane + y * self.row))
            };
            let packed =
                |rank: Rank| lent(rank).map(|start| &values[start..][..2 * modes]).collect::<Vec<_>>().concat();
            let (rows, mut borrowed) =
                (batch(cluster.rank()), cluster.all_to_all(cluster.ranks().map(packed).collect()));

            let mut sheets: Vec<Vec<&mut [Complex]>> = rows.clone().map(|_| Vec::with_capacity(self.cells)).collect();
            let mut planes = values.chunks_mut(self.plane).take(self.own.len());
            for (rank, theirs) in cluster.ranks().zip(&mut borrowed) {
                for (n, row) in theirs.chunks_mut(2 * modes).enumerate() {
                    sheets[n % rows.len()].push(bytemuck::cast_slice_mut(row));
                }
                for plane in planes.by_ref().take(if rank == cluster.rank() { usize::MAX } else { 0 }) {
                    sheets
                        .iter_mut()
                        .zip(self.mode_rows(plane).skip(rows.start))
                        .for_each(|(sheet, row)| sheet.push(row));
                }
            }
            sheets.par_iter_mut().zip(rows).for_each_init(
                || self.room(),
                |room, (sheet, y)| self.across(sheet, room, |x, columns, scratch| work(x, y, columns, scratch)),
            );

            for (rank, returned) in cluster.ranks().zip(cluster.all_to_all(borrowed)) {
                lent(rank)
                    .zip(returned.chunks(2 * modes))
                    .for_each(|(start, row)| values[start..][..2 * modes].copy_from_slice(row));
            }
        }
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

    /// The real modes of nodes that are even along each axis, times `factor`: for each of this rank's rows along y, by
    /// the wavenumbers along x and z from 0 to half the cells.
    pub fn even_modes(&self, values: &mut [f32], factor: f32) -> Vec<Vec<f32>> {
        let rows: Vec<Mutex<Vec<f32>>> = self.own.clone().map(|_| Mutex::default()).collect();
        self.forward_planes(values);
        self.along_z(values, |_, y, columns, scratch| {
            self.forward.process_with_scratch(columns, scratch);
            let rising = columns.chunks(self.cells).flat_map(|column| &column[..self.modes()]);
            rows[y - self.own.start].lock().expect("no task panics").extend(rising.map(|mode| mode.re * factor));
        });
        rows.into_iter().map(|row| row.into_inner().expect("no task panics")).collect()
    }

    /// Multiplies the modes by a real factor that is even along each axis. `factors(x, row, along_z)` gives it for
    /// wavenumbers along x and z from 0 to half the cells.
    pub fn convolve(&self, values: &mut [f32], factors: impl Fn(usize, usize, &mut [f32]) + Sync) {
        self.forward_planes(values);
        self.along_z(values, |first, y, columns, scratch| {
            self.forward.process_with_scratch(columns, scratch);
            let mut along_z = vec![0.0; self.modes()];
            for (x, column) in (first..).zip(columns.chunks_exact_mut(self.cells)) {
                factors(x, y, &mut along_z);
                let (rising, falling) = column.split_at_mut(self.modes());
                rising.iter_mut().zip(&along_z).for_each(|(mode, factor)| *mode *= factor);
                falling.iter_mut().rev().zip(&along_z[1..]).for_each(|(mode, factor)| *mode *= factor);
            }
            self.backward.process_with_scratch(columns, scratch);
        });
        self.backward_planes(values);
    }
}
