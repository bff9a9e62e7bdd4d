//! From settings to initial data, a grid, a scheme and time steps. Each function fills in the defaults that it uses.

use job::number::{Count, Finite, NonNegative, Positive, steps_to_cover};
use job::{Result, RunFile};

use crate::initial::{Adm, Puncture, Wave, brill_lindquist, mass_enhancement};
use crate::mesh::{Boundary, Grid};
use crate::scheme::Scheme;
use crate::settings::{Hole, Model, Settings};

/// The most points of a grid: their variables would fill 800 TB.
const MOST_POINTS: f64 = 1e12;

/// RK4 is stable up to about this Courant factor at the speed √2 of 1+log slicing.
const LARGEST_COURANT: f64 = 0.5;

/// A hole needs a spacing of no more than this share of its mass, which puts four points across its horizon.
const COARSEST: f64 = 0.25;

/// What is evolved.
pub(crate) enum Spacetime {
    Holes(Vec<Puncture>),
    Wave(Model, Wave),
}

impl Spacetime {
    /// The slice at time 0, or for a wave at any time.
    pub fn at(&self, x: [f64; 3], time: f64) -> Adm {
        match self {
            Self::Holes(holes) => brill_lindquist(holes, x),
            Self::Wave(Model::GaugeWave, wave) => wave.gauge(x, time),
            Self::Wave(Model::LinearWave, wave) => wave.linear(x, time),
        }
    }

    pub fn adm_mass(&self) -> Option<f64> {
        if let Self::Holes(holes) = self { Some(holes.iter().map(|hole| hole.bare_mass).sum()) } else { None }
    }
}

pub(crate) fn spacetime_and_grid(file: &RunFile, settings: &mut Settings) -> Result<(Spacetime, Grid)> {
    let Settings { holes, initial, grid: given, .. } = settings;
    if holes.is_empty() == initial.is_none() {
        return Err(file.error("initial", "a run needs either [[hole]] tables or [initial], and not both"));
    }
    if let Some(initial) = initial {
        let modes = *initial.modes.get_or_insert([1, 0, 0]);
        let points = given.points.get_or_insert(modes.map(|n| Count(if n == 0 { 1 } else { 64 })));
        given.spacing.get_or_insert(Positive::of(1.0 / points[0].0.max(1) as f64));
    }
    let (Some(points), Some(spacing)) = (given.points, given.spacing) else {
        return Err(file
            .error("grid", "holes need a grid")
            .fix("set points = [96, 96, 96] and spacing = 0.125 in [grid], say"));
    };
    let resolution = given.resolution.get_or_insert(Positive::of(1.0)).get();
    let boundary =
        *given.boundary.get_or_insert(if initial.is_some() { Boundary::Periodic } else { Boundary::Radiative });
    let scaled = points.map(|Count(n)| if n == 1 { 1.0 } else { n as f64 * resolution });
    if scaled.iter().any(|n| (n - n.round()).abs() > 1e-9) {
        return Err(file.error("grid.resolution", format!("this makes {scaled:?} points, which are not whole numbers")));
    }
    if !(1.0..=MOST_POINTS).contains(&scaled.iter().product()) {
        return Err(file.error("grid.points", format!("a grid must have from 1 to {MOST_POINTS:e} points")));
    }
    let grid = Grid::new(scaled.map(|n| n.round() as usize), spacing.get() / resolution, boundary);
    if initial.is_some() != (boundary == Boundary::Periodic) {
        return Err(
            file.error("grid.boundary", "a plane wave needs a periodic boundary, and holes need a radiative one")
        );
    }

    let Some(initial) = initial else { return Ok((Spacetime::Holes(punctures(file, holes, &grid)?), grid)) };
    let modes = initial.modes.unwrap_or_default();
    if modes == [0; 3] || (0..3).any(|i| 4 * modes[i].unsigned_abs() as usize > grid.points[i]) {
        return Err(file
            .error("initial.modes", "a wave needs a mode that is not zero, and at least 4 points in each wavelength"));
    }
    let usual = if initial.model == Model::GaugeWave { 0.01 } else { 1e-8 };
    let amplitude = initial.amplitude.get_or_insert(Finite::of(usual)).get();
    if amplitude.abs() >= 1.0 {
        return Err(file.error("initial.amplitude", "the amplitude must be below 1, or the metric is singular"));
    }
    let frequency = [0, 1, 2].map(|i| f64::from(modes[i]) / (grid.points[i] as f64 * grid.spacing));
    Ok((Spacetime::Wave(initial.model, Wave { amplitude, frequency }), grid))
}

