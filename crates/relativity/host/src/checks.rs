//! Computations that between them run every relativity kernel.

use cluster::Cluster;
use device::Device;
use device::verify::{Check, Result};

use crate::evolution::Evolution;
use crate::initial::{Adm, Puncture, Wave, brill_lindquist};
use crate::mesh::{Boundary, Grid};
use crate::scheme::{Order, Scheme};

/// A hole with a slanted wave and a shift laid over it. That solves nothing, but no term of the equations vanishes.
fn tangle(x: [f64; 3]) -> Adm {
    let hole = brill_lindquist(&[Puncture { bare_mass: 0.5, position: [0.1, 0.2, -0.1] }], x);
    let wave = Wave { amplitude: 0.1, frequency: [0.3, 0.2, -0.4] }.gauge(x, 0.0);
    Adm {
        metric: wave.metric.map(|g| g * hole.metric.0[0]),
        lapse: hole.lapse,
        shift: [0.1 * x[1], -0.1 * x[0], 0.05 * x[2]],
        ..wave
    }
}

fn evolve(device: &Device, order: Order) -> Result<Vec<f64>> {
    let cluster = Cluster::single();
    let grid = Grid::new([19, 9, 6], 0.25, Boundary::Radiative).cut([2, 1, 1], &cluster);
    let mut evolution = Evolution::new(device, &cluster, grid, Scheme::moving_punctures(order), tangle)?;
    evolution.step_to(0.02)?;
    evolution.stage_derivatives();
    evolution.step_to(0.04)?;
    let norms = evolution.constraints()?;
    let mut results = evolution.state()?.patches.concat().into_flattened();
    results.extend([norms.hamiltonian, norms.momentum, norms.connection]);
    Ok(results)
}

/// A step under each schedule and the constraints, at each order, which must have the same bits on every device.
pub fn checks() -> Vec<Check> {
    let check = |order: Order| {
        let name = format!("relativity: two steps at order {}", usize::from(order));
        Check::new(name, 0.0, move |device| evolve(device, order))
    };
    Order::all().map(check).into()
}
