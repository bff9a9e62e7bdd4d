//! A boost-invariant surface at one proper time, with the viscous stresses of Navier and Stokes.

use std::array::from_fn;
use std::f64::consts::TAU;

use cubature::Rule;
use job::number::{Finite, NonNegative, Positive};
use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Element, Surface};
use crate::HBAR_C;

const RINGS: usize = 12;
const SECTORS: usize = 37;

/// A disc of radius R in which u_x = `flow` (1 + `anisotropy`) x/R and u_y = `flow` (1 − `anisotropy`) y/R.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct BlastWave {
    /// τ in fm.
    pub time: Positive,
    /// R in fm.
    pub radius: Positive,
    /// The mean transverse four-velocity at the rim.
    pub flow: NonNegative,
    /// The relative excess of the flow along x.
    pub anisotropy: Finite,
    /// η T/(e + P), which is η/s without chemical potentials.
    pub eta_over_s: NonNegative,
    /// The same for ζ.
    pub zeta_over_s: NonNegative,
}

impl Default for BlastWave {
    fn default() -> Self {
        Self {
            time: Positive::of(9.0),
            radius: Positive::of(8.0),
            flow: NonNegative::of(0.9),
            anisotropy: Finite::of(0.1),
            eta_over_s: NonNegative::of(0.16),
            zeta_over_s: NonNegative::of(0.0),
        }
    }
}

impl BlastWave {
    /// The surface of a fluid with this temperature, these chemical potentials, and e and P. The flow is steady.
    pub fn surface(&self, temperature: f64, potentials: [f64; 3], [energy, pressure]: [f64; 2]) -> Result<Surface> {
        let (tau, radius) = (self.time.get(), self.radius.get());
        let slopes = [1.0, -1.0].map(|sign| self.flow.get() * (1.0 + sign * self.anisotropy.get()) / radius);
        let [eta, zeta] =
            [self.eta_over_s, self.zeta_over_s].map(|ratio| ratio.get() * (energy + pressure) / temperature * HBAR_C);
        let metric = |a: usize, b: usize| f64::from(a == b) * if a == 0 { 1.0 } else { -1.0 };
        let element = |r: f64, angle: f64, area: f64| {
            let (x, y) = (r * angle.cos(), r * angle.sin());
            let (ux, uy) = (slopes[0] * x, slopes[1] * y);
            let u = [(1.0 + ux * ux + uy * uy).sqrt(), ux, uy, 0.0];
            // ∂_μ u^ν, of which the last row is the stretching along the beam.
            let gradient = [
                [0.0; 4],
                [slopes[0] * ux / u[0], slopes[0], 0.0, 0.0],
                [slopes[1] * uy / u[0], 0.0, slopes[1], 0.0],
                [0.0, 0.0, 0.0, u[0] / tau],
            ];
            let expansion = slopes[0] + slopes[1] + u[0] / tau;
            let projector = |a: usize, b: usize| metric(a, b) - u[a] * u[b];
            let transverse = |a: usize, b: usize| (0..4).map(|k| projector(a, k) * gradient[k][b]).sum::<f64>();
            Element {
                place: [tau, x, y, 0.0],
                normal: [tau * area, 0.0, 0.0, 0.0],
                velocity: u,
                temperature,
                potentials,
                shear: from_fn(|a| {
                    from_fn(|b| eta * (transverse(a, b) + transverse(b, a) - 2.0 / 3.0 * projector(a, b) * expansion))
                }),
                bulk: -zeta * expansion,
                current: [0.0; 4],
                energy_density: Some(energy),
                pressure: Some(pressure),
            }
        };
        let (rule, step) = (Rule::legendre(RINGS), TAU / SECTORS as f64);
        let ring = |(r, dr): (f64, f64)| (0..SECTORS).map(move |n| element(r, step * n as f64, r * dr * step));
        Surface::new(&rule.on(0.0, radius).flat_map(ring).collect::<Vec<_>>(), true, |_, flaw| Error::input(flaw))
    }
}
