//! The gauge, the boundary, the levels, and what a result must not depend on.

mod common;

use cluster::Cluster;
use common::{at_rest, binary, flat, moving, nested, start, steps, uniform, usual, values};
use device::Device;
use triskele_relativity::Fields;
use triskele_relativity::evolution::{Design, Evolution, Tracks};
use triskele_relativity::initial::{Adm, Lapse, Mass, Puncture, Punctures};
use triskele_relativity::measure::{Horizons, Spheres};
use triskele_relativity::mesh::{Boundary, Grid, Refinement, Rung};
use triskele_relativity::scheme::{Formulation, Order, Scheme};

#[test]
fn flat_space_stays_flat_to_the_last_bit() {
    for (order, boundary) in
        Order::all().into_iter().zip([Boundary::Radiative, Boundary::Periodic, Boundary::Radiative])
    {
        let design = Design::uniform(Grid::new([20, 18, 22], 0.3, boundary), Scheme::moving_punctures(order));
        let refinement = Refinement(vec![Rung { fixed: [0.5; 3], ..Rung::default() }]);
        let mut evolution = start(Design { refinement, ..design }, Tracks::default(), flat);
        let before = values(&evolution);
        steps(&mut evolution, 2);
        assert!(values(&evolution) == before && evolution.boxes().len() == 2);
    }
}

#[test]
fn mirrors_change_only_the_rounding() {
    let holes = [moving([0.0, 0.0, 1.1], [0.0, 0.0, -0.3]), moving([0.0, 0.0, -1.1], [0.0, 0.0, 0.3])];
    let [mut octant, mut whole] = [true, false].map(|is_mirrored| {
        let solved = Punctures::new(&holes).unwrap();
        assert_eq!(solved.mirrors(), [true; 3]);
        nested(&holes, usual(), [24, 24, 28], |_| {
            Grid::new([24, 24, 28], 0.8, Boundary::Radiative).mirrored([is_mirrored; 3])
        })
    });
    steps(&mut octant, 3);
    steps(&mut whole, 3);
    let points = [[-0.3, 0.5, -1.0], [0.9, -0.2, 2.5], [-4.0, -3.0, 0.1]];
    for (one, other) in octant.values(&points).unwrap().unwrap().iter().zip(whole.values(&points).unwrap().unwrap()) {
        one.to_array().iter().zip(other.to_array()).for_each(|(a, b)| assert!((a - b).abs() < 1e-11, "{a} and {b}"));
    }
}

#[test]
fn a_state_saved_at_any_fine_step_goes_on_bit_for_bit() {
    let (folder, scheme) = (tempfile::tempdir().unwrap(), Scheme { formulation: Formulation::Z4c, ..usual() });
    let [mut unbroken, mut broken] = [(); 2].map(|()| nested(&binary(), scheme, [28, 24, 24], |grid| grid));
    let mut regrids = 0;
    for tick in 0..24 {
        let mut state = broken.state().unwrap();
        if tick == 7 {
            job::state::save(&folder.path().join("state"), &state).unwrap();
            state = job::state::load(&folder.path().join("state")).unwrap();
        }
        broken = Evolution::restore(&Device::cpu(), &Cluster::single(), state).unwrap();
        let before = unbroken.boxes();
        [&mut unbroken, &mut broken].into_iter().for_each(|evolution| evolution.advance().unwrap());
        regrids += usize::from(unbroken.boxes() != before);
    }
    assert!(unbroken.state().unwrap() == broken.state().unwrap() && regrids > 0);
}

