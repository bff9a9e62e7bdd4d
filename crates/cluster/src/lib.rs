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
    /// The numbers.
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

    /// Delivers each outgoing message to the incoming one of the same size that its peer holds for this rank. A
    /// message to this rank changes buffers with its receiver, so nothing is copied.
    ///
    /// # Panics
    /// If a message has no such receiver.
    pub fn exchange(&self, outgoing: &mut [Message], incoming: &mut [Message]) {
        for sent in outgoing {
            let receiver = incoming.iter_mut().find(|message| message.peer == self.rank && sent.peer == self.rank);
            let received = receiver.filter(|message| message.contents.len() == sent.contents.len());
            std::mem::swap(&mut sent.contents, &mut received.expect("a message has a receiver").contents);
        }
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
