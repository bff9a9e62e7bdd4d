//! Exact forces in `f64`: sums over all pairs, and for a periodic box Ewald's sum over waves as well.
//!
//! The screening charge is a [`Cloud`] whose radius is half the box, so only the nearest image of a source is a pair.
//! Waves are products of one real function along each axis: 1, cos θ, sin θ, cos 2θ, sin 2θ and so on.

use std::array::from_fn;
use std::f64::consts::TAU;

use kernel::math::sin_cos;
use kernel::{Definition, Index, Input, Output, Value, Variable, arguments, for_range, item, when};

use crate::bodies::{Bodies, NewForces};
use crate::pair::Law;
use crate::particle::norm2;
use crate::split::Cloud;

type Real = Value<f64>;

/// The degrees of [`Cloud`] that are compiled, each with the number of functions along an axis that it needs. They are
/// good to about 1e-7 and 1e-13 of the force between neighbours.
pub const EWALD_SIZES: [(usize, usize); 2] = [(16, 15), (34, 27)];

arguments! {
    /// The arguments of [`exact_pairs`].
    pub struct ExactPairs {
        /// The bodies that attract.
        sources: Bodies,
        /// The first of them, and the one after the last.
        range: [Value<i64>; 2],
        /// The bodies that are attracted.
        targets: Bodies,
        /// For each target, the source that it is, or −1.
        identities: Input<i32>,
        /// The side of the box, or for an isolated system any length that is typical of it.
        side: Value<f64>,
        /// The coefficients of the cloud.
        cloud: Input<f64>,
        /// The number of the [`Law`] of softening.
        law: Value<i32>,
        /// The constant of gravity.
        g: Value<f64>,
        /// The forces to add to.
        forces: NewForces,
    }

    /// The arguments of [`waves`].
    pub struct Waves {
        /// The bodies.
        bodies: Bodies,
        /// The first of them.
        first: Value<i64>,
        /// The side of the box.
        side: Value<f64>,
        /// The number of functions along an axis.
        functions: Value<i64>,
        /// For each body and each axis, the values of the functions.
        values: Output<f64>,
    }

    /// The arguments of [`structure`].
    pub struct Structure {
        /// The bodies.
        bodies: Bodies,
        /// The first of them, and the one after the last.
        range: [Value<i64>; 2],
        /// What [`waves`] made of them.
        values: Input<f64>,
        /// Σ m X Y Z for each wave, to add to.
        amplitudes: Output<f64>,
    }

    /// The arguments of [`wave_field`].
    pub struct WaveField {
        /// The first target.
        first: Value<i64>,
        /// The side of the box.
        side: Value<f64>,
        /// The number of functions along an axis.
        functions: Value<i64>,
        /// What [`waves`] made of the targets.
        values: Input<f64>,
        /// The amplitude of each wave in −φ.
        amplitudes: Input<f64>,
        /// The result.
        forces: NewForces,
    }
}

/// Each item is a target, and feels a range of sources. Without a degree of cloud, the system is isolated.
pub fn exact_pairs(degree: Option<usize>) -> Definition<ExactPairs> {
    Definition::map(format!("exact_pairs_{}", degree.unwrap_or(0)), move |args: ExactPairs| {
        let ExactPairs { ref sources, ref targets, .. } = args;
        let (position, softening) = (targets.position(item(0)), targets.softening.get(item(0)));
        let (identity, cloud) = (args.identities.get(item(0)), degree.map(|degree| Cloud::read(args.cloud, degree)));
        let (unit, total) = (2.0 / args.side, from_fn::<_, 4, _>(|_| Variable::zero()));
        for_range(args.range[0]..args.range[1], |source| {
            let (place, mass) = (sources.position(source), sources.masses.get(source));
            let [x, y, z] = from_fn(|k| {
                let x = ((place[k] - position[k]) * unit).rounded();
                if cloud.is_some() { x - 2.0 * (0.5 * x + 0.5).floor() } else { x }
            });
            let add = |[depth, pull]: [Real; 2]| {
                total.iter().zip([pull * x, pull * y, pull * z, depth]).for_each(|(sum, term)| sum.increase(term));
            };
            let u2 = norm2([x, y, z]);
            let reach2 = (softening.max(sources.softening.get(source)) * (Law::SPLINE_SUPPORT * unit)).squared();
            for law in Law::ALL {
                when(args.law.equals(law as i64) & !identity.equals(source.cast::<i32>()) & mass.gt(0.0), || {
                    add(law.strength(mass, u2, reach2, Law::SPLINE_SUPPORT.powi(-2).into()));
                });
            }
            if let Some(cloud) = &cloud {
                let ([depth, pull], inverse) = (cloud.strength(u2.min(1.0)), u2.max(1.0).rsqrt());
                add([-mass * (depth * inverse), -mass * (pull * inverse.powi(3))]);
            }
        });
        let factor = |k: usize| if k < 3 { args.g * unit * unit } else { -args.g * unit };
        args.forces.deliver(item(0), from_fn(|k| total[k].get() * factor(k)), 1.into());
    })
}

