//! Ewald's sum against the textbook one, and the mesh methods against Ewald's sum.

use std::f64::consts::TAU;

use triskele_nbody::gravity::{Bodies, Force, Request, SofteningLaw, Targets, percentile, relative_errors, sample};
use triskele_nbody::initial::Shape;

use super::*;

fn bodies(positions: &[[f64; 3]], masses: &[f64], softening: &[f64]) -> Bodies {
    Bodies::new(&Device::cpu(), positions, masses, softening).unwrap()
}

fn solver(method: Method, tolerance: f64, box_size: Option<f64>) -> Gravity {
    let options = Options {
        method,
        tolerance: Tolerance::of(tolerance),
        box_size: box_size.map(Positive::of),
        ..Options::default()
    };
    Gravity::new(&Device::cpu(), options).unwrap()
}

fn erfc(x: f64) -> f64 {
    let series = (1..200).rev().fold(1.0, |sum, n| 1.0 + sum * 2.0 * x * x / f64::from(2 * n + 1));
    if x < 6.0 { 1.0 - 2.0 / PI.sqrt() * x * (-x * x).exp() * series } else { 0.0 }
}

/// The field of a unit mass at `x` from a point in a unit box, as Hernquist, Bouchet and Suto (1991) write it.
fn textbook(x: [f64; 3]) -> [f64; 4] {
    const ALPHA: f64 = 2.0;
    let mut field = [0.0, 0.0, 0.0, PI / (ALPHA * ALPHA)];
    for n in (0..729).map(|n| [n % 9, n / 9 % 9, n / 81].map(|i| f64::from(i - 4))) {
        let (image, n2, phase) = (minus(x, n), norm(n).powi(2), TAU * (0..3).map(|k| n[k] * x[k]).sum::<f64>());
        let (r, weight) = (norm(image), if n2 > 0.0 { (-PI * PI * n2 / (ALPHA * ALPHA)).exp() / n2 } else { 0.0 });
        let pull = if r > 0.0 {
            (erfc(ALPHA * r) + 2.0 * ALPHA * r / PI.sqrt() * (-(ALPHA * r).powi(2)).exp()) / r.powi(3)
        } else {
            0.0
        };
        (0..3).for_each(|k| field[k] += pull * image[k] + 2.0 * weight * n[k] * phase.sin());
        field[3] -= weight / PI * phase.cos() + if r > 0.0 { erfc(ALPHA * r) / r } else { -2.0 * ALPHA / PI.sqrt() };
    }
    field
}

#[test]
fn ewalds_sum_is_the_textbook_one() {
    let (side, masses) = (2.0, (1..=20).map(f64::from).collect::<Vec<_>>());
    let positions: Vectors = Shape::Uniform.positions(20, 1).iter().map(|x| x.map(|x| 3.0 * x)).collect();
    let expected = |i: usize| {
        let of = |j: usize| textbook(minus(positions[j], positions[i]).map(|x| x / side - (x / side).round()));
        let [x, y, z, potential] = [0, 1, 2, 3].map(|k| (0..20).map(|j| masses[j] * of(j)[k]).sum::<f64>() / side);
        Force { acceleration: [x, y, z].map(|a| a / side), potential }
    };
    let expected: Vec<Force> = (0..20).map(expected).collect();
    for (tolerance, bound) in [(1e-3, 1e-6), (1e-12, 1e-12)] {
        let found = solver(Method::Direct, tolerance, Some(side)).forces(&bodies(&positions, &masses, &[0.0])).unwrap();
        let force = percentile(&relative_errors(found.iter().copied().zip(expected.iter().copied())), 1.0);
        let potential =
            found.iter().zip(&expected).map(|(a, b)| (a.potential - b.potential).abs() / 105.0).fold(0.0, f64::max);
        println!("{tolerance:e}: forces {force:.1e}, potentials {potential:.1e}");
        assert!(force < bound && potential < bound);
    }
}

#[test]
fn a_lone_particle_has_the_madelung_energy_of_its_images() {
    for method in [Method::Direct, Method::P3m, Method::TreePm] {
        let force = solver(method, 1e-4, Some(2.0)).forces(&bodies(&[[0.3, 2.0, -7.1]], &[3.0], &[0.01])).unwrap()[0];
        assert_near(force.potential, 3.0 / 2.0 * 2.837_297_479, 1e-4);
        assert!(norm(force.acceleration) < 1e-3);
    }
}

