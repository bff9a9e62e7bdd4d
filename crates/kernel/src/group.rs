//! What the 32 lanes of a group kernel do together.
//!
//! All lanes must reach these operations together. They may stand in loops whose bounds the lanes share, but in no
//! branch.

use crate::control::{Variable, for_step, item, when};
use crate::memory::Output;
use crate::program::{Kind, Op, Operand, Role, Statement, Type};
use crate::recorder::{self, Recorder};
use crate::value::{Element, Index, Mask, Number, Value};

/// The lanes in a group, on every device.
pub const LANES: usize = 32;

fn in_group<R>(action: impl FnOnce(&mut Recorder) -> R) -> R {
    recorder::with(|recorder| {
        assert!(recorder.program.kind == Kind::Group, "{} is not a group kernel", recorder.program.name);
        action(recorder)
    })
}

/// This lane's number, from 0 to 31.
pub fn lane() -> Index {
    Value::new(in_group(|recorder| recorder.pure(Op::Lane, Type::I64)))
}

/// An array of `len` elements that the group shares. Its first contents are unspecified.
pub fn scratch<T: Element>(len: usize) -> Output<T> {
    in_group(|_| ());
    Output::declare_as("scratch", Role::Scratch(len))
}

/// Makes what each lane has written visible to the others.
pub fn barrier() {
    in_group(|recorder| recorder.push(Statement::Barrier));
}

/// The mask as an integer, with bit `n` for lane `n`.
pub fn ballot(mask: Mask) -> Value<i32> {
    Value::new(Operand::Node(in_group(|recorder| recorder.fresh(Op::Ballot(mask.0), Type::I32))))
}

/// Whether the mask holds in some lane.
pub fn any(mask: Mask) -> Mask {
    !ballot(mask).equals(0)
}

/// Writes the values of the lanes named in `ballot` side by side from `array[start]` on, in lane order. All lanes give
/// the same `start`. The array needs room for 32 values there, and the unused places are left unspecified.
pub fn compact<T: Element>(array: Output<T>, start: Index, value: Value<T>, ballot: Value<i32>) {
    let at = array.run(start, LANES).access([0]);
    in_group(|recorder| recorder.push(Statement::Compact { at, value: value.0, ballot: ballot.0 }));
}

/// Adds each of `terms` over the lanes, in a fixed order, and hands total number `k` to one lane as `take(k, total)`.
pub fn sums<T: Number>(terms: &[Value<T>], take: impl FnOnce(Index, Value<T>)) {
    // An odd row length keeps a GPU's lanes on different banks.
    const ROW: i64 = LANES as i64 + 1;
    let count = terms.len() as i64;
    let table = scratch::<T>(terms.len() * ROW as usize);
    let column = table.window(lane(), [(ROW.into(), 0..=count - 1)]);
    (0..).zip(terms).for_each(|(k, &term)| column.set([k], term));
    barrier();
    for_step(lane()..count.into(), LANES, |k| {
        let row = table.run(k * ROW, LANES);
        let mut partial: Vec<Value<T>> = (0..LANES as i64).map(|lane| row.get([lane])).collect();
        while partial.len() > 1 {
            partial = partial.chunks(2).map(|pair| pair[0] + pair[1]).collect();
        }
        take(k, partial[0]);
    });
    barrier();
}

/// The items in one chunk of [`chunk_sums`].
pub const CHUNK: usize = 1024;

/// The body of a kernel for global sums. Group `g` adds `terms(i)` over chunk `g` of `0..count`, and writes record `g`
/// of `totals`. Chunks are fixed, so the sums have the same bits on any device and at any thread count.
pub fn chunk_sums<const N: usize>(count: Index, totals: Output<f64>, terms: impl FnOnce(Index) -> [Value<f64>; N]) {
    let start = item(0) * CHUNK as i64;
    let partial: [Variable<f64>; N] = std::array::from_fn(|_| Variable::zero());
    for_step(start + lane()..count.min(start + CHUNK as i64), LANES, |i| {
        partial.iter().zip(terms(i)).for_each(|(sum, term)| sum.increase(term));
    });
    sums(&partial.map(Variable::get), |k, total| totals.set(item(0) * N as i64 + k, total));
}

/// Runs `body` in one lane of the group.
pub fn once(body: impl FnOnce()) {
    when(lane().equals(0), body);
}
