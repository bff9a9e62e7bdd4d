//! From a run's ψ₄ and tracks to its waveform, its kick and its eccentricity, each with what limits it.
//!
//! | Module | Holds |
//! |---|---|
//! | `output` | what a run has written, read back |
//! | `series` | functions of time: interpolation, integration, fits and overlaps |
//! | `infinity` | extrapolation, the strain, and what the waves carry off |
//! | `eccentricity` | the orbit's wobble, and the momenta that would remove it |
//! | `converge` | runs at several resolutions |

mod converge;
mod eccentricity;
mod infinity;
mod output;
mod series;

use std::f64::consts::TAU;

pub use converge::{Comparison, Convergence, converge};
pub use eccentricity::{Eccentricity, eccentricity};
pub(crate) use infinity::labels;
pub use infinity::{Radiated, Waveform, corrected, extrapolated, mode_index};
use job::{Error, Result};
pub use output::{RunFolder, Sphere};
use serde::Serialize;
pub use series::Series;

use crate::initial::Puncture;
use crate::run::Start;
use crate::setup::forecast::nearest_binary;
use crate::vector::{Vector, distance, dot, length, minus, scaled, unit};

/// The speed of light in km/s.
const LIGHT: f64 = 299_792.458;

/// A mode counts as resolved if its ringing has this many points in a wavelength at the outermost sphere.
const POINTS_PER_WAVELENGTH: f64 = 6.0;

/// The remnant's modes ring at about this times l over the mass.
const RINGING_PER_DEGREE: f64 = 0.27;

/// How ψ₄ is turned into a waveform. The defaults suit the run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The degree of a fit in 1/R to all the spheres. The default is perturbation theory on the outermost.
    pub degree: Option<usize>,
    /// The strain's cutoff frequency for |m| = 2. The default is ¾ of the waves' first frequency.
    pub cutoff: Option<f64>,
}

/// A result, and how much it moves with each of the choices behind it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    /// The result.
    pub value: f64,
    /// The change when the extrapolation takes the innermost sphere for the outermost, or a fit has one degree less.
    pub extrapolation_error: Option<f64>,
    /// The change with a cutoff a quarter lower.
    pub cutoff_error: f64,
}

/// What limits a waveform.
#[derive(Clone, Debug, Serialize)]
pub struct Limits {
    /// The degree of the fit in 1/R, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub degree: Option<usize>,
    /// The change in the main mode of ψ₄ with the poorer extrapolation, over its size, in the root mean square.
    pub extrapolation_error: Option<f64>,
    /// The cutoff frequency for |m| = 2.
    pub cutoff: f64,
    /// The highest l whose ringing has six points in a wavelength at the outermost sphere.
    pub resolved_l: i32,
    /// The share of the energy in higher modes than that.
    pub unresolved_energy: f64,
    /// When light from the boundary first reaches the outermost sphere.
    pub boundary_arrival: f64,
    /// When the first waves come back to it from there.
    pub reflection_arrival: f64,
    /// The main mode at the end over its peak. The totals are complete only if this is small.
    pub last_amplitude: f64,
}

/// What a run's waves show.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The energy that was radiated.
    pub energy: Estimate,
    /// The size of the angular momentum that was radiated.
    pub angular_momentum: Estimate,
    /// The speed of the remnant, in km/s.
    pub kick: Estimate,
    /// The angular momentum as a vector.
    pub angular_momentum_vector: Vector,
    /// The kick as a vector.
    pub kick_vector: Vector,
    /// The (l, m) of the main mode of ψ₄: the loudest with l = 2 and m ≥ 0.
    pub main_mode: (i32, i32),
    /// The retarded time of its peak.
    pub peak_time: f64,
    /// Its size there, times the distance.
    pub peak_amplitude: f64,
    /// The real and imaginary frequency of the main mode on the outermost sphere, from 20 to 50 masses after its peak.
    pub ringdown: Option<[f64; 2]>,
    /// The orbit's eccentricity, if there are enough orbits.
    pub orbit: Option<Eccentricity>,
    /// What limits all this.
    pub limits: Limits,
}

fn usual_cutoff(start: &Start, duration: f64) -> f64 {
    (1.5 * start.orbital_frequency).max(TAU / duration)
}

/// The eccentricity of a run with two holes, if it has enough orbits.
pub fn orbit(run: &RunFolder) -> Result<Option<Eccentricity>> {
    let holes: Vec<Puncture> = run.start.holes.iter().map(|hole| hole.puncture()).collect();
    let (masses, mass): (Vec<f64>, f64) = (run.start.holes.iter().map(|hole| hole.mass).collect(), run.start.mass());
    let Some((binary, _)) = nearest_binary(&holes, &masses) else { return Ok(None) };
    let table = run.table("tracks.csv", 8)?;
    let between = |pair: &[f64], first: usize| [0, 1, 2].map(|i| pair[first + i] - pair[table.width + first + i]);
    let pairs = table.values.chunks_exact(2 * table.width);
    let orbit: Vec<_> =
        pairs.map(|pair| (pair[0] / mass, scaled(between(pair, 2), 1.0 / mass), between(pair, 5))).collect();
    let (outwards, momentum) =
        (unit(minus(holes[0].position, holes[1].position)), scaled(holes[0].momentum, 1.0 / mass));
    let radial = -dot(momentum, outwards);
    let found = eccentricity(&orbit, &binary, [distance(momentum, scaled(outwards, -radial)), radial]);
    Ok(found.map(|fit| Eccentricity {
        tangential_momentum: mass * fit.tangential_momentum,
        radial_momentum: mass * fit.radial_momentum,
        ..fit
    }))
}

