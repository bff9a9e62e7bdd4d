//! A cell as hydrodynamics gives it, and in its rest frame. The metric is (+, −, −, −).

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};

/// A cell as hydrodynamics gives it, in GeV and fm. Its components are those of the frame that moves along z with its
/// space-time rapidity: they are the Milne components, with each upper η index times τ.
#[derive(Clone, Debug, Default)]
pub struct Element {
    /// τ, x, y and η.
    pub place: [f64; 4],
    /// dΣ_μ, with the Jacobian.
    pub normal: [f64; 4],
    /// u^μ.
    pub velocity: [f64; 4],
    /// T.
    pub temperature: f64,
    /// Those of baryon number, strangeness and charge.
    pub potentials: [f64; 3],
    /// π^μν.
    pub shear: [[f64; 4]; 4],
    /// Π.
    pub bulk: f64,
    /// The baryon diffusion current q^μ, in fm⁻³.
    pub current: [f64; 4],
    /// e, if it is known.
    pub energy_density: Option<f64>,
    /// P, if it is known.
    pub pressure: Option<f64>,
}

/// A contravariant vector, boosted along z. A covariant one needs the opposite rapidity.
fn boosted([t, x, y, z]: [f64; 4], rapidity: f64) -> [f64; 4] {
    let (cosh, sinh) = (rapidity.cosh(), rapidity.sinh());
    [cosh * t + sinh * z, x, y, sinh * t + cosh * z]
}

fn contracted(a: [f64; 4], b: [f64; 4]) -> f64 {
    (0..4).map(|k| a[k] * b[k]).sum()
}

impl Element {
    /// The same element, if its components were those of the lab.
    pub(super) fn out_of_the_lab(self) -> Self {
        let back = |vector: [f64; 4]| boosted(vector, -self.place[3]);
        let half = self.shear.map(back);
        Self {
            normal: boosted(self.normal, self.place[3]),
            velocity: back(self.velocity),
            shear: from_fn(|k| back(half.map(|row| row[k]))),
            current: back(self.current),
            ..self
        }
    }

    /// u·u − 1, relative to (u⁰)².
    pub(super) fn mismatch(&self) -> f64 {
        let [time, space @ ..] = self.velocity;
        (1.0 - (1.0 + space.iter().map(|u| u * u).sum::<f64>()) / (time * time.abs())).abs()
    }

    pub(super) fn flaw(&self) -> Option<String> {
        let vectors = [self.place, self.normal, self.velocity, self.current].into_iter().chain(self.shear).flatten();
        let scalars = [self.temperature, self.bulk].into_iter().chain(self.energy_density).chain(self.pressure);
        if !vectors.chain(self.potentials).chain(scalars).all(f64::is_finite) {
            Some("this cell has a number that is not finite, or a speed that is not below 1".into())
        } else if self.place[0] <= 0.0 || self.place[3].abs() > 20.0 {
            Some(format!("this cell is at τ = {} fm and η = {}", self.place[0], self.place[3]))
        } else if self.mismatch() > 1e-2 {
            Some(format!("the flow {:?} is not a four-velocity; is the format right?", self.velocity))
        } else if self.temperature > 1.0 {
            Some(format!("there are no hadrons at T = {} GeV; are the format and the units right?", self.temperature))
        } else {
            None
        }
    }
}

/// A cell in its rest frame, along the principal axes of its shear stress.
///
/// Hydrodynamics keeps π neither exactly transverse nor exactly traceless. This is the part of it that is both.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Cell {
    /// t, x, y and z in fm.
    pub position: [f64; 4],
    /// The four-velocity and then the three axes, as contravariant vectors in the lab.
    pub frame: [[f64; 4]; 4],
    /// The products of dΣ with those, in fm³.
    pub normal: [f64; 4],
    /// In GeV.
    pub temperature: f64,
    /// Those of baryon number, strangeness and charge, in GeV.
    pub potentials: [f64; 3],
    /// The eigenvalues of π in GeV/fm³.
    pub shear: [f64; 3],
    /// Π in GeV/fm³.
    pub bulk: f64,
    /// q in fm⁻³.
    pub current: [f64; 3],
    /// e and P in GeV/fm³, or NaN for one that is not known.
    densities: [f64; 2],
}

