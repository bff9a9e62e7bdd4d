//! The evolved variables, and the interface through which equations get their derivatives.

use std::array::from_fn;

use crate::Real;
use crate::tensor::{Sym3, Vec3};

/// The number of evolved variables.
pub const FIELDS: usize = 24;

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
    /// The trace K of the extrinsic curvature.
    pub k: T,
    /// The conformal connection Γ̃ⁱ.
    pub connection: Vec3<T>,
    /// The trace-free curvature Ãᵢⱼ = W² (Kᵢⱼ − ⅓ γᵢⱼ K).
    pub a: Sym3<T>,
    /// The shift's driver Bⁱ.
    pub driver: Vec3<T>,
}

/// The number of each variable. Those with second derivatives come first, and then those with first derivatives.
pub const FIELD: Fields<usize> = Fields {
    w: 0,
    metric: Sym3([1, 2, 3, 4, 5, 6]),
    lapse: 7,
    shift: [8, 9, 10],
    k: 11,
    connection: [12, 13, 14],
    a: Sym3([15, 16, 17, 18, 19, 20]),
    driver: [21, 22, 23],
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
            a: FIELD.a.map(&mut value),
            driver: FIELD.driver.map(&mut value),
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
            &self.a.0,
            &self.driver,
        ];
        let mut values = parts.into_iter().flatten();
        from_fn(|_| *values.next().expect("there are FIELDS values"))
    }
}

/// The derivatives of the variables at a point. Equations do not know whether they are computed or loaded.
pub trait Derivatives {
    /// ∂ᵢ of a variable.
    fn first(&self, field: usize) -> Vec3;
    /// ∂ᵢ∂ⱼ of a variable.
    fn second(&self, field: usize) -> Sym3;
    /// βⁱ∂ᵢ of a variable, with its numerical dissipation.
    fn transport(&self, field: usize) -> Real;

    /// ∂ₖ Tᵢⱼ as `[k][(i, j)]`.
    fn of_tensor(&self, fields: Sym3<usize>) -> Vec3<Sym3> {
        from_fn(|k| fields.map(|field| self.first(field)[k]))
    }

    /// ∂ⱼ vⁱ as `[i][j]`.
    fn of_vector(&self, fields: Vec3<usize>) -> Vec3<Vec3> {
        fields.map(|field| self.first(field))
    }
}
