//! The power spectrum of a periodic box.

use std::f64::consts::{PI, TAU};
use std::path::Path;

use device::Device;
use job::number::Count;
use job::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::gravity::Bodies;
use crate::mesh::{CELLS, Complex, Cube, Mesh, fast_sizes, window};

/// How masses are put on the mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Assignment {
    /// Cloud in cell.
    Cic = 2,
    /// Triangular-shaped cloud.
    Tsc = 3,
    /// Piecewise cubic spline.
    Pcs = 4,
}

/// `[analysis.power]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct PowerSettings {
    /// The cells along a side. The default is two for each particle along it, and no more than 1,024.
    pub mesh: Option<Count>,
    /// How masses are put on them. Its window is divided out.
    pub assignment: Assignment,
    /// Whether a second mesh, half a cell away, cancels the odd aliases (Sefusatti et al. 2016).
    pub interlacing: bool,
    /// Whether the shot noise is subtracted. A lattice has less than that until it has collapsed.
    pub subtract_shot_noise: bool,
}

impl Default for PowerSettings {
    fn default() -> Self {
        Self { mesh: None, assignment: Assignment::Pcs, interlacing: true, subtract_shot_noise: false }
    }
}

/// The modes whose wavenumber rounds to one multiple of the fundamental.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Band {
    /// That multiple.
    pub n: usize,
    /// Their mean wavenumber.
    pub k: f64,
    /// Their mean |δₖ|², times the volume.
    pub power: f64,
    /// Their number, with k and −k counted apart.
    pub modes: u64,
    /// The power of as many particles placed at random.
    pub shot_noise: f64,
}

/// A power spectrum, up to the mesh's Nyquist frequency.
#[derive(Clone, Debug)]
pub struct Power(pub Vec<Band>);

impl PowerSettings {
    /// Checks the settings for particles in this box, and returns its side.
    pub fn check(&self, box_size: Option<f64>) -> Result<f64> {
        if self.mesh.is_some_and(|Count(cells)| !CELLS.contains(&cells) || cells % 2 == 1) {
            return Err(Error::input(format!("the mesh must be even, and from {} to {}", CELLS.start(), CELLS.end())));
        }
        box_size.ok_or_else(|| Error::input("a power spectrum needs a periodic box").fix("give the size of the box"))
    }

    /// The cells along a side of the mesh for this many particles.
    pub(crate) fn cells(&self, count: usize) -> usize {
        let wanted = (2.0 * (count as f64).cbrt() - 0.5).min(1024.0);
        self.mesh.map(|cells| cells.0).or(fast_sizes().find(|&cells| cells as f64 >= wanted)).unwrap_or(1024)
    }

    /// The power spectrum of particles in a box.
    pub fn measure(&self, device: &Device, bodies: &Bodies, box_size: Option<f64>) -> Result<Power> {
        let (side, order) = (self.check(box_size)?, self.assignment as usize);
        if bodies.total_mass == 0.0 {
            return Err(Error::input("the particles have no mass"));
        }
        let cells = self.cells(bodies.total);
        let (mut sorted, mut room) = (device.zeros(bodies.len())?, device.zeros(bodies.len())?);
        let mut transformed = |shift: f64| -> Result<Mesh> {
            let mut mesh = Mesh::new(device, &bodies.cluster, cells, order)?;
            mesh.deposit(bodies, Cube { corner: [-shift * side / cells as f64; 3], side }, &mut sorted, &mut room)?;
            mesh.transform(|fourier, values| fourier.forward(values)).map(|()| mesh)
        };
        let (first, second) = (transformed(0.0)?, self.interlacing.then(|| transformed(0.5)).transpose()?);
        let (fourier, values) = (&first.fourier, first.values.read()?);
        let shifted = second.as_ref().map(|mesh| mesh.values.read()).transpose()?;

        // For each index along an axis: the wavenumber, what undoes the window, and what undoes the shift.
        let along = |index: usize| {
            let k = fourier.wavenumber(index) as f64;
            (k, window(TAU * k / cells as f64, 2 * order).recip(), Complex::cis((PI * k / cells as f64) as f32))
        };
        let (axis, bands): (Vec<_>, usize) = ((0..cells).map(along).collect(), cells / 2);
        let of_plane = |z: usize| {
            let mut sums = vec![[0.0; 3]; bands];
            for y in 0..cells {
                let other = shifted.as_ref().map(|values| fourier.modes_at(values, y, z));
                for (x, &mode) in fourier.modes_at(&values, y, z).iter().enumerate() {
                    let [a, b, c] = [x, y, z].map(|index| axis[index]);
                    let k = (a.0 * a.0 + b.0 * b.0 + c.0 * c.0).sqrt();
                    let Some(sum) = sums.get_mut((k + 0.5) as usize) else { break };
                    let mode = other.map_or(mode, |other| 0.5 * (mode + other[x] * a.2 * b.2 * c.2));
                    let (power, copies) =
                        (f64::from(mode.norm_sqr()) * a.1 * b.1 * c.1, if x == 0 { 1.0 } else { 2.0 });
                    *sum = [sum[0] + copies, sum[1] + copies * k, sum[2] + copies * power];
                }
            }
            sums
        };
        let planes: Vec<Vec<[f64; 3]>> = fourier.own.clone().into_par_iter().map(of_plane).collect();
        let mut sums: Vec<[f64; 3]> =
            (0..bands).map(|n| [0, 1, 2].map(|what| planes.iter().map(|sums| sums[n][what]).sum())).collect();
        bodies.cluster.add_up(sums.as_flattened_mut());
        let shot_noise = side.powi(3) * bodies.mass_squares / bodies.total_mass.powi(2);
        let band = |n: usize| {
            let [modes, k, power] = sums[n];
            let power = power / modes * (side / (cells * cells) as f64).powi(3);
            let power = if self.subtract_shot_noise { power - shot_noise } else { power };
            Band { n, k: k / modes * TAU / side, power, modes: modes as u64, shot_noise }
        };
        Ok(Power((1..bands).map(band).collect()))
    }
}

impl Power {
    /// Writes the spectrum as CSV.
    pub fn write(&self, path: &Path) -> Result<()> {
        super::write_csv(path, &self.0)
    }
}
