//! The launches of the tree method.
//!
//! After the upward pass, the targets' tree is descended in batches of consecutive nodes. All batches share the room
//! for lists, and one keeps what its children inherit only until they are done. So none of that grows with the problem.

use std::ops::Range;

use device::{Buffer, Device, Host, Kernel};
use job::Result;
use kernel::group::LANES;
use nbody_cpu::CATALOGUE;
use nbody_kernels::Precision;
use nbody_kernels::tree::{
    self, Bequeath, Cell, Estimate, Evaluate, FarField, Geometry, Inherit, LEAF, LISTS, Legacy, Links, Lists, Moments,
    Multipole, NEAR, NearField, Tree, Walk, Weakest, local_words,
};

use super::engine::{Evaluation, Set};
use super::essential::Pruning;
use super::plan::Plan;

/// The first room in a list. It is no multiple of a large power of two, so that lists spread over a cache's sets.
const FIRST_CAPACITY: usize = 1040;

/// The most sinks of a batch and the most entries in their lists: for each thread of a CPU, whose caches should hold
/// them, and for a GPU, which wants enough groups to fill it.
const CPU_BATCH: (usize, usize) = (256, 1 << 19);
const GPU_BATCH: (usize, usize) = (1 << 14, 1 << 26);

/// The nanoseconds that each entry in the first three lists of a leaf costs a core, on a Plummer sphere at order 5.
const ENTRY_COSTS: [f32; 3] = [14.0, 32.0, 230.0];

struct Kernels<T: Precision> {
    geometry: Kernel<Geometry<T>>,
    moments: Kernel<Moments<T>>,
    estimate: Kernel<Estimate<T>>,
    weakest: Kernel<Weakest<T>>,
    walk: Kernel<Walk<T>>,
    bequeath: Kernel<Bequeath>,
    far_field: Kernel<FarField<T>>,
    inherit: Kernel<Inherit<T>>,
    evaluate: Kernel<Evaluate<T>>,
    near_field: Kernel<NearField<T>>,
}

/// The nodes of a tree on the device.
pub(super) struct Nodes<T> {
    pub links: Buffer<i32>,
    pub cells: Buffer<T>,
}

impl<T: Precision> Nodes<T> {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self { links: device.zeros(0)?, cells: device.zeros(0)? })
    }

    fn measure(&mut self, device: &Device, geometry: &Kernel<Geometry<T>>, set: &Set<T>) -> Result<()> {
        set.topology.upload_links(device, &mut self.links)?;
        device.reserve(&mut self.cells, set.topology.links.len() * Cell::<T>::WORDS)?;
        for level in set.topology.levels.iter().rev() {
            let (first, cells) = (level.start as i64, self.cells.writable());
            device.launch(
                geometry,
                level.len(),
                Geometry { first, links: &self.links, particles: &set.particles, cells },
            )?;
        }
        Ok(())
    }

    pub fn tree<'a>(&'a self, set: &'a Set<T>) -> Tree<T, Host<'a>> {
        Tree { links: &self.links, cells: &self.cells, particles: &set.particles }
    }
}

/// The lists of consecutive sinks.
struct Batch {
    first: usize,
    capacity: usize,
    entries: Buffer<i32>,
    lengths: Buffer<i32>,
}

/// What the latest batch of one level has left for its children.
struct Level<T> {
    first: usize,
    /// The room that a list on this level has needed.
    capacity: usize,
    starts: Buffer<i32>,
    entries: Buffer<i32>,
    locals: Buffer<T>,
}

impl<T: Precision> Level<T> {
    fn new(device: &Device) -> Result<Self> {
        let (starts, entries, locals) = (device.zeros(0)?, device.zeros(0)?, device.zeros(0)?);
        Ok(Self { first: 0, capacity: FIRST_CAPACITY, starts, entries, locals })
    }
}

impl Batch {
    fn lists(&self) -> Lists<Host<'_>> {
        Lists {
            first: self.first as i64,
            capacity: self.capacity as i64,
            entries: &self.entries,
            lengths: &self.lengths,
        }
    }
}

pub(super) struct Multipoles<T: Precision> {
    device: Device,
    pub plan: Plan,
    kernels: Kernels<T>,
    pub pruning: Pruning<T>,
    /// This rank's nodes, and then those that others have sent.
    pub sources: Nodes<T>,
    /// The roots of their trees.
    pub roots: Vec<i32>,
    targets: Nodes<T>,
    pub multipoles: Buffer<T>,
    pub accelerations: Buffer<T>,
    /// The work of each target leaf, by node. It is counted only if there is room for it here.
    pub work: Vec<f32>,
    fields: Buffer<T>,
    batch: Batch,
    /// The first is above the root.
    levels: Vec<Level<T>>,
}

