//! Events of hadrons, drawn from a surface.
//!
//! Numbers fluctuate as in the grand-canonical ensemble. A probability cannot be negative, so δf is always clipped:
//! events follow the spectra of [`Rule::Clipped`](crate::spectra::Rule).
//!
//! Each rank draws the hadrons of its own cells for every event. They then meet on the rank that has the event, and decay.
//!
//! | Module | Holds |
//! |---|---|
//! | `envelope` | the bound from which candidates are drawn |
//! | `inflow` | what is taken away for hadrons that fly into the fluid |
//! | `output`, `formats` | files of events |

mod envelope;
mod formats;
mod inflow;
mod output;

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use cluster::Cluster;
use deltaf_cpu::CATALOGUE;
use deltaf_kernels::sampling::{self, Draw, ROWS, Row};
use device::{Buffer, Device, Kernel};
use envelope::Envelope;
pub use formats::Format;
use inflow::Inflow;
use job::random::Stream;
use job::{Error, Result};
pub use output::Totals;
pub(crate) use output::{Batch, Written};
use rand_core::{RngCore, SeedableRng};
use rand_distr::{Distribution, Poisson};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::emission::Emission;
use crate::hadrons::{List, Particle};
use crate::journal::Journal;
use crate::surface::Surface;

/// The candidates of one launch on a CPU, whose rows then stay in its cache, and on a GPU.
const LAUNCH: [usize; 2] = [1016, 1 << 20];

/// The most candidates of an event. A central collision of lead has 1e5.
const MOST_CANDIDATES: f64 = 1e8;

/// Hadrons are drawn this far outside the window of a boost-invariant surface if they decay. A pion must leave its
/// parent with over 0.8 GeV along the beam to come from further out.
const DECAY_MARGIN: f64 = 2.5;

/// The bits of a random stream's number that count the events of one surface.
const EVENT_BITS: u32 = 40;

/// How events are drawn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The seed.
    pub seed: u64,
    /// The surface's number among those of a run. Each has its own random streams.
    pub surface: u64,
    /// The rapidities between which hadrons are kept. A boost-invariant surface needs them.
    pub rapidities: Option<[f64; 2]>,
    /// Whether resonances get masses from their Breit-Wigner shapes.
    pub widths: bool,
    /// Whether resonances decay.
    pub decays: bool,
    /// Whether hadrons that fly into the fluid are ignored, as other samplers do, and not subtracted. Events then
    /// follow [`Rule::Outflow`](crate::spectra::Rule).
    pub ignore_inflow: bool,
}

/// One event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    /// Its hadrons, and the photons from their decays.
    pub particles: Vec<Particle>,
    /// The hadrons that were drawn, before decays and cuts.
    pub drawn: usize,
    /// Those of them whose δf was clipped.
    pub clipped: usize,
}

/// What a thread draws with.
struct Scratch {
    /// The rows of [`Draw::candidates`] for a whole event, and for one launch.
    candidates: [Vec<i64>; 2],
    launched: Buffer<i64>,
    rows: Buffer<f64>,
}

/// Draws events. Each depends only on the seed, the surface's number and its own.
pub struct Sampler<'a> {
    emission: &'a Emission<'a>,
    writers: Cluster,
    list: &'a List,
    options: Options,
    envelope: Envelope,
    inflow: Inflow,
    kernel: Kernel<Draw>,
    /// The lowest rapidity of a boost-invariant surface, and the length of their range.
    boosts: [f64; 2],
    /// The mean number of candidates in an event.
    candidates: f64,
    /// Their law in each of this rank's parts that has any, with its number among all parts and its first cell.
    parts: Vec<(Poisson<f64>, u64, i64)>,
    positions: Vec<[f64; 4]>,
}

impl<'a> Sampler<'a> {
    /// `list` has the species of the emission, with their widths and decays.
    pub fn new(emission: &'a Emission<'a>, list: &'a List, options: Options) -> Result<Self> {
        Self::with(emission, emission, list, options, &mut Journal::default())
    }

