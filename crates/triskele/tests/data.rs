//! Checks on other codes' files, in the folder that `TRISKELE_DATA` names. They fail without it.

use std::path::PathBuf;

use serde_json::Value;
use triskele::device::Device;
use triskele::job::{Destination, Result, RunFile, Stage};

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TRISKELE_DATA").expect("set TRISKELE_DATA")).join(name)
}

/// Runs a run file that lies in the data folder, and returns its summary and its results.
fn run(text: &str) -> Result<(Value, tempfile::TempDir)> {
    let (file, folder) = (RunFile::new(&data("run.toml"), text.into(), &[])?, tempfile::tempdir().unwrap());
    Ok((
        triskele::run(&file, &Destination::Exactly(folder.path().into()), Stage::alone(&Device::cpu()))?.summary,
        folder,
    ))
}

fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() / expected - 1.0).abs() < tolerance, "{found} against {expected}");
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
