//! A snapshot in memory.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Units;
use crate::cosmology::Cosmology;

/// One number for each particle, or a single one that all share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Column<'a>(pub Cow<'a, [f64]>);

impl Column<'_> {
    /// The softening length of a particle that has been given none.
    pub const UNKNOWN: f64 = -1.0;

    /// The column of these numbers, which keeps only one if they are all the same.
    pub fn new(values: Vec<f64>) -> Self {
        Self(if values.len() > 1 && values.iter().all(|&x| x == values[0]) { vec![values[0]] } else { values }.into())
    }

    /// The number of one particle.
    pub fn at(&self, index: usize) -> f64 {
        self.0[if self.0.len() == 1 { 0 } else { index }]
    }

    /// The numbers of a range of particles.
    pub fn expanded(&self, range: Range<usize>) -> Vec<f64> {
        range.map(|index| self.at(index)).collect()
    }

    /// The number that a range of particles shares, if there is one.
    pub fn shared(&self, mut range: Range<usize>) -> Option<f64> {
        let first = self.at(range.next()?);
        (self.0.len() == 1 || range.all(|index| self.0[index] == first)).then_some(first)
    }

    /// The sum over a range of particles.
    pub fn sum(&self, range: Range<usize>) -> f64 {
        if let [shared] = self.0[..] { shared * range.len() as f64 } else { self.0[range].iter().sum() }
    }
}

impl Deref for Column<'_> {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

/// The particles' IDs, in as little memory as they allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ids {
    /// They count up from this one.
    From(u64),
    /// They fit 32 bits.
    Short(Arc<Vec<u32>>),
    /// They do not.
    Long(Arc<Vec<u64>>),
}

impl Ids {
    /// The IDs in this list.
    pub fn new(ids: Vec<u64>) -> Self {
        if ids.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])) {
            return Self::From(ids.first().copied().unwrap_or(0));
        }
        match ids.iter().map(|&id| id.try_into()).collect::<Result<_, _>>() {
            Ok(short) => Self::Short(Arc::new(short)),
            Err(_) => Self::Long(Arc::new(ids)),
        }
    }

    /// The numbers in these ranges, one after the other.
    pub(crate) fn of_runs(runs: impl Iterator<Item = Range<usize>>) -> Self {
        let runs: Vec<_> = runs.filter(|run| !run.is_empty()).collect();
        if runs.windows(2).all(|pair| pair[0].end == pair[1].start) {
            return Self::From(runs.first().map_or(0, |run| run.start as u64));
        }
        Self::new(runs.into_iter().flatten().map(|number| number as u64).collect())
    }

    /// The ID of one particle.
    pub fn at(&self, index: usize) -> u64 {
        match self {
            Self::From(first) => first + index as u64,
            Self::Short(ids) => ids[index].into(),
            Self::Long(ids) => ids[index],
        }
    }
}

/// The particles of one type, as GADGET numbers them: 0 is gas, 1 the halo, 2 the disc, 3 the bulge and 4 stars.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Family {
    /// Their IDs.
    pub ids: Vec<u64>,
    /// Their positions.
    pub positions: Vec<[f64; 3]>,
    /// Their velocities.
    pub velocities: Vec<[f64; 3]>,
    /// Their masses.
    pub masses: Vec<f64>,
    /// Their Plummer-equivalent softening lengths. Empty if they are not known.
    pub softening: Vec<f64>,
}

impl Family {
    /// Adds more particles.
    pub fn append(&mut self, other: Self) {
        fn join<T>(all: &mut Vec<T>, more: Vec<T>) {
            if all.is_empty() { *all = more } else { all.extend(more) }
        }
        if !other.softening.is_empty() {
            self.softening.resize(self.ids.len(), Column::UNKNOWN);
        }
        join(&mut self.ids, other.ids);
        join(&mut self.positions, other.positions);
        join(&mut self.velocities, other.velocities);
        join(&mut self.masses, other.masses);
        join(&mut self.softening, other.softening);
    }
}

/// What a snapshot says of all its particles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The time, in the unit of length over the unit of velocity. With a cosmology it is the scale factor.
    pub time: f64,
    /// What the numbers mean.
    pub units: Units,
    /// The side of the periodic box, if there is one.
    pub box_size: Option<f64>,
    /// How the box expands, if it does. Lengths are then comoving, and velocities peculiar.
    pub cosmology: Option<Cosmology>,
    /// The number of particles of each type.
    pub counts: Vec<usize>,
    /// For each type, the physical length beyond which its comoving softening does not grow. Empty if there are none.
    pub softening_caps: Vec<f64>,
}

