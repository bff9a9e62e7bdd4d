//! Runs on several ranks, runs that are stopped wherever they can be, and runs through OpenCL.

use std::collections::BTreeMap;
use std::time::Duration;

use cluster::Cluster;
use device::{Choice, Device};
use job::random::Stream;
use job::{Destination, Kind, Observer, Pace, Result, RunFile, Signal, Silent, Stage};
use serde_json::Value;
use triskele_deltaf::Run;

use super::{Bench, ring, text};

/// A gas that is quick to solve, with the e + P of [`fluid`].
const GAS: &str = "gas.hadrons = 'particles.txt'\noutput.points = 3\nsolver.tolerance = 0.01\n";

const PARTICLES: &str = "spectra = { pdg = [211, 2212], pt = [0.5], momenta = 8, angles = 20, boosts = 4 }\n\
                         correction.compare = ['grad']\ncorrection.tolerance = 0.01\nsurface.negative_cells = 'drop'\nsample.events = 7\n";

const SCAN: &str = "scan = { temperature = [0.13, 0.14, 0.15, 0.16, 0.17], baryon = [0.1] }";

fn bench() -> Bench {
    let bench = Bench::new();
    bench.write("particles.txt", "π 0.138 0 111 211\nK 0.494 0 311 321\nN 0.938 0 2112 2212\nρ 0.776 0.149 113 213");
    bench.write("decaymodes.txt", "ρ\n1 1 π π");
    bench
}

/// MUSIC's columns for cells that all differ, of which the first tenth is cold and some have inflow.
pub fn fluid(cells: usize, seed: u64, is_flat: bool) -> Vec<[f64; 34]> {
    let (mut random, ring) = (Stream::new(seed, 0), ring(0.2, 0.0));
    let cell = |n: usize| {
        let (mut row, mut draw) = (ring[n % ring.len()], |low: f64, high: f64| low + (high - low) * random.uniform());
        (row[3], row[4], row[17]) = (if is_flat { 0.0 } else { draw(-0.3, 0.3) }, draw(-0.2, 2.0), 0.75);
        (row[13], row[14]) = (if n < cells / 10 { 0.0 } else { draw(0.72, 0.78) }, draw(0.0, 0.3));
        row[4..7].iter_mut().for_each(|part| *part *= 50.0 / cells as f64);
        row[18..29].iter_mut().for_each(|part| *part *= 0.2);
        row
    };
    (0..cells).map(cell).collect()
}

/// Stops a run at its first chance.
struct Impatient;

impl Observer for Impatient {
    fn note(&self, _: &str) {}
    fn progress(&self, _: f64, _: &str) {}

    fn pace(&self) -> Pace {
        Pace { interval: Duration::ZERO, deadline: None }
    }

    fn signal(&self) -> Option<Signal> {
        Some(Signal::Stop)
    }
}

impl Bench {
    /// Starts a run in the folder `name`, or goes on with it, with a rank on each device.
    fn on(&self, devices: &[Device], name: &str, text: &str, observer: &(dyn Observer + Sync)) -> Result<Value> {
        let folder = self.0.path().join(name);
        let file = RunFile::new(&self.0.path().join("run.toml"), format!("problem = 'deltaf'\n{text}"), &[])?;
        let has_begun = folder.exists();
        let work = |stage: Stage| match has_begun {
            true => job::resume::<Run>(&job::stored_run_file(&folder, &[])?, &folder, stage),
            false => job::run::<Run>(&file, &Destination::Exactly(folder.clone()), stage),
        };
        let rank = |cluster: &Cluster| {
            cluster.jointly(|| work(Stage { device: &devices[cluster.rank().0], cluster, observer }))
        };
        Cluster::threads(devices.len(), rank).swap_remove(0).map(|outcome| outcome.summary)
    }

    /// The data files of a run, and the results in its summary.
    fn results(&self, name: &str) -> BTreeMap<String, Vec<u8>> {
        let paths = std::fs::read_dir(self.0.path().join(name)).unwrap().map(|entry| entry.unwrap().path());
        let contents = |path: std::path::PathBuf| match path.file_name().unwrap().to_str().unwrap() {
            "checkpoint" | "checkpoint-parts" => None,
            name @ "summary.json" => {
                Some((name.into(), job::read_text(&path).unwrap().split("\"version\"").next().unwrap().into()))
            }
            name => Some((name.into(), std::fs::read(&path).unwrap())),
        };
        paths.filter_map(contents).collect()
    }

    #[track_caller]
    fn assert_same(&self, one: &str, other: &str) {
        let [expected, found] = [one, other].map(|name| self.results(name));
        assert_eq!(expected.keys().collect::<Vec<_>>(), found.keys().collect::<Vec<_>>());
        expected.iter().for_each(|(name, bytes)| assert!(*bytes == found[name], "{name} differs in {other}"));
    }

