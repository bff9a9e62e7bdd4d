//! The curvature of a slice, from the conformal variables.

use std::array::from_fn;

use crate::Real;
use crate::fields::{Derivatives, FIELD, Fields};
use crate::tensor::{Sym3, Vec3, dot, sum, sum2};

/// W vanishes at a puncture. Where it divides, it is no less than this.
const SMALLEST_W: f64 = 1e-4;

/// The quantities of the conformal metric that several equations share.
pub struct Geometry {
    /// γ̃ⁱʲ.
    pub metric_uu: Sym3,
    /// Γ̃ₖᵢⱼ.
    pub christoffel_ddd: Vec3<Sym3>,
    /// Γ̃ᵏᵢⱼ.
    pub christoffel_udd: Vec3<Sym3>,
    /// γ̃ⁱʲ Γ̃ᵏᵢⱼ, which stands for the evolved Γ̃ᵏ wherever that is not differentiated.
    pub connection: Vec3,
    /// Ãⁱⱼ as `[i][j]`.
    pub a_ud: Vec3<Vec3>,
    /// Ãⁱʲ.
    pub a_uu: Sym3,
    /// ∂ᵢW / W.
    pub d_log_w: Vec3,
}

/// Christoffel symbols of the first kind: Γₖᵢⱼ = ½ (∂ᵢγⱼₖ + ∂ⱼγᵢₖ − ∂ₖγᵢⱼ).
fn christoffel_ddd(d_metric: Vec3<Sym3>) -> Vec3<Sym3> {
    from_fn(|k| Sym3::from_fn(|i, j| 0.5 * (d_metric[i][(j, k)] + d_metric[j][(i, k)] - d_metric[k][(i, j)])))
}

impl Geometry {
    /// The geometry at a point, where det γ̃ = 1.
    pub fn new(fields: &Fields, d: &impl Derivatives) -> Self {
        let metric_uu = fields.metric.cofactors();
        let christoffel_ddd = christoffel_ddd(d.of_tensor(FIELD.metric));
        let christoffel_udd =
            from_fn(|k| Sym3::from_fn(|i, j| sum(|l| metric_uu[(k, l)] * christoffel_ddd[l][(i, j)])));
        let connection = christoffel_udd.map(|symbols| metric_uu.contract(symbols));
        let a_ud: Vec3<Vec3> = from_fn(|i| from_fn(|j| sum(|k| metric_uu[(i, k)] * fields.a[(k, j)])));
        let a_uu = Sym3::from_fn(|i, j| sum(|k| a_ud[i][k] * metric_uu[(k, j)]));
        let inverse_w = 1.0 / fields.w.max(SMALLEST_W);
        let d_log_w = d.first(FIELD.w).map(|d_w| d_w * inverse_w);
        Self { metric_uu, christoffel_ddd, christoffel_udd, connection, a_ud, a_uu, d_log_w }
    }

    /// Ãᵢⱼ Ãⁱʲ.
    pub fn a_squared(&self) -> Real {
        sum2(|i, j| self.a_ud[i][j] * self.a_ud[j][i])
    }

    /// The physical Γᵏᵢⱼ = Γ̃ᵏᵢⱼ − (δᵏᵢ ∂ⱼW + δᵏⱼ ∂ᵢW − γ̃ᵢⱼ ∂ᵏW)/W.
    pub fn physical_christoffel_udd(&self, metric: Sym3) -> Vec3<Sym3> {
        let (down, up) = (self.d_log_w, self.metric_uu.times(self.d_log_w));
        let delta = |i: usize, j: usize| f64::from(i == j);
        from_fn(|k| {
            Sym3::from_fn(|i, j| {
                self.christoffel_udd[k][(i, j)] - delta(k, i) * down[j] - delta(k, j) * down[i] + metric[(i, j)] * up[k]
            })
        })
    }

    /// D̃ᵢD̃ⱼ f = ∂ᵢ∂ⱼ f − Γ̃ᵏᵢⱼ ∂ₖf, for a scalar variable.
    fn conformal_hessian(&self, field: usize, d: &impl Derivatives) -> Sym3 {
        let (first, second) = (d.first(field), d.second(field));
        Sym3::from_fn(|i, j| second[(i, j)] - sum(|k| self.christoffel_udd[k][(i, j)] * first[k]))
    }

