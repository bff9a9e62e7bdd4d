//! Cross sections that depend on the energy, reactions, and the two routes to the collision matrix.

mod gases;

use std::f64::consts::PI;

use cubature::{Options, Status};
use device::Device;
use gases::{pions_and_nucleons, reduced, single, solve};
use triskele_deltaf::HBAR_C;
use triskele_deltaf::gas::Statistics::{self, Boltzmann, Bose, Fermi};
use triskele_deltaf::gas::{CrossSection, CrossSections, Gas, Process, Resonance, Species};
use triskele_deltaf::kinetic::{Channel, Solver, gain_moments};

/// Both routes must reach the tolerance, and agree to it.
fn assert_routes_agree(gas: &Gas, tolerance: f64) {
    let solver = Solver::new(&Device::cpu(), gas).unwrap();
    for channel in Channel::BOTH {
        let (reduced, direct) =
            (solver.solve(channel, 0.1 * tolerance).unwrap(), solver.solve_by_cubature(channel, tolerance).unwrap());
        let difference = (direct.viscosity - reduced.viscosity).abs();
        let [relative, estimate] = [difference, direct.error].map(|error| error / reduced.viscosity);
        println!("{channel:?}: {} differs by {relative:.1e} ± {estimate:.1e}", reduced.viscosity);
        assert!(difference <= tolerance * reduced.viscosity && difference <= direct.error + reduced.error);
    }
}

#[test]
fn the_two_routes_agree_for_one_species() {
    assert_routes_agree(&single(1.0), 1e-10);
}

#[test]
#[ignore = "takes long"]
fn the_two_routes_agree_for_a_quantum_mixture() {
    assert_routes_agree(&pions_and_nucleons(Bose, Fermi), 1e-10);
}

#[test]
#[ignore = "takes long"]
fn the_two_routes_agree_for_a_resonance_and_for_a_table() {
    let rho = Resonance { mass: 5.0 * HBAR_C, width: HBAR_C, peak: 80.0 };
    let peaked = CrossSection { constant: 2.0, resonances: vec![rho], ..CrossSection::default() };
    assert_routes_agree(&reduced(&[(1.0, 3.0, Bose)], CrossSections::Function(peaked)), 1e-6);
    let table = [[6.5, 5.0], [8.0, 40.0], [12.0, 10.0]].map(|[mass, sigma]| [mass * HBAR_C, sigma]);
    let tabulated = CrossSection { table: Some(table.into()), ..CrossSection::default() };
    assert_routes_agree(&reduced(&[(3.0, 2.0, Boltzmann)], CrossSections::Function(tabulated)), 1e-3);
}

/// Two light particles of one species turn into two heavy ones.
fn reacting(masses: [f64; 2], statistics: [Statistics; 2], to: [usize; 2], sigma: f64) -> Gas {
    let species =
        (0..2).map(|n| Species::new(["a", "b"][n], masses[n] * HBAR_C, 2.0 + n as f64, statistics[n])).collect();
    let reaction = Process { from: [0, 0], to, cross_section: sigma.into() };
    Gas::with_processes(HBAR_C, species, CrossSections::Constant(10.0), vec![reaction]).unwrap()
}

#[test]
#[ignore = "takes long"]
fn the_two_routes_agree_for_reactions() {
    assert_routes_agree(&reacting([1.0, 2.0], [Bose, Fermi], [1, 1], 7.0), 1e-4);
    assert_routes_agree(&reacting([4.0, 3.0], [Boltzmann; 2], [0, 1], 7.0), 1e-4);
}

#[test]
fn gain_moments_have_their_reference_values() {
    let options = Options::relative(1e-11);
    for (k, l, expected) in [
        ([1, 1], 1, 0.077_850_622_492_519_5),
        ([2, 2], 2, 1.934_902_816_423_73),
        ([0, 16], 10, 1.959_932_949_625_27e26),
    ] {
        let integral = gain_moments(&Device::cpu(), k, [l, l], &options).unwrap();
        let (found, error) = (integral.values[k[1] - k[0]], integral.errors[k[1] - k[0]]);
        assert!(integral.status == Status::Converged && (found - expected).abs() <= error, "{integral:?}");
    }
}

