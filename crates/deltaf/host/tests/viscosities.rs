//! Viscosities and χ against reference values and closed forms.

mod gases;

use gases::{pions_and_nucleons, reduced, single, solve};
use std::f64::consts::PI;

use device::Device;
use triskele_deltaf::HBAR_C;
use triskele_deltaf::gas::Statistics::{Boltzmann, Bose, Fermi};
use triskele_deltaf::gas::{CrossSections, Gas, Species};
use triskele_deltaf::kinetic::{Channel, Solver};

/// From the same reduction in NumPy; `benches/numpy_deltaf.py` gives those of the mixtures.
#[test]
fn viscosities_match_the_reference_values_within_their_errors() {
    let cases = [
        (single(0.0), [1.267_571_573_74, 0.0]),
        (single(0.1), [1.268_055_619_52, 2.514_250_103e-6]),
        (single(1.0), [1.306_412_560_99, 2.462_966_373_68e-3]),
        (single(3.0), [1.476_013_602_23, 9.397_894_129_20e-3]),
        (single(10.0), [2.067_742_509_06, 8.459_279_541_37e-3]),
        (pions_and_nucleons(Boltzmann, Boltzmann), [0.343_191_217_35, 1.240_132_953_55e-3]),
        (pions_and_nucleons(Bose, Fermi), [0.319_584_940_19, 1.340_146_359_4e-3]),
    ];
    for (gas, expected) in cases {
        for tolerance in [1e-3, 1e-7, 1e-9] {
            for ((found, error), expected) in solve(&gas, tolerance).into_iter().zip(expected) {
                // The references are rounded, the shortest to ten digits.
                let is_covered = (found - expected).abs() <= error + 2e-10 * expected;
                assert!(is_covered && error <= tolerance * found, "{found} ± {error:e} against {expected} for {gas:?}");
            }
        }
    }
}

#[test]
fn error_estimates_cover_the_distance_to_the_finest_solution() {
    for seed in 0..24 {
        let mut random = job::random::Stream::new(11, seed);
        let mut draw = |low: f64, high: f64| low * (high / low).powf(random.uniform());
        let statistics = [[Boltzmann; 2], [Bose, Fermi], [Fermi; 2], [Bose; 2]][seed as usize % 4];
        let species = statistics.map(|statistics| {
            let mut species = Species::new("x", draw(0.03, 40.0) * HBAR_C, draw(1.0, 30.0), statistics);
            species.chemical_potential =
                species.mass - (draw(0.3, 20.0) - if statistics == Fermi { 4.0 } else { 0.0 }) * HBAR_C;
            species
        });
        let across = draw(1.0, 100.0);
        let gas = Gas::new(
            HBAR_C,
            species.into(),
            CrossSections::Matrix(vec![vec![draw(1.0, 100.0), across], vec![across, 10.0]]),
        )
        .unwrap();
        let finest = solve(&gas, 1e-13);
        for tolerance in [1e-2, 1e-7, 1e-9] {
            for ((found, error), (best, its_error)) in solve(&gas, tolerance).into_iter().zip(finest) {
                assert!(
                    (found - best).abs() <= error && its_error < 1e-6 * best,
                    "{found} ± {error:e} against {best} ± {its_error:e} for {gas:?}"
                );
            }
        }
    }
}

#[test]
fn heavy_particles_have_the_viscosity_of_hard_spheres() {
    let [(eta, _), _] = solve(&single(1e6), 1e-9);
    assert!((eta / (5.0 / 16.0 * (PI * 1e6).sqrt()) - 1.016_034).abs() < 3e-6, "{eta}");
}

/// Light and heavy particles that seldom meet cool at different rates, and ζ is set by the energy that they exchange:
/// ζ = T (Δs c₁c₂/(c₁ + c₂))²/G, with the heat capacities c, s = n/c, and G = 4 n₂ σ e₁/M from the drag on a heavy one.
#[test]
fn a_weakly_coupled_mixture_has_the_bulk_viscosity_of_two_temperatures() {
    let (mass, sigma) = (1e5, 1e-3);
    let light = Species::new("light", 0.0, 1.0, Boltzmann);
    let heavy = Species {
        chemical_potential: (mass - 1.5 * f64::ln(mass)) * HBAR_C,
        ..Species::new("heavy", mass * HBAR_C, 1.0, Boltzmann)
    };
    let gas = Gas::new(
        HBAR_C,
        vec![light, heavy],
        CrossSections::Matrix(vec![vec![10.0, 10.0 * sigma], vec![10.0 * sigma, 1e3]]),
    )
    .unwrap();
    let (n1, n2) = (1.0 / (PI * PI), (2.0 * PI).powf(-1.5));
    let (c1, c2) = (3.0 * n1, 1.5 * n2);
    let expected = ((1.0 / 3.0 - 2.0 / 3.0) * c1 * c2 / (c1 + c2)).powi(2) / (4.0 * n2 * sigma * 3.0 * n1 / mass);
    let [_, (zeta, _)] = solve(&gas, 1e-6);
    assert!((zeta / expected - 1.0).abs() < 1e-3, "{zeta} against {expected}");
}

