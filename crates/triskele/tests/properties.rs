//! Seeded properties of the readers and writers of N-body and relativity. Those of tables, run files and states are in
//! `job`, and those of δf in its own crate.

use std::array::from_fn;
use std::path::Path;

use triskele::device::Device;
use triskele::job::random::Stream;
use triskele::job::table::Numbers;
use triskele::job::{Destination, RunFile, Stage};
use triskele::nbody::initial::Spectrum;
use triskele::nbody::snapshot::{Export, Family, Format, Header, Snapshot, Units};
use triskele::relativity::files::{self, import_amss, last_lapse};
use triskele::relativity::waveform::{Options, RunFolder, analyse, mode_index};

fn below(random: &mut Stream, end: usize) -> usize {
    (random.uniform() * end as f64) as usize
}

fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} against {expected}");
}

/// Writes lines of `KEY VALUE` in a random order and style. `glue` stands between the two, and `mark` starts a comment.
fn write_parameters(path: &Path, mut lines: Vec<(String, f64)>, [glue, mark]: [&str; 2], random: &mut Stream) {
    (1..lines.len()).for_each(|n| lines.swap(n, below(random, n + 1)));
    let (end, letter) = (["\n", "\r\n"][below(random, 2)], ["e", "E", "D"][below(random, 3)]);
    let line = |(key, value): &(String, f64)| {
        let (blank, remark) =
            ([" ", "\t", "    "][below(random, 3)], ["", " MARK é", "END", "ENDMARK a 1"][below(random, 4)]);
        format!(
            "{key}{blank}{glue}{}{}{end}",
            format!("{value:e}").replace('e', letter),
            remark.replace("MARK", mark).replace("END", end)
        )
    };
    std::fs::write(path, "\u{feff}".to_owned() + &lines.iter().map(line).collect::<String>()).unwrap();
}

fn parsed(text: &str) -> serde_json::Value {
    RunFile::new("run.toml".as_ref(), text.into(), &[]).unwrap().parse().unwrap()
}

#[test]
fn a_snapshot_comes_back_from_every_format_and_a_damaged_one_never_panics() {
    for seed in 0..40 {
        let (random, folder) = (&mut Stream::new(seed, 0), tempfile::tempdir().unwrap());
        let mut next_id = 1 + (below(random, 2) << 40) as u64;
        let family = |kind: usize| {
            let count = if kind == 1 { 3 + below(random, 50) } else { below(random, 9) * usize::from(kind == 4) };
            let (shared, first) = (below(random, 2) == 0, next_id);
            next_id += 3 * count as u64;
            Family {
                ids: (first..next_id).step_by(3).collect(),
                positions: (0..count).map(|_| from_fn(|_| 200.0 * random.uniform() - 100.0)).collect(),
                velocities: (0..count).map(|_| random.isotropic(30.0)).collect(),
                masses: (0..count).map(|_| if shared { 0.25 } else { random.uniform() }).collect(),
                softening: vec![0.5; count],
            }
        };
        let families: Vec<Family> = (0..6).map(family).collect();
        for (format, rounding) in [(Format::Hdf5, 0.0), (Format::Gadget, 1e-7), (Format::Tipsy, 1e-7)] {
            let units = if format == Format::Tipsy { Units::SCALE_FREE } else { Units::physical(Units::GADGET_SCALE) };
            let original = Snapshot::new(Header { time: 2.5, ..Header::isolated(units) }, families.clone());
            let files = if format == Format::Tipsy { 1 } else { 1 + below(random, 3) };
            let path = folder.path().join(format!("снимок.{}", format.extension()));
            let paths = Export { format, files, ..Export::new(&original) }.write(&path).unwrap();
            let copy = Snapshot::read(&paths[below(random, files)]).unwrap();
            assert_eq!((&copy.header.counts, copy.header.time), (&original.header.counts, 2.5), "seed {seed}");
            for n in 0..original.len() {
                let numbers =
                    |one: &Snapshot| [&one.positions[n][..], &one.velocities[n], &[one.masses.at(n)]].concat();
                numbers(&copy).into_iter().zip(numbers(&original)).for_each(|(a, b)| assert_near(a, b, rounding));
                assert!(format == Format::Tipsy || copy.ids.at(n) == original.ids.at(n));
            }

            let (damaged, mut bytes) = (&paths[0], std::fs::read(&paths[0]).unwrap());
            std::fs::write(damaged, &bytes[..below(random, bytes.len() / 2)]).unwrap();
            assert!(
                Snapshot::read(damaged).is_err_and(|error| error.to_string().contains("снимок")),
                "{format:?}, seed {seed}"
            );
            let place = below(random, 300.min(bytes.len()));
            bytes[place] = 0x7f;
            std::fs::write(damaged, bytes).unwrap();
            assert!(
                Snapshot::read(damaged).map_or(true, |read| read.len() == original.len()),
                "{format:?}, seed {seed}"
            );
        }
    }
}

