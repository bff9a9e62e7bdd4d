//! f + δf of a hadron in a cell, for every kind of correction.
//!
//! Momenta are in units of the cell's temperature, in its rest frame, along the principal axes of its shear stress.
//! With p = Λ p′ for a diagonal Λ that only the rescaling uses, and f₀ the equilibrium distribution at p′,
//!
//! ```text
//! f = Z f₀ [1 + (1 + a f₀) φ],      φ = S(E′) Σ πₐ p′ₐ² + B(E′) + D(E′) Σ qₐ p′ₐ
//! ```
//!
//! | Correction | S | B |
//! |---|---|---|
//! | Grad | 1 | m², E² and each charge times E |
//! | relaxation time | 1/E | m²/E, E and the charges |
//! | self-consistent | χˢ/p² | χᵇ, E and the charges |
//! | rescaling | ln Λₐ ∝ πₐ | ln Λ ∝ Π, and ln Z linear in the charges |
//!
//! The factor of S and the five of B are fixed by [matching](crate::matching).

use std::array::from_fn;
use std::f64::consts::{LN_2, LOG2_E};

use kernel::math::exp;
use kernel::{Index, Input, Mask, Value, Variable, arguments, for_range, when};

use crate::{Real, dot, index, reader};

/// The terms of the series for χ.
pub const TERMS: usize = 8;

/// The series are fitted up to this kinetic energy.
pub const FITTED: f64 = 25.0;

/// The series are polynomials in 1/(E − m + this), so they stay bounded at any energy. Tuned on pions and nucleons.
pub const OFFSET: f64 = 8.0;

/// The argument of the series, which runs from 1 at rest to −1 at [`FITTED`], is the first of these over
/// E − m + [`OFFSET`], plus the second.
pub const ARGUMENT: [f64; 2] = [2.0 * OFFSET * (OFFSET + FITTED) / FITTED, -1.0 - 2.0 * OFFSET / FITTED];

/// A form of the viscous correction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// None.
    Ideal,
    /// The fourteen-moment form.
    Grad,
    /// From a relaxation time that all momenta and species share.
    RelaxationTime,
    /// From the linearised Boltzmann equation.
    SelfConsistent,
    /// A stretch of the momenta, which keeps f positive.
    Rescaling,
}

arguments! {
    /// The gas and its corrections.
    pub struct Medium {
        /// The [`Form`] for shear.
        shear: Value<i64>,
        /// The [`Form`] for bulk.
        bulk: Value<i64>,
        /// Records of [`Hadron`]s.
        hadrons: Input<f64>,
        /// The number of states at which χ has been solved for.
        nodes: Value<i64>,
        /// For each hadron and each of those, the series of χˢ E/p² and of χᵇ E/(E − m + [`OFFSET`])².
        series: Input<f64>,
        /// For each state of the surface, the weight of each of those.
        weights: Input<f64>,
    }
}

impl Medium {
    pub(crate) fn has_shear(&self, form: Form) -> Mask {
        self.shear.equals(form as i64)
    }

    pub(crate) fn has_bulk(&self, form: Form) -> Mask {
        self.bulk.equals(form as i64)
    }

    /// Whether Λ differs from 1.
    pub(crate) fn rescales(&self) -> Mask {
        self.has_shear(Form::Rescaling) | self.has_bulk(Form::Rescaling)
    }

    /// The two series of a hadron in a state.
    pub(crate) fn series(&self, hadron: Index, state: Index) -> [[Real; TERMS]; 2] {
        let sums: [Variable<f64>; 2 * TERMS] = from_fn(|_| Variable::zero());
        for_range(0.into()..self.nodes, |node| {
            let weight = self.weights.get(state * self.nodes + node);
            let terms: [Real; 2 * TERMS] = self.series.record(hadron * self.nodes + node);
            sums.iter().zip(terms).for_each(|(sum, term)| sum.increase(weight * term));
        });
        from_fn(|channel| from_fn(|k| sums[channel * TERMS + k].get()))
    }

    /// E S, given the value of the series.
    pub(crate) fn shear_shape(&self, energy: Real, series: Real) -> Real {
        self.has_shear(Form::Grad).select(energy, self.has_shear(Form::SelfConsistent).select(series, 1.0))
    }

