//! Apparent horizons, as surfaces r = h(θ, φ) found by Gundlach's fast flow (gr-qc/9707050).

use std::array::from_fn;
use std::f64::consts::{FRAC_PI_2, PI, SQRT_2, TAU};

use device::Kernel;
use job::Result;
use relativity_cpu::CATALOGUE;
use relativity_kernels::grid::{self, Probe};
use serde::{Deserialize, Serialize};

use super::harmonics::{Ray, harmonic, modes, rays};
use crate::Sym3;
use crate::evolution::Evolution;
use crate::vector::{self, Vector, cross, dot, length, minus, scaled};

/// The flow has arrived when a step moves the surface by less than this share of its radius.
const ARRIVED: f64 = 2e-6;

/// Interpolation is not smooth from cell to cell, which can keep the flow jittering. This much of that is let pass.
const JITTER: f64 = 1e-4;

/// A surface with a larger residual than this has come to rest only for lack of harmonics, and is no horizon.
const ROUGHEST: f64 = 0.25;

/// Steps halve the distance to a settled horizon, and gain far less near the birth of a common one.
const MOST_STEPS: usize = 250;

/// The points on each circle whose length is measured.
const CIRCLE: usize = 48;

/// A surface about a centre, as the coefficients of h in real spherical harmonics.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Surface(Vec<f64>);

impl Surface {
    /// The sphere of this radius.
    pub fn sphere(radius: f64) -> Self {
        Self(vec![radius * (4.0 * PI).sqrt()])
    }

    fn mean_radius(&self) -> f64 {
        self.0[0] / (4.0 * PI).sqrt()
    }
}

/// An apparent horizon.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Horizon {
    /// Its area.
    pub area: f64,
    /// Its angular momentum, from the rotations of the coordinates about its centroid.
    pub spin: Vector,
    /// The mean of its coordinates over its area.
    pub centroid: Vector,
    /// The least, the greatest and the mean coordinate distance from there.
    pub radii: [f64; 3],
    /// The mean of the products of its coordinates about the centroid: xx, xy, xz, yy, yz and zz.
    pub quadrupole: [f64; 6],
    /// The least and the greatest x, y and z on it.
    pub bounds: [[f64; 2]; 3],
    /// Its circumference in the planes xy, xz and yz.
    pub circumferences: [f64; 3],
    /// The mean lapse on it.
    pub lapse: f64,
    /// The root mean square of the expansion that is left, times the areal radius.
    pub residual: f64,
}

impl Horizon {
    /// √(A/16π).
    pub fn irreducible_mass(&self) -> f64 {
        (self.area / (16.0 * PI)).sqrt()
    }

    /// Christodoulou's mass.
    pub fn mass(&self) -> f64 {
        self.irreducible_mass().hypot(0.5 * length(self.spin) / self.irreducible_mass())
    }

    /// The spin over the square of the mass.
    pub fn dimensionless_spin(&self) -> Vector {
        scaled(self.spin, self.mass().powi(-2))
    }
}

/// A real harmonic, and its derivatives by θ, φ, θθ, θφ and φφ.
fn basis((l, m): (i32, i32), Ray { theta, phi, .. }: Ray) -> [f64; 6] {
    let (order, cot) = (m.abs(), theta.tan().recip());
    let legendre = |m: i32| if m > l { 0.0 } else { harmonic(0, (l, m), theta, 0.0).re };
    let (p, k) = (legendre(order), f64::from(order));
    let dp = k * cot * p + f64::from((l - order) * (l + order + 1)).sqrt() * legendre(order + 1);
    let ddp = -cot * dp + (k * k * (1.0 + cot * cot) - f64::from(l * (l + 1))) * p;
    let (sin, cos) = (k * phi - if m < 0 { FRAC_PI_2 } else { 0.0 }).sin_cos();
    let (turn, d_turn) = if m == 0 { (1.0, 0.0) } else { (SQRT_2 * cos, -SQRT_2 * k * sin) };
    [p * turn, dp * turn, p * d_turn, ddp * turn, dp * d_turn, -k * k * p * turn]
}

/// Directions, and every harmonic in each.
struct Fan {
    rays: Vec<Ray>,
    bases: Vec<Vec<[f64; 6]>>,
}

