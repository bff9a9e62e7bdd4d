//! The collision matrix A by adaptive cubature in four dimensions. It shares only the basis with the reduction.

use cubature::{Axis, Function, Integral, Options, integrate_batches};
use deltaf_cpu::CATALOGUE;
use deltaf_kernels::direct::{self, FUNCTIONS, GAIN_POWERS, Term};
use device::Device;
use faer::Mat;
use job::{Error, Result};

use super::Channel;
use super::basis::Basis;
use super::grid::kinetic_cut;
use super::mixture::{Mixture, Sample};
use crate::gas::Process;

/// The points of the rules, which a basis of 16 functions needs many of.
const RULE: usize = 31;

/// The most outer points of one integral. It is reached only where a tabulated cross section or a threshold makes kinks.
const MOST_POINTS: usize = 150_000;

fn failure(error: cubature::Error) -> Error {
    match error {
        cubature::Error::Device(error) => error.into(),
        other => Error::failure(other),
    }
}

/// One integral: the functions of `particles[0]` against those of `column`.
struct Part<'a> {
    process: &'a Process,
    reversed: bool,
    particles: [usize; 4],
    column: usize,
}

impl Part<'_> {
    /// Every order of the incoming particles, in both directions of a reaction, against every species that takes part.
    fn all(process: &Process) -> Vec<Part<'_>> {
        let mut parts = vec![];
        let directions = [(process.from, process.to, false), (process.to, process.from, true)];
        for &([i, j], [k, l], reversed) in &directions[..if process.from == process.to { 1 } else { 2 }] {
            let mut columns = vec![i, j, k, l];
            columns.sort_unstable();
            columns.dedup();
            for &[one, two] in &[[i, j], [j, i]][..if i == j { 1 } else { 2 }] {
                let particles = |column: usize| if column == l { [one, two, l, k] } else { [one, two, k, l] };
                parts.extend(columns.iter().map(|&column| Part {
                    process,
                    reversed,
                    particles: particles(column),
                    column,
                }));
            }
        }
        parts
    }

    fn parameters(&self, mixture: &Mixture, bases: &[Basis]) -> Vec<f64> {
        let (sigma, knots) = (&self.process.cross_section, self.process.cross_section.knots());
        let peaks = sigma.resonances.iter().map(|one| [one.mass, 0.5 * one.width, one.peak]);
        let ramps =
            knots.iter().zip(knots.iter().skip(1)).map(|(&[m0, s0], &[m1, s1])| [m0, m1 - m0, (s1 - s0) / (m1 - m0)]);
        let [one, two, three, four] = self.particles.map(|i| f64::from(i == self.column));
        let term = Term {
            particles: self.particles.map(|i| mixture.components[i].species),
            column: mixture.components[self.column].species,
            recurrence: std::array::from_fn(|k| bases[self.column].monic_step(k + 1)),
            counts: [one, two, three + four],
            reversed: f64::from(self.reversed),
            smooth: [sigma.constant + knots.first().map_or(0.0, |knot| knot[1]), sigma.over_s],
            pieces: [peaks.len() as f64, ramps.len() as f64],
        };
        term.words().into_iter().chain(peaks.chain(ramps).flatten()).collect()
    }

    /// The densities of the incoming pair, over the roots of those that the two functions have. In a reverse process,
    /// detailed balance brings in the degeneracies of the forward one.
    fn factor(&self, mixture: &Mixture) -> f64 {
        let (Process { from, to, .. }, component) = (self.process, |i: usize| &mixture.components[i]);
        let mass = |&[i, j]: &[usize; 2]| component(i).species.mass + component(j).species.mass;
        let symmetry = |&[i, j]: &[usize; 2]| 1.0 + f64::from(i == j);
        let balance = (mass(from) - mass(to)).exp() * symmetry(to) / symmetry(from);
        let roots = component(self.particles[0]).density.sqrt() * component(self.column).density.sqrt();
        component(from[0]).density / roots * component(from[1]).density * if self.reversed { balance } else { 1.0 }
    }

    fn axes(&self, mixture: &Mixture) -> [Axis; 2] {
        let [one, two] = [0, 1].map(|n| mixture.components[self.particles[n]].species);
        let (mass, sea) = (one.mass + two.mass, (-one.gap).max(0.0) + (-two.gap).max(0.0));
        let momentum = |kinetic: f64| (kinetic * (kinetic + 2.0 * mass)).sqrt();
        let equal_velocities = if mass > 0.0 { two.mass / mass } else { 0.5 };
        let sum = Axis::new(0.0, momentum(sea + kinetic_cut(FUNCTIONS))).broken_at(&[momentum(sea + 20.0)]);
        [sum, Axis::new(0.0, 1.0).broken_at(&[equal_velocities])]
    }
}

