//! A run under way: its steps, its measurements and its checkpoints.

use std::time::{Duration, Instant};

use job::number::Count;
use job::{Folder, Observer, Result};
use relativity_kernels::grid::Total;
use serde::{Deserialize, Serialize};

use super::history::Tables;
use super::pictures::{AXIS, Pictures};
use super::summary::{self, Constraints, Summary};
use super::{Run, Sample};
use crate::evolution::{self, Evolution, Sharing};
use crate::files::toolkit;
use crate::measure::{Guesses, Horizons, Spheres};
use crate::scheme::Scheme;
use crate::setup::{Plan, RINGING, Spacetime};

/// The Einstein Toolkit's files are written anew this often, and when the run stops.
const TOOLKIT_INTERVAL: Duration = Duration::from_secs(120);

/// Ranks must all meet to agree on a checkpoint. They do so when this many of the finest levels are in step.
const LEVELS_TO_MEET: usize = 5;

/// What a run knows besides its variables. It is saved before the measurements of its time.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Memory {
    samples: Vec<Sample>,
    guesses: Guesses,
    pictures: Pictures,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    evolution: evolution::State,
    /// It is empty in all parts but the root's.
    memory: Memory,
}

impl job::state::State for Checkpoint {
    const KIND: &'static str = "relativity run";
    const FORMAT: u32 = 1;
}

pub(super) struct Course<'a> {
    run: &'a Run,
    folder: &'a Folder,
    evolution: Evolution,
    sharing: Sharing,
    memory: Memory,
}

impl<'a> Course<'a> {
    /// The run at its start, or at the folder's checkpoint.
    pub fn new(run: &'a Run, folder: &'a Folder) -> Result<Self> {
        let (Plan { spacetime, design, tracks, .. }, crew) = (&run.plan, run.crew()?);
        let (sharing, part) = (crew.sharing, |rank| Ok(folder.part::<Checkpoint>(rank)?.evolution));
        let (evolution, memory) = match folder.restored()? {
            Some(Checkpoint { evolution, memory }) => {
                (Evolution::restore_parts(&run.device, crew, evolution, part)?, memory)
            }
            None => (
                Evolution::new(&run.device, crew, design.clone(), tracks.clone(), |x| spacetime.at(x, 0.0))?,
                Memory::default(),
            ),
        };
        Ok(Self { run, folder, evolution, sharing, memory })
    }

    fn checkpoint(&mut self) -> Result<Checkpoint> {
        let memory = if self.run.cluster.is_root() { self.memory.clone() } else { Memory::default() };
        Ok(Checkpoint { evolution: self.evolution.state()?, memory })
    }

