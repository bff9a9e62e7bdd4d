//! What is true of a whole buffer: its extremes, its histogram, and which of its words pass a test.

use device::{Buffer, Device, Kernel, Result};
use kernel::group::{LANES, ballot, lane, once};
use kernel::{Definition, Index, Input, Output, Program, Value, Variable, arguments, for_range, item, when};

/// The numbers that a lane goes through, where there are enough to keep a GPU busy.
const EACH: usize = 128;

/// The most bins of a histogram.
const BINS: usize = 64;

arguments! {
    /// Each of the `lanes` items makes a record of the least, the greatest and the sum.
    pub struct Fold {
        count: Value<i64>,
        lanes: Value<i64>,
        /// 1 if `numbers` holds such records, and 0 if it holds single numbers.
        is_folded: Value<i64>,
        numbers: Input<f64>,
        folded: Output<f64>,
    }

    /// Words of which only the bits in `mask` count.
    pub struct Masked {
        count: Value<i64>,
        mask: Value<i32>,
        words: Input<i32>,
    }

    /// Each of the `lanes` items counts its own words, and adds to `counts`.
    pub struct Tally {
        words: Masked,
        lanes: Value<i64>,
        bins: Value<i64>,
        counts: Output<i32>,
    }

    /// Each group tests one word a lane.
    pub struct Test {
        words: Masked,
        least: Value<i32>,
        marks: Output<i32>,
    }
}

/// Visits this item's share of `count` places. Neighbouring items have neighbouring places.
fn for_own(count: Index, lanes: Index, visit: impl FnOnce(Index)) {
    for_range(0.into()..(count - item(0) + lanes - 1) / lanes, |turn| visit(item(0) + turn * lanes));
}

fn fold() -> Definition<Fold> {
    Definition::map("reduce_fold", |Fold { count, lanes, is_folded, numbers, folded }| {
        let [least, most, sum] = [f64::MAX, f64::MIN, 0.0].map(Variable::<f64>::new);
        for_own(count, lanes, |place| {
            let [low, high, part] = [0, 1, 2].map(|k| numbers.get(place + is_folded * (2 * place + k)));
            least.set(least.get().min(low));
            most.set(most.get().max(high));
            sum.increase(part);
        });
        folded.set_record(item(0), &[least, most, sum].map(Variable::get));
    })
}

fn tally() -> Definition<Tally> {
    Definition::map("reduce_tally", |Tally { words: Masked { count, mask, words }, lanes, bins, counts }| {
        let own = Output::<i32>::private(BINS);
        for_range(0.into()..bins, |bin| own.set(bin, Value::zero()));
        for_own(count, lanes, |place| {
            let bin = (words.get(place) & mask).cast::<i64>().min(bins - 1);
            own.set(bin, own.get(bin) + 1);
        });
        for_range(0.into()..bins, |bin| when(own.get(bin).gt(0), || _ = counts.atomic_add(bin, own.get(bin))));
    })
}

fn test() -> Definition<Test> {
    Definition::group("reduce_test", |Test { words: Masked { count, mask, words }, least, marks }| {
        let place = item(0) * LANES as i64 + lane();
        let passed = ballot(place.lt(count) & (words.get(place.min(count - 1)) & mask).ge(least));
        once(|| marks.set(item(0), passed));
    })
}

pub(crate) fn programs() -> Vec<Program> {
    vec![fold().record(), tally().record(), test().record()]
}

/// The least, the greatest and the sum in each column of records of `N` numbers. A NaN shows in the sum alone.
pub fn extremes<const N: usize>(device: &Device, records: &Buffer<f64>) -> Result<[[f64; 3]; N]> {
    let mut columns = [[f64::INFINITY, f64::NEG_INFINITY, 0.0]; N];
    let mut join = |n: usize, [low, high, part]: [f64; 3]| {
        let [least, most, sum] = columns[n % N];
        columns[n % N] = [least.min(low), most.max(high), sum + part];
    };
    if device.is_cpu() || records.len() <= N * LANES {
        records.read()?.iter().enumerate().for_each(|(n, &number)| join(n, [number; 3]));
        return Ok(columns);
    }
    let (kernel, mut count, mut last) = (Kernel::for_gpu(fold()), records.len(), None);
    while count > N * LANES {
        // With a multiple of N lanes, each stays in one column.
        let lanes = count.div_ceil(EACH).next_multiple_of(N);
        let (mut folded, is_folded, numbers) =
            (device.zeros(3 * lanes)?, last.is_some().into(), last.as_ref().unwrap_or(records));
        let arguments =
            Fold { count: count as i64, lanes: lanes as i64, is_folded, numbers, folded: folded.writable() };
        device.launch(&kernel, lanes, arguments)?;
        (count, last) = (lanes, Some(folded));
    }
    last.expect("there was a pass").read()?.as_chunks().0.iter().enumerate().for_each(|(n, &record)| join(n, record));
    Ok(columns)
}

/// How many of the words have each value of `word & mask`, for up to 64 values. The last bin takes all larger ones too.
pub fn histogram<const N: usize>(device: &Device, words: &Buffer<i32>, mask: u16) -> Result<[usize; N]> {
    const { assert!(0 < N && N <= BINS) };
    if device.is_cpu() {
        // Neighbours are often alike, and counting them in turns keeps the additions independent.
        let mut counts = [[0; 4]; N];
        for (n, &word) in words.read()?.iter().enumerate() {
            counts[usize::from(word as u16 & mask).min(N - 1)][n % 4] += 1;
        }
        return Ok(counts.map(|turns| turns.iter().sum()));
    }
    let (lanes, mut counts) = (words.len().div_ceil(EACH), device.zeros(N)?);
    let words = Masked { count: words.len() as i64, mask: mask.into(), words };
    let arguments = Tally { words, lanes: lanes as i64, bins: N as i64, counts: counts.writable() };
    device.launch(&Kernel::for_gpu(tally()), lanes, arguments)?;
    let counts = counts.read()?;
    Ok(std::array::from_fn(|bin| counts[bin] as usize))
}

/// The indices of the words in which `word & mask` is `least` or more. A GPU sends one bit for each word.
pub fn select(device: &Device, words: &Buffer<i32>, mask: u16, least: u16) -> Result<Vec<u32>> {
    if device.is_cpu() {
        return Ok((0..)
            .zip(words.read()?.iter())
            .filter(|&(_, &word)| word as u16 & mask >= least)
            .map(|(n, _)| n)
            .collect());
    }
    let mut marks = device.zeros(words.len().div_ceil(LANES))?;
    let (groups, words) = (marks.len(), Masked { count: words.len() as i64, mask: mask.into(), words });
    device.launch(&Kernel::for_gpu(test()), groups, Test { words, least: least.into(), marks: marks.writable() })?;
    let set_bits = |(group, &marks): (u32, &i32)| {
        let rests = std::iter::successors(Some(marks as u32), |&rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| group * LANES as u32 + rest.trailing_zeros())
    };
    Ok((0..).zip(marks.read()?.iter()).flat_map(set_bits).collect())
}