impl<T: Precision> Multipoles<T> {
    pub fn new(device: &Device, plan: &Plan) -> Result<Self> {
        let kernels = Kernels {
            geometry: Kernel::new(&CATALOGUE, tree::geometry()),
            moments: Kernel::new(&CATALOGUE, tree::moments(plan.order)),
            estimate: Kernel::new(&CATALOGUE, tree::estimate()),
            weakest: Kernel::new(&CATALOGUE, tree::weakest()),
            walk: Kernel::new(&CATALOGUE, tree::walk()),
            bequeath: Kernel::new(&CATALOGUE, tree::bequeath()),
            far_field: Kernel::new(&CATALOGUE, tree::far_field(plan.order)),
            inherit: Kernel::new(&CATALOGUE, tree::inherit(plan.order)),
            evaluate: Kernel::new(&CATALOGUE, tree::evaluate(plan.order)),
            near_field: Kernel::new(&CATALOGUE, tree::near_field(plan.options.pair_law())),
        };
        Ok(Self {
            device: device.clone(),
            plan: *plan,
            kernels,
            pruning: Pruning::new(),
            sources: Nodes::new(device)?,
            roots: vec![0],
            work: vec![],
            targets: Nodes::new(device)?,
            multipoles: device.zeros(0)?,
            accelerations: device.zeros(0)?,
            fields: device.zeros(0)?,
            batch: Batch { first: 0, capacity: 0, entries: device.zeros(0)?, lengths: device.zeros(0)? },
            levels: vec![],
        })
    }

    /// Measures the sources' cells and computes their multipoles.
    pub fn ascend(&mut self, sources: &Set<T>) -> Result<()> {
        let Self { device, plan, kernels, multipoles, .. } = self;
        self.sources.measure(device, &kernels.geometry, sources)?;
        device.reserve(multipoles, sources.topology.links.len() * Multipole::<T>::words_at(plan.order))?;
        for level in sources.topology.levels.iter().rev() {
            let (first, tree) = (level.start as i64, self.sources.tree(sources));
            device.launch(&kernels.moments, level.len(), Moments { first, tree, multipoles: multipoles.writable() })?;
        }
        Ok(())
    }

    /// Estimates the least acceleration in some nodes of the targets' tree, which has been measured.
    pub fn estimate(&mut self, sources: &Set<T>, targets: &Set<T>, nodes: &Buffer<i32>) -> Result<()> {
        let Self { device, accelerations, .. } = self;
        device.reserve(accelerations, targets.topology.links.len())?;
        let arguments = Estimate {
            sources: self.sources.tree(sources),
            roots: &device.upload(&self.roots)?,
            trees: self.roots.len() as i64,
            cells: if std::ptr::eq(sources, targets) { &self.sources.cells } else { &self.targets.cells },
            leaves: nodes,
            count: nodes.len() as i64,
            accelerations: accelerations.writable(),
        };
        Ok(device.launch(&self.kernels.estimate, nodes.len().div_ceil(LANES), arguments)?)
    }

    /// Computes the forces, allowing each term this share of the acceleration as its error.
    pub fn descend(&mut self, evaluation: &Evaluation<T>, error_share: f64) -> Result<()> {
        let Evaluation { sources, targets, .. } = *evaluation;
        if targets.count == 0 {
            return Ok(());
        }
        if !std::ptr::eq(sources, targets) {
            self.targets.measure(&self.device, &self.kernels.geometry, targets)?;
        }
        self.estimate(sources, targets, &self.device.upload(&targets.topology.leaves())?)?;
        let Self { device, plan, kernels, multipoles, accelerations, fields, batch, levels, work, .. } = self;
        let target_nodes = if std::ptr::eq(sources, targets) { &self.sources } else { &self.targets };
        for level in targets.topology.levels.iter().rev() {
            let (first, links) = (level.start as i64, &target_nodes.links);
            device.launch(
                &kernels.weakest,
                level.len(),
                Weakest { first, links, accelerations: accelerations.writable() },
            )?;
        }

        while levels.len() <= targets.topology.levels.len() {
            levels.push(Level::new(device)?);
        }
        // The root inherits the roots of the sources, which are still to be settled.
        (levels[0].starts, levels[0].entries) =
            (device.upload(&[0, self.roots.len() as i32])?, device.upload(&self.roots)?);
        let source_nodes = &self.sources;
        let mut descent = Descent {
            device,
            plan,
            error_share,
            kernels,
            evaluation,
            source_nodes,
            target_nodes,
            multipoles,
            accelerations,
            fields,
            work,
        };
        descent.descend(0..1, batch, levels)
    }
}

/// All that stays the same on the way down.
struct Descent<'a, T: Precision> {
    device: &'a Device,
    plan: &'a Plan,
    error_share: f64,
    kernels: &'a Kernels<T>,
    evaluation: &'a Evaluation<'a, T>,
    source_nodes: &'a Nodes<T>,
    target_nodes: &'a Nodes<T>,
    multipoles: &'a Buffer<T>,
    accelerations: &'a Buffer<T>,
    fields: &'a mut Buffer<T>,
    work: &'a mut [f32],
}

