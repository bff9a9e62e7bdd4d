//! What carries the bytes.

use crate::Rank;

/// Joins ranks. No call waits, and messages with the same two ends and the same tag arrive in order.
pub trait Transport: Send + Sync {
    /// This process.
    fn rank(&self) -> Rank;
    /// The number of ranks.
    fn size(&self) -> usize;
    /// This rank's number among those on its machine, and how many those are.
    fn place_on_machine(&self) -> (usize, usize);
    /// Starts a message on its way.
    fn send(&self, to: Rank, tag: u16, bytes: &[u8]);
    /// The sender and the length of the next message with this tag, from one rank or any, if it has arrived.
    fn peek(&self, from: Option<Rank>, tag: u16) -> Option<(Rank, usize)>;
    /// Takes a message that [`peek`](Self::peek) has shown. `bytes` has its length.
    fn take(&self, from: Rank, tag: u16, bytes: &mut [u8]);
}
