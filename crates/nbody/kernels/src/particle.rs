//! Positions and particles as force kernels store them.

use std::array::from_fn;

use kernel::{Array, Definition, Float, Index, Input, Output, Value, arguments, item};

use crate::Precision;
use crate::bodies::Bodies;

/// A vector in space.
pub type Vector<T> = [Value<T>; 3];

/// `|v|²`.
pub fn norm2<T: Float>(v: Vector<T>) -> Value<T> {
    v.into_iter().map(Value::squared).sum()
}

/// `factor · v`.
pub fn scaled<T: Float>(v: Vector<T>, factor: Value<T>) -> Vector<T> {
    v.map(|component| component * factor)
}

/// Record number `index` of an array of records with `words` numbers each.
pub fn read_record<T: Float, const WRITABLE: bool>(
    array: Array<T, WRITABLE>,
    index: Index,
    words: usize,
) -> Vec<Value<T>> {
    let run = array.run(index * words as i64, words);
    (0..words as i64).map(|k| run.get([k])).collect()
}

/// A position. In `f32` each coordinate is a leading part and a remainder, so that the difference of two neighbours has
/// all its digits wherever they are.
#[derive(Clone, Copy)]
pub struct Point<T> {
    leading: Vector<T>,
    remainder: Vector<T>,
}

impl<T: Precision> Point<T> {
    /// The numbers that a point takes in memory.
    pub const WORDS: usize = if T::SPLIT { 6 } else { 3 };

    /// The point nearest to a position in `f64`.
    pub fn new(position: Vector<f64>) -> Self {
        let leading = position.map(Value::cast::<T>);
        let remainder = |k: usize| (position[k].rounded() - leading[k].cast::<f64>()).cast();
        Self { leading, remainder: from_fn(|k| if T::SPLIT { remainder(k) } else { Value::zero() }) }
    }

    /// The point at the start of a record.
    pub fn from_words(words: &[Value<T>]) -> Self {
        Self {
            leading: from_fn(|k| words[k]),
            remainder: from_fn(|k| if T::SPLIT { words[3 + k] } else { Value::zero() }),
        }
    }

    /// The point as the start of a record.
    pub fn words(self) -> Vec<Value<T>> {
        [self.leading, self.remainder].concat()[..Self::WORDS].into()
    }

    /// The vector from this point to `other`.
    pub fn to(self, other: Self) -> Vector<T> {
        from_fn(|k| (other.leading[k] - self.leading[k]) + (other.remainder[k] - self.remainder[k]))
    }

    /// The same from the leading parts alone.
    pub fn roughly_to(self, other: Self) -> Vector<T> {
        from_fn(|k| other.leading[k] - self.leading[k])
    }

    /// The point at `offset` from this one.
    pub fn moved(self, offset: Vector<T>) -> Self {
        Self::new(from_fn(|k| {
            self.leading[k].cast::<f64>() + self.remainder[k].cast::<f64>() + offset[k].cast::<f64>()
        }))
    }

    /// How far the leading part may be from the point.
    pub fn leading_error(self) -> Value<T> {
        let largest = self.leading.into_iter().fold(Value::zero(), |largest, x| x.abs().max(largest));
        if T::SPLIT { largest * (T::EPSILON / 2.0) } else { Value::zero() }
    }
}

/// A source or a target of gravity.
#[derive(Clone, Copy)]
pub struct Particle<T> {
    /// Where it is.
    pub position: Point<T>,
    /// Its mass.
    pub mass: Value<T>,
    /// The square of the distance beyond which its softening no longer matters.
    pub reach2: Value<T>,
}

impl<T: Precision> Particle<T> {
    /// The numbers that a particle takes in memory.
    pub const WORDS: usize = Point::<T>::WORDS + 2;

    /// The particle at the start of a record.
    pub fn from_words(words: &[Value<T>]) -> Self {
        Self { position: Point::from_words(words), mass: words[Self::WORDS - 2], reach2: words[Self::WORDS - 1] }
    }

    /// The particle as the start of a record.
    pub fn words(self) -> Vec<Value<T>> {
        [self.position.words(), vec![self.mass, self.reach2]].concat()
    }

    /// Particle number `index` of an array.
    pub fn read(particles: Input<T>, index: Index) -> Self {
        Self::from_words(&read_record(particles, index, Self::WORDS))
    }
}

arguments! {
    /// Particles in the order and the units of the force kernels.
    pub struct Arranged<T: Precision> {
        /// Records of [`Particle`]s.
        particles: Input<T>,
        /// For each, its index in the user's order.
        order: Input<i32>,
    }

    /// The arguments of [`arrange`].
    pub struct Arrange<T: Precision> {
        /// The bodies.
        bodies: Bodies,
        /// Which body each particle is.
        order: Input<i32>,
        /// The position that becomes 0.
        origin: [Value<f64>; 3],
        /// What lengths are multiplied by.
        length_factor: Value<f64>,
        /// What masses are multiplied by.
        mass_factor: Value<f64>,
        /// What softening lengths are multiplied by to give a reach.
        reach_factor: Value<f64>,
        /// The result.
        particles: Output<T>,
    }
}

/// Makes one [`Particle`] for each item.
pub fn arrange<T: Precision>() -> Definition<Arrange<T>> {
    Definition::map(format!("arrange_{}", T::NAME), |args: Arrange<T>| {
        let body = args.bodies.in_order(args.order, item(0));
        let position = args.bodies.position(body);
        let particle = Particle {
            position: Point::new(from_fn(|k| (position[k] - args.origin[k]) * args.length_factor)),
            mass: (args.bodies.masses.get(body) * args.mass_factor).cast(),
            reach2: (args.bodies.softening.get(body) * args.reach_factor).squared().cast(),
        };
        args.particles.set_record(item(0), &particle.words());
    })
}
