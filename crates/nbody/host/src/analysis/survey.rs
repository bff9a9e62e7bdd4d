//! The properties of groups. Each is surveyed by the rank that has most of its members.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::f64::consts::PI;

use device::Device;
use job::Result;
use job::number::Tolerance;
use nbody_kernels::pair::Law;
use rayon::prelude::*;

use super::friends::Piece;
use super::search::{Bounds, Search};
use super::{Halo, norm2, separation};
use crate::gravity::{Bodies, Gravity, Method, Options};
use crate::mesh::Cube;
use crate::ranks::Together;
use crate::snapshot::Portion;

/// Up to this many members, potentials are summed directly.
const FEW: usize = 2000;

/// The innermost particles say nothing of a circular velocity.
const UNRESOLVED: usize = 5;

/// A particle of a group.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Member {
    label: u64,
    serial: u64,
    position: [f64; 3],
    velocity: [f64; 3],
    mass: f64,
    softening: f64,
}

/// Finds the properties of groups.
pub(super) struct Surveyor<'a> {
    pub portion: &'a Portion<'a>,
    pub search: &'a Search<'a>,
    pub linking_distance: f64,
}

/// Distances with their masses, as the distances in rising order with the mass inside each.
fn enclosed(mut particles: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    particles.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    (1..particles.len()).for_each(|n| particles[n][1] += particles[n - 1][1]);
    particles
}

