//! The particles that one rank has of a snapshot.

use std::borrow::Cow;
use std::ops::Range;

use cluster::Cluster;

use super::{Column, Ids, Snapshot};
use crate::ranks::Together;

/// One rank's part of a snapshot. Whatever is done with it is done by all ranks together.
#[derive(Clone)]
pub struct Portion<'a> {
    /// The ranks.
    pub cluster: Cluster,
    /// This rank's particles. Its header counts only those.
    pub own: Snapshot<'a>,
    /// The index that each has in the whole snapshot. They rise.
    pub serials: Ids,
    /// The particles of each type on all ranks.
    counts: Vec<usize>,
}

impl<'a> Portion<'a> {
    /// The portion whose particles have these serial numbers.
    pub fn new(cluster: &Cluster, mut own: Snapshot<'a>, serials: Ids) -> Self {
        let all = cluster.gather_lists(&own.header.counts);
        let types = all.iter().map(Vec::len).max().unwrap_or(0);
        own.header.counts.resize(types, 0);
        let counts = (0..types).map(|kind| all.iter().filter_map(|counts| counts.get(kind)).sum()).collect();
        Self { cluster: cluster.clone(), own, serials, counts }
    }

    /// The portion of a snapshot that has each type's particles rank after rank.
    pub fn in_turn(cluster: &Cluster, own: Snapshot<'a>) -> Self {
        let portion = Self::new(cluster, own, Ids::From(0));
        let run = |(kind, &count): (usize, &usize)| {
            let first = portion.range(kind).start + cluster.in_a_row(count).0.start;
            first..first + count
        };
        Self { serials: Ids::of_runs(portion.own.header.counts.iter().enumerate().map(run)), ..portion }
    }

    /// The particles of each type on all ranks.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// The particles of all ranks.
    pub fn total(&self) -> usize {
        self.counts.iter().sum()
    }

    /// The serial numbers of one type.
    pub fn range(&self, kind: usize) -> Range<usize> {
        let start = self.counts.iter().take(kind).sum();
        start..start + self.counts.get(kind).unwrap_or(&0)
    }

    /// The types that have particles on any rank.
    pub fn kinds(&self) -> impl Iterator<Item = usize> {
        (0..self.counts.len()).filter(|&kind| self.counts[kind] > 0)
    }

    /// The mass of some types on all ranks.
    pub fn mass_of(&self, kinds: impl Iterator<Item = usize>) -> f64 {
        self.cluster.sum([kinds.map(|kind| self.own.masses.sum(self.own.header.range(kind))).sum()])[0]
    }

    /// The Ω_m that the masses of all ranks amount to, if the box expands.
    pub fn omega_of_particles(&self) -> Option<f64> {
        self.own.omega_of_particles().map(|omega| self.cluster.sum([omega])[0])
    }

    /// The number in one of this rank's columns that all particles of a type share, if there is one.
    pub(crate) fn shared(&self, column: &Column, kind: usize) -> Option<f64> {
        column.shared_by_all(&self.cluster, self.own.header.range(kind))
    }

    /// The first of this rank's particles whose serial number is no lower than this.
    pub(super) fn first_from(&self, serial: usize) -> usize {
        match &self.serials {
            Ids::From(first) => serial.saturating_sub(*first as usize).min(self.own.len()),
            Ids::Short(all) => all.partition_point(|&own| (own as usize) < serial),
            Ids::Long(all) => all.partition_point(|&own| (own as usize) < serial),
        }
    }

    /// The same portion, which borrows the particles.
    pub fn borrowed(&self) -> Portion<'_> {
        let Self { cluster, own, serials, counts } = self;
        Portion { cluster: cluster.clone(), own: own.borrowed(), serials: serials.clone(), counts: counts.clone() }
    }
}

impl Column<'_> {
    /// The number that every rank's range of particles shares, if there is one.
    pub(crate) fn shared_by_all(&self, cluster: &Cluster, range: Range<usize>) -> Option<f64> {
        let all = cluster.gather((range.len(), self.shared(range)));
        let mut values = all.into_iter().filter(|&(count, _)| count > 0).map(|(_, value)| value);
        values.next()?.filter(|&first| values.all(|value| value == Some(first)))
    }
}

impl Snapshot<'_> {
    /// The same snapshot, which borrows the particles.
    pub fn borrowed(&self) -> Snapshot<'_> {
        Snapshot {
            header: self.header.clone(),
            ids: self.ids.clone(),
            positions: Cow::Borrowed(&self.positions),
            velocities: Cow::Borrowed(&self.velocities),
            masses: Column(Cow::Borrowed(&self.masses)),
            softening: Column(Cow::Borrowed(&self.softening)),
        }
    }

    /// The snapshot as the portion of a single rank.
    pub fn whole(&self) -> Portion<'_> {
        Portion::new(&Cluster::single(), self.borrowed(), Ids::From(0))
    }
}
