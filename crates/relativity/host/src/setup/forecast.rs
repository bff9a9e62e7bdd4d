//! What the holes are likely to do, for planning.

use super::spacetime::tracks;
use crate::evolution::{Design, PLUNGE, Tracks};
use crate::initial::{Binary, Puncture, Punctures};
use crate::vector::{self, Vector, cross, dot, length, minus, scaled};

/// The orbital angular momentum that a remnant keeps, over the product of the masses. It gives 0.69 at equal masses.
const KEPT: f64 = 2.75;

/// A plunge lasts about this many masses.
const PLUNGE_TIME: f64 = 25.0;

/// The quasi-circular binary that is most like two holes, and the share of its momentum that they have.
pub(crate) fn nearest_binary(holes: &[Puncture], masses: &[f64]) -> Option<(Binary, f64)> {
    let (&[one, other], &[m1, m2]) = (holes, masses) else { return None };
    let (apart, mass) = (minus(one.position, other.position), m1 + m2);
    let orbital = cross(apart, minus(scaled(one.momentum, m2 / mass), scaled(other.momentum, m1 / mass)));
    let x = vector::unit(apart);
    let z = if length(orbital) > 0.0 { vector::unit(orbital) } else { vector::frame(x)[2] };
    let turned = |spin: Vector, mass: f64| [x, cross(z, x), z].map(|axis| dot(axis, spin) / (mass * mass));
    let spins = [turned(one.spin, m1), turned(other.spin, m2)];
    let binary = Binary { masses: [m1 / mass, m2 / mass], separation: length(apart) / mass, spins };
    let circular = Binary { separation: binary.separation.max(Binary::NEAREST), ..binary };
    Some((binary, length(orbital) / (mass * mass * circular.separation * circular.tangential_momentum())))
}

/// About when the holes merge.
pub(crate) fn merger_time(holes: &Punctures) -> f64 {
    let tracks = tracks(holes);
    let (mass, separation) = (tracks.mass(), tracks.separation() / tracks.mass());
    let fall = if separation > 0.0 { 1.3 * separation.powf(1.5) + 20.0 } else { 0.0 };
    mass * match nearest_binary(&holes.holes, &holes.masses) {
        // With a tenth less than the circular momentum, an orbit is a plunge.
        Some((binary, share)) if share > 0.9 && separation >= Binary::NEAREST => binary.time_to_merger(),
        _ => fall,
    }
}

/// About how fast the remnant spins.
pub(super) fn remnant_spin(holes: &Punctures) -> f64 {
    let spins = vector::sum(holes.holes.iter().map(|hole| hole.spin));
    let (orbital, mass) = (minus(holes.angular_momentum(), spins), holes.masses.iter().sum::<f64>());
    let products = 0.5 * (mass * mass - holes.masses.iter().map(|m| m * m).sum::<f64>());
    let kept = scaled(orbital, (KEPT * products / length(orbital)).min(1.0));
    (length(vector::sum([spins, kept])) / (mass * mass)).min(0.95)
}

/// The holes while they are apart, while they plunge and when they have merged, and about how long each lasts in a run.
pub(crate) fn phases(holes: &Punctures, duration: f64) -> [(Tracks, f64); 3] {
    let (first, merger) = (tracks(holes), merger_time(holes));
    let [apart, plunged] = [merger - PLUNGE_TIME * first.mass(), merger].map(|time| time.clamp(0.0, duration));
    let phases = [(f64::INFINITY, apart), (0.9 * PLUNGE, plunged - apart), (0.0, duration - plunged)];
    phases.map(|(separation, time)| (first.within(separation * first.mass()), time))
}

/// About how many updates a run of this length takes.
pub(crate) fn updates(design: &Design, holes: &Punctures, duration: f64) -> f64 {
    phases(holes, duration).iter().map(|(tracks, time)| design.demand(tracks).updates * time).sum()
}
