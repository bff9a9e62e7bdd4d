//! The shear viscosity of a gas of pions and nucleons, and the correction χ of each.

use triskele::deltaf::gas::{CrossSections, Gas, Species, Statistics};
use triskele::deltaf::kinetic::{Channel, Solver};
use triskele::device::Device;
use triskele::job::Result;

fn main() -> Result<()> {
    let species =
        vec![Species::new("pion", 0.14, 3.0, Statistics::Bose), Species::new("nucleon", 0.94, 4.0, Statistics::Fermi)];
    let millibarns = CrossSections::Matrix(vec![vec![30.0, 50.0], vec![50.0, 20.0]]);
    let gas = Gas::new(0.165, species, millibarns)?;

    let solver = Solver::new(&Device::cpu(), &gas)?;
    let shear = solver.solve(Channel::Shear, 1e-9)?;
    println!("η = {:.8} ± {:.0e} per fm³", shear.viscosity, shear.error);
    let momenta = [0.5, 1.0, 2.0];
    for (species, chi) in gas.species().iter().zip(shear.chi(&momenta)?) {
        println!("{}: χ = {chi:.4?} fm at p = {momenta:?} GeV", species.name);
    }
    Ok(())
}
