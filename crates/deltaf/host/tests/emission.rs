//! Corrections against the stresses that they must carry, and events against spectra.

use std::array::from_fn;
use std::f64::consts::TAU;

use cubature::Rule;
use device::Device;
use job::Error;
use job::number::NonNegative;
use triskele_deltaf::HBAR_C;
use triskele_deltaf::emission::{ChiTable, Corrections, Emission, Form, States, equation_of_state};
use triskele_deltaf::gas::{CrossSections, Gas};
use triskele_deltaf::hadrons::{List, Particle};
use triskele_deltaf::kinetic::{Channel, Solver};
use triskele_deltaf::sample::{Options, Sampler};
use triskele_deltaf::spectra::{self, Plan, Resolution, Window};
use triskele_deltaf::surface::{BlastWave, Element, Surface};

const FORMS: [Form; 4] = [Form::Grad, Form::RelaxationTime, Form::SelfConsistent, Form::Rescaling];

/// A gas with all three charges and some decays, which is quick to solve.
fn hadrons() -> List {
    let particles = "γ 0 0 22\nπ 0.138 0 111 211\nK 0.494 0 311 321\nN 0.938 0 2112 2212\n\
                     ρ 0.776 0.149 113 213\nω 0.783 0.0085 223\nΔ 1.232 0.117 1114 2114 2214 2224\nN(1520) 1.515 0.11 1214 2124";
    let modes = "ρ\n1 1 π π\nω\n0.9 1 π⁺ π⁻ π⁰\n0.1 0 π⁰ γ\nΔ\n1 1 N π\nN(1520)\n0.5 0 N π\n0.3 0 Δ π\n0.2 0 N ρ";
    List::parse((particles, "particles".as_ref()), Some((modes, "modes".as_ref()))).unwrap()
}

fn gas(list: &List) -> Gas {
    Gas::new(0.15, list.species.clone(), CrossSections::AdditiveQuark).unwrap()
}

fn surface(elements: &[Element], boost_invariant: bool) -> Surface {
    Surface::new(elements, boost_invariant, |_, flaw| Error::input(flaw)).unwrap()
}

/// The vector that has these components in the rest frame of `u`.
fn moving([time, space @ ..]: [f64; 4], u: [f64; 3]) -> [f64; 4] {
    let (gamma, along) =
        ((1.0 + u.iter().map(|u| u * u).sum::<f64>()).sqrt(), (0..3).map(|k| u[k] * space[k]).sum::<f64>());
    from_fn(|k| if k == 0 { gamma * time + along } else { space[k - 1] + u[k - 1] * (time + along / (1.0 + gamma)) })
}

/// A cell with flow in every direction, whose stresses are `size` times some that real cells have.
fn element(temperature: f64, potentials: [f64; 3], size: f64) -> Element {
    let u = [0.3, -0.2, 0.25];
    let rest = [[0.0; 4], [0.0, 3.0, 1.0, -0.5], [0.0, 1.0, -1.0, 2.0], [0.0, -0.5, 2.0, -2.0]]
        .map(|row| moving(row.map(|x| 1e-3 * size * x), u));
    Element {
        place: [5.0, 1.0, 2.0, 0.0],
        velocity: moving([1.0, 0.0, 0.0, 0.0], u),
        temperature,
        potentials,
        shear: from_fn(|k| moving(rest.map(|row| row[k]), u)),
        bulk: -1e-3 * size,
        current: moving([0.0, 1.0, 2.0, -1.5].map(|x| 1e-3 * size * x), u),
        ..Element::default()
    }
}

