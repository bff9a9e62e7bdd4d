//! A particle's statistics and basis functions.
//!
//! δf = F φ with F = f (1 + a f), where a is +1 for bosons, −1 for fermions and 0 for Boltzmann statistics, and
//! φ = −χˢ(p) (p̂ₐp̂ᵦ − δₐᵦ/3) σₐᵦ − χᵇ(p) θ. Each χ is a sum of basis functions b(p) = prefactor(p) qₖ(x), with
//! polynomials qₖ in x = ln(1 + (E − m)/(m + T)).

use kernel::math::{exp, ln};
use kernel::{Definition, Index, Input, Output, Value, arguments, item};

use crate::Real;

/// The two viscous corrections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// The response to shear flow.
    Shear,
    /// The response to expansion.
    Bulk,
}

impl Channel {
    /// Both, in the order of their numbers.
    pub const BOTH: [Self; 2] = [Self::Shear, Self::Bulk];
}

/// A species, as it is stored.
#[derive(Clone, Copy, Debug)]
pub struct Species<T> {
    /// m.
    pub mass: T,
    /// m − μ.
    pub gap: T,
    /// a.
    pub statistics: T,
}

impl<T> Species<T> {
    /// The record.
    pub fn words(self) -> [T; 3] {
        [self.mass, self.gap, self.statistics]
    }
}

impl Species<Real> {
    pub(crate) fn read(table: Input<f64>, index: Index) -> Self {
        let [mass, gap, statistics] = table.record(index);
        Self { mass, gap, statistics }
    }

    /// 1 + a f, at the kinetic energy E − m.
    pub(crate) fn enhancement(self, kinetic: Real) -> Real {
        1.0 / self.blocking(kinetic)
    }

    /// Its inverse.
    pub(crate) fn blocking(self, kinetic: Real) -> Real {
        1.0 - self.statistics * exp(-(kinetic + self.gap))
    }

    /// The argument x of the polynomials.
    pub(crate) fn argument(self, kinetic: Real) -> Real {
        ln(1.0 + kinetic * (1.0 / (self.mass + 1.0)))
    }

    /// The basis functions' prefactor is p²/E for shear, and this for bulk. It is 1/E, but for massless bosons, whose F
    /// is too singular for that.
    pub(crate) fn bulk_prefactor(self, kinetic: Real) -> Real {
        let offset = (self.mass.equals(0.0) & self.statistics.gt(0.0)).select(1.0.into(), self.mass);
        1.0 / (kinetic + offset)
    }

    /// At the momentum `p`: E − m, F e^(m − μ), x, and the prefactors for shear and for bulk.
    fn profile(self, p: Real) -> [Real; 5] {
        let energy = (p * p + self.mass.squared()).sqrt();
        let kinetic = p * p / (energy + self.mass);
        let weight = exp(-kinetic) * self.enhancement(kinetic).squared();
        [kinetic, weight, self.argument(kinetic), p * p / energy, self.bulk_prefactor(kinetic)]
    }
}

impl Species<f64> {
    /// What the kernel [`profile`] gives, for one momentum on the host.
    pub fn profile(self, p: f64) -> [f64; 5] {
        let [mass, gap, statistics] = self.words().map(Real::from);
        Species { mass, gap, statistics }.profile(p.into()).map(|value| value.constant().expect("made of constants"))
    }
}

arguments! {
    /// The arguments of [`profile`].
    pub struct Profile {
        /// Records of [`Species`].
        species: Input<f64>,
        /// The number of momenta of each.
        count: Value<i64>,
        /// The momenta.
        momenta: Input<f64>,
        /// For each momentum: E − m, F e^(m − μ), x, and the prefactors for shear and for bulk.
        values: Output<f64>,
    }
}

/// What one-body integrals and tables need. The items are the momentum and the species.
pub fn profile() -> Definition<Profile> {
    Definition::map("profile", |args: Profile| {
        let (index, species) = (item(1) * args.count + item(0), Species::read(args.species, item(1)));
        args.values.set_record(index, &species.profile(args.momenta.get(index)));
    })
}
