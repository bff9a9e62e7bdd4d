//! Bodies whose cells lie in other ranks' planes visit those ranks, a part of them at a time.

use bytemuck::Pod;
use cluster::Cluster;
use device::Device;
use job::Result;

use crate::gravity::Bodies;

/// In one round a rank sends or receives no more than this share of an even share of the bodies, or else the second
/// number of them.
const ROUND: (usize, usize) = (16, 1 << 15);

/// Which bodies visit which rank.
pub struct Tour<'a> {
    bodies: &'a Bodies,
    abroad: Vec<Vec<u32>>,
    pub rounds: usize,
}

/// The bodies that have come to this rank in one round.
pub struct Guests {
    pub bodies: Bodies,
    /// How many each rank has sent.
    counts: Vec<usize>,
}

impl<'a> Tour<'a> {
    /// The tour of bodies that have these [bins](nbody_kernels::mesh::bin) on a mesh of `cells`.
    pub fn new(bodies: &'a Bodies, bins: &[i32], cells: usize) -> Self {
        let cluster: &Cluster = &bodies.cluster;
        let mut abroad = vec![vec![]; cluster.size()];
        for (body, &bin) in (0..).zip(bins).filter(|&(_, &bin)| bin < 0) {
            abroad[cluster.owner((-1 - bin) as usize, cells).0].push(body);
        }
        let coming = cluster.all_to_all(abroad.iter().map(|list| vec![list.len()]).collect()).concat();
        let busiest = cluster.gather(coming.iter().sum::<usize>().max(abroad.iter().map(Vec::len).sum()));
        let limit = (bodies.total / cluster.size() / ROUND.0).max(ROUND.1);
        Self { bodies, abroad, rounds: busiest.into_iter().max().unwrap_or(0).div_ceil(limit) }
    }

    /// The bodies that go to each rank in one round.
    fn travellers(&self, round: usize) -> impl Iterator<Item = &[u32]> {
        self.abroad
            .iter()
            .map(move |list| &list[round * list.len() / self.rounds..(round + 1) * list.len() / self.rounds])
    }

    /// Sends the bodies of one round on their way, and returns those that arrive.
    pub fn guests(&self, device: &Device, round: usize) -> Result<Guests> {
        let (positions, masses) = (self.bodies.positions()?, self.bodies.masses()?);
        let record = |&i: &u32| {
            let [x, y, z] = positions[i as usize];
            [x, y, z, masses.at(i as usize)]
        };
        let lists = self
            .bodies
            .cluster
            .all_to_all(self.travellers(round).map(|list| list.iter().map(record).collect()).collect());
        let (positions, masses): (Vec<_>, Vec<_>) = lists.iter().flatten().map(|&[x, y, z, m]| ([x, y, z], m)).unzip();
        Ok(Guests {
            bodies: Bodies::new(device, &positions, &masses, &[0.0])?,
            counts: lists.iter().map(Vec::len).collect(),
        })
    }

    /// Sends an answer home for each guest. Returns the bodies of this rank that were away, and their answers.
    pub fn reply<A: Pod>(&self, round: usize, guests: &Guests, answers: Vec<A>) -> (Vec<u32>, Vec<A>) {
        let mut answers = answers.into_iter();
        let lists = guests.counts.iter().map(|&count| answers.by_ref().take(count).collect()).collect();
        (self.travellers(round).flatten().copied().collect(), self.bodies.cluster.all_to_all(lists).concat())
    }
}