#[test]
fn the_boxes_of_two_holes_merge_and_part_as_they_pass() {
    // Flat space in the coordinates x = X − ½ (t − 3) sin ky, whose shift carries two marks past each other.
    let k = std::f64::consts::TAU / 6.0;
    let sheared = |x: [f64; 3], time: f64| {
        let (sin, cos) = (k * x[1]).sin_cos();
        let slant = 0.5 * (time - 3.0) * k * cos;
        let metric = triskele_relativity::Sym3([1.0, slant, 0.0, 1.0 + slant * slant, 0.0, 1.0]);
        Adm {
            metric,
            shift: [0.5 * sin, 0.0, 0.0],
            connection: [-0.5 * (time - 3.0) * k * k * sin, 0.0, 0.0],
            ..flat(x)
        }
    };
    let (grid, refinement) = (
        Grid::new([28, 24, 12], 0.25, Boundary::Periodic),
        Refinement(vec![Rung { holes: vec![0.75; 2], ..Rung::default() }]),
    );
    let design = Design {
        grid: grid.clone(),
        refinement,
        scheme: Scheme::harmonic(Order::default()),
        step: 0.075,
        courant: 0.3,
    };
    let mut evolution =
        start(design, Tracks::new([(0.01, [1.05, 0.7, 0.0]), (0.01, [-1.05, -0.7, 0.0])]), |x| sheared(x, 0.0));
    let mut clusters = vec![];
    for _ in 0..84 {
        clusters.push(evolution.boxes()[1].hulls(1).len());
        steps(&mut evolution, 1);
    }
    clusters.dedup();
    assert_eq!(clusters, [2, 1, 2]);
    for (level, index, point) in values(&evolution) {
        let (fields, exact) =
            (Fields::from_fn(|n| point[n]), sheared(grid.position(level, index), evolution.time()).metric);
        assert!(
            (fields.metric[(0, 1)] / fields.w.powi(2) - exact[(0, 1)]).abs() < 0.01,
            "{level} {index:?} {fields:?}"
        );
    }
}

#[test]
fn a_box_keeps_away_from_the_boundary_while_its_hole_comes_near() {
    let mut evolution = nested(&[moving([2.5, 0.0, 0.0], [0.8, 0.0, 0.0])], usual(), [24, 24, 24], |grid| grid);
    steps(&mut evolution, 12);
    let (hole, horizons) =
        (evolution.tracks().holes[0], Horizons::default().find(&evolution, &mut Default::default()).unwrap());
    // Four points of level 0 lie between level 1 and the boundary.
    assert_eq!(evolution.boxes()[1].hulls(1)[0].end[0], 2 * (24 - 4));
    assert!(hole.position[0] > 3.2 && hole.position[1..] == [0.0; 2], "{hole:?}");
    assert!((horizons[0].1.mass() - 1.0).abs() < 0.03, "{horizons:?}");
}

#[test]
fn a_sphere_through_several_levels_has_the_adm_integrals() {
    let (holes, scheme) = (binary(), usual());
    let (solved, evolution) = (Punctures::new(&holes).unwrap(), nested(&holes, scheme, [30; 3], |grid| grid));
    let levels = [[4.0, 0.0, 0.0], [0.0, 0.0, 4.0]].map(|x| evolution.level_at(x, 0));
    assert!(levels[0] > levels[1], "{levels:?}");
    let (spheres, expected) = (Spheres::new(8), solved.angular_momentum()[2]);
    let near = spheres.read(&evolution, 4.0).unwrap();
    assert!(
        (near.angular_momentum[2] / expected - 1.0).abs() < 5e-3 && (near.momentum[0] - 0.1).abs() < 2e-3,
        "{near:?}"
    );
    let still = holes.map(|hole| Puncture::at_rest(Mass::Bare(hole.position[0].abs()), hole.position));
    assert!((spheres.read(&nested(&still, scheme, [30; 3], |grid| grid), 4.0).unwrap().mass / 3.15 - 1.0).abs() < 1e-3);
    assert!(spheres.read(&evolution, 13.0).unwrap_err().to_string().contains("leaves the grid"));
}

/// Two equal holes at rest have a common horizon up to the distance 1.532 m (Brill and Lindquist).
#[test]
fn a_common_horizon_is_found_when_it_exists_and_not_before() {
    for (distance, expected) in [(1.45, vec![3]), (1.6, vec![1, 2])] {
        let places = [0.5, -0.5].map(|side| (1.0, [0.0, 0.0, side * distance]));
        let (holes, grid) = (at_rest(&places), Grid::new([80; 3], 0.075, Boundary::Radiative).mirrored([true; 3]));
        let evolution = start(Design::uniform(grid, usual()), Tracks::new(places), |x| holes.at(x, Lapse::Collapsed));
        let found = Horizons::default().find(&evolution, &mut Default::default()).unwrap();
        assert_eq!(found.iter().map(|(number, _)| *number).collect::<Vec<_>>(), expected);
        let mass = if distance < 1.5 { 2.0 } else { holes.masses[0] };
        assert!((found[0].1.irreducible_mass() / mass - 1.0).abs() < 0.015, "{found:?}");
    }
}

