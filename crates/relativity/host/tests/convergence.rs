//! The equations and the stencils against exact solutions.

mod common;

use std::array::from_fn;

use common::{at_rest, start, uniform};
use triskele_relativity::evolution::{Design, Tracks};
use triskele_relativity::initial::{Adm, Lapse, Mass, Puncture, Punctures, Wave};
use triskele_relativity::measure::{Finder, Spheres, Surface};
use triskele_relativity::mesh::{Boundary, Grid, Refinement, Rung};
use triskele_relativity::scheme::{Edges, Formulation, Order, Scheme};
use triskele_relativity::{FIELD, FIELDS, Sym3};

/// A cube of this side about `centre`.
fn cube(centre: [f64; 3], side: f64, points: usize) -> Grid {
    Grid { corner: centre.map(|x| x - 0.5 * side), ..Grid::new([points; 3], side / points as f64, Boundary::Radiative) }
}

/// The errors at two spacings, the second `ratio` times finer, must fall at the order of the stencils.
fn assert_order(what: &str, order: Order, ratio: f64, [coarse, fine]: [f64; 2]) {
    let (expected, found) = (usize::from(order) as f64, (coarse / fine).ln() / ratio.ln());
    println!("{what} at order {expected}: {coarse:.2e} to {fine:.2e}, which is order {found:.2}");
    assert!((found - expected).abs() < 0.35, "{what}: {coarse:e} to {fine:e} is order {found}, not {expected}");
}

/// The error of the metric after a quarter of a crossing, with Δt ∝ h^(order/4).
fn wave_error(exact: impl Fn([f64; 3], f64) -> Adm + Sync, points: [usize; 3], order: Order) -> f64 {
    let grid = Grid::new(points, 1.0 / points[0] as f64, Boundary::Periodic);
    let steps = (32.0 * (points[0] as f64 / 16.0).powf(usize::from(order) as f64 / 4.0)).round();
    error_at(0.25, exact, Design { step: 0.25 / steps, ..Design::uniform(grid, Scheme::harmonic(order)) })
}

/// The error of the metric on the finest level.
fn error_at(time: f64, exact: impl Fn([f64; 3], f64) -> Adm + Sync, design: Design) -> f64 {
    let mut evolution = start(design.clone(), Tracks::default(), |x| exact(x, 0.0));
    (0..(time / design.step).round() as u32).for_each(|_| evolution.step().unwrap());
    let (level, points, mut sum) = (design.refinement.0.len(), evolution.boxes().pop().unwrap(), 0.0);
    let compare = |index, fields: triskele_relativity::Fields<f64>| {
        let metric = exact(design.grid.position(level, index), time).metric;
        sum += (0..6).map(|n| (fields.metric.0[n] / fields.w.powi(2) - metric.0[n]).powi(2)).sum::<f64>();
    };
    evolution.for_each_point(level, &points, compare).unwrap();
    (sum / points.len() as f64).sqrt()
}

#[test]
fn a_wave_converges_across_the_edges_of_a_refined_box() {
    let wave = Wave { amplitude: 0.05, frequency: [1.0, -1.0, 1.0] };
    for (formulation, edges, courant) in [
        (Formulation::Bssn, Edges::DenseOutput, 0.25),
        (Formulation::Z4c, Edges::BufferPoints, 0.25),
        (Formulation::Z4c, Edges::DenseOutput, 0.5),
    ] {
        let errors = [24, 36].map(|n| {
            let scheme = Scheme { formulation, edges, ..Scheme::harmonic(Order::default()) };
            let design = Design::uniform(Grid::new([n; 3], 1.0 / n as f64, Boundary::Periodic), scheme);
            let refinement = Refinement(vec![Rung { fixed: [1.0 / 12.0; 3], ..Rung::default() }]);
            error_at(0.125, |x, t| wave.gauge(x, t), Design { refinement, courant, ..design })
        });
        assert_order(
            &format!("{formulation:?} with {edges:?} and the Courant factor {courant}"),
            Order::default(),
            1.5,
            errors,
        );
    }
}

#[test]
fn the_gauge_wave_converges() {
    for order in Order::all() {
        let along_x = Wave { amplitude: 0.1, frequency: [1.0, 0.0, 0.0] };
        assert_order(
            "gauge wave",
            order,
            2.0,
            [32, 64].map(|n| wave_error(|x, t| along_x.gauge(x, t), [n, 1, 1], order)),
        );
        let slanted = Wave { amplitude: 0.01, frequency: [1.0, 0.0, -1.0] };
        assert_order(
            "slanted gauge wave",
            order,
            1.5,
            [24, 36].map(|n| wave_error(|x, t| slanted.gauge(x, t), [n, 1, n], order)),
        );
    }
}