    /// The same, with a step of the journal for each sum over the cells. The ranks of `shared` take those sums and
    /// write together. `emission` is that, or else all of it on each rank, which then draws whole events.
    pub(crate) fn with(
        shared: &Emission,
        emission: &'a Emission<'a>,
        list: &'a List,
        options: Options,
        journal: &mut Journal,
    ) -> Result<Self> {
        let Surface { cluster, parts, .. } = emission.surface;
        let margin = if options.decays { DECAY_MARGIN } else { 0.0 };
        let boosts = match (emission.surface.boost_invariant, options.rapidities) {
            (false, _) => [0.0; 2],
            (true, Some([low, high])) if low < high => [low - margin, high - low + 2.0 * margin],
            _ => return Err(Error::input("a boost-invariant surface needs a window of rapidity")),
        };
        let [low, high] = options.rapidities.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
        let inflow = Inflow::new(shared, [low - margin, high + margin], !options.ignore_inflow, journal)?;
        let envelope = Envelope::new(emission, list, options.widths, &inflow)?;
        let length = if emission.surface.boost_invariant { boosts[1] } else { 1.0 };
        let candidates = length * cluster.gather_lists(&envelope.candidates).iter().flatten().sum::<f64>();
        if candidates.is_nan() || candidates > MOST_CANDIDATES {
            return Err(Error::input(format!("an event would have about {:.0e} hadrons", candidates / 3.0))
                .fix("check the surface's format and units"));
        }
        let (kernel, positions) = (
            Kernel::new(&CATALOGUE, sampling::draw()),
            emission.surface.cells.iter().map(|cell| cell.position).collect(),
        );
        let first = cluster.share(cluster.rank(), parts.count).start;
        let law = |(n, mean): (usize, &f64)| {
            Some((Poisson::new(length * mean).ok()?, (first + n) as u64, (n * parts.span) as i64))
        };
        let parts = envelope.candidates.iter().enumerate().filter_map(law).collect();
        let writers = shared.surface.cluster.clone();
        Ok(Self { emission, writers, list, options, envelope, inflow, kernel, boosts, candidates, parts, positions })
    }

    /// The events with these numbers, which are below 2⁴⁰. Where ranks share the surface, each gets its
    /// [share](Cluster::share) of them, and the others empty.
    pub fn events(&self, numbers: Range<u64>) -> Result<Vec<Event>> {
        let mut events: Vec<Event> = numbers.clone().map(|_| Event::default()).collect();
        self.refill(&mut events, numbers.start).map(|()| events)
    }

    /// Replaces `events` by those from number `first` on. Using their memory again spares the time for fresh pages.
    pub fn refill(&self, events: &mut [Event], first: u64) -> Result<()> {
        if self.emission.surface.cluster.size() == 1 {
            // An event that is whole decays while it is in the cache.
            return self.draw_each(events, first, |number, event| self.finish(number, event));
        }
        self.draw_each(events, first, |_, _| ())?;
        let share = self.bring_together(events);
        events[share.clone()].par_iter_mut().zip(share).for_each(|(event, n)| self.finish(first + n as u64, event));
        Ok(())
    }

