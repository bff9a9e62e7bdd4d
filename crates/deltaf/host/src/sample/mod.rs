//! Events of hadrons, drawn from a surface.
//!
//! Numbers fluctuate as in the grand-canonical ensemble. A probability cannot be negative, so δf is always clipped:
//! events follow the spectra of [`Rule::Clipped`](crate::spectra::Rule).
//!
//! | Module | Holds |
//! |---|---|
//! | `envelope` | the bound from which candidates are drawn |
//! | `inflow` | what is taken away for hadrons that fly into the fluid |
//! | `output` | files of events |

mod envelope;
mod inflow;
mod output;

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use deltaf_cpu::CATALOGUE;
use deltaf_kernels::sampling::{self, Draw, ROWS, Row};
use device::{Buffer, Device, Kernel};
use envelope::Envelope;
use inflow::Inflow;
use job::random::Stream;
use job::{Error, Result};
pub use output::{Format, Totals};
use rand_distr::{Distribution, Poisson};

use crate::emission::Emission;
use crate::hadrons::{List, Particle};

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

/// Gives `rand_distr` the numbers of a stream.
struct Bits<'a>(&'a mut Stream);

impl rand_core::RngCore for Bits<'_> {
    fn next_u32(&mut self) -> u32 {
        (self.0.uniform() * 2_f64.powi(32)) as u32
    }

    fn next_u64(&mut self) -> u64 {
        rand_core::impls::next_u64_via_u32(self)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        rand_core::impls::fill_bytes_via_next(self, bytes);
    }
}

/// Draws events. Each depends only on the seed, the surface's number and its own.
pub struct Sampler<'a> {
    emission: &'a Emission<'a>,
    list: &'a List,
    options: Options,
    envelope: Envelope,
    inflow: Inflow,
    kernel: Kernel<Draw>,
    /// The lowest rapidity of a boost-invariant surface, and the length of their range.
    boosts: [f64; 2],
    /// The mean number of candidates in an event.
    candidates: f64,
    positions: Vec<[f64; 4]>,
}

impl<'a> Sampler<'a> {
    /// `list` has the species of the emission, with their widths and decays.
    pub fn new(emission: &'a Emission<'a>, list: &'a List, options: Options) -> Result<Self> {
        let margin = if options.decays { DECAY_MARGIN } else { 0.0 };
        let boosts = match (emission.surface.boost_invariant, options.rapidities) {
            (false, _) => [0.0; 2],
            (true, Some([low, high])) if low < high => [low - margin, high - low + 2.0 * margin],
            _ => return Err(Error::input("a boost-invariant surface needs a window of rapidity")),
        };
        let [low, high] = options.rapidities.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
        let inflow = Inflow::new(emission, [low - margin, high + margin], !options.ignore_inflow)?;
        let envelope = Envelope::new(emission, list, options.widths, &inflow)?;
        let candidates = envelope.candidates * if emission.surface.boost_invariant { boosts[1] } else { 1.0 };
        if candidates.is_nan() || candidates > MOST_CANDIDATES {
            return Err(Error::input(format!("an event would have about {:.0e} hadrons", candidates / 3.0))
                .fix("check the surface's format and units"));
        }
        let (kernel, positions) = (
            Kernel::new(&CATALOGUE, sampling::draw()),
            emission.surface.cells.iter().map(|cell| cell.position).collect(),
        );
        Ok(Self { emission, list, options, envelope, inflow, kernel, boosts, candidates, positions })
    }

    /// The events with these numbers, which are below 2⁴⁰.
    pub fn events(&self, numbers: Range<u64>) -> Result<Vec<Event>> {
        let mut events: Vec<Event> = numbers.clone().map(|_| Event::default()).collect();
        self.refill(&mut events, numbers.start).map(|()| events)
    }

    /// Replaces `events` by those from number `first` on. Using their memory again spares the time for fresh pages.
    pub fn refill(&self, events: &mut [Event], first: u64) -> Result<()> {
        let device = &self.emission.medium.device;
        let mut rows: Vec<Buffer<f64>> =
            (0..device.workers()).map(|_| device.zeros(0)).collect::<device::Result<_>>()?;
        let (events, failure): (Vec<Mutex<&mut Event>>, _) =
            (events.iter_mut().map(Mutex::new).collect(), OnceLock::new());
        device.for_each_task(events.len(), &mut rows, |device, rows, n| {
            let mut event = events[n].lock().expect("only this task has the event");
            self.draw(device, rows, first + n as u64, &mut event).unwrap_or_else(|error| _ = failure.set(error));
            Ok(())
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn draw(&self, device: &Device, rows: &mut Buffer<f64>, number: u64, event: &mut Event) -> Result<()> {
        let Options { seed, surface, rapidities, widths, decays, .. } = self.options;
        let mut random = Stream::new(seed, surface << EVENT_BITS | number);
        let key = rand_core::RngCore::next_u64(&mut Bits(&mut random)) as i64;
        let count = Poisson::new(self.candidates).map_or(0, |poisson| poisson.sample(&mut Bits(&mut random)) as usize);
        let stride = LAUNCH[usize::from(!device.is_cpu())].min(count.max(1).next_multiple_of(8));
        device.reserve(rows, ROWS * stride)?;
        event.particles.clear();
        event.clipped = 0;
        for first in (0..count).step_by(stride) {
            let arguments = Draw {
                medium: self.emission.medium.arguments(),
                cells: &self.emission.cells,
                fluxes: self.envelope.fluxes.arguments(),
                slices: self.envelope.slices.arguments(),
                bins: self.envelope.bins.arguments(),
                inflow: self.inflow.arguments(),
                rapidities: self.boosts,
                key,
                first: first as i64,
                stride: stride as i64,
                rows: rows.writable(),
            };
            let launched = stride.min(count - first);
            device.launch(&self.kernel, launched, arguments)?;
            self.keep(&rows.read_range(0..ROWS * stride)?, launched, event)?;
        }
        event.drawn = event.particles.len();
        if decays {
            self.list.decay_all(&mut event.particles, widths, &mut random);
        }
        if let Some(window) = rapidities.filter(|_| decays || !self.emission.surface.boost_invariant) {
            let [low, high] = window.map(f64::tanh);
            event
                .particles
                .retain(|&Particle { momentum: [energy, .., pz], .. }| low * energy <= pz && pz < high * energy);
        }
        Ok(())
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
