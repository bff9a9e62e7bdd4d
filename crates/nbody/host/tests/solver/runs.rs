//! Run files and the tools on snapshots, as a user drives them.

use std::path::Path;

use job::{Destination, RunFile, Silent, Stage};
use serde_json::Value;
use tempfile::TempDir;
use triskele_nbody::snapshot::Format;
use triskele_nbody::tools::{Source, import};
use triskele_nbody::{EXAMPLES, Run};

use super::*;

/// Runs a run file that lies in `folder`, and returns its summary and its results.
pub fn run_in(folder: &Path, text: &str, settings: &str) -> job::Result<(Value, TempDir)> {
    let settings: Vec<String> = settings.split_whitespace().map(String::from).collect();
    let (file, out) = (RunFile::new(&folder.join("run.toml"), text.into(), &settings)?, tempfile::tempdir().unwrap());
    Ok((job::run::<Run>(&file, &Destination::Exactly(out.path().into()), Stage::alone(&Device::cpu()))?.summary, out))
}

/// The snapshot of one output time.
pub fn snapshot_of((summary, out): &(Value, TempDir), number: usize) -> Snapshot<'static> {
    Snapshot::read(&out.path().join(summary["snapshots"][number].as_str().unwrap())).unwrap()
}

fn example(name: &str, settings: &str) -> job::Result<(Value, TempDir)> {
    let example = EXAMPLES.iter().find(|example| example.name == name).unwrap();
    let is_replaced =
        |own: &&str| settings.split_whitespace().any(|other| other.split('=').next() == own.split('=').next());
    let kept: Vec<&str> = example.reduced.split_whitespace().filter(|own| !is_replaced(own)).collect();
    run_in("".as_ref(), example.text, &format!("{} {settings}", kept.join(" ")))
}

#[test]
fn snapshots_come_at_exactly_the_redshifts_asked_for_and_a_run_goes_on_from_one() {
    let first = example("cosmological-box", "output.redshifts=[9,3.5] time.end=0.3 output.files=2").unwrap();
    let times = [0, 1, 2, 3].map(|number| snapshot_of(&first, number).header.time);
    assert_eq!(times, [0.02, 1.0 / 10.0, 1.0 / 4.5, 0.3]);
    let text = "problem = 'nbody'\ninitial.file = 'snapshot_002.1.hdf5'\ntime = { end = 0.3, accuracy = 0.1 }";
    let second = run_in(first.1.path(), text, "").unwrap();
    // The first run was in Mpc/h, and its snapshots are in kpc/h.
    assert_near(second.0["final"]["kinetic"].as_f64().unwrap(), first.0["final"]["kinetic"].as_f64().unwrap(), 1e-3);

    for (settings, cause) in [
        ("gravity.isolated=true", "cannot run as an isolated system"),
        ("gravity.method=tree", "is for isolated systems"),
        ("cosmology.omega_matter=0.312", "amount to Ω_m = 0.3080"),
        ("units.length=Mpc/h", "amount to Ω_m"),
        ("time.end=0", "z = 0 is end = 1"),
        ("output.redshifts=[0]", "outside the run"),
        ("gravity.tolerance=1e-6", "no tolerance below"),
        ("gravity.mesh=33", "even"),
        ("external=[{potential='hernquist',mass=1,radius=1}]", "not periodic"),
        ("analysis.halos.types=[3]", "no particles of type 3"),
        ("initial.sigma8=1", "no meaning"),
    ] {
        let error = run_in(first.1.path(), text, settings).unwrap_err().to_string();
        assert!(error.contains(cause), "{settings}: {error}");
    }
}

