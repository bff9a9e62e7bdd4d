//! Kicks, drifts, the choice of steps, and conserved quantities. A body on level l takes steps of 2⁻ˡ of an interval.
//!
//! With the step h, the leapfrog conserves E − h² (v·ȧ/12 + a²/24) for each unit of mass (Yoshida 1990). Every change
//! of a body's step makes that jump, and the jumps heat a system. Where h² falls by 12c, the correction
//!
//! ```text
//! Δx = c a/2        Δv = −c ȧ
//! ```
//!
//! cancels the jump in a smooth field. ȧ comes from the two ends of the new step, so Δv only changes the weights of its two kicks.

use std::array::from_fn;

use kernel::group::chunk_sums;
use kernel::{Definition, Input, Output, Value, Variable, arguments, item, when};

use crate::bodies::{Bodies, Column, Forces};
use crate::external::Externals;
use crate::particle::norm2;

/// A body's word has its level in this many low bits. Above them is 1 more than the level of its last step, or 0 if that
/// is not known, or [`FORGETS`].
pub const LEVEL_BITS: i64 = 8;

/// Says that neither a body's last step nor its present one is to be remembered.
pub const FORGETS: i32 = 0xff;

/// A body's level, and what it remembers.
fn unpacked(word: Value<i32>) -> [Value<i32>; 2] {
    [word & ((1 << LEVEL_BITS) - 1), word >> LEVEL_BITS]
}

arguments! {
    /// The arguments of [`kick`].
    pub struct Kick {
        /// Records of three numbers.
        velocities: Output<f64>,
        /// The same.
        positions: Output<f64>,
        /// The forces.
        forces: Forces,
        /// Each body's word.
        levels: Output<i32>,
        /// The share of the correction for a change of step that is applied: above 0 if the kick opens a step, and
        /// below if it closes one. With 0, no step is remembered.
        correction: Value<f64>,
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
        /// Each body's word.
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
        let [level, memory] = unpacked(args.levels.get(item(0)));
        when(level.ge(args.lowest), || {
            let (v, a) = (args.velocities.record::<3>(item(0)), args.forces.acceleration(item(0)));
            let half_step = args.intervals.get(level.cast::<i64>());
            // This is c/h². A change by several levels means that the series has failed, and counts as one by a single.
            let has_changed = memory.gt(0) & memory.lt(i64::from(FORGETS)) & !memory.equals(level + 1);
            let change =
                has_changed.select(memory.le(level).select(Value::<f64>::from(0.25), -0.0625), 0.0) * args.correction;
            let interval = half_step * (1.0 + 2.0 * change);
            args.velocities.set_record(item(0), &from_fn::<_, 3, _>(|k| (v[k] + interval * a[k]) * args.decay));
            when(has_changed & args.correction.gt(0.0), || {
                let (x, factor) = (args.positions.record::<3>(item(0)), 2.0 * change * half_step.squared());
                args.positions.set_record(item(0), &from_fn::<_, 3, _>(|k| x[k] + factor * a[k]));
            });
            when(args.correction.lt(0.0), || {
                let memory = memory.equals(i64::from(FORGETS)).select(Value::zero(), level + 1);
                args.levels.set(item(0), (memory << LEVEL_BITS) | level);
            });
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
    /// A step grows only if it would suit an acceleration this much larger, so that it does not flicker.
    const RELUCTANCE: f64 = std::f64::consts::SQRT_2;
    Definition::map("choose_levels", |args: ChooseLevels| {
        let [level, memory] = unpacked(args.levels.get(item(0)));
        when(level.ge(args.lowest), || {
            let (size, softening) = (norm2(args.forces.acceleration(item(0))).sqrt(), args.softening.get(item(0)));
            let length = Variable::new(softening);
            when(softening.equals(0.0), || {
                length.set(UNSOFTENED * args.external_scale.min((args.typical_pull / size).sqrt()))
            });
            // This is the square of the number of steps, and its exponent is twice the level.
            let steps2 = size.gt(0.0).select(args.scale * (size / length.get()), 0.0);
            let level_for = |steps2: Value<f64>| (((steps2.to_bits() >> 52) - 1021) >> 1).cast::<i32>();
            let level = level_for(steps2).max(level_for(RELUCTANCE * steps2).min(memory - 1)).max(args.floor);
            args.levels.set(item(0), (memory << LEVEL_BITS) | level.min((1 << LEVEL_BITS) - 1));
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
