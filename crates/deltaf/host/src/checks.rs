//! Computations that between them run every δf kernel.

use device::verify::Check;

use crate::gas::{CrossSections, Gas, Species, Statistics};
use crate::kinetic::{Channel, Solver};

/// The viscosity and χ of pions and nucleons in each channel, which must have the same bits on every device.
pub fn checks() -> Vec<Check> {
    let check = |channel: Channel| {
        Check::new(format!("deltaf: {channel:?} correction").to_lowercase(), 0.0, move |device| {
            let species = vec![
                Species::new("pion", 0.14, 3.0, Statistics::Bose),
                Species::new("nucleon", 0.94, 4.0, Statistics::Fermi),
            ];
            let solver = Solver::new(device, &Gas::new(0.165, species, CrossSections::AdditiveQuark)?)?;
            let correction = solver.solve(channel, 1e-3)?;
            Ok([vec![correction.viscosity], correction.chi(&[0.1, 0.5, 2.0])?.concat()].concat())
        })
    };
    Channel::BOTH.map(check).into()
}
