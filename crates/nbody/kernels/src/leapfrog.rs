//! Kicks, drifts and conserved quantities. Bodies are records of x, y, z and mass, velocities have three numbers, and
//! forces are records of the acceleration and the potential.

use std::array::from_fn;

use kernel::group::{CHUNK, chunk_sums};
use kernel::{Definition, Input, Output, Value, Variable, arguments, for_range, item};

use crate::particle::norm2;

arguments! {
    /// The arguments of [`kick`] and [`drift`].
    pub struct Advance {
        /// What is advanced.
        values: Output<f64>,
        /// Its rate of change.
        rates: Input<f64>,
        /// For how long.
        interval: Value<f64>,
    }

    /// The arguments of [`totals`].
    pub struct Totals {
        /// The number of bodies.
        count: Value<i64>,
        /// The bodies.
        bodies: Input<f64>,
        /// Their velocities.
        velocities: Input<f64>,
        /// The forces on them.
        forces: Input<f64>,
        /// The sums of each chunk.
        totals: Output<f64>,
    }

    /// The arguments of [`step_limits`].
    pub struct StepLimits {
        /// The number of bodies.
        count: Value<i64>,
        /// Their softening lengths.
        softening: Input<f64>,
        /// The forces on them.
        forces: Input<f64>,
        /// G times the mean mass of a body.
        typical_pull: Value<f64>,
        /// The largest |a|/ε of each chunk.
        limits: Output<f64>,
    }
}

fn advance(name: &str, value_words: i64, rate_words: i64) -> Definition<Advance> {
    Definition::map(name, move |Advance { values, rates, interval }: Advance| {
        let (values, rates) = (values.run(item(0) * value_words, 3), rates.run(item(0) * rate_words, 3));
        let advanced: [Value<f64>; 3] = from_fn(|k| values.get([k as i64]) + interval * rates.get([k as i64]));
        (0..).zip(advanced).for_each(|(k, value)| values.set([k], value));
    })
}

/// v ← v + a Δt.
pub fn kick() -> Definition<Advance> {
    advance("kick", 3, 4)
}

/// x ← x + v Δt.
pub fn drift() -> Definition<Advance> {
    advance("drift", 4, 3)
}

/// The kinetic energy, the potential energy, the momentum and the angular momentum.
pub fn totals() -> Definition<Totals> {
    Definition::group("totals", |args: Totals| {
        chunk_sums(args.count, args.totals, |i| {
            let ([x @ .., mass], v) = (args.bodies.record::<4>(i), args.velocities.record::<3>(i));
            let spin = |j: usize, k: usize| x[j] * v[k] - x[k] * v[j];
            let potential = args.forces.record::<4>(i)[3];
            [0.5 * norm2(v), 0.5 * potential, v[0], v[1], v[2], spin(1, 2), spin(2, 0), spin(0, 1)]
                .map(|term| mass * term)
        });
    })
}

/// The largest |a|/ε among the bodies of each item's chunk, which limits the time step.
pub fn step_limits() -> Definition<StepLimits> {
    /// Without softening, ε is this share of the distance at which one body would cause the acceleration. At the
    /// default accuracy that gives a binary some 400 steps an orbit.
    const UNSOFTENED: f64 = 0.01;
    Definition::map("step_limits", |args: StepLimits| {
        let (start, largest) = (item(0) * CHUNK as i64, Variable::<f64>::zero());
        for_range(start..args.count.min(start + CHUNK as i64), |i| {
            let [acceleration @ .., _] = args.forces.record::<4>(i);
            let (size, softening) = (norm2(acceleration).sqrt(), args.softening.get(i));
            let length = softening.gt(0.0).select(softening, UNSOFTENED * (args.typical_pull / size).sqrt());
            largest.set(largest.get().max(size / length));
        });
        args.limits.set(item(0), largest.get());
    })
}
