//! Integrals with known values, and the ways in which an integration can end.

use std::f64::consts::PI;

use device::Device;
use kernel::math::{exp, ln};
use triskele_cubature::{
    Axis, Error, Function, Integral, Kronrod, Options, Real, Status, integrate, integrate_batches,
};

const INFINITY: f64 = f64::INFINITY;

fn line(axis: Axis, options: &Options, f: impl Fn(f64) -> f64 + Sync) -> Integral {
    integrate(&[axis], 1, options, |x, value| value[0] = f(x[0])).unwrap()
}

#[track_caller]
fn assert_covers(integral: &Integral, expected: &[f64]) {
    let covers = |c: usize| (integral.values[c] - expected[c]).abs() <= integral.errors[c];
    assert!(integral.status == Status::Converged && (0..expected.len()).all(covers), "{integral:?}, not {expected:?}");
}

#[test]
fn every_rule_and_every_way_of_cutting_does_infinite_and_singular_integrals() {
    for (points, pieces) in Kronrod::SIZES.into_iter().zip([2, 3, 4, 2, 5, 8]) {
        let options = Options { points, pieces, ..Options::relative(1e-11) };
        assert_covers(&line(Axis::new(-INFINITY, INFINITY), &options, |x| (-x * x).exp()), &[PI.sqrt()]);
        assert_covers(&line(Axis::new(0.0, INFINITY), &options, |x| x.powi(3) / x.exp_m1()), &[PI.powi(4) / 15.0]);
        assert_covers(&line(Axis::new(1.0, -INFINITY), &options, |x| 1.0 / (1.0 + x * x)), &[-0.75 * PI]);
        assert_covers(&line(Axis::new(0.0, 1.0), &options, |x| x.ln() / x.sqrt()), &[-4.0]);
    }
}

#[test]
fn break_points_find_a_narrow_peak_and_spare_the_search_for_a_step() {
    let options = Options::relative(1e-10);
    let far = Axis::new(0.0, INFINITY).broken_at(&[1010.0, 990.0, -5.0]);
    assert_covers(&line(far, &options, |x| (-(x - 1e3).powi(2)).exp()), &[PI.sqrt()]);
    let step = line(Axis::new(0.0, 1.0).broken_at(&[0.3]), &options, |x| f64::from(x < 0.3));
    assert_covers(&step, &[0.3]);
    assert_eq!(step.points, 30);
}

#[test]
fn components_of_very_different_sizes_each_reach_the_tolerance() {
    let integral = integrate(&[Axis::new(0.0, INFINITY)], 21, &Options::relative(1e-12), |x, f| {
        (0..).zip(f).for_each(|(k, f)| *f = x[0].powi(k) * (-x[0]).exp());
    });
    let factorials: Vec<f64> = (0..21).map(|k| (1..=k).map(f64::from).product()).collect();
    assert_covers(&integral.unwrap(), &factorials);
}

#[test]
fn many_regions_a_round_take_far_fewer_rounds_and_hardly_more_points() {
    let kink = |regions_per_round: usize| {
        let options = Options { regions_per_round, ..Options::relative(1e-6) };
        integrate(&[Axis::new(0.0, 1.0), Axis::new(0.0, 1.0)], 1, &options, |x, f| f[0] = (x[0] - x[1]).abs()).unwrap()
    };
    let (one, many) = (kink(1), kink(usize::MAX));
    [&one, &many].iter().for_each(|integral| assert_covers(integral, &[1.0 / 3.0]));
    assert!(10 * many.rounds < one.rounds && 2 * many.points < 3 * one.points, "{one:?} {many:?}");
}

