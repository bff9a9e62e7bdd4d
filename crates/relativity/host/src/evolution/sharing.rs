//! Which ranks work on which level. No result depends on it.

use std::ops::Range;

use cluster::{Cluster, Rank};
use serde::{Deserialize, Serialize};

use super::Design;
use crate::mesh::{Boxes, Team};

/// A way to give levels to ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sharing {
    /// Every level is spread over all ranks, and the levels advance in turn.
    Ls,
    /// Each level has ranks of its own.
    Px,
    /// The finest level has half of the ranks, and the others advance in turn on the rest.
    P2,
}

impl Sharing {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Ls, Self::Px, Self::P2];

    /// The team of each level of `hierarchy`, out of ranks with these speeds.
    pub(crate) fn teams(self, design: &Design, hierarchy: &[Boxes], speeds: &[f64]) -> Vec<Team> {
        let (levels, ranks) = (hierarchy.len(), speeds.len());
        let ranges: Vec<Range<usize>> = match self {
            Self::P2 if levels > 1 && ranks > 1 => {
                (0..levels).map(|level| if level + 1 < levels { 0..ranks / 2 } else { ranks / 2..ranks }).collect()
            }
            // With too few ranks, the coarsest levels share one.
            Self::Px if ranks < levels => {
                (0..levels).map(|level| (level + ranks).saturating_sub(levels)).map(|rank| rank..rank + 1).collect()
            }
            Self::Px => {
                // A level's step must be done when the next finer level starts its second.
                let load =
                    |level: usize| hierarchy[level].len() as f64 / design.period((level + 1).min(levels - 1)) as f64;
                let (loads, mut sizes): (Vec<_>, _) = ((0..levels).map(load).collect(), vec![1; levels]);
                for _ in levels..ranks {
                    let each = |level: usize| loads[level] / sizes[level] as f64;
                    let busiest = (0..levels).max_by(|&a, &b| each(a).total_cmp(&each(b))).unwrap_or(0);
                    sizes[busiest] += 1;
                }
                (0..levels).map(|level| sizes[..level].iter().sum()..sizes[..=level].iter().sum()).collect()
            }
            Self::Ls | Self::P2 => vec![0..ranks; levels],
        };
        ranges.into_iter().map(|ranks| Team::new(ranks, speeds)).collect()
    }
}

/// The ranks of an evolution, and how they share it. A [`Cluster`] makes one with LS and equal speeds.
#[derive(Clone)]
pub struct Crew {
    /// The ranks.
    pub cluster: Cluster,
    /// Which of them work on which level.
    pub sharing: Sharing,
    /// Each rank's share of a level is in proportion to this.
    pub speeds: Vec<f64>,
}

impl From<&Cluster> for Crew {
    fn from(cluster: &Cluster) -> Self {
        Self { cluster: cluster.clone(), sharing: Sharing::Ls, speeds: vec![1.0; cluster.size()] }
    }
}

/// The messages that take news from `source` to all ranks, each after the one that brought it to its sender. News goes
/// down a binomial tree in each team, so no team waits for another that is in the middle of a long step.
pub(crate) fn relay(source: Rank, teams: &[Team]) -> Vec<[Rank; 2]> {
    let mut ranges: Vec<_> = teams.iter().map(Team::ranks).collect();
    ranges.dedup();
    let (mut across, mut within) = (vec![], vec![]);
    for ranks in ranges {
        let head = if ranks.contains(&source.0) { source.0 } else { ranks.start };
        across.extend((head != source.0).then_some([source, Rank(head)]));
        let member = |n: usize| Rank(ranks.start + (head - ranks.start + n) % ranks.len());
        within.extend((1..ranks.len()).map(|n| [member(n - (1 << n.ilog2())), member(n)]));
    }
    [across, within].concat()
}
