//! Friends of friends: particles nearer than the linking length are in one group.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use cluster::Cluster;
use rayon::prelude::*;

use super::search::{Bounds, Search};
use super::{norm2, separation};
use crate::ranks::Together;
use crate::snapshot::Portion;

/// Disjoint sets that threads join without locks. The root of each is its smallest member, however they were joined.
struct Forest(Vec<AtomicU32>);

impl Forest {
    fn root(&self, mut place: usize) -> usize {
        loop {
            let parent = self.0[place].load(Relaxed) as usize;
            let above = self.0[parent].load(Relaxed);
            if above as usize == parent {
                return parent;
            }
            // Only roots are joined, so any ancestor will do as the parent of another place.
            self.0[place].store(above, Relaxed);
            place = above as usize;
        }
    }

    fn join(&self, a: usize, b: usize) {
        loop {
            let (a, b) = (self.root(a), self.root(b));
            let (low, high) = (a.min(b) as u32, a.max(b) as u32);
            if a == b || self.0[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return;
            }
        }
    }
}

/// The sets of friends among this rank's particles that `is_linked` names, by their places.
fn link(search: &Search, length: f64, is_linked: &(impl Fn(usize) -> bool + Sync)) -> Forest {
    let (count, leaves) = (search.len(), search.leaves());
    let forest = Forest((0..count as u32).map(AtomicU32::new).collect());
    let members = |leaf: usize| {
        search
            .places(leaf)
            .filter(|&place| is_linked(search.particle(place)))
            .map(|place| (place, search.position(place)))
    };
    let link = |(place, x): (usize, [f64; 3]), others: &[(usize, [f64; 3])]| {
        let friends = others.iter().filter(|&&(_, y)| norm2(separation(search.box_size, x, y)) <= length * length);
        friends.for_each(|&(other, _)| forest.join(place, other));
    };
    // A leaf that is all one group, as in a halo's core, has one of its members stand for it.
    let link_inside = |node: usize| {
        let own: Vec<_> = members(node).collect();
        (1..own.len()).for_each(|n| link(own[n], &own[..n]));
        let first = own.first()?.0;
        own.iter().all(|&(place, _)| forest.root(place) == first).then_some(first as u32)
    };
    let mut delegates = vec![None; search.bounds.len()];
    let found: Vec<Option<u32>> = leaves.par_iter().map(|&leaf| link_inside(leaf)).collect();
    leaves.iter().zip(found).for_each(|(&leaf, delegate)| delegates[leaf] = delegate);

    leaves.par_iter().for_each(|&leaf| {
        let (own, mut near): (Vec<_>, _) = (members(leaf).collect(), vec![]);
        search.for_leaves_near(search.bounds[leaf], length, search.places(leaf).end, |other| {
            let are_one = || {
                delegates[leaf]
                    .zip(delegates[other])
                    .is_some_and(|(a, b)| forest.root(a as usize) == forest.root(b as usize))
            };
            let is_near =
                |x: [f64; 3], node: usize| search.gap2(Bounds::point(x), search.bounds[node]) <= length * length;
            if !are_one() {
                near.clear();
                near.extend(own.iter().filter(|&&(_, x)| is_near(x, other)));
                let theirs = members(other).take(if near.is_empty() { 0 } else { usize::MAX });
                theirs
                    .filter(|&(_, x)| is_near(x, leaf))
                    .take_while(|_| !are_one())
                    .for_each(|member| link(member, &near));
            }
        });
    });
    forest
}

/// The members that this rank has of one group.
pub(super) struct Piece {
    /// The serial number of some member, which all ranks know the group by.
    pub label: u64,
    /// The rank that has the most members.
    pub host: usize,
    /// Their indices, in rising order.
    pub members: Vec<u32>,
}