#[test]
fn a_zero_integral_and_an_impossible_tolerance_end_quickly() {
    let zero = line(Axis::new(0.0, 2.0 * PI), &Options::relative(1e-10), f64::sin);
    assert!(zero.status == Status::Rounding && zero.points < 200 && zero.values[0].abs() <= zero.errors[0], "{zero:?}");
    let absolute = Options { absolute: vec![1e-12], ..Options::default() };
    assert_covers(&line(Axis::new(0.0, 2.0 * PI), &absolute, f64::sin), &[0.0]);
    assert_covers(&line(Axis::new(0.0, 1.0), &Options::default(), |_| 0.0), &[0.0]);
    assert_covers(&line(Axis::new(1.0, 1.0), &Options::default(), f64::exp), &[0.0]);

    let axes = vec![Axis::new(0.0, 1.0); 3];
    let smooth = integrate(&axes, 1, &Options::relative(1e-30), |x, f| f[0] = (x[0] + x[1] + x[2]).exp()).unwrap();
    assert!(smooth.status == Status::Rounding && smooth.points < 10_000, "{smooth:?}");
    assert!((smooth.values[0] - 1.0_f64.exp_m1().powi(3)).abs() <= smooth.errors[0]);
    let noisy = line(Axis::new(0.0, 1.0), &Options::relative(0.0), |x| (1e3 + x.exp()) - 1e3);
    assert!(noisy.status == Status::Rounding && noisy.points < 5000, "{noisy:?}");
}

#[test]
fn a_result_says_why_it_did_not_converge_and_holds_no_nan() {
    let options = Options::default();
    let undefined = line(Axis::new(-1.0, 1.0), &options, f64::sqrt);
    assert!(matches!(&undefined.status, Status::NotFinite(x) if x[0] < 0.0), "{undefined:?}");
    assert!(undefined.values[0].is_finite() && undefined.errors[0] == INFINITY);
    let divergent = line(Axis::new(0.0, 1.0), &options, |x| 1.0 / (1.0 - x));
    assert!(matches!(&divergent.status, Status::Singular(x) if x[0] > 0.999), "{divergent:?}");
    let short = line(Axis::new(0.0, 1e4), &Options { most_points: 1000, ..options.clone() }, |x| x.sin().powi(2));
    assert!(short.status == Status::OutOfPoints && short.points <= 1000);
    // A single undefined point is stepped around.
    assert_covers(&line(Axis::new(-1.0, 1.0), &options, |x| x.sin() / x), &[1.892_166_140_734_366]);
}

#[test]
fn nonsense_is_refused_and_a_callbacks_error_is_passed_on() {
    let attempt =
        |axes: &[Axis], options: Options| integrate(axes, 1, &options, |_, f| f[0] = 1.0).unwrap_err().to_string();
    let unit = [Axis::new(0.0, 1.0)];
    assert!(attempt(&[Axis::new(0.0, f64::NAN)], Options::default()).contains("NaN"));
    assert!(attempt(&unit, Options::relative(f64::NAN)).contains("tolerance"));
    assert!(attempt(&unit, Options { points: 16, ..Options::default() }).contains("not 16"));
    assert!(attempt(&vec![Axis::new(0.0, 1.0); 30], Options::default()).contains("first round"));
    let failed = integrate_batches(&unit, 1, &Options::default(), |_| Err(Error::Integrand("no licence".into())));
    assert_eq!(failed.unwrap_err().to_string(), "no licence");
}

/// The volume of a four-dimensional ball's first orthant, and a Gaussian moment over it, with two axes in each lane.
#[test]
fn nested_integrals_follow_limits_that_differ_between_lanes() {
    let function = Function::new(2, 2, |point| {
        let (r, weight) = (point.x[0], point.x[0] * point.x[1]);
        let left = (1.0 - r * r).sqrt();
        point.inner.integrate([Real::zero(), left], |z, inner| {
            inner.integrate([Real::zero(), (left * left - z * z).max(0.0).sqrt()], |w, _| {
                vec![r.into(), (weight * exp(-(r * r + z * z + w * w))).into()]
            })
        })
    });
    let axes = [Axis::new(0.0, 1.0), Axis::new(0.0, PI / 2.0)];
    let on_threads = |threads: usize| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| function.integrate(&Device::cpu(), &axes, &[], &Options::relative(1e-9)).unwrap())
    };
    let integral = on_threads(1);
    assert_covers(&integral, &[PI * PI / 32.0, PI.powi(3) / 64.0 * (1.0 - 2.0 * (-1.0_f64).exp())]);
    assert_eq!(integral, on_threads(3));
}

#[test]
fn an_inner_integral_that_diverges_is_reported() {
    let function = Function::new(1, 1, |point| {
        point.inner.integrate([0.0.into(), 1.0.into()], |y, _| vec![(ln(2.0 + point.x[0]) / y).into()])
    });
    let integral = function.integrate(&Device::cpu(), &[Axis::new(0.0, 1.0)], &[], &Options::default()).unwrap();
    assert_eq!(integral.status, Status::Inner);
}