/// T^μν and then the currents of the three charges, from the unclipped spectra through a unit normal along each axis.
fn currents(list: &List, element: &Element, corrections: Corrections, table: &ChiTable) -> [[f64; 7]; 4] {
    let (radial, polar) = (Rule::legendre(56), Rule::legendre(8));
    let u = [1, 2, 3].map(|k| element.velocity[k]);
    from_fn(|axis| {
        let surface = surface(&[Element { normal: from_fn(|k| f64::from(k == axis)), ..element.clone() }], false);
        let (emission, mut sums) =
            (Emission::new(&Device::cpu(), &surface, &list.species, corrections, Some(table)).unwrap(), [0.0; 7]);
        for (n, species) in list.species.iter().enumerate() {
            // A grid in the rest frame, with its share of d³p/E.
            let mut points = vec![];
            for ((root, droot), (cos, dcos)) in
                radial.on(0.0, 3.0).flat_map(|r| polar.on(-1.0, 1.0).map(move |c| (r, c)))
            {
                let (p, sin) = (root * root, (1.0 - cos * cos).sqrt());
                let (energy, weight) = (p.hypot(species.mass), 2.0 * root * droot * p * p * dcos * TAU / 10.0);
                let rest = |phi: f64| [energy, p * sin * phi.cos(), p * sin * phi.sin(), p * cos];
                points.extend((0..10).map(|k| (moving(rest(TAU * f64::from(k) / 10.0), u), weight / energy)));
            }
            let momenta: Vec<[f64; 3]> =
                points.iter().map(|([energy, x, y, z], _)| [*x, *y, (z / energy).atanh()]).collect();
            for ((p, weight), density) in points.iter().zip(emission.spectrum(n, &momenta, 1).unwrap()) {
                let carried = p.iter().copied().chain(species.charges.map(f64::from));
                sums.iter_mut().zip(carried).for_each(|(sum, amount)| *sum += amount * weight * density.unclipped);
            }
        }
        sums
    })
}

#[test]
fn each_correction_returns_the_stresses_and_leaves_energy_momentum_and_charges() {
    let (list, states) = (hadrons(), [(0.15, [0.0; 3]), (0.12, [0.3, 0.07, -0.01]), (0.141, [0.1, 0.02, 0.0])]);
    let all = surface(&states.map(|(temperature, potentials)| element(temperature, potentials, 1.0)), false);
    // A coarse table, whose errors the matching must mend.
    let table = ChiTable::new(&Device::cpu(), &gas(&list), &States::of(&all), [true; 2], 0.1).unwrap();
    for (form, (temperature, potentials)) in FORMS.into_iter().flat_map(|form| states.map(|state| (form, state))) {
        // The rescaling is right to first order, which a central difference picks out.
        let size = if form == Form::Rescaling { 1e-4 } else { 1.0 };
        let cell @ Element { velocity: u, .. } = element(temperature, potentials, size);
        let with = currents(&list, &cell, Corrections::all(form), &table);
        let (opposite, share) =
            if form == Form::Rescaling { (Corrections::all(form), 0.5) } else { (Corrections::IDEAL, 1.0) };
        let without = currents(&list, &element(temperature, potentials, -size), opposite, &table);
        let mut worst: f64 = 0.0;
        for a in 0..4 {
            let projector = |b: usize| u[a] * u[b] - f64::from(a == b) * if a == 0 { 1.0 } else { -1.0 };
            for b in 0..7 {
                let expected = match b {
                    0..4 => cell.shear[a][b] + cell.bulk * projector(b),
                    4 => cell.current[a],
                    // Diffusing baryons carry strangeness and charge along, but change no density.
                    _ => continue,
                };
                worst = worst.max((share * (with[a][b] - without[a][b]) - expected).abs());
            }
        }
        let density =
            |b: usize| (0..4).map(|a| (with[a][b] - without[a][b]) * if a == 0 { u[a] } else { -u[a] }).sum::<f64>();
        worst = worst.max(density(5).abs()).max(density(6).abs()) / cell.bulk.abs();
        println!("{form:?} at T = {temperature}: {worst:.1e} of Π");
        assert!(worst < 1e-6);
    }
}

