//! Computations that between them run every N-body kernel.

use cluster::Cluster;
use device::verify::Check;
use job::number::{Positive, Tolerance};
use nbody_kernels::Precision;

use crate::gravity::{Bodies, Gravity, Method, Options, SofteningLaw};
use crate::models;
use crate::simulation::{Simulation, State, Stepping};
use crate::snapshot::{Family, Snapshot, Units};

fn snapshot(count: usize) -> Snapshot {
    let (positions, velocities) = models::plummer(count, 7);
    let masses = (0..count).map(|n| (1 + n % 3) as f64 / (2 * count) as f64).collect();
    let softening = (0..count).map(|n| [0.02, 0.005][n % 2]).collect();
    let family = Family { ids: (0..count as u64).collect(), positions, velocities, masses, softening };
    Snapshot { time: 0.0, units: Units::SCALE_FREE, is_cosmological: false, families: vec![family] }
}

/// A check for each method, law, precision and order, and one for the leapfrog.
pub fn checks() -> Vec<Check> {
    let mut checks = vec![];
    // Rounding can tip an opening test, so trees agree only to a part of their tolerance.
    for (precision, orders, tolerance, rounding) in
        [(f32::NAME, f32::ORDERS, 1e-4, 2e-6), (f64::NAME, f64::ORDERS, 1e-7, 1e-13)]
    {
        let base = Options { tolerance: Tolerance::of(tolerance), ..Options::default() };
        let mut add = |what: String, agreement: f64, options: Options| {
            checks.push(Check::new(format!("nbody: {what}, {precision}"), agreement, move |device| {
                let forces = Gravity::new(device, options)?.forces(&Bodies::of(device, &snapshot(3001))?)?;
                Ok(bytemuck::cast_vec(forces))
            }));
        };
        add("direct sum".into(), rounding, Options { method: Method::Direct, ..base });
        let plummer = Options { law: SofteningLaw::Plummer, ..base };
        add("direct sum, Plummer's law".into(), rounding, Options { method: Method::Direct, ..plummer });
        add("tree, Plummer's law".into(), 0.1 * tolerance, plummer);
        for &order in orders {
            add(format!("tree of order {order}"), 0.1 * tolerance, Options { order: Some(order), ..base });
        }
    }
    checks.push(Check::new("nbody: leapfrog", 1e-12, |device| {
        let options = Options { method: Method::Direct, tolerance: Tolerance::of(1e-12), ..Options::default() };
        let (cluster, stepping) = (Cluster::single(), Stepping::Accuracy(Positive::of(0.01)));
        let mut simulation =
            Simulation::new(device, &cluster, State::new(snapshot(1100), &cluster), options, stepping)?;
        (0..3).try_for_each(|_| simulation.step(1.0))?;
        let (totals, family) = (simulation.totals()?, simulation.state()?.snapshot.families.remove(0));
        let sums = [[simulation.time(), totals.kinetic, totals.potential], totals.momentum, totals.angular_momentum];
        Ok([family.positions, family.velocities, sums.into()].concat().into_flattened())
    }));
    checks
}
