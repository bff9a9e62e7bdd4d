//! The origin and the units in which the kernels of isolated systems work.

use job::Result;

use crate::gravity::Request;

/// Units are powers of two, so that changing to them rounds nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    /// The sources' mean position.
    pub centre: [f64; 3],
    /// No less than any distance along an axis, or any reach of softening.
    pub length: f64,
    /// No less than the sources' mass.
    pub mass: f64,
}

/// The least power of two that is no smaller, and 1 for 0.
pub(in crate::gravity) fn power_of_two_above(x: f64) -> f64 {
    if x > 0.0 { 2.0_f64.powi(x.log2().ceil() as i32) } else { 1.0 }
}

impl Frame {
    /// The frame of a request whose softening reaches this many times ε.
    pub fn new(request: Request, reach: f64) -> Result<Self> {
        let (sources, targets) = (request.sources, request.target_bodies());
        let own = sources.span()?;
        let all = if request.targets_are_sources() { own } else { own.join(targets.span()?) };
        let softening = sources.largest_softening.max(targets.largest_softening);
        Ok(Self {
            centre: own.sum.map(|sum| sum / sources.total as f64),
            length: power_of_two_above(all.extent().max(reach * softening)),
            mass: power_of_two_above(sources.total_mass),
        })
    }
}
