//! Spin-weighted spherical harmonics, and the points on which they are integrated.

use std::f64::consts::{PI, TAU};

use cubature::Rule;
use num_complex::Complex64;

use crate::vector::Vector;

/// The modes (l, m) from degree `lowest` to degree `highest`, in the order in which they are stored.
pub fn modes(lowest: i32, highest: i32) -> impl Iterator<Item = (i32, i32)> + Clone {
    (lowest..=highest).flat_map(|l| (-l..=l).map(move |m| (l, m)))
}

/// ₛYₗₘ(θ, φ) = (−1)ˢ √((2l + 1)/4π) dˡₘ,₋ₛ(θ) eⁱᵐᵠ, with Wigner's d.
pub fn harmonic(s: i32, (l, m): (i32, i32), theta: f64, phi: f64) -> Complex64 {
    let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
    let (sin, cos) = (0.5 * theta).sin_cos();
    let term = |k: i32| {
        let divisor = factorial(l + m - k) * factorial(l + s - k) * factorial(k) * factorial(k - s - m);
        (-1.0_f64).powi(k + s) * cos.powi(2 * l + m + s - 2 * k) * sin.powi(2 * k - s - m) / divisor
    };
    let norm =
        f64::from(2 * l + 1) / (4.0 * PI) * factorial(l + m) * factorial(l - m) * factorial(l + s) * factorial(l - s);
    Complex64::cis(f64::from(m) * phi) * norm.sqrt() * ((m + s).max(0)..=(l + m).min(l + s)).map(term).sum::<f64>()
}

/// A direction, and the solid angle that it stands for.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    pub theta: f64,
    pub phi: f64,
    pub weight: f64,
}

impl Ray {
    /// The unit vectors along r, θ and φ.
    pub fn frame(&self) -> [Vector; 3] {
        let ((sin, cos), (sin_phi, cos_phi)) = (self.theta.sin_cos(), self.phi.sin_cos());
        [[sin * cos_phi, sin * sin_phi, cos], [cos * cos_phi, cos * sin_phi, -sin], [-sin_phi, cos_phi, 0.0]]
    }
}

/// Gauss points in cos θ and even steps in φ, which integrate every harmonic below degree 2 · `rings` exactly.
pub fn rays(rings: usize) -> Vec<Ray> {
    let step = TAU / (2 * rings) as f64;
    let ring = |(cos, weight): (f64, f64)| {
        (0..2 * rings).map(move |k| Ray { theta: cos.acos(), phi: step * (k as f64 + 0.5), weight: weight * step })
    };
    Rule::legendre(rings).on(-1.0, 1.0).flat_map(ring).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_harmonics_are_orthonormal_and_have_the_usual_signs() {
        let rays = rays(10);
        for (one, other) in modes(2, 8).zip(modes(2, 8).skip(6)).chain(modes(2, 8).zip(modes(2, 8))) {
            let product = |ray: &Ray| {
                ray.weight * harmonic(-2, one, ray.theta, ray.phi) * harmonic(-2, other, ray.theta, ray.phi).conj()
            };
            assert!((rays.iter().map(product).sum::<Complex64>() - f64::from(one == other)).norm() < 1e-12);
        }
        let (sin, cos) = 0.7_f64.sin_cos();
        for (s, mode, expected) in [
            (-2, (2, 2), (5.0 / (64.0 * PI)).sqrt() * (1.0 + cos).powi(2)),
            (-2, (2, 1), (5.0 / (16.0 * PI)).sqrt() * sin * (1.0 + cos)),
            (0, (1, 1), -(3.0 / (8.0 * PI)).sqrt() * sin),
        ] {
            assert!((harmonic(s, mode, 0.7, 0.0).re - expected).abs() < 1e-14, "{s} {mode:?}");
        }
    }
}
