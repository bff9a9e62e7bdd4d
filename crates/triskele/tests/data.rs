//! Checks on other codes' files, in the folder that `TRISKELE_DATA` names. They fail without it.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;
use triskele::device::Device;
use triskele::job::{Destination, Result, RunFile, Silent};
use triskele::nbody::gravity::percentile;
use triskele::nbody::snapshot::Snapshot;

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TRISKELE_DATA").expect("set TRISKELE_DATA")).join(name)
}

/// Runs a run file that lies in the data folder, and returns its summary and its results.
fn run(text: &str) -> Result<(Value, tempfile::TempDir)> {
    let (file, folder) = (RunFile::new(&data("run.toml"), text.into(), &[])?, tempfile::tempdir().unwrap());
    Ok((triskele::run(&file, &Device::cpu(), &Destination::Exactly(folder.path().into()), &Silent)?.summary, folder))
}

fn nbody(file: &str, rest: &str) -> Result<(Value, tempfile::TempDir)> {
    run(&format!("problem = 'nbody'\ninitial.file = 'nbody/{file}'\n{rest}"))
}

fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() / expected - 1.0).abs() < tolerance, "{found} against {expected}");
}

const GALAXY_SOFTENING: &str = "gravity.softening = { type1 = 1.0, type2 = 0.4 }";

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn the_galaxy_collision_follows_gadget_4() {
    let (summary, folder) = nbody("galaxy_littleendian.dat", &format!("{GALAXY_SOFTENING}\ntime.end = 0.1")).unwrap();
    let ours = Snapshot::read(&folder.path().join(summary["snapshots"][1].as_str().unwrap())).unwrap();
    let theirs = Snapshot::read(&data("nbody/galaxy_t0.1_gadget4.hdf5")).unwrap();
    assert_eq!((ours.time, ours.len(), theirs.families[2].softening[0]), (0.1, theirs.len(), 0.4));
    let by_id = |snapshot: &Snapshot| {
        snapshot.joined(|family| &family.ids).into_iter().zip(snapshot.joined(|family| &family.positions))
    };
    let reference: HashMap<u64, [f64; 3]> = by_id(&theirs).collect();
    let distances: Vec<f64> =
        by_id(&ours).map(|(id, x)| (0..3).map(|k| (x[k] - reference[&id][k]).powi(2)).sum::<f64>().sqrt()).collect();
    let (median, p99, energy_error) =
        (percentile(&distances, 0.5), percentile(&distances, 0.99), summary["energy_error"].as_f64().unwrap());
    println!("median {median:.2e}, p99 {p99:.2e}, energy error {energy_error:.2e}, {} steps", summary["steps"]);
    assert!(median < 0.01 && p99 < 0.1 && energy_error < 1e-4);
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn initial_energies_match_direct_sums() {
    for (settings, tolerance) in [("gravity.method = 'direct'\ngravity.tolerance = 1e-10", 1e-8), ("", 1e-4)] {
        let (galaxy, _) =
            nbody("galaxy_littleendian.dat", &format!("{GALAXY_SOFTENING}\n{settings}\ntime.end = 0")).unwrap();
        assert_near(&galaxy["initial"]["kinetic"], 420_817.033, 1e-8);
        assert_near(&galaxy["initial"]["potential"], -17.137_458_11 * galaxy["G"].as_f64().unwrap(), tolerance);
        let (king, _) = nbody("king_soft.bin", &format!("{settings}\ntime.end = 0")).unwrap();
        assert_near(&king["initial"]["kinetic"], 32.655_804_4, 1e-8);
        assert_near(&king["initial"]["potential"], -64.847_325_6, tolerance);
    }
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn gas_is_collisionless_and_a_cosmological_box_is_refused() {
    let (summary, _) = nbody("gassphere_bigendian.dat", "gravity.softening = 0\nunits.G = 1\ntime.end = 0").unwrap();
    assert_eq!(summary["particles"], 1472);
    // By direct summation in NumPy.
    assert_near(&summary["initial"]["potential"], -0.652_008_722, 1e-5);
    for file in ["cube300.tbin", "cube300_z0_pkdgrav3.tipsy"] {
        assert!(nbody(file, "time.end = 1").unwrap_err().to_string().contains("periodic"));
    }
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn the_urqmd_gas_has_its_viscosities_and_corrections() {
    let gas = "temperature = 0.15, statistics = 'boltzmann', cross_section = 30, hadrons = 'particlization/hadrons/pdg-urqmd_v3.3+.dat'";
    let (summary, folder) =
        run(&format!("problem = 'deltaf'\ngas = {{ {gas} }}\noutput = {{ momentum_max = 2, points = 20 }}")).unwrap();
    assert_eq!([&summary["species"], &summary["distinct_species"]], [321, 78]);
    assert_near(&summary["eta"], 0.398_262_21, 1.3e-8);
    // From `benches/numpy_deltaf.py`.
    assert_near(&summary["zeta"], 0.008_627_397_3, 1e-8);
    let table = std::fs::read_to_string(folder.path().join("chi.csv")).unwrap();
    for (pdg, expected) in [("211", [2.17, 1.087, 0.724]), ("2212", [1.26, 0.962, 0.693])] {
        let rows = table.lines().map(|line| line.split(',').collect::<Vec<_>>()).filter(|row| row[1] == pdg);
        let ratios: Vec<f64> = rows.map(|row| row[6].parse().unwrap()).collect();
        for ((n, expected), half_digit) in [2, 9, 19].into_iter().zip(expected).zip([5e-3, 5e-4, 5e-4]) {
            assert!((ratios[n] - expected).abs() <= half_digit, "{pdg}: {} against {expected}", ratios[n]);
        }
    }
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn the_smash_gas_converges_with_the_defaults() {
    let (summary, _) =
        run("problem = 'deltaf'\ngas = { temperature = 0.15, hadrons = 'particlization/hadrons/pdg-SMASH.dat' }")
            .unwrap();
    assert!(summary["species"] == 617 && summary["converged"] == true, "{summary}");
}
