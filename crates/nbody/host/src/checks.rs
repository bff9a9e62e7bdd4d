//! Computations that between them run every N-body kernel.

use cluster::Cluster;
use device::Device;
use device::verify::{Check, Result};
use job::number::{Count, Finite, NonNegative, Positive, Tolerance};
use nbody_kernels::Precision;
use nbody_kernels::mesh::FORCE_ORDERS;
use nbody_kernels::short_range::DEGREES;

use crate::analysis::{Assignment, PowerSettings};
use crate::benchmarks::{box_options, early_box};
use crate::gravity::{Bodies, Design, External, Gravity, Method, Options, SofteningLaw};
use crate::initial::Sphere;
use crate::simulation::{Simulation, State, Stepping};
use crate::snapshot::{Family, Header, Snapshot, Units};

fn sphere(count: usize) -> Snapshot<'static> {
    let (positions, velocities) = Sphere::Plummer.draw(count, 7);
    let masses = (0..count).map(|n| (1 + n % 3) as f64 / (2 * count) as f64).collect();
    let softening = (0..count).map(|n| [0.02, 0.005][n % 2]).collect();
    let family = Family { ids: (0..count as u64).collect(), positions, velocities, masses, softening };
    Snapshot::new(Header::isolated(Units::SCALE_FREE), vec![family])
}

fn forces(device: &Device, options: Options, count: usize) -> Result<Vec<f64>> {
    Ok(bytemuck::cast_vec(Gravity::new(device, options)?.forces(&Bodies::of(device, &sphere(count))?)?))
}

/// The particles and their totals after some steps.
fn stepped(device: &Device, snapshot: Snapshot<'static>, gravity: Gravity, steps: usize) -> Result<Vec<f64>> {
    let cluster = Cluster::single();
    let mut simulation =
        Simulation::new(device, &cluster, State::new(snapshot, &cluster), gravity, Stepping::accuracy(0.01))?;
    (0..steps).try_for_each(|_| simulation.step(1.0))?;
    let (totals, snapshot) = (simulation.totals(), simulation.state()?.snapshot);
    let sums = [[simulation.time(), totals.kinetic, totals.potential], totals.momentum, totals.angular_momentum];
    let per_mass =
        sums.map(|sums| sums.map(|sum| sum / snapshot.total_mass() / snapshot.header.box_size.map_or(1.0, |_| 1e3)));
    Ok([&snapshot.positions[..], &snapshot.velocities, &per_mass].concat().into_flattened())
}

