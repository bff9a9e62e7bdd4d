//! Several ranks against one. They are threads here; `crates/triskele/tests/ranks` has real ones.

use std::path::Path;

use job::{Destination, RunFile, Silent, Stage};
use serde_json::Value;
use triskele_nbody::Run;
use triskele_nbody::analysis::HaloSettings;
use triskele_nbody::gravity::percentile;
use triskele_nbody::initial::{Shape, Sphere};
use triskele_nbody::snapshot::{Export, Format, Portion};

use super::*;

/// This rank's share of each type.
pub fn share(snapshot: &Snapshot, cluster: &Cluster) -> Snapshot<'static> {
    let part = |kind: usize| {
        let (all, own) = (snapshot.family(kind), cluster.share(cluster.rank(), snapshot.header.counts[kind]));
        Family {
            ids: all.ids[own.clone()].into(),
            positions: all.positions[own.clone()].into(),
            velocities: all.velocities[own.clone()].into(),
            masses: all.masses[own.clone()].into(),
            softening: all.softening[own].into(),
        }
    };
    Snapshot::new(snapshot.header.clone(), (0..6).map(part).collect())
}

/// What `work` makes of a simulation on each of `ranks`.
fn on_ranks<T: Send>(
    ranks: usize,
    snapshot: &Snapshot,
    options: Options,
    work: impl Fn(Simulation, &Cluster) -> T + Sync,
) -> Vec<T> {
    Cluster::threads(ranks, |cluster| {
        let (state, gravity) =
            (State::new(share(snapshot, cluster), cluster), Gravity::new(&Device::cpu(), options).unwrap());
        work(Simulation::new(&Device::cpu(), cluster, state, gravity, Stepping::accuracy(0.01)).unwrap(), cluster)
    })
}

/// Particles at rest, with G = 1.
pub fn resting(positions: Vectors, box_size: Option<f64>, softening: f64) -> Snapshot<'static> {
    let velocities = vec![[0.0; 3]; positions.len()];
    snapshot(Header { box_size, ..Header::isolated(Units::SCALE_FREE) }, (positions, velocities), 1.0, softening)
}

