//! Sets of particles. Each particle has its own random stream, so a set does not depend on the thread count.

use job::random::Stream;
use rayon::prelude::*;

/// No particle is farther from the centre than this many scale radii.
const CUTOFF: f64 = 100.0;

/// A shape of unit size for testing and timing forces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// ρ ∝ (1 + r²)^(−5/2).
    Plummer,
    /// ρ ∝ 1/r(1 + r)³.
    Hernquist,
    /// A cube of constant density.
    Uniform,
    /// ρ ∝ e^(−R) sech²(z/0.05).
    Disc,
}

impl Shape {
    /// All the shapes.
    pub const ALL: [Self; 4] = [Self::Plummer, Self::Hernquist, Self::Uniform, Self::Disc];

    /// The name in lower case.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// `count` random positions.
    pub fn positions(self, count: usize, seed: u64) -> Vec<[f64; 3]> {
        (0..count).into_par_iter().map(|n| self.draw(&mut Stream::new(seed, n as u64))).collect()
    }

    /// Radii come from inverting the enclosed mass.
    fn draw(self, random: &mut Stream) -> [f64; 3] {
        let u = random.uniform();
        match self {
            Self::Plummer => random.isotropic(((1.0 + CUTOFF.powi(-2)) * u.powf(-2.0 / 3.0) - 1.0).sqrt().recip()),
            Self::Hernquist => random.isotropic(((1.0 + 1.0 / CUTOFF) / u.sqrt() - 1.0).recip()),
            Self::Uniform => [u - 0.5, random.uniform() - 0.5, random.uniform() - 0.5],
            Self::Disc => {
                let (radius, angle) = (-(u * random.uniform()).ln(), std::f64::consts::TAU * random.uniform());
                [radius * angle.cos(), radius * angle.sin(), 0.05 * (2.0 * random.uniform() - 1.0).atanh()]
            }
        }
    }
}

/// Positions and velocities of a Plummer sphere in equilibrium, with G = M = a = 1 and its centre of mass at rest at
/// the origin. The method is that of Aarseth, Hénon and Wielen (1974).
pub fn plummer(count: usize, seed: u64) -> (Vec<[f64; 3]>, Vec<[f64; 3]>) {
    let draw = |n: usize| {
        let mut random = Stream::new(seed, n as u64);
        let position = Shape::Plummer.draw(&mut random);
        let escape_speed = (4.0 / (1.0 + position.iter().map(|x| x * x).sum::<f64>())).powf(0.25);
        // The speed's share q of that has the density q²(1 − q²)^(7/2), which stays below 0.1.
        let share = loop {
            let q = random.uniform();
            if 0.1 * random.uniform() < q * q * (1.0 - q * q).powf(3.5) {
                break q;
            }
        };
        (position, random.isotropic(share * escape_speed))
    };
    let (mut positions, mut velocities): (Vec<_>, Vec<_>) = (0..count).into_par_iter().map(draw).unzip();
    for vectors in [&mut positions, &mut velocities] {
        let mean = [0, 1, 2].map(|k| vectors.iter().map(|v| v[k]).sum::<f64>() / count as f64);
        vectors.iter_mut().for_each(|v| *v = [0, 1, 2].map(|k| v[k] - mean[k]));
    }
    (positions, velocities)
}
