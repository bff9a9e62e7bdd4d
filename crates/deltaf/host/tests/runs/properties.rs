//! Seeded properties of the readers of surfaces, hadrons and cross sections, and of the writers of events.

use cluster::Cluster;
use device::Device;
use job::random::Stream;
use triskele_deltaf::emission::{Corrections, Emission};
use triskele_deltaf::gas::CrossSection;
use triskele_deltaf::hadrons::List;
use triskele_deltaf::sample::{self, Options, Sampler};
use triskele_deltaf::surface::{Format, Surface};

use super::ranks::fluid;
use super::{Bench, GRAD, text};

fn below(random: &mut Stream, end: usize) -> usize {
    (random.uniform() * end as f64) as usize
}

/// The same lines as a person or a spreadsheet may save them.
fn saved(clean: &str, random: &mut Stream) -> String {
    let (end, separator) = (["\n", "\r\n", "\r"][below(random, 3)], [" ", "\t", ",", ";", "   "][below(random, 5)]);
    let mut text = ["", "\u{feff}", "Données de l'été\n", "\u{feff}# ∂μ\n\n"][below(random, 4)].replace('\n', end);
    for line in clean.lines() {
        text += &(line.split_whitespace().collect::<Vec<_>>().join(separator)
            + ["", "", " ", " # a remark"][below(random, 4)]);
        text += &["\n", "\n", "\n\n", "\n# a comment\n"][below(random, 4)].replace('\n', end);
    }
    text
}

/// A file of each kind with these cells of MUSIC's, and the relative rounding of its numbers.
fn surface_files(rows: &[[f64; 34]]) -> [(Format, Vec<u8>, f64); 5] {
    let osu = |r: &[f64; 34]| -> [f64; 16] {
        std::array::from_fn(|k| {
            [r[0], r[1], r[2], r[4], r[5], r[6], r[9] / r[8], r[10] / r[8]].get(k).copied().unwrap_or(0.0)
        })
    };
    let vhlle = |r: &[f64; 34]| -> [f64; 17] {
        std::array::from_fn(|k| match k {
            4..8 => r[0] * r[k],
            12 => 0.15,
            _ => r[k] * f64::from(k < 12),
        })
    };
    let (osu, vhlle): (Vec<_>, Vec<_>) = rows.iter().map(|row| (osu(row), vhlle(row))).unzip();
    [
        (Format::Music, text(rows, 0..34).into(), 1e-10),
        (Format::Music, rows.as_flattened().iter().flat_map(|&x| (x as f32).to_le_bytes()).collect(), 1e-5),
        (Format::OsuHydro, text(&osu, 0..16).into(), 1e-10),
        (Format::OsuHydro, bytemuck::cast_slice(&osu).into(), 1e-10),
        (Format::Vhlle, text(&vhlle, 0..17).into(), 1e-10),
    ]
}

#[test]
fn a_surface_has_its_volume_in_every_format_and_style_and_a_cut_one_is_refused() {
    let bench = Bench::new();
    let path = bench.0.path().join("поверхность 1.dat");
    for seed in 0..30 {
        let mut random = Stream::new(seed, 1);
        let rows = fluid(10 + below(&mut random, 400), seed, true);
        let rows = &rows[rows.len() / 10..];
        let volume: f64 = rows.iter().map(|r| r[0] * (r[4] * r[8] + r[5] * r[9] + r[6] * r[10])).sum();
        for (format, clean, rounding) in surface_files(rows) {
            let read = |bytes: &[u8], ranks: usize| {
                std::fs::write(&path, bytes).unwrap();
                let share = |cluster: &Cluster| {
                    Surface::read_shared(&path, Some(format), Some(0.15), cluster)
                        .map(|surface| (surface.size(), surface.volume()))
                };
                Cluster::threads(ranks, share).swap_remove(0)
            };
            let found = read(&clean, 1).unwrap();
            assert!(found.0 == rows.len() && (found.1 / volume - 1.0).abs() < rounding, "{format:?}, seed {seed}");
            let styled = str::from_utf8(&clean)
                .ok()
                .filter(|text| !text.contains('\0'))
                .map(|text| saved(&text.replace('e', "D"), &mut random));
            assert_eq!(
                read(styled.as_ref().map_or(&clean, String::as_bytes), 1 + below(&mut random, 4)).unwrap(),
                found,
                "seed {seed}"
            );
            let cut = clean.len() - 8 - below(&mut random, 100);
            assert!(
                read(&clean[..cut], 2).is_err_and(|error| error.to_string().contains("1.dat")),
                "{format:?}, seed {seed}"
            );
        }
    }
}

