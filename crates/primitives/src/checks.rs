//! Computations that between them run every kernel. On the CPU they are plain Rust, which makes them independent.

use device::Device;
use device::verify::{Check, Result};

use crate::{extremes, group_by, histogram, pick, put, running_sums, select, sort};

/// Lengths around those of a lane's and a group's share, and one that takes several rounds.
const COUNTS: [usize; 8] = [0, 1, 2, 33, 64, 65, 257, 4500];

/// Numbers from −8 to 119, in no order and with many repeats.
fn scrambled(count: usize) -> Vec<i32> {
    (1..=count as u32).map(|n| (n.wrapping_mul(n).wrapping_mul(0x9e37_79b9) >> 25) as i32 - 8).collect()
}

fn reals<T: Copy + Into<f64>>(numbers: &[T]) -> Vec<f64> {
    numbers.iter().map(|&number| number.into()).collect()
}

/// Makes some lists of results from some numbers.
type Computation = fn(&Device, &[i32]) -> Result<Vec<Vec<f64>>>;

fn check(name: &str, compute: Computation) -> Check {
    Check::new(format!("primitives: {name}"), 0.0, move |device| {
        COUNTS.iter().try_fold(vec![], |all, &count| Ok([all, compute(device, &scrambled(count))?.concat()].concat()))
    })
}

/// The checks of the primitives.
pub fn checks() -> Vec<Check> {
    vec![
        check("running sums", |device, numbers| {
            Ok(vec![reals(&running_sums(device, &device.upload(numbers)?)?.read()?)])
        }),
        check("sorts", |device, numbers| {
            let (keys, order) = sort(device, device.upload(&reals(&scrambled(2 * numbers.len())))?, numbers.len())?;
            let mut grouped = device.zeros(numbers.len())?;
            let starts = group_by(device, &device.upload(numbers)?, [numbers.len(), 100], &mut grouped)?;
            Ok(vec![keys.read()?.into(), reals(&order.read()?), reals(&grouped.read()?), reals(&starts.read()?)])
        }),
        check("records", |device, numbers| {
            let indices: Vec<u32> = (0..numbers.len() as u32 / 3).rev().step_by(5).collect();
            let (mut words, mut wide) = (device.upload(numbers)?, device.upload(&reals(numbers))?);
            let (few, few_wide) = (pick(device, &words, 2, &indices)?, pick(device, &wide, 3, &indices)?);
            put(device, &mut words, 1, &indices, &few)?;
            put(device, &mut wide, 2, &indices, &few_wide)?;
            Ok(vec![reals(&few.read()?), few_wide.read()?.into(), reals(&words.read()?), wide.read()?.into()])
        }),
        check("reductions", |device, numbers| {
            let (words, wide) = (device.upload(numbers)?, device.upload(&reals(&scrambled(3 * numbers.len() + 3)))?);
            let counts = histogram::<20>(device, &words, 31)?.map(|count| count as f64);
            Ok(vec![extremes::<3>(device, &wide)?.concat(), counts.into(), reals(&select(device, &words, 31, 25)?)])
        }),
    ]
}
