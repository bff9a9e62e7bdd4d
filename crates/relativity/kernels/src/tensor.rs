//! Vectors and symmetric tensors in three dimensions. They exist only while a kernel is recorded.

use std::array::from_fn;
use std::ops::Index;

use crate::Real;

/// A quantity with one index.
pub type Vec3<T = Real> = [T; 3];

/// A quantity with two symmetric indices, stored as xx, xy, xz, yy, yz, zz.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sym3<T = Real>(pub [T; 6]);

impl<T> Sym3<T> {
    /// The tensor with the components `component(i, j)`, for i ≤ j.
    pub fn from_fn(mut component: impl FnMut(usize, usize) -> T) -> Self {
        Self([(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)].map(|(i, j)| component(i, j)))
    }

    /// Applies a function to each component.
    pub fn map<U>(self, function: impl FnMut(T) -> U) -> Sym3<U> {
        Sym3(self.0.map(function))
    }
}

impl<T> Index<(usize, usize)> for Sym3<T> {
    type Output = T;
    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self.0[[[0, 1, 2], [1, 3, 4], [2, 4, 5]][i][j]]
    }
}

/// The sum over an index.
pub fn sum(term: impl Fn(usize) -> Real) -> Real {
    (0..3).map(term).sum()
}

/// The sum over two indices.
pub fn sum2(term: impl Fn(usize, usize) -> Real) -> Real {
    (0..9).map(|n| term(n / 3, n % 3)).sum()
}

/// aᵢ bⁱ.
pub fn dot(a: Vec3, b: Vec3) -> Real {
    sum(|i| a[i] * b[i])
}

/// εᵢⱼₖ aʲ bᵏ.
pub fn cross(a: Vec3, b: Vec3) -> Vec3 {
    [(1, 2), (2, 0), (0, 1)].map(|(j, k)| a[j] * b[k] - a[k] * b[j])
}

impl Sym3 {
    /// Tᵢⱼ aⁱ bʲ.
    pub fn between(self, a: Vec3, b: Vec3) -> Real {
        dot(a, self.times(b))
    }

    /// Tᵢⱼ vʲ.
    pub fn times(self, vector: Vec3) -> Vec3 {
        from_fn(|i| sum(|j| self[(i, j)] * vector[j]))
    }

    /// Tⁱʲ Sᵢⱼ.
    pub fn contract(self, other: Self) -> Real {
        Self::from_fn(|i, j| if i == j { self[(i, j)] } else { 2.0 * self[(i, j)] } * other[(i, j)]).0.into_iter().sum()
    }

    /// The cofactors, which are the inverse if the determinant is 1.
    pub fn cofactors(self) -> Self {
        let at = |i: usize, j: usize| self[(i % 3, j % 3)];
        Self::from_fn(|i, j| (at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1)).rounded())
    }

    /// The determinant.
    pub fn determinant(self) -> Real {
        let cofactors = self.cofactors();
        sum(|j| self[(0, j)] * cofactors[(0, j)])
    }

    /// The part that has no trace with respect to `metric`, whose inverse is `metric_uu`.
    pub fn trace_free(self, metric: Self, metric_uu: Self) -> Self {
        let third = metric_uu.contract(self) * (1.0 / 3.0);
        Self::from_fn(|i, j| self[(i, j)] - third * metric[(i, j)])
    }
}
