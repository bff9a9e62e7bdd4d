//! The kernels of a GPU's Fourier transform.
//!
//! Two real nodes next to each other along x count as one complex number, so N³ nodes are N/2 × N × N of those. All passes
//! transform forwards: the way back is the same with the numbers conjugated before and after.

use std::array::from_fn;
use std::f64::consts::TAU;

use kernel::{Definition, Index, Input, Output, Program, Value, Variable, arguments, for_range, item};

/// The lengths of the short transforms that passes do, in the order in which they are tried.
pub const RADICES: [usize; 5] = [8, 4, 2, 3, 5];

type Complex = [Value<f32>; 2];

fn times([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

arguments! {
    /// Between a mesh and its nodes alone. Each item is a node.
    pub struct Nodes {
        cells: Value<i64>,
        ghosts: Value<i64>,
        /// The mesh's distances from row to row and from plane to plane.
        strides: [Value<i64>; 2],
        from: Input<f32>,
        to: Output<f32>,
    }

    /// One pass of Stockham's transform along an axis. Each item is a short transform.
    pub struct Pass {
        /// The numbers along the axis, and the distance from one to the next.
        length: Value<i32>,
        stride: Value<i32>,
        /// The length of the transforms that earlier passes have finished.
        done: Value<i32>,
        /// exp(−2πi n/N) for each n below N.
        turns: Input<f32>,
        cells: Value<i32>,
        from: Input<f32>,
        to: Output<f32>,
    }

    /// Multiplies the modes of the real nodes by a factor. Each item is a complex number.
    pub struct Multiply {
        cells: Value<i64>,
        turns: Input<f32>,
        /// For wavenumbers from 0 to N/2, with that along x running fastest.
        factors: Input<f32>,
        from: Input<f32>,
        to: Output<f32>,
    }
}

/// Takes the nodes out of a mesh, each with the ghosts that are its images.
pub fn fold() -> Definition<Nodes> {
    Definition::map("fourier_fold", |Nodes { cells, ghosts, strides: [row, plane], from, to }: Nodes| {
        let ([x, y, z], sum) = ([0, 1, 2].map(item), Variable::<f32>::zero());
        let images = |n: Index, body: &dyn Fn(Index)| {
            for_range(0.into()..n.lt(ghosts).select(Index::from(2), 1), |image| body(n + image * cells))
        };
        images(z, &|z| images(y, &|y| images(x, &|x| sum.increase(from.get(z * plane + y * row + x)))));
        to.set((z * cells + y) * cells + x, sum.get());
    })
}

/// Puts the conjugate nodes into a mesh and its ghosts.
pub fn unfold() -> Definition<Nodes> {
    Definition::map("fourier_unfold", |Nodes { cells, strides: [row, plane], from, to, .. }: Nodes| {
        let [x, y, z] = [0, 1, 2].map(|axis| item(axis).lt(cells).select(item(axis), item(axis) - cells));
        let value = from.get((z * cells + y) * cells + x);
        to.set(item(2) * plane + item(1) * row + item(0), (x & 1).equals(0).select(value, -value));
    })
}

pub fn pass(radix: usize) -> Definition<Pass> {
    Definition::map(format!("fourier_pass_{radix}"), move |Pass { length, stride, done, turns, cells, from, to }| {
        let (number, r) = (item(0).cast::<i32>(), Value::<i32>::from(radix as i64));
        let (across, line, apart) = (number % stride, number / stride, length / r);
        let (j, first) = (line % apart, line / apart * length);
        let (k, place) = (j % done, |n: Value<i32>| ((first + n) * stride + across).cast::<i64>());
        let turned =
            |q: i64| times(from.record(place(j + apart * q)), turns.record((cells / (done * r) * k * q).cast()));
        let terms: Vec<Complex> = (0..radix as i64).map(turned).collect();
        for p in 0..radix {
            let turn = |q: usize| (-TAU * (p * q % radix) as f64 / radix as f64).sin_cos();
            // Rounding leaves exact zeros and ones, which cost nothing.
            let exact = |x: f64| Value::from((x * 1e12).round() / 1e12);
            let terms: Vec<_> = (0..radix).map(|q| times(terms[q], [exact(turn(q).1), exact(turn(q).0)])).collect();
            let sum: Complex = from_fn(|part| terms.iter().map(|term| term[part]).sum());
            to.set_record(place((j - k) * r + k + done * p as i64), &sum);
        }
    })
}

/// Z(k) holds the real nodes' modes at kₓ and at kₓ + N/2. With their factors' sum a and difference b, and θ = 2πkₓ/N, the
/// product's is (a − b sin θ) Z(k) + i b cos θ Z*(−k). This writes its conjugate.
pub fn multiply() -> Definition<Multiply> {
    Definition::map("fourier_multiply", |Multiply { cells, turns, factors, from, to }: Multiply| {
        let ([x, y, z], half) = ([0, 1, 2].map(item), cells >> 1);
        let opposite = |n: Index, length: Index| n.equals(0).select(n, length - n);
        let place = |[x, y, z]: [Index; 3]| (z * cells + y) * half + x;
        let factor = |x: Index| factors.get((z.min(cells - z) * (half + 1) + y.min(cells - y)) * (half + 1) + x);
        let (a, b, [cos, minus_sin]) = (factor(x) + factor(half - x), factor(x) - factor(half - x), turns.record(x));
        let [re, im] = from.record(place([x, y, z]));
        let [other_re, other_im] = from.record(place([opposite(x, half), opposite(y, cells), opposite(z, cells)]));
        let (own, crossed) = (a + b * minus_sin, b * cos);
        to.set_record(place([x, y, z]), &[own * re + crossed * other_im, -(own * im + crossed * other_re)]);
    })
}

pub fn programs() -> Vec<Program> {
    let ends = [fold().record(), multiply().record(), unfold().record()];
    ends.into_iter().chain(RADICES.map(|radix| pass(radix).record())).collect()
}
