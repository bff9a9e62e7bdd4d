//! Other codes' surfaces and lists, in the folder that `TRISKELE_DATA` names.

use serde_json::Value;
use triskele_deltaf::hadrons::List;

use super::{Bench, assert_near, number, read};

const MUSIC_2D: &str = "music_2d/surface_eps_0.2341.dat";
const MUSIC_3D: &str = "music_3d/surface_eps_0.3_0.dat";
const LUMPY: &str = "music_2d_lumpy/surface_eps_0.2341.dat";
const VHLLE: &str = "vhlle_3d/freezeout.dat";
const OSU: &str = "osu_hydro/test_surface.dat";
const URQMD: &str = "pdg-urqmd_v3.3+.dat";

fn data(name: &str) -> String {
    format!("{}/particlization/{name}", std::env::var("TRISKELE_DATA").expect("set TRISKELE_DATA"))
}

fn run_file(list: &str, surface: &str, rest: &str) -> String {
    format!(
        "gas.hadrons = '{}'\nsurface.file = '{}'\n{rest}",
        data(&format!("hadrons/{list}")),
        data(&format!("surfaces/{surface}"))
    )
}

fn run(surface: &str, rest: &str) -> Value {
    Bench::new().run(&run_file(URQMD, surface, rest)).unwrap()
}

/// From a separate sum in NumPy, with ħc = 0.19733 GeV fm, which accounts for 4.6e-5.
#[test]
#[ignore = "needs TRISKELE_DATA"]
fn volumes_and_ideal_yields_of_five_surfaces() {
    for (surface, cells, volume, temperature, yields) in [
        (MUSIC_2D, [3288, 0], 1601.0814, 0.149_986, [65.6109, 16.399, 3.542_08]),
        (MUSIC_3D, [9972, 0], 2365.5922, 0.149_376, [93.9458, 28.7666, 13.6259]),
        (VHLLE, [2976, 0], 3533.5972, 0.151_631, [150.288, 38.334, 8.535_42]),
        (LUMPY, [2163, 188], 372.9013, 0.149_958, [15.2729, 3.816_52, 0.824_149]),
        (OSU, [960, 85], 5315.927, 0.1442, [190.481, 44.1742, 8.540_12]),
    ] {
        let summary = run(surface, "correction = { shear = 'none', bulk = 'none' }\nspectra.decays = false");
        let facts = &summary["surface"];
        assert!(facts["cells"] == cells[0] && facts["negative_cells"] == cells[1], "{facts}");
        assert_near(&facts["volume"], volume, 2e-7);
        assert_near(&facts["temperature"], temperature, 1e-4);
        assert_near(&facts["enthalpy_ratio"], 1.0, 0.1);
        for (pdg, expected) in ["211", "321", "2212"].into_iter().zip(yields) {
            assert_near(&summary["spectra"][pdg]["ideal_yield"], expected, 1e-4);
            if facts["boost_invariant"] == true {
                assert_near(&summary["spectra"][pdg]["dn_dy"], expected, 1e-4);
            }
        }
    }
    let dropped = run(
        OSU,
        "surface.negative_cells = 'drop'\ncorrection = { shear = 'none', bulk = 'none' }\nspectra.decays = false",
    );
    assert_near(&dropped["spectra"]["211"]["dn_dy"], 1.017 * 190.481, 1e-3);
}

/// MUSIC's own Cooper-Frye sums: dN/dy, the mean p_T and five v₂, of π⁺ and of p, each without δf and with.
#[test]
#[ignore = "needs TRISKELE_DATA"]
fn spectra_match_those_of_music() {
    let tables = [
        (
            MUSIC_2D,
            0,
            "65.61 .54284 .02826 .05128 .09872 .13829 .18165  65.619 .54847 .02693 .04694 .08420 .11142 .13706 \
                       3.5415 .97469 .00575 .02136 .07133 .11600 .16414  3.5436 .98893 .00525 .01950 .06282 .09686 .12802",
        ),
        (
            MUSIC_3D,
            0,
            "25.41 .45932 .03044 .05448 .10186 .14186 .18701  25.623 .46715 .02776 .04600 .07265 .08962 .10836 \
                       3.2605 .73108 .01027 .03282 .08749 .13146 .17924  3.2556 .75340 .00820 .02534 .06011 .08102 .10139",
        ),
        (
            MUSIC_3D,
            -1,
            "18.402 .43788 .02770 .05147 .09823 .13762 .18230  18.671 .44899 .02490 .04213 .06586 .08095 .10311 \
                        3.0544 .70035 .00971 .03141 .08498 .12821 .17534  3.1374 .72913 .00712 .02222 .05297 .07195 .09625",
        ),
        (
            MUSIC_3D,
            1,
            "22.196 .45279 .02987 .05394 .10122 .14112 .18615  22.467 .46212 .02712 .04506 .07074 .08700 .10661 \
                       3.2489 .72092 .01022 .03272 .08738 .13122 .17878  3.2822 .74573 .00792 .02451 .05803 .07819 .09949",
        ),
        (
            LUMPY,
            0,
            "15.273 .47847 -.00638 -.01390 -.03588 -.05394 -.06632  15.28 .48548 -.00474 -.00870 -.02281 -.03887 -.05157 \
                    .8241 .82181 -.00053 -.00407 -.02660 -.04927 -.06548  .8251 .84067 .00046 -.00037 -.01382 -.03344 -.04950",
        ),
    ];
    let mut worst = [0.0_f64; 3];
    for (surface, rapidity, table) in tables {
        let summary = run(
            surface,
            &format!(
                "surface.chemical_potentials = 'baryon'\n\
             correction = {{ shear = 'grad', bulk = 'none', normalisation = 'surface', compare = ['none'] }}\n\
             spectra = {{ pdg = [211, 2212], pt = [0.25, 0.49, 1, 1.44, 1.96], rapidity = {rapidity}, decays = false }}"
            ),
        );
        let expected: Vec<f64> = table.split_whitespace().map(|word| word.parse().unwrap()).collect();
        let found = ["211", "2212"]
            .into_iter()
            .flat_map(|pdg| [&summary["compared"]["none"], &summary].map(|results| &results["spectra"][pdg]));
        for (found, expected) in found.zip(expected.chunks(7)) {
            (0..2).for_each(|k| {
                worst[k] = worst[k].max((number(&found[["dn_dy", "mean_pt"][k]]) / expected[k] - 1.0).abs())
            });
            (0..5).for_each(|k| worst[2] = worst[2].max((number(&found["v2"][k]) - expected[k + 2]).abs()));
        }
    }
    println!("dN/dy to {:.1e}, mean pT to {:.1e}, v2 to {:.1e}", worst[0], worst[1], worst[2]);
    assert!(worst[0] < 3e-3 && worst[1] < 3e-3 && worst[2] < 3e-4);
}

