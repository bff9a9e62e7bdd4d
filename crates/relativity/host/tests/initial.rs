//! Initial data against other codes' masses and momenta.

use triskele_relativity::initial::{Binary, Mass, Puncture, Punctures};

/// Holes at x = ±b with opposite momenta, and with spins along z.
fn pair(b: f64, masses: [Mass; 2], [tangential, radial]: [f64; 2], spins: [f64; 2]) -> Punctures {
    let hole = |n: usize, side: f64| Puncture {
        mass: masses[n],
        position: [side * b, 0.0, 0.0],
        momentum: [-side * radial, side * tangential, 0.0],
        spin: [0.0, 0.0, spins[n]],
    };
    Punctures::new(&[hole(0, 1.0), hole(1, -1.0)]).unwrap()
}

fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let worst = found.iter().zip(expected).map(|(a, b)| (a / b - 1.0).abs()).fold(0.0, f64::max);
    println!("{found:?} is within {worst:.1e}");
    assert!(worst < tolerance, "{found:?} for {expected:?}");
}

/// The masses are those of converged TwoPunctures solutions.
#[test]
fn four_binaries_have_their_published_masses() {
    let spins = [0.09509112426, -0.09156449704];
    for (b, bare, momenta, spins, expected) in [
        (1.168642873, [0.453; 2], [0.3331917498, 0.0], [0.0; 2], [0.516817, 0.516817, 1.007876]),
        (5.0, [0.5184199343, 0.3919356915], [0.09530152297, 0.00084541527], spins, [0.553846, 0.446154, 0.989946]),
        (4.19315246, [0.907396855, 0.085237276], [0.0366988, 0.000168519], [0.0; 2], [0.912545, 0.091288, 1.000043]),
        (2.5, [0.9896192142, 0.0086894746], [0.00672262417, 1.0265e-5], [0.0; 2], [0.990650, 0.00990654, 1.0]),
    ] {
        let holes = pair(b, bare.map(Mass::Bare), momenta, spins);
        assert_near(&[holes.masses[0], holes.masses[1], holes.adm_mass], &expected, 1e-5);
        let back = pair(b, [0, 1].map(|n| Mass::Own(holes.masses[n])), momenta, spins);
        assert_near(&back.bare_masses, &bare, 1e-6);
    }
}

/// To second order, one hole's ADM mass is m + 5P²/8m + 2S²/5m³.
#[test]
fn one_slow_hole_has_its_perturbative_mass() {
    for (momentum, spin, excess) in [
        ([0.006, 0.0, -0.008], [0.0; 3], 0.625e-4),
        ([0.0; 3], [0.0, 0.006, 0.008], 0.4e-4),
        ([0.01, 0.0, 0.0], [0.0, 0.01, 0.0], 1.025e-4),
    ] {
        let hole =
            Punctures::new(&[Puncture { mass: Mass::Bare(1.0), position: [3.0, -1.0, 2.0], momentum, spin }]).unwrap();
        assert_near(&[hole.adm_mass - 1.0], &[excess], 1e-3);
    }
}

#[test]
fn fast_spins_are_reached_and_impossible_ones_refused() {
    let spinning = |spin: f64| {
        Punctures::new(&[Puncture { spin: [0.0, 0.0, spin], ..Puncture::at_rest(Mass::Own(1.0), [0.0; 3]) }])
    };
    let fast = spinning(0.92).unwrap();
    assert!(
        (fast.masses[0] - 1.0).abs() < 1e-7 && fast.bare_masses[0] < 0.3 && fast.error < 1e-5,
        "{:?}",
        fast.bare_masses
    );
    assert!(spinning(0.95).unwrap_err().to_string().contains("no bare masses"));
}

/// The momenta are NRPyPN's, which has half an order more.
#[test]
fn quasi_circular_momenta_are_those_of_another_code() {
    for (ratio, separation, spins, tangential, radial) in [
        (1.0, 12.21358, [[0.0; 3]; 2], 0.084_108_833, 0.000_508_958),
        (2.0, 7.0, [[0.0; 3]; 2], 0.111_140_853, 0.003_081_617),
        (36.0 / 29.0, 10.0, [[0.0, 0.0, 0.31], [0.0, 0.0, -0.46]], 0.095_325_931, 0.000_993_937),
        (2.0, 8.0, [[-0.3, 0.4, 0.6], [0.5, 0.2, 0.1]], 0.096_095_598, 0.001_396_987),
    ] {
        let binary = Binary { masses: [ratio / (1.0 + ratio), 1.0 / (1.0 + ratio)], separation, spins };
        assert_near(&[binary.tangential_momentum()], &[tangential], 1e-3);
        assert_near(&[binary.radial_momentum()], &[radial], 0.1);
    }
}
