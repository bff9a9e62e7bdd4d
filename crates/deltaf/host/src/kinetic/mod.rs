//! The variational problem for χ, and its solution.
//!
//! With χ = Σ cₖ bₖ, the functional c·S − ½ c·A·c is largest where A c = S, and then η = (T/15) S·c and ζ = T S·c. Every
//! truncation of the basis gives a lower bound. Inside this module energies are in units of T.
//!
//! | Module | Holds |
//! |---|---|
//! | `mixture` | species merged into components, and their one-body integrals |
//! | `basis` | orthonormal functions |
//! | `source` | S, and the zero modes of the bulk channel |
//! | `grid` | the points at which pairs are sampled |
//! | `matrix` | A, by the reduction to three dimensions |
//! | `direct` | A, by adaptive cubature in four |
//! | `cholesky` | its factorisation |
//! | `correction` | a solution, and χ(p) from it |

mod basis;
mod cholesky;
mod correction;
mod direct;
mod grid;
mod matrix;
mod mixture;
mod source;

use basis::Basis;
pub use correction::Correction;
use deltaf_kernels::direct::FUNCTIONS;
pub use deltaf_kernels::species::Channel;
use device::Device;
pub use direct::gain_moments;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, Par};
use grid::Level;
use job::{Error, Result};
use mixture::Mixture;
use source::Source;

use crate::HBAR_C;
use crate::gas::Gas;

/// Each level is tried in turn, until one agrees well enough with the one before.
const LEVELS: [Level; 7] = [
    Level { functions: 8, light: 24, heavy: 8 },
    Level { functions: 12, light: 32, heavy: 11 },
    Level { functions: 12, light: 40, heavy: 14 },
    Level { functions: 16, light: 52, heavy: 18 },
    Level { functions: 24, light: 68, heavy: 26 },
    Level { functions: 32, light: 88, heavy: 34 },
    Level { functions: 32, light: 120, heavy: 44 },
];

/// The relative error that rounding may leave in a viscosity.
const ROUNDING: f64 = 5e-14;

/// The solution at one level.
struct Attempt {
    /// What each degree of the basis adds to S·c.
    gains: Vec<f64>,
    /// c, degree by degree.
    coefficients: Vec<f64>,
}

impl Attempt {
    /// S·c.
    fn total(&self) -> f64 {
        self.gains.iter().sum()
    }

    /// A bound on what further degrees and a finer grid would change in S·c.
    fn error(&self, coarser: &Self) -> f64 {
        // At equal bases, the difference from the coarser grid is that grid's error, and far above this one's.
        let grid: f64 = self.gains.iter().zip(&coarser.gains).map(|(fine, coarse)| fine - coarse).sum();
        // Gains fall about geometrically, but unevenly, so they are taken three at a time.
        let triples: Vec<f64> = self.gains.rchunks(3).map(|triple| triple.iter().sum()).collect();
        let ratio = (triples[0] / triples[1]).clamp(0.0, 0.9);
        let basis = if triples[0] > 0.0 { triples[0] * (3.0 * ratio / (1.0 - ratio)).max(1.0) } else { 0.0 };
        grid.abs() + basis + ROUNDING * self.total()
    }
}

/// Solves for the corrections of one gas.
pub struct Solver {
    mixture: Mixture,
}

impl Solver {
    /// Does the one-body integrals.
    pub fn new(device: &Device, gas: &Gas) -> Result<Self> {
        Ok(Self { mixture: Mixture::new(device, gas)? })
    }

    /// The number of species that differ in mass, statistics or cross sections.
    pub fn components(&self) -> usize {
        self.mixture.components.len()
    }

    /// e + P in GeV/fm³.
    pub fn enthalpy(&self) -> f64 {
        let Mixture { temperature, log_density, .. } = self.mixture;
        self.mixture.enthalpy() * log_density.exp() * temperature.powi(4) / HBAR_C.powi(3)
    }

