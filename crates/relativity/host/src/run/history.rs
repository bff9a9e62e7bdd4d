//! All that a run has measured, and the tables in which it is written as it comes.

use job::{Folder, Result, Table};
use serde::{Deserialize, Serialize};

use crate::evolution::{Norms, Track};
use crate::initial::{Mass, Puncture, Punctures};
use crate::measure::harmonics::modes;
use crate::measure::{Horizon, Reading};
use crate::vector::{Vector, length};

/// A hole at the start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FirstHole {
    /// The ADM mass at its far end.
    pub mass: f64,
    /// The m in ψ.
    pub bare_mass: f64,
    /// Where it is.
    pub position: Vector,
    /// Its momentum.
    pub momentum: Vector,
    /// Its angular momentum.
    pub spin: Vector,
}

impl FirstHole {
    /// The hole as initial data.
    pub fn puncture(&self) -> Puncture {
        Puncture { mass: Mass::Bare(self.bare_mass), position: self.position, momentum: self.momentum, spin: self.spin }
    }
}

/// What is known of a run with holes before it starts. This is `initial.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// The ADM mass.
    pub adm_mass: f64,
    /// The ADM angular momentum.
    pub adm_angular_momentum: Vector,
    /// The holes.
    pub holes: Vec<FirstHole>,
    /// The angular frequency that a binary is expected to have at first, and 0 for other holes.
    pub orbital_frequency: f64,
    /// The finest spacing.
    pub finest_spacing: f64,
    /// The spacing at the outermost sphere.
    pub wave_spacing: f64,
    /// The distance from the origin to the boundary.
    pub boundary: f64,
}

impl Start {
    pub(super) fn holes_of(holes: &Punctures) -> Vec<FirstHole> {
        let first = |(n, hole): (usize, &Puncture)| FirstHole {
            mass: holes.masses[n],
            bare_mass: holes.bare_masses[n],
            position: hole.position,
            momentum: hole.momentum,
            spin: hole.spin,
        };
        holes.holes.iter().enumerate().map(first).collect()
    }

    /// Whether the holes are those of `other`, but for rounding.
    pub fn has_holes_of(&self, other: &Self) -> bool {
        let numbers = |start: &Self| -> Vec<f64> {
            start
                .holes
                .iter()
                .flat_map(|hole| [[hole.mass; 3], hole.position, hole.momentum, hole.spin].concat())
                .collect()
        };
        let is_near = |(a, b): (f64, f64)| (a - b).abs() < 1e-6 * self.mass();
        self.holes.len() == other.holes.len() && numbers(self).into_iter().zip(numbers(other)).all(is_near)
    }

    /// The sum of the holes' masses.
    pub fn mass(&self) -> f64 {
        self.holes.iter().map(|hole| hole.mass).sum()
    }
}

/// What is measured after one step of the coarsest level.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// The steps taken.
    pub step: u64,
    /// The time.
    pub time: f64,
    /// The punctures.
    pub tracks: Vec<Track>,
    /// What is on each sphere.
    pub spheres: Vec<Reading>,
    /// The horizons that were found, with their numbers.
    pub horizons: Vec<(usize, Horizon)>,
    /// The constraints on each level, at some steps.
    pub constraints: Vec<Norms>,
}

impl Sample {
    /// The horizon with this number, if it was found.
    pub fn horizon(&self, number: usize) -> Option<&Horizon> {
        self.horizons.iter().find(|(n, _)| *n == number).map(|(_, horizon)| horizon)
    }

    /// The common horizon, if it was found.
    pub fn common_horizon(&self) -> Option<&Horizon> {
        self.horizon(self.tracks.len() + 1)
    }
}

/// The names of the columns that hold these modes.
pub(crate) fn mode_columns(modes: impl Iterator<Item = (i32, i32)>) -> impl Iterator<Item = String> {
    modes.flat_map(|(l, m)| ["re", "im"].map(|part| format!("{part}_{l}_{m}")))
}

/// The tables of a run. Those for which it has nothing are not made.
pub(super) struct Tables {
    constraints: Table,
    tracks: Option<Table>,
    horizons: Option<Table>,
    psi4: Option<Table>,
    adm: Option<Table>,
}

impl Tables {
    pub fn new(folder: &Folder, has_holes: bool, has_horizons: bool, l_max: Option<usize>) -> Result<Self> {
        let table = |is_wanted: bool, name: &str, columns: &str| {
            is_wanted.then(|| folder.table(name, &columns.split(' ').collect::<Vec<_>>())).transpose()
        };
        let psi4 = mode_columns(modes(2, l_max.unwrap_or(0) as i32)).collect::<Vec<_>>().join(" ");
        let constraints = "step time level volume hamiltonian momentum_x momentum_y momentum_z connection_x connection_y connection_z";
        let horizons = "time horizon mass spin irreducible_mass s_x s_y s_z x y z mean_radius lapse residual";
        Ok(Self {
            constraints: folder.table("constraints.csv", &constraints.split(' ').collect::<Vec<_>>())?,
            tracks: table(has_holes, "tracks.csv", "time hole x y z v_x v_y v_z")?,
            horizons: table(has_horizons, "horizons.csv", horizons)?,
            psi4: table(l_max.is_some(), "psi4.csv", &format!("time radius {psi4}"))?,
            adm: table(l_max.is_some(), "adm.csv", "time radius mass p_x p_y p_z j_x j_y j_z")?,
        })
    }

    pub fn add(&mut self, sample: &Sample, radii: &[f64]) -> Result<()> {
        let Sample { step, time, .. } = *sample;
        for (level, norms) in sample.constraints.iter().enumerate() {
            self.constraints.row((
                step,
                time,
                level,
                norms.volume,
                norms.hamiltonian,
                norms.momentum,
                norms.connection,
            ))?;
        }
        if let Some(table) = &mut self.tracks {
            (1..)
                .zip(&sample.tracks)
                .try_for_each(|(n, track)| table.row((time, n, track.position, track.velocity)))?;
        }
        if let Some(table) = &mut self.horizons {
            for (n, horizon) in &sample.horizons {
                let masses = [horizon.mass(), length(horizon.dimensionless_spin()), horizon.irreducible_mass()];
                table.row((
                    time,
                    n,
                    masses,
                    horizon.spin,
                    horizon.centroid,
                    horizon.radii[2],
                    horizon.lapse,
                    horizon.residual,
                ))?;
            }
        }
        if let (Some(psi4), Some(adm)) = (&mut self.psi4, &mut self.adm) {
            for (radius, reading) in radii.iter().zip(&sample.spheres) {
                psi4.row((time, radius, &reading.psi4))?;
                adm.row((time, radius, reading.mass, reading.momentum, reading.angular_momentum))?;
            }
        }
        let optional = [&mut self.tracks, &mut self.horizons, &mut self.psi4, &mut self.adm];
        optional.into_iter().flatten().chain([&mut self.constraints]).try_for_each(Table::flush)
    }
}