/// The items are a body and an axis.
pub fn waves() -> Definition<Waves> {
    Definition::map("ewald_waves", |Waves { bodies, first, side, functions, values }: Waves| {
        let turns = (bodies.positions.get(3 * (first + item(0)) + item(1)) / side).rounded();
        let (sin, cos) = sin_cos((TAU * (turns - turns.floor())).rounded());
        let (start, re, im) = ((3 * item(0) + item(1)) * functions, Variable::new(cos), Variable::new(sin));
        values.set(start, 1.0.into());
        for_range(0.into()..functions / 2, |n| {
            let (c, s) = (re.get(), im.get());
            values.set(start + (2 * n + 1), c);
            values.set(start + (2 * n + 2), s);
            re.set(c * cos - s * sin);
            im.set(s * cos + c * sin);
        });
    })
}

/// The items are a function of x and one of y, and each adds up all functions of z.
pub fn structure(functions: usize) -> Definition<Structure> {
    Definition::map(format!("ewald_structure_{functions}"), move |args: Structure| {
        let size = functions as i64;
        let column = args.amplitudes.window(item(0) + item(1) * size, [((size * size).into(), 0..=size - 1)]);
        let sums: Vec<Variable<f64>> = (0..size).map(|_| Variable::zero()).collect();
        for_range(args.range[0]..args.range[1], |body| {
            let start = (body - args.range[0]) * (3 * size);
            let weight = args.values.get(item(0) + start)
                * (args.bodies.masses.get(body) * args.values.get(start + size + item(1)));
            let along_z = args.values.run(start + 2 * size, functions);
            (0..).zip(&sums).for_each(|(k, sum)| sum.increase(weight * along_z.get([k])));
        });
        (0..).zip(&sums).for_each(|(k, sum)| column.set([k], column.get([k]) + sum.get()));
    })
}

/// Each item is a target.
pub fn wave_field() -> Definition<WaveField> {
    Definition::map("ewald_wave_field", |WaveField { first, side, functions, values, amplitudes, forces }| {
        // A function and its slope, which is a multiple of its partner.
        let function = |axis: i64, n: Index| {
            let (start, is_cosine) = ((3 * item(0) + axis) * functions, (n & 1).equals(1));
            let rate = ((n + 1) / 2).cast::<f64>() * (TAU / side);
            let partner = values.get(start + is_cosine.select(n + 1, (n - 1).max(0)));
            (values.get(start + n), is_cosine.select(-rate, rate) * partner)
        };
        let total: [Variable<f64>; 4] = from_fn(|_| Variable::zero());
        for_range(0.into()..functions, |k| {
            for_range(0.into()..functions, |j| {
                let ((y, dy), (z, dz), row, slope) =
                    (function(1, j), function(2, k), Variable::zero(), Variable::zero());
                for_range(0.into()..functions, |i| {
                    let (amplitude, (x, dx)) = (amplitudes.get((k * functions + j) * functions + i), function(0, i));
                    row.increase(amplitude * x);
                    slope.increase(amplitude * dx);
                });
                let terms = [slope.get() * y * z, row.get() * dy * z, row.get() * y * dz, -row.get() * y * z];
                total.iter().zip(terms).for_each(|(sum, term)| sum.increase(term));
            });
        });
        forces.set(first + item(0), total.map(Variable::get));
    })
}
