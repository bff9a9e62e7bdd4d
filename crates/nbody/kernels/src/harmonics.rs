//! Solid harmonics, and the translations of the fast multipole method, in the notation of Dehnen (2014):
//!
//! ```text
//! Υₙᵐ = (−1)ᵐ rⁿ Pₙᵐ e^{imφ} / (n + m)!        Θₙᵐ = (−1)ᵐ (n − m)! Pₙᵐ e^{imφ} / rⁿ⁺¹
//! 1/|x − y| = Σ Υₙᵐ*(y) Θₙᵐ(x)                  for |y| < |x|
//! ```
//!
//! With ψ = −φ, a cell's multipoles M give ψ(x) = Σ Mₙᵐ* Θₙᵐ(x − z) outside it, and its local coefficients F give
//! ψ(x) = Σ Υₙᵐ*(z − x) Fₙᵐ inside it. Both are stored in units of the cell's radius, Mₙ/Rⁿ and FₙRⁿ, so that high
//! orders neither overflow nor vanish in `f32`.

use std::ops::{Add, Mul, Sub};

use kernel::{Float, Value};

use crate::pair::Field;
use crate::particle::{Vector, norm2, scaled};

#[derive(Clone, Copy)]
struct Complex<T>(Value<T>, Value<T>);

impl<T: Float> Complex<T> {
    fn real(x: Value<T>) -> Self {
        Self(x, Value::zero())
    }

    fn conjugate(self) -> Self {
        Self(self.0, -self.1)
    }

    fn times_i(self) -> Self {
        Self(-self.1, self.0)
    }
}

impl<T: Float> Add for Complex<T> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl<T: Float> Sub for Complex<T> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}

impl<T: Float> Mul<Value<T>> for Complex<T> {
    type Output = Self;
    fn mul(self, factor: Value<T>) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }
}

impl<T: Float> Mul for Complex<T> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        self * other.0 + self.times_i() * other.1
    }
}

/// Coefficients Cₙᵐ up to some degree. Those with m < 0 follow from Cₙ⁻ᵐ = (−1)ᵐ Cₙᵐ*.
#[derive(Clone)]
pub struct Harmonics<T>(Vec<Vec<Complex<T>>>);

impl<T: Float> Harmonics<T> {
    /// Fills the coefficients in order, showing `entry(so_far, n, m)` those that came before.
    fn build(degree: usize, entry: impl Fn(&Self, i32, i32) -> Complex<T>) -> Self {
        let mut all = Self(vec![]);
        for n in 0..=degree {
            all.0.push(vec![]);
            for m in 0..=n {
                let value = entry(&all, n as i32, m as i32);
                all.0[n].push(if m == 0 { Complex::real(value.0) } else { value });
            }
        }
        all
    }

    fn degree(&self) -> usize {
        self.0.len() - 1
    }

    /// Cₙᵐ, which is zero outside the stored range.
    fn at(&self, n: i32, m: i32) -> Complex<T> {
        let stored = usize::try_from(n).ok().and_then(|n| self.0.get(n)?.get(m.unsigned_abs() as usize));
        let value = stored.copied().unwrap_or(Complex::real(Value::zero()));
        if m < 0 { value.conjugate() * sign(m) } else { value }
    }

    /// The (degree + 1)² real numbers, degree by degree.
    pub fn words(&self) -> Vec<Value<T>> {
        self.0
            .iter()
            .flat_map(|row| std::iter::once(row[0].0).chain(row[1..].iter().flat_map(|c| [c.0, c.1])))
            .collect()
    }

    /// The inverse of [`words`](Self::words).
    pub fn from_words(words: &[Value<T>]) -> Self {
        Self::build(words.len().isqrt() - 1, |_, n, m| {
            let imaginary = (n * n + 2 * m) as usize;
            if m == 0 { Complex::real(words[imaginary]) } else { Complex(words[imaginary - 1], words[imaginary]) }
        })
    }

    /// Multiplies degree n by `first · ratioⁿ`.
    fn rescaled(&self, first: Value<T>, ratio: Value<T>) -> Self {
        Self::build(self.degree(), |_, n, m| self.at(n, m) * (first * ratio.powi(n as usize)))
    }

    /// The field at the centre of local coefficients that are stored in units of `1/inverse_radius`.
    fn field(&self, inverse_radius: Value<T>) -> Field<T> {
        let [x, y, z] = scaled([self.at(1, 1).0, self.at(1, 1).1, self.at(1, 0).0], -inverse_radius);
        [x, y, z, self.at(0, 0).0]
    }
}

