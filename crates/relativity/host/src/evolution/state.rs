//! Saving and restoring.

use crate::mesh::post::Message;
use cluster::{Cluster, Rank};
use device::Device;
use job::state::Bulk;
use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Design, Evolution, Tracks, record};
use crate::mesh::Boxes;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedLevel {
    boxes: Boxes,
    /// The variables at each point that this rank evolves.
    values: Bulk<[f64; crate::FIELDS]>,
    /// The messages at its edge, if it is in the middle of a coarser step.
    edge: [Vec<(Rank, Bulk<f64>)>; 5],
}

/// All that an evolution needs to go on bit for bit, from any step of its finest level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    design: Design,
    tracks: Tracks,
    tick: u64,
    updates: u64,
    levels: Vec<SavedLevel>,
}

impl job::state::State for State {
    const KIND: &'static str = "relativity";
    const FORMAT: u32 = 1;
}

impl Evolution {
    /// A copy of the whole state.
    pub fn state(&self) -> Result<State> {
        let mut levels = vec![];
        for (number, (level, boxes)) in self.levels.iter().zip(self.boxes()).enumerate() {
            let mut saved = SavedLevel {
                boxes,
                values: Bulk(Vec::with_capacity(level.shape.boxes.len())),
                edge: Default::default(),
            };
            self.for_each_point(number, &level.shape.boxes, |_, fields| saved.values.0.push(fields.to_array()))?;
            if let Some(link) = level.link.as_ref().filter(|_| number <= self.coarsest_in_step()) {
                for (copies, messages) in saved.edge.iter_mut().zip(&link.edge) {
                    for Message { peer, len, contents } in messages {
                        copies.push((*peer, Bulk(contents.read_range(0..*len)?.into())));
                    }
                }
            }
            levels.push(saved);
        }
        Ok(State {
            design: self.design.clone(),
            tracks: self.tracks.clone(),
            tick: self.tick,
            updates: self.updates,
            levels,
        })
    }

    /// Goes on from a saved state.
    pub fn restore(device: &Device, cluster: &Cluster, state: State) -> Result<Self> {
        let State { design, tracks, tick, updates, levels } = state;
        let mut evolution = Self { tick, updates, ..Self::empty(device, cluster, design, tracks)? };
        for (number, SavedLevel { boxes, values: Bulk(values), edge }) in levels.into_iter().enumerate() {
            let mut level = evolution.new_level(number, &boxes)?;
            if level.shape.owned_by(cluster.rank()).map(|(_, patch)| patch.evolved.len()).sum::<usize>() != values.len()
            {
                return Err(Error::input("the saved variables do not fit the saved grid"));
            }
            let mut values = values.iter();
            level.write(&evolution.post, |region| values.by_ref().take(region.len()).map(record).collect())?;
            level.refresh(&mut evolution.post)?;
            for (messages, copies) in level.link.iter_mut().flat_map(|link| &mut link.edge).zip(edge) {
                for (peer, Bulk(numbers)) in copies {
                    messages.push(Message { peer, len: numbers.len(), contents: device.upload(&numbers)? });
                }
            }
            evolution.levels.push(level);
        }
        Ok(evolution)
    }
}
