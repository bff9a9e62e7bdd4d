//! Runs of one binary at several resolutions, compared by their main mode on the outermost sphere.

use std::path::PathBuf;

use job::{Error, Result};
use serde::Serialize;

use super::series::maximum;
use super::{RunFolder, Series, mode_index};

/// Where the size is below this share of its peak, the phase is not followed.
const AUDIBLE: f64 = 0.02;

/// One run against the finest.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// Its folder.
    pub run: PathBuf,
    /// Its finest spacing.
    pub spacing: f64,
    /// How far its phase is from the finest's, at the finest's peak and with no shift.
    pub phase_difference: f64,
    /// Its peak over the finest's, less 1.
    pub amplitude_difference: f64,
    /// 1 less the overlap of its strain with the finest's, for white noise and the best shifts in time and phase.
    pub mismatch: f64,
}

/// How runs converge.
#[derive(Clone, Debug, Serialize)]
pub struct Convergence {
    /// The sphere.
    pub radius: f64,
    /// The order at which the differences in ψ₄ of the three finest runs fall, if there are three and they do.
    pub order: Option<f64>,
    /// The finest run's own phase error at its peak, by Richardson's rule at that order or at 4, whichever is lower.
    pub phase_error: f64,
    /// The coarser runs, from coarse to fine.
    pub runs: Vec<Comparison>,
}

/// Compares two or more runs.
pub fn converge(folders: &[PathBuf]) -> Result<Convergence> {
    let (mut runs, mut order) = (vec![], None);
    for path in folders {
        let run = RunFolder::open(path)?;
        let mut sphere = run.spheres()?.pop().expect("a table has a sphere");
        runs.push((
            run,
            sphere.radius,
            sphere.modes.swap_remove(mode_index(2, *order.get_or_insert(sphere.main_order()))),
        ));
    }
    runs.sort_by(|a, b| b.0.start.finest_spacing.total_cmp(&a.0.start.finest_spacing));
    let spacings: Vec<f64> = runs.iter().map(|(run, ..)| run.start.finest_spacing).collect();
    let [coarser @ .., _, (finest, radius, reference)] = &runs[..] else {
        return Err(Error::input("convergence needs two or more runs"));
    };
    if spacings.windows(2).any(|pair| pair[0] < 1.01 * pair[1]) {
        return Err(Error::input("two of the runs have the same resolution").fix("vary `grid.resolution`"));
    }
    if let Some((run, ..)) =
        runs.iter().find(|(run, other, _)| other != radius || !run.start.has_holes_of(&finest.start))
    {
        let (one, other) = (run.path.display(), finest.path.display());
        return Err(Error::input(format!("{one} and {other} differ in their holes or in their outermost sphere")));
    }

    let span = 0.0..runs.iter().map(|(.., mode)| mode.span().end).fold(f64::INFINITY, f64::min);
    let sampled = |value: &dyn Fn(f64) -> num_complex::Complex64| Series::from_fn(span.clone(), reference.step, value);
    let gap = |n: usize| {
        sampled(&|time| runs[n].2.at(time) - runs[n + 1].2.at(time))
            .values
            .iter()
            .map(|d| d.norm_sqr())
            .sum::<f64>()
            .sqrt()
    };
    let order = coarser.len().checked_sub(1).and_then(|n| {
        let expected = |p: f64| {
            (spacings[n].powf(p) - spacings[n + 1].powf(p)) / (spacings[n + 1].powf(p) - spacings[n + 2].powf(p))
        };
        let found = gap(n) / gap(n + 1);
        Some(maximum(0.1..16.0, 0.1, |p| -(expected(p) / found).ln().abs())).filter(|&p| p > 0.2)
    });

    let (mass, peak) = (finest.start.mass(), sampled(&|time| reference.at(time)).peak());
    let strain = |mode: &Series| {
        let [_, strain] =
            sampled(&|time| mode.at(time)).integrals(super::usual_cutoff(&finest.start, span.end), 8.0 * mass);
        strain
    };
    let loudest = reference.at(peak).norm();
    let audible = (0..)
        .map(|n| peak - f64::from(n) * reference.step)
        .find(|&time| reference.at(time).norm() < AUDIBLE * loudest)
        .unwrap_or(0.0);
    let compare = |(run, _, mode): &(RunFolder, f64, Series)| {
        let steps = ((peak - audible) / reference.step).round().max(1.0);
        let relative =
            Series::from_fn(audible..peak, (peak - audible) / steps, |time| mode.at(time) * reference.at(time).conj());
        Comparison {
            run: run.path.clone(),
            spacing: run.start.finest_spacing,
            phase_difference: relative.phases().pop().unwrap_or(0.0),
            amplitude_difference: mode.at(mode.peak()).norm() / loudest - 1.0,
            mismatch: 1.0 - strain(reference).align(&strain(mode), span.clone(), 50.0 * mass).1.norm(),
        }
    };
    let runs: Vec<Comparison> = runs[..runs.len() - 1].iter().map(compare).collect();
    let next = runs.last().expect("there are two or more");
    let phase_error = next.phase_difference.abs()
        / ((next.spacing / finest.start.finest_spacing).powf(order.unwrap_or(4.0).min(4.0)) - 1.0);
    Ok(Convergence { radius: *radius, order, phase_error, runs })
}