#[test]
fn the_linear_wave_converges() {
    for order in Order::all() {
        let wave = Wave { amplitude: 1e-8, frequency: [1.0, 1.0, 1.0] };
        assert_order("linear wave", order, 1.5, [12, 18].map(|n| wave_error(|x, t| wave.linear(x, t), [n; 3], order)));
    }
}

/// ∂ₖ of a function, by Richardson's extrapolation.
fn derivative(function: impl Fn([f64; 3]) -> f64, x: [f64; 3], k: usize) -> f64 {
    let slope = |h: f64| {
        let at = |step: f64| function(from_fn(|i| x[i] + if i == k { step } else { 0.0 }));
        (at(h) - at(-h)) / (2.0 * h)
    };
    let mut estimates = [0.08, 0.04, 0.02, 0.01].map(slope).to_vec();
    for factor in [4.0, 16.0, 64.0] {
        estimates = estimates.windows(2).map(|pair| (factor * pair[1] - pair[0]) / (factor - 1.0)).collect();
    }
    estimates[0]
}

/// A hole of mass 1 and spin 0.7 about a slanted axis, as g = η + 2H l l.
fn kerr_schild(x: [f64; 3]) -> Adm {
    const SPIN: [f64; 3] = [0.2, -0.3, 0.6];
    let dot = |a: [f64; 3], b: [f64; 3]| (0..3).map(|i| a[i] * b[i]).sum::<f64>();
    let null = |x: [f64; 3]| {
        let (a2, along) = (dot(SPIN, SPIN), dot(SPIN, x));
        let half = 0.5 * (dot(x, x) - a2);
        let r = (half + half.hypot(along)).sqrt();
        let twist = |i: usize| x[(i + 1) % 3] * SPIN[(i + 2) % 3] - x[(i + 2) % 3] * SPIN[(i + 1) % 3];
        (
            2.0 * r.powi(3) / (r.powi(4) + along * along),
            from_fn::<_, 3, _>(|i| (r * x[i] + twist(i) + along * SPIN[i] / r) / (r * r + a2)),
        )
    };
    let metric = |x, i: usize, j: usize| f64::from(i == j) + null(x).0 * null(x).1[i] * null(x).1[j];
    let shift = |x, i: usize| null(x).0 / (1.0 + null(x).0) * null(x).1[i];
    let conformal_inverse =
        |x, i: usize, j: usize| (1.0 + null(x).0).cbrt() * (f64::from(i == j) - shift(x, i) * null(x).1[j]);
    let lapse = (1.0 + null(x).0).sqrt().recip();
    let d_shift: [[f64; 3]; 3] = from_fn(|k| from_fn(|i| derivative(|x| shift(x, k), x, i)));
    // The metric is stationary, so 2αK is its Lie derivative along the shift.
    let lie = |i, j, k: usize| {
        shift(x, k) * derivative(|x| metric(x, i, j), x, k)
            + metric(x, k, j) * d_shift[k][i]
            + metric(x, i, k) * d_shift[k][j]
    };
    Adm {
        metric: Sym3::from_fn(|i, j| metric(x, i, j)),
        curvature: Sym3::from_fn(|i, j| (0..3).map(|k| lie(i, j, k)).sum::<f64>() / (2.0 * lapse)),
        lapse,
        shift: from_fn(|i| shift(x, i)),
        connection: from_fn(|i| -(0..3).map(|j| derivative(|x| conformal_inverse(x, i, j), x, j)).sum::<f64>()),
    }
}

/// Upwinding and dissipation also err at one order higher, which blurs the order on grids coarse enough to stay above
/// rounding. Running time backwards turns that error round relative to the rest, so the mean of both ways is free of it.
#[test]
fn a_tilted_kerr_schild_hole_is_stationary_and_obeys_the_constraints() {
    for order in Order::all() {
        let errors = [8, 12].map(|n| {
            let grid = cube([2.0, -1.5, 1.7], 0.9, n);
            let [(forwards, norms), (backwards, _)] = [1.0, -1.0].map(|way| {
                let slice = |adm: Adm| Adm {
                    curvature: adm.curvature.map(|k| way * k),
                    shift: adm.shift.map(|b| way * b),
                    ..adm
                };
                let mut evolution = uniform(
                    grid.clone(),
                    Scheme { formulation: Formulation::Z4c, ..Scheme::moving_punctures(order) },
                    |x| slice(kerr_schild(x)),
                );
                let mut rates = vec![];
                evolution.for_each_rate(&grid.interior(0).into(), |_, rate| rates.push(rate.to_array())).unwrap();
                (rates, evolution.constraints().unwrap()[0])
            });
            let groups: [(&[usize], f64); 6] = [
                (&[FIELD.w], -1.0),
                (&FIELD.metric.0, -1.0),
                (&[FIELD.k], 1.0),
                (&FIELD.a.0, 1.0),
                (&[FIELD.theta], 1.0),
                (&FIELD.connection, -1.0),
            ];
            let sums = groups.map(|(fields, parity)| {
                let squares = |(a, b): (&[f64; FIELDS], &[f64; FIELDS])| {
                    fields.iter().map(|&f| (0.5 * (a[f] + parity * b[f])).powi(2)).sum::<f64>()
                };
                forwards.iter().zip(&backwards).map(squares).sum::<f64>() / forwards.len() as f64
            });
            [&sums.map(f64::sqrt)[..], &[norms.hamiltonian, norms.momentum[0], norms.connection[1]]].concat()
        });
        for (k, what) in ["∂ₜW", "∂ₜγ̃", "∂ₜK", "∂ₜÃ", "∂ₜΘ", "∂ₜΓ̃", "H", "M", "G"].into_iter().enumerate()
        {
            assert_order(what, order, 1.5, [errors[0][k], errors[1][k]]);
        }
    }
}

