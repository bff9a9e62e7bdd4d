//! The leapfrog against Kepler's problem, against equilibrium, and against itself.

use std::f64::consts::TAU;

use job::number::{Finite, NonNegative};
use triskele_nbody::gravity::{Bodies, External, Request, percentile};
use triskele_nbody::initial::{King, Sphere};

use super::*;

/// A binary with a = 1 and e = ½ at its apocentre.
fn binary() -> (Vectors, Vectors) {
    let speed = 0.5 / 3.0_f64.sqrt();
    (vec![[0.75, 0.0, 0.0], [-0.75, 0.0, 0.0]], vec![[0.0, speed, 0.0], [0.0, -speed, 0.0]])
}

/// How far the binary is from there after one period.
fn kepler_error(stepping: Stepping) -> f64 {
    let snapshot = isolated(binary(), 0.0);
    let options = options_for(&snapshot, 1e-12);
    norm(minus(run_to(&mut start_with(snapshot, options, stepping), TAU).positions[0], [0.75, 0.0, 0.0]))
}

#[test]
fn a_kepler_orbit_closes_at_second_order() {
    let [coarse, fine] = [400.0, 800.0].map(|steps| kepler_error(Stepping::fixed(TAU / steps)));
    assert!(((coarse / fine).log2() - 2.0).abs() < 0.02, "{coarse} and {fine}");
    let [usual, careful] = [0.01, 0.01 / 16.0].map(|eta| kepler_error(Stepping::accuracy(eta)));
    assert!(usual < 1e-3 && careful < usual / 10.0, "{usual} and {careful}");
}

#[test]
fn a_plummer_sphere_has_its_analytic_energies() {
    let totals = start(isolated(Sphere::Plummer.draw(50_000, 5), 0.01), Stepping::accuracy(0.01)).totals();
    assert_near(totals.potential, -3.0 * PI / 32.0, 0.015);
    assert_near(totals.kinetic, 3.0 * PI / 64.0, 0.015);
}

#[test]
fn kings_models_have_their_published_concentrations() {
    // King (1966), table II.
    for (depth, concentration) in [(3.0, 0.672), (6.0, 1.255), (9.0, 2.119)] {
        assert!((King::new(depth).tidal_radius().log10() - concentration).abs() < 2e-3, "W₀ = {depth}");
    }
}

#[test]
fn spheres_stay_in_equilibrium() {
    for (name, sphere, time) in [
        ("Plummer", Sphere::Plummer, 4.0),
        ("Hernquist", Sphere::Hernquist, 4.0),
        ("King", Sphere::King(King::new(6.0)), 12.0),
    ] {
        let before = isolated(sphere.draw(20_000, 5), 0.02);
        let mut simulation = start(before.clone(), Stepping::accuracy(0.02));
        let virial = 2.0 * simulation.totals().kinetic / -simulation.totals().potential;
        let after = run_to(&mut simulation, time);
        let radius = |snapshot: &Snapshot, share: f64| {
            percentile(&snapshot.positions.iter().map(|&x| norm(x)).collect::<Vec<_>>(), share)
        };
        let changes = [0.1, 0.5, 0.8].map(|share| radius(&after, share) / radius(&before, share) - 1.0);
        let error = simulation.balance().largest_error;
        println!("{name}: 2T/|U| = {virial:.3}, radii change by {changes:.3?}, energy error {error:.1e}");
        assert!(
            (virial - 1.0).abs() < 0.03 && changes.iter().all(|change| change.abs() < 0.04) && error < 2e-4,
            "{name}"
        );
    }
}

#[test]
fn block_steps_converge_with_the_accuracy_and_cost_less_than_a_shared_step() {
    let snapshot = isolated(Sphere::Hernquist.draw(1500, 2), 0.05);
    let run = |stepping: Stepping| {
        let mut simulation =
            start_with(snapshot.clone(), Options { method: Method::Direct, ..options_for(&snapshot, 1e-5) }, stepping);
        (run_to(&mut simulation, 2.0), simulation.updates())
    };
    let exact = run(Stepping::fixed(1.0 / 512.0)).0;
    let error = |found: &Snapshot| {
        percentile(&(0..1500).map(|i| norm(minus(found.positions[i], exact.positions[i]))).collect::<Vec<_>>(), 0.9)
    };
    let runs = [0.04, 0.01, 0.0025].map(|eta| run(Stepping::accuracy(eta)));
    let errors = runs.each_ref().map(|(found, _)| error(found));
    println!("{errors:?}");
    assert!(errors.is_sorted_by(|a, b| (3.0..5.0).contains(&(a / b))), "{errors:?}");
    assert!(2 * runs[1].1 < run(Stepping { is_shared: true, ..Stepping::accuracy(0.01) }).1);
}

/// A sphere with one more pair of particles, on a circular orbit of this period and this ratio of masses.
fn with_pair(ratio: f64, period: f64) -> (Snapshot<'static>, f64) {
    let (mass, mut family) = (1e-3, isolated(Sphere::Plummer.draw(2000, 4), 0.05).family(1));
    let separation = (mass * (period / TAU).powi(2)).cbrt();
    for (n, share) in [(0, -ratio / (1.0 + ratio)), (1, 1.0 / (1.0 + ratio))] {
        family.positions[n] = [0.5 + share * separation, 0.0, 0.0];
        family.velocities[n] = [0.0, 0.4 + share * separation * TAU / period, 0.0];
        (family.masses[n], family.softening[n]) = (mass * (1.0 - share.abs()), 0.0);
    }
    (Snapshot::new(Header::isolated(Units::SCALE_FREE), vec![family]), separation)
}

