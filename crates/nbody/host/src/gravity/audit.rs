//! Measuring the error of forces, and explaining forces that are not finite.

use std::collections::HashMap;

use cluster::Cluster;
use job::{Error, Observer, Result};
use serde::{Deserialize, Serialize};

use super::{Force, Forces, Gravity, Method, Options, Request, Targets, exact};
use crate::ranks::Together;

/// |a − a_exact| / |a_exact| for each pair of forces.
pub fn relative_errors(pairs: impl IntoIterator<Item = (Force, Force)>) -> Vec<f64> {
    let size = |[x, y, z]: [f64; 3]| x.hypot(y).hypot(z);
    let error = |(found, exact): (Force, Force)| {
        let difference = size([0, 1, 2].map(|k| found.acceleration[k] - exact.acceleration[k]));
        if difference == 0.0 { 0.0 } else { difference / size(exact.acceleration) }
    };
    pairs.into_iter().map(error).collect()
}

/// The smallest of `values` that this `share` of them does not exceed, and 0 if there are none.
pub fn percentile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(((share * sorted.len() as f64).ceil() as usize).max(1) - 1).copied().unwrap_or(0.0)
}

/// Up to `count` indices below `total`: a random one from each of that many equal stretches.
pub fn sample(total: usize, count: usize) -> Vec<u32> {
    let (count, mut random) = (count.min(total), job::random::Stream::new(0, 0));
    let pick = |n: usize| {
        let (start, end) = (n * total / count, (n + 1) * total / count);
        (start + (random.uniform() * (end - start) as f64) as usize) as u32
    };
    (0..count).map(pick).collect()
}

/// This rank's part of a sample of up to `count` among the items of all ranks. It has `own` of them.
pub(crate) fn sample_part(cluster: &Cluster, own: usize, count: usize) -> Vec<u32> {
    let (places, total) = cluster.in_a_row(own);
    let before = |place: usize| place * count.min(total) / total.max(1);
    sample(own, before(places.end) - before(places.start))
}

/// The median and the 99th percentile of the relative force error in a sample.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ForceError {
    median: f64,
    p99: f64,
    sample: usize,
}

impl ForceError {
    /// The summary of some errors. The user is told if they miss the tolerance by more than a small sample explains.
    pub fn report(errors: &[f64], options: &Options, observer: &dyn Observer) -> Self {
        let (median, p99) = (percentile(errors, 0.5), percentile(errors, 0.99));
        if percentile(errors, 0.97) > options.tolerance.get() && options.opening_angle.is_none() {
            let cause = if options.method == Method::Pm {
                "a mesh alone smooths them"
            } else {
                "they may all but cancel, as on a lattice"
            };
            observer.note(&format!("one force in a hundred is off by {p99:.1e} of its size or more: {cause}"));
        }
        Self { median, p99, sample: errors.len() }
    }
}

impl Gravity {
    /// The force on each target in the order that they are named, by direct summation in `f64` or by Ewald's sum.
    pub fn exact(&self, request: Request) -> Result<Vec<Force>> {
        let mut forces = exact::forces(&self.device, &self.options, request)?;
        if !self.externals.list.is_empty() {
            let mut external = Forces::zeros(&self.device, forces.len(), true)?;
            let add = |request: Request, external: &mut Forces| self.externals.add_to(&self.device, request, external);
            match request.targets {
                Targets::Active(indices) => {
                    add(Request::mutual(&request.sources.subset(&self.device, indices)?), &mut external)?
                }
                _ => add(request, &mut external)?,
            }
            forces.iter_mut().zip(external.read()?).for_each(|(force, more)| *force = force.plus(1.0, more));
        }
        Ok(forces)
    }

    /// The relative errors of the forces on up to `count` random targets. The forces are the sum of `parts`.
    pub fn sample_errors(&self, request: Request, parts: &[&Forces], count: usize) -> Result<Vec<f64>> {
        let cluster = &request.sources.cluster;
        let indices = sample_part(cluster, request.target_bodies().len(), count);
        let exact = match request.targets {
            Targets::Points(points) => {
                self.exact(Request { targets: Targets::Points(&points.subset(&self.device, &indices)?), ..request })?
            }
            _ => self.exact(Request { targets: Targets::Active(&indices), ..request })?,
        };
        let mut found = vec![Force::default(); indices.len()];
        for part in parts {
            let part = part.pick(indices.iter().map(|&i| i as usize))?;
            found.iter_mut().zip(part).for_each(|(sum, term)| *sum = sum.plus(1.0, term));
        }
        Ok(cluster.gather_lists(&relative_errors(found.into_iter().zip(exact))).concat())
    }
}

/// A target and a source of this rank that are at one place with no softening, and that place.
fn coincidence(request: Request, options: &Options) -> Result<Option<(usize, usize, [f64; 3])>> {
    let (sources, targets) = (request.sources, request.target_bodies());
    let place = |x: [f64; 3]| x.map(|x| options.box_size.map_or(x, |side| x.rem_euclid(side.get())) + 0.0);
    let (masses, softening, mut taken) = (sources.masses()?, sources.softening()?, HashMap::<_, Vec<usize>>::new());
    for (source, &x) in sources.positions()?.iter().enumerate() {
        if masses.at(source) > 0.0 && softening.at(source) == 0.0 {
            taken.entry(place(x).map(f64::to_bits)).or_default().push(source);
        }
    }
    let softening = targets.softening()?;
    for (target, &x) in targets.positions()?.iter().enumerate().filter(|&(target, _)| softening.at(target) == 0.0) {
        let mut there = taken.get(&place(x).map(f64::to_bits)).into_iter().flatten();
        if let Some(source) = there.find(|&&source| source != target || !request.targets_are_sources()) {
            return Ok(Some((target, *source, place(x))));
        }
    }
    Ok(None)
}

/// Why some force is not finite.
pub(super) fn explain_infinity(request: Request, options: &Options) -> Result<Error> {
    let cluster = &request.sources.cluster;
    if let Some((target, source, place)) = cluster.gather(coincidence(request, options)?).into_iter().flatten().next() {
        // A rank's indices would tell the user nothing.
        let which =
            if cluster.size() == 1 { format!("particles {target} and {source}") } else { "two particles".into() };
        let message = format!("{which} are both at {place:?}, with no softening");
        return Ok(Error::input(message).fix("give them a softening length above 0"));
    }
    Ok(if options.method.has_mesh() {
        Error::input(
            "two particles with no softening are nearer than a mesh method resolves, which is 2e-10 of its box",
        )
        .fix("use a softening length above 0, or a method without a mesh")
    } else {
        Error::input("a force is too large for 64-bit numbers")
            .fix("use a softening length above 0, or units in which the numbers are nearer to 1")
    })
}
