//! The run file of a δf run. Each struct is one of its tables.

use std::path::PathBuf;

use job::number::{Count, Finite, NonNegative, Positive, Tolerance};
use serde::{Deserialize, Serialize};

/// A whole run file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Always `"deltaf"`.
    pub problem: String,
    /// The gas.
    pub gas: GasSettings,
    /// The accuracy.
    #[serde(default)]
    pub solver: SolverSettings,
    /// The tables.
    #[serde(default)]
    pub output: Output,
}

/// `[gas]`. It has either `species` or `hadrons`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GasSettings {
    /// In GeV.
    pub temperature: Positive,
    /// How particles fill their states.
    #[serde(default)]
    pub statistics: StatisticsSetting,
    /// In mb.
    #[serde(default)]
    pub cross_section: CrossSection,
    /// A `pdg-*.dat` list.
    pub hadrons: Option<PathBuf>,
    /// A list of species.
    pub species: Option<Vec<SpeciesSettings>>,
}

/// How particles fill their states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StatisticsSetting {
    /// Each species as a boson or as a fermion.
    #[default]
    Quantum,
    /// All classically.
    Boltzmann,
}

/// The cross sections.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, try_from = "toml::Value")]
pub enum CrossSection {
    /// One for all pairs.
    Constant(Positive),
    /// A row for each species.
    Matrix(Vec<Vec<NonNegative>>),
    /// A model by name.
    Model(Model),
}

/// A rule for cross sections.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    /// From the quarks in the two hadrons.
    AdditiveQuark,
}

impl Default for CrossSection {
    fn default() -> Self {
        Self::Model(Model::AdditiveQuark)
    }
}

impl TryFrom<toml::Value> for CrossSection {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::String(_) => value.try_into().map(Self::Model),
            toml::Value::Array(_) => value.try_into().map(Self::Matrix),
            _ => value.try_into().map(Self::Constant),
        }
        .map_err(|error| error.message().into())
    }
}

/// An entry of `species`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpeciesSettings {
    /// Its name in the tables.
    pub name: String,
    /// In GeV.
    pub mass: NonNegative,
    /// Its number of internal states.
    pub degeneracy: Positive,
    /// Needed for quantum statistics. The additive quark model takes a boson for a meson, and a fermion for a baryon.
    pub kind: Option<Kind>,
    /// In GeV. The default is 0.
    pub chemical_potential: Option<Finite>,
    /// Its strange valence quarks and antiquarks, for the additive quark model. The default is 0.
    pub strange_quarks: Option<u8>,
}

/// The two kinds of particle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Whole spin.
    Boson,
    /// Half spin.
    Fermion,
}

/// `[solver]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SolverSettings {
    /// The relative error of η and of ζ.
    pub tolerance: Tolerance,
}

impl Default for SolverSettings {
    fn default() -> Self {
        Self { tolerance: Tolerance::of(1e-9) }
    }
}

/// `[output]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The largest momentum of the tables, in GeV. The default is 20 T.
    pub momentum_max: Option<Positive>,
    /// The number of evenly spaced momenta up to it. The default is 150.
    pub points: Option<Count>,
}
