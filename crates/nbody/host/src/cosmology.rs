//! The expansion of the universe, and the growth of small perturbations in it.

use std::f64::consts::PI;
use std::sync::LazyLock;

use cubature::Rule;
use serde::{Deserialize, Serialize};

/// A Friedmann model with matter, smooth radiation, curvature, and dark energy with w = w₀ + wₐ(1 − a).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cosmology {
    /// Ω_m today.
    pub omega_matter: f64,
    /// Ω of the dark energy today.
    pub omega_lambda: f64,
    /// Ω_r today. What the three leave of 1 is curvature.
    pub omega_radiation: f64,
    /// w₀.
    pub w0: f64,
    /// wₐ.
    pub wa: f64,
    /// H₀, in the unit of velocity over the unit of length.
    pub hubble_constant: f64,
}

/// The growing modes of first and second order. Early on, the first is a and the second is −3a²/7.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// D₁ and D₂.
    pub factors: [f64; 2],
    /// Their derivatives by ln a.
    pub rates: [f64; 2],
}

impl Cosmology {
    /// Flat ΛCDM without radiation.
    pub fn flat(omega_matter: f64, hubble_constant: f64) -> Self {
        Self {
            omega_matter,
            omega_lambda: 1.0 - omega_matter,
            omega_radiation: 0.0,
            w0: -1.0,
            wa: 0.0,
            hubble_constant,
        }
    }

    /// Each component's share of (H/H₀)², with its w.
    fn components(&self, a: f64) -> [(f64, f64); 4] {
        let Self { omega_matter, omega_lambda, omega_radiation, w0, wa, .. } = *self;
        let dark_energy = a.powf(-3.0 * (1.0 + w0 + wa)) * (-3.0 * wa * (1.0 - a)).exp();
        [
            (omega_matter / a.powi(3), 0.0),
            (omega_radiation / a.powi(4), 1.0 / 3.0),
            ((1.0 - omega_matter - omega_radiation - omega_lambda) / a.powi(2), -1.0 / 3.0),
            (omega_lambda * dark_energy, w0 + wa * (1.0 - a)),
        ]
    }

    /// H at the scale factor `a`. It is NaN where the model never gets.
    pub fn hubble(&self, a: f64) -> f64 {
        self.hubble_constant * self.components(a).iter().map(|(share, _)| share).sum::<f64>().sqrt()
    }

    /// The critical density at `a`, as mass per comoving volume.
    pub fn critical_density(&self, a: f64, g: f64) -> f64 {
        3.0 * self.hubble(a).powi(2) * a.powi(3) / (8.0 * PI * g)
    }

    /// ∫ dt/aⁿ between two values of ln a that are not far apart.
    pub fn integral(&self, power: i32, [from, to]: [f64; 2]) -> f64 {
        static RULE: LazyLock<Rule> = LazyLock::new(|| Rule::legendre(6));
        RULE.on(from, to).map(|(x, weight)| weight / (x.exp().powi(power) * self.hubble(x.exp()))).sum()
    }

    /// The solutions of D″ + (2 + H′/H) D′ = (3/2) Ω_m(a) S, where S is D₁ at first order and D₂ − D₁² at second.
    pub fn growth(&self, a: f64) -> Growth {
        const STEPS: usize = 2000;
        let slopes = |x: f64, [d1, d2, rate1, rate2]: [f64; 4]| {
            let components = self.components(x.exp());
            let total: f64 = components.iter().map(|(share, _)| share).sum();
            let drag = 2.0 - components.iter().map(|(share, w)| 1.5 * (1.0 + w) * share).sum::<f64>() / total;
            let pull = 1.5 * components[0].0 / total;
            [rate1, rate2, pull * d1 - drag * rate1, pull * (d2 - d1 * d1) - drag * rate2]
        };
        // The start is Mészáros's solution for matter and radiation.
        let (first, equality) = (1e-8 * a.min(1.0), self.omega_radiation / self.omega_matter);
        let mut y = [first + 2.0 / 3.0 * equality, -3.0 / 7.0 * first * first, first, -6.0 / 7.0 * first * first];
        let step = (a / first).ln() / STEPS as f64;
        for n in 0..STEPS {
            let x = first.ln() + n as f64 * step;
            let stage =
                |share: f64, k: [f64; 4]| slopes(x + share * step, [0, 1, 2, 3].map(|i| y[i] + share * step * k[i]));
            let k1 = slopes(x, y);
            let k2 = stage(0.5, k1);
            let k3 = stage(0.5, k2);
            let k4 = stage(1.0, k3);
            y = [0, 1, 2, 3].map(|i| y[i] + step / 6.0 * (k1[i] + 2.0 * (k2[i] + k3[i]) + k4[i]));
        }
        Growth { factors: [y[0], y[1]], rates: [y[2], y[3]] }
    }
}
