//! Long work that can be taken up again.
//!
//! The work is a fixed sequence of steps. A journal keeps their results, and pauses after each. To go on, the same code
//! runs again from the start, and gets the results that are known without computing them.

use bytemuck::{Pod, pod_collect_to_vec};
use job::Result;
use job::state::Bulk;
use serde::{Deserialize, Serialize};

use crate::sample::Written;

/// What a journal knows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The result of each step, with the number of steps that it is inside of.
    steps: Vec<(usize, Bulk<f64>)>,
    /// How far a file of events has come. That is the last of the work.
    pub written: Option<Written>,
}

/// Gives the record, once all that it speaks of is safe on the disk.
pub(crate) type Secure<'a> = &'a dyn Fn() -> Result<Record>;

/// Hears the share of the work that is done, and may save the record or stop the work.
pub(crate) type Pause<'a> = &'a mut dyn FnMut(f64, Secure) -> Result<()>;

/// The default never pauses.
#[derive(Default)]
pub(crate) struct Journal<'a> {
    pub record: Record,
    /// The shares of all the work that are done before and after the present stage.
    pub stage: [f64; 2],
    /// The share of the stage that is done.
    pub done: f64,
    next: usize,
    depth: usize,
    pause: Option<Pause<'a>>,
}

impl<'a> Journal<'a> {
    pub fn new(record: Record, pause: Pause<'a>) -> Self {
        Self { record, stage: [0.0, 1.0], pause: Some(pause), ..Self::default() }
    }

    /// The result of a step. When it is known, those of the steps inside it are dropped.
    pub fn step<T: Pod>(&mut self, make: impl FnOnce(&mut Self) -> Result<Vec<T>>) -> Result<Vec<T>> {
        let place = self.next;
        if let Some((_, known)) = self.record.steps.get(place).filter(|step| step.0 == self.depth) {
            self.next += 1;
            return Ok(pod_collect_to_vec(&known.0));
        }
        self.depth += 1;
        let made = make(self)?;
        (self.depth, self.next) = (self.depth - 1, place + 1);
        self.record.steps.truncate(place);
        self.record.steps.push((self.depth, Bulk(pod_collect_to_vec(&made))));
        self.pause(|| Ok(())).map(|()| made)
    }

    /// Pauses. `secure` is called before the record is saved.
    pub fn pause(&mut self, secure: impl Fn() -> Result<()>) -> Result<()> {
        let Self { record, stage: [before, after], done, pause, .. } = self;
        let done = *before + *done * (*after - *before);
        pause.as_mut().map_or(Ok(()), |pause| pause(done, &|| secure().map(|()| record.clone())))
    }
}
