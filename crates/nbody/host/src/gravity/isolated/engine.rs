//! The launches in one precision: arranging the particles, direct summation, and the spot check of the tree.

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
use crate::gravity::{Bodies, Force, Forces, Method, Request, Targets, relative_errors, sample};
use crate::kd_tree::{Points, Topology};

/// Active targets have a tree of their own. To bound its memory they are taken in batches of this share of the
/// sources, but of no fewer than the second number.
const BATCH: (usize, usize) = (16, 1 << 16);

/// How often the tree's opening rule is tightened after a failed spot check. What is left then is rounding.
const MOST_TIGHTENINGS: usize = 3;

/// Sources or targets, in the order and the units of the kernels.
pub(super) struct Set<T> {
    pub count: usize,
    pub particles: Buffer<T>,
    order: Buffer<i32>,
    pub topology: Topology,
}

impl<T: Precision> Set<T> {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self { count: 0, particles: device.zeros(0)?, order: device.zeros(0)?, topology: Topology::default() })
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
        let count = subset.map_or(bodies.len(), <[u32]>::len);
        let index = |n: usize| subset.map_or(n as u32, |subset| subset[n]);
        self.count = count;
        device.reserve(&mut self.order, count)?;
        device.reserve(&mut self.particles, count * Particle::<T>::WORDS)?;
        if plan.options.method == Method::Direct {
            return Ok(self.order.fill(count, |order| (0..count).for_each(|n| order[n] = index(n) as i32))?);
        }
        let positions = bodies.positions()?;
        let points =
            Points { count, index, position: |i: u32| positions[i as usize], centre: frame.centre, size: frame.length };
        self.topology.build_on_device(&points, plan.options.node_width, &mut self.particles, &mut self.order)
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

    fn sum_directly(&self, device: &Device, kernel: &Kernel<Direct<T>>) -> Result<()> {
        let (count, reach2) = (self.sources.count, self.reach2());
        let tile = if device.is_cpu() { SOURCE_TILE } else { count };
        for first in (0..count).step_by(tile) {
            let range = [first as i64, count.min(first + tile) as i64];
            device.launch(kernel, self.targets.count, Direct { pairs: self.pairs(first > 0), range, reach2 })?;
        }
        Ok(())
    }

    /// The second largest relative error among targets spread through the tree. The largest may lie where the force is
    /// near zero.
    fn spot_error(&self, device: &Device, kernel: &Kernel<SpotCheck<T>>) -> Result<f64> {
        let (chosen, tiles) = (sample(self.targets.count, SPOTS), self.sources.count.div_ceil(SOURCE_TILE));
        let (chosen, mut results) = (&device.upload(bytemuck::cast_slice(&chosen))?, device.zeros(tiles * SPOTS * 8)?);
        let (count, reach2) = (self.sources.count as i64, self.reach2());
        device.launch(
            kernel,
            [chosen.len(), tiles],
            SpotCheck { pairs: self.pairs(false), chosen, count, reach2, results: results.writable() },
        )?;
        let results = results.read()?;
        let results: &[[[Force; 2]; SPOTS]] = bytemuck::cast_slice(&results);
        let compared = |spot: usize| {
            let acceleration = [0, 1, 2].map(|k| results.iter().map(|tile| tile[spot][0].acceleration[k]).sum());
            (results[0][spot][1], Force { acceleration, potential: 0.0 })
        };
        let mut errors = relative_errors((0..chosen.len()).map(compared));
        errors.sort_by(f64::total_cmp);
        Ok(errors[errors.len().saturating_sub(2)])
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

    /// Computes the forces, and returns whether this precision sufficed.
    pub fn compute(&mut self, request: Request, forces: &mut Forces) -> Result<bool> {
        let frame = Frame::new(request, self.plan.options.reach())?;
        // Leave room below the smallest mass for the powers of radii that multiply it.
        if T::SPLIT && request.sources.lightest < 1e-18 * frame.mass {
            return Ok(false);
        }
        if self.error_share.is_none() {
            self.sources.sort(&self.device, &self.plan, request.sources, None, &frame)?;
        }
        self.sources.arrange(&self.device, &self.arrange, &self.plan, request.sources, &frame)?;
        if let Some(multipoles) = &mut self.multipoles {
            if T::SPLIT && self.sources.topology.finest < 1e2 * T::SMALLEST_RADIUS {
                return Ok(false);
            }
            multipoles.ascend(&self.sources)?;
        }

        let mut evaluate_batch = |engine: &mut Self, subset: Option<&[u32]>| {
            let Self { device, arrange, plan, targets, .. } = engine;
            targets.sort(device, plan, request.target_bodies(), subset, &frame)?;
            targets.arrange(device, arrange, plan, request.target_bodies(), &frame)?;
            engine.evaluate(request, frame, forces)
        };
        let size = (self.sources.count / BATCH.0).max(BATCH.1);
        match request.targets {
            Targets::All => self.evaluate(request, frame, forces),
            Targets::Active([]) => Ok(true),
            Targets::Points(points) if points.is_empty() => Ok(true),
            Targets::Points(_) => evaluate_batch(self, None),
            Targets::Active(indices) if indices.len() <= size => evaluate_batch(self, Some(indices)),
            Targets::Active(indices) => {
                // In the order of the sources' tree, each batch is compact.
                let (marks, count) = (Marks::new(self.sources.count, indices), self.sources.count);
                let (mut batch, mut place) = (vec![], 0);
                while place < count {
                    let order = self.sources.order.read_range(place..count.min(place + BATCH.1 / 8))?;
                    batch.extend(order.iter().filter(|&&i| marks.has(i)).map(|&i| i as u32));
                    place += order.len();
                    if batch.len() >= size || (place == count && !batch.is_empty()) {
                        if !evaluate_batch(self, Some(&batch))? {
                            return Ok(false);
                        }
                        batch.clear();
                    }
                }
                Ok(true)
            }
        }
    }

    /// Computes the forces on the targets that have been arranged, and returns whether this precision sufficed.
    fn evaluate(&mut self, request: Request, frame: Frame, forces: &mut Forces) -> Result<bool> {
        let Self { device, plan, direct, spot_check, multipoles, sources, .. } = self;
        let targets = if let Targets::All = request.targets { &*sources } else { &self.targets };
        let (tolerance, mut error_share) =
            (plan.options.tolerance.get(), self.error_share.unwrap_or(plan.error_share()));
        for tightenings in 0.. {
            let mut doubts = device.zeros(2)?;
            let (forces, writable) = (forces.delivery(), doubts.writable());
            let evaluation = Evaluation { sources, targets, request, plan, frame, forces, doubts: writable };
            match multipoles {
                Some(multipoles) => multipoles.descend(&evaluation, error_share)?,
                None => evaluation.sum_directly(device, direct)?,
            }
            // The opening rule is fitted to random sets. On a lattice errors add up, and forces cancel.
            let is_unproven = multipoles.is_some() && self.error_share.is_none() && error_share.is_finite();
            let is_checked = is_unproven && tightenings < MOST_TIGHTENINGS;
            let error = if is_checked { evaluation.spot_error(device, spot_check)? } else { 0.0 };
            // The tolerance leaves one target in a hundred free, and some always lie where the force is near zero.
            let doubts = doubts.read()?;
            if doubts[0] > 0 || (T::SPLIT && doubts[1] as usize > targets.count / 200) {
                return Ok(false);
            }
            // That error is about the 97th percentile, so it has to stay short of the tolerance: far short for a set
            // that has failed once, whose errors have a long tail.
            if error <= tolerance * if tightenings == 0 { 0.75 } else { 0.05 } {
                break;
            }
            error_share *= (0.02 * tolerance / error).powf(1.0 / plan.exponent());
        }
        self.error_share = Some(error_share);
        Ok(true)
    }
}
