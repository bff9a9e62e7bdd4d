//! An orbit's eccentricity, from the wobble of its angular frequency Ω, and the momenta that would remove it.

use serde::Serialize;

use super::series::{least_squares, maximum};
use crate::initial::Binary;
use crate::vector::{Vector, cross, dot, length};

/// The gauge has settled after this many masses of time.
const SETTLED: f64 = 50.0;

/// The fit stops at this separation, in masses, before the plunge.
const NEAREST: f64 = 4.5;

/// The fit needs this many orbits, and takes no more than that many.
const ORBITS: std::ops::Range<f64> = 1.4..4.0;

/// An orbit's eccentricity.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Eccentricity {
    /// Half the relative wobble of Ω.
    pub eccentricity: f64,
    /// The orbits that were fitted.
    pub orbits: f64,
    /// The momentum along the orbit for the next try.
    pub tangential_momentum: f64,
    /// The momentum towards the other hole for the next try.
    pub radial_momentum: f64,
}

/// Fits an orbit of total mass 1, given as times with the separation and its rate of change. It started as `binary`,
/// with these tangential and radial momenta.
pub fn eccentricity(
    orbit: &[(f64, Vector, Vector)],
    binary: &Binary,
    [tangential, radial]: [f64; 2],
) -> Option<Eccentricity> {
    let (mut phase, mut rows) = (0.0, vec![]);
    for pair in orbit.windows(2).take_while(|pair| length(pair[1].1) > NEAREST) {
        let ((_, before, _), (time, apart, velocity)) = (pair[0], pair[1]);
        phase += length(cross(before, apart)).atan2(dot(before, apart));
        if time > SETTLED {
            rows.push((time, phase, length(cross(apart, velocity)) / dot(apart, apart)));
        }
    }
    let (first, first_phase, first_frequency) = *rows.first()?;
    rows.retain(|row| row.1 - first_phase < ORBITS.end * std::f64::consts::TAU);
    let (last, last_phase, _) = *rows.last()?;
    let orbits = (last_phase - first_phase) / std::f64::consts::TAU;
    if orbits < ORBITS.start || rows.len() < 20 {
        return None;
    }

    // Ω^(−8/3) falls evenly at leading order. The wobble follows the orbit's phase, k times as fast.
    let values: Vec<f64> = rows.iter().map(|row| (row.2 / first_frequency).powf(-8.0 / 3.0)).collect();
    let fit = |k: f64| {
        least_squares(&values, 5, |n, term| match term {
            0 => -8.0 / 3.0 * values[n] * (k * rows[n].1).cos(),
            1 => -8.0 / 3.0 * values[n] * (k * rows[n].1).sin(),
            power => ((rows[n].0 - first) / (last - first)).powi(power as i32 - 2),
        })
    };
    // The periastron advances by about 3/r of a turn in each.
    let expected = (1.0 - 6.0 / (binary.separation + 1.0)).max(0.1).sqrt();
    let k = maximum(0.85 * expected..1.15 * expected, 0.01, |k| -fit(k).1);
    let (cosine, sine) = (fit(k).0[0], fit(k).0[1]);

    // Too much angular momentum L moves the circular orbit out by δL/L′, and too little infall starts the wobble outwards.
    let slope = |value: fn(&Binary) -> f64| {
        let at = |step: f64| value(&Binary { separation: binary.separation + step, ..*binary }).ln();
        (at(1e-3) - at(-1e-3)) / 2e-3
    };
    let momentum_slope = slope(|binary| binary.separation * binary.tangential_momentum());
    let stiffness = momentum_slope - slope(Binary::frequency);
    Some(Eccentricity {
        eccentricity: 0.5 * cosine.hypot(sine),
        orbits,
        tangential_momentum: tangential * (1.0 - cosine * momentum_slope / stiffness),
        radial_momentum: radial - sine * k * binary.frequency() / (stiffness * binary.mobility()),
    })
}
