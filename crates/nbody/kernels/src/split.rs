//! The split of gravity into a long and a short range.
//!
//! The long range is the field of a cloud of radius R, whose density is a polynomial in w = 1 − r²/R². Its force over r
//! and its potential are then polynomials in w too, and what is left of Newton's law ends exactly at R.

use kernel::{Float, Input, Value};

/// The field inside a cloud of unit mass and radius.
pub struct Cloud<T> {
    pull: Vec<Value<T>>,
    depth: Vec<Value<T>>,
}

impl<T: Float> Cloud<T> {
    /// The cloud whose a/r has the `degree + 1` coefficients in `pull`. The first of them is 1.
    pub fn read(pull: Input<T>, degree: usize) -> Self {
        let pull: Vec<Value<T>> = (0..=degree as i64).map(|j| pull.get(j)).collect();
        // d(−φ)/dw = a/2r, and −φ is 1 at the edge.
        let integrals = (1..).zip(&pull).map(|(j, &p)| (p * (0.5 / f64::from(j))).rounded());
        Self { depth: std::iter::once(1.0.into()).chain(integrals).collect(), pull }
    }

    /// −φ and a/r at the squared distance `u2`, which is at most 1.
    pub fn strength(&self, u2: Value<T>) -> [Value<T>; 2] {
        let w = 1.0 - u2;
        [&self.depth, &self.pull].map(|terms| terms.iter().rev().fold(Value::zero(), |sum, &term| sum * w + term))
    }
}
