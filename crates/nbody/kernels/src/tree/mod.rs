//! The passes over a tree with wide nodes.
//!
//! Nodes are numbered level by level, so that the children of consecutive nodes are consecutive. Targets and sources
//! have a tree each, which may be the same. Every sink gathers its own terms, in an order that the trees alone decide.
//!
//! | Module | Kernels, in the order that they run |
//! |---|---|
//! | `upward` | [`geometry`] and [`moments`], from the leaves to the root |
//! | `opening` | [`estimate`] and [`weakest`] find the acceleration that errors are measured against |
//! | `essential` | [`regions`] describes a rank's targets, and [`essential`](essential()) finds what they need of another's tree |
//! | `walk` | [`walk`](walk()) sorts the sources of a batch of sinks into lists, and [`bequeath`] keeps what their children need |
//! | `downward` | [`far_field`], [`inherit`], [`evaluate`] and [`near_field`] work the lists off |

mod downward;
mod essential;
mod opening;
mod upward;
mod walk;

pub use downward::{Evaluate, FarField, Inherit, NearField, evaluate, far_field, inherit, near_field};
pub use essential::{Essential, Regions, essential, region_words, regions};
use kernel::{Array, Index, Input, Mask, Value};
pub use opening::{Estimate, Rule, Weakest, estimate, weakest};
pub use upward::{Geometry, Moments, geometry, moments};
pub use walk::{Bequeath, LISTS, Legacy, Lists, NEAR, Walk, bequeath, walk};

use crate::Precision;
use crate::harmonics::Harmonics;
use crate::particle::{Particle, Point, read_record};

/// A node is a leaf if it has this many particles or fewer.
pub const LEAF: usize = kernel::group::LANES;

/// How a node is joined to the tree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Links<I> {
    /// Its first particle.
    pub start: I,
    /// The number of its particles.
    pub count: I,
    /// Its first child. For a leaf, the number that the next child on its level would have.
    pub first_child: I,
    /// The number of its children.
    pub children: I,
    /// Its parent, and 0 for the root.
    pub parent: I,
    /// The node that follows it and all its descendants in a depth-first walk, and 0 at the end.
    pub next: I,
}

impl<I> Links<I> {
    /// The record as it is stored.
    pub fn words(self) -> [I; 6] {
        [self.start, self.count, self.first_child, self.children, self.parent, self.next]
    }
}

impl Links<Index> {
    pub(crate) fn read(links: Input<i32>, node: Index) -> Self {
        let [start, count, first_child, children, parent, next] = links.record(node).map(Value::cast);
        Self { start, count, first_child, children, parent, next }
    }

    pub(crate) fn is_leaf(self) -> Mask {
        self.children.equals(0)
    }

    fn particles(self) -> std::ops::Range<Index> {
        self.start..self.start + self.count
    }

    pub(crate) fn child_nodes(self) -> std::ops::Range<Index> {
        self.first_child..self.first_child + self.children
    }
}

/// What the opening test knows of a node.
#[derive(Clone, Copy)]
pub struct Cell<T> {
    /// The centre of mass, the mass, and the longest reach of softening.
    body: Particle<T>,
    /// No particle is farther from the centre.
    radius: Value<T>,
    /// The radius at which the mass would have the same high moments.
    spread: Value<T>,
    /// Its particles, or 0 if it is sealed.
    count: Value<T>,
}

impl<T: Precision> Cell<T> {
    /// The numbers that a cell takes in memory: one cache line.
    pub const WORDS: usize = 64 / size_of::<T>();

    fn read<const WRITABLE: bool>(cells: Array<T, WRITABLE>, node: Index) -> Self {
        let words = read_record(cells, node, Self::WORDS);
        let rest = &words[Particle::<T>::WORDS..];
        Self { body: Particle::from_words(&words), radius: rest[0], spread: rest[1], count: rest[2] }
    }

    fn words(self) -> Vec<Value<T>> {
        let mut words = [self.body.words(), vec![self.radius, self.spread, self.count]].concat();
        words.resize(Self::WORDS, Value::zero());
        words
    }

    /// Marks the record of a cell from another rank that has come without its children or its particles.
    pub fn seal(record: &mut [T]) {
        record[Particle::<T>::WORDS + 2] = T::nearest(0.0);
    }

    /// A particle, seen as a cell.
    fn of(body: Particle<T>) -> Self {
        Self { body, radius: Value::zero(), spread: Value::zero(), count: 1.0.into() }
    }

    fn centre(self) -> Point<T> {
        self.body.position
    }

    fn is_leaf(self) -> Mask {
        self.count.le(LEAF as f64)
    }
}

/// A source cell's multipoles, stored with all that is needed to use them.
pub struct Multipole<T> {
    centre: Point<T>,
    radius: Value<T>,
    /// Up to degree `order − 1`. The dipole about the centre of mass is zero, and is not stored.
    moments: Harmonics<T>,
}

impl<T: Precision> Multipole<T> {
    /// The numbers that a multipole of this order takes in memory.
    pub fn words_at(order: usize) -> usize {
        (Point::<T>::WORDS + 1 + order * order - 3).next_multiple_of(8)
    }

    fn read<const WRITABLE: bool>(multipoles: Array<T, WRITABLE>, node: Index, order: usize) -> Self {
        let words = read_record(multipoles, node, Self::words_at(order));
        let (radius, stored) = (words[Point::<T>::WORDS], &words[Point::<T>::WORDS + 1..]);
        let moments = [&stored[..1], &[Value::zero(); 3], &stored[1..order * order - 3]].concat();
        Self { centre: Point::from_words(&words), radius, moments: Harmonics::from_words(&moments) }
    }

    fn words(&self, order: usize) -> Vec<Value<T>> {
        let moments = self.moments.words();
        let mut words = [&self.centre.words()[..], &[self.radius, moments[0]], &moments[4..]].concat();
        words.resize(Self::words_at(order), Value::zero());
        words
    }
}

/// The numbers in the local coefficients of this order.
pub fn local_words(order: usize) -> usize {
    (order + 1) * (order + 1)
}

kernel::arguments! {
    /// A tree whose cells have been measured.
    pub struct Tree<T: Precision> {
        /// Records of [`Links`].
        links: Input<i32>,
        /// Records of [`Cell`]s.
        cells: Input<T>,
        /// Records of [`Particle`]s.
        particles: Input<T>,
    }
}

/// Adds `terms` to as many variables.
fn add_to<T: Precision>(sums: &[kernel::Variable<T>], terms: impl IntoIterator<Item = Value<T>>) {
    sums.iter().zip(terms).for_each(|(sum, term)| sum.increase(term));
}

/// `count` variables that start at zero.
fn zeros<T: Precision>(count: usize) -> Vec<kernel::Variable<T>> {
    (0..count).map(|_| kernel::Variable::zero()).collect()
}

/// The present values of variables.
fn values<T: Precision>(variables: &[kernel::Variable<T>]) -> Vec<Value<T>> {
    variables.iter().map(|variable| variable.get()).collect()
}