    /// A run must give the same bytes on one to four ranks, and if it stops at every chance and goes on with other ranks.
    fn assert_steady(&self, text: &str, least_stops: usize) -> Value {
        let cpus = |ranks: usize| vec![Device::cpu(); ranks];
        let summary = self.on(&cpus(1), "1", text, &Silent).unwrap();
        for ranks in 2..=4 {
            self.on(&cpus(ranks), &ranks.to_string(), text, &Silent).unwrap();
            self.assert_same("1", &ranks.to_string());
        }
        let is_done = |stop: &usize| match self.on(&cpus([2, 1, 3, 2][stop % 4]), "stopped", text, &Impatient) {
            Err(error) if error.kind == Kind::Stopped => false,
            result => result.unwrap().is_object(),
        };
        let stops = (0..300).find(is_done).expect("the run comes to an end");
        assert!(stops >= least_stops, "it stopped only {stops} times");
        self.assert_same("1", "stopped");
        summary
    }
}

#[test]
fn a_scan_is_the_same_on_any_ranks_and_after_any_stop() {
    assert_eq!(bench().assert_steady(&format!("{GAS}{SCAN}"), 3)["scan"].as_array().unwrap().len(), 5);
}

#[test]
fn a_shared_surface_is_the_same_on_any_ranks_and_after_any_stop() {
    let bench = bench();
    bench.write("surface", text(&fluid(900, 1, false).repeat(2), 0..34));
    let summary = bench.assert_steady(&format!("{GAS}{PARTICLES}surface.file = 'surface'"), 15);
    let facts = &summary["surface"];
    assert!(
        facts["cold_cells"] == 180 && facts["repeated_cells"] == 810 && facts["negative_cells"].as_u64() > Some(20)
    );
    assert!(summary["sample"]["particles"].as_u64() > Some(100), "{summary}");
}

/// Two ranks take whole surfaces, and three or four share each.
#[test]
fn many_surfaces_are_the_same_on_any_ranks_and_after_any_stop() {
    let bench = bench();
    for (n, cells) in [(0, 300), (2, 40), (3, 150)] {
        bench.write(&format!("event-{n}"), text(&fluid(cells, n, true), 0..34));
    }
    bench
        .write("event-1", text(&fluid(200, 1, true), 0..34) + "1 2 3\n")
        .write("event-4", text(&fluid(9, 4, false), 0..34));
    let settings = format!("{GAS}{}sample.format = 'hdf5'\nsurface.file = 'event-*'", PARTICLES.replace("'grad'", ""));
    let summary = bench.assert_steady(&settings, 15);
    assert!(summary["surfaces"] == 3 && summary["bad_surfaces"][0]["fault"].as_str().unwrap().contains("event-1:201"));
}

#[test]
fn a_file_of_events_goes_on_from_its_checkpoint_or_is_drawn_again() {
    let (bench, cpu) = (bench(), [Device::cpu()]);
    let settings = "gas.temperature = 0.15\nsurface.blast_wave.radius = 0.3\ncorrection = { shear = 'grad', bulk = 'none' }\n\
                    sample = { decays = false, events = ";
    let settings = format!("{settings}{} }}", 25_000 * rayon::current_num_threads());
    bench.on(&cpu, "whole", &settings, &Silent).unwrap();
    // A run that is killed has written more than its checkpoint knows of.
    for (name, change) in [("longer", 1000), ("shorter", -1000)] {
        assert_eq!(bench.on(&cpu, name, &settings, &Impatient).unwrap_err().kind, Kind::Stopped);
        assert!(!bench.0.path().join(name).join("particles.oscar").exists());
        let file = std::fs::File::options()
            .write(true)
            .open(bench.0.path().join(name).join("particles.oscar.unfinished"))
            .unwrap();
        file.set_len(file.metadata().unwrap().len().saturating_add_signed(change)).unwrap();
        bench.on(&[Device::cpu(), Device::cpu()], name, &settings, &Silent).unwrap();
        bench.assert_same("whole", name);
    }
}

