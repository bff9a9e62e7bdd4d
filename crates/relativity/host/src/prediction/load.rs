//! How much of each task falls to each rank.

use std::collections::BTreeMap;

use crate::evolution::Design;
use crate::evolution::tasks::Work;
use crate::mesh::{Boxes, Parcels, Region, Shape, Team, Viewpoint};

/// A point of the outer boundary costs this share of one inside.
const BOUNDARY: f64 = 0.4;

/// The kinds of work whose units have a cost of their own.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Evolve,
    Interpolate,
    Blend,
    Copy,
}

/// The points of a box, with its rows filled up to whole vectors.
fn padded(region: Region) -> f64 {
    let [nx, ny, nz] = region.size();
    (nx.next_multiple_of(8) * ny * nz) as f64
}

/// The same for a stencil, whose derivatives take four rows at a time and must first load the planes below.
fn swept(region: Region) -> f64 {
    let [_, ny, nz] = region.size();
    padded(region) * (ny + ny.next_multiple_of(4)) as f64 / (2 * ny) as f64 * (1.0 + 1.0 / nz as f64)
}

/// A message of a route.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Transfer {
    pub ranks: [usize; 2],
    pub points: f64,
    /// The units of work to compose it, and to unpack it.
    pub units: [f64; 2],
}

fn transfers(parcels: &Parcels) -> Vec<Transfer> {
    let mut transfers = BTreeMap::<_, Transfer>::new();
    for parcel in &parcels.list {
        let ranks = parcel.ranks.map(|rank| rank.0);
        let Transfer { points, units, .. } =
            transfers.entry(ranks).or_insert(Transfer { ranks, ..Transfer::default() });
        let is_copy = parcel.source.size() == parcel.target.size();
        *points += parcel.target.len() as f64;
        units[0] += padded(parcel.source) + if is_copy { 0.0 } else { parcel.target.len() as f64 };
        units[1] += padded(parcel.target);
    }
    transfers.into_values().collect()
}

/// One level.
pub(super) struct Load {
    pub shape: Shape,
    /// For each stage and each patch, the units of its core and of its rim.
    zones: [Vec<[f64; 2]>; 4],
    /// For each patch, the units behind the mirrors.
    images: Vec<f64>,
    pub exchange: Vec<Transfer>,
    /// From the next coarser level, and to it.
    pub prolongation: Vec<Transfer>,
    pub restriction: Vec<Transfer>,
}

impl Load {
    /// All the levels of `hierarchy`.
    pub fn all(design: &Design, hierarchy: &[Boxes], teams: &[Team]) -> Vec<Self> {
        // A CPU's small parcels would be too many to list for a large run.
        let is_cpu = &vec![false; teams.iter().map(|team| team.ranks().end).max().unwrap_or(1)];
        let (grid, all, mut loads) = (&design.grid, Viewpoint { rank: None, is_cpu }, Vec::<Self>::new());
        for (number, (boxes, team)) in hierarchy.iter().zip(teams).enumerate() {
            let shape = Shape::new(grid, number, boxes, design.scheme.halo(), team);
            let (exchange, coarse) = (all.exchange(grid, &shape), loads.last().map(|load| &load.shape));
            let rims = shape.rims(&exchange);
            let units = |[inside, boundary]: [Boxes; 2]| {
                inside.iter().map(swept).chain(boundary.iter().map(|region| BOUNDARY * padded(region))).sum()
            };
            let zones = |stage| {
                shape
                    .patches
                    .iter()
                    .zip(&rims)
                    .map(|(patch, rim)| shape.zones(grid, patch, stage, rim).map(units))
                    .collect()
            };
            let images = |patch| (0..3).map(|axis| padded(shape.images(grid, patch, axis))).sum();
            loads.push(Self {
                zones: std::array::from_fn(zones),
                images: shape.patches.iter().map(images).collect(),
                exchange: transfers(&exchange),
                prolongation: coarse.map_or(vec![], |coarse| transfers(&all.prolongation(coarse, &shape))),
                restriction: coarse.map_or(vec![], |coarse| transfers(&all.restriction(coarse, &shape))),
                shape,
            });
        }
        loads
    }

    /// Calls `charge(rank, kind, units)` for work that needs no message.
    pub fn alone(&self, work: Work, mut charge: impl FnMut(usize, Kind, f64)) {
        let owners = self.shape.patches.iter().map(|patch| patch.owner.0);
        match work {
            Work::Evolve { from, is_rim } => owners
                .zip(&self.zones[from])
                .for_each(|(rank, zones)| charge(rank, Kind::Evolve, zones[usize::from(is_rim)])),
            Work::Reflect(_) => {
                owners.zip(&self.images).for_each(|(rank, &units)| charge(rank, Kind::Copy, 2.0 * units))
            }
            Work::FillEdge(..) => {
                self.prolongation.iter().for_each(|edge| charge(edge.ranks[1], Kind::Blend, edge.points))
            }
            _ => {}
        }
    }
}
