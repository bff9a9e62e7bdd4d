//! What resonance decays add to spectra.
//!
//! A cascade of isotropic decays is isotropic, so all that matters of it is the distribution of ρ, the rapidity of the
//! last hadron in the frame of the first. Per unit of four-velocity, a daughter's spectrum is then the parent's,
//! averaged over the sphere of velocities at the distance ρ. Parents are added up before that average is taken.

use std::f64::consts::PI;

use cluster::Cluster;
use cubature::Rule;
use job::Result;
use job::random::Stream;
use rayon::prelude::*;

use super::harmonics::{Grid, Harmonics, Rapidities, Table, stencil};
use crate::hadrons::{List, Particle};
use crate::ranks::own_results;

/// The values of ρ onto which cascades are spread.
const BINS: usize = 40;

/// They reach to this kinetic energy in GeV.
const MOST_ENERGY: f64 = 1.5;

/// The cascades drawn for the most abundant parent. Others get fewer, by the root of their abundance. This leaves
/// about 2e-4 in a yield.
const CASCADES: f64 = 40_000.0;

/// Parents that are rarer than this, relative to the most abundant, are left out.
const RAREST: f64 = 1e-9;

/// Parents whose transverse Lorentz factor is this far above the least that can make a daughter are left out.
const FASTEST: f64 = 14.0;

/// How the hadrons of a list decay into some of them.
pub struct FeedDown {
    /// For each parent and each daughter, the number of daughters in each bin of ρ.
    weights: Vec<Vec<[f64; BINS]>>,
    /// The daughters' masses.
    masses: Vec<f64>,
}

fn bin_width(mass: f64) -> f64 {
    (1.0 + MOST_ENERGY / mass).acosh() / BINS as f64
}

/// Spreads a weight over four bins, so that a sum over bins interpolates any smooth and even function of ρ.
fn deposit(bins: &mut [f64; BINS], place: f64, weight: f64) {
    let (first, shares) = stencil::<4>((place + 1.5).min(BINS as f64 + 1.0), BINS + 2);
    (first..).zip(shares).for_each(|(n, share)| bins[if n < 2 { 1 - n } else { n - 2 }] += weight * share);
}

impl FeedDown {
    /// Draws the cascades, with fixed seeds. `temperature` only decides how many each parent gets.
    pub fn new(list: &List, daughters: &[usize], temperature: f64) -> Self {
        let abundance = |n: usize| {
            let species = &list.species[n];
            f64::from(!list.decays[n].is_empty())
                * species.degeneracy
                * species.mass.powf(1.5)
                * (-species.mass / temperature).exp()
        };
        let most = (0..list.species.len()).map(abundance).fold(f64::MIN_POSITIVE, f64::max);
        let masses: Vec<f64> = daughters.iter().map(|&n| list.species[n].mass).collect();
        let widths: Vec<f64> = masses.iter().map(|&mass| bin_width(mass)).collect();
        let cascades = |parent: usize| {
            let (share, mass) = (abundance(parent) / most, list.species[parent].mass);
            let count = if share > RAREST { (CASCADES * share.sqrt()).max(200.0) as usize } else { 0 };
            let (mut weights, mut random, mut waiting) =
                (vec![[0.0; BINS]; daughters.len()], Stream::new(0, parent as u64), vec![]);
            let at_rest = Particle { species: parent, mass, momentum: [mass, 0.0, 0.0, 0.0], position: [0.0; 4] };
            for n in 0..count {
                // The first decay is chosen evenly, not at random.
                list.decay(&at_rest, (n as f64 + 0.5) / count as f64, false, &mut random, |daughter| {
                    waiting.push(daughter)
                });
                while let Some(particle) = waiting.pop() {
                    if let Some(k) = daughters.iter().position(|&wanted| wanted == particle.species) {
                        let rho = (particle.momentum[0] / particle.mass).max(1.0).acosh();
                        deposit(&mut weights[k], rho / widths[k], 1.0 / count as f64);
                    }
                    list.decay(&particle, random.uniform(), false, &mut random, |daughter| waiting.push(daughter));
                }
            }
            weights
        };
        Self { weights: (0..list.species.len()).into_par_iter().map(cascades).collect(), masses }
    }

    /// Whether a hadron decays into any of the daughters.
    pub(super) fn feeds(&self, parent: usize) -> bool {
        self.weights[parent].iter().any(|bins| bins != &[0.0; BINS])
    }

