//! Whole runs from run files: the planner, the refusals, a merger, and the import of AMSS-NCKU's parameters.

use std::path::{Path, PathBuf};

use device::Device;
use job::{Destination, Problem, Result, RunFile, Silent, Stage};
use serde_json::Value;
use triskele_relativity::Run;
use triskele_relativity::files::import_amss;
use triskele_relativity::waveform::{RunFolder, analyse, converge, mode_index};

const HEAD_ON: &str = include_str!("../../../../examples/head-on.toml");
const WAVE: &str = include_str!("../../../../examples/gauge-wave.toml");
const BINARY: &str = "problem = 'relativity'\nbinary = { separation = 6 }\ntime.end = 100";

fn file(text: &str, sets: &str) -> RunFile {
    RunFile::new("run.toml".as_ref(), text.into(), &sets.split_whitespace().map(String::from).collect::<Vec<_>>())
        .unwrap()
}

fn run(text: &str, sets: &str, out: &Path) -> Result<Value> {
    Ok(job::run::<Run>(&file(text, sets), &Destination::Exactly(out.into()), Stage::alone(&Device::cpu()))?.summary)
}

fn filled(text: &str, sets: &str) -> Result<Value> {
    Ok(serde_json::json!(
        Run::prepare(&file(text, sets), &Device::cpu(), &cluster::Cluster::single(), &Silent)?.settings()
    ))
}

#[test]
fn the_lighter_hole_gets_more_levels_and_only_true_mirrors_are_used() {
    let grid = filled(BINARY, "binary.mass_ratio=30").unwrap()["grid"].clone();
    let levels =
        |hole: usize| grid["level"].as_array().unwrap().iter().filter(|level| level["holes"][hole] != 0.0).count();
    assert_eq!((levels(1) - levels(0), &grid["mirrors"]), (5, &serde_json::json!(["z"])));
    assert!(grid["level"].as_array().unwrap().last().unwrap()["plunge"][1].as_f64() > Some(0.0));
    assert_eq!(filled(BINARY, "binary.spin2=[0.1,0,0]").unwrap()["grid"]["mirrors"], serde_json::json!([]));
    assert_eq!(filled(HEAD_ON, "hole.0.mass=0.6").unwrap()["grid"]["mirrors"], serde_json::json!(["x", "y"]));
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    for (text, sets, cause) in [
        (BINARY, "grid.mirrors=['y']", "not its own image across y = 0"),
        (BINARY, "binary.mass_ratio=0.5", "heavier mass over the lighter"),
        (BINARY, "binary.separation=3", "no circular orbit"),
        (BINARY, "binary.spin1=[0,0,0.99]", "spin above"),
        (BINARY, "waves.radii=[2]", "enclose the holes"),
        (BINARY, "time.end=merger", "\"ringdown\""),
        (BINARY, "time.courant=0.5 evolution.order=8", "unstable"),
        (BINARY, "grid.spacing=1", "both `points` and `spacing`"),
        (HEAD_ON, "grid={points=[64,64,64],spacing=0.1}", "leaves the grid"),
        (HEAD_ON, "hole.0.spin=[0,0,0.5]", "angular momentum"),
        (WAVE, "grid={points=[8,8,8],level=[{fixed=[0.2,0.2,0.2]}]}", "no room"),
    ] {
        let error = filled(text, sets).unwrap_err();
        assert!(error.kind == job::Kind::Input && error.to_string().contains(cause), "{sets}: {error}");
    }
}

#[test]
fn a_run_that_breaks_down_keeps_its_output() {
    let folder = tempfile::tempdir().unwrap();
    let sets = "grid.resolution=0.3 evolution.dissipation=0 evolution.slow_start=0 evolution.shift=frozen evolution.slicing=harmonic time.end=60";
    let error = run(HEAD_ON, sets, folder.path()).unwrap_err();
    assert!(error.kind == job::Kind::Failure && error.to_string().contains("not finite"), "{error}");
    assert!(RunFolder::open(folder.path()).unwrap().spheres().unwrap()[0].modes[0].values.len() > 2);
    assert!(folder.path().join("mp_psi4.h5").exists());
}

