//! Ranks that are threads of one process.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Cluster, Rank, Transport};

/// A rank's messages, by tag and sender.
type Inbox = BTreeMap<(u16, Rank), VecDeque<Vec<u8>>>;

#[derive(Clone)]
struct Threads {
    rank: Rank,
    inboxes: Arc<[Mutex<Inbox>]>,
    has_panicked: Arc<AtomicBool>,
}

impl Threads {
    fn root(size: usize) -> Self {
        Self { rank: Rank::ROOT, inboxes: (0..size).map(|_| Mutex::default()).collect(), has_panicked: Arc::default() }
    }

    fn inbox(&self, rank: Rank) -> MutexGuard<'_, Inbox> {
        self.inboxes[rank.0].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Transport for Threads {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> usize {
        self.inboxes.len()
    }

    fn place_on_machine(&self) -> (usize, usize) {
        (self.rank.0, self.size())
    }

    fn send(&self, to: Rank, tag: u16, bytes: &[u8]) {
        let bytes = bytes.to_vec();
        self.inbox(to).entry((tag, self.rank)).or_default().push_back(bytes);
    }

    fn peek(&self, from: Option<Rank>, tag: u16) -> Option<(Rank, usize)> {
        assert!(!self.has_panicked.load(Ordering::Relaxed), "another rank has panicked");
        let senders = (tag, from.unwrap_or(Rank::ROOT))..=(tag, from.unwrap_or(Rank(usize::MAX)));
        self.inbox(self.rank).range(senders).find_map(|(&(_, sender), queue)| Some((sender, queue.front()?.len())))
    }

    fn take(&self, from: Rank, tag: u16, bytes: &mut [u8]) {
        let message = self.inbox(self.rank).get_mut(&(tag, from)).and_then(VecDeque::pop_front);
        bytes.copy_from_slice(&message.expect("the message has arrived"));
    }
}

impl Cluster {
    /// This process alone.
    pub fn single() -> Self {
        Self::new(Threads::root(1))
    }

    /// Does `work` on `size` ranks that are threads of this process, and returns each one's result. That runs code for
    /// many machines without MPI.
    pub fn threads<T: Send>(size: usize, work: impl Fn(&Self) -> T + Sync) -> Vec<T> {
        let root = Threads::root(size);
        let as_rank = |rank| {
            let cluster = Self::new(Threads { rank: Rank(rank), ..root.clone() });
            catch_unwind(AssertUnwindSafe(|| work(&cluster))).unwrap_or_else(|panic| {
                root.has_panicked.store(true, Ordering::Relaxed);
                resume_unwind(panic)
            })
        };
        std::thread::scope(|scope| {
            let start =
                |rank| std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, move || as_rank(rank));
            let ranks: Vec<_> = (0..size).map(|rank| start(rank).expect("a thread can be started")).collect();
            ranks.into_iter().map(|rank| rank.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
        })
    }
}
