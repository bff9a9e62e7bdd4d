//! A fine level's Runge-Kutta stages at its edge, from the stages of the coarse step around it (arXiv:2503.09629).

/// How a time fraction `theta` into a coarse step, stage `stage` of a fine step `ratio` times as long differs from the
/// coarse step's start Y₀. The result is the weights of Yₙ − Y₀, for the three inner stages and the end.
pub(super) fn weights(theta: f64, ratio: f64, stage: usize) -> [f64; 4] {
    // RK4's cubic y(θ) − Y₀ = Σ bₙ(θ) Kₙ, as the coefficients of θ, θ² and θ³ in each bₙ.
    const CUBIC: [[f64; 3]; 4] =
        [[1.0, -1.5, 2.0 / 3.0], [0.0, 1.0, -2.0 / 3.0], [0.0, 1.0, -2.0 / 3.0], [0.0, -0.5, 2.0 / 3.0]];
    // The Jacobian times y″ is 4 (K₃ − K₂).
    const JACOBIAN: [f64; 4] = [0.0, -4.0, 4.0, 0.0];
    let [k1, k2, k3, k4] = [0, 1, 2, 3].map(|n| {
        let [a, b, c] = CUBIC[n];
        let y = theta * (a + theta * (b + theta * c));
        let first = ratio * (a + theta * (2.0 * b + 3.0 * theta * c));
        let second = ratio.powi(2) * (2.0 * b + 6.0 * theta * c);
        let slope = |sign: f64| first + second / 2.0 + ratio.powi(3) * (6.0 * c + sign * JACOBIAN[n]) / 8.0;
        y + [0.0, first / 2.0, slope(-1.0) / 2.0, slope(1.0)][stage]
    });
    // Y₁ − Y₀ = K₁/2, Y₂ − Y₀ = K₂/2, Y₃ − Y₀ = K₃, and Y₄ − Y₀ = (K₁ + 2K₂ + 2K₃ + K₄)/6.
    [2.0 * (k1 - k4), 2.0 * k2 - 4.0 * k4, k3 - 2.0 * k4, 6.0 * k4]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The start, the inner stages and the end of a step of y′ = y².
    fn stages(y: f64, step: f64) -> [f64; 5] {
        let one = y + 0.5 * step * y * y;
        let two = y + 0.5 * step * one * one;
        let three = y + step * two * two;
        [y, one, two, three, y + step / 6.0 * (y * y + 2.0 * one * one + 2.0 * two * two + three * three)]
    }

    #[test]
    fn the_stages_are_those_of_a_fine_step_to_fourth_order() {
        let error = |step: f64, theta: f64, ratio: f64| {
            let (coarse, fine) = (stages(1.0, step), stages(1.0 / (1.0 - theta * step), ratio * step));
            let rebuilt =
                |stage| (0..4).fold(1.0, |sum, n| sum + weights(theta, ratio, stage)[n] * (coarse[n + 1] - 1.0));
            (0..4).map(|stage| (rebuilt(stage) - fine[stage]).abs()).fold(0.0, f64::max)
        };
        assert!(error(0.1, 0.0, 1.0) < 1e-15);
        for theta in [0.0, 0.5] {
            let order = (error(0.01, theta, 0.5) / error(0.005, theta, 0.5)).log2();
            assert!((order - 4.0).abs() < 0.1, "{order}");
        }
    }
}
