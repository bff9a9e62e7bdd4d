//! The run file of an N-body run. Each struct is one of its tables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use job::number::{Count, Finite, NonNegative, Positive, Tolerance};
use serde::{Deserialize, Serialize};

use crate::analysis::{HaloSettings, ImageSettings, PowerSettings, ProfileSettings};
use crate::gravity::{External, Method, Options, SofteningLaw};
use crate::snapshot::{Format, Unit};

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
    /// The expansion of a periodic box, if not what the particles' file says.
    pub cosmology: Option<CosmologySettings>,
    /// The forces.
    #[serde(default)]
    pub gravity: GravitySettings,
    /// Fixed potentials.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub external: Vec<External>,
    /// How far to go, and in what steps.
    pub time: Time,
    /// When and how to write snapshots.
    #[serde(default)]
    pub output: Output,
    /// What to measure at each of them.
    #[serde(default)]
    pub analysis: Analysis,
}

/// `[initial]` or an `[[initial.component]]`: a file, a model, or a list of components.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Initial {
    /// A snapshot or a table.
    pub file: Option<PathBuf>,
    /// A model to draw particles from.
    pub model: Option<Model>,
    /// The side of a periodic box.
    pub box_size: Option<Positive>,
    /// The seed of a model's random numbers. The default is 1, or the number of the component.
    pub seed: Option<Count>,

    /// A sphere's number of particles.
    pub count: Option<Count>,
    /// Its total mass. The default is 1.
    pub mass: Option<Positive>,
    /// Its scale radius, which for King's model is the core radius. The default is 1.
    pub radius: Option<Positive>,
    /// The depth W₀ of King's model.
    pub depth: Option<Positive>,

    /// The particles along a side of a box.
    pub grid: Option<Count>,
    /// A table of CAMB or CLASS. The default is the fit of Eisenstein and Hu.
    pub spectrum: Option<PathBuf>,
    /// The redshift of that table. The default is 0.
    pub spectrum_redshift: Option<NonNegative>,
    /// The σ₈ today that the spectrum is scaled to. A table of the power has its own.
    pub sigma8: Option<Positive>,
    /// Gives every mode exactly its expected amplitude.
    pub fixed: Option<bool>,
    /// Turns every phase by half a circle, for the second run of a pair.
    pub paired: Option<bool>,

    /// The type that all the particles of a component or a sphere get.
    #[serde(rename = "type")]
    pub kind: Option<Count>,
    /// Takes a component's mass away once it has been drawn.
    pub tracer: Option<bool>,
    /// What is added to its positions.
    pub position: Option<[Finite; 3]>,
    /// What is added to its velocities.
    pub velocity: Option<[Finite; 3]>,
    /// Its orbit about the components before it, instead.
    pub orbit: Option<Orbit>,
    /// Several files and spheres.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub component: Vec<Initial>,
}

/// A model of the particles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    /// A Plummer sphere, cut at 100 scale radii.
    Plummer,
    /// A Hernquist sphere, cut at 100 scale radii.
    Hernquist,
    /// King's lowered isothermal sphere.
    King,
    /// A cosmological box, displaced to second order.
    #[serde(rename = "2lpt")]
    SecondOrder,
    /// The same to first order.
    Zeldovich,
}

/// The Kepler orbit that two point masses would follow. It starts on the way in, and turns about the z axis.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Orbit {
    /// The distance at the start.
    pub separation: Positive,
    /// The least distance. 0 is a radial fall.
    #[serde(alias = "pericenter")]
    pub pericentre: NonNegative,
    /// The default is 1, a parabola.
    pub eccentricity: Option<NonNegative>,
}

