//! The kernels. All take the same arguments, and each exercises one part of the language.

use kernel::group::{self, LANES};
use kernel::{
    Definition, Float, Index, Input, Output, Program, Value, Variable, arguments, for_range, for_step, item, math,
    repeat_while, when,
};

arguments! {
    /// The arguments of every kernel here.
    pub struct Probe {
        /// The length of `input`.
        count: Value<i64>,
        /// The numbers to work on.
        input: Input<f64>,
        /// The results.
        output: Output<f64>,
        /// Integers that start at zero.
        tallies: Output<i64>,
    }
}

/// Sums that fuse, and one that is told not to.
pub fn fusion() -> Definition<Probe> {
    Definition::map("fusion", |Probe { input, output, .. }: Probe| {
        let x = input.get(item(0));
        let (y, z) = (x.abs().sqrt(), 1.0 / (3.0 + x.floor()));
        output.set_record(item(0), &[x * y + z, z - x * y, x * y - z, (x * y).rounded() + z, x.min(y).max(-z)]);
    })
}

/// exp, ln, a power, sine and cosine.
pub fn functions() -> Definition<Probe> {
    Definition::map("functions", |Probe { input, output, .. }: Probe| {
        let x = input.get(item(0));
        let (sin, cos) = math::sin_cos(4e5 * x);
        let power = math::powf(x.abs(), x);
        output.set_record(item(0), &[math::exp(300.0 * x), math::ln(x.abs().powi(9)), power, sin, cos]);
    })
}

/// 1/√x in both precisions, in a kernel that has the lanes of `f32`.
pub fn inverse_roots() -> Definition<Probe> {
    Definition::map("inverse_roots", |Probe { input, output, .. }: Probe| {
        let x = input.get(item(0));
        let single = (0..8).fold(x.cast::<f32>(), |y, _| -y.abs()).abs().rsqrt();
        output.set_record(item(0), &[single.cast(), x.abs().rsqrt()]);
    })
}

/// Wrapping 64-bit arithmetic, shifts, division and bit casts.
pub fn integers() -> Definition<Probe> {
    Definition::map("integers", |Probe { input, output, .. }: Probe| {
        let i = item(0);
        let hash = (input.get(i).to_bits() ^ (i << 7)) * 0x2545_f491_4f6c_dd1d;
        let low = hash.cast::<i32>();
        let results = [hash >> 40, hash % 1000, (hash >> 12) / (i % 5), (i | 1) << (i & 15), low.count_ones().cast()];
        output.set_record(i, &results.map(Value::cast));
    })
}

/// The length of each item's Collatz sequence: a loop that lanes leave at different times, with a branch inside.
pub fn divergence() -> Definition<Probe> {
    Definition::map("divergence", |Probe { output, .. }: Probe| {
        let (n, steps) = (Variable::<i64>::new(item(0) + 1), Variable::<f64>::zero());
        repeat_while(
            || n.get().gt(1),
            || {
                when((n.get() & 1).equals(1), || {
                    n.set(3 * n.get() + 1);
                    steps.increase(1.0);
                });
                n.set(n.get() >> 1);
                steps.increase(1.0);
            },
        );
        when((item(0) % 3).gt(0), || output.set(item(0), steps.get()));
    })
}

/// Gathers, transposed runs and a per-lane array: each item sums the first few elements of a run, last first.
pub fn gathers() -> Definition<Probe> {
    Definition::map("gathers", |Probe { count, input, output, .. }: Probe| {
        let i = item(0);
        let run = input.run(i * 37 % (count - 20), 20);
        let copy = Output::<f64>::private(20);
        (0..20).for_each(|k| copy.set(k, run.get([k])));
        let (sum, len) = (Variable::zero(), i % 21);
        for_range(0.into()..len, |k| sum.increase(copy.get(len - 1 - k)));
        output.set(count - 1 - i, sum.get() - input.get(i * i % count));
    })
}

/// A histogram.
pub fn atomics() -> Definition<Probe> {
    Definition::map("atomics", |Probe { input, tallies, .. }: Probe| {
        let x = input.get(item(0));
        when(x.gt(0.0), || _ = tallies.atomic_add((4.0 * x).cast(), item(0)));
    })
}

/// One group keeps the positive numbers in order, and counts them.
pub fn compaction() -> Definition<Probe> {
    Definition::group("compaction", |Probe { count, input, output, tallies }: Probe| {
        let kept = Variable::<i64>::zero();
        for_step(0.into()..count, LANES, |first| {
            let i = first + group::lane();
            let x = input.get(i.min(count - 1));
            let ballot = group::ballot(i.lt(count) & x.gt(0.0));
            group::compact(output, kept.get(), x, ballot);
            kept.increase(ballot.count_ones().cast::<i64>());
            group::barrier();
        });
        output.set(kept.get() + group::lane(), Value::zero());
        group::once(|| tallies.set(0, kept.get()));
    })
}

/// Sums of the numbers and of their squares, by chunks.
pub fn ordered_sums() -> Definition<Probe> {
    Definition::group("ordered_sums", |Probe { count, input, output, .. }: Probe| {
        group::chunk_sums(count, output, |i| [input.get(i), input.get(i).squared()]);
    })
}

/// Reads `input` at each index that `input` itself gives, which may be outside it.
pub fn indirection() -> Definition<Probe> {
    Definition::map("indirection", |Probe { input, output, .. }: Probe| {
        let index: Index = input.get(item(0)).cast();
        output.set(item(0), input.get(index));
    })
}

/// Adds `input` to `output`, which moves 24 bytes for each item.
pub fn streaming() -> Definition<Probe> {
    Definition::map("streaming", |Probe { input, output, .. }: Probe| {
        output.set(item(0), output.get(item(0)) + input.get(item(0)));
    })
}

/// Enough independent chains to keep a core's units busy.
pub const CHAINS: usize = 12;

/// Chains of `count` fused products.
pub fn chains<T: Float>() -> Definition<Probe> {
    Definition::map(format!("chains_{}", size_of::<T>() * 8), |Probe { count, input, output, .. }: Probe| {
        let x: Value<T> = (0.25 * input.get(item(0))).rounded().cast();
        let chains: [_; CHAINS] = std::array::from_fn(|n| Variable::<T>::new(Value::<f64>::from(n as f64).cast::<T>()));
        for_range(0.into()..count, |_| chains.iter().for_each(|chain| chain.set(chain.get() * x + x)));
        output.set(item(0), chains.iter().map(|chain| chain.get().cast::<f64>()).sum());
    })
}

/// All the kernels.
pub fn programs() -> Vec<Program> {
    let limits = [streaming, chains::<f32>, chains::<f64>].map(|kernel| kernel().record());
    let language = [
        fusion,
        functions,
        inverse_roots,
        integers,
        divergence,
        gathers,
        atomics,
        compaction,
        ordered_sums,
        indirection,
    ]
    .map(|kernel| kernel().record());
    [&language[..], &limits].concat()
}