/// The methods keep to their tolerances, and their potentials are right too.
fn assert_tolerance_holds(what: &str, bodies: &Bodies, box_size: Option<f64>, methods: &[Method]) {
    let indices = sample(bodies.len(), 2000);
    let exact = solver(Method::Direct, 1e-6, box_size)
        .exact(Request { targets: Targets::Active(&indices), ..Request::mutual(bodies) })
        .unwrap();
    let depth = percentile(&exact.iter().map(|force| force.potential.abs()).collect::<Vec<_>>(), 0.9);
    for (&method, tolerance) in
        methods.iter().flat_map(|method| [1e-2, 1e-3, 1e-4].map(|tolerance| (method, tolerance)))
    {
        let mut gravity = solver(method, tolerance, box_size);
        let found = gravity.forces(bodies).unwrap();
        let pairs = || indices.iter().map(|&i| found[i as usize]).zip(exact.iter().copied());
        let errors = relative_errors(pairs());
        let [p99, worst] = [0.99, 1.0].map(|share| percentile(&errors, share) / tolerance);
        let potential = percentile(
            &pairs().map(|(a, b)| (a.potential - b.potential).abs() / depth / tolerance).collect::<Vec<_>>(),
            0.99,
        );
        println!(
            "{what}, {method:?} at {tolerance:e}: p99 {p99:.2}, worst {worst:.1}, potential {potential:.2}, {:?}",
            gravity.design().unwrap()
        );
        assert!(
            p99 <= 1.0 && worst < 30.0 && potential < 1.0,
            "{what}, {method:?} at {tolerance}: {p99}, {worst}, {potential}"
        );
    }
}

const BOTH: &[Method] = &[Method::TreePm, Method::P3m];

fn assert_boxes_hold(grid: usize, methods: &[Method]) {
    let (side, count) = (3.0 * grid as f64, grid.pow(3));
    for a in [0.02, 0.002] {
        assert_tolerance_holds(
            &format!("a box at a = {a}"),
            &bodies(&early_box(grid, side, a).positions, &[1.0], &[0.1]),
            Some(side),
            methods,
        );
    }

    // The middle of a coarse box is filled with particles of 1/64 of the mass, and has a halo in it.
    let is_inside = |n: usize, grid: usize| {
        [n % grid, n / grid % grid, n / grid / grid].iter().all(|&i| (3 * grid / 8..5 * grid / 8).contains(&i))
    };
    let of_grid = |grid: usize, inside: bool| -> Vectors {
        let all = early_box(grid, side, 0.05).positions;
        let moved = |n: usize| all[n].map(|x| x + 0.5 * side / grid as f64);
        (0..all.len()).filter(|&n| is_inside(n, grid) == inside).map(moved).collect()
    };
    let halo: Vectors =
        Shape::Hernquist.positions(count / 8, 2).iter().map(|x| x.map(|x| 0.5 * side + 0.05 * x)).collect();
    let (coarse, fine) = (of_grid(grid / 2, false), [of_grid(2 * grid, true), halo].concat());
    let column = |heavy: f64, light: f64| [vec![heavy; coarse.len()], vec![light; fine.len()]].concat();
    let zoom = bodies(&[&coarse[..], &fine].concat(), &column(64.0, 1.0), &column(0.2, 0.005));
    assert_tolerance_holds("a zoom", &zoom, Some(side), methods);

    let clump = Shape::Hernquist.positions(count / 2, 5).into_iter().map(|x| x.map(|x| 0.004 * x));
    let mut positions: Vectors = clump.chain(Shape::Uniform.positions(count / 2, 6)).collect();
    positions[..3].copy_from_slice(&[[0.0; 3], [1.0, 0.5, 0.0], [-1e-17, 7.25, -3.0]]);
    for softening in [0.0, 0.002] {
        assert_tolerance_holds("a clump on the corner", &bodies(&positions, &[1.0], &[softening]), Some(1.0), methods);
    }
}

#[test]
fn periodic_forces_keep_to_the_tolerance() {
    assert_boxes_hold(32, BOTH);
}

#[test]
#[ignore = "takes half a minute"]
fn periodic_forces_keep_to_the_tolerance_in_larger_boxes() {
    assert_boxes_hold(80, &[Method::TreePm]);
}

