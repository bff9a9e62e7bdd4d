//! The topology of a kD tree with wide nodes.
//!
//! A box is cut across its longest side near the midpoint, which keeps cells compact where the density falls steeply.
//! The cut is moved by a few particles, so that leaves come out full and fill all lanes. Wide nodes then take the place
//! of several levels of cuts.
//!
//! | Module | Holds |
//! |---|---|
//! | here | the CPU's cuts, and the wide nodes |
//! | `gpu`, `kernels` | a GPU's cuts |
//! | `checks` | their comparison |

mod checks;
mod gpu;
mod kernels;

use std::array::from_fn;
use std::ops::Range;

pub use checks::checks;
use device::{Buffer, Device};
use job::Result;
use kernel::Element;
pub use kernels::programs;
use nbody_kernels::tree::{LEAF, Links};
use rayon::prelude::*;

use crate::buffers::Marks;
use crate::gravity::Bodies;
use crate::mesh::Cube;

/// A particle while it is sorted: an offset from a nearby point, and the bits of its index.
type Item = [f32; 4];

/// Both halves of a cut must have this many particles for another thread to take one.
const PARALLEL: usize = 4096;

/// The nodes of a tree, level by level. Without particles there are none.
#[derive(Default)]
pub struct Topology {
    pub links: Vec<Links<i32>>,
    pub levels: Vec<Range<usize>>,
    /// The size of the smallest box that was cut, if its particles were not all at one point, over the size of all.
    pub finest: f64,
}

/// The particles to sort.
pub struct Points<I, P> {
    pub count: usize,
    /// The index of the n-th of them.
    pub index: I,
    /// The position of the particle with an index.
    pub position: P,
    /// A point among them.
    pub centre: [f64; 3],
    /// About how far they reach.
    pub size: f64,
}

/// The bodies to sort on their device.
pub struct Among<'a> {
    pub bodies: &'a Bodies,
    /// Those that count, if not all.
    pub subset: Option<&'a [u32]>,
    /// The periodic cube into which they are wrapped, if any. They are then measured from its corner.
    pub cube: Option<Cube>,
    /// A point among them.
    pub centre: [f64; 3],
    /// About how far they reach.
    pub size: f64,
}

impl Among<'_> {
    pub fn count(&self) -> usize {
        self.subset.map_or(self.bodies.len(), <[u32]>::len)
    }

    fn index(&self, n: usize) -> u32 {
        self.subset.map_or(n as u32, |subset| subset[n])
    }

    /// Writes their indices to `order` as they come, for a method with no tree.
    pub fn list(&self, device: &Device, order: &mut Buffer<i32>) -> Result<()> {
        if !device.is_cpu() {
            return gpu::list(device, self, order);
        }
        Ok(order.fill(self.count(), |order| (0..).zip(order).for_each(|(n, place)| *place = self.index(n) as i32))?)
    }
}

/// Where the particle with an index is.
type Position<'a> = &'a (dyn Fn(u32) -> [f64; 3] + Sync);

/// A box of the binary tree.
struct Part {
    count: usize,
    size: f64,
    halves: Option<Box<[Part; 2]>>,
}

impl Topology {
    /// Builds the tree, and writes the index of each sorted particle to `order`. `room` has 16 bytes for each.
    pub fn build<I, P>(&mut self, points: &Points<I, P>, width: usize, room: &mut [f32], order: &mut [i32])
    where
        I: Fn(usize) -> u32 + Sync,
        P: Fn(u32) -> [f64; 3] + Sync,
    {
        let (items, factor) = (&mut room.as_chunks_mut().0[..points.count], 1.0 / points.size);
        items.par_iter_mut().with_min_len(PARALLEL).enumerate().for_each(|(n, place)| {
            let index = (points.index)(n);
            *place = item((points.position)(index), index, points.centre, factor);
        });
        let root = cut(items, &points.position, points.size);
        self.widen(&root, width);
        self.finest /= points.size;
        order.iter_mut().zip(items).for_each(|(index, item)| *index = item[3].to_bits() as i32);
    }

    /// The same for bodies, on their device. A CPU overwrites `room`.
    pub fn build_among<T: Element>(
        &mut self,
        device: &Device,
        among @ &Among { centre, size, .. }: &Among,
        width: usize,
        room: &mut Buffer<T>,
        order: &mut Buffer<i32>,
    ) -> Result<()> {
        if !device.is_cpu() {
            self.widen(&gpu::cut(device, among, order)?, width);
            self.finest /= size;
            return Ok(());
        }
        let (count, positions, mut filled) = (among.count(), among.bodies.positions()?, Ok(()));
        let position = |i: u32| among.cube.map_or(positions[i as usize], |cube| cube.wrapped(positions[i as usize]));
        let points = Points { count, index: |n| among.index(n), position, centre, size };
        room.fill(count * size_of::<Item>() / size_of::<T>(), |room| {
            filled = order.fill(count, |order| self.build(&points, width, bytemuck::cast_slice_mut(room), order));
        })?;
        Ok(filled?)
    }

