//! Timings of the right-hand side and of whole steps, for two holes.

use cluster::Cluster;
use device::Device;
use job::Result;
use job::bench::{Benchmark, Measurement, shortest_time};

use crate::evolution::Evolution;
use crate::initial::{Puncture, brill_lindquist};
use crate::mesh::{Boundary, Grid};
use crate::scheme::{Order, Scheme};

/// The right-hand side is that of the interior alone. A step includes a radiative boundary, whose points are not counted.
fn measure(device: &Device, order: Order, side: usize, whole_step: bool) -> Result<Measurement> {
    let holes = [0.5, -0.5].map(|z| Puncture { bare_mass: 0.5, position: [0.0, 0.0, z] });
    let grid = Grid::new([side; 3], 15.0 / 64.0, if whole_step { Boundary::Radiative } else { Boundary::Periodic });
    let mut evolution = Evolution::new(device, &Cluster::single(), grid, Scheme::moving_punctures(order), |x| {
        brill_lindquist(&holes, x)
    })?;
    evolution.step_to(0.01)?;
    let seconds = shortest_time(device, || {
        if whole_step { evolution.step_to(evolution.time() + 0.01) } else { evolution.evaluate_rates() }
    })?;
    let unit = if whole_step { "updates/s" } else { "points/s" };
    Ok(Measurement { seconds, rate: side.pow(3) as f64 / seconds, unit, error: None })
}

/// The relativity benchmarks.
pub fn benchmarks() -> Vec<Benchmark> {
    let mut all = vec![];
    for (work, whole_step) in [("rhs", false), ("update", true)] {
        for order in Order::all() {
            all.extend([24, 64, 100].map(|side| {
                let name = format!("relativity/{work}/{}/{side}", usize::from(order));
                Benchmark::new(name, move |device| measure(device, order, side, whole_step))
            }));
        }
    }
    all
}
