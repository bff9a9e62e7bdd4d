//! Gauss quadrature rules. A rule of n points is exact for polynomials of degree 2n − 1 times its weight function.

use faer::{Mat, Side};

/// Nodes in rising order, each with its weight.
#[derive(Clone, Debug, Default)]
pub struct Rule(pub Vec<(f64, f64)>);

impl Rule {
    /// For ∫ f(x) dx from −1 to 1.
    pub fn legendre(points: usize) -> Self {
        Self::from_recurrence(points, 2.0, |k| (0.0, k / (4.0 * k * k - 1.0).abs().sqrt()))
    }

    /// For ∫ f(x) x^α e⁻ˣ dx from 0 to ∞, where α is `halves`/2.
    pub fn laguerre(points: usize, halves: usize) -> Self {
        // Γ(α + 1), upwards from Γ(1) or Γ(1/2).
        let start = if halves.is_multiple_of(2) { 1.0 } else { std::f64::consts::PI.sqrt() };
        let total = (1..=halves).rev().step_by(2).fold(start, |gamma, n| gamma * n as f64 / 2.0);
        let alpha = halves as f64 / 2.0;
        Self::from_recurrence(points, total, |k| (2.0 * k + alpha + 1.0, (k * (k + alpha)).sqrt()))
    }

    /// For the measure of a finer rule, whose weights are 0 or more. It has fewer points if the measure has too few.
    pub fn condensed(points: usize, measure: &[(f64, f64)]) -> Self {
        let total: f64 = measure.iter().map(|(_, weight)| weight).sum();
        let support: Vec<(f64, f64)> = measure.iter().copied().filter(|&(_, weight)| weight > 0.0).collect();
        if support.len() <= 2 * points {
            return Self(support);
        }
        // Stieltjes's procedure, on the polynomials times the roots of the weights.
        let mut latest: Vec<f64> = support.iter().map(|(_, weight)| (weight / total).sqrt()).collect();
        let (mut earlier, mut b) = (vec![0.0; support.len()], 0.0);
        let step = |_| {
            let a: f64 = support.iter().zip(&latest).map(|((x, _), p)| x * p * p).sum();
            (0..support.len()).for_each(|n| earlier[n] = (support[n].0 - a) * latest[n] - b * earlier[n]);
            let coefficients = (a, std::mem::replace(&mut b, earlier.iter().map(|p| p * p).sum::<f64>().sqrt()));
            earlier.iter_mut().for_each(|p| *p /= b);
            std::mem::swap(&mut earlier, &mut latest);
            coefficients
        };
        Self::from_recurrence(points, total, step)
    }

    /// The rule of a weight with this total, whose orthonormal polynomials obey x pₖ = bₖ₊₁ pₖ₊₁ + aₖ pₖ + bₖ pₖ₋₁.
    ///
    /// The nodes are the eigenvalues of that recurrence. The weights are 1/Σ pₖ², which unlike an eigenvector's
    /// component has all its digits however small it is.
    fn from_recurrence(points: usize, total: f64, mut coefficients: impl FnMut(f64) -> (f64, f64)) -> Self {
        let (a, b): (Vec<f64>, Vec<f64>) = (0..points).map(|k| coefficients(k as f64)).unzip();
        let jacobi = Mat::from_fn(points, points, |i, j| if i == j { a[i] } else { b[i] * f64::from(i == j + 1) });
        let weight = |x: f64| {
            let (mut before, mut p, mut squares) = (0.0, 1.0, 1.0);
            for k in 1..points {
                (before, p) = (p, ((x - a[k - 1]) * p - b[k - 1] * before) / b[k]);
                squares += p * p;
            }
            total / squares
        };
        let nodes = jacobi.self_adjoint_eigenvalues(Side::Lower).expect("a Jacobi matrix has simple eigenvalues");
        Self(nodes.into_iter().map(|x| (x, weight(x))).collect())
    }

    /// A rule on −1..1, moved to `start..end`.
    pub fn on(&self, start: f64, end: f64) -> impl Iterator<Item = (f64, f64)> + '_ {
        let half = 0.5 * (end - start);
        self.0.iter().map(move |&(x, weight)| (start + half * (x + 1.0), half * weight))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn legendre_integrates_its_highest_power_exactly() {
        for points in [1, 2, 7, 40, 150] {
            let degree = 2 * points - 1;
            let sum: f64 = Rule::legendre(points as usize).on(0.0, 1.0).map(|(x, w)| w * x.powi(degree)).sum();
            assert!((sum * f64::from(degree + 1) - 1.0).abs() < 1e-11, "{points} points: {sum}");
        }
    }

    #[test]
    fn a_condensed_rule_has_the_moments_of_its_measure() {
        let fine: Vec<_> = Rule::legendre(200).on(0.0, 1.0).map(|(x, w)| (x, w / (1e-3 + (x - 0.3).powi(2)))).collect();
        let moment = |rule: &[(f64, f64)], power: i32| rule.iter().map(|(x, w)| w * x.powi(power)).sum::<f64>();
        let condensed = Rule::condensed(12, &fine);
        assert!((0..24).all(|power| (moment(&condensed.0, power) / moment(&fine, power) - 1.0).abs() < 1e-12));
    }

    #[test]
    fn laguerre_gives_the_gamma_function() {
        let moment = |halves: usize, power: i32| {
            Rule::laguerre(20, halves).0.iter().map(|(x, w)| w * x.powi(power)).sum::<f64>()
        };
        let factorial = (1..=31).map(f64::from).product::<f64>();
        assert!((moment(2, 30) / factorial - 1.0).abs() < 1e-12);
        assert!((moment(1, 2) - 15.0 / 8.0 * std::f64::consts::PI.sqrt()).abs() < 1e-13);
    }
}
