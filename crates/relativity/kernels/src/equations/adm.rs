//! The ADM variables and the ADM integrals.

use kernel::math::{exp, ln};

use super::geometry::Geometry;
use crate::Real;
use crate::fields::Fields;
use crate::tensor::{Vec3, dot, sum};

/// The conformal variables of `adm`, whose `metric` is γᵢⱼ and whose `a` is Kᵢⱼ. Its `w` and `k` are not read.
pub fn conformal(adm: Fields) -> Fields {
    let w = exp(-1.0 / 6.0 * ln(adm.metric.determinant()));
    let (metric, curvature) = (adm.metric.map(|component| w * w * component), adm.a.map(|component| w * w * component));
    let metric_uu = metric.cofactors();
    Fields { w, metric, k: metric_uu.contract(curvature), a: curvature.trace_free(metric, metric_uu), ..adm }
}

/// The mass and the momentum that pass through a unit of coordinate area with the normal nᵢ:
/// nᵢ (Γ̃ⁱ − 8 γ̃ⁱʲ ∂ⱼψ)/16π with ψ = W^(−1/2), and √γ nⱼ (Kʲᵢ − K δʲᵢ)/8π.
pub fn charges(fields: &Fields, geometry: &Geometry, normal: Vec3) -> (Real, Vec3) {
    const EIGHT_PI: f64 = 8.0 * std::f64::consts::PI;
    let d_psi = geometry.d_log_w.map(|d_log_w| -0.5 * d_log_w / fields.w.sqrt());
    let mass = dot(normal, geometry.connection) - 8.0 * geometry.metric_uu.between(normal, d_psi);
    let stress = |i: usize| sum(|j| normal[j] * geometry.a_ud[j][i]) - 2.0 / 3.0 * fields.trace() * normal[i];
    (mass * (0.5 / EIGHT_PI), [0, 1, 2].map(|i| stress(i) / (EIGHT_PI * fields.w.powi(3))))
}
