//! What the driver on the host and the integrals in a lane have in common.

use std::ops::{Add, Div, Mul, Sub};

use crate::Real;

/// A rule's error estimate is rounding noise below this share of ∫ |f|.
pub const NOISE: f64 = 30.0 * f64::EPSILON;

/// Coefficients that fall by less than this from one pair of null rules to the next promise no further fall.
const SLOW_DECAY: f64 = 0.3;

/// The error over the highest coefficients, where those do not fall. Tuned on kinks and steps in one dimension.
const SAFETY: f64 = 2.0;

/// A plain number, or one in each lane.
pub trait Arithmetic:
    Copy + From<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// The size.
    fn size(self) -> Self;
    /// The larger of the two.
    fn larger(self, other: Self) -> Self;
}

impl Arithmetic for f64 {
    fn size(self) -> Self {
        self.abs()
    }

    fn larger(self, other: Self) -> Self {
        if self < other { other } else { self }
    }
}

impl Arithmetic for Real {
    fn size(self) -> Self {
        self.abs()
    }

    fn larger(self, other: Self) -> Self {
        self.max(other)
    }
}

/// The error of a rule, from the sums of its six [null rules](crate::Node).
///
/// The rule is exact far beyond the degrees that they measure. If their pairs fall quickly, the error is therefore
/// much smaller than the highest pair. If they do not, it is about as large as any.
#[inline]
pub fn error<T: Arithmetic>(nulls: [T; 6]) -> T {
    let pair = |k: usize| nulls[2 * k].size().larger(nulls[2 * k + 1].size()).larger(f64::MIN_POSITIVE.into());
    let (high, middle, low) = (pair(0), pair(1), pair(2));
    let ratio = (high / middle.larger(high)).larger(middle / low.larger(middle));
    let fall = ratio / ratio.larger(SLOW_DECAY.into());
    T::from(SAFETY) * high.larger(ratio * middle.larger(ratio * low)) * (fall * fall * fall)
}

/// x = t/(1 − t²), which takes −1..1 to the whole line, and dx/dt.
#[inline]
pub fn stretch<T: Arithmetic>(t: T) -> (T, T) {
    let one = T::from(1.0);
    let inverse = one / ((one - t) * (one + t));
    (t * inverse, (one + t * t) * inverse * inverse)
}

/// For a range with an infinite end: the range of t in [`stretch`], and the point from which x is then counted.
pub fn stretched_range(range: [f64; 2]) -> Option<([f64; 2], f64)> {
    let limits = range.map(|end| if end.is_finite() { 0.0 } else { end.signum() });
    (limits != [0.0; 2]).then(|| (limits, range.into_iter().find(|end| end.is_finite()).unwrap_or(0.0)))
}
