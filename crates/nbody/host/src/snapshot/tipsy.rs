//! The tipsy format: a header with the time and four counts, then records of `f32` for gas, dark matter and stars.

use nbody_kernels::pair::Law;

use super::binary::Order;
use super::{Family, Problem, Snapshot, Units};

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

pub(super) fn read(bytes: &[u8], order: Order) -> Result<Snapshot, Problem> {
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
            // Tipsy's spline has the support 2 eps.
            family.softening.push(order.float(&record[4 * softening..][..4]) * 2.0 / Law::SPLINE_SUPPORT);
            next_id += 1;
        }
    }
    let mut snapshot =
        Snapshot { time: order.float(&bytes[..8]), units: Units::SCALE_FREE, is_cosmological: false, families };
    snapshot.is_cosmological = looks_cosmological(&snapshot);
    Ok(snapshot)
}

/// The format has no flag for it. A cosmological file fills the box from −½ to ½, its mass is Ω_m, and its time is the
/// scale factor.
fn looks_cosmological(snapshot: &Snapshot) -> bool {
    let positions = || snapshot.families.iter().flat_map(|family| &family.positions);
    let fills = |k: usize, sign: f64| (0.45..0.55).contains(&positions().map(|x| sign * x[k]).fold(0.0, f64::max));
    let mass: f64 = snapshot.families.iter().flat_map(|family| &family.masses).sum();
    snapshot.time > 0.0 && snapshot.time < 1.01 && mass < 1.01 && (0..3).all(|k| fills(k, 1.0) && fills(k, -1.0))
}
