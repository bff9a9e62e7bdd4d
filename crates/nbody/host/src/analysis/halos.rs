//! Friends-of-friends groups and their properties.

use std::array::from_fn;
use std::f64::consts::PI;

use device::Device;
use job::number::{Count, Positive, Tolerance};
use job::{Error, Result};
use nbody_kernels::pair::Law;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::search::Search;
use super::{chosen, friends, norm2, separation};
use crate::gravity::{Bodies, Gravity, Method, Options};
use crate::mesh::Cube;
use crate::snapshot::{Column, Snapshot};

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
#[derive(Clone, Debug)]
pub struct Halo {
    /// The indices of its particles, in rising order.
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
}

/// The groups of a snapshot, largest first.
#[derive(Clone, Debug)]
pub struct Halos {
    /// The groups.
    pub list: Vec<Halo>,
    /// The distance within which particles are friends.
    pub linking_distance: f64,
}

/// Up to this many members, potentials are summed directly.
const FEW: usize = 2000;

/// The innermost particles say nothing of a circular velocity.
const UNRESOLVED: usize = 5;

/// Finds the properties of groups.
struct Surveyor<'a> {
    snapshot: &'a Snapshot<'a>,
    softening: &'a Column<'a>,
    search: &'a Search<'a>,
    linking_distance: f64,
}

/// The distances of particles in rising order, each with the mass inside it.
fn enclosed(mut particles: Vec<(f64, usize)>, masses: &Column) -> Vec<(f64, f64)> {
    particles.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let add = |mass: &mut f64, (r, i): (f64, usize)| {
        *mass += masses.at(i);
        Some((r, *mass))
    };
    particles.into_iter().scan(0.0, add).collect()
}

impl Surveyor<'_> {
    /// M200c and R200c: the mean density first falls through the threshold there, on the way out from `radius`.
    fn overdensity(&self, centre: [f64; 3], mut radius: f64) -> (f64, f64) {
        let header = &self.snapshot.header;
        let Some((cosmology, side)) = header.cosmology.zip(header.box_size) else { return (0.0, 0.0) };
        let per_cube = 200.0 * cosmology.critical_density(header.time, header.units.g) * 4.0 / 3.0 * PI;
        loop {
            let inside = enclosed(self.search.within(centre, radius), &self.snapshot.masses);
            if inside.last().is_none_or(|&(_, mass)| mass < per_cube * radius.powi(3)) || radius > side {
                let mass =
                    inside.iter().rfind(|&&(r, mass)| mass >= per_cube * r.powi(3)).map_or(0.0, |&(_, mass)| mass);
                return (mass, (mass / per_cube).cbrt());
            }
            radius *= 1.2;
        }
    }

    fn survey(&self, members: Vec<u32>, solvers: &mut [Option<Gravity>; 2]) -> Result<Halo> {
        let Snapshot { header, positions, velocities, masses, .. } = self.snapshot;
        let (indices, anchor) = (|| members.iter().map(|&i| i as usize), positions[members[0] as usize]);
        let offsets: Vec<[f64; 3]> = indices().map(|i| separation(header.box_size, anchor, positions[i])).collect();
        let own: Vec<f64> = indices().map(|i| masses.at(i)).collect();
        let mass: f64 = own.iter().sum();
        let weight = |n: usize| if mass > 0.0 { own[n] / mass } else { 1.0 / own.len() as f64 };
        let mean = |vector: &dyn Fn(usize) -> [f64; 3]| {
            from_fn(|k| (0..own.len()).map(|n| weight(n) * vector(n)[k]).sum::<f64>())
        };

        // A floor on the softening keeps a close pair from passing for the centre.
        let softening = indices().map(|i| self.softening.at(i)).fold(0.05 * self.linking_distance, f64::max);
        let (device, is_large) = (Device::cpu(), members.len() > FEW);
        let solver = match &mut solvers[usize::from(is_large)] {
            Some(solver) => solver,
            empty => {
                let method = if is_large { Method::Tree } else { Method::Direct };
                empty.insert(Gravity::new(
                    &device,
                    Options { method, tolerance: Tolerance::of(1e-2), ..Options::default() },
                )?)
            }
        };
        let forces = solver.forces(&Bodies::new(&device, &offsets, &own, &[softening])?)?;
        let deepest = (0..own.len()).min_by(|&a, &b| forces[a].potential.total_cmp(&forces[b].potential)).unwrap_or(0);
        let position = positions[members[deepest] as usize];

        let distances = indices().map(|i| (norm2(separation(header.box_size, position, positions[i])).sqrt(), i));
        let curve = enclosed(distances.collect(), masses);
        let speeds = curve.iter().skip(UNRESOLVED.min(curve.len() - 1)).map(|&(r, mass)| {
            let r = r.max(0.5 * Law::SPLINE_SUPPORT * softening);
            ((header.units.g * mass / (header.scale_factor() * r)).sqrt(), r)
        });
        let (vmax, vmax_radius) = speeds.fold((0.0, 0.0), |best, next| if next.0 > best.0 { next } else { best });
        let (m200c, r200c) = self.overdensity(position, curve[curve.len() / 2].0.max(self.linking_distance));
        let (offset, velocity): ([f64; 3], _) = (mean(&|n| offsets[n]), mean(&|n| velocities[members[n] as usize]));
        let wrapped = |x: [f64; 3]| header.box_size.map_or(x, |side| Cube::new(side).wrapped(x));
        let (position, centre_of_mass) = (wrapped(position), wrapped(from_fn(|k| anchor[k] + offset[k])));
        Ok(Halo { members, mass, position, centre_of_mass, velocity, m200c, r200c, vmax, vmax_radius })
    }
}

