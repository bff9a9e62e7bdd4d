//! The source S, and the zero modes of the bulk channel.
//!
//! Elastic collisions conserve the energy and the number of each species, so A annihilates those. The bulk source is
//! p²/3E without its projection on them, and Landau matching asks the same of χ. Vectors here run through the
//! components for each degree in turn.
//!
//! Each independent reaction takes one combination of these modes away. It is then *broken*: its part of p²/3E is put
//! back into the source, and χ may contain it.

use deltaf_kernels::collision::MOST_FUNCTIONS;
use faer::Mat;

use super::Channel;
use super::basis::Basis;
use super::mixture::{Component, Mixture, Sample};

/// How one component enters the zero modes.
#[derive(Clone, Copy)]
struct Moments {
    /// ∫ F.
    number: f64,
    /// The mean of E − m under F.
    mean: f64,
    /// ∫ F (E − ⟨E⟩)².
    variance: f64,
}

impl Moments {
    fn new(component: &Component) -> Self {
        let number = component.integral(|_| 1.0);
        let mean = component.integral(|sample| sample.kinetic) / number;
        Self { number, mean, variance: component.integral(|sample| (sample.kinetic - mean).powi(2)) }
    }
}

/// The zero modes, orthonormalised, and their overlaps with the basis.
struct ZeroModes {
    moments: Vec<Moments>,
    /// The norm of the energy mode E − ⟨E⟩ᵢ.
    energy_norm: f64,
    /// Each entry is an overlap with its own component's number.
    number: Vec<f64>,
    energy: Vec<f64>,
    /// The broken modes, as orthonormal combinations of the numbers and, last, the energy.
    broken: Vec<Vec<f64>>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl ZeroModes {
    /// Finds the combinations that are orthogonal to E and to all numbers that the reactions conserve.
    fn break_by(&mut self, Mixture { components, reactions, .. }: &Mixture) {
        // Which reactions are independent is decided on their whole numbers, where densities cannot blur it.
        let (mut changes, moments) = (vec![], &self.moments);
        let add_orthogonal = |vectors: &mut Vec<Vec<f64>>, mut new: Vec<f64>, least: f64| {
            for old in vectors.iter().chain(vectors.iter()) {
                let overlap = dot(&new, old);
                new.iter_mut().zip(old).for_each(|(new, old)| *new -= overlap * old);
            }
            let norm = dot(&new, &new).sqrt();
            vectors.extend((norm > least).then(|| new.iter().map(|part| part / norm).collect()));
            norm > least
        };
        for reaction in reactions {
            let change: Vec<f64> = (0..components.len()).map(|i| reaction.change(i)).collect();
            let numbers = (0..components.len()).map(|i| change[i] / (components[i].density * moments[i].number).sqrt());
            let energy: f64 =
                (0..components.len()).map(|i| change[i] * (components[i].species.mass + moments[i].mean)).sum();
            let mode = numbers.chain([-energy / self.energy_norm]).collect();
            if add_orthogonal(&mut changes, change, 1e-9) {
                add_orthogonal(&mut self.broken, mode, 0.0);
            }
        }
    }

    /// The overlaps of a combination with the basis.
    fn overlaps(&self, combination: &[f64]) -> Vec<f64> {
        let count = self.moments.len();
        (0..self.number.len())
            .map(|n| combination[n % count] * self.number[n] + combination[count] * self.energy[n])
            .collect()
    }
}

pub(super) struct Source {
    /// S.
    pub overlaps: Vec<f64>,
    modes: Option<ZeroModes>,
}

/// The vector of `factor(component) · ∫ F b function(component, sample)`.
fn overlaps(
    mixture: &Mixture,
    bases: &[Basis],
    factor: impl Fn(usize) -> f64,
    function: impl Fn(usize, &Sample) -> f64,
) -> Vec<f64> {
    let each: Vec<_> = (0..bases.len())
        .map(|i| bases[i].overlaps(&mixture.components[i], |sample| factor(i) * function(i, sample)))
        .collect();
    (0..MOST_FUNCTIONS).flat_map(|k| each.iter().map(move |overlaps| overlaps[k])).collect()
}

/// p²/3E is nearly linear in E for light particles and for heavy ones. This returns the slope of that line and what is
/// left, up to a constant, in a form that does not cancel.
fn nearly_linear(mass: f64, sample: &Sample) -> (f64, f64) {
    let energy = sample.kinetic + mass;
    if mass < 2.0 {
        (1.0 / 3.0, -mass * mass / (3.0 * energy))
    } else {
        (2.0 / 3.0, -sample.kinetic.powi(2) / (3.0 * energy))
    }
}

impl Source {
    pub fn new(mixture: &Mixture, bases: &[Basis], channel: Channel) -> Self {
        let components = &mixture.components;
        let root_density = |i: usize| components[i].density.sqrt();
        if channel == Channel::Shear {
            return Self {
                overlaps: overlaps(mixture, bases, root_density, |_, sample| sample.prefactor(channel)),
                modes: None,
            };
        }
        let moments: Vec<Moments> = components.iter().map(Moments::new).collect();
        let energy = |i: usize, sample: &Sample| sample.kinetic - moments[i].mean;
        let heat_capacity = |i: usize| components[i].density * moments[i].variance;
        let total: f64 = (0..bases.len()).map(heat_capacity).sum();

        // In each component, p²/3E = constant + (slope + tilt) (E − ⟨E⟩) + a rest that is orthogonal to both.
        let rest = |i: usize, sample: &Sample| nearly_linear(components[i].species.mass, sample).1;
        let fit = |i: usize| {
            let slope = nearly_linear(components[i].species.mass, &components[i].samples[0]).0;
            let constant = components[i].integral(|sample| rest(i, sample)) / moments[i].number;
            (
                constant,
                slope,
                components[i].integral(|sample| rest(i, sample) * energy(i, sample)) / moments[i].variance,
            )
        };
        let fits: Vec<(f64, f64, f64)> = (0..bases.len()).map(fit).collect();
        // Only the total energy is conserved, so each component keeps the excess of its slope over the mean.
        let excess = |&(_, slope, tilt): &(f64, f64, f64)| {
            (0..bases.len()).map(|j| heat_capacity(j) / total * ((slope - fits[j].1) + (tilt - fits[j].2))).sum()
        };
        let excesses: Vec<f64> = fits.iter().map(excess).collect();
        let source =
            |i: usize, sample: &Sample| rest(i, sample) - fits[i].0 + (excesses[i] - fits[i].2) * energy(i, sample);

        let mut overlaps_with_source = overlaps(mixture, bases, root_density, source);
        // p²/3E = E/3 − m²/3E, and E is never broken.
        let trace = |i: usize, sample: &Sample| {
            -components[i].species.mass.powi(2) / (3.0 * (sample.kinetic + components[i].species.mass))
        };
        let along_number =
            |i: usize| root_density(i) * components[i].integral(|sample| trace(i, sample)) / moments[i].number.sqrt();
        let along_energy =
            |i: usize| components[i].density * components[i].integral(|sample| trace(i, sample) * energy(i, sample));
        let all_energy = (0..bases.len()).map(along_energy).sum::<f64>() / total.sqrt();
        let along_modes: Vec<f64> = (0..bases.len()).map(along_number).chain([all_energy]).collect();

        let number = overlaps(mixture, bases, |i| moments[i].number.sqrt().recip(), |_, _| 1.0);
        let energy = overlaps(mixture, bases, |i| root_density(i) / total.sqrt(), energy);
        let mut modes = ZeroModes { moments, energy_norm: total.sqrt(), number, energy, broken: vec![] };
        modes.break_by(mixture);
        for mode in &modes.broken {
            let size = dot(mode, &along_modes);
            overlaps_with_source.iter_mut().zip(modes.overlaps(mode)).for_each(|(sum, overlap)| *sum += size * overlap);
        }
        Self { overlaps: overlaps_with_source, modes: Some(modes) }
    }

