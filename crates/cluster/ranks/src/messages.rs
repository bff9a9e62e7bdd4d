//! Sending, and waiting to receive.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Cluster, Rank};

/// A rank that has waited this long naps between looks, which frees its core where ranks share cores.
const PATIENCE: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(50);

/// Keeps messages apart. Those between two ranks on one channel arrive in order. Solvers number theirs below 32,000.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel(pub u16);

impl Channel {
    pub(crate) const COLLECTIVE: Self = Self(32_000);
    pub(crate) const DONE: Self = Self(32_001);
    pub(crate) const ALARM: Self = Self(32_002);
    pub(crate) const VERDICT: Self = Self(32_003);
}

/// What a rank has done so far.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    /// The time that it has waited for others.
    pub idle: Duration,
    /// The messages that it has sent to others.
    pub messages: u64,
    /// Their bytes.
    pub bytes: u64,
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = vec![];
    ciborium::into_writer(value, &mut bytes).expect("the value can be encoded");
    bytes
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    ciborium::from_reader(bytes).expect("all ranks take the same steps")
}

impl Cluster {
    /// Sends a copy of `items`, and returns at once.
    pub fn send<T: Pod>(&self, to: Rank, channel: Channel, items: &[T]) {
        if to != self.rank() {
            self.0.counts[1].fetch_add(1, Relaxed);
            self.0.counts[2].fetch_add(size_of_val(items) as u64, Relaxed);
        }
        self.0.transport.send(to, channel.0, bytemuck::cast_slice(items));
    }

    /// Whether a message could be received without waiting.
    pub fn has_arrived(&self, from: Rank, channel: Channel) -> bool {
        self.0.transport.peek(Some(from), channel.0).is_some()
    }

    /// Calls `look` until it finds something, and counts the time as idle. If another rank fails meanwhile, this one
    /// leaves its [joint work](Self::jointly).
    pub fn wait_for<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        self.wait_out(|| look().or_else(|| self.leave_if_failed()))
    }

    pub(crate) fn wait_out<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        let mut begun = None;
        loop {
            if let Some(found) = look() {
                let idle = begun.map_or(0, |begun: Instant| begun.elapsed().as_nanos());
                self.0.counts[0].fetch_add(idle as u64, Relaxed);
                return found;
            }
            if begun.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
                std::thread::yield_now();
            } else {
                std::thread::sleep(NAP);
            }
        }
    }

    fn length_of_next(&self, from: Rank, channel: Channel) -> usize {
        self.wait_for(|| self.0.transport.peek(Some(from), channel.0)).1
    }

    /// Waits for a message.
    pub fn receive<T: Pod>(&self, from: Rank, channel: Channel) -> Vec<T> {
        let mut items = bytemuck::zeroed_vec(self.length_of_next(from, channel) / size_of::<T>());
        self.receive_into(from, channel, &mut items);
        items
    }

    /// Waits for a message that fills `items`.
    ///
    /// # Panics
    /// If it has another length.
    pub fn receive_into<T: Pod>(&self, from: Rank, channel: Channel, items: &mut [T]) {
        assert_eq!(self.length_of_next(from, channel), size_of_val(items), "the bytes from {from:?} on {channel:?}");
        self.0.transport.take(from, channel.0, bytemuck::cast_slice_mut(items));
    }

    /// What this rank has done so far.
    pub fn traffic(&self) -> Traffic {
        let [idle, messages, bytes] = self.0.counts.each_ref().map(|count| count.load(Relaxed));
        Traffic { idle: Duration::from_nanos(idle), messages, bytes }
    }
}
