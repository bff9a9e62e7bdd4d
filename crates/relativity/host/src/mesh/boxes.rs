//! Sets of points, as boxes that do not overlap.

use serde::{Deserialize, Serialize};

use super::Region;

/// A set of points. Its boxes are as long in x as they can be, then in y, and then in z, so equal sets have equal boxes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Boxes(Vec<Region>);

/// The points for which `keep(in a, in b)` holds, with only the first `axes` axes looked at.
fn combine(a: &[Region], b: &[Region], keep: fn(bool, bool) -> bool, axes: usize) -> Vec<Region> {
    let Some(axis) = axes.checked_sub(1) else {
        return if keep(!a.is_empty(), !b.is_empty()) { vec![Region::EVERYWHERE] } else { vec![] };
    };
    let mut edges: Vec<i64> = a.iter().chain(b).flat_map(|region| [region.start[axis], region.end[axis]]).collect();
    edges.sort_unstable();
    edges.dedup();
    let mut layers: Vec<(std::ops::Range<i64>, Vec<Region>)> = vec![];
    for pair in edges.windows(2) {
        let crossing = |all: &[Region]| -> Vec<Region> {
            all.iter().copied().filter(|region| (region.start[axis]..region.end[axis]).contains(&pair[0])).collect()
        };
        let section = combine(&crossing(a), &crossing(b), keep, axis);
        match layers.last_mut() {
            Some((range, before)) if *before == section => range.end = pair[1],
            _ => layers.push((pair[0]..pair[1], section)),
        }
    }
    layers.iter().flat_map(|(range, section)| section.iter().map(|region| region.along(axis, range.clone()))).collect()
}

impl FromIterator<Region> for Boxes {
    /// The union of boxes, which may overlap.
    fn from_iter<I: IntoIterator<Item = Region>>(regions: I) -> Self {
        Self(combine(&regions.into_iter().collect::<Vec<_>>(), &[], |inside, _| inside, 3))
    }
}

impl From<Region> for Boxes {
    fn from(region: Region) -> Self {
        Self::from_iter([region])
    }
}

impl Boxes {
    /// The boxes.
    pub fn iter(&self) -> impl Iterator<Item = Region> + '_ {
        self.0.iter().copied()
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.iter().map(Region::len).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The union of what `change` makes of each box.
    pub fn map(&self, change: impl Fn(Region) -> Region) -> Self {
        self.iter().map(change).collect()
    }

    /// The points that lie in `region`.
    pub fn within(&self, region: Region) -> Self {
        self.map(|own| own.intersection(region))
    }

    /// The points within `layers` of the set along every axis.
    pub fn grown(&self, layers: i64) -> Self {
        self.map(|region| region.grown(layers))
    }

    /// The points that are in both sets.
    pub fn intersection(&self, other: &Self) -> Self {
        Self(combine(&self.0, &other.0, |own, other| own && other, 3))
    }

    /// The points that are not in `other`.
    pub fn without(&self, other: &Self) -> Self {
        Self(combine(&self.0, &other.0, |own, other| own && !other, 3))
    }

    /// The points that have only points of the set within `layers`, where what lies beyond `world` does not count.
    pub fn eroded(&self, layers: i64, world: Region) -> Self {
        self.without(&self.grown(layers).within(world).without(self).grown(layers))
    }

    /// Whether every point of `region` is in the set.
    pub fn covers(&self, region: Region) -> bool {
        self.iter().map(|own| own.intersection(region).len()).sum::<usize>() == region.len()
    }

    /// Boxes around the set's clusters, which are at least `gap` apart.
    pub fn hulls(&self, gap: i64) -> Vec<Region> {
        let mut hulls: Vec<Region> = vec![];
        for mut region in self.iter() {
            while let Some(n) = hulls.iter().position(|hull| !hull.grown(gap).intersection(region).is_empty()) {
                region = region.hull(hulls.remove(n));
            }
            hulls.push(region);
        }
        hulls
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn points(boxes: &Boxes) -> BTreeSet<[i64; 3]> {
        let points: BTreeSet<_> = boxes.iter().flat_map(Region::indices).collect();
        assert_eq!(points.len(), boxes.len(), "boxes overlap");
        points
    }

    #[test]
    fn operations_on_boxes_are_those_on_their_points() {
        for seed in 0..40 {
            let mut random = job::random::Stream::new(seed, 0);
            let mut number = || (8.0 * random.uniform()) as i64;
            let mut region = || {
                let start = [(); 3].map(|()| number());
                Region { start, end: start.map(|start| start + number()) }
            };
            let given = [(); 6].map(|()| region());
            let (a, b): (Boxes, Boxes) = (given[..3].iter().copied().collect(), given[3..].iter().copied().collect());
            assert_eq!(points(&a), given[..3].iter().flat_map(|region| region.indices()).collect());
            assert_eq!(points(&a.without(&b)), &points(&a) - &points(&b));
            assert_eq!(points(&a.intersection(&b)), &points(&a) & &points(&b));
            assert_eq!(a, a.without(&b).iter().chain(a.intersection(&b).iter()).collect());
            let around = |&start: &[i64; 3]| Region { start, end: start.map(|n| n + 1) }.grown(1);
            let inner = points(&a).into_iter().filter(|point| a.covers(around(point))).collect();
            assert_eq!(points(&a.eroded(1, Region::EVERYWHERE)), inner);
        }
    }
}