/// `[cosmology]`. What is left out is the file's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CosmologySettings {
    /// Ω_m today.
    pub omega_matter: Option<Positive>,
    /// Ω of the dark energy today. The default makes the universe flat.
    pub omega_lambda: Option<Finite>,
    /// Ω_r today. The default is 0.
    pub omega_radiation: Option<NonNegative>,
    /// The dark energy has w = w₀ + wₐ(1 − a). The default is −1.
    pub w0: Option<Finite>,
    /// The default is 0.
    pub wa: Option<Finite>,
    /// H₀ over 100 km/s/Mpc.
    pub h: Option<Positive>,
    /// H₀ in the run's units, if it is not to follow from them.
    pub hubble_constant: Option<Positive>,
    /// Ω_b today, for the fit of Eisenstein and Hu.
    pub omega_baryon: Option<Positive>,
    /// The primordial spectral index, for that fit and for a table of transfer functions.
    pub n_s: Option<Positive>,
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
    /// How forces are summed. The default is `treepm` in a periodic box, and otherwise `tree`.
    pub method: Option<Method>,
    /// The 99th percentile of the relative force error.
    pub tolerance: Tolerance,
    /// Plummer-equivalent softening lengths. Types that are not given one take the file's.
    pub softening: Softening,
    /// The physical lengths beyond which comoving softening does not grow.
    pub softening_cap: Option<Softening>,
    /// How gravity is softened.
    pub softening_law: SofteningLaw,
    /// Treats a file that only looks cosmological as an isolated system.
    pub isolated: bool,
    /// The cells along a side of the mesh.
    pub mesh: Option<Count>,
    /// The most children of a node.
    pub node_width: Count,
    /// The order of the expansions.
    pub order: Option<Count>,
    /// Opens cells by this angle instead of by the tolerance.
    pub opening_angle: Option<Positive>,
    /// Keeps the particles and the mesh on the host, and has the GPU do only the short range of `p3m` or `treepm`. The
    /// run may then be larger than the GPU's memory.
    pub hybrid: bool,
    /// The most particles in a domain of a hybrid run. The default is one for every 2,000 bytes of the GPU, and at most
    /// 4,194,304.
    pub domain: Option<Count>,
}

impl Default for GravitySettings {
    fn default() -> Self {
        let Options { tolerance, law, node_width, .. } = Options::default();
        Self {
            method: None,
            tolerance,
            softening: Softening::ByType(BTreeMap::new()),
            softening_cap: None,
            softening_law: law,
            isolated: false,
            hybrid: false,
            domain: None,
            mesh: None,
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

/// `[time]`. In a cosmological run times are scale factors, and steps are in ln a.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Time {
    /// When the run starts. The default is the file's time, or 0.
    pub start: Option<Finite>,
    /// When it ends, in the unit of length over the unit of velocity.
    pub end: Finite,
    /// η in the limit √(2ηε/|a|) on each particle's step. The default is 0.01.
    pub accuracy: Option<Positive>,
    /// No step is longer than this.
    pub longest_step: Option<Positive>,
    /// Whether all particles take the step of the fastest.
    #[serde(default)]
    pub shared: bool,
    /// One fixed step for all, instead.
    pub step: Option<Positive>,
}

/// `[output]`. The start and the end of a run are always among its times.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Output {
    /// The time from one snapshot to the next.
    pub interval: Option<Positive>,
    /// Further times for snapshots.
    pub times: Vec<Finite>,
    /// The same as redshifts.
    pub redshifts: Vec<Finite>,
    /// Whether particles are written at those times, or only analysed.
    pub snapshots: bool,
    /// The snapshots' format.
    pub format: Format,
    /// The files of each. The default is one for each rank, and for tipsy one.
    pub files: Option<Count>,
}

impl Default for Output {
    fn default() -> Self {
        Self { interval: None, times: vec![], redshifts: vec![], snapshots: true, format: Format::Hdf5, files: None }
    }
}

/// `[analysis]`. Each table that is there, even empty, is carried out at every output time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Analysis {
    /// The power spectrum.
    pub power: Option<PowerSettings>,
    /// Friends-of-friends groups.
    pub halos: Option<HaloSettings>,
    /// A radial profile.
    pub profile: Option<ProfileSettings>,
    /// An image of the projected density.
    pub image: Option<ImageSettings>,
}
