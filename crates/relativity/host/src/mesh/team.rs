//! The ranks that share a level, and how its boxes are cut among them.

use std::ops::Range;

use cluster::Rank;

use super::Region;

/// The fewest points across a piece. Rows along x should fill a vector.
const THINNEST: [i64; 3] = [8, 4, 4];

/// A box is cut across the axis on which its length times this is largest. Short rows cost more than few planes.
const PREFERENCE: [f64; 3] = [0.4, 0.9, 1.0];

/// A box is left whole if that puts no more than this share of the work on the wrong side.
const TOLERANCE: f64 = 0.02;

/// Consecutive ranks.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Team {
    first: usize,
    speeds: Vec<f64>,
}

impl Team {
    /// Some of the ranks that have these speeds.
    pub fn new(ranks: Range<usize>, speeds: &[f64]) -> Self {
        Self { first: ranks.start, speeds: speeds[ranks].into() }
    }

    pub fn single() -> Self {
        Self::new(0..1, &[1.0])
    }

    pub fn ranks(&self) -> Range<usize> {
        self.first..self.first + self.speeds.len()
    }

    /// Cuts `regions` into pieces whose `work` follows their owners' speeds, by halving the team again and again. Ranks
    /// get nothing if the pieces would be too thin.
    pub fn deal(&self, regions: Vec<Region>, work: &impl Fn(Region) -> f64) -> Vec<(Region, Rank)> {
        if self.speeds.len() == 1 || regions.is_empty() {
            return regions.into_iter().map(|region| (region, Rank(self.first))).collect();
        }
        let (lower, upper) = self.speeds.split_at(self.speeds.len() / 2);
        let total: f64 = regions.iter().map(|&region| work(region)).sum();
        let mut wanted = total * lower.iter().sum::<f64>() / self.speeds.iter().sum::<f64>();
        let mut halves = [vec![], vec![]];
        for region in regions {
            let is_split = wanted.min(work(region) - wanted) > TOLERANCE * total;
            match is_split.then(|| cut(region, wanted, work)).flatten() {
                Some(pieces) => halves.iter_mut().zip(pieces).for_each(|(half, piece)| half.push(piece)),
                None => halves[usize::from(wanted < 0.5 * work(region))].push(region),
            }
            wanted -= work(region);
        }
        let teams = [(self.first, lower), (self.first + lower.len(), upper)];
        let deal = |((first, speeds), half): ((_, &[f64]), _)| Self { first, speeds: speeds.into() }.deal(half, work);
        teams.into_iter().zip(halves).flat_map(deal).collect()
    }
}

/// Two pieces, of which the first has about the `wanted` work. Cuts at even indices keep a coarse cell's children together.
fn cut(region: Region, wanted: f64, work: &impl Fn(Region) -> f64) -> Option<[Region; 2]> {
    let Region { start, end } = region;
    let places = |i: usize| (start[i] + THINNEST[i]..=end[i] - THINNEST[i]).filter(|place| place % 2 == 0);
    let length = |i: usize| PREFERENCE[i] * (end[i] - start[i]) as f64;
    let i = (0..3).filter(|&i| places(i).next().is_some()).max_by(|&i, &j| length(i).total_cmp(&length(j)))?;
    let miss = |place: i64| (work(region.along(i, start[i]..place)) - wanted).abs();
    let place = places(i).min_by(|&a, &b| miss(a).total_cmp(&miss(b)))?;
    Some([region.along(i, start[i]..place), region.along(i, place..end[i])])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::Boxes;

    #[test]
    fn pieces_cover_the_boxes_once_and_follow_the_speeds() {
        let regions = vec![Region::of_size([96, 80, 64]), Region::of_size([48; 3]).shifted([200, 0, 0])];
        let whole: Boxes = regions.iter().copied().collect();
        for speeds in [&[1.0, 1.0][..], &[1.0, 4.0, 2.0], &[1.0; 7]] {
            let pieces = Team::new(0..speeds.len(), speeds).deal(regions.clone(), &|region| region.len() as f64);
            assert_eq!(pieces.iter().map(|(piece, _)| *piece).collect::<Boxes>(), whole);
            assert_eq!(pieces.iter().map(|(piece, _)| piece.len()).sum::<usize>(), whole.len());
            for (rank, speed) in speeds.iter().enumerate() {
                let points: usize = pieces.iter().filter(|piece| piece.1.0 == rank).map(|piece| piece.0.len()).sum();
                let fair = whole.len() as f64 * speed / speeds.iter().sum::<f64>();
                assert!((points as f64 / fair - 1.0).abs() < 0.12, "{speeds:?}: rank {rank} has {points} for {fair}");
            }
        }
    }
}
