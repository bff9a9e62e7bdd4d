//! Runs that are killed, stopped, damaged or taken further.
#![cfg(unix)]

mod kills;

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use kills::{BINARY, CLUSTER, HADRONS};

/// Starts the program through a line of the shell that ends in a command to run it.
fn spawn_with(shell: &str, folder: &Path, arguments: &str) -> Child {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{shell} \"$@\""), "sh", env!("CARGO_BIN_EXE_triskele")]);
    command.current_dir(folder).args(arguments.split(' ')).args(["--threads", "1"]);
    command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

fn spawn(folder: &Path, arguments: &str) -> Child {
    spawn_with("exec", folder, arguments)
}

/// Waits for the command, which must end with `status` and say `words`.
fn expect(child: Child, status: i32, words: &str) {
    let Output { status: found, stderr, .. } = child.wait_with_output().unwrap();
    let errors = String::from_utf8_lossy(&stderr);
    assert!(found.code() == Some(status) && errors.contains(words), "{found}: {errors}");
}

fn with_run_file(text: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("run.toml"), text).unwrap();
    folder
}

fn wait_for(path: &Path) {
    let begun = Instant::now();
    while !path.exists() {
        assert!(begun.elapsed() < Duration::from_secs(120), "{} never came", path.display());
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The bytes of every file in a run's folder, but for the timings.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = PathBuf::from(path.file_name().unwrap());
        if path.is_dir() {
            files.extend(contents(&path).into_iter().map(|(inner, bytes)| (name.join(inner), bytes)));
        } else if name == Path::new("summary.json") {
            let text = std::fs::read_to_string(path).unwrap();
            files.insert(name, text.split("\"timings\"").next().unwrap().into());
        } else if name != Path::new("report.html") {
            files.insert(name, std::fs::read(path).unwrap());
        }
    }
    files
}

fn assert_same(folder: &Path, one: &str, other: &str) {
    let [one, other] = [one, other].map(|name| contents(&folder.join(name)));
    assert_eq!(one.keys().collect::<Vec<_>>(), other.keys().collect::<Vec<_>>());
    one.iter().for_each(|(name, bytes)| assert!(*bytes == other[name], "{} differs", name.display()));
}

fn survives_twenty_kills(text: &str) {
    let folder = with_run_file(text);
    let folder = folder.path();
    kills::twenty(folder, |_, arguments| spawn(folder, arguments), || assert_same(folder, "unbroken", "broken"));
}

#[test]
fn a_killed_binary_resumes_to_the_same_bytes() {
    survives_twenty_kills(BINARY);
}

#[test]
fn a_killed_cluster_and_a_killed_box_resume_to_the_same_bytes() {
    survives_twenty_kills(CLUSTER);
    let text = triskele::examples::find("cosmological-box").unwrap().text;
    survives_twenty_kills(&text.replace("grid = 64", "grid = 12").replace("box_size = 100", "box_size = 25"));
}

#[test]
fn killed_scans_spectra_and_events_resume_to_the_same_bytes() {
    survives_twenty_kills(HADRONS);
    survives_twenty_kills(&HADRONS.replace("sample.events", "sample.format = 'hdf5'\nsample.events"));
}

/// That includes the last chance before each regrid, and each between two block steps.
#[test]
fn a_run_that_stops_at_every_chance_has_the_same_bytes() {
    for text in
        [&BINARY.replace("end = 6", "end = 4"), &CLUSTER.replace("end = 4", "end = 0.25").replace("3000", "300")]
    {
        let folder = with_run_file(text);
        let folder = folder.path();
        expect(spawn(folder, "run run.toml --out unbroken"), 0, "");
        expect(spawn(folder, "run run.toml --out a --time-limit 0s"), 1, "time limit");
        let stops = (1..2000).find(|_| spawn(folder, "resume a --time-limit 0s").wait().unwrap().success());
        assert!(stops > Some(5), "{stops:?} stops");
        assert_same(folder, "unbroken", "a");
    }
}

#[test]
fn signals_and_a_time_limit_stop_a_run_with_a_checkpoint() {
    let folder = with_run_file(BINARY);
    let folder = folder.path();
    let send = |child: &Child, signal: &str| {
        assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
    };
    expect(spawn(folder, "run run.toml --out a --set time.end=500 --time-limit 0s"), 1, "triskele resume a");
    for signal in ["TERM", "INT"] {
        let [slice, checkpoint] = ["a/slices/0000.vthb", "a/checkpoint"].map(|name| folder.join(name));
        std::fs::remove_file(&checkpoint).and(std::fs::remove_file(&slice)).unwrap();
        let child = spawn(folder, "resume a");
        // By its second row, the run has reached a place where it can stop.
        wait_for(&slice);
        while std::fs::read_to_string(folder.join("a/adm.csv")).unwrap().lines().count() < 3 {}
        expect(spawn(folder, "resume a"), 2, "another run is going on");
        send(&child, "USR1");
        wait_for(&checkpoint);
        send(&child, signal);
        expect(child, 1, "has stopped");
    }
}