/// In a cell at rest with π = diag(1, 1, −2) ε, δf/F at right angles to z is χˢ ε/2η + χᵇ Π/ζ.
#[test]
fn the_self_consistent_correction_of_each_cell_is_the_solution_at_its_state() {
    let (list, device) = (hadrons(), Device::cpu());
    let cell = |n: usize, channel: Option<Channel>| {
        let (mut random, at_rest) = (job::random::Stream::new(2, n as u64), [1.0, 0.0, 0.0, 0.0]);
        let (temperature, baryon) = (0.12 + 0.04 * random.uniform(), 0.3 * random.uniform());
        let [shear, bulk] = Channel::BOTH.map(|one| 1e-3 * f64::from(channel == Some(one)));
        let shear = from_fn(|a| from_fn(|b| f64::from(a == b) * shear * [0.0, 1.0, 1.0, -2.0][a]));
        let potentials = [baryon, 0.2 * baryon + 0.01 * random.uniform(), -0.02 * baryon];
        Element {
            place: at_rest,
            normal: at_rest,
            velocity: at_rest,
            temperature,
            potentials,
            shear,
            bulk,
            ..Element::default()
        }
    };
    let all = surface(&(0..300).map(|n| cell(n, None)).collect::<Vec<_>>(), false);
    let table = ChiTable::new(&device, &gas(&list), &States::of(&all), [true; 2], 1e-3).unwrap();
    println!("{} nodes, error {:.1e}", table.nodes(), table.error);
    assert!(table.error < 1e-3 && table.nodes() < 30);
    let momenta = [0.2, 0.5, 1.0, 2.0];
    for (n, channel) in (300..303).flat_map(|n| Channel::BOTH.map(|channel| (n, channel))) {
        let (element, state) = (cell(n, Some(channel)), cell(n, None));
        let solver = Solver::new(&device, &gas(&list).at(state.temperature, state.potentials).unwrap()).unwrap();
        let (solution, surface) = (solver.solve(channel, 1e-8).unwrap(), surface(&[element], false));
        let emission =
            Emission::new(&device, &surface, &list.species, Corrections::all(Form::SelfConsistent), Some(&table))
                .unwrap();
        for hadron in [211, -321, 2212].map(|code| list.find(code).unwrap()) {
            let (species, chi) = (&list.species[hadron], &solution.chi(&momenta).unwrap()[hadron]);
            let factor = if channel == Channel::Shear { 0.5e-3 } else { 1e-3 } / (solution.viscosity * HBAR_C);
            let scale = factor * chi[2].abs().max(chi[0].abs());
            for ((p, chi), density) in
                momenta.iter().zip(chi).zip(emission.spectrum(hadron, &momenta.map(|p| [p, 0.0, 0.0]), 1).unwrap())
            {
                let boltzmann =
                    ((species.potential_at(state.potentials) - p.hypot(species.mass)) / state.temperature).exp();
                let found =
                    (density.unclipped / density.uncorrected - 1.0) * (1.0 - species.statistics.sign() * boltzmann);
                assert!(
                    (found - factor * chi).abs() < 2e-3 * scale.max(found.abs()),
                    "{channel:?} {}: {found} against {}",
                    species.name,
                    factor * chi
                );
            }
        }
    }
}

fn blast_wave(list: &List) -> Surface {
    let (potentials, wave) =
        ([0.2, 0.04, 0.0], BlastWave { zeta_over_s: NonNegative::of(0.03), ..BlastWave::default() });
    let [_, energy, pressure] = equation_of_state(&Device::cpu(), &list.species, 0.15, potentials).unwrap();
    wave.surface(0.15, potentials, [energy, pressure]).unwrap()
}

/// Cells of all kinds in three dimensions: with different states, with normals in space, and with negative volumes.
fn jumble() -> Surface {
    let cell = |n: u64| {
        let mut random = job::random::Stream::new(3, n);
        let ([x, y, z], mut draw) =
            (random.isotropic(12.0), |low: f64, high: f64| low + (high - low) * random.uniform());
        let cell = element(draw(0.13, 0.16), [draw(0.1, 0.3), draw(0.0, 0.06), -0.005], draw(0.0, 2.0));
        Element { place: [5.0, 0.0, 0.0, draw(-1.0, 1.5)], normal: [draw(-5.0, 40.0), x, y, z], ..cell }
    };
    surface(&(0..60).map(cell).collect::<Vec<_>>(), false)
}

