//! Post-Newtonian momenta for a quasi-circular binary of total mass 1, in the ADM-TT coordinates that punctures nearly
//! have. The series are those of Ramos-Buades, Husa and Pratten (arXiv:1810.00036), to third order.

use std::f64::consts::PI;

use super::{Mass, Puncture};
use crate::vector::{Vector, scaled};

/// Two holes on the x axis, which orbit about z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Binary {
    /// The share of the total mass that each has.
    pub masses: [f64; 2],
    /// The distance r between them.
    pub separation: f64,
    /// The spin of each, over the square of its mass.
    pub spins: [Vector; 2],
}

/// Σ `terms[n]` vⁿ.
fn series(v: f64, terms: &[f64]) -> f64 {
    terms.iter().rev().fold(0.0, |sum, term| sum * v + term)
}

impl Binary {
    /// Nearer than this there is no stable circular orbit, and the series fail.
    pub const NEAREST: f64 = 4.0;

    /// The symmetric mass ratio ν.
    fn nu(&self) -> f64 {
        self.masses[0] * self.masses[1]
    }

    /// The sum over both holes of `term(its mass, the other's mass, its spin, the other's spin)`.
    fn both(&self, term: impl Fn(f64, f64, Vector, Vector) -> f64) -> f64 {
        (0..2).map(|n| term(self.masses[n], self.masses[1 - n], self.spins[n], self.spins[1 - n])).sum()
    }

    /// The leading couplings of the spins to the orbit and to each other.
    fn couplings(&self) -> (f64, f64) {
        let [x, y, z] = [0, 1, 2].map(|i| self.both(|a, _, chi, _| a * chi[i]));
        (self.both(|a, b, chi, _| a * (4.0 * a + 3.0 * b) * chi[2]), y * y + z * z - 2.0 * x * x)
    }

    /// The momentum across the line between the holes.
    pub fn tangential_momentum(&self) -> f64 {
        let (nu, v, (spin_orbit, spin_spin)) = (self.nu(), self.separation.sqrt().recip(), self.couplings());
        let fifth =
            self.both(|a, b, chi, _| -a * (72.0 * a.powi(3) + nu * (116.0 * a + 60.0 * b) + 13.0 * b.powi(3)) * chi[2]);
        let sixth = self.both(|a, b, chi, other| {
            let own = [
                472.0 * b * b - 640.0 * a * a,
                -512.0 * b * b - 640.0 * nu - 64.0 * a * a,
                512.0 * a * a + 224.0 * nu - 108.0 * b * b,
            ];
            let mutual = [96.0 + 88.0 * nu, -432.0 - 64.0 * nu, 240.0 + 52.0 * nu];
            (0..3).map(|i| chi[i] * (a * a * own[i] * chi[i] + nu * mutual[i] * other[i])).sum()
        });
        let third_order = 480.0 + (163.0 * PI * PI - 4556.0) * nu + 104.0 * nu * nu;
        let fourth = (42.0 - 43.0 * nu) / 16.0 + 0.75 * spin_spin;
        nu * v * series(v, &[1.0, 0.0, 2.0, -0.75 * spin_orbit, fourth, fifth / 16.0, (third_order + sixth) / 128.0])
    }

    /// The orbit's angular frequency Ω.
    pub fn frequency(&self) -> f64 {
        let (nu, v, (spin_orbit, spin_spin)) = (self.nu(), self.separation.sqrt().recip(), self.couplings());
        let fourth = (24.0 + 7.0 * nu + 6.0 * nu * nu) / 16.0 + 0.75 * spin_spin;
        let sixth = 167.0 * PI * PI * nu / 128.0 - series(nu, &[120.0, 2024.0, 153.0, -30.0]) / 96.0;
        v.powi(3) * series(v, &[1.0, 0.0, -0.5 * (3.0 - nu), -0.25 * spin_orbit, fourth, 0.0, sixth])
    }

    /// Ω to first order only, in a form that stays sensible at any separation.
    pub fn rough_frequency(&self) -> f64 {
        self.separation.powf(-1.5) / (1.0 + 0.5 * (3.0 - self.nu()) / self.separation)
    }

    /// How fast the separation shrinks: the flux of waves over dE/dr = Ω dL/dr.
    fn approach(&self) -> f64 {
        const EULER: f64 = 0.577_215_664_901_532_9;
        let (nu, v) = (self.nu(), self.frequency().cbrt());
        let spin_orbit = self.both(|a, b, chi, _| a * (11.0 * a + 5.0 * b) * chi[2]);
        let terms = [
            1.0,
            0.0,
            -1247.0 / 336.0 - 35.0 / 12.0 * nu,
            4.0 * PI - 0.25 * spin_orbit,
            series(nu, &[-44711.0 / 9072.0, 9271.0 / 504.0, 65.0 / 18.0]) + 2.0 * self.couplings().1,
            -PI * (8191.0 / 672.0 + 583.0 / 24.0 * nu),
            6_643_739_519.0 / 69_854_400.0 + 16.0 / 3.0 * PI * PI - 1712.0 / 105.0 * (EULER + (4.0 * v).ln())
                + nu * series(nu, &[41.0 / 48.0 * PI * PI - 134_543.0 / 7776.0, -94403.0 / 3024.0, -775.0 / 324.0]),
            PI * series(nu, &[-16285.0 / 504.0, 214_745.0 / 1728.0, 193_385.0 / 3024.0]),
        ];
        let flux = 6.4 * nu * nu * v.powi(10) * series(v, &terms);
        let momentum = |separation: f64| separation * Self { separation, ..*self }.tangential_momentum();
        let slope = (momentum(self.separation + 1e-3) - momentum(self.separation - 1e-3)) / 2e-3;
        // The slope vanishes at the last stable orbit, where the approach turns into a plunge.
        flux / (self.frequency() * slope.max(0.1 * nu / self.separation.sqrt()))
    }

    /// ∂²H/∂pᵣ²: the rate of approach for each unit of radial momentum.
    pub fn mobility(&self) -> f64 {
        let nu = self.nu();
        series(1.0 / self.separation, &[1.0, -0.5 * (7.0 + nu), (47.0 + 41.0 * nu - nu * nu) / 8.0]) / nu
    }

    /// The momentum of each hole towards the other.
    pub fn radial_momentum(&self) -> f64 {
        self.approach() / self.mobility()
    }

    /// About how long the holes take to merge.
    pub fn time_to_merger(&self) -> f64 {
        /// From the nearest orbit to the peak of the waves, at equal masses.
        const PLUNGE: f64 = 55.0;
        let width = (self.separation - Self::NEAREST).max(0.0) / 64.0;
        let shell =
            |n: u32| width / Self { separation: Self::NEAREST + (f64::from(n) + 0.5) * width, ..*self }.approach();
        (0..64).map(shell).sum::<f64>() + PLUNGE * (4.0 * self.nu()).powf(-0.2)
    }

    /// The holes, about their centre of mass, with the first at positive x.
    pub fn punctures(&self, tangential: f64, radial: f64) -> [Puncture; 2] {
        [(0, 1.0), (1, -1.0)].map(|(n, side): (usize, f64)| Puncture {
            mass: Mass::Own(self.masses[n]),
            position: [side * self.masses[1 - n] * self.separation, 0.0, 0.0],
            momentum: [-side * radial, side * tangential, 0.0],
            spin: scaled(self.spins[n], self.masses[n].powi(2)),
        })
    }
}
