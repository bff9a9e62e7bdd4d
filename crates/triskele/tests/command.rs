//! The `triskele` command, as a user runs it.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use triskele::examples;
use triskele::nbody::snapshot::Snapshot;

/// The exit status, standard output and standard error. Arguments are separated by spaces.
fn triskele(folder: &Path, arguments: &str) -> (i32, String, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_triskele")).current_dir(folder).args(arguments.split(' ')).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn summary(folder: &Path, arguments: &str) -> Value {
    let (status, output, errors) = triskele(folder, &format!("{arguments} --json"));
    assert_eq!(status, 0, "{errors}");
    serde_json::from_str(&output).unwrap()
}

/// A folder with every example, as the command prints it.
fn folder_of_examples() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for example in examples::all() {
        let (_, text, _) = triskele(folder.path(), &format!("example {}", example.name));
        std::fs::write(folder.path().join(format!("{}.toml", example.name)), text).unwrap();
    }
    folder
}

const SMALL_PLUMMER: &str = "run plummer.toml --set initial.count=2000 --set time.end=1 --set output.interval=0.5";

#[test]
fn every_example_runs_and_its_filled_in_settings_repeat_it_on_other_threads() {
    let folder = folder_of_examples();
    for example in examples::all() {
        let name = example.name;
        let sets: String = example.reduced.split_whitespace().map(|set| format!(" --set {set}")).collect();
        let first = summary(folder.path(), &format!("run {name}.toml{sets} --threads 1 --out {name}"));
        let read = |path: &Path| std::fs::read_to_string(path).unwrap();
        let (one, other) = (folder.path().join(name), folder.path().join(format!("{name}-again")));
        assert_eq!(serde_json::from_str::<Value>(&read(&one.join("summary.json"))).unwrap(), first);
        assert!(read(&one.join("report.html")).contains("<polyline"), "{name} has no plot");
        summary(folder.path(), &format!("run {name}/run.toml --threads 3 --out {name}-again"));
        let files = std::fs::read_dir(&one).unwrap().map(|entry| entry.unwrap().path());
        let texts: Vec<_> = files.filter(|path| path.extension().is_some_and(|e| e == "csv" || e == "toml")).collect();
        assert!(texts.len() > 1, "{name} wrote no table");
        for path in texts {
            assert_eq!(read(&path), read(&other.join(path.file_name().unwrap())), "{}", path.display());
        }
    }
}

#[test]
fn each_solver_puts_its_result_in_the_summary() {
    let folder = folder_of_examples();
    for (command, key, expected) in [
        (SMALL_PLUMMER, "energy_error", 0.0..1e-3),
        ("run gauge-wave.toml --set time.end=1", "metric_error", 0.0..1e-8),
        ("run head-on.toml --set time.end=0 --set grid.resolution=0.4", "adm_mass", 0.928_203..0.928_204),
        ("run pions-and-nucleons.toml", "eta", 0.319_584_940..0.319_584_941),
    ] {
        let summary = summary(folder.path(), command);
        assert!(expected.contains(&summary[key].as_f64().unwrap()), "{summary}");
    }
}

#[test]
fn a_run_never_overwrites_another() {
    let folder = folder_of_examples();
    (0..2).for_each(|_| _ = summary(folder.path(), "run pions-and-nucleons.toml"));
    assert!(folder.path().join("runs/pions-and-nucleons-2/summary.json").exists());
    let (status, _, errors) = triskele(folder.path(), "run pions-and-nucleons.toml --out runs/pions-and-nucleons");
    assert!(status == 2 && errors.contains("not an empty folder"), "{errors}");
}

#[test]
fn a_snapshot_carries_its_time_softening_and_g_to_forces_and_to_the_next_run() {
    let folder = folder_of_examples();
    let run = summary(
        folder.path(),
        &format!("{SMALL_PLUMMER} --set units.length=pc --set units.mass=Msun --set initial.mass=500 --out a"),
    );
    assert_eq!(run["snapshots"], serde_json::json!(["snapshot_000.hdf5", "snapshot_001.hdf5", "snapshot_002.hdf5"]));
    let forces = summary(folder.path(), "nbody forces a/snapshot_002.hdf5 --out forces.hdf5 --method direct");
    // The snapshot's unit of mass is 1e10 times the run's.
    assert!(
        (1e10 * forces["potential_energy"].as_f64().unwrap() / run["final"]["potential"].as_f64().unwrap() - 1.0).abs()
            < 1e-4
    );
    assert_eq!(Snapshot::read(&folder.path().join("forces.hdf5")).unwrap().len(), 2000);

    std::fs::write(
        folder.path().join("a/next.toml"),
        "problem = 'nbody'\ninitial.file = 'snapshot_002.hdf5'\ntime.end = 0.0011",
    )
    .unwrap();
    assert_eq!(summary(folder.path(), "run a/next.toml")["time"], 0.0011);
}

