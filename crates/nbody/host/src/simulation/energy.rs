//! Conserved quantities.
//!
//! In an expanding box the energy obeys the equation of Layzer and Irvine, d(K + U)/d ln a = −(2K + U). Where the
//! softening is held at a physical length, it shrinks in comoving coordinates and adds −∂U/∂ ln ε on the right.

use job::Result;
use nbody_kernels::leapfrog::{self, TOTALS};
use serde::{Deserialize, Serialize};

use super::Simulation;
use crate::gravity::Forces;
use crate::ranks::Together;

/// Sums over all particles. In a cosmological run they are those of peculiar velocities and of the peculiar potential.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// The kinetic energy.
    pub kinetic: f64,
    /// The potential energy.
    pub potential: f64,
    /// The momentum.
    pub momentum: [f64; 3],
    /// The angular momentum about the origin.
    pub angular_momentum: [f64; 3],
    /// Σ m a² of the long range of a periodic box.
    #[serde(skip)]
    pub(super) long_range_squares: f64,
}

impl Totals {
    /// The kinetic and the potential energy together.
    pub fn energy(&self) -> f64 {
        self.kinetic + self.potential
    }
}

/// How well the energy has been kept.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Balance {
    /// The relative error now.
    pub error: f64,
    /// Its largest size so far.
    pub largest_error: f64,
    /// What the energy should be now.
    expected: f64,
    /// What the error is relative to.
    scale: f64,
    /// The time, and the energy that expansion then took for each e-fold.
    last: [f64; 2],
}

impl Simulation {
    /// The energies, the momentum and the angular momentum.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// How well the energy has been kept.
    pub fn balance(&self) -> Balance {
        self.state.balance.expect("a simulation takes stock when it starts")
    }

    fn sums(&self, forces: &Forces) -> Result<[f64; TOTALS]> {
        let Self { device, blocks, .. } = self;
        let own = device.sum_chunks(blocks.bodies.len(), |groups, totals| {
            let arguments = leapfrog::Totals {
                bodies: blocks.bodies.arguments(),
                velocities: &blocks.velocities,
                forces: forces.arguments(),
                externals: blocks.gravity.externals.arguments(),
                totals,
            };
            device.launch(&self.sum_totals, groups, arguments)
        })?;
        Ok(self.cluster.sum(own))
    }

    /// Brings the totals, the balance and the design in the state up to date.
    pub(super) fn take_stock(&mut self) -> Result<()> {
        let [kinetic, fast, _, px, py, pz, lx, ly, lz] = self.sums(&self.blocks.forces)?;
        let split = self.blocks.gravity.long_range();
        let [_, slow, long_range_squares, ..] = split.map_or(Ok([0.0; TOTALS]), |split| self.sums(&split.forces))?;
        let (time, is_comoving) = (self.time(), self.state.snapshot.header.cosmology.is_some());
        let a = if is_comoving { time } else { 1.0 };
        let potential = (fast + slow) / a;
        self.totals =
            Totals { kinetic, potential, momentum: [px, py, pz], angular_momentum: [lx, ly, lz], long_range_squares };
        self.state.design = split.and_then(|split| split.design);

        let capped_share = self.cluster.total(self.state.snapshot.capped()) as f64 / self.bodies().total as f64;
        let softening_work = split.map_or(0.0, |split| split.softening_work) / a * capped_share;
        let (energy, loss) = (kinetic + potential, 2.0 * kinetic + potential + softening_work);
        // A system that is barely bound has no energy of its own to compare with.
        let scale = energy.abs().max(1e-2 * kinetic).max(f64::MIN_POSITIVE);
        let first = Balance { error: 0.0, largest_error: 0.0, expected: energy, scale, last: [time, loss] };
        let balance = self.state.balance.get_or_insert(first);
        if is_comoving {
            balance.expected -= 0.5 * (loss + balance.last[1]) * (time / balance.last[0]).ln();
            balance.scale = balance.scale.max(kinetic).max(potential.abs());
        }
        balance.last = [time, loss];
        balance.error = (energy - balance.expected) / balance.scale;
        balance.largest_error = balance.largest_error.max(balance.error.abs());
        Ok(())
    }
}