pub fn mixed(mut snapshot: Snapshot<'static>) -> Snapshot<'static> {
    let (count, mass, length) = (snapshot.len(), snapshot.masses[0], snapshot.softening[0]);
    snapshot.masses.0 = (0..count).map(|n| mass * (n % 3) as f64).collect();
    snapshot.softening.0 = (0..count).map(|n| length * (1 + 3 * (2 * n / count)) as f64).collect();
    snapshot.header.counts[1..3].copy_from_slice(&[count / 2, count - count / 2]);
    snapshot
}

#[test]
fn forces_keep_to_the_tolerance_on_any_number_of_ranks() {
    use Method::*;
    let clump = Shape::Hernquist.positions(12_000, 5).into_iter().map(|x| x.map(|x| 0.004 * x));
    let clump = resting(clump.chain(Shape::Uniform.positions(8000, 6)).collect(), Some(1.0), 1e-4);
    // A nearly perfect lattice far inside the short range, whose forces cancel.
    let fine = early_box(24, 0.05, 0.002).positions.iter().map(|x| x.map(|x| x / 100.0)).collect::<Vectors>();
    let node = |n: usize| [n % 24, n / 24 % 24, n / 576].map(|i| 0.002 * i as f64);
    let fine = resting((0..fine.len()).map(|n| minus(node(n), fine[n])).collect(), Some(1.0), 1e-5);
    let apart =
        Shape::Plummer.positions(4000, 1).into_iter().enumerate().map(|(n, x)| x.map(|x| x + 1e8 * (n % 2) as f64));
    let cases = [
        ("a cusp", resting(Shape::Hernquist.positions(30_000, 1), None, 0.0), &[Tree][..], &[1e-2, 1e-3, 1e-6][..]),
        ("a disc", mixed(resting(Shape::Disc.positions(8000, 2), None, 0.005)), &[Tree, Direct, TreePm, P3m], &[1e-3]),
        ("an even line", resting((0..4096).map(|n| [f64::from(n), 0.0, 0.0]).collect(), None, 0.0), &[Tree], &[1e-3]),
        ("two clusters", resting(apart.collect(), None, 0.0), &[Tree], &[1e-3]),
        ("three particles", resting(Shape::Uniform.positions(3, 1), None, 0.0), &[Tree, Direct, TreePm], &[1e-3]),
        ("three in a box", resting(Shape::Uniform.positions(3, 1), Some(1.0), 0.0), &[Direct, TreePm], &[1e-3]),
        ("an early box", early_box(24, 72.0, 0.02), &[TreePm, P3m], &[1e-3]),
        ("a clump on the corner", clump.clone(), &[TreePm], &[1e-2, 1e-4]),
        ("a mixed clump", mixed(clump), &[TreePm], &[1e-3]),
        ("a fine lattice", fine, &[TreePm], &[1e-3]),
    ];
    for (what, snapshot, methods, tolerances) in cases {
        let exact =
            start_with(snapshot.clone(), options_for(&snapshot, 2e-5), Stepping::accuracy(0.01)).totals().potential;
        for (&method, &tolerance) in methods.iter().flat_map(|method| tolerances.iter().map(move |t| (method, t))) {
            for ranks in 2..=4 {
                let options = Options { method, ..options_for(&snapshot, tolerance) };
                let found =
                    |simulation: Simulation, _: &Cluster| (simulation.force_errors(1000).unwrap(), simulation.totals());
                let (errors, totals) = on_ranks(ranks, &snapshot, options, found).remove(0);
                let [p99, worst] = [0.99, 1.0].map(|share| percentile(&errors, share) / tolerance);
                println!("{what}, {method:?} at {tolerance:e} on {ranks}: p99 {p99:.2}, worst {worst:.1}");
                assert!(
                    errors.len() == snapshot.len().min(1000) && p99 <= 1.0 && worst < 30.0,
                    "{what}, {method:?}, {ranks}"
                );
                assert_near(totals.potential, exact, tolerance.max(2e-5));
            }
        }
    }
}

#[test]
fn ranks_share_the_work_and_send_each_other_only_a_part_of_their_particles() {
    for snapshot in [isolated(Sphere::Plummer.draw(200_000, 1), 0.01), early_box(48, 100.0, 0.02)] {
        let found = on_ranks(4, &snapshot, options_for(&snapshot, 1e-3), |mut simulation, cluster| {
            simulation.step(1.0).unwrap();
            let (state, before) = (simulation.state().unwrap().into_owned(), cluster.traffic().bytes);
            let (count, options) = (state.snapshot.len(), *simulation.gravity().options());
            resume_on(cluster, state, Gravity::new(&Device::cpu(), options).unwrap(), Stepping::accuracy(0.01));
            (count, (cluster.traffic().bytes - before) as usize)
        });
        println!("{found:?}");
        assert!(found.iter().all(|&(count, _)| count < snapshot.len() / 3), "{found:?}");
        // Sending all its particles to all others would take a rank 96 bytes for each. A box sends its mesh too.
        assert!(
            snapshot.header.box_size.is_some() || found.iter().all(|&(count, bytes)| bytes < 48 * count),
            "{found:?}"
        );
    }
}

#[test]
fn a_binary_across_two_domains_keeps_its_orbit() {
    let (mut family, separation) = (isolated(Sphere::Plummer.draw(1000, 4), 0.05).family(1), 1.363_e-3);
    // The pair lies across the first cut, which is at the median of z.
    let middle = percentile(&family.positions.iter().map(|x| x[2]).collect::<Vec<_>>(), 0.5);
    for (n, side) in [(0, -0.5), (999, 0.5)] {
        family.positions[n] = [0.5, 0.0, middle + side * separation];
        family.velocities[n] = [0.0, side * (1e-3_f64 / separation).sqrt(), 0.0];
        (family.masses[n], family.softening[n]) = (5e-4, 0.0);
    }
    let snapshot = Snapshot::new(Header::isolated(Units::SCALE_FREE), vec![family]);
    let ends = on_ranks(2, &snapshot, options_for(&snapshot, 1e-3), |mut simulation, _| {
        (run_to(&mut simulation, 0.03), simulation.updates())
    });
    let find = |id: u64| {
        ends.iter().find_map(|(own, _)| (0..own.len()).find(|&i| own.ids.at(i) == id).map(|i| own.positions[i]))
    };
    assert_near(norm(minus(find(0).unwrap(), find(999).unwrap())), separation, 0.01);
    assert!(ends[0].1 < 10_000, "{}", ends[0].1);
}

/// The root's summary of a run in `folder`, which is started if there is a run file and otherwise resumed.
fn run_on(ranks: usize, folder: &Path, text: Option<&str>, settings: &str) -> job::Result<Value> {
    let settings: Vec<String> = settings.split_whitespace().map(String::from).collect();
    let run = |cluster: &Cluster| {
        let stage = Stage { device: &Device::cpu(), cluster, observer: &Silent };
        cluster.jointly(|| match text {
            Some(text) => {
                let file = RunFile::new(&folder.with_file_name("run.toml"), text.into(), &settings)?;
                job::run::<Run>(&file, &Destination::Exactly(folder.into()), stage)
            }
            None => job::resume::<Run>(&job::stored_run_file(folder, &settings)?, folder, stage),
        })
    };
    Ok(Cluster::threads(ranks, run).remove(0)?.summary)
}

fn last_snapshot(folder: &Path, summary: &Value) -> Snapshot<'static> {
    Snapshot::read(&folder.join(summary["snapshots"].as_array().unwrap().last().unwrap().as_str().unwrap())).unwrap()
}