    /// What five factors mean for a hadron of this mass and these charges. The result is linear in the factors.
    pub(crate) fn bulk_terms(&self, mass: Real, charges: [Real; 3], factors: [Real; 5]) -> BulkTerms {
        let (charge, [.., energy, pressure]) = (dot(charges, from_fn(|k| factors[k])), factors);
        let only = |form: Form, term: Real| self.has_bulk(form).select(term, 0.0);
        let relaxing =
            |term: Real| (self.has_bulk(Form::RelaxationTime) | self.has_bulk(Form::SelfConsistent)).select(term, 0.0);
        BulkTerms {
            powers: [
                only(Form::RelaxationTime, pressure * mass.squared()),
                relaxing(charge) + only(Form::Grad, pressure * mass.squared()),
                relaxing(energy) + only(Form::Grad, charge),
                only(Form::Grad, energy),
            ],
            series: only(Form::SelfConsistent, pressure),
            log_stretch: only(Form::Rescaling, pressure),
            log_scale: only(Form::Rescaling, charge + energy - 3.0 * pressure),
        }
    }
}

/// The bulk correction of one hadron.
pub(crate) struct BulkTerms {
    /// The factors of 1/E, 1, E and E² in B.
    pub powers: [Real; 4],
    /// The factor of χᵇ in B.
    pub series: Real,
    /// ln Λ.
    pub log_stretch: Real,
    /// ln Z.
    pub log_scale: Real,
}

/// Σ `terms[k]` xᵏ by Estrin's scheme, whose steps wait less for each other than Horner's.
fn estrin(x: Real, terms: &[Real]) -> Real {
    let pairs: Vec<Real> = terms.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&odd| odd * x + pair[0])).collect();
    if let [sum] = pairs[..] { sum } else { estrin((x * x).rounded(), &pairs) }
}

/// eˣ to 3e-10 for x from −500 to 500, in fewer steps than [`exp`]. Lower x are raised, to keep clear of underflow.
fn quick_exp(x: Real) -> Real {
    // Adding this rounds to a whole number, and leaves that plus the bias of an exponent in the lowest bits.
    const ROUNDER: f64 = ((3_u64 << 51) + 1023) as f64;
    let x = x.max(-500.0);
    let shifted = x * LOG2_E + ROUNDER;
    let taylor: [Real; 9] = from_fn(|k| (1.0 / (1..=k).product::<usize>() as f64).into());
    (estrin(x - (shifted - ROUNDER) * LN_2, &taylor) * Real::from_bits(shifted.to_bits() << 52)).rounded()
}

/// The two series at the kinetic energy k, given 1/(k + [`OFFSET`]): χˢ E/p² and χᵇ E.
pub(crate) fn sum_series(series: &[[Real; TERMS]; 2], shifted: Real, inverse: Real) -> [Real; 2] {
    let argument = ARGUMENT[0] * inverse + ARGUMENT[1];
    let [shear, bulk] = series.map(|terms| estrin(argument, &terms));
    [shear, bulk * shifted.squared()]
}

/// A species of the gas. Its mass and its own chemical potential are in GeV.
#[derive(Clone, Copy, Debug)]
pub struct Hadron<T> {
    /// m.
    pub mass: T,
    /// g.
    pub degeneracy: T,
    /// a.
    pub statistics: T,
    /// What it has besides that of its charges.
    pub chemical_potential: T,
    /// Baryon number, strangeness and electric charge.
    pub charges: [T; 3],
}

impl Hadron<f64> {
    /// The record.
    pub fn words(self) -> [f64; 7] {
        let [baryon, strangeness, charge] = self.charges;
        [self.mass, self.degeneracy, self.statistics, self.chemical_potential, baryon, strangeness, charge]
    }
}

impl Hadron<Real> {
    pub(crate) fn read(medium: &Medium, number: Index) -> Self {
        let [mass, degeneracy, statistics, chemical_potential, charges @ ..]: [Real; 7] = medium.hadrons.record(number);
        Self { mass, degeneracy, statistics, chemical_potential, charges }
    }

    /// μ/T.
    pub(crate) fn log_fugacity(&self, coldness: Real, potentials: [Real; 3]) -> Real {
        self.chemical_potential * coldness + dot(self.charges, potentials)
    }
}

/// A cell of a surface.
#[derive(Clone, Copy, Debug)]
pub struct Cell<T> {
    /// The four-velocity over T, and then each principal axis over T Λₐ, as contravariant vectors in the lab.
    pub frame: [[T; 4]; 4],
    /// p·dΣ in GeV fm³ is the product of this with E and p′.
    pub normal: [T; 4],
    /// πₐ times the factor of S.
    pub shear: [T; 3],
    /// qₐ.
    pub current: [T; 3],
    /// The five factors of the bulk correction.
    pub bulk: [T; 5],
    /// D is the first of these, plus the second times the baryon number over E.
    pub diffusion: [T; 2],
    /// 1/T in 1/GeV.
    pub coldness: T,
    /// μ/T for each charge.
    pub potentials: [T; 3],
    /// The number of its state.
    pub state: T,
}

