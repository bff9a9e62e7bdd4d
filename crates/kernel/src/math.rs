//! Elementary functions in `f64`. The built-in ones differ between devices; these give the same bits on all that fuse
//! multiplication and addition.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LOG2_E};

use crate::value::{Float, Value};

type Real = Value<f64>;

/// ln 2 in two parts. The first ends in 21 zero bits, so its product with an exponent is exact.
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

/// π/2 in three parts. The first two end in 20 zero bits.
const HALF_PI: [f64; 3] = [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_795_950_6e-21];

/// Adding this to a small number rounds it to an integer, which the lowest bits of the sum then hold.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// Σ `coefficients[k]` xᵏ.
pub fn polynomial<T: Float>(x: Value<T>, coefficients: &[f64]) -> Value<T> {
    coefficients.iter().rev().fold(Value::zero(), |sum, &c| sum * x + c)
}

/// eˣ to 1 ulp. Arguments are clamped to −708..=709, which keeps the result normal and finite.
pub fn exp(x: Real) -> Real {
    let x = x.max(-708.0).min(709.0);
    let shifted = x * LOG2_E + ROUNDER;
    let n = shifted - ROUNDER;
    let r = x - n * LN_2[0] - n * LN_2[1];
    let taylor: Vec<f64> = (0..14).map(|k| 1.0 / (1..=k).map(f64::from).product::<f64>()).collect();
    (polynomial(r, &taylor) * Real::from_bits((shifted.to_bits() + 1023) << 52)).rounded()
}

/// ln x of a positive, normal number, to 2 ulps.
pub fn ln(x: Real) -> Real {
    // x = 2ⁿ m with m between 1/√2 and √2, and ln m = 2 artanh s.
    let exponent = (x.to_bits() - FRAC_1_SQRT_2.to_bits() as i64) >> 52;
    let m = Real::from_bits(x.to_bits() - (exponent << 52));
    let n = Real::from_bits(exponent + ROUNDER.to_bits() as i64) - ROUNDER;
    let s = (m - 1.0) / (m + 1.0);
    let series: Vec<f64> = (1..=10).map(|k| 2.0 / f64::from(2 * k + 1)).collect();
    let tail = s * s * polynomial(s * s, &series);
    // 2s = (m − 1)(1 − s), whose leading term is exact.
    n * LN_2[0] + ((m - 1.0) - s * ((m - 1.0) - tail) + n * LN_2[1])
}

/// xʸ of a positive, normal x. The error is about 2 |y ln x| + 1 ulps.
pub fn powf(x: Real, y: impl Into<Real>) -> Real {
    exp((y.into() * ln(x)).rounded())
}

/// sin x and cos x, each to 3e-16 for |x| up to 10⁶.
pub fn sin_cos(x: Real) -> (Real, Real) {
    let shifted = x * FRAC_2_PI + ROUNDER;
    let (n, quadrant) = (shifted - ROUNDER, shifted.to_bits());
    let r = x - n * HALF_PI[0] - n * HALF_PI[1] - n * HALF_PI[2];
    let taylor = |first: i32| -> Vec<f64> {
        (1..=8).map(|k| f64::from(1 - 2 * (k % 2)) / (1..=2 * k + first).map(f64::from).product::<f64>()).collect()
    };
    let sin = r + r * (r * r) * polynomial(r * r, &taylor(1));
    let cos = 1.0 + r * r * polynomial(r * r, &taylor(0));
    let turned = |quadrant: Value<i64>| {
        let size = (quadrant & 1).equals(0).select(sin, cos);
        (quadrant & 2).equals(0).select(size, -size)
    };
    (turned(quadrant), turned(quadrant + 1))
}