#[test]
fn a_table_of_particles_has_its_columns_in_any_order_and_case() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..100 {
        let (random, mut order) = (&mut Stream::new(seed, 1), [0, 1, 2, 3, 4, 5, 6, 7]);
        (1..8).for_each(|n| order.swap(n, below(random, n + 1)));
        let rows: Vec<[f64; 7]> = (0..1 + below(random, 20)).map(|_| from_fn(|_| random.uniform())).collect();
        let (separator, names) =
            ([" ", "\t", ",", ";"][below(random, 4)], ["X", "y", "Pos_Z", "vx", "VY", "vz", "Mass", "Name"]);
        let line =
            |row: &[f64; 7]| order.map(|k| row.get(k).map_or("Vega".into(), f64::to_string)).join(separator) + "\r\n";
        let text = order.map(|k| names[k]).join(separator) + "\r\n" + &rows.iter().map(line).collect::<String>();
        std::fs::write(folder.path().join("stars.csv"), text).unwrap();
        let snapshot = Snapshot::read(&folder.path().join("stars.csv")).unwrap();
        let row = |n: usize| [&snapshot.positions[n][..], &snapshot.velocities[n], &[snapshot.masses.at(n)]].concat();
        assert!((0..snapshot.len()).map(row).eq(rows.iter().map(|row| row.to_vec())), "seed {seed}");
    }
}

#[test]
fn a_power_law_is_the_same_as_a_spectrum_and_as_the_transfer_functions_of_camb_and_class() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..50 {
        let random = &mut Stream::new(seed, 2);
        let (slope, n_s, k) = (-2.0 * random.uniform(), 0.9 + 0.1 * random.uniform(), 0.01 + random.uniform());
        let wavenumbers: Vec<f64> =
            (0..20).map(|n| 1e-3 * (0.5 * (f64::from(n) + 0.9 * random.uniform())).exp()).collect();
        let power = |k: f64| k.powf(n_s + 2.0 * slope);
        let layouts: [(&str, &dyn Fn(f64) -> String); 3] = [
            ("A spectrum\nk,P", &|k| format!("{k},{:e}", power(k))),
            ("# k CDM b g nu mnu total", &|k| format!("{k} 1 1 1 1 1 {:e}", k.powf(slope)).replace('e', "D")),
            ("# 1:k (h/Mpc) 2:d_g 3:d_m", &|k| format!("{k}\t1\t{}", -k.powf(slope + 2.0))),
        ];
        for (header, row) in layouts {
            let text = wavenumbers.iter().fold(header.to_owned(), |text, &k| text + "\r\n" + &row(k));
            std::fs::write(folder.path().join("pk"), text).unwrap();
            assert_near(Spectrum::read(&folder.path().join("pk"), Some(n_s)).unwrap().0.at(k), power(k), 1e-10);
        }
    }
}

