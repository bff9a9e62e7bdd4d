//! PM, P3M and TreePM: the long range on a mesh, and the short range from pairs and cells.
//!
//! | Module | Holds |
//! |---|---|
//! | `cloud` | the shape of the split |
//! | `design` | from a tolerance to a mesh and a split |
//! | `long_range` | Poisson's equation on the mesh |
//! | `short_range` | the launches of the tree |
//! | `essential` | what it needs of other ranks' trees |
//! | `hybrid` | the short range on a card, for particles that live on the host |
//!
//! An isolated system is put in a box more than twice its size, whose Green's function has no images.

mod cloud;
mod design;
mod essential;
mod hybrid;
mod long_range;
mod short_range;

pub(super) use cloud::Cloud;
pub use design::Design;
use design::{CLUSTERED, Needs};
use device::Device;
pub(super) use hybrid::Card;
use job::Result;
use long_range::LongRange;
use short_range::{HeadStart, ShortRange, Task};

use super::{Bodies, Cost, Force, Forces, Method, Options, Request, Targets, percentile, relative_errors, sample_part};
use crate::mesh::Cube;

/// The particles at which the error of the mesh is measured.
const SAMPLE: usize = 400;

/// The share of the tolerance that the 98th percentile of that error may take. The 99th is about 1.3 times as large.
const MESH_SHARE: f64 = 0.6;

/// A design is given up for one that is faster by this factor.
const PATIENCE: f64 = 1.15;

/// The most designs that are tried at one time, and the largest amplification of their error that is made up for. On
/// a perfect lattice there is no force to compare with.
const MOST_TRIALS: usize = 5;
const MOST_AMPLIFICATION: f64 = 1e4;

/// The solver of the methods with a mesh.
pub(crate) struct Split {
    device: Device,
    options: Options,
    /// The mesh and the split in use.
    pub design: Option<Design>,
    /// The long range of the forces, as it was last computed.
    pub forces: Forces,
    /// ∂U/∂ ln ε, if the last short range was that of all particles.
    pub softening_work: f64,
    pub(super) card: Option<Card>,
    long_range: Option<LongRange>,
    short_range: ShortRange,
}

impl Split {
    pub(super) fn new(device: &Device, options: Options) -> Result<Self> {
        let (forces, short_range) = (Forces::zeros(device, 0, false)?, ShortRange::new(device)?);
        Ok(Self {
            device: device.clone(),
            options,
            design: None,
            forces,
            softening_work: 0.0,
            card: None,
            long_range: None,
            short_range,
        })
    }

    pub(super) fn release(&mut self) -> Result<()> {
        (self.long_range, self.short_range) = (None, ShortRange::new(&self.device)?);
        Ok(())
    }

    pub(super) fn forget_particles(&mut self) -> Result<()> {
        (self.forces, self.short_range) = (Forces::zeros(&self.device, 0, false)?, ShortRange::new(&self.device)?);
        Ok(())
    }

    /// The lowest corner and the side of a cube around the particles.
    fn extent(&self, bodies: &Bodies) -> Result<Cube> {
        if let Some(side) = self.options.box_size {
            return Ok(Cube::new(side.get()));
        }
        let span = bodies.span()?;
        let side = span.extent().max(4.0 * self.options.reach() * bodies.largest_softening);
        Ok(Cube { corner: span.low, side: if side > 0.0 { side } else { 1.0 } })
    }

    /// The design, which is chosen if there is none yet, and its box.
    fn setting(&mut self, bodies: &Bodies) -> Result<(Design, Cube)> {
        let Cube { corner, side } = self.extent(bodies)?;
        let design = match self.design {
            Some(design) => design,
            None => Needs { options: &self.options, bodies, size: side, amplification: CLUSTERED }.choose()?,
        };
        self.design = Some(design);
        if self.forces.len() != bodies.len() {
            self.forces = Forces::zeros(&self.device, bodies.len(), false)?;
        }
        Ok((design, Cube { corner, side: side * (design.cells as f64 / design.occupied(&self.options)) }))
    }