    /// Copies the links to a device.
    pub fn upload_links(&self, device: &Device, buffer: &mut Buffer<i32>) -> Result<()> {
        let words = self.links.iter().flat_map(|links| links.words());
        let len = size_of_val(&self.links[..]) / size_of::<i32>();
        device.reserve(buffer, len)?;
        Ok(buffer.fill(len, |places| places.iter_mut().zip(words).for_each(|(place, word)| *place = word))?)
    }

    /// The leaves, in the order of their particles.
    pub fn leaves(&self) -> Vec<i32> {
        self.highest_within(0)
    }

    /// Those of `leaves` that hold one of `bodies`.
    pub fn holding(&self, device: &Device, leaves: &[i32], order: &Buffer<i32>, bodies: &[u32]) -> Result<Vec<i32>> {
        let marks = Marks::new(order.len(), bodies);
        let ranges = leaves.iter().map(|&leaf| self.links[leaf as usize]).map(|links| [links.start, links.count]);
        let answers = if device.is_cpu() {
            let order = order.read()?;
            ranges
                .map(|[start, count]| order[start as usize..][..count as usize].iter().any(|&i| marks.has(i)))
                .collect()
        } else {
            gpu::holds(device, &Vec::from_iter(ranges), order, &marks)?
        };
        Ok(leaves.iter().zip(answers).filter_map(|(&leaf, holds)| holds.then_some(leaf)).collect())
    }

    /// The highest nodes that are leaves or have no more than `most` particles, in the order of those.
    pub fn highest_within(&self, most: i32) -> Vec<i32> {
        let is_last = |node: i32| self.links[node as usize].children == 0 || self.links[node as usize].count <= most;
        let next = |&node: &i32| {
            let links = self.links[node as usize];
            Some(if is_last(node) { links.next } else { links.first_child }).filter(|&next| next > 0)
        };
        std::iter::successors(self.links.first().map(|_| 0), next).filter(|&node| is_last(node)).collect()
    }

    /// Makes the wide nodes: each opens its largest box until it has `width` children.
    fn widen(&mut self, root: &Part, width: usize) {
        self.links.clear();
        self.links.extend((root.count > 0).then_some(Links { count: root.count as i32, ..Links::default() }));
        self.levels.clear();
        self.finest = f64::INFINITY;
        let mut parts = vec![root];
        let mut level = 0..self.links.len();
        while !level.is_empty() {
            for node in level.clone() {
                let first = parts.len();
                if parts[node].halves.is_some() {
                    parts.push(parts[node]);
                }
                // A box that fits the next size down stays whole, which keeps the many lowest nodes nearly full.
                let fits = LEAF * width.pow(((parts[node].count - 1) / LEAF).max(1).ilog(width));
                while parts.len() - first < width {
                    let openable = (first..parts.len())
                        .filter(|&n| parts[n].count > fits)
                        .filter_map(|n| Some((n, parts[n].halves.as_deref()?)));
                    let Some((n, [low, high])) = openable.max_by(|a, b| parts[a.0].size.total_cmp(&parts[b.0].size))
                    else {
                        break;
                    };
                    if parts[n].size > 0.0 {
                        self.finest = self.finest.min(parts[n].size);
                    }
                    parts[n] = low;
                    parts.insert(n + 1, high);
                }
                let parent = &mut self.links[node];
                (parent.first_child, parent.children) = (first as i32, (parts.len() - first) as i32);
                let Links { mut start, next, .. } = *parent;
                for n in first..parts.len() {
                    let (count, next) = (parts[n].count as i32, if n + 1 < parts.len() { n as i32 + 1 } else { next });
                    self.links.push(Links { start, count, parent: node as i32, next, ..Links::default() });
                    start += count;
                }
            }
            self.levels.push(level.clone());
            level = level.end..parts.len();
        }
    }
}

fn item(position: [f64; 3], index: u32, origin: [f64; 3], factor: f64) -> Item {
    let offset = |k: usize| ((position[k] - origin[k]) * factor) as f32;
    [offset(0), offset(1), offset(2), f32::from_bits(index)]
}