#[test]
fn a_generated_box_reads_every_kind_of_table() {
    let (folder, spectrum) = (tempfile::tempdir().unwrap(), spectrum());
    let table = |title: &str, row: &dyn Fn(f64, f64) -> String| {
        let rows = (-900..500)
            .map(|n| (0.01 * f64::from(n)).exp())
            .map(|k| row(k, (spectrum.at(k) / k.powf(0.96)).sqrt()) + "\n");
        format!("{title}\n{}", rows.collect::<String>())
    };
    let early = (lcdm().growth(0.1).factors[0] / lcdm().growth(1.0).factors[0]).powi(2);
    let text = "problem = 'nbody'\ncosmology = { omega_matter = 0.3, omega_baryon = 0.048, h = 0.7, n_s = 0.96 }\n\
                initial = { model = '2lpt', grid = 8, box_size = 80 }\ngravity.softening = 0.1\ntime = { start = 0.1, end = 0.1 }";
    let kinetic =
        |settings: &str| run_in(folder.path(), text, settings).map(|run| run.0["initial"]["kinetic"].as_f64().unwrap());
    let expected = kinetic("initial.sigma8=0.82").unwrap();
    for (contents, settings) in [
        (table("P(k),k", &|k, _| format!("{},{k}", spectrum.at(k))), ""),
        (table("# k/h P", &|k, _| format!("{k} {}", spectrum.at(k))), ""),
        (
            table("# 1:k (h/Mpc) 2:P (Mpc/h)^3", &|k, _| format!("{k} {}", early * spectrum.at(k))),
            "initial.spectrum_redshift=9",
        ),
        (table("", &|k, t| format!("{k} 1 1 1 1 0 {}", 1e7 * t)), "initial.sigma8=0.82"),
        (table("# 1:k (h/Mpc) 2:d_g 3:d_tot", &|k, t| format!("{k} 1 {}", -k * k * t)), "initial.sigma8=0.82"),
    ] {
        std::fs::write(folder.path().join("p.txt"), contents).unwrap();
        assert_near(kinetic(&format!("initial.spectrum=p.txt {settings}")).unwrap(), expected, 1e-4);
    }
    for (contents, cause) in
        [("0.1 5\n0.2 4", "the box needs k from"), ("-3 5\n1 2", "p.txt:1"), ("2 5\n1 2", "must rise")]
    {
        std::fs::write(folder.path().join("p.txt"), contents).unwrap();
        assert!(kinetic("initial.spectrum=p.txt").unwrap_err().to_string().contains(cause), "{contents}");
    }
}

#[test]
fn a_check_foresees_the_steps_and_the_disk_even_of_a_box_that_does_not_fit() {
    let text = "problem = 'nbody'\ncosmology = { omega_matter = 0.3, omega_baryon = 0.048, h = 0.7, n_s = 0.96 }\n\
                initial = { model = '2lpt', grid = 24, box_size = 12, sigma8 = 0.8 }\ngravity.softening = 0.05\n\
                time = { start = 0.05, end = 0.15 }";
    let check = |settings: &str| {
        let settings: Vec<String> = settings.split_whitespace().map(String::from).collect();
        job::check::<Run>(
            &RunFile::new("run.toml".as_ref(), text.into(), &settings).unwrap(),
            1,
            Stage::alone(&Device::cpu()),
        )
        .unwrap()
    };
    let (foreseen, (summary, out)) = (check(""), run_in("".as_ref(), text, "").unwrap());
    assert_near(foreseen["steps"].as_f64().unwrap(), summary["steps"].as_f64().unwrap(), 0.2);
    let bytes = |name: &str| std::fs::metadata(out.path().join(name)).unwrap().len() as f64;
    assert_near(foreseen["disk"].as_f64().unwrap(), 2.0 * (bytes("snapshot_000.hdf5") + bytes("checkpoint")), 0.1);

    let huge = "initial.grid=4096 initial.box_size=8000 time.end=0.055";
    assert_near(check(huge)["memory"].as_f64().unwrap() / 4096_f64.powi(3), 115.0 + 32.0, 0.1);
    assert!(run_in("".as_ref(), text, huge).unwrap_err().to_string().contains("GB of memory"));
}

#[test]
fn a_run_goes_on_without_its_input() {
    let (folder, text) = (
        tempfile::tempdir().unwrap(),
        "problem = 'nbody'\ninitial.file = 'in.txt'\ngravity.softening = 1\ntime.end = 1",
    );
    std::fs::write(folder.path().join("in.txt"), "x y z\n0 0 0\n1 2 3").unwrap();
    let (_, out) = run_in(folder.path(), text, "").unwrap();
    drop(folder);
    let file = job::stored_run_file(out.path(), &["time.end=2".into()]).unwrap();
    let summary = job::resume::<Run>(&file, out.path(), Stage::alone(&Device::cpu())).unwrap().summary;
    assert_eq!(summary["output_times"], serde_json::json!([0.0, 1.0, 2.0]));
    assert!(std::fs::read_to_string(out.path().join("run.toml")).unwrap().contains("times = [1.0]"));
}

