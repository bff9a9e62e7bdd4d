//! Each format of surface, and what runs write.

use std::array::from_fn;

use serde_json::Value;

use super::{Bench, GRAD, assert_near, number, read, ring, text};

const HBAR_C: f64 = 0.19733;

#[track_caller]
fn assert_same_spectra(found: &Value, expected: &Value, tolerance: f64) {
    for (pdg, key) in ["211", "2212"].into_iter().flat_map(|pdg| ["dn_dy", "mean_pt", "mean_v2"].map(|key| (pdg, key)))
    {
        assert_near(&found["spectra"][pdg][key], number(&expected["spectra"][pdg][key]), tolerance);
    }
}

fn single(rows: &[[f64; 34]], padding: usize) -> Vec<u8> {
    rows.iter()
        .flat_map(|row| row.iter().copied().chain(vec![0.25; padding]))
        .flat_map(|x| (x as f32).to_le_bytes())
        .collect()
}

#[test]
fn a_boost_invariant_surface_is_the_same_in_every_format() {
    let (bench, rows) = (Bench::new(), ring(0.2, 0.0));
    let osu_row = |r: &[f64; 34]| -> [f64; 16] {
        let stresses = [18, 19, 20, 22, 23, 25, 27, 28].map(|k| r[k] * HBAR_C);
        [[r[0], r[1], r[2], r[4], r[5], r[6], r[9] / r[8], r[10] / r[8]], stresses].concat().try_into().unwrap()
    };
    let osu: Vec<[f64; 16]> = rows.iter().map(osu_row).collect();
    bench
        .write("music", text(&rows, 0..34))
        .write("short", text(&rows, 0..29))
        .write("no-baryons", text(&rows, (0..29).chain(30..34)));
    bench.write(
        "saved",
        format!(
            "\u{feff}A surface\r\n{}",
            text(&rows, 0..30).replace(' ', ",").replace('e', "D").replace('\n', "\r\n\r\n")
        ),
    );
    bench
        .write("binary", single(&rows, 0))
        .write("vorticity", single(&rows, 38))
        .write("osu", format!("# T = 0.15\n{}", text(&osu, 0..16)));
    bench.write("osu-binary", osu.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>());
    let expected = bench.run(&format!("{GRAD}'music'")).unwrap();
    assert!(expected["surface"]["boost_invariant"] == true && number(&expected["spectra"]["211"]["mean_v2"]) > 0.02);
    for (rest, tolerance) in [
        ("'short'\nsurface.format = 'music'", 1e-12),
        ("'no-baryons'", 1e-12),
        ("'saved'", 1e-12),
        ("'binary'\nsurface.format = 'music'", 1e-5),
        ("'vorticity'\nsurface.format = 'music'", 1e-5),
        ("'osu'", 1e-9),
        ("'osu-binary'\nsurface.format = 'osu-hydro'\ngas.temperature = 0.15", 1e-9),
    ] {
        assert_same_spectra(&bench.run(&format!("{GRAD}{rest}")).unwrap(), &expected, tolerance);
    }
    bench.refuses(&format!("{GRAD}'short'"), "cannot tell which code");
    bench.refuses(&format!("{GRAD}'osu-binary'\nsurface.format = 'osu-hydro'"), "does not hold its temperature");
    bench.refuses(&format!("{GRAD}'short'\nsurface.format = 'vhlle'"), "are the format and the units right");
}

/// A stack of rings along the beam is boost invariant near its middle. vHLLE has it in the lab, at any rapidity.
#[test]
fn a_long_surface_is_boost_invariant_and_the_same_from_music_and_vhlle() {
    let (bench, mut rows) = (Bench::new(), ring(0.2, 0.0));
    rows.iter_mut().for_each(|row| row[14..17].copy_from_slice(&[0.2, 0.05, -0.01].map(|mu| mu / HBAR_C)));
    let slice = |n: i32| {
        rows.iter().map(move |row| {
            from_fn(|k| if k == 3 { 0.2 * f64::from(n) } else { row[k] * if (4..8).contains(&k) { 0.2 } else { 1.0 } })
        })
    };
    let stack: Vec<[f64; 34]> = (-8..=38).flat_map(slice).collect();
    let vhlle_row = |r: &[f64; 34]| -> [f64; 27] {
        let (cosh, sinh) = (r[3].cosh(), r[3].sinh());
        let boost = [[cosh, 0.0, 0.0, sinh], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [sinh, 0.0, 0.0, cosh]];
        let milne = |a: usize, b: usize| HBAR_C * r[[18, 21, 23, 24][a.min(b)] + a.max(b)];
        let lab =
            |[a, b]: [usize; 2]| (0..16).map(|k| boost[a][k / 4] * boost[b][k % 4] * milne(k / 4, k % 4)).sum::<f64>();
        let stresses = [[0, 0], [0, 1], [1, 1], [0, 2], [1, 2], [2, 2], [0, 3], [1, 3], [2, 3], [3, 3]].map(lab);
        let vectors =
            [r[0] * r[4] * cosh, r[0] * r[5], r[0] * r[6], -r[0] * r[4] * sinh, r[8] * cosh, r[9], r[10], r[8] * sinh];
        [&r[..4], &vectors, &[13, 14, 16, 15].map(|k| r[k] * HBAR_C), &stresses, &[r[28] * HBAR_C]]
            .concat()
            .try_into()
            .unwrap()
    };
    let vhlle: Vec<[f64; 27]> = stack.iter().map(vhlle_row).collect();
    let cartesian: Vec<[f64; 27]> = vhlle
        .iter()
        .map(|r| from_fn(|k| [r[0] * r[3].cosh(), r[1], r[2], r[0] * r[3].sinh()].get(k).copied().unwrap_or(r[k])))
        .collect();
    bench
        .write("ring", text(&rows, 0..34))
        .write("music", text(&stack, 0..34))
        .write("vhlle", text(&vhlle, 0..27))
        .write("cartesian", text(&cartesian, 0..27));
    let run = |rest: &str| bench.run(&format!("{}{rest}", GRAD.replace("decays", "rapidity = 3, decays"))).unwrap();
    let music = run("'music'");
    assert_same_spectra(&music, &run("'ring'"), 1e-4);
    assert_same_spectra(&run("'vhlle'"), &music, 1e-7);
    assert_same_spectra(&run("'cartesian'\nsurface.format = 'vhlle-cartesian'"), &music, 1e-6);
}

