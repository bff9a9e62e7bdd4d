//! Ranks and messages. Solvers say who owns what and move all shared data through a [`Cluster`], so that they hold no
//! second path for more than one process.
//!
//! | Module | Holds |
//! |---|---|
//! | `messages` | sending, and waiting to receive |
//! | `collective` | what all ranks do together: gathers, sums and all-to-all |
//! | `verdict` | how one rank's error ends the work of all |
//! | `transport` | what carries the bytes |
//! | `threads` | ranks that are threads of one process |
//!
//! ```
//! use triskele_cluster::Cluster;
//!
//! let sums = Cluster::threads(3, |cluster| cluster.sum([cluster.rank().0 as f64]));
//! assert_eq!(sums, [[3.0]; 3]);
//! ```

mod collective;
mod messages;
mod threads;
mod transport;
mod verdict;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub use messages::{Channel, Traffic};
use serde::{Deserialize, Serialize};
pub use transport::Transport;

/// One process of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Rank(pub usize);

impl Rank {
    /// The rank that speaks and writes for all.
    pub const ROOT: Self = Self(0);
}

struct Shared {
    transport: Box<dyn Transport>,
    /// Nanoseconds spent waiting, and the messages and bytes sent to other ranks.
    counts: [AtomicU64; 3],
}

/// The processes of a run, as one of them sees them. Clones are the same cluster.
#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

impl Cluster {
    /// The ranks that `transport` joins.
    pub fn new(transport: impl Transport + 'static) -> Self {
        Self(Arc::new(Shared { transport: Box::new(transport), counts: Default::default() }))
    }

    /// This process.
    pub fn rank(&self) -> Rank {
        self.0.transport.rank()
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.transport.size()
    }

    /// Whether this is [`Rank::ROOT`].
    pub fn is_root(&self) -> bool {
        self.rank() == Rank::ROOT
    }

    /// All ranks, in order.
    pub fn ranks(&self) -> impl Iterator<Item = Rank> + use<> {
        (0..self.size()).map(Rank)
    }

    /// This rank's number among those on its machine, and how many those are.
    pub fn place_on_machine(&self) -> (usize, usize) {
        self.0.transport.place_on_machine()
    }

    /// The owner of piece `index` when `count` pieces are dealt out in order.
    pub fn owner(&self, index: usize, count: usize) -> Rank {
        Rank(index * self.size() / count)
    }

    /// The pieces, out of `count`, of which `rank` is the [owner](Self::owner).
    pub fn share(&self, rank: Rank, count: usize) -> Range<usize> {
        (rank.0 * count).div_ceil(self.size())..((rank.0 + 1) * count).div_ceil(self.size())
    }
}
