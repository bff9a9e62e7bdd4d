//! Lists of hadrons, and decays.

use job::random::Stream;
use triskele_deltaf::gas::{CrossSections, Gas, Statistics};
use triskele_deltaf::hadrons::{List, PHOTON, Particle};

const LIST: &str = "\
  22 γ      0.0    0.0    2 0  0 0 0 1 0 1
  22 1 1.0   22    0 0 0 0
 111 π⁰     0.138  0.0    1 0  0 0 0 3 0 1
 111 1 1.0  111    0 0 0 0
 333 φ      1.019  0.004  3 0  0 0 0 1 0 2
 333 2 0.3  111 22 0 0 0
 333 -3 0.2 111 111 111 0 0
3122 Lambda 1.116  0.0    2 1 -1 0 0 1 0 1
3122 1 1.0 3122    0 0 0 0
";

fn parse(text: &str) -> job::Result<List> {
    List::parse((text, "list.dat".as_ref()), None)
}

/// The decays of a hadron, by the codes of the daughters in rising order.
fn decays(list: &List, parent: i64) -> Vec<(Vec<i64>, f64)> {
    let decays = list.decays[list.find(parent).unwrap()].iter().map(|decay| {
        let mut codes: Vec<i64> =
            decay.daughters.iter().map(|&n| list.species.get(n).map_or(PHOTON, |one| one.pdg.unwrap())).collect();
        codes.sort_unstable();
        (codes, (decay.branching * 1e9).round() / 1e9)
    });
    let mut decays: Vec<_> = decays.collect();
    decays.sort_by(|a, b| a.0.cmp(&b.0));
    decays
}

#[test]
fn the_photon_is_dropped_and_antibaryons_are_added() {
    let list = parse(LIST).unwrap();
    let facts: Vec<_> = (list.species.iter())
        .map(|one| (one.pdg.unwrap(), one.degeneracy, one.statistics == Statistics::Fermi, one.charges))
        .collect();
    assert_eq!(
        facts,
        [
            (111, 1.0, false, [0; 3]),
            (333, 3.0, false, [0; 3]),
            (3122, 2.0, true, [1, -1, 0]),
            (-3122, 2.0, true, [-1, 1, 0])
        ]
    );
    assert_eq!(decays(&list, 333), [(vec![22, 111], 0.6), (vec![111; 3], 0.4)]);
    assert_eq!(parse(&format!("{LIST}-3122 anti 1.116 0 2 -1 1 0 0 1 0 0")).unwrap().species.len(), 4);

    let gas = Gas::new(0.15, list.species, CrossSections::AdditiveQuark).unwrap();
    let (meson, lambda) = (2.0 / 3.0, 1.0 - 0.4 / 3.0);
    for ((i, j), expected) in
        [((0, 0), 40.0 * meson * meson), ((0, 1), 40.0 * meson * meson * 0.6), ((2, 3), 40.0 * lambda * lambda)]
    {
        assert!((gas.elastic(i, j).at(3.0) - expected).abs() < 1e-12);
    }
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    for text in [
        LIST.replace('\n', "\r\n\r\n"),
        LIST.replace(' ', "\t"),
        LIST.replace(' ', ";").replace('.', ","),
        format!("Hadrons of 2016\nid name mass width\n# hadrons\n{}", LIST.replace("0.138", "1.38D-01")),
    ] {
        assert_eq!(parse(&text).unwrap(), parse(LIST).unwrap());
    }
}

#[test]
fn a_damaged_list_or_one_with_a_mass_in_mev_is_refused_at_its_line() {
    let cases = [
        (LIST.replace("0.138", "138.0"), "list.dat:3", "not MeV"),
        (LIST.replace("1.019", "1.0l9"), "list.dat:5", "not a number"),
        (LIST.replace(" 333 2 0.3  111 22 0 0 0\n", ""), "list.dat:7", "decay 2 of 2"),
        (LIST[..LIST.len() - 28].to_owned(), "list.dat:8", "ends after 0"),
        (LIST.replace(" 333 ", " 111 "), "list.dat:5", "twice"),
        (LIST.replace("111 22 0", "111 221 0"), "list.dat:6", "221 is not in the list"),
        ("π 0.138 0 - 111 211\nη 548 0 - 221".into(), "list.dat:2", "not MeV"),
    ];
    for (text, place, cause) in cases {
        let message = parse(&text).unwrap_err().to_string();
        assert!(message.contains(place) && message.contains(cause), "{message}");
    }
}