#[test]
fn baryon_diffusion_moves_protons_and_antiprotons_apart() {
    let (bench, mut rows) = (Bench::new(), ring(0.0, 0.0));
    // A current along x in the rest frame, and a μ_B that says that column 28 is n_B.
    rows.iter_mut().for_each(|row| (row[14], row[30], row[31]) = (1e-9, 1e-3 * row[9] / row[8], 1e-3));
    bench.write("surface", text(&rows, (0..28).chain(29..34)));
    let directed_flow = |correction: &str| -> Vec<f64> {
        let summary = bench.run(&format!("surface.file = 'surface'\nspectra = {{ pdg = [2212, -2212], decays = false }}\ncorrection = {{ {correction} }}"));
        read(&summary.unwrap(), "yields.csv")
            .lines()
            .skip(1)
            .take(2)
            .map(|line| line.split(',').nth(6).unwrap().parse().unwrap())
            .collect()
    };
    let (on, off) = (
        directed_flow("shear = 'grad', bulk = 'grad'"),
        directed_flow("shear = 'grad', bulk = 'grad', diffusion = 'none'"),
    );
    assert!(on[0] > 0.01 && (on[0] + on[1]).abs() < 1e-6 && off[0].abs() < 1e-10, "{on:?} {off:?}");
}

#[test]
fn many_events_give_flow_coefficients_with_errors_and_list_the_bad_ones() {
    let (bench, anisotropies) = (Bench::new(), [0.05, 0.1, 0.2, 0.15]);
    for (n, anisotropy) in (0..).zip(anisotropies) {
        // Turning by whole steps of the 32 angles leaves the error of that rule as it is.
        let axis = f64::from(5 * n) * std::f64::consts::TAU / 32.0;
        bench.write(&format!("event-{n}.dat"), text(&ring(anisotropy, axis), 0..34));
    }
    bench.write("event-2a.dat", "").write("event-9.dat", &text(&ring(0.1, 0.0), 0..34)[..1000]);
    let settings = "spectra = { pdg = [211], pt = [1], decays = false }\nflow = { pdg = [211], pt = [0, 20], rapidity = [-1, 1] }\n\
                    correction = { shear = 'self-consistent', bulk = 'none', compare = ['grad'] }\nsurface.file = ";
    let summary = bench.run(&format!("{settings}'event-*.dat'")).unwrap();
    let faults: Vec<&str> =
        summary["bad_surfaces"].as_array().unwrap().iter().map(|bad| bad["fault"].as_str().unwrap()).collect();
    assert!(
        summary["surfaces"] == 4 && faults[0].contains("empty") && faults[1].contains("event-9.dat:2"),
        "{summary}"
    );
    assert_eq!(read(&summary, "surfaces.csv").matches("event-9.dat").count(), 2);

    // The same events about the x axis, one at a time, where each flow vector is real.
    let alone = |anisotropy: f64| {
        let summary = bench
            .write("one", text(&ring(anisotropy, 0.0), 0..34))
            .run(&format!("{}'one'", settings.replace("self-consistent", "grad").replace("'grad']", "]")));
        let spectrum = &summary.unwrap()["spectra"]["211"];
        [number(&spectrum["mean_v2"]), number(&spectrum["v2"][0])]
    };
    let (events, grad) = (anisotropies.map(alone), &summary["compared"]["grad"]["flow"]);
    let v2 = (events.iter().map(|[v2, _]| v2 * v2).sum::<f64>() / 4.0).sqrt();
    assert_near(&grad["v2"]["value"], v2, 1e-6);
    let spread = (events.iter().map(|[own, _]| (own * own - v2 * v2).powi(2)).sum::<f64>() / 12.0).sqrt();
    assert_near(&grad["v2"]["error"], spread / (2.0 * v2), 0.1);
    assert_near(&grad["v2_difference"]["value"], v2 - number(&summary["flow"]["v2"]["value"]), 1e-3);
    assert!(number(&grad["v2_difference"]["error"]) < 0.05 * number(&grad["v2"]["error"]));
    let table = read(&summary, "flow.csv");
    let row = table.lines().find_map(|line| line.strip_prefix("grad,clipped,211,2,1.0,")).unwrap();
    let expected = events.iter().map(|[whole, own]| whole * own).sum::<f64>() / (4.0 * v2);
    assert_near(&row.split(',').next().unwrap().parse::<f64>().unwrap().into(), expected, 1e-6);
}

