//! The Hamiltonian constraint of two punctures: ψ = 1 + Σ m/2r + u, with −∇²u = ⅛ Āᵢⱼ Āⁱʲ ψ⁻⁷.

use std::f64::consts::TAU;

use job::{Error, Result};
use rayon::prelude::*;

use super::prolate::{Prolate, Table};
use super::punctures::{Mass, Puncture, bowen_york};
use crate::vector::distance;

/// Gauss points and the highest Fourier mode, in the order in which they are tried.
const LADDER: [(usize, usize); 7] = [(22, 4), (32, 6), (48, 7), (72, 8), (108, 9), (162, 10), (243, 11)];

/// The ladder is climbed until no mass changes by more than this share.
const TOLERANCE: f64 = 1e-6;

/// A spin near the limit takes about a thousand iterations, and an ordinary binary ten.
const MOST_ITERATIONS: usize = 4000;

/// The masses of a solution.
#[derive(Clone, Copy, Debug)]
pub(super) struct Masses {
    pub bare: [f64; 2],
    /// The ADM mass at the far end of each hole.
    pub own: [f64; 2],
    pub adm: f64,
}

impl Masses {
    fn change_from(&self, other: &Self) -> f64 {
        let all = |masses: &Self| [masses.bare, masses.own, [masses.adm; 2]].concat();
        all(self).iter().zip(all(other)).map(|(new, old)| (new / old - 1.0).abs()).fold(0.0, f64::max)
    }
}

/// Iterates u and the bare masses together, from these bare masses.
fn iterate(holes: &[Puncture; 2], space: &Prolate, mut bare: [f64; 2]) -> Option<(Masses, Vec<f64>)> {
    let halves: Vec<[f64; 2]> =
        space.points.iter().map(|&x| holes.map(|hole| 0.5 / distance(x, hole.position))).collect();
    let strengths: Vec<f64> = (space.points.par_iter().zip(&space.volumes))
        .map(|(&x, volume)| {
            let a = bowen_york(holes, x);
            volume / 8.0 * (0..9).map(|n| a[(n / 3, n % 3)].powi(2)).sum::<f64>()
        })
        .collect();
    let apart = distance(holes[0].position, holes[1].position);
    let (mut u, mut charges) = (vec![0.0; halves.len()], vec![0.0; halves.len()]);
    for _ in 0..MOST_ITERATIONS {
        // Green's function gives the masses from integrals, which converge faster than u itself.
        let (mut total, mut at_holes, mut share) = (0.0, [0.0; 2], 0.0_f64);
        for (n, [one, other]) in halves.iter().enumerate() {
            let inverse_psi = 1.0 / (1.0 + bare[0] * one + bare[1] * other + u[n]);
            charges[n] = strengths[n] * inverse_psi.powi(7);
            (total, at_holes) =
                (total + charges[n], [at_holes[0] + charges[n] * one, at_holes[1] + charges[n] * other]);
            share = share.max(u[n] * inverse_psi);
        }
        let enhancement = [0, 1].map(|n| 1.0 + at_holes[n] / TAU + 0.5 * bare[1 - n] / apart);
        let masses =
            Masses { bare, own: [0, 1].map(|n| bare[n] * enhancement[n]), adm: bare[0] + bare[1] + total / TAU };

        // The plain iteration's eigenvalues lie between −7 max(u/ψ) and 0, for which this damping is the best.
        let (damping, mut change) = (2.0 / (2.0 + 7.0 * share), 0.0_f64);
        for (u, next) in u.iter_mut().zip(space.solve(&charges)) {
            change = change.max((next - *u).abs());
            *u += damping * (next - *u);
        }
        // Until u has nearly settled, the integrals overshoot.
        for n in (0..2).filter(|_| change < 0.01) {
            if let Mass::Own(wanted) = holes[n].mass {
                bare[n] += damping * (wanted / enhancement[n] - bare[n]);
            }
        }
        if change < 1e-9 && (0..2).all(|n| (bare[n] - masses.bare[n]).abs() <= 1e-9 * bare[n]) {
            return Some((masses, u));
        }
        if (0..2).any(|n| bare[n] < 0.02 * holes[n].mass.get()) {
            return None;
        }
    }
    None
}

/// The masses, the largest relative change in them at the last refinement, and u.
pub(super) fn solve(holes: &[Puncture; 2]) -> Result<(Masses, f64, Table)> {
    let mut before: Option<Masses> = None;
    for (rung, &(count, highest)) in LADDER.iter().enumerate() {
        let space = Prolate::new(holes.map(|hole| hole.position), count, highest);
        let start = before.map_or(holes.map(|hole| hole.mass.get()), |masses| masses.bare);
        let (masses, u) = iterate(holes, &space, start).ok_or_else(|| {
            Error::input("no bare masses give holes of these masses with these spins and momenta")
                .fix("Bowen and York's data reach a spin of 0.92 times the square of the mass; use less, or a smaller momentum")
        })?;
        let change = before.map_or(f64::INFINITY, |before| masses.change_from(&before));
        if change < TOLERANCE || rung + 1 == LADDER.len() {
            return Ok((masses, change, space.tabulated(&u)));
        }
        before = Some(masses);
    }
    unreachable!("the last rung returns")
}
