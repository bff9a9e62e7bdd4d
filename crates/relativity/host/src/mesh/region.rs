//! Boxes of indices.

use serde::{Deserialize, Serialize};

/// The points with `start[i] <= index[i] < end[i]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// The first index along each axis.
    pub start: [i64; 3],
    /// The index after the last.
    pub end: [i64; 3],
}

impl Region {
    /// The box of this size that starts at 0.
    pub fn of_size(size: [usize; 3]) -> Self {
        Self { start: [0; 3], end: size.map(|n| n as i64) }
    }

    /// The points along each axis.
    pub fn size(self) -> [usize; 3] {
        [0, 1, 2].map(|i| (self.end[i] - self.start[i]).max(0) as usize)
    }

    /// The number of points.
    pub fn len(self) -> usize {
        self.size().iter().product()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The box with more layers on every side.
    pub fn grown(self, layers: i64) -> Self {
        Self { start: self.start.map(|n| n - layers), end: self.end.map(|n| n + layers) }
    }

    /// The box moved by `offset`.
    pub fn shifted(self, offset: [i64; 3]) -> Self {
        Self { start: [0, 1, 2].map(|i| self.start[i] + offset[i]), end: [0, 1, 2].map(|i| self.end[i] + offset[i]) }
    }

    /// The points in both boxes.
    pub fn intersection(self, other: Self) -> Self {
        Self {
            start: [0, 1, 2].map(|i| self.start[i].max(other.start[i])),
            end: [0, 1, 2].map(|i| self.end[i].min(other.end[i])),
        }
    }

    /// Up to six boxes that cover what this one has beyond `inner`, which lies in it.
    pub fn without(mut self, inner: Self) -> Vec<Self> {
        let mut shell = vec![];
        for i in (0..3).rev() {
            let (mut below, mut above) = (self, self);
            (below.end[i], above.start[i]) = (inner.start[i], inner.end[i]);
            shell.extend([below, above].into_iter().filter(|side| !side.is_empty()));
            (self.start[i], self.end[i]) = (inner.start[i], inner.end[i]);
        }
        shell
    }

    /// Every point, with x running fastest.
    pub fn indices(self) -> impl Iterator<Item = [i64; 3]> {
        let range = move |i: usize| self.start[i]..self.end[i];
        range(2).flat_map(move |k| range(1).flat_map(move |j| range(0).map(move |i| [i, j, k])))
    }
}
