//! A GPU's cuts. It sorts the particles once along each axis, and then cuts all boxes of one depth together. They are the
//! cuts that a CPU makes, up to ties and rounding. The host hears only how each box was cut.

use std::ops::Range;

use device::{Buffer, Device, Host, Kernel};
use job::Result;
use kernel::group::LANES;
use nbody_kernels::tree::LEAF;

use super::kernels::{self, Boxes, Coordinates, Cut, Holds, Lists, Mark, Members, Partition, Ranks, Sweep, Uncut};
use super::{Among, Part};
use crate::buffers::Marks;

/// The particles in the lower half of a box, and its longest side.
type Outcome = [f64; 2];

/// The bodies of a subset, on the device.
fn listed(device: &Device, among: &Among) -> Result<Buffer<i32>> {
    Ok(device.upload(bytemuck::cast_slice(among.subset.unwrap_or_default()))?)
}

fn members<'a>(among: &Among, listed: &'a Buffer<i32>) -> Members<Host<'a>> {
    Members { count: among.count() as i64, bodies: listed, is_listed: among.subset.is_some().into() }
}

/// The boxes of one depth, and the places that they span.
struct Depth {
    ranges: Buffer<i32>,
    cuts: Buffer<i32>,
    places: Range<usize>,
}

fn boxes<'a>(lists: &'a Buffer<i32>, ranges: &'a Buffer<i32>) -> Boxes<Host<'a>> {
    Boxes { stride: lists.len() as i64 / 9, lists, count: ranges.len() as i64 / 2, ranges }
}

impl Depth {
    fn words(&self) -> usize {
        self.places.len().div_ceil(LANES)
    }

    fn sweep<'a>(&'a self, lists: &'a Buffer<i32>) -> Sweep<Host<'a>> {
        let (first, words) = (self.places.start as i64, self.words() as i64);
        Sweep { boxes: boxes(lists, &self.ranges), cuts: &self.cuts, first, words }
    }
}

/// Particles that have been sorted along each axis.
struct Sorted<'a> {
    device: &'a Device,
    among: &'a Among<'a>,
    listed: Buffer<i32>,
    coordinates: Buffer<f64>,
    orders: Buffer<i32>,
    /// The present lists, and room for the next.
    lists: [Buffer<i32>; 2],
}

impl<'a> Sorted<'a> {
    fn new(device: &'a Device, among: &'a Among) -> Result<Self> {
        let (count, positions, listed) = (among.count(), &among.bodies.positions, listed(device, among)?);
        let (corner, period) = among.cube.map_or(([0.0; 3], 0.0), |cube| (cube.corner, cube.side));
        let (mut keys, members) = (device.zeros(3 * count)?, members(among, &listed));
        let arguments = Coordinates { members, positions, corner, period, coordinates: keys.writable() };
        device.launch(&Kernel::for_gpu(kernels::coordinates()), count, arguments)?;
        let (coordinates, orders) = primitives::sort(device, keys, count)?;

        // The room for the next lists holds the ranks until the first are made.
        let [mut lists, mut ranks] = [device.zeros(9 * count)?, device.zeros(9 * count)?];
        let arguments = Ranks { count: count as i64, orders: &orders, ranks: ranks.writable() };
        device.launch(&Kernel::for_gpu(kernels::ranks()), [count, 3], arguments)?;
        let arguments = Lists { count: count as i64, orders: &orders, ranks: &ranks, lists: lists.writable() };
        device.launch(&Kernel::for_gpu(kernels::lists()), [count, 3], arguments)?;
        Ok(Self { device, among, listed, coordinates, orders, lists: [lists, ranks] })
    }

