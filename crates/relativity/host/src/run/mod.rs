//! A relativity run.
//!
//! | Module | Holds |
//! |---|---|
//! | `history` | all that a run has measured, and its tables |
//! | `pictures` | slices, volumes and profiles |
//! | `summary` | the results that go into `summary.json` |

mod history;
mod pictures;
mod summary;

use std::time::{Duration, Instant};

use cluster::Cluster;
use device::Device;
use history::Tables;
pub(crate) use history::mode_columns;
pub use history::{FirstHole, Sample, Start};
use job::number::{Count, Positive};
use job::{Error, Folder, Observer, Problem, Result, RunFile, write_whole};
use pictures::{AXIS, Pictures};
use serde::Serialize;
use summary::{Constraints, Summary};

use crate::evolution::Evolution;
use crate::files::toolkit;
use crate::measure::{Horizons, Spheres};
use crate::scheme::Scheme;
use crate::settings::Settings;
use crate::setup::{self, Plan, RINGING, Spacetime, forecast};

/// The Einstein Toolkit's files are written anew this often, and when the run stops.
const TOOLKIT_INTERVAL: Duration = Duration::from_secs(120);

/// A relativity run that is ready to start.
pub struct Run {
    settings: Settings,
    plan: Plan,
    device: Device,
}

/// A run under way.
struct Course<'a> {
    run: &'a Run,
    evolution: Evolution,
    spheres: Spheres,
    horizons: Option<Horizons>,
    samples: Vec<Sample>,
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

impl Course<'_> {
    /// When a common horizon was first found.
    fn merger_time(&self) -> Option<f64> {
        self.samples.iter().find(|sample| sample.common_horizon().is_some()).map(|sample| sample.time)
    }

    /// When the run will end, as far as is known.
    fn end(&self) -> Option<f64> {
        let Plan { design, tracks, steps, ends_at_ringdown, radii, .. } = &self.run.plan;
        if !ends_at_ringdown {
            return Some(*steps as f64 * design.step);
        }
        let merger = if tracks.holes.len() == 1 { Some(0.0) } else { self.merger_time() };
        Some(merger? + radii.last().unwrap_or(&0.0) + RINGING * tracks.mass())
    }

    fn is_over(&self) -> bool {
        let Plan { design, steps, .. } = &self.run.plan;
        self.evolution.steps() >= *steps
            || self.end().is_some_and(|end| self.evolution.time() > end - 0.5 * design.step)
    }

    fn measure(&mut self) -> Result<()> {
        let (evolution, step) = (&self.evolution, self.evolution.steps());
        self.samples.push(Sample {
            step,
            time: evolution.time(),
            tracks: evolution.tracks().holes.clone(),
            spheres: self
                .run
                .plan
                .radii
                .iter()
                .map(|&radius| self.spheres.read(evolution, radius))
                .collect::<Result<_>>()?,
            horizons: self.horizons.as_mut().map_or(Ok(vec![]), |horizons| horizons.find(evolution))?,
            constraints: vec![],
        });
        if self.run.settings.output.every.is_some_and(|Count(every)| step.is_multiple_of(every as u64))
            || self.is_over()
        {
            let constraints = self.evolution.constraints()?;
            self.samples.last_mut().expect("one was pushed").constraints = constraints;
        }
        Ok(())
    }

    /// Takes a step of the coarsest level, which may hold millions of the finest.
    fn step(&mut self, observer: &dyn Observer) -> Result<()> {
        let end = self.end().unwrap_or(self.run.plan.duration);
        loop {
            let (time, tracks) = (self.evolution.time(), self.evolution.tracks());
            let apart =
                if tracks.holes.len() > 1 { format!(", separation {:.3}", tracks.separation()) } else { String::new() };
            observer.progress((time / end).min(0.999), &format!("t = {time:.3}{apart}"));
            self.evolution.advance()?;
            if self.evolution.coarsest_in_step() == 0 {
                return Ok(());
            }
        }
    }

    fn metric_error(&self) -> Result<Option<f64>> {
        let Plan { spacetime, design, .. } = &self.run.plan;
        let (scheme, exact) = (design.scheme, Scheme::harmonic(design.scheme.order));
        if !matches!(spacetime, Spacetime::Wave(..)) || (scheme.slicing, scheme.shift) != (exact.slicing, exact.shift) {
            return Ok(None);
        }
        let (points, mut sum) = (design.grid.interior(0), 0.0);
        self.evolution.for_each_point(0, &points.into(), |index, fields| {
            let exact = spacetime.at(design.grid.position(0, index), self.evolution.time()).metric;
            sum += (0..9)
                .map(|n| (fields.metric[(n / 3, n % 3)] / fields.w.powi(2) - exact[(n / 3, n % 3)]).powi(2))
                .sum::<f64>();
        })?;
        Ok(Some((sum / points.len() as f64).sqrt()))
    }
}