    /// Draws what this rank's cells give to each event from number `first` on, and `then` hands it over.
    pub(crate) fn draw_each(
        &self,
        events: &mut [Event],
        first: u64,
        then: impl Fn(u64, &mut Event) + Sync,
    ) -> Result<()> {
        let device = &self.emission.medium.device;
        let scratch =
            |_| Ok(Scratch { candidates: Default::default(), launched: device.zeros(0)?, rows: device.zeros(0)? });
        let mut scratch: Vec<Scratch> = (0..device.workers()).map(scratch).collect::<device::Result<_>>()?;
        let (places, failure): (Vec<Mutex<&mut Event>>, _) =
            (events.iter_mut().map(Mutex::new).collect(), OnceLock::new());
        device.for_each_task(places.len(), &mut scratch, |device, scratch, n| {
            let (mut event, number) = (places[n].lock().expect("only this task has the event"), first + n as u64);
            match self.draw(device, scratch, number, &mut event) {
                Err(error) => _ = failure.set(error),
                Ok(()) => then(number, &mut event),
            }
            Ok(())
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// The largest share of the candidates that one of `ranks` would draw.
    pub(crate) fn largest_share(&self, ranks: usize) -> f64 {
        let (parts, mut sums) =
            (self.emission.surface.cluster.gather_lists(&self.envelope.candidates).concat(), vec![0.0; ranks]);
        parts.iter().enumerate().for_each(|(n, mean)| sums[n * ranks / parts.len()] += mean);
        sums.iter().copied().fold(0.0, f64::max) / sums.iter().sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// Moves what each rank has drawn to the rank that has the event, and returns this one's share.
    fn bring_together(&self, events: &mut [Event]) -> Range<usize> {
        let (cluster, count) = (&self.emission.surface.cluster, events.len());
        let (mut sizes, mut lists) = (vec![vec![]; cluster.size()], vec![vec![]; cluster.size()]);
        for rank in cluster.ranks() {
            let events = &mut events[cluster.share(rank, count)];
            lists[rank.0].reserve(events.iter().map(|event| event.particles.len()).sum());
            for event in events {
                sizes[rank.0].push([event.particles.len(), std::mem::take(&mut event.clipped)]);
                lists[rank.0].append(&mut event.particles);
            }
        }
        let share = cluster.share(cluster.rank(), count);
        for (sizes, list) in cluster.all_to_all(sizes).into_iter().zip(cluster.all_to_all(lists)) {
            let mut list = list.iter();
            for (event, [size, clipped]) in events[share.clone()].iter_mut().zip(sizes) {
                event.particles.extend(list.by_ref().take(size));
                event.clipped += clipped;
            }
        }
        share
    }

    /// An event's key for its candidates, and the random numbers for its decays.
    fn random(&self, number: u64) -> (u64, Stream) {
        let mut stream = Stream::new(self.options.seed, self.options.surface << EVENT_BITS | number);
        let [high, low] = [(); 2].map(|()| (stream.uniform() * 2_f64.powi(32)) as u64);
        (high << 32 | low, stream)
    }

    /// Draws the hadrons that this rank's cells give to an event.
    fn draw(&self, device: &Device, scratch: &mut Scratch, number: u64, event: &mut Event) -> Result<()> {
        let (Scratch { candidates: [keys, starts], launched, rows }, (key, _)) = (scratch, self.random(number));
        keys.clear();
        starts.clear();
        for &(law, part, start) in &self.parts {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(key.wrapping_add(part));
            keys.extend((0..law.sample(&mut random) as usize).map(|_| random.next_u64() as i64));
            starts.resize(keys.len(), start);
        }
        let stride = LAUNCH[usize::from(!device.is_cpu())].min(keys.len().max(1).next_multiple_of(8));
        device.reserve(rows, ROWS * stride)?;
        device.reserve(launched, 2 * stride)?;
        event.particles.clear();
        (event.drawn, event.clipped) = (0, 0);
        for (keys, starts) in keys.chunks(stride).zip(starts.chunks(stride)) {
            launched.fill(2 * stride, |rows| {
                rows.chunks_mut(stride)
                    .zip([keys, starts])
                    .for_each(|(row, all)| row[..all.len()].copy_from_slice(all));
            })?;
            let arguments = Draw {
                medium: self.emission.medium.arguments(),
                cells: &self.emission.cells,
                fluxes: self.envelope.fluxes.arguments(),
                slices: self.envelope.slices.arguments(),
                bins: self.envelope.bins.arguments(),
                inflow: self.inflow.arguments(),
                rapidities: self.boosts,
                candidates: &*launched,
                stride: stride as i64,
                rows: rows.writable(),
            };
            device.launch(&self.kernel, keys.len(), arguments)?;
            self.keep(&rows.read_range(0..ROWS * stride)?, keys.len(), event)?;
        }
        Ok(())
    }

    /// Lets the hadrons of a whole event decay, and cuts them.
    fn finish(&self, number: u64, event: &mut Event) {
        let Options { rapidities, widths, decays, .. } = self.options;
        event.drawn = event.particles.len();
        if decays {
            self.list.decay_all(&mut event.particles, widths, &mut self.random(number).1);
        }
        if let Some(window) = rapidities.filter(|_| decays || !self.emission.surface.boost_invariant) {
            let [low, high] = window.map(f64::tanh);
            event
                .particles
                .retain(|&Particle { momentum: [energy, .., pz], .. }| low * energy <= pz && pz < high * energy);
        }
    }

    /// Adds those of `count` candidates that the kernel has kept.
    fn keep(&self, rows: &[f64], count: usize, event: &mut Event) -> Result<()> {
        let rows: [&[f64]; ROWS] = std::array::from_fn(|row| &rows[row * (rows.len() / ROWS)..][..count]);
        // A branch for each candidate would be mispredicted half of the time.
        for (block, verdicts) in rows[Row::Verdict as usize].chunks(64).enumerate() {
            let mut kept = verdicts.iter().rev().fold(0_u64, |bits, &verdict| bits << 1 | u64::from(verdict > 0.0));
            while kept != 0 {
                let n = 64 * block + kept.trailing_zeros() as usize;
                kept &= kept - 1;
                let [verdict, cell, hadron, correction, boost, mass, momentum @ ..] = rows.map(|row| row[n]);
                if verdict > 1.0 + 1e-6 {
                    return Err(Error::failure(format!(
                        "the sampler's envelope is {verdict} times too low for {}",
                        self.list.species[hadron as usize].name
                    )));
                }
                let [t, x, y, z] = self.positions[cell as usize];
                let (cosh, sinh) = (0.5 * (boost + 1.0 / boost), 0.5 * (boost - 1.0 / boost));
                let position = [cosh * t + sinh * z, x, y, sinh * t + cosh * z];
                event.particles.push(Particle { species: hadron as usize, mass, momentum, position });
                event.clipped += usize::from(correction > 1.0);
            }
        }
        Ok(())
    }
}