#[test]
fn gadgets_parameters_carry_over_in_any_order_and_style() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..100 {
        let (random, path) = (&mut Stream::new(seed, 3), folder.path().join("paramètres"));
        let [start, end, matter, softening, side] =
            [0.1, 1.0, 0.5, 10.0, 1e5].map(|most| most * (0.2 + 0.8 * random.uniform()));
        let lines = [
            ("TimeBegin", start),
            ("TimeMax", end),
            ("Omega0", matter),
            ("SofteningHalo", softening),
            ("BoxSize", side),
            ("ComovingIntegrationOn", 1.0),
            ("GridSize", 32.0),
        ];
        write_parameters(&path, lines.map(|(key, value)| (key.into(), value)).into(), ["", "%"], random);
        let run = parsed(&triskele::nbody::tools::import(&path).unwrap().text);
        let places =
            ["/time/start", "/time/end", "/cosmology/omega_matter", "/gravity/softening/type1", "/initial/box_size"];
        assert_eq!(
            places.map(|place| run.pointer(place).unwrap().as_f64().unwrap()),
            [start, end, matter, softening, side]
        );
    }
}

#[test]
fn amss_nckus_parameters_carry_over_in_any_order_and_style() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..100 {
        let (random, path) = (&mut Stream::new(seed, 4), folder.path().join("input.par"));
        let holes: Vec<[f64; 10]> = (0..1 + below(random, 3)).map(|_| from_fn(|_| random.uniform())).collect();
        let (end, half_width) = (100.0 * random.uniform(), 10.0 + below(random, 90) as f64);
        let plain = "ABE::Symmetry,ABE::small dissipation,ABE::detector number,ABE::detector distance,ABE::Max mode l,\
                     ABE::farest detector position,BSSN::time refinement start from level";
        let ones = "cgh::levels,cgh::grids[0],cgh::moving levels start from,abe::COURANT";
        let mut lines: Vec<(String, f64)> =
            vec![("BSSN::BH_num".into(), holes.len() as f64), ("ABE::TotalTime".into(), end)];
        lines.extend(
            [(plain, 0.0), (ones, 1.0)]
                .into_iter()
                .flat_map(|(keys, value)| keys.split(',').map(move |key| (key.into(), value))),
        );
        lines.extend((0..6).map(|k| (format!("cgh::bbox[0][0][{k}]"), if k < 3 { -half_width } else { half_width })));
        lines.extend((0..3).map(|k| (format!("cgh::shape[0][0][{k}]"), 40.0)));
        for (n, hole) in holes.iter().enumerate() {
            let keys = "Mass Porgx Porgy Porgz Pmomx Pmomy Pmomz Spinx Spiny Spinz".split(' ');
            lines.extend(keys.map(|key| format!("BSSN::{key}[{n}]")).zip(*hole));
        }
        write_parameters(&path, lines, ["= ", "#"], random);
        let run = parsed(&import_amss(&path).unwrap().run_file);
        assert!(run["time"]["end"] == end && run["grid"]["spacing"] == half_width / 20.0, "{run}");
        let hole = |all: &[f64; 10]| serde_json::json!({ "bare_mass": all[0], "position": all[1..4], "momentum": all[4..7], "spin": all[7..] });
        assert_eq!(run["hole"], holes.iter().map(hole).collect::<serde_json::Value>());
    }
}

fn dataset(path: &Path, name: &str) -> Vec<f64> {
    rust_hdf5::H5File::options().no_locking().open(path).unwrap().dataset(name).unwrap().read_raw().unwrap()
}

/// The lapse of one puncture starts as (1 + m/2r)⁻².
#[test]
fn slices_and_the_toolkits_files_hold_what_a_run_has() {
    for seed in 0..3 {
        let (random, folder) = (&mut Stream::new(seed, 5), tempfile::tempdir().unwrap());
        let (mass, x, points) = (1.0 + 0.3 * random.uniform(), 0.3 * random.uniform(), 48 + 4 * below(random, 3));
        let text = format!(
            "problem = 'relativity'\nhole = [{{ mass = {mass}, position = [{x}, 0, 0] }}]\ntime.steps = 0\n\
             grid = {{ points = [{points}, 48, 48], spacing = 0.2 }}\nwaves = {{ radii = [3], l_max = 2 }}"
        );
        let (file, out) = (RunFile::new("run.toml".as_ref(), text, &[]).unwrap(), folder.path());
        triskele::run(&file, &Destination::Exactly(out.into()), Stage::alone(&Device::cpu())).unwrap();
        let (_, sheets) = last_lapse(out).unwrap().unwrap();
        for _ in 0..50 {
            let [a, b] = [(); 2].map(|()| 0.2 * (below(random, 20) as f64 + 0.5));
            assert_near(
                sheets[0].at([-a, b]).unwrap(),
                (1.0 + 0.5 * mass / (a + x).hypot(b).hypot(0.1)).powi(-2),
                1e-6,
            );
        }
        let table = |name: &str| Numbers::read(&out.join(name)).unwrap().values;
        assert_eq!(table("puncturetracker-pt_loc..asc")[13], x);
        assert_near(table("BH_diagnostics.ah1.gp")[26], mass, 0.02);
        assert_eq!(dataset(&out.join("mp_psi4.h5"), "l2_m2_r3.00")[1..], table("psi4.csv")[10..12]);
    }
}

