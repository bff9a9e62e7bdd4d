//! The evolved variables, and the interface through which equations get their derivatives.

use std::array::from_fn;

use crate::Real;
use crate::tensor::{Sym3, Vec3};

/// The number of evolved variables.
pub const FIELDS: usize = 22;

/// The numbers in a *record*, which holds the variables of one point and fills whole vectors.
pub const RECORD: usize = FIELDS.next_multiple_of(8);

/// One `T` for each evolved variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fields<T = Real> {
    /// The conformal factor W = (det γ)^(−1/6).
    pub w: T,
    /// The conformal metric γ̃ᵢⱼ = W² γᵢⱼ.
    pub metric: Sym3<T>,
    /// The lapse α.
    pub lapse: T,
    /// The shift βⁱ.
    pub shift: Vec3<T>,
    /// K̂ = K − 2Θ, where K is the trace of the extrinsic curvature.
    pub k: T,
    /// The conformal connection Γ̃ⁱ.
    pub connection: Vec3<T>,
    /// Z4c's Θ, which carries violations of the Hamiltonian constraint away. In BSSN it stays 0.
    pub theta: T,
    /// The trace-free curvature Ãᵢⱼ = W² (Kᵢⱼ − ⅓ γᵢⱼ K).
    pub a: Sym3<T>,
}

/// The number of each variable. Those with second derivatives come first, and then those with first derivatives.
pub const FIELD: Fields<usize> = Fields {
    w: 0,
    metric: Sym3([1, 2, 3, 4, 5, 6]),
    lapse: 7,
    shift: [8, 9, 10],
    k: 11,
    connection: [12, 13, 14],
    theta: 15,
    a: Sym3([16, 17, 18, 19, 20, 21]),
};

impl<T: Copy> Fields<T> {
    /// The variables with the values `value(number)`.
    pub fn from_fn(mut value: impl FnMut(usize) -> T) -> Self {
        Self {
            w: value(FIELD.w),
            metric: FIELD.metric.map(&mut value),
            lapse: value(FIELD.lapse),
            shift: FIELD.shift.map(&mut value),
            k: value(FIELD.k),
            connection: FIELD.connection.map(&mut value),
            theta: value(FIELD.theta),
            a: FIELD.a.map(&mut value),
        }
    }

    /// The values in the order of their numbers.
    pub fn to_array(&self) -> [T; FIELDS] {
        let parts: [&[T]; 8] = [
            &[self.w],
            &self.metric.0,
            &[self.lapse],
            &self.shift,
            &[self.k],
            &self.connection,
            &[self.theta],
            &self.a.0,
        ];
        let mut values = parts.into_iter().flatten();
        from_fn(|_| *values.next().expect("there are FIELDS values"))
    }
}

impl Fields {
    /// K.
    pub fn trace(&self) -> Real {
        self.k + 2.0 * self.theta
    }

    /// W² Kᵢⱼ = Ãᵢⱼ + ⅓ γ̃ᵢⱼ K.
    pub fn curvature(&self) -> Sym3 {
        Sym3::from_fn(|i, j| self.a[(i, j)] + 1.0 / 3.0 * self.trace() * self.metric[(i, j)])
    }
}

/// The sign that each variable takes when the coordinates are multiplied by `signs`.
pub fn parities(signs: Vec3<f64>) -> [f64; FIELDS] {
    let tensor = Sym3::from_fn(|i, j| signs[i] * signs[j]);
    Fields { metric: tensor, a: tensor, shift: signs, connection: signs, ..Fields::from_fn(|_| 1.0) }.to_array()
}

/// The derivatives of the variables at a point. Equations do not know whether they are computed or loaded.
pub trait Derivatives {
    /// ∂ᵢ of a variable.
    fn first(&self, field: usize) -> Vec3;
    /// ∂ᵢ∂ⱼ of a variable.
    fn second(&self, field: usize) -> Sym3;

    /// ∂ᵢK.
    fn of_trace(&self) -> Vec3 {
        from_fn(|i| self.first(FIELD.k)[i] + 2.0 * self.first(FIELD.theta)[i])
    }

    /// ∂ₖ Tᵢⱼ as `[k][(i, j)]`.
    fn of_tensor(&self, fields: Sym3<usize>) -> Vec3<Sym3> {
        from_fn(|k| fields.map(|field| self.first(field)[k]))
    }

    /// ∂ⱼ vⁱ as `[i][j]`.
    fn of_vector(&self, fields: Vec3<usize>) -> Vec3<Vec3> {
        fields.map(|field| self.first(field))
    }
}
