//! Gases that several tests solve.

use device::Device;
use triskele_deltaf::HBAR_C;
use triskele_deltaf::gas::Statistics::{self, Boltzmann};
use triskele_deltaf::gas::{CrossSections, Gas, Species};
use triskele_deltaf::kinetic::{Channel, Solver};

/// With T = ħc/fm and σ = 1 fm², a viscosity in fm⁻³ is in units of T/σ.
pub fn reduced(species: &[(f64, f64, Statistics)], cross_sections: CrossSections) -> Gas {
    let species =
        species.iter().map(|&(mass, degeneracy, statistics)| Species::new("x", mass * HBAR_C, degeneracy, statistics));
    Gas::new(HBAR_C, species.collect(), cross_sections).unwrap()
}

pub fn single(mass: f64) -> Gas {
    reduced(&[(mass, 1.0, Boltzmann)], CrossSections::Constant(10.0))
}

pub fn pions_and_nucleons(pion: Statistics, nucleon: Statistics) -> Gas {
    let species = vec![Species::new("pion", 0.14, 3.0, pion), Species::new("nucleon", 0.94, 4.0, nucleon)];
    Gas::new(0.165, species, CrossSections::Matrix(vec![vec![30.0, 50.0], vec![50.0, 20.0]])).unwrap()
}

/// η and ζ, each with its error.
pub fn solve(gas: &Gas, tolerance: f64) -> [(f64, f64); 2] {
    let solver = Solver::new(&Device::cpu(), gas).unwrap();
    Channel::BOTH
        .map(|channel| solver.solve(channel, tolerance).map(|solution| (solution.viscosity, solution.error)).unwrap())
}
