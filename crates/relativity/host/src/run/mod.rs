//! A relativity run.
//!
//! | Module | Holds |
//! |---|---|
//! | `cost` | what a run will take, and which scheme its ranks should use |
//! | `course` | its steps, its measurements and its checkpoints |
//! | `history` | all that it has measured, and its tables |
//! | `pictures` | slices, volumes and profiles |
//! | `summary` | the results that go into `summary.json` |

mod cost;
mod course;
mod history;
mod pictures;
mod summary;

use cluster::Cluster;
use course::Course;
use device::Device;
pub(crate) use history::mode_columns;
pub use history::{FirstHole, Sample, Start};
use job::number::{Count, Positive};
use job::{Folder, Needs, Observer, Problem, Result, RunFile, write_text};
use serde::Serialize;

use crate::settings::Settings;
use crate::setup::{self, Plan, forecast};

/// A relativity run that is ready to start.
pub struct Run {
    settings: Settings,
    pub(crate) plan: Plan,
    device: Device,
    cluster: Cluster,
}

impl Run {
    fn start(&self) -> Option<Start> {
        let Plan { spacetime, design, tracks, radii, .. } = &self.plan;
        let holes = spacetime.holes()?;
        let frequency =
            |(binary, share): (crate::initial::Binary, f64)| binary.rough_frequency() * share.min(1.0) / tracks.mass();
        Some(Start {
            adm_mass: holes.adm_mass,
            adm_angular_momentum: holes.angular_momentum(),
            holes: Start::holes_of(holes),
            orbital_frequency: forecast::nearest_binary(&holes.holes, &holes.masses).map_or(0.0, frequency),
            finest_spacing: design.grid.spacing_of(design.hierarchy(tracks).len() - 1),
            wave_spacing: setup::grid::spacing_at(design, tracks, [0.0, 0.0, radii.last().copied().unwrap_or(0.0)]),
            boundary: setup::grid::boundary_distance(&design.grid),
        })
    }

    fn l_max(&self) -> usize {
        self.settings.waves.l_max.map_or(2, |Count(l)| l)
    }
}

impl Problem for Run {
    fn prepare(file: &RunFile, device: &Device, cluster: &Cluster, observer: &dyn Observer) -> Result<Self> {
        let mut settings: Settings = file.parse()?;
        let plan = setup::plan(file, &mut settings)?;
        let (output, has_holes) = (&mut settings.output, plan.spacetime.holes().is_some());
        if output.every.get_or_insert(Count(8)).0 == 0 {
            return Err(file.error("output.every", "`every` must be 1 or more"));
        }
        if !*output.horizons.get_or_insert(has_holes) && plan.ends_at_ringdown {
            return Err(
                file.error("output.horizons", "a run to the ringdown must seek horizons, to know when the holes merge")
            );
        }
        output.slices.get_or_insert(Positive::of((plan.duration / 20.0).max(plan.design.step)));

        let run = Self { settings, plan, device: device.clone(), cluster: cluster.clone() };
        let (grid, demand) = (&run.plan.design.grid, run.plan.design.demand(&run.plan.tracks));
        observer.note(&format!(
            "levels: {}, with {:.2e} points and spacings from {:.3e} to {:.3e}; about {:.1e} updates to t = {:.4}",
            demand.levels,
            demand.points,
            grid.spacing,
            grid.spacing_of(demand.levels - 1),
            run.updates(),
            run.plan.duration,
        ));
        Ok(run)
    }

    fn settings(&self) -> impl Serialize {
        &self.settings
    }

    fn needs(&self) -> Option<Needs> {
        Some(self.room())
    }

    fn forecast(&self, ranks: usize) -> Result<impl Serialize> {
        self.cost(ranks)
    }

    fn solve(self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize> {
        if let Some(start) = self.start().filter(|_| self.cluster.is_root()) {
            write_text(&folder.path().join("initial.json"), &format!("{:#}\n", serde_json::json!(start)))?;
        }
        Course::new(&self, folder)?.finish(observer)
    }
}