#[test]
fn multiplets_share_their_decays_by_isospin() {
    let particles = "π 0.138 7.7e-9 - 111 211\nρ 0.776 0.149 113 213\nN 0.938 0 + 2112 2212\nΔ 1.232 0.117 + 1114 2114 2214 2224\n\
                     N(2250) 2.2 0.4 - 19932119 19932219 # spin 9/2\ne⁻ 0.000511 0 + 11\nγ 0 0 + 22\nD 1.87 0 - 411 421";
    let modes = "π\n1 1 γ γ\n\nρ\n1. 1 π π\n0.1 0 e⁻ e⁺\n\nΔ\n1 1 N π\nN(2250)\n0.5 4 Δ π\n0.5 0 N⁺ γ\n0.5 0 N⁰ γ";
    let read = |modes: &str| List::parse((particles, "particles.txt".as_ref()), Some((modes, "modes.txt".as_ref())));
    let list = read(modes).unwrap();
    assert_eq!(
        (list.species.len(), list.species[list.find(-19_932_219).unwrap()].degeneracy),
        (3 + 3 + 4 + 8 + 4, 10.0)
    );
    assert_eq!((decays(&list, 111), decays(&list, 113)), (vec![], vec![(vec![-211, 211], 1.0)]));
    assert_eq!(decays(&list, -213), [(vec![-211, 111], 1.0)]);
    assert_eq!(decays(&list, -2214), [(vec![-2212, 111], 0.666_666_667), (vec![-2112, -211], 0.333_333_333)]);
    let expected = [
        (vec![-211, 2224], 0.25),
        (vec![22, 2212], 0.5),
        (vec![111, 2214], 0.166_666_667),
        (vec![211, 2114], 0.083_333_333),
    ];
    assert_eq!(decays(&list, 19_932_219), expected);
    assert!(read(&modes.replace("N π", "N η")).unwrap_err().to_string().contains("modes.txt:9"));
    assert!(read(&modes[..modes.find('Δ').unwrap()]).unwrap_err().to_string().contains("no decays for Δ"));
}

#[test]
fn the_built_in_list_has_the_quantum_numbers_and_the_peak_of_the_delta() {
    let list = List::built_in();
    for (code, degeneracy, charges) in
        [(321, 1.0, [0, 1, 1]), (-311, 1.0, [0, -1, 0]), (3334, 4.0, [1, -3, -1]), (-2224, 4.0, [-1, 0, -2])]
    {
        let species = &list.species[list.find(code).unwrap()];
        assert_eq!((species.degeneracy, species.charges), (degeneracy, charges), "{}", species.name);
    }
    assert_eq!((decays(&list, 3212), decays(&list, 3222)), (vec![(vec![22, 3122], 1.0)], vec![]));
    // π⁺p scattering reaches its unitarity limit of about 190 mb.
    let peak = list.resonances()[&[211, 2212].map(|code| list.find(code).unwrap())][0];
    assert!(peak.mass == 1.232 && (peak.peak - 190.0).abs() < 1.0, "{peak:?}");
}

#[test]
fn decays_conserve_four_momentum_and_charges() {
    let (list, mut random) = (List::built_in(), Stream::new(5, 0));
    let charges = |particle: &Particle| list.species.get(particle.species).map_or([0; 3], |one| one.charges);
    for (species, widths) in
        (0..list.species.len()).flat_map(|n| [false, true].repeat(20).into_iter().map(move |widths| (n, widths)))
    {
        let [least, most] = list.mass_range(species);
        let mass = if widths { least + (most - least) * random.uniform() } else { list.species[species].mass };
        let [x, y, z] = random.isotropic(3.0);
        let parent = Particle { species, mass, momentum: [mass.hypot(3.0), x, y, z], position: [1.0; 4] };
        let mut particles = vec![parent];
        list.decay_all(&mut particles, widths, &mut random);
        for k in 0..4 {
            assert!(
                (particles.iter().map(|one| one.momentum[k]).sum::<f64>() - parent.momentum[k]).abs() < 1e-12,
                "{particles:?}"
            );
        }
        assert_eq!([0, 1, 2].map(|k| particles.iter().map(|one| charges(one)[k]).sum::<i8>()), charges(&parent));
        for one @ Particle { momentum: [energy, p @ ..], .. } in &particles {
            let is_stable = list.decays.get(one.species).is_none_or(Vec::is_empty);
            assert!(
                is_stable && (energy * energy - p.iter().map(|p| p * p).sum::<f64>() - one.mass.powi(2)).abs() < 1e-11,
                "{one:?}"
            );
        }
    }
}

/// Each of n massless daughters has the share x of its most energy with the density x (1 − x)ⁿ⁻³.
#[test]
fn decays_fill_phase_space_evenly() {
    for (count, daughters) in [(3.0, "22 22 22 0 0"), (5.0, "22 22 22 22 22")] {
        let list = parse(&format!("22 γ 0 0 2 0 0 0 0 1 0 0\n221 X 2 0 1 0 0 0 0 1 0 1\n221 3 1 {daughters}")).unwrap();
        let (mut random, mut squares) = (Stream::new(1, 0), vec![0.0; count as usize]);
        let parent = Particle { species: 0, mass: 2.0, momentum: [2.0, 0.0, 0.0, 0.0], position: [0.0; 4] };
        for _ in 0..20_000 {
            let mut sums = squares.iter_mut();
            list.decay(&parent, 0.5, false, &mut random, |one| {
                *sums.next().unwrap() += one.momentum[0].powi(2) / 20_000.0
            });
        }
        assert!(squares.iter().all(|square| (square - 6.0 / (count * (count + 1.0))).abs() < 0.007), "{squares:?}");
    }
}
