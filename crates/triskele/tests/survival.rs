//! Runs that are killed, stopped, damaged or taken further.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use triskele::job::random::Stream;

/// A small binary, whose boxes move several times.
const BINARY: &str = "problem = 'relativity'\nbinary = { mass_ratio = 1.2, separation = 4 }\ngrid.resolution = 0.3\n\
                      waves = { radii = [6], l_max = 2 }\ntime.end = 6";

fn spawn(folder: &Path, arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_triskele"));
    command.current_dir(folder).args(arguments.split(' ')).args(["--threads", "1"]);
    command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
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

/// With a checkpoint at every chance, most kills come in the middle of writing one.
fn survives_twenty_kills(text: &str) {
    let folder = with_run_file(text);
    let (folder, begun) = (folder.path(), Instant::now());
    expect(spawn(folder, "run run.toml --out unbroken --checkpoint-every 0s"), 0, "");
    let (whole, mut random) = (begun.elapsed(), Stream::new(1, 0));
    let mut child = spawn(folder, "run run.toml --out broken --checkpoint-every 0s");
    wait_for(&folder.join("broken/checkpoint"));
    for _ in 0..20 {
        std::thread::sleep(whole.mul_f64(0.1 * random.uniform()));
        child.kill().unwrap();
        child.wait().unwrap();
        child = spawn(folder, "resume broken --checkpoint-every 0s");
    }
    expect(child, 0, "");
    assert_same(folder, "unbroken", "broken");
}

#[test]
fn a_killed_binary_resumes_to_the_same_bytes() {
    survives_twenty_kills(BINARY);
}

#[test]
fn a_killed_cluster_and_a_killed_box_resume_to_the_same_bytes() {
    survives_twenty_kills(
        "problem = 'nbody'\ninitial = { model = 'plummer', count = 3000 }\ngravity.softening = 0.01\n\
         time.end = 4\noutput.interval = 1",
    );
    let text = triskele::examples::find("cosmological-box").unwrap().text;
    survives_twenty_kills(&text.replace("grid = 64", "grid = 12").replace("box_size = 100", "box_size = 25"));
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
fn a_write_that_fails_leaves_a_checkpoint_that_resumes() {
    let folder = with_run_file(BINARY);
    let folder = folder.path();
    expect(spawn(folder, "run run.toml --out unbroken"), 0, "");
    expect(spawn(folder, "run run.toml --out a --time-limit 0s"), 1, "time limit");
    let partial = folder.join("a/checkpoint.partial");
    if cfg!(target_os = "linux") {
        std::os::unix::fs::symlink("/dev/full", &partial).unwrap();
        expect(spawn(folder, "resume a --checkpoint-every 0s"), 1, "No space left");
    }
    std::fs::create_dir(&partial).unwrap();
    expect(spawn(folder, "resume a --checkpoint-every 0s"), 1, "`triskele resume a` goes on");
    std::fs::remove_dir(&partial).unwrap();

    let (path, sound) = (folder.join("a/checkpoint"), std::fs::read(folder.join("a/checkpoint")).unwrap());
    let mut damaged = sound.clone();
    damaged[sound.len() / 2] ^= 1;
    std::fs::write(&path, damaged).unwrap();
    expect(spawn(folder, "resume a"), 2, "checksum");
    std::fs::write(&path, sound).unwrap();
    expect(spawn(folder, "resume a"), 0, "");
    assert_same(folder, "unbroken", "a");
}

#[test]
fn a_run_that_cannot_fit_is_refused_at_once() {
    let folder = with_run_file(BINARY);
    expect(spawn(folder.path(), "run run.toml --out a --set grid.resolution=40"), 2, "of memory");
    expect(spawn(folder.path(), "check run.toml --set grid.resolution=40"), 0, "of memory");
    assert!(!folder.path().join("a").exists());
}
