//! Each kernel against plain Rust, on every device that this machine has.

use device::{Device, Error, InstructionSet, Kernel, Survey};
use kernel::Definition;
use triskele_conformance::kernels::{self, Probe};
use triskele_conformance::{launch, run, sample};

fn devices() -> &'static [Device] {
    static DEVICES: std::sync::LazyLock<Vec<Device>> = std::sync::LazyLock::new(|| Survey::take().devices);
    &DEVICES
}

/// Calls `check(device, index, input, results)` for every item of a map kernel that writes `N` results an item.
fn for_each_item<const N: usize>(kernel: fn() -> Definition<Probe>, check: impl Fn(&Device, i64, f64, [f64; N])) {
    let input = sample();
    for device in devices() {
        let (output, _) = run(device, kernel(), input.len(), &input).unwrap();
        for (i, (&x, &results)) in (0..).zip(input.iter().zip(output.as_chunks::<N>().0)) {
            check(device, i, x, results);
        }
        assert!(output[N * input.len()..].iter().all(|&x| x == 0.0), "{} wrote past the last item", device.name());
    }
}

fn ulps(a: f64, b: f64) -> u64 {
    a.to_bits().abs_diff(b.to_bits())
}

#[test]
fn written_products_fuse_and_rounded_ones_do_not() {
    for_each_item(kernels::fusion, |device, _, x, results| {
        let fma = |a: f64, b: f64, c: f64| if device.fuses() { a.mul_add(b, c) } else { a * b + c };
        let (y, z) = (x.abs().sqrt(), 1.0 / (3.0 + x.floor()));
        assert_eq!(results, [fma(x, y, z), fma(-x, y, z), fma(x, y, -z), x * y + z, x.min(y).max(-z)]);
    });
}

#[test]
fn elementary_functions_are_within_their_stated_errors() {
    for_each_item(kernels::functions, |device, _, x, [exp, ln, powf, sin, cos]| {
        assert!(ulps(powf, x.abs().powf(x)) <= 4, "a power of {x} on {}", device.name());
        let exact = (4e5 * x).sin_cos();
        assert!((sin - exact.0).abs().max((cos - exact.1).abs()) < 3e-16, "sines of {x} on {}", device.name());
        assert!(ulps(exp, (300.0 * x).exp()) <= 1, "exp of 300 × {x} on {}", device.name());
        let power = kernel::Value::<f64>::from(x.abs()).powi(9).constant().unwrap();
        assert!(ulps(ln, power.ln()) <= 2, "ln of {power} on {}", device.name());
    });
}

#[test]
fn inverse_roots_are_within_four_ulps() {
    for_each_item(kernels::inverse_roots, |device, _, x, [single, double]| {
        let exact = f64::from(x.abs() as f32).sqrt().recip() as f32;
        assert!((single as f32).to_bits().abs_diff(exact.to_bits()) <= 4, "{x} on {}", device.name());
        assert!(ulps(double, x.abs().sqrt().recip()) <= 4, "{x} on {}", device.name());
    });
}

#[test]
fn integers_wrap_and_shift_as_in_rust() {
    for_each_item(kernels::integers, |_, i, x, results| {
        let hash = (x.to_bits() as i64 ^ (i << 7)).wrapping_mul(0x2545_f491_4f6c_dd1d);
        let quotient = (hash >> 12).checked_div(i % 5).unwrap_or(0);
        let expected = [hash >> 40, hash % 1000, quotient, (i | 1) << (i & 15), (hash as i32).count_ones().into()];
        assert_eq!(results, expected.map(|n| n as f64));
    });
}

#[test]
fn lanes_leave_a_loop_one_by_one() {
    for_each_item(kernels::divergence, |_, i, _, [steps]| {
        let next = |&n: &i64| (n > 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        let expected = if i % 3 == 0 { 0 } else { std::iter::successors(Some(i + 1), next).count() - 1 };
        assert_eq!(steps, expected as f64);
    });
}

#[test]
fn gathers_scatters_and_private_arrays_reach_the_right_elements() {
    let input = sample();
    for_each_item(kernels::gathers, |_, place, _, [result]| {
        let i = input.len() - 1 - place as usize;
        let sum = input[i * 37 % (input.len() - 20)..][..i % 21].iter().rev().fold(0.0, |sum, x| sum + x);
        assert_eq!(result, sum - input[i * i % input.len()]);
    });
}

#[test]
fn atomics_lose_no_term() {
    let input = sample();
    let mut expected = vec![0; 8];
    (0..).zip(&input).filter(|(_, x)| **x > 0.0).for_each(|(i, x)| expected[(4.0 * x) as usize] += i);
    for device in devices() {
        assert_eq!(run(device, kernels::atomics(), input.len(), &input).unwrap().1, expected);
    }
}

#[test]
fn compaction_keeps_the_order() {
    let expected: Vec<f64> = sample().into_iter().filter(|&x| x > 0.0).collect();
    for device in devices() {
        let (output, tallies) = run(device, kernels::compaction(), 1, &sample()).unwrap();
        assert_eq!(output[..tallies[0] as usize], expected);
    }
}

#[test]
fn chunk_sums_add_every_item_once() {
    let input: Vec<f64> = (1..=2053).map(f64::from).collect();
    let expected: Vec<f64> =
        input.chunks(1024).flat_map(|chunk| [chunk.iter().sum(), chunk.iter().map(|x| x * x).sum()]).collect();
    for device in devices() {
        assert_eq!(run(device, kernels::ordered_sums(), 3, &input).unwrap().0[..6], expected);
    }
}

#[test]
fn an_access_out_of_bounds_is_an_error_that_names_the_array() {
    // Devices of its own, since a GPU reports a fault to whoever reads next.
    for device in Survey::take().devices {
        for (items, input) in [(3, [0.0, 3.0, 1.0]), (3, [0.0, -1.0, 1.0]), (4, [0.0, 1.0, 2.0])] {
            let result = run(&device, kernels::indirection(), items, &input);
            assert!(matches!(result, Err(Error::OutOfBounds { array, .. }) if array == "input"), "{}", device.name());
        }
        assert_eq!(run(&device, kernels::indirection(), 3, &[2.0, 0.0, 1.0]).unwrap().0[..3], [1.0, 2.0, 0.0]);
    }
}

#[test]
fn the_interpreter_gives_the_bits_of_printed_code() {
    use kernels::{atomics, divergence, functions, fusion, gathers, integers};
    let input = sample();
    for device in InstructionSet::available().into_iter().filter_map(Device::cpu_with) {
        for kernel in [fusion, functions, integers, divergence, gathers, atomics] {
            let interpreted = launch(&device, &Kernel::interpreted(kernel()), input.len(), &input).unwrap();
            assert!(interpreted == run(&device, kernel(), input.len(), &input).unwrap(), "{}", kernel().name());
        }
        let result = launch(&device, &Kernel::interpreted(kernels::indirection()), 3, &[0.0, -1.0, 1.0]);
        assert!(matches!(result, Err(Error::OutOfBounds { array, .. }) if array == "input"));
    }
}
