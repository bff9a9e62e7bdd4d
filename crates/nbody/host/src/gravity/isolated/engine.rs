//! The launches in one precision: arranging the particles, direct summation, and the spot check of the tree.

use std::borrow::Cow;

use device::{Buffer, Device, Host, Kernel, Writable};
use job::Result;
use nbody_cpu::CATALOGUE;
use nbody_kernels::Precision;
use nbody_kernels::pair::{self, Direct, Pairs, SOURCE_TILE, SPOTS, SpotCheck};
use nbody_kernels::particle::{self, Arrange, Arranged, Particle};

use super::frame::Frame;
use super::multipole::Multipoles;
use super::plan::Plan;
use crate::buffers::Marks;
use crate::gravity::forces::Delivery;
use crate::gravity::{Bodies, Cost, Force, Forces, Method, Request, Targets, relative_errors, sample_part};
use crate::kd_tree::{Among, Topology};
use crate::ranks::Together;

/// Active targets have a tree of their own. To bound a CPU's memory they are taken in batches of this share of the
/// sources, but of no fewer than the second number.
const BATCH: (usize, usize) = (16, 1 << 16);

/// How often the tree's opening rule is tightened after a failed spot check. What is left then is rounding.
const MOST_TIGHTENINGS: usize = 3;

/// Sources or targets, in the order and the units of the kernels.
pub(super) struct Set<T> {
    pub count: usize,
    pub particles: Buffer<T>,
    /// The body that each is, or −1 for one of another rank.
    pub order: Buffer<i32>,
    pub topology: Topology,
}

impl<T: Precision> Set<T> {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self { count: 0, particles: device.zeros(0)?, order: device.zeros(0)?, topology: Topology::default() })
    }

    /// Particles that have been arranged already.
    fn of(device: &Device, particles: &[T], order: &[i32]) -> Result<Self> {
        let (count, topology) = (order.len(), Topology::default());
        Ok(Self { count, particles: device.upload(particles)?, order: device.upload(order)?, topology })
    }

    fn words(&self) -> Result<Cow<'_, [T]>> {
        Ok(self.particles.read_range(0..self.count * Particle::<T>::WORDS)?)
    }

    fn arranged(&self) -> Arranged<T, Host<'_>> {
        Arranged { particles: &self.particles, order: &self.order }
    }

    /// Makes the set that of `bodies` or of a subset of them, in the order of a new tree if the method has one.
    fn sort(
        &mut self,
        device: &Device,
        plan: &Plan,
        bodies: &Bodies,
        subset: Option<&[u32]>,
        frame: &Frame,
    ) -> Result<()> {
        let among = Among { bodies, subset, cube: None, centre: frame.centre, size: frame.length };
        let count = among.count();
        self.count = count;
        // Other ranks' particles will follow. Memory that is never touched costs a CPU nothing.
        let room = if bodies.cluster.size() > 1 && subset.is_none() { count + count / 2 } else { count };
        device.reserve(&mut self.order, room)?;
        device.reserve(&mut self.particles, room * Particle::<T>::WORDS)?;
        if plan.options.method == Method::Direct {
            return among.list(device, &mut self.order);
        }
        self.topology.build_among(device, &among, plan.options.node_width, &mut self.particles, &mut self.order)
    }

    /// Makes the particles from the bodies as they are now.
    fn arrange(
        &mut self,
        device: &Device,
        kernel: &Kernel<Arrange<T>>,
        plan: &Plan,
        bodies: &Bodies,
        frame: &Frame,
    ) -> Result<()> {
        let arguments = Arrange {
            bodies: nbody_kernels::bodies::Bodies { count: self.count as i64, ..bodies.arguments() },
            order: &self.order,
            // In f64, moving the origin would only round the positions.
            origin: if T::SPLIT { frame.centre } else { [0.0; 3] },
            length_factor: 1.0 / frame.length,
            mass_factor: 1.0 / frame.mass,
            reach_factor: plan.options.reach() / frame.length,
            particles: self.particles.writable(),
        };
        Ok(device.launch(kernel, self.count, arguments)?)
    }
}

