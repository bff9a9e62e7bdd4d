//! Bowen and York's holes, and the conformally flat, maximal slice that they make.

use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::prolate::Table;
use super::{Adm, constraint, identity};
use crate::Sym3;
use crate::vector::{self, Vector, cross, distance, dot, length, minus, scaled};

/// A grid point this near to a puncture, in its masses, counts as being that far away. W is then 1e-12 in place of 0.
const NEAREST: f64 = 5e-7;

/// How heavy a hole is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mass {
    /// The m in ψ = 1 + Σ m/2r + u.
    Bare(f64),
    /// The ADM mass at the hole's far end, which is close to the mass of its horizon.
    Own(f64),
}

impl Mass {
    /// The number.
    pub fn get(self) -> f64 {
        let (Self::Bare(mass) | Self::Own(mass)) = self;
        mass
    }
}

/// A black hole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Puncture {
    /// How heavy it is.
    pub mass: Mass,
    /// Where it is.
    pub position: Vector,
    /// Its momentum.
    pub momentum: Vector,
    /// Its angular momentum.
    pub spin: Vector,
}

impl Puncture {
    /// A hole with no momentum and no spin.
    pub fn at_rest(mass: Mass, position: Vector) -> Self {
        Self { mass, position, momentum: [0.0; 3], spin: [0.0; 3] }
    }

    /// Its image in the plane across an axis. Spin is an axial vector.
    fn reflected(self, axis: usize) -> Self {
        let polar = |v: Vector| [0, 1, 2].map(|i| if i == axis { -v[i] } else { v[i] });
        Self {
            position: polar(self.position),
            momentum: polar(self.momentum),
            spin: scaled(polar(self.spin), -1.0),
            ..self
        }
    }
}

/// Āᵢⱼ = Σ 3/2r² [Pᵢnⱼ + Pⱼnᵢ − (δᵢⱼ − nᵢnⱼ) P·n] + 3/r³ [(S × n)ᵢ nⱼ + (S × n)ⱼ nᵢ].
pub(super) fn bowen_york(holes: &[Puncture], x: Vector) -> Sym3<f64> {
    holes.iter().filter(|hole| hole.mass.get() > 0.0).fold(Sym3::default(), |sum, hole| {
        let inverse = 1.0 / distance(x, hole.position).max(NEAREST * hole.mass.get());
        let (n, p) = (scaled(minus(x, hole.position), inverse), hole.momentum);
        let twist = scaled(cross(hole.spin, n), 2.0 * inverse);
        Sym3::from_fn(|i, j| {
            let paired = (p[i] + twist[i]) * n[j] + (p[j] + twist[j]) * n[i];
            sum[(i, j)] + 1.5 * inverse * inverse * (paired - (identity(i, j) - n[i] * n[j]) * dot(p, n))
        })
    })
}

/// The first lapse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lapse {
    /// ψ⁻².
    #[default]
    Collapsed,
    /// 1/(1 + Σ m/2r), as in the Einstein Toolkit's examples.
    Averaged,
}

/// Holes, with the Hamiltonian constraint solved.
#[derive(Clone, Debug)]
pub struct Punctures {
    /// The holes as they were given.
    pub holes: Vec<Puncture>,
    /// The m of each.
    pub bare_masses: Vec<f64>,
    /// The ADM mass at the far end of each.
    pub masses: Vec<f64>,
    /// The ADM mass of the whole.
    pub adm_mass: f64,
    /// The largest relative change of a mass at the solver's last refinement. It is 0 for holes at rest.
    pub error: f64,
    correction: Option<Table>,
}

impl Punctures {
    /// Solves for any number of holes at rest, or for one or two with momenta and spins.
    pub fn new(holes: &[Puncture]) -> Result<Self> {
        if holes.iter().all(|hole| length(hole.momentum) + length(hole.spin) == 0.0) {
            return Ok(Self::at_rest(holes));
        }
        let pair = match *holes {
            [one, other] => [one, other],
            // The second focus is a hole with no mass, on the axis of symmetry if there is one.
            [one] => {
                let axis = vector::unit(if length(one.spin) > 0.0 { one.spin } else { one.momentum });
                [one, Puncture::at_rest(Mass::Bare(0.0), minus(one.position, scaled(axis, 2.0 * one.mass.get())))]
            }
            _ => return Err(Error::input("three or more holes must start with no momentum and no spin")),
        };
        let (masses, error, table) = constraint::solve(&pair)?;
        let [bare_masses, own] = [masses.bare, masses.own].map(|both| both[..holes.len()].to_vec());
        Ok(Self { holes: holes.into(), bare_masses, masses: own, adm_mass: masses.adm, error, correction: Some(table) })
    }

    /// Brill and Lindquist's data, in which u = 0 and a hole's own mass is m (1 + Σ m′/2d).
    fn at_rest(holes: &[Puncture]) -> Self {
        let enhancement = |bare: &[f64], n: usize| {
            let others = (0..holes.len()).filter(|&j| j != n);
            1.0 + others.map(|j| 0.5 * bare[j] / distance(holes[j].position, holes[n].position)).sum::<f64>()
        };
        let mut bare: Vec<f64> = holes.iter().map(|hole| hole.mass.get()).collect();
        // Solving for one after the other converges.
        for _ in 0..10_000 {
            let before = bare.clone();
            for (n, hole) in holes.iter().enumerate() {
                if let Mass::Own(mass) = hole.mass {
                    bare[n] = mass / enhancement(&bare, n);
                }
            }
            if bare == before {
                break;
            }
        }
        let masses = (0..holes.len()).map(|n| bare[n] * enhancement(&bare, n)).collect();
        Self {
            holes: holes.into(),
            masses,
            adm_mass: bare.iter().sum(),
            bare_masses: bare,
            error: 0.0,
            correction: None,
        }
    }

    /// The total momentum.
    pub fn momentum(&self) -> Vector {
        vector::sum(self.holes.iter().map(|hole| hole.momentum))
    }

    /// The total angular momentum about the origin.
    pub fn angular_momentum(&self) -> Vector {
        vector::sum(self.holes.iter().flat_map(|hole| [cross(hole.position, hole.momentum), hole.spin]))
    }

    /// Whether the holes are exactly their own image in the plane through the origin across each axis.
    pub fn mirrors(&self) -> [bool; 3] {
        [0, 1, 2].map(|axis| self.holes.iter().all(|hole| self.holes.contains(&hole.reflected(axis))))
    }

    /// γᵢⱼ = ψ⁴ δᵢⱼ and Kᵢⱼ = ψ⁻² Āᵢⱼ, with no shift.
    pub fn at(&self, x: Vector, lapse: Lapse) -> Adm {
        let pole = |(hole, bare): (&Puncture, &f64)| 0.5 * bare / distance(x, hole.position).max(NEAREST * bare);
        let singular = 1.0 + self.holes.iter().zip(&self.bare_masses).map(pole).sum::<f64>();
        let psi = singular + self.correction.as_ref().map_or(0.0, |table| table.at(x));
        Adm {
            metric: Sym3::from_fn(|i, j| psi.powi(4) * identity(i, j)),
            curvature: bowen_york(&self.holes, x).map(|a| a / (psi * psi)),
            lapse: if lapse == Lapse::Collapsed { psi.powi(-2) } else { singular.recip() },
            ..Adm::default()
        }
    }
}
