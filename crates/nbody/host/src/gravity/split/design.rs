//! From a tolerance to a mesh, a spline and a split.
//!
//! A mesh gets the share E(k) of the force's power wrong, through aliasing (Hockney and Eastwood 1988). The squared
//! error of the force between two unit masses, integrated over their separation, is then Q = 8 ∫ S(k)² E(k) dk, where S
//! is the cloud's transform. That is a quadratic form in the cloud's coefficients, and the cloud is its minimum.

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use job::{Error, Result};
use nbody_kernels::mesh::FORCE_ORDERS;
use nbody_kernels::short_range::DEGREES;
use nbody_kernels::tree::LEAF;
use serde::{Deserialize, Serialize};

use super::cloud::{Cloud, profile_transforms};
use crate::gravity::{Bodies, Method, Options};
use crate::mesh::fast_sizes;

/// A mesh and a split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// The cells along a side of the mesh.
    pub cells: usize,
    /// The order of the splines that join particles to it.
    pub order: usize,
    /// The distance at which the short range ends, in cells.
    pub range: f64,
    /// The degree of the cloud's density.
    pub degree: usize,
}

/// The wavenumbers at which Q is summed, in steps of 1/R.
const WAVENUMBERS: usize = 96;

/// The values of E, from k = 0 to the corner of the mesh's modes.
const SAMPLES: usize = 96;
const CORNER: f64 = 1.75 * PI;

/// E at a wavenumber per cell, averaged over directions.
fn aliasing(k: f64, order: usize) -> f64 {
    const DIRECTIONS: usize = 24;
    let towards = |n: usize| {
        let (z, angle) = ((n as f64 + 0.5) / DIRECTIONS as f64, n as f64 * 0.5 * PI * 0.618_034);
        let along = [angle.cos() * (1.0 - z * z).sqrt(), angle.sin() * (1.0 - z * z).sqrt(), z].map(|x| k * x.abs());
        // An image of the mode is wrongly deposited, and wrongly read with its own steeper slope.
        let image =
            |own: f64, other: f64| (own / other).powi(2 * order as i32) * (2.0 + (other * other - own * own) / (k * k));
        let wrong: f64 = along.iter().map(|&own| image(own, TAU - own) + image(own, TAU + own)).sum();
        if along.iter().any(|&own| own > PI) { 1.0 } else { wrong / (1.0 + wrong) }
    };
    if k > 0.0 { (0..DIRECTIONS).map(towards).sum::<f64>() / DIRECTIONS as f64 } else { 0.0 }
}

/// The matrix of QR/8 for the profiles of the highest degree.
fn error_form(order: usize, range: f64) -> Vec<Vec<f64>> {
    const PROFILES: usize = DEGREES[DEGREES.len() - 1] + 1;
    static TRANSFORMS: LazyLock<Vec<Vec<f64>>> =
        LazyLock::new(|| (0..WAVENUMBERS).map(|k| profile_transforms(k as f64 + 0.5, PROFILES)).collect());
    static ALIASING: LazyLock<[Vec<f64>; 3]> = LazyLock::new(|| {
        FORCE_ORDERS.map(|order| (0..SAMPLES).map(|n| aliasing(n as f64 * CORNER / SAMPLES as f64, order)).collect())
    });
    let table = &ALIASING[FORCE_ORDERS.iter().position(|&known| known == order).unwrap_or(0)];
    let mut form = [[0.0; PROFILES]; PROFILES];
    for (k, transforms) in TRANSFORMS.iter().enumerate() {
        let place = (k as f64 + 0.5) / range / CORNER * SAMPLES as f64;
        let [low, high] = [0, 1].map(|step| table.get(place as usize + step).copied().unwrap_or(1.0));
        let wrong = low + (high - low) * place.fract();
        for (row, a) in form.iter_mut().zip(transforms) {
            row.iter_mut().zip(transforms).for_each(|(sum, b)| *sum += wrong * a * b);
        }
    }
    // The uniform profile has a long tail, and large coefficients are rounded in f32.
    form[0][0] += 1.5 / (WAVENUMBERS as f64).powi(3);
    (0..PROFILES).for_each(|j| form[j][j] += 1e-14);
    form.map(Vec::from).into()
}

/// The cloud of this degree with the least error, and that error √(QR): the error of a pair's force over Gm/R².
fn best_cloud(form: &[Vec<f64>], degree: usize) -> (Cloud, f64) {
    // With the total mass held, the minimum solves A b = 1. A is positive definite, so no pivots are needed.
    let mut rows: Vec<Vec<f64>> = form[..=degree].iter().map(|row| [&row[..=degree], &[1.0]].concat()).collect();
    for j in 0..=degree {
        let pivot: Vec<f64> = rows[j].iter().map(|x| x / rows[j][j]).collect();
        for row in &mut rows {
            let factor = row[j];
            row.iter_mut().zip(&pivot).for_each(|(x, p)| *x -= factor * p);
        }
        rows[j] = pivot;
    }
    let masses: Vec<f64> = rows.iter().map(|row| row[degree + 1]).collect();
    let error = (8.0 / masses.iter().sum::<f64>()).sqrt();
    (Cloud::new(masses), error)
}