/// The sources and targets of one evaluation, and where its results go.
#[derive(Clone, Copy)]
pub(super) struct Evaluation<'a, T> {
    pub sources: &'a Set<T>,
    /// The same set as the sources, or another.
    pub targets: &'a Set<T>,
    request: Request<'a>,
    plan: &'a Plan,
    frame: Frame,
    forces: Delivery<'a>,
    doubts: Writable<'a, i32>,
}

impl<T: Precision> Evaluation<'_, T> {
    pub fn pairs(&self, accumulate: bool) -> Pairs<T, Host<'_>> {
        let (Frame { length, mass, .. }, options) = (self.frame, self.plan.options);
        Pairs {
            sources: self.sources.arranged(),
            targets: self.targets.arranged(),
            exclude_self: self.request.targets_are_sources().into(),
            softening_share: T::nearest(self.plan.options.reach().powi(-2)),
            acceleration_unit: options.g.get() * (mass / length) / length,
            potential_unit: options.g.get() * (mass / length),
            accumulate: accumulate.into(),
            forces: self.forces.arguments(),
            lightest: T::nearest(self.request.sources.lightest / mass),
            rounding_allowed: T::nearest(options.tolerance.get() / 2.0),
            doubts: self.doubts,
        }
    }

    /// The square of the sources' longest reach of softening.
    fn reach2(&self) -> T {
        T::nearest((self.request.sources.largest_softening * self.plan.options.reach() / self.frame.length).powi(2))
    }

    /// Sums over this rank's sources, and then over each other rank's in turn.
    fn sum_directly(&self, device: &Device, kernel: &Kernel<Direct<T>>) -> Result<()> {
        let (cluster, reach2, mut has_begun) = (&self.request.sources.cluster, self.reach2(), false);
        let mut add = |sources: &Set<T>| -> Result<()> {
            let tile = if device.is_cpu() { SOURCE_TILE } else { sources.count.max(1) };
            for first in (0..sources.count).step_by(tile) {
                let (range, evaluation) =
                    ([first as i64, sources.count.min(first + tile) as i64], Evaluation { sources, ..*self });
                let pairs = evaluation.pairs(std::mem::replace(&mut has_begun, true));
                device.launch(kernel, self.targets.count, Direct { pairs, range, reach2 })?;
            }
            Ok(())
        };
        add(self.sources)?;
        (1..cluster.size()).try_for_each(|steps| {
            let particles = cluster.pass_on(steps, &self.sources.words()?);
            add(&Set::of(device, &particles, &vec![-1; particles.len() / Particle::<T>::WORDS])?)
        })
    }

    /// The exact forces on the targets, of which each rank has only a few.
    fn spot_check(&self, device: &Device, kernel: &Kernel<SpotCheck<T>>) -> Result<Vec<Force>> {
        let cluster = &self.request.sources.cluster;
        let ((own, total), tiles) = (cluster.in_a_row(self.targets.count), self.sources.count.div_ceil(SOURCE_TILE));
        let mut order = vec![-1; total];
        order[own.clone()].copy_from_slice(&self.targets.order.read()?);
        let targets = &Set::of(device, &cluster.gather_lists(&self.targets.words()?).concat(), &order)?;
        let (evaluation, mut results) = (Evaluation { targets, ..*self }, device.zeros(tiles * SPOTS * 4)?);
        let (pairs, count, reach2) = (evaluation.pairs(false), self.sources.count as i64, self.reach2());
        device.launch(kernel, [total, tiles], SpotCheck { pairs, count, reach2, results: results.writable() })?;
        let sums = cluster.sum(results.sum_records::<{ 4 * SPOTS }>()?);
        Ok(bytemuck::cast_slice(&sums)[own].into())
    }
}