    /// Puts the potential on a mesh that is moved by `shift` cells along each axis, and returns its box.
    fn solve(&mut self, bodies: &Bodies, shift: f64) -> Result<Cube> {
        let (design, Cube { corner, side }) = self.setting(bodies)?;
        let Self { device, options, short_range, .. } = self;
        let long_range = LongRange::renewed(&mut self.long_range, device, &bodies.cluster, options, design)?;
        let cube = Cube { corner: corner.map(|x| x - shift * side / design.cells as f64), side };
        short_range.reserve(device, bodies.len())?;
        long_range.solve(bodies, cube, &mut short_range.order, &mut short_range.points).map(|()| cube)
    }

    /// Computes the long range of all forces, and builds the tree for their short range.
    pub fn compute_long_range(&mut self, bodies: &Bodies) -> Result<()> {
        let cube = self.solve(bodies, 0.0)?;
        let Self { device, options, short_range, forces, .. } = self;
        if options.method != Method::Pm {
            short_range.build(device, options, bodies, cube)?;
        }
        let long_range = self.long_range.as_ref().expect("the potential is on its mesh");
        long_range.interpolate(device, bodies, cube, &short_range.order, forces)
    }

    /// Computes the long range and the short range of all forces, and returns whether they are finite. A card starts on
    /// the one while the host does the other.
    pub(super) fn compute_both(&mut self, bodies: &Bodies, short: &mut Forces, costs: &mut Vec<Cost>) -> Result<bool> {
        let request = Request { keeps_tree: true, ..Request::mutual(bodies) };
        let Some(card) = self.card.clone() else {
            self.compute_long_range(bodies)?;
            return self.compute_short_range(request, short, costs);
        };
        let (design, cube) = self.setting(bodies)?;
        let Self { device, options, short_range, long_range, forces, .. } = self;
        short_range.build(device, options, bodies, cube)?;
        let task = Task { options, design, cube, request, long_range: None, card: None, includes_long_range: false };
        let head_start = short_range.start(device, &card, task, short, || {
            let long_range = LongRange::renewed(long_range, device, &bodies.cluster, options, design)?;
            let mut order = device.zeros(bodies.len())?;
            long_range.solve(bodies, cube, &mut order, &mut device.zeros(bodies.len())?)?;
            long_range.interpolate(device, bodies, cube, &order, forces)
        })?;
        self.add_up(request, false, Some(head_start), short, costs)
    }

    /// Computes the long range, and returns the error of the mesh over what it may be. Moving a mesh by half a cell along each axis
    /// turns the sign of its largest errors, so they are half the difference that the move makes.
    fn measure(&mut self, bodies: &Bodies, room: &mut Forces, has_short_range: bool) -> Result<f64> {
        let (indices, cube) = (sample_part(&bodies.cluster, bodies.len(), SAMPLE), self.solve(bodies, 0.5)?);
        let (device, mut moved) = (&self.device, Forces::zeros(&self.device, indices.len(), false)?);
        let (long_range, order) =
            (self.long_range.as_ref(), device.upload(&(0..indices.len() as i32).collect::<Vec<_>>())?);
        long_range.expect("the potential is on its mesh").interpolate(
            device,
            &bodies.subset(device, &indices)?,
            cube,
            &order,
            &mut moved,
        )?;
        self.compute_long_range(bodies)?;
        if !has_short_range {
            let request = Request { sources: bodies, targets: Targets::Active(&indices), keeps_tree: true };
            self.add_up(request, false, None, room, &mut vec![])?;
        }

        let [long, short] = [&self.forces, &*room].map(|forces| forces.pick(indices.iter().map(|&i| i as usize)));
        let whole = |((long, short), moved): ((Force, Force), Force)| (moved.plus(1.0, short), long.plus(1.0, short));
        let differences = relative_errors(long?.into_iter().zip(short?).zip(moved.read()?).map(whole));
        let differences = bodies.cluster.gather_lists(&differences).concat();
        // Forces cancel on lattices, and there nearly as large a part of the error keeps its sign.
        let error = 0.5 * percentile(&differences, 0.98).max(percentile(&differences, 0.99) / 1.4);
        let unseen = 0.9 * error / (error + 2.0 * CLUSTERED * self.setting(bodies)?.0.pair_error());
        Ok(error * (1.0 + unseen) / (MESH_SHARE * self.options.tolerance.get()))
    }

