//! The kinematics of decays. They are isotropic, fill phase space evenly, and happen where the parent is.

use bytemuck::{Pod, Zeroable};
use job::random::Stream;

use super::{Decay, List, PHOTON};

/// The most daughters of a decay.
const MOST: usize = 5;

/// A hadron or a photon, in Cartesian coordinates of the lab.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Particle {
    /// Its number in the list. A photon has the number after the last hadron's.
    pub species: usize,
    /// In GeV.
    pub mass: f64,
    /// E, p_x, p_y and p_z in GeV.
    pub momentum: [f64; 4],
    /// t, x, y and z in fm.
    pub position: [f64; 4],
}

/// The momentum of two particles in the frame where they have the kinetic energy `excess`.
pub(crate) fn excess_momentum(excess: f64, m1: f64, m2: f64) -> f64 {
    let mass = m1 + m2 + excess;
    (excess * (mass + m1 + m2) * (excess + 2.0 * m1) * (excess + 2.0 * m2)).sqrt() / (2.0 * mass)
}

/// The same where they have the whole energy `mass`.
pub(super) fn breakup_momentum(mass: f64, m1: f64, m2: f64) -> f64 {
    excess_momentum((mass - m1 - m2).max(0.0), m1, m2)
}

/// A four-momentum that is given in the rest frame of `frame`, whose mass is `mass`.
fn boosted([energy, p @ ..]: [f64; 4], [frame_energy, frame @ ..]: [f64; 4], mass: f64) -> [f64; 4] {
    let along = (p[0] * frame[0] + p[1] * frame[1] + p[2] * frame[2]) / mass;
    let factor = along / (frame_energy + mass) + energy / mass;
    [energy * frame_energy / mass + along, p[0] + factor * frame[0], p[1] + factor * frame[1], p[2] + factor * frame[2]]
}

/// The masses of the first one, two, … daughters taken together, distributed as phase space is.
fn partial_masses(mass: f64, masses: &[f64], random: &mut Stream) -> [f64; MOST] {
    let (count, release) = (masses.len(), mass - masses.iter().sum::<f64>());
    let least: [f64; MOST] = std::array::from_fn(|n| masses.iter().take(n + 1).sum());
    let bound: f64 = (1..count).map(|n| breakup_momentum(least[n] + release, least[n - 1], masses[n])).product();
    loop {
        let mut shares = [0.0; MOST];
        shares[1..count - 1].fill_with(|| random.uniform());
        shares[1..count - 1].sort_unstable_by(f64::total_cmp);
        let mut partial: [f64; MOST] = std::array::from_fn(|n| least[n] + shares[n] * release);
        partial[count - 1] = mass;
        let weight = || (1..count).map(|n| breakup_momentum(partial[n], partial[n - 1], masses[n])).product::<f64>();
        if count == 2 || weight() >= bound * random.uniform() {
            return partial;
        }
    }
}

impl List {
    /// The code and the electric charge of a particle.
    pub fn identify(&self, particle: &Particle) -> (i64, i8) {
        self.species.get(particle.species).map_or((PHOTON, 0), |species| (species.pdg.unwrap_or(0), species.charges[2]))
    }

    fn threshold(&self, decay: &Decay) -> f64 {
        decay.daughters.iter().map(|&n| self.lightest[n]).sum()
    }

    /// The masses of a decay's daughters. They are the listed ones if those fit and `widths` is off. Else a resonance
    /// takes its mass from the part of its Breit-Wigner shape that fits.
    fn daughter_masses(&self, decay: &Decay, mass: f64, widths: bool, random: &mut Stream) -> [f64; MOST] {
        let mut masses = [0.0; MOST];
        masses
            .iter_mut()
            .zip(&decay.daughters)
            .for_each(|(mass, &n)| *mass = self.species.get(n).map_or(0.0, |one| one.mass));
        if widths || masses.iter().sum::<f64>() >= mass {
            let (count, mut room) = (decay.daughters.len(), mass - self.threshold(decay));
            let first = (random.uniform() * count as f64) as usize;
            for k in (first..first + count).map(|k| k % count) {
                let (n, [least, most]) = (decay.daughters[k], self.mass_range(decay.daughters[k]));
                if most > least {
                    let angle = |mass: f64| (2.0 * (mass - masses[k]) / self.widths[n]).atan();
                    let (low, high) = (angle(least), angle(most.min(least + room)));
                    masses[k] += 0.5 * self.widths[n] * (low + (high - low) * random.uniform()).tan();
                    room -= masses[k] - least;
                }
            }
        }
        masses
    }

    /// Lets a particle decay once, hands over its daughters, and says whether it did. `choice`, between 0 and 1, picks
    /// among the decays that its mass allows. With `widths`, daughters that are resonances get random masses.
    pub fn decay(
        &self,
        parent: &Particle,
        choice: f64,
        widths: bool,
        random: &mut Stream,
        mut take: impl FnMut(Particle),
    ) -> bool {
        let open = || {
            self.decays.get(parent.species).into_iter().flatten().filter(|decay| self.threshold(decay) < parent.mass)
        };
        let mut left = choice * open().map(|decay| decay.branching).sum::<f64>();
        let is_chosen = |decay: &&Decay| {
            left -= decay.branching;
            left <= 0.0
        };
        let Some(decay) = open().find(is_chosen).or_else(|| open().next_back()) else { return false };
        let masses = self.daughter_masses(decay, parent.mass, widths, random);
        let partial = partial_masses(parent.mass, &masses[..decay.daughters.len()], random);
        // The last daughter leaves the others, then the last of those, and so on.
        let mut rest = parent.momentum;
        for n in (1..decay.daughters.len()).rev() {
            let size = breakup_momentum(partial[n], partial[n - 1], masses[n]);
            let [x, y, z] = random.isotropic(size);
            let energy = |mass: f64| (size * size + mass * mass).sqrt();
            let momentum = boosted([energy(masses[n]), x, y, z], rest, partial[n]);
            rest = boosted([energy(partial[n - 1]), -x, -y, -z], rest, partial[n]);
            take(Particle { species: decay.daughters[n], mass: masses[n], momentum, ..*parent });
        }
        take(Particle { species: decay.daughters[0], mass: masses[0], momentum: rest, ..*parent });
        true
    }

    /// About how many particles each hadron ends as.
    pub(crate) fn multiplicities(&self) -> Vec<f64> {
        let once_more = |counts: Vec<f64>, _| {
            let of_decay = |decay: &Decay| {
                decay.branching * decay.daughters.iter().map(|&n| counts.get(n).unwrap_or(&1.0)).sum::<f64>()
            };
            self.decays.iter().map(|decays| decays.iter().map(of_decay).sum::<f64>().max(1.0)).collect()
        };
        (0..5).fold(vec![], once_more)
    }

    /// Replaces every unstable particle by what it ends as.
    pub fn decay_all(&self, particles: &mut Vec<Particle>, widths: bool, random: &mut Stream) {
        let mut n = 0;
        while let Some(&particle) = particles.get(n) {
            let is_stable = self.decays.get(particle.species).is_none_or(Vec::is_empty);
            if is_stable
                || !self.decay(&particle, random.uniform(), widths, random, |daughter| particles.push(daughter))
            {
                n += 1;
            } else {
                particles.swap_remove(n);
            }
        }
    }
}
