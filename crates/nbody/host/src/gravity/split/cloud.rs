//! The cloud of mass whose field is the long range of a particle.
//!
//! It has unit mass and radius, and is a mixture of the profiles (1 − r²)ʲ. The transform of profile j is
//! Λ_{j+1}(k), where Λₗ(k) = (2l + 1)!! jₗ(k)/kˡ.

use std::f64::consts::PI;

/// The share of the mass in each profile.
pub struct Cloud(Vec<f64>);

/// ∫ (1 − r²)ʲ r² dr over the unit ball's radius, for j from 0 on.
fn profile_masses() -> impl Iterator<Item = f64> {
    (1..).scan(1.0 / 3.0, |mass, j| Some(std::mem::replace(mass, *mass * f64::from(2 * j) / f64::from(2 * j + 3))))
}

/// The transforms of the first `count` profiles.
pub fn profile_transforms(k: f64, count: usize) -> Vec<f64> {
    let odd_product = |l: usize| ((2 * l + 1) * (2 * l + 3)) as f64;
    if k > count as f64 {
        let rising = (0..count).scan([k.cos(), k.sin() / k], |pair, l| {
            *pair = [pair[1], odd_product(l) / (k * k) * (pair[1] - pair[0])];
            Some(pair[1])
        });
        return rising.collect();
    }
    // Above l = k the recurrence is stable only downwards. It starts where the Taylor series has no cancellation.
    let top = count + (k * k / 4.0) as usize + 1;
    let series = |l: usize| (1..20).rev().fold(1.0, |sum, n| 1.0 - sum * k * k / (2 * n * (2 * l + 2 * n + 1)) as f64);
    let mut all = vec![0.0; top + 2];
    (all[top], all[top + 1]) = (series(top), series(top + 1));
    (2..=top).rev().for_each(|l| all[l - 1] = all[l] - k * k / odd_product(l) * all[l + 1]);
    all[1..=count].into()
}

impl Cloud {
    /// The mixture with these relative masses.
    pub fn new(masses: Vec<f64>) -> Self {
        let total: f64 = masses.iter().sum();
        Self(masses.into_iter().map(|mass| mass / total).collect())
    }

    /// The Taylor polynomial of the density I₀(β√(1 − r²)), whose transform is about e^−β beyond k = β.
    pub fn kaiser_bessel(degree: usize, beta: f64) -> Self {
        let terms =
            (1..).scan(1.0, |term, j| Some(std::mem::replace(term, *term * (0.5 * beta / f64::from(j)).powi(2))));
        Self::new(terms.zip(profile_masses()).take(degree + 1).map(|(term, mass)| term * mass).collect())
    }

    /// The Fourier transform of the density.
    pub fn transform(&self, k: f64) -> f64 {
        profile_transforms(k, self.0.len()).iter().zip(&self.0).map(|(transform, share)| transform * share).sum()
    }

    /// The coefficients of a/r as a polynomial P in w = 1 − r². Poisson's equation is 3P − 2(1 − w)P′ = 4πρ.
    pub fn pull(&self) -> Vec<f64> {
        let mut pull: Vec<f64> = self.0.iter().zip(profile_masses()).map(|(share, mass)| share / mass).collect();
        for j in (0..pull.len()).rev() {
            pull[j] = (pull[j] + pull.get(j + 1).map_or(0.0, |next| 2.0 * (j + 1) as f64 * next)) / (2 * j + 3) as f64;
        }
        pull
    }

    /// −φ as a function of the radius, inside the cloud or outside it.
    pub fn depth(&self) -> impl Fn(f64) -> f64 + use<> {
        let pull = self.pull();
        move |r| {
            let w = 1.0 - r * r;
            let inside = || pull.iter().enumerate().rev().fold(0.0, |sum, (j, p)| (sum + 0.5 * p / (j + 1) as f64) * w);
            if r < 1.0 { 1.0 + inside() } else { 1.0 / r }
        }
    }

    /// The integral over space of what the cloud leaves of 1/r, which is 2π⟨r²⟩/3.
    pub fn short_range_integral(&self) -> f64 {
        (0..).zip(&self.0).map(|(j, share)| 2.0 * PI * share / f64::from(2 * j + 5)).sum()
    }
}

#[cfg(test)]
mod tests {
    use cubature::Rule;

    use super::*;

    #[test]
    fn the_transform_is_that_of_the_potential() {
        let cloud = Cloud::kaiser_bessel(30, 34.0);
        let (depth, rule) = (cloud.depth(), Rule::legendre(80));
        for k in [0.5, 3.0, 17.0, 30.9, 31.1, 60.0] {
            // What is left of 1/r has the transform 4π(1 − S)/k².
            let left: f64 = rule.on(0.0, 1.0).map(|(r, w)| w * (1.0 - r * depth(r)) * k * (k * r).sin()).sum();
            assert!((1.0 - left - cloud.transform(k)).abs() < 1e-12, "at {k}: {left}, {}", cloud.transform(k));
        }
    }
}
