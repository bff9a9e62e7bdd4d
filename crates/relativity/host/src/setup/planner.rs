//! Levels that are made for the holes, the spheres and the length of a run. All sizes are for resolution 1.

use job::number::{Count, NonNegative, Positive};

use super::forecast;
use super::spacetime::tracks;
use crate::initial::Punctures;
use crate::settings::{GridSettings, Level};
use crate::vector::length;

/// Points for each mass of a hole with no spin. Tuned, like the rest, on the validation cases.
const PER_MASS: f64 = 16.0;

/// The same for the remnant, whose errors do not add up in an orbit's phase.
const PER_REMNANT_MASS: f64 = 12.5;

/// The widest spacing at the spheres, in the total mass. It gives the ringdown nine points in a wavelength.
const WAVE_SPACING: f64 = 1.25;

/// Spacings come in powers of 2, so a level may be this much coarser than what is asked of it.
const LEEWAY: f64 = 1.1;

/// A hole's finest box reaches this far, in its masses, which holds its horizon.
const REACH: f64 = 1.2;

/// Every box reaches this many cells from its centre, or more.
const CELLS: f64 = 20.0;

/// A hole with less than this share of the mass gets one more level for the plunge, in which its horizon shrinks to
/// half its size in the coordinates. Without that, mass ratio 2 leaves a remnant that drifts at 3,000 km/s.
const LIGHT: f64 = 0.45;

/// The boundary is out of light's reach of the spheres, unless that is farther than this many masses.
const FARTHEST: f64 = 2000.0;

/// The spacing that a hole asks for. Spin shrinks the coordinate size of its horizon.
fn spacing_for(mass: f64, spin: f64, per_mass: f64) -> f64 {
    mass / per_mass * (1.0 - spin.min(0.95).powi(2)).powf(0.25)
}

/// The levels whose spacings are `anchor` times powers of 2.
fn ladder(holes: &Punctures, needs: &[f64], outermost: Option<f64>, duration: f64, anchor: f64) -> GridSettings {
    let (tracks, count) = (tracks(holes), holes.holes.len());
    let (mass, offset) = (tracks.mass(), holes.holes.iter().map(|hole| length(hole.position)).fold(0.0, f64::max));
    let rung = |need: f64| anchor * (LEEWAY * need / anchor).log2().floor().exp2();
    // Whole vectors fit across a box whose half-width is a multiple of 4.
    let whole = |reach: f64, spacing: f64| 4.0 * spacing * (reach / (4.0 * spacing) - 0.1).ceil();
    let boundary = offset + outermost.unwrap_or(0.0) + duration.clamp(20.0 * mass, FARTHEST * mass);

    let plunging = |n: usize| (holes.masses[n] < LIGHT * mass).then(|| 0.5 * rung(needs[n]));
    let finest =
        needs.iter().map(|&need| rung(need)).chain((0..count).filter_map(plunging)).fold(f64::INFINITY, f64::min);
    let (mut spacing, mut fixed, mut levels) = (finest, 0.0, vec![]);
    loop {
        let cube = |mass: f64, need: f64| {
            if spacing < rung(need) { 0.0 } else { whole((REACH * mass).max(CELLS * spacing), spacing) }
        };
        // A level that is wider than the holes' orbit stays where it is.
        let steady = if CELLS * spacing >= 2.0 * offset.max(mass) { offset + CELLS * spacing } else { 0.0 };
        let waves =
            outermost.filter(|_| spacing >= rung(WAVE_SPACING * mass)).map_or(0.0, |radius| radius + 6.0 * spacing);
        fixed = whole(steady.max(waves).max(fixed + 8.0 * spacing * f64::from(fixed > 0.0)), spacing);
        if fixed >= boundary {
            levels.reverse();
            let points = Some([Count((2.0 * fixed / spacing).round() as usize); 3]);
            return GridSettings { points, spacing: Some(Positive::of(spacing)), levels, ..GridSettings::default() };
        }
        let plunge: Vec<f64> =
            (0..count).map(|n| if plunging(n) == Some(spacing) { CELLS * spacing } else { 0.0 }).collect();
        levels.push(Level {
            plunge: if plunge.iter().any(|&reach| reach > 0.0) {
                plunge.into_iter().map(NonNegative::of).collect()
            } else {
                vec![]
            },
            fixed: (fixed > 0.0).then(|| [NonNegative::of(fixed); 3]),
            holes: (0..count).map(|n| NonNegative::of(cube(holes.masses[n], needs[n]))).collect(),
            remnant: (count > 1).then(|| NonNegative::of(cube(mass, needs[count]))),
        });
        spacing *= 2.0;
    }
}

/// Ladders that give each hole, the remnant and the waves the spacing that they ask for, or a finer one. Each ladder
/// suits one of them exactly.
pub(super) fn candidates(holes: &Punctures, outermost: Option<f64>, duration: f64) -> Vec<GridSettings> {
    let mass: f64 = holes.masses.iter().sum();
    let own = holes
        .holes
        .iter()
        .zip(&holes.masses)
        .map(|(hole, &mass)| spacing_for(mass, length(hole.spin) / (mass * mass), PER_MASS));
    let remnant = (holes.holes.len() > 1).then(|| spacing_for(mass, forecast::remnant_spin(holes), PER_REMNANT_MASS));
    let needs: Vec<f64> = own.chain(remnant).collect();
    let anchors = needs.iter().copied().chain(outermost.map(|_| WAVE_SPACING * mass));
    anchors.map(|anchor| ladder(holes, &needs, outermost, duration, anchor)).collect()
}
