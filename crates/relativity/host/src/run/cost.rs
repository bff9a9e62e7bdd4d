//! What a run will take.

use std::f64::consts::TAU;
use std::time::Instant;

use cluster::Cluster;
use job::{Needs, Result};
use serde::Serialize;

use super::Run;
use crate::FIELDS;
use crate::evolution::{Design, Evolution, Tracks};
use crate::initial::{Binary, Lapse, Punctures};
use crate::mesh::{Boundary, Grid, Refinement, Rung};
use crate::setup::{Plan, forecast};

/// The separation, in masses, whose period is taken for that of the last orbits. It is near the last stable one.
const LAST_ORBITS: f64 = 5.0;

/// The cost of a stretch of time.
#[derive(Serialize)]
pub(super) struct Cost {
    duration: f64,
    updates: f64,
    seconds: f64,
}

#[derive(Serialize)]
pub(super) struct Forecast {
    levels: usize,
    points: f64,
    #[serde(flatten)]
    whole: Cost,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_two_orbits: Option<Cost>,
}

impl Run {
    /// About how many updates the run takes.
    pub(super) fn updates(&self) -> f64 {
        let Plan { spacetime, design, tracks, duration, .. } = &self.plan;
        spacetime
            .holes()
            .map_or(design.demand(tracks).updates * duration, |holes| forecast::updates(design, holes, *duration))
    }

    pub(super) fn room(&self) -> Needs {
        let (Plan { design, tracks, duration, radii, .. }, output) = (&self.plan, &self.settings.output);
        let (demand, steps) = (design.demand(tracks), duration / design.step + 1.0);
        // A checkpoint passes through memory, and stands on the disk beside the one before.
        let state = 8.0 * FIELDS as f64 * demand.points;
        let modes = steps * (radii.len() * (self.l_max() + 1).pow(2)) as f64;
        let pictures = |interval: Option<job::number::Positive>| {
            interval.map_or(0.0, |interval| steps.min(duration / interval.get() + 2.0))
        };
        let slice = 24.0 * demand.levels as f64 * (2.0 * demand.points / demand.levels as f64).powf(2.0 / 3.0);
        Needs {
            memory: demand.bytes + state + 64.0 * modes,
            disk: 2.0 * state
                + 110.0 * modes
                + pictures(output.slices) * slice
                + pictures(output.volumes) * 0.5 * state,
        }
    }

    /// The seconds for an update on a few levels of usual size, with this run's scheme.
    fn pace(&self) -> Result<f64> {
        let side = if self.device.is_cpu() { 40 } else { 80 };
        let grid = Grid::new([2 * side; 3], 1.0, Boundary::Radiative).mirrored([true; 3]);
        let rung = |level: i32| Rung { fixed: [side as f64 * 0.5_f64.powi(level + 1); 3], ..Rung::default() };
        let refinement = Refinement((1..self.plan.design.refinement.0.len().min(2) as i32 + 1).map(rung).collect());
        let design = Design { refinement, ..Design::uniform(grid, self.plan.design.scheme) };
        let flat = Punctures::new(&[])?;
        let mut evolution = Evolution::new(&self.device, &Cluster::single(), design, Tracks::default(), |x| {
            flat.at(x, Lapse::Collapsed)
        })?;
        evolution.step()?;
        let (begun, before) = (Instant::now(), evolution.updates());
        while begun.elapsed().as_secs_f64() < 0.3 {
            evolution.step()?;
        }
        Ok(begun.elapsed().as_secs_f64() / (evolution.updates() - before) as f64)
    }

    pub(super) fn cost(&self) -> Result<Forecast> {
        let (Plan { spacetime, design, tracks, duration, .. }, pace) = (&self.plan, self.pace()?);
        let (demand, cost) =
            (design.demand(tracks), |duration: f64, updates: f64| Cost { duration, updates, seconds: pace * updates });
        let binary = spacetime.holes().and_then(|holes| forecast::nearest_binary(&holes.holes, &holes.masses));
        let last_two_orbits =
            binary.filter(|&(binary, share)| share > 0.5 && binary.separation >= Binary::NEAREST).map(|(binary, _)| {
                let duration = 2.0 * TAU * tracks.mass() / Binary { separation: LAST_ORBITS, ..binary }.frequency();
                cost(duration, demand.updates * duration)
            });
        Ok(Forecast {
            levels: demand.levels,
            points: demand.points,
            whole: cost(*duration, self.updates()),
            last_two_orbits,
        })
    }
}
