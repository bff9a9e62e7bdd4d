//! Finite differences of order p: centred derivatives, upwinded advection, and Kreiss-Oliger dissipation.

use std::array::from_fn;
use std::ops::RangeInclusive;

use kernel::{Value, arguments};

use crate::Real;
use crate::tensor::{Sym3, Vec3};

/// The order of the finite differences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order(usize);

impl Order {
    /// The orders that are compiled.
    pub const ALL: [Self; 3] = [Self(4), Self(6), Self(8)];

    /// The order `p`, if it is compiled.
    pub fn new(p: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|order| order.0 == p)
    }

    /// p.
    pub fn get(self) -> usize {
        self.0
    }

    /// How many points the widest stencils reach: one more than the centred ones.
    pub fn reach(self) -> i64 {
        self.0 as i64 / 2 + 1
    }

    /// The points along each axis from which a value is interpolated. Its second derivatives are then of order p.
    pub fn support(self) -> usize {
        self.0 + 2
    }
}

/// All weights are whole multiples of 1 over this. Summing whole multiples makes a constant's derivatives exactly zero.
const DENOMINATOR: f64 = 10_080.0;

/// The weights of point `k` in the value and the first two derivatives, at `x`, of the polynomial through `points`.
pub fn lagrange(points: RangeInclusive<i64>, k: i64, x: f64) -> [f64; 3] {
    // Dividing last keeps the weights exact where they can be.
    let (numerators, denominator) =
        points.filter(|&j| j != k).fold(([1.0, 0.0, 0.0], 1.0), |([f, df, ddf], below), j| {
            let factor = x - j as f64;
            ([f * factor, df * factor + f, ddf * factor + 2.0 * df], below * (k - j) as f64)
        });
    numerators.map(|numerator| numerator / denominator)
}

/// [`DENOMINATOR`] times the weight of point `k` in derivative `n` at 0.
fn weight(points: RangeInclusive<i64>, k: i64, n: usize) -> f64 {
    if points.contains(&k) { (DENOMINATOR * lagrange(points, k, 0.0)[n]).round() } else { 0.0 }
}

arguments! {
    /// What the differences need to know of the grid.
    pub struct Differences {
        /// 1/h.
        inverse_spacing: Value<f64>,
        /// The strength σ of the dissipation.
        dissipation: Value<f64>,
    }
}

/// The derivatives of one variable, whose value at an offset from the point is `at(offset)`.
pub struct Stencil<'a, F> {
    /// The order.
    pub order: Order,
    /// The grid.
    pub differences: &'a Differences,
    /// The variable.
    pub at: F,
}

/// Σ wₖ (fₖ − f₋ₖ).
fn odd(reach: i64, weight: impl Fn(i64) -> f64, f: impl Fn(i64) -> Real) -> Real {
    (1..=reach).map(|k| weight(k) * (f(k) - f(-k))).sum::<Real>().rounded()
}

/// w₀ f₀ + Σ wₖ (fₖ + f₋ₖ).
fn even(reach: i64, weight: impl Fn(i64) -> f64, f: impl Fn(i64) -> Real) -> Real {
    (1..=reach).fold(weight(0) * f(0), |sum, k| sum + weight(k) * (f(k) + f(-k)))
}

