//! Plane waves with exact solutions.

use std::f64::consts::TAU;

use super::{Adm, identity};
use crate::Sym3;
use crate::vector::{dot, frame, length, unit};

/// A plane wave b = A sin(k·x − |k| t), as in the standard test beds.
#[derive(Clone, Copy, Debug)]
pub struct Wave {
    /// A.
    pub amplitude: f64,
    /// k/2π: the waves in a unit of length along each axis.
    pub frequency: [f64; 3],
}

impl Wave {
    /// b and its derivative along the wave.
    fn profile(&self, x: [f64; 3], time: f64) -> (f64, f64) {
        let k = TAU * length(self.frequency);
        let (sin, cos) = (TAU * dot(self.frequency, x) - k * time).sin_cos();
        (self.amplitude * sin, self.amplitude * k * cos)
    }

    /// Flat space in wavy coordinates: ds² = H (dn² − dt²) + dx⊥², with H = 1 − b. It is exact in harmonic slicing.
    pub fn gauge(&self, x: [f64; 3], time: f64) -> Adm {
        let (n, (b, slope)) = (unit(self.frequency), self.profile(x, time));
        let h = 1.0 - b;
        Adm {
            metric: Sym3::from_fn(|i, j| identity(i, j) - b * n[i] * n[j]),
            curvature: Sym3::from_fn(|i, j| -0.5 * slope / h.sqrt() * n[i] * n[j]),
            lapse: h.sqrt(),
            shift: [0.0; 3],
            connection: n.map(|n| -2.0 / 3.0 * slope * h.powf(-5.0 / 3.0) * n),
        }
    }

    /// A gravitational wave: γᵢⱼ = δᵢⱼ + b (pᵢpⱼ − qᵢqⱼ), with p and q across it. It is exact to first order in A.
    pub fn linear(&self, x: [f64; 3], time: f64) -> Adm {
        let ([_, p, q], (b, slope)) = (frame(self.frequency), self.profile(x, time));
        let plus = Sym3::from_fn(|i, j| p[i] * p[j] - q[i] * q[j]);
        Adm {
            metric: Sym3::from_fn(|i, j| identity(i, j) + b * plus[(i, j)]),
            curvature: plus.map(|plus| 0.5 * slope * plus),
            lapse: 1.0,
            ..Adm::default()
        }
    }
}