#[test]
fn a_few_particles_or_flat_shapes_keep_to_it_too() {
    for count in [2, 33, 500] {
        assert_tolerance_holds(
            &format!("{count} particles"),
            &bodies(&Shape::Uniform.positions(count, 8), &[1.0], &[0.0]),
            Some(1.0),
            BOTH,
        );
    }
    let cube = Shape::Uniform.positions(4000, 9);
    let moved = |place: &dyn Fn(usize, [f64; 3]) -> [f64; 3]| {
        cube.iter().enumerate().map(|(n, &x)| place(n, x)).collect::<Vectors>()
    };
    let check = |what: &str, bodies: Bodies| assert_tolerance_holds(what, &bodies, Some(1.0), &[Method::TreePm]);
    check("a plane", bodies(&moved(&|_, [x, y, _]| [x, y, 0.0]), &[1.0], &[0.0]));
    check("a line", bodies(&moved(&|_, [x, ..]| [x, 0.2, 0.3]), &[1.0], &[0.001]));
    check("a heap", bodies(&moved(&|n, x| if n < 300 { [0.25; 3] } else { x }), &[1.0], &[0.01]));
    check(
        "tracers and a ratio of 1e9",
        bodies(
            &cube,
            &(0..4000).map(|n| if n % 400 == 0 { 1e9 } else { f64::from(n % 2) }).collect::<Vec<_>>(),
            &[0.0],
        ),
    );
    assert_tolerance_holds(
        "cgs",
        &bodies(&moved(&|_, x| x.map(|x| 1e26 * x)), &[2e45], &[1e23]),
        Some(1e26),
        &[Method::TreePm],
    );
}

#[test]
fn padded_meshes_give_the_forces_of_an_isolated_system() {
    for shape in Shape::ALL {
        assert_tolerance_holds(&shape.name(), &bodies(&shape.positions(8000, 3), &[1.0], &[0.001]), None, BOTH);
    }
}

#[test]
fn a_mesh_alone_is_right_beyond_a_few_cells() {
    let source = bodies(&[[0.31, 0.52, 0.4]], &[1.0], &[0.0]);
    let points: Vectors = Shape::Uniform.positions(300, 1).iter().map(|x| x.map(|x| 0.5 + 0.6 * x)).collect();
    let far: Vectors = points.into_iter().filter(|&x| norm(minus(x, [0.31, 0.52, 0.4])) > 0.12).collect();
    let far = bodies(&far, &[0.0], &[0.0]);
    for box_size in [Some(1.0), None] {
        let options =
            Options { method: Method::Pm, mesh: Some(96), box_size: box_size.map(Positive::of), ..Options::default() };
        let mut gravity = Gravity::new(&Device::cpu(), options).unwrap();
        let (request, mut forces) = (
            Request { targets: Targets::Points(&far), ..Request::mutual(&source) },
            gravity.allocate(far.len()).unwrap(),
        );
        gravity.compute(request, &mut forces).unwrap();
        let worst = percentile(&gravity.sample_errors(request, &[&forces], 300).unwrap(), 1.0);
        assert!(worst < 1e-2, "{box_size:?}: {worst}");
    }
}

#[test]
fn targets_may_be_a_subset_or_other_points_under_either_law() {
    let sources = bodies(&Shape::Plummer.positions(6000, 1), &[1.0], &[0.01]);
    let (points, active) =
        (bodies(&Shape::Disc.positions(500, 2), &[5.0], &[0.0]), (3..6000).step_by(11).collect::<Vec<u32>>());
    for (method, law) in [
        (Method::TreePm, SofteningLaw::Spline),
        (Method::TreePm, SofteningLaw::Plummer),
        (Method::Direct, SofteningLaw::Spline),
    ] {
        let mut gravity =
            Gravity::new(&Device::cpu(), Options { method, law, ..Options::periodic(Positive::of(12.0)) }).unwrap();
        let all = gravity.exact(Request::mutual(&sources)).unwrap();
        let mut forces = gravity.allocate(6000).unwrap();
        gravity
            .compute(Request { targets: Targets::Active(&active), ..Request::mutual(&sources) }, &mut forces)
            .unwrap();
        let found = forces.read().unwrap();
        assert!(
            percentile(&relative_errors(active.iter().map(|&i| (found[i as usize], all[i as usize]))), 0.99) < 1e-3
        );
        let request = Request { targets: Targets::Points(&points), ..Request::mutual(&sources) };
        gravity.compute(request, &mut forces).unwrap();
        assert!(percentile(&gravity.sample_errors(request, &[&forces], 500).unwrap(), 0.99) < 1e-3);
    }
}

#[test]
fn what_a_mesh_cannot_resolve_is_refused() {
    let mut positions = Shape::Uniform.positions(1000, 1);
    let refusal = |method: Method, box_size: Option<f64>, positions: &Vectors, softening: f64| {
        solver(method, 1e-3, box_size).forces(&bodies(positions, &[1.0], &[softening])).unwrap_err().to_string()
    };
    assert!(refusal(Method::TreePm, Some(1.0), &positions, 0.3).contains("no split fits"));
    (positions[4], positions[9]) = ([0.25, 0.0, 0.5], [1.25, -1.0, 0.5]);
    for method in [Method::TreePm, Method::Direct] {
        assert!(refusal(method, Some(1.0), &positions, 0.0).contains("particles 4 and 9 are both at"));
    }
    positions[9] = [1e12; 3];
    assert!(refusal(Method::TreePm, None, &positions, 0.01).contains("cannot resolve"));
}