    /// When a common horizon was first found.
    fn merger_time(&self) -> Option<f64> {
        self.memory.samples.iter().find(|sample| sample.common_horizon().is_some()).map(|sample| sample.time)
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

    fn measure(&mut self, spheres: &Spheres, horizons: Option<&Horizons>, is_last: bool) -> Result<Sample> {
        let (step, evolution) = (self.evolution.steps(), &mut self.evolution);
        let is_due = self.run.settings.output.every.is_some_and(|Count(every)| step.is_multiple_of(every as u64));
        let (folder, radii, guesses) = (self.folder, &self.run.plan.radii, &mut self.memory.guesses);
        Ok(Sample {
            step,
            time: evolution.time(),
            tracks: evolution.tracks().holes.clone(),
            spheres: folder.timed("spheres", || {
                radii.iter().map(|&radius| spheres.read(evolution, radius)).collect::<Result<_>>()
            })?,
            horizons: folder
                .timed("horizons", || horizons.map_or(Ok(vec![]), |horizons| horizons.find(evolution, guesses)))?,
            constraints: if is_due || is_last {
                folder.timed("constraints", || evolution.constraints())?
            } else {
                vec![]
            },
        })
    }

    fn write_toolkit(&self) -> Result<()> {
        if !self.run.cluster.is_root() {
            return Ok(());
        }
        toolkit::write(self.folder.path(), &self.memory.samples, &self.run.plan.radii)
    }

    fn steps_to_the_end(&mut self, observer: &dyn Observer) -> Result<()> {
        let (Run { plan, settings, .. }, folder) = (self.run, self.folder);
        let (spheres, horizons) =
            (Spheres::new(self.run.l_max()), (settings.output.horizons == Some(true)).then(Horizons::default));
        let l_max = (!plan.radii.is_empty()).then(|| self.run.l_max());
        let mut tables = Tables::new(folder, !plan.tracks.holes.is_empty(), horizons.is_some(), l_max)?;
        let (mut axis, mut written, mut end) = (folder.table("axis.csv", &AXIS)?, Instant::now(), self.end());
        loop {
            let time = self.evolution.time();
            if self.evolution.coarsest_in_step() == 0 {
                let is_last =
                    self.evolution.steps() >= plan.steps || end.is_some_and(|end| time > end - 0.5 * plan.design.step);
                if is_last {
                    // A run that is taken further from here must not have the extra measurements of a last step.
                    folder.save(&self.checkpoint()?)?;
                }
                let sample = self.measure(&spheres, horizons.as_ref(), is_last)?;
                tables.add(&sample, &plan.radii)?;
                self.memory.samples.push(sample);
                let Self { memory: Memory { pictures, .. }, evolution, .. } = self;
                folder.timed("pictures", || {
                    pictures.take(folder.path(), evolution, &settings.output, is_last, &mut axis)
                })?;
                if is_last {
                    return Ok(());
                }
                if written.elapsed() > TOOLKIT_INTERVAL {
                    self.write_toolkit()?;
                    written = Instant::now();
                }
                end = self.end();
            }
            let tracks = self.evolution.tracks();
            let apart =
                if tracks.holes.len() > 1 { format!(", separation {:.3}", tracks.separation()) } else { String::new() };
            observer.progress((time / end.unwrap_or(plan.duration)).min(0.999), &format!("t = {time:.3}{apart}"));
            folder.timed("steps", || self.evolution.advance())?;
            let first_to_meet = self.evolution.boxes().len().saturating_sub(LEVELS_TO_MEET);
            if self.run.cluster.size() == 1 || self.evolution.coarsest_in_step() <= first_to_meet {
                folder.checkpoint(observer, || self.checkpoint())?;
            }
        }
    }

    fn metric_error(&self) -> Result<Option<f64>> {
        let Plan { spacetime, design, .. } = &self.run.plan;
        let (scheme, exact) = (design.scheme, Scheme::harmonic(design.scheme.order));
        if !matches!(spacetime, Spacetime::Wave(..)) || (scheme.slicing, scheme.shift) != (exact.slicing, exact.shift) {
            return Ok(None);
        }
        let (points, mut sum) = (design.grid.interior(0), Total::default());
        self.evolution.for_each_point(0, &points.into(), |index, fields| {
            let exact = spacetime.at(design.grid.position(0, index), self.evolution.time()).metric;
            let error = |n: usize| fields.metric[(n / 3, n % 3)] / fields.w.powi(2) - exact[(n / 3, n % 3)];
            sum = (0..9).fold(sum, |sum, n| sum.plus(error(n).powi(2)));
        })?;
        Ok(Some((self.evolution.over_ranks([sum])[0] / points.len() as f64).sqrt()))
    }

    /// Takes the run to its end. What has been measured is written even if it stops short.
    pub fn finish(mut self, observer: &dyn Observer) -> Result<Summary> {
        self.steps_to_the_end(observer).and(self.write_toolkit())?;
        if self.end().is_none() {
            observer.note("the holes have not merged in four times the expected time, so the run stops here");
        }
        let (start, last) = (self.run.start(), self.memory.samples.last().expect("the last step is measured"));
        Ok(Summary {
            adm_mass: start.as_ref().map(|start| start.adm_mass),
            holes: start.map(|start| start.holes).unwrap_or_default(),
            horizons: last.horizons.iter().map(|(n, horizon)| (*n, horizon.into())).collect(),
            merger_time: self.merger_time(),
            remnant: summary::remnant(&self.memory.samples),
            time: last.time,
            steps: last.step,
            updates: self.evolution.updates(),
            constraints: Constraints::new(&last.constraints),
            scheme: (self.run.cluster.size() > 1).then_some(self.sharing),
            metric_error: self.metric_error()?,
        })
    }
}
