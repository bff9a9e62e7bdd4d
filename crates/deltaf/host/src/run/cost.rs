//! The memory, the disk and the time that a run takes.

use std::time::Instant;

use cluster::Cluster;
use job::{Needs, Result};
use serde::Serialize;

use super::Run;
use super::conversion::{Converter, is_worth_copies};
use super::particles::Particles;
use super::viscosities::Viscosities;
use crate::gas::{CrossSections, Gas};
use crate::hadrons::Particle;
use crate::journal::Journal;
use crate::kinetic::Channel;
use crate::sample::{Batch, Options, Sampler};
use crate::settings::Method;
use crate::surface::{Cell, Parts, Surface};

/// The bytes that a rank holds whatever it does, and that each of its threads holds for a batch of events.
const RANK: f64 = 2e7;
const BATCH: f64 = 2e7;

/// The bytes of a cell with one correction; and what a compared correction, the sampler and a state of its own add.
const CELL: [f64; 4] = [700.0, 380.0, 200.0, 300.0];

/// The bytes of a row of `chi.csv` or of `spectra.csv`, and the seconds that it takes to write a byte of one.
const ROWS: [f64; 2] = [200.0, 340.0];
const TABLE_BYTE: f64 = 3e-9;

/// The bytes of events that a disk is taken to store in a second, and that are taken to pass between two ranks.
const DISK: f64 = 1.5e9;
const NETWORK: f64 = 1.5e9;

/// The batches of events that are timed.
const BATCHES: usize = 4;

/// Spectra are timed on more and more cells, until that takes this many seconds.
const LONG_ENOUGH: f64 = 0.5;

/// The seconds that a run will take, and those of its parts.
#[derive(Default, Serialize)]
pub(super) struct Forecast {
    seconds: f64,
    parts: Seconds,
}

#[derive(Default, Serialize)]
struct Seconds {
    input: f64,
    viscosities: f64,
    chi: f64,
    spectra: f64,
    events: f64,
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let (begun, result) = (Instant::now(), work()?);
    Ok((begun.elapsed().as_secs_f64(), result))
}

/// About `count` of this rank's cells, which together are as large as all.
fn specimen(surface: &Surface, count: usize) -> Surface {
    let cells = surface.cells.iter().step_by(surface.cells.len().div_ceil(count).max(1));
    let factor = surface.size() as f64 / cells.len() as f64;
    let grown = |mut cell: Cell| {
        cell.normal = cell.normal.map(|part| part * factor);
        cell
    };
    Surface::of_cells(cells.copied().map(grown).collect(), surface.boost_invariant)
}

/// The most cells that one of `ranks` holds of a surface.
fn most_held(cells: usize, ranks: usize) -> f64 {
    let Parts { span, count, .. } = Parts::of(cells);
    cells.min(count.div_ceil(ranks) * span) as f64
}

impl Viscosities {
    fn table_bytes(&self, gas: &Gas) -> f64 {
        ROWS[0] * (self.states.len() * gas.species().len() * self.momenta.len()) as f64
    }

    /// A matrix of 16 functions for each channel, and the blocks of the pairs that have a light particle.
    fn memory(&self) -> f64 {
        2.0 * (8.0 * (16.0 * self.distinct as f64).powi(2) + 1e5 * self.distinct.min(512) as f64)
    }

    fn seconds(&self, run: &Run, ranks: usize) -> Result<f64> {
        let (count, mut gas, mut factor) = (self.states.len(), run.gas.clone(), 1.0);
        if self.method == Method::Cubature && self.distinct > 1 {
            // Each species has one integral of its own, and each pair has four.
            gas = Gas::new(gas.temperature(), gas.species()[..1].into(), CrossSections::Constant(1.0))?;
            factor = (self.distinct * (2 * self.distinct - 1)) as f64;
        }
        let (samples, mut each) = (count.div_ceil(8).min(3), [0.0; 2]);
        for (sample, channel) in (0..samples).flat_map(|sample| Channel::BOTH.map(|channel| (sample, channel))) {
            let state = self.states[(2 * sample + 1) * count / (2 * samples)];
            each[channel as usize] +=
                factor * timed(|| self.solve_one(&run.device, &gas, state, channel))?.0 / samples as f64;
        }
        // Ranks that are left over in the last round take a channel each.
        let last = match count % ranks {
            0 => 0.0,
            left if 2 * left <= ranks => each[0].max(each[1]),
            _ => each[0] + each[1],
        };
        Ok((count / ranks) as f64 * (each[0] + each[1]) + last + TABLE_BYTE * self.table_bytes(&run.gas))
    }
}