/// A, and the error of each entry. `allowed(row, column)` is the error that an entry may have.
pub(super) fn assemble(
    mixture: &Mixture,
    bases: &[Basis],
    channel: Channel,
    allowed: impl Fn(usize, usize) -> f64,
) -> Result<[Mat<f64>; 2]> {
    let count = mixture.components.len();
    let elastic: Vec<Process> = (0..count).flat_map(|i| (0..=i).map(move |j| mixture.elastic([i, j]))).collect();
    let processes = elastic.iter().filter(|process| !process.cross_section.is_zero()).chain(&mixture.reactions);
    let parts: Vec<Part> = processes.flat_map(Part::all).collect();
    let function = Function::printed(&CATALOGUE, direct::column(channel));
    let [mut values, mut errors] = [0, 1].map(|_| Mat::zeros(count * FUNCTIONS, count * FUNCTIONS));
    for part in &parts {
        let (row, density) = (part.particles[0], part.factor(mixture));
        let factor = |n: usize| density * bases[part.column].leading(n / FUNCTIONS);
        let place = |n: usize| (n % FUNCTIONS * count + row, n / FUNCTIONS * count + part.column);
        let sharing = parts.iter().filter(|other| (other.particles[0], other.column) == (row, part.column)).count();
        let absolute = (0..FUNCTIONS * FUNCTIONS)
            .map(|n| allowed(place(n).0, place(n).1) / (factor(n) * sharing as f64))
            .collect();
        let options = Options { relative: 0.0, absolute, points: RULE, most_points: MOST_POINTS, ..Options::default() };
        let mut evaluator = function.on(&mixture.device, &part.parameters(mixture, bases), RULE).map_err(failure)?;
        let first_functions = |point: &[f64], functions: &mut [f64]| {
            let sample = Sample::new(mixture.components[row].species, point[0] * (1.0 - point[1]));
            functions.iter_mut().zip(bases[row].functions(&sample)).for_each(|(place, b)| *place = b);
        };
        let integrand = |batch: cubature::Batch| evaluator.evaluate_products(batch, first_functions);
        let integral =
            integrate_batches(&part.axes(mixture), FUNCTIONS * FUNCTIONS, &options, integrand).map_err(failure)?;
        if let status @ cubature::Status::NotFinite(_) = integral.status {
            return Err(Error::failure(format!("a collision integral failed: {status}")));
        }
        for (n, (a, b)) in (0..FUNCTIONS * FUNCTIONS).map(place).enumerate() {
            for (matrix, entries) in [(&mut values, &integral.values), (&mut errors, &integral.errors)] {
                // Both halves of the matrix are integrated, and their mean is taken.
                matrix[(a, b)] += 0.5 * factor(n) * entries[n];
                matrix[(b, a)] += 0.5 * factor(n) * entries[n];
            }
        }
    }
    Ok([values, errors])
}

/// The gain term of one species with m = T = σ = g = 1 in a basis of powers, which is a benchmark for cubature:
/// G_kl = 1/16π⁴ ∫ dp₁ dp₂ dt dz p₁² p₂² f₁ f₂ v p₃ᵏ p₁ˡ. The results run through l for each k.
///
/// # Panics
/// Unless k is 1, or 2, or from 0 to 16.
pub fn gain_moments(device: &Device, k: [usize; 2], l: [usize; 2], options: &Options) -> Result<Integral> {
    assert!(GAIN_POWERS.contains(&k), "no kernel has the powers {k:?}");
    let function = Function::printed(&CATALOGUE, direct::gain_moments(k));
    let mut evaluator = function.on(device, &[], options.inner_points).map_err(failure)?;
    let powers = |point: &[f64], place: &mut [f64]| {
        place.iter_mut().zip(l[0]..).for_each(|(place, l)| *place = point[0].powi(l as i32))
    };
    let axes = [0, 1].map(|_| Axis::new(0.0, f64::INFINITY));
    let components = (k[1] - k[0] + 1) * (l[1] - l[0] + 1);
    integrate_batches(&axes, components, options, |batch| evaluator.evaluate_products(batch, powers)).map_err(failure)
}
