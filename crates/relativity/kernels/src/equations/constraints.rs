//! The constraints, which vanish for a solution of Einstein's equations.

use std::array::from_fn;

use super::geometry::Geometry;
use crate::Real;
use crate::fields::{Derivatives, FIELD, Fields};
use crate::tensor::{Sym3, Vec3, sum, sum2};

/// H = R + ⅔ K² − Ãᵢⱼ Ãⁱʲ, given W² Rᵢⱼ.
pub fn hamiltonian(fields: &Fields, geometry: &Geometry, ricci: Sym3) -> Real {
    geometry.metric_uu.contract(ricci) + 2.0 / 3.0 * fields.trace().squared() - geometry.a_squared()
}

/// Mᵢ = γ̃ʲᵏ D̃ₖÃᵢⱼ − 3 Ãʲᵢ ∂ⱼW/W − ⅔ ∂ᵢK.
pub fn momentum(fields: &Fields, d: &impl Derivatives, geometry: &Geometry) -> Vec3 {
    let Geometry { metric_uu, christoffel_udd, connection, a_ud, d_log_w, .. } = geometry;
    let d_a = d.of_tensor(FIELD.a);
    from_fn(|i| {
        let divergence = sum2(|j, k| metric_uu[(j, k)] * d_a[k][(i, j)])
            - sum2(|k, l| christoffel_udd[l][(k, i)] * a_ud[k][l])
            - fields.a.times(*connection)[i];
        divergence - 3.0 * sum(|j| a_ud[j][i] * d_log_w[j]) - 2.0 / 3.0 * d.of_trace()[i]
    })
}

/// Gⁱ = Γ̃ⁱ − γ̃ʲᵏ Γ̃ⁱⱼₖ.
pub fn connection(fields: &Fields, geometry: &Geometry) -> Vec3 {
    from_fn(|i| fields.connection[i] - geometry.connection[i])
}