/// A sixth of this surface's pions would be too many if inflow were ignored.
#[test]
#[ignore = "needs TRISKELE_DATA"]
fn events_from_a_lumpy_surface_have_the_integrated_yields_and_flow() {
    for decays in [false, true] {
        let (bench, events) = (Bench::new(), if decays { 4000.0 } else { 10_000.0 });
        let rest = format!(
            "correction.bulk = 'none'\nspectra.decays = {decays}\nsample = {{ events = {events}, decays = {decays} }}"
        );
        let summary = bench.run(&run_file(URQMD, LUMPY, &rest)).unwrap();
        let mut sums = [[0.0; 3]; 3];
        for words in read(&summary, "particles.oscar").lines().map(|line| line.split(' ').collect::<Vec<_>>()) {
            if let Some(k) = ["211", "321", "2212"].iter().position(|pdg| words.get(9) == Some(pdg)) {
                let [x, y] = [6, 7].map(|k| words[k].parse::<f64>().unwrap());
                sums[k] = [sums[k][0] + 1.0, sums[k][1] + x.hypot(y), sums[k][2] + (x * x - y * y) / (x * x + y * y)];
            }
        }
        for (pdg, [count, pt, cos]) in ["211", "321", "2212"].into_iter().zip(sums) {
            let (spectrum, error) = (&summary["spectra"][pdg], count.sqrt().recip());
            println!(
                "{pdg}: {:.4} against {:.4} ± {:.4}",
                count / events,
                number(&spectrum["dn_dy"]),
                error * count / events
            );
            assert_near(&spectrum["dn_dy"], count / events, 4.0 * error);
            assert_near(&spectrum["mean_pt"], pt / count, 3.0 * error);
            assert!((number(&spectrum["mean_v2"]) - cos / count).abs() < 3.0 * error);
        }
    }
}

/// iSS's list was made from an earlier version of SMASH's, with other masses and some other decays.
#[test]
#[ignore = "needs TRISKELE_DATA"]
fn smashs_own_lists_agree_with_their_conversion_for_iss() {
    let [particles, modes, converted] =
        ["smash-particles.txt", "smash-decaymodes.txt", "pdg-SMASH.dat"].map(|name| data(&format!("hadrons/{name}")));
    let (own, converted) =
        (List::read(particles.as_ref(), Some(modes.as_ref())).unwrap(), List::read(converted.as_ref(), None).unwrap());
    let shared: Vec<[usize; 2]> =
        (0..own.species.len()).filter_map(|n| Some([n, converted.find(own.species[n].pdg?)?])).collect();
    assert!(shared.len() > 380, "{}", shared.len());
    for &[a, b] in &shared {
        let (a, b) = (&own.species[a], &converted.species[b]);
        assert_eq!((a.degeneracy, a.charges, a.statistics), (b.degeneracy, b.charges, b.statistics), "{}", a.name);
    }
    for code in [113, -213, 323, -313, 2214, -1114, 3224, 3324, 115, 10_323] {
        let shares = |list: &List| {
            let mut shares: Vec<f64> =
                list.decays[list.find(code).unwrap()].iter().map(|decay| decay.branching).collect();
            shares.sort_by(f64::total_cmp);
            shares
        };
        assert!(
            shares(&own).iter().rev().zip(shares(&converted).iter().rev()).all(|(a, b)| (a - b).abs() < 0.01),
            "{code}"
        );
    }
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn an_afterburner_sets_the_format_and_needs_its_list() {
    let bench = Bench::new();
    let text = |list: &str, name: &str| {
        run_file(list, OSU, &format!("correction = {{ shear = 'grad', bulk = 'grad' }}\nsample.afterburner = '{name}'"))
    };
    for (list, name, other, head) in
        [("smash-particles.txt", "smash", "urqmd", "#!OSCAR2013"), (URQMD, "urqmd", "smash", "OSC1997A")]
    {
        let file = read(&bench.run(&text(list, name)).unwrap(), "particles.oscar");
        assert!(file.starts_with(head) && file.contains(" 2224 "));
        bench.refuses(&text(list, other), "needs its own list");
        bench.refuses(&format!("{}\nsample.decays = true", text(list, name)), "does the decays itself");
    }
}
