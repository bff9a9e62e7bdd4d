//! Bodies and the forces on them, in the user's order and units.

use kernel::{Array, Index, Input, Output, Value, Variable, arguments, when};

use crate::pair::Field;
use crate::particle::Vector;

arguments! {
    /// One number for each body, or one that all share.
    pub struct Column {
        /// The numbers.
        values: Input<f64>,
        /// 1, or 0 if there is only one.
        stride: Value<i64>,
    }

    /// Bodies.
    pub struct Bodies {
        /// Their number.
        count: Value<i64>,
        /// Records of x, y and z.
        positions: Input<f64>,
        /// Their masses.
        masses: Column,
        /// Their Plummer-equivalent softening lengths.
        softening: Column,
    }

    /// Records of the acceleration and the potential. The upper half of an `f64` has its whole range and 21 bits of
    /// precision, so the lower half is kept only where a tolerance needs it.
    pub struct Forces {
        /// The upper halves.
        upper: Input<i32>,
        /// The lower halves.
        lower: Input<i32>,
        /// 1 if there are lower halves.
        is_exact: Value<i32>,
    }

    /// [`Forces`] that a kernel writes.
    pub struct NewForces {
        /// The upper halves.
        upper: Output<i32>,
        /// The lower halves.
        lower: Output<i32>,
        /// 1 if there are lower halves.
        is_exact: Value<i32>,
    }
}

impl Column {
    /// The number of one body.
    pub fn get(&self, body: Index) -> Value<f64> {
        let value = Variable::new(self.values.get(0));
        when(self.stride.gt(0), || value.set(self.values.get(body)));
        value.get()
    }
}

impl Bodies {
    /// Where a body is.
    pub fn position(&self, body: Index) -> Vector<f64> {
        self.positions.record(body)
    }

    /// The body at a place in `order`. Those that follow are loaded ahead, since each may be a cache miss.
    pub fn in_order(&self, order: Input<i32>, place: Index) -> Index {
        let ahead = place + 32;
        when(ahead.lt(self.count), || self.positions.prefetch(3 * order.get(ahead).cast::<i64>()));
        order.get(place).cast()
    }
}

fn joined<const W: bool>(upper: Array<i32, W>, lower: Array<i32, W>, is_exact: Value<i32>, body: Index) -> Field<f64> {
    let bits = upper.record::<4>(body).map(|half| Variable::new(half.cast::<i64>() << 32));
    when(is_exact.equals(1), || {
        for (bits, half) in bits.iter().zip(lower.record::<4>(body)) {
            bits.set(bits.get() | (half.cast::<i64>() & 0xffff_ffff));
        }
    });
    bits.map(|bits| Value::from_bits(bits.get()))
}

impl Forces {
    /// The acceleration and the potential of one body.
    pub fn get(&self, body: Index) -> Field<f64> {
        joined(self.upper, self.lower, self.is_exact, body)
    }

    /// The acceleration alone.
    pub fn acceleration(&self, body: Index) -> Vector<f64> {
        let [acceleration @ .., _] = self.get(body);
        acceleration
    }
}

impl NewForces {
    /// The acceleration and the potential of one body.
    pub fn get(&self, body: Index) -> Field<f64> {
        joined(self.upper, self.lower, self.is_exact, body)
    }

    /// Replaces them.
    pub fn set(&self, body: Index, force: Field<f64>) {
        let rounding = self.is_exact.equals(1).select(Value::zero(), 1 << 31);
        let bits = force.map(|x| x.to_bits() + rounding);
        self.upper.set_record(body, &bits.map(|bits| (bits >> 32).cast()));
        when(self.is_exact.equals(1), || self.lower.set_record(body, &bits.map(Value::cast)));
    }

    /// Adds to them if `accumulate` is 1, and otherwise replaces them.
    pub fn deliver(&self, body: Index, force: Field<f64>, accumulate: Value<i32>) {
        let total = force.map(Variable::new);
        when(accumulate.equals(1), || total.iter().zip(self.get(body)).for_each(|(sum, before)| sum.increase(before)));
        self.set(body, total.map(Variable::get));
    }
}