#[test]
fn files_that_would_be_misread_are_refused_or_read_as_they_say() {
    let (bench, mut rows) = (Bench::new(), super::ring(0.1, 0.0));
    bench.write("surface_eps_0.3_0.dat", text(&rows, 0..29));
    let alone = bench.run(&format!("{GRAD}'surface_eps_0.3_0.dat'")).unwrap();
    // Rounding in μ_B does not turn Π into n_B.
    rows.iter_mut().for_each(|row| row[14] = 1e-14);
    bench.write("surface_eps_0.2.dat", text(&rows, 0..29));
    let rounded = bench.run(&format!("{GRAD}'surface_eps_0.2.dat'")).unwrap();
    super::assert_near(&rounded["spectra"]["211"]["mean_pt"], super::number(&alone["spectra"]["211"]["mean_pt"]), 1e-9);
    bench.write("surface_eps_0.3_1.dat", text(&rows, 0..29));
    for name in ["surface_eps_0.3_0.dat", "surface_eps_0.3_*.dat"] {
        bench.refuses(&format!("{GRAD}'{name}'"), "one of MUSIC's threads");
    }

    bench.write("osu", [&b"# T = 0.144\n"[..], &surface_files(&rows)[2].1].concat());
    super::assert_near(
        &bench.run(&format!("{GRAD}'osu'\ngas.temperature = 0.16")).unwrap()["surface"]["temperature"],
        0.144,
        1e-12,
    );
    rows.iter_mut().for_each(|row| (row[0], row[3]) = (9.0, 6.0));
    bench.write("cartesian", &surface_files(&rows)[4].1).refuses(&format!("{GRAD}'cartesian'"), "vhlle-cartesian");
}

#[test]
fn a_list_of_hadrons_is_the_same_in_both_formats_and_every_style() {
    for seed in 0..100 {
        let mut random = Stream::new(seed, 2);
        let masses: Vec<f64> =
            (0..2 + below(&mut random, 8)).map(|n| 0.1 + 0.3 * n as f64 + 0.1 * random.uniform()).collect();
        let (mut pdg, mut particles, mut modes, mut shares) = (String::new(), String::new(), String::new(), vec![]);
        let code = |n: usize| 111 + 10_000 * n;
        for (n, mass) in masses.iter().enumerate() {
            let (width, decays) = if n == 0 { (0.0, 0) } else { (0.1, 2) };
            pdg += &format!("{} h{n} {mass} {width} 1 0 0 0 0 1 0 {decays}\n", code(n));
            particles += &format!("h{n} {mass} {width} + {}\n", code(n));
            if n > 0 {
                let (share, other) = (random.uniform(), below(&mut random, n));
                pdg += &format!(
                    "{0} 2 {share} 111 {1} 0 0 0\n{0} 3 {2} 111 111 111 0 0\n",
                    code(n),
                    code(other),
                    1.0 - share
                );
                modes += &format!("h{n}\n{share} 0 h0 h{other}\n{} 0 h0 h0 h0\n", 1.0 - share);
                shares.push((share, vec![0, other]));
            }
        }
        let [pdg, particles, modes] = [pdg, particles, modes].map(|text| saved(&text, &mut random));
        let bench = Bench::new();
        let path = |name: &str| bench.0.path().join(name);
        bench.write("pdg", &pdg).write("particles", particles).write("modes", modes);
        for list in [List::read(&path("pdg"), None), List::read(&path("particles"), Some(&path("modes")))] {
            let list = list.unwrap();
            assert_eq!(list.species.iter().map(|one| one.mass).collect::<Vec<_>>(), masses);
            for (decays, (share, daughters)) in list.decays[1..].iter().zip(&shares) {
                let found = decays.iter().find(|decay| decay.daughters == *daughters).unwrap();
                assert!(decays.len() == 2 && (found.branching - share).abs() < 1e-15, "seed {seed}");
            }
        }
        bench.write("pdg", &pdg[..pdg.rfind("111").unwrap()]);
        assert!(List::read(&path("pdg"), None).is_err_and(|error| error.to_string().contains("pdg:")), "seed {seed}");
    }
}

