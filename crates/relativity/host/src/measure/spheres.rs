//! ψ₄'s modes and the ADM integrals, on coordinate spheres about the origin.

use device::Kernel;
use job::{Error, Result};
use num_complex::Complex64;
use relativity_cpu::CATALOGUE;
use relativity_kernels::grid::{self, Probe};
use serde::{Deserialize, Serialize};

use super::harmonics::{Ray, harmonic, modes, rays};
use crate::evolution::Evolution;
use crate::vector::{Vector, scaled};

/// Rings beyond those that the highest mode needs, which keep the modes above it from folding back.
const SPARE_RINGS: usize = 6;

/// What is measured on one sphere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The modes of ψ₄ from l = 2 on, with m rising within each l.
    pub psi4: Vec<Complex64>,
    /// The ADM mass.
    pub mass: f64,
    /// The ADM momentum.
    pub momentum: Vector,
    /// The ADM angular momentum.
    pub angular_momentum: Vector,
}

/// Measures on spheres.
pub struct Spheres {
    rays: Vec<Ray>,
    /// For each mode, its conjugate on each ray times that ray's weight.
    projectors: Vec<Vec<Complex64>>,
    kernel: Kernel<Probe>,
}

impl Spheres {
    /// For the modes up to degree `highest`.
    pub fn new(highest: usize) -> Self {
        let rays = rays(highest + SPARE_RINGS);
        let projector =
            |mode| rays.iter().map(|ray| ray.weight * harmonic(-2, mode, ray.theta, ray.phi).conj()).collect();
        Self {
            projectors: modes(2, highest as i32).map(projector).collect(),
            rays,
            kernel: Kernel::new(&CATALOGUE, grid::on_sphere()),
        }
    }

    /// Measures on the sphere of this radius.
    pub fn read(&self, evolution: &Evolution, radius: f64) -> Result<Reading> {
        let points: Vec<Vector> = self.rays.iter().map(|ray| scaled(ray.frame()[0], radius)).collect();
        let results: Vec<[f64; 9]> = (evolution.probe(&self.kernel, &points, points.as_flattened())?)
            .ok_or_else(|| Error::failure(format!("the sphere of radius {radius} leaves the grid")))?;
        let project = |projector: &Vec<Complex64>| {
            projector.iter().zip(&results).map(|(y, at)| y * Complex64::new(at[0], at[1])).sum()
        };
        let integral = |n: usize| self.rays.iter().zip(&results).map(|(ray, at)| ray.weight * at[n]).sum();
        Ok(Reading {
            psi4: self.projectors.iter().map(project).collect(),
            mass: integral(2),
            momentum: [3, 4, 5].map(integral),
            angular_momentum: [6, 7, 8].map(integral),
        })
    }
}
