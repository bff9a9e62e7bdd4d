//! Expansion, initial conditions and comoving runs against exact solutions.

use std::f64::consts::TAU;

use job::number::Count;
use triskele_nbody::analysis::PowerSettings;
use triskele_nbody::gravity::{Bodies, percentile};

use super::*;

fn node(n: usize, grid: usize, side: f64) -> [f64; 3] {
    [n % grid, n / grid % grid, n / grid / grid].map(|i| i as f64 * side / grid as f64)
}

fn power(snapshot: &Snapshot, mesh: usize) -> Vec<[f64; 2]> {
    let settings = PowerSettings { mesh: Some(Count(mesh)), ..PowerSettings::default() };
    let power = settings
        .measure(&Device::cpu(), &Bodies::of(&Device::cpu(), snapshot).unwrap(), snapshot.header.box_size)
        .unwrap();
    power.0.iter().map(|band| [band.k, band.power]).collect()
}

/// The growing mode where dark energy is a constant, by Heath's (1977) integral.
fn heath(cosmology: Cosmology, a: f64) -> f64 {
    let rate = |a: f64| cosmology.hubble(a) / cosmology.hubble_constant;
    let integral: f64 =
        (0..100_000).map(|n| (f64::from(n) + 0.5) * a / 1e5).map(|x| a / 1e5 / (x * rate(x)).powi(3)).sum();
    2.5 * cosmology.omega_matter * rate(a) * integral
}

#[test]
fn growth_has_its_closed_forms() {
    for cosmology in [lcdm(), Cosmology { omega_lambda: 0.0, ..lcdm() }] {
        [0.02, 0.5, 1.0]
            .into_iter()
            .for_each(|a| assert_near(cosmology.growth(a).factors[0], heath(cosmology, a), 1e-7));
    }
    let matter = Cosmology::flat(1.0, 100.0).growth(0.5);
    assert_near(matter.factors[1], -3.0 / 7.0 * 0.25, 1e-7);
    assert_near(matter.rates[1], 2.0 * matter.factors[1], 1e-7);
    // Bouchet et al. (1995).
    let today = lcdm().growth(1.0);
    assert_near(today.factors[1], -3.0 / 7.0 * today.factors[0].powi(2) * 0.3_f64.powf(-1.0 / 143.0), 1e-3);
    let radiant = Cosmology { omega_radiation: 0.01, omega_lambda: 0.0, ..Cosmology::flat(0.99, 100.0) };
    assert_near(radiant.growth(0.03).factors[0], 0.03 + 2.0 / 3.0 / 99.0, 1e-7);
    // Dark energy with w = −1/3 acts as curvature, and wₐ adds 3wₐ(1 − a) to its slope.
    assert_near(
        Cosmology { w0: -1.0 / 3.0, ..lcdm() }.growth(1.0).factors[0],
        heath(Cosmology { omega_lambda: 0.0, ..lcdm() }, 1.0),
        1e-7,
    );
    let dark = |a: f64| (Cosmology { w0: -0.9, wa: 0.4, ..lcdm() }.hubble(a) / 100.0).powi(2) - 0.3 / a.powi(3);
    assert_near((dark(0.5001) / dark(0.4999)).ln() / (0.5001_f64 / 0.4999).ln(), -3.0 * (1.0 - 0.9 + 0.4 * 0.5), 1e-6);
}

#[test]
fn a_box_with_fixed_amplitudes_has_the_linear_power() {
    let particles = Lattice { is_fixed: true, ..lattice(32, 400.0) }.displace(&lcdm(), 0.001, |k| 500.0 + k);
    let growth = heath(lcdm(), 0.001) / heath(lcdm(), 1.0);
    for [k, found] in power(&expanding(lcdm(), 0.001, 400.0, particles, 0.0), 64).into_iter().take(15) {
        assert_near(found, (500.0 + k) * growth * growth, 1e-3);
    }
}

#[test]
fn a_mode_is_the_same_on_any_grid_and_opposite_in_the_pair() {
    // Only modes that the coarse grid holds have any power.
    let power = |k: f64| if k < 3.9 * TAU / 100.0 { 1e4 } else { 0.0 };
    let velocities = |lattice: Lattice| Lattice { is_second_order: false, ..lattice }.displace(&lcdm(), 0.02, power).1;
    let (coarse, fine, partner) = (
        velocities(lattice(8, 100.0)),
        velocities(lattice(24, 100.0)),
        velocities(Lattice { is_paired: true, ..lattice(8, 100.0) }),
    );
    assert!(norm(coarse[0]) > 10.0 && coarse != velocities(Lattice { seed: 4, ..lattice(8, 100.0) }));
    for n in 0..512 {
        let same = 3 * (n % 8) + 72 * (n / 8 % 8) + 1728 * (n / 64);
        assert!(norm(minus(coarse[n], fine[same])) < 1e-3 && partner[n] == coarse[n].map(|v| -v));
    }
}

#[test]
fn the_second_order_is_what_gravity_makes_of_the_first() {
    // A run from very early on gains the second order by itself.
    let power = |k: f64| if k < 1.5 * TAU / 100.0 { 4e4 } else { 0.0 };
    let at =
        |a: f64, is_second_order: bool| Lattice { is_second_order, ..lattice(32, 100.0) }.displace(&lcdm(), a, power);
    let evolved =
        run_to(&mut start(expanding(lcdm(), 0.02, 100.0, at(0.02, true), 0.1), Stepping::accuracy(0.04)), 0.2);
    let distance = |a: &[[f64; 3]], b: &[[f64; 3]]| {
        percentile(&a.iter().zip(b).map(|(&a, &b)| norm(minus(a, b))).collect::<Vec<_>>(), 0.5)
    };
    let [first, second] = [false, true].map(|is_second_order| at(0.2, is_second_order));
    let ratios = [
        distance(&evolved.positions, &second.0) / distance(&evolved.positions, &first.0),
        distance(&evolved.velocities, &second.1) / distance(&evolved.velocities, &first.1),
    ];
    assert!(ratios.iter().all(|&ratio| ratio < 0.3), "{ratios:?}");
}

