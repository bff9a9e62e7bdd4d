//! Sommerfeld's condition at the outer boundary: each variable is its flat value plus an outgoing wave u(r − vt)/r.

use super::gauge::Gauge;
use crate::Real;
use crate::fields::{FIELD, Fields};
use crate::tensor::{Sym3, Vec3, dot};

/// The variables of flat space.
pub fn flat() -> Fields<f64> {
    let metric = Sym3::from_fn(|i, j| if i == j { 1.0 } else { 0.0 });
    Fields { w: 1.0, metric, lapse: 1.0, ..Fields::from_fn(|_| 0.0) }
}

/// ∂ₜf = −v (xⁱ∂ᵢf + f − f∞)/r. The lapse, K̂ and W travel at the speed of the slicing, and the rest with light.
pub fn rate(field: usize, value: Real, gradient: Vec3, position: Vec3, gauge: &Gauge) -> Real {
    let is_gauge = [FIELD.lapse, FIELD.k, FIELD.w].contains(&field);
    let speed = if is_gauge { (gauge.one_plus_log + gauge.harmonic).sqrt() } else { 1.0.into() };
    -(speed / dot(position, position).sqrt()) * (dot(position, gradient) + (value - flat().to_array()[field]))
}
