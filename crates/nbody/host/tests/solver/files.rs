//! Readers against files that are put together here byte by byte, and writers against those readers.

use std::path::Path;

use triskele_nbody::snapshot::{Column, Export, Format, Ids};

use super::*;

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
        let mut header = [
            counts,
            table,
            vec![0; 8],
            self.counts(&[0, 2 * files, 0, 0, files, 0]),
            self.counts(&[0, files]),
            self.doubles(&cosmology),
        ]
        .concat();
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

fn read(bytes: &[u8]) -> job::Result<Snapshot<'static>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    Snapshot::read(file.path())
}

fn ids(snapshot: &Snapshot) -> Vec<u64> {
    (0..snapshot.len()).map(|i| snapshot.ids.at(i)).collect()
}

#[test]
fn gadget_files_read_the_same_in_every_style() {
    for bits in 0..8 {
        let snapshot =
            read(&Style { big_endian: bits & 1 > 0, double: bits & 2 > 0, labelled: bits & 4 > 0 }.gadget(1, [0.0; 2]))
                .unwrap();
        assert_eq!((snapshot.header.time, snapshot.header.cosmology), (0.25, None));
        assert!((snapshot.header.units.g - 43_018.7).abs() < 0.05);
        assert_eq!(snapshot.family(1).positions, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
        assert_eq!(snapshot.family(4).velocities, [[-3.0, -2.0, -1.0]]);
        assert_eq!((ids(&snapshot), &snapshot.masses[..]), (vec![30, 10, 20], &[0.5, 0.5, 2.0][..]));
    }
    // At a = ¼ a peculiar velocity is half of what is stored.
    let comoving = read(&PLAIN.gadget(1, [50.0, 0.3])).unwrap();
    assert_eq!((comoving.header.box_size, comoving.velocities[2]), (Some(50.0), [-1.5, -1.0, -0.5]));
    assert_near(comoving.header.cosmology.unwrap().hubble_constant, 0.1, 1e-12);
}

#[test]
fn the_short_header_of_gadget_4_is_read() {
    let longs = |numbers: &[u64]| numbers.iter().flat_map(|n| n.to_le_bytes()).collect::<Vec<u8>>();
    let header = [longs(&[0, 1, 0, 1]), PLAIN.doubles(&[0.0, 7.0, 0.25, 3.0, 50.0]), longs(&[1, 0, 0])].concat();
    let blocks = [header, PLAIN.floats(&[1.0, 2.0, 3.0]), PLAIN.floats(&[4.0, 0.0, 0.0]), longs(&[1 << 40])];
    let snapshot = read(&blocks.map(|contents| PLAIN.block("NONE", contents)).concat()).unwrap();
    assert_eq!(
        (snapshot.header.box_size, snapshot.velocities[0][0], snapshot.masses[0], ids(&snapshot)),
        (Some(50.0), 2.0, 7.0, vec![1 << 40])
    );
}

#[test]
fn tipsy_files_read_the_same_in_either_byte_order() {
    for big_endian in [false, true] {
        let snapshot = read(&Style { big_endian, ..PLAIN }.tipsy()).unwrap();
        assert_eq!((snapshot.header.time, snapshot.header.units.g), (1.5, 1.0));
        assert_eq!([0, 1, 4].map(|kind| snapshot.family(kind).masses[0]), [1.0, 2.0, 3.0]);
        assert_eq!(snapshot.family(1).velocities, [[-1.0, -2.0, -3.0]]);
        snapshot
            .softening
            .iter()
            .zip([1.25, 2.5, 5.0])
            .for_each(|(&found, expected)| assert_near(found, expected, 1e-15));
    }
}

#[test]
fn tables_read_the_same_however_they_are_laid_out() {
    let clean = read(b"x y z vx vy vz mass\n-1 2 3 4 5 -6 0.5\n7 8 9 1 2 3 1.5\n").unwrap();
    assert_eq!((clean.positions[1], clean.velocities[0], clean.masses[1]), ([7.0, 8.0, 9.0], [4.0, 5.0, -6.0], 1.5));
    for text in [
        "0.5 -1 2 3 4 5 -6\n1.5 7 8 9 1 2 3",
        "-1,2,3,4,5,-6,0.5\n7,8,9,1,2,3,1.5",
        "\u{feff}Två stjärnor\r\n\r\nID;M [Msun];V_x;V_y;V_z;X;Y;Z;age\r\n1;0,5;4;5;-6;-1;2;3;0\r\n2;1.5D0;1;2;3;7;8;9;0\r\n",
    ] {
        assert_eq!(read(text.as_bytes()).unwrap(), clean, "{text}");
    }
    for (text, cause) in [
        ("1 2 3 4\n5 6 7 8", "nothing tells what its 4 columns are"),
        ("x y m\n1 2 3", "no column z"),
        ("x y z m mass\n1 2 3 4 5", "says again"),
        ("x y z m\n1 2 3 4\n1 2 3 -4", ":3"),
        ("x y z id\n1 2 3 4.5", "not a whole number"),
    ] {
        let error = read(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn one_file_of_several_brings_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let path = |number: usize| folder.path().join(format!("snap_007.{number}"));
    std::fs::write(path(0), PLAIN.gadget(2, [0.0; 2])).unwrap();
    assert!(Snapshot::read(&path(0)).unwrap_err().to_string().contains("snap_007.1"));
    std::fs::write(path(1), PLAIN.gadget(2, [0.0; 2])).unwrap();
    for path in [path(1), folder.path().join("snap_007")] {
        assert_eq!(ids(&Snapshot::read(&path).unwrap()), [30, 10, 30, 10, 20, 20]);
    }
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

fn written(snapshot: &Snapshot, format: Format, files: usize, folder: &Path) -> Snapshot<'static> {
    let paths = Export { format, files, ..Export::new(snapshot) }.write(&folder.join("snapshot.out")).unwrap();
    Snapshot::read(&paths[files - 1]).unwrap()
}

#[test]
fn hdf5_keeps_every_bit_and_is_written_in_gadgets_units() {
    let (folder, mut snapshot) = (tempfile::tempdir().unwrap(), read(&PLAIN.tipsy()).unwrap());
    snapshot.positions.to_mut()[2] = [0.1, 1e-300, 1.0 / 3.0];
    (snapshot.ids, snapshot.header.counts) = (Ids::new(vec![u64::MAX, 5, 6]), vec![1, 0, 2, 0, 0, 0]);
    for files in [1, 3] {
        assert_eq!(written(&snapshot, Format::Hdf5, files, folder.path()), snapshot);
    }

    snapshot.header.units = Units::physical(Units::BOX_SCALE);
    let converted = written(&snapshot, Format::Hdf5, 1, folder.path());
    let lengths = [converted.header.time, converted.positions[1][0], converted.softening[1]];
    lengths.into_iter().zip([1500.0, 7000.0, 2500.0]).for_each(|(found, expected)| assert_near(found, expected, 1e-14));
    assert!((converted.header.units.g - 43_018.7).abs() < 0.05);
}

#[test]
fn a_box_is_the_same_box_in_every_format() {
    let (folder, mut original) = (tempfile::tempdir().unwrap(), early_box(8, 50.0, 0.25));
    original.header.cosmology = Some(Cosmology { w0: -0.9, ..lcdm() });
    // Positions over the box, and velocities over the Hubble flow across it, have no units.
    let scaled = |snapshot: &Snapshot, i: usize| {
        let (side, hubble) = (snapshot.header.box_size.unwrap(), snapshot.header.cosmology.unwrap().hubble_constant);
        (snapshot.positions[i].map(|x| x / side), snapshot.velocities[i].map(|v| v / (hubble * side)))
    };
    for (format, files) in [(Format::Hdf5, 2), (Format::Gadget, 1), (Format::Gadget, 3), (Format::Tipsy, 1)] {
        let copy = written(&original, format, files, folder.path());
        assert_near(copy.omega_of_particles().unwrap(), 0.3, 1e-6);
        assert_eq!((copy.header.time, copy.len()), (0.25, 512));
        for i in 0..512 {
            let (a, b) = (scaled(&original, i), scaled(&copy, i));
            assert!(norm(minus(a.0, b.0).map(|x| x - x.round())) < 1e-7 && norm(minus(a.1, b.1)) < 1e-8, "{format:?}");
        }
        let remarks = Export { format, ..Export::new(&original) }.remarks().unwrap().join("\n");
        match format {
            Format::Hdf5 => assert!(copy.header.cosmology.unwrap().w0 == -0.9 && !remarks.contains("cannot")),
            Format::Gadget => {
                assert!(copy.softening[0] == Column::UNKNOWN && remarks.contains("softening") && remarks.contains("w0"))
            }
            Format::Tipsy => assert!((copy.softening[0] * 240.0 - 1.0).abs() < 1e-6 && remarks.contains("the units")),
        }
    }
}
