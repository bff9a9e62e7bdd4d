//! The softened pair laws, and sums over them.

use std::array::from_fn;
use std::ops::Range;

use kernel::math::polynomial;
use kernel::{Definition, Index, Output, Value, Variable, arguments, for_range, for_step, item, when};

use crate::Precision;
use crate::particle::{Arranged, Particle, Vector, norm2};

/// How gravity is softened at short range. A pair uses the larger of its two softening lengths ε.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Law {
    /// A cubic spline of mass with φ(0) = −Gm/ε. It is Newtonian beyond 2.8 ε.
    Spline,
    /// φ = −Gm/√(r² + ε²).
    Plummer,
}

impl Law {
    /// The support of the spline, in units of ε.
    pub const SPLINE_SUPPORT: f64 = 2.8;

    /// The law's name, which is part of the name of each kernel.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spline => "spline",
            Self::Plummer => "plummer",
        }
    }
}

/// −φ and a/r of a unit mass spread as a cubic spline of support h (Monaghan and Lattanzio 1985), for r ≤ h.
fn spline<T: Precision>(r2: Value<T>, h2: Value<T>) -> [Value<T>; 2] {
    let (inverse_r, inverse_h) = (r2.rsqrt(), h2.rsqrt());
    let u = r2.gt(0.0).select(r2 * inverse_r * inverse_h, 0.0);
    let core = [
        inverse_h * polynomial(u, &[2.8, 0.0, -16.0 / 3.0, 0.0, 9.6, -6.4]),
        inverse_h.powi(3) * polynomial(u, &[32.0 / 3.0, 0.0, -38.4, 32.0]),
    ];
    // Written about the edge, where the usual polynomials in u cancel to one part in 50.
    let v = 1.0 - u;
    let envelope = [
        inverse_r * (1.0 - v.powi(5) * polynomial(v, &[3.2, -32.0 / 15.0])),
        inverse_r.powi(3) * (1.0 - v.powi(4) * polynomial(v, &[16.0, -25.6, 32.0 / 3.0])),
    ];
    from_fn(|k| u.lt(0.5).select(core[k], envelope[k]))
}

/// −φ and a/r of a mass at the distance 1/`inverse_r`.
fn newton<T: Precision>(mass: Value<T>, inverse_r: Value<T>) -> [Value<T>; 2] {
    let depth = mass * inverse_r;
    [depth, depth * inverse_r.squared()]
}

/// The acceleration and −φ at a point: four numbers that add up over sources.
pub type Field<T> = [Value<T>; 4];

/// The field of a source at `separation`, from its −φ and a/r.
fn along<T: Precision>([x, y, z]: Vector<T>, [depth, pull]: [Value<T>; 2]) -> Field<T> {
    [pull * x, pull * y, pull * z, depth]
}

arguments! {
    /// What a sum over pairs reads, and where its result goes.
    pub struct Pairs<T: Precision> {
        /// The particles that attract.
        sources: Arranged<T>,
        /// The particles that are attracted.
        targets: Arranged<T>,
        /// 1 if targets are sources with the same index, which must not attract themselves.
        exclude_self: Value<i32>,
        /// (ε/reach)², for Plummer's law.
        softening_share: Value<T>,
        /// What the acceleration is multiplied by to be in the user's units.
        acceleration_unit: Value<f64>,
        /// The same for the potential.
        potential_unit: Value<f64>,
        /// 1 to add to `forces`, and 0 to replace them.
        accumulate: Value<i32>,
        /// Acceleration and potential, in the user's order.
        forces: Output<f64>,
        /// The smallest mass that is not zero.
        lightest: Value<T>,
        /// The relative error that the rounding of positions may cause.
        rounding_allowed: Value<T>,
        /// Counts the targets whose result is not finite, or may be spoilt by that rounding.
        doubts: Output<i32>,
    }

    /// The arguments of [`direct`].
    pub struct Direct<T: Precision> {
        /// The particles.
        pairs: Pairs<T>,
        /// The first source, and the one after the last.
        range: [Value<i64>; 2],
        /// The square of their longest reach of softening.
        reach2: Value<T>,
    }
}

/// The sum of the fields at one target. Each block of sources is added plainly, and the blocks with Kahan's
/// compensation.
pub struct PairSum<'a, T: Precision> {
    pairs: &'a Pairs<T>,
    law: Law,
    target: Particle<T>,
    /// The target's index in the user's order.
    identity: Value<i32>,
    /// The squared distance within which the target's softening or the rounding of positions matters.
    close2: Value<T>,
    total: [Variable<T>; 4],
    lost: [Variable<T>; 4],
}

