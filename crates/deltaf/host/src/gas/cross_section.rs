//! Total cross sections in mb, for isotropic scattering.

use std::path::Path;
use std::sync::Arc;

use job::table::Numbers;
use job::{Error, Result};

/// A table that starts above this √s is taken for one in MeV.
const HIGHEST_THRESHOLD: f64 = 20.0;

/// The elastic cross sections of all pairs that have no [`Process`] of their own.
#[derive(Clone, Debug, PartialEq)]
pub enum CrossSections {
    /// One number for all pairs.
    Constant(f64),
    /// One for each pair of species.
    Matrix(Vec<Vec<f64>>),
    /// 40 mb for two nucleons. Each meson brings a factor ⅔, and each hadron 1 − 0.4 × its share of strange quarks.
    AdditiveQuark,
    /// One function of √s for all pairs.
    Function(CrossSection),
}

/// A Breit-Wigner peak, `peak`/(1 + 4 (√s − `mass`)²/`width`²).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resonance {
    /// In GeV.
    pub mass: f64,
    /// In GeV.
    pub width: f64,
    /// In mb.
    pub peak: f64,
}

/// A function of √s, which is the sum of its parts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CrossSection {
    /// In mb.
    pub constant: f64,
    /// The factor of 1/s, in mb GeV².
    pub over_s: f64,
    /// Peaks.
    pub resonances: Vec<Resonance>,
    /// Rising √s in GeV, each with σ. It is linear between them, and constant beyond the ends.
    pub table: Option<Arc<[[f64; 2]]>>,
}

impl From<f64> for CrossSection {
    fn from(constant: f64) -> Self {
        Self { constant, ..Self::default() }
    }
}

impl CrossSection {
    /// Reads a text table of √s in GeV and σ in mb.
    pub fn read(path: &Path) -> Result<Self> {
        let numbers = Numbers::read(path)?;
        if numbers.width != 2 {
            return Err(numbers.error(0, format!("expected √s and σ, but the table has {} columns", numbers.width)));
        }
        let swapped = numbers.names.first().is_some_and(|name| name.starts_with("sigma") || name.starts_with('σ'));
        let rows = numbers.rows().map(|row| if swapped { [row[1], row[0]] } else { [row[0], row[1]] });
        let mut table: Vec<[f64; 2]> = rows.collect();
        let falls = table[0][0] > table[table.len() - 1][0];
        for (n, &[mass, sigma]) in table.iter().enumerate() {
            if mass < 0.0 || sigma < 0.0 {
                return Err(numbers.error(n, "√s and σ must be 0 or more"));
            }
            if n > 0 && (mass == table[n - 1][0] || (mass < table[n - 1][0]) != falls) {
                return Err(numbers
                    .error(n, format!("√s = {mass} is out of order"))
                    .fix("sort the rows, and give each √s once"));
            }
        }
        table.sort_by(|a, b| a[0].total_cmp(&b[0]));
        if table[0][0] > HIGHEST_THRESHOLD {
            return Err(Error::reading(path, format!("√s starts at {}", table[0][0])).fix("give √s in GeV"));
        }
        Ok(Self { table: Some(table.into()), ..Self::default() })
    }

    /// σ at √s = `mass`.
    pub fn at(&self, mass: f64) -> f64 {
        let peaks = self.resonances.iter().map(|one| one.peak / (1.0 + (2.0 * (mass - one.mass) / one.width).powi(2)));
        let table = self.knots();
        let tabulated = match table.split_at(table.partition_point(|knot| knot[0] < mass)) {
            ([.., [m0, s0]], [[m1, s1], ..]) => s0 + (s1 - s0) * (mass - m0) / (m1 - m0),
            ([.., [_, sigma]], []) | ([], [[_, sigma], ..]) => *sigma,
            ([], []) => 0.0,
        };
        self.constant + self.over_s / (mass * mass) + peaks.sum::<f64>() + tabulated
    }

    pub(crate) fn knots(&self) -> &[[f64; 2]] {
        self.table.as_deref().unwrap_or_default()
    }

    /// Whether it is the same at every √s.
    pub fn is_constant(&self) -> bool {
        self.over_s == 0.0 && self.resonances.is_empty() && self.table.is_none()
    }

    fn heights(&self) -> impl Iterator<Item = f64> {
        let peaks = self.resonances.iter().map(|one| one.peak);
        [self.constant, self.over_s].into_iter().chain(peaks).chain(self.knots().iter().map(|knot| knot[1]))
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.heights().all(|height| height == 0.0)
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.heights().all(|height| height.is_finite() && height >= 0.0)
            && self.resonances.iter().all(|one| one.mass.is_finite() && one.width.is_normal() && one.width > 0.0)
            && self.knots().is_sorted_by(|a, b| a[0] < b[0])
    }

    /// Values of √s between which it is smooth on the scale of their distance.
    pub(crate) fn break_points(&self) -> impl Iterator<Item = f64> {
        let around = |one: &Resonance| {
            let Resonance { mass, width, .. } = *one;
            let distances =
                std::iter::successors(Some(0.5 * width), move |distance| (*distance < mass).then_some(3.0 * distance));
            distances.flat_map(move |distance| [mass - distance, mass + distance]).chain([mass])
        };
        self.resonances.iter().flat_map(around).chain(self.knots().iter().map(|knot| knot[0]))
    }

    /// The same function with √s in units of `energy` and σ in units of `area`.
    pub(crate) fn in_units(&self, energy: f64, area: f64) -> Self {
        let peak =
            |one: &Resonance| Resonance { mass: one.mass / energy, width: one.width / energy, peak: one.peak / area };
        Self {
            constant: self.constant / area,
            over_s: self.over_s / (area * energy * energy),
            resonances: self.resonances.iter().map(peak).collect(),
            table: self
                .table
                .as_ref()
                .map(|table| table.iter().map(|[mass, sigma]| [mass / energy, sigma / area]).collect()),
        }
    }
}

/// The collisions that turn one pair of species into another, or into itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    /// The numbers of the species before.
    pub from: [usize; 2],
    /// Those after. The reverse process follows by detailed balance.
    pub to: [usize; 2],
    /// The cross section wherever both pairs can exist.
    pub cross_section: CrossSection,
}

impl Process {
    /// The change in the number of particles of a species.
    pub(crate) fn change(&self, species: usize) -> f64 {
        let count = |pair: [usize; 2]| pair.iter().filter(|&&n| n == species).count() as f64;
        count(self.to) - count(self.from)
    }
}