/// The largest errors of position and velocity in a plane wave that is half way to its collapse, over its amplitude.
fn pancake_errors(grid: usize, method: Method) -> [f64; 2] {
    let (cosmology, side) = (Cosmology::flat(1.0, 100.0), 64.0);
    let exact = |a: f64| -> (Vectors, Vectors) {
        let particle = |n: usize| {
            let [x, y, z] = node(n, grid, side);
            let shift = -a * side / TAU * (TAU * x / side).sin();
            ([x + shift, y, z], [shift * 100.0 / a.sqrt(), 0.0, 0.0])
        };
        (0..grid.pow(3)).map(particle).unzip()
    };
    let snapshot = expanding(cosmology, 0.02, side, exact(0.02), 0.05);
    let options = Options { method, ..options_for(&snapshot, 1e-3) };
    let (found, (positions, velocities)) =
        (run_to(&mut start_with(snapshot, options, Stepping::accuracy(0.01)), 0.5), exact(0.5));
    let worst = |a: &[[f64; 3]], b: &[[f64; 3]]| a.iter().zip(b).map(|(&a, &b)| norm(minus(a, b))).fold(0.0, f64::max);
    let amplitude = 0.5 * side / TAU;
    [
        worst(&found.positions, &positions) / amplitude,
        worst(&found.velocities, &velocities) / (amplitude * 100.0 / 0.5_f64.sqrt()),
    ]
}

#[test]
fn a_zeldovich_pancake_follows_the_exact_solution() {
    let [coarse, fine, mesh] = [(16, Method::TreePm), (32, Method::TreePm), (32, Method::Pm)]
        .map(|(grid, method)| pancake_errors(grid, method));
    println!("16³: {coarse:?}; 32³: {fine:?}; by a mesh alone: {mesh:?}");
    // What is left is that a lattice is no fluid, which falls as the square of its spacing.
    assert!(fine[0] < 5e-3 && fine[1] < 2e-2 && fine[0] < coarse[0] / 3.0 && mesh[0] < 2e-2);
}

/// How much more the longest modes of a fixed and paired box grow from z = 49 to 0 than linear theory says.
fn growth_error(cosmology: Cosmology, grid: usize) -> f64 {
    let (faint, [first, last]) =
        (spectrum().amplified(0.1 / 0.82), [0.02, 1.0].map(|a| cosmology.growth(a).factors[0]));
    let growth = |is_paired: bool| {
        let lattice = Lattice { is_fixed: true, is_paired, ..lattice(grid, 1000.0) };
        let before = expanding(cosmology, 0.02, 1000.0, lattice.displace(&cosmology, 0.02, |k| faint.at(k)), 1.0);
        let after = run_to(&mut start(before.clone(), Stepping::accuracy(0.01)), 1.0);
        (power(&after, 2 * grid)[0][1] / power(&before, 2 * grid)[0][1]).sqrt()
    };
    0.5 * (growth(false) + growth(true)) * first / last - 1.0
}

#[test]
#[ignore = "takes a minute"]
fn small_modes_grow_at_the_linear_rate() {
    let error = growth_error(lcdm(), 96);
    println!("{error:.2e}");
    assert!(error.abs() < 1e-3, "{error}");
}

#[test]
#[ignore = "takes ten seconds"]
fn growth_nears_the_linear_rate_with_any_dark_energy() {
    // A lattice is no fluid, and the difference falls as the square of its spacing.
    let cosmology = Cosmology { w0: -0.8, wa: -0.5, omega_radiation: 9e-5, ..lcdm() };
    let [coarse, fine] = [20, 40].map(|grid| growth_error(cosmology, grid));
    let limit = fine + (fine - coarse) / 3.0;
    println!("{coarse:.2e}, {fine:.2e}, and in the limit {limit:.2e}");
    assert!(limit.abs() < 1e-3 && fine.abs() < 4e-3);
}

#[test]
fn a_comoving_run_converges_and_keeps_to_the_layzer_irvine_equation() {
    let run = |eta: f64, cap: Option<f64>| {
        let mut snapshot = early_box(16, 16.0, 0.05);
        (snapshot.softening.0, snapshot.header.softening_caps) =
            (vec![0.15].into(), cap.map_or(vec![], |cap| vec![cap; 6]));
        let mut simulation = start(snapshot, Stepping::accuracy(eta));
        let middle = run_to(&mut simulation, 0.25);
        (middle, run_to(&mut simulation, 0.6), simulation.balance().largest_error)
    };
    let runs = [0.04, 0.01, 0.0025].map(|eta| run(eta, None));
    let apart = |a: &Snapshot, b: &Snapshot| {
        percentile(&(0..4096).map(|i| norm(minus(a.positions[i], b.positions[i]))).collect::<Vec<_>>(), 0.5)
    };
    let (ratio, (_, capped, residual)) =
        (apart(&runs[0].0, &runs[1].0) / apart(&runs[1].0, &runs[2].0), run(0.01, Some(0.03)));
    println!(
        "differences fall by {ratio:.2}; residuals {:?}, and {residual} with a cap",
        runs.each_ref().map(|run| run.2)
    );
    assert!((3.0..5.0).contains(&ratio) && runs[1].2 < 2e-3 && residual < 2e-3);
    assert_eq!(capped.present_softening().at(0), 0.03 / 0.6);
}