    /// The grid of transverse four-velocities on which parents are added up.
    pub(super) fn velocities(rapidities: Rapidities) -> Grid {
        Grid { scale: 1.0, step: 0.1, count: 46, rapidities }
    }

    /// What daughter number `k` gets at the points of `grid`. Each parent comes with a factor, and with its spectrum per
    /// unit of four-velocity at the points of `velocities`.
    pub(super) fn spectrum(
        &self,
        k: usize,
        grid: Grid,
        velocities: Grid,
        parents: &[(usize, f64, &[Harmonics])],
        cluster: &Cluster,
    ) -> Result<Vec<Harmonics>> {
        let (mass, sphere) = (self.masses[k], Sphere::new(velocities.rapidities.count > 1));
        let feeding = |bin: usize| parents.iter().filter(move |parent| self.weights[parent.0][k][bin] != 0.0);
        let from_bin = |&bin: &usize| {
            let mut sum = vec![Harmonics::ZERO; velocities.points().count()];
            for &(parent, factor, spectrum) in feeding(bin) {
                sum.iter_mut()
                    .zip(spectrum)
                    .for_each(|(sum, value)| sum.add_signed(factor * self.weights[parent][k][bin], value));
            }
            let (table, rho) = (Table::new(velocities, &sum), (bin as f64 + 0.5) * bin_width(mass));
            Ok(grid.points().map(|(pt, rapidity)| sphere.mean(&table, pt / mass, rapidity, rho)).collect())
        };
        let bins: Vec<usize> = (0..BINS).filter(|&bin| feeding(bin).next().is_some()).collect();
        let mut total = vec![Harmonics::ZERO; grid.points().count()];
        for part in cluster.gather_lists(&own_results(cluster, &bins, from_bin)?).concat().chunks(total.len()) {
            total.iter_mut().zip(part).for_each(|(sum, value)| sum.add(1.0 / (mass * mass), value));
        }
        Ok(total)
    }
}

/// Rules for the mean over a sphere of velocities.
struct Sphere {
    along: Rule,
    around: Rule,
    /// The signs of the difference in rapidity that must be told apart.
    sides: &'static [f64],
}

impl Sphere {
    fn new(depends_on_rapidity: bool) -> Self {
        Self {
            along: Rule::legendre(14),
            around: Rule::legendre(12),
            sides: if depends_on_rapidity { &[-1.0, 1.0] } else { &[1.0] },
        }
    }

    /// The mean of `parents` at the distance `rho` from a daughter with the transverse four-velocity `u`.
    ///
    /// Parents at the difference Y in rapidity lie on a circle in the transverse plane. With sinh b = γ sinh Y and the
    /// angle ζ on that circle, the mean is 1/(4π sinh ρ) ∫ db dζ γ′/(γ cosh Y), where γ and γ′ are the transverse
    /// Lorentz factors of the daughter and of the parent.
    fn mean(&self, parents: &Table, u: f64, rapidity: f64, rho: f64) -> Harmonics {
        let (gamma, mut sum) = (u.hypot(1.0), Harmonics::ZERO);
        for (b, db) in self.along.on(0.0, rho) {
            let (shift, norm) = ((b.sinh() / gamma).asinh(), b.cosh());
            let (cosh, sinh) = (gamma * shift.cosh() / norm, u / norm);
            let radius_cosh = rho.cosh() / norm;
            let radius_sinh = (radius_cosh * radius_cosh - 1.0).max(0.0).sqrt();
            // The slowest parents, at ζ = 0, far outnumber the others, so the points crowd there.
            let last = (1.0 - FASTEST / (radius_sinh * sinh)).max(-1.0).acos();
            for (s, ds) in self.around.on(0.0, 1.0) {
                let ((sin, cos), dzeta) = ((last * s * (0.3 + 0.7 * s)).sin_cos(), last * (0.3 + 1.4 * s) * ds);
                let (x, y) = (radius_cosh * sinh - radius_sinh * cosh * cos, radius_sinh * sin);
                let speed = (x * x + y * y).sqrt().max(1e-100);
                let weight = db * dzeta * (1.0 + speed * speed).sqrt()
                    / (PI * rho.sinh() * cosh * norm * self.sides.len() as f64);
                self.sides
                    .iter()
                    .for_each(|side| sum.add(weight, &parents.at(speed, rapidity + side * shift).turned(x / speed)));
            }
        }
        sum
    }
}
