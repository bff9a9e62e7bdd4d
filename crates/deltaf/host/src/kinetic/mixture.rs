//! Species merged into components, and their one-body integrals.

use std::f64::consts::PI;

use cubature::Rule;
use deltaf_cpu::CATALOGUE;
use deltaf_kernels::collision::MOST_FUNCTIONS;
use deltaf_kernels::species::{self, Channel, Profile, Species};
use device::{Buffer, Device, Kernel};
use job::{Error, Result};

use super::grid::kinetic_cut;
use crate::HBAR_C;
use crate::gas::{CrossSection, Gas, Process, Statistics};

/// The most components. Their matrix is dense, with up to 32 rows for each.
const MOST_COMPONENTS: usize = 1000;

/// The most degenerate Fermi sea, as (μ − m)/T.
const DEEPEST_SEA: f64 = 100.0;

/// A component at one momentum.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub p: f64,
    /// E − m.
    pub kinetic: f64,
    /// F d³p/(2π)³, without the component's density factor.
    pub measure: f64,
    /// The argument of the polynomials.
    pub x: f64,
    prefactors: [f64; 2],
}

impl Sample {
    /// A species at one momentum, with no measure.
    pub fn new(species: Species<f64>, p: f64) -> Self {
        Self::from_profile(p, 0.0, species.profile(p))
    }

    fn from_profile(p: f64, dp: f64, [kinetic, weight, x, shear, bulk]: [f64; 5]) -> Self {
        Self { p, kinetic, measure: weight * p * p * dp / (2.0 * PI * PI), x, prefactors: [shear, bulk] }
    }

    pub fn prefactor(&self, channel: Channel) -> f64 {
        self.prefactors[channel as usize]
    }
}

/// Species that collisions cannot tell apart, and that therefore have the same χ.
pub(super) struct Component {
    pub species: Species<f64>,
    /// The first of them in the gas.
    first: usize,
    /// Their Σ g e^((μ − m)/T), relative to the largest species'.
    pub density: f64,
    /// A rule for one-body integrals.
    pub samples: Vec<Sample>,
}

impl Component {
    /// ∫ F `function`, without the density factor.
    pub fn integral(&self, function: impl Fn(&Sample) -> f64) -> f64 {
        self.samples.iter().map(|sample| sample.measure * function(sample)).sum()
    }
}

pub(super) struct Mixture {
    pub device: Device,
    /// In GeV.
    pub temperature: f64,
    /// The logarithm of the largest species' g e^((μ − m)/T). The viscosities do not depend on it.
    pub log_density: f64,
    pub components: Vec<Component>,
    /// The component of each species of the gas.
    pub component_of: Vec<usize>,
    /// The reactions between components, in units of T.
    pub reactions: Vec<Process>,
    /// Records of the components' species.
    pub table: Buffer<f64>,
    gas: Gas,
}