impl Surveyor<'_> {
    /// All that follows from the members alone. For now `r200c` is the radius from which to look for it.
    fn survey(&self, members: &[Member], solvers: &mut [Option<Gravity>; 2]) -> Result<Halo> {
        let (header, anchor) = (&self.portion.own.header, members[0].position);
        let offsets: Vec<[f64; 3]> =
            members.iter().map(|member| separation(header.box_size, anchor, member.position)).collect();
        let own: Vec<f64> = members.iter().map(|member| member.mass).collect();
        let mass: f64 = own.iter().sum();
        let weight = |n: usize| if mass > 0.0 { own[n] / mass } else { 1.0 / own.len() as f64 };
        let mean = |vector: &dyn Fn(usize) -> [f64; 3]| {
            from_fn(|k| (0..own.len()).map(|n| weight(n) * vector(n)[k]).sum::<f64>())
        };

        // A floor on the softening keeps a close pair from passing for the centre.
        let softening = members.iter().map(|member| member.softening).fold(0.05 * self.linking_distance, f64::max);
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
        let position = members[deepest].position;

        let distance =
            |member: &Member| [norm2(separation(header.box_size, position, member.position)).sqrt(), member.mass];
        let curve = enclosed(members.iter().map(distance).collect());
        let speeds = curve.iter().skip(UNRESOLVED.min(curve.len() - 1)).map(|&[r, mass]| {
            let r = r.max(0.5 * Law::SPLINE_SUPPORT * softening);
            ((header.units.g * mass / (header.scale_factor() * r)).sqrt(), r)
        });
        let (vmax, vmax_radius) = speeds.fold((0.0, 0.0), |best, next| if next.0 > best.0 { next } else { best });
        let (offset, velocity): ([f64; 3], _) = (mean(&|n| offsets[n]), mean(&|n| members[n].velocity));
        let wrapped = |x: [f64; 3]| header.box_size.map_or(x, |side| Cube::new(side).wrapped(x));
        let (position, centre_of_mass) = (wrapped(position), wrapped(from_fn(|k| anchor[k] + offset[k])));
        let r200c = curve[curve.len() / 2][0].max(self.linking_distance);
        Ok(Halo { mass, position, centre_of_mass, velocity, r200c, vmax, vmax_radius, ..Halo::default() })
    }

    /// The distance and the mass of each of this rank's particles in a sphere.
    fn within(&self, centre: [f64; 3], radius: f64) -> impl Iterator<Item = [f64; 2]> {
        self.search.within(centre, radius).into_iter().map(|(r, i)| [r, self.portion.own.masses.at(i)])
    }

    /// The same of the other ranks, for spheres given by their centre and radius.
    fn within_others(&self, crowns: &[Vec<Bounds>], spheres: &[[f64; 4]]) -> Vec<Vec<[f64; 2]>> {
        let reaching = |crown: &Vec<Bounds>| {
            let is_reached = |&(_, &[x, y, z, r]): &(usize, &[f64; 4])| {
                crown.iter().any(|&bounds| self.search.gap2(Bounds::point([x, y, z]), bounds) <= r * r)
            };
            spheres.iter().enumerate().filter(is_reached).map(|(n, &[x, y, z, r])| [n as f64, x, y, z, r]).collect()
        };
        let answer = |&[n, x, y, z, r]: &[f64; 5]| self.within([x, y, z], r).map(move |[r, mass]| [n, r, mass]);
        let (cluster, mut found) = (&self.portion.cluster, vec![vec![]; spheres.len()]);
        let questions = cluster.all_to_all(crowns.par_iter().map(reaching).collect());
        let answers =
            cluster.all_to_all(questions.par_iter().map(|list| list.iter().flat_map(answer).collect()).collect());
        answers.into_iter().flatten().for_each(|[n, r, mass]| found[n as usize].push([r, mass]));
        found
    }

    /// Finds M200c and R200c: the mean density first falls through the threshold there, on the way out.
    fn weigh(&self, mut halos: Vec<&mut Halo>) {
        let (cluster, header) = (&self.portion.cluster, &self.portion.own.header);
        let Some((cosmology, side)) = header.cosmology.zip(header.box_size) else {
            return halos.into_iter().for_each(|halo| halo.r200c = 0.0);
        };
        let per_cube = 200.0 * cosmology.critical_density(header.time, header.units.g) * 4.0 / 3.0 * PI;
        let crowns = self.search.crowns(cluster);
        while cluster.any(!halos.is_empty()) {
            let spheres: Vec<_> =
                halos.iter().map(|halo| from_fn(|k| *halo.position.get(k).unwrap_or(&halo.r200c))).collect();
            let others = self.within_others(&crowns, &spheres);
            let still_open = halos.into_par_iter().zip(others).filter_map(|(halo, others)| {
                let (inside, radius) =
                    (enclosed(self.within(halo.position, halo.r200c).chain(others).collect()), halo.r200c);
                if inside.last().is_some_and(|&[_, mass]| mass >= per_cube * radius.powi(3)) && radius <= side {
                    halo.r200c *= 1.2;
                    return Some(halo);
                }
                halo.m200c =
                    inside.iter().rfind(|&&[r, mass]| mass >= per_cube * r.powi(3)).map_or(0.0, |&[_, mass]| mass);
                halo.r200c = (halo.m200c / per_cube).cbrt();
                None
            });
            halos = still_open.collect();
        }
    }

    /// The groups of which this rank is the host, each with its label and the serial number of its first member.
    pub fn halos(&self, pieces: &[Piece]) -> Result<Vec<([u64; 2], Halo)>> {
        let Portion { cluster, own, serials, .. } = self.portion;
        let (softening, rank) = (own.present_softening(), cluster.rank().0);
        let members = |piece: &Piece| -> Vec<Member> {
            let member = |i: usize| Member {
                label: piece.label,
                serial: serials.at(i),
                position: own.positions[i],
                velocity: own.velocities[i],
                mass: own.masses.at(i),
                softening: softening.at(i),
            };
            piece.members.iter().map(|&i| member(i as usize)).collect()
        };
        let (mut leaving, mut guests) = (vec![vec![]; cluster.size()], BTreeMap::<u64, Vec<Member>>::new());
        pieces.iter().filter(|piece| piece.host != rank).for_each(|piece| leaving[piece.host].extend(members(piece)));
        cluster
            .all_to_all(leaving)
            .into_iter()
            .flatten()
            .for_each(|guest| guests.entry(guest.label).or_default().push(guest));
        let survey = |solvers: &mut _, piece: &Piece| {
            let mut members = members(piece);
            members.extend(guests.get(&piece.label).into_iter().flatten());
            members.sort_by_key(|member| member.serial);
            Ok(([piece.label, members[0].serial], self.survey(&members, solvers)?))
        };
        let hosted = pieces.par_iter().filter(|piece| piece.host == rank);
        let mut halos = hosted.map_init(|| [None, None], survey).collect::<Result<Vec<_>>>()?;
        self.weigh(halos.iter_mut().map(|(_, halo)| halo).collect());
        Ok(halos)
    }
}