/// (−1)ᵐ.
fn sign<T: Float>(m: i32) -> Value<T> {
    if m % 2 == 0 { 1.0.into() } else { (-1.0).into() }
}

/// `weight · Υₙᵐ(v)`.
fn regular<T: Float>(v @ [x, y, z]: Vector<T>, weight: Value<T>, degree: usize) -> Harmonics<T> {
    Harmonics::build(degree, |upsilon, n, m| match n {
        0 => Complex::real(weight),
        _ if m == n => upsilon.at(n - 1, n - 1) * (Complex(x, y) * Value::from(0.5 / f64::from(n))),
        _ => {
            let divisor = f64::from(n * n - m * m);
            upsilon.at(n - 1, m) * (z * (f64::from(2 * n - 1) / divisor))
                - upsilon.at(n - 2, m) * (norm2(v) * divisor.recip())
        }
    })
}

/// Rⁿ Θₙᵐ(v) times a weight, given `first` = weight/|v|, `u` = R v/|v|² and `u2` = |u|².
fn irregular<T: Float>([x, y, z]: Vector<T>, u2: Value<T>, first: Value<T>, degree: usize) -> Harmonics<T> {
    Harmonics::build(degree, |theta, n, m| {
        let odd = Value::from(f64::from(2 * n - 1));
        match n {
            0 => Complex::real(first),
            _ if m == n => theta.at(n - 1, n - 1) * (Complex(x, y) * odd),
            _ => theta.at(n - 1, m) * (z * odd) - theta.at(n - 2, m) * (u2 * f64::from((n - 1) * (n - 1) - m * m)),
        }
    })
}

/// `weight · Rⁿ Θₙᵐ(v)`.
fn scaled_irregular<T: Float>(v: Vector<T>, radius: Value<T>, weight: Value<T>, degree: usize) -> Harmonics<T> {
    let inverse = norm2(v).rsqrt();
    let ratio = radius * inverse;
    irregular(scaled(v, ratio * inverse), ratio.squared(), weight * inverse, degree)
}

/// Σ Aₖˡ* · `other(k, l)` over all k and l. The terms ±l are taken together, which halves the products.
fn contract<T: Float>(a: &Harmonics<T>, other: impl Fn(i32, i32) -> Complex<T>) -> Complex<T> {
    let mut sum = Complex::real(Value::zero());
    for k in (0..=a.degree() as i32).rev() {
        for l in 1..=k {
            let (Complex(re, im), plus, minus) = (a.at(k, l), other(k, l), other(k, -l) * sign(l));
            sum = sum + (plus + minus) * re - (plus - minus).times_i() * im;
        }
        sum = sum + other(k, 0) * a.at(k, 0).0;
    }
    sum
}

/// Cₙᵐ = Σ Aₖˡ* Bₙ₊ₖᵐ⁺ˡ: every translation that ends in local coefficients.
fn translate<T: Float>(a: &Harmonics<T>, b: &Harmonics<T>, degree: usize) -> Harmonics<T> {
    Harmonics::build(degree, |_, n, m| contract(a, |k, l| b.at(n + k, m + l)))
}

/// The multipoles of a particle at `offset` from the centre of a cell: Mₙᵐ = μ Υₙᵐ.
pub fn particle_to_multipole<T: Float>(
    offset: Vector<T>,
    mass: Value<T>,
    radius: Value<T>,
    degree: usize,
) -> Harmonics<T> {
    regular(scaled(offset, 1.0 / radius), mass, degree)
}

/// The multipoles of a child at `offset` from its parent's centre: M′ₙᵐ = Σ Υₖˡ Mₙ₋ₖᵐ⁻ˡ.
pub fn multipole_to_multipole<T: Float>(
    child: &Harmonics<T>,
    child_radius: Value<T>,
    offset: Vector<T>,
    radius: Value<T>,
) -> Harmonics<T> {
    let shift = regular(scaled(offset, 1.0 / radius), 1.0.into(), child.degree());
    let child = child.rescaled(1.0.into(), child_radius / radius);
    // Aₖˡ = (−1)ˡ Aₖ⁻ˡ* turns the convolution into a contraction.
    Harmonics::build(child.degree(), |_, n, m| contract(&child, |k, l| shift.at(n - k, m + l) * sign(l)))
}

