//! The tipsy format: a header with the time and four counts, then records of `f32` for gas, dark matter and stars.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use cluster::Cluster;
use nbody_kernels::pair::Law;

use super::binary::{Bytes, Order};
use super::feed::Feed;
use super::read::{Part, Turn};
use super::{Conversion, Family, Header, Problem, Units};

/// Tipsy's spline has the support 2 eps, so this turns eps into a Plummer-equivalent length.
const SOFTENING_PER_EPS: f64 = 2.0 / Law::SPLINE_SUPPORT;

/// For gas, dark matter and stars: the GADGET type, the numbers in a record, and the place of the softening in it.
const KINDS: [(usize, usize, usize); 3] = [(0, 12, 9), (1, 9, 7), (4, 11, 9)];

fn counts(header: &[u8], order: Order) -> Option<[usize; 3]> {
    let [total, dimensions, gas, dark, stars] = [8, 12, 16, 20, 24].map(|offset| order.count(header, offset));
    (dimensions? == 3 && total? == gas? + dark? + stars?).then_some([gas?, dark?, stars?])
}

/// The byte order in which `header` is that of a tipsy file.
pub(super) fn recognise(header: &[u8]) -> Option<Order> {
    Order::BOTH.into_iter().find(|&order| counts(header, order).is_some())
}

pub(super) fn read(file: &Bytes, order: Order, turn: Turn) -> Result<Part, Problem> {
    let bytes = &file.read(0..32)?;
    let counts = counts(bytes, order).ok_or("the tipsy header is damaged")?;
    let body: usize = counts.iter().zip(KINDS).map(|(count, (_, words, _))| 4 * words * count).sum();
    // The header is padded to 32 bytes. Some 32-bit machines leave that out, and have the first mass there.
    let is_unpadded = bytes.get(28..32).is_some_and(|word| order.float(word) >= f32::MIN_POSITIVE.into());
    let Some(header) = file.len.checked_sub(body).filter(|&size| size == 32 || (size == 28 && is_unpadded)) else {
        let (total, size) = (counts.iter().sum::<usize>(), file.len);
        return Err(
            format!("its tipsy header promises {total} particles in {} bytes, but it has {size}", body + 32).into()
        );
    };

    let mut families = vec![Family::default(); 6];
    let (mut start, mut first_id) = (header, 0);
    for (count, (kind, words, softening)) in counts.into_iter().zip(KINDS) {
        let (width, rows) = (4 * words, turn.rows(1, count));
        let softening = |record: &[u8]| order.float(&record[4 * softening..][..4]) * SOFTENING_PER_EPS;
        families[kind] = Family {
            ids: rows.clone().map(|row| (first_id + row) as u64).collect(),
            masses: file.records(start, width, rows.clone(), |record| order.float(&record[..4]))?,
            positions: file.records(start, width, rows.clone(), |record| order.vector(&record[4..16]))?,
            velocities: file.records(start, width, rows.clone(), |record| order.vector(&record[16..28]))?,
            softening: file.records(start, width, rows, softening)?,
        };
        (start, first_id) = (start + width * count, first_id + count);
    }
    let mut part = Part::new("tipsy", order.float(&bytes[..8]), Units::SCALE_FREE, families);
    let is_scale_factor = part.header.time > 0.0 && part.header.time < 1.01;
    (part.may_fill_a_box, part.header.box_size, part.velocity_power) = (is_scale_factor, Some(1.0), 1.0);
    Ok(part)
}

/// The format has no flag for a cosmological file. Such a one fills the box from −½ to ½, and its mass is Ω_m.
pub(super) fn fills_its_box(cluster: &Cluster, families: &[Family]) -> bool {
    let positions = || families.iter().flat_map(|family| &family.positions);
    let [count, mass] =
        cluster.sum([positions().count() as f64, families.iter().flat_map(|family| &family.masses).sum()]);
    let spacing = count.cbrt().recip().clamp(0.05, 0.13);
    let fills = |k: usize, sign: f64| {
        let farthest = cluster.gather(positions().map(|x| sign * x[k]).fold(0.0, f64::max));
        (0.5 - spacing..0.55).contains(&farthest.into_iter().fold(0.0, f64::max))
    };
    mass < 1.01 && (0..3).all(|k| fills(k, 1.0) && fills(k, -1.0))
}

/// To G = 1, and in an expanding box to a side of 1 and H₀ = √(8π/3).
pub(super) fn conversion(header: &Header) -> Conversion {
    let (length, velocity) = header.cosmology.zip(header.box_size).map_or((1.0, 1.0), |(model, side)| {
        (1.0 / side, Units::SCALE_FREE.hubble_constant() / (model.hubble_constant * side))
    });
    let (own, factors) = (Conversion::none(header), [length, header.units.g * length * velocity * velocity, velocity]);
    Conversion { scale: [0, 1, 2].map(|k| own.scale[k] / factors[k]), factors }
}

pub(super) fn write(feed: &Feed, path: &Path) -> Result<(), Problem> {
    let (Feed { from, to, .. }, portion) = (feed, &feed.export.portion);
    let [length, mass, velocity] = to.factors;
    let members = |own: usize| {
        portion.kinds().filter(move |&kind| kind == own || (own == 1 && KINDS.iter().all(|other| other.0 != kind)))
    };
    let counts = KINDS.map(|(own, ..)| members(own).map(|kind| portion.counts()[kind]).sum::<usize>());
    let mut out = BufWriter::new(File::create(path)?);
    out.write_all(&to.time(from).to_be_bytes())?;
    for word in [portion.total(), 3, counts[0], counts[1], counts[2], 0] {
        out.write_all(&(word as u32).to_be_bytes())?;
    }
    for (own, words, softening_place) in KINDS {
        let rows =
            |kind: usize| feed.pieces(portion.range(kind)).flat_map(|(_, rows)| rows).map(move |row| (kind, row));
        for (kind, row) in members(own).flat_map(rows) {
            let mut record = [0.0; 12];
            let centred = |x: f64| if from.cosmology.is_some() && x >= 0.5 { x - 1.0 } else { x };
            record[0] = row.mass * mass;
            record[1..4].copy_from_slice(&to.position(from, row.position).map(centred));
            record[4..7].copy_from_slice(&row.velocity.map(|v| v * velocity / from.scale_factor()));
            record[softening_place] = row.softening.min(portion.own.cap(kind)).max(0.0) * length / SOFTENING_PER_EPS;
            record[..words].iter().try_for_each(|&x| out.write_all(&(x as f32).to_be_bytes()))?;
        }
    }
    Ok(out.flush()?)
}
