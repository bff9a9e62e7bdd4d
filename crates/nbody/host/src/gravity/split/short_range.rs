//! The short range: the launches of its tree.

use device::{Buffer, Device, Host, Kernel};
use job::{Error, Result};
use nbody_cpu::CATALOGUE;
use nbody_kernels::mesh::TICKS;
use nbody_kernels::short_range::{self, CELL_WORDS, Measure, PROXIES, Pack, Packing, Reaches, WIDTH};

use super::Design;
use super::essential::Pruning;
use super::hybrid::Card;
use crate::gravity::{Bodies, Cost, Forces, Method, Options, Request, Targets};
use crate::kd_tree::{Among, Topology};
use crate::mesh::Cube;
use crate::ranks::Together;

/// The estimated error that one cell may have, over the tolerance and a guess of the acceleration. Tuned for speed on
/// boxes at z = 0.
const TERM_SHARE: f64 = 1.0;

/// The estimated error that all cells together may have, over the tolerance and the acceleration. Estimates are
/// bounds, so it is above 1. Tuned on particles along a line, which come nearest to them.
const TOTAL_SHARE: f64 = 3.0;

/// The part of [`TERM_SHARE`] that other ranks' sealed cells get. Leaves for which that was too much try the next.
const SEALED_SHARES: [f32; 3] = [0.3, 3e-3, 0.0];

/// The nanoseconds that a source of a leaf costs a core, on a box at z = 0.
const SOURCE_COST: f32 = 12.0;

/// What the kernel reports of a leaf.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Report {
    softening_work: f32,
    sources: f32,
    is_unsettled: f32,
    pub error: f32,
}

/// Trees on the device that walks them.
pub(super) struct Sources<'a> {
    pub cells: &'a Buffer<i32>,
    pub packing: Packing<Host<'a>>,
    pub points: &'a Buffer<i32>,
    pub reaches: Reaches<Host<'a>>,
    pub order: &'a Buffer<i32>,
    pub long_range: &'a Forces,
}

/// The kernel of one design, with its cloud.
pub(super) struct Law {
    design: Design,
    kernel: Kernel<short_range::ShortRange>,
    cloud: Buffer<f32>,
}

impl Law {
    pub fn new(device: &Device, design: Design) -> Result<Self> {
        let cloud = device.upload(&design.cloud().pull().iter().map(|&p| p as f32).collect::<Vec<_>>())?;
        Ok(Self { design, kernel: Kernel::new(&CATALOGUE, short_range::short_range(design.degree)), cloud })
    }

    /// Starts on the forces in `leaves` from the trees with these roots, and returns where their [`Report`]s will be.
    pub fn launch(
        &self,
        device: &Device,
        task: &Task,
        sources: Sources,
        [leaves, roots]: [&[i32]; 2],
        forces: &mut Forces,
    ) -> Result<Buffer<f32>> {
        let (options, [term_share, total_share], mut reports) =
            (task.options, task.shares(), device.zeros(4 * leaves.len())?);
        let (Sources { cells, packing, points, reaches, order, long_range }, count) = (sources, leaves.len());
        let arguments = short_range::ShortRange {
            leaves: &device.upload(leaves)?,
            cells,
            roots: &device.upload(roots)?,
            trees: roots.len() as i64,
            packing: Packing { count: packing.count, stride: packing.stride, tick: packing.tick },
            points,
            reaches: Reaches { values: reaches.values, stride: reaches.stride },
            order,
            cloud: &self.cloud,
            law: options.pair_law() as i32,
            softening_share: options.reach().powi(-2) as f32,
            term_share,
            total_share: if task.long_range.is_some() { total_share } else { f32::INFINITY },
            long_range: long_range.arguments(),
            include_long_range: task.includes_long_range.into(),
            acceleration_unit: task.potential_unit() / task.range(),
            potential_unit: task.potential_unit(),
            forces: forces.delivery().arguments(),
            reports: reports.writable(),
        };
        device.launch(&self.kernel, count, arguments)?;
        Ok(reports)
    }
}

/// The roots of the trees for all leaves, and the reports of a card that has taken them once.
pub(super) type HeadStart = (Vec<i32>, Vec<Report>);

pub(super) struct ShortRange {
    pub topology: Topology,
    /// The bodies in the tree's order.
    pub order: Buffer<i32>,
    /// The particles and proxies. Between evaluations it is free for other uses.
    pub points: Buffer<i32>,
    /// The length of each of their four arrays, and how much of that is kept for other ranks' points.
    pub stride: usize,
    pub spare: usize,
    pub reaches: Buffer<f32>,
    pub links: Buffer<i32>,
    pub cells: Buffer<i32>,
    pub pruning: Pruning,
    leaves: Vec<i32>,
    law: Option<Law>,
    pack: Kernel<Pack>,
    measure: Kernel<Measure>,
}