/// The longest axis of the bounding box, its two ends, and the size of the largest coordinate.
fn longest_side(items: &[Item]) -> (usize, f32, f32, f32) {
    let widened = |(low, high): (Item, Item), (item_low, item_high): (Item, Item)| {
        let (least, most) = (|a: f32, b: f32| if a < b { a } else { b }, |a: f32, b: f32| if a > b { a } else { b });
        (from_fn(|k| least(low[k], item_low[k])), from_fn(|k| most(high[k], item_high[k])))
    };
    // Taking four items together hides the latency of the comparisons.
    let (blocks, rest) = items.as_chunks::<4>();
    let blocks = blocks.iter().map(|&[a, b, c, d]| widened(widened((a, a), (b, b)), widened((c, c), (d, d))));
    let (low, high) = blocks.chain(rest.iter().map(|&a| (a, a))).fold((items[0], items[0]), widened);
    // Without this the compiler drops the fourth lane, and with it the vector instructions.
    let (low, high) = std::hint::black_box((low, high));
    let side = |axis: usize| (axis, low[axis], high[axis]);
    let sides = [0, 1, 2].map(side);
    let magnitude = sides.iter().fold(0.0_f32, |most, &(_, low, high)| most.max(-low).max(high));
    let (axis, low, high) = sides.into_iter().fold(sides[0], |a, b| if b.2 - b.1 > a.2 - a.1 { b } else { a });
    (axis, low, high, magnitude)
}

/// Moves the items below `limit` along `axis` to the front without branching, and counts them.
fn partition(items: &mut [Item], axis: usize, limit: f32) -> usize {
    let mut count = 0;
    for n in 0..items.len() {
        let item = items[n];
        let step = usize::from(items[n][axis] < limit);
        items[n] = items[count];
        items[count] = item;
        count += step;
    }
    count
}

/// Moves the few items for which `is_near` holds to the start of `places`, and counts them.
fn gather(items: &mut [Item], places: impl Iterator<Item = usize> + Clone, is_near: impl Fn(&Item) -> bool) -> usize {
    let (mut free, mut count) = (places.clone(), 0);
    for place in places {
        if is_near(&items[place]) {
            items.swap(place, free.next().unwrap_or(place));
            count += 1;
        }
    }
    count
}

/// Builds the binary tree of `items`, whose offsets are in units of `unit`.
fn cut(items: &mut [Item], positions: Position, mut unit: f64) -> Part {
    let count = items.len();
    if count <= LEAF {
        return Part { count, size: 0.0, halves: None };
    }
    let (mut axis, mut low, mut high, magnitude) = longest_side(items);
    if high - low < 1e-4 * magnitude.max(1e-20) {
        // The offsets have run out of digits, so measure afresh from one of these particles.
        let position = |item: &Item| positions(item[3].to_bits());
        let origin = position(&items[0]);
        unit = items.iter().flat_map(|item| (0..3).map(|k| (position(item)[k] - origin[k]).abs())).fold(0.0, f64::max);
        let factor = 1.0 / unit.max(f64::MIN_POSITIVE);
        items.iter_mut().for_each(|old| *old = item(position(old), old[3].to_bits(), origin, factor));
        (axis, low, high, _) = longest_side(items);
    }
    let first_count = if low < high { split(items, axis, low, high) } else { (count / 2).next_multiple_of(LEAF) };
    let (first, second) = items.split_at_mut(first_count);
    let halves = if first.len().min(second.len()) >= PARALLEL {
        rayon::join(|| cut(first, positions, unit), || cut(second, positions, unit)).into()
    } else {
        [cut(first, positions, unit), cut(second, positions, unit)]
    };
    Part { count, size: f64::from(high - low) * unit, halves: Some(Box::new(halves)) }
}

/// Parts the items near the middle of `low..high` along `axis`, and returns the number in the lower part.
fn split(items: &mut [Item], axis: usize, low: f32, high: f32) -> usize {
    let (count, middle) = (items.len(), 0.5 * (low + high));
    let below = partition(items, axis, middle);
    let wanted = (below + LEAF / 2) / LEAF * LEAF;
    // A few outliers are better cut off alone than with some of the bulk.
    if wanted == below || wanted == 0 || wanted >= count || count - below < LEAF / 2 {
        return below;
    }
    // Gather the items just across the plane beside it, and choose among those; all of that side if they are too few.
    let moved = wanted.abs_diff(below);
    let candidates = if wanted > below {
        let limit = middle + (high - middle) * (2 * moved + 4) as f32 / (count - below) as f32;
        let near = gather(items, below..count, |item| item[axis] < limit);
        below..if near >= moved { below + near } else { count }
    } else {
        let limit = middle - (middle - low) * (2 * moved + 4) as f32 / below as f32;
        let near = gather(items, (0..below).rev(), |item| item[axis] >= limit);
        (if near >= moved { below - near } else { 0 })..below
    };
    if wanted < candidates.end {
        items[candidates.clone()].select_nth_unstable_by(wanted - candidates.start, |a, b| a[axis].total_cmp(&b[axis]));
    }
    wanted
}
