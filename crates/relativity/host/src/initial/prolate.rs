//! Poisson's equation in the prolate spheroidal coordinates of Ansorg, Brügmann and Tichy (gr-qc/0404056), whose foci
//! are the punctures: x = b cosh X cos R along their axis, and b sinh X sin R away from it, at the angle φ.
//!
//! With t = tanh(X/2), all space is 0 ≤ t < 1, and u is (1 − t) times a polynomial in t and R, for each Fourier mode in
//! φ. The Laplacian separates, so its Galerkin form on Gauss points is inverted exactly, by two small eigenproblems.

use std::array::from_fn;
use std::f64::consts::{PI, SQRT_2, TAU};

use cubature::Rule;
use faer::{Mat, MatRef, Side};
use relativity_kernels::stencil::lagrange;

use crate::vector::{self, Vector, distance, dot, minus, scaled};

/// A solution is tabulated at this many points for each Gauss point, along t and R.
const OVERSAMPLING: usize = 3;

/// The table is interpolated through this many points on each side.
const REACH: i64 = 3;

/// Lagrange's polynomials through Gauss points.
struct Nodes {
    points: Vec<f64>,
    weights: Vec<f64>,
    barycentric: Vec<f64>,
}

impl Nodes {
    fn new(count: usize, end: f64) -> Self {
        let (points, weights): (Vec<f64>, Vec<f64>) = Rule::legendre(count).on(0.0, end).unzip();
        let barycentric =
            (0..count).map(|j| (-1.0_f64).powi(j as i32) * (points[j] * (end - points[j]) * weights[j]).sqrt());
        Self { barycentric: barycentric.collect(), points, weights }
    }

    /// The derivative of each polynomial, at each point.
    fn derivative(&self) -> Mat<f64> {
        let n = self.points.len();
        let slope = |i: usize, j: usize| self.barycentric[j] / self.barycentric[i] / (self.points[i] - self.points[j]);
        Mat::from_fn(n, n, |i, j| {
            if i == j { -(0..n).filter(|&k| k != i).map(|k| slope(i, k)).sum::<f64>() } else { slope(i, j) }
        })
    }

    /// The value of each polynomial at the points of a table, which are evenly spaced in an angle.
    fn to_table(&self, end: f64) -> Mat<f64> {
        let (n, rows) = (self.points.len(), OVERSAMPLING * self.points.len());
        let mut values = Mat::from_fn(rows + 2 * REACH as usize, n, |row, j| {
            let angle = PI * (row as f64 - REACH as f64 + 0.5) / rows as f64;
            self.barycentric[j] / (0.5 * end * (1.0 - angle.cos()) - self.points[j])
        });
        for mut row in values.row_iter_mut() {
            let total = row.sum();
            row /= total;
        }
        values
    }
}

/// The generalised eigenproblem K v = λ M v of one coordinate, with a diagonal M.
struct Modes {
    values: Vec<f64>,
    /// The vectors, with vᵀ M v = 1.
    vectors: Mat<f64>,
}

impl Modes {
    /// K = Dᵀ `stiffness` D + `barrier`, where D is `derivative`.
    fn new(derivative: &Mat<f64>, stiffness: &[f64], barrier: impl Fn(usize) -> f64, mass: &[f64]) -> Self {
        let n = mass.len();
        let half = Mat::from_fn(n, n, |q, j| derivative[(q, j)] * (stiffness[q] / mass[j]).sqrt());
        let mut matrix = half.transpose() * &half;
        (0..n).for_each(|j| matrix[(j, j)] += barrier(j) / mass[j]);
        let eigen = matrix.self_adjoint_eigen(Side::Lower).expect("the matrix is symmetric and finite");
        let vectors = Mat::from_fn(n, n, |i, j| eigen.U()[(i, j)] / mass[i].sqrt());
        Self { values: eigen.S().column_vector().iter().copied().collect(), vectors }
    }
}

/// 1, √2 cos φ, √2 sin φ, √2 cos 2φ, and so on, from cos φ and sin φ.
fn harmonics(cos: f64, sin: f64) -> impl Iterator<Item = f64> {
    let turns = std::iter::successors(Some([SQRT_2 * cos, SQRT_2 * sin]), move |&[c, s]| {
        Some([c * cos - s * sin, s * cos + c * sin])
    });
    std::iter::once(1.0).chain(turns.flatten())
}