impl<'a, T: Precision> Descent<'a, T> {
    fn sources(&self) -> Tree<T, Host<'a>> {
        self.source_nodes.tree(self.evaluation.sources)
    }

    fn targets(&self) -> Tree<T, Host<'a>> {
        self.target_nodes.tree(self.evaluation.targets)
    }

    /// Finishes `sinks` and all below them. Their parents are in `levels[0]`.
    fn descend(&mut self, mut sinks: Range<usize>, batch: &mut Batch, levels: &mut [Level<T>]) -> Result<()> {
        let (most_sinks, most_entries) = if self.device.is_cpu() { CPU_BATCH } else { GPU_BATCH };
        while !sinks.is_empty() {
            let [parents, level, ..] = levels else { unreachable!("there is one for every level of the tree") };
            let fitting = (most_entries / (LISTS * level.capacity)).clamp(1, most_sinks);
            let count = sinks.len().min(fitting * self.device.workers());
            (batch.first, batch.capacity, level.first) = (sinks.start, level.capacity, sinks.start);
            if !self.walk(count, parents, batch)? {
                level.capacity = 2 * level.capacity - LANES / 2;
                continue;
            }
            if let Some(work) = self.work.get_mut(sinks.start..sinks.start + count) {
                for (work, lengths) in work.iter_mut().zip(batch.lengths.read_range(0..LISTS * count)?.chunks(LISTS)) {
                    *work = lengths.iter().zip(ENTRY_COSTS).map(|(&length, cost)| length as f32 * cost).sum();
                }
            }
            self.evaluate(count, parents, batch, &mut level.locals)?;
            let links = &self.evaluation.targets.topology.links[sinks.start..][..count];
            let children =
                links[0].first_child as usize..(links[count - 1].first_child + links[count - 1].children) as usize;
            if !children.is_empty() {
                self.bequeath(links, batch, level)?;
                self.descend(children, batch, &mut levels[1..])?;
            }
            sinks.start += count;
        }
        Ok(())
    }

    /// Keeps the sources that the sinks of a batch leave to their children.
    fn bequeath(&self, sinks: &[Links<i32>], batch: &Batch, level: &mut Level<T>) -> Result<()> {
        let (lengths, mut starts) = (batch.lengths.read_range(0..LISTS * sinks.len())?, vec![0]);
        for (sink, lengths) in sinks.iter().zip(lengths.chunks(LISTS)) {
            starts.push(starts[starts.len() - 1] + if sink.children > 0 { lengths[NEAR as usize] } else { 0 });
        }
        self.device.reserve(&mut level.entries, starts[sinks.len()] as usize)?;
        level.starts = self.device.upload(&starts)?;
        let arguments = Bequeath { lists: batch.lists(), starts: &level.starts, entries: level.entries.writable() };
        Ok(self.device.launch(&self.kernels.bequeath, sinks.len(), arguments)?)
    }

    /// Fills the lists of a batch, and returns whether they had room.
    fn walk(&self, count: usize, parents: &Level<T>, batch: &mut Batch) -> Result<bool> {
        let Self { device, plan, .. } = self;
        device.reserve(&mut batch.entries, count * LISTS * batch.capacity)?;
        device.reserve(&mut batch.lengths, count * LISTS)?;
        let mut overflows = device.zeros(1)?;
        let arguments = Walk {
            sources: self.sources(),
            targets: self.targets(),
            accelerations: self.accelerations,
            rule: plan.rule(self.error_share),
            parents: Legacy { first: parents.first as i64, starts: &parents.starts, entries: &parents.entries },
            first: batch.first as i64,
            capacity: batch.capacity as i64,
            entries: batch.entries.writable(),
            lengths: batch.lengths.writable(),
            overflows: overflows.writable(),
        };
        device.launch(&self.kernels.walk, count, arguments)?;
        Ok(overflows.read()?[0] == 0)
    }

    /// Works off the lists of a batch.
    fn evaluate(&mut self, count: usize, parents: &Level<T>, batch: &Batch, locals: &mut Buffer<T>) -> Result<()> {
        let Self { device, kernels, multipoles, .. } = *self;
        device.reserve(locals, count * local_words(self.plan.order))?;
        let (sources, targets, lists) = (self.sources(), self.targets(), batch.lists());
        device.launch(
            &kernels.far_field,
            count,
            FarField { sources, multipoles, targets, lists, locals: locals.writable() },
        )?;
        if batch.first > 0 {
            let arguments = Inherit {
                targets: self.targets(),
                first_parent: parents.first as i64,
                parent_locals: &parents.locals,
                first: batch.first as i64,
                locals: locals.writable(),
            };
            device.launch(&kernels.inherit, count, arguments)?;
        }

        device.reserve(self.fields, count * 4 * LEAF)?;
        let (targets, lists, locals) = (self.targets(), batch.lists(), &*locals);
        device.launch(
            &kernels.evaluate,
            [LEAF, count],
            Evaluate { multipoles, targets, lists, locals, fields: self.fields.writable() },
        )?;
        let arguments = NearField {
            pairs: self.evaluation.pairs(false),
            sources: self.sources(),
            target_links: &self.target_nodes.links,
            lists: batch.lists(),
            fields: &*self.fields,
        };
        Ok(device.launch(&kernels.near_field, [LEAF, count], arguments)?)
    }
}
