//! Runs that earlier versions have stored, which every version must open and finish. `fixtures/make` writes them.

use std::path::{Path, PathBuf};

use serde_json::Value;
use triskele::device::Device;
use triskele::job::Stage;
use triskele::nbody::snapshot::Snapshot;
use triskele::relativity::files::last_lapse;
use triskele::relativity::waveform::RunFolder;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        std::fs::create_dir_all(to).unwrap();
        entries(from).for_each(|path| copy(&path, &to.join(path.file_name().unwrap())));
    } else {
        std::fs::copy(from, to).unwrap();
    }
}

/// For a copy of the run `name` of each set: lets `open` read it, reports on it, and finishes it from its checkpoint.
/// The results at `places` of the summary must be those of the unbroken run, but for what another processor or number
/// of ranks may change.
fn finishes(name: &str, places: &[&str], open: impl Fn(&Path)) {
    let sets: Vec<PathBuf> =
        entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).filter(|set| set.is_dir()).collect();
    assert!(!sets.is_empty());
    for set in sets {
        let (scratch, device) = (tempfile::tempdir().unwrap(), Device::cpu());
        let folder = scratch.path();
        copy(&set.join(name), folder);
        open(folder);
        triskele::report::write(folder).unwrap();
        _ = std::fs::remove_file(folder.join("summary.json"));
        assert!(folder.join("checkpoint").exists());
        let found = triskele::resume(folder, &[], Stage::alone(&device)).unwrap().summary;
        let expected: Value =
            serde_json::from_slice(&std::fs::read(set.join(name).with_extension("json")).unwrap()).unwrap();
        for place in places {
            let [found, expected] =
                [&found, &expected].map(|summary| summary.pointer(place).and_then(Value::as_f64).expect(place));
            assert!((found / expected - 1.0).abs() < 2e-3, "{place} of {set:?} is {found}, and not {expected}");
        }
        open(folder);
    }
}

fn hdf5(path: &Path) -> rust_hdf5::H5File {
    rust_hdf5::H5File::options().no_locking().open(path).unwrap()
}

#[test]
fn a_black_hole_from_two_ranks() {
    finishes("hole", &["/adm_mass", "/horizons/1/mass", "/updates"], |folder| {
        let run = RunFolder::open(folder).unwrap();
        assert!(run.start.holes.len() == 1 && run.spheres().unwrap()[0].radius == 1.2);
        assert!(last_lapse(folder).unwrap().unwrap().1[0].at([0.1, 0.1]).is_some_and(|lapse| lapse < 0.2));
    });
}

#[test]
fn a_box_with_its_snapshots_halos_and_images() {
    finishes("box", &["/time", "/final/kinetic", "/final/potential"], |folder| {
        let snapshot = Snapshot::read(&folder.join("snapshot_001.hdf5")).unwrap();
        assert!(snapshot.len() == 512 && snapshot.header.time == 0.25);
        for name in ["snapshot_001.hdf5", "fof_subhalo_tab_001.hdf5"] {
            let header = hdf5(&folder.join(name)).root_group().group("Header").unwrap();
            assert!(header.attr("TriskeleFormat").is_ok(), "{name} has no version");
        }
    });
}

#[test]
fn a_cluster_from_two_ranks() {
    finishes("cluster", &["/time", "/final/kinetic", "/final/potential"], |folder| {
        assert_eq!(Snapshot::read(&folder.join("snapshot_000")).unwrap().len(), 100);
    });
}

#[test]
fn hadrons_in_the_middle_of_their_events_and_at_the_end() {
    let places = ["/scan/1/eta", "/spectra/211/dn_dy", "/sample/particles", "/sample/events"];
    finishes("events", &places, |_| ());
    finishes("hadrons", &places, |folder| {
        let file = hdf5(&folder.join("particles.hdf5"));
        let [starts, codes] = ["event_start", "pdg"].map(|name| file.dataset(name).unwrap().read_raw::<i64>().unwrap());
        assert!(file.root_group().attr("TriskeleFormat").is_ok() && starts[10_500] as usize == codes.len());
    });
}