/// The two foci, and a frame whose first vector points from the second to the first.
#[derive(Clone, Copy, Debug)]
struct Foci {
    points: [Vector; 2],
    frame: [Vector; 3],
    b: f64,
}

/// Points that fill all space, and the inverse of the Laplacian on them.
pub(super) struct Prolate {
    foci: Foci,
    t: Nodes,
    angle: Nodes,
    /// The orthonormal Fourier modes, as columns.
    fourier: Mat<f64>,
    /// The modes in t and in R, for each m.
    modes: Vec<[Modes; 2]>,
    /// The points, with t running fastest, then R, then φ.
    pub points: Vec<Vector>,
    /// The volume that each stands for.
    pub volumes: Vec<f64>,
}

impl Prolate {
    /// `count` points along t and along R, and Fourier modes up to `highest`.
    pub fn new(foci: [Vector; 2], count: usize, highest: usize) -> Self {
        let (frame, b) = (vector::frame(minus(foci[0], foci[1])), 0.5 * distance(foci[0], foci[1]));
        let (t, angle, turns) = (Nodes::new(count, 1.0), Nodes::new(count, PI), 2 * highest + 1);
        let along = |nodes: &Nodes, density: fn(f64) -> f64| -> Vec<f64> {
            nodes.points.iter().zip(&nodes.weights).map(|(&x, weight)| weight * density(x)).collect()
        };
        // sinh X dX = 4t/(1 − t²)² dt, sinh X dt/dX = t, and dX/sinh X = dt/t.
        let (mass_t, stiffness_t, barrier_t) =
            (along(&t, |t| 4.0 * t / (1.0 - t * t).powi(2)), along(&t, |t| t), along(&t, f64::recip));
        let (mass_r, barrier_r) = (along(&angle, f64::sin), along(&angle, |r| r.sin().recip()));
        let (plain, d_angle) = (t.derivative(), angle.derivative());
        let d_t = Mat::from_fn(count, count, |q, j| {
            ((1.0 - t.points[q]) * plain[(q, j)] - f64::from(q == j)) / (1.0 - t.points[j])
        });
        let modes = (0..=highest).map(|m| (m * m) as f64).map(|m2| {
            [
                Modes::new(&d_t, &stiffness_t, |j| m2 * barrier_t[j], &mass_t),
                Modes::new(&d_angle, &mass_r, |j| m2 * barrier_r[j], &mass_r),
            ]
        });

        let (mut fourier, mut points, mut volumes) = (Mat::zeros(turns, turns), vec![], vec![]);
        let centre = scaled(vector::sum(foci), 0.5);
        for k in 0..turns {
            let (sin_phi, cos_phi) = (TAU * k as f64 / turns as f64).sin_cos();
            (0..turns)
                .zip(harmonics(cos_phi, sin_phi))
                .for_each(|(mode, value)| fourier[(k, mode)] = value / (turns as f64).sqrt());
            for (j, (sin, cos)) in angle.points.iter().map(|r| r.sin_cos()).enumerate() {
                for (i, &t) in t.points.iter().enumerate() {
                    let (sinh, cosh) = (2.0 * t / (1.0 - t * t), (1.0 + t * t) / (1.0 - t * t));
                    let local = [cosh * cos, sinh * sin * cos_phi, sinh * sin * sin_phi];
                    points.push(from_fn(|axis| {
                        centre[axis] + b * (0..3).map(|n| local[n] * frame[n][axis]).sum::<f64>()
                    }));
                    volumes.push(b.powi(3) * (sinh * sinh + sin * sin) * mass_t[i] * mass_r[j] * TAU / turns as f64);
                }
            }
        }
        Self { foci: Foci { points: foci, frame, b }, modes: modes.collect(), t, angle, fourier, points, volumes }
    }

    /// The Fourier modes of values at the points: a matrix over t and R in each column.
    fn analysed(&self, values: &[f64]) -> Mat<f64> {
        MatRef::from_column_major_slice(values, self.t.points.len().pow(2), self.fourier.ncols()) * &self.fourier
    }

