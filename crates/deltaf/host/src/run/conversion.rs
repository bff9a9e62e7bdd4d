//! From one surface to its spectra and its events.

use std::path::Path;

use device::Device;
use job::state::Bulk;
use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::particles::Particles;
use super::surfaces::Loaded;
use crate::emission::{ChiTable, Emission};
use crate::hadrons::List;
use crate::journal::Journal;
use crate::sample::{Options, Sampler, Totals};
use crate::surface::Surface;

/// Whether every rank should hold all of a surface for its events. Matching δf to ten cells takes about as long as passing
/// an event's hadrons between ranks, and the most cells take 100 MB.
pub(super) fn is_worth_copies(cells: usize, events: usize) -> bool {
    cells <= (10 * events).min(100_000)
}

/// What is found of one surface. The summary has the sums of the counts, and the means of the rest.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Facts {
    pub cells: usize,
    pub negative_cells: usize,
    pub cold_cells: usize,
    pub repeated_cells: usize,
    pub overcorrected_cells: usize,
    pub volume: f64,
    pub temperature: f64,
    pub enthalpy_ratio: f64,
}

/// What one surface has given.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub facts: Facts,
    /// For each correction, its overcorrected cells and the [record](super::observables::Observables::measure) of its
    /// results.
    pub measured: Vec<(usize, Bulk<f64>)>,
    /// The file of events, and what is in it.
    pub events: Option<(String, Totals)>,
}

/// All that it takes to convert any surface of a run.
#[derive(Clone, Copy)]
pub(super) struct Converter<'a> {
    pub particles: &'a Particles,
    pub device: &'a Device,
    pub list: &'a List,
    pub table: Option<&'a ChiTable>,
}

impl<'a> Converter<'a> {
    /// What a surface emits with the run's correction of this number.
    pub fn emission(self, surface: &'a Surface, correction: usize) -> Result<Emission<'a>> {
        Emission::new(self.device, surface, &self.list.species, self.particles.corrections[correction].1, self.table)
    }

    /// The shares of the work on a surface before and after the spectra of a correction. Events come after the last.
    fn stage(self, correction: usize) -> [f64; 2] {
        let Particles { observables, corrections, sample, .. } = self.particles;
        let spectra = observables.as_ref().map_or(0, |_| corrections.len());
        [0, 1].map(|end| (correction.min(spectra) + end) as f64 / (spectra + usize::from(sample.is_some())) as f64)
    }

    /// [`Outcome::measured`].
    pub fn spectra(self, main: &Emission, journal: &mut Journal) -> Result<Vec<(usize, Bulk<f64>)>> {
        let Some(observables) = &self.particles.observables else { return Ok(vec![]) };
        let measure = |correction: usize| {
            journal.stage = self.stage(correction);
            let mut record = journal.step(|journal| {
                let other = (correction > 0).then(|| self.emission(main.surface, correction)).transpose()?;
                let emission = other.as_ref().unwrap_or(main);
                Ok([observables.measure(emission, journal)?, vec![emission.overcorrected_cells()? as f64]].concat())
            })?;
            Ok((record.pop().unwrap_or(0.0) as usize, Bulk(record)))
        };
        (0..self.particles.corrections.len()).map(measure).collect()
    }

    /// Converts surface number `n`, and writes its events into `folder`.
    pub fn convert(self, n: usize, folder: &Path, journal: &mut Journal) -> Result<Outcome> {
        let Particles { surfaces, sample, corrections, .. } = self.particles;
        let Loaded { surface, negative, .. } = &*surfaces.load(self.device, n)?;
        if surface.boost_invariant != surfaces.first().1.boost_invariant {
            return Err(Error::input("only one of this surface and the first is boost invariant"));
        }
        let main = self.emission(surface, 0)?;
        let measured = self.spectra(&main, journal)?;
        let facts = Facts {
            cells: surface.size(),
            negative_cells: *negative,
            cold_cells: surface.cold,
            repeated_cells: surface.repeated,
            overcorrected_cells: measured.first().map_or_else(|| main.overcorrected_cells(), |main| Ok(main.0))?,
            volume: surface.volume(),
            temperature: surface.temperature(),
            enthalpy_ratio: main.enthalpy_ratio,
        };
        let events = sample.map(|(options, format, count)| {
            let number = if surfaces.are_many { format!("-{n:04}") } else { String::new() };
            let name = format!("particles{number}.{}", format.extension());
            (journal.stage, journal.done) = (self.stage(corrections.len()), 0.0);
            let whole =
                (surface.cluster.size() > 1 && is_worth_copies(surface.size(), count)).then(|| surface.gathered());
            let (whole, options) = (
                whole.as_ref().map(|whole| self.emission(whole, 0)).transpose()?,
                Options { surface: n as u64, ..options },
            );
            let sampler = Sampler::with(&main, whole.as_ref().unwrap_or(&main), self.list, options, journal)?;
            sampler.write_on(&folder.join(&name), format, count, journal).map(|totals| (name, totals))
        });
        Ok(Outcome { facts, measured, events: events.transpose()? })
    }
}
