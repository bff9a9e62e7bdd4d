//! Small kernels that exercise every feature of the kernel language, so that a fault in a printer or a driver shows
//! here before it shows in a solver. The tests compare them with plain Rust.

pub mod kernels;
mod peaks;

use device::verify::Check;
use device::{Device, Kernel, Result};
use kernel::Definition;
use kernels::Probe;
pub use peaks::Peaks;

include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));

/// The numbers that the kernels work on: between −2 and 2, and of a length that leaves a tail in every vector.
pub fn sample() -> Vec<f64> {
    (1..=2053).map(|i| 4.0 * (f64::from(i) * 0.618_033_988_749_895).fract() - 2.0).collect()
}

/// Launches a kernel on `items` items, and returns its `output` and its `tallies`.
pub fn run(device: &Device, kernel: Definition<Probe>, items: usize, input: &[f64]) -> Result<(Vec<f64>, Vec<i64>)> {
    launch(device, &Kernel::new(&CATALOGUE, kernel), items, input)
}

/// The same for a kernel that has been made already.
pub fn launch(device: &Device, kernel: &Kernel<Probe>, items: usize, input: &[f64]) -> Result<(Vec<f64>, Vec<i64>)> {
    let (mut output, mut tallies) = (device.zeros(5 * input.len())?, device.zeros(8)?);
    let (count, input) = (input.len() as i64, &device.upload(input)?);
    let arguments = Probe { count, input, output: output.writable(), tallies: tallies.writable() };
    device.launch(kernel, items, arguments)?;
    Ok((output.read()?.into(), tallies.read()?.into()))
}

/// A check for each kernel.
pub fn checks() -> Vec<Check> {
    let check = |kernel: fn() -> Definition<Probe>, items: usize, tolerance: f64, input: Vec<f64>| {
        Check::new(format!("language: {}", kernel().name().replace('_', " ")), tolerance, move |device| {
            let (mut results, tallies) = run(device, kernel(), items, &input)?;
            results.extend(tallies.iter().map(|&n| n as f64));
            Ok(results)
        })
    };
    let all = sample().len();
    vec![
        check(kernels::fusion, all, 0.0, sample()),
        check(kernels::functions, all, 0.0, sample()),
        check(kernels::inverse_roots, all, 1e-6, sample()),
        check(kernels::integers, all, 0.0, sample()),
        check(kernels::divergence, all, 0.0, sample()),
        check(kernels::gathers, all, 0.0, sample()),
        check(kernels::atomics, all, 0.0, sample()),
        check(kernels::streaming, all, 0.0, sample()),
        check(kernels::chains::<f32>, 40, 1e-6, sample()),
        check(kernels::chains::<f64>, 40, 0.0, sample()),
        check(kernels::compaction, 1, 0.0, sample()),
        check(kernels::ordered_sums, 3, 0.0, sample()),
        check(kernels::indirection, all, 0.0, sample().iter().map(|x| 500.0 * x.abs()).collect()),
    ]
}
