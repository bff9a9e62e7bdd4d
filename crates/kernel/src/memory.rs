//! Buffers and local arrays, as a kernel sees them.
//!
//! No access can leave its array: a kernel that tries ends with a fault that names the array. A [`Window`] pays for
//! one check however many of its elements are touched, and that they lie inside it is checked while recording.

use std::marker::PhantomData;
use std::ops::RangeInclusive;

use crate::program::{Access, Axis, Footprint, Op, Operand, Role, Statement};
use crate::recorder;
use crate::value::{Element, Index, Integer, Value};

/// An array that a kernel can read, and write if `WRITABLE`.
#[derive(Clone, Copy, Debug)]
pub struct Array<T, const WRITABLE: bool> {
    slot: usize,
    element: PhantomData<T>,
}

/// A buffer that nothing changes during the launch.
pub type Input<T> = Array<T, false>;

/// An array that the kernel may read and write. Two lanes may touch one element only if neither writes it, through
/// atomics, or on the two sides of a [`barrier`](crate::group::barrier).
pub type Output<T> = Array<T, true>;

/// A box of elements in an array, addressed by `N` constant steps.
#[derive(Clone, Copy, Debug)]
pub struct Window<T, const N: usize, const WRITABLE: bool = false> {
    footprint: usize,
    element: PhantomData<T>,
}

impl<T: Element, const WRITABLE: bool> Array<T, WRITABLE> {
    pub(crate) fn declare_as(name: &str, role: Role) -> Self {
        Self { slot: recorder::with(|recorder| recorder.slot(name, T::TYPE, role)), element: PhantomData }
    }

    /// The elements `base + Σ step · stride`, for each axis's range of steps. Strides must not be negative, and must
    /// be the same in all lanes.
    pub fn window<const N: usize>(
        self,
        base: Index,
        axes: [(Index, RangeInclusive<i64>); N],
    ) -> Window<T, N, WRITABLE> {
        let axes = axes.map(|(stride, steps)| Axis { stride: stride.0, first: *steps.start(), last: *steps.end() });
        let footprint = Footprint { slot: self.slot, base: base.0, axes: axes.to_vec() };
        Window { footprint: recorder::with(|recorder| recorder.footprint(footprint)), element: PhantomData }
    }

    /// `len` consecutive elements from `start` on. A CPU loads such runs whole, and transposes them into lanes.
    pub fn run(self, start: Index, len: usize) -> Window<T, 1, WRITABLE> {
        self.window(start, [(1.into(), 0..=len as i64 - 1)])
    }

    /// The element at `index`.
    pub fn get(self, index: impl Into<Index>) -> Value<T> {
        self.window(index.into(), []).get([])
    }

    /// Asks a CPU to start loading the element at `index`, which need not exist. A GPU hides that wait by itself.
    pub fn prefetch(self, index: Index) {
        recorder::with(|recorder| recorder.push(Statement::Prefetch(self.slot, index.0)));
    }

    /// Record number `index` of an array of records with `N` elements each.
    pub fn record<const N: usize>(self, index: Index) -> [Value<T>; N] {
        let run = self.run(index * N as i64, N);
        std::array::from_fn(|k| run.get([k as i64]))
    }
}

impl<T: Element> Output<T> {
    /// An array of `len` elements in each lane. Its first contents are unspecified.
    pub fn private(len: usize) -> Self {
        Self::declare_as("private array", Role::Private(len))
    }

    /// Replaces the element at `index`.
    pub fn set(self, index: impl Into<Index>, value: Value<T>) {
        self.window(index.into(), []).set([], value);
    }

    /// Replaces record number `index` of an array of records as long as `values`.
    pub fn set_record(self, index: Index, values: &[Value<T>]) {
        let run = self.run(index * values.len() as i64, values.len());
        (0..).zip(values).for_each(|(k, &value)| run.set([k], value));
    }
}

impl<T: Integer> Output<T> {
    /// Adds to an element of a buffer that other lanes may be adding to, and returns what it held before.
    pub fn atomic_add(self, index: Index, term: Value<T>) -> Value<T> {
        let op = Op::AtomicAdd(self.window(index, []).access([]), term.0);
        recorder::with(|recorder| {
            assert!(recorder.program.slots[self.slot].role == Role::Output, "atomics work on buffers only");
            Value::new(Operand::Node(recorder.fresh(op, T::TYPE)))
        })
    }
}

impl<T: Element, const N: usize, const WRITABLE: bool> Window<T, N, WRITABLE> {
    pub(crate) fn access(self, steps: [i64; N]) -> Access {
        recorder::with(|recorder| {
            let axes = &recorder.program.footprints[self.footprint].axes;
            let inside = axes.iter().zip(steps).all(|(axis, step)| (axis.first..=axis.last).contains(&step));
            assert!(inside, "{}: the steps {steps:?} leave their window", recorder.program.name);
        });
        Access { footprint: self.footprint, steps: steps.to_vec() }
    }

    /// The element that is `steps` from the base.
    pub fn get(self, steps: [i64; N]) -> Value<T> {
        let op = Op::Load(self.access(steps));
        Value::new(recorder::with(|recorder| {
            if WRITABLE { Operand::Node(recorder.fresh(op, T::TYPE)) } else { recorder.pure(op, T::TYPE) }
        }))
    }
}

impl<T: Element, const N: usize> Window<T, N, true> {
    /// Replaces the element that is `steps` from the base.
    pub fn set(self, steps: [i64; N], value: Value<T>) {
        let statement = Statement::Store(self.access(steps), value.0);
        recorder::with(|recorder| recorder.push(statement));
    }
}
