//! Ranges, options and results.

use std::fmt;

use cubature_kernels::Kronrod;

/// Why there is no integral.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The ranges or the options make no sense.
    #[error("{0}")]
    Input(String),
    /// The device failed.
    #[error(transparent)]
    Device(#[from] device::Error),
    /// The integrand's own error.
    #[error(transparent)]
    Integrand(Box<dyn std::error::Error + Send + Sync>),
}

/// The result of integrating.
pub type Result<T> = std::result::Result<T, Error>;

/// The range of one variable.
#[derive(Clone, Debug)]
pub struct Axis {
    /// The ends and the break points, in the order of integration.
    pub(crate) edges: Vec<f64>,
}

impl Axis {
    /// From `start` to `end`. Either may be infinite, and `start` may be the larger.
    ///
    /// An infinite range is sampled as if the integrand lay within some tens of its finite end, or of 0. Put break
    /// points around anything that is much further out or much narrower.
    pub fn new(start: f64, end: f64) -> Self {
        Self { edges: vec![start, end] }
    }

    /// The same range, cut where the integrand has a kink, a step or a peak. Points outside it are ignored.
    pub fn broken_at(mut self, points: &[f64]) -> Self {
        for &point in points {
            let inside = |ends: &[f64]| ends[0].min(ends[1]) < point && point < ends[0].max(ends[1]);
            if let Some(n) = self.edges.windows(2).position(inside) {
                self.edges.insert(n + 1, point);
            }
        }
        self
    }
}

/// The accuracy wanted, and how to get there.
#[derive(Clone, Debug)]
pub struct Options {
    /// A component has converged if its error is within this share of it.
    pub relative: f64,
    /// Or within this. There is one number for all components, or one for each.
    pub absolute: Vec<f64>,
    /// The points of the rule along each axis: 15, 21, 31, 41, 51 or 61.
    pub points: usize,
    /// The same for the inner integrals of a kernel.
    pub inner_points: usize,
    /// The pieces into which a region is cut.
    pub pieces: usize,
    /// The most regions that are cut in one round.
    pub regions_per_round: usize,
    /// The most points at which the integrand is asked for. Those of inner integrals do not count.
    pub most_points: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            relative: 1e-8,
            absolute: vec![0.0],
            points: 15,
            inner_points: 15,
            pieces: 2,
            regions_per_round: usize::MAX,
            most_points: 50_000_000,
        }
    }
}

impl Options {
    /// The defaults, with this relative tolerance.
    pub fn relative(relative: f64) -> Self {
        Self { relative, ..Self::default() }
    }

    pub(crate) fn check(&self, components: usize) -> Result<()> {
        let flaw = if !self.absolute.iter().chain([&self.relative]).all(|&tolerance| tolerance >= 0.0) {
            "a tolerance must be 0 or more"
        } else if components == 0 || ![1, components].contains(&self.absolute.len()) {
            "an integrand needs a component, and one absolute tolerance for all components or for each"
        } else if !(2..=1024).contains(&self.pieces) || self.regions_per_round == 0 {
            "a round must cut at least one region, into 2 to 1024 pieces"
        } else {
            return Ok(());
        };
        Err(Error::Input(flaw.into()))
    }
}

pub(crate) fn rule(points: usize) -> Result<Kronrod> {
    Kronrod::new(points)
        .ok_or_else(|| Error::Input(format!("a rule has one of {:?} points, not {points}", Kronrod::SIZES)))
}

/// How an integration ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// Every component is within its tolerance.
    Converged,
    /// Rounding hides anything finer. An integral that is zero ends so, unless it has an absolute tolerance.
    Rounding,
    /// Another round would take more than [`Options::most_points`].
    OutOfPoints,
    /// Inner integrals did not reach their tolerance.
    Inner,
    /// The region around this point is as narrow as numbers allow, and still has too large an error.
    Singular(Vec<f64>),
    /// The integrand is NaN or infinite at and around this point. Such values count as 0, and the errors are infinite.
    NotFinite(Vec<f64>),
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Converged => write!(out, "converged"),
            Self::Rounding => write!(out, "the tolerance is below the rounding error"),
            Self::OutOfPoints => write!(out, "the limit on points was reached"),
            Self::Inner => write!(out, "inner integrals did not converge"),
            Self::Singular(point) => write!(out, "the integrand is too singular near {point:?}"),
            Self::NotFinite(point) => write!(out, "the integrand is not finite at {point:?}"),
        }
    }
}

/// The best estimate, whether or not it converged.
#[derive(Clone, Debug, PartialEq)]
pub struct Integral {
    /// The integral of each component.
    pub values: Vec<f64>,
    /// Their errors.
    pub errors: Vec<f64>,
    /// Whether it converged, or why not.
    pub status: Status,
    /// The points at which the integrand was asked for.
    pub points: usize,
    /// The rounds of refinement.
    pub rounds: usize,
}
