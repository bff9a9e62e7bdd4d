//! GADGET's formats 1 and 2: Fortran records with a header, positions, velocities, IDs and masses. Format 2 puts a
//! record with a label before each.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::binary::Order;
use super::read::Part;
use super::{Export, Family, Problem, Units};

const HEADER_BYTES: usize = 256;
const LABEL_BYTES: usize = 8;
const TYPES: usize = 6;

/// The number of types in a header of GADGET-4's own, shorter kind that has this many bytes.
fn short_header_types(bytes: usize) -> Option<usize> {
    (1..=16).find(|types| bytes == 24 * types + 48)
}

/// The byte order in which `start` is that of a GADGET file.
pub(super) fn recognise(start: &[u8]) -> Option<Order> {
    let fits = |bytes: usize| [HEADER_BYTES, LABEL_BYTES].contains(&bytes) || short_header_types(bytes).is_some();
    Order::BOTH.into_iter().find(|order| order.count(start, 0).is_some_and(fits))
}

struct Records<'a> {
    bytes: &'a [u8],
    offset: usize,
    order: Order,
}

impl<'a> Records<'a> {
    fn record(&mut self, what: &str) -> Result<&'a [u8], Problem> {
        let start = self.offset;
        let cut_off = || format!("it ends at byte {}, before the end of the {what}", self.bytes.len());
        let length = self.order.count(self.bytes, start).ok_or_else(cut_off)?;
        if self.order.count(self.bytes, start + 4 + length).ok_or_else(cut_off)? != length {
            return Err(format!(
                "the record of the {what}, at byte {start}, ends with another length than it starts with"
            )
            .into());
        }
        self.offset += length + 8;
        Ok(&self.bytes[start + 4..][..length])
    }

    /// The next block, which has this label in format 2.
    fn block(&mut self, label: &[u8; 4], what: &str) -> Result<&'a [u8], Problem> {
        let is_labelled = self.order.count(self.bytes, 0) == Some(LABEL_BYTES);
        while is_labelled && !self.record(what)?.starts_with(label) {
            self.record(what)?;
        }
        self.record(what)
    }

    /// The next block, cut into `count` items of `numbers` numbers. Its length tells their precision.
    fn items(
        &mut self,
        label: &[u8; 4],
        what: &str,
        count: usize,
        numbers: usize,
    ) -> Result<std::slice::ChunksExact<'a, u8>, Problem> {
        let block = if count > 0 { self.block(label, what)? } else { &[] };
        let width = [4, 8].into_iter().find(|width| block.len() == width * numbers * count);
        let width = width
            .ok_or_else(|| format!("the {what} take {} bytes, which does not fit {count} particles", block.len()))?;
        Ok(block.chunks_exact(width * numbers))
    }
}

/// What a header says, and each type's number of particles with their table mass.
fn read_header(header: &[u8], order: Order) -> Result<(Part, Vec<(usize, f64)>), Problem> {
    let integer = |at: usize, bytes: usize| order.integer(&header[at..at + bytes]);
    let double = |at: usize| order.float(&header[at..at + 8]);
    let new = |time: f64, hubble: f64| {
        let hubble = if hubble > 0.0 { hubble } else { 1.0 };
        Part::new("GADGET binary", time, Units { hubble, ..Units::physical(Units::GADGET_SCALE) }, vec![])
    };
    if header.len() == HEADER_BYTES {
        let mut part =
            new(double(72), double(152)).with_gadget_header(double(128), double(80), double(136), double(144));
        part.provenance.files = integer(124, 4).max(1) as usize;
        part.total = Some((0..TYPES).map(|kind| integer(96 + 4 * kind, 4)).sum());
        return Ok((part, (0..TYPES).map(|kind| (integer(4 * kind, 4) as usize, double(24 + 8 * kind))).collect()));
    }
    let unknown = || format!("its GADGET header has {} bytes, not {HEADER_BYTES}", header.len());
    let types = short_header_types(header.len()).ok_or_else(unknown)?;
    let rest = 24 * types;
    let mut part = new(double(rest), 0.0).with_gadget_header(double(rest + 16), double(rest + 8), 0.0, 0.0);
    part.provenance.files = integer(rest + 24, 4).max(1) as usize;
    let count = |kind: usize| integer(8 * kind, 8).min(u32::MAX.into()) as usize;
    Ok((part, (0..types).map(|kind| (count(kind), double(16 * types + 8 * kind))).collect()))
}

