//! A solution, and χ(p) from it.

use deltaf_kernels::species::Species;
use job::Result;

use super::basis::Basis;
use super::mixture::{Component, Mixture, Sample};
use super::source::Source;
use crate::HBAR_C;

/// This many T above the mass, or above the top of a Fermi sea, a polynomial says little of χ, and a power law
/// continues it.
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
        let reduced: Vec<f64> = momenta.iter().map(|p| p / self.mixture.temperature).collect();
        self.chi_at(|_| reduced.clone())
    }

    /// The same at momenta that depend on the mass, with both in units of T.
    pub(crate) fn chi_at(&self, momenta: impl Fn(f64) -> Vec<f64>) -> Result<Vec<Vec<f64>>> {
        let Mixture { temperature, log_density, ref components, ref component_of, .. } = *self.mixture;
        // Each component's last two points give the power law.
        let points = |component: &Component| {
            let Species { mass, gap, statistics } = component.species;
            let sea = if statistics < 0.0 { (-gap).max(0.0) } else { 0.0 };
            let joints = [0.9 * TRUSTED + sea, TRUSTED + sea].map(|kinetic| (kinetic * (kinetic + 2.0 * mass)).sqrt());
            momenta(mass).into_iter().chain(joints).map(|p| (p, 0.0)).collect()
        };
        let samples = self.mixture.sample(&components.iter().map(points).collect::<Vec<_>>())?;
        let leftovers = self.source.leftovers(&self.coefficients, components);
        let unit = HBAR_C / temperature * (-log_density).exp();
        let table = |(i, samples): (usize, &Vec<Sample>)| -> Vec<f64> {
            let density = components[i].density;
            let (constant, slope) = leftovers[i];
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
