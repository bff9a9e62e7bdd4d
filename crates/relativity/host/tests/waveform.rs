//! The analysis of waves and orbits, on signals whose answers are known.

use std::f64::consts::PI;

use num_complex::Complex64;
use triskele_relativity::initial::Binary;
use triskele_relativity::waveform::{Series, Sphere, Waveform, eccentricity, extrapolated, mode_index};

/// A burst of frequency `omega` around the time 100, and its second derivative.
fn burst(omega: f64, time: f64) -> [Complex64; 2] {
    let (s, width) = (time - 100.0, 20.0_f64);
    let (value, slope) =
        (Complex64::new(-0.5 * (s / width).powi(2), -omega * s).exp(), Complex64::new(-s / width.powi(2), -omega));
    [value, value * (slope * slope - width.powi(-2))]
}

/// A waveform up to l = 3, with bursts of these sizes in these modes.
fn waveform(modes: &[(i32, i32, Complex64)], omega: f64) -> Waveform {
    let mut psi4 = vec![Series::from_fn(-16.0..220.0, 0.5, |_| Complex64::ZERO); 12];
    for &(l, m, size) in modes {
        psi4[mode_index(l, m)] = Series::from_fn(-16.0..220.0, 0.5, |time| size * burst(omega, time)[1]);
    }
    Waveform::new(psi4, 0.1, 1.0)
}

#[test]
fn the_strain_is_the_second_integral_and_carries_m_over_omega_of_angular_momentum() {
    let waves = waveform(&[(2, 2, Complex64::ONE)], 0.5);
    for time in [60.0, 100.3, 131.0] {
        assert!((waves.strain[mode_index(2, 2)].at(time) - burst(0.5, time)[0]).norm() < 1e-5);
    }
    let (radiated, norm) = (waves.radiated(), 20.0 * PI.sqrt() / (16.0 * PI));
    assert!((radiated.energy / (norm * (0.25 + 0.5 / 400.0)) - 1.0).abs() < 1e-6);
    assert!((radiated.angular_momentum[2] / (norm * 2.0 * 0.5) - 1.0).abs() < 1e-6);
    // The mean of cos θ over (1 + cos θ)⁴ is ⅔.
    assert!((radiated.momentum[2] / radiated.energy - 2.0 / 3.0).abs() < 1e-9);
}

#[test]
fn a_turned_wave_carries_its_momenta_along_its_own_axis() {
    // The mode (2, 2) about the direction (θ, φ), by Wigner's matrix.
    let (theta, phi) = (1.0_f64, 0.7_f64);
    let (sin, cos) = (0.5 * theta).sin_cos();
    let share = |m: i32| [1.0, 2.0, 6.0_f64.sqrt(), 2.0, 1.0][(m + 2) as usize] * cos.powi(2 + m) * sin.powi(2 - m);
    let modes: Vec<_> = (-2..=2).map(|m| (2, m, share(m) * Complex64::cis(-f64::from(m) * phi))).collect();
    let (turned, upright) = (waveform(&modes, 0.5).radiated(), waveform(&[(2, 2, Complex64::ONE)], 0.5).radiated());
    for (i, axis) in [theta.sin() * phi.cos(), theta.sin() * phi.sin(), theta.cos()].into_iter().enumerate() {
        assert!((turned.angular_momentum[i] / upright.angular_momentum[2] - axis).abs() < 1e-6, "{turned:?}");
        assert!((turned.momentum[i] / upright.momentum[2] - axis).abs() < 1e-6, "{turned:?}");
    }
}

#[test]
fn extrapolation_removes_the_near_zone_terms() {
    let sphere = |radius: f64| {
        let areal = radius + 1.0 + 0.25 / radius;
        let delay = areal + 2.0 * (areal / 2.0 - 1.0).ln();
        let near = radius / areal * (1.0 + Complex64::new(0.0, 4.0) / areal - 30.0 / (areal * areal));
        Sphere { radius, modes: vec![Series::from_fn(0.0..300.0, 0.5, |time| near * burst(0.5, time - delay)[0]); 5] }
    };
    let spheres = [40.0, 50.0, 65.0, 80.0].map(sphere);
    let errors =
        [0, 1, 2].map(|degree| (extrapolated(&spheres, 1.0, degree)[4].at(104.0) - burst(0.5, 104.0)[0]).norm());
    assert!(errors[0] > 0.04 && errors[1] < 0.02 && errors[2] < 1e-6, "{errors:?}");
}

#[test]
fn a_delay_a_phase_and_a_ringing_frequency_are_recovered() {
    let chirp = |time: f64| burst(0.3 + 1e-3 * time, time)[0];
    let one = Series::from_fn(0.0..200.0, 0.6, chirp);
    let (delay, overlap) = one.align(
        &Series::from_fn(0.0..230.0, 0.45, |time| Complex64::cis(-0.4) * chirp(time - 7.3)),
        40.0..160.0,
        20.0,
    );
    assert!((delay - 7.3).abs() < 1e-3 && (overlap - Complex64::cis(0.4)).norm() < 1e-3, "{delay} {overlap}");
    let omega = Complex64::new(0.5326, -0.0808);
    let ringing = Series::from_fn(0.0..60.0, 0.7, |time| (-Complex64::I * omega * time).exp());
    assert!((ringing.ringing(20.0..50.0).unwrap() - omega).norm() < 1e-6 && ringing.ringing(40.0..70.0).is_none());
}

#[test]
fn corrected_momenta_make_a_kepler_orbit_circular() {
    // So wide an orbit is Newtonian.
    let binary = Binary { masses: [0.5; 2], separation: 1e4, spins: [[0.0; 3]; 2] };
    let fit = |momenta: [f64; 2]| {
        let (mut x, mut v, step) = ([1e4, 0.0, 0.0], [-4.0 * momenta[1], 4.0 * momenta[0], 0.0], 200.0);
        let mut orbit = vec![];
        for n in 0..100_000 {
            if n % 200 == 0 {
                orbit.push((f64::from(n) * step, x, v));
            }
            (0..2).for_each(|i| x[i] += 0.5 * step * v[i]);
            (0..2).for_each(|i| v[i] -= step * x[i] / x[0].hypot(x[1]).powi(3));
            (0..2).for_each(|i| x[i] += 0.5 * step * v[i]);
        }
        eccentricity(&orbit, &binary, momenta).unwrap()
    };
    // e² = (2 δpₜ/p)² + (pᵣ/p)².
    let first = fit([0.0025 * 1.002, 0.0025 * 0.003]);
    let second = fit([first.tangential_momentum, first.radial_momentum]);
    assert!((first.eccentricity / 0.005 - 1.0).abs() < 0.01 && second.eccentricity < 1e-4, "{first:?} {second:?}");
}
