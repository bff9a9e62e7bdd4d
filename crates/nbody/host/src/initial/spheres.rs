//! Spheres in equilibrium, and other sets of particles. Each particle has its own random stream, so a set does not depend on the thread count.

use cluster::Cluster;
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

/// An isotropic sphere in equilibrium, with G, its mass and its scale radius all 1.
pub enum Sphere {
    /// Plummer's, cut at 100 radii.
    Plummer,
    /// Hernquist's, cut at 100 radii. The 2% of the mass that lies outside pulls on nothing inside.
    Hernquist,
    /// King's, whose scale is the core radius.
    King(King),
}

/// King's (1966) model: rows of the radius, the enclosed mass and W = Ψ/σ², out to the tidal radius.
pub struct King(Vec<[f64; 3]>);

impl King {
    /// The largest W₀.
    pub const DEEPEST: f64 = 16.0;

    /// Solves ∇²W = −9 ρ(W)/ρ(W₀) outwards from the central depth W₀.
    pub fn new(depth: f64) -> Self {
        // ρ ∝ eᵂ erf(√W) − √(4W/π)(1 + 2W/3), which is this series.
        let density =
            |w: f64| w.max(0.0).powf(2.5) * (1..100).rev().fold(1.0, |sum, n| 1.0 + sum * w / (f64::from(n) + 2.5));
        let central = density(depth);
        // The variables are the mass, in units where −W′ = M/r², and W, as functions of ln r.
        let slopes = |r: f64, [mass, w]: [f64; 2]| [9.0 * r.powi(3) * density(w) / central, -mass / r];
        let (step, first) = (0.002, 1e-3 * depth.sqrt().min(1.0));
        let mut rows = vec![[0.0, 0.0, depth], [first, 3.0 * first.powi(3), depth - 1.5 * first * first]];
        while let Some(&[r, mass, w]) = rows.last().filter(|row| row[2] > 0.0) {
            let [dm, dw] = slopes(r, [mass, w]);
            let [dm, dw] = slopes(r * f64::exp(0.5 * step), [mass + 0.5 * step * dm, w + 0.5 * step * dw]);
            rows.push([r * step.exp(), mass + step * dm, (w + step * dw).max(0.0)]);
        }
        Self(rows)
    }

    /// The tidal radius over the core radius.
    pub fn tidal_radius(&self) -> f64 {
        self.0[self.0.len() - 1][0]
    }

    /// σ², for a mass of 1.
    fn dispersion(&self) -> f64 {
        1.0 / self.0[self.0.len() - 1][1]
    }

    /// The radius that holds this share of the mass, and Ψ there.
    fn place(&self, share: f64) -> (f64, f64) {
        let mass = share / self.dispersion();
        let next = self.0.partition_point(|row| row[1] < mass).clamp(1, self.0.len() - 1);
        let (inner, outer) = (self.0[next - 1], self.0[next]);
        let [radius, _, w] =
            [0, 1, 2].map(|k| inner[k] + (outer[k] - inner[k]) * (mass - inner[1]) / (outer[1] - inner[1]));
        (radius, w * self.dispersion())
    }
}

impl Sphere {
    /// A random position, and the depth Ψ of the potential there.
    fn place(&self, random: &mut Stream) -> ([f64; 3], f64) {
        let drawn = |shape: Shape, random: &mut Stream| {
            let x = shape.draw(random);
            (x, x[0].hypot(x[1]).hypot(x[2]))
        };
        match self {
            Self::Plummer => {
                let (position, r) = drawn(Shape::Plummer, random);
                (position, 1.0 / r.hypot(1.0))
            }
            Self::Hernquist => {
                let (position, r) = drawn(Shape::Hernquist, random);
                (position, 1.0 / (1.0 + r))
            }
            Self::King(king) => {
                let (radius, depth) = king.place(random.uniform());
                (random.isotropic(radius), depth)
            }
        }
    }

    /// The distribution function at the binding energy `e`, up to a factor.
    fn distribution(&self, e: f64) -> f64 {
        match self {
            Self::Plummer => e.powi(3) * e.sqrt(),
            // Hernquist (1990), equation 17, and its limit where that cancels.
            Self::Hernquist if e < 1e-3 => 25.6 * e * e * e.sqrt(),
            Self::Hernquist => {
                let (q, rest) = (e.sqrt(), (1.0 - e).sqrt());
                (3.0 * q.asin() + q * rest * (1.0 - 2.0 * e) * (8.0 * e * e - 8.0 * e - 3.0)) / rest.powi(5)
            }
            Self::King(king) => (e / king.dispersion()).exp_m1(),
        }
    }

    /// A random speed, by rejection in ln v. In a cusp the speeds span many decades.
    fn speed(&self, depth: f64, random: &mut Stream) -> f64 {
        const STEPS: i32 = 40;
        const RATIO: f64 = 0.8;
        let escape = (2.0 * depth).sqrt();
        let density = |share: f64| share.powi(3) * self.distribution(depth * (1.0 - share * share));
        let ceiling = 1.2 * (1..=STEPS).map(|n| density(RATIO.powi(n))).fold(0.0, f64::max);
        loop {
            let share = RATIO.powf(f64::from(STEPS) * random.uniform());
            if ceiling * random.uniform() <= density(share) {
                break share * escape;
            }
        }
    }

    /// The positions and velocities of `count` particles that share the mass. Their centre of mass is at rest.
    pub fn draw(&self, count: usize, seed: u64) -> (Vec<[f64; 3]>, Vec<[f64; 3]>) {
        self.draw_share(&Cluster::single(), count, seed)
    }

    /// This rank's share of them.
    pub fn draw_share(&self, cluster: &Cluster, count: usize, seed: u64) -> (Vec<[f64; 3]>, Vec<[f64; 3]>) {
        // The particles carry the mass that the cut leaves out, and move faster for it.
        let boost = if let Self::Hernquist = self { 1.0 + 1.0 / CUTOFF } else { 1.0 };
        let draw = |n: usize| {
            let mut random = Stream::new(seed, n as u64);
            let (position, depth) = self.place(&mut random);
            let speed = boost * self.speed(depth, &mut random);
            (position, random.isotropic(speed))
        };
        let (positions, mut velocities): (Vec<_>, Vec<[f64; 3]>) =
            cluster.share(cluster.rank(), count).into_par_iter().map(draw).unzip();
        // The centre of mass is left where it falls: a few distant particles would pull a cusp off the origin.
        let mean = cluster.sum([0, 1, 2].map(|k| velocities.iter().map(|v| v[k]).sum())).map(|sum| sum / count as f64);
        velocities.iter_mut().for_each(|v| *v = [0, 1, 2].map(|k| v[k] - mean[k]));
        (positions, velocities)
    }
}
