//! Timings of whole solves to eight digits.

use device::Device;
use job::Result;
use job::bench::{Benchmark, Measurement, shortest_time};

use crate::gas::{CrossSections, Gas, Species, Statistics};
use crate::kinetic::{Channel, Solver};

/// A pion, and heavier species whose masses are spread from 0.5 to 2.25 GeV as those of a hadron list are.
fn gas(count: usize) -> Result<Gas> {
    let mass = |n: usize| if n == 0 { 0.138 } else { 0.5 + 1.75 * ((n - 1) as f64 / count as f64).sqrt() };
    let species =
        (0..count).map(|n| Species::new(&n.to_string(), mass(n), 3.0 + n as f64 / 4.0, Statistics::Boltzmann));
    Gas::new(0.15, species.collect(), CrossSections::Constant(30.0))
}

fn measure(device: &Device, channel: Channel, count: usize) -> Result<Measurement> {
    let (gas, mut error) = (gas(count)?, None);
    let seconds = shortest_time(device, || {
        let solver = Solver::new(device, &gas)?;
        let correction = solver.solve(channel, 1e-8)?;
        error = Some(correction.error / correction.viscosity);
        Ok(())
    })?;
    Ok(Measurement { seconds, rate: (count * (count + 1) / 2) as f64 / seconds, unit: "species pairs/s", error })
}

/// The δf benchmarks.
pub fn benchmarks() -> Vec<Benchmark> {
    let benchmark = |channel: Channel, count: usize| {
        Benchmark::new(format!("deltaf/{channel:?}/{count}").to_lowercase(), move |device| {
            measure(device, channel, count)
        })
    };
    Channel::BOTH.into_iter().flat_map(|channel| [2, 78, 186].map(|count| benchmark(channel, count))).collect()
}
