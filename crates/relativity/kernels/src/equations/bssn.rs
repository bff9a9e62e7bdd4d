//! The BSSN and Z4c equations in vacuum. ∂₀ = ∂ₜ − βⁱ∂ᵢ: the advection is added by the caller.
//!
//! Z4c is written as in Hilditch et al. (arXiv:1212.2901), with κ₂ = 0. BSSN is what remains when Θ and κ₁ are 0.

use std::array::from_fn;

use kernel::{Value, arguments};

use super::constraints;
use super::gauge::Gauge;
use super::geometry::Geometry;
use crate::Real;
use crate::fields::{Derivatives, FIELD, Fields};
use crate::tensor::{Sym3, Vec3, dot, sum};

arguments! {
    /// The constants of the equations.
    pub struct Equations {
        /// 1 for Z4c, and 0 for BSSN.
        z4c: Value<f64>,
        /// The damping κ₁ of the constraints.
        kappa: Value<f64>,
        /// The gauge.
        gauge: Gauge,
    }
}

/// ∂₀ of every variable at the position `x`, given W² Rᵢⱼ.
pub fn rates(
    fields: &Fields,
    d: &impl Derivatives,
    geometry: &Geometry,
    ricci: Sym3,
    x: Vec3,
    Equations { z4c, kappa, gauge }: &Equations,
) -> Fields {
    let &Fields { w, metric, lapse, theta, a, .. } = fields;
    let k = fields.trace();
    let &Geometry { metric_uu, a_ud, a_uu, .. } = geometry;
    let lapse_hessian = geometry.lapse_hessian(fields, d);
    let d_shift = d.of_vector(FIELD.shift);
    let divergence = sum(|i| d_shift[i][i]);

    // The Lie derivative of a tensor density of weight −⅔, without its advection.
    let lie = |t: Sym3, i: usize, j: usize| {
        sum(|k| t[(k, i)] * d_shift[k][j]) + sum(|k| t[(k, j)] * d_shift[k][i]) - 2.0 / 3.0 * divergence * t[(i, j)]
    };

    // ∂₀Ãᵢⱼ = W² [α Rᵢⱼ − DᵢDⱼα]ᵀᶠ + α (K Ãᵢⱼ − 2 Ãᵢₖ Ãᵏⱼ) + Lie terms
    let source = Sym3::from_fn(|i, j| lapse * ricci[(i, j)] - lapse_hessian[(i, j)]).trace_free(metric, metric_uu);
    let a_rate = Sym3::from_fn(|i, j| {
        source[(i, j)] + lapse * (k * a[(i, j)] - 2.0 * sum(|l| a[(i, l)] * a_ud[l][j])) + lie(a, i, j)
    });

    // ∂₀Γ̃ⁱ = γ̃ʲᵏ ∂ⱼ∂ₖβⁱ + ⅓ γ̃ⁱʲ ∂ⱼ∂ₖβᵏ − Γ̃ʲ ∂ⱼβⁱ + ⅔ Γ̃ⁱ ∂ⱼβʲ − 2 Ãⁱʲ ∂ⱼα
    //        + 2α (Γ̃ⁱⱼₖ Ãʲᵏ − 3 Ãⁱʲ ∂ⱼW/W − ⅓ γ̃ⁱʲ ∂ⱼ(2K̂ + Θ) − κ₁ Gⁱ)
    let d_scalars: Vec3 = from_fn(|j| 2.0 * d.first(FIELD.k)[j] + d.first(FIELD.theta)[j]);
    let dd_shift = FIELD.shift.map(|field| d.second(field));
    let d_divergence: Vec3 = from_fn(|j| sum(|k| dd_shift[k][(j, k)]));
    let connection_rate: Vec3 = from_fn(|i| {
        let momentum = a_uu.contract(geometry.christoffel_udd[i])
            - 3.0 * a_uu.times(geometry.d_log_w)[i]
            - 1.0 / 3.0 * metric_uu.times(d_scalars)[i]
            - *kappa * constraints::connection(fields, geometry)[i];
        metric_uu.contract(dd_shift[i]) + 1.0 / 3.0 * metric_uu.times(d_divergence)[i]
            - dot(geometry.connection, d_shift[i])
            + 2.0 / 3.0 * divergence * geometry.connection[i]
            - 2.0 * a_uu.times(d.first(FIELD.lapse))[i]
            + 2.0 * lapse * momentum
    });

    Fields {
        // ∂₀W = ⅓ W (α K − ∂ᵢβⁱ)
        w: 1.0 / 3.0 * w * (lapse * k - divergence),
        // ∂₀γ̃ᵢⱼ = −2α Ãᵢⱼ + Lie terms
        metric: Sym3::from_fn(|i, j| lie(metric, i, j) - 2.0 * lapse * a[(i, j)]),
        // ∂₀K̂ = −D²α + α (Ãᵢⱼ Ãⁱʲ + ⅓ K² + κ₁ Θ)
        k: lapse * (geometry.a_squared() + 1.0 / 3.0 * k * k + *kappa * theta) - metric_uu.contract(lapse_hessian),
        // ∂₀Θ = α (½ H − 2κ₁ Θ)
        theta: lapse * (0.5 * *z4c * constraints::hamiltonian(fields, geometry, ricci) - 2.0 * *kappa * theta),
        a: a_rate,
        connection: connection_rate,
        lapse: gauge.lapse_rate(fields),
        shift: gauge.shift_rate(fields, x),
    }
}

/// Restores det γ̃ = 1 and γ̃ⁱʲ Ãᵢⱼ = 0, from which a step has moved the variables a little.
pub fn normalised(fields: Fields) -> Fields {
    // Newton's method for det^(−1/3), from 1. Four steps take an error of 5% below rounding.
    let third = fields.metric.determinant() * (1.0 / 3.0);
    let factor = (0..4).fold(Real::from(1.0), |y, _| y + y * (1.0 / 3.0 - third * y.powi(3)));
    let metric = fields.metric.map(|component| component * factor);
    Fields { metric, a: fields.a.trace_free(metric, metric.cofactors()), ..fields }
}