impl Header {
    /// An isolated system at the time 0, with no particles yet.
    pub fn isolated(units: Units) -> Self {
        Self { time: 0.0, units, box_size: None, cosmology: None, counts: vec![], softening_caps: vec![] }
    }

    /// The scale factor, which is 1 without a cosmology.
    pub fn scale_factor(&self) -> f64 {
        if self.cosmology.is_some() { self.time } else { 1.0 }
    }

    /// The indices of the particles of one type.
    pub fn range(&self, kind: usize) -> Range<usize> {
        let start = self.counts.iter().take(kind).sum();
        start..start + self.counts.get(kind).unwrap_or(&0)
    }

    /// The types that have particles, each with their indices.
    pub fn types(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        (0..self.counts.len()).map(|kind| (kind, self.range(kind))).filter(|(_, range)| !range.is_empty())
    }
}

/// All particles at one time, type after type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot<'a> {
    /// What they share.
    pub header: Header,
    /// Their IDs.
    pub ids: Ids,
    /// Their positions. In a periodic box any image will do.
    pub positions: Cow<'a, [[f64; 3]]>,
    /// Their velocities.
    pub velocities: Cow<'a, [[f64; 3]]>,
    /// Their masses.
    pub masses: Column<'a>,
    /// Their Plummer-equivalent softening lengths, or [`Column::UNKNOWN`].
    pub softening: Column<'a>,
}

impl Snapshot<'_> {
    /// The snapshot of these types of particles.
    pub fn new(mut header: Header, families: Vec<Family>) -> Self {
        header.counts = families.iter().map(|family| family.ids.len()).collect();
        header.counts.resize(header.counts.len().max(6), 0);
        let mut all = Family::default();
        families.into_iter().for_each(|family| all.append(family));
        all.softening.resize(if all.softening.is_empty() { 1 } else { all.ids.len() }, Column::UNKNOWN);
        Self {
            header,
            ids: Ids::new(all.ids),
            positions: all.positions.into(),
            velocities: all.velocities.into(),
            masses: Column::new(all.masses),
            softening: Column::new(all.softening),
        }
    }

    /// A copy of the particles of one type.
    pub fn family(&self, kind: usize) -> Family {
        let range = self.header.range(kind);
        Family {
            ids: range.clone().map(|index| self.ids.at(index)).collect(),
            positions: self.positions[range.clone()].into(),
            velocities: self.velocities[range.clone()].into(),
            masses: self.masses.expanded(range.clone()),
            softening: self.softening.expanded(range),
        }
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Snapshot<'static> {
        Snapshot {
            header: self.header,
            ids: self.ids,
            positions: self.positions.into_owned().into(),
            velocities: self.velocities.into_owned().into(),
            masses: Column(self.masses.0.into_owned().into()),
            softening: Column(self.softening.0.into_owned().into()),
        }
    }

    /// The number of particles.
    pub fn len(&self) -> usize {
        self.header.counts.iter().sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The mass of them all.
    pub fn total_mass(&self) -> f64 {
        self.masses.sum(0..self.len())
    }

    /// The longest comoving softening that a type may have now.
    pub(super) fn cap(&self, kind: usize) -> f64 {
        self.header.softening_caps.get(kind).map_or(f64::INFINITY, |cap| cap / self.header.scale_factor())
    }

    /// The softening lengths with their caps applied.
    pub fn present_softening(&self) -> Column<'_> {
        if self.header.softening_caps.is_empty() {
            return Column(Cow::Borrowed(&self.softening));
        }
        let types: Vec<_> = self.header.types().map(|(kind, range)| (self.cap(kind), range)).collect();
        if let ([length], [(cap, _)]) = (&self.softening[..], &types[..]) {
            return Column::new(vec![length.min(*cap)]);
        }
        Column::new(
            types.into_iter().flat_map(|(cap, range)| range.map(move |i| self.softening.at(i).min(cap))).collect(),
        )
    }

    /// The number of particles whose softening is at its cap.
    pub(crate) fn capped(&self) -> usize {
        let types = self.header.types().filter(|&(kind, _)| self.cap(kind).is_finite());
        let capped = types
            .map(|(kind, range)| (self.cap(kind), range))
            .map(|(cap, range)| range.filter(|&i| self.softening.at(i) > cap).count());
        capped.sum()
    }
}
