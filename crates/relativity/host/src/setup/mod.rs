//! From settings to initial data, levels, a scheme and time steps. Each function fills in the defaults that it uses.
//!
//! | Module | Holds |
//! |---|---|
//! | `spacetime` | the holes or the wave |
//! | `forecast` | what the holes are likely to do |
//! | `planner` | levels that are made for them |
//! | `grid` | levels from `[grid]`, and whether they hold what they must |
//! | `standalone` | initial data and evolutions without a run's folder |

pub(crate) mod forecast;
pub(crate) mod grid;
mod planner;
mod spacetime;
mod standalone;

use job::number::{Count, NonNegative, Positive, steps_to_cover};
use job::{Result, RunFile};
pub(crate) use spacetime::Spacetime;

use crate::evolution::{Design, Tracks};
use crate::initial::Punctures;
use crate::mesh::{Grid, Refinement};
use crate::scheme::Scheme;
use crate::settings::{End, Settings};

/// RK4 is stable up to about these Courant factors at orders 4, 6 and 8, at the speed √2 of 1+log slicing.
const LARGEST_COURANT: [f64; 3] = [0.5, 0.47, 0.45];

/// A run to the ringdown goes on for this many masses after the peak has reached the outermost sphere.
pub(crate) const RINGING: f64 = 90.0;

/// A run, as far as it can be known before it starts.
pub(crate) struct Plan {
    pub spacetime: Spacetime,
    pub design: Design,
    pub tracks: Tracks,
    /// The coarsest steps, or the most of them for a run to the ringdown.
    pub steps: u64,
    pub ends_at_ringdown: bool,
    /// How long the run is likely to last.
    pub duration: f64,
    /// The radii of the spheres, in rising order.
    pub radii: Vec<f64>,
}

fn scheme(file: &RunFile, settings: &mut Settings, mass: Option<f64>) -> Result<Scheme> {
    let given = &mut settings.evolution;
    let usual = if mass.is_some() { Scheme::moving_punctures(given.order) } else { Scheme::harmonic(given.order) };
    let (mass, or) = (mass.unwrap_or(1.0), |given: &mut Option<NonNegative>, usual: f64| {
        given.get_or_insert(NonNegative::of(usual)).get()
    });
    let scheme = Scheme {
        formulation: given.formulation,
        kappa: or(&mut given.kappa, usual.kappa / mass),
        order: given.order,
        dissipation: or(&mut given.dissipation, usual.dissipation),
        edges: given.edges,
        slicing: *given.slicing.get_or_insert(usual.slicing),
        slow_start: or(&mut given.slow_start, usual.slow_start * mass),
        shift: *given.shift.get_or_insert(usual.shift),
        eta: or(&mut given.eta, usual.eta / mass),
        eta_at_holes: or(&mut given.eta_at_holes, usual.eta_at_holes),
    };
    if scheme.dissipation > 1.0 {
        return Err(file.error("evolution.dissipation", "a dissipation above 1 is unstable"));
    }
    Ok(scheme)
}

/// Adds the time steps to levels and a scheme.
fn design(
    file: &RunFile,
    settings: &mut Settings,
    (grid, refinement): (Grid, Refinement),
    scheme: Scheme,
    mass: Option<f64>,
) -> Result<Design> {
    let time = &mut settings.time;
    let courant = time.courant.get_or_insert(Positive::of(if mass.is_some() { 0.45 } else { 0.25 })).get();
    let largest = LARGEST_COURANT[usize::from(scheme.order) / 2 - 2];
    if courant > largest {
        return Err(file.error("time.courant", format!("a Courant factor above {largest} is unstable at this order")));
    }
    let resolution = settings.grid.resolution.map_or(1.0, Positive::get);
    let usual = || {
        let longest = mass.map_or(f64::INFINITY, |mass| 0.75 * mass.min(1.0 / scheme.eta) / resolution);
        let step = courant * grid.spacing / (courant * grid.spacing / longest).log2().ceil().max(0.0).exp2();
        match time.end {
            Some(End::At(end)) if end.get() > 0.0 => end.get() / steps_to_cover(end.get(), step) as f64,
            _ => step,
        }
    };
    let step = time.step.insert(time.step.unwrap_or_else(|| Positive::of(usual() * resolution))).get() / resolution;
    if step > courant * grid.spacing * (1.0 + 1e-9) {
        return Err(file.error("time.step", format!("the step must be at most {courant} times the coarsest spacing")));
    }
    Ok(Design { grid, refinement, scheme, step, courant })
}

fn check_damping(file: &RunFile, &Design { scheme, step, .. }: &Design) -> Result<()> {
    let damping = [("eta", scheme.eta), ("kappa", 2.0 * scheme.kappa), ("slow_start", scheme.restraint(0.0))];
    if let Some((key, _)) = damping.into_iter().find(|(_, rate)| rate * step > 2.0) {
        let message = format!("this `{key}` damps too fast for the coarsest time step, {step:.4}");
        return Err(file.error(&format!("evolution.{key}"), message).fix("set a shorter `time.step`"));
    }
    Ok(())
}