pub(super) struct Engine<T: Precision> {
    device: Device,
    plan: Plan,
    arrange: Kernel<Arrange<T>>,
    direct: Kernel<Direct<T>>,
    spot_check: Kernel<SpotCheck<T>>,
    multipoles: Option<Multipoles<T>>,
    sources: Set<T>,
    targets: Set<T>,
    /// The opening rule that the last spot check approved of. Without one, there is no tree to keep.
    pub error_share: Option<f64>,
}

impl<T: Precision> Engine<T> {
    /// The engine in `slot`, which is made when it is first needed.
    pub fn kept_in<'a>(slot: &'a mut Option<Self>, device: &Device, plan: Plan) -> Result<&'a mut Self> {
        let engine = match slot.take() {
            Some(engine) => engine,
            None => Self {
                device: device.clone(),
                plan,
                arrange: Kernel::new(&CATALOGUE, particle::arrange()),
                direct: Kernel::new(&CATALOGUE, pair::direct(plan.options.pair_law())),
                spot_check: Kernel::new(&CATALOGUE, pair::spot_check(plan.options.pair_law())),
                multipoles: (plan.options.method == Method::Tree)
                    .then(|| Multipoles::new(device, &plan))
                    .transpose()?,
                sources: Set::new(device)?,
                targets: Set::new(device)?,
                error_share: None,
            },
        };
        Ok(slot.insert(engine))
    }

    /// Computes the forces, and returns whether this precision sufficed on all ranks.
    pub fn compute(&mut self, request: Request, forces: &mut Forces, costs: &mut Vec<Cost>) -> Result<bool> {
        let (cluster, frame) = (&request.sources.cluster, Frame::new(request, self.plan.options.reach())?);
        // Leave room below the smallest mass for the powers of radii that multiply it.
        if T::SPLIT && request.sources.lightest < 1e-18 * frame.mass {
            return Ok(false);
        }
        let targets = cluster.total(request.target_count());
        if targets == 0 {
            return Ok(true);
        }
        if self.error_share.is_none() {
            self.sources.sort(&self.device, &self.plan, request.sources, None, &frame)?;
        }
        self.sources.arrange(&self.device, &self.arrange, &self.plan, request.sources, &frame)?;
        let counts_work = cluster.size() > 1 && matches!(request.targets, Targets::All);
        if let Some(multipoles) = &mut self.multipoles {
            if T::SPLIT && cluster.any(self.sources.topology.finest < 1e2 * T::SMALLEST_RADIUS) {
                return Ok(false);
            }
            multipoles.ascend(&self.sources)?;
            multipoles.work = vec![0.0; if counts_work { self.sources.topology.links.len() } else { 0 }];
        }

        let (tolerance, mut error_share) =
            (self.plan.options.tolerance.get(), self.error_share.unwrap_or(self.plan.error_share()));
        // The opening rule is fitted to random sets. On a lattice errors add up, and forces cancel.
        let is_unproven = self.multipoles.is_some() && self.error_share.is_none() && error_share.is_finite();
        for tightenings in 0.. {
            let mut doubts = self.device.zeros(2)?;
            self.evaluate(request, frame, error_share, (forces.delivery(), doubts.writable()))?;
            let doubts = doubts.read()?;
            let [unresolved, noisy] = cluster.sum([doubts[0], doubts[1]].map(f64::from));
            // The tolerance leaves one target in a hundred free, and some always lie where the force is near zero.
            if unresolved > 0.0 || (T::SPLIT && noisy as usize > targets / 200) {
                return Ok(false);
            }
            let is_checked = is_unproven && tightenings < MOST_TIGHTENINGS;
            let error = if is_checked { self.spot_error(request, frame, forces)? } else { 0.0 };
            // That error is about the 97th percentile, so it has to stay short of the tolerance: far short for a set
            // that has failed once, whose errors have a long tail.
            if error <= tolerance * if tightenings == 0 { 0.75 } else { 0.05 } {
                break;
            }
            error_share *= (0.02 * tolerance / error).powf(1.0 / self.plan.exponent());
        }
        self.error_share = Some(error_share);
        if let Some(Multipoles { work, .. }) = self.multipoles.as_ref().filter(|_| counts_work) {
            let leaves = self.sources.topology.leaves().into_iter().map(|leaf| (leaf, work[leaf as usize]));
            *costs = Cost::of_leaves(&self.sources.topology, &self.sources.order.read()?, leaves);
        }
        Ok(true)
    }

    /// Computes the forces on all targets with one opening rule.
    fn evaluate(
        &mut self,
        request: Request,
        frame: Frame,
        error_share: f64,
        (forces, doubts): (Delivery, Writable<i32>),
    ) -> Result<()> {
        let Self { device, plan, arrange, direct, multipoles, sources, targets, .. } = self;
        multipoles.iter_mut().try_for_each(|multipoles| multipoles.import(device, sources, request, error_share))?;
        let size =
            if multipoles.is_some() && device.is_cpu() { (sources.count / BATCH.0).max(BATCH.1) } else { usize::MAX };
        let sources = &*sources;
        let mut deliver = |targets: &Set<T>| {
            let evaluation = Evaluation { sources, targets, request, plan, frame, forces, doubts };
            match multipoles {
                Some(multipoles) => multipoles.descend(&evaluation, error_share),
                None => evaluation.sum_directly(device, direct),
            }
        };
        if let Targets::All = request.targets {
            return deliver(sources);
        }
        let mut deliver_batch = |subset: Option<&[u32]>| {
            targets.sort(device, plan, request.target_bodies(), subset, &frame)?;
            targets.arrange(device, arrange, plan, request.target_bodies(), &frame)?;
            deliver(targets)
        };
        let Targets::Active(indices) = request.targets else { return deliver_batch(None) };
        if indices.len() <= size {
            return deliver_batch(Some(indices));
        }
        // In the order of the sources' tree, each batch is compact.
        let (marks, mut batch, mut place) = (Marks::new(sources.count, indices), vec![], 0);
        while place < sources.count {
            let order = sources.order.read_range(place..sources.count.min(place + BATCH.1 / 8))?;
            batch.extend(order.iter().filter(|&&i| marks.has(i)).map(|&i| i as u32));
            place += order.len();
            if batch.len() >= size || place == sources.count {
                deliver_batch(Some(&batch))?;
                batch.clear();
            }
        }
        Ok(())
    }

    /// The second largest relative error among targets spread through the system. The largest may lie where the force
    /// is near zero.
    fn spot_error(&self, request: Request, frame: Frame, forces: &mut Forces) -> Result<f64> {
        let (Self { device, plan, sources, .. }, cluster) = (self, &request.sources.cluster);
        let sample = sample_part(cluster, request.target_count(), SPOTS);
        let chosen: Vec<i32> = match request.targets {
            Targets::All => primitives::pick(device, &sources.order, 1, &sample)?.read()?.into(),
            Targets::Active(indices) => sample.iter().map(|&n| indices[n as usize] as i32).collect(),
            Targets::Points(_) => sample.iter().map(|&n| n as i32).collect(),
        };
        let mut targets = Set::of(device, &vec![T::nearest(0.0); chosen.len() * Particle::<T>::WORDS], &chosen)?;
        targets.arrange(device, &self.arrange, plan, request.target_bodies(), &frame)?;
        let (found, mut doubts) = (forces.pick(chosen.iter().map(|&i| i as usize))?, device.zeros(2)?);
        let (targets, forces, doubts) = (&targets, forces.delivery(), doubts.writable());
        let exact = Evaluation { sources, targets, request, plan, frame, forces, doubts }
            .spot_check(device, &self.spot_check)?;
        let mut errors = cluster.gather_lists(&relative_errors(found.into_iter().zip(exact))).concat();
        errors.sort_by(f64::total_cmp);
        Ok(errors[errors.len().saturating_sub(2)])
    }
}
