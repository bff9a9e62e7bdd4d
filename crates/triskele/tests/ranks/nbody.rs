//! N-body runs on real ranks.

use serde_json::Value;
use triskele::nbody::analysis::HaloSettings;
use triskele::nbody::snapshot::Snapshot;

use super::Bench;

const BOX: &str = "problem = 'nbody'\ncosmology = { omega_matter = 0.3, omega_baryon = 0.048, h = 0.7, n_s = 0.96 }\n\
                   initial = { model = '2lpt', grid = 24, box_size = 30, sigma8 = 0.8 }\ngravity.softening = 0.05\n\
                   time = { start = 0.1, end = 0.6 }\nanalysis = { halos = {}, power = {} }";

const SPHERE: &str =
    "problem = 'nbody'\ninitial = { model = 'hernquist', count = 10_000 }\ngravity.softening = 0.02\ntime.end = 0.5";

fn assert_accurate(summary: &Value) {
    let errors = [&summary["force_error"]["p99"], &summary["final_force_error"]["p99"]];
    assert!(errors.iter().all(|error| error.as_f64().unwrap() < 1e-3), "{summary:#}");
    assert!(summary["energy_error"].as_f64().unwrap() < 3e-3, "{summary:#}");
}

fn assert_agree(found: &Value, expected: &Value) {
    assert_accurate(found);
    let energies = |summary: &Value| ["kinetic", "potential"].map(|what| summary["final"][what].as_f64().unwrap());
    let ([kinetic, potential], expected) = (energies(found), energies(expected));
    // Orbits in halos are chaotic: on one rank, a tolerance of 9e-4 moves the kinetic energy by 0.4%.
    let errors = [kinetic / expected[0] - 1.0, (kinetic + potential) / (expected[0] + expected[1]) - 1.0];
    assert!(errors[0].abs() < 2e-2 && errors[1].abs() < 2e-3, "{errors:?}");
}

#[test]
#[ignore = "needs mpirun"]
fn one_to_four_ranks_keep_to_the_tolerance() {
    for text in [BOX, SPHERE] {
        let bench = Bench::new(text);
        let summaries = [1, 2, 3, 4].map(|ranks| bench.run(ranks, &format!("run run.toml --out {ranks}")));
        summaries.iter().for_each(|summary| assert_agree(summary, &summaries[0]));
        assert!(bench.path("4/snapshot_001.3.hdf5").exists());
    }
}

#[test]
#[ignore = "needs mpirun"]
fn one_to_four_ranks_find_the_same_groups() {
    let bench = Bench::new(BOX);
    bench.run(3, "run run.toml --out start");
    let text = "problem = 'nbody'\ninitial.file = 'start/snapshot_001'\ntime.end = 0.6\nanalysis.halos = {}";
    std::fs::write(bench.path("halos.toml"), text).unwrap();
    // A snapshot has its particles group by group.
    let lengths =
        HaloSettings::default().find(&Snapshot::read(&bench.path("start/snapshot_001")).unwrap()).unwrap().lengths();
    let groups = |folder: &str| {
        let snapshot = Snapshot::read(&bench.path(folder)).unwrap();
        let mut ids = (0..snapshot.len()).map(|i| snapshot.ids.at(i));
        lengths
            .iter()
            .map(|&length| ids.by_ref().take(length).collect())
            .collect::<Vec<std::collections::BTreeSet<u64>>>()
    };
    assert!(lengths.len() > 20, "{lengths:?}");
    for ranks in 1..=4 {
        bench.run(ranks, &format!("run halos.toml --out {ranks}"));
        assert!(groups(&format!("{ranks}/snapshot_000")) == groups("start/snapshot_001"), "on {ranks}");
    }
}

#[test]
#[ignore = "needs mpirun and OpenCL"]
fn an_opencl_rank_works_with_a_cpu_rank_and_goes_on_from_other_ranks() {
    for (text, middle, end) in [(BOX, 0.19, 0.2), (SPHERE, 0.1, 0.2)] {
        let bench = Bench::new(text);
        let expected =
            bench.run(1, &format!("run run.toml --out one --set time.end={end} --set output.times=[{middle}]"));
        bench.run(3, &format!("run run.toml --out mixed --set time.end={middle}"));
        assert_agree(&bench.on(&["opencl", "cpu"], &format!("resume mixed --set time.end={end}")), &expected);
        assert_accurate(
            &bench.on(&["cpu", "opencl"], &format!("run run.toml --out fresh --set time.end={}", 0.55 * middle)),
        );
    }
}
