//! The short range: the launches of its tree.

use device::{Buffer, Device, Kernel};
use job::{Error, Result};
use nbody_cpu::CATALOGUE;
use nbody_kernels::mesh::TICKS;
use nbody_kernels::short_range::{self, CELL_WORDS, Measure, PROXIES, Pack, Packing, Reaches, WIDTH};

use super::Design;
use crate::buffers::Marks;
use crate::gravity::{Bodies, Forces, Method, Options, Request, Targets};
use crate::kd_tree::{Points, Topology};
use crate::mesh::Cube;

/// The estimated error that one cell may have, over the tolerance and a guess of the acceleration. Tuned for speed on
/// boxes at z = 0.
const TERM_SHARE: f64 = 1.0;

/// The estimated error that all cells together may have, over the tolerance and the acceleration. Estimates are
/// bounds, so it is above 1. Tuned on particles along a line, which come nearest to them.
const TOTAL_SHARE: f64 = 4.0;

/// The kernel of one design, with its cloud.
struct Law {
    design: Design,
    kernel: Kernel<short_range::ShortRange>,
    cloud: Buffer<f32>,
}

pub(super) struct ShortRange {
    topology: Topology,
    /// The bodies in the tree's order.
    pub order: Buffer<i32>,
    /// The particles and proxies. Between evaluations it is free for other uses.
    pub points: Buffer<i32>,
    reaches: Buffer<f32>,
    links: Buffer<i32>,
    cells: Buffer<i32>,
    leaves: Vec<i32>,
    law: Option<Law>,
    pack: Kernel<Pack>,
    measure: Kernel<Measure>,
}

/// One evaluation.
pub(super) struct Task<'a> {
    pub options: &'a Options,
    pub design: Design,
    pub cube: Cube,
    pub request: Request<'a>,
    pub long_range: &'a Forces,
    pub includes_long_range: bool,
}

impl ShortRange {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            topology: Topology::default(),
            order: device.zeros(0)?,
            points: device.zeros(0)?,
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
        let (count, positions) = (bodies.len(), bodies.positions()?);
        self.reserve(device, count)?;
        let position = |i: u32| cube.wrapped(positions[i as usize]);
        let points = Points { count, index: |n| n as u32, position, centre: [0.5 * cube.side; 3], size: cube.side };
        self.topology.build_on_device(&points, WIDTH, &mut self.points, &mut self.order)?;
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
    fn leaves_of(&self, targets: Targets) -> Result<Vec<i32>> {
        let Targets::Active(indices) = targets else { return Ok(self.leaves.clone()) };
        let (marks, order) = (Marks::new(self.order.len(), indices), self.order.read()?);
        let is_wanted = |&leaf: &i32| {
            let links = self.topology.links[leaf as usize];
            order[links.start as usize..][..links.count as usize].iter().any(|&body| marks.has(body))
        };
        Ok(self.leaves.iter().copied().filter(is_wanted).collect())
    }

    /// Computes the forces with the present tree, and returns ∂U/∂ ln ε of the leaves that hold a target.
    pub fn compute(&mut self, device: &Device, task: Task, forces: &mut Forces) -> Result<f64> {
        let Task { options, design, cube, request, .. } = task;
        let (bodies, nodes) = (request.sources, self.topology.links.len());
        let (count, mass) = (bodies.len(), bodies.total_mass / bodies.len() as f64);
        let (range, stride) = (design.range / design.cells as f64 * cube.side, count + PROXIES * nodes);
        let (first_proxy, length, tick) = (count as i64, stride as i64, (cube.side / range / TICKS) as f32);
        let (reach_factor, reach_stride) = (options.reach() / range, i64::from(bodies.softening_varies()));
        device.reserve(&mut self.points, 4 * stride)?;
        device.reserve(&mut self.cells, CELL_WORDS * nodes)?;
        device.reserve(&mut self.reaches, if bodies.softening_varies() { stride } else { 1 })?;
        self.reaches.fill(1, |first| first[0] = (bodies.largest_softening * reach_factor).powi(2) as f32)?;
        let arguments = Pack {
            bodies: bodies.arguments(),
            cube: cube.arguments(),
            order: &self.order,
            mass_factor: 1.0 / mass,
            reach_factor,
            packing: Packing { count: first_proxy, stride: length, tick },
            points: self.points.writable(),
            reaches: self.reaches.writable(),
        };
        device.launch(&self.pack, count, arguments)?;
        for level in self.topology.levels.iter().rev() {
            let arguments = Measure {
                first: level.start as i64,
                links: &self.links,
                packing: Packing { count: first_proxy, stride: length, tick },
                points: self.points.writable(),
                reaches: self.reaches.writable(),
                reach_stride,
                cells: self.cells.writable(),
            };
            device.launch(&self.measure, level.len(), arguments)?;
        }

        let leaves = device.upload(&self.leaves_of(request.targets)?)?;
        let law = match self.law.take().filter(|law| law.design == design) {
            Some(law) => self.law.insert(law),
            None => self.law.insert(Law {
                design,
                kernel: Kernel::new(&CATALOGUE, short_range::short_range(design.degree)),
                cloud: device.upload(&design.cloud().pull().iter().map(|&p| p as f32).collect::<Vec<_>>())?,
            }),
        };
        // A smaller tolerance means more cells, whose errors partly add up.
        let (tolerance, unit) = (1e-3 * (options.tolerance.get() / 1e-3).powf(1.12), options.g.get() * mass / range);
        let mut work = device.zeros(leaves.len())?;
        let arguments = short_range::ShortRange {
            leaves: &leaves,
            cells: &self.cells,
            packing: Packing { count: first_proxy, stride: length, tick },
            points: &self.points,
            reaches: Reaches { values: &self.reaches, stride: reach_stride },
            order: &self.order,
            cloud: &law.cloud,
            law: options.pair_law() as i32,
            softening_share: options.reach().powi(-2) as f32,
            term_share: if options.method == Method::P3m { 0.0 } else { (TERM_SHARE * tolerance) as f32 },
            total_share: (TOTAL_SHARE * tolerance) as f32,
            long_range: task.long_range.arguments(),
            include_long_range: task.includes_long_range.into(),
            acceleration_unit: unit / range,
            potential_unit: unit,
            forces: forces.delivery().arguments(),
            softening_work: work.writable(),
        };
        device.launch(&law.kernel, leaves.len(), arguments)?;
        Ok(unit * mass * work.read()?.iter().map(|&share| f64::from(share)).sum::<f64>())
    }
}