/// The remnant rings at Mω = 0.3737, and keeps nearly all the mass.
#[test]
#[ignore = "takes a minute"]
fn a_coarse_head_on_merger_rings_like_a_schwarzschild_hole() {
    let folder = tempfile::tempdir().unwrap();
    let runs: Vec<PathBuf> = ["0.5", "0.7"].map(|resolution| folder.path().join(resolution)).into();
    run(HEAD_ON, "grid.resolution=0.5", &runs[0]).unwrap();
    let summary = run(HEAD_ON, "grid.resolution=0.7", &runs[1]).unwrap();
    let [adm, mass, spin] =
        [&summary["adm_mass"], &summary["remnant"]["mass"], &summary["remnant"]["spin"]].map(|x| x.as_f64().unwrap());
    assert!((mass / adm - 1.0).abs() < 3e-3 && spin < 1e-6, "{summary}");

    let output = RunFolder::open(&runs[1]).unwrap();
    let (_, report) = analyse(&output, Default::default()).unwrap();
    let (_, coarser) = analyse(&RunFolder::open(&runs[0]).unwrap(), Default::default()).unwrap();
    assert!((coarser.energy.value / report.energy.value - 1.0).abs() < 0.05 && report.kick.value < 1e-3, "{report:?}");
    // The mode is real, so its frequency shows in its zeros, once the overtones have died away.
    let mode = &output.spheres().unwrap()[0].modes[mode_index(2, 0)];
    let after = (0..mode.values.len() - 1)
        .filter(|&n| mode.time(n) > mode.peak() + 20.0 && mode.values[n].re * mode.values[n + 1].re < 0.0);
    let zeros: Vec<f64> = after
        .map(|n| mode.time(n) + mode.step * mode.values[n].re / (mode.values[n].re - mode.values[n + 1].re))
        .collect();
    let frequency = 2.0 * std::f64::consts::PI / (zeros[2] - zeros[0]) * mass;
    println!("{summary}\n{report:?}\nMω = {frequency}");
    assert!((frequency / 0.37367 - 1.0).abs() < 0.03, "{frequency}");
    assert!(converge(&runs).unwrap().runs[0].mismatch < 0.05);
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn amss_nckus_file_gives_its_grid_and_its_first_measurements() {
    let data = PathBuf::from(std::env::var("TRISKELE_DATA").unwrap()).join("relativity/amss");
    let (imported, folder) = (import_amss(&data.join("input.par")).unwrap(), tempfile::tempdir().unwrap());
    assert!(imported.not_honoured.iter().any(|remark| remark.starts_with("ABE::gpu part")));
    run(&imported.run_file, "time.end=0 waves.radii=[150,160]", folder.path()).unwrap();
    let output = RunFolder::open(folder.path()).unwrap();
    assert!((output.start.finest_spacing - 1.25 / 48.0).abs() < 1e-12);
    triskele_relativity::files::export(
        &output,
        triskele_relativity::files::Format::Amss,
        Default::default(),
        folder.path(),
    )
    .unwrap();
    for (name, rows, tolerance) in [("bssn_BH.dat", 1, 1e-7), ("bssn_ADMQs.dat", 2, 1e-5), ("bssn_psi4.dat", 2, 3e-3)] {
        let [ours, theirs] =
            [folder.path(), &data.join("output")].map(|folder| job::table::Numbers::read(&folder.join(name)).unwrap());
        let (count, largest) =
            (rows * theirs.width, theirs.values[..theirs.width].iter().fold(0.0, |most: f64, x| most.max(x.abs())));
        assert_eq!((ours.values.len(), &ours.names), (count, &theirs.names), "{name}");
        let worst = ours.values.iter().zip(&theirs.values).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(worst < tolerance * largest, "{name}: {:?} for {:?}", ours.values, &theirs.values[..count]);
    }
}