pub(super) fn read(bytes: &[u8], order: Order) -> Result<Part, Problem> {
    let mut records = Records { bytes, offset: 0, order };
    let (mut part, types) = read_header(records.block(b"HEAD", "header")?, order)?;
    let total = types.iter().map(|(count, _)| count).sum();
    let without_table_mass = types.iter().filter(|&&(_, mass)| mass == 0.0).map(|(count, _)| count).sum();
    let mut positions = records.items(b"POS ", "positions", total, 3)?.map(|item| order.vector(item));
    let mut velocities = records.items(b"VEL ", "velocities", total, 3)?.map(|item| order.vector(item));
    let mut ids = records.items(b"ID  ", "IDs", total, 1)?.map(|item| order.integer(item));
    let mut masses = records.items(b"MASS", "masses", without_table_mass, 1)?.map(|item| order.float(item));
    let family = |(count, mass): (usize, f64)| Family {
        ids: ids.by_ref().take(count).collect(),
        positions: positions.by_ref().take(count).collect(),
        velocities: velocities.by_ref().take(count).collect(),
        masses: if mass == 0.0 { masses.by_ref().take(count).collect() } else { vec![mass; count] },
        softening: vec![],
    };
    part.families = types.into_iter().map(family).collect();
    Ok(part)
}

/// Why format 1 cannot hold a snapshot.
pub(super) fn check(export: &Export) -> Result<(), String> {
    let (header, in_first_file) =
        (&export.snapshot.header, export.shares(0).iter().map(|share| share.len()).sum::<usize>());
    match header.types().find(|&(kind, _)| kind >= TYPES) {
        Some((kind, _)) => Err(format!("GADGET's format 1 has no type {kind}")),
        None if 12 * in_first_file > i32::MAX as usize => {
            Err(format!("{in_first_file} particles are too many for a record"))
        }
        None => Ok(()),
    }
}

/// Writes a record with `width` bytes for each of `items`.
fn record<T>(
    out: &mut impl Write,
    width: usize,
    items: impl Iterator<Item = T> + Clone,
    bytes: impl Fn(T) -> Vec<u8>,
) -> std::io::Result<()> {
    let length = ((width * items.clone().count()) as u32).to_le_bytes();
    out.write_all(&length)?;
    items.into_iter().try_for_each(|item| out.write_all(&bytes(item)))?;
    out.write_all(&length)
}

pub(super) fn write(export: &Export, file: usize, path: &Path) -> Result<(), Problem> {
    let (snapshot, to, shares) = (export.snapshot, export.conversion(), export.shares(file));
    let (from, [length, mass, _]) = (&snapshot.header, to.factors);
    let table: [f64; TYPES] =
        std::array::from_fn(|kind| snapshot.masses.shared(from.range(kind)).unwrap_or(0.0) * mass);
    let (matter, lambda) = from.cosmology.map_or((0.0, 0.0), |model| (model.omega_matter, model.omega_lambda));
    let counts =
        |counts: &mut dyn Iterator<Item = usize>| counts.flat_map(|count| (count as u32).to_le_bytes()).collect();
    let doubles = |values: &[f64]| values.iter().flat_map(|x| x.to_le_bytes()).collect();
    let side = from.box_size.unwrap_or(0.0) * length;
    let parts: [Vec<u8>; 7] = [
        counts(&mut shares[..TYPES].iter().map(|share| share.len())),
        doubles(&table),
        doubles(&[to.time(from), 1.0 / from.scale_factor() - 1.0]),
        vec![0; 8],
        counts(&mut from.counts[..TYPES].iter().copied()),
        counts(&mut [0, export.files].into_iter()),
        doubles(&[side, matter, lambda, from.units.hubble]),
    ];
    let mut header = parts.concat();
    header.resize(HEADER_BYTES, 0);

    let out = &mut BufWriter::new(File::create(path)?);
    let floats = |values: &[f64]| values.iter().flat_map(|&x| (x as f32).to_le_bytes()).collect();
    let of_types = |kinds: Vec<usize>| kinds.into_iter().flat_map(|kind| export.particles(shares[kind].clone()));
    let (all, listed) =
        (of_types((0..TYPES).collect()), of_types((0..TYPES).filter(|&kind| table[kind] == 0.0).collect()));
    let id_bytes = if (0..snapshot.len()).all(|i| snapshot.ids.at(i) <= u32::MAX.into()) { 4 } else { 8 };
    // Rounding must not put a particle on the far face of the box.
    let inside = |x: f64| if side > 0.0 && f64::from(x as f32) >= side { 0.0 } else { x };
    record(out, HEADER_BYTES, std::iter::once(header), |header| header)?;
    record(out, 12, all.clone(), |i| floats(&to.position(from, snapshot.positions[i]).map(inside)))?;
    record(out, 12, all.clone(), |i| floats(&to.gadget_velocity(from, snapshot.velocities[i])))?;
    record(out, id_bytes, all, |i| snapshot.ids.at(i).to_le_bytes()[..id_bytes].into())?;
    if listed.clone().next().is_some() {
        record(out, 4, listed, |i| floats(&[snapshot.masses.at(i) * mass]))?;
    }
    // GADGET expects the gas to have internal energies.
    if !shares[0].is_empty() {
        record(out, 4, shares[0].clone(), |_| vec![0; 4])?;
    }
    Ok(out.flush()?)
}
