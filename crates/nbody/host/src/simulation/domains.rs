//! Which rank advances the particles of which part of space.
//!
//! Space is cut at medians of the work into 64 to 128 small *domains* for each rank, so the cuts move smoothly with the
//! particles. Ranks own runs of neighbouring domains: the longest runs that balance both the steps that all particles
//! take and the short steps of the few.

use cluster::Cluster;

/// The fewest domains of a rank.
const DOMAINS: usize = 64;

/// Each halving of the runs of domains is taken to add this share to the time, for their larger surface.
const SURFACE: f64 = 0.03;

/// Domains change hands only to gain more than this share.
const PATIENCE: f64 = 0.03;

/// A rank may have this many times its share of the particles before that counts as time.
const CROWDING: f64 = 1.25;

/// The number of some particles, the work of their forces, and the work of their forces between the steps of all.
pub(super) type Load = [f64; 3];

/// Some neighbouring particles.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Sample {
    pub position: [f64; 3],
    pub load: Load,
}

pub(super) fn sum(loads: impl IntoIterator<Item = Load>) -> Load {
    loads.into_iter().fold([0.0; 3], |sum, load| [0, 1, 2].map(|k| sum[k] + load[k]))
}

/// The domains, as the leaves of a full binary tree.
pub(super) struct Domains {
    /// The axis and the place of each cut. The halves of number n are 2n and 2n + 1, and the root is 1.
    cuts: Vec<(usize, f64)>,
    loads: Vec<Load>,
    total: Load,
}

/// The ranks that own the domains.
pub(super) struct Map<'a> {
    domains: &'a Domains,
    /// For each node of the tree, the rank that owns all of it, if one does.
    owners: Vec<Option<u32>>,
}

impl Domains {
    /// The domains for the samples of all ranks.
    pub fn new(cluster: &Cluster, samples: &mut [Sample]) -> Self {
        let (count, total) =
            ((DOMAINS * cluster.size()).next_power_of_two(), sum(samples.iter().map(|sample| sample.load)));
        let mut domains = Self { cuts: vec![(0, 0.0); count], loads: vec![[0.0; 3]; count], total };
        domains.cut(1, 2, samples);
        domains
    }

    /// What domains have equal amounts of: mostly work, but no domain is to hold very many particles.
    fn weight(&self, [count, work, short]: Load) -> f64 {
        0.2 * count / self.total[0] + 0.8 * (work + short) / (self.total[1] + self.total[2])
    }

    /// Cuts along z, y and x in turn, unless another side is far longer. The first is the axis of a mesh's planes.
    fn cut(&mut self, node: usize, usual: usize, samples: &mut [Sample]) {
        let load = sum(samples.iter().map(|sample| sample.load));
        if node >= self.cuts.len() {
            self.loads[node - self.cuts.len()] = load;
            return;
        }
        let spread = |k: usize| {
            let mean = samples.iter().map(|sample| sample.position[k]).sum::<f64>() / samples.len() as f64;
            samples.iter().map(|sample| (sample.position[k] - mean).abs()).sum::<f64>()
                * if k == usual { 1.7 } else { 1.0 }
        };
        let spreads = [0, 1, 2].map(spread);
        let axis = (0..3).fold(usual, |best, k| if spreads[k] > spreads[best] { k } else { best });
        samples.sort_by(|a, b| a.position[axis].total_cmp(&b.position[axis]));
        let mut left = 0.5 * self.weight(load);
        let is_past_the_middle = |sample: &&Sample| {
            left -= self.weight(sample.load);
            left < -0.5 * self.weight(sample.load)
        };
        let place = samples.iter().find(is_past_the_middle).map_or(0.0, |sample| sample.position[axis]);
        self.cuts[node] = (axis, place);
        let (low, high) = samples.split_at_mut(samples.partition_point(|sample| sample.position[axis] < place));
        self.cut(2 * node, (axis + 2) % 3, low);
        self.cut(2 * node + 1, (axis + 2) % 3, high);
    }

    /// The time of a step with these owners, over that with perfect balance. `shares` are the ranks' shares of the speed.
    fn time(&self, owners: &[u32], shares: &[f64]) -> f64 {
        let mut loads = vec![[0.0; 3]; shares.len()];
        owners
            .iter()
            .zip(&self.loads)
            .for_each(|(&rank, &load)| loads[rank as usize] = sum([loads[rank as usize], load]));
        let [count, work, short] =
            [0, 1, 2].map(|k| loads.iter().zip(shares).map(|(load, share)| load[k] / share).fold(0.0, f64::max));
        let runs = owners.chunk_by(|a, b| a == b).count() as f64 / shares.len() as f64;
        let crowding = (count / self.total[0] / CROWDING).max(1.0);
        (work + short) / (self.total[1] + self.total[2]) * crowding.sqrt() * (1.0 + SURFACE * runs.max(1.0).log2())
    }