impl Particles {
    fn needs(&self, run: &Run) -> Needs {
        let (surfaces, ranks) = (&self.surfaces, run.cluster.size() as f64);
        let (count, largest) =
            (surfaces.surveys().count() as f64, surfaces.surveys().map(|one| one.cells).max().unwrap_or(0));
        let present = [true, self.corrections.len() > 1, self.sample.is_some(), surfaces.states.count() > 1000];
        let cell: f64 = CELL.iter().zip(present).map(|(bytes, is_present)| bytes * f64::from(is_present)).sum();
        let results =
            self.observables.as_ref().map_or(0, |all| all.names.len() * (all.pt.len() + 2) * self.corrections.len());
        // The root holds all results, and a copy while it saves or sums them.
        let records = 2.0 * count * results as f64 * size_of::<crate::spectra::Harmonics>() as f64;
        let mut needs = Needs {
            memory: records + cell * largest as f64 * ranks / surfaces.team.size() as f64,
            disk: records + count * results as f64 * 3.0 * ROWS[1],
        };
        if let Some((options, format, events)) = self.sample {
            let each = if options.decays { self.multiplicity } else { 1.0 };
            let length =
                options.rapidities.filter(|_| surfaces.first().1.boost_invariant).map_or(1.0, |[low, high]| high - low);
            let (hadrons, [event, particle]) = (surfaces.surveys().map(|one| one.hadrons).sum::<f64>(), format.bytes());
            needs.disk += events as f64 * (count * event + hadrons * length * each * particle);
            needs.memory += ranks * rayon::current_num_threads() as f64 * BATCH;
        }
        needs
    }