#[test]
fn a_scan_has_every_combination_and_cross_sections_come_from_tables() {
    let bench = Bench::new();
    bench
        .write("sigma.csv", "Elastic scattering\r\nsqrt_s,sigma\r\n2.5,30\r\n0.3,30\r\n")
        .write("mev.csv", "300 10\n900 20");
    let gas = "gas.species = [{ name = 'N', mass = 0.94, degeneracy = 4, kind = 'fermion', baryon = 1 }]\ngas.cross_section = ";
    let summary =
        bench.run(&format!("{gas}'sigma.csv'\nscan = {{ temperature = [0.1, 0.15], baryon = [0, 0.8] }}")).unwrap();
    let single = bench.run(&format!("{gas}30\ngas.temperature = 0.15\ngas.chemical_potentials.baryon = 0.8")).unwrap();
    assert_near(&summary["scan"][3]["eta"], number(&single["eta"]), 1e-9);
    assert_eq!([read(&summary, "scan.csv"), read(&summary, "chi.csv")].map(|table| table.lines().count()), [5, 601]);
    bench
        .write("damaged.csv", "n/a,10\n2,20")
        .refuses(&format!("{gas}'damaged.csv'\ngas.temperature = 0.15"), "damaged.csv:1");
    bench.refuses(&format!("{gas}'mev.csv'\ngas.temperature = 0.15"), "in GeV");
    bench.refuses(&format!("{gas}30\nscan = {{ temperature = [0.1], charge = [0.1] }}"), "no species has `charge`");
}

#[test]
fn a_gas_that_is_far_from_the_surfaces_gets_no_viscous_correction() {
    let bench = Bench::new();
    let gas = "gas.species = [{ name = 'π', mass = 0.14, degeneracy = 3, kind = 'boson', pdg = 211 }, \
               { name = 'N', mass = 0.94, degeneracy = 8, kind = 'fermion', pdg = 2212 }]";
    bench
        .write("surface", text(&ring(0.1, 0.0), 0..34))
        .refuses(&format!("{gas}\n{GRAD}'surface'"), "times the surface's");
    let ideal = bench.run(&format!("{gas}\n{}'surface'", GRAD.replace("'grad'", "'none'"))).unwrap();
    assert!((0.2..0.4).contains(&number(&ideal["surface"]["enthalpy_ratio"])));
    bench.refuses("surface.file = 'surface'\nsample.afterburner = 'smash'", "needs its own list");
}

#[test]
fn a_lists_resonances_become_peaks_and_either_method_can_be_chosen() {
    let bench = Bench::new();
    bench.write("list.dat", "111 pi 0.14 0 1 0 0 0 0 1 0 0\n225 f2 1.2 0.2 5 0 0 0 0 1 0 1\n225 2 1 111 111 0 0 0");
    let run = |rest: &str| bench.run(&format!("gas.temperature = 0.15\ngas.hadrons = 'list.dat'\n{rest}")).unwrap();
    // Five spin states of two identical particles, at the unitarity limit 4π/k².
    let peak = 10.0 * 4.0 * std::f64::consts::PI * 10.0 * 0.197_326_980_4_f64.powi(2) / (0.36 - 0.14 * 0.14);
    let formula =
        format!("{{ constant = {}, resonances = [{{ mass = 1.2, width = 0.2, peak = {peak} }}] }}", 160.0 / 9.0);
    let by_hand = run(&format!("gas.process = [{{ from = [111, 'pi'], cross_section = {formula} }}]"));
    assert_near(&run("gas.cross_section = 'breit-wigner'")["eta"], number(&by_hand["eta"]), 1e-9);

    let pion = "gas = { temperature = 0.15, species = [{ name = 'π', mass = 0.14, degeneracy = 3, kind = 'boson' }] }";
    let direct = bench.run(&format!("{pion}\nsolver = {{ method = 'cubature', tolerance = 1e-3 }}")).unwrap();
    assert_eq!(direct["bulk_functions"], 16);
    assert_near(&direct["zeta"], number(&bench.run(pion).unwrap()["zeta"]), 1e-3);
}
