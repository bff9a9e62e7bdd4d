//! What ranks work out together. Every rank makes the same calls.

use std::ops::Range;

use bytemuck::Pod;
use cluster::{Channel, Cluster, Rank};

/// The channel of messages that go from one rank to another in a fixed pattern.
const IN_TURN: Channel = Channel(1);

/// Reductions over the ranks.
pub trait Together {
    /// Whether it holds on any rank.
    fn any(&self, holds: bool) -> bool;

    /// The sum of the ranks' counts.
    fn total(&self, count: usize) -> usize;

    /// The places of this rank's `count` items when all ranks' are put in a row, and the length of that row.
    fn in_a_row(&self, count: usize) -> (Range<usize>, usize);

    /// Sends `items` to the rank that is `steps` further round the ring, and returns those from as far back.
    fn pass_on<T: Pod>(&self, steps: usize, items: &[T]) -> Vec<T>;

    /// Every rank's list on the root, and none on the others.
    fn to_root<T: Pod>(&self, items: Vec<T>) -> Vec<Vec<T>>;

    /// Adds every rank's numbers to the root's. Those of the others then mean nothing.
    fn add_to_root(&self, numbers: &mut [f64]);
}

impl Together for Cluster {
    fn any(&self, holds: bool) -> bool {
        self.gather(holds).contains(&true)
    }

    fn total(&self, count: usize) -> usize {
        self.gather(count).iter().sum()
    }

    fn in_a_row(&self, count: usize) -> (Range<usize>, usize) {
        let counts = self.gather(count);
        let start = counts[..self.rank().0].iter().sum();
        (start..start + count, counts.iter().sum())
    }

    fn pass_on<T: Pod>(&self, steps: usize, items: &[T]) -> Vec<T> {
        let ahead = |steps: usize| Rank((self.rank().0 + steps) % self.size());
        self.send(ahead(steps), IN_TURN, items);
        self.receive(ahead(self.size() - steps), IN_TURN)
    }

    fn to_root<T: Pod>(&self, items: Vec<T>) -> Vec<Vec<T>> {
        if !self.is_root() {
            self.send(Rank::ROOT, IN_TURN, &items);
            return vec![];
        }
        std::iter::once(items).chain(self.ranks().skip(1).map(|rank| self.receive(rank, IN_TURN))).collect()
    }

    fn add_to_root(&self, numbers: &mut [f64]) {
        let own = self.rank().0;
        for distance in (0..).map(|round| 1 << round).take_while(|&distance| distance < self.size()) {
            if own & distance != 0 {
                return self.send(Rank(own - distance), IN_TURN, numbers);
            }
            if own + distance < self.size() {
                let terms = self.receive::<f64>(Rank(own + distance), IN_TURN);
                numbers.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
        }
    }
}

/// Brings the rows of a file, a few at a time, from the ranks that have them to the ranks that write.
pub struct Relay<'a, R> {
    pub cluster: &'a Cluster,
    /// This rank's rows within a range of places, each with its place.
    pub own: &'a dyn Fn(Range<usize>) -> (Vec<usize>, Vec<R>),
}

impl<R: Pod> Relay<'_, R> {
    /// Serves every rank's wish, and returns the rows of this one's. There are none if no rank has a wish.
    fn round(&self, wish: Range<usize>) -> Option<Vec<R>> {
        let wishes = self.cluster.gather(wish.clone());
        if wishes.iter().all(Range::is_empty) {
            return None;
        }
        let (places, rows): (Vec<_>, Vec<_>) = wishes.into_iter().map(self.own).unzip();
        let mut all = vec![R::zeroed(); wish.len()];
        for (places, rows) in self.cluster.all_to_all(places).into_iter().zip(self.cluster.all_to_all(rows)) {
            places.into_iter().zip(rows).for_each(|(place, row)| all[place - wish.start] = row);
        }
        Some(all)
    }

    /// The rows at these places, of which there is at least one.
    pub fn fetch(&self, places: Range<usize>) -> Vec<R> {
        self.round(places).expect("this rank has a wish")
    }

    /// Serves the other ranks until all have finished.
    pub fn finish(&self) {
        while self.round(0..0).is_some() {}
    }
}

/// Moves the items for which `is_first` holds to the front, and counts them.
fn partition<T: Copy>(items: &mut [T], is_first: impl Fn(T) -> bool) -> usize {
    let mut count = 0;
    for n in 0..items.len() {
        if is_first(items[n]) {
            items.swap(n, count);
            count += 1;
        }
    }
    count
}

/// Finds the `wanted` items with the least keys among those of all ranks, and any that tie with them. Moves this rank's
/// to the front, and returns their number and the largest of their keys. There are at least as many items, and one.
pub fn least<T: Copy>(cluster: &Cluster, items: &mut [T], mut wanted: usize, key: impl Fn(T) -> f64) -> (usize, f64) {
    let mut open = 0..items.len();
    loop {
        // Each rank proposes the key that it would be if the others were like it, and the median of those is tried.
        let (part, total) = (&mut items[open.clone()], cluster.total(open.len()));
        let place = ((wanted - 1) as u128 * part.len() as u128 / total as u128) as usize;
        let own =
            (!part.is_empty()).then(|| key(*part.select_nth_unstable_by(place, |&a, &b| key(a).total_cmp(&key(b))).1));
        let mut proposals: Vec<(f64, usize)> =
            cluster.gather(own.zip(Some(part.len()))).into_iter().flatten().collect();
        proposals.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut behind = 0;
        let is_median = |&&(_, count): &&(f64, usize)| {
            behind += count;
            2 * behind >= total
        };
        let pivot = proposals.iter().find(is_median).expect("the counts add up to the total").0;
        let below = partition(part, |item| key(item) < pivot);
        let within = below + partition(&mut part[below..], |item| key(item) == pivot);
        match [below, within].map(|count| cluster.total(count)) {
            [all_below, _] if wanted <= all_below => open.end = open.start + below,
            [_, all_within] if wanted <= all_within => return (open.start + within, pivot),
            [_, all_within] => (wanted, open.start) = (wanted - all_within, open.start + within),
        }
    }
}
