//! Work-item indices, variables, branches and loops.

use std::marker::PhantomData;
use std::ops::Range;

use crate::program::{NodeId, Op, Operand, Statement, Type};
use crate::recorder::{self, block};
use crate::value::{Index, Mask, Number, Value};

/// The position of this item along axis 0, 1 or 2 of the launch. In a map kernel, neighbours along axis 0 share a
/// vector or a warp, so consecutive addresses belong on that axis.
pub fn item(axis: usize) -> Index {
    assert!(axis < 3, "a launch has three axes");
    Value::new(recorder::with(|recorder| recorder.pure(Op::Item(axis), Type::I64)))
}

/// A number in each lane that branches and loops can change.
#[derive(Clone, Copy, Debug)]
pub struct Variable<T>(NodeId, PhantomData<T>);

impl<T: Number> Variable<T> {
    /// A variable with this first value.
    pub fn new(first: impl Into<Value<T>>) -> Self {
        let op = Op::Variable(first.into().0);
        Self(recorder::with(|recorder| recorder.fresh(op, T::TYPE)), PhantomData)
    }

    /// A variable that starts at 0.
    pub fn zero() -> Self {
        Self::new(Value::zero())
    }

    /// The present value.
    pub fn get(self) -> Value<T> {
        Value::new(Operand::Node(recorder::with(|recorder| recorder.fresh(Op::Get(self.0), T::TYPE))))
    }

    /// Replaces the value.
    pub fn set(self, value: impl Into<Value<T>>) {
        let statement = Statement::Set(self.0, value.into().0);
        recorder::with(|recorder| recorder.push(statement));
    }

    /// Adds to the value.
    pub fn increase(self, term: impl Into<Value<T>>) {
        self.set(self.get() + term.into());
    }
}

/// Runs `body` in the lanes where `condition` holds.
pub fn when(condition: Mask, body: impl FnOnce()) {
    let statement = Statement::If { condition: condition.0, body: block(body) };
    recorder::with(|recorder| {
        // Some OpenCL compilers take minutes over barriers in branches, even in uniform ones.
        let collective = recorder.program.is_collective(&statement);
        assert!(!collective, "{}: lanes cannot cooperate inside a branch", recorder.program.name);
        recorder.push(statement);
    });
}

/// Runs `body` for each index of `range`, which may differ between lanes.
pub fn for_range(range: Range<Index>, body: impl FnOnce(Index)) {
    for_step(range, 1, body);
}

/// Runs `body` for every `step`-th index of `range`.
pub fn for_step(range: Range<Index>, step: usize, body: impl FnOnce(Index)) {
    assert!(step > 0, "a loop must advance");
    let mut counter = 0;
    let body = block(|| {
        counter = recorder::with(|recorder| recorder.reserve(Op::Counter, Type::I64));
        body(Value::new(Operand::Node(counter)));
    });
    let statement = Statement::For { counter, start: range.start.0, end: range.end.0, step: step as i64, body };
    recorder::with(|recorder| recorder.push(statement));
}

/// Runs `body` in each lane for as long as `condition` holds there.
pub fn repeat_while(condition: impl FnOnce() -> Mask, body: impl FnOnce()) {
    let mut holds = Mask::from(false);
    let head = block(|| holds = condition());
    let statement = Statement::While { head, condition: holds.0, body: block(body) };
    recorder::with(|recorder| recorder.push(statement));
}