/// Every split that is worth trying, with its error. The cells are still to be chosen.
static SPLITS: LazyLock<Vec<(Design, f64)>> = LazyLock::new(|| {
    let ranges = || (0..48).map(|n| (16.0 * 2.25 * 1.05_f64.powi(n)).round() / 16.0);
    let with_degrees = |(order, range): (usize, f64)| {
        let form = error_form(order, range);
        DEGREES.map(|degree| (Design { cells: 0, order, range, degree }, best_cloud(&form, degree).1))
    };
    FORCE_ORDERS
        .into_iter()
        .flat_map(|order| ranges().map(move |range| (order, range)))
        .flat_map(with_degrees)
        .collect()
});

/// What a design has to serve.
pub(super) struct Needs<'a> {
    pub options: &'a Options,
    pub bodies: &'a Bodies,
    /// The side of the periodic box, or the extent of an isolated system.
    pub size: f64,
    /// The 99th percentile of the relative error over the error of a pair. It grows as forces cancel.
    pub amplification: f64,
}

/// The amplification of a clustered box, with a margin.
pub(super) const CLUSTERED: f64 = 0.3;

impl Design {
    pub(super) fn cloud(&self) -> Cloud {
        best_cloud(&error_form(self.order, self.range), self.degree).0
    }

    /// The error of a pair's force, over Gm/R².
    pub(super) fn pair_error(&self) -> f64 {
        best_cloud(&error_form(self.order, self.range), self.degree).1
    }

    /// The cells that the particles span: all of a periodic box, and otherwise half, less a margin for the splines.
    pub(super) fn occupied(&self, options: &Options) -> f64 {
        if options.box_size.is_some() { self.cells as f64 } else { (self.cells / 2) as f64 - 2.0 * self.order as f64 }
    }
}

impl Needs<'_> {
    /// Whether the short range covers the softening, and has no room for a second image.
    fn admits(&self, design: Design) -> bool {
        let occupied = design.occupied(self.options);
        let reach = self.options.reach() * self.bodies.largest_softening / self.size * occupied;
        occupied >= 4.0 && (1.001 * reach..0.499 * design.cells as f64).contains(&design.range)
    }

    /// Nanoseconds on one core, as measured on a box at z = 0.
    pub fn cost(&self, design: Design) -> f64 {
        let count = self.bodies.total as f64;
        let (leaf, range) = ((LEAF as f64).cbrt(), design.range / design.occupied(self.options) * count.cbrt());
        let sources = leaf.powi(3) + 6.0 * leaf * leaf * range + 3.0 * PI * leaf * range * range + 4.2 * range.powi(3);
        let pair = (0.2 + 0.02 * design.degree as f64) * if self.options.method == Method::P3m { 3.0 } else { 1.5 };
        6.0 * (design.cells as f64).powi(3) + count * (2.0 * design.order.pow(2) as f64 + pair * sources.min(count))
    }

    fn rate(&self, design: Design, pair_error: f64) -> f64 {
        // A design that misses the tolerance is taken only if none keeps to it.
        let excess = pair_error * self.amplification / self.options.tolerance.get();
        if excess <= 1.0 { self.cost(design) } else { 1e30 * excess }
    }

    /// The fastest design that keeps to the tolerance.
    pub fn choose(&self) -> Result<Design> {
        let (options, per_side) = (self.options, (self.bodies.total as f64).cbrt());
        let padding = if options.box_size.is_some() { 0.0 } else { 32.0 };
        let most = (2.0 * per_side + padding + 0.5).max(32.0) as usize;
        let sizes: Vec<usize> = match options.mesh {
            Some(cells) => vec![cells],
            None => fast_sizes().take_while(|&cells| cells <= most).collect(),
        };
        let best = if options.method == Method::Pm {
            let design = Design { cells: sizes[sizes.len() - 1], order: 4, range: 2.5, degree: DEGREES[0] };
            Some(design).filter(|design| design.occupied(options) >= 4.0)
        } else {
            let all =
                sizes.iter().flat_map(|&cells| SPLITS.iter().map(move |&(split, e)| (Design { cells, ..split }, e)));
            let rated =
                all.filter(|&(design, _)| self.admits(design)).map(|(design, e)| (design, self.rate(design, e)));
            rated.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(design, _)| design)
        };
        best.ok_or_else(|| {
            Error::input("no split fits this mesh: it must reach past the softening, and stay within half the box")
                .fix("use less softening, leave the mesh out, or use a method without a mesh")
        })
    }
}
