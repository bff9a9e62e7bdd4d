//! The surface files of MUSIC, vHLLE and osu-hydro. Columns count from 0.

use std::array::from_fn;
use std::path::Path;

use cluster::Cluster;
use job::table::number;
use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::rows::{Ends, Precision, Rows};
use super::{Element, Surface};

/// The ħc with which MUSIC turns GeV into 1/fm.
const MUSIC_HBAR_C: f64 = 0.197_33;

/// The numbers in a cell of MUSIC's binary files, without and with vorticity.
const MUSIC_RECORDS: [usize; 2] = [34, 72];

const OSU_COLUMNS: usize = 16;

/// A μ_B below this many 1/fm is rounding in an equation of state. Its n_B is as small.
const NO_BARYONS: f64 = 1e-4;

/// The rapidity of no flow differs by this much from its η.
const MOST_LAG: f64 = 4.0;

/// The code that wrote a surface. Text and binary files are told apart by their contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// MUSIC, boost invariant or not.
    Music,
    /// vHLLE, with τ and η as coordinates.
    Vhlle,
    /// vHLLE, with t and z as coordinates.
    VhlleCartesian,
    /// osu-hydro, since April 2017.
    OsuHydro,
}

/// Makes a cell of a row.
type Meaning = dyn Fn(&[f64]) -> Element + Sync;

fn vector<const N: usize>(row: &[f64], first: usize, unit: f64) -> [f64; N] {
    from_fn(|k| row.get(first + k).map_or(0.0, |x| x * unit))
}

/// A symmetric tensor from its components, where `order` has the pair of indices of each.
fn tensor(components: &[f64], order: &[u8], unit: f64) -> [[f64; 4]; 4] {
    let mut tensor = [[0.0; 4]; 4];
    for (component, indices) in components.iter().zip(order) {
        let (a, b) = (usize::from(indices / 10), usize::from(indices % 10));
        (tensor[a][b], tensor[b][a]) = (component * unit, component * unit);
    }
    tensor
}

/// `has_bulk` says whether column 28 is Π. The diffusion current is the last four columns of a row that has it.
fn music(row: &[f64], has_bulk: bool) -> Element {
    let ([energy, temperature, potentials @ ..], tau): ([f64; 5], _) = (vector(row, 12, MUSIC_HBAR_C), row[0]);
    Element {
        place: vector(row, 0, 1.0),
        normal: [tau * row[4], tau * row[5], tau * row[6], row[7]],
        velocity: vector(row, 8, 1.0),
        temperature,
        potentials,
        shear: tensor(&row[18..], &[0, 1, 2, 3, 11, 12, 13, 22, 23, 33], MUSIC_HBAR_C),
        bulk: if has_bulk { row[28] * MUSIC_HBAR_C } else { 0.0 },
        current: if row.len() >= 32 { vector(row, row.len().min(34) - 4, 1.0) } else { [0.0; 4] },
        energy_density: Some(energy),
        pressure: Some(row[17] * temperature - energy),
    }
}

fn vhlle(row: &[f64], is_cartesian: bool) -> Element {
    let ([first, x, y, last], is_viscous) = (vector(row, 0, 1.0), row.len() >= 27);
    let element = Element {
        place: if is_cartesian {
            [(first * first - last * last).sqrt(), x, y, (last / first).atanh()]
        } else {
            [first, x, y, last]
        },
        normal: vector(row, 4, 1.0),
        velocity: vector(row, 8, 1.0),
        temperature: row[12],
        potentials: [row[13], row[15], row[14]],
        shear: tensor(if is_viscous { &row[16..] } else { &[] }, &[0, 1, 11, 2, 12, 22, 3, 13, 23, 33], 1.0),
        bulk: if is_viscous { row[26] } else { 0.0 },
        energy_density: row.get(27).copied(),
        ..Element::default()
    };
    element.out_of_the_lab()
}

