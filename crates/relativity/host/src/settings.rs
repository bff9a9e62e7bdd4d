//! The run file of a relativity run. Each struct is one of its tables.

use job::number::{Count, Finite, NonNegative, Positive};
use serde::{Deserialize, Serialize};

use crate::mesh::Boundary;
use crate::scheme::{Order, Shift, Slicing};

/// A whole run file. It has either holes or `[initial]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Always `"relativity"`.
    pub problem: String,
    /// The black holes.
    #[serde(default, rename = "hole", skip_serializing_if = "Vec::is_empty")]
    pub holes: Vec<Hole>,
    /// A test wave.
    pub initial: Option<Initial>,
    /// The grid.
    #[serde(default)]
    pub grid: GridSettings,
    /// The equations and their discretisation.
    #[serde(default)]
    pub evolution: EvolutionSettings,
    /// How far to go, and in what steps.
    pub time: Time,
    /// What is measured.
    #[serde(default)]
    pub output: Output,
}

/// `[[hole]]`. It has either `bare_mass` or `mass`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hole {
    /// The m in ψ = 1 + Σ m/2r.
    pub bare_mass: Option<Positive>,
    /// The hole's own mass: the ADM mass at its far end.
    pub mass: Option<Positive>,
    /// Where it is.
    pub position: [Finite; 3],
    /// Its momentum, which must be zero.
    pub momentum: Option<[Finite; 3]>,
    /// Its angular momentum, which must be zero.
    pub spin: Option<[Finite; 3]>,
}

/// `[initial]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Initial {
    /// Which wave.
    pub model: Model,
    /// Its amplitude. The default is 0.01 for the gauge wave and 1e-8 for the linear wave.
    pub amplitude: Option<Finite>,
    /// Its whole wavelengths across the grid, along each axis. The default is `[1, 0, 0]`.
    pub modes: Option<[i32; 3]>,
}

/// A wave with an exact solution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    /// Flat space in wavy coordinates.
    GaugeWave,
    /// A weak gravitational wave.
    LinearWave,
}

/// `[grid]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GridSettings {
    /// The points along each axis. The default for a wave is 64 along each axis on which it varies, and else 1.
    pub points: Option<[Count; 3]>,
    /// The distance between them. The default for a wave makes the grid 1 long in x.
    pub spacing: Option<Positive>,
    /// Divides the spacing by this, and keeps the grid's size.
    pub resolution: Option<Positive>,
    /// The default is periodic for a wave and radiative for holes.
    pub boundary: Option<Boundary>,
}

/// The form of Einstein's equations.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Formulation {
    /// That of Baumgarte, Shapiro, Shibata and Nakamura.
    #[default]
    Bssn,
}

/// `[evolution]`. See [`Scheme`](crate::scheme::Scheme).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct EvolutionSettings {
    /// The form of Einstein's equations.
    pub formulation: Formulation,
    /// The order of the finite differences.
    pub order: Order,
    /// The strength σ of the dissipation.
    pub dissipation: Option<NonNegative>,
    /// The default is harmonic for a wave and 1+log for holes.
    pub slicing: Option<Slicing>,
    /// The default is frozen for a wave and the Gamma-driver for holes.
    pub shift: Option<Shift>,
    /// The damping η of the shift. The default is 1 over the total mass.
    pub eta: Option<NonNegative>,
}

/// `[time]`. It has either `end` or `steps`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Time {
    /// When the run ends.
    pub end: Option<NonNegative>,
    /// How many steps it takes.
    pub steps: Option<Count>,
    /// The longest step over the spacing. The default is 0.25.
    pub courant: Option<Positive>,
}

/// `[output]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The steps from one measurement to the next. The default is 8.
    pub every: Option<Count>,
}
