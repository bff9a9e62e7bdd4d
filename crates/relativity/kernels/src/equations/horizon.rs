//! A surface F = r − h(θ, φ) = 0, and the light that leaves it.

use super::geometry::Geometry;
use crate::Real;
use crate::fields::Fields;
use crate::tensor::{Sym3, Vec3, sum};

/// What a horizon finder needs at one point of a surface with the unit normal sⁱ.
pub struct Element {
    /// The expansion Dᵢsⁱ + Kᵢⱼ sⁱsʲ − K of outgoing light, which vanishes on an apparent horizon.
    pub expansion: Real,
    /// The factor that makes r² times the expansion change by l(l + 1) δh with a ripple δh of high degree l.
    pub flow_weight: Real,
    /// The area for each r² of solid angle, √γ |∇F|.
    pub area: Real,
    /// Kᵢⱼ sʲ − K sᵢ, whose moment over the surface is 8π times the spin.
    pub stress: Vec3,
}

/// The element at which F has these coordinate derivatives, in the direction `radial` from the surface's centre.
pub fn element(fields: &Fields, geometry: &Geometry, radial: Vec3, gradient: Vec3, hessian: Sym3) -> Element {
    let (w, metric_uu, curvature) = (fields.w, geometry.metric_uu, fields.curvature());
    // With ~ for the conformal metric, |∇F| = W |∇̃F| and sⁱ = W s̃ⁱ.
    let length = metric_uu.between(gradient, gradient).sqrt();
    let normal_u = metric_uu.times(gradient).map(|component| component / length);
    let tangent_uu = Sym3::from_fn(|i, j| metric_uu[(i, j)] - normal_u[i] * normal_u[j]);
    let christoffel = geometry.physical_christoffel_udd(fields.metric);
    let covariant = Sym3::from_fn(|i, j| hessian[(i, j)] - sum(|k| christoffel[k][(i, j)] * gradient[k]));
    let sphere = Sym3::from_fn(|i, j| f64::from(i == j) - radial[i] * radial[j]);
    Element {
        expansion: w * tangent_uu.contract(covariant) / length - tangent_uu.contract(curvature),
        flow_weight: 2.0 * length / (w * tangent_uu.contract(sphere)),
        area: length / (w * w),
        stress: [0, 1, 2].map(|i| (curvature.times(normal_u)[i] - fields.trace() * gradient[i] / length) / w),
    }
}
