//! The launches in one precision: arranging the particles, direct summation, and the spot check of the tree.

use device::{Buffer, Device, Host, Kernel, Writable};
use job::Result;
use nbody_cpu::CATALOGUE;
use nbody_kernels::Precision;
use nbody_kernels::pair::{self, Direct, Pairs, SOURCE_TILE, SPOTS, SpotCheck};
use nbody_kernels::particle::{self, Arrange, Arranged, Particle};

use super::audit::sample;
use super::build::Topology;
use super::frame::Frame;
use super::multipole::Multipoles;
use super::plan::{Method, Plan};
use super::{Bodies, Force, Request, Targets, relative_errors};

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
}

/// The sources and targets of one evaluation, and where its results go.
pub(super) struct Evaluation<'a, T> {
    pub sources: &'a Set<T>,
    /// The same set as the sources, or another.
    pub targets: &'a Set<T>,
    request: Request<'a>,
    plan: &'a Plan,
    frame: Frame,
    forces: Writable<'a, f64>,
    doubts: Writable<'a, i32>,
}

impl<T: Precision> Evaluation<'_, T> {
    pub fn pairs(&self, accumulate: bool) -> Pairs<T, Host<'_>> {
        let (Frame { length, mass, .. }, options) = (self.frame, self.plan.options);
        Pairs {
            sources: self.sources.arranged(),
            targets: self.targets.arranged(),
            exclude_self: self.request.targets_are_sources().into(),
            softening_share: T::nearest(self.plan.reach().powi(-2)),
            acceleration_unit: options.g.get() * (mass / length) / length,
            potential_unit: options.g.get() * (mass / length),
            accumulate: accumulate.into(),
            forces: self.forces,
            lightest: T::nearest(self.request.sources.lightest / mass),
            rounding_allowed: T::nearest(options.tolerance.get() / 2.0),
            doubts: self.doubts,
        }
    }

    /// The square of the sources' longest reach of softening.
    fn reach2(&self) -> T {
        T::nearest((self.request.sources.largest_softening * self.plan.reach() / self.frame.length).powi(2))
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
                direct: Kernel::new(&CATALOGUE, pair::direct(plan.law())),
                spot_check: Kernel::new(&CATALOGUE, pair::spot_check(plan.law())),
                multipoles: (plan.options.method == Method::Tree)
                    .then(|| Multipoles::new(device, &plan))
                    .transpose()?,
                sources: Set::new(device)?,
                targets: Set::new(device)?,
            },
        };
        Ok(slot.insert(engine))
    }

    /// Computes the forces, and returns whether this precision sufficed.
    pub fn compute(&mut self, request: Request, forces: &mut Buffer<f64>) -> Result<bool> {
        let Self { device, plan, arrange, direct, spot_check, multipoles, sources, targets } = self;
        let source_records = request.sources.records.read()?;
        let point_records =
            if let Targets::Points(points) = request.targets { Some(points.records.read()?) } else { None };
        let target_records = point_records.as_ref().unwrap_or(&source_records);
        let frame = Frame::new(request, &source_records, target_records, plan.reach())?;
        // Leave room below the smallest mass for the powers of radii that multiply it.
        if T::SPLIT && request.sources.lightest < 1e-18 * frame.mass {
            return Ok(false);
        }

        let load = |set: &mut Set<T>, bodies: &Bodies, records: &[f64], subset: Option<&[u32]>, shift: [f64; 3]| {
            let count = subset.map_or(bodies.len(), <[u32]>::len);
            let index = |n: usize| subset.map_or(n as u32, |subset| subset[n]);
            set.count = count;
            device.reserve(&mut set.order, count)?;
            device.reserve(&mut set.particles, count * Particle::<T>::WORDS)?;
            if multipoles.is_some() {
                set.topology.build(records.as_chunks().0, count, index, &frame, plan.options.node_width);
                set.order.fill(count, |order| set.topology.write_order(order))?;
            } else {
                set.order.fill(count, |order| (0..count).for_each(|n| order[n] = index(n) as i32))?;
            }
            // In f64, moving the origin would only round the positions.
            let origin = [0, 1, 2].map(|k| shift[k] + if T::SPLIT { frame.centre[k] } else { 0.0 });
            let arguments = Arrange {
                count: count as i64,
                bodies: &bodies.records,
                softening: &bodies.softening,
                softening_stride: bodies.softening_varies.into(),
                order: &set.order,
                origin,
                length_factor: 1.0 / frame.length,
                mass_factor: 1.0 / frame.mass,
                reach_factor: plan.reach() / frame.length,
                particles: set.particles.writable(),
            };
            device.launch(arrange, count, arguments)
        };
        load(sources, request.sources, &source_records, None, [0.0; 3])?;
        let targets = match request.targets {
            Targets::All if request.targets_are_sources() => &*sources,
            chosen => {
                let subset = if let Targets::Active(indices) = chosen { Some(indices) } else { None };
                load(targets, request.target_bodies(), target_records, subset, request.shift)?;
                &*targets
            }
        };

        if targets.count == 0 {
            return Ok(true);
        }
        if T::SPLIT && multipoles.is_some() && sources.topology.finest < 1e2 * T::SMALLEST_RADIUS {
            return Ok(false);
        }

        let (tolerance, mut error_share) = (plan.options.tolerance.get(), plan.error_share());
        for tightenings in 0.. {
            let mut doubts = device.zeros(2)?;
            let evaluation = Evaluation {
                sources,
                targets,
                request,
                plan,
                frame,
                forces: forces.writable(),
                doubts: doubts.writable(),
            };
            match multipoles {
                Some(multipoles) => multipoles.compute(&evaluation, error_share)?,
                None => evaluation.sum_directly(device, direct)?,
            }
            // The opening rule is fitted to random sets. On a lattice errors add up, and forces cancel.
            let is_checked = multipoles.is_some() && error_share.is_finite() && tightenings < MOST_TIGHTENINGS;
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
        Ok(true)
    }
}