    fn add_seconds(&self, run: &Run, ranks: usize, seconds: &mut Seconds) -> Result<()> {
        let (surfaces, (first, survey)) = (&self.surfaces, self.surfaces.first());
        let (solving, table) =
            timed(|| self.table(&run.device, &run.gas, &Cluster::single(), &mut Journal::default()))?;
        seconds.chi =
            table.as_ref().map_or(0.0, |table| solving * table.nodes().div_ceil(ranks) as f64 / table.nodes() as f64);
        let converter = Converter { particles: self, device: &run.device, list: &run.list, table: table.as_ref() };

        // Work on every cell is shared as the cells are, and the rest evenly.
        let (count, team) = (surfaces.surveys().count(), surfaces.team_size(ranks));
        let turns = count.div_ceil(ranks / team) as f64 / count as f64;
        let cells = |team: usize| surfaces.surveys().map(|one| most_held(one.cells, team)).sum::<f64>();
        let (now, held) = (surfaces.team.size(), turns * cells(team));
        let surveyed = cells(now) * surfaces.turns(&run.cluster, count).count() as f64 / count as f64;
        let (loading, loaded) = timed(|| surfaces.load(&run.device, first))?;
        let (matching, emission) = timed(|| converter.emission(&loaded.surface, 0))?;
        seconds.input +=
            surfaces.seconds * (held / surveyed - 1.0) + (loading + matching) * held / most_held(survey.cells, now);

        let time_of = |count: usize| {
            let surface = specimen(&loaded.surface, count);
            let (emission, journal) = (converter.emission(&surface, 0)?, &mut Journal::default());
            let spectra = timed(|| converter.spectra(&emission, journal))?.0;
            let tables =
                timed(|| self.sample.map(|(options, ..)| Sampler::new(&emission, &run.list, options)).transpose())?.0;
            Ok::<_, job::Error>((surface.size() as f64, [spectra, tables]))
        };
        let (mut few, mut many) = ((0.0, [0.0; 2]), (0.0, [0.0; 2]));
        for count in (0..).map(|n| 32 << (2 * n)).take_while(|&count| count < 4 * loaded.surface.cells.len().max(32)) {
            (few, many) = (many, time_of(count)?);
            if few.0 > 0.0 && many.1[0] + many.1[1] - few.1[0] - few.1[1] > LONG_ENOUGH {
                break;
            }
        }
        // Decays are shared among a few dozen ranks, and the sampler's tables of species not at all.
        let [spectra, tables] = [(0, team.min(32)), (1, 1)].map(|(k, sharing)| {
            let slope = ((many.1[k] - few.1[k]) / (many.0 - few.0).max(1.0)).max(0.0);
            slope * held + turns * count as f64 * (many.1[k] - slope * many.0).max(0.0) / sharing as f64
        });
        (seconds.spectra, seconds.events) = (spectra, tables);

        if let Some((options, format, events)) = self.sample {
            let sampler = Sampler::new(&emission, &run.list, Options { ignore_inflow: true, ..options })?;
            let (size, mut batch) = (sampler.batch_size().min(events), Batch::default());
            let (totals, texts) = sampler.encode(&mut batch, format, [0, size])?;
            let (text, drawn) = (
                (now * texts.iter().map(Vec::len).sum::<usize>()) as f64,
                (totals.drawn * size_of::<Particle>()) as f64,
            );
            let (mut whole, mut drawing) = (f64::INFINITY, f64::INFINITY);
            for _ in 0..BATCHES {
                whole = timed(|| sampler.encode(&mut batch, format, [0, size]).map(drop))?.0.min(whole);
                drawing = timed(|| sampler.draw_each(&mut batch.events, 0, |_, _| ()))?.0.min(drawing);
            }
            let (drawing, drawn) = match team > 1 && is_worth_copies(survey.cells, events) {
                true => {
                    seconds.events += matching * (now * count) as f64;
                    (0.0, 0.0)
                }
                false => (drawing, drawn),
            };
            // Hadrons go to the ranks that have their events, and all text to the root, while the others wait.
            let computing = drawing * sampler.largest_share(team) / sampler.largest_share(now)
                + (whole - drawing) * now as f64 / team as f64;
            let moving =
                (1.0 - 1.0 / team as f64) * (text + drawn / team as f64) / NETWORK + text * format.passes() / DISK;
            let abundance = surfaces.surveys().map(|one| one.hadrons).sum::<f64>() / survey.hadrons;
            seconds.events += turns * abundance * events as f64 / size as f64 * (computing + moving);
        }
        Ok(())
    }
}

impl Run {
    pub(super) fn room(&self) -> Needs {
        let mut needs = self.particles.as_ref().map_or(Needs { memory: 0.0, disk: 0.0 }, |part| part.needs(self));
        needs.memory +=
            self.cluster.size() as f64 * (RANK + self.viscosities.as_ref().map_or(0.0, Viscosities::memory));
        needs.disk += self.viscosities.as_ref().map_or(0.0, |part| part.table_bytes(&self.gas));
        needs
    }

    /// Each of the ranks is taken to be like this one.
    pub(super) fn time(&self, ranks: usize) -> Result<Forecast> {
        let mut parts = Seconds { input: self.prepared, ..Seconds::default() };
        parts.viscosities = self.viscosities.as_ref().map_or(Ok(0.0), |part| part.seconds(self, ranks))?;
        self.particles.iter().try_for_each(|part| part.add_seconds(self, ranks, &mut parts))?;
        let Seconds { input, viscosities, chi, spectra, events } = parts;
        Ok(Forecast { seconds: input + viscosities + chi + spectra + events, parts })
    }
}
