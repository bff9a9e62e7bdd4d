//! Runs that are killed, and go on with another number of ranks each time.

use std::process::{Command, Stdio};

use triskele::nbody::snapshot::Snapshot;

use crate::{Bench, kills};

fn survives(run_file: &str, compare: impl Fn(&Bench)) {
    let bench = Bench::new(run_file);
    let spawn = |kills: usize, arguments: &str| {
        let mut command = Command::new("mpirun");
        command.args([
            "--oversubscribe",
            "--mca",
            "odls_base_sigkill_timeout",
            "0",
            "-n",
            ["1", "2", "3", "2"][kills % 4],
        ]);
        command.arg(env!("CARGO_BIN_EXE_triskele")).args(arguments.split(' ')).args(["--threads", "1"]);
        command.current_dir(bench.0.path()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    kills::twenty(bench.0.path(), spawn, || compare(&bench));
}

#[test]
#[ignore = "needs mpirun"]
fn a_binary_keeps_its_bytes() {
    survives(kills::BINARY, |bench| bench.assert_same_data("unbroken", "broken"));
}

#[test]
#[ignore = "needs mpirun"]
fn hadrons_keep_their_bytes() {
    survives(kills::HADRONS, |bench| bench.assert_same_data("unbroken", "broken"));
}

/// Forces that differ by the tolerance, 1e-3, move a particle by less than that in a cluster of size 1 in a time of 1.
#[test]
#[ignore = "needs mpirun"]
fn a_cluster_stays_within_the_tolerance_of_its_forces() {
    survives(&kills::CLUSTER.replace("end = 4", "end = 1"), |bench| {
        let [expected, found] = ["unbroken", "broken"].map(|name| {
            let summary: serde_json::Value =
                serde_json::from_slice(&std::fs::read(bench.path(name).join("summary.json")).unwrap()).unwrap();
            let last = summary["snapshots"].as_array().unwrap().last().unwrap().as_str().unwrap();
            let snapshot = Snapshot::read(&bench.path(name).join(last)).unwrap();
            let mut particles: Vec<_> =
                (0..snapshot.len()).map(|n| (snapshot.ids.at(n), snapshot.positions[n])).collect();
            particles.sort_by_key(|particle| particle.0);
            let table = triskele::job::table::Numbers::read(&bench.path(name).join("energy.csv")).unwrap();
            assert!(
                table.column(table.find(&["time"]).unwrap()).is_sorted_by(|a, b| a < b) && snapshot.header.time == 1.0
            );
            particles
        });
        assert!(expected.iter().map(|particle| particle.0).eq(found.iter().map(|particle| particle.0)));
        let is_near = |((_, a), (_, b)): &(&(_, [f64; 3]), &(_, [f64; 3]))| (0..3).all(|k| (a[k] - b[k]).abs() < 1e-3);
        let near = expected.iter().zip(&found).filter(is_near).count();
        assert!(near > expected.len() * 9 / 10, "{near} particles are where they should be");
    });
}
