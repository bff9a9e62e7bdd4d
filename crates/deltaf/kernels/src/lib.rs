//! The linearised collision operator of a relativistic gas, as kernels. Energies are in units of the temperature.
//!
//! | Module | Holds |
//! |---|---|
//! | [`species`] | a particle's statistics and basis functions |
//! | [`collision`] | the pair in its centre-of-momentum frame, and the collision matrix as a Gram matrix |

pub mod collision;
pub mod species;

use species::Channel;

type Real = kernel::Value<f64>;

/// Every kernel of this crate.
pub fn programs() -> Vec<kernel::Program> {
    let mut programs = vec![species::profile().record(), collision::gram().record()];
    programs.extend(Channel::BOTH.map(|channel| collision::features(channel).record()));
    programs
}
