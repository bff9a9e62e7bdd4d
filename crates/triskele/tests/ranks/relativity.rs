//! Black holes on real ranks.

use crate::Bench;

/// A small binary, whose boxes move.
const BINARY: &str = "problem = 'relativity'\nbinary = { mass_ratio = 1.2, separation = 4 }\ngrid.resolution = 0.3\n\
                      waves = { radii = [6], l_max = 2 }\ntime.steps = 2";

#[test]
#[ignore = "needs mpirun"]
fn rank_counts_and_schemes_change_no_byte() {
    let bench = Bench::new(BINARY);
    let cases = [
        ("dense-output", 2, &[(2, "auto"), (3, "ls"), (4, "px"), (3, "p2")][..]),
        ("buffer-points", 1, &[(2, "p2"), (3, "px"), (4, "ls")]),
    ];
    for (edges, steps, cases) in cases {
        let run = format!("run run.toml --set evolution.edges={edges} --set time.steps={steps}");
        let whole = bench.run(1, &format!("{run} --out {edges}"));
        assert!(whole["horizons"]["1"]["mass"].is_f64());
        for (ranks, scheme) in cases {
            let out = format!("{edges}-{ranks}-{scheme}");
            let summary = bench.run(*ranks, &format!("{run} --set parallel.scheme={scheme} --out {out}"));
            bench.assert_same_data(edges, &out);
            ["horizons", "constraints", "updates"].iter().for_each(|key| assert_eq!(summary[key], whole[key]));
            assert!(*scheme == "auto" || summary["scheme"] == *scheme);
            let each = summary["ranks"].as_array().unwrap();
            assert!(each.len() == *ranks && each.iter().all(|rank| rank["idle_share"].as_f64().unwrap() < 1.0));
        }
    }
}

#[test]
#[ignore = "needs mpirun and OpenCL"]
fn a_run_moves_between_rank_counts_and_shares_them_with_a_gpu_bit_for_bit() {
    let bench = Bench::new(BINARY);
    bench.run(1, "run run.toml --out whole");
    let summary = bench.on(&["opencl", "cpu"], "run run.toml --set parallel.scheme=ls --out mixed");
    assert_eq!(summary["ranks"][0]["device"], "opencl:0");
    bench.assert_same_data("whole", "mixed");

    bench.run(3, "run run.toml --set time.steps=1 --set output.slices=0.1 --set output.volumes=9 --out moved");
    bench.run(2, "resume moved --set time.steps=2");
    let [whole, moved] = ["whole", "moved"].map(|name| bench.data(name));
    for table in ["psi4.csv", "horizons.csv", "tracks.csv", "constraints.csv"].map(std::path::Path::new) {
        assert!(whole[table] == moved[table], "{table:?}");
    }
}