/// The 99th percentile of the distance between the same particles.
fn apart(a: &Snapshot, b: &Snapshot) -> f64 {
    assert_eq!((&a.ids, &a.header.counts), (&b.ids, &b.header.counts));
    let nearest = |x: f64| a.header.box_size.map_or(x, |side| x - side * (x / side).round());
    percentile(
        &(0..a.len()).map(|i| norm(minus(a.positions[i], b.positions[i]).map(nearest))).collect::<Vec<_>>(),
        0.99,
    )
}

const BOX: &str = "problem = 'nbody'\ncosmology = { omega_matter = 0.3, omega_baryon = 0.048, h = 0.7, n_s = 0.96 }\n\
                   initial = { model = '2lpt', grid = 16, box_size = 30, sigma8 = 0.8 }\n\
                   gravity = { softening = 0.1, softening_cap = 0.02 }\ntime = { start = 0.1, end = 0.3 }";

const MERGER: &str = "problem = 'nbody'\ngravity.softening = { type1 = 0.1, type2 = 0.02 }\ntime.end = 0.5\n\
                      [[initial.component]]\nmodel = 'hernquist'\ncount = 2000\ntype = 2\n\
                      [[initial.component]]\nmodel = 'plummer'\ncount = 1001\nmass = 0.2\norbit = { separation = 5, pericentre = 1 }\n\
                      [[initial.component]]\nmodel = 'plummer'\ncount = 3\ntype = 2\ntracer = true";

