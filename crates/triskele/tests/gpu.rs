//! Whole runs through OpenCL, what crosses the bus in them, and the choice of a device.

use std::sync::Mutex;

use triskele::cluster::Cluster;
use triskele::device::{Choice, Device};
use triskele::job::{Destination, Observer, RunFile, Silent, Stage};

const BINARY: &str = "problem = 'relativity'\nbinary = { mass_ratio = 1.2, separation = 4 }\ngrid.resolution = 0.3\n\
                      waves = { radii = [6], l_max = 2 }\ntime.steps = 2";

fn run_file(text: &str, settings: &[&str]) -> RunFile {
    let settings: Vec<String> = settings.iter().map(ToString::to_string).collect();
    RunFile::new("run.toml".as_ref(), text.into(), &settings).unwrap()
}

/// Keeps the notes of a run, and the bytes that have crossed the bus at each of its steps.
struct Log<'a>(&'a Device, Mutex<(String, Vec<u64>)>);

impl Observer for Log<'_> {
    fn note(&self, text: &str) {
        self.1.lock().unwrap().0 += text;
    }

    fn progress(&self, _: f64, _: &str) {
        self.1.lock().unwrap().1.push(self.0.usage().bytes_moved);
    }
}

/// The folder of a run, and the bytes that crossed the bus from each of its steps to the next.
fn run(file: &RunFile, device: &Device) -> (tempfile::TempDir, Vec<u64>) {
    let (folder, log) = (tempfile::tempdir().unwrap(), Log(device, Mutex::default()));
    let stage = Stage { observer: &log, ..Stage::alone(device) };
    triskele::run(file, &Destination::Exactly(folder.path().into()), stage).unwrap();
    (folder, log.1.into_inner().unwrap().1.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

#[test]
#[ignore = "needs OpenCL"]
fn a_binary_has_the_bits_of_the_cpu_and_its_variables_stay_on_the_device() {
    let device = Choice::OpenCl(0).open().unwrap();
    for settings in
        [&["output.slices=9"][..], &["evolution.edges=buffer-points", "evolution.formulation=z4c", "time.steps=1"]]
    {
        let file = run_file(BINARY, settings);
        let [(expected, _), (found, mut bytes)] = [&Device::cpu(), &device].map(|device| run(&file, device));
        for name in ["checkpoint", "psi4.csv", "horizons.csv", "tracks.csv", "constraints.csv"] {
            let [expected, found] = [&expected, &found].map(|folder| std::fs::read(folder.path().join(name)).unwrap());
            assert!(expected == found, "{name} differs with {settings:?}");
        }
        // A step sends the punctures' stencils and gets their shift, and one that moves a box sends new tables of tiles.
        // The one step that is followed by measurements also sends the stencils of the horizons and the spheres.
        let state = std::fs::metadata(found.path().join("checkpoint")).unwrap().len();
        bytes.sort();
        let [usual, most] = [bytes[bytes.len() / 2], bytes[bytes.len() - 2]];
        assert!(usual < 5_000 && most < state / 50, "{usual} and {most} bytes, for a state of {state}");
    }
}

#[test]
#[ignore = "needs OpenCL"]
fn each_method_of_gravity_follows_the_cpu_within_its_tolerance() {
    let device = Choice::OpenCl(0).open().unwrap();
    let [sphere, cosmos] = ["plummer", "cosmological-box"].map(|name| triskele::examples::find(name).unwrap().text);
    let (small_sphere, small_box) = (
        ["initial.count=1500", "time.end=0.05"],
        ["initial.grid=12", "initial.box_size=40", "time.end=0.03", "output.redshifts=[]"],
    );
    for (text, size, settings) in [
        (sphere, &small_sphere[..], &["gravity.method=direct"][..]),
        (sphere, &small_sphere, &["gravity.method=tree"]),
        (sphere, &small_sphere, &["gravity.method=treepm"]),
        (cosmos, &small_box, &["gravity.method=pm"]),
        (cosmos, &small_box, &["gravity.method=p3m"]),
        (cosmos, &small_box, &["gravity.method=treepm"]),
        (cosmos, &small_box, &["gravity.hybrid=true", "gravity.domain=300"]),
    ] {
        let file = run_file(text, &[size, settings, &["gravity.tolerance=1e-3"]].concat());
        let launches = device.usage().launches;
        let [expected, found] = [&Device::cpu(), &device].map(|device| {
            let summary = std::fs::read(run(&file, device).0.path().join("summary.json")).unwrap();
            serde_json::from_slice::<serde_json::Value>(&summary).unwrap()
        });
        assert!(device.usage().launches > launches && found["steps"].as_u64() > Some(0), "{settings:?}");
        for energy in ["kinetic", "potential"] {
            let [expected, found] = [&expected, &found].map(|summary| summary["final"][energy].as_f64().unwrap());
            assert!((found / expected - 1.0).abs() < 1e-3, "{settings:?}: {energy} is {found}, not {expected}");
        }
        let error = found["final_force_error"]["p99"].as_f64().unwrap();
        assert!(error < 1e-3 || settings == ["gravity.method=pm"], "{settings:?}: {error}");
    }
}

#[test]
fn auto_never_takes_a_device_that_is_no_card() {
    let file = run_file(BINARY, &["time.steps=100000"]);
    let device = triskele::auto::device_for(&file, Choice::Auto, &Cluster::single(), &Silent).unwrap();
    assert!(device.is_cpu() || device.is_card());
}

#[test]
fn auto_starts_no_card_for_a_small_run_and_says_why_a_large_one_gets_none() {
    let cpu = Device::cpu();
    for (steps, is_tried) in [("time.steps=0", false), ("time.steps=100000", true)] {
        let log = Log(&cpu, Mutex::default());
        let device = triskele::auto::weigh(&run_file(BINARY, &[steps]), Choice::Cuda(99), false, &log).unwrap();
        assert!(device.is_cpu() && log.1.into_inner().unwrap().0.contains("not the GPU") == is_tried);
    }
}