/// Makes a symmetric matrix diagonal by Jacobi's rotations, and turns the axes with it.
fn diagonalise(matrix: &mut [[f64; 3]; 3], axes: &mut [[f64; 4]; 3]) {
    for (a, b) in [(0, 1), (0, 2), (1, 2)].into_iter().cycle().take(18) {
        if matrix[a][b].abs() > 1e-17 * (matrix[a][a].abs() + matrix[b][b].abs()) {
            let cotangent = (matrix[b][b] - matrix[a][a]) / (2.0 * matrix[a][b]);
            let tangent = cotangent.signum() / (cotangent.abs() + (cotangent * cotangent + 1.0).sqrt());
            let cos = (tangent * tangent + 1.0).sqrt().recip();
            let turn = |x: f64, y: f64| (cos * (x - tangent * y), cos * (y + tangent * x));
            (0..3).for_each(|k| (matrix[a][k], matrix[b][k]) = turn(matrix[a][k], matrix[b][k]));
            (0..3).for_each(|k| (matrix[k][a], matrix[k][b]) = turn(matrix[k][a], matrix[k][b]));
            (0..4).for_each(|k| (axes[a][k], axes[b][k]) = turn(axes[a][k], axes[b][k]));
        }
    }
}

impl Cell {
    /// A boost-invariant cell is taken to be symmetric under η → −η too.
    pub(super) fn new(element: &Element, boost_invariant: bool) -> Self {
        let Element { place: [tau, x, y, eta], velocity: [_, u @ ..], temperature, potentials, bulk, .. } = *element;
        let gamma = (1.0 + u.iter().map(|u| u * u).sum::<f64>()).sqrt();
        let mut axes: [[f64; 4]; 3] = from_fn(|a| {
            from_fn(|k| if k == 0 { u[a] } else { f64::from(k == a + 1) + u[a] * u[k - 1] / (1.0 + gamma) })
        });
        let along = |axis: [f64; 4], vector: [f64; 4]| contracted([-axis[0], axis[1], axis[2], axis[3]], vector);
        let is_odd = |a: usize, b: usize| boost_invariant && (a == 2) != (b == 2);
        let mut stress: [[f64; 3]; 3] = from_fn(|a| {
            from_fn(|b| if is_odd(a, b) { 0.0 } else { along(axes[a], element.shear.map(|row| along(axes[b], row))) })
        });
        diagonalise(&mut stress, &mut axes);
        let frame = [[gamma, u[0], u[1], u[2]], axes[0], axes[1], axes[2]];
        Self {
            position: boosted([tau, x, y, 0.0], eta),
            frame: frame.map(|vector| boosted(vector, eta)),
            normal: frame.map(|vector| contracted(element.normal, vector)),
            temperature,
            potentials,
            shear: from_fn(|a| stress[a][a] - (stress[0][0] + stress[1][1] + stress[2][2]) / 3.0),
            bulk,
            current: from_fn(|a| if is_odd(a, 0) { 0.0 } else { along(axes[a], element.current) }),
            densities: [element.energy_density, element.pressure].map(|density| density.unwrap_or(f64::NAN)),
        }
    }

    /// u·dΣ in fm³.
    pub fn volume(&self) -> f64 {
        self.normal[0]
    }

    /// e + P in GeV/fm³, if it is known.
    pub fn enthalpy(&self) -> Option<f64> {
        Some(self.densities[0] + self.densities[1]).filter(|sum| !sum.is_nan())
    }

    /// Takes these for e and for P where it does not know its own.
    pub(crate) fn assume(&mut self, densities: [Option<f64>; 2]) {
        let unknown = self.densities.iter_mut().zip(densities).filter(|(own, _)| own.is_nan());
        unknown.for_each(|(own, assumed)| *own = assumed.unwrap_or(f64::NAN));
    }
}
