//! The list of friends-of-friends groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use job::number::{Count, Positive};
use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::chosen;
use super::friends::{self, Piece};
use super::search::Search;
use super::survey::Surveyor;
use crate::buffers::Marks;
use crate::ranks::Together;
use crate::snapshot::{Header, Order, Portion, Snapshot};

/// `[analysis.halos]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct HaloSettings {
    /// The linking length over the mean spacing of the linked particles.
    pub linking_length: Positive,
    /// The linking length itself, instead. An isolated system has no mean spacing, and needs this.
    pub linking_distance: Option<Positive>,
    /// The fewest members of a group.
    pub min_members: Count,
    /// The types that are linked. The default is type 1 if there is any, and otherwise all.
    pub types: Vec<Count>,
}

impl Default for HaloSettings {
    fn default() -> Self {
        Self { linking_length: Positive::of(0.2), linking_distance: None, min_members: Count(20), types: vec![] }
    }
}

/// A group.
#[derive(Clone, Debug, Default)]
pub struct Halo {
    /// The indices of its particles on this rank, in rising order.
    pub members: Vec<u32>,
    /// Their mass.
    pub mass: f64,
    /// The position of the one with the lowest potential.
    pub position: [f64; 3],
    /// Their centre of mass.
    pub centre_of_mass: [f64; 3],
    /// Its velocity.
    pub velocity: [f64; 3],
    /// The mass of all types in the sphere about `position` that has 200 times the critical density. 0 without a
    /// cosmology.
    pub m200c: f64,
    /// That sphere's radius.
    pub r200c: f64,
    /// The largest physical circular velocity of the members about `position`.
    pub vmax: f64,
    /// Its radius.
    pub vmax_radius: f64,
    /// The number and the mass of its members of each type.
    pub(super) by_type: Vec<(usize, f64)>,
    /// Where this rank's members start among those of all groups: for each type, and last for all types together.
    pub(super) starts: Vec<usize>,
}

/// The groups of a snapshot, largest first.
#[derive(Clone, Debug)]
pub struct Halos {
    /// The groups. Ranks other than the root have only their own members of them.
    pub list: Vec<Halo>,
    /// The distance within which particles are friends.
    pub linking_distance: f64,
}

impl Halo {
    /// What a survey finds, as it travels to the root.
    fn numbers(&self) -> [[f64; 3]; 5] {
        let Self { mass, m200c, r200c, vmax, vmax_radius, .. } = *self;
        [self.position, self.centre_of_mass, self.velocity, [mass, m200c, r200c], [vmax, vmax_radius, 0.0]]
    }

    fn of_numbers(numbers: [[f64; 3]; 5]) -> Self {
        let [position, centre_of_mass, velocity, [mass, m200c, r200c], [vmax, vmax_radius, _]] = numbers;
        Self { position, centre_of_mass, velocity, mass, m200c, r200c, vmax, vmax_radius, ..Self::default() }
    }

    /// The number of its members.
    pub(super) fn length(&self) -> usize {
        self.by_type.iter().map(|&(count, _)| count).sum()
    }
}

/// Those of some particles in rising order that have one type.
fn of_type<'a>(particles: &'a [u32], header: &Header, kind: usize) -> &'a [u32] {
    let range = header.range(kind);
    let [start, end] = [range.start, range.end].map(|end| particles.partition_point(|&i| (i as usize) < end));
    &particles[start..end]
}

/// Sorts the groups on the root, and tells each rank the places of its pieces.
fn list(portion: &Portion, pieces: Vec<Piece>, hosted: Vec<([u64; 2], Halo)>) -> Vec<Halo> {
    let (Portion { cluster, own, .. }, types) = (portion, portion.counts().len());
    let tally = |members: &[u32]| [members.len() as f64, members.iter().map(|&i| own.masses.at(i as usize)).sum()];
    let tallies =
        pieces.iter().flat_map(|piece| (0..types).map(|kind| tally(of_type(&piece.members, &own.header, kind))));
    let (labels, tallies) =
        (cluster.to_root(pieces.iter().map(|piece| piece.label).collect()), cluster.to_root(tallies.collect()));
    let (keys, numbers): (Vec<_>, Vec<_>) = hosted.into_iter().map(|(key, halo)| (key, halo.numbers())).unzip();
    let (keys, numbers) = (cluster.to_root(keys).concat(), cluster.to_root(numbers).concat());

    // Each piece is known by its rank, and by its number there.
    let mut known = BTreeMap::<u64, Vec<(usize, usize)>>::new();
    for (rank, labels) in labels.iter().enumerate() {
        labels.iter().enumerate().for_each(|(n, &label)| known.entry(label).or_default().push((rank, n)));
    }
    let tally = |&(rank, n): &(usize, usize), kind: usize| tallies[rank][n * types + kind];
    let group = |([label, first], numbers): ([u64; 2], _)| {
        let sum = |kind: usize, what: usize| known[&label].iter().map(|piece| tally(piece, kind)[what]).sum::<f64>();
        let by_type = (0..types).map(|kind| (sum(kind, 0) as usize, sum(kind, 1))).collect();
        (label, first, Halo { by_type, ..Halo::of_numbers(numbers) })
    };
    let mut groups: Vec<_> = keys.into_iter().zip(numbers).map(group).collect();
    groups.sort_by_cached_key(|(_, first, halo)| (Reverse(halo.length()), *first));

    // For each piece in the order of the groups: its number, that of its group, and its starts.
    let (mut answers, mut starts) = (vec![vec![]; cluster.size()], vec![0; types + 1]);
    for (number, (label, ..)) in groups.iter().enumerate() {
        for piece in &known[label] {
            answers[piece.0].extend([piece.1, number].iter().chain(&starts));
            for kind in 0..types {
                [kind, types].into_iter().for_each(|list| starts[list] += tally(piece, kind)[0] as usize);
            }
        }
    }
    let mut list: Vec<Halo> = groups.into_iter().map(|(.., halo)| halo).collect();
    let mut members: Vec<Vec<u32>> = pieces.into_iter().map(|piece| piece.members).collect();
    list.resize(list.len().max(members.len()), Halo::default());
    for (n, answer) in cluster.all_to_all::<usize>(answers)[0].chunks(types + 3).enumerate() {
        let halo = &mut list[if cluster.is_root() { answer[1] } else { n }];
        (halo.members, halo.starts) = (std::mem::take(&mut members[answer[0]]), answer[2..].into());
    }
    list
}

