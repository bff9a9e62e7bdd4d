//! A box, its points and its error along each axis.

use cubature_kernels::Node;
use cubature_kernels::formulas::{NOISE, error, stretch, stretched_range};

/// A region's extent along one axis.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    ends: [f64; 2],
    /// In an infinite range the ends are those of a stretched variable, counted from here.
    origin: Option<f64>,
}

impl Side {
    pub fn new(ends: [f64; 2]) -> Self {
        stretched_range(ends).map_or(Self { ends, origin: None }, |(ends, origin)| Self { ends, origin: Some(origin) })
    }

    pub fn half(self) -> f64 {
        0.5 * self.ends[1] - 0.5 * self.ends[0]
    }

    /// The coordinate at `t` between −1 and 1, and the stretch there.
    pub fn at(self, t: f64) -> (f64, f64) {
        let plain = 0.5 * self.ends[0] + 0.5 * self.ends[1] + self.half() * t;
        self.origin.map_or((plain, 1.0), |origin| {
            let (x, jacobian) = stretch(plain);
            (origin + x, jacobian)
        })
    }

    /// Whether the nodes of its pieces would still differ from their ends.
    pub fn can_be_cut(self, pieces: usize) -> bool {
        self.half().abs() / pieces as f64
            > (1e4 * f64::EPSILON * self.ends[0].abs().max(self.ends[1].abs())).max(1e-280)
    }

    pub fn piece(self, n: usize, pieces: usize) -> Self {
        let edge = |n: usize| {
            if n == pieces { self.ends[1] } else { self.ends[0] + self.half() * (2.0 * n as f64 / pieces as f64) }
        };
        Self { ends: [edge(n), edge(n + 1)], ..self }
    }
}

/// Writes a region's points, with the last axis running fastest, and the product of the stretches at each.
pub(crate) fn place_points(sides: &[Side], rule: &[Node], points: &mut [f64], jacobians: &mut [f64]) {
    jacobians.fill(1.0);
    let mut repeats = jacobians.len();
    for (axis, side) in sides.iter().enumerate() {
        repeats /= rule.len();
        let nodes: Vec<(f64, f64)> = rule.iter().map(|node| side.at(node[0])).collect();
        let runs = points.chunks_exact_mut(repeats * sides.len()).zip(jacobians.chunks_exact_mut(repeats));
        for ((points, jacobians), &(x, jacobian)) in runs.zip(nodes.iter().cycle()) {
            points.chunks_exact_mut(sides.len()).for_each(|point| point[axis] = x);
            jacobians.iter_mut().for_each(|product| *product *= jacobian);
        }
    }
}

/// What a region adds to one component.
#[derive(Clone, Default)]
pub(crate) struct Part {
    pub value: f64,
    /// ∫ |f|.
    pub magnitude: f64,
    /// The rule's error, summed over the axes.
    pub own: f64,
    /// The error that came with the values.
    pub inherited: f64,
    /// The axis with the largest error.
    pub worst_axis: usize,
}

impl Part {
    pub fn error(&self) -> f64 {
        self.own + self.inherited + 0.25 * NOISE * self.magnitude
    }
}

/// The product rule in some dimensions.
pub(crate) struct Product {
    pub rule: &'static [Node],
    /// The weight of each point.
    pub weights: Vec<f64>,
}

impl Product {
    pub fn new(rule: &'static [Node], dimensions: usize) -> Self {
        let extend =
            |weights: Vec<f64>, _| weights.iter().flat_map(|w| rule.iter().map(move |node| w * node[1])).collect();
        Self { rule, weights: (0..dimensions).fold(vec![1.0], extend) }
    }

    /// Sums the values of a region, which include the stretch, and the errors that came with them.
    pub fn apply(&self, sides: &[Side], values: &[f64], errors: &[f64]) -> Vec<Part> {
        let (count, components) = (self.rule.len(), values.len() / self.weights.len());
        let volume: f64 = sides.iter().map(|side| side.half()).product();
        let mut parts = vec![Part::default(); components];
        // What rounding has dropped from each value, as Kahan keeps it.
        let mut dropped = vec![0.0; components];
        for ((values, errors), weight) in
            values.chunks_exact(components).zip(errors.chunks_exact(components)).zip(&self.weights)
        {
            for (((part, dropped), value), error) in parts.iter_mut().zip(&mut dropped).zip(values).zip(errors) {
                let (before, term) = (part.value, weight * volume * value + *dropped);
                part.value += term;
                *dropped = term - (part.value - before);
                part.magnitude += (weight * volume * value).abs();
                part.inherited += (weight * volume).abs() * error;
            }
        }
        // Each line of points is judged by itself. In a sum over lines, the errors from a diagonal kink would cancel.
        let (mut stride, mut largest) = (self.weights.len(), vec![0.0; components]);
        for axis in 0..sides.len() {
            stride /= count;
            let mut sums = vec![0.0; components];
            for first in (0..self.weights.len()).step_by(stride * count).flat_map(|block| block..block + stride) {
                let weight = volume.abs() * self.weights[first] / self.rule[0][1];
                for (component, sum) in sums.iter_mut().enumerate() {
                    let mut nulls = [0.0; 6];
                    for (k, node) in self.rule.iter().enumerate() {
                        let value = values[(first + k * stride) * components + component];
                        (0..6).for_each(|j| nulls[j] += node[j + 2] * value);
                    }
                    // A line of zeros has no error.
                    *sum += if nulls == [0.0; 6] { 0.0 } else { weight * error(nulls) };
                }
            }
            for ((part, largest), sum) in parts.iter_mut().zip(&mut largest).zip(sums) {
                part.own += sum;
                if sum > *largest {
                    (*largest, part.worst_axis) = (sum, axis);
                }
            }
        }
        parts
    }
}