impl<'a, T: Precision> PairSum<'a, T> {
    /// The sum for target number `index`, starting from `first`.
    pub fn new(pairs: &'a Pairs<T>, law: Law, index: Index, first: Field<T>) -> Self {
        let (target, identity) = (Particle::read(pairs.targets.particles, index), pairs.targets.order.get(index));
        pairs.forces.prefetch(4 * identity.cast::<i64>());
        let close2 = (target.position.leading_error() / pairs.rounding_allowed).squared().max(target.reach2);
        Self {
            pairs,
            law,
            target,
            identity,
            close2,
            total: first.map(Variable::new),
            lost: from_fn(|_| Variable::zero()),
        }
    }

    /// The field of a source that may be within reach of softening.
    fn close_field(&self, source: Particle<T>) -> Field<T> {
        let separation = self.target.position.to(source.position);
        let (r2, reach2) = (norm2(separation), self.target.reach2.max(source.reach2));
        if self.law == Law::Plummer {
            return along(separation, newton(source.mass, (r2 + self.pairs.softening_share * reach2).rsqrt()));
        }
        let strength = newton(source.mass, r2.rsqrt()).map(Variable::new);
        when(r2.le(reach2), || {
            strength.iter().zip(spline(r2, reach2)).for_each(|(part, unit)| part.set(source.mass * unit))
        });
        along(separation, strength.map(Variable::get))
    }

    /// Adds a block of a few dozen sources, whose softening has the squared reach `reach2` or less.
    pub fn add_block(&self, sources: Range<Index>, reach2: Value<T>) {
        let block = self.lost.map(|lost| Variable::new(lost.get()));
        let add = |field: Field<T>| block.iter().zip(field).for_each(|(sum, term)| sum.increase(term));
        // Most pairs are farther apart than this. They are Newtonian, and need only the leading parts of positions.
        let close2 = self.close2.max(reach2);
        for_range(sources, |index| {
            let source = Particle::read(self.pairs.sources.particles, index);
            let separation = self.target.position.roughly_to(source.position);
            let r2 = norm2(separation);
            let is_distant = r2.gt(close2);
            add(along(separation, newton(source.mass, is_distant.select(r2.rsqrt(), 0.0))));
            when(!is_distant, || {
                let is_self =
                    self.pairs.exclude_self.equals(1) & self.pairs.sources.order.get(index).equals(self.identity);
                when(!is_self & source.mass.gt(0.0), || add(self.close_field(source)));
            });
        });
        for k in 0..4 {
            let (before, term) = (self.total[k].get(), block[k].get());
            self.total[k].set(before + term);
            self.lost[k].set(term - ((before + term) - before));
        }
    }

    /// Writes the result in the user's units and order.
    pub fn deliver(self) {
        let Self { pairs, target, .. } = self;
        let field = self.total.map(Variable::get);
        // No neighbour is nearer than lightest/|φ|, nor does one within the softening act as if it were.
        let nearest = (pairs.lightest / field[3]).max(0.1 * (target.reach2 * pairs.softening_share).sqrt());
        let is_finite = field.into_iter().map(Value::abs).sum::<Value<T>>().lt(f64::INFINITY);
        when(
            !(is_finite & (target.position.leading_error() * T::EPSILON).le(pairs.rounding_allowed * nearest)),
            || {
                pairs.doubts.atomic_add(0.into(), 1.into());
            },
        );

        let unit = |k: usize| if k < 3 { pairs.acceleration_unit } else { -pairs.potential_unit };
        let result: [Variable<f64>; 4] =
            from_fn(|k| Variable::new((field[k].cast::<f64>() + self.lost[k].get().cast::<f64>()) * unit(k)));
        let index = self.identity.cast();
        when(pairs.accumulate.equals(1), || {
            result.iter().zip(pairs.forces.record::<4>(index)).for_each(|(sum, before)| sum.increase(before));
        });
        pairs.forces.set_record(index, &result.map(Variable::get));
    }
}

/// Direct summation: each item is a target, and feels a range of sources.
pub fn direct<T: Precision>(law: Law) -> Definition<Direct<T>> {
    const BLOCK: usize = 64;
    Definition::map(
        format!("direct_{}_{}", law.name(), T::NAME),
        move |Direct { pairs, range: [start, end], reach2 }: Direct<T>| {
            let sum = PairSum::new(&pairs, law, item(0), [Value::zero(); 4]);
            for_step(start..end, BLOCK, |first| sum.add_block(first..end.min(first + BLOCK as i64), reach2));
            sum.deliver();
        },
    )
}
