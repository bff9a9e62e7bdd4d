//! Running sums. A GPU adds up short stretches, scans their totals in the same way, and then fills the stretches in.

use device::{Buffer, Device, Kernel, Result};
use kernel::{Definition, Index, Input, Output, Program, Value, Variable, arguments, for_range, item};

/// The numbers that one lane goes through.
const STRETCH: usize = 64;

arguments! {
    /// Each item is a stretch of `count` numbers.
    pub struct Totals {
        count: Value<i64>,
        numbers: Input<i32>,
        totals: Output<i32>,
    }

    /// The same, with the sum of all before each stretch.
    pub struct Fill {
        count: Value<i64>,
        numbers: Input<i32>,
        before: Input<i32>,
        sums: Output<i32>,
    }
}

fn stretch(count: Index) -> std::ops::Range<Index> {
    let first = item(0) * STRETCH as i64;
    first..count.min(first + STRETCH as i64)
}

fn totals() -> Definition<Totals> {
    Definition::map("scan_totals", |Totals { count, numbers, totals }| {
        let sum = Variable::zero();
        for_range(stretch(count), |n| sum.increase(numbers.get(n)));
        totals.set(item(0), sum.get());
    })
}

fn fill() -> Definition<Fill> {
    Definition::map("scan_fill", |Fill { count, numbers, before, sums }| {
        let sum = Variable::new(before.get(item(0)));
        for_range(stretch(count), |n| {
            sums.set(n, sum.get());
            sum.increase(numbers.get(n));
        });
    })
}

pub(crate) fn programs() -> Vec<Program> {
    vec![totals().record(), fill().record()]
}

/// For each number, the sum of those before it. Sums wrap around.
pub fn running_sums(device: &Device, numbers: &Buffer<i32>) -> Result<Buffer<i32>> {
    if device.is_cpu() {
        let add = |sum: &mut i32, &number: &i32| Some(std::mem::replace(sum, sum.wrapping_add(number)));
        return device.upload(&numbers.read()?.iter().scan(0, add).collect::<Vec<_>>());
    }
    let (count, stretches) = (numbers.len() as i64, numbers.len().div_ceil(STRETCH));
    let (mut before, mut sums) = (device.zeros(stretches)?, device.zeros(numbers.len())?);
    if stretches > 1 {
        device.launch(&Kernel::for_gpu(totals()), stretches, Totals { count, numbers, totals: before.writable() })?;
        before = running_sums(device, &before)?;
    }
    device.launch(
        &Kernel::for_gpu(fill()),
        stretches,
        Fill { count, numbers, before: &before, sums: sums.writable() },
    )?;
    Ok(sums)
}