/// The local coefficients of a sink at `separation` from a source cell: Fₙᵐ = Σ Mₖˡ* Θₙ₊ₖᵐ⁺ˡ, for n + k ≤ `order`.
pub fn multipole_to_local<T: Float>(
    source: &Harmonics<T>,
    source_radius: Value<T>,
    separation: Vector<T>,
    sink_radius: Value<T>,
    order: usize,
) -> Harmonics<T> {
    let inverse = norm2(separation).rsqrt();
    let theta = irregular(scaled(separation, inverse), 1.0.into(), 1.0.into(), order);
    translate(&source.rescaled(1.0.into(), source_radius * inverse), &theta, order)
        .rescaled(inverse, sink_radius * inverse)
}

/// The local coefficients of a sink at `separation` from a particle: Fₙᵐ = μ Θₙᵐ.
pub fn particle_to_local<T: Float>(
    mass: Value<T>,
    separation: Vector<T>,
    sink_radius: Value<T>,
    order: usize,
) -> Harmonics<T> {
    scaled_irregular(separation, sink_radius, mass, order)
}

/// A parent's local coefficients about a child's centre, from which the parent's is at `offset`: F′ₙᵐ = Σ Υₖˡ* Fₙ₊ₖᵐ⁺ˡ.
pub fn local_to_local<T: Float>(
    parent: &Harmonics<T>,
    radius: Value<T>,
    offset: Vector<T>,
    child_radius: Value<T>,
) -> Harmonics<T> {
    let shift = regular(scaled(offset, 1.0 / radius), 1.0.into(), parent.degree());
    translate(&shift, parent, parent.degree()).rescaled(1.0.into(), child_radius / radius)
}

/// The field of local coefficients at a point from which their centre is at `offset`.
pub fn local_to_particle<T: Float>(local: &Harmonics<T>, radius: Value<T>, offset: Vector<T>) -> Field<T> {
    translate(&regular(scaled(offset, 1.0 / radius), 1.0.into(), local.degree()), local, 1).field(1.0 / radius)
}

/// The field of a source cell at `separation` from its centre.
pub fn multipole_to_particle<T: Float>(source: &Harmonics<T>, radius: Value<T>, separation: Vector<T>) -> Field<T> {
    translate(source, &scaled_irregular(separation, radius, 1.0.into(), source.degree() + 1), 1).field(1.0 / radius)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vector(v: [f64; 3]) -> Vector<f64> {
        v.map(Value::from)
    }

    /// Every route from a particle to a point must converge to Newton's law as the order grows.
    #[test]
    fn all_translations_converge_to_newtons_law() {
        let (particle, child, source) = ([0.3, -0.2, 0.1], [0.2, -0.1, 0.2], [0.1, 0.1, 0.0]);
        let (sink, leaf, point) = ([2.0, 2.5, -1.5], [2.2, 2.4, -1.3], [2.3, 2.3, -1.4]);
        let from = |a: [f64; 3], b: [f64; 3]| vector([0, 1, 2].map(|k| b[k] - a[k]));
        let separation = [0, 1, 2].map(|k| particle[k] - point[k]);
        let r = separation.iter().map(|x| x * x).sum::<f64>().sqrt();
        let exact = [separation[0] / r.powi(3), separation[1] / r.powi(3), separation[2] / r.powi(3), 1.0 / r];

        for (order, bound) in [(3, 1e-3), (6, 1e-6), (12, 1e-12)] {
            let multipole = particle_to_multipole(from(child, particle), 1.0.into(), 0.2.into(), order - 1);
            let multipole = multipole_to_multipole(&multipole, 0.2.into(), from(source, child), 0.5.into());
            let local = multipole_to_local(&multipole, 0.5.into(), from(source, sink), 0.6.into(), order);
            let local = local_to_local(&local, 0.6.into(), from(leaf, sink), 0.3.into());
            let straight = particle_to_local(1.0.into(), from(particle, leaf), 0.3.into(), order);
            for field in [
                local_to_particle(&Harmonics::from_words(&local.words()), 0.3.into(), from(point, leaf)),
                local_to_particle(&straight, 0.3.into(), from(point, leaf)),
                multipole_to_particle(&multipole, 0.5.into(), from(source, point)),
            ] {
                let error = (0..4).map(|k| (field[k].constant().unwrap() - exact[k]).abs()).fold(0.0, f64::max);
                assert!(error < bound, "order {order} is off by {error}");
            }
        }
    }
}