#[test]
fn a_finished_run_goes_further_as_if_it_had_never_stopped() {
    let folder = with_run_file(BINARY);
    let folder = folder.path();
    expect(spawn(folder, "run run.toml --out a --set time.end=2.5"), 0, "");
    expect(spawn(folder, "run a/run.toml --out b --set time.end=5"), 0, "");
    expect(spawn(folder, "resume a --set grid.resolution=1"), 2, "cannot go on with another");
    expect(spawn(folder, "resume a --set time.end=5"), 0, "");
    assert_same(folder, "a", "b");
    expect(spawn(folder, "resume a"), 0, "already finished");
    expect(spawn(folder, "run run.toml --out b --set time.end=0"), 2, "--overwrite");
    expect(spawn(folder, "run run.toml --out b --set time.end=0 --overwrite"), 0, "");
    expect(spawn(folder, "run run.toml --out . --overwrite"), 2, "not an empty folder");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_and_an_unwritable_folder_leave_a_checkpoint_that_resumes() {
    for text in [&BINARY.replace("end = 6", "end = 2"), &CLUSTER.replace("end = 4", "end = 1"), HADRONS] {
        let folder = with_run_file(text);
        let (folder, advice) = (folder.path(), "`triskele resume a` goes on");
        expect(spawn(folder, "run run.toml --out unbroken"), 0, "");
        expect(spawn(folder, "run run.toml --out a --time-limit 0s"), 1, "time limit");
        std::os::unix::fs::symlink("/dev/full", folder.join("a/checkpoint.partial")).unwrap();
        expect(spawn(folder, "resume a --checkpoint-every 0s"), 1, "No space left");
        // Room runs out in the middle of whichever file first grows beyond so many blocks.
        for blocks in [1, 200] {
            expect(spawn_with(&format!("trap '' XFSZ; ulimit -f {blocks}; exec"), folder, "resume a"), 1, advice);
        }

        // Permissions bind the superuser only once it has given up the right to override them.
        let is_root = folder.metadata().unwrap().uid() == 0;
        let bound = if is_root { "exec setpriv --bounding-set=-dac_override --inh-caps=-dac_override" } else { "exec" };
        let permit = |mode: u32| std::fs::set_permissions(folder.join("a"), PermissionsExt::from_mode(mode)).unwrap();
        permit(0o555);
        expect(spawn_with(bound, folder, "resume a"), 1, "Permission denied");
        expect(spawn_with(bound, folder, "run run.toml --out a/b"), 2, "cannot write to a/b");
        permit(0o755);

        let (path, sound) = (folder.join("a/checkpoint"), std::fs::read(folder.join("a/checkpoint")).unwrap());
        let mut damaged = sound.clone();
        damaged[sound.len() - 9] ^= 1;
        std::fs::write(&path, damaged).unwrap();
        expect(spawn(folder, "resume a"), 2, "checksum");
        std::fs::write(&path, sound).unwrap();
        expect(spawn(folder, "resume a"), 0, "");
        assert_same(folder, "unbroken", "a");
    }
}

#[test]
fn no_run_overwrites_its_own_input() {
    let folder = with_run_file(&CLUSTER.replace("end = 4", "end = 0"));
    expect(spawn(folder.path(), "run run.toml --out a"), 0, "");
    std::fs::write(
        folder.path().join("next.toml"),
        "problem = 'nbody'\ninitial.file = 'a/snapshot_000.hdf5'\ntime.end = 0.1",
    )
    .unwrap();
    expect(spawn(folder.path(), "run next.toml --out a --overwrite"), 2, "would remove the input");
    assert!(folder.path().join("a/snapshot_000.hdf5").exists());
}

#[test]
fn check_and_run_refuse_what_makes_no_sense_and_write_nothing() {
    for (text, settings, cause) in [
        (CLUSTER, "gravity.sofetning=1", "did you mean `softening`?"),
        (BINARY, "binary.seperation=8", "did you mean `separation`?"),
        (HADRONS, "sample.event=8", "did you mean `events`?"),
        (CLUSTER, "time.end=nan", "found NaN"),
        (BINARY, "binary.spin1=[0,nan,0]", "found NaN"),
        (HADRONS, "gas.temperature=nan", "found NaN"),
        (CLUSTER, "initial.mass=-1", "found -1"),
        ("problem = 'relativity'\ntime.end = 1", "hole=[{mass=-1,position=[0,0,0]}]", "found -1"),
        (HADRONS, "gas.species.0.mass=-1", "found -1"),
        (BINARY, "time.courant=0.6", "unstable"),
        (BINARY, "grid={resolution=1,points=[64,64,64],spacing=0.1}", "leaves the grid"),
        (HADRONS, "gas.species.0.chemical_potential=0.15", "not below its mass"),
        (HADRONS, "gas.species.0.charge=1 --set scan.charge=[0,0.15]", "not below its mass"),
    ] {
        let folder = with_run_file(text);
        for command in ["check run.toml", "run run.toml --out a"] {
            expect(spawn(folder.path(), &format!("{command} --set {settings}")), 2, cause);
        }
        assert!(!folder.path().join("a").exists());
    }
}

#[test]
fn a_run_that_cannot_fit_is_refused_at_once() {
    for (text, setting, cause) in [
        (BINARY, "grid.resolution=40", "of memory"),
        (CLUSTER, "initial.count=1e13", "of memory"),
        (HADRONS, "sample.events=1e12", "is free"),
    ] {
        let folder = with_run_file(text);
        expect(spawn(folder.path(), &format!("run run.toml --out a --set {setting}")), 2, cause);
        assert!(!folder.path().join("a").exists());
    }
    let folder = with_run_file(BINARY);
    expect(spawn(folder.path(), "check run.toml --set grid.resolution=40"), 0, "of memory");
}
