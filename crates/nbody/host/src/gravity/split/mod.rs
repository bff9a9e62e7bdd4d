//! PM, P3M and TreePM: the long range on a mesh, and the short range from pairs and cells.
//!
//! | Module | Holds |
//! |---|---|
//! | `cloud` | the shape of the split |
//! | `design` | from a tolerance to a mesh and a split |
//! | `long_range` | Poisson's equation on the mesh |
//! | `short_range` | the launches of the tree |
//!
//! An isolated system is put in a box more than twice its size, whose Green's function has no images.

mod cloud;
mod design;
mod long_range;
mod short_range;

pub(super) use cloud::Cloud;
pub use design::Design;
use design::Needs;
use device::Device;
use job::Result;
use long_range::LongRange;
use short_range::{ShortRange, Task};

use super::{Bodies, Forces, Method, Options, Request, Targets, percentile, sample};
use crate::mesh::Cube;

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
            long_range: None,
            short_range,
        })
    }

    pub(super) fn release(&mut self) -> Result<()> {
        (self.long_range, self.short_range) = (None, ShortRange::new(&self.device)?);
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
            None => Needs { options: &self.options, bodies, size: side, weak_field: None }.choose()?,
        };
        self.design = Some(design);
        if self.forces.len() != bodies.len() {
            self.forces = Forces::zeros(&self.device, bodies.len(), false)?;
        }
        Ok((design, Cube { corner, side: side * (design.cells as f64 / design.occupied(&self.options)) }))
    }

    /// Computes the long range of all forces, and builds the tree for their short range.
    pub fn compute_long_range(&mut self, bodies: &Bodies) -> Result<()> {
        let (design, cube) = self.setting(bodies)?;
        let Self { device, options, short_range, forces, .. } = self;
        let long_range = match self.long_range.take().filter(|long_range| long_range.design == design) {
            Some(long_range) => self.long_range.insert(long_range),
            None => self.long_range.insert(LongRange::new(device, options, design)?),
        };
        short_range.reserve(device, bodies.len())?;
        long_range.solve(bodies, cube, &mut short_range.order, &mut short_range.points)?;
        if options.method != Method::Pm {
            short_range.build(device, options, bodies, cube)?;
        }
        long_range.interpolate(device, options, bodies, cube, &short_range.order, forces)
    }

    /// Changes the design if the long range shows that it misses the tolerance, or that another is faster by the factor
    /// `patience`. Returns whether it did; the long range has then been computed again.
    pub fn review(&mut self, bodies: &Bodies, patience: f64) -> Result<bool> {
        let forces = self.forces.pick(sample(bodies.len(), 512).into_iter().map(|i| i as usize))?;
        let sizes: Vec<f64> =
            forces.iter().map(|force| force.acceleration.iter().fold(0.0, |sum: f64, &a| sum.hypot(a))).collect();
        let (present, size) = (self.setting(bodies)?.0, self.extent(bodies)?.side);
        let needs = Needs { options: &self.options, bodies, size, weak_field: Some(percentile(&sizes, 0.1)) };
        let Some(better) = needs.improve(present, patience)? else { return Ok(false) };
        self.design = Some(better);
        self.compute_long_range(bodies).map(|()| true)
    }

    fn add_up(&mut self, request: Request, includes_long_range: bool, forces: &mut Forces) -> Result<bool> {
        let (design, cube) = self.setting(request.sources)?;
        let Self { device, options, short_range, .. } = self;
        if !request.keeps_tree || !short_range.has_tree(request.sources.len()) {
            short_range.build(device, options, request.sources, cube)?;
        }
        let task = Task { options, design, cube, request, long_range: &self.forces, includes_long_range };
        self.softening_work = short_range.compute(device, task, forces)?;
        Ok(self.softening_work.is_finite())
    }

    /// Computes the short range alone, and returns whether it is finite.
    pub(super) fn compute_short_range(&mut self, request: Request, forces: &mut Forces) -> Result<bool> {
        if self.options.method == Method::Pm || request.sources.total_mass == 0.0 {
            return forces.clear().map(|()| true);
        }
        self.add_up(request, false, forces)
    }

    /// Computes the whole forces with a new design, and returns whether they are finite.
    pub(super) fn compute(&mut self, request: Request, forces: &mut Forces) -> Result<bool> {
        let (device, sources) = (self.device.clone(), request.sources);
        if let Targets::Points(points) = request.targets {
            let all = sources.with_tracers(&device, points)?;
            let indices: Vec<u32> = (sources.len() as u32..all.len() as u32).collect();
            let mut found = Forces::zeros(&device, all.len(), false)?;
            let is_finite =
                self.compute(Request { targets: Targets::Active(&indices), ..Request::mutual(&all) }, &mut found)?;
            forces.put(&device, 0..points.len(), &found.pick(sources.len()..all.len())?)?;
            return Ok(is_finite);
        }
        self.design = None;
        self.compute_long_range(sources)?;
        self.review(sources, 1.5)?;
        if self.options.method == Method::Pm {
            return forces.copy_from(&device, &self.forces).map(|()| true);
        }
        self.add_up(Request { keeps_tree: true, ..request }, true, forces)
    }
}