#[test]
fn a_table_of_cross_sections_has_its_rows_in_either_order() {
    let bench = Bench::new();
    for seed in 0..100 {
        let mut random = Stream::new(seed, 3);
        let row = |n: usize| [0.3 + 0.2 * (n as f64 + 0.9 * random.uniform()), 50.0 * random.uniform()];
        let mut rows: Vec<[f64; 2]> = (0..2 + seed as usize % 30).map(row).collect();
        rows.sort_by(|a, b| if seed % 2 == 0 { a[0].total_cmp(&b[0]) } else { b[0].total_cmp(&a[0]) });
        let (header, columns) = if seed % 3 == 0 { ("Sigma sqrt_s", [1, 0]) } else { ("sqrt_s sigma", [0, 1]) };
        bench.write("σ", saved(&format!("{header}\n{}", text(&rows, columns.into_iter())), &mut random));
        let sigma = CrossSection::read(&bench.0.path().join("σ")).unwrap();
        assert!(rows.iter().all(|&[mass, value]| (sigma.at(mass) - value).abs() < 1e-7), "seed {seed}");
    }
}

#[test]
fn every_format_of_events_holds_every_bit() {
    let (bench, list) = (Bench::new(), List::built_in());
    let path = bench.write("surface", text(&fluid(200, 1, true), 0..34)).0.path().join("surface");
    let surface = Surface::read(&path, None, None).unwrap();
    let emission = Emission::new(&Device::cpu(), &surface, &list.species, Corrections::IDEAL, None).unwrap();
    // From no particle at all to more than are written at a time.
    for (seed, window) in (0..).zip([1e-9, 1e-3, 0.01, 0.1, 3.0]) {
        let options = Options {
            seed,
            rapidities: Some([0.0, window]),
            decays: seed % 2 == 1,
            widths: true,
            ..Options::default()
        };
        let (sampler, count) =
            (Sampler::new(&emission, &list, options).unwrap(), 40 + below(&mut Stream::new(seed, 4), 30));
        let events = sampler.events(0..count as u64).unwrap();
        let row = |one| [&[list.identify(one).0 as f64, one.mass][..], &one.momentum, &one.position].concat();
        let expected: Vec<Vec<f64>> = events.iter().flat_map(|event| &event.particles).map(row).collect();
        for (format, columns) in [
            (sample::Format::Oscar2013, [9, 4, 5, 6, 7, 8, 0, 1, 2, 3]),
            (sample::Format::Oscar1997a, [1, 6, 5, 2, 3, 4, 10, 7, 8, 9]),
        ] {
            assert_eq!(sampler.write(&path, format, count, |_| ()).unwrap().particles, expected.len());
            let file = job::read_text(&path).unwrap();
            let lines = file
                .lines()
                .skip(3)
                .map(|line| line.split_whitespace().collect::<Vec<_>>())
                .filter(|words| words.len() > 10);
            assert!(
                lines
                    .map(|words| columns.map(|k| words[k].parse::<f64>().unwrap()).to_vec())
                    .eq(expected.iter().cloned())
            );
        }
        sampler.write(&path, sample::Format::Hdf5, count, |_| ()).unwrap();
        let file = rust_hdf5::H5File::options().no_locking().open(&path).unwrap();
        let [starts, codes] = ["event_start", "pdg"].map(|name| file.dataset(name).unwrap().read_raw::<i64>().unwrap());
        let [masses, momenta, positions] =
            ["mass", "momentum", "position"].map(|name| file.dataset(name).unwrap().read_raw::<f64>().unwrap());
        assert!(
            starts
                .windows(2)
                .map(|ends| (ends[1] - ends[0]) as usize)
                .eq(events.iter().map(|event| event.particles.len()))
        );
        let row =
            |n: usize| [&[codes[n] as f64, masses[n]][..], &momenta[4 * n..][..4], &positions[4 * n..][..4]].concat();
        assert!((0..codes.len()).map(row).eq(expected));
    }
}