#[test]
fn punctures_obey_the_constraints() {
    let moving = [
        Puncture {
            mass: Mass::Own(0.7),
            position: [0.5, 0.0, 0.2],
            momentum: [0.1, 0.2, 0.0],
            spin: [0.1, -0.2, 0.15],
        },
        Puncture {
            mass: Mass::Bare(0.3),
            position: [-1.0, 0.3, 0.0],
            momentum: [0.0, -0.1, 0.05],
            spin: [0.0, 0.03, 0.0],
        },
    ];
    let three = at_rest(&[(0.7, [0.5, 0.0, 0.2]), (0.3, [-1.0, 0.3, 0.0]), (0.2, [0.0, -1.0, 1.0])]);
    let norms = |holes: &Punctures, order: Order, points: usize| {
        let mut evolution = uniform(cube([1.0, 2.0, 1.0], 1.0, points), Scheme::moving_punctures(order), |x| {
            holes.at(x, Lapse::Collapsed)
        });
        evolution.constraints().unwrap()[0]
    };
    for order in Order::all() {
        assert_order("H of three holes at rest", order, 1.5, [10, 15].map(|n| norms(&three, order, n).hamiltonian));
    }
    for holes in [&moving[..], &moving[..1]] {
        let (holes, order) = (Punctures::new(holes).unwrap(), Order::default());
        let [coarse, fine] = [6, 9].map(|n| norms(&holes, order, n));
        assert_order("H of Bowen-York holes", order, 1.5, [coarse.hamiltonian, fine.hamiltonian]);
        assert_order("M of Bowen-York holes", order, 1.5, [coarse.momentum[2], fine.momentum[2]]);
    }
}

#[test]
fn the_horizon_of_a_tilted_kerr_schild_hole_has_its_mass_and_spin() {
    // The ring singularity is inside the horizon, and what is near it is never used.
    let design = Design::uniform(cube([0.0; 3], 5.0, 36), Scheme::moving_punctures(Order::all()[1]));
    let evolution = start(design, Tracks::default(), kerr_schild);
    let (_, horizon) =
        Finder::new(10).find(&evolution, [0.1, -0.05, 0.0], &Surface::sphere(2.1), &[]).unwrap().unwrap();
    assert!((horizon.mass() - 1.0).abs() < 1e-4, "{horizon:?}");
    (0..3).for_each(|i| assert!((horizon.spin[i] - [0.2, -0.3, 0.6][i]).abs() < 2e-4, "{horizon:?}"));
}

/// A plane wave along z has ψ₄ = ḧ₊ − iḧₓ on the axis, and its modes add up to that.
#[test]
fn the_modes_of_psi4_add_up_to_the_second_derivative_of_a_plane_wave() {
    let (wave, radius) = (Wave { amplitude: 1e-7, frequency: [0.0, 0.0, 0.25] }, 0.8);
    let grid = Grid::new([40; 3], 0.1, Boundary::Periodic);
    let modes = Spheres::new(10)
        .read(&uniform(grid, Scheme::harmonic(Order::all()[1]), |x| wave.linear(x, 0.0)), radius)
        .unwrap()
        .psi4;
    // At the north pole and φ = 0, only m = 2 has a value, which is √((2l + 1)/4π).
    let on_axis: num_complex::Complex64 = (2..=10)
        .map(|l| {
            modes[triskele_relativity::waveform::mode_index(l, 2)]
                * (f64::from(2 * l + 1) / (4.0 * std::f64::consts::PI)).sqrt()
        })
        .sum();
    let expected = -std::f64::consts::FRAC_PI_2.powi(2) * (wave.linear([0.0, 0.0, radius], 0.0).metric[(0, 0)] - 1.0);
    assert!((on_axis / expected - 1.0).norm() < 1e-4, "{on_axis} for {expected}");
}
