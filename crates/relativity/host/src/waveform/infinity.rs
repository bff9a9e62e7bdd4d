//! The waves far away, and what they carry off.

use std::array::from_fn;
use std::f64::consts::PI;

use num_complex::Complex64;
use rayon::prelude::*;
use serde::Serialize;

use super::series::least_squares;
use super::{Series, Sphere};
use crate::measure::harmonics::{harmonic, modes, rays};
use crate::vector::Vector;

/// A waveform starts this many masses before the first signal from the origin, and is faded in and out over half of that.
const LEAD: f64 = 16.0;

/// The modes of the waves at infinity, times the distance, as functions of the retarded time.
#[derive(Clone, Debug)]
pub struct Waveform {
    /// ψ₄ = ḧ.
    pub psi4: Vec<Series>,
    /// ḣ.
    pub news: Vec<Series>,
    /// h = h₊ − i hₓ.
    pub strain: Vec<Series>,
}

/// What waves have carried off.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Radiated {
    /// The energy.
    pub energy: f64,
    /// The momentum.
    pub momentum: Vector,
    /// The angular momentum.
    pub angular_momentum: Vector,
}

/// The place of a mode in a list that starts at l = 2.
pub fn mode_index(l: i32, m: i32) -> usize {
    (l * l + l + m - 4) as usize
}

/// The (l, m) of a list with this many modes.
pub(crate) fn labels(count: usize) -> impl Iterator<Item = (i32, i32)> + Clone {
    modes(2, (count + 4).isqrt() as i32 - 1)
}

/// The areal radius R of a coordinate sphere far from a mass, and the tortoise coordinate there.
pub(super) fn areal_and_tortoise(radius: f64, mass: f64) -> (f64, f64) {
    let areal = radius * (1.0 + 0.5 * mass / radius).powi(2);
    (areal, areal + 2.0 * mass * (0.5 * areal / mass - 1.0).ln())
}

/// The cutoff frequency of a mode, given that for |m| = 2. It is in proportion to |m|, with m = 0 as m = 1.
fn cutoff_of(m: i32, cutoff: f64) -> f64 {
    0.5 * cutoff * f64::from(m.abs().max(1))
}

/// The limit of R ψ₄ from one sphere, by Nakano's perturbation theory (arXiv:1503.00718), which errs by terms in 1/R²:
/// (1 − 2M/R) [R ψ₄ − (l − 1)(l + 2)/2R ∫ R ψ₄ dt].
pub fn corrected(sphere: &Sphere, mass: f64, cutoff: f64) -> Vec<Series> {
    let (areal, _) = areal_and_tortoise(sphere.radius, mass);
    let correct = |((l, m), mode): ((i32, i32), Series)| {
        let ([integral, _], share) =
            (mode.integrals(cutoff_of(m, cutoff), 0.5 * LEAD * mass), f64::from((l - 1) * (l + 2)) / (2.0 * areal));
        let values = mode
            .values
            .iter()
            .zip(integral.values)
            .map(|(value, integral)| (1.0 - 2.0 * mass / areal) * (value - share * integral));
        Series { values: values.collect(), ..mode }
    };
    labels(sphere.modes.len()).zip(extrapolated(std::slice::from_ref(sphere), mass, 0)).map(correct).collect()
}

/// R ψ₄ at each retarded time, fitted by a polynomial of this degree in 1/R and taken to 0. Degree 0 is the outermost
/// sphere. The fit multiplies any noise on the spheres, tenfold at degree 2 with radii from R to 2R.
pub fn extrapolated(spheres: &[Sphere], mass: f64, degree: usize) -> Vec<Series> {
    let (areal, delays): (Vec<f64>, Vec<f64>) =
        spheres.iter().map(|sphere| areal_and_tortoise(sphere.radius, mass)).unzip();
    let (last, sample) = (spheres.len() - 1, &spheres[0].modes[0]);
    let weight = |n: usize| {
        let alone: Vec<f64> = (0..=last).map(|k| f64::from(k == n)).collect();
        let share = if degree == 0 {
            alone[last]
        } else {
            least_squares(&alone, degree + 1, |k, power| (areal[0] / areal[k]).powi(power as i32)).0[0]
        };
        share * areal[n] / spheres[n].radius
    };
    let weights: Vec<f64> = (0..=last).map(weight).collect();
    let span = (sample.start - delays[0]).max(-LEAD * mass)..sample.span().end - delays[last];
    let mode = |mode: usize| {
        Series::from_fn(span.clone(), sample.step, |u| {
            (0..=last).map(|n| weights[n] * spheres[n].modes[mode].at(u + delays[n])).sum()
        })
    };
    (0..spheres[0].modes.len()).into_par_iter().map(mode).collect()
}

impl Waveform {
    /// Integrates ψ₄. `cutoff` is the frequency for |m| = 2.
    pub fn new(psi4: Vec<Series>, cutoff: f64, mass: f64) -> Self {
        let integrate =
            |((_, m), mode): ((i32, i32), &Series)| mode.integrals(cutoff_of(m, cutoff), 0.5 * LEAD * mass).into();
        let (news, strain) = labels(psi4.len()).zip(&psi4).map(integrate).unzip();
        Self { psi4, news, strain }
    }

    /// The energy (1/16π) ∫ |ḣ|² dt of each mode.
    pub fn energies(&self) -> Vec<f64> {
        self.news
            .iter()
            .map(|mode| mode.step / (16.0 * PI) * mode.values.iter().map(Complex64::norm_sqr).sum::<f64>())
            .collect()
    }

    /// The energy, the momentum (1/16π) ∫∮ n |ḣ|², and the angular momentum (1/16π) Im ∫∮ ḣ* J h.
    pub fn radiated(&self) -> Radiated {
        let (labels, scale) = (labels(self.news.len()), self.news[0].step / (16.0 * PI));
        let rays = rays(labels.clone().count().isqrt() + 3);
        let through = |ray: &crate::measure::harmonics::Ray| {
            let harmonics: Vec<Complex64> = labels.clone().map(|mode| harmonic(-2, mode, ray.theta, ray.phi)).collect();
            let power = |n: usize| {
                self.news.iter().zip(&harmonics).map(|(mode, y)| mode.values[n] * y).sum::<Complex64>().norm_sqr()
            };
            crate::vector::scaled(
                ray.frame()[0],
                scale * ray.weight * (0..self.news[0].values.len()).map(power).sum::<f64>(),
            )
        };
        // The sum over time of ḣ* in one mode times h in another.
        let product = |l: i32, one: i32, other: i32| -> Complex64 {
            let pairs = self.news[mode_index(l, one)].values.iter().zip(&self.strain[mode_index(l, other)].values);
            pairs.map(|(news, strain)| news.conj() * strain).sum()
        };
        let mut turned = [Complex64::ZERO; 3];
        for (l, m) in labels.clone() {
            turned[2] += f64::from(m) * product(l, m, m);
            if m < l {
                let half = 0.5 * f64::from((l - m) * (l + m + 1)).sqrt();
                let (raised, lowered) = (half * product(l, m + 1, m), half * product(l, m, m + 1));
                turned[0] += raised + lowered;
                turned[1] += (raised - lowered) / Complex64::I;
            }
        }
        Radiated {
            energy: self.energies().iter().sum(),
            momentum: crate::vector::sum(rays.par_iter().map(through).collect::<Vec<_>>()),
            angular_momentum: from_fn(|i| scale * turned[i].im),
        }
    }
}
