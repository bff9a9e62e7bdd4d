//! GADGET's formats 1 and 2: Fortran records with a header, positions, velocities, IDs and masses. Format 2 puts a
//! record with a label before each.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use super::binary::{Bytes, Order};
use super::feed::{Feed, Row};
use super::read::{Part, Turn};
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
    file: &'a Bytes,
    offset: usize,
    order: Order,
}

impl Records<'_> {
    /// The 32-bit count at an offset, if the file gets that far.
    fn count(&self, offset: usize) -> Result<Option<usize>, Problem> {
        Ok(self.order.count(&self.file.read(offset..offset + 4)?, 0))
    }

    /// Where the contents of the next record are.
    fn record(&mut self, what: &str) -> Result<Range<usize>, Problem> {
        let start = self.offset;
        let cut_off = || format!("it ends at byte {}, before the end of the {what}", self.file.len);
        let length = self.count(start)?.ok_or_else(cut_off)?;
        if self.count(start + 4 + length)?.ok_or_else(cut_off)? != length {
            return Err(format!(
                "the record of the {what}, at byte {start}, ends with another length than it starts with"
            )
            .into());
        }
        self.offset += length + 8;
        Ok(start + 4..start + 4 + length)
    }

    /// The next block, which has this label in format 2.
    fn block(&mut self, label: &[u8; 4], what: &str) -> Result<Range<usize>, Problem> {
        let is_labelled = self.count(0)? == Some(LABEL_BYTES);
        loop {
            let first = self.record(what)?;
            if !is_labelled {
                return Ok(first);
            }
            let contents = self.record(what)?;
            if self.file.read(first.start..first.end.min(first.start + 4))? == label {
                return Ok(contents);
            }
        }
    }

    /// Where the next block starts, and the bytes in each of its `count` items of `numbers` numbers. Its length tells
    /// their precision.
    fn items(&mut self, label: &[u8; 4], what: &str, count: usize, numbers: usize) -> Result<(usize, usize), Problem> {
        let block = if count > 0 { self.block(label, what)? } else { 0..0 };
        let width = [4, 8].into_iter().find(|width| block.len() == width * numbers * count);
        let width = width
            .ok_or_else(|| format!("the {what} take {} bytes, which does not fit {count} particles", block.len()))?;
        Ok((block.start, width * numbers))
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

pub(super) fn read(file: &Bytes, order: Order, turn: Turn) -> Result<Part, Problem> {
    let mut records = Records { file, offset: 0, order };
    let (mut part, types) = read_header(&file.read(records.block(b"HEAD", "header")?)?, order)?;
    let total = types.iter().map(|(count, _)| count).sum();
    let without_table_mass = types.iter().filter(|&&(_, mass)| mass == 0.0).map(|(count, _)| count).sum();
    let positions = records.items(b"POS ", "positions", total, 3)?;
    let velocities = records.items(b"VEL ", "velocities", total, 3)?;
    let ids = records.items(b"ID  ", "IDs", total, 1)?;
    let masses = records.items(b"MASS", "masses", without_table_mass, 1)?;
    let (mut before, mut listed) = (0, 0);
    for (count, mass) in types {
        let own = turn.rows(part.provenance.files, count);
        let after = |before: usize| before + own.start..before + own.end;
        let vectors = |(start, width)| file.records(start, width, after(before), |item| order.vector(item));
        part.families.push(Family {
            ids: file.records(ids.0, ids.1, after(before), |item| order.integer(item))?,
            positions: vectors(positions)?,
            velocities: vectors(velocities)?,
            masses: match mass {
                0.0 => file.records(masses.0, masses.1, after(listed), |item| order.float(item))?,
                _ => vec![mass; own.len()],
            },
            softening: vec![],
        });
        (before, listed) = (before + count, listed + if mass == 0.0 { count } else { 0 });
    }
    Ok(part)
}

/// Why format 1 cannot hold a snapshot.
pub(super) fn check(export: &Export) -> Result<(), String> {
    let in_first_file = export.shares(0).iter().map(|share| share.len()).sum::<usize>();
    match export.portion.kinds().find(|&kind| kind >= TYPES) {
        Some(kind) => Err(format!("GADGET's format 1 has no type {kind}")),
        None if 12 * in_first_file > i32::MAX as usize => {
            Err(format!("{in_first_file} particles are too many for a record"))
        }
        None => Ok(()),
    }
}

/// The header of one file, whose types have these table masses.
fn header(feed: &Feed, shares: &[Range<usize>], table: [f64; TYPES]) -> Vec<u8> {
    let Feed { export, from, to, .. } = feed;
    let (matter, lambda) = from.cosmology.map_or((0.0, 0.0), |model| (model.omega_matter, model.omega_lambda));
    let counts =
        |counts: &mut dyn Iterator<Item = usize>| counts.flat_map(|count| (count as u32).to_le_bytes()).collect();
    let doubles = |values: &[f64]| values.iter().flat_map(|x| x.to_le_bytes()).collect();
    let side = from.box_size.unwrap_or(0.0) * to.factors[0];
    let parts: [Vec<u8>; 7] = [
        counts(&mut shares[..TYPES].iter().map(|share| share.len())),
        doubles(&table),
        doubles(&[to.time(from), 1.0 / from.scale_factor() - 1.0]),
        vec![0; 8],
        counts(&mut export.portion.counts()[..TYPES].iter().copied()),
        counts(&mut [0, export.files].into_iter()),
        doubles(&[side, matter, lambda, from.units.hubble]),
    ];
    let mut header = parts.concat();
    header.resize(HEADER_BYTES, 0);
    header
}

pub(super) fn write(feed: &Feed, number: usize, path: &Path) -> Result<(), Problem> {
    let (Feed { from, to, .. }, shares) = (feed, feed.export.shares(number));
    let ([length, mass, _], file) = (to.factors, File::create(path)?);
    let table: [f64; TYPES] = std::array::from_fn(|kind| feed.masses[kind].unwrap_or(0.0) * mass);
    let put = |offset: usize, bytes: &[u8]| {
        (&file).seek(SeekFrom::Start(offset as u64)).and_then(|_| (&file).write_all(bytes))
    };
    // Writes the two lengths of the next record, and returns where its contents start.
    let mut end = 0;
    let mut record = |bytes: usize| {
        let (start, length) = (end + 4, (bytes as u32).to_le_bytes());
        end += bytes + 8;
        put(start - 4, &length).and_then(|()| put(start + bytes, &length)).map(|()| start)
    };
    put(record(HEADER_BYTES)?, &header(feed, &shares, table))?;
    let (all, id_bytes) = (shares.iter().map(Range::len).sum::<usize>(), if feed.has_long_ids { 8 } else { 4 });
    let listed: usize = (0..TYPES).filter(|&kind| table[kind] == 0.0).map(|kind| shares[kind].len()).sum();
    let (mut positions, mut velocities, mut ids) = (record(12 * all)?, record(12 * all)?, record(id_bytes * all)?);
    let mut masses = if listed > 0 { record(4 * listed)? } else { 0 };
    // GADGET expects the gas to have internal energies, which are left at zero.
    if !shares[0].is_empty() {
        record(4 * shares[0].len())?;
    }

    let side = from.box_size.unwrap_or(0.0) * length;
    // Rounding must not put a particle on the far face of the box.
    let inside = |x: f64| if side > 0.0 && f64::from(x as f32) >= side { 0.0 } else { x };
    let append = |offset: &mut usize, bytes: Vec<u8>| put(*offset, &bytes).map(|()| *offset += bytes.len());
    let short = |x: f64| (x as f32).to_le_bytes();
    for (kind, places) in shares.into_iter().enumerate() {
        for (_, rows) in feed.pieces(places) {
            let vectors = |vector: &dyn Fn(&Row) -> [f64; 3]| rows.iter().flat_map(vector).flat_map(short).collect();
            append(&mut positions, vectors(&|row| to.position(from, row.position).map(inside)))?;
            append(&mut velocities, vectors(&|row| to.gadget_velocity(from, row.velocity)))?;
            append(&mut ids, rows.iter().flat_map(|row| row.id.to_le_bytes().into_iter().take(id_bytes)).collect())?;
            if table[kind] == 0.0 {
                append(&mut masses, rows.iter().flat_map(|row| short(row.mass * mass)).collect())?;
            }
        }
    }
    Ok(())
}
