//! Cardinal B-splines. Order 2 is the cloud in cell, and order 3 the triangular-shaped cloud.

use kernel::Value;
use kernel::math::polynomial;

/// For each of `order` nodes, its weight as a polynomial in the position f within the cell. De Boor's recurrence is
/// (p − 1) wₖᵖ = (f + p − 1 − k) wₖ₋₁ᵖ⁻¹ + (k + 1 − f) wₖᵖ⁻¹.
fn pieces(order: usize) -> Vec<Vec<f64>> {
    (2..=order).fold(vec![vec![1.0]], |lower, p| {
        let at = |k: usize, power: usize| lower.get(k).and_then(|piece| piece.get(power)).copied().unwrap_or(0.0);
        let coefficient = |k: usize, power: usize| {
            let (before, less) = (k.wrapping_sub(1), power.wrapping_sub(1));
            let rising = at(before, less) + (p - 1 - k) as f64 * at(before, power);
            let falling = (k + 1) as f64 * at(k, power) - at(k, less);
            (rising + falling) / (p - 1) as f64
        };
        (0..p).map(|k| (0..p).map(|power| coefficient(k, power)).collect()).collect()
    })
}

/// The weights of the nodes.
pub(super) fn weights(fraction: Value<f32>, order: usize) -> Vec<Value<f32>> {
    pieces(order).iter().map(|piece| polynomial(fraction, piece)).collect()
}

/// The weights, one order lower, of the differences between neighbouring nodes. Their sum is the slope.
pub(super) fn slope_weights(fraction: Value<f32>, order: usize) -> Vec<Value<f32>> {
    weights(fraction, order - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spline_has_unit_mass_its_centre_at_the_body_and_the_variance_of_its_order() {
        for order in 3..=8 {
            let weights: Vec<f64> = weights(0.25.into(), order).iter().map(|w| w.constant().unwrap()).collect();
            let centre = 0.25 + order as f64 / 2.0 - 1.0;
            let moment = |n: i32| (0..order).map(|k| weights[k] * (k as f64 - centre).powi(n)).sum::<f64>();
            for (n, expected) in [(0, 1.0), (1, 0.0), (2, order as f64 / 12.0)] {
                assert!((moment(n) - expected).abs() < 1e-6, "moment {n} of order {order} is {}", moment(n));
            }
        }
    }
}