impl HaloSettings {
    fn linked(&self, portion: &Portion) -> Result<Vec<usize>> {
        let has_default = self.types.is_empty() && !portion.range(1).is_empty();
        chosen(portion, if has_default { &[Count(1)] } else { &self.types })
    }

    /// Checks the settings for a snapshot, and returns the distance within which particles are friends.
    pub fn check(&self, portion: &Portion) -> Result<f64> {
        let linked = self.linked(portion)?;
        if self.min_members.0 < 2 {
            return Err(Error::input("a group has at least 2 members"));
        }
        if let Some(distance) = self.linking_distance {
            return Ok(distance.get());
        }
        let unknown =
            || Error::input("an isolated system has no mean spacing to link by").fix("give a linking distance");
        let side = portion.own.header.box_size.ok_or_else(unknown)?;
        // The spacing is that of a box filled with the linked particles, so that it holds in a zoom too. Gas and stars
        // that are not linked fill the same volume again.
        let filling = portion.kinds().filter(|kind| linked.contains(kind) || ![0, 4].contains(kind));
        let share = portion.mass_of(linked.iter().copied()) / portion.mass_of(filling);
        let count = linked.iter().map(|&kind| portion.counts()[kind]).sum::<usize>() as f64;
        if share > 0.0 { Ok(self.linking_length.get() * side * (share / count).cbrt()) } else { Err(unknown()) }
    }

    /// The groups of a snapshot.
    pub fn find(&self, snapshot: &Snapshot) -> Result<Halos> {
        self.find_together(&snapshot.whole())
    }

    /// The groups among the particles of all ranks.
    pub fn find_together(&self, portion: &Portion) -> Result<Halos> {
        let (linking_distance, header) = (self.check(portion)?, &portion.own.header);
        let linked: Vec<_> = self.linked(portion)?.into_iter().map(|kind| header.range(kind)).collect();
        let search = &Search::new(&portion.own.positions, header.box_size);
        let is_linked = |i: usize| linked.iter().any(|range| range.contains(&i));
        let pieces = friends::groups(portion, search, linking_distance, self.min_members.0, is_linked);
        let hosted = Surveyor { portion, search, linking_distance }.halos(&pieces)?;
        Ok(Halos { list: list(portion, pieces, hosted), linking_distance })
    }
}

impl Halos {
    /// The number of members of each.
    pub fn lengths(&self) -> Vec<usize> {
        self.list.iter().map(Halo::length).collect()
    }

    /// The groups of which this rank has members.
    pub(super) fn own(&self) -> impl Iterator<Item = &Halo> {
        self.list.iter().filter(|halo| !halo.members.is_empty())
    }

    /// The particles of each type group by group, and then those of no group. That is the order of the snapshot that
    /// the offsets of a catalogue point into.
    pub fn order(&self, portion: &Portion) -> Order {
        let (own, mut order) = (&portion.own, Order::default());
        let members = Marks::new(own.len(), self.list.iter().flat_map(|halo| &halo.members));
        for kind in portion.kinds() {
            let places = portion.range(kind);
            for halo in self.own() {
                order.extend(
                    places.start + halo.starts[kind],
                    of_type(&halo.members, &own.header, kind).iter().copied(),
                );
            }
            let others = own.header.range(kind).map(|i| i as u32).filter(|&i| !members.has(i as i32));
            let (own, all) = portion.cluster.in_a_row(others.clone().count());
            order.extend(places.end - all + own.start, others);
        }
        order
    }
}
