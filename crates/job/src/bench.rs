//! Timings, as `triskele bench` shows them.

use std::time::Instant;

use device::Device;
use serde::Serialize;

use crate::Result;

/// The result of one benchmark.
#[derive(Clone, Debug, Serialize)]
pub struct Measurement {
    /// The shortest time that the work took.
    pub seconds: f64,
    /// The figure by which codes are compared.
    pub rate: f64,
    /// The unit of `rate`.
    pub unit: &'static str,
    /// The error of the result, where the work has one.
    pub error: Option<f64>,
}

type Measure = Box<dyn Fn(&Device) -> Result<Measurement> + Send + Sync>;

/// The least that a kernel must do for each unit of its rate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// Bytes to and from memory.
    pub bytes: f64,
    /// Operations in `f32`, with a fused product counted as two.
    pub single: f64,
    /// The same in `f64`.
    pub double: f64,
}

/// A named piece of work to time.
pub struct Benchmark {
    /// Solver, feature and size, joined by `/`.
    pub name: String,
    /// Does the work.
    pub measure: Measure,
    /// What bounds its rate, where that has been counted.
    pub effort: Option<Box<dyn Fn() -> Effort + Send + Sync>>,
}

impl Benchmark {
    /// A benchmark that calls `measure`.
    pub fn new(name: String, measure: impl Fn(&Device) -> Result<Measurement> + Send + Sync + 'static) -> Self {
        Self { name, measure: Box::new(measure), effort: None }
    }

    /// The same, marked as too large for a CPU.
    pub fn for_cards(self) -> Self {
        Self { name: self.name + "/card", ..self }
    }

    /// The same, with a count of what bounds its rate.
    pub fn costing(self, effort: impl Fn() -> Effort + Send + Sync + 'static) -> Self {
        Self { effort: Some(Box::new(effort)), ..self }
    }
}

/// The shortest time of `work`, which runs at least twice and is repeated for half a second.
pub fn shortest_time(device: &Device, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let (start, mut times) = (Instant::now(), vec![]);
    while times.len() < 2 || start.elapsed().as_secs_f64() < 0.5 {
        let begun = Instant::now();
        work()?;
        device.finish()?;
        times.push(begun.elapsed().as_secs_f64());
    }
    Ok(times.into_iter().fold(f64::INFINITY, f64::min))
}
