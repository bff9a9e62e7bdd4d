//! What joins a level to the next coarser one.

use cluster::Channel;
use device::{Buffer, Device, Result};

use super::post::Mail;
use super::route::End;
use super::{Post, Record, Region, Route};

pub(crate) struct Link {
    pub prolongation: Route,
    pub restriction: Route,
    /// The coarse level's step at this level's edge: its start, its three inner stages and its end.
    pub edge: [Mail; 5],
    /// How many of those have been sent, and how many received.
    sent: usize,
    received: usize,
    /// They are received late, so each level has a channel of its own.
    channel: Channel,
}

impl Link {
    /// `edge` is taken for its memory.
    pub fn new(post: &Post, coarse: End, fine: End, edge: [Mail; 5]) -> Result<Self> {
        Ok(Self {
            prolongation: Route::new(post, post.viewpoint().prolongation(coarse.0, fine.0), coarse, fine)?,
            restriction: Route::new(post, post.viewpoint().restriction(coarse.0, fine.0), fine, coarse)?,
            edge,
            sent: 0,
            received: 0,
            channel: Channel(100 + fine.0.number as u16),
        })
    }

    /// Sends a state of the coarse level to the edge.
    pub fn hand_down(&mut self, post: &mut Post, state: usize, variables: &Buffer<f64>) -> Result<()> {
        (self.sent, self.received) = (state + 1, self.received.min(state));
        post.send(&self.prolongation, self.channel, variables)?;
        post.keep(&self.prolongation, variables, &mut self.edge[state])
    }

    /// Receives the first `states` of those that have been sent.
    pub fn take_edge(&mut self, post: &Post, states: usize) -> Result<()> {
        while self.received < states.min(self.sent) {
            post.receive(&self.prolongation, self.channel, &mut self.edge[self.received])?;
            self.received += 1;
        }
        Ok(())
    }

    /// Puts Y₀ + Σ wₙ (Yₙ − Y₀) at the edge of `variables`.
    pub fn fill_edge(&self, post: &Post, weights: [f64; 4], variables: &mut Buffer<f64>) -> Result<()> {
        post.blend(&self.prolongation, &self.edge, weights, variables)
    }

    /// Calls `visit(box, its records)` for a state that has been received.
    pub fn read_edge(&self, state: usize, mut visit: impl FnMut(Region, &[Record])) -> Result<()> {
        for (incoming, message) in self.prolongation.incoming.iter().zip(&self.edge[state]) {
            let numbers = message.read()?;
            let mut records = numbers.as_chunks().0;
            for &region in &incoming.regions {
                visit(region, records.split_off(..region.len()).expect("the message has its boxes"));
            }
        }
        Ok(())
    }

    /// Sets the first states, each to the records that come from each rank.
    pub fn write_edge(&mut self, device: &Device, states: impl Iterator<Item = Vec<Vec<Record>>>) -> Result<()> {
        for (mail, messages) in self.edge.iter_mut().zip(states) {
            *mail = messages.iter().map(|records| device.upload(records.as_flattened())).collect::<Result<_>>()?;
        }
        Ok(())
    }
}