/// The radii in rising order. By default there are six, evenly spaced in 1/r, if the waves will reach them.
fn radii(file: &RunFile, settings: &mut Settings, tracks: &Tracks) -> Result<Vec<f64>> {
    let nearest = (40.0 * tracks.mass()).max(4.0 * tracks.separation());
    let is_reached = match settings.time.end {
        Some(End::At(end)) => end.get() > nearest,
        Some(End::After(_)) => true,
        None => settings.time.steps.is_some_and(|Count(steps)| steps > 80),
    };
    let room = settings.grid.points.zip(settings.grid.spacing).map_or(f64::INFINITY, |(points, spacing)| {
        0.45 * points.into_iter().min().map_or(0.0, |Count(n)| n as f64) * spacing.get()
    });
    // Three digits keep the names of the spheres short.
    let rounded = |radius: f64| format!("{radius:.2e}").parse::<f64>().unwrap_or(radius);
    let usual = (0..6)
        .map(|n| rounded(nearest / (1.0 - 0.1 * f64::from(n))))
        .filter(|&radius| is_reached && (1e-2..room).contains(&radius));
    let given = settings.waves.radii.get_or_insert_with(|| usual.map(Positive::of).collect());
    let mut radii: Vec<f64> = given.iter().map(|radius| radius.get()).collect();
    radii.sort_by(f64::total_cmp);
    if radii.windows(2).any(|pair| format!("{:.2}", pair[0]) == format!("{:.2}", pair[1])) {
        return Err(file.error("waves.radii", "two radii are the same to two decimals"));
    }
    let holes_reach =
        tracks.holes.iter().map(|hole| crate::vector::length(hole.position) + hole.mass).fold(0.0, f64::max);
    if radii.first().is_some_and(|&radius| radius <= holes_reach) {
        return Err(
            file.error("waves.radii", format!("a sphere must enclose the holes, which reach to {holes_reach:.3}"))
        );
    }
    if !(2..=16).contains(&settings.waves.l_max.get_or_insert(Count(8)).0) {
        return Err(file.error("waves.l_max", "`l_max` must be from 2 to 16"));
    }
    Ok(radii)
}

/// The design for holes. With no grid given, it is the cheapest of the planner's at resolution 1.
fn around_holes(
    file: &RunFile,
    settings: &mut Settings,
    holes: &Punctures,
    radii: &[f64],
    duration: f64,
) -> Result<Design> {
    let mass = Some(holes.masses.iter().sum());
    let scheme = scheme(file, settings, mass)?;
    let build = |settings: &mut Settings| {
        let levels = grid::levels(
            file,
            &mut settings.grid,
            &spacetime::tracks(holes).positions(),
            holes.mirrors(),
            scheme.halo(),
        )?;
        design(file, settings, levels, scheme, mass)
    };
    if settings.grid.points.is_none() && settings.grid.spacing.is_none() && settings.grid.levels.is_empty() {
        let mut costs = vec![];
        for grid in planner::candidates(holes, radii.last().copied(), duration) {
            let mut trial = Settings { grid, ..settings.clone() };
            let cost = forecast::updates(&build(&mut trial)?, holes, duration.max(1e-9));
            costs.push((cost, trial.grid));
        }
        let (_, best) = costs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("every hole has a ladder");
        (settings.grid.points, settings.grid.spacing, settings.grid.levels) = (best.points, best.spacing, best.levels);
    }
    build(settings)
}

pub(crate) fn plan(file: &RunFile, settings: &mut Settings) -> Result<Plan> {
    if [!settings.holes.is_empty(), settings.binary.is_some(), settings.initial.is_some()]
        .into_iter()
        .filter(|&is| is)
        .count()
        != 1
    {
        return Err(file.error("initial", "a run needs [[hole]] tables, [binary] or [initial], and only one of them"));
    }
    if settings.time.end.is_some() == settings.time.steps.is_some() {
        return Err(file.error("time", "[time] needs `end` or `steps`, and not both"));
    }
    let holes = if settings.initial.is_none() { Some(spacetime::holes(file, settings)?) } else { None };
    let tracks = holes.as_ref().map(spacetime::tracks).unwrap_or_default();
    let radii = radii(file, settings, &tracks)?;
    let (end, steps) = (settings.time.end, settings.time.steps.map_or(0, |Count(steps)| steps as u64));
    let mut duration = match (end, &holes) {
        (Some(End::At(end)), _) => end.get(),
        (Some(End::After(_)), Some(holes)) => {
            forecast::merger_time(holes) + radii.last().unwrap_or(&0.0) + RINGING * tracks.mass()
        }
        (Some(End::After(_)), None) => return Err(file.error("time.end", "a wave has no ringdown")),
        (None, _) => 0.75 * tracks.mass() * steps as f64,
    };
    let (design, spacetime) = match holes {
        Some(holes) => (
            around_holes(file, settings, &holes, &radii, duration)?,
            Spacetime::Holes(holes.into(), settings.evolution.initial_lapse),
        ),
        None => {
            let scheme = scheme(file, settings, None)?;
            let initial = settings.initial.as_mut().expect("a run with no hole has a wave");
            let modes = *initial.modes.get_or_insert([1, 0, 0]);
            let points = settings.grid.points.get_or_insert(modes.map(|n| Count(if n == 0 { 1 } else { 64 })));
            settings.grid.spacing.get_or_insert(Positive::of(1.0 / points[0].0.max(1) as f64));
            let levels = grid::levels(file, &mut settings.grid, &[], [false; 3], scheme.halo())?;
            let wave = spacetime::wave(file, initial, &levels.0)?;
            (design(file, settings, levels, scheme, None)?, wave)
        }
    };
    grid::check(file, &design, &tracks, &radii)?;
    check_damping(file, &design)?;
    let steps = match end {
        Some(End::At(end)) => steps_to_cover(end.get(), design.step),
        // Holes that have not merged by then are not on the orbit that they seemed to be on.
        Some(End::After(_)) => steps_to_cover(4.0 * duration, design.step),
        None => {
            duration = steps as f64 * design.step;
            steps
        }
    };
    Ok(Plan { spacetime, design, tracks, steps, ends_at_ringdown: matches!(end, Some(End::After(_))), duration, radii })
}
