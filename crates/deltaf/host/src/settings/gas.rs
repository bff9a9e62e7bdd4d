//! `[gas]`.

use std::path::PathBuf;

use job::number::{Finite, NonNegative, Positive};
use serde::{Deserialize, Serialize};

/// `[gas]`. With neither `species` nor `hadrons`, it is the built-in list of hadrons.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct GasSettings {
    /// In GeV. The default is the surfaces' mean.
    pub temperature: Option<Positive>,
    /// Those of the three charges. A surface from a file has its own.
    pub chemical_potentials: Potentials,
    /// How particles fill their states.
    pub statistics: StatisticsSetting,
    /// The elastic cross sections in mb.
    pub cross_section: CrossSectionSetting,
    /// A `pdg-*.dat` list, or SMASH's `particles.txt`.
    pub hadrons: Option<PathBuf>,
    /// SMASH's `decaymodes.txt`. The default is the file beside `hadrons` that is named like it.
    pub decay_modes: Option<PathBuf>,
    /// A list of species.
    pub species: Option<Vec<SpeciesSettings>>,
    /// Reactions, and the elastic scattering of single pairs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub process: Vec<ProcessSettings>,
}

/// Chemical potentials in GeV.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Potentials {
    /// μ_B.
    pub baryon: Finite,
    /// μ_S.
    pub strangeness: Finite,
    /// μ_Q.
    pub charge: Finite,
}

impl Default for Potentials {
    fn default() -> Self {
        Self { baryon: Finite::of(0.0), strangeness: Finite::of(0.0), charge: Finite::of(0.0) }
    }
}

impl Potentials {
    /// The three numbers.
    pub fn get(self) -> [f64; 3] {
        [self.baryon, self.strangeness, self.charge].map(Finite::get)
    }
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

/// A cross section in mb, or one for each pair.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, try_from = "toml::Value")]
pub enum CrossSectionSetting {
    /// A number.
    Constant(NonNegative),
    /// A row for each species.
    Matrix(Vec<Vec<NonNegative>>),
    /// A model by name.
    Model(Model),
    /// A text file of √s in GeV and σ.
    Table(PathBuf),
    /// A function of √s.
    Formula(Formula),
}

/// A rule for cross sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    /// From the quarks in the two hadrons.
    AdditiveQuark,
    /// That, plus a peak for each resonance of the list that decays into the two.
    BreitWigner,
}

/// The sum of a constant, a term in 1/s and Breit-Wigner peaks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Formula {
    /// In mb.
    pub constant: Option<NonNegative>,
    /// The factor of 1/s, in mb GeV².
    pub over_s: Option<NonNegative>,
    /// The peaks.
    #[serde(default)]
    pub resonances: Vec<Peak>,
}

/// A Breit-Wigner peak.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Peak {
    /// In GeV.
    pub mass: Positive,
    /// In GeV.
    pub width: Positive,
    /// Its height in mb.
    pub peak: NonNegative,
}

impl Default for CrossSectionSetting {
    fn default() -> Self {
        Self::Model(Model::AdditiveQuark)
    }
}

impl TryFrom<toml::Value> for CrossSectionSetting {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match &value {
            toml::Value::String(text) if text.contains(['.', '/']) => Ok(Self::Table(text.into())),
            toml::Value::String(_) => value.try_into().map(Self::Model),
            toml::Value::Array(_) => value.try_into().map(Self::Matrix),
            toml::Value::Table(_) => value.try_into().map(Self::Formula),
            _ => value.try_into().map(Self::Constant),
        }
        .map_err(|error| error.message().into())
    }
}

/// An entry of `process`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProcessSettings {
    /// The two species before.
    pub from: [Name; 2],
    /// Those after. Without them the process is elastic, and replaces the pair's `cross_section`.
    pub to: Option<[Name; 2]>,
    /// A number, a table or a formula.
    pub cross_section: CrossSectionSetting,
}

/// A species.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "a species' name or code")]
pub enum Name {
    /// By its particle code.
    Code(i64),
    /// By its name.
    Text(String),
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
    /// Its particle code, which spectra and events need.
    pub pdg: Option<i32>,
    /// Its baryon number. The default is 0, as for the next two.
    pub baryon: Option<i8>,
    /// Its strangeness.
    pub strangeness: Option<i8>,
    /// Its electric charge.
    pub charge: Option<i8>,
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
