//! Waves and black holes to start from.

use std::f64::consts::TAU;

use crate::Sym3;

/// A slice of spacetime at one point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Adm {
    /// γᵢⱼ.
    pub metric: Sym3<f64>,
    /// Kᵢⱼ.
    pub curvature: Sym3<f64>,
    /// α.
    pub lapse: f64,
    /// βⁱ.
    pub shift: [f64; 3],
    /// Γ̃ⁱ = −∂ⱼγ̃ⁱʲ.
    pub connection: [f64; 3],
}

fn identity(i: usize, j: usize) -> f64 {
    f64::from(i == j)
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3).map(|i| a[i] * b[i]).sum()
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [(1, 2), (2, 0), (0, 1)].map(|(j, k)| a[j] * b[k] - a[k] * b[j])
}

fn unit(v: [f64; 3]) -> [f64; 3] {
    v.map(|x| x / dot(v, v).sqrt())
}

fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3).map(|i| (a[i] - b[i]).powi(2)).sum::<f64>().sqrt()
}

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
        let k = TAU * dot(self.frequency, self.frequency).sqrt();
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
        let (n, (b, slope)) = (unit(self.frequency), self.profile(x, time));
        let p = unit(cross(if n[2].abs() < 0.9 { [0.0, 0.0, 1.0] } else { [1.0, 0.0, 0.0] }, n));
        let q = cross(n, p);
        let plus = Sym3::from_fn(|i, j| p[i] * p[j] - q[i] * q[j]);
        Adm {
            metric: Sym3::from_fn(|i, j| identity(i, j) + b * plus[(i, j)]),
            curvature: plus.map(|plus| 0.5 * slope * plus),
            lapse: 1.0,
            ..Adm::default()
        }
    }
}

/// A black hole at rest.
#[derive(Clone, Copy, Debug)]
pub struct Puncture {
    /// The m in ψ.
    pub bare_mass: f64,
    /// Where it is.
    pub position: [f64; 3],
}

/// Brill-Lindquist data: γᵢⱼ = ψ⁴ δᵢⱼ with ψ = 1 + Σ m/2r, and the collapsed lapse ψ⁻².
pub fn brill_lindquist(holes: &[Puncture], x: [f64; 3]) -> Adm {
    // The cap matters only to a grid point on a puncture, where W is then 1e-12 in place of 0.
    let psi = 1.0 + holes.iter().map(|hole| (0.5 * hole.bare_mass / distance(x, hole.position)).min(1e6)).sum::<f64>();
    Adm { metric: Sym3::from_fn(|i, j| psi.powi(4) * identity(i, j)), lapse: psi.powi(-2), ..Adm::default() }
}

/// The ADM mass at the far end of hole `n`, over its bare mass: 1 + Σ mⱼ/2rₙⱼ.
pub fn mass_enhancement(holes: &[Puncture], n: usize) -> f64 {
    let others = holes.iter().enumerate().filter(|&(j, _)| j != n);
    1.0 + others.map(|(_, other)| 0.5 * other.bare_mass / distance(other.position, holes[n].position)).sum::<f64>()
}