fn punctures(file: &RunFile, holes: &[Hole], grid: &Grid) -> Result<Vec<Puncture>> {
    let mut punctures: Vec<Puncture> = vec![];
    for (n, hole) in holes.iter().enumerate() {
        let error = |key: &str, message: String| file.error(&format!("hole.{n}.{key}"), message);
        for (key, vector) in [("momentum", hole.momentum), ("spin", hole.spin)] {
            if vector.is_some_and(|vector| vector.iter().any(|x| x.get() != 0.0)) {
                return Err(error(
                    key,
                    format!("`{key}` must be zero: the initial data is Brill-Lindquist's, for holes at rest"),
                ));
            }
        }
        let mass = hole
            .bare_mass
            .xor(hole.mass)
            .ok_or_else(|| error("mass", "a hole needs `bare_mass` or `mass`, and not both".into()))?
            .get();
        let position = hole.position.map(Finite::get);
        if (0..3).any(|i| position[i].abs() + mass > 0.5 * grid.points[i] as f64 * grid.spacing) {
            return Err(error("position", "the hole does not fit in the grid, which is centred on the origin".into())
                .fix("use more points"));
        }
        if punctures.iter().any(|other| other.position == position) {
            return Err(error("position", "two holes are at the same place".into()));
        }
        if grid.spacing > COARSEST * mass {
            let message = format!("a spacing of {} does not resolve a hole of mass {mass}", grid.spacing);
            return Err(file.error("grid.spacing", message).fix(format!("use {} or less", COARSEST * mass)));
        }
        punctures.push(Puncture { bare_mass: mass, position });
    }
    // Each hole's mass grows with the others' bare masses. Solving for one after the other converges.
    for _ in 0..10_000 {
        for (n, mass) in holes.iter().enumerate().filter_map(|(n, hole)| Some((n, hole.mass?))) {
            punctures[n].bare_mass = mass.get() / mass_enhancement(&punctures, n);
        }
    }
    Ok(punctures)
}

pub(crate) fn scheme(file: &RunFile, settings: &mut Settings, spacetime: &Spacetime) -> Result<Scheme> {
    let given = &mut settings.evolution;
    let usual = match spacetime.adm_mass() {
        Some(mass) => Scheme { eta: 1.0 / mass, ..Scheme::moving_punctures(given.order) },
        None => Scheme::harmonic(given.order),
    };
    let scheme = Scheme {
        order: given.order,
        dissipation: given.dissipation.get_or_insert(NonNegative::of(usual.dissipation)).get(),
        slicing: *given.slicing.get_or_insert(usual.slicing),
        shift: *given.shift.get_or_insert(usual.shift),
        eta: given.eta.get_or_insert(NonNegative::of(usual.eta)).get(),
    };
    if scheme.dissipation > 1.0 {
        return Err(file.error("evolution.dissipation", "a dissipation above 1 is unstable"));
    }
    Ok(scheme)
}

/// The number of steps and the time at their end.
pub(crate) fn steps(file: &RunFile, settings: &mut Settings, grid: &Grid, scheme: &Scheme) -> Result<(u64, f64)> {
    let time = &mut settings.time;
    let courant = time.courant.get_or_insert(Positive::of(0.25)).get();
    if courant > LARGEST_COURANT {
        return Err(file.error("time.courant", format!("a Courant factor above {LARGEST_COURANT} is unstable")));
    }
    let step = courant * grid.spacing;
    if scheme.eta * step > 2.0 {
        return Err(
            file.error("evolution.eta", format!("a damping above {} is unstable at this time step", 2.0 / step))
        );
    }
    match (time.end, time.steps) {
        (Some(end), None) => Ok((steps_to_cover(end.get(), step), end.get())),
        (None, Some(Count(steps))) => Ok((steps as u64, steps as f64 * step)),
        _ => Err(file.error("time", "[time] needs `end` or `steps`, and not both")),
    }
}
