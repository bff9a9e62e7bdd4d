//! What all ranks do together. Every rank must make the same calls in the same order.

use bytemuck::Pod;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use crate::messages::{decode, encode};
use crate::{Channel, Cluster, Rank};

impl Cluster {
    /// The rank that is `steps` further round the ring.
    fn ahead(&self, steps: usize) -> Rank {
        Rank((self.rank().0 + steps) % self.size())
    }

    /// Every rank's bytes, in log₂(size) rounds (Bruck et al. 1997, IEEE Trans. Parallel Distrib. Syst. 8, 1143).
    fn gather_bytes(&self, own: Vec<u8>) -> Vec<ByteBuf> {
        let mut known = vec![ByteBuf::from(own)];
        while known.len() < self.size() {
            let (distance, missing) = (known.len(), self.size() - known.len());
            self.send(self.ahead(missing), Channel::COLLECTIVE, &encode(&&known[..distance.min(missing)]));
            known.extend(decode::<Vec<ByteBuf>>(&self.receive(self.ahead(distance), Channel::COLLECTIVE)));
        }
        known.rotate_right(self.rank().0);
        known
    }

    /// Every rank's value, in the order of the ranks. Reducing that list gives all of them the same bits.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Vec<T> {
        if self.size() == 1 {
            return vec![value];
        }
        self.gather_bytes(encode(&value)).iter().map(|bytes| decode(bytes)).collect()
    }

    /// Every rank's list of plain numbers, in the order of the ranks. For long lists that is faster than
    /// [`gather`](Self::gather).
    pub fn gather_lists<T: Pod>(&self, items: &[T]) -> Vec<Vec<T>> {
        let lists = self.gather_bytes(bytemuck::cast_slice(items).to_vec());
        lists.iter().map(|bytes| bytemuck::pod_collect_to_vec(bytes)).collect()
    }

    /// What `make` returns on the root, which alone calls it.
    pub fn decided_by_root<T: Serialize + DeserializeOwned>(&self, make: impl FnOnce() -> T) -> T {
        self.gather(self.is_root().then(make)).swap_remove(0).expect("the root has decided")
    }

    /// The sums of all ranks' numbers.
    pub fn sum<const N: usize>(&self, mut numbers: [f64; N]) -> [f64; N] {
        self.add_up(&mut numbers);
        numbers
    }

    /// Replaces `numbers` by their sums over the ranks, which are added in order.
    pub fn add_up(&self, numbers: &mut [f64]) {
        if self.size() > 1 {
            let all = self.gather_lists(numbers);
            numbers.iter_mut().enumerate().for_each(|(k, sum)| *sum = all.iter().map(|list| list[k]).sum());
        }
    }

    /// Waits for all ranks.
    pub fn barrier(&self) {
        self.gather(());
    }

    /// Sends each rank its list, and returns each rank's list for this one. This rank's own is not copied.
    pub fn all_to_all<T: Pod>(&self, mut lists: Vec<Vec<T>>) -> Vec<Vec<T>> {
        assert_eq!(lists.len(), self.size(), "a list for each rank");
        for to in (1..self.size()).map(|steps| self.ahead(steps)) {
            self.send(to, Channel::COLLECTIVE, &std::mem::take(&mut lists[to.0]));
        }
        for from in (1..self.size()).rev().map(|steps| self.ahead(steps)) {
            lists[from.0] = self.receive(from, Channel::COLLECTIVE);
        }
        lists
    }
}