    /// Cuts the boxes with these first places and numbers of particles, and writes the `order` of halves that are leaves.
    fn cut(&mut self, ranges: &[[i32; 2]], order: &mut Buffer<i32>) -> Result<Vec<Outcome>> {
        let Self { device, among, listed, coordinates, orders, lists: [lists, next] } = self;
        let (count, [last, its_count]) = (ranges.len(), ranges[ranges.len() - 1]);
        let places = ranges[0][0] as usize..(last + its_count) as usize;
        let mut depth = Depth { ranges: device.upload(ranges.as_flattened())?, cuts: device.zeros(3 * count)?, places };
        let (mut results, boxes, cuts) = (device.zeros(2 * count)?, boxes(lists, &depth.ranges), depth.cuts.writable());
        let arguments = Cut { boxes, coordinates: &*coordinates, cuts, results: results.writable() };
        device.launch(&Kernel::for_gpu(kernels::cut()), count, arguments)?;

        let (mut marks, mut counts) = (device.zeros(3 * depth.words())?, device.zeros(3 * depth.words())?);
        let arguments = Mark { sweep: depth.sweep(lists), marks: marks.writable(), counts: counts.writable() };
        device.launch(&Kernel::for_gpu(kernels::mark()), depth.words(), arguments)?;
        let arguments = Partition {
            sweep: depth.sweep(lists),
            marks: &marks,
            sums: &primitives::running_sums(device, &counts)?,
            members: members(among, listed),
            orders: &*orders,
            lists: next.writable(),
            order: order.writable(),
        };
        device.launch(&Kernel::for_gpu(kernels::partition()), depth.places.len(), arguments)?;
        self.lists.swap(0, 1);
        Ok(results.read()?.as_chunks().0.into())
    }
}

/// The box of `count` particles, whose cuts come next at each depth from its own on.
fn assemble(count: usize, depths: &mut [std::vec::IntoIter<Outcome>]) -> Part {
    if count <= LEAF {
        return Part { count, size: 0.0, halves: None };
    }
    let [lower, size] = depths[0].next().expect("every box that is no leaf was cut");
    let halves = [lower as usize, count - lower as usize].map(|count| assemble(count, &mut depths[1..]));
    Part { count, size, halves: Some(Box::new(halves)) }
}

/// Writes the bodies to `order` as they come.
pub(super) fn list(device: &Device, among: &Among, order: &mut Buffer<i32>) -> Result<()> {
    let listed = &listed(device, among)?;
    let arguments = Uncut { members: members(among, listed), order: order.writable() };
    Ok(device.launch(&Kernel::for_gpu(kernels::uncut()), among.count(), arguments)?)
}

/// Builds the binary tree, and writes the index of each sorted particle to `order`.
pub(super) fn cut(device: &Device, among: &Among, order: &mut Buffer<i32>) -> Result<Part> {
    let (count, mut depths) = (among.count(), vec![]);
    if count <= LEAF {
        return list(device, among, order).map(|()| assemble(count, &mut []));
    }
    let (mut sorted, mut ranges) = (Sorted::new(device, among)?, vec![[0, count as i32]]);
    while !ranges.is_empty() {
        let outcomes = sorted.cut(&ranges, order)?;
        let halves = |(&[start, count], &[lower, _]): (&[i32; 2], &Outcome)| {
            [[start, lower as i32], [start + lower as i32, count - lower as i32]]
        };
        ranges = ranges.iter().zip(&outcomes).flat_map(halves).filter(|&[_, count]| count as usize > LEAF).collect();
        depths.push(outcomes.into_iter());
    }
    Ok(assemble(count, &mut depths))
}

/// For each of these first places and numbers of particles, whether `order` has a marked body there.
pub(super) fn holds(device: &Device, ranges: &[[i32; 2]], order: &Buffer<i32>, marks: &Marks) -> Result<Vec<bool>> {
    let (count, mut answers) = (ranges.len(), device.zeros(ranges.len())?);
    let (ranges, marks) = (&device.upload(ranges.as_flattened())?, &device.upload(marks.words())?);
    device.launch(
        &Kernel::for_gpu(kernels::holds()),
        count,
        Holds { ranges, order, marks, answers: answers.writable() },
    )?;
    Ok(answers.read()?.iter().map(|&answer| answer == 1).collect())
}
