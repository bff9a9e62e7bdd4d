//! Boxes of indices.

use std::ops::Range;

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
    /// More than any grid holds.
    pub const EVERYWHERE: Self = Self { start: [-1 << 60; 3], end: [1 << 60; 3] };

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
        self.size().contains(&0)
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

    /// Whether the boxes share a point.
    pub fn meets(self, other: Self) -> bool {
        (0..3).all(|i| self.start[i].max(other.start[i]) < self.end[i].min(other.end[i]))
    }

    /// Where a point comes among the [`indices`](Self::indices).
    pub fn place_of(self, index: [i64; 3]) -> usize {
        (0..3).rev().fold(0, |place, i| place * self.size()[i] + (index[i] - self.start[i]) as usize)
    }

    /// The smallest box around both.
    pub fn hull(self, other: Self) -> Self {
        Self {
            start: [0, 1, 2].map(|i| self.start[i].min(other.start[i])),
            end: [0, 1, 2].map(|i| self.end[i].max(other.end[i])),
        }
    }

    /// The box with another range along one axis.
    pub fn along(mut self, axis: usize, range: Range<i64>) -> Self {
        (self.start[axis], self.end[axis]) = (range.start, range.end);
        self
    }

    /// The same cells on the next finer level.
    pub fn refined(self) -> Self {
        Self { start: self.start.map(|n| 2 * n), end: self.end.map(|n| 2 * n) }
    }

    /// The cells of the next coarser level that lie wholly in the box.
    pub fn coarsened(self) -> Self {
        Self { start: self.start.map(|n| (n + 1) >> 1), end: self.end.map(|n| n >> 1) }
    }

    /// Whether the point is in the box.
    pub fn contains(self, index: [i64; 3]) -> bool {
        (0..3).all(|i| (self.start[i]..self.end[i]).contains(&index[i]))
    }

    /// The box in halves, and those in halves, until every piece `fits`. Pieces rise along each axis.
    pub fn halved(self, axis: &impl Fn(Self) -> usize, fits: &impl Fn(Self) -> bool) -> Vec<Self> {
        let i = axis(self);
        if fits(self) || self.size()[i] == 1 {
            return vec![self];
        }
        let middle = (self.start[i] + self.end[i]) >> 1;
        let halves = [self.start[i]..middle, middle..self.end[i]];
        halves.into_iter().flat_map(|half| self.along(i, half).halved(axis, fits)).collect()
    }

    /// Every point, with x running fastest.
    pub fn indices(self) -> impl Iterator<Item = [i64; 3]> {
        let range = move |i: usize| self.start[i]..self.end[i];
        range(2).flat_map(move |k| range(1).flat_map(move |j| range(0).map(move |i| [i, j, k])))
    }
}