#[test]
fn a_tight_pair_keeps_its_orbit_and_barely_slows_the_rest() {
    // With a ratio of 1e-6 the heavy partner feels next to nothing, and its long steps shake the orbit a little.
    for (ratio, bound) in [(1.0, 0.01), (1e-6, 0.05)] {
        let (snapshot, separation) = with_pair(ratio, 0.01);
        let mut simulation = start(snapshot, Stepping::accuracy(0.01));
        let after = run_to(&mut simulation, 0.1);
        let between = minus(after.positions[1], after.positions[0]);
        println!(
            "{ratio}: {between:?} of {separation}, {} updates in {} steps",
            simulation.updates(),
            simulation.steps()
        );
        assert!(norm(minus(between, [separation, 0.0, 0.0])) < bound * separation, "{between:?} against {separation}");
        assert!(simulation.updates() < 30_000);
    }
}

#[test]
fn external_potentials_have_the_densities_of_their_models() {
    let (mass, radius, centre) = (Positive::of(3.0), Positive::of(2.0), [1.0, 0.0, 0.0].map(Finite::of));
    let disc = |x: [f64; 3]| {
        let (r2, zeta) = (x[0] * x[0] + x[1] * x[1], x[2].hypot(0.5));
        0.25 * 3.0 / (4.0 * PI) * (2.0 * r2 + (2.0 + 3.0 * zeta) * (2.0 + zeta).powi(2))
            / ((r2 + (2.0 + zeta).powi(2)).powf(2.5) * zeta.powi(3))
    };
    type Density<'a> = &'a dyn Fn([f64; 3]) -> f64;
    let models: [(External, Density); 3] = [
        (External::Hernquist { mass, radius, centre }, &|x| 3.0 * 2.0 / (TAU * norm(x) * (norm(x) + 2.0).powi(3))),
        (External::Nfw { mass, radius, concentration: Positive::of(9.0), centre }, &|x| {
            3.0 / (10.0_f64.ln() - 0.9) / (4.0 * PI * norm(x) * (norm(x) + 2.0).powi(2))
        }),
        (External::MiyamotoNagai { mass, radius: NonNegative::of(2.0), height: Positive::of(0.5), centre }, &disc),
    ];
    for (potential, density) in models {
        let gravity = Gravity::new(&Device::cpu(), Options::default()).unwrap().with_external(&[potential]).unwrap();
        let field = |x: [f64; 3]| {
            let point = Bodies::new(&Device::cpu(), &[[x[0] + 1.0, x[1], x[2]]], &[0.0], &[0.0]).unwrap();
            gravity.exact(Request::mutual(&point)).unwrap()[0]
        };
        for x in [[0.7, -1.1, 0.4], [0.004, 0.008, -0.01], [20.0, 3.0, 1.0]] {
            let h = 1e-4 * norm(x);
            let across =
                |k: usize| [h, -h].map(|step| field(std::array::from_fn(|j| x[j] + if j == k { step } else { 0.0 })));
            let divergence: f64 =
                (0..3).map(|k| (across(k)[0].acceleration[k] - across(k)[1].acceleration[k]) / (2.0 * h)).sum();
            assert_near(-divergence / (4.0 * PI), density(x), 1e-4);
            (0..3).for_each(|k| {
                assert_near(
                    (across(k)[1].potential - across(k)[0].potential) / (2.0 * h),
                    field(x).acceleration[k],
                    1e-5,
                )
            });
        }
    }
}

#[test]
fn a_tracer_goes_round_in_an_external_potential() {
    let (one, centre) = (Positive::of(1.0), [Finite::of(0.0); 3]);
    let tracer =
        snapshot(Header::isolated(Units::SCALE_FREE), (vec![[1.0, 0.0, 0.0]], vec![[0.0, 0.5, 0.0]]), 0.0, 0.0);
    let gravity = Gravity::new(&Device::cpu(), Options::default()).unwrap();
    let gravity = gravity.with_external(&[External::Hernquist { mass: one, radius: one, centre }]).unwrap();
    let mut simulation = resume(State::new(tracer, &Cluster::single()), gravity, Stepping::accuracy(0.01));
    assert!(norm(minus(run_to(&mut simulation, 2.0 * TAU).positions[0], [1.0, 0.0, 0.0])) < 1e-3);
}

#[test]
fn a_restored_state_goes_on_bit_for_bit_on_other_threads() {
    let mut capped = early_box(16, 20.0, 0.2);
    capped.header.softening_caps = vec![0.009; 6];
    for (snapshot, stop) in [(with_pair(1.0, 0.1).0, 0.5), (capped, 0.3)] {
        let (folder, stepping, options) =
            (tempfile::tempdir().unwrap(), Stepping::accuracy(0.01), options_for(&snapshot, 1e-3));
        let mut unbroken = start(snapshot, stepping);
        (0..3).for_each(|_| unbroken.step(stop).unwrap());
        let path = folder.path().join("state");
        job::state::save(&path, &unbroken.state().unwrap()).unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let restored = pool.install(|| {
            let mut restored =
                resume(job::state::load(&path).unwrap(), Gravity::new(&Device::cpu(), options).unwrap(), stepping);
            run_to(&mut restored, stop);
            restored
        });
        run_to(&mut unbroken, stop);
        assert!(unbroken.steps() > 5 && unbroken.state().unwrap() == restored.state().unwrap());
    }
}
