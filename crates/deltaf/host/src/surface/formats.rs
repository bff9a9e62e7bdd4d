//! The surface files of MUSIC, vHLLE and osu-hydro. Columns count from 0.

use std::array::from_fn;
use std::path::Path;

use job::table::{Numbers, number};
use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Element, Surface};

/// The ħc with which MUSIC turns GeV into 1/fm.
const MUSIC_HBAR_C: f64 = 0.197_33;

/// The numbers in a cell of MUSIC's binary files, without and with vorticity.
const MUSIC_RECORDS: [usize; 2] = [34, 72];

const OSU_COLUMNS: usize = 16;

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

/// The numbers of a file, row after row.
struct Rows {
    width: usize,
    values: Vec<f64>,
    /// A text file's table, without its numbers.
    text: Option<Numbers>,
}

fn text_rows(path: &Path, text: &str) -> Result<Rows> {
    if text.split(['\n', '\r']).all(|line| line.trim().is_empty() || line.trim_start().starts_with('#')) {
        return Err(Error::reading(path, "the surface is empty"));
    }
    let mut table = Numbers::parse(path, text)?;
    // A file that is cut off in its last number still has full rows. Programs end every line, and keep a format.
    let last_word = |line: &str| line.split([' ', '\t', ',', ';']).rfind(|word| !word.is_empty()).map_or(0, str::len);
    let mut lengths = text.lines().rev().take(100).map(last_word).filter(|&length| length > 0);
    if text.ends_with(|c: char| c.is_ascii_digit() || c == '.')
        && lengths.next().zip(lengths.min()).is_some_and(|(last, least)| last + 1 < least)
    {
        return Err(table.error(table.rows().len() - 1, "the file is cut off in its last number"));
    }
    Ok(Rows { width: table.width, values: std::mem::take(&mut table.values), text: Some(table) })
}

fn binary_rows(path: &Path, bytes: &[u8], format: Format) -> Result<Rows> {
    let (size, values): (usize, Vec<f64>) = match format {
        Format::Music => (4, bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word).into()).collect()),
        Format::OsuHydro => (8, bytes.as_chunks().0.iter().map(|&word| f64::from_le_bytes(word)).collect()),
        _ => return Err(Error::reading(path, "it is not text, and vHLLE writes only text")),
    };
    // Only with the right length of record do the cells after the first have a four-velocity.
    let fitting = |&width: &usize| {
        values.chunks_exact(width).take(64).filter(|row| music(row, true).mismatch() < 1e-2).count() * 64
            / (values.len() / width).clamp(1, 64)
    };
    let width = if format == Format::Music {
        MUSIC_RECORDS.into_iter().rev().max_by_key(fitting).expect("there are two")
    } else {
        OSU_COLUMNS
    };
    if !bytes.len().is_multiple_of(size * width) {
        let (cells, record) = (bytes.len() / (size * width), size * width);
        return Err(Error::reading(
            path,
            format!("it is cut off in cell {}, or its cells do not have {record} bytes", cells + 1),
        ));
    }
    Ok(Rows { width, values, text: None })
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
    /// Reads a surface. osu-hydro's has no temperature, unless a comment says `T = …`, so that needs `temperature`.
    pub fn read(path: &Path, format: Option<Format>, temperature: Option<f64>) -> Result<Self> {
        if path.extension().is_some_and(|extension| extension == "unfinished") {
            return Err(Error::reading(path, "vHLLE has not finished writing it"));
        }
        let bytes = std::fs::read(path).map_err(|cause| Error::reading(path, cause))?;
        let text = std::str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.map(|text| text_rows(path, text.trim_start_matches('\u{feff}'))).transpose()?;
        let format = format.map_or_else(|| Format::detect(path, text.as_ref().map(|rows| rows.width)), Ok)?;
        let Rows { width, values, text } = text.map_or_else(|| binary_rows(path, &bytes, format), Ok)?;
        drop(bytes);
        let blame = |row: usize, flaw: String| match &text {
            Some(table) => table.error(row, flaw),
            None => Error::input(flaw).at(format!("cell {} of {}", row + 1, path.display())),
        };
        if text.is_some() {
            format.check_width(width).map_err(|flaw| blame(0, flaw))?;
        }
        let rows = || values.chunks_exact(width);
        let elements: Vec<Element> = match format {
            Format::Music => {
                // Π and n_B are each written only if they are switched on, and only a run with n_B has a μ_B.
                let has_baryons = rows().any(|row| row[14] != 0.0);
                let has_bulk = matches!(width, 30 | 34..) || (matches!(width, 29 | 33) && !has_baryons);
                rows().map(|row| music(row, has_bulk)).collect()
            }
            Format::Vhlle | Format::VhlleCartesian => rows().map(|row| vhlle(row, format != Format::Vhlle)).collect(),
            Format::OsuHydro => {
                let stated = |name: &str| {
                    let mut pairs =
                        text.iter().flat_map(|table| &table.preamble).filter_map(|line| line.split_once('='));
                    pairs
                        .find(|pair| pair.0.trim_matches(['#', ' ', '\t']).eq_ignore_ascii_case(name))
                        .and_then(|pair| number(pair.1.trim()))
                };
                let temperature = temperature.or(stated("T")).ok_or_else(|| {
                    Error::input(format!("{} does not hold its temperature", path.display()))
                        .fix("set temperature in [gas]")
                })?;
                rows().map(|row| osu_hydro(row, temperature, ["e", "p"].map(stated))).collect()
            }
        };
        drop(values);
        let is_flat = |element: &Element| [element.place[3], element.normal[3], element.velocity[3]] == [0.0; 3];
        let boost_invariant = matches!(format, Format::Music | Format::OsuHydro) && elements.iter().all(is_flat);
        if elements.iter().all(|element| element.temperature <= super::COLDEST) {
            return Err(Error::reading(path, "the surface is empty: all its cells are cold"));
        }
        Self::new(&elements, boost_invariant, blame)
    }
}
