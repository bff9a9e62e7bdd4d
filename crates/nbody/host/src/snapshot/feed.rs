//! Hands the writers of all formats their particles, a few at a time and from whichever ranks have them.

use std::ops::Range;

use super::hdf5::ROWS;
use super::{Conversion, Export, Header};
use crate::ranks::{Relay, Together};

/// An order of a snapshot's particles in its files other than that of their serial numbers. Types keep their places.
#[derive(Clone, Debug, Default)]
pub struct Order {
    /// This rank's particles, by their places.
    particles: Vec<u32>,
    /// Where each run of consecutive places starts in that list, and its first place.
    runs: Vec<(usize, usize)>,
}

impl Order {
    /// Puts some particles at the places from `first` on, which follow all that have been given out here.
    pub(crate) fn extend(&mut self, first: usize, particles: impl Iterator<Item = u32>) {
        let start = self.particles.len();
        self.particles.extend(particles);
        self.runs.extend((self.particles.len() > start).then_some((start, first)));
    }

    /// This rank's particles within a range of places, each after its place.
    pub(crate) fn within(&self, places: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
        let first = self.runs.partition_point(|&(_, place)| place <= places.start).saturating_sub(1);
        let runs = (first..self.runs.len()).take_while(move |&n| self.runs[n].1 < places.end);
        runs.flat_map(move |n| {
            let ((start, place), end) = (self.runs[n], self.runs.get(n + 1).map_or(self.particles.len(), |run| run.0));
            let wanted = place.max(places.start)..places.end.min(place + end - start);
            wanted.map(move |at| (at, self.particles[start + at - place] as usize))
        })
    }
}

/// A particle on its way to a file, in the snapshot's units.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Row {
    pub id: u64,
    /// Its index on the rank that has it.
    pub index: u64,
    pub position: [f64; 3],
    pub velocity: [f64; 3],
    pub mass: f64,
    pub softening: f64,
}

/// What a writer needs.
pub(super) struct Feed<'a> {
    pub export: &'a Export<'a>,
    pub from: &'a Header,
    pub to: Conversion,
    /// For each type, the mass and the softening length that its particles share, if they do.
    pub masses: Vec<Option<f64>>,
    pub softening: Vec<Option<f64>>,
    pub has_long_ids: bool,
    pub relay: Relay<'a, Row>,
}

impl Export<'_> {
    /// This rank's particles within a range of places, and the place of each.
    pub(super) fn rows(&self, places: Range<usize>) -> (Vec<usize>, Vec<Row>) {
        let (portion, own) = (&self.portion, &self.portion.own);
        let row = |(place, i): (usize, usize)| {
            let (position, velocity, mass, softening) =
                (own.positions[i], own.velocities[i], own.masses.at(i), own.softening.at(i));
            (place, Row { id: own.ids.at(i), index: i as u64, position, velocity, mass, softening })
        };
        match self.order {
            Some(order) => order.within(places).map(row).unzip(),
            None => {
                let particles = portion.first_from(places.start)..portion.first_from(places.end);
                particles.map(|i| row((portion.serials.at(i) as usize, i))).unzip()
            }
        }
    }
}

impl<'a> Feed<'a> {
    pub fn new(export: &'a Export, relay: Relay<'a, Row>) -> Self {
        let (portion, own) = (&export.portion, &export.portion.own);
        let [masses, softening] = [&own.masses, &own.softening]
            .map(|column| (0..portion.counts().len()).map(|kind| portion.shared(column, kind)).collect());
        let has_long_ids = portion.cluster.any((0..own.len()).any(|i| own.ids.at(i) > u32::MAX.into()));
        Self { export, from: &own.header, to: export.conversion(), masses, softening, has_long_ids, relay }
    }

    /// The particles at these places in pieces, each after the number of those before it.
    pub fn pieces(&self, places: Range<usize>) -> impl Iterator<Item = (usize, Vec<Row>)> {
        let piece = move |start: usize| (start - places.start, self.relay.fetch(start..places.end.min(start + ROWS)));
        (places.start..places.end).step_by(ROWS).map(piece)
    }
}
