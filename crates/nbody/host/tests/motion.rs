//! The leapfrog against Kepler's problem and against equilibrium.

use std::f64::consts::{PI, TAU};

use cluster::Cluster;
use device::Device;
use job::number::{Positive, Tolerance};
use triskele_nbody::gravity::Options;
use triskele_nbody::models;
use triskele_nbody::simulation::{Simulation, State, Stepping};
use triskele_nbody::snapshot::{Family, Snapshot, Units};

fn state((positions, velocities): (Vec<[f64; 3]>, Vec<[f64; 3]>), softening: f64) -> State {
    let count = positions.len();
    let (masses, softening) = (vec![1.0 / count as f64; count], vec![softening; count]);
    let family = Family { ids: (0..count as u64).collect(), positions, velocities, masses, softening };
    State::new(
        Snapshot { time: 0.0, units: Units::SCALE_FREE, is_cosmological: false, families: vec![family] },
        &Cluster::single(),
    )
}

fn start(state: State, tolerance: f64, stepping: Stepping) -> Simulation {
    let options = Options { tolerance: Tolerance::of(tolerance), ..Options::default() };
    Simulation::new(&Device::cpu(), &Cluster::single(), state, options, stepping).unwrap()
}

fn run_to(simulation: &mut Simulation, stop: f64) {
    while simulation.time() < stop {
        simulation.step(stop).unwrap();
    }
    assert_eq!(simulation.time(), stop);
}

/// How far a binary with a = 1 and e = ½ is from its apocentre after one period.
fn kepler_error(stepping: Stepping) -> f64 {
    let speed = 0.5 / 3.0_f64.sqrt();
    let binary = (vec![[0.75, 0.0, 0.0], [-0.75, 0.0, 0.0]], vec![[0.0, speed, 0.0], [0.0, -speed, 0.0]]);
    let mut simulation = start(state(binary, 0.0), 1e-12, stepping);
    run_to(&mut simulation, TAU);
    let [x, y, _] = simulation.state().unwrap().snapshot.families[0].positions[0];
    (x - 0.75).hypot(y)
}

#[test]
fn a_kepler_orbit_closes_at_second_order() {
    let [coarse, fine] = [400.0, 800.0].map(|steps| kepler_error(Stepping::Fixed(Positive::of(TAU / steps))));
    assert!(((coarse / fine).log2() - 2.0).abs() < 0.02, "{coarse} and {fine}");
    let [usual, careful] = [0.01, 0.01 / 16.0].map(|eta| kepler_error(Stepping::Accuracy(Positive::of(eta))));
    assert!(usual < 1e-3 && careful < usual / 10.0, "{usual} and {careful}");
}

#[test]
fn a_plummer_sphere_has_its_analytic_energies_and_keeps_them() {
    let mut simulation = start(state(models::plummer(20_000, 5), 0.02), 1e-3, Stepping::Accuracy(Positive::of(0.01)));
    let before = simulation.totals().unwrap();
    assert!((before.potential / (-3.0 * PI / 32.0) - 1.0).abs() < 0.02, "{before:?}");
    assert!((before.kinetic / (3.0 * PI / 64.0) - 1.0).abs() < 0.02, "{before:?}");
    run_to(&mut simulation, 2.0);
    let after = simulation.totals().unwrap();
    assert!(
        (after.kinetic / before.kinetic - 1.0).abs() < 0.02 && (after.energy() / before.energy() - 1.0).abs() < 1e-4,
        "{after:?}"
    );
    assert!(after.momentum.iter().all(|p| p.abs() < 1e-5), "{after:?}");
}

#[test]
fn a_restored_state_goes_on_bit_for_bit() {
    let (folder, stepping) = (tempfile::tempdir().unwrap(), Stepping::Accuracy(Positive::of(0.01)));
    let mut unbroken = start(state(models::plummer(3000, 9), 0.01), 1e-3, stepping);
    (0..3).for_each(|_| unbroken.step(0.5).unwrap());
    let path = folder.path().join("state");
    job::state::save(&path, &unbroken.state().unwrap()).unwrap();
    let mut restored = start(job::state::load(&path).unwrap(), 1e-3, stepping);
    run_to(&mut unbroken, 0.5);
    run_to(&mut restored, 0.5);
    assert!(unbroken.steps() > 10 && unbroken.state().unwrap() == restored.state().unwrap());
}
