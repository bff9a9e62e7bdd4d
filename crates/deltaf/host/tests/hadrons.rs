//! Reading hadron lists.

use triskele_deltaf::gas::{CrossSections, Gas, Species, Statistics};

const LIST: &str = "\
  22 γ      0.0    0.0    2 0  0 0 0 1 0 1
  22 1 1.0   22    0 0 0 0
 211 π⁺     0.138  0.0    1 0  0 0 0 3 1 1
 211 1 1.0  211    0 0 0 0
 333 φ      1.019  0.004  3 0  0 0 0 1 0 2
 333 2 0.6  321 -321 0 0 0
 333 -3 0.4 211 -211 111 0 0
3122 Lambda 1.116  0.0    2 1 -1 0 0 1 0 1
3122 1 1.0 3122    0 0 0 0
";

fn parse(text: &str) -> job::Result<Vec<Species>> {
    triskele_deltaf::hadrons::parse(text, "list.dat".as_ref())
}

#[test]
fn the_photon_is_dropped_and_antibaryons_are_added() {
    let species = parse(LIST).unwrap();
    let facts: Vec<_> = species
        .iter()
        .map(|one| (one.pdg.unwrap(), one.mass, one.degeneracy, one.statistics == Statistics::Fermi))
        .collect();
    assert_eq!(
        facts,
        [(211, 0.138, 1.0, false), (333, 1.019, 3.0, false), (3122, 1.116, 2.0, true), (-3122, 1.116, 2.0, true)]
    );
    assert_eq!(parse(&format!("{LIST}-3122 anti 1.116 0 2 -1 1 0 0 1 0 0")).unwrap().len(), 4);

    let gas = Gas::new(0.15, species, CrossSections::AdditiveQuark).unwrap();
    let (meson, lambda) = (2.0 / 3.0, 1.0 - 0.4 / 3.0);
    for ((i, j), expected) in
        [((0, 0), 40.0 * meson * meson), ((0, 1), 40.0 * meson * meson * 0.6), ((2, 3), 40.0 * lambda * lambda)]
    {
        assert!((gas.cross_section(i, j) - expected).abs() < 1e-12);
    }
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    for text in [
        LIST.replace('\n', "\r\n\r\n"),
        LIST.replace(' ', "\t"),
        format!("# hadrons\n{}", LIST.replace("0.138", "1.38D-01")),
    ] {
        assert_eq!(parse(&text).unwrap(), parse(LIST).unwrap());
    }
}

#[test]
fn a_damaged_list_is_refused_at_its_line() {
    let cases = [
        (LIST.replace("0.138", "138.0"), "list.dat:3", "not MeV"),
        (LIST.replace("1.019", "1.0l9"), "list.dat:5", "not a number"),
        (LIST.replace(" 333 2 0.6  321 -321 0 0 0\n", ""), "list.dat:7", "decay 2 of 2"),
        (LIST[..LIST.len() - 28].to_owned(), "list.dat:8", "ends after 0"),
        (LIST.replace(" 333 φ", " 211 φ"), "list.dat:5", "twice"),
    ];
    for (text, place, cause) in cases {
        let message = parse(&text).unwrap_err().to_string();
        assert!(message.contains(place) && message.contains(cause), "{message}");
    }
}