    /// Computes the long range with a design whose error has been measured and keeps to the tolerance. It is the
    /// present one unless that does not, or `may_relax` and a faster one does.
    ///
    /// `room` has the short range of the present design if `has_short_range`. Returns whether it no longer has.
    pub fn review(
        &mut self,
        bodies: &Bodies,
        [may_relax, has_short_range]: [bool; 2],
        room: &mut Forces,
    ) -> Result<bool> {
        let (mut design, size) = (self.setting(bodies)?.0, self.extent(bodies)?.side);
        if self.options.method == Method::Pm {
            return self.compute_long_range(bodies).map(|()| false);
        }
        let (mut amplification, mut has_changed) = (0.0_f64, false);
        for trial in 1..=MOST_TRIALS {
            let excess = self.measure(bodies, room, has_short_range && !has_changed)?;
            // The margin keeps the next design from failing by a hair.
            let found = 1.25 * excess * self.options.tolerance.get() / design.pair_error();
            amplification = amplification.max(found).clamp(0.5 * CLUSTERED, MOST_AMPLIFICATION);
            let needs = Needs { options: &self.options, bodies, size, amplification };
            let best = needs.choose()?;
            let is_faster = may_relax && trial == 1 && PATIENCE * needs.cost(best) < needs.cost(design);
            if best == design || trial == MOST_TRIALS || (excess <= 1.0 && !is_faster) {
                break;
            }
            (design, self.design, has_changed) = (best, Some(best), true);
        }
        Ok(has_changed)
    }

    fn add_up(
        &mut self,
        request: Request,
        includes_long_range: bool,
        head_start: Option<HeadStart>,
        forces: &mut Forces,
        costs: &mut Vec<Cost>,
    ) -> Result<bool> {
        let (design, cube) = self.setting(request.sources)?;
        let Self { device, options, short_range, .. } = self;
        if !request.keeps_tree || !short_range.has_tree(request.sources.len()) {
            short_range.build(device, options, request.sources, cube)?;
        }
        let task = Task {
            options,
            design,
            cube,
            request,
            long_range: Some(&self.forces),
            card: self.card.as_ref(),
            includes_long_range,
        };
        self.softening_work = short_range.compute(device, task, head_start, forces, costs)?;
        Ok(self.softening_work.is_finite())
    }

    /// Computes the short range alone, and returns whether it is finite.
    pub(super) fn compute_short_range(
        &mut self,
        request: Request,
        forces: &mut Forces,
        costs: &mut Vec<Cost>,
    ) -> Result<bool> {
        if self.options.method == Method::Pm || request.sources.total_mass == 0.0 {
            return forces.clear().map(|()| true);
        }
        self.add_up(request, false, None, forces, costs)
    }

    /// Computes the whole forces with a new design, and returns whether they are finite.
    pub(super) fn compute(&mut self, request: Request, forces: &mut Forces, costs: &mut Vec<Cost>) -> Result<bool> {
        let (device, sources) = (self.device.clone(), request.sources);
        if let Targets::Points(points) = request.targets {
            let all = sources.with_tracers(&device, points)?;
            let indices: Vec<u32> = (sources.len() as u32..all.len() as u32).collect();
            let mut found = Forces::zeros(&device, all.len(), false)?;
            let is_finite = self.compute(
                Request { targets: Targets::Active(&indices), ..Request::mutual(&all) },
                &mut found,
                costs,
            )?;
            forces.put(&device, 0..points.len(), &found.pick(sources.len()..all.len())?)?;
            return Ok(is_finite);
        }
        self.design = None;
        self.review(sources, [false; 2], forces)?;
        if self.options.method == Method::Pm {
            return forces.copy_from(&device, &self.forces).map(|()| true);
        }
        self.add_up(Request { keeps_tree: true, ..request }, true, None, forces, costs)
    }
}