impl<F: Fn([i64; 3]) -> Real> Stencil<'_, F> {
    /// The variable along axis `i`.
    fn along(&self, i: usize) -> impl Fn(i64) -> Real {
        move |k| (self.at)(from_fn(|axis| if axis == i { k } else { 0 }))
    }

    fn unit(&self) -> Real {
        self.differences.inverse_spacing * (1.0 / DENOMINATOR)
    }

    fn centred_difference(&self, f: impl Fn(i64) -> Real) -> Real {
        let half = self.order.reach() - 1;
        odd(half, |k| weight(-half..=half, k, 1), f)
    }

    /// ∂ᵢf.
    pub fn first(&self) -> Vec3 {
        from_fn(|i| (self.centred_difference(self.along(i)) * self.unit()).rounded())
    }

    /// ∂ᵢ∂ⱼf. A mixed derivative is one first derivative of another.
    pub fn second(&self) -> Sym3 {
        let half = self.order.reach() - 1;
        Sym3::from_fn(|i, j| {
            // With y outermost, neighbouring rows can share the inner differences.
            let (i, j) = if i == 1 { (j, i) } else { (i, j) };
            let at = |k: i64, l: i64| (self.at)(from_fn(|axis| i64::from(axis == i) * k + i64::from(axis == j) * l));
            if i == j {
                even(half, |k| weight(-half..=half, k, 2), self.along(i))
                    * (self.unit() * self.differences.inverse_spacing)
            } else {
                self.centred_difference(|l| self.centred_difference(|k| at(k, l))) * self.unit().squared()
            }
        })
        .map(Real::rounded)
    }

    /// βⁱ∂ᵢf with stencils moved one point towards the shift, plus σ W (−1)^(p/2) (h/2)^(p+2)/h ∂ᵢ^(p+2) f.
    ///
    /// The even part of the moved stencil is a multiple of the dissipation's, so the two share one sum, and the
    /// direction of the shift enters only through its size. The factor W spares the punctures, where dissipation
    /// wears a hole's spin away (Etienne, arXiv:2404.01137).
    pub fn transport(&self, shift: Vec3, w: Real) -> Real {
        let reach = self.order.reach();
        let moved = |k: i64| weight(2 - reach..=reach, k, 1);
        let even_weight = |k: i64| 0.5 * (moved(k) + moved(-k));
        let unit_strength = DENOMINATOR / even_weight(reach).abs() / 4.0_f64.powi(reach as i32);
        let dissipation = self.differences.dissipation * unit_strength * w;
        let terms = (0..3).flat_map(|i| {
            [
                shift[i] * odd(reach, |k| 0.5 * (moved(k) - moved(-k)), self.along(i)),
                (shift[i].abs() + dissipation) * even(reach, even_weight, self.along(i)),
            ]
        });
        (terms.sum::<Real>() * self.unit()).rounded()
    }
}

/// ∂ᵢf to second order, from points that lie towards the origin. A wave that leaves the grid comes from there.
pub fn inward_gradient(at: impl Fn([i64; 3]) -> Real, position: Vec3, inverse_spacing: Real) -> Vec3 {
    from_fn(|i| {
        let is_above = position[i].gt(0.0);
        let along = |k: i64| at(from_fn(|axis| if axis == i { k } else { 0 }));
        let inward = |k: i64| is_above.select(along(-k), along(k));
        (1.5 * along(0) - 2.0 * inward(1) + 0.5 * inward(2)) * is_above.select(inverse_spacing, -inverse_spacing)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stencil<F>(order: Order, differences: &Differences, at: F) -> Stencil<'_, F> {
        Stencil { order, differences, at }
    }

    #[test]
    fn advection_uses_the_published_lopsided_stencil_on_the_side_of_the_shift() {
        let differences = Differences { inverse_spacing: 1.0.into(), dissipation: 0.0.into() };
        for sign in [1, -1] {
            let weight = |k: i64| {
                let spike = |[x, ..]: [i64; 3]| Real::from(f64::from(x == sign * k));
                let shift = [sign as f64, 0.0, 0.0].map(Real::from);
                (12.0 * stencil(Order(4), &differences, spike).transport(shift, 1.0.into()).constant().unwrap()).round()
            };
            assert_eq!([-3, -2, -1, 0, 1, 2, 3].map(weight), [0.0, 0.0, -3.0, -10.0, 18.0, -6.0, 1.0]);
        }
    }

    #[test]
    fn dissipation_damps_the_shortest_wave_at_sigma_over_h() {
        let differences = Differences { inverse_spacing: 4.0.into(), dissipation: 0.3.into() };
        for order in Order::ALL {
            let zigzag = |[_, y, _]: [i64; 3]| Real::from(if y % 2 == 0 { 1.0 } else { -1.0 });
            let rate =
                stencil(order, &differences, zigzag).transport([Real::zero(); 3], 1.0.into()).constant().unwrap();
            assert!((rate + 1.2).abs() < 1e-13, "{order:?}: {rate}");
        }
    }
}