/// Finds friends across ranks. Returns a label for each root whose set has any, which all sets of its group share.
fn labels(
    portion: &Portion,
    search: &Search,
    forest: &Forest,
    length: f64,
    is_linked: &(impl Fn(usize) -> bool + Sync),
) -> BTreeMap<usize, u64> {
    let cluster = &portion.cluster;
    let members = |leaf: usize| search.places(leaf).filter(|&place| is_linked(search.particle(place)));
    let near = |crown: &Vec<Bounds>| {
        let mut places = vec![];
        for &bounds in crown {
            let is_near =
                |&place: &usize| search.gap2(bounds, Bounds::point(search.position(place))) <= length * length;
            search.for_leaves_near(bounds, length, 0, |leaf| places.extend(members(leaf).filter(is_near)));
        }
        places.sort_unstable();
        places.dedup();
        places
    };
    let border: Vec<Vec<usize>> = search.crowns(cluster).par_iter().map(near).collect();
    let positions = border.iter().map(|places| places.iter().map(|&place| search.position(place)).collect());
    let guests: Vec<[f64; 3]> = cluster.all_to_all(positions.collect()).concat();
    let friends = |(guest, &x): (usize, &[f64; 3])| {
        let mut links = vec![];
        search.for_leaves_near(Bounds::point(x), length, 0, |leaf| {
            for place in members(leaf) {
                let link = (guest, forest.root(place));
                if !links.contains(&link)
                    && norm2(separation(search.box_size, x, search.position(place))) <= length * length
                {
                    links.push(link);
                }
            }
        });
        links
    };
    let links: Vec<(usize, usize)> = guests.par_iter().enumerate().flat_map_iter(friends).collect();

    // The least label spreads through each group, across one border in a round.
    let mut labels: BTreeMap<usize, u64> =
        links.iter().map(|&(_, root)| (root, portion.serials.at(search.particle(root)))).collect();
    loop {
        let label = |&place: &usize| labels.get(&forest.root(place)).copied().unwrap_or(u64::MAX);
        let theirs =
            cluster.all_to_all(border.iter().map(|places| places.iter().map(label).collect()).collect()).concat();
        let mut has_changed = false;
        for &(guest, root) in &links {
            let own = labels.entry(root).or_default();
            has_changed |= theirs[guest] < *own;
            *own = theirs[guest].min(*own);
        }
        if !cluster.any(has_changed) {
            return labels;
        }
    }
}

/// For each label of which this rank has `sizes` members: the members on all ranks, and the rank with the most.
fn count_members(cluster: &Cluster, sizes: &BTreeMap<u64, u64>) -> BTreeMap<u64, (usize, usize)> {
    let mut questions = vec![vec![]; cluster.size()];
    sizes.iter().for_each(|(&label, &size)| questions[label as usize % cluster.size()].push([label, size]));
    let (questions, mut groups) = (cluster.all_to_all(questions), BTreeMap::<u64, (u64, (u64, u64))>::new());
    for (rank, list) in (0..).zip(&questions) {
        for &[label, size] in list {
            let (total, largest) = groups.entry(label).or_default();
            (*total, *largest) = (*total + size, (size, rank).max(*largest));
        }
    }
    let answer = |&[label, _]: &[u64; 2]| [label, groups[&label].0, groups[&label].1.1];
    let answers = cluster.all_to_all(questions.iter().map(|list| list.iter().map(answer).collect()).collect());
    answers.into_iter().flatten().map(|[label, total, host]| (label, (total as usize, host as usize))).collect()
}

/// This rank's pieces of the groups that have at least `fewest` of the particles that `is_linked` names.
pub(super) fn groups(
    portion: &Portion,
    search: &Search,
    length: f64,
    fewest: usize,
    is_linked: impl Fn(usize) -> bool + Sync,
) -> Vec<Piece> {
    let (count, forest) = (portion.own.len(), link(search, length, &is_linked));
    let labels = labels(portion, search, &forest, length, &is_linked);
    // Each root first counts its members, and then holds the number of its piece.
    let (mut numbers, mut sizes) = (vec![0_u32; count], BTreeMap::<u64, u64>::new());
    (0..count).filter(|&place| is_linked(search.particle(place))).for_each(|place| numbers[forest.root(place)] += 1);
    labels.iter().for_each(|(&root, &label)| *sizes.entry(label).or_default() += u64::from(numbers[root]));
    let (shared, mut pieces, mut known) = (count_members(&portion.cluster, &sizes), vec![], BTreeMap::new());
    for (root, number) in numbers.iter_mut().enumerate() {
        let size = std::mem::replace(number, u32::MAX) as usize;
        let label = if size > 0 { labels.get(&root) } else { None };
        let (total, host) = label.map_or((size, portion.cluster.rank().0), |label| shared[label]);
        if total >= fewest {
            let label = label.copied().unwrap_or_else(|| portion.serials.at(search.particle(root)));
            *number = *known.entry(label).or_insert_with(|| {
                pieces.push(Piece { label, host, members: Vec::with_capacity(size) });
                pieces.len() as u32 - 1
            });
        }
    }
    for place in 0..count {
        let piece = pieces.get_mut(numbers[forest.root(place)] as usize);
        piece.into_iter().for_each(|piece| piece.members.push(search.particle(place) as u32));
    }
    pieces.par_iter_mut().for_each(|piece| piece.members.sort_unstable());
    pieces
}