/// With σ = λ²/32πs, η λ²/T³ is 1536π for classical statistics. For bosons it is Moore's 3033.54.
#[test]
fn the_massless_scalar_theory_has_its_known_viscosity() {
    let sigma = CrossSection { over_s: 10.0 * HBAR_C * HBAR_C / (32.0 * PI), ..CrossSection::default() };
    for (statistics, expected, tolerance) in [(Boltzmann, 1536.0 * PI, 1e-6), (Bose, 3033.54, 5e-3)] {
        let [(eta, _), (zeta, _)] =
            solve(&reduced(&[(0.0, 1.0, statistics)], CrossSections::Function(sigma.clone())), 1e-9);
        assert!((eta - expected).abs() < tolerance && zeta == 0.0, "{eta} against {expected}");
    }
}

#[test]
fn a_flat_table_is_a_constant() {
    let flat = CrossSection { table: Some([[0.5, 10.0], [0.9, 10.0]].into()), ..CrossSection::default() };
    for mass in [0.3, 5.0] {
        let tabulated = solve(&reduced(&[(mass, 1.0, Boltzmann)], CrossSections::Function(flat.clone())), 1e-10);
        assert!(tabulated.iter().zip(solve(&single(mass), 1e-10)).all(|(a, b)| (a.0 / b.0 - 1.0).abs() < 2e-10));
    }
}

#[test]
fn a_very_slow_reaction_leaves_eta_alone_and_makes_zeta_its_inverse() {
    let viscosities =
        |sigma: f64| solve(&reacting([1.0, 3.0], [Bose, Bose], [1, 1], sigma), 1e-9).map(|(value, _)| value);
    let [elastic, slow, slower] = [0.0, 1e-6, 1e-7].map(viscosities);
    assert!(
        (slow[0] / elastic[0] - 1.0).abs() < 1e-7 && (slower[0] / elastic[0] - 1.0).abs() < 1e-8,
        "{elastic:?} {slow:?}"
    );
    assert!((slower[1] / slow[1] - 10.0).abs() < 1e-4 && slow[1] > 1e5 * elastic[1], "{slow:?} {slower:?}");
}

/// For heavy a + a ↔ b + b, the reaction takes up the gap Δ = 2 (m_b − m_a) as the gas cools. With the rate R and the
/// heat capacity c, ζ = T (⅔ Δ n*/(1 + Δ² n*/c))²/(R T²), where 1/n* = 4/n_a + 4/n_b.
#[test]
fn a_slow_reaction_of_heavy_particles_has_the_bulk_viscosity_of_chemical_relaxation() {
    let (mass, gap, sigma) = (1e5, 2.0, 1e-4);
    let gas = reacting([mass + 0.5 * gap, mass], [Boltzmann; 2], [1, 1], 10.0 * sigma);
    // Densities are in units of (m/2π)^(3/2) e^(−m), which ζ does not depend on.
    let (a, b) = (2.0 * (-0.5 * gap).exp(), 3.0);
    let (reduced_density, heat_capacity) = (1.0 / (4.0 / a + 4.0 / b), 1.5 * (a + b));
    let rate = 0.5 * a * a * sigma * 4.0 / (PI * mass).sqrt();
    let expected =
        (2.0 / 3.0 * gap * reduced_density / (1.0 + gap * gap * reduced_density / heat_capacity)).powi(2) / rate;
    let [_, (zeta, _)] = solve(&gas, 1e-6);
    assert!((zeta / expected - 1.0).abs() < 1e-3, "{zeta} against {expected}");
}

#[test]
fn the_gas_says_what_it_conserves_and_refuses_reactions_that_cannot_be() {
    assert_eq!(single(1.0).conserved(), ["energy", "the number of each species"]);
    assert_eq!(reacting([1.0, 3.0], [Bose; 2], [1, 1], 1.0).conserved(), ["energy", "N(a) + N(b)"]);
    let attempt = |change: fn(&mut Species), processes: &[([usize; 2], [usize; 2])]| {
        let mut species = pions_and_nucleons(Bose, Fermi).species().to_vec();
        change(&mut species[1]);
        let processes = processes.iter().map(|&(from, to)| Process { from, to, cross_section: 1.0.into() }).collect();
        Gas::with_processes(0.15, species, CrossSections::AdditiveQuark, processes).unwrap_err().to_string()
    };
    assert!(attempt(|one| one.chemical_potential = 0.1, &[([0, 0], [1, 1])]).contains("not in equilibrium"));
    assert!(attempt(|one| one.charges[0] = 1, &[([0, 0], [1, 1])]).contains("changes baryon number"));
    assert!(attempt(|_| (), &[([0, 0], [1, 1]), ([1, 1], [0, 0])]).contains("twice"));
}