impl HaloSettings {
    fn linked(&self, snapshot: &Snapshot) -> Result<Vec<std::ops::Range<usize>>> {
        let has_default = self.types.is_empty() && !snapshot.header.range(1).is_empty();
        chosen(&snapshot.header, if has_default { &[Count(1)] } else { &self.types })
    }

    /// Checks the settings for a snapshot, and returns the distance within which particles are friends.
    pub fn check(&self, snapshot: &Snapshot) -> Result<f64> {
        let (linked, header) = (self.linked(snapshot)?, &snapshot.header);
        if self.min_members.0 < 2 {
            return Err(Error::input("a group has at least 2 members"));
        }
        if let Some(distance) = self.linking_distance {
            return Ok(distance.get());
        }
        let unknown =
            || Error::input("an isolated system has no mean spacing to link by").fix("give a linking distance");
        let side = header.box_size.ok_or_else(unknown)?;
        // The spacing is that of a box filled with the linked particles, so that it holds in a zoom too. Gas and stars
        // that are not linked fill the same volume again.
        let mass = |range: &std::ops::Range<usize>| snapshot.masses.sum(range.clone());
        let baryons: f64 =
            [0, 4].map(|kind| header.range(kind)).iter().filter(|range| !linked.contains(range)).map(mass).sum();
        let share = linked.iter().map(mass).sum::<f64>() / (snapshot.total_mass() - baryons);
        let count = linked.iter().map(|range| range.len()).sum::<usize>() as f64;
        if share > 0.0 { Ok(self.linking_length.get() * side * (share / count).cbrt()) } else { Err(unknown()) }
    }

    /// The groups of a snapshot.
    pub fn find(&self, snapshot: &Snapshot) -> Result<Halos> {
        let (linking_distance, linked) = (self.check(snapshot)?, self.linked(snapshot)?);
        if snapshot.is_empty() {
            return Ok(Halos { list: vec![], linking_distance });
        }
        let search = &Search::new(&snapshot.positions, snapshot.header.box_size);
        let groups = friends::groups(search, linking_distance, self.min_members.0, |i| {
            linked.iter().any(|range| range.contains(&i))
        });
        let surveyor = Surveyor { snapshot, softening: &snapshot.present_softening(), search, linking_distance };
        let list =
            groups.into_par_iter().map_init(|| [None, None], |solvers, members| surveyor.survey(members, solvers));
        Ok(Halos { list: list.collect::<Result<_>>()?, linking_distance })
    }
}

impl Halos {
    /// The number of members of each.
    pub fn lengths(&self) -> Vec<usize> {
        self.list.iter().map(|halo| halo.members.len()).collect()
    }

    /// The particles of each type group by group, and then those of no group. That is the order of the snapshot that
    /// the offsets of a catalogue point into.
    pub fn order(&self, snapshot: &Snapshot) -> Vec<u32> {
        let members = || self.list.iter().flat_map(|halo| &halo.members).copied();
        let mut is_member = vec![false; snapshot.len()];
        members().for_each(|i| is_member[i as usize] = true);
        let mut order = Vec::with_capacity(snapshot.len());
        for (_, range) in snapshot.header.types() {
            order.extend(members().filter(|&i| range.contains(&(i as usize))));
            order.extend(range.filter(|&i| !is_member[i]).map(|i| i as u32));
        }
        order
    }
}
