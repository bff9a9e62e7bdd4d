//! The results that go into `summary.json`.

use serde::Serialize;

use super::{FirstHole, Sample};
use crate::evolution::{Norms, Sharing};
use crate::measure::Horizon;
use crate::vector::{Vector, length};

/// A remnant has settled when, over this many masses of time, ...
const SETTLING: f64 = 10.0;

/// ... its mass has varied by less than this share, and its spin by less than three times as much.
const STEADY: f64 = 1e-3;

/// A horizon's mass and spin.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Hole {
    pub mass: f64,
    /// The size of the dimensionless spin.
    pub spin: f64,
    pub spin_vector: Vector,
}

impl From<&Horizon> for Hole {
    fn from(horizon: &Horizon) -> Self {
        Self {
            mass: horizon.mass(),
            spin: length(horizon.dimensionless_spin()),
            spin_vector: horizon.dimensionless_spin(),
        }
    }
}

/// Root mean squares over the points of all levels.
#[derive(Serialize)]
pub(super) struct Constraints {
    pub hamiltonian: f64,
    pub momentum: f64,
    pub connection: f64,
}

impl Constraints {
    pub fn new(levels: &[Norms]) -> Self {
        let points = || (0..).zip(levels).map(|(level, norms)| (norms.volume * 8.0_f64.powi(level), norms));
        let total = points().map(|(points, _)| points).sum::<f64>().max(f64::MIN_POSITIVE);
        let rms = |value: fn(&Norms) -> f64| {
            (points().map(|(points, norms)| points * value(norms).powi(2)).sum::<f64>() / total).sqrt()
        };
        Self {
            hamiltonian: rms(|norms| norms.hamiltonian),
            momentum: rms(|norms| length(norms.momentum)),
            connection: rms(|norms| length(norms.connection)),
        }
    }
}

/// The common horizon at the end, if it has settled.
pub(super) fn remnant(samples: &[Sample]) -> Option<Hole> {
    let last = samples.last()?;
    let common = |sample: &Sample| sample.common_horizon().map(Hole::from);
    let remnant = common(last)?;
    let first = samples.iter().rposition(|sample| sample.time <= last.time - SETTLING * remnant.mass)?;
    let is_same =
        |then: Hole| (then.mass / remnant.mass - 1.0).abs() < STEADY && (then.spin - remnant.spin).abs() < 3.0 * STEADY;
    samples[first..].iter().all(|sample| common(sample).is_some_and(is_same)).then_some(remnant)
}

#[derive(Serialize)]
pub(super) struct Summary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adm_mass: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holes: Vec<FirstHole>,
    /// The horizons at the end, by their numbers.
    #[serde(skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    pub horizons: std::collections::BTreeMap<usize, Hole>,
    /// When a common horizon was first found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merger_time: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remnant: Option<Hole>,
    pub time: f64,
    pub steps: u64,
    /// Grid points times RK4 steps.
    pub updates: u64,
    pub constraints: Constraints,
    /// How several ranks have shared the levels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheme: Option<Sharing>,
    /// The root mean square error of γᵢⱼ, for a wave in the gauge in which it is exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric_error: Option<f64>,
}