#[test]
fn a_pulse_leaves_through_a_radiative_boundary() {
    let pulse = |x: [f64; 3]| Adm { lapse: 1.0 + 1e-4 * (-x.iter().map(|x| x * x).sum::<f64>()).exp(), ..flat(x) };
    // The root mean square of K at t = 8, when the pulse has crossed the boundary at 4.
    let left_behind = |boundary: Boundary, side: usize| {
        let grid = Grid::new([side; 3], 8.0 / side as f64, boundary).mirrored([boundary == Boundary::Radiative; 3]);
        let mut evolution = uniform(grid, usual(), pulse);
        steps(&mut evolution, 4 * side);
        let points = values(&evolution);
        (points.iter().map(|(.., point)| Fields::from_fn(|n| point[n]).k.powi(2)).sum::<f64>() / points.len() as f64)
            .sqrt()
    };
    let [closed, coarse, fine] = [(Boundary::Periodic, 20), (Boundary::Radiative, 20), (Boundary::Radiative, 36)]
        .map(|(boundary, side)| left_behind(boundary, side));
    println!("the boundary returns {} and {}", coarse / closed, fine / closed);
    assert!(fine < 0.03 * closed && fine < 0.5 * coarse, "{coarse} and {fine} against {closed}");
}

/// The stationary 1+log slice has the lapse 0.3762 on the horizon.
#[test]
fn a_puncture_on_a_grid_point_settles_towards_the_trumpet() {
    let centre = [0.1; 3];
    let mut evolution = nested(&[Puncture::at_rest(Mass::Own(1.0), centre)], usual(), [26; 3], |grid| grid);
    assert!(values(&evolution).iter().any(|(.., point)| Fields::from_fn(|n| point[n]).w < 1e-11));
    steps(&mut evolution, 110);
    let (_, horizon) = Horizons::default().find(&evolution, &mut Default::default()).unwrap().remove(0);
    assert!(
        (horizon.lapse - 0.3762).abs() < 0.02 && (horizon.mass() - 1.0).abs() < 0.01,
        "{} {}",
        horizon.lapse,
        horizon.mass()
    );
}

#[test]
fn z4c_carries_a_violation_of_the_constraint_away_and_bssn_keeps_it() {
    let dented = |x: [f64; 3]| {
        let factor = 1.0 + 1e-4 * (-x.iter().map(|x| x * x).sum::<f64>()).exp();
        Adm { metric: flat(x).metric.map(|g| g * factor), ..flat(x) }
    };
    let [bssn, z4c] = [Formulation::Bssn, Formulation::Z4c].map(|formulation| {
        let grid = Grid::new([48; 3], 0.3, Boundary::Radiative).mirrored([true; 3]);
        let mut evolution = uniform(grid, Scheme { formulation, kappa: 0.5, ..usual() }, dented);
        let first = evolution.constraints().unwrap()[0].hamiltonian;
        steps(&mut evolution, 80);
        evolution.constraints().unwrap()[0].hamiltonian / first
    });
    assert!(bssn > 0.8 && z4c < 0.15, "{bssn} and {z4c}");
}

#[test]
fn a_breakdown_says_when_and_where() {
    let hole = at_rest(&[(1.0, [0.0; 3])]);
    let design = Design { step: 1.0, ..Design::uniform(Grid::new([12; 3], 0.25, Boundary::Radiative), usual()) };
    let mut evolution = start(design, Tracks::default(), |x| hole.at(x, Lapse::Collapsed));
    let error = (1..50).find_map(|_| evolution.step().err()).unwrap();
    assert!(error.to_string().contains("points of level 0, around") && error.kind == job::Kind::Failure, "{error}");
}