/// The tables are those of a circular wave, whose ψ₄ is the second derivative of its strain.
#[test]
fn waves_come_back_from_their_table_and_from_every_export() {
    for seed in 0..10 {
        let (random, folder) = (&mut Stream::new(seed, 6), tempfile::tempdir().unwrap());
        let (out, frequency, step, radius) =
            (folder.path(), 0.2 + 0.2 * random.uniform(), 0.25 + 0.25 * random.uniform(), 1e3);
        let hole = |sign: f64| serde_json::json!({ "mass": 0.5, "bare_mass": 0.48, "position": [3.0 * sign, 0, 0], "momentum": [0, 0.1 * sign, 0], "spin": [0, 0, 0] });
        let start = serde_json::json!({
            "adm_mass": 1, "adm_angular_momentum": [0, 0, 1], "holes": [hole(1.0), hole(-1.0)], "orbital_frequency": 0.05,
            "finest_spacing": 0.03, "wave_spacing": 0.5, "boundary": 1e4,
        });
        std::fs::write(out.join("initial.json"), start.to_string()).unwrap();
        let wave = |t: f64| {
            [(frequency * t).cos(), -(frequency * t).sin()]
                .map(|part| part * 1e-5 * (-((t - 1200.0) / 40.0).powi(2)).exp())
        };
        let write = |name: &str, row: &dyn Fn(f64) -> String| {
            std::fs::write(
                out.join(name),
                (0..(1400.0 / step) as u32).map(|n| row(f64::from(n) * step) + "\n").collect::<String>() + "1,2",
            )
            .unwrap()
        };
        write("psi4.csv", &|t| {
            format!("{t},{radius},{0:e},{1:e},0,0,0,0,0,0,{0:e},{2:e}", wave(t)[0], -wave(t)[1], wave(t)[1])
        });
        write("adm.csv", &|t| format!("{t},{radius},1,0,0,0,0,0,1"));
        write("tracks.csv", &|t| format!("{t},1,3,0,0,0,0,0\n{t},2,-3,0,0,0,0,0"));
        write("constraints.csv", &|t| format!("0,{t},0,0,1,2,3,4,5,6,7"));

        let run = RunFolder::open(out).unwrap();
        let (mode, n) =
            (&run.spheres().unwrap()[0].modes[mode_index(2, 2)], ((1180.0 + 40.0 * random.uniform()) / step) as usize);
        assert_eq!([mode.values[n].re, mode.values[n].im], wave(n as f64 * step).map(|part| radius * part));
        let export = |format: files::Format| files::export(&run, format, Options::default(), &out.join("out")).unwrap();
        export(files::Format::Amss);
        let amss = Numbers::read(&out.join("out/bssn_psi4.dat")).unwrap();
        assert_eq!(amss.rows().nth(n).unwrap()[9..], wave(n as f64 * step).map(|part| -radius * part));

        let (strain, peak) =
            (&analyse(&run, Options::default()).unwrap().0.strain[mode_index(2, 2)], 1e-2 / (frequency * frequency));
        let rows = dataset(&export(files::Format::Sxs)[0], "Extrapolated_N2.dir/Y_l2_m2.dat");
        assert!(rows.chunks(3).map(|row| [row[1], row[2]]).eq(strain.values.iter().map(|value| [value.re, value.im])));
        assert_near(dataset(&export(files::Format::Lvc)[0], "amp_l2_m2/Y").into_iter().fold(0.0, f64::max), peak, 0.2);
    }
}
