//! Friends of friends: particles nearer than the linking length are in one group.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::search::{Bounds, Search};
use super::{norm2, separation};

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

/// The groups of at least `fewest` of the particles that `is_linked` names, largest first, each in rising order.
pub(super) fn groups(
    search: &Search,
    length: f64,
    fewest: usize,
    is_linked: impl Fn(usize) -> bool + Sync,
) -> Vec<Vec<u32>> {
    let (count, leaves) = (search.places(0).len(), search.leaves());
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

    // Each root first counts its members, and then holds the number of its group.
    let mut labels = vec![0_u32; count];
    (0..count).filter(|&place| is_linked(search.particle(place))).for_each(|place| labels[forest.root(place)] += 1);
    let mut groups: Vec<Vec<u32>> = vec![];
    for label in &mut labels {
        let size = std::mem::replace(label, u32::MAX) as usize;
        if size >= fewest {
            *label = groups.len() as u32;
            groups.push(Vec::with_capacity(size));
        }
    }
    for place in 0..count {
        groups
            .get_mut(labels[forest.root(place)] as usize)
            .into_iter()
            .for_each(|group| group.push(search.particle(place) as u32));
    }
    groups.par_iter_mut().for_each(|group| group.sort_unstable());
    groups.sort_unstable_by_key(|group| (std::cmp::Reverse(group.len()), group[0]));
    groups
}