fn osu_hydro(row: &[f64], temperature: f64, [energy_density, pressure]: [Option<f64>; 2]) -> Element {
    let ([tau, x, y], [vx, vy]) = (vector(row, 0, 1.0), vector(row, 6, 1.0));
    Element {
        place: [tau, x, y, 0.0],
        normal: [tau * row[3], tau * row[4], tau * row[5], 0.0],
        velocity: [1.0, vx, vy, 0.0].map(|v| v / (1.0 - vx * vx - vy * vy).sqrt()),
        temperature,
        shear: tensor(&row[8..], &[0, 1, 2, 11, 12, 22, 33], 1.0),
        bulk: row[15],
        energy_density,
        pressure,
        ..Element::default()
    }
}

fn binary_rows<'a>(path: &Path, ends: &Ends<'a>, format: Format, cluster: &Cluster) -> Result<Rows<'a>> {
    match format {
        Format::Music => {
            // Only with the right length of record do the cells after the first have a four-velocity.
            let values: Vec<f64> = Precision::Single.numbers(&ends.head).collect();
            let fitting = |&width: &usize| {
                values.chunks_exact(width).take(64).filter(|row| music(row, true).mismatch() < 1e-2).count() * 64
                    / (values.len() / width).clamp(1, 64)
            };
            let numbers = MUSIC_RECORDS.into_iter().rev().max_by_key(fitting).expect("there are two");
            ends.binary_rows(cluster, Precision::Single, numbers, MUSIC_RECORDS[0])
        }
        Format::OsuHydro => ends.binary_rows(cluster, Precision::Double, OSU_COLUMNS, OSU_COLUMNS),
        _ => Err(Error::reading(path, "it is not text, and vHLLE writes only text")),
    }
}

/// Refuses a file that is only a piece of a surface.
fn check_whole(path: &Path) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.ends_with(".unfinished") {
        return Err(Error::reading(path, "vHLLE has not finished writing it"));
    }
    let piece = name.strip_prefix("surface_eps_").and_then(|rest| rest.strip_suffix(".dat")?.split_once('_'));
    let Some((energy, thread)) = piece.filter(|piece| piece.1.parse::<usize>().is_ok()) else { return Ok(()) };
    if path.with_file_name(format!("surface_eps_{energy}_{}.dat", u8::from(thread == "0"))).exists() {
        return Err(Error::reading(path, "it holds only the cells that one of MUSIC's threads has found").fix(format!(
            "join them with `cat surface_eps_{energy}_*.dat > surface.dat`; if these files are whole events, rename them"
        )));
    }
    Ok(())
}

impl Format {
    /// The format that a file's columns and surroundings leave no doubt of.
    fn detect(path: &Path, columns: Option<usize>) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match columns {
            Some(OSU_COLUMNS) => Ok(Self::OsuHydro),
            Some(17 | 27) => Ok(Self::Vhlle),
            Some(28 | 30..) => Ok(Self::Music),
            _ if name.starts_with("surface_eps_") || path.with_file_name("music_input").exists() => Ok(Self::Music),
            _ => Err(Error::input(format!("cannot tell which code wrote {}", path.display()))
                .fix("set format = \"music\", \"vhlle\" or \"osu-hydro\" in [surface]")),
        }
    }

    fn check_width(self, width: usize) -> std::result::Result<(), String> {
        let (name, widths): (_, &[usize]) = match self {
            Self::Music => ("MUSIC", &[28, 29, 30, 32, 33, 34]),
            Self::Vhlle | Self::VhlleCartesian => ("vHLLE", &[17, 27, 29]),
            Self::OsuHydro => ("osu-hydro", &[OSU_COLUMNS]),
        };
        if widths.contains(&width) {
            Ok(())
        } else {
            Err(format!("this row has {width} numbers, and {name} writes one of {widths:?}"))
        }
    }
}