impl Fan {
    fn new(rays: Vec<Ray>, highest: i32) -> Self {
        Self { bases: rays.iter().map(|&ray| modes(0, highest).map(|mode| basis(mode, ray)).collect()).collect(), rays }
    }

    /// h and its derivatives on each ray.
    fn heights(&self, surface: &Surface) -> Vec<[f64; 6]> {
        let add = |sum: [f64; 6], (basis, a): (&[f64; 6], &f64)| from_fn(|n| sum[n] + a * basis[n]);
        self.bases.iter().map(|bases| bases.iter().zip(&surface.0).fold([0.0; 6], add)).collect()
    }

    fn points(&self, centre: Vector, heights: &[[f64; 6]]) -> Vec<Vector> {
        self.rays.iter().zip(heights).map(|(ray, h)| vector::sum([centre, scaled(ray.frame()[0], h[0])])).collect()
    }
}

/// The radial direction, and the Cartesian gradient and Hessian of F = r − h(θ, φ).
fn level_set(ray: &Ray, [r, h_t, h_p, h_tt, h_tp, h_pp]: [f64; 6]) -> [f64; 12] {
    let (frame, sin, cot) = (ray.frame(), ray.theta.sin(), ray.theta.tan().recip());
    let gradient = [1.0, -h_t / r, -h_p / (r * sin)];
    let hessian = Sym3([0.0, h_t, h_p / sin, r - h_tt, (cot * h_p - h_tp) / sin, r - h_pp / (sin * sin) - cot * h_t]);
    let gradient: Vector = from_fn(|i| (0..3).map(|a| gradient[a] * frame[a][i]).sum());
    let hessian = Sym3::from_fn(|i, j| {
        (0..9).map(|n| hessian[(n / 3, n % 3)] * frame[n / 3][i] * frame[n % 3][j]).sum::<f64>() / (r * r)
    });
    from_fn(|n| if n < 6 { [frame[0], gradient][n / 3][n % 3] } else { hessian.0[n - 6] })
}

/// Finds horizons with harmonics up to one degree.
pub struct Finder {
    highest: i32,
    sphere: Fan,
    /// Great circles in the planes xy, xz and yz.
    circles: Fan,
    kernel: Kernel<Probe>,
}

impl Finder {
    /// For surfaces with harmonics up to degree `highest`.
    pub fn new(highest: usize) -> Self {
        let on_circle = |n: usize| {
            let (sin, cos) = (TAU * ((n % CIRCLE) as f64 + 0.5) / CIRCLE as f64).sin_cos();
            let [x, y, z] = [[cos, sin, 0.0], [cos, 0.0, sin], [0.0, cos, sin]][n / CIRCLE];
            Ray { theta: f64::acos(z), phi: f64::atan2(y, x), weight: TAU / CIRCLE as f64 }
        };
        Self {
            highest: highest as i32,
            sphere: Fan::new(rays(highest + 2), highest as i32),
            circles: Fan::new((0..3 * CIRCLE).map(on_circle).collect(), highest as i32),
            kernel: Kernel::new(&CATALOGUE, grid::on_horizon()),
        }
    }

    fn encloses(&self, surface: &Surface, offset: Vector) -> bool {
        let alignment = |ray: &Ray| dot(ray.frame()[0], offset);
        let nearest =
            self.sphere.rays.iter().zip(&self.sphere.bases).max_by(|a, b| alignment(a.0).total_cmp(&alignment(b.0)));
        nearest.is_some_and(|(_, bases)| length(offset) < bases.iter().zip(&surface.0).map(|(y, a)| y[0] * a).sum())
    }

