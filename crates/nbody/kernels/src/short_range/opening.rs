//! When a cell's proxies are good enough.

use std::array::from_fn;

use kernel::Mask;

use super::{Cell, PROXIES, Packing, Reaches, Real};
use crate::particle::{Vector, norm2};

/// The squared distance from the origin to a box.
pub(super) fn gap2(centre: Vector<f32>, half: Vector<f32>) -> Real {
    norm2(from_fn(|k| (centre[k].abs() - half[k]).max(0.0)))
}

/// What becomes of a node.
pub(super) struct Verdict {
    pub is_in_range: Mask,
    pub is_accepted: Mask,
    /// The acceleration by which its proxies may be wrong.
    pub error: Real,
}

/// What becomes of `source` for a sink that allows it this error.
pub(super) fn judge(packing: &Packing, reaches: &Reaches, sink: Cell, source: Cell, allowed: Real) -> Verdict {
    let separation = packing.separation(sink.centre, source.centre);
    let between2 = gap2(separation, from_fn(|k| sink.half[k] + source.half[k]));
    let distance2 = gap2(from_fn(|k| separation[k] + source.to_mass[k]), sink.half);
    // Proxies may lie outside their cell's box, but no farther from its centre of mass than √3 times its rms radius.
    let is_clear = source.mass.gt(6.0 * source.third_moment * distance2.rsqrt().powi(3));
    // The first term left out is Σ m r³/d⁵. It is larger where the boxes nearly touch, and the cloud keeps it from
    // falling further beyond half the range.
    let distance2 = distance2.min(0.25);
    let error = source.third_moment * distance2.rsqrt().powi(3) / (0.8 * between2.min(0.25) + 0.2 * distance2);
    // Proxies have one softening, which is right if all particles have that one or if none is within reach.
    let is_alike = reaches.stride.equals(0) | between2.gt(sink.reach2.max(source.reach2));
    let is_apart = is_clear & between2.gt(0.0) & norm2(source.half).lt(0.25);
    let is_sealed = source.count.equals(0);
    Verdict {
        is_in_range: between2.lt(1.0) & source.mass.gt(0.0),
        is_accepted: is_sealed | (is_apart & is_alike & source.count.gt(PROXIES as i64) & error.lt(allowed)),
        error,
    }
}