/// Counts and v₂ in bins of p_T. Hadrons from one decay make the errors a little larger than Poisson's.
fn assert_events_follow_spectra(list: &List, surface: &Surface, form: Form, options @ Options { decays, .. }: Options) {
    let (device, corrections, window) = (Device::cpu(), Corrections::all(form), [-0.5, 0.7]);
    let table = ChiTable::new(&device, &gas(list), &States::of(surface), corrections.channels(), 0.03).unwrap();
    let emission = Emission::new(&device, surface, &list.species, corrections, Some(&table)).unwrap();
    let hadrons = [211, -321, 2212, 2214].map(|code| list.find(code).unwrap());
    let hadrons = &hadrons[..if decays { 3 } else { 4 }];
    let spectra =
        Plan::new(list, hadrons, window, 3.0, 0.15, Resolution::default(), decays).unwrap().spectra(&emission).unwrap();
    let sampler = Sampler::new(&emission, list, Options { rapidities: Some(window), ..options }).unwrap();
    let (edges, mut sums) = ([0.0, 0.15, 0.3, 0.5, 0.8, 1.2, 1.8, 9.0], [[[0.0; 3]; 7]; 4]);
    let events = 1_000_000 / sampler.events(0..1).unwrap()[0].particles.len() as u64;
    for Particle { species, momentum: [_, x, y, _], .. } in
        sampler.events(0..events).unwrap().into_iter().flat_map(|event| event.particles)
    {
        if let Some(k) = hadrons.iter().position(|&n| n == species) {
            let bin = &mut sums[k][edges[1..7].partition_point(|&edge| edge < x.hypot(y))];
            *bin = [bin[0] + 1.0, bin[1] + (x * x - y * y) / (x * x + y * y), bin[2] + y / x.hypot(y)];
        }
    }
    let mut pulls = vec![];
    for (spectrum, bins) in spectra.iter().zip(sums) {
        for (range, [count, cos_2, sin_1]) in edges.windows(2).zip(bins) {
            let ([whole, _], rule) = (
                spectrum.integrals([range[0], range[1]], Window::Rapidity(window)),
                if options.ignore_inflow { spectra::Rule::Outflow } else { spectra::Rule::Clipped },
            );
            let expected = events as f64 * whole.number(rule);
            pulls.push((count - expected) / expected.sqrt());
            pulls.extend(
                [cos_2 - count * whole.flow(rule, 2)[0], sin_1 - count * whole.flow(rule, 1)[1]]
                    .map(|x| x / (0.5 * expected).sqrt()),
            );
        }
    }
    let mean_square = pulls.iter().map(|pull| pull * pull).sum::<f64>() / pulls.len() as f64;
    println!("{form:?}, decays {decays}: χ²/n = {mean_square:.2}");
    assert!(mean_square < 1.6 && pulls.iter().all(|pull| pull.abs() < 4.5), "{pulls:.1?}");
}

#[test]
fn events_follow_the_spectra_of_every_correction() {
    let list = hadrons();
    for surface in [blast_wave(&list), jumble()] {
        FORMS
            .into_iter()
            .chain([Form::Ideal])
            .for_each(|form| assert_events_follow_spectra(&list, &surface, form, Options::default()));
    }
}

#[test]
fn events_that_ignore_inflow_follow_the_outflow() {
    assert_events_follow_spectra(
        &hadrons(),
        &jumble(),
        Form::Rescaling,
        Options { ignore_inflow: true, ..Options::default() },
    );
}

#[test]
fn events_follow_the_spectra_with_decays() {
    let list = hadrons();
    [blast_wave(&list), jumble()].iter().for_each(|surface| {
        assert_events_follow_spectra(&list, surface, Form::Grad, Options { decays: true, ..Options::default() })
    });
}

#[test]
fn resonances_have_their_line_shape_times_the_thermal_density() {
    let (list, device) = (hadrons(), Device::cpu());
    let (surface, rho) = (blast_wave(&list), list.find(113).unwrap());
    let emission = Emission::new(&device, &surface, &list.species, Corrections::IDEAL, None).unwrap();
    let options = Options { rapidities: Some([0.0, 1.0]), widths: true, ..Options::default() };
    let events = Sampler::new(&emission, &list, options).unwrap().events(0..2000).unwrap();
    let masses: Vec<f64> =
        events.iter().flat_map(|event| &event.particles).filter(|one| one.species == rho).map(|one| one.mass).collect();
    let ([least, most], shape) =
        (list.mass_range(rho), |mass: f64| 1.0 / (1.0 + (2.0 * (mass - 0.776) / 0.149).powi(2)));
    let density = |mass: f64| {
        let species = triskele_deltaf::gas::Species { mass, ..list.species[rho].clone() };
        equation_of_state(&device, &[species], 0.15, [0.0; 3]).unwrap()[0]
    };
    let area: f64 = Rule::legendre(40).on(least, most).map(|(mass, width)| width * shape(mass)).sum();
    for [low, high] in [[least, 0.6], [0.6, 0.75], [0.75, 0.8], [0.8, most]] {
        let mean: f64 =
            Rule::legendre(12).on(low, high).map(|(mass, width)| width * shape(mass) / area * density(mass)).sum();
        let (expected, found) =
            (2000.0 * surface.volume() * mean, masses.iter().filter(|mass| (low..high).contains(mass)).count() as f64);
        assert!((found - expected).abs() < 4.0 * expected.sqrt(), "{found} against {expected} from {low}");
    }
}