    /// Adds λ U Uᵀ to the lower triangle, where U holds the zero modes. That makes the matrix invertible, and changes
    /// neither ζ nor the χ that is orthogonal to them.
    pub fn pin_zero_modes(&self, matrix: &mut Mat<f64>) {
        let Some(modes @ ZeroModes { moments, number, energy, broken, .. }) = &self.modes else { return };
        let (count, broken): (usize, Vec<Vec<f64>>) =
            (moments.len(), broken.iter().map(|mode| modes.overlaps(mode)).collect());
        // λ is a typical rate, taken from degrees that every level has.
        let lambda = (2 * count..4 * count).map(|n| matrix[(n, n)]).sum::<f64>() / (2 * count) as f64;
        for column in 0..matrix.ncols() {
            let entries = matrix.col_as_slice_mut(column);
            for (sign, mode) in broken.iter().map(|mode| (-lambda, mode)).chain([(lambda, energy)]) {
                entries[column..]
                    .iter_mut()
                    .zip(&mode[column..])
                    .for_each(|(entry, part)| *entry += sign * mode[column] * part);
            }
            (column..entries.len())
                .step_by(count)
                .for_each(|row| entries[row] += lambda * number[row] * number[column]);
        }
    }

    /// The part of the zero modes that a truncated solution still has, as the constant and the slope of a line in E − m
    /// for each component.
    pub fn leftovers(&self, coefficients: &[f64], components: &[Component]) -> Vec<(f64, f64)> {
        let count = components.len();
        let Some(ZeroModes { moments, energy_norm, number, energy, broken }) = &self.modes else {
            return vec![(0.0, 0.0); count];
        };
        let own = |i: usize| coefficients.iter().zip(number).skip(i).step_by(count).map(|(c, u)| c * u).sum();
        let mut parts: Vec<f64> = (0..count).map(own).chain([dot(coefficients, energy)]).collect();
        for mode in broken {
            let size = dot(mode, &parts);
            parts.iter_mut().zip(mode).for_each(|(part, mode)| *part -= size * mode);
        }
        let slope = parts[count] / energy_norm;
        let constant =
            |i: usize| parts[i] / (components[i].density * moments[i].number).sqrt() - slope * moments[i].mean;
        (0..count).map(|i| (constant(i), slope)).collect()
    }
}
