//! Species and their cross sections.

use job::{Error, Result};

/// How a species fills its states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistics {
    /// Classically.
    Boltzmann,
    /// As bosons.
    Bose,
    /// As fermions.
    Fermi,
}

impl Statistics {
    /// The a in f = 1/(e^((E − μ)/T) − a).
    pub fn sign(self) -> f64 {
        match self {
            Self::Boltzmann => 0.0,
            Self::Bose => 1.0,
            Self::Fermi => -1.0,
        }
    }
}

/// A kind of particle.
#[derive(Clone, Debug, PartialEq)]
pub struct Species {
    /// Its name.
    pub name: String,
    /// Its Particle Data Group code, if it has one.
    pub pdg: Option<i64>,
    /// Its mass in GeV.
    pub mass: f64,
    /// Its number of internal states.
    pub degeneracy: f64,
    /// Its statistics.
    pub statistics: Statistics,
    /// Its chemical potential in GeV.
    pub chemical_potential: f64,
    /// Its valence quarks and antiquarks, and how many of them are strange or heavier.
    pub quarks: [u8; 2],
}

impl Species {
    /// A species with no chemical potential, which is a baryon of light quarks if it is a fermion, and else a meson.
    pub fn new(name: &str, mass: f64, degeneracy: f64, statistics: Statistics) -> Self {
        let quarks = [if statistics == Statistics::Fermi { 3 } else { 2 }, 0];
        Self { name: name.into(), pdg: None, mass, degeneracy, statistics, chemical_potential: 0.0, quarks }
    }

    /// What is wrong with the species, if anything.
    pub(crate) fn flaw(&self) -> Option<String> {
        let Self { name, mass, degeneracy, chemical_potential: mu, .. } = self;
        if !(mass.is_finite() && *mass >= 0.0 && degeneracy.is_finite() && *degeneracy > 0.0 && mu.is_finite()) {
            return Some(format!(
                "{name} has the mass {mass}, the degeneracy {degeneracy} and the chemical potential {mu}"
            ));
        }
        let condenses = self.statistics == Statistics::Bose && mu >= mass && (*mu, *mass) != (0.0, 0.0);
        condenses.then(|| format!("{name} is a boson whose chemical potential {mu} is not below its mass {mass}"))
    }
}

/// Total cross sections in mb, for elastic and isotropic scattering.
#[derive(Clone, Debug, PartialEq)]
pub enum CrossSections {
    /// One for all pairs.
    Constant(f64),
    /// One for each pair of species.
    Matrix(Vec<Vec<f64>>),
    /// 40 mb for two nucleons. Each meson brings a factor ⅔, and each hadron 1 − 0.4 × its share of strange quarks.
    AdditiveQuark,
}

/// A mixture in equilibrium.
#[derive(Clone, Debug)]
pub struct Gas {
    temperature: f64,
    species: Vec<Species>,
    cross_sections: CrossSections,
}

impl Gas {
    /// A gas at a temperature in GeV. Every species must be able to reach every other through collisions.
    pub fn new(temperature: f64, species: Vec<Species>, cross_sections: CrossSections) -> Result<Self> {
        let count = species.len();
        if count == 0 || !(temperature.is_normal() && temperature > 0.0) {
            return Err(Error::input("a gas needs a species, and a temperature above 0"));
        }
        if let Some(flaw) = species.iter().find_map(Species::flaw) {
            return Err(Error::input(flaw));
        }
        if matches!(&cross_sections, CrossSections::Matrix(rows) if rows.len() != count || rows.iter().any(|row| row.len() != count))
        {
            return Err(Error::input(format!(
                "the cross sections must be a {count} × {count} matrix, with a row for each species"
            )));
        }
        let gas = Self { temperature, species, cross_sections };
        let name = |i: usize| &gas.species[i].name;
        for (i, j) in (0..count).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let (forth, back) = (gas.cross_section(i, j), gas.cross_section(j, i));
            if !(forth.is_finite() && forth >= 0.0 && forth == back) {
                let message = format!("{} on {} has {forth} mb, and the reverse {back} mb", name(i), name(j));
                return Err(Error::input(message).fix("cross sections must be symmetric, and 0 or more"));
            }
        }
        // Parts of a gas that never meet would each keep their own temperature, and have no bulk viscosity in common.
        let (mut reached, mut waiting) = (vec![false; count], vec![0]);
        while let Some(i) = waiting.pop() {
            let partners = (0..count).filter(|&j| gas.cross_section(i, j) > 0.0);
            waiting.extend(partners.filter(|&j| !std::mem::replace(&mut reached[j], true)));
        }
        match reached.iter().position(|&reached| !reached) {
            Some(j) => Err(Error::input(format!(
                "no chain of collisions joins {} to {}, so the viscosity is infinite",
                name(j),
                name(0)
            ))),
            None => Ok(gas),
        }
    }

    /// The temperature in GeV.
    pub fn temperature(&self) -> f64 {
        self.temperature
    }

    /// The species.
    pub fn species(&self) -> &[Species] {
        &self.species
    }

    /// The cross section of two species in mb.
    pub fn cross_section(&self, i: usize, j: usize) -> f64 {
        let size = |n: usize| {
            let [all, strange] = self.species[n].quarks.map(f64::from);
            (all - 0.4 * strange) / 3.0
        };
        match &self.cross_sections {
            CrossSections::Constant(sigma) => *sigma,
            CrossSections::Matrix(rows) => rows[i][j],
            CrossSections::AdditiveQuark => 40.0 * (size(i) * size(j)),
        }
    }
}
