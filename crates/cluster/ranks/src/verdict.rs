//! How one rank's error ends the work of all.
//!
//! A rank that fails raises an alarm at the root, and the root sends all ranks its verdict. A rank that waits for a
//! message looks out for these, and unwinds from its work when one comes. So no call on a cluster can fail.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::messages::{decode, encode};
use crate::{Channel, Cluster, Rank};

/// Unwinds a rank whose work cannot finish.
struct Abandoned;

impl Cluster {
    /// Where this rank hears of another's failure.
    fn bad_news(&self) -> Channel {
        if self.is_root() { Channel::ALARM } else { Channel::VERDICT }
    }

    pub(crate) fn leave_if_failed<T>(&self) -> Option<T> {
        self.0.transport.peek(None, self.bad_news().0).map(|_| resume_unwind(Box::new(Abandoned)))
    }

    fn await_news<T: DeserializeOwned>(&self) -> T {
        let (from, _) = self.wait_out(|| self.0.transport.peek(None, self.bad_news().0));
        decode(&self.receive(from, self.bad_news()))
    }

    /// Does `work` on every rank. If it fails on any, all ranks leave it at their next wait and return that one error,
    /// after which the cluster is of no more use.
    pub fn jointly<T, E: Serialize + DeserializeOwned>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let others = || self.ranks().skip(1);
        let finish = |result| {
            match self.is_root() {
                true => others().for_each(|rank| self.receive_into::<u8>(rank, Channel::DONE, &mut [])),
                false => self.send::<u8>(Rank::ROOT, Channel::DONE, &[]),
            }
            result
        };
        let outcome = match catch_unwind(AssertUnwindSafe(|| work().map(finish))) {
            Err(panic) if !panic.is::<Abandoned>() => resume_unwind(panic),
            outcome => outcome.ok(),
        };
        if self.is_root() {
            let outcome = outcome.unwrap_or_else(|| Err(self.await_news()));
            let verdict = encode(&outcome.as_ref().map(|_| ()));
            others().for_each(|rank| self.send(rank, Channel::VERDICT, &verdict));
            return outcome;
        }
        if let Some(Err(error)) = &outcome {
            self.send(Rank::ROOT, Channel::ALARM, &encode(error));
        }
        self.await_news::<Result<(), E>>()?;
        outcome.expect("only a failure ends the work early")
    }
}
