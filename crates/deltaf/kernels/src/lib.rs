//! The collision operator of a relativistic gas and the Cooper-Frye formula, as kernels. Energies are in units of the
//! temperature.
//!
//! | Module | Holds |
//! |---|---|
//! | [`species`] | a particle's statistics and basis functions |
//! | [`collision`] | the pair in its centre-of-momentum frame, and the collision matrix as a Gram matrix |
//! | [`direct`] | the same matrix as integrals in four dimensions |
//! | [`distribution`] | f + δf of a hadron in a cell, for every kind of correction |
//! | [`matching`] | the size of a correction, from the stress that it must carry |
//! | [`spectra`] | the Cooper-Frye sum over cells |
//! | [`sampling`] | drawing hadrons from cells |

pub mod collision;
pub mod direct;
pub mod distribution;
pub mod matching;
pub mod sampling;
pub mod species;
pub mod spectra;

use species::Channel;

type Real = kernel::Value<f64>;

/// Every kernel of this crate.
pub fn programs() -> Vec<kernel::Program> {
    let mut programs = vec![species::profile().record(), collision::gram().record()];
    programs.extend(Channel::BOTH.map(|channel| collision::features(channel).record()));
    programs.extend(Channel::BOTH.map(|channel| direct::column(channel).definition.record()));
    programs.extend(direct::GAIN_POWERS.map(|powers| direct::gain_moments(powers).definition.record()));
    programs.extend([matching::respond().record(), sampling::draw().record()]);
    programs.extend([spectra::emitters().record(), spectra::sum().record(), spectra::audit().record()]);
    programs.push(spectra::add_pairs().record());
    programs
}

/// Hands out the numbers of record `index`, one after another.
fn reader(table: kernel::Input<f64>, index: kernel::Index, len: usize) -> impl FnMut() -> Real {
    let (run, mut next) = (table.run(index * len as i64, len), 0..);
    move || run.get([next.next().expect("the range has no end")])
}

/// A whole number from 0 to 2⁵², as an index. Vector units do this faster than a cast.
fn index(whole: Real) -> kernel::Index {
    const SHIFT: f64 = (1_u64 << 52) as f64;
    (whole.rounded() + SHIFT).to_bits() - SHIFT.to_bits() as i64
}

/// Σ aₖ bₖ.
fn dot<const N: usize>(a: [Real; N], b: [Real; N]) -> Real {
    a.into_iter().zip(b).map(|(a, b)| a * b).sum()
}
