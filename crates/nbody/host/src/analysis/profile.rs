//! Radial profiles.

use std::array::from_fn;
use std::f64::consts::PI;
use std::path::Path;

use job::number::{Count, Finite, Positive};
use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{HaloSettings, chosen, norm2, separation};
use crate::ranks::{Together, least};
use crate::snapshot::{Portion, Snapshot};

/// `[analysis.profile]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ProfileSettings {
    /// The default is found by shrinking spheres, and in a periodic box is that of the largest halo.
    #[serde(alias = "center")]
    pub centre: Option<[Finite; 3]>,
    /// The number of shells, which are even in ln r. The first is a ball.
    pub shells: Count,
    /// The radius of the first. The default holds 32 particles.
    pub inner_radius: Option<Positive>,
    /// The radius of the last. The default holds all particles, or is half a periodic box.
    pub outer_radius: Option<Positive>,
    /// The types that count. The default is all.
    pub types: Vec<Count>,
}

impl Default for ProfileSettings {
    fn default() -> Self {
        Self { centre: None, shells: Count(30), inner_radius: None, outer_radius: None, types: vec![] }
    }
}

/// One shell of a profile. Velocities are weighted by mass, and are relative to the mean of the innermost particles.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shell {
    /// Where it starts.
    pub inner_radius: f64,
    /// Where it ends.
    pub outer_radius: f64,
    /// The particles in it.
    pub particles: u64,
    /// Their mass over its volume.
    pub density: f64,
    /// The mass within its outer radius.
    pub enclosed_mass: f64,
    /// The physical √(GM/r) there.
    pub circular_velocity: f64,
    /// The mean radial velocity.
    pub radial_velocity: f64,
    /// The dispersion about it.
    pub radial_dispersion: f64,
    /// The rms of one tangential component.
    pub tangential_dispersion: f64,
}

/// A radial profile.
#[derive(Clone, Debug)]
pub struct Profile {
    /// Its centre.
    pub centre: [f64; 3],
    /// Its shells, from the inside out.
    pub shells: Vec<Shell>,
}

/// The mean of a vector over some particles of all ranks, by mass if they have any.
fn mean(portion: &Portion, particles: &[usize], vectors: &[[f64; 3]]) -> [f64; 3] {
    let weight = |i: usize| portion.own.masses.at(i).max(1e-200);
    let [total] = portion.cluster.sum([particles.iter().map(|&i| weight(i)).sum()]);
    portion.cluster.sum(from_fn(|k| particles.iter().map(|&i| weight(i) / total * vectors[i][k]).sum()))
}

/// The densest place, by the shrinking spheres of Power et al. (2003).
fn shrink(portion: &Portion, mut particles: Vec<usize>) -> [f64; 3] {
    let (Portion { cluster, own, .. }, mut before) = (portion, usize::MAX);
    let fewest = (cluster.total(particles.len()) / 100).clamp(32, 1000);
    loop {
        let (centre, count) = (mean(portion, &particles, &own.positions), cluster.total(particles.len()));
        if count <= fewest || count == std::mem::replace(&mut before, count) {
            return centre;
        }
        let kept = least(cluster, &mut particles, count * 7 / 8, |i| norm2(separation(None, centre, own.positions[i])));
        particles.truncate(kept.0);
    }
}

impl ProfileSettings {
    /// Checks the settings for a snapshot.
    pub fn check(&self, portion: &Portion) -> Result<()> {
        if chosen(portion, &self.types)?.is_empty() || !(2..=100_000).contains(&self.shells.0) {
            return Err(Error::input("a profile needs particles, and from 2 to 100,000 shells"));
        }
        match (self.inner_radius, self.outer_radius, portion.own.header.box_size) {
            (Some(inner), Some(outer), _) if inner >= outer => {
                Err(Error::input("the inner radius must be below the outer"))
            }
            (_, Some(outer), Some(side)) if outer.get() > 0.5 * side => {
                Err(Error::input("the outer radius is over half the box"))
            }
            _ => Ok(()),
        }
    }

