//! The softened pair laws, and sums over them.

use std::array::from_fn;
use std::ops::Range;

use kernel::math::polynomial;
use kernel::{Definition, Index, Output, Value, Variable, arguments, for_range, for_step, item, when};

use crate::Precision;
use crate::bodies::NewForces;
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
    /// Both laws.
    pub const ALL: [Self; 2] = [Self::Spline, Self::Plummer];

    /// The support of the spline, in units of ε.
    pub const SPLINE_SUPPORT: f64 = 2.8;

    /// The law's name, which is part of the name of each kernel.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spline => "spline",
            Self::Plummer => "plummer",
        }
    }

    /// −φ and a/r of a mass at the squared distance `r2`, which may be within the squared reach `reach2` of its
    /// softening. `share` is (ε/reach)².
    pub fn strength<T: Precision>(
        self,
        mass: Value<T>,
        r2: Value<T>,
        reach2: Value<T>,
        share: Value<T>,
    ) -> [Value<T>; 2] {
        if self == Self::Plummer {
            return newton(mass, (r2 + share * reach2).rsqrt());
        }
        let strength = newton(mass, r2.rsqrt()).map(Variable::new);
        when(r2.le(reach2), || strength.iter().zip(spline(r2, reach2)).for_each(|(part, unit)| part.set(mass * unit)));
        strength.map(Variable::get)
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
        forces: NewForces,
        /// The smallest mass that is not zero.
        lightest: Value<T>,
        /// The relative error that rounding may cause.
        rounding_allowed: Value<T>,
        /// Counts the targets whose result is not finite or has a neighbour too near to resolve, and then those whose
        /// terms cancel too far for this precision.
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

    /// The arguments of [`spot_check`].
    pub struct SpotCheck<T: Precision> {
        /// The particles.
        pairs: Pairs<T>,
        /// The number of sources.
        count: Value<i64>,
        /// The square of their longest reach of softening.
        reach2: Value<T>,
        /// For each tile and each of [`SPOTS`] targets, a share of the exact force.
        results: Output<f64>,
    }
}

/// The most targets of a [`spot_check`].
pub const SPOTS: usize = 64;

/// Direct sums take this many sources at a time, which stay in a core's cache.
pub const SOURCE_TILE: usize = 1 << 13;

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
    /// Σ m/r³ over distant and over close pairs, which tells how much rounding can do.
    tides: [Variable<T>; 2],
}

impl<'a, T: Precision> PairSum<'a, T> {
    /// The sum for target number `index`, starting from `first`.
    pub fn new(pairs: &'a Pairs<T>, law: Law, index: Index, first: Field<T>) -> Self {
        let (target, identity) = (Particle::read(pairs.targets.particles, index), pairs.targets.order.get(index));
        pairs.forces.upper.prefetch(4 * identity.cast::<i64>());
        let close2 = (target.position.leading_error() / pairs.rounding_allowed).squared().max(target.reach2);
        Self {
            pairs,
            law,
            target,
            identity,
            close2,
            total: first.map(Variable::new),
            lost: from_fn(|_| Variable::zero()),
            tides: from_fn(|_| Variable::zero()),
        }
    }

    /// Adds a block of a few dozen sources, whose softening has the squared reach `reach2` or less.
    pub fn add_block(&self, sources: Range<Index>, reach2: Value<T>) {
        let block = self.lost.map(|lost| Variable::new(lost.get()));
        let add = |[x, y, z]: Vector<T>, [depth, pull]: [Value<T>; 2], tide: Variable<T>| {
            block.iter().zip([pull * x, pull * y, pull * z, depth]).for_each(|(sum, term)| sum.increase(term));
            tide.increase(pull.rounded());
        };
        // Most pairs are farther apart than this. They are Newtonian, and need only the leading parts of positions.
        let close2 = self.close2.max(reach2);
        for_range(sources, |index| {
            let source = Particle::read(self.pairs.sources.particles, index);
            let separation = self.target.position.roughly_to(source.position);
            let r2 = norm2(separation);
            let is_distant = r2.gt(close2);
            add(separation, newton(source.mass, is_distant.select(r2.rsqrt(), 0.0)), self.tides[0]);
            when(!is_distant, || {
                let is_self =
                    self.pairs.exclude_self.equals(1) & self.pairs.sources.order.get(index).equals(self.identity);
                when(!is_self & source.mass.gt(0.0), || {
                    let separation = self.target.position.to(source.position);
                    let (reach2, share) = (self.target.reach2.max(source.reach2), self.pairs.softening_share);
                    add(separation, self.law.strength(source.mass, norm2(separation), reach2, share), self.tides[1]);
                });
            });
        });
        for k in 0..4 {
            let (before, term) = (self.total[k].get(), block[k].get());
            self.total[k].set(before + term);
            self.lost[k].set(term - ((before + term) - before));
        }
    }

