//! The collision matrix as integrals in four dimensions, by the method of Molnar and Damodaran.
//!
//! For a process 1 + 2 → 3 + 4, t is the cosine between p₁ and p₂, and z the cosine between particle 3 and the pair's
//! momentum P in the pair's frame:
//!
//! ```text
//! A_lk = 1/16π⁴ ∫ dp₁ dp₂ dt dz p₁² p₂² f₁ f₂ (1 + a f₃)(1 + a f₄) v σ b_l(p₁)
//!               × { b_k(p₁) + b_k(p₂) P_L(t) − b_k(p₃) P_L(p₁, P) P_L(p₃, P) − (3 → 4) }
//! ```
//!
//! L is 2 for shear and 0 for bulk. Each lane has one (p₁, p₂), and does the integrals over t and z adaptively. The
//! factor b_l(p₁) is the same all through those, and is left to the host.

use std::array::from_fn;
use std::f64::consts::PI;

use cubature_kernels::{Estimate, Inner, Integrand};
use kernel::math::exp;
use kernel::{Index, Input, Variable, for_range, when};

use crate::species::{Channel, Species};
use crate::{Real, index, reader};

/// The basis functions of each species.
pub const FUNCTIONS: usize = 16;

/// The first and last powers k of each kernel of [`gain_moments`].
pub const GAIN_POWERS: [[usize; 2]; 3] = [[1, 1], [2, 2], [0, 16]];

/// 1/16π⁴. `powi` may round differently in a build script, which would give the CPU another constant than a GPU.
const MEASURE: f64 = 1.0 / (16.0 * (PI * PI) * (PI * PI));

/// Particles 1 and 2 in the frame of the fluid. No formula here or in [`Pair`] subtracts nearly equal numbers, so no
/// root has a negative argument.
struct Incoming {
    masses: [Real; 2],
    momenta: [Real; 2],
    energies: [Real; 2],
    /// E₁E₂ − p₁p₂ − m₁m₂.
    least_excess: Real,
}

impl Incoming {
    fn new(masses @ [m1, m2]: [Real; 2], momenta @ [p1, p2]: [Real; 2]) -> Self {
        let energies @ [e1, e2] = from_fn(|n| (momenta[n].squared() + masses[n].squared()).sqrt());
        Self { masses, momenta, energies, least_excess: (p1 * m2 - p2 * m1).squared() / (e1 * e2 + p1 * p2 + m1 * m2) }
    }

    /// The pair at the cosine t = 1 − `opening`, which turns into particles of the masses `outgoing`.
    fn pair(&self, opening: Real, outgoing @ [m3, m4]: [Real; 2]) -> Pair {
        let ([m1, m2], [p1, p2], [e1, e2]) = (self.masses, self.momenta, self.energies);
        // The four-product of the momenta, less m₁m₂.
        let excess = self.least_excess + p1 * p2 * opening;
        let mass = ((m1 + m2).squared() + 2.0 * excess).sqrt();
        let above = (2.0 * excess + self.release(outgoing)).max(0.0);
        let (inverse, flux) = (1.0 / mass, (excess * (excess + 2.0 * m1 * m2)).sqrt());
        let k2 = above * (above + 4.0 * m3 * m4) * (0.5 * inverse).squared();
        let momentum = ((p1 - p2).squared() + 2.0 * p1 * p2 * (2.0 - opening)).sqrt();
        Pair {
            mass,
            momentum,
            velocity: flux / (e1 * e2),
            k2: [(flux * inverse).squared(), k2],
            drift: ((k2 + m3.squared()).sqrt() * momentum * inverse).rounded(),
            reach: (k2.sqrt() * (e1 + e2) * inverse).rounded(),
        }
    }

    /// (m₁ + m₂)² − (m₃ + m₄)².
    fn release(&self, [m3, m4]: [Real; 2]) -> Real {
        let [before, after] = [self.masses[0] + self.masses[1], m3 + m4];
        (before - after) * (before + after)
    }
}

struct Pair {
    /// √s.
    mass: Real,
    /// |P|.
    momentum: Real,
    /// Møller's velocity.
    velocity: Real,
    /// The squares of the momenta in the pair's frame, before and after.
    k2: [Real; 2],
    /// Particle 3 has the momentum `drift + reach z` along P.
    drift: Real,
    reach: Real,
}