#[test]
fn bulk_viscosity_is_continuous_where_the_source_changes_its_form() {
    let zeta =
        |mass: f64| solve(&reduced(&[(0.5, 3.0, Bose), (mass, 4.0, Fermi)], CrossSections::Constant(10.0)), 1e-9)[1].0;
    assert!((zeta(2.0 - 1e-9) / zeta(2.0 + 1e-9) - 1.0).abs() < 1e-8);
}

#[test]
fn splitting_a_species_in_two_changes_nothing() {
    // A mass that differs in its last digits keeps the halves from being merged again.
    let halves = reduced(&[(1.5, 1.0, Fermi), (1.5 + 1e-13, 3.0, Fermi)], CrossSections::Constant(10.0));
    assert_eq!(Solver::new(&Device::cpu(), &halves).unwrap().components(), 2);
    for (split, whole) in solve(&halves, 1e-10)
        .into_iter()
        .zip(solve(&reduced(&[(1.5, 4.0, Fermi)], CrossSections::Constant(10.0)), 1e-10))
    {
        assert!((split.0 / whole.0 - 1.0).abs() < 2e-10, "{split:?} against {whole:?}");
    }
}

/// Integrating the tables must return the viscosities, and the bulk correction must move no particles and no energy.
#[test]
fn chi_tables_give_back_the_viscosities_and_obey_landau_matching() {
    let gas = pions_and_nucleons(Bose, Fermi);
    let (solver, temperature, dp) = (Solver::new(&Device::cpu(), &gas).unwrap(), gas.temperature(), 0.002);
    let momenta: Vec<f64> = (0..4000).map(|n| (f64::from(n) + 0.5) * dp).collect();
    let [shear, bulk] = Channel::BOTH.map(|channel| solver.solve(channel, 1e-10).unwrap());
    let integrals = |chi: Vec<Vec<f64>>, function: &dyn Fn(f64, f64) -> f64| -> Vec<f64> {
        let integral = |(species, chi): (&Species, Vec<f64>)| {
            let term = |(&p, chi): (&f64, f64)| {
                let (energy, a) = (p.hypot(species.mass), species.statistics.sign());
                let f = 1.0 / ((energy / temperature).exp() - a);
                species.degeneracy * f * (1.0 + a * f) * chi * function(p, energy) * p * p * dp
                    / (2.0 * PI * PI * HBAR_C.powi(4))
            };
            momenta.iter().zip(chi).map(term).sum()
        };
        gas.species().iter().zip(chi).map(integral).collect()
    };
    let pressure = |chi| integrals(chi, &|p, energy| p * p / energy).iter().sum::<f64>();
    assert!((pressure(shear.chi(&momenta).unwrap()) / 15.0 / shear.viscosity - 1.0).abs() < 1e-7);
    assert!((pressure(bulk.chi(&momenta).unwrap()) / 3.0 / bulk.viscosity - 1.0).abs() < 1e-6);
    let numbers = integrals(bulk.chi(&momenta).unwrap(), &|_, _| temperature);
    let energy: f64 = integrals(bulk.chi(&momenta).unwrap(), &|_, energy| energy).iter().sum();
    assert!(numbers.iter().chain([&energy]).all(|moved| moved.abs() < 1e-5 * bulk.viscosity), "{numbers:?} {energy}");
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    let species: Vec<_> = (0..30).map(|n| (1.0 + 0.3 * f64::from(n), 2.0, Fermi)).collect();
    let gas = reduced(&species, CrossSections::Constant(10.0));
    let on_threads = |threads: usize| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| solve(&gas, 1e-5))
    };
    assert_eq!(on_threads(1), on_threads(3));
}

#[test]
fn chi_of_a_fermi_sea_is_no_power_law_below_its_top() {
    // Only particles near the top of a sea 40 T deep respond, and the table must give back their viscosity.
    let sea = Species { chemical_potential: 41.0 * HBAR_C, ..Species::new("x", HBAR_C, 2.0, Fermi) };
    let solver =
        Solver::new(&Device::cpu(), &Gas::new(HBAR_C, vec![sea], CrossSections::Constant(10.0)).unwrap()).unwrap();
    let (shear, dp) = (solver.solve(Channel::Shear, 1e-2).unwrap(), 0.02);
    let momenta: Vec<f64> = (0..4000).map(|n| (f64::from(n) + 0.5) * dp * HBAR_C).collect();
    let term = |(p, chi): (&f64, &f64)| {
        let (p, energy) = (p / HBAR_C, (p / HBAR_C).hypot(1.0));
        2.0 / (2.0 + 2.0 * (energy - 41.0).cosh()) * chi * p.powi(4) / energy * dp / (30.0 * PI * PI)
    };
    let eta: f64 = momenta.iter().zip(&shear.chi(&momenta).unwrap()[0]).map(term).sum();
    assert!((eta / shear.viscosity - 1.0).abs() < 1e-5, "{eta} against {}", shear.viscosity);
}
