//! The Weyl scalar ψ₄, which far from the source is ḧ₊ − i ḧₓ.

use std::array::from_fn;

use super::geometry::Geometry;
use crate::Real;
use crate::fields::{Derivatives, FIELD, Fields};
use crate::tensor::{Sym3, Vec3, cross, sum};

/// The directions of r, θ and φ at `x`, made orthonormal in `metric` in the order φ, r, θ. `x` is off the z axis.
fn triad(metric: Sym3, x: Vec3) -> [Vec3; 3] {
    let unit = |v: Vec3| v.map(|component| component / metric.between(v, v).sqrt());
    let across = |v: Vec3, e: Vec3| from_fn(|i| v[i] - metric.between(v, e) * e[i]);
    let phi = unit([-x[1], x[0], Real::zero()]);
    let r = unit(across(x, phi));
    [r, unit(across(across(cross(phi, x), phi), r)), phi]
}

/// W² DₖKᵢⱼ as `[k][(i, j)]`.
fn curvature_gradient(fields: &Fields, d: &impl Derivatives, geometry: &Geometry) -> Vec3<Sym3> {
    let (curvature, christoffel) = (fields.curvature(), geometry.physical_christoffel_udd(fields.metric));
    let (d_a, d_metric, d_trace) = (d.of_tensor(FIELD.a), d.of_tensor(FIELD.metric), d.of_trace());
    from_fn(|k| {
        Sym3::from_fn(|i, j| {
            d_a[k][(i, j)] + 1.0 / 3.0 * (d_metric[k][(i, j)] * fields.trace() + fields.metric[(i, j)] * d_trace[k])
                - 2.0 * geometry.d_log_w[k] * curvature[(i, j)]
                - sum(|l| christoffel[l][(k, i)] * curvature[(l, j)] + christoffel[l][(k, j)] * curvature[(i, l)])
        })
    })
}

/// The real and imaginary parts of ψ₄ = −[Eᵢⱼ − rᵏ (DₖKᵢⱼ − DᵢKⱼₖ)] m̄ⁱ m̄ʲ, with m̄ = (θ − iφ)/√2 and the electric
/// part Eᵢⱼ = Rᵢⱼ + K Kᵢⱼ − Kᵢₖ Kᵏⱼ. `ricci` is W² Rᵢⱼ.
pub fn psi4(fields: &Fields, d: &impl Derivatives, geometry: &Geometry, ricci: Sym3, x: Vec3) -> [Real; 2] {
    // These have unit length in the conformal metric. The physical vectors are W times as long.
    let [r, theta, phi] = triad(fields.metric, x);
    let (curvature, gradient) = (fields.curvature(), curvature_gradient(fields, d, geometry));
    let row = |i: usize| from_fn(|j| curvature[(i, j)]);
    let outgoing = Sym3::from_fn(|i, j| {
        let electric = ricci[(i, j)] + fields.trace() * curvature[(i, j)] - geometry.metric_uu.between(row(i), row(j));
        let curl = |k: usize| gradient[k][(i, j)] - 0.5 * (gradient[i][(j, k)] + gradient[j][(i, k)]);
        electric - fields.w * sum(|k| r[k] * curl(k))
    });
    [0.5 * (outgoing.between(phi, phi) - outgoing.between(theta, theta)), outgoing.between(theta, phi)]
}