impl Surface {
    /// Reads a surface. osu-hydro's has no temperature, unless a comment says `T = …`, and then needs `temperature`.
    pub fn read(path: &Path, format: Option<Format>, temperature: Option<f64>) -> Result<Self> {
        Self::read_shared(path, format, temperature, &Cluster::single())
    }

    /// The same on several ranks, of which each reads and holds only its share.
    pub fn read_shared(
        path: &Path,
        format: Option<Format>,
        temperature: Option<f64>,
        cluster: &Cluster,
    ) -> Result<Self> {
        let ends = job::agreed(cluster, check_whole(path).and_then(|()| Ends::read(path)))?;
        let text = ends.is_text().then(|| ends.text_rows(cluster)).transpose()?;
        let format = format.map_or_else(|| Format::detect(path, text.as_ref().map(|rows| rows.width)), Ok)?;
        let rows = text.map_or_else(|| binary_rows(path, &ends, format, cluster), Ok)?;
        let (width, count) = (rows.width, rows.all().len());
        let refuse_first = |flaw: &dyn Fn(&[f64]) -> Option<String>| {
            job::agreed(
                cluster,
                rows.all()
                    .enumerate()
                    .try_for_each(|(n, row)| flaw(row).map_or(Ok(()), |flaw| Err(rows.error(n, flaw)))),
            )
        };
        let any = |holds: &dyn Fn(&[f64]) -> bool| cluster.gather(rows.all().any(holds)).contains(&true);
        refuse_first(&|_| format.check_width(width).err())?;

        let element: Box<Meaning> = match format {
            Format::Music => {
                // Π and n_B are each written only if they are switched on, and only a run with n_B has a μ_B.
                let has_baryons = any(&|row| row[14].abs() > NO_BARYONS);
                let has_bulk = matches!(width, 30 | 34..) || (matches!(width, 29 | 33) && !has_baryons);
                Box::new(move |row| music(row, has_bulk))
            }
            Format::Vhlle => {
                let is_astray =
                    |row: &[f64]| row[12] > super::COLDEST && ((row[11] / row[8]).atanh() - row[3]).abs() > MOST_LAG;
                let flaw = "this cell's flow is far from its η; if the coordinates are t and z, set format = \"vhlle-cartesian\"";
                refuse_first(&|row| is_astray(row).then(|| flaw.into()))?;
                Box::new(|row| vhlle(row, false))
            }
            Format::VhlleCartesian => Box::new(|row| vhlle(row, true)),
            Format::OsuHydro => {
                let stated = |name: &str| {
                    let preamble = rows.text.iter().flat_map(|table| &table.preamble);
                    (preamble.filter_map(|line| line.split_once('=')))
                        .find(|pair| pair.0.trim_matches(['#', ' ', '\t', '"']).eq_ignore_ascii_case(name))
                        .and_then(|pair| number(pair.1.trim_matches([' ', '\t', ',', ';', '"'])))
                };
                let temperature = stated("T").or(temperature).ok_or_else(|| {
                    Error::input(format!("{} does not hold its temperature", path.display()))
                        .fix("set temperature in [gas]")
                })?;
                let densities = ["e", "p"].map(stated);
                Box::new(move |row| osu_hydro(row, temperature, densities))
            }
        };
        if !any(&|row| element(row).temperature > super::COLDEST) {
            return Err(Error::reading(path, "the surface is empty: all its cells are cold"));
        }
        let boost_invariant = format == Format::OsuHydro
            || (format == Format::Music && !any(&|row| [row[3], row[7], row[11]] != [0.0; 3]));
        let digests = cluster.gather(rows.values.iter().map(|value| value.to_bits()).fold(0, u64::wrapping_add));
        let element = |n: usize| element(&rows.values[n * width..][..width]);
        let surface = Self::joined(cluster, count, element, boost_invariant, |n, flaw| rows.error(n, flaw))?;
        Ok(Self { digest: digests.into_iter().fold(0, u64::wrapping_add), ..surface })
    }
}
