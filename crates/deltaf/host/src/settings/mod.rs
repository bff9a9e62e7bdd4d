//! The run file of a δf run. Each struct is one of its tables.

mod gas;
mod particles;

pub use gas::*;
use job::number::{Count, Finite, Positive, Tolerance};
pub use particles::*;
use serde::{Deserialize, Serialize};

/// A whole run file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Always `"deltaf"`.
    pub problem: String,
    /// The gas.
    #[serde(default)]
    pub gas: GasSettings,
    /// The method and the accuracy of the viscosities.
    #[serde(default)]
    pub solver: SolverSettings,
    /// The table of χ.
    #[serde(default)]
    pub output: Output,
    /// Further states at which to solve.
    pub scan: Option<Scan>,
    /// The surfaces. The tables below need this one.
    pub surface: Option<SurfaceSettings>,
    /// The viscous corrections.
    pub correction: Option<CorrectionSettings>,
    /// Spectra and flow vectors.
    pub spectra: Option<SpectraSettings>,
    /// Flow coefficients of many events.
    pub flow: Option<FlowSettings>,
    /// Events.
    pub sample: Option<SampleSettings>,
}

/// `[solver]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SolverSettings {
    /// The relative error of η and of ζ. The default is 1e-9, or 1e-5 in a run with surfaces, which does not use them.
    pub tolerance: Option<Tolerance>,
    /// How the collision matrix is integrated.
    pub method: Method,
}

/// How the collision matrix is integrated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// As one sum in three dimensions.
    #[default]
    #[serde(alias = "3d")]
    Reduction,
    /// Adaptively in four.
    #[serde(alias = "4d")]
    Cubature,
}

/// `[output]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The largest momentum of the table, in GeV. The default is 20 T.
    pub momentum_max: Option<Positive>,
    /// The number of evenly spaced momenta up to it. The default is 150.
    pub points: Option<Count>,
}

/// `[scan]`. Every combination is solved for, in GeV. What is left out is as in `[gas]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scan {
    /// The temperatures.
    pub temperature: Option<Vec<Positive>>,
    /// The values of μ_B.
    pub baryon: Option<Vec<Finite>>,
    /// Those of μ_S.
    pub strangeness: Option<Vec<Finite>>,
    /// Those of μ_Q.
    pub charge: Option<Vec<Finite>>,
}