    /// Adds any number of sources.
    fn add_range(&self, Range { start, end }: Range<Index>, reach2: Value<T>) {
        const BLOCK: usize = 64;
        for_step(start..end, BLOCK, |first| self.add_block(first..end.min(first + BLOCK as i64), reach2));
    }

    /// The acceleration and the potential in the user's units.
    fn result(&self) -> Field<f64> {
        let unit = |k: usize| if k < 3 { self.pairs.acceleration_unit } else { -self.pairs.potential_unit };
        from_fn(|k| (self.total[k].get().cast::<f64>() + self.lost[k].get().cast::<f64>()) * unit(k))
    }

    /// Counts this target if rounding may have spoilt its field.
    fn voice_doubts(&self, [x, y, z, depth]: Field<T>) {
        let (Self { pairs, target, .. }, [distant, close]) = (self, self.tides.map(Variable::get));
        let (size, blur) = (x.abs() + y.abs() + z.abs(), target.position.leading_error());
        // No neighbour is nearer than lightest/|φ|, nor does one within the softening act as if it were.
        let nearest = (pairs.lightest / depth).max(0.1 * (target.reach2 * pairs.softening_share).sqrt());
        let is_resolved = (size + depth).lt(f64::INFINITY) & (blur * T::EPSILON).le(pairs.rounding_allowed * nearest);
        // Errors of position partly cancel. The terms add up in size to Σ m/r², which is at most √(Σ m/r³ Σ m/r).
        let noise = 0.25 * blur * distant + T::EPSILON * (distant + close).sqrt() * depth.sqrt();
        for (kind, is_doubtful) in (0..).zip([!is_resolved, noise.gt(pairs.rounding_allowed * size)]) {
            when(is_doubtful, || _ = pairs.doubts.atomic_add(kind.into(), 1.into()));
        }
    }

    /// Writes the result in the user's units and order.
    pub fn deliver(self) {
        self.voice_doubts(self.total.map(Variable::get));
        self.pairs.forces.deliver(self.identity.cast(), self.result(), self.pairs.accumulate);
    }
}

/// Direct summation: each item is a target, and feels a range of sources.
pub fn direct<T: Precision>(law: Law) -> Definition<Direct<T>> {
    Definition::map(format!("direct_{}_{}", law.name(), T::NAME), move |args: Direct<T>| {
        let sum = PairSum::new(&args.pairs, law, item(0), [Value::zero(); 4]);
        sum.add_range(args.range[0]..args.range[1], args.reach2);
        sum.deliver();
    })
}

/// Direct summation at a few targets. The items are the target and the tile of sources.
pub fn spot_check<T: Precision>(law: Law) -> Definition<SpotCheck<T>> {
    Definition::map(format!("spot_check_{}_{}", law.name(), T::NAME), move |args: SpotCheck<T>| {
        let (spot, start) = (item(0), item(1) * SOURCE_TILE as i64);
        let sum = PairSum::new(&args.pairs, law, spot, [Value::zero(); 4]);
        sum.add_range(start..args.count.min(start + SOURCE_TILE as i64), args.reach2);
        args.results.set_record(item(1) * SPOTS as i64 + spot, &sum.result());
    })
}
