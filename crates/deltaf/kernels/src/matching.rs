//! The size of a correction, from the stress that it must carry.
//!
//! In each state of temperature and chemical potentials, δf summed over the gas must give back π, Π and the baryon
//! current, and leave the energy, the momentum and the three charges as they are. That is one equation for shear, five
//! for bulk and two for diffusion. Their integrals are taken of the very functions that spectra and sampling use.

use std::array::from_fn;
use std::f64::consts::PI;

use kernel::math::exp;
use kernel::{Definition, Index, Input, Output, Value, Variable, arguments, for_range, item};

use crate::Real;
use crate::distribution::{Hadron, Medium, OFFSET, sum_series};

/// The midpoint rule in √(E − m), which converges exponentially since the integrands are even in it. This gives 1e-9
/// for pions at T = m. Each record has E − m, its share of the range times e^−(E − m)/2π², and e^−(E − m).
pub fn rule() -> Vec<[f64; 3]> {
    const STEP: f64 = 0.27;
    let node = |root: f64| [root * root, root * STEP * (-root * root).exp() / (PI * PI), (-root * root).exp()];
    (0..24).map(|n| node((f64::from(n) + 0.5) * STEP)).collect()
}

/// What the gas does in one state. Densities are in powers of T.
#[derive(Clone, Copy, Debug)]
pub struct Response<T> {
    /// n, e and P.
    pub equilibrium: [T; 3],
    /// The factor of S for a unit of π.
    pub shear: T,
    /// The five factors of the bulk correction for a unit of Π.
    pub bulk: [T; 5],
    /// The two factors of D.
    pub diffusion: [T; 2],
}

/// The length of a [`Response`]'s record.
pub const RESPONSE_WORDS: usize = 11;

impl Response<f64> {
    /// From its record.
    pub fn from_words(&[n, e, p, shear, ref bulk @ .., d0, d1]: &[f64; RESPONSE_WORDS]) -> Self {
        Self { equilibrium: [n, e, p], shear, bulk: *bulk, diffusion: [d0, d1] }
    }
}

arguments! {
    /// The arguments of [`respond`].
    pub struct Respond {
        /// The gas.
        medium: Medium,
        /// The first of the hadrons to sum over, and the one after the last.
        range: [Value<i64>; 2],
        /// The [`rule`].
        rule: Input<f64>,
        /// Its length.
        points: Value<i64>,
        /// For each state, 1/T and the three μ/T.
        states: Input<f64>,
        /// For each state, a [`Response`].
        responses: Output<f64>,
    }
}

/// One hadron's integrals over d³p/(2π)³, times its degeneracy.
struct Moments {
    /// Of F Eⁿ, for n from −2 to 3.
    powers: [Real; 6],
    /// Of F χᵇ Eⁿ, for n from −1 to 1.
    series: [Real; 3],
    /// Of f Eⁿ, for n from −1 to 1.
    plain: [Real; 3],
    /// Of F S p⁴/E.
    shear: Real,
}

impl Moments {
    fn new(args: &Respond, number: Index, hadron: &Hadron<Real>, mass: Real, log_fugacity: Real) -> Self {
        let (fugacity, series) = (exp((log_fugacity - mass).max(-300.0)), args.medium.series(number, item(0)));
        let sums: [Variable<f64>; 13] = from_fn(|_| Variable::zero());
        for_range(0.into()..args.points, |point| {
            let [kinetic, weight, boltzmann] = args.rule.record(point);
            let (energy, p2) = (kinetic + mass, kinetic * (kinetic + 2.0 * mass));
            let blocking = 1.0 - hadron.statistics * fugacity * boltzmann;
            let both = 1.0 / (blocking * energy);
            let (enhancement, inverse) = (both * energy, both * blocking);
            let f = weight * p2.sqrt() * energy * enhancement;
            let [shear, bulk] = sum_series(&series, kinetic + OFFSET, 1.0 / (kinetic + OFFSET));
            let powers = [inverse.squared(), inverse, 1.0.into(), energy, energy.squared(), energy.powi(3)];
            let shear = args.medium.shear_shape(energy, shear) * (p2 * inverse).squared();
            let weighted = powers.into_iter().chain((0..3).map(|n| bulk * powers[n])).chain([shear]);
            let terms = weighted.map(|term| f * enhancement * term).chain((1..4).map(|n| f * powers[n]));
            sums.iter().zip(terms).for_each(|(sum, term)| sum.increase(term));
        });
        let sum = |n: usize| hadron.degeneracy * fugacity * sums[n].get();
        Self { powers: from_fn(sum), series: from_fn(|n| sum(6 + n)), shear: sum(9), plain: from_fn(|n| sum(10 + n)) }
    }
}

