//! Readers against files that are put together here, byte by byte.

use std::path::Path;

use triskele_nbody::snapshot::{Family, Snapshot, Units};

#[derive(Clone, Copy)]
struct Style {
    big_endian: bool,
    double: bool,
    labelled: bool,
}

const PLAIN: Style = Style { big_endian: false, double: false, labelled: false };

impl Style {
    fn ordered<const N: usize>(self, mut little: [u8; N]) -> Vec<u8> {
        if self.big_endian {
            little.reverse();
        }
        little.into()
    }

    fn counts(self, counts: &[u32]) -> Vec<u8> {
        counts.iter().flat_map(|n| self.ordered(n.to_le_bytes())).collect()
    }

    fn floats(self, values: &[f64]) -> Vec<u8> {
        let bytes =
            |&x: &f64| if self.double { self.ordered(x.to_le_bytes()) } else { self.ordered((x as f32).to_le_bytes()) };
        values.iter().flat_map(bytes).collect()
    }

    fn doubles(self, values: &[f64]) -> Vec<u8> {
        Self { double: true, ..self }.floats(values)
    }

    fn block(self, label: &str, contents: Vec<u8>) -> Vec<u8> {
        let record = |contents: &[u8]| {
            [&self.counts(&[contents.len() as u32])[..], contents, &self.counts(&[contents.len() as u32])].concat()
        };
        let label = record(&[label.as_bytes(), &self.counts(&[contents.len() as u32 + 8])].concat());
        [if self.labelled { label } else { vec![] }, record(&contents)].concat()
    }

    /// Two halo particles with a table mass, and a star with its own.
    fn gadget(self, files: u32, cosmology: [f64; 2]) -> Vec<u8> {
        let counts = self.counts(&[0, 2, 0, 0, 1, 0]);
        let table = self.doubles(&[0.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.25, 0.0]);
        let mut header =
            [counts.clone(), table, vec![0; 8], counts, self.counts(&[0, files]), self.doubles(&cosmology)].concat();
        header.resize(256, 0);
        let numbers = |first: i32| self.floats(&(first..first + 9).map(f64::from).collect::<Vec<_>>());
        let blocks = [
            ("HEAD", header),
            ("POS ", numbers(1)),
            ("VEL ", numbers(-9)),
            ("ID  ", self.counts(&[30, 10, 20])),
            ("MASS", self.floats(&[2.0])),
        ];
        blocks.into_iter().flat_map(|(label, contents)| self.block(label, contents)).collect()
    }

    /// One particle of each kind.
    fn tipsy(self) -> Vec<u8> {
        let gas = [1.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 0.0, 1.75, 0.0, 0.0];
        let dark = [2.0, 7.0, 8.0, 9.0, -1.0, -2.0, -3.0, 3.5, 0.0];
        let star = [3.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.5, 0.0, 0.0, 7.0, 0.0];
        [
            self.doubles(&[1.5]),
            self.counts(&[3, 3, 1, 1, 1, 0]),
            self.floats(&gas),
            self.floats(&dark),
            self.floats(&star),
        ]
        .concat()
    }
}

fn read(bytes: &[u8]) -> job::Result<Snapshot> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    Snapshot::read(file.path())
}

#[test]
fn gadget_files_read_the_same_in_every_style() {
    for bits in 0..8 {
        let snapshot =
            read(&Style { big_endian: bits & 1 > 0, double: bits & 2 > 0, labelled: bits & 4 > 0 }.gadget(1, [0.0; 2]))
                .unwrap();
        assert_eq!((snapshot.time, snapshot.is_cosmological), (0.25, false));
        assert!((snapshot.units.g - 43_018.7).abs() < 0.05);
        assert_eq!(snapshot.families[1].positions, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
        assert_eq!(snapshot.families[4].velocities, [[-3.0, -2.0, -1.0]]);
        assert_eq!(snapshot.joined(|family| &family.ids), [30, 10, 20]);
        assert_eq!(snapshot.joined(|family| &family.masses), [0.5, 0.5, 2.0]);
    }
    assert!(read(&PLAIN.gadget(1, [50.0, 0.3])).unwrap().is_cosmological);
}

#[test]
fn tipsy_files_read_the_same_in_either_byte_order() {
    for big_endian in [false, true] {
        let snapshot = read(&Style { big_endian, ..PLAIN }.tipsy()).unwrap();
        assert_eq!((snapshot.time, snapshot.units.g), (1.5, 1.0));
        assert_eq!([0, 1, 4].map(|kind| snapshot.families[kind].masses[0]), [1.0, 2.0, 3.0]);
        assert_eq!(snapshot.families[1].velocities, [[-1.0, -2.0, -3.0]]);
        assert_eq!(snapshot.joined(|family| &family.softening), [1.25, 2.5, 5.0]);
    }
}

#[test]
fn one_file_of_several_brings_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let path = |number: usize| folder.path().join(format!("snap_007.{number}"));
    std::fs::write(path(0), PLAIN.gadget(2, [0.0; 2])).unwrap();
    assert!(Snapshot::read(&path(0)).unwrap_err().to_string().contains("snap_007.1"));
    std::fs::write(path(1), PLAIN.gadget(2, [0.0; 2])).unwrap();
    assert_eq!(Snapshot::read(&path(1)).unwrap().joined(|family| &family.ids), [30, 10, 30, 10, 20, 20]);
}

#[test]
fn a_file_that_is_cut_off_or_boasts_is_refused() {
    for bytes in [PLAIN.gadget(1, [0.0; 2]), Style { labelled: true, ..PLAIN }.gadget(1, [0.0; 2]), PLAIN.tipsy()] {
        for length in 0..bytes.len() {
            assert!(read(&bytes[..length]).is_err(), "{length} of {} bytes", bytes.len());
        }
    }
    let mut boast = PLAIN.gadget(1, [0.0; 2]);
    boast[4..28].fill(0xff);
    assert!(read(&boast).unwrap_err().to_string().contains("does not fit"));
}

fn written(snapshot: &Snapshot, folder: &Path) -> Snapshot {
    snapshot.write(&folder.join("snapshot.hdf5"), None).unwrap();
    Snapshot::read(&folder.join("snapshot.hdf5")).unwrap()
}

#[test]
fn hdf5_keeps_every_bit_and_is_written_in_gadgets_units() {
    let folder = tempfile::tempdir().unwrap();
    let mut snapshot = read(&PLAIN.tipsy()).unwrap();
    let positions = vec![[0.1, 1e-300, 1.0 / 3.0]; 2];
    snapshot.families[2] = Family {
        ids: vec![u64::MAX, 5],
        velocities: positions.clone(),
        positions,
        masses: vec![0.0, 0.7],
        softening: vec![0.1, 0.2],
    };
    assert_eq!(written(&snapshot, folder.path()), snapshot);

    let [kpc, mass, velocity] = Units::GADGET_SCALE;
    snapshot.units = Units::physical([1e3 * kpc, mass, velocity]);
    let converted = written(&snapshot, folder.path());
    let lengths = [converted.time, converted.families[1].positions[0][0], converted.families[1].softening[0]];
    assert!(
        lengths.iter().zip([1500.0, 7000.0, 2500.0]).all(|(found, expected)| (found / expected - 1.0).abs() < 1e-15)
    );
    assert!((converted.units.g - 43_018.7).abs() < 0.05);
}