impl Problem for Run {
    fn prepare(file: &RunFile, device: &Device, observer: &dyn Observer) -> Result<Self> {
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

        let (design, demand) = (&plan.design, plan.design.demand(&plan.tracks));
        let updates = plan
            .spacetime
            .holes()
            .map_or(demand.updates * plan.duration, |holes| forecast::updates(design, holes, plan.duration));
        observer.note(&format!(
            "levels: {}, with {:.2e} points and spacings from {:.4} to {:.4}; about {updates:.1e} updates to t = {:.4}",
            demand.levels,
            demand.points,
            design.grid.spacing,
            design.grid.spacing_of(demand.levels - 1),
            plan.duration,
        ));
        Ok(Self { settings, plan, device: device.clone() })
    }

    fn settings(&self) -> impl Serialize {
        &self.settings
    }

    fn solve(self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize> {
        let Plan { spacetime, design, tracks, radii, .. } = &self.plan;
        let (start, has_horizons) = (self.start(), self.settings.output.horizons == Some(true));
        if let Some(start) = &start {
            let text = serde_json::to_string_pretty(start).map_err(Error::failure)?;
            write_whole(&folder.path().join("initial.json"), |path| Ok(std::fs::write(path, text + "\n")?))?;
        }
        let mut tables = Tables::new(folder, start.is_some(), has_horizons, (!radii.is_empty()).then(|| self.l_max()))?;
        let mut course = Course {
            run: &self,
            evolution: Evolution::new(&self.device, &Cluster::single(), design.clone(), tracks.clone(), |x| {
                spacetime.at(x, 0.0)
            })?,
            spheres: Spheres::new(self.l_max()),
            horizons: has_horizons.then(Horizons::default),
            samples: vec![],
        };
        let (mut pictures, mut axis, mut written) =
            (Pictures::default(), folder.table("axis.csv", &AXIS)?, Instant::now());
        let mut go = || loop {
            course.measure()?;
            tables.add(course.samples.last().expect("one was measured"), radii)?;
            pictures.take(folder.path(), &course.evolution, &self.settings.output, course.is_over(), &mut axis)?;
            if course.is_over() {
                return Ok(());
            }
            if written.elapsed() > TOOLKIT_INTERVAL {
                toolkit::write(folder.path(), &course.samples, radii)?;
                written = Instant::now();
            }
            course.step(observer)?;
        };
        go().and(toolkit::write(folder.path(), &course.samples, radii))?;
        if self.plan.ends_at_ringdown && course.end().is_none() {
            observer.note("the holes have not merged in four times the expected time, so the run stops here");
        }
        let last = course.samples.last().expect("one was measured");
        Ok(Summary {
            adm_mass: start.as_ref().map(|start| start.adm_mass),
            holes: start.map(|start| start.holes).unwrap_or_default(),
            horizons: last.horizons.iter().map(|(n, horizon)| (*n, horizon.into())).collect(),
            merger_time: course.merger_time(),
            remnant: summary::remnant(&course.samples),
            time: last.time,
            steps: last.step,
            updates: course.evolution.updates(),
            constraints: Constraints::new(&last.constraints),
            metric_error: course.metric_error()?,
        })
    }
}