    /// W² DᵢDⱼα = W² D̃ᵢD̃ⱼα + W (∂ᵢW ∂ⱼα + ∂ⱼW ∂ᵢα − γ̃ᵢⱼ ∂ᵏW ∂ₖα).
    pub fn lapse_hessian(&self, Fields { w, metric, .. }: &Fields, d: &impl Derivatives) -> Sym3 {
        let (d_w, d_lapse, hessian) = (d.first(FIELD.w), d.first(FIELD.lapse), self.conformal_hessian(FIELD.lapse, d));
        let along = dot(self.metric_uu.times(d_w), d_lapse);
        Sym3::from_fn(|i, j| {
            *w * (*w * hessian[(i, j)] + d_w[i] * d_lapse[j] + d_w[j] * d_lapse[i] - metric[(i, j)] * along)
        })
    }

    /// γ̃ˡᵐ ∂ₗ∂ₘf, given ∂ₗ∂ₘf.
    pub fn flat_laplacian(&self, second: Sym3) -> Real {
        self.metric_uu.contract(second).rounded()
    }

    /// γ̃ˡᵐ ∂ₗ∂ₘγ̃ᵢⱼ, the principal part of the Ricci tensor.
    pub fn metric_laplacian(&self, d: &impl Derivatives) -> Sym3 {
        FIELD.metric.map(|field| self.flat_laplacian(d.second(field)))
    }

    /// R̃ᵢⱼ = −½ γ̃ˡᵐ ∂ₗ∂ₘγ̃ᵢⱼ + γ̃ₖ₍ᵢ ∂ⱼ₎Γ̃ᵏ + Γ̃ᵏ Γ̃₍ᵢⱼ₎ₖ + γ̃ˡᵐ (2 Γ̃ᵏₗ₍ᵢ Γ̃ⱼ₎ₖₘ + Γ̃ᵏᵢₗ Γ̃ₖⱼₘ).
    fn conformal_ricci(&self, metric: Sym3, laplacian: Sym3, d: &impl Derivatives) -> Sym3 {
        let Self { metric_uu, christoffel_ddd: ddd, christoffel_udd: udd, connection, .. } = self;
        let ddu = |i: usize, j: usize, l: usize| sum(|m| ddd[i][(j, m)] * metric_uu[(m, l)]);
        let products = Sym3::from_fn(|i, j| {
            sum2(|k, l| udd[k][(l, i)] * (ddu(j, k, l) + ddu(k, j, l))) + sum2(|k, l| udd[k][(l, j)] * ddu(i, k, l))
        });
        let d_connection = d.of_vector(FIELD.connection);
        let linear =
            |i: usize, j: usize| sum(|k| metric[(k, i)] * d_connection[k][j]) + sum(|k| connection[k] * ddd[i][(j, k)]);
        Sym3::from_fn(|i, j| products[(i, j)] + 0.5 * (linear(i, j) + linear(j, i) - laplacian[(i, j)]))
    }

    /// W² Rᵢⱼ = W² R̃ᵢⱼ + W (D̃ᵢD̃ⱼW + γ̃ᵢⱼ D̃²W) − 2 γ̃ᵢⱼ ∂ᵏW ∂ₖW, which is finite at a puncture.
    pub fn ricci(&self, &Fields { w, metric, .. }: &Fields, laplacian: Sym3, d: &impl Derivatives) -> Sym3 {
        let conformal = self.conformal_ricci(metric, laplacian, d);
        let (d_w, hessian) = (d.first(FIELD.w), self.conformal_hessian(FIELD.w, d));
        let trace = w * self.metric_uu.contract(hessian) - 2.0 * dot(self.metric_uu.times(d_w), d_w);
        Sym3::from_fn(|i, j| (w * (w * conformal[(i, j)] + hessian[(i, j)]) + metric[(i, j)] * trace).rounded())
    }
}