/// The length of a [`Cell`]'s record.
pub const CELL_WORDS: usize = 38;

impl Cell<f64> {
    /// The record.
    pub fn words(&self) -> impl Iterator<Item = f64> {
        let vectors = self.frame.into_iter().flatten().chain(self.normal).chain(self.shear).chain(self.current);
        vectors.chain(self.bulk).chain(self.diffusion).chain([self.coldness]).chain(self.potentials).chain([self.state])
    }
}

impl Cell<Real> {
    pub(crate) fn read(cells: Input<f64>, number: Index) -> Self {
        let mut next = reader(cells, number, CELL_WORDS);
        Self {
            frame: from_fn(|_| from_fn(|_| next())),
            normal: from_fn(|_| next()),
            shear: from_fn(|_| next()),
            current: from_fn(|_| next()),
            bulk: from_fn(|_| next()),
            diffusion: from_fn(|_| next()),
            coldness: next(),
            potentials: from_fn(|_| next()),
            state: next(),
        }
    }
}

/// One species in one cell.
pub(crate) struct Emitter {
    /// m/T.
    pub mass: Real,
    log_fugacity: Real,
    statistics: Real,
    /// Z.
    pub scale: Real,
    /// The factors of 1/E, 1, E and E² in B.
    powers: [Real; 4],
    /// The factor of 1/E in D.
    drag: Real,
    series: [[Real; TERMS]; 2],
}

/// The length of the record of one species in one cell.
pub const EMITTER_WORDS: usize = 9 + 2 * TERMS;

impl Emitter {
    /// Hadron `number` in a cell. `hadron` may have another mass than the medium lists.
    pub fn new(medium: &Medium, number: Index, hadron: &Hadron<Real>, cell: &Cell<Real>) -> Self {
        let (mass, [shear, bulk]) = ((hadron.mass * cell.coldness).rounded(), medium.series(number, index(cell.state)));
        let (terms, scale) = (medium.bulk_terms(mass, hadron.charges, cell.bulk), Variable::new(1.0));
        when(medium.has_bulk(Form::Rescaling), || scale.set(exp(terms.log_scale)));
        Self {
            mass,
            log_fugacity: hadron.log_fugacity(cell.coldness, cell.potentials),
            statistics: hadron.statistics,
            scale: scale.get(),
            powers: terms.powers,
            drag: cell.diffusion[1] * hadron.charges[0],
            series: [shear, bulk.map(|term| term * terms.series)],
        }
    }

    pub fn words(&self) -> Vec<Real> {
        let first = [self.mass, self.log_fugacity, self.statistics, self.scale, self.drag];
        [&first[..], &self.powers, self.series.as_flattened()].concat()
    }

    pub fn read(emitters: Input<f64>, number: Index) -> Self {
        let mut next = reader(emitters, number, EMITTER_WORDS);
        let [mass, log_fugacity, statistics, scale, drag] = from_fn(|_| next());
        let powers = from_fn(|_| next());
        Self { mass, log_fugacity, statistics, scale, drag, powers, series: from_fn(|_| from_fn(|_| next())) }
    }

    /// f₀ and δf/f₀ at the energy E′ and the momentum p′.
    pub fn occupation(&self, medium: &Medium, cell: &Cell<Real>, energy: Real, p: [Real; 3]) -> (Real, Real) {
        let boltzmann = quick_exp(self.log_fugacity - energy);
        let (enhancement, shifted) = (1.0 / (1.0 - self.statistics * boltzmann), energy + (OFFSET - self.mass));
        let over_both = 1.0 / (energy * shifted);

        let series = [Variable::new(1.0), Variable::zero()];
        when(medium.has_shear(Form::SelfConsistent) | medium.has_bulk(Form::SelfConsistent), || {
            series
                .iter()
                .zip(sum_series(&self.series, shifted, over_both * energy))
                .for_each(|(sum, value)| sum.set(value));
        });
        let (stress, flow) = (dot(cell.shear, p.map(Real::squared)), dot(cell.current, p));
        let [inverse, constant, linear, quadratic] = self.powers;
        let over_energy =
            medium.shear_shape(energy, series[0].get()) * stress + (series[1].get() + inverse) + self.drag * flow;
        let rest = (quadratic * energy + linear) * energy + constant + cell.diffusion[0] * flow;
        (boltzmann * enhancement, enhancement * (over_energy * (over_both * shifted) + rest))
    }
}

/// δf/f₀ under the rule that |δf| may not exceed f₀.
pub(crate) fn clipped(relative: Real) -> Real {
    relative.max(-1.0).min(1.0)
}