/// One evaluation.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub options: &'a Options,
    pub design: Design,
    pub cube: Cube,
    pub request: Request<'a>,
    /// Without it, a leaf's errors are only reported.
    pub long_range: Option<&'a Forces>,
    pub card: Option<&'a Card>,
    pub includes_long_range: bool,
}

impl Task<'_> {
    /// The distance at which the short range ends.
    pub fn range(&self) -> f64 {
        self.design.range / self.design.cells as f64 * self.cube.side
    }

    /// The unit of mass.
    fn mass(&self) -> f64 {
        self.request.sources.total_mass / self.request.sources.total as f64
    }

    /// The unit of the potential.
    pub fn potential_unit(&self) -> f64 {
        self.options.g.get() * self.mass() / self.range()
    }

    /// The estimated errors that one cell and all cells may have, as shares of the acceleration.
    pub fn shares(&self) -> [f32; 2] {
        // A smaller tolerance means more cells, whose errors partly add up.
        let tolerance = 1e-3 * (self.options.tolerance.get() / 1e-3).powf(1.12);
        [if self.options.method == Method::P3m { 0.0 } else { TERM_SHARE }, TOTAL_SHARE]
            .map(|share| (share * tolerance) as f32)
    }
}

impl ShortRange {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            topology: Topology::default(),
            order: device.zeros(0)?,
            points: device.zeros(0)?,
            stride: 0,
            spare: 0,
            pruning: Pruning::new(),
            reaches: device.zeros(0)?,
            links: device.zeros(0)?,
            cells: device.zeros(0)?,
            leaves: vec![],
            law: None,
            pack: Kernel::new(&CATALOGUE, short_range::pack()),
            measure: Kernel::new(&CATALOGUE, short_range::measure()),
        })
    }

    /// Makes room for the order of `count` bodies, and for sorting them.
    pub fn reserve(&mut self, device: &Device, count: usize) -> Result<()> {
        device.reserve(&mut self.order, count)?;
        // This is enough for the proxies of most trees too. Memory that is never touched costs a CPU nothing.
        Ok(device.reserve(&mut self.points, 4 * (count + count / 3))?)
    }

    /// Whether there is a tree of `count` bodies.
    pub fn has_tree(&self, count: usize) -> bool {
        self.topology.links.first().is_some_and(|root| root.count as usize == count)
    }

    /// Builds the tree.
    pub fn build(&mut self, device: &Device, options: &Options, bodies: &Bodies, cube: Cube) -> Result<()> {
        self.reserve(device, bodies.len())?;
        let among = Among { bodies, subset: None, cube: Some(cube), centre: [0.5 * cube.side; 3], size: cube.side };
        self.topology.build_among(device, &among, WIDTH, &mut self.points, &mut self.order)?;
        let finest = self.topology.finest.max(options.reach() * bodies.largest_softening / cube.side);
        if finest * TICKS * options.tolerance.get() < 1.0 {
            let message =
                format!("particles crowd within {finest:.0e} of the mesh's box, which its positions cannot resolve");
            return Err(Error::input(message).fix("use more softening, a larger tolerance, or a method without a mesh"));
        }
        self.leaves = self.topology.leaves();
        self.topology.upload_links(device, &mut self.links)
    }

    /// The leaves that hold a target.
    fn leaves_of(&self, device: &Device, targets: Targets) -> Result<Vec<i32>> {
        let Targets::Active(indices) = targets else { return Ok(self.leaves.clone()) };
        self.topology.holding(device, &self.leaves, &self.order, indices)
    }

    pub fn packing<'a>(&self, task: &Task) -> Packing<Host<'a>> {
        let tick = (task.cube.side / task.range() / TICKS) as f32;
        Packing { count: task.request.sources.len() as i64, stride: self.stride as i64, tick }
    }

    pub fn reaches(&self, task: &Task) -> Reaches<Host<'_>> {
        Reaches { values: &self.reaches, stride: task.request.sources.softening_varies().into() }
    }

    /// Makes the particles, the cells and the proxies from the bodies as they are now.
    pub fn measure(&mut self, device: &Device, task: &Task) -> Result<()> {
        let (bodies, nodes) = (task.request.sources, self.topology.links.len());
        let reach_factor = task.options.reach() / task.range();
        self.stride = bodies.len() + PROXIES * nodes + self.spare;
        device.reserve(&mut self.points, 4 * self.stride)?;
        device.reserve(&mut self.cells, CELL_WORDS * nodes)?;
        device.reserve(&mut self.reaches, if bodies.softening_varies() { self.stride.max(1) } else { 1 })?;
        self.reaches.fill(1, |first| first[0] = (bodies.largest_softening * reach_factor).powi(2) as f32)?;
        let arguments = Pack {
            bodies: bodies.arguments(),
            cube: task.cube.arguments(),
            order: &self.order,
            mass_factor: 1.0 / task.mass(),
            reach_factor,
            packing: self.packing(task),
            points: self.points.writable(),
            reaches: self.reaches.writable(),
        };
        device.launch(&self.pack, bodies.len(), arguments)?;
        for level in self.topology.levels.iter().rev() {
            let arguments = Measure {
                first: level.start as i64,
                links: &self.links,
                packing: self.packing(task),
                points: self.points.writable(),
                reaches: self.reaches.writable(),
                reach_stride: bodies.softening_varies().into(),
                cells: self.cells.writable(),
            };
            device.launch(&self.measure, level.len(), arguments)?;
        }
        Ok(())
    }

    /// Computes the forces in `leaves` from the trees with these roots, and returns the kernel's report on each.
    fn sum(
        &mut self,
        device: &Device,
        task: &Task,
        [leaves, roots]: [&[i32]; 2],
        streamed: Option<Vec<Report>>,
        forces: &mut Forces,
    ) -> Result<Vec<Report>> {
        if let Some(card) = task.card {
            let first = || self.stream(card, &Task { long_range: None, ..*task }, [leaves, roots], forces);
            let mut reports = streamed.map_or_else(first, Ok)?;
            return self.settle(card, task, [leaves, roots], &mut reports, forces).map(|()| reports);
        }
        let law = self.law.take().filter(|law| law.design == task.design);
        let law = law.map_or_else(|| Law::new(device, task.design), Ok)?;
        let sources = Sources {
            cells: &self.cells,
            packing: self.packing(task),
            points: &self.points,
            reaches: self.reaches(task),
            order: &self.order,
            long_range: task.long_range.expect("only a card starts before the long range"),
        };
        let reports = law.launch(device, task, sources, [leaves, roots], forces)?;
        self.law = Some(law);
        Ok(bytemuck::cast_slice(&reports.read()?).into())
    }

    /// Has the card take all leaves once, while this thread does what it must `meanwhile`.
    pub fn start(
        &mut self,
        device: &Device,
        card: &Card,
        task: Task,
        forces: &mut Forces,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<HeadStart> {
        let leaves = self.leaves.clone();
        self.measure(device, &task)?;
        let roots = self.import(device, &task, &leaves, SEALED_SHARES[0] * task.shares()[0])?;
        let reports = std::thread::scope(|scope| {
            let feeder = scope.spawn(|| self.stream(card, &task, [&leaves, &roots], forces));
            meanwhile().and(feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        Ok((roots, reports))
    }

    /// Computes the forces with the present tree, and returns ∂U/∂ ln ε of all ranks' leaves that hold a target.
    pub fn compute(
        &mut self,
        device: &Device,
        task: Task,
        mut head_start: Option<HeadStart>,
        forces: &mut Forces,
        costs: &mut Vec<Cost>,
    ) -> Result<f64> {
        let (cluster, mut leaves, mut work) =
            (&task.request.sources.cluster, self.leaves_of(device, task.request.targets)?, 0.0);
        if head_start.is_none() {
            self.measure(device, &task)?;
        }
        for (attempt, share) in SEALED_SHARES.into_iter().enumerate() {
            let (roots, streamed) = head_start.take().unzip();
            let roots = roots.map_or_else(|| self.import(device, &task, &leaves, share * task.shares()[0]), Ok)?;
            let reports = self.sum(device, &task, [&leaves, &roots], streamed, forces)?;
            if attempt == 0 && cluster.size() > 1 && matches!(task.request.targets, Targets::All) {
                let sources = leaves.iter().zip(&reports).map(|(&leaf, report)| (leaf, SOURCE_COST * report.sources));
                *costs = Cost::of_leaves(&self.topology, &self.order.read()?, sources);
            }
            let is_settled = |report: &Report| report.is_unsettled == 0.0 || share == 0.0;
            work += reports
                .iter()
                .filter(|report| is_settled(report))
                .map(|report| f64::from(report.softening_work))
                .sum::<f64>();
            leaves = leaves
                .into_iter()
                .zip(&reports)
                .filter(|(_, report)| !is_settled(report))
                .map(|(leaf, _)| leaf)
                .collect();
            if !cluster.any(!leaves.is_empty()) {
                break;
            }
        }
        Ok(task.potential_unit() * task.mass() * cluster.sum([work])[0])
    }
}