#[test]
fn components_reach_the_pericentre_of_their_orbit() {
    let text = "problem = 'nbody'\ngravity.softening = 0\ntime = { end = 30, accuracy = 0.001 }\noutput.interval = 0.1\n\
                [[initial.component]]\nmodel = 'plummer'\ncount = 1\nmass = 3\nposition = [5, 0, 0]\n\
                [[initial.component]]\nmodel = 'hernquist'\ncount = 1\ntype = 3\norbit = { separation = 20, pericentre = 4 }";
    for eccentricity in [0.8, 1.0, 1.5] {
        let run = run_in(
            "".as_ref(),
            text,
            &format!("initial.component.1.orbit.eccentricity={eccentricity} time.end=60 output.interval=0.5"),
        )
        .unwrap();
        let apart = |number: usize| {
            snapshot_of(&run, number).positions.as_chunks().0.iter().map(|&[a, b]| norm(minus(a, b))).sum::<f64>()
        };
        assert_near(apart(0), 20.0, 1e-12);
        assert_near((0..121).map(apart).fold(f64::INFINITY, f64::min), 4.0, 5e-3);
        assert!(run.0["final"]["momentum"].as_array().unwrap().iter().all(|p| p.as_f64().unwrap().abs() < 1e-3));
    }
    let error = run_in("".as_ref(), text, "initial.component.1.orbit.eccentricity=0.5").unwrap_err().to_string();
    assert!(error.contains("never has that separation"), "{error}");
}

#[test]
fn tracers_follow_the_others_and_change_nothing() {
    let alone = example(
        "merger",
        "gravity.method=direct gravity.tolerance=1e-12 time.step=0.02 initial.component.1.tracer=true",
    )
    .unwrap();
    let more = example("merger", "gravity.method=direct gravity.tolerance=1e-12 time.step=0.02 initial.component.1.tracer=true initial.component.1.count=9").unwrap();
    let (before, after) = (snapshot_of(&alone, 0), snapshot_of(&alone, 1));
    assert!(
        after
            .family(1)
            .positions
            .into_iter()
            .zip(snapshot_of(&more, 1).family(1).positions)
            .all(|(a, b)| norm(minus(a, b)) < 1e-9)
    );
    assert!(
        after.family(2).masses == [0.0; 500] && norm(minus(after.velocities[1999], before.velocities[1999])) > 10.0
    );
}

#[test]
fn a_gadget_parameter_file_becomes_the_same_run() {
    let start =
        example("cosmological-box", "output.redshifts=[] time.end=0.02 output.format=gadget output.files=2").unwrap();
    let (folder, parameters) = (start.1.path(), start.1.path().join("param.txt"));
    let text = "% A box\r\nInitCondFile snapshot_000.dat\r\nTimeBegin 0.02 % z = 49\nTimeMax 0.05\nComovingIntegrationOn 1\nOmega0 0.308\n\
                OmegaLambda 0.692\nHubbleParam 0.678\nBoxSize 25000.0\nOutputListOn 0\nTimeOfFirstSnapshot 0.01\nTimeBetSnapshot 2\n\
                UnitLength_in_cm 3.085678e21 ; kpc\nUnitMass_in_g 1.989e43\nUnitVelocity_in_cm_per_s 1e5\nGravityConstantInternal 0\n\
                SofteningHalo 50\nSofteningHaloMaxPhys 2\nSofteningGas 0\nErrTolIntAccuracy 0.025\nMaxSizeTimestep 0.03\n\
                SnapFormat 3\nBufferSize 30\nDesNumNgb 33\nErrTolTheta 0.5\nStarformationOn 1";
    std::fs::write(&parameters, text).unwrap();
    let imported = import(&parameters).unwrap();
    let named = imported.not_honoured.join("\n");
    assert!(
        ["DesNumNgb", "ErrTolTheta", "StarformationOn"].iter().all(|key| named.contains(key))
            && imported.not_honoured.len() == 3,
        "{named}"
    );
    let run = run_in(folder, &imported.text, "").unwrap();
    assert_eq!(run.0["output_times"], serde_json::json!([0.02, 0.04, 0.05]));
    assert_near(run.0["initial"]["kinetic"].as_f64().unwrap(), start.0["initial"]["kinetic"].as_f64().unwrap(), 1e-6);
    assert_eq!(snapshot_of(&run, 2).present_softening().at(0), 2.0 / 0.05);

    std::fs::write(&parameters, text.replace("TimeMax 0.05", "TimeMax soon")).unwrap();
    assert!(import(&parameters).unwrap_err().to_string().contains("param.txt:4"));
    let source = Source { path: folder.join("snapshot_000.dat.1"), ..Source::default() };
    let error = source.convert(&folder.join("snapshot_000.dat"), Format::Gadget, 3, &Silent).unwrap_err().to_string();
    assert!(error.contains("would replace the input"), "{error}");
}
