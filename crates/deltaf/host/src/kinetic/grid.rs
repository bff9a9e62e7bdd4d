//! The points at which pairs are sampled.
//!
//! With t = M − m₁ − m₂ and u = M (cosh y − 1), the rate of collisions is
//!
//! ```text
//! dR = g₁g₂/4π⁴ e^(μ₁ + μ₂ − m₁ − m₂) e^(−t − u) M³ k² σ sinh²y dM dy
//! ```
//!
//! For two heavy particles all else is smooth in t and u, and Gauss-Laguerre rules need few points. A light particle
//! brings singularities close to t = 0, u = 0 and c = ±1, which Gauss-Legendre rules in √t, y and arcsin c resolve.

use std::f64::consts::{FRAC_PI_2, PI};

use cubature::Rule;
use deltaf_kernels::species::Species;

/// A particle is heavy if its mass, and the gap from its chemical potential to that, are above this many T.
const HEAVY: f64 = 2.5;

/// A basis and a grid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    /// The basis functions of each component.
    pub functions: usize,
    /// The points along each axis for a pair with a light particle.
    pub light: usize,
    /// The same for a heavy pair.
    pub heavy: usize,
}

/// The kinetic energy beyond which a basis of this many functions has no weight.
pub(super) fn kinetic_cut(functions: usize) -> f64 {
    50.0 + 5.0 * functions as f64
}

pub(super) struct Grid {
    level: Level,
    legendre: Rule,
    /// For the weights t e⁻ᵗ and √u e⁻ᵘ.
    laguerre: [Rule; 2],
    /// Records of c and its share of the mean: those for light pairs, then those for heavy ones.
    pub cosines: Vec<[f64; 2]>,
}

fn is_heavy(pair: [Species<f64>; 2]) -> bool {
    pair.iter().all(|species| species.mass.min(species.gap) > HEAVY)
}

impl Grid {
    pub fn new(level: Level) -> Self {
        let legendre = Rule::legendre(level.light);
        let mut cosines: Vec<[f64; 2]> = legendre
            .on(-FRAC_PI_2, FRAC_PI_2)
            .map(|(angle, weight)| [angle.sin(), 0.5 * weight * angle.cos()])
            .collect();
        cosines.extend(Rule::legendre(level.heavy).0.into_iter().map(|(c, weight)| [c, 0.5 * weight]));
        Self { level, legendre, laguerre: [2, 1].map(|halves| Rule::laguerre(level.heavy, halves)), cosines }
    }

    /// The first of a pair's cosines, and their number.
    pub fn cosines_of(&self, pair: [Species<f64>; 2]) -> [usize; 2] {
        if is_heavy(pair) { [self.level.light, self.level.heavy] } else { [0, self.level.light] }
    }

    /// For each node of a pair: the momentum k in its frame, cosh y − 1, and dR without σ and the density factors.
    pub fn nodes(&self, pair: [Species<f64>; 2]) -> Vec<[f64; 3]> {
        let [m1, m2] = pair.map(|species| species.mass);
        let node = |t: f64, boost: f64, measure: f64| {
            let mass = m1 + m2 + t;
            let k2 = t * (mass + m1 + m2) * (t + 2.0 * m1) * (t + 2.0 * m2) / (4.0 * mass * mass);
            [k2.sqrt(), boost, mass.powi(3) * k2 * measure / (4.0 * PI.powi(4))]
        };
        let mut nodes = vec![];
        if is_heavy(pair) {
            for &(t, dt) in &self.laguerre[0].0 {
                // sinh²y dy = √u √(u + 2M) du/M²
                let mass = m1 + m2 + t;
                nodes.extend(
                    self.laguerre[1]
                        .0
                        .iter()
                        .map(|&(u, du)| node(t, u / mass, dt / t * du * (u + 2.0 * mass).sqrt() / (mass * mass))),
                );
            }
        } else {
            let cut =
                kinetic_cut(self.level.functions) + pair.iter().map(|species| (-species.gap).max(0.0)).sum::<f64>();
            for (root, droot) in self.legendre.on(0.0, cut.sqrt()) {
                let (t, mass) = (root * root, m1 + m2 + root * root);
                nodes.extend(self.legendre.on(0.0, (1.0 + (cut - t) / mass).acosh()).map(|(y, dy)| {
                    let boost = 2.0 * (0.5 * y).sinh().powi(2);
                    node(t, boost, 2.0 * root * droot * dy * boost * (boost + 2.0) * (-t - mass * boost).exp())
                }));
            }
        }
        nodes
    }
}
