//! The basis functions of a component, orthonormal under ∫ F b b′. In them the collision matrix is close to diagonal.

use deltaf_kernels::collision::MOST_FUNCTIONS;
use rayon::prelude::*;

use super::Channel;
use super::mixture::{Component, Mixture, Sample};

/// The polynomials qₖ = (u x + v) qₖ₋₁ + w qₖ₋₂, starting from 0 and 1, as a record of (u, v, w) for each.
pub(super) struct Basis {
    pub recurrence: [[f64; 3]; MOST_FUNCTIONS],
    channel: Channel,
}

impl Basis {
    pub fn for_each(mixture: &Mixture, channel: Channel) -> Vec<Self> {
        mixture.components.par_iter().map(|component| Self::new(component, channel)).collect()
    }

    /// Stieltjes's procedure on the component's samples.
    fn new(component: &Component, channel: Channel) -> Self {
        let samples = &component.samples;
        // The functions are carried times the root of the measure, so that integrals are dot products.
        let mut latest: Vec<f64> =
            samples.iter().map(|sample| sample.prefactor(channel) * sample.measure.sqrt()).collect();
        let (mut earlier, mut step) = (vec![0.0; samples.len()], [0.0, 1.0, 0.0]);
        let recurrence = std::array::from_fn(|k| {
            let [u, v, w] = step;
            let mut next: Vec<f64> =
                (0..samples.len()).map(|n| (u * samples[n].x + v) * latest[n] + w * earlier[n]).collect();
            let norm = next.iter().map(|b| b * b).sum::<f64>().sqrt();
            next.iter_mut().for_each(|b| *b /= norm);
            let mean: f64 = samples.iter().zip(&next).map(|(sample, b)| sample.x * b * b).sum();
            step = [1.0, -mean, if k == 0 { 0.0 } else { -norm }];
            earlier = std::mem::replace(&mut latest, next);
            [u / norm, v / norm, w / norm]
        });
        Self { recurrence, channel }
    }

    /// The functions at one momentum.
    pub fn functions(&self, sample: &Sample) -> impl Iterator<Item = f64> {
        let (x, mut earlier, mut latest) = (sample.x, 0.0, sample.prefactor(self.channel));
        self.recurrence.iter().map(move |[u, v, w]| {
            (earlier, latest) = (latest, (u * x + v) * latest + w * earlier);
            latest
        })
    }

    /// The factor of xᵏ in qₖ.
    pub fn leading(&self, k: usize) -> f64 {
        self.recurrence[1..=k].iter().fold(self.recurrence[0][1], |product, [u, ..]| product * u)
    }

    /// The recurrence of the polynomials over their leading factors, for a k above 0.
    pub fn monic_step(&self, k: usize) -> [f64; 2] {
        let [u, v, w] = self.recurrence[k];
        [v / u, if k > 1 { w / (u * self.recurrence[k - 1][0]) } else { 0.0 }]
    }

    /// ∫ F bₖ `function` for every k, without the density factor.
    pub fn overlaps(&self, component: &Component, function: impl Fn(&Sample) -> f64) -> [f64; MOST_FUNCTIONS] {
        let mut sums = [0.0; MOST_FUNCTIONS];
        for sample in &component.samples {
            let weight = sample.measure * function(sample);
            sums.iter_mut().zip(self.functions(sample)).for_each(|(sum, b)| *sum += weight * b);
        }
        sums
    }
}
