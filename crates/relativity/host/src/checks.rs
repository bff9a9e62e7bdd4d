//! Computations that between them run every relativity kernel.

use cluster::Cluster;
use device::Device;
use device::verify::{Check, Result};

use crate::evolution::{Design, Evolution, Tracks};
use crate::initial::{Adm, Lapse, Mass, Puncture, Punctures, Wave};
use crate::measure::{Finder, Spheres, Surface};
use crate::mesh::{Boundary, Grid, Refinement, Rung};
use crate::scheme::{Formulation, Order, Scheme};

/// A hole with a slanted wave and a shift laid over it. That solves nothing, but no term of the equations vanishes.
fn tangle(hole: &Punctures, x: [f64; 3]) -> Adm {
    let hole = hole.at(x, Lapse::Collapsed);
    let wave = Wave { amplitude: 0.02, frequency: [0.3, 0.2, -0.4] }.gauge(x, 0.0);
    let shift = [0.1 * x[1], -0.1 * x[0], 0.05 * x[2]];
    Adm { metric: wave.metric.map(|g| g * hole.metric.0[0]), lapse: hole.lapse, shift, ..wave }
}

fn evolve(device: &Device, order: Order) -> Result<Vec<f64>> {
    let (centre, side) = ([0.0, 0.02, 0.0], 2 * usize::from(order) + 8);
    let hole = Punctures::new(&[Puncture::at_rest(Mass::Bare(1.0), centre)])?;
    let grid = Grid::new([side; 3], 0.25, Boundary::Radiative).mirrored([true, false, true]);
    let scheme = Scheme { formulation: Formulation::Z4c, eta: 0.2, ..Scheme::moving_punctures(order) };
    let design = Design {
        refinement: Refinement(vec![Rung { fixed: [0.75; 3], ..Rung::default() }]),
        ..Design::uniform(grid, scheme)
    };
    let mut evolution =
        Evolution::new(device, &Cluster::single(), design, Tracks::new([(1.0, centre)]), |x| tangle(&hole, x))?;
    let (_, horizon) =
        Finder::new(2).find(&evolution, centre, &Surface::sphere(0.5), &[])?.ok_or("no horizon was found")?;
    evolution.advance()?;
    evolution.stage_derivatives();
    evolution.advance()?;

    let reading = Spheres::new(2).read(&evolution, 1.2)?;
    let mut results = vec![horizon.area, horizon.spin[1], reading.mass, reading.psi4[0].re, reading.psi4[3].im];
    results.extend(
        evolution.constraints()?.iter().flat_map(|norms| [norms.hamiltonian, norms.momentum[0], norms.connection[1]]),
    );
    for (level, boxes) in evolution.boxes().iter().enumerate() {
        evolution.for_each_point(level, boxes, |_, fields| results.extend(fields.to_array()))?;
    }
    Ok(results)
}

/// Steps on two levels under each schedule, with every measurement, which must have the same bits on every device.
pub fn checks() -> Vec<Check> {
    let check = |order: Order| {
        let name = format!("relativity: two levels at order {}", usize::from(order));
        Check::new(name, 0.0, move |device| evolve(device, order))
    };
    Order::all().map(check).into()
}