    /// The horizon into which `guess` about `centre` flows, if there is one that has all of `inside` in it.
    pub fn find(
        &self,
        evolution: &Evolution,
        centre: Vector,
        guess: &Surface,
        inside: &[Vector],
    ) -> Result<Option<(Surface, Horizon)>> {
        let (Fan { rays, bases }, mut surface) = (&self.sphere, guess.clone());
        surface.0.resize(bases[0].len(), 0.0);
        let (gain, mut least) = (0.5 + 1.0 / f64::from(self.highest * (self.highest + 1)), f64::INFINITY);
        for _ in 0..MOST_STEPS {
            let heights = self.sphere.heights(&surface);
            let is_lost = !heights.iter().all(|h| h[0] > 0.1 * surface.mean_radius().max(0.2 * guess.mean_radius()));
            if is_lost || !inside.iter().all(|&point| self.encloses(&surface, minus(point, centre))) {
                break;
            }
            let points = self.sphere.points(centre, &heights);
            let given: Vec<f64> = rays.iter().zip(&heights).flat_map(|(ray, &h)| level_set(ray, h)).collect();
            let Some(elements) = evolution.probe::<7>(&self.kernel, &points, &given)? else { break };

            let mut step = vec![0.0; surface.0.len()];
            for (n, [expansion, weight, ..]) in elements.iter().enumerate() {
                let push = rays[n].weight * heights[n][0].powi(2) * weight * expansion;
                step.iter_mut().zip(&bases[n]).for_each(|(step, y)| *step += push * y[0]);
            }
            modes(0, self.highest)
                .zip(&mut step)
                .for_each(|((l, _), step)| *step *= gain / (1.0 + 0.5 * f64::from(l * (l + 1))));
            let size = step.iter().map(|step| step * step).sum::<f64>().sqrt() / surface.0[0];
            if size < ARRIVED || (least..JITTER).contains(&size) {
                let mut horizon = self.integrals(&points, &heights, &elements);
                horizon.circumferences = self.circumferences(evolution, centre, &surface)?;
                return Ok((horizon.residual < ROUGHEST).then_some((surface, horizon)));
            }
            least = least.min(size);
            // Far from a horizon the flow would leap across it.
            surface.0.iter_mut().zip(step).for_each(|(a, step)| *a -= step * (0.15 / size).min(1.0));
        }
        Ok(None)
    }

    fn integrals(&self, points: &[Vector], heights: &[[f64; 6]], elements: &[[f64; 7]]) -> Horizon {
        let areas: Vec<f64> =
            (0..points.len()).map(|n| self.sphere.rays[n].weight * heights[n][0].powi(2) * elements[n][2]).collect();
        let area: f64 = areas.iter().sum();
        let mean = |value: &dyn Fn(usize) -> f64| (0..points.len()).map(|n| areas[n] * value(n)).sum::<f64>() / area;
        let range = |value: &dyn Fn(usize) -> f64| {
            [f64::min, f64::max].map(|pick| (0..points.len()).map(value).fold(value(0), pick))
        };
        let centroid = from_fn(|i| mean(&|n| points[n][i]));
        let offset = |n: usize| minus(points[n], centroid);
        let [least, greatest] = range(&|n| length(offset(n)));
        Horizon {
            area,
            spin: from_fn(|i| area / (8.0 * PI) * mean(&|n| cross(offset(n), from_fn(|j| elements[n][3 + j]))[i])),
            centroid,
            radii: [least, greatest, mean(&|n| length(offset(n)))],
            quadrupole: Sym3::from_fn(|i, j| mean(&|n| offset(n)[i] * offset(n)[j])).0,
            bounds: from_fn(|i| range(&|n| points[n][i])),
            circumferences: [0.0; 3],
            lapse: mean(&|n| elements[n][6]),
            residual: (mean(&|n| elements[n][0].powi(2)) * area / (4.0 * PI)).sqrt(),
        }
    }

    fn circumferences(&self, evolution: &Evolution, centre: Vector, surface: &Surface) -> Result<[f64; 3]> {
        let heights = self.circles.heights(surface);
        let mut lengths = [0.0; 3];
        for (n, fields) in evolution.values(&self.circles.points(centre, &heights))?.iter().flatten().enumerate() {
            let (ray, [h, h_theta, h_phi, ..]) = (self.circles.rays[n], heights[n]);
            let [radial, theta, phi] = ray.frame();
            let along = cross(from_fn(|i| f64::from(i == 2 - n / CIRCLE)), radial);
            let rise = h_theta * dot(along, theta) + h_phi * dot(along, phi) / ray.theta.sin();
            let tangent: Vector = from_fn(|i| h * along[i] + rise * radial[i]);
            let squared: f64 = (0..9).map(|k| fields.metric[(k / 3, k % 3)] * tangent[k / 3] * tangent[k % 3]).sum();
            lengths[n / CIRCLE] += ray.weight * squared.sqrt() / fields.w;
        }
        Ok(lengths)
    }
}
