//! A solution, and χ(p) from it.

use job::Result;

use super::basis::Basis;
use super::mixture::{Mixture, Sample};
use super::source::Source;
use crate::HBAR_C;

/// Beyond this kinetic energy, in units of T, a polynomial says little of χ, and a power law continues it.
const TRUSTED: f64 = 25.0;

/// The solution in one channel.
pub struct Correction<'a> {
    /// η or ζ, in fm⁻³.
    pub viscosity: f64,
    /// An estimate of its error, in fm⁻³.
    pub error: f64,
    pub(super) mixture: &'a Mixture,
    pub(super) bases: Vec<Basis>,
    pub(super) source: Source,
    pub(super) coefficients: Vec<f64>,
}

impl Correction<'_> {
    /// The basis functions of each species.
    pub fn functions(&self) -> usize {
        self.coefficients.len() / self.bases.len()
    }

    /// χ in fm, for each species of the gas at each of `momenta`, which are in GeV and above zero.
    pub fn chi(&self, momenta: &[f64]) -> Result<Vec<Vec<f64>>> {
        let Mixture { temperature, log_density, ref components, ref component_of, .. } = *self.mixture;
        // Each component's last two points give the power law.
        let points = |mass: f64| {
            let joints = [0.9 * TRUSTED, TRUSTED].map(|kinetic| (kinetic * (kinetic + 2.0 * mass)).sqrt());
            momenta.iter().map(|p| p / temperature).chain(joints).map(|p| (p, 0.0)).collect()
        };
        let samples = self
            .mixture
            .sample(&components.iter().map(|component| points(component.species.mass)).collect::<Vec<_>>())?;
        let unit = HBAR_C / temperature * (-log_density).exp();
        let table = |(i, samples): (usize, &Vec<Sample>)| -> Vec<f64> {
            let density = components[i].density;
            let (constant, slope) = self.source.leftover(&self.coefficients, i, density);
            let chi = |sample: &Sample| {
                let own = self.coefficients.iter().skip(i).step_by(components.len());
                let series: f64 = own.zip(self.bases[i].functions(sample)).map(|(c, b)| c * b).sum();
                unit * (series / density.sqrt() - constant - slope * sample.kinetic)
            };
            let [wanted @ .., before, joint] = &samples[..] else { unreachable!("two points were added") };
            let growth = chi(joint) / chi(before);
            let power = if growth > 0.0 { (growth.ln() / (joint.p / before.p).ln()).clamp(0.0, 4.0) } else { 0.0 };
            wanted
                .iter()
                .map(
                    |sample| {
                        if sample.p > joint.p { chi(joint) * (sample.p / joint.p).powf(power) } else { chi(sample) }
                    },
                )
                .collect()
        };
        let tables: Vec<Vec<f64>> = samples.iter().enumerate().map(table).collect();
        Ok(component_of.iter().map(|&i| tables[i].clone()).collect())
    }
}
