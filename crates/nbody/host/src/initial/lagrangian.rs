//! A lattice displaced by Lagrangian perturbation theory (Scoccimarro 1998):
//!
//! ```text
//! x = q − D₁∇φ₁ + D₂∇φ₂        ∇²φ₁ = δ        ∇²φ₂ = ½ (δ² − Σ (∂ᵢ∂ⱼφ₁)²)
//! ```

use std::f64::consts::TAU;

use cluster::Cluster;
use job::random::Stream;
use rayon::prelude::*;

use crate::cosmology::Cosmology;
use crate::mesh::{Complex, Fourier};

/// A Gaussian field in a periodic box, and the lattice that samples it.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    /// The particles along a side, which are even.
    pub grid: usize,
    /// The side.
    pub box_size: f64,
    /// The seed. A mode has the same random numbers on any grid.
    pub seed: u64,
    /// Whether every mode has exactly its expected amplitude (Angulo and Pontzen 2016).
    pub is_fixed: bool,
    /// Whether the field has the opposite sign.
    pub is_paired: bool,
    /// Whether the second order is included.
    pub is_second_order: bool,
}

impl Lattice {
    /// The random numbers of the modes along x that have these other two wavenumbers.
    fn row(&self, y: i64, z: i64) -> impl Iterator<Item = Complex> + use<> {
        let (mut random, Self { is_fixed, is_paired, .. }) =
            (Stream::new(self.seed, u64::from(y as u32) << 32 | u64::from(z as u32)), *self);
        std::iter::repeat_with(move || {
            let (phase, size) = (TAU * random.uniform(), (-random.uniform().ln()).sqrt());
            let size = if is_fixed { 1.0 } else { size } * if is_paired { -1.0 } else { 1.0 };
            Complex::new((size * phase.cos()) as f32, (size * phase.sin()) as f32)
        })
    }

    /// The modes of δ.
    fn density(&self, fourier: &Fourier, power: impl Fn(f64) -> f64 + Sync) -> Vec<f32> {
        let amplitude = |squared: usize| {
            (power(TAU / self.box_size * (squared as f64).sqrt()) / self.box_size.powi(3)).sqrt() as f32
        };
        let amplitudes: Vec<f32> = (0..3 * (self.grid / 2).pow(2) + 1)
            .into_par_iter()
            .map(|n| if n > 0 { amplitude(n) } else { 0.0 })
            .collect();
        let mut modes = vec![0.0; fourier.len()];
        fourier.fill_modes(&mut modes, |y, z, row| {
            let [y, z] = [y, z].map(|index| fourier.wavenumber(index));
            row.iter_mut().zip(self.row(y, z)).for_each(|(mode, random)| *mode = random);
            // The field is real.
            if (y, z) < (0, 0) {
                row[0] = self.row(-y, -z).next().unwrap_or_default().conj();
            }
            for (x, mode) in (0..).zip(row) {
                let is_nyquist = [x, y, z].contains(&(self.grid as i64 / 2));
                *mode *= if is_nyquist { 0.0 } else { amplitudes[(x * x + y * y + z * z) as usize] };
            }
        });
        modes
    }

    /// Writes the derivative along `axes` of the potential whose Laplacian has the modes `source`. Lengths are in
    /// units of the box over 2π.
    fn derivative(&self, fourier: &Fourier, source: &[f32], axes: &[usize], values: &mut [f32]) {
        fourier.fill_modes(values, |y, z, row| {
            for (x, (mode, source)) in row.iter_mut().zip(fourier.modes_at(source, y, z)).enumerate() {
                let k = [x, y, z].map(|index| fourier.wavenumber(index) as f32);
                let is_kept = k != [0.0; 3] && !k.contains(&((self.grid / 2) as f32));
                let potential = if is_kept { -source / k.iter().map(|k| k * k).sum::<f32>() } else { Complex::ZERO };
                *mode = axes.iter().fold(potential, |mode, &axis| mode * Complex::new(0.0, k[axis]));
            }
        });
        fourier.backward(values);
    }

    /// The positions and peculiar velocities at the scale factor `a`. `power` is the linear spectrum today.
    pub fn displace(
        &self,
        cosmology: &Cosmology,
        a: f64,
        power: impl Fn(f64) -> f64 + Sync,
    ) -> (Vec<[f64; 3]>, Vec<[f64; 3]>) {
        self.displace_share(&Cluster::single(), cosmology, a, power)
    }

    /// The same for this rank's share of the lattice's planes.
    pub fn displace_share(
        &self,
        cluster: &Cluster,
        cosmology: &Cosmology,
        a: f64,
        power: impl Fn(f64) -> f64 + Sync,
    ) -> (Vec<[f64; 3]>, Vec<[f64; 3]>) {
        let (grid, fourier) = (self.grid, Fourier::new(cluster, self.grid, 0));
        let (mut sources, mut work) = (vec![self.density(&fourier, power)], vec![0.0; fourier.len()]);
        if self.is_second_order {
            let mut second = vec![0.0; fourier.len()];
            let mut add_square = |weight: f32, values: &[f32]| {
                second.par_iter_mut().zip(values).for_each(|(sum, x)| *sum += weight / (grid as f32).powi(3) * x * x);
            };
            work.copy_from_slice(&sources[0]);
            fourier.backward(&mut work);
            add_square(0.5, &work);
            for axes in [[0, 0], [1, 1], [2, 2], [0, 1], [0, 2], [1, 2]] {
                self.derivative(&fourier, &sources[0], &axes, &mut work);
                add_square(if axes[0] == axes[1] { -0.5 } else { -1.0 }, &work);
            }
            fourier.forward(&mut second);
            sources.push(second);
        }

        let node = |n: usize| [n % grid, n / grid % grid, n / grid / grid + fourier.own.start];
        let spacing = self.box_size / grid as f64;
        let mut positions: Vec<_> =
            (0..grid * grid * fourier.own.len()).into_par_iter().map(|n| node(n).map(|i| i as f64 * spacing)).collect();
        let mut velocities = vec![[0.0; 3]; positions.len()];
        let (growth, today) = (cosmology.growth(a), cosmology.growth(1.0).factors[0]);
        for (order, source) in sources.iter().enumerate() {
            let unit = self.box_size / TAU * if order == 0 { -1.0 / today } else { 1.0 / (today * today) };
            let (length, speed) = (unit * growth.factors[order], unit * growth.rates[order] * a * cosmology.hubble(a));
            for axis in 0..3 {
                self.derivative(&fourier, source, &[axis], &mut work);
                positions.par_chunks_mut(grid).zip(velocities.par_chunks_mut(grid)).enumerate().for_each(
                    |(row, (x, v))| {
                        let slopes = &work[row / grid * fourier.plane + row % grid * fourier.row..];
                        for ((x, v), &slope) in x.iter_mut().zip(v).zip(slopes) {
                            x[axis] += length * f64::from(slope);
                            v[axis] += speed * f64::from(slope);
                        }
                    },
                );
            }
        }
        (positions, velocities)
    }
}