    /// The profile of a snapshot.
    pub fn measure(&self, snapshot: &Snapshot) -> Result<Profile> {
        self.measure_together(&snapshot.whole())
    }

    /// The profile of the particles of all ranks.
    pub fn measure_together(&self, portion: &Portion) -> Result<Profile> {
        self.check(portion)?;
        let (Portion { cluster, own: snapshot, .. }, count) = (portion, self.shells.0);
        let header = &snapshot.header;
        let mut particles: Vec<usize> =
            chosen(portion, &self.types)?.into_iter().flat_map(|kind| header.range(kind)).collect();
        let centre = match (self.centre, header.box_size) {
            (Some(centre), _) => centre.map(Finite::get),
            (None, None) => shrink(portion, particles.clone()),
            (None, Some(side)) => {
                let halos = HaloSettings::default().find_together(portion)?;
                cluster.decided_by_root(|| halos.list.first().map_or([0.5 * side; 3], |halo| halo.position))
            }
        };
        let offset = |i: usize| separation(header.box_size, centre, snapshot.positions[i]);
        let mut innermost = |count: usize| {
            let count = count.min(cluster.total(particles.len()));
            let (own, radius2) = least(cluster, &mut particles, count, |i| norm2(offset(i)));
            (radius2.sqrt(), mean(portion, &particles[..own], &snapshot.velocities))
        };
        let core = if header.box_size.is_some() { 100 } else { (portion.total() / 10).max(100) };
        let (bulk, first, last) =
            (innermost(core).1, innermost(32).0, innermost(usize::MAX).0.max(1e-100) * (1.0 + 1e-12));
        let outer = self.outer_radius.map(Positive::get).or(header.box_size.map(|side| 0.5 * side)).unwrap_or(last);
        let inner = self.inner_radius.map_or(first.max(1e-9 * outer), Positive::get);
        let inner = if inner < 0.999 * outer { inner } else { 0.1 * outer };
        let step = (outer / inner).ln() / (count - 1) as f64;

        let mut sums = vec![[0.0; 5]; count];
        for &i in &particles {
            let (x, v, mass) = (offset(i), separation(None, bulk, snapshot.velocities[i]), snapshot.masses.at(i));
            let r = norm2(x).sqrt();
            let radial = if r > 0.0 { (0..3).map(|k| x[k] * v[k]).sum::<f64>() / r } else { 0.0 };
            let terms = [1.0, mass, mass * radial, mass * radial * radial, mass * (norm2(v) - radial * radial)];
            let shell = sums.get_mut(((r / inner).ln() / step).ceil() as usize);
            shell.into_iter().flatten().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        cluster.add_up(sums.as_flattened_mut());
        let (mut enclosed_mass, mut outer_radius, mut shells) = (0.0, 0.0_f64, vec![]);
        for (n, [particles, mass, radial, radial2, across2]) in sums.into_iter().enumerate() {
            let inner_radius = std::mem::replace(&mut outer_radius, inner * (n as f64 * step).exp());
            let per_mass = |sum: f64| if mass > 0.0 { sum / mass } else { 0.0 };
            enclosed_mass += mass;
            shells.push(Shell {
                inner_radius,
                outer_radius,
                particles: particles as u64,
                density: mass / (4.0 / 3.0 * PI * (outer_radius.powi(3) - inner_radius.powi(3))),
                enclosed_mass,
                circular_velocity: (header.units.g * enclosed_mass / (header.scale_factor() * outer_radius)).sqrt(),
                radial_velocity: per_mass(radial),
                radial_dispersion: (per_mass(radial2) - per_mass(radial).powi(2)).max(0.0).sqrt(),
                tangential_dispersion: (0.5 * per_mass(across2)).max(0.0).sqrt(),
            });
        }
        Ok(Profile { centre, shells })
    }
}

impl Profile {
    /// Writes the shells as CSV.
    pub fn write(&self, path: &Path) -> Result<()> {
        super::write_csv(path, &self.shells)
    }
}