/// A check for each method, law, precision and order of an isolated system, and one for its leapfrog.
fn isolated() -> Vec<Check> {
    let mut checks = vec![];
    // Rounding can tip an opening test, so trees agree only to a part of their tolerance.
    for (precision, orders, tolerance, rounding) in
        [(f32::NAME, f32::ORDERS, 1e-4, 2e-6), (f64::NAME, f64::ORDERS, 1e-7, 1e-13)]
    {
        let base = Options { tolerance: Tolerance::of(tolerance), ..Options::default() };
        let mut add = |what: String, agreement: f64, options: Options| {
            checks.push(Check::new(format!("nbody: {what}, {precision}"), agreement, move |device| {
                forces(device, options, 3001)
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
    checks.push(Check::new("nbody: block steps in external potentials", 1e-12, |device| {
        let options = Options { method: Method::Direct, tolerance: Tolerance::of(1e-12), ..Options::default() };
        let (mass, radius, centre) = (Positive::of(0.3), Positive::of(2.0), [0.1, 0.0, -0.2].map(Finite::of));
        let potentials = [
            External::Hernquist { mass, radius, centre },
            External::Nfw { mass, radius, concentration: radius, centre },
            External::MiyamotoNagai { mass, radius: NonNegative::of(1.0), height: mass, centre },
        ];
        stepped(device, sphere(1100), Gravity::new(device, options)?.with_external(&potentials)?, 2)
    }));
    checks.push(Check::new("nbody: exact forces", 1e-13, |device| {
        let bodies = Bodies::of(device, &sphere(301))?;
        Ok(bytemuck::cast_vec(
            Gravity::new(device, Options::default())?.exact(crate::gravity::Request::mutual(&bodies))?,
        ))
    }));
    checks
}

/// A check for each spline and split, for Ewald's sum, for a cosmological step and for the power spectrum.
fn periodic() -> Vec<Check> {
    let (mut checks, base) = (vec![], Options::periodic(Positive::of(10.0)));
    for (order, degree) in FORCE_ORDERS.into_iter().zip(DEGREES) {
        checks.push(Check::new(format!("nbody: TreePM of order {order} and degree {degree}"), 1e-4, move |device| {
            let (mut gravity, bodies) = (Gravity::new(device, base)?, Bodies::of(device, &sphere(2001))?);
            let mut short = gravity.allocate(bodies.len())?;
            let split = gravity.long_range_mut().ok_or("TreePM has a long range")?;
            split.design = Some(Design { cells: 24, order, range: 5.0, degree });
            split.compute_long_range(&bodies)?;
            let long = split.forces.read()?;
            gravity.compute_fast(crate::gravity::Request::mutual(&bodies), &mut short)?;
            Ok(bytemuck::cast_vec([long, short.read()?].concat()))
        }));
    }
    for tolerance in [1e-3, 1e-12] {
        let options = Options { method: Method::Direct, tolerance: Tolerance::of(tolerance), ..base };
        checks.push(Check::new(format!("nbody: Ewald's sum to {tolerance:e}"), 1e-12, move |device| {
            forces(device, options, 101)
        }));
    }
    checks.push(Check::new("nbody: cosmological steps", 1e-5, |device| {
        let snapshot = early_box(8, 2.0);
        let gravity = Gravity::new(device, box_options(&snapshot))?;
        stepped(device, snapshot, gravity, 2)
    }));
    for assignment in [Assignment::Cic, Assignment::Tsc] {
        checks.push(Check::new(format!("nbody: power spectrum, {assignment:?}"), 1e-6, move |device| {
            let settings = PowerSettings { mesh: Some(Count(20)), assignment, ..PowerSettings::default() };
            let power = settings.measure(device, &Bodies::of(device, &sphere(1001))?, Some(10.0))?;
            Ok(power.0.iter().map(|band| band.power).collect())
        }));
    }
    checks
}

/// The velocities after a step on two ranks, which share the device.
fn on_two_ranks(device: &Device, options: Options) -> Result<Vec<f64>> {
    let step = |cluster: &Cluster| {
        let mut snapshot = sphere(if cluster.is_root() { 2001 } else { 0 });
        snapshot.header.box_size = options.box_size.map(Positive::get);
        snapshot.velocities.to_mut().fill([0.0; 3]);
        let (state, gravity) = (State::new(snapshot, cluster), Gravity::new(device, options)?);
        let mut simulation = Simulation::new(device, cluster, state, gravity, Stepping::fixed(0.01))?;
        simulation.step(0.01)?;
        let State { snapshot, serials, .. } = simulation.state()?;
        let mut all = vec![[0.0; 3]; 2001];
        snapshot.velocities.iter().enumerate().for_each(|(i, &velocity)| all[serials.at(i) as usize] = velocity);
        cluster.add_up(all.as_flattened_mut());
        job::Result::Ok(all.into_flattened())
    };
    Ok(Cluster::threads(2, |cluster| cluster.jointly(|| step(cluster))).swap_remove(0)?)
}

/// A check for each kind of tree that ranks exchange.
fn shared() -> Vec<Check> {
    let double = Options { tolerance: Tolerance::of(1e-6), ..Options::default() };
    let periodic = Options { mesh: Some(16), ..Options::periodic(Positive::of(10.0)) };
    let check = |(name, options): (&str, Options)| {
        Check::new(format!("nbody: {name} on two ranks"), options.tolerance.get(), move |device| {
            on_two_ranks(device, options)
        })
    };
    [("tree, f32,", Options::default()), ("tree, f64,", double), ("TreePM", periodic)].map(check).into()
}

/// The N-body checks.
pub fn checks() -> Vec<Check> {
    isolated()
        .into_iter()
        .chain(periodic())
        .chain(shared())
        .chain(crate::kd_tree::checks())
        .chain(crate::mesh::checks())
        .collect()
}