#[test]
fn bad_input_is_refused_with_its_place_and_leaves_nothing() {
    let folder = folder_of_examples();
    std::fs::write(
        folder.path().join("bare.toml"),
        "problem = 'nbody'\n[initial]\nmodel = 'plummer'\ncount = 9\n[time]\nend = 1",
    )
    .unwrap();
    let cases = [
        ("run missing.toml", "cannot read missing.toml"),
        ("run bare.toml", "no softening"),
        ("run plummer.toml --set problem=nbdy", "unknown problem"),
        ("run plummer.toml --set gravity.tolerence=1e-4", "did you mean `tolerance`?"),
        ("run plummer.toml --set gravity.order=7", "one of [4, 5, 6, 8]"),
        ("run plummer.toml --set gravity.softening={halo=1}", "no particle type"),
        ("run plummer.toml --set units.length=furlong", "unknown unit"),
        ("run plummer.toml --set output.times=[99]", "outside the run"),
        ("run plummer.toml --device cuda:99", "`triskele devices`"),
        ("run plummer.toml --device tpu", "auto, cpu, cuda"),
        ("run gauge-wave.toml --set evolution.order=5", "4, 6 or 8"),
        ("run gauge-wave.toml --set time.courant=0.9", "unstable"),
        ("run gauge-wave.toml --set time.steps=3", "gauge-wave.toml:15"),
        ("run head-on.toml --set grid.resolution=0.1", "does not resolve"),
        ("relativity waves .", "folder of a relativity run"),
        ("run pions-and-nucleons.toml --set gas.species.0.mass=140", "GeV"),
        ("run pions-and-nucleons.toml --set gas.species.0.chemical_potential=0.2", "not below its mass"),
        ("run pions-and-nucleons.toml --set gas.cross_section=[[1,2],[3,4]]", "symmetric"),
        ("run pions-and-nucleons.toml --set gas.cross_section=[[1,0],[0,4]]", "no chain of collisions"),
        ("nbody forces plummer.toml --out f.hdf5", "not a GADGET HDF5, GADGET binary or tipsy file"),
        ("nbody forces plummer.toml --out plummer.toml", "would replace the input"),
        ("example plumer", "use one of plummer"),
    ];
    for (arguments, cause) in cases {
        let (status, output, errors) = triskele(folder.path(), arguments);
        assert!(status == 2 && output.is_empty() && errors.contains(cause), "{arguments}: {status}, {errors}");
    }
    assert!(!folder.path().join("runs").exists());
}

#[test]
fn a_holes_mass_is_met_through_its_bare_mass() {
    let folder = tempfile::tempdir().unwrap();
    let text = "problem = 'relativity'\nhole = [{mass = 1, position = [1, 0, 0]}, {mass = 1, position = [-1, 0, 0]}]\n\
                grid = {points = [24, 12, 12], spacing = 0.25}\ntime.end = 0";
    std::fs::write(folder.path().join("run.toml"), text).unwrap();
    // m (1 + m/4) = 1.
    assert!(
        (summary(folder.path(), "run run.toml")["adm_mass"].as_f64().unwrap() - 4.0 * (2.0_f64.sqrt() - 1.0)).abs()
            < 1e-14
    );
}

#[test]
fn a_name_stays_text_in_the_table() {
    let folder = folder_of_examples();
    summary(folder.path(), "run pions-and-nucleons.toml --set gas.species.0.name='=a,\"b\"' --out a");
    assert!(std::fs::read_to_string(folder.path().join("a/chi.csv")).unwrap().contains("\n\"'=a,\"\"b\"\"\",,0.14,"));
}

#[test]
fn a_name_stays_text_in_the_report_of_an_unfinished_run() {
    let folder = folder_of_examples();
    summary(folder.path(), "run pions-and-nucleons.toml --set gas.species.0.name=</pre><script>x --out <b>");
    std::fs::remove_file(folder.path().join("<b>/summary.json")).unwrap();
    let report = summary(folder.path(), "report <b>")["report"].as_str().map(|path| folder.path().join(path));
    let page = std::fs::read_to_string(report.unwrap()).unwrap();
    assert!(page.contains("has not finished") && page.matches("&lt;script&gt;x").count() == 3, "{page}");
    assert!(!page.contains("<script") && !page.contains("<b>"));
}
