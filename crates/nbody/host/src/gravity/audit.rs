//! Measuring the error of forces, and explaining forces that are not finite.

use device::Buffer;
use job::number::Tolerance;
use job::{Error, Result};

use super::{Bodies, Force, Gravity, Method, Options, Request, Targets};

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
pub(super) fn sample(total: usize, count: usize) -> Vec<u32> {
    let (count, mut random) = (count.min(total), job::random::Stream::new(0, 0));
    let pick = |n: usize| {
        let (start, end) = (n * total / count, (n + 1) * total / count);
        (start + (random.uniform() * (end - start) as f64) as usize) as u32
    };
    (0..count).map(pick).collect()
}

impl Gravity {
    /// The relative errors of `forces` at up to `count` random particles, against direct summation in `f64`.
    pub fn sample_errors(&self, bodies: &Bodies, forces: &[Force], count: usize) -> Result<Vec<f64>> {
        let indices = &sample(bodies.len(), count);
        let options = Options { method: Method::Direct, tolerance: Tolerance::of(1e-13), ..self.options };
        let mut exact = self.device.zeros(4 * bodies.len())?;
        let request = Request { targets: Targets::Active(indices), ..Request::mutual(bodies) };
        Self::new(&self.device, options)?.compute(request, &mut exact)?;
        let exact = exact.read()?;
        let exact: &[Force] = bytemuck::cast_slice(&exact);
        Ok(relative_errors(indices.iter().map(|&i| (forces[i as usize], exact[i as usize]))))
    }
}

/// Why some force is infinite or NaN even in `f64`.
pub(super) fn explain_infinity(request: Request, forces: &Buffer<f64>) -> Result<Error> {
    let (forces, targets, sources) =
        (forces.read()?, request.target_bodies().records.read()?, request.sources.records.read()?);
    let target = forces.iter().position(|x| !x.is_finite()).unwrap_or(0) / 4;
    let place = [0, 1, 2].map(|k| targets[4 * target + k] - request.shift[k]);
    let is_self = |source: usize| source == target && request.targets_are_sources();
    let mut sources = sources.as_chunks::<4>().0.iter().enumerate();
    Ok(match sources.find(|&(source, record)| record[..3] == place && record[3] > 0.0 && !is_self(source)) {
        Some((source, _)) => {
            Error::input(format!("particles {target} and {source} are both at {place:?}, with no softening"))
                .fix("give them a softening length above 0")
        }
        None => Error::input(format!("the force on particle {target} is too large for 64-bit numbers"))
            .fix("use a softening length above 0, or units in which the numbers are nearer to 1"),
    })
}
