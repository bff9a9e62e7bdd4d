//! Kicks, drifts, the choice of steps, and conserved quantities. A body on level l takes steps of 2⁻ˡ of an interval.

use std::array::from_fn;

use kernel::group::chunk_sums;
use kernel::{Definition, Input, Output, Value, Variable, arguments, item, when};

use crate::bodies::{Bodies, Column, Forces};
use crate::external::Externals;
use crate::particle::norm2;

arguments! {
    /// The arguments of [`kick`].
    pub struct Kick {
        /// Records of three numbers.
        velocities: Output<f64>,
        /// The forces.
        forces: Forces,
        /// Each body's level.
        levels: Input<i32>,
        /// Bodies on lower levels are left alone.
        lowest: Value<i32>,
        /// For each level, how long the force acts.
        intervals: Input<f64>,
        /// What the result is multiplied by.
        decay: Value<f64>,
    }

    /// The arguments of [`drift`].
    pub struct Drift {
        /// The coordinates.
        positions: Output<f64>,
        /// Their rates of change.
        velocities: Input<f64>,
        /// For how long.
        interval: Value<f64>,
    }

    /// The arguments of [`choose_levels`].
    pub struct ChooseLevels {
        /// The bodies' softening lengths.
        softening: Column,
        /// The forces on them.
        forces: Forces,
        /// (The interval)²/2η.
        scale: Value<f64>,
        /// G times the mass of a typical body.
        typical_pull: Value<f64>,
        /// The smallest scale of an external potential.
        external_scale: Value<f64>,
        /// Bodies on lower levels are left alone.
        lowest: Value<i32>,
        /// No other is put below this level.
        floor: Value<i32>,
        /// Each body's level.
        levels: Output<i32>,
    }

    /// The arguments of [`totals`].
    pub struct Totals {
        /// The bodies.
        bodies: Bodies,
        /// Their velocities.
        velocities: Input<f64>,
        /// The forces on them.
        forces: Forces,
        /// The external potentials, which are part of those forces.
        externals: Externals,
        /// The sums of each chunk.
        totals: Output<f64>,
    }
}

/// v ← v + a Δt. Each item is a body.
pub fn kick() -> Definition<Kick> {
    Definition::map("kick", |args: Kick| {
        let level = args.levels.get(item(0));
        when(level.ge(args.lowest), || {
            let (v, a) = (args.velocities.record::<3>(item(0)), args.forces.acceleration(item(0)));
            let interval = args.intervals.get(level.cast::<i64>());
            args.velocities.set_record(item(0), &from_fn::<_, 3, _>(|k| (v[k] + interval * a[k]) * args.decay));
        });
    })
}

/// x ← x + v Δt. Each item is a coordinate.
pub fn drift() -> Definition<Drift> {
    Definition::map("drift", |Drift { positions, velocities, interval }: Drift| {
        positions.set(item(0), positions.get(item(0)) + interval * velocities.get(item(0)));
    })
}

/// Puts each body on the first level whose step is no longer than √(2ηε/|a|).
pub fn choose_levels() -> Definition<ChooseLevels> {
    /// Without softening, ε is this share of the distance at which one body would cause the acceleration. At the
    /// default accuracy that gives a binary some 400 steps an orbit.
    const UNSOFTENED: f64 = 0.01;
    Definition::map("choose_levels", |args: ChooseLevels| {
        when(args.levels.get(item(0)).ge(args.lowest), || {
            let (size, softening) = (norm2(args.forces.acceleration(item(0))).sqrt(), args.softening.get(item(0)));
            let length = Variable::new(softening);
            when(softening.equals(0.0), || {
                length.set(UNSOFTENED * args.external_scale.min((args.typical_pull / size).sqrt()))
            });
            // This is the square of the number of steps, and its exponent is twice the level.
            let steps2 = size.gt(0.0).select(args.scale * (size / length.get()), 0.0);
            let level = ((steps2.to_bits() >> 52) - 1021) >> 1;
            args.levels.set(item(0), level.cast::<i32>().max(args.floor));
        });
    })
}

/// The number of sums that [`totals`] makes.
pub const TOTALS: usize = 9;

/// The kinetic energy, the potential energy, Σ m a², the momentum and the angular momentum.
pub fn totals() -> Definition<Totals> {
    Definition::group("totals", |args: Totals| {
        chunk_sums::<TOTALS>(args.bodies.count, args.totals, |i| {
            let (x, v, mass) = (args.bodies.position(i), args.velocities.record::<3>(i), args.bodies.masses.get(i));
            let spin = |j: usize, k: usize| x[j] * v[k] - x[k] * v[j];
            // Mutual energy belongs to two bodies, and external energy to one.
            let [acceleration @ .., potential] = args.forces.get(i);
            let energy = 0.5 * (potential + args.externals.field(x)[3]);
            [0.5 * norm2(v), energy, norm2(acceleration), v[0], v[1], v[2], spin(1, 2), spin(2, 0), spin(0, 1)]
                .map(|term| mass * term)
        });
    })
}
