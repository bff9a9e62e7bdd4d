//! Timings of forces.

use device::Device;
use job::Result;
use job::bench::{Benchmark, Measurement, shortest_time};
use job::number::Tolerance;

use crate::gravity::{Bodies, Gravity, Method, Options, Request, percentile};
use crate::models::Shape;

/// Times the whole evaluation, with the tree's build, and measures the 99th percentile of its error.
fn measure(device: &Device, shape: Shape, count: usize, options: Options) -> Result<Measurement> {
    let bodies = Bodies::new(device, &shape.positions(count, 1), &vec![1.0 / count as f64; count], &vec![0.0; count])?;
    let (mut gravity, mut forces) = (Gravity::new(device, options)?, device.zeros(4 * count)?);
    let seconds = shortest_time(device, || gravity.compute(Request::mutual(&bodies), &mut forces))?;
    let error = percentile(&gravity.sample_errors(&bodies, bytemuck::cast_slice(&forces.read()?), 2000)?, 0.99);
    let (work, unit) = match options.method {
        Method::Direct => (count * count, "pairs/s"),
        Method::Tree => (count, "particles/s"),
    };
    Ok(Measurement { seconds, rate: work as f64 / seconds, unit, error: Some(error) })
}

/// The N-body benchmarks.
pub fn benchmarks() -> Vec<Benchmark> {
    let benchmark = |name: String, shape: Shape, count: usize, method: Method, tolerance: f64| {
        let options = Options { method, tolerance: Tolerance::of(tolerance), ..Options::default() };
        Benchmark::new(format!("nbody/{name}"), move |device| measure(device, shape, count, options))
    };
    let tree = |shape: Shape, count: usize, tolerance: f64| {
        benchmark(format!("tree/{}/{count:e}/{tolerance:e}", shape.name()), shape, count, Method::Tree, tolerance)
    };
    let mut all = vec![];
    for (precision, tolerance) in [("f32", 1e-5), ("f64", 1e-12)] {
        let direct = |count: usize| {
            benchmark(format!("direct/{precision}/{count}"), Shape::Plummer, count, Method::Direct, tolerance)
        };
        all.extend([100, 30_000].map(direct));
    }
    all.extend([1000, 100_000].map(|count| tree(Shape::Plummer, count, 1e-3)));
    all.extend(Shape::ALL.map(|shape| tree(shape, 1_000_000, 1e-3)));
    all.extend([4e-2, 5e-3, 2e-4, 1e-6].map(|tolerance| tree(Shape::Plummer, 1_000_000, tolerance)));
    all
}
