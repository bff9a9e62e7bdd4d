//! GADGET's formats 1 and 2: Fortran records with a header, positions, velocities, IDs and masses. Format 2 puts a
//! record with a label before each.

use super::binary::Order;
use super::{Family, Part, Problem, Snapshot, Units};

const HEADER_BYTES: usize = 256;
const LABEL_BYTES: usize = 8;
const TYPES: usize = 6;

/// The byte order in which `start` is that of a GADGET file.
pub(super) fn recognise(start: &[u8]) -> Option<Order> {
    Order::BOTH.into_iter().find(|order| matches!(order.count(start, 0), Some(HEADER_BYTES | LABEL_BYTES)))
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

pub(super) fn read(bytes: &[u8], order: Order) -> Result<Part, Problem> {
    let mut records = Records { bytes, offset: 0, order };
    let header = records.block(b"HEAD", "header")?;
    if header.len() != HEADER_BYTES {
        return Err(format!("its GADGET header has {} bytes, not {HEADER_BYTES}", header.len()).into());
    }
    let (integer, double) =
        (|at: usize| order.integer(&header[at..at + 4]) as usize, |at: usize| order.float(&header[at..at + 8]));
    let counts: [usize; TYPES] = std::array::from_fn(|kind| integer(4 * kind));
    let table: [f64; TYPES] = std::array::from_fn(|kind| double(24 + 8 * kind));
    let (time, files, box_size, omega_matter, hubble) =
        (double(72), integer(124), double(128), double(136), double(152));

    let total = counts.iter().sum();
    let without_table_mass = (0..TYPES).filter(|&kind| table[kind] == 0.0).map(|kind| counts[kind]).sum();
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
    let families = counts.into_iter().zip(table).map(family).collect();
    let units = Units { hubble: if hubble > 0.0 { hubble } else { 1.0 }, ..Units::physical(Units::GADGET_SCALE) };
    Ok((Snapshot { time, units, is_cosmological: box_size > 0.0 && omega_matter > 0.0 && time > 0.0, families }, files))
}
