//! Genz's six families of test integrands on the unit cube, with random parameters and exact integrals.

use std::f64::consts::{PI, TAU};

use triskele_cubature::{Axis, Options, Status, integrate};

/// Each family with the sum of its difficulties.
const FAMILIES: [(&str, f64); 6] = [
    ("oscillatory", 9.0),
    ("product peak", 7.25),
    ("corner peak", 1.85),
    ("Gaussian", 7.03),
    ("kink", 20.4),
    ("step", 4.3),
];

/// Σ 2ⁿ x²ⁿ⁺¹/(2n + 1)!! has no cancellation.
fn erf(x: f64) -> f64 {
    let terms = (0..400).scan(x, |term, n| Some(std::mem::replace(term, *term * 2.0 * x * x / f64::from(2 * n + 3))));
    2.0 / PI.sqrt() * (-x * x).exp() * terms.sum::<f64>()
}

fn value(family: usize, a: &[f64], u: &[f64], x: &[f64]) -> f64 {
    let sum = |term: &dyn Fn(usize) -> f64| (0..x.len()).map(term).sum::<f64>();
    match family {
        0 => (TAU * u[0] + sum(&|k| a[k] * x[k])).cos(),
        1 => (0..x.len()).map(|k| 1.0 / (a[k].powi(-2) + (x[k] - u[k]).powi(2))).product(),
        2 => (1.0 + sum(&|k| a[k] * x[k])).powi(-(x.len() as i32) - 1),
        3 => (-sum(&|k| (a[k] * (x[k] - u[k])).powi(2))).exp(),
        4 => (-sum(&|k| a[k] * (x[k] - u[k]).abs())).exp(),
        _ => f64::from((0..x.len().min(2)).all(|k| x[k] <= u[k])) * sum(&|k| a[k] * x[k]).exp(),
    }
}

fn exact(family: usize, a: &[f64], u: &[f64]) -> f64 {
    let product =
        |factor: &dyn Fn(f64, f64, usize) -> f64| (0..a.len()).map(|k| factor(a[k], u[k], k)).product::<f64>();
    match family {
        0 => (TAU * u[0] + 0.5 * a.iter().sum::<f64>()).cos() * product(&|a, _, _| 2.0 * (0.5 * a).sin() / a),
        1 => product(&|a, u, _| a * ((a * (1.0 - u)).atan() + (a * u).atan())),
        2 => {
            let corner = |bits: u32| {
                let sum: f64 = (0..a.len()).filter(|k| bits >> k & 1 == 1).map(|k| a[k]).sum();
                (-1.0_f64).powi(bits.count_ones() as i32) / (1.0 + sum)
            };
            (0..1 << a.len()).map(corner).sum::<f64>() / product(&|a, _, k| a * (k + 1) as f64)
        }
        3 => product(&|a, u, _| PI.sqrt() / (2.0 * a) * (erf(a * (1.0 - u)) + erf(a * u))),
        4 => product(&|a, u, _| (2.0 - (-a * u).exp() - (-a * (1.0 - u)).exp()) / a),
        _ => product(&|a, u, k| (a * if k < 2 { u } else { 1.0 }).exp_m1() / a),
    }
}

/// For each family: the integrals, those that converged, and those whose true error exceeds the estimate.
fn survey(dimensions: usize, draws: usize, tolerances: &[f64]) -> [[usize; 3]; 6] {
    let mut state = dimensions as u64;
    let mut uniform = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    std::array::from_fn(|family| {
        let mut counts = [0; 3];
        for _ in 0..draws {
            let (raw, u): (Vec<f64>, Vec<f64>) = (0..dimensions).map(|_| (0.05 + uniform(), uniform())).unzip();
            let a: Vec<f64> = raw.iter().map(|a| a * FAMILIES[family].1 / raw.iter().sum::<f64>()).collect();
            let expected = exact(family, &a, &u);
            for &tolerance in tolerances {
                let (axes, options) = (vec![Axis::new(0.0, 1.0); dimensions], Options::relative(tolerance));
                let found = integrate(&axes, 1, &options, |x, f| f[0] = value(family, &a, &u, x)).unwrap();
                counts[0] += 1;
                counts[1] += usize::from(found.status == Status::Converged);
                // The exact values have rounding errors too, the corner peak's most of all.
                counts[2] += usize::from((found.values[0] - expected).abs() > found.errors[0] + 2e-13 * expected.abs());
            }
        }
        println!("{dimensions}D {:<13} {counts:?}", FAMILIES[family].0);
        counts
    })
}

#[test]
fn error_estimates_cover_the_true_errors() {
    for (dimensions, draws, tolerances) in
        [(1, 100, &[1e-3, 1e-6, 1e-10][..]), (2, 20, &[1e-3, 1e-6]), (3, 10, &[1e-3])]
    {
        for (family, [all, converged, uncovered]) in survey(dimensions, draws, tolerances).into_iter().enumerate() {
            // No rule can see a kink or a step that lies between a region's edge and its outermost nodes.
            let allowed = if family < 4 { 0 } else { all / 5 };
            assert!(converged == all && uncovered <= allowed, "{} in {dimensions}D", FAMILIES[family].0);
        }
    }
}
