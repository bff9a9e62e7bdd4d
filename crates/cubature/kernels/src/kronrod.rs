//! Gauss-Kronrod rules. Adding n + 1 nodes to the n of Gauss and Legendre gives a rule of degree 3n + 1.

use std::f64::consts::PI;
use std::sync::OnceLock;

/// A node x between −1 and 1, its weight, and its weights in six null rules.
///
/// The null rules give coefficients of the integrand in the polynomials that are orthonormal under the rule. They come
/// in three pairs of neighbouring degrees, from the highest down. The first is the difference from the Gauss rule, up
/// to a factor.
pub type Node = [f64; 8];

/// A Gauss-Kronrod rule.
#[derive(Clone, Copy, Debug)]
pub struct Kronrod(&'static [Node]);

impl Kronrod {
    /// The numbers of points that a rule can have.
    pub const SIZES: [usize; 6] = [15, 21, 31, 41, 51, 61];

    /// The rule with this many points, if there is one.
    pub fn new(points: usize) -> Option<Self> {
        static RULES: [OnceLock<Vec<Node>>; 6] = [const { OnceLock::new() }; 6];
        let number = Self::SIZES.iter().position(|&size| size == points)?;
        Some(Self(RULES[number].get_or_init(|| with_null_rules(&nodes_and_weights(points / 2)))))
    }

    /// The nodes in rising order.
    pub fn nodes(self) -> &'static [Node] {
        self.0
    }
}

/// Σ `coefficients[k]` Pₖ(x), and its derivative.
fn legendre_series(coefficients: &[f64], x: f64) -> (f64, f64) {
    let (mut before, mut p, mut slope, mut sums) = (0.0, 1.0, 0.0, (0.0, 0.0));
    for (k, c) in (0..).map(f64::from).zip(coefficients) {
        sums = (sums.0 + c * p, sums.1 + c * slope);
        (before, p, slope) = (p, ((2.0 * k + 1.0) * x * p - k * before) / (k + 1.0), x * slope + (k + 1.0) * p);
    }
    sums
}

/// The zero of a Legendre series that Newton's method reaches from `guess`.
fn zero(coefficients: &[f64], guess: f64) -> f64 {
    (0..12).fold(guess, |x, _| {
        let (value, slope) = legendre_series(coefficients, x);
        x - value / slope
    })
}

/// ½ ∫ Pₐ P_b P_c dx, for an even a + b + c and sides that make a triangle.
fn triple_product(degrees: [usize; 3]) -> f64 {
    let ratio = |k: usize| (1..=k).map(|j| (2 * j - 1) as f64 / j as f64).product::<f64>();
    let half = degrees.iter().sum::<usize>() / 2;
    degrees.iter().map(|degree| ratio(half - degree)).product::<f64>() / ratio(half) / (2 * half + 1) as f64
}

fn nodes_and_weights(n: usize) -> Vec<(f64, f64)> {
    let legendre: Vec<f64> = (0..=n).map(|k| f64::from(k == n)).collect();
    // The new nodes are the zeros of Stieltjes's polynomial E = Pₙ₊₁ + …, for which Pₙ E is orthogonal to degrees to n.
    let mut stieltjes: Vec<f64> = (0..=n + 1).map(|k| f64::from(k == n + 1)).collect();
    for j in (1..=n).step_by(2) {
        let known: f64 = (n - j + 2..=n + 1).step_by(2).map(|k| stieltjes[k] * triple_product([n, j, k])).sum();
        stieltjes[n - j] = -known / triple_product([n, j, n - j]);
    }
    let node = |k: usize| {
        let guess = -(PI * (k as f64 + 0.5) / (2 * n + 1) as f64).cos();
        let x = if k == n { 0.0 } else { zero(if k % 2 == 1 { &legendre } else { &stieltjes }, guess) };
        let ((p, dp), (e, de)) = (legendre_series(&legendre, x), legendre_series(&stieltjes, x));
        let gauss = if k % 2 == 1 { 2.0 / ((1.0 - x * x) * dp * dp) } else { 0.0 };
        (x, gauss + 2.0 / ((n + 1) as f64 * (p * de + dp * e)))
    };
    (0..=n).map(node).chain((0..n).rev().map(node).map(|(x, weight)| (-x, weight))).collect()
}

fn with_null_rules(rule: &[(f64, f64)]) -> Vec<Node> {
    let product = |a: &[f64], b: &[f64]| (0..rule.len()).map(|k| 0.5 * rule[k].1 * a[k] * b[k]).sum::<f64>();
    let mut polynomials = vec![vec![1.0; rule.len()]];
    for degree in 1..rule.len() {
        let mut next: Vec<f64> = rule.iter().zip(&polynomials[degree - 1]).map(|((x, _), p)| x * p).collect();
        for earlier in polynomials.iter().chain(&polynomials) {
            let overlap = product(&next, earlier);
            next.iter_mut().zip(earlier).for_each(|(p, q)| *p -= overlap * q);
        }
        let norm = product(&next, &next).sqrt();
        polynomials.push(next.iter().map(|p| p / norm).collect());
    }
    // The pairs are a seventh of the degrees apart, so that a ratio of two means the same in every rule.
    let (top, step) = (rule.len() - 1, 2 * ((rule.len() + 6) / 14));
    let node = |(k, &(x, weight)): (usize, &(f64, f64))| {
        let null = |j: usize| weight * polynomials[top - j / 2 * step - j % 2][k];
        [x, weight, null(0), null(1), null(2), null(3), null(4), null(5)]
    };
    rule.iter().enumerate().map(node).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_has_its_degree_and_its_null_rules_vanish_on_low_powers() {
        for points in Kronrod::SIZES {
            let nodes = Kronrod::new(points).unwrap().nodes();
            let sum = |column: usize, power: usize| -> f64 {
                nodes.iter().map(|node| node[column] * node[0].powi(power as i32)).sum()
            };
            for power in (0..=3 * (points / 2) + 1).step_by(2) {
                assert!((sum(1, power) - 2.0 / (power + 1) as f64).abs() < 2e-15, "x^{power} with {points} points");
            }
            assert!((2..8).all(|column| (0..8).all(|power| sum(column, power).abs() < 1e-15)));
        }
    }

    /// From QUADPACK's tables.
    #[test]
    fn the_outermost_nodes_are_the_published_ones() {
        for (points, x, weight) in [
            (15, 0.991_455_371_120_812_6, 0.022_935_322_010_529_22),
            (61, 0.999_484_410_050_490_6, 0.001_389_013_698_677_008),
        ] {
            let last = Kronrod::new(points).unwrap().nodes()[points - 1];
            assert!((last[0] - x).abs() < 3e-16 && (last[1] - weight).abs() < 3e-16, "{last:?}");
        }
    }
}