    /// One run for each rank.
    fn in_order(&self, shares: &[f64]) -> Vec<u32> {
        let (mut rank, mut left) = (0, shares[0]);
        let owner = |&[_, work, short]: &Load| {
            let share = (work + short) / (self.total[1] + self.total[2]);
            while left < 0.5 * share && rank + 1 < shares.len() {
                rank += 1;
                left += shares[rank];
            }
            left -= share;
            rank as u32
        };
        self.loads.iter().map(owner).collect()
    }

    /// Runs of this length, the most uneven first, each to the rank whose loads it lifts least.
    fn dealt(&self, length: usize, shares: &[f64]) -> Vec<u32> {
        let work = self.total[1] + self.total[2];
        let scaled = |[count, long, short]: Load| [0.25 * count / self.total[0], long / work, short / work];
        let dot = |a: Load, b: Load| (0..3).map(|k| a[k] * b[k]).sum::<f64>();
        let mut runs: Vec<(usize, Load)> =
            self.loads.chunks(length).map(|run| scaled(sum(run.iter().copied()))).enumerate().collect();
        runs.sort_by(|a, b| dot(b.1, b.1).total_cmp(&dot(a.1, a.1)));
        let (mut owners, mut loads) = (vec![0; self.loads.len()], vec![[0.0; 3]; shares.len()]);
        for (number, run) in runs {
            let rise = |&rank: &usize| (2.0 * dot(loads[rank], run) + dot(run, run)) / shares[rank];
            let rank = (0..shares.len()).min_by(|a, b| rise(a).total_cmp(&rise(b))).unwrap_or(0);
            loads[rank] = sum([loads[rank], run]);
            owners[number * length..][..length].fill(rank as u32);
        }
        owners
    }

    /// The owner of each domain: the `present` one, unless others are clearly better.
    pub fn owners(&self, present: Vec<u32>, shares: &[f64]) -> Vec<u32> {
        let time = if present.is_empty() { f64::INFINITY } else { self.time(&present, shares) / (1.0 + PATIENCE) };
        let (mut best, mut least) = (present, time);
        for length in [None, Some(16), Some(8), Some(4), Some(2)] {
            if least <= 1.0 + SURFACE * f64::from(length.is_some()) {
                break;
            }
            let owners = length.map_or_else(|| self.in_order(shares), |length| self.dealt(length, shares));
            let time = self.time(&owners, shares);
            if time < least {
                (best, least) = (owners, time);
            }
        }
        best
    }

    pub fn map(&self, owners: &[u32]) -> Map<'_> {
        let mut all: Vec<_> = vec![None; owners.len()].into_iter().chain(owners.iter().copied().map(Some)).collect();
        (1..owners.len())
            .rev()
            .for_each(|node| all[node] = all[2 * node].filter(|_| all[2 * node] == all[2 * node + 1]));
        Map { domains: self, owners: all }
    }
}

impl Map<'_> {
    /// The rank that owns a point.
    pub fn owner(&self, position: [f64; 3]) -> usize {
        let mut node = 1;
        loop {
            if let Some(rank) = self.owners[node] {
                return rank as usize;
            }
            let (axis, place) = self.domains.cuts[node];
            node = 2 * node + usize::from(position[axis] >= place);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::initial::Shape;

    #[test]
    fn every_rank_gets_its_share_of_the_long_steps_and_of_the_short_ones() {
        let shares = [0.2, 0.3, 0.5];
        // All short steps are in a small clump far from the centre.
        let sample = |position: [f64; 3]| {
            let is_fast = position.iter().all(|&x| x > 0.25);
            Sample { position, load: [1.0, 1.0, if is_fast { 60.0 } else { 0.0 }] }
        };
        let samples: Vec<Sample> = Shape::Uniform.positions(20_000, 1).into_iter().map(sample).collect();
        let domains = Cluster::threads(3, |cluster| Domains::new(cluster, &mut samples.clone())).remove(0);
        let owners = domains.owners(vec![], &shares);
        assert_eq!(domains.owners(owners.clone(), &shares), owners);
        let map = domains.map(&owners);
        for (rank, share) in shares.into_iter().enumerate() {
            let load =
                sum(samples.iter().filter(|sample| map.owner(sample.position) == rank).map(|sample| sample.load));
            assert!((0..3).all(|k| load[k] / domains.total[k] < 1.25 * share), "rank {rank} has {load:?}");
        }
    }
}
