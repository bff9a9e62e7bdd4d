//! The parts of a run, for callers that want results in memory.

use std::ops::Range;

use job::{Error, Result};

use super::Run;
use crate::gas::Gas;
use crate::hadrons::List;
use crate::sample::Event;

impl Run {
    /// The gas at the run's temperature and chemical potentials.
    pub fn gas(&self) -> Result<Gas> {
        self.gas.at(self.gas.temperature(), self.settings.gas.chemical_potentials.get())
    }

    /// Draws the events with these numbers from the run's one surface, and gives them to `take` a few at a time. They
    /// are those that the run would write.
    pub fn draw(&self, numbers: Range<u64>, mut take: impl FnMut(&List, &[Event]) -> Result<()>) -> Result<()> {
        let particles = self.particles.as_ref().ok_or_else(|| Error::input("events need a [surface]"))?;
        particles.with_sampler(&self.device, &self.list, &self.gas, |sampler| {
            let (batch, mut events) = (16 * self.device.workers(), vec![]);
            numbers.clone().step_by(batch).try_for_each(|first| {
                events.resize(batch.min((numbers.end - first) as usize), Event::default());
                sampler.refill(&mut events, first).and_then(|()| take(&self.list, &events))
            })
        })
    }
}
