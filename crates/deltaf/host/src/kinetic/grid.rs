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
//!
//! A cross section that depends on M becomes part of the weight of the rule in t. Its peaks and kinks then cost no
//! further points. In a reaction, t is counted from the higher of the two thresholds.

use std::f64::consts::{FRAC_PI_2, PI};

use cubature::Rule;
use deltaf_kernels::species::Species;

use crate::gas::CrossSection;
use crate::hadrons::excess_momentum;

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
    /// For one panel of a fine rule in t.
    panel: Rule,
    /// Records of c and its share of the mean: those for light pairs, then those for heavy ones.
    pub cosines: Vec<[f64; 2]>,
}

/// One M and y.
pub(super) struct Node {
    /// The momentum in the pair's frame, before and after.
    pub momenta: [f64; 2],
    /// cosh y − 1.
    pub boost: f64,
    /// dR without the density factors.
    pub rate: f64,
}

impl Grid {
    pub fn new(level: Level) -> Self {
        let legendre = Rule::legendre(level.light);
        let mut cosines: Vec<[f64; 2]> = legendre
            .on(-FRAC_PI_2, FRAC_PI_2)
            .map(|(angle, weight)| [angle.sin(), 0.5 * weight * angle.cos()])
            .collect();
        cosines.extend(Rule::legendre(level.heavy).0.into_iter().map(|(c, weight)| [c, 0.5 * weight]));
        Self {
            level,
            legendre,
            laguerre: [2, 1].map(|halves| Rule::laguerre(level.heavy, halves)),
            panel: Rule::legendre(16),
            cosines,
        }
    }

    /// The Gauss rule for ∫ `weight(t)` g(t) dt up to `cut`, with g smooth in t for a heavy pair, and else in √t.
    fn weighted_rule(
        &self,
        heavy: bool,
        cut: f64,
        breaks: impl Iterator<Item = f64>,
        weight: impl Fn(f64) -> f64,
    ) -> Vec<(f64, f64)> {
        let points = if heavy { self.level.heavy } else { self.level.light };
        // Panels in √t crowd towards the ends, as the zeros of polynomials do, and around a light particle's threshold.
        let panels = points / 2 + 8;
        let mut edges: Vec<f64> =
            (0..=panels).map(|n| cut.sqrt() * (FRAC_PI_2 * n as f64 / panels as f64).sin().powi(2)).collect();
        edges.extend(breaks.filter(|t| (0.0..cut).contains(t)).map(f64::sqrt));
        edges.sort_by(f64::total_cmp);
        let fine = edges.windows(2).flat_map(|ends| self.panel.on(ends[0], ends[1]));
        let measure = fine
            .map(|(root, width)| (if heavy { root * root } else { root }, 2.0 * root * width * weight(root * root)));
        let rule = Rule::condensed(points, &measure.collect::<Vec<_>>()).0;
        rule.into_iter().map(|(x, weight)| (if heavy { x } else { x * x }, weight)).collect()
    }

    /// The first of the cosines for a process between two pairs, with their number, and its nodes.
    pub fn nodes(&self, pairs: [[Species<f64>; 2]; 2], sigma: &CrossSection) -> ([usize; 2], Vec<Node>) {
        let heavy = pairs.as_flattened().iter().all(|species| species.mass.min(species.gap) > HEAVY);
        let sums = pairs.map(|[one, two]| one.mass + two.mass);
        let threshold = sums[0].max(sums[1]);
        let momentum = |side: usize, t: f64| {
            let [one, two] = pairs[side];
            excess_momentum(t + (threshold - sums[side]), one.mass, two.mass)
        };
        let sea = pairs.map(|pair| pair.iter().map(|species| (-species.gap).max(0.0)).sum::<f64>());
        let cut = kinetic_cut(self.level.functions) + sea[0].max(sea[1]);

        // Each t comes with σ k² dt, and for a heavy pair with e⁻ᵗ too.
        let flux = |t: f64| sigma.at(threshold + t) * momentum(0, t).powi(2);
        let rule: Vec<(f64, f64)> = match (sigma.is_constant() && sums[0] == sums[1], heavy) {
            _ if sigma.is_zero() => vec![],
            (true, true) => self.laguerre[0].0.iter().map(|&(t, dt)| (t, flux(t) * dt / t)).collect(),
            (true, false) => {
                self.legendre.on(0.0, cut.sqrt()).map(|(r, dr)| (r * r, flux(r * r) * 2.0 * r * dr)).collect()
            }
            (false, _) => {
                let breaks = sigma.break_points().map(|mass| mass - threshold);
                self.weighted_rule(heavy, cut, breaks, |t| flux(t) * if heavy { (-t).exp() } else { 1.0 })
            }
        };
        let mut nodes = vec![];
        for (t, weight) in rule {
            let (mass, momenta) = (threshold + t, [0, 1].map(|side| momentum(side, t)));
            let rate = (sums[0] - threshold).exp() * mass.powi(3) * weight / (4.0 * PI.powi(4));
            if heavy {
                // sinh²y dy = √u √(u + 2M) du/M²
                let measure = |u: f64| (u + 2.0 * mass).sqrt() / (mass * mass);
                nodes.extend(self.laguerre[1].0.iter().map(|&(u, du)| Node {
                    momenta,
                    boost: u / mass,
                    rate: rate * measure(u) * du,
                }));
            } else {
                nodes.extend(self.legendre.on(0.0, (1.0 + (cut - t) / mass).acosh()).map(|(y, dy)| {
                    let boost = 2.0 * (0.5 * y).sinh().powi(2);
                    Node { momenta, boost, rate: rate * dy * boost * (boost + 2.0) * (-t - mass * boost).exp() }
                }));
            }
        }
        (if heavy { [self.level.light, self.level.heavy] } else { [0, self.level.light] }, nodes)
    }
}
