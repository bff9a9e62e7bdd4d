//! The tipsy format: a header with the time and four counts, then records of `f32` for gas, dark matter and stars.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use nbody_kernels::pair::Law;

use super::binary::Order;
use super::read::Part;
use super::{Conversion, Export, Family, Header, Problem, Units};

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

pub(super) fn read(bytes: &[u8], order: Order) -> Result<Part, Problem> {
    let counts = counts(bytes, order).ok_or("the tipsy header is damaged")?;
    let body: usize = counts.iter().zip(KINDS).map(|(count, (_, words, _))| 4 * words * count).sum();
    // The header is padded to 32 bytes. Some 32-bit machines leave that out, and have the first mass there.
    let is_unpadded = bytes.get(28..32).is_some_and(|word| order.float(word) >= f32::MIN_POSITIVE.into());
    let Some(header) = bytes.len().checked_sub(body).filter(|&size| size == 32 || (size == 28 && is_unpadded)) else {
        let (total, size) = (counts.iter().sum::<usize>(), bytes.len());
        return Err(
            format!("its tipsy header promises {total} particles in {} bytes, but it has {size}", body + 32).into()
        );
    };

    let mut families = vec![Family::default(); 6];
    let (mut rest, mut next_id) = (&bytes[header..], 0);
    for (count, (kind, words, softening)) in counts.into_iter().zip(KINDS) {
        let family = &mut families[kind];
        let block;
        (block, rest) = rest.split_at(4 * words * count);
        for record in block.chunks_exact(4 * words) {
            family.ids.push(next_id);
            family.masses.push(order.float(&record[..4]));
            family.positions.push(order.vector(&record[4..16]));
            family.velocities.push(order.vector(&record[16..28]));
            family.softening.push(order.float(&record[4 * softening..][..4]) * SOFTENING_PER_EPS);
            next_id += 1;
        }
    }
    let mut part = Part::new("tipsy", order.float(&bytes[..8]), Units::SCALE_FREE, families);
    (part.looks_cosmological, part.header.box_size, part.velocity_power) = (looks_cosmological(&part), Some(1.0), 1.0);
    Ok(part)
}

/// The format has no flag for it. A cosmological file fills the box from −½ to ½, its mass is Ω_m, and its time is the
/// scale factor.
fn looks_cosmological(part: &Part) -> bool {
    let positions = || part.families.iter().flat_map(|family| &family.positions);
    let spacing = (positions().count() as f64).cbrt().recip().clamp(0.05, 0.13);
    let fills =
        |k: usize, sign: f64| (0.5 - spacing..0.55).contains(&positions().map(|x| sign * x[k]).fold(0.0, f64::max));
    let mass: f64 = part.families.iter().flat_map(|family| &family.masses).sum();
    part.header.time > 0.0 && part.header.time < 1.01 && mass < 1.01 && (0..3).all(|k| fills(k, 1.0) && fills(k, -1.0))
}

/// To G = 1, and in an expanding box to a side of 1 and H₀ = √(8π/3).
pub(super) fn conversion(header: &Header) -> Conversion {
    let (length, velocity) = header.cosmology.zip(header.box_size).map_or((1.0, 1.0), |(model, side)| {
        (1.0 / side, Units::SCALE_FREE.hubble_constant() / (model.hubble_constant * side))
    });
    let (own, factors) = (Conversion::none(header), [length, header.units.g * length * velocity * velocity, velocity]);
    Conversion { scale: [0, 1, 2].map(|k| own.scale[k] / factors[k]), factors }
}

pub(super) fn write(export: &Export, path: &Path) -> Result<(), Problem> {
    let (snapshot, to) = (export.snapshot, export.conversion());
    let (from, [length, mass, velocity], softening) = (&snapshot.header, to.factors, snapshot.present_softening());
    let members = |own: usize| {
        from.types().filter(move |&(kind, _)| kind == own || (own == 1 && KINDS.iter().all(|other| other.0 != kind)))
    };
    let counts = KINDS.map(|(own, ..)| members(own).map(|(_, range)| range.len()).sum::<usize>());
    let mut out = BufWriter::new(File::create(path)?);
    out.write_all(&to.time(from).to_be_bytes())?;
    for word in [snapshot.len(), 3, counts[0], counts[1], counts[2], 0] {
        out.write_all(&(word as u32).to_be_bytes())?;
    }
    for (own, words, softening_place) in KINDS {
        for i in members(own).flat_map(|(_, range)| export.particles(range)) {
            let mut record = [0.0; 12];
            let centred = |x: f64| if from.cosmology.is_some() && x >= 0.5 { x - 1.0 } else { x };
            record[0] = snapshot.masses.at(i) * mass;
            record[1..4].copy_from_slice(&to.position(from, snapshot.positions[i]).map(centred));
            record[4..7].copy_from_slice(&snapshot.velocities[i].map(|v| v * velocity / from.scale_factor()));
            record[softening_place] = softening.at(i).max(0.0) * length / SOFTENING_PER_EPS;
            record[..words].iter().try_for_each(|&x| out.write_all(&(x as f32).to_be_bytes()))?;
        }
    }
    Ok(out.flush()?)
}
