//! Stable sorts. A GPU merges runs of twice the length in each pass. A lane finds by bisection where its few results
//! start in the two runs (Green, McColl and Bader's merge path), so no lane waits for another.

use std::ops::Range;

use device::{Buffer, Device, Kernel, Result};
use kernel::{
    Definition, Index, Input, Mask, Output, Program, Value, Variable, arguments, for_range, item, repeat_while,
};

/// The most results of one lane in one pass.
const EACH: usize = 8;

/// In a kernel, the first index of `range` for which `is_before` fails. It must hold for all before that, and no other.
pub fn partition_point(range: Range<Index>, is_before: impl FnOnce(Index) -> Mask) -> Index {
    let (low, high) = (Variable::new(range.start), Variable::new(range.end));
    let halve = || {
        let middle = (low.get() + high.get()) >> 1;
        let is_before = is_before(middle);
        low.set(is_before.select(middle + 1, low.get()));
        high.set(is_before.select(high.get(), middle));
    };
    repeat_while(|| low.get().lt(high.get()), halve);
    low.get()
}

arguments! {
    /// Lists of `count` keys, one for each item along axis 1, in sorted runs of the length `run`.
    pub struct Merge {
        count: Value<i64>,
        run: Value<i64>,
        /// The results of each item along axis 0.
        each: Value<i64>,
        keys: Input<f64>,
        /// Where each key was at first. It is not read for runs of 1.
        order: Input<i32>,
        new_keys: Output<f64>,
        new_order: Output<i32>,
    }

    /// Each item is a key.
    pub struct Widen {
        distinct: Value<i32>,
        keys: Input<i32>,
        wide: Output<f64>,
    }

    /// Each item is a value that keys may have.
    pub struct Starts {
        count: Value<i64>,
        sorted: Input<f64>,
        starts: Output<i32>,
    }
}

fn merge() -> Definition<Merge> {
    Definition::map("sort_merge", |Merge { count, run, each, keys, order, new_keys, new_order }| {
        let (list, first) = (item(1) * count, item(0) * each);
        let key = |place: Index| keys.get(list + place.min(count - 1));
        // Runs have a power of two as their length.
        let start = first & (0 - 2 * run);
        let (middle, end) = (count.min(start + run), count.min(start + 2 * run));
        let partner = |left: Index| middle + first - left;
        let range = start.max(first - (end - middle))..first.min(middle);
        let left = partition_point(range, |left| key(left).le(key(partner(left) - 1)));
        let (left, right) = (Variable::new(left), Variable::new(partner(left)));
        for_range(first..end.min(first + each), |place| {
            let (one, other) = (left.get(), right.get());
            let is_left = one.lt(middle) & (other.ge(end) | key(one).le(key(other)));
            let taken = is_left.select(one, other);
            new_keys.set(list + place, key(taken));
            new_order.set(list + place, run.equals(1).select(taken.cast(), order.get(list + taken)));
            left.set(is_left.select(one + 1, one));
            right.set(is_left.select(other, other + 1));
        });
    })
}

fn widen() -> Definition<Widen> {
    Definition::map("sort_widen", |Widen { distinct, keys, wide }| {
        let key = keys.get(item(0));
        wide.set(item(0), key.lt(0).select(distinct, key.min(distinct)).cast());
    })
}

fn starts() -> Definition<Starts> {
    Definition::map("sort_starts", |Starts { count, sorted, starts }| {
        starts
            .set(item(0), partition_point(0.into()..count, |place| sorted.get(place).lt(item(0).cast::<f64>())).cast());
    })
}

pub(crate) fn programs() -> Vec<Program> {
    vec![merge().record(), widen().record(), starts().record()]
}

/// Sorts each of the lists of `count` keys that follow each other in `keys`. None may be NaN. Returns them with the
/// place that each key had in its list.
pub fn sort(device: &Device, mut keys: Buffer<f64>, count: usize) -> Result<(Buffer<f64>, Buffer<i32>)> {
    if device.is_cpu() {
        let mut pairs: Vec<(f64, i32)> = keys.read()?.iter().copied().zip((0..count as i32).cycle()).collect();
        pairs.chunks_mut(count.max(1)).for_each(|list| list.sort_by(|a, b| (a.0 + 0.0).total_cmp(&(b.0 + 0.0))));
        let (keys, order): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        return Ok((device.upload(&keys)?, device.upload(&order)?));
    }
    let (kernel, len) = (Kernel::for_gpu(merge()), keys.len());
    let (mut order, mut new_keys, mut new_order) = (device.zeros(len)?, device.zeros(len)?, device.zeros(len)?);
    for run in (0..).map(|pass| 1 << pass).take_while(|&run| run < count) {
        let each = EACH.min(2 * run);
        let arguments = Merge {
            count: count as i64,
            run: run as i64,
            each: each as i64,
            keys: &keys,
            order: &order,
            new_keys: new_keys.writable(),
            new_order: new_order.writable(),
        };
        device.launch(&kernel, [count.div_ceil(each), len / count], arguments)?;
        (keys, order, new_keys, new_order) = (new_keys, new_order, keys, order);
    }
    Ok((keys, order))
}

/// Makes `order` start with the indices of the first `count` keys, key by key. Returns where each of the `distinct`
/// keys starts there, and where the last ends. Negative and larger keys come after all others.
pub fn group_by(
    device: &Device,
    keys: &Buffer<i32>,
    [count, distinct]: [usize; 2],
    order: &mut Buffer<i32>,
) -> Result<Buffer<i32>> {
    if device.is_cpu() {
        let (mut starts, keys) = (vec![0; distinct + 1], keys.read_range(0..count)?);
        let keys = keys.iter().map(|&key| (key as usize).min(distinct));
        keys.clone().for_each(|key| starts[key] += 1);
        (1..=distinct).for_each(|key| starts[key] += starts[key - 1]);
        order.fill(count, |order| {
            for (index, key) in keys.enumerate().rev() {
                starts[key] -= 1;
                order[starts[key] as usize] = index as i32;
            }
        })?;
        return device.upload(&starts);
    }
    let (mut wide, mut found) = (device.zeros(count)?, device.zeros(distinct + 1)?);
    device.launch(
        &Kernel::for_gpu(widen()),
        count,
        Widen { distinct: distinct as i32, keys, wide: wide.writable() },
    )?;
    let sorted;
    (sorted, *order) = sort(device, wide, count)?;
    let arguments = Starts { count: count as i64, sorted: &sorted, starts: found.writable() };
    device.launch(&Kernel::for_gpu(starts()), distinct + 1, arguments).map(|()| found)
}