impl Mixture {
    pub fn new(device: &Device, gas: &Gas) -> Result<Self> {
        let (temperature, all) = (gas.temperature(), gas.species());
        let log_density = |n: usize| all[n].degeneracy.ln() + (all[n].chemical_potential - all[n].mass) / temperature;
        let largest = (0..all.len()).map(log_density).fold(f64::NEG_INFINITY, f64::max);
        let (mut components, mut component_of) = (Vec::<Component>::new(), vec![]);
        for (n, one) in all.iter().enumerate() {
            // With Boltzmann statistics μ only scales the density.
            let mu = if one.statistics == Statistics::Boltzmann { 0.0 } else { one.chemical_potential };
            let species = Species {
                mass: one.mass / temperature,
                gap: (one.mass - mu) / temperature,
                statistics: one.statistics.sign(),
            };
            if species.gap < -DEEPEST_SEA {
                return Err(Error::input(format!(
                    "the chemical potential of {} is more than {DEEPEST_SEA} T above its mass",
                    one.name
                )));
            }
            let reacts = |n: usize| gas.reactions().iter().any(|one| one.from.contains(&n) || one.to.contains(&n));
            let is_alike = |other: &Component| {
                other.species.words() == species.words()
                    && !(reacts(n) || reacts(other.first))
                    && (0..all.len()).all(|k| gas.elastic(n, k) == gas.elastic(other.first, k))
            };
            let index = components.iter().position(is_alike).unwrap_or_else(|| {
                components.push(Component { species, first: n, density: 0.0, samples: vec![] });
                components.len() - 1
            });
            // A species too rare to matter still has a χ, for which its density must not underflow.
            components[index].density += (log_density(n) - largest).max(-400.0).exp();
            component_of.push(index);
        }
        if components.len() > MOST_COMPONENTS {
            return Err(Error::input(format!(
                "the gas has {} distinct species; the limit is {MOST_COMPONENTS}",
                components.len()
            )));
        }
        let table =
            device.upload(&components.iter().flat_map(|component| component.species.words()).collect::<Vec<_>>())?;
        let between_components = |Process { from, to, cross_section }: &Process| Process {
            from: from.map(|n| component_of[n]),
            to: to.map(|n| component_of[n]),
            cross_section: reduced(cross_section, temperature),
        };
        let mut mixture = Self {
            reactions: gas.reactions().iter().map(between_components).collect(),
            device: device.clone(),
            temperature,
            log_density: largest,
            components,
            component_of,
            table,
            gas: gas.clone(),
        };

        let sea = mixture.components.iter().map(|component| -component.species.gap).fold(0.0, f64::max);
        let (edges, rule) = (panel_edges(sea), Rule::legendre(20));
        let nodes = |component: &Component| {
            let momenta = edges
                .iter()
                .map(|kinetic| (kinetic * (kinetic + 2.0 * component.species.mass)).sqrt())
                .collect::<Vec<_>>();
            momenta.windows(2).flat_map(|panel| rule.on(panel[0], panel[1])).collect()
        };
        let samples = mixture.sample(&mixture.components.iter().map(nodes).collect::<Vec<_>>())?;
        mixture.components.iter_mut().zip(samples).for_each(|(component, samples)| component.samples = samples);
        Ok(mixture)
    }

    /// Each component at its own momenta, which come with their dp. All have equally many.
    pub fn sample(&self, nodes: &[Vec<(f64, f64)>]) -> Result<Vec<Vec<Sample>>> {
        let count = nodes[0].len();
        let momenta = self.device.upload(&nodes.iter().flatten().map(|&(p, _)| p).collect::<Vec<_>>())?;
        let mut values = self.device.zeros(5 * momenta.len())?;
        let arguments =
            Profile { species: &self.table, count: count as i64, momenta: &momenta, values: values.writable() };
        self.device.launch(&Kernel::new(&CATALOGUE, species::profile()), [count, nodes.len()], arguments)?;
        let values = values.read()?;
        let mut records = values.as_chunks().0.iter();
        let sample = |(&(p, dp), &profile): (&(f64, f64), _)| Sample::from_profile(p, dp, profile);
        Ok(nodes.iter().map(|nodes| nodes.iter().zip(&mut records).map(sample).collect()).collect())
    }

    /// The elastic scattering of two components, in units of T.
    pub fn elastic(&self, pair @ [i, j]: [usize; 2]) -> Process {
        let cross_section = self.gas.elastic(self.components[i].first, self.components[j].first);
        Process { from: pair, to: pair, cross_section: reduced(&cross_section, self.temperature) }
    }

    /// e + P = ∫ F p²/3T, without the largest density factor.
    pub fn enthalpy(&self) -> f64 {
        self.components
            .iter()
            .map(|component| component.density * component.integral(|sample| sample.p * sample.p / 3.0))
            .sum()
    }
}

fn reduced(cross_section: &CrossSection, temperature: f64) -> CrossSection {
    const MB_PER_FM2: f64 = 10.0;
    cross_section.in_units(temperature, MB_PER_FM2 * (HBAR_C / temperature).powi(2))
}

/// Kinetic energies between which one Gauss rule suffices. They crowd towards zero, where a light particle turns
/// relativistic and bosons pile up, and stay close together through a Fermi sea of this depth.
fn panel_edges(sea: f64) -> Vec<f64> {
    let next = |&edge: &f64| {
        (edge < sea + kinetic_cut(MOST_FUNCTIONS)).then(|| edge + (3.0 * edge).min(2.0 + 0.4 * (edge - sea).max(0.0)))
    };
    std::iter::once(0.0).chain(std::iter::successors(Some(1e-9), next)).collect()
}
