//! From settings to initial data.

use job::number::{Finite, Positive};
use job::{Result, RunFile};

use crate::evolution::Tracks;
use crate::initial::{Adm, Binary, Lapse, Mass, Puncture, Punctures, Wave};
use crate::mesh::Grid;
use crate::settings::{self, Initial, Model, Settings};
use crate::vector::{Vector, length};

/// The largest mass ratio of `[binary]`. The initial data's masses are good to 1e-5 up to here.
const LARGEST_RATIO: f64 = 1e4;

/// Bowen and York's holes cannot spin faster, however small their bare mass.
const FASTEST_SPIN: f64 = 0.92;

/// What is evolved.
pub(crate) enum Spacetime {
    Holes(Box<Punctures>, Lapse),
    Wave(Model, Wave),
}

impl Spacetime {
    /// The slice at time 0, or for a wave at any time.
    pub fn at(&self, x: Vector, time: f64) -> Adm {
        match self {
            Self::Holes(holes, lapse) => holes.at(x, *lapse),
            Self::Wave(Model::GaugeWave, wave) => wave.gauge(x, time),
            Self::Wave(Model::LinearWave, wave) => wave.linear(x, time),
        }
    }

    pub fn holes(&self) -> Option<&Punctures> {
        if let Self::Holes(holes, _) = self { Some(holes) } else { None }
    }
}

/// The punctures at time 0.
pub(crate) fn tracks(holes: &Punctures) -> Tracks {
    Tracks::new(holes.masses.iter().zip(&holes.holes).map(|(&mass, hole)| (mass, hole.position)))
}

fn vector(given: Option<[Finite; 3]>) -> Vector {
    given.map_or([0.0; 3], |vector| vector.map(Finite::get))
}

fn binary(file: &RunFile, given: &mut settings::Binary) -> Result<Vec<Puncture>> {
    let ratio = given.mass_ratio.get_or_insert(Positive::of(1.0)).get();
    if !(1.0..=LARGEST_RATIO).contains(&ratio) {
        let message = format!("the mass ratio is the heavier mass over the lighter, from 1 to {LARGEST_RATIO}");
        return Err(file.error("binary.mass_ratio", message));
    }
    let (separation, spins) = (given.separation.get(), [vector(given.spin1), vector(given.spin2)]);
    if let Some(n) = spins.iter().position(|&spin| length(spin) > FASTEST_SPIN) {
        let message = format!("Bowen and York's holes cannot have a spin above {FASTEST_SPIN}");
        return Err(file.error(&format!("binary.spin{}", n + 1), message));
    }
    if separation < Binary::NEAREST && given.tangential_momentum.and(given.radial_momentum).is_none() {
        let message = format!("there is no circular orbit at a separation below {}", Binary::NEAREST);
        return Err(file.error("binary.separation", message).fix("give `tangential_momentum` and `radial_momentum`"));
    }
    let binary = Binary { masses: [ratio / (1.0 + ratio), 1.0 / (1.0 + ratio)], separation, spins };
    let tangential = given.tangential_momentum.get_or_insert_with(|| Finite::of(binary.tangential_momentum())).get();
    let radial = given.radial_momentum.get_or_insert_with(|| Finite::of(binary.radial_momentum())).get();
    Ok(binary.punctures(tangential, radial).into())
}

fn listed(file: &RunFile, holes: &[settings::Hole]) -> Result<Vec<Puncture>> {
    let mut punctures: Vec<Puncture> = vec![];
    for (n, hole) in holes.iter().enumerate() {
        let error = |key: &str, message: &str| file.error(&format!("hole.{n}.{key}"), message);
        let mass = match (hole.bare_mass, hole.mass) {
            (Some(bare), None) => Mass::Bare(bare.get()),
            (None, Some(own)) => Mass::Own(own.get()),
            _ => return Err(error("mass", "a hole needs `bare_mass` or `mass`, and not both")),
        };
        let [position, momentum, spin] = [Some(hole.position), hole.momentum, hole.spin].map(vector);
        if punctures.iter().any(|other| other.position == position) {
            return Err(error("position", "two holes are at the same place"));
        }
        if matches!(mass, Mass::Own(mass) if length(spin) > FASTEST_SPIN * mass * mass) {
            let message = format!(
                "`spin` is the angular momentum, which cannot exceed {FASTEST_SPIN} times the square of the mass"
            );
            return Err(error("spin", &message));
        }
        punctures.push(Puncture { mass, position, momentum, spin });
    }
    Ok(punctures)
}

/// The holes of `[[hole]]` or `[binary]`, with their constraint solved.
pub(super) fn holes(file: &RunFile, settings: &mut Settings) -> Result<Punctures> {
    let (key, punctures) = match &mut settings.binary {
        Some(given) => ("binary", binary(file, given)?),
        None => ("hole", listed(file, &settings.holes)?),
    };
    Punctures::new(&punctures).map_err(|error| file.locate(key, error))
}

/// The wave of `[initial]`.
pub(super) fn wave(file: &RunFile, initial: &mut Initial, grid: &Grid) -> Result<Spacetime> {
    let modes = initial.modes.unwrap_or_default();
    if modes == [0; 3] || (0..3).any(|i| 4 * modes[i].unsigned_abs() as usize > grid.points[i]) {
        let message = "a wave needs a mode that is not zero, and at least 4 points in each wavelength";
        return Err(file.error("initial.modes", message));
    }
    let usual = if initial.model == Model::GaugeWave { 0.01 } else { 1e-8 };
    let amplitude = initial.amplitude.get_or_insert(Finite::of(usual)).get();
    if amplitude.abs() >= 1.0 {
        return Err(file.error("initial.amplitude", "the amplitude must be below 1, or the metric is singular"));
    }
    let frequency = [0, 1, 2].map(|i| f64::from(modes[i]) / (grid.points[i] as f64 * grid.spacing));
    Ok(Spacetime::Wave(initial.model, Wave { amplitude, frequency }))
}
