//! The run file of a relativity run. Each struct is one of its tables.

use job::number::{Count, Finite, NonNegative, Positive};
use serde::{Deserialize, Serialize};

use crate::evolution::Sharing;
use crate::initial::Lapse;
use crate::mesh::Boundary;
use crate::scheme::{Edges, Formulation, Order, Shift, Slicing};

/// A whole run file. It has one of `[[hole]]`, `[binary]` and `[initial]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Always `"relativity"`.
    pub problem: String,
    /// The black holes.
    #[serde(default, rename = "hole", skip_serializing_if = "Vec::is_empty")]
    pub holes: Vec<Hole>,
    /// Two black holes on a quasi-circular orbit.
    pub binary: Option<Binary>,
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
    /// Where gravitational waves are measured.
    #[serde(default)]
    pub waves: Waves,
    /// What else is measured.
    #[serde(default)]
    pub output: Output,
    /// How several ranks share the levels.
    #[serde(default)]
    pub parallel: Parallel,
}

/// `[[hole]]`. It has either `bare_mass` or `mass`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hole {
    /// The m in ψ = 1 + Σ m/2r + u.
    pub bare_mass: Option<Positive>,
    /// The hole's own mass: the ADM mass at its far end.
    pub mass: Option<Positive>,
    /// Where it is.
    pub position: [Finite; 3],
    /// Its momentum.
    pub momentum: Option<[Finite; 3]>,
    /// Its angular momentum S.
    pub spin: Option<[Finite; 3]>,
}

/// `[binary]`. The total mass is 1. The heavier hole starts on the positive x axis, and the orbit is about z.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binary {
    /// m₁/m₂, which is 1 or more. The default is 1.
    pub mass_ratio: Option<Positive>,
    /// The distance between the holes.
    pub separation: Positive,
    /// The heavier hole's spin, over the square of its mass.
    pub spin1: Option<[Finite; 3]>,
    /// The lighter hole's.
    pub spin2: Option<[Finite; 3]>,
    /// Each hole's momentum along the orbit. The default is post-Newtonian.
    pub tangential_momentum: Option<Finite>,
    /// Each hole's momentum towards the other. The default is post-Newtonian.
    pub radial_momentum: Option<Finite>,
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

/// `[grid]`. Without `points` and `spacing`, holes get levels that are made for them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GridSettings {
    /// Divides every spacing by this, and keeps the boxes where they are.
    pub resolution: Option<Positive>,
    /// The points of the coarsest level along each axis, on both sides of any mirror. The default for a wave is 64
    /// along each axis on which it varies, and else 1.
    pub points: Option<[Count; 3]>,
    /// The distance between them. The default for a wave makes the grid 1 long in x.
    pub spacing: Option<Positive>,
    /// The default is periodic for a wave and radiative for holes.
    pub boundary: Option<Boundary>,
    /// The axes across which only one side is evolved. The default is all in which the holes are their own image.
    pub mirrors: Option<Vec<Axis>>,
    /// The refined levels, from coarse to fine. Each has half the spacing of the one before.
    #[serde(default, rename = "level", skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<Level>,
}

/// A coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    /// All three.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// `[[grid.level]]`: the half-widths of a level's boxes. A box grows if a finer one needs the room.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Level {
    /// Of a box that stays at the origin, along each axis.
    pub fixed: Option<[NonNegative; 3]>,
    /// Of a cube that follows each hole, or 0 for none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holes: Vec<NonNegative>,
    /// The same, while the punctures are within three times their mass of each other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plunge: Vec<NonNegative>,
    /// Of the cube that replaces those when the holes have merged. If no level has one, the holes keep theirs.
    pub remnant: Option<NonNegative>,
}