#[test]
fn a_run_does_not_go_on_with_other_input() {
    let (bench, cpu, settings) = (bench(), [Device::cpu()], format!("{GAS}{PARTICLES}surface.file = 'surface'"));
    bench.write("surface", text(&fluid(20, 1, true), 0..34));
    assert_eq!(bench.on(&cpu, "out", &settings, &Impatient).unwrap_err().kind, Kind::Stopped);
    for (name, old, new) in
        [("surface", "6.000", "6.001"), ("particles.txt", "0.938", "0.94"), ("out/run.toml", "seed = 0", "seed = 1")]
    {
        let sound = job::read_text(&bench.0.path().join(name)).unwrap();
        let error = bench.write(name, sound.replacen(old, new, 1)).on(&cpu, "out", "", &Silent).unwrap_err();
        assert!(error.kind == Kind::Input && error.to_string().contains("changed"), "{error}");
        bench.write(name, sound);
    }
    bench.on(&cpu, "out", "", &Silent).unwrap();
}

#[test]
fn a_fault_in_any_ranks_share_is_refused_with_its_place() {
    let (bench, rows, cpus) = (bench(), fluid(600, 1, false), vec![Device::cpu(); 3]);
    let with = |column: usize, value: f64| {
        let mut rows = rows.clone();
        rows[550][column] = value;
        rows
    };
    let binary =
        |rows: &[[f64; 34]]| rows.as_flattened().iter().flat_map(|&x| (x as f32).to_le_bytes()).collect::<Vec<_>>();
    let whole = text(&rows, 0..29);
    for (contents, cause) in [
        (format!("# τ x y\n\n{}", text(&with(7, f64::NAN), 0..34)).into_bytes(), "surface:553"),
        (text(&with(8, 3.0), 0..34).into_bytes(), "surface:551"),
        (binary(&with(0, -1.0)), "cell 551"),
        (whole[..whole.len() - 8].into(), "surface:600"),
        (text(&with(16, 0.8), 0..34).into_bytes(), "condenses"),
    ] {
        let settings = format!("{GAS}surface = {{ file = 'surface', format = 'music' }}");
        let error = bench.write("surface", contents).on(&cpus, "out", &settings, &Silent).unwrap_err();
        assert!(error.kind == Kind::Input && error.to_string().contains(cause), "{error}");
    }
}

/// The bound on rounding is zero: with fused products, every device gives the same bits.
#[test]
#[ignore = "needs OpenCL"]
fn every_method_has_the_bytes_of_the_cpu_through_opencl() {
    let (bench, cpu, card) = (bench(), Device::cpu(), Choice::OpenCl(0).open().unwrap());
    bench.write("long", text(&fluid(300, 1, false), 0..34)).write("flat", text(&fluid(300, 2, true), 0..34));
    let forms = "['grad', 'relaxation-time', 'rescaling', 'none']\ncorrection.bulk = 'self-consistent'";
    let cubature = "gas = { temperature = 0.15, species = [{ name = 'N', mass = 0.94, degeneracy = 4, kind = 'fermion' }] }\n\
                    solver = { method = 'cubature', tolerance = 0.01 }";
    for (name, settings) in [
        (
            "scan",
            format!(
                "{GAS}scan.temperature = [0.12, 0.15]\n[[gas.process]]\nfrom = [211, -211]\nto = [321, -321]\ncross_section = 2"
            ),
        ),
        ("cubature", cubature.into()),
        ("3d", format!("{GAS}{PARTICLES}surface.file = 'long'")),
        ("2d", format!("{GAS}{}surface.file = 'flat'", PARTICLES.replace("['grad']", forms))),
    ] {
        for (place, devices) in
            [("cpu", vec![cpu.clone()]), ("card", vec![card.clone()]), ("both", vec![card.clone(), cpu.clone()])]
        {
            bench.on(&devices, &format!("{name}-{place}"), &settings, &Silent).unwrap();
            bench.assert_same(&format!("{name}-cpu"), &format!("{name}-{place}"));
        }
    }
}

#[test]
#[ignore = "needs OpenCL"]
fn only_momenta_and_their_sums_cross_the_bus_in_a_spectrum() {
    use triskele_deltaf::emission::{Corrections, Emission};
    let (bench, card, list) =
        (Bench::new(), Choice::OpenCl(0).open().unwrap(), triskele_deltaf::hadrons::List::built_in());
    let [few, many] = [128, 128 * 64].map(|cells| {
        let warm: Vec<_> = fluid(2 * cells, 1, false).split_off(cells);
        let path = bench.write("surface", text(&warm, 0..34)).0.path().join("surface");
        let surface = triskele_deltaf::surface::Surface::read(&path, None, None).unwrap();
        let emission = Emission::new(&card, &surface, &list.species[..3], Corrections::IDEAL, None).unwrap();
        let before = card.usage().bytes_moved;
        emission.spectrum(0, &[[0.3, 0.4, 0.0]; 104], 1).unwrap();
        card.usage().bytes_moved - before
    });
    assert!(few == many && many < 104 * 10 * 8 + 100, "{few} and {many} bytes");
}
