//! Checks on other codes' files, in the folder that `TRISKELE_DATA` names. They fail without it.

use std::collections::HashMap;
use std::path::PathBuf;

use job::number::Count;
use job::table::Numbers;
use serde_json::Value;
use tempfile::TempDir;
use triskele_nbody::analysis::{Assignment, HaloSettings, PowerSettings};
use triskele_nbody::gravity::{Bodies, Force, Request, Targets, percentile, relative_errors};

use super::runs::{run_in, snapshot_of};
use super::*;

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TRISKELE_DATA").expect("set TRISKELE_DATA")).join("nbody").join(name)
}

fn run(file: &str, settings: &str) -> job::Result<(Value, TempDir)> {
    run_in(&data(""), &format!("problem = 'nbody'\ninitial.file = '{file}'"), settings)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

const GALAXY_SOFTENING: &str = "gravity.softening={type1=1.0,type2=0.4}";

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn the_galaxy_collision_follows_gadget_4() {
    let run = run("galaxy_littleendian.dat", &format!("{GALAXY_SOFTENING} time.end=0.1")).unwrap();
    let (ours, theirs) = (snapshot_of(&run, 1), Snapshot::read(&data("galaxy_t0.1_gadget4.hdf5")).unwrap());
    assert_eq!((ours.header.time, ours.len(), theirs.family(2).softening[0]), (0.1, theirs.len(), 0.4));
    let reference: HashMap<u64, [f64; 3]> =
        (0..).zip(&*theirs.positions).map(|(i, &x)| (theirs.ids.at(i), x)).collect();
    let distances: Vec<f64> =
        (0..).zip(&*ours.positions).map(|(i, &x)| norm(minus(x, reference[&ours.ids.at(i)]))).collect();
    let (median, p99, energy_error) =
        (percentile(&distances, 0.5), percentile(&distances, 0.99), number(&run.0["energy_error"]));
    println!("median {median:.2e}, p99 {p99:.2e}, energy error {energy_error:.2e}, {} steps", run.0["steps"]);
    assert!(median < 0.01 && p99 < 0.1 && energy_error < 1e-4);
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn initial_energies_match_direct_sums() {
    for (settings, tolerance) in [("gravity.method=direct gravity.tolerance=1e-10", 1e-8), ("", 1e-4)] {
        let (galaxy, _) = run("galaxy_littleendian.dat", &format!("{GALAXY_SOFTENING} {settings} time.end=0")).unwrap();
        assert_near(number(&galaxy["initial"]["kinetic"]), 420_817.033, 1e-8);
        assert_near(number(&galaxy["initial"]["potential"]), -17.137_458_11 * number(&galaxy["G"]), tolerance);
        let (king, _) = run("king_soft.bin", &format!("{settings} time.end=0")).unwrap();
        assert_near(number(&king["initial"]["kinetic"]), 32.655_804_4, 1e-8);
        assert_near(number(&king["initial"]["potential"]), -64.847_325_6, tolerance);
    }
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn gas_is_collisionless_and_a_box_needs_its_cosmology() {
    let (summary, _) = run("gassphere_bigendian.dat", "gravity.softening=0 units.G=1 time.end=0").unwrap();
    assert_eq!(summary["particles"], 1472);
    // By direct summation in NumPy.
    assert_near(number(&summary["initial"]["potential"]), -0.652_008_722, 1e-5);
    for file in ["cube300.tbin", "cube300_z0_pkdgrav3.tipsy"] {
        assert!(run(file, "time.end=1").unwrap_err().to_string().contains("periodic"));
        assert!(run(file, "time.end=1 cosmology.omega_matter=0.31").unwrap_err().to_string().contains("Ω_m = 0.3000"));
    }
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn periodic_forces_keep_to_the_tolerance_against_the_ewald_table() {
    let (snapshot, table) = (
        Snapshot::read(&data("cube300_z0_pkdgrav3.tipsy")).unwrap(),
        Numbers::read(&data("cube300_z0_ewald.txt")).unwrap(),
    );
    let bodies = Bodies::new(&Device::cpu(), &snapshot.positions, &snapshot.masses, &[0.0]).unwrap();
    let indices: Vec<u32> = table.rows().map(|row| row[0] as u32).collect();
    let expected = || table.rows().map(|row| Force { acceleration: [row[1], row[2], row[3]], potential: 0.0 });
    let solver = |method: Method, tolerance: f64| {
        Gravity::new(&Device::cpu(), Options { method, ..options_for(&snapshot, tolerance) }).unwrap()
    };
    let own = solver(Method::Direct, 1e-9)
        .exact(Request { targets: Targets::Active(&indices), ..Request::mutual(&bodies) })
        .unwrap();
    let p99 = percentile(&relative_errors(own.into_iter().zip(expected())), 0.99);
    println!("Ewald's sum: {p99:.1e}");
    assert!(p99 < 1e-6);
    for (method, tolerance) in
        [Method::TreePm, Method::P3m].into_iter().flat_map(|method| [1e-2, 3e-3, 1e-3, 3e-4, 1e-4].map(|t| (method, t)))
    {
        let found = solver(method, tolerance).forces(&bodies).unwrap();
        let p99 = percentile(&relative_errors(indices.iter().map(|&i| found[i as usize]).zip(expected())), 0.99);
        println!("{method:?} at {tolerance:e}: {p99:.1e}");
        assert!(p99 <= tolerance);
    }
}

/// The power of a box over the table's column, for n from 1 to 24, and its groups of at least 20, 32 and 100.
fn compare(snapshot: &Snapshot, column: usize) -> (Vec<f64>, [usize; 3], Vec<usize>) {
    let settings = PowerSettings {
        mesh: Some(Count(128)),
        assignment: Assignment::Cic,
        interlacing: false,
        subtract_shot_noise: false,
    };
    let power = settings.measure(&Device::cpu(), &Bodies::of(&Device::cpu(), snapshot).unwrap(), Some(1.0)).unwrap();
    let table = Numbers::read(&data("cube300_z0_power.txt")).unwrap();
    let lengths = HaloSettings::default().find(snapshot).unwrap().lengths();
    let counts = [20, 32, 100].map(|fewest| lengths.iter().filter(|&&length| length >= fewest).count());
    (power.0.iter().zip(table.rows()).map(|(band, row)| band.power / row[column] - 1.0).collect(), counts, lengths)
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn pkdgravs_snapshot_has_its_power_and_its_groups() {
    let (errors, counts, lengths) = compare(&Snapshot::read(&data("cube300_z0_pkdgrav3.tipsy")).unwrap(), 2);
    assert!(errors.len() == 24 && errors.iter().all(|error| error.abs() < 1e-5), "{errors:?}");
    assert_eq!((counts, &lengths[..3]), ([307, 158, 24], &[387, 298, 255][..]));
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn cube300_ends_as_it_does_in_pkdgrav() {
    let run = run("cube300.tbin", "cosmology={omega_matter=0.3,omega_lambda=0.7} time.end=1").unwrap();
    let (errors, counts, _) = compare(&snapshot_of(&run, 1), 2);
    println!("power {errors:.4?}, groups {counts:?}, residual {}", run.0["energy_error"]);
    assert!((1..).zip(errors).all(|(n, error)| error.abs() < if n <= 12 { 0.01 } else { 0.03 }));
    assert_near(counts[0] as f64, 307.0, 0.06);
    assert_near(counts[1] as f64, 158.0, 0.06);
    assert!(counts[2].abs_diff(24) <= 3 && number(&run.0["energy_error"]) < 1e-3);
}

#[test]
#[ignore = "needs TRISKELE_DATA"]
fn the_built_in_spectrum_is_near_cambs() {
    let (camb, fit) =
        (Spectrum::read(&data("camb_z0.txt"), None).unwrap().0, Spectrum::eisenstein_hu(0.308, 0.0482, 0.678, 0.96));
    assert_near(camb.sigma8(), 0.8215, 5e-4);
    let fit = fit.clone().amplified(camb.sigma8() / fit.sigma8());
    let worst = (-700..230)
        .map(|n| (0.01 * f64::from(n)).exp())
        .map(|k| (fit.at(k) / camb.at(k) - 1.0).abs())
        .fold(0.0, f64::max);
    println!("{worst:.3}");
    assert!(worst < 0.06);
}
