//! Kinds of particle.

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
    /// Its baryon number, strangeness and electric charge.
    pub charges: [i8; 3],
}

impl Species {
    /// A species with no charges and no chemical potential. It scatters as a baryon of light quarks if it is a fermion,
    /// and else as a meson.
    pub fn new(name: &str, mass: f64, degeneracy: f64, statistics: Statistics) -> Self {
        let quarks = [if statistics == Statistics::Fermi { 3 } else { 2 }, 0];
        Self {
            name: name.into(),
            pdg: None,
            mass,
            degeneracy,
            statistics,
            chemical_potential: 0.0,
            quarks,
            charges: [0; 3],
        }
    }

    /// Its chemical potential where its three charges have these.
    pub fn potential_at(&self, potentials: [f64; 3]) -> f64 {
        self.chemical_potential + (0..3).map(|k| f64::from(self.charges[k]) * potentials[k]).sum::<f64>()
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
