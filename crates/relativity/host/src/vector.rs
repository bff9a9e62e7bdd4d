//! Vectors of flat space, on the host.

use std::array::from_fn;

/// Cartesian components.
pub type Vector = [f64; 3];

pub fn dot(a: Vector, b: Vector) -> f64 {
    (0..3).map(|i| a[i] * b[i]).sum()
}

pub fn cross(a: Vector, b: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(j, k)| a[j] * b[k] - a[k] * b[j])
}

pub fn length(v: Vector) -> f64 {
    dot(v, v).sqrt()
}

pub fn scaled(v: Vector, factor: f64) -> Vector {
    v.map(|x| x * factor)
}

pub fn unit(v: Vector) -> Vector {
    scaled(v, 1.0 / length(v))
}

pub fn minus(a: Vector, b: Vector) -> Vector {
    from_fn(|i| a[i] - b[i])
}

pub fn distance(a: Vector, b: Vector) -> f64 {
    length(minus(a, b))
}

pub fn sum(vectors: impl IntoIterator<Item = Vector>) -> Vector {
    vectors.into_iter().fold([0.0; 3], |sum, v| from_fn(|i| sum[i] + v[i]))
}

/// A right-handed orthonormal frame whose first vector is along `axis`. Its third is as near to z as it can be.
pub fn frame(axis: Vector) -> [Vector; 3] {
    let first = unit(axis);
    let second = unit(cross(if first[2].abs() < 0.9 { [0.0, 0.0, 1.0] } else { [1.0, 0.0, 0.0] }, first));
    [first, second, cross(first, second)]
}