/// Solves `matrix` x = (0, …, 0, `last`). An equation that the ones before it imply, such as that for a charge which no
/// hadron has, is left out together with its unknown.
fn solve<const N: usize>(mut matrix: [[Real; N]; N], last: Real) -> [Real; N] {
    let sizes: [Real; N] = from_fn(|k| matrix[k][k].abs());
    let inverses: [Real; N] = from_fn(|k| {
        let inverse = matrix[k][k].abs().gt(1e-11 * sizes[k]).select(1.0 / matrix[k][k], 0.0);
        for row in k + 1..N {
            let factor = matrix[row][k] * inverse;
            matrix[row] = from_fn(|column| matrix[row][column] - factor * matrix[k][column]);
        }
        inverse
    });
    let mut x = [Real::zero(); N];
    for k in (0..N).rev() {
        let known: Real = (k + 1..N).map(|column| matrix[k][column] * x[column]).sum();
        x[k] = inverses[k] * if k == N - 1 { last } else { -known };
    }
    x
}

/// Finds the [`Response`] of each state, which is the item.
pub fn respond() -> Definition<Respond> {
    Definition::map("respond", |args: Respond| {
        let [coldness, potentials @ ..]: [Real; 4] = args.states.record(item(0));
        let equilibrium: [Variable<f64>; 3] = from_fn(|_| Variable::zero());
        let shear = Variable::<f64>::zero();
        let bulk: [[Variable<f64>; 5]; 5] = from_fn(|_| from_fn(|_| Variable::zero()));
        let diffusion: [Variable<f64>; 3] = from_fn(|_| Variable::zero());

        for_range(args.range[0]..args.range[1], |number| {
            let hadron = Hadron::read(&args.medium, number);
            let (mass, charges) = (hadron.mass * coldness, hadron.charges);
            let moments = Moments::new(&args, number, &hadron, mass, hadron.log_fugacity(coldness, potentials));
            let [over_energy, density, energy] = moments.plain;
            let pressure = (energy - mass.squared() * over_energy) / 3.0;
            equilibrium.iter().zip([density, energy, pressure]).for_each(|(sum, term)| sum.increase(term));
            shear.increase(moments.shear);

            // ∫ F p² Eⁿ, for n from −2 to 1.
            let with_p2: [Real; 4] = from_fn(|n| moments.powers[n + 2] - mass.squared() * moments.powers[n]);
            (0..3).for_each(|n| diffusion[n].increase(charges[0].powi(n) * with_p2[2 - n] / 3.0));

            for column in 0..5 {
                let terms = args.medium.bulk_terms(mass, charges, from_fn(|k| f64::from(k == column).into()));
                // ∫ δf Eⁿ⁻¹. To first order, a stretch adds F p²/E to δf.
                let change = |n: usize| {
                    let linear: Real = (0..4).map(|k| terms.powers[k] * moments.powers[n + k]).sum();
                    linear
                        + terms.series * moments.series[n]
                        + terms.log_stretch * with_p2[n]
                        + terms.log_scale * moments.plain[n]
                };
                // The rows are the three charges, e, and e − 3P.
                let rows =
                    charges.map(|charge| charge * change(1)).into_iter().chain([change(2), mass.squared() * change(0)]);
                bulk.iter().zip(rows).for_each(|(row, term)| row[column].increase(term));
            }
        });

        let [momentum, mixed, current] = diffusion.map(Variable::get);
        let words = [
            &equilibrium.map(Variable::get)[..],
            &[7.5 / shear.get()],
            &solve(bulk.map(|row| row.map(Variable::get)), (-3.0).into()),
            &solve([[momentum, mixed], [mixed, current]], 1.0.into()),
        ];
        args.responses.set_record(item(0), &words.concat());
    })
}
