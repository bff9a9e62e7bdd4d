//! Scans, spectra and events on real ranks.

use crate::Bench;

const BLAST_WAVE: &str = "problem = 'deltaf'\nsurface.blast_wave = {}\nsample.events = 50\nspectra.pdg = [211]\n\
    scan.temperature = [0.14, 0.15, 0.16]\n[gas]\ntemperature = 0.15\n\
    species = [{ name = 'π', mass = 0.14, degeneracy = 3, kind = 'boson', pdg = 211 }, \
               { name = 'N', mass = 0.94, degeneracy = 4, kind = 'fermion', pdg = 2212 }]";

#[test]
#[ignore = "needs mpirun and OpenCL"]
fn rank_counts_and_a_gpu_among_them_change_no_byte() {
    let bench = Bench::new(BLAST_WAVE);
    let whole = bench.run(1, "run run.toml --out whole");
    assert!(whole["sample"]["particles"].as_u64() > Some(1000));
    for devices in [&["cpu"; 2][..], &["cpu"; 3], &["cpu"; 4], &["opencl", "cpu"]] {
        let out = devices.join("-");
        let summary = bench.on(devices, &format!("run run.toml --out {out}"));
        bench.assert_same_data("whole", &out);
        ["scan", "spectra", "sample", "surface"].iter().for_each(|key| assert_eq!(summary[key], whole[key]));
    }
}

#[test]
#[ignore = "needs mpirun and TRISKELE_DATA"]
fn real_surfaces_give_the_same_events_on_one_to_four_ranks() {
    let surfaces = std::env::var("TRISKELE_DATA").unwrap() + "/particlization/surfaces";
    let bench = Bench::new(
        "problem = 'deltaf'\ncorrection.shear = 'grad'\nspectra.decays = false\nsample = { events = 20, inflow = 'ignore' }",
    );
    for (n, file) in ["music_3d/surface_eps_0.3_0.dat", "music_2d*/surface*.dat"].into_iter().enumerate() {
        for ranks in 1..=4 {
            bench.run(ranks, &format!("run run.toml --set surface.file={surfaces}/{file} --out {n}-{ranks}"));
            bench.assert_same_data(&format!("{n}-1"), &format!("{n}-{ranks}"));
        }
    }
}