impl Pair {
    /// The momentum of particle 3 along P, and the square of all its momentum.
    fn outgoing(&self, z: Real) -> (Real, Real) {
        let along = self.drift + self.reach * z;
        (along, along.squared() + self.k2[1] * (1.0 - z * z))
    }
}

/// The parameters of [`column()`]: one process, and the part of the braces that has one species' functions.
#[derive(Clone, Debug)]
pub struct Term<T> {
    /// Particles 1 to 4.
    pub particles: [Species<T>; 4],
    /// The species whose functions bₖ are.
    pub column: Species<T>,
    /// For each k above 0, (a, b) in qₖ = (x + a) qₖ₋₁ + b qₖ₋₂, starting from 0 and 1. The host normalises them.
    pub recurrence: [[T; 2]; FUNCTIONS - 1],
    /// How many times particles 1, 2 and 3 count. A term of particle 4 is that of 3 with the two exchanged.
    pub counts: [T; 3],
    /// 1 if σ is that of the reverse process, and else 0.
    pub reversed: T,
    /// σ is the first of these, plus the second over s, plus the peaks and the ramps.
    pub smooth: [T; 2],
    /// The numbers of peaks and of ramps. Their records follow this one: for a peak its mass, its half width and its
    /// height; for a ramp the mass at which it starts, its length and its slope.
    pub pieces: [T; 2],
}

impl<T: Copy> Term<T> {
    const WORDS: usize = 5 * 3 + 2 * (FUNCTIONS - 1) + 8;

    /// The record.
    pub fn words(&self) -> Vec<T> {
        let species = self.particles.iter().chain([&self.column]).flat_map(|species| species.words());
        let rest = self.counts.into_iter().chain([self.reversed]).chain(self.smooth).chain(self.pieces);
        species.chain(self.recurrence.into_iter().flatten()).chain(rest).collect()
    }
}

impl Term<Real> {
    fn read(parameters: Input<f64>, inner: &Inner) -> Self {
        let mut next = reader(parameters, inner.anew, Self::WORDS);
        let [one, two, three, four, column] = from_fn(|_| Species { mass: next(), gap: next(), statistics: next() });
        Self {
            particles: [one, two, three, four],
            column,
            recurrence: from_fn(|_| from_fn(|_| next())),
            counts: from_fn(|_| next()),
            reversed: next(),
            smooth: from_fn(|_| next()),
            pieces: from_fn(|_| next()),
        }
    }

    fn cross_section(&self, parameters: Input<f64>, pair: &Pair) -> Real {
        let sigma = Variable::new(self.smooth[0] + self.smooth[1] / pair.mass.squared());
        let [peaks, ramps] = self.pieces.map(index);
        let piece = |n: Index| -> [Real; 3] { from_fn(|k| parameters.get(3 * n + (Self::WORDS + k) as i64)) };
        for_range(0.into()..peaks, |n| {
            let [mass, half_width, height] = piece(n);
            sigma.increase(height / (1.0 + ((pair.mass - mass) / half_width).squared()));
        });
        for_range(peaks..peaks + ramps, |n| {
            let [start, length, slope] = piece(n);
            sigma.increase(slope * (pair.mass - start).max(0.0).min(length));
        });
        // Detailed balance. The degeneracies are left to the host.
        sigma.get() * self.reversed.gt(0.0).select(pair.k2[1] / pair.k2[0], 1.0)
    }

    /// `factor` bₖ P_L(cos θ) for every k, at a momentum whose square is `p2` and whose part `along` is p cos θ.
    fn functions(&self, channel: Channel, factor: Real, along: Real, p2: Real) -> [Real; FUNCTIONS] {
        let energy = (p2 + self.column.mass.squared()).sqrt();
        let kinetic = p2 / (energy + self.column.mass);
        let prefactor = match channel {
            Channel::Shear => (1.5 * along.squared() - 0.5 * p2) / energy,
            Channel::Bulk => self.column.bulk_prefactor(kinetic),
        };
        let (x, mut earlier, mut latest) = (self.column.argument(kinetic), Real::zero(), factor * prefactor);
        from_fn(|k| {
            if let Some([a, b]) = k.checked_sub(1).map(|step| self.recurrence[step]) {
                (earlier, latest) = (latest, (x + a) * latest + b * earlier);
            }
            latest
        })
    }
}

