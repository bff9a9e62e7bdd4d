//! Runs on real MPI ranks. They need the feature `mpi`, and `mpirun`.
#![cfg(all(unix, feature = "mpi"))]

mod deltaf;
#[path = "../kills/mod.rs"]
mod kills;
mod nbody;
mod relativity;
mod survival;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;

/// A folder with a `run.toml`, in which commands are run.
struct Bench(tempfile::TempDir);

impl Bench {
    fn new(run_file: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("run.toml"), run_file).unwrap();
        Self(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `mpirun` with one single-threaded rank for each of the command lines, whose words are apart by spaces.
    fn mpirun(&self, lines: &[String]) -> Output {
        let mut command = Command::new("mpirun");
        command.current_dir(self.0.path()).arg("--oversubscribe");
        for (rank, line) in lines.iter().enumerate() {
            command.args((rank > 0).then_some(":")).args(["-n", "1", env!("CARGO_BIN_EXE_triskele")]);
            command.args(line.split_whitespace()).args(["--threads", "1", "--json"]);
        }
        command.output().unwrap()
    }

    /// The summary of a command with one rank on each of `devices`.
    fn on(&self, devices: &[&str], line: &str) -> Value {
        let lines: Vec<_> = devices.iter().map(|device| format!("{line} --device {device}")).collect();
        let Output { status, stdout, stderr } = self.mpirun(&lines);
        assert!(status.success(), "{line}: {}", String::from_utf8_lossy(&stderr));
        serde_json::from_slice(&stdout).unwrap()
    }

    /// The summary of a command on this many CPU ranks.
    fn run(&self, ranks: usize, line: &str) -> Value {
        self.on(&vec!["cpu"; ranks], line)
    }

    /// The bytes of the data files in a run's folder.
    fn data(&self, name: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        fn walk(folder: &Path, within: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
            for name in std::fs::read_dir(folder.join(within)).unwrap().map(|entry| entry.unwrap().file_name()) {
                let path = within.join(&name);
                match name.to_str().unwrap() {
                    "run.toml" | "summary.json" | "report.html" | "checkpoint" | "checkpoint-parts" => {}
                    _ if folder.join(&path).is_dir() => walk(folder, &path, files),
                    _ => _ = files.insert(path.clone(), std::fs::read(folder.join(path)).unwrap()),
                }
            }
        }
        let mut files = BTreeMap::new();
        walk(&self.path(name), "".as_ref(), &mut files);
        files
    }

    fn assert_same_data(&self, one: &str, other: &str) {
        let [expected, found] = [one, other].map(|name| self.data(name));
        assert!(expected.keys().eq(found.keys()), "{:?} and {:?}", expected.keys(), found.keys());
        expected.iter().for_each(|(name, bytes)| assert!(*bytes == found[name], "{name:?} differs in {other}"));
    }
}

const WAVE: &str = "problem = 'relativity'\ninitial.model = 'gauge-wave'\ngrid.points = [32, 16, 16]\ntime.end = 1e5";

#[test]
#[ignore = "needs mpirun"]
fn an_error_on_any_rank_ends_all_promptly_with_one_message() {
    let (bench, sound) = (Bench::new(WAVE), "run run.toml --out out".to_string());
    let with = |rank: usize, fault: &str| {
        let mut lines = vec![sound.clone(); 3];
        lines[rank] += fault;
        lines
    };
    for (lines, status, words) in [
        (with(2, " --device opencl:99"), 2, "OpenCL"),
        (with(0, " --set time.courant=9"), 2, "Courant"),
        (vec![sound.clone() + " --set grid.pionts=1"; 3], 2, "did you mean"),
        (vec!["example".into(); 2], 2, "work on several ranks"),
        (vec![sound.clone() + " --set initial.amplitude=0.9"; 3], 1, "not finite"),
    ] {
        let (begun, output) = (Instant::now(), bench.mpirun(&lines));
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(errors.matches("error:").count() == 1 && errors.contains(words), "{errors}");
        assert!(output.status.code() == Some(status) && begun.elapsed() < Duration::from_secs(120), "{errors}");
        assert_eq!(bench.path("out").exists(), status == 1);
    }
}