#[test]
fn runs_agree_and_go_on_with_any_number_of_ranks() {
    // Snapshots of the box are in kpc/h.
    for (text, settings, [middle, end], bound) in [
        (BOX, "", [0.2, 0.3], 3.0),
        (BOX, "gravity.method=pm", [0.2, 0.3], 0.1),
        (MERGER, "", [0.25, 0.5], 2e-5),
        (MERGER, "gravity.method=direct", [0.25, 0.5], 1e-6),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let unbroken = |ranks: usize| {
            let out = folder.path().join(format!("unbroken-{ranks}"));
            last_snapshot(
                &out,
                &run_on(ranks, &out, Some(text), &format!("{settings} output.times=[{middle}]")).unwrap(),
            )
        };
        let (one, three) = (unbroken(1), unbroken(3));
        for [first, second] in [[3, 3], [1, 4], [4, 2], [2, 1]] {
            let out = folder.path().join(format!("{first}-{second}"));
            run_on(first, &out, Some(text), &format!("{settings} time.end={middle}")).unwrap();
            let found = last_snapshot(&out, &run_on(second, &out, None, &format!("time.end={end}")).unwrap());
            println!("{settings} on {first} and {second}: {:e}", apart(&found, &one));
            assert!(
                apart(&found, &one) < bound && (first != second || found == three),
                "{settings} on {first} and {second}"
            );
            assert!(
                run_on(second, &out, None, &format!("time.end={middle}"))
                    .unwrap_err()
                    .to_string()
                    .contains("already got to")
            );
        }
    }
}

#[test]
fn every_format_is_read_and_written_alike_by_any_number_of_ranks() {
    let (folder, snapshot) = (tempfile::tempdir().unwrap(), mixed(isolated(Sphere::Plummer.draw(70_001, 1), 0.01)));
    for (format, files) in [(Format::Hdf5, 1), (Format::Hdf5, 5), (Format::Gadget, 2), (Format::Tipsy, 1)] {
        let (input, name) = (folder.path().join(format!("{format:?}{files}.in")), format!("{format:?}").to_lowercase());
        let input = Export { format, files, ..Export::new(&snapshot) }.write(&input).unwrap().remove(0);
        let text = format!(
            "problem = 'nbody'\ninitial.file = {input:?}\ntime.end = 0\ngravity = {{ softening = 0.01, tolerance = 0.1 }}"
        );
        let written = |ranks: usize| {
            let out = folder.path().join(format!("{name}{files}-{ranks}"));
            let summary =
                run_on(ranks, &out, Some(&text), &format!("output.format={name} output.files={files}")).unwrap();
            last_snapshot(&out, &summary)
        };
        let one = written(1);
        assert!(one.len() == 70_001 && one == written(3), "{format:?} in {files}");
    }
}

