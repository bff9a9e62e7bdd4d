//! The run file of an N-body run. Each struct is one of its tables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use job::number::{Count, Finite, NonNegative, Positive, Tolerance};
use serde::{Deserialize, Serialize};

use crate::gravity::{Method, Options, SofteningLaw};
use crate::snapshot::Unit;

/// A whole run file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Always `"nbody"`.
    pub problem: String,
    /// The particles at the start.
    pub initial: Initial,
    /// What the particles' numbers mean, if not what their file says.
    #[serde(default)]
    pub units: UnitSettings,
    /// The forces.
    #[serde(default)]
    pub gravity: GravitySettings,
    /// How far to go, and in what steps.
    pub time: Time,
    /// When to write snapshots.
    #[serde(default)]
    pub output: Output,
}

/// `[initial]`: a file, or a model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Initial {
    /// A GADGET or tipsy snapshot.
    pub file: Option<PathBuf>,
    /// A model to draw particles from.
    pub model: Option<Model>,
    /// The model's number of particles.
    pub count: Option<Count>,
    /// The seed of its random numbers. The default is 1.
    pub seed: Option<Count>,
    /// Its total mass. The default is 1.
    pub mass: Option<Positive>,
    /// Its scale radius. The default is 1.
    pub radius: Option<Positive>,
}

/// A system in equilibrium.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    /// A Plummer sphere, cut at 100 scale radii.
    Plummer,
}

/// `[units]`. A unit that is left out is the file's, or else GADGET's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnitSettings {
    /// Such as `"kpc"`.
    pub length: Option<Unit>,
    /// Such as `"1e10 Msun"`.
    pub mass: Option<Unit>,
    /// Such as `"km/s"`.
    pub velocity: Option<Unit>,
    /// The constant of gravity, if it is not to follow from the units.
    #[serde(rename = "G")]
    pub g: Option<Positive>,
}

/// `[gravity]`. See [`Options`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct GravitySettings {
    /// How forces are summed.
    pub method: Method,
    /// The 99th percentile of the relative force error.
    pub tolerance: Tolerance,
    /// Plummer-equivalent softening lengths. Types that are not given one take the file's.
    pub softening: Softening,
    /// How gravity is softened.
    pub softening_law: SofteningLaw,
    /// Treats a file that looks cosmological as an isolated system all the same.
    pub isolated: bool,
    /// The most children of a node.
    pub node_width: Count,
    /// The order of the expansions.
    pub order: Option<Count>,
    /// Opens cells by this angle instead of by the tolerance.
    pub opening_angle: Option<Positive>,
}

impl Default for GravitySettings {
    fn default() -> Self {
        let Options { method, tolerance, law, node_width, .. } = Options::default();
        Self {
            method,
            tolerance,
            softening: Softening::ByType(BTreeMap::new()),
            softening_law: law,
            isolated: false,
            node_width: Count(node_width),
            order: None,
            opening_angle: None,
        }
    }
}

/// Softening lengths.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, try_from = "toml::Value")]
pub enum Softening {
    /// One for all particles.
    All(NonNegative),
    /// One for each type named, under the keys `type0`, `type1`, ….
    ByType(BTreeMap<String, NonNegative>),
}

impl TryFrom<toml::Value> for Softening {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let plain = |error: toml::de::Error| error.message().to_owned();
        let Some(table) = value.as_table() else { return value.try_into().map(Self::All).map_err(plain) };
        let is_type = |key: &str| {
            key.strip_prefix("type").is_some_and(|n| n.parse::<u8>().is_ok_and(|kind| kind.to_string() == n))
        };
        match table.keys().find(|key| !is_type(key)) {
            Some(key) => Err(format!("`{key}` is no particle type: write {{ type1 = 1.0, type2 = 0.4 }}")),
            None => value.try_into().map(Self::ByType).map_err(plain),
        }
    }
}

impl std::str::FromStr for Softening {
    type Err = String;

    /// Reads `0.4` or `type1=1.0,type2=0.4`.
    fn from_str(text: &str) -> Result<Self, String> {
        if !text.contains('=') {
            return text.parse().map(Self::All);
        }
        let table = format!("{{{}}}", text.trim().trim_start_matches('{').trim_end_matches('}'));
        table
            .parse::<toml::Value>()
            .map_err(|_| "write one number, or type1=1.0,type2=0.4".to_owned())
            .and_then(Self::try_from)
    }
}

impl Softening {
    /// The length for a type of particle, if one is given.
    pub fn of_type(&self, kind: usize) -> Option<f64> {
        match self {
            Self::All(length) => Some(length.get()),
            Self::ByType(lengths) => lengths.get(&format!("type{kind}")).map(|length| length.get()),
        }
    }
}

/// `[time]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Time {
    /// When the run ends, in the unit of length over the unit of velocity.
    pub end: Finite,
    /// η in the limit √(2ηε/|a|) on the step. The default is 0.01.
    pub accuracy: Option<Positive>,
    /// A fixed step, instead.
    pub step: Option<Positive>,
}

/// `[output]`. There is always a snapshot at the start and one at the end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Output {
    /// The time from one snapshot to the next.
    pub interval: Option<Positive>,
    /// Further times for snapshots.
    pub times: Vec<Finite>,
}
