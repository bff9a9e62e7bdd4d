//! The short range of gravity in a periodic box, on a tree with wide nodes.
//!
//! The force is not harmonic there, so a cell is stood in for by six *proxies*: particles with its mass, its centre of
//! mass and all its second moments. One pair law then serves particles and cells, whatever the split and the softening.
//!
//! | Module | Kernels, in the order that they run |
//! |---|---|
//! | `cells` | [`pack`] makes the particles, and [`measure`] the cells and their proxies |
//! | `essential` | [`regions`] describes a rank's targets, and [`essential`](essential()) finds what they need of another's tree |
//! | `walk` | [`short_range`] finds the sources of each leaf and adds them up |
//! | `opening`, `sum` | the opening test and the pair law |
//!
//! Positions are 32-bit [ticks](crate::mesh::TICKS), and other lengths are in units of the range R.

mod cells;
mod essential;
mod opening;
mod sum;
mod walk;

use std::array::from_fn;

pub use cells::{Measure, Pack, measure, pack};
pub use essential::{Essential, Regions, essential, regions};
use kernel::{Array, Index, Input, Mask, Value, arguments};
pub use walk::{ShortRange, WIDTH, short_range};

use crate::particle::Vector;
use crate::tree::Links;

/// The degrees of [`Cloud`](crate::split::Cloud) that are compiled.
pub const DEGREES: [usize; 3] = [3, 5, 8];

/// The proxies of a cell.
pub const PROXIES: usize = 6;

/// The numbers that a cell takes in memory: one cache line.
pub const CELL_WORDS: usize = 16;

type Real = Value<f32>;

/// A position in ticks.
type Ticks = [Value<i32>; 3];

arguments! {
    /// Where particles lie in memory. Four arrays with x, y, z and the mass follow each other, and each has the
    /// particles in the tree's order and then the proxies of every node.
    pub struct Packing {
        /// The number of particles.
        count: Value<i64>,
        /// The length of each array.
        stride: Value<i64>,
        /// The length of a tick.
        tick: Value<f32>,
    }

    /// The squares of the distances beyond which particles' softening no longer matters.
    pub struct Reaches {
        /// One for each particle and proxy, or one for all.
        values: Input<f32>,
        /// 1, or 0 if there is only one.
        stride: Value<i64>,
    }
}

/// A particle or a proxy.
#[derive(Clone, Copy)]
struct Point {
    position: Ticks,
    mass: Real,
}

impl Packing {
    fn read<const W: bool>(&self, points: Array<i32, W>, index: Index) -> Point {
        let words = points.window(index, [(self.stride, 0..=3)]);
        Point { position: from_fn(|k| words.get([k as i64])), mass: Value::from_bits(words.get([3])) }
    }

    fn write(&self, points: Array<i32, true>, index: Index, Point { position: [x, y, z], mass }: Point) {
        let words = points.window(index, [(self.stride, 0..=3)]);
        (0..).zip([x, y, z, mass.to_bits()]).for_each(|(k, word)| words.set([k], word));
    }

    /// The first proxy of a node.
    fn proxies(&self, node: Index) -> Index {
        self.count + node * PROXIES as i64
    }

    /// The vector to the nearest image of `to`.
    fn separation(&self, from: Ticks, to: Ticks) -> Vector<f32> {
        from_fn(|k| (to[k] - from[k]).cast::<f32>() * self.tick)
    }

    /// The position at `offset` from `from`.
    fn moved(&self, from: Ticks, offset: Vector<f32>) -> Ticks {
        // Only a cell that spans most of the box goes this far, and its proxies are never used.
        from_fn(|k| from[k] + (offset[k] / self.tick + 0.5).floor().max(-2e9).min(2e9).cast::<i32>())
    }
}

/// What the walk knows of a node.
#[derive(Clone, Copy)]
struct Cell {
    /// The centre of a box around its particles.
    centre: Ticks,
    /// Half the sides of that box.
    half: Vector<f32>,
    /// From there to the centre of mass.
    to_mass: Vector<f32>,
    mass: Real,
    /// No less than Σ m r³ about the centre of mass.
    third_moment: Real,
    /// The square of the longest reach of softening.
    reach2: Real,
    /// Its first particle if it is a leaf, and otherwise its first child.
    first: Value<i32>,
    /// Its particles, and its children. A sealed cell has neither.
    count: Value<i32>,
    children: Value<i32>,
    parent: Value<i32>,
}

/// Gives the record of a cell from another rank its place in this one's tree.
pub fn relink(cell: &mut [i32], links: Links<i32>) {
    let first = if links.children == 0 { links.start } else { links.first_child };
    cell[3..7].copy_from_slice(&[first, links.count, links.children, links.parent]);
}

/// What the host needs of a cell's record to cut a part out of a tree.
pub struct Outline {
    centre: [i32; 3],
    half: [f32; 3],
    /// Its first particle if it is a leaf, and otherwise its first child.
    pub first: i32,
    /// Its particles.
    pub count: i32,
    /// Its children.
    pub children: i32,
}

impl Outline {
    /// That of the record at the start of `cell`.
    pub fn of(cell: &[i32]) -> Self {
        let half = from_fn(|k| f32::from_bits(cell[7 + k] as u32));
        Self { centre: from_fn(|k| cell[k]), half, first: cell[3], count: cell[4], children: cell[5] }
    }

    /// Whether `other` may be in range of any cell inside this one, with a margin for rounding.
    pub fn reaches(&self, other: &Self, tick: f32) -> bool {
        let apart = |k: usize| other.centre[k].wrapping_sub(self.centre[k]).unsigned_abs() as f32 * tick;
        (0..3).map(|k| (apart(k) - self.half[k] - other.half[k]).max(0.0).powi(2)).sum::<f32>() < 1.01
    }
}

impl Cell {
    fn read<const W: bool>(cells: Array<i32, W>, node: Index) -> Self {
        let words = cells.record::<CELL_WORDS>(node);
        let [x, y, z, first, count, children, parent, ..] = words;
        let real = |k: usize| Real::from_bits(words[7 + k]);
        let (half, to_mass) = (from_fn(real), from_fn(|k| real(3 + k)));
        let [mass, third_moment, reach2] = [6, 7, 8].map(real);
        Self { centre: [x, y, z], half, to_mass, mass, third_moment, reach2, first, count, children, parent }
    }

    fn words(self) -> Vec<Value<i32>> {
        let reals = [self.half, self.to_mass, [self.mass, self.third_moment, self.reach2]].into_iter().flatten();
        let links = [self.first, self.count, self.children, self.parent];
        self.centre.into_iter().chain(links).chain(reals.map(Value::to_bits)).collect()
    }

    fn is_leaf(self) -> Mask {
        self.children.equals(0)
    }
}