/// One [`Term`] for every k, without the density factors. The variables are p₁ + p₂ and p₂'s share of that, in which
/// the kink at equal velocities lies along an axis.
pub fn column(channel: Channel) -> Integrand {
    Integrand::new(format!("column_{channel:?}").to_lowercase(), 2, FUNCTIONS, move |point| {
        let term = Term::read(point.parameters, &point.inner);
        let ([one, two, three, four], sum) = (term.particles, point.x[0]);
        let momenta @ [p1, p2] = [sum * (1.0 - point.x[1]), sum * point.x[1]].map(Real::rounded);
        let (incoming, outgoing) = (Incoming::new([one.mass, two.mass], momenta), [three.mass, four.mass]);
        let [k1, k2] = from_fn(|n| momenta[n].squared() / (incoming.energies[n] + incoming.masses[n]));
        let occupations = exp(-(k1 + k2)) * one.enhancement(k1) * two.enhancement(k2);
        let measure = sum * (p1 * p2).squared() * occupations * MEASURE;
        let available = k1 + k2 + ((one.mass + two.mass) - (three.mass + four.mass));

        // 1 − t = least + (2 − least) u² removes the root at the threshold.
        let least = ((-0.5 * incoming.release(outgoing) - incoming.least_excess) / (p1 * p2)).max(0.0).min(2.0);
        point.inner.integrate([0.0.into(), 1.0.into()], |u, inner| {
            let term = Term::read(point.parameters, inner);
            let opening = least + (2.0 - least) * u * u;
            let (pair, t) = (incoming.pair(opening, outgoing), 1.0 - opening);
            let rate = measure * 2.0 * (2.0 - least) * u * pair.velocity * term.cross_section(point.parameters, &pair);
            // With the rate as a factor, the first loss is made anew here, and takes no registers in the loop inside.
            let first_loss = term.functions(channel, rate * term.counts[0], p1, p1 * p1);
            let second_loss = term.functions(channel, rate * term.counts[1], p2 * t, p2 * p2);
            let loss: [Real; FUNCTIONS] = from_fn(|k| first_loss[k] + second_loss[k]);
            let alignment = match channel {
                Channel::Shear => 1.5 * ((p1 + p2 * t) / pair.momentum.max(1e-150)).squared() - 0.5,
                Channel::Bulk => 1.0.into(),
            };
            inner.integrate([(-1.0).into(), 1.0.into()], |z, inner| {
                // A GPU has no registers left for the recurrence. Particle 3 counts only if it is of the column.
                let term = Term { recurrence: Term::read(point.parameters, inner).recurrence, column: three, ..term };
                let (along, square) = pair.outgoing(z);
                let gain = term.functions(channel, rate * term.counts[2] * alignment, along, square);
                let weight = Variable::new(1.0);
                when(!(three.statistics.equals(0.0) & four.statistics.equals(0.0)), || {
                    let k3 = square / ((square + three.mass.squared()).sqrt() + three.mass);
                    weight.set(1.0 / (three.blocking(k3.max(1e-14)) * four.blocking((available - k3).max(1e-14))));
                });
                let weight = weight.get();
                (0..FUNCTIONS).map(|k| (weight * (loss[k] - gain[k])).into()).collect()
            })
        })
    })
}

/// The benchmark 1/16π⁴ ∫ dt dz p₁² p₂² f₁ f₂ v p₃ᵏ for m = T and each power k, as a function of p₁ and p₂.
pub fn gain_moments([first, last]: [usize; 2]) -> Integrand {
    Integrand::new(format!("gain_moments_{first}_{last}"), 2, last - first + 1, move |point| {
        let (masses, whole) = ([1.0.into(); 2], [(-1.0).into(), 1.0.into()]);
        let incoming = Incoming::new(masses, [point.x[0], point.x[1]]);
        let occupations = exp(-(incoming.energies[0] + incoming.energies[1]));
        let measure = (point.x[0] * point.x[1]).squared() * occupations * MEASURE;
        point.inner.integrate(whole, |t, inner| {
            let pair = incoming.pair(1.0 - t, masses);
            let rate = measure * pair.velocity;
            inner.integrate(whole, |z, _| {
                let (_, square) = pair.outgoing(z);
                let power = |k: usize| square.powi(k / 2) * if k % 2 == 1 { rate * square.sqrt() } else { rate };
                (first..=last).map(|k| Estimate::from(power(k))).collect()
            })
        })
    })
}