#[test]
fn events_lie_on_the_surface_fluctuate_as_poisson_says_and_do_not_depend_on_the_threads() {
    let list = hadrons();
    let surface = blast_wave(&list);
    let emission = Emission::new(&Device::cpu(), &surface, &list.species, Corrections::all(Form::Grad), None).unwrap();
    let options = Options { seed: 7, rapidities: Some([1.0, 1.1]), ..Options::default() };
    let sample = |options: Options, numbers, threads: usize| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Sampler::new(&emission, &list, options).unwrap().events(numbers).unwrap())
    };
    let events = sample(options, 0..4000, 1);
    assert!(
        events[3990..] == sample(options, 3990..4000, 3)
            && events[..1] != sample(Options { surface: 1, ..options }, 0..1, 1)
    );
    let mean = events.iter().map(|event| event.drawn as f64).sum::<f64>() / 4000.0;
    let variance = events.iter().map(|event| (event.drawn as f64 - mean).powi(2)).sum::<f64>() / 4000.0;
    assert!((variance / mean - 1.0).abs() < 0.1, "{mean} ± √{variance}");
    let mut lag = 0.0;
    for &Particle { position: [t, x, y, z], momentum: [energy, .., pz], .. } in
        events.iter().flat_map(|event| &event.particles)
    {
        assert!(
            ((t * t - z * z).sqrt() - 9.0).abs() < 1e-9
                && x.hypot(y) < 8.0
                && (1.0..1.1).contains(&(pz / energy).atanh())
        );
        lag += ((pz / energy).atanh() - (z / t).atanh()) / (4000.0 * mean);
    }
    assert!(lag.abs() < 0.005, "{lag}");
}

/// A massless gas at rest has n = g T³/π² and ⟨p_T⟩ = 3π T/4.
#[test]
fn a_massless_species_has_its_yield_and_carries_no_bulk_pressure() {
    use triskele_deltaf::gas::{Species, Statistics};
    let (list, at_rest) =
        (List::stable(vec![Species::new("gluon", 0.0, 16.0, Statistics::Boltzmann)]), [1.0, 0.0, 0.0, 0.0]);
    let cell = Element {
        place: at_rest,
        normal: [100.0, 0.0, 0.0, 0.0],
        velocity: at_rest,
        temperature: 0.2,
        bulk: -0.01,
        ..Element::default()
    };
    let (surface, device) = (surface(&[cell], true), Device::cpu());
    let refused = Emission::new(&device, &surface, &list.species, Corrections::all(Form::Grad), None);
    assert!(refused.is_err_and(|error| error.to_string().contains("cannot carry a bulk pressure")));
    let emission =
        Emission::new(&device, &surface, &list.species, Corrections { shear: Form::Grad, ..Corrections::IDEAL }, None)
            .unwrap();
    let spectra =
        Plan::new(&list, &[0], [0.0; 2], 1.0, 0.2, Resolution::default(), false).unwrap().spectra(&emission).unwrap();
    let [number, momentum] =
        spectra[0].integrals([0.0, f64::INFINITY], Window::At(0.0)).map(|one| one.number(spectra::Rule::Clipped));
    let expected = 100.0 * 16.0 * (0.2 / HBAR_C).powi(3) / (0.5 * TAU).powi(2);
    assert!(
        (number / expected - 1.0).abs() < 1e-4 && (momentum / number / (0.375 * TAU * 0.2) - 1.0).abs() < 1e-4,
        "{number} {expected}"
    );
    let options = Options { rapidities: Some([0.0, 1.0]), ..Options::default() };
    let drawn: usize =
        Sampler::new(&emission, &list, options).unwrap().events(0..500).unwrap().iter().map(|event| event.drawn).sum();
    assert!((drawn as f64 - 500.0 * expected).abs() < 4.0 * (500.0 * expected).sqrt());
}