/// The waveform of a run, and what it shows.
pub fn analyse(run: &RunFolder, options: Options) -> Result<(Waveform, Report)> {
    let (spheres, start, degree) = (run.spheres()?, &run.start, options.degree);
    let (mass, outermost) = (start.adm_mass, spheres.last().expect("a table has a sphere"));
    let (main_order, main) = (outermost.main_order(), mode_index(2, outermost.main_order()));
    if let Some(degree) = degree.filter(|&degree| degree >= spheres.len()) {
        return Err(Error::input(format!("degree {degree} needs more spheres than the run's {}", spheres.len())));
    }
    let duration = outermost.modes[0].span().end - infinity::areal_and_tortoise(outermost.radius, mass).1;
    if duration < 10.0 * outermost.modes[0].step.max(mass) {
        let message = format!("the waves have not yet passed the sphere of radius {}", outermost.radius);
        return Err(Error::input(message).fix("let the run go on for longer"));
    }
    let cutoff = options.cutoff.unwrap_or(usual_cutoff(start, duration));
    let build = |spheres: &[Sphere], degree: Option<usize>, cutoff: f64| {
        let psi4 = degree.map_or_else(
            || corrected(&spheres[spheres.len() - 1], mass, cutoff),
            |degree| extrapolated(spheres, mass, degree),
        );
        Waveform::new(psi4, cutoff, mass)
    };
    let waveform = build(&spheres, degree, cutoff);
    let simpler = match degree {
        None => (spheres.len() > 1).then(|| build(&spheres[..1], None, cutoff)),
        Some(degree) => degree.checked_sub(1).map(|lower| build(&spheres, Some(lower), cutoff)),
    };
    let (radiated, deeper) = (waveform.radiated(), build(&spheres, degree, 0.75 * cutoff).radiated());
    let lower = simpler.as_ref().map(Waveform::radiated);
    let estimate = |vector: &dyn Fn(&Radiated) -> Vector| Estimate {
        value: length(vector(&radiated)),
        extrapolation_error: lower.map(|lower| distance(vector(&lower), vector(&radiated))),
        cutoff_error: distance(vector(&deeper), vector(&radiated)),
    };
    let kick = |radiated: &Radiated| scaled(radiated.momentum, -LIGHT / (mass - radiated.energy));

    let (psi4, near) = (&waveform.psi4[main], &outermost.modes[main]);
    let (peak_time, peak_amplitude) = (psi4.peak(), psi4.at(psi4.peak()).norm());
    let difference = |simpler: Waveform| {
        let other = |n: usize| simpler.psi4[main].at(psi4.time(n));
        let squares =
            psi4.values.iter().enumerate().map(|(n, value)| [(value - other(n)).norm_sqr(), value.norm_sqr()]);
        let [apart, whole] = squares.fold([0.0; 2], |sums, terms| [sums[0] + terms[0], sums[1] + terms[1]]);
        (apart / whole).sqrt()
    };
    let resolved_l = (TAU * mass / (POINTS_PER_WAVELENGTH * RINGING_PER_DEGREE * start.wave_spacing)) as i32;
    let unresolved = labels(waveform.psi4.len()).zip(waveform.energies()).filter(|((l, _), _)| *l > resolved_l);
    let report = Report {
        energy: estimate(&|radiated| [radiated.energy, 0.0, 0.0]),
        angular_momentum: estimate(&|radiated| radiated.angular_momentum),
        kick: estimate(&kick),
        angular_momentum_vector: radiated.angular_momentum,
        kick_vector: kick(&radiated),
        main_mode: (2, main_order),
        peak_time,
        peak_amplitude,
        ringdown: near.ringing(near.peak() + 20.0 * mass..near.peak() + 50.0 * mass).map(|omega| [omega.re, omega.im]),
        orbit: orbit(run)?,
        limits: Limits {
            degree,
            extrapolation_error: simpler.map(difference),
            cutoff,
            resolved_l,
            unresolved_energy: unresolved.fold(0.0, |sum, (_, energy)| sum + energy) / radiated.energy,
            boundary_arrival: start.boundary - outermost.radius,
            reflection_arrival: 2.0 * start.boundary - outermost.radius,
            last_amplitude: psi4.at(psi4.span().end).norm() / peak_amplitude,
        },
    };
    Ok((waveform, report))
}

impl Waveform {
    /// Writes the strain as a table: the retarded time, and the real and imaginary part of each mode.
    pub fn write_table(&self, path: &std::path::Path) -> Result<()> {
        let columns: Vec<String> =
            std::iter::once("time".into()).chain(crate::run::mode_columns(labels(self.strain.len()))).collect();
        let mut table = job::Table::create(path, &columns)?;
        for n in 0..self.strain[0].values.len() {
            table.row((self.strain[0].time(n), self.strain.iter().map(|mode| mode.values[n]).collect::<Vec<_>>()))?;
        }
        table.flush()
    }
}
