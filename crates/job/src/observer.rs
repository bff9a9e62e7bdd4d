//! Whoever watches a run, and may interrupt it.

use std::time::{Duration, Instant};

/// A request from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Write a checkpoint, and go on.
    Save,
    /// Write a checkpoint, and stop.
    Stop,
}

/// When a run writes checkpoints without being asked.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The time on the clock from one to the next.
    pub interval: Duration,
    /// The moment by which the run must have written one and stopped.
    pub deadline: Option<Instant>,
}

impl Default for Pace {
    fn default() -> Self {
        Self { interval: Duration::from_secs(600), deadline: None }
    }
}

/// Hears how a run is going. Solvers never write to the terminal themselves.
pub trait Observer {
    /// Something that the user should know, such as an assumption.
    fn note(&self, text: &str);
    /// The share of the work that is done, and a few words on where the run stands.
    fn progress(&self, done: f64, status: &str);

    /// When checkpoints are written.
    fn pace(&self) -> Pace {
        Pace::default()
    }

    /// A request that has come since the last call.
    fn signal(&self) -> Option<Signal> {
        None
    }
}

/// An observer that ignores everything.
pub struct Silent;

impl Observer for Silent {
    fn note(&self, _: &str) {}
    fn progress(&self, _: f64, _: &str) {}
}
