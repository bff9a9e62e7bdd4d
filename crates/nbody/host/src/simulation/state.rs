//! What a simulation needs to go on.

use std::borrow::Cow;

use cluster::Cluster;
use serde::{Deserialize, Serialize};

use super::Balance;
use super::clock::Leg;
use crate::gravity::Design;
use crate::snapshot::{Column, Ids, Portion, Snapshot};

/// All that one rank of a simulation needs to go on bit for bit. Forces follow from the particles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State<'a> {
    /// This rank's particles, with their softening lengths.
    pub snapshot: Snapshot<'a>,
    /// Their indices among those of all ranks.
    pub serials: Ids,
    /// The steps taken.
    pub steps: u64,
    /// The forces that they have needed, counted by particle.
    pub updates: u64,
    /// The level of each particle's last step. Empty before the first.
    pub(super) levels: Cow<'a, [i32]>,
    /// The rank that owns each domain. Empty until the particles have been dealt out among these ranks.
    pub(super) owners: Vec<u32>,
    /// The leg of the last step.
    pub(super) leg: Option<Leg>,
    pub(super) design: Option<Design>,
    pub(super) balance: Option<Balance>,
}

impl job::state::State for State<'_> {
    const KIND: &'static str = "nbody";
    const FORMAT: u32 = 1;
}

impl<'a> State<'a> {
    /// The start of a run. Each type has the particles of the ranks in turn.
    pub fn new(snapshot: Snapshot<'a>, cluster: &Cluster) -> Self {
        Self::of(Portion::in_turn(cluster, snapshot))
    }

    /// The start of a run from a portion.
    pub fn of(Portion { own: snapshot, serials, .. }: Portion<'a>) -> Self {
        let (levels, owners) = Default::default();
        Self { snapshot, serials, steps: 0, updates: 0, levels, owners, leg: None, design: None, balance: None }
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> State<'static> {
        let Self { snapshot, serials, steps, updates, levels, owners, leg, design, balance } = self;
        let (snapshot, levels) = (snapshot.into_owned(), levels.into_owned().into());
        State { snapshot, serials, steps, updates, levels, owners, leg, design, balance }
    }

    /// The state from which this rank goes on, if another number of ranks has saved them. Each of those is among the
    /// `parts` of one rank, and the root has at least one.
    pub fn regrouped(cluster: &Cluster, parts: &[Self]) -> State<'static> {
        let outline = cluster.decided_by_root(|| {
            let Self { ref snapshot, steps, updates, leg, design, balance, .. } = parts[0];
            (snapshot.header.clone(), steps, updates, leg, design, balance)
        });
        let (mut header, steps, updates, leg, design, balance) = outline;
        for (kind, count) in header.counts.iter_mut().enumerate() {
            *count = parts.iter().map(|part| part.snapshot.header.range(kind).len()).sum();
        }
        let all = (0..).zip(parts).flat_map(|(n, part)| (0..part.snapshot.len() as u32).map(move |i| (n, i)));
        let mut order: Vec<(u32, u32)> = all.collect();
        order.sort_by_key(|&(n, i)| parts[n as usize].serials.at(i as usize));
        let each = || order.iter().map(|&(n, i)| (&parts[n as usize], i as usize));
        let snapshot = Snapshot {
            header,
            ids: Ids::new(each().map(|(part, i)| part.snapshot.ids.at(i)).collect()),
            positions: each().map(|(part, i)| part.snapshot.positions[i]).collect(),
            velocities: each().map(|(part, i)| part.snapshot.velocities[i]).collect(),
            masses: Column::new(each().map(|(part, i)| part.snapshot.masses.at(i)).collect()),
            softening: Column::new(each().map(|(part, i)| part.snapshot.softening.at(i)).collect()),
        };
        let serials = Ids::new(each().map(|(part, i)| part.serials.at(i)).collect());
        let levels = each().filter_map(|(part, i)| part.levels.get(i).copied()).collect();
        State { snapshot, serials, steps, updates, levels, owners: vec![], leg, design, balance }
    }
}