    /// The u with −∇²u = S that vanishes at infinity. `charges` is S times the volume, at each point.
    pub fn solve(&self, charges: &[f64]) -> Vec<f64> {
        let (n, turns, mut spectrum) = (self.t.points.len(), self.fourier.ncols(), self.analysed(charges));
        let scale = turns as f64 / (TAU * self.foci.b);
        for mode in 0..turns {
            let [t, r] = &self.modes[mode.div_ceil(2)];
            let source =
                t.vectors.transpose() * MatRef::from_column_major_slice(spectrum.col_as_slice(mode), n, n) * &r.vectors;
            let divided = Mat::from_fn(n, n, |i, j| scale * source[(i, j)] / (t.values[i] + r.values[j]));
            let solution = &t.vectors * divided * r.vectors.transpose();
            spectrum
                .col_as_slice_mut(mode)
                .chunks_mut(n)
                .enumerate()
                .for_each(|(j, column)| column.copy_from_slice(solution.col_as_slice(j)));
        }
        let values = spectrum * self.fourier.transpose();
        (0..turns).flat_map(|k| values.col_as_slice(k)).copied().collect()
    }

    /// The function with these values at the points, in a form that is quick to evaluate anywhere.
    pub fn tabulated(&self, values: &[f64]) -> Table {
        let (n, turns, spectrum) = (self.t.points.len(), self.fourier.ncols(), self.analysed(values));
        let (along_t, along_r) = (self.t.to_table(1.0), self.angle.to_table(PI));
        let side = along_t.nrows();
        let mut coefficients = vec![0.0; side * side * turns];
        for mode in 0..turns {
            let polynomial = Mat::from_fn(n, n, |i, j| {
                spectrum[(i + n * j, mode)] / (1.0 - self.t.points[i]) / (turns as f64).sqrt()
            });
            let dense = &along_t * polynomial * along_r.transpose();
            (0..side * side).for_each(|place| coefficients[place * turns + mode] = dense[(place % side, place / side)]);
        }
        Table { foci: self.foci, side, turns, coefficients }
    }
}

/// The Fourier coefficients of u/(1 − t), on a fine grid in t and R.
#[derive(Clone, Debug)]
pub(super) struct Table {
    foci: Foci,
    side: usize,
    turns: usize,
    coefficients: Vec<f64>,
}

impl Table {
    /// u.
    pub fn at(&self, x: Vector) -> f64 {
        let Foci { points, frame, b } = self.foci;
        let [one, other] = points.map(|focus| distance(x, focus) / (2.0 * b));
        let t = ((one + other - 1.0).max(0.0) / (one + other + 1.0)).sqrt();
        let stencil = |share: f64| {
            let index = (1.0 - 2.0 * share).acos() / PI * (self.side as i64 - 2 * REACH) as f64 - 0.5;
            let weights: [f64; 2 * REACH as usize] =
                from_fn(|k| lagrange(1 - REACH..=REACH, k as i64 + 1 - REACH, index - index.floor())[0]);
            ((index.floor() + 1.0) as usize, weights)
        };
        let ((i, along_t), (j, along_r)) = (stencil(t), stencil((other - one).clamp(-1.0, 1.0).acos() / PI));
        let mut modes = [0.0; 32];
        for (j, weight_r) in (j..).zip(along_r) {
            let row = self.coefficients[(j * self.side + i) * self.turns..].chunks(self.turns);
            for (coefficients, weight_t) in row.zip(along_t) {
                modes.iter_mut().zip(coefficients).for_each(|(sum, value)| *sum += weight_r * weight_t * value);
            }
        }
        let [y, z] = [1, 2].map(|n| dot(minus(x, points[0]), frame[n]));
        let away = (y * y + z * z).sqrt().max(f64::MIN_POSITIVE);
        (1.0 - t)
            * modes[..self.turns]
                .iter()
                .zip(harmonics(y / away, z / away))
                .map(|(mode, value)| mode * value)
                .sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plummer_sphere_off_the_axis_has_its_potential() {
        let space = Prolate::new([[1.0, 0.5, 0.0], [-1.0, 0.0, 0.3]], 40, 9);
        let potential = |x: Vector| (distance(x, [0.2, 0.1, 0.5]).powi(2) + 2.0).sqrt().recip();
        let charges: Vec<f64> =
            space.points.iter().zip(&space.volumes).map(|(&x, volume)| 6.0 * potential(x).powi(5) * volume).collect();
        let table = space.tabulated(&space.solve(&charges));
        for x in [[1.0, 0.5, 0.0], [0.0, 0.25, 0.15], [0.3, -2.0, 0.7], [-3.0, -0.5, 0.6], [50.0, 900.0, -20.0]] {
            assert!((table.at(x) / potential(x) - 1.0).abs() < 1e-7, "{x:?}: {} for {}", table.at(x), potential(x));
        }
    }
}
