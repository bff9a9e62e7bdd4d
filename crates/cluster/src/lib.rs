//! Ranks and messages. Solvers say who owns what and move all shared data through a [`Cluster`], so that they hold no
//! second path for more than one process. A cluster has one rank, whose messages go to itself.

use device::Buffer;
use serde::{Deserialize, Serialize};

/// One process of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank(pub usize);

/// Numbers on their way to a rank, or from one.
pub struct Message {
    /// The other end.
    pub peer: Rank,
    /// How many there are.
    pub len: usize,
    /// The numbers, and perhaps some room after them.
    pub contents: Buffer<f64>,
}

/// The processes of a run.
#[derive(Clone, Debug)]
pub struct Cluster {
    rank: Rank,
    size: usize,
}

impl Cluster {
    /// This process alone.
    pub fn single() -> Self {
        Self { rank: Rank(0), size: 1 }
    }

    /// This process.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// The owner of piece `index` when `count` pieces are dealt out in order.
    pub fn owner(&self, index: usize, count: usize) -> Rank {
        Rank(index * self.size / count)
    }

    /// Sends messages, and returns those that are `expected`: from these ranks, with these lengths. A message to this
    /// rank is handed over without a copy.
    ///
    /// # Panics
    /// If what is sent is not what is expected.
    pub fn exchange(&self, outgoing: Vec<Message>, expected: &[(Rank, usize)]) -> Vec<Message> {
        assert!(outgoing.iter().map(|message| (message.peer, message.len)).eq(expected.iter().copied()));
        outgoing
    }

    /// Every rank's value, in the order of the ranks. Reducing that list gives all of them the same bits.
    pub fn gather<T>(&self, value: T) -> Vec<T> {
        vec![value]
    }

    /// The sums of all ranks' numbers.
    pub fn sum<const N: usize>(&self, numbers: [f64; N]) -> [f64; N] {
        let all = self.gather(numbers);
        std::array::from_fn(|k| all.iter().map(|numbers| numbers[k]).sum())
    }
}