/// `[evolution]`. See [`Scheme`](crate::scheme::Scheme).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct EvolutionSettings {
    /// The form of Einstein's equations.
    pub formulation: Formulation,
    /// The damping κ₁ of the constraints in Z4c. The default is 0.02 over the total mass.
    pub kappa: Option<NonNegative>,
    /// The order of the finite differences.
    pub order: Order,
    /// The strength σ of the dissipation.
    pub dissipation: Option<NonNegative>,
    /// How refined levels get their ghost points.
    pub edges: Edges,
    /// The first lapse of holes.
    pub initial_lapse: Lapse,
    /// The default is harmonic for a wave and 1+log for holes.
    pub slicing: Option<Slicing>,
    /// The time for which the lapse is held near W at first. The default for holes is 20 times their mass.
    pub slow_start: Option<NonNegative>,
    /// The default is frozen for a wave and the Gamma-driver for holes.
    pub shift: Option<Shift>,
    /// The damping η of the shift, away from the holes. The default is 1 over the total mass.
    pub eta: Option<NonNegative>,
    /// η rises to this over a hole's mass, at each of the two lightest holes. 0 keeps η constant.
    pub eta_at_holes: Option<NonNegative>,
}

/// When a run ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a time that is 0 or more, or \"ringdown\"")]
pub enum End {
    /// At this time.
    At(NonNegative),
    /// When something has happened.
    After(Event),
}

/// What can end a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// The ringing of the remnant has passed the outermost sphere.
    Ringdown,
}

/// `[time]`. It has either `end` or `steps`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Time {
    /// When the run ends.
    pub end: Option<End>,
    /// How many steps of the coarsest level it takes.
    pub steps: Option<Count>,
    /// The longest step of a level, over its spacing. The default is 0.45 for holes and 0.25 for a wave.
    pub courant: Option<Positive>,
    /// The coarsest level's step at resolution 1. The default divides `end` evenly, and for holes is at most ¾ of their
    /// mass, or ¾ over η. With a step of your own, the run ends at the first that reaches `end`.
    pub step: Option<Positive>,
}

/// `[waves]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waves {
    /// The radii of the spheres. The default is six from 40 to 80 times the mass, if the run is longer than that.
    pub radii: Option<Vec<Positive>>,
    /// The highest l. The default is 8.
    pub l_max: Option<Count>,
}

/// `[output]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The coarsest steps from one measurement of the constraints to the next. The default is 8.
    pub every: Option<Count>,
    /// Whether apparent horizons are sought. The default is true for holes.
    pub horizons: Option<bool>,
    /// The time between pictures of the plane z = 0 and of the x axis. The default is a twentieth of the run.
    pub slices: Option<Positive>,
    /// The time between files with all the levels. The default is none.
    pub volumes: Option<Positive>,
}

/// `[parallel]`. No result depends on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Parallel {
    /// Which ranks work on which level. The default is the fastest by the cost model.
    pub scheme: ParallelScheme,
    /// For the cost model, the seconds that a short message takes. The default is 2e-6.
    pub latency: NonNegative,
    /// For the cost model, the bytes that a rank sends in a second. The default is 3e9.
    pub bandwidth: Positive,
}

impl Default for Parallel {
    fn default() -> Self {
        Self { scheme: ParallelScheme::Auto, latency: NonNegative::of(2e-6), bandwidth: Positive::of(3e9) }
    }
}

/// A way to give levels to ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParallelScheme {
    /// The fastest of the others, by the cost model.
    Auto,
    /// Every level is spread over all ranks.
    #[serde(alias = "LS")]
    Ls,
    /// Each level has ranks of its own.
    #[serde(alias = "PX")]
    Px,
    /// The finest level has half of the ranks, and the others share the rest.
    #[serde(alias = "P2")]
    P2,
}

impl ParallelScheme {
    pub(crate) fn given(self) -> Option<Sharing> {
        match self {
            Self::Auto => None,
            Self::Ls => Some(Sharing::Ls),
            Self::Px => Some(Sharing::Px),
            Self::P2 => Some(Sharing::P2),
        }
    }
}