    /// Solves by the reduction to three dimensions, and refines until the viscosity's error is within `tolerance`,
    /// relative to it. If the finest level does not get there, its result is returned with the error that it has.
    pub fn solve(&self, channel: Channel, tolerance: f64) -> Result<Correction<'_>> {
        let problem = Problem::new(&self.mixture, channel);
        let mut best = problem.reduced(LEVELS[0])?;
        let mut error = f64::INFINITY;
        for &level in &LEVELS[1..] {
            let finer = problem.reduced(level)?;
            (error, best) = (finer.error(&best), finer);
            if error <= tolerance * best.total() {
                break;
            }
        }
        Ok(problem.correction(best, error))
    }

    /// Solves at one level, counted from 0, and so without an estimate of the error.
    pub(crate) fn solve_at(&self, channel: Channel, level: usize) -> Result<Correction<'_>> {
        let problem = Problem::new(&self.mixture, channel);
        let attempt = problem.reduced(LEVELS[level])?;
        Ok(problem.correction(attempt, f64::NAN))
    }

    /// Solves by adaptive cubature in four dimensions, with 16 basis functions. This takes some hundred times longer.
    pub fn solve_by_cubature(&self, channel: Channel, tolerance: f64) -> Result<Correction<'_>> {
        let problem = Problem::new(&self.mixture, channel);
        // An error in A changes S·c by c·δA·c. A first solution, by the reduction, tells how well each entry is needed.
        let rough = problem.reduced(Level { functions: FUNCTIONS, ..LEVELS[2] })?;
        let (share, size) = (0.25 * tolerance * rough.total(), rough.coefficients.len());
        let least = tolerance.sqrt() * rough.coefficients.iter().fold(0.0, |most, c| c.abs().max(most));
        let allowed = |a: usize, b: usize| {
            share / (size as f64 * rough.coefficients[a].abs().max(least) * rough.coefficients[b].abs().max(least))
        };
        let mut errors = Mat::zeros(size, size);
        let best = problem.attempt(FUNCTIONS, || {
            let matrix;
            [matrix, errors] = direct::assemble(&self.mixture, &problem.bases, channel, allowed)?;
            Ok(matrix)
        })?;
        let sizes = Mat::from_fn(size, 1, |n, _| best.coefficients[n].abs());
        let error = (sizes.transpose() * errors * &sizes)[(0, 0)] + best.error(&best);
        Ok(problem.correction(best, error))
    }
}

/// One channel of one gas.
struct Problem<'a> {
    mixture: &'a Mixture,
    channel: Channel,
    bases: Vec<Basis>,
    source: Source,
}

impl<'a> Problem<'a> {
    fn new(mixture: &'a Mixture, channel: Channel) -> Self {
        let bases = Basis::for_each(mixture, channel);
        Self { mixture, channel, source: Source::new(mixture, &bases, channel), bases }
    }

    fn reduced(&self, level: Level) -> Result<Attempt> {
        self.attempt(level.functions, || matrix::assemble(self.mixture, &self.bases, self.channel, level))
    }

    fn attempt(&self, functions: usize, assemble: impl FnOnce() -> Result<Mat<f64>>) -> Result<Attempt> {
        let (count, size) = (self.bases.len(), self.bases.len() * functions);
        let mut solution = Mat::from_fn(size, 1, |row, _| self.source.overlaps[row]);
        if self.source.overlaps.iter().all(|&overlap| overlap == 0.0) {
            // A massless gas has no bulk viscosity.
            return Ok(Attempt { gains: vec![0.0; functions], coefficients: vec![0.0; size] });
        }
        let mut matrix = assemble()?;
        self.source.pin_zero_modes(&mut matrix);
        cholesky::factorise(matrix.as_mut()).ok_or_else(|| {
            Error::failure("the collision matrix is singular")
                .fix("look for cross sections or masses that differ by many orders of magnitude")
        })?;
        // With A = L Lᵀ and the unknowns in order of degree, the squares of L⁻¹S add up to S·c for every truncation.
        solve_lower_triangular_in_place(matrix.as_ref(), solution.as_mut(), Par::Seq);
        let gains = solution.col_as_slice(0).chunks(count).map(|degree| degree.iter().map(|y| y * y).sum()).collect();
        solve_upper_triangular_in_place(matrix.transpose(), solution.as_mut(), Par::Seq);
        Ok(Attempt { gains, coefficients: solution.col_as_slice(0).into() })
    }

    fn correction(self, attempt: Attempt, error: f64) -> Correction<'a> {
        let Self { mixture, channel, bases, source } = self;
        let unit = (mixture.temperature / HBAR_C).powi(3) / if channel == Channel::Shear { 15.0 } else { 1.0 };
        let (viscosity, coefficients) = (unit * attempt.total(), attempt.coefficients);
        Correction { viscosity, error: unit * error, mixture, bases, source, coefficients }
    }
}