#[test]
fn any_number_of_ranks_finds_the_same_groups_power_profile_and_image() {
    let folder = tempfile::tempdir().unwrap();
    // Halos of many sizes, some across the faces and the middle of the box, and a thread that crosses all domains.
    let centres = Shape::Uniform.positions(40, 7).into_iter().chain([[0.0; 3], [0.5; 3]]).map(|x| x.map(|x| 20.0 * x));
    let halo = |(n, centre): (usize, [f64; 3])| {
        Shape::Plummer
            .positions(15 + n * n, n as u64)
            .into_iter()
            .map(move |x| [0, 1, 2].map(|k| centre[k] + 0.1 * x[k]))
    };
    let thread = (0..600).map(|n| [3.0, f64::from(n) / 30.0, f64::from(n) / 30.0]);
    let field = Shape::Uniform.positions(8000, 1).into_iter().map(|x| x.map(|x| 20.0 * x));
    let positions: Vectors = centres.enumerate().flat_map(halo).chain(thread).chain(field).collect();
    let mut snapshot = expanding(lcdm(), 1.0, 20.0, (positions.clone(), positions), 0.01);
    snapshot.header.counts[1..3].copy_from_slice(&[20_000, snapshot.positions.len() - 20_000]);
    snapshot.write(&folder.path().join("in.hdf5")).unwrap();
    let text = "problem = 'nbody'\ninitial.file = 'in.hdf5'\ntime.end = 1\n\
                analysis = { halos.types = [1, 2], power = {}, profile = {}, image.pixels = 32 }";

    let settings = HaloSettings { types: [1, 2].map(job::number::Count).into(), ..Default::default() };
    let snapshot = Snapshot::read(&folder.path().join("in.hdf5")).unwrap();
    let expected = settings.find(&snapshot).unwrap().list;
    let numbers = |ranks: usize| {
        let out = folder.path().join(ranks.to_string());
        let sorted = last_snapshot(&out, &run_on(ranks, &out, Some(text), "").unwrap());
        let read = |file: &str, name: &str| rust_hdf5::H5File::open(out.join(file)).unwrap().dataset(name).unwrap();
        let whole = |name: &str| read("fof_subhalo_tab_000.hdf5", name).read_numeric_as::<u64>().unwrap();
        let (mut ids, offsets, lengths) =
            (whole("IDs/ID").into_iter(), whole("Group/GroupOffsetType"), whole("Group/GroupLenType"));
        assert_eq!(lengths.len(), 6 * expected.len());
        for (n, halo) in expected.iter().enumerate() {
            let places = |kind: usize| {
                (sorted.header.range(kind).start + offsets[6 * n + kind] as usize..)
                    .take(lengths[6 * n + kind] as usize)
            };
            let lists: [Vec<u64>; 2] = [
                ids.by_ref().take(halo.members.len()).collect(),
                (0..6).flat_map(places).map(|i| sorted.ids.at(i)).collect(),
            ];
            for mut list in lists {
                list.sort_unstable();
                assert!(list.into_iter().eq(halo.members.iter().map(|&i| u64::from(i))), "group {n} on {ranks}");
            }
        }
        let names = ["GroupPos", "GroupVel", "GroupMassType", "GroupVmax", "Group_M_Crit200"];
        let datasets = names.map(|name| read("fof_subhalo_tab_000.hdf5", &format!("Group/{name}")));
        let datasets = datasets.into_iter().chain([read("image_000.hdf5", "SurfaceDensity")]);
        let tables =
            ["power_000.csv", "profile_000.csv"].map(|name| job::table::Numbers::read(&out.join(name)).unwrap().values);
        datasets.map(|dataset| dataset.read_numeric_as::<f64>().unwrap()).chain(tables).flatten().collect::<Vec<_>>()
    };
    let one = numbers(1);
    assert!(expected.len() > 30 && expected.iter().filter(|halo| halo.m200c > 0.0).count() > 30);
    for ranks in 2..=4 {
        let found = numbers(ranks);
        let differing = one.iter().zip(&found).find(|(a, b)| (*a - *b).abs() > 1e-5 * a.abs());
        assert_eq!((found.len(), differing), (one.len(), None), "on {ranks}");
    }
}

#[test]
fn a_table_is_read_alike_by_any_number_of_ranks() {
    let file = tempfile::NamedTempFile::new().unwrap();
    // Only the last row tells that the first column cannot be the masses.
    std::fs::write(file.path(), "1 2 3 4\n5 6 7 8\n1 1 1 1\n-1 0 0 2\n").unwrap();
    let masses = |cluster: &Cluster| {
        let own = Portion::open(cluster, file.path(), Default::default()).unwrap().0.own;
        (0..own.len()).map(|i| (own.ids.at(i), own.masses.at(i))).collect::<Vec<_>>()
    };
    (1..=5).for_each(|ranks| {
        assert_eq!(Cluster::threads(ranks, masses).concat(), [(1, 4.0), (2, 8.0), (3, 1.0), (4, 2.0)])
    });
}

#[test]
fn a_bad_particle_on_one_rank_is_refused_by_all() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.txt"), "x y z\n0 0 0\n1 2 3\n5 5 5\n1 2 3").unwrap();
    let text = "problem = 'nbody'\ninitial.file = 'in.txt'\ntime.end = 1\ngravity.softening = 0";
    let error = run_on(3, &folder.path().join("out"), Some(text), "").unwrap_err().to_string();
    assert!(error.contains("both at [1.0, 2.0, 3.0]") && !folder.path().join("out").exists(), "{error}");
}
