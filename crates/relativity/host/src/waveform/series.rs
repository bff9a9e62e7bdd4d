//! A complex function of time, at even steps.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use faer::Mat;
use faer::linalg::solvers::SolveLstsq;
use num_complex::Complex64;
use relativity_kernels::stencil::lagrange;
use rustfft::FftPlanner;

/// The points through which a series is interpolated.
const SUPPORT: usize = 8;

/// A complex function of time, at even steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// The first time.
    pub start: f64,
    /// The time from one value to the next.
    pub step: f64,
    /// The values.
    pub values: Vec<Complex64>,
}

/// The coefficients of the `terms` that come nearest to `values`, and the sum of the squares that are left.
pub(super) fn least_squares(values: &[f64], count: usize, terms: impl Fn(usize, usize) -> f64) -> (Vec<f64>, f64) {
    let (matrix, values) = (Mat::from_fn(values.len(), count, terms), Mat::from_fn(values.len(), 1, |n, _| values[n]));
    let solution = matrix.qr().solve_lstsq(&values);
    (solution.col_as_slice(0).into(), (matrix * &solution - values).squared_norm_l2())
}

/// The place of the greatest value of `function` in `range`, from a scan at steps of `step` and then finer ones.
pub(super) fn maximum(mut range: Range<f64>, mut step: f64, function: impl Fn(f64) -> f64) -> f64 {
    let (whole, mut best) = (range.clone(), range.start);
    for _ in 0..8 {
        let places = (0..=((range.end - range.start) / step).ceil() as usize)
            .map(|n| (range.start + n as f64 * step).min(range.end));
        best = places.map(|x| (x, function(x))).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(best, |(x, _)| x);
        (range, step) = ((best - step).max(whole.start)..(best + step).min(whole.end), step / 4.0);
    }
    best
}

impl Series {
    /// The values of `function` from the start of `span` up to its end.
    pub fn from_fn(span: Range<f64>, step: f64, function: impl Fn(f64) -> Complex64) -> Self {
        let count = ((span.end - span.start) / step + 1.0 + 1e-9) as usize;
        Self { start: span.start, step, values: (0..count).map(|n| function(span.start + n as f64 * step)).collect() }
    }

    /// The time of value `n`.
    pub fn time(&self, n: usize) -> f64 {
        self.start + n as f64 * self.step
    }

    /// The first and the last time.
    pub fn span(&self) -> Range<f64> {
        self.start..self.time(self.values.len().saturating_sub(1))
    }

    /// The value at any time, which is 0 outside the span.
    pub fn at(&self, time: f64) -> Complex64 {
        let (index, len) = ((time - self.start) / self.step, self.values.len());
        if !(-1e-6..len as f64 - 1.0 + 1e-6).contains(&index) {
            return Complex64::ZERO;
        }
        let first = (index as usize + 1).saturating_sub(SUPPORT / 2).min(len.saturating_sub(SUPPORT));
        let points = first as i64..=(first + SUPPORT).min(len) as i64 - 1;
        points.clone().map(|k| self.values[k as usize] * lagrange(points.clone(), k, index)[0]).sum()
    }

    /// When the size is greatest.
    pub fn peak(&self) -> f64 {
        maximum(self.span(), self.step, |time| self.at(time).norm())
    }

    /// The argument, without jumps.
    pub fn phases(&self) -> Vec<f64> {
        let unwrap = |before: &mut f64, value: &Complex64| {
            *before = value.arg() + TAU * ((*before - value.arg()) / TAU).round();
            Some(*before)
        };
        self.values.iter().scan(0.0, unwrap).collect()
    }

    /// The ω of the e^(−iωt) that fits best over `span`, if the series covers that and is within 20% of such a form.
    pub fn ringing(&self, span: Range<f64>) -> Option<Complex64> {
        let part = Self::from_fn(span.clone(), self.step, |time| self.at(time));
        let slope = |values: Vec<f64>| {
            let (line, squares) = least_squares(&values, 2, |n, k| (n as f64 * self.step).powi(k as i32));
            (squares < 0.04 * values.len() as f64).then_some(line[1])
        };
        if span.end > self.span().end || part.values.len() < 3 {
            return None;
        }
        Some(Complex64::new(
            -slope(part.phases())?,
            slope(part.values.iter().map(|value| value.norm().ln()).collect())?,
        ))
    }

    /// The first and the second integral by Reisswig and Pollney's fixed frequency (arXiv:1006.1632): what lies below
    /// `cutoff` is divided by that, and not by its own frequency. Both ends are first faded over the time `fade`.
    pub fn integrals(&self, cutoff: f64, fade: f64) -> [Self; 2] {
        let (len, span) = (self.values.len(), self.span());
        let rise = |time: f64| 0.5 - 0.5 * (PI * (time / fade).min(1.0)).cos();
        let faded = |n: usize| self.values[n] * rise(self.time(n) - span.start) * rise(span.end - self.time(n));
        let (size, mut planner) = ((4 * len).next_power_of_two(), FftPlanner::new());
        let mut spectrum: Vec<Complex64> =
            (0..size).map(|n| if n < len { faded(n) } else { Complex64::ZERO }).collect();
        planner.plan_fft_forward(size).process(&mut spectrum);
        [1, 2].map(|times| {
            let divided = |(k, value): (usize, &Complex64)| {
                let frequency =
                    TAU * (if 2 * k < size { k as f64 } else { k as f64 - size as f64 }) / (size as f64 * self.step);
                // Below the cutoff, the first integral's factor passes smoothly through 0.
                let factor = if times == 1 { Complex64::new(0.0, -frequency) } else { -Complex64::ONE };
                value * factor / (frequency.abs().max(cutoff).powi(2) * size as f64)
            };
            let mut values: Vec<Complex64> = spectrum.iter().enumerate().map(divided).collect();
            planner.plan_fft_inverse(size).process(&mut values);
            values.truncate(len);
            Self { values, ..*self }
        })
    }

    /// The delay of `other` at which it is most like this series over `span`, within `reach`, and the overlap then. The
    /// overlap's size is 1 for equal shapes, and its argument is how far this series is ahead in phase.
    pub fn align(&self, other: &Self, span: Range<f64>, reach: f64) -> (f64, Complex64) {
        let own = Self::from_fn(span, self.step, |time| self.at(time));
        let overlap = |delay: f64| {
            let pairs = own.values.iter().enumerate().map(|(n, &a)| (a, other.at(own.time(n) + delay)));
            let (product, aa, bb) = pairs.fold((Complex64::ZERO, 0.0, 0.0), |(ab, aa, bb), (a, b)| {
                (ab + a * b.conj(), aa + a.norm_sqr(), bb + b.norm_sqr())
            });
            product / (aa * bb).sqrt().max(f64::MIN_POSITIVE)
        };
        let delay = maximum(-reach..reach, self.step, |delay| overlap(delay).norm());
        (delay, overlap(delay))
    }
}
