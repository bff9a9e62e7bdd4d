//! Forces and potentials to a tolerance.
//!
//! | Module | Holds |
//! |---|---|
//! | `bodies` | particles on a device |
//! | `plan` | from a tolerance to a precision, an order and an opening rule |
//! | `frame` | the origin and units in which kernels work |
//! | `build` | the kD tree's topology |
//! | `engine` | the launches in one precision: arranging particles, direct summation, and the spot check |
//! | `multipole` | the launches of the tree method |
//! | `audit` | measuring the error on a sample |

mod audit;
mod bodies;
mod build;
mod engine;
mod frame;
mod multipole;
mod plan;

pub use audit::{percentile, relative_errors};
pub use bodies::{Bodies, Force};
use device::{Buffer, Device};
use engine::Engine;
use job::{Error, Result};
use plan::Plan;
pub use plan::{Method, Options, SofteningLaw};

/// Where forces are wanted.
#[derive(Clone, Copy)]
pub enum Targets<'a> {
    /// On every source.
    All,
    /// On the sources with these indices, each named once. The forces on the others are left as they are.
    Active(&'a [u32]),
    /// At other particles, which attract nothing.
    Points(&'a Bodies),
}

/// One evaluation of forces.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The particles that attract.
    pub sources: &'a Bodies,
    /// Where forces are wanted.
    pub targets: Targets<'a>,
    /// How far the sources are displaced. Anything but zero gives the force of a periodic image.
    pub shift: [f64; 3],
}

impl<'a> Request<'a> {
    /// The forces of particles on each other.
    pub fn mutual(sources: &'a Bodies) -> Self {
        Self { sources, targets: Targets::All, shift: [0.0; 3] }
    }

    /// The particles among which the targets are.
    fn target_bodies(&self) -> &'a Bodies {
        if let Targets::Points(points) = self.targets { points } else { self.sources }
    }

    /// Whether each target is also a source, at the same place.
    fn targets_are_sources(&self) -> bool {
        !matches!(self.targets, Targets::Points(_)) && self.shift == [0.0; 3]
    }
}

/// A force solver. It keeps its memory between calls, but no result depends on earlier calls.
pub struct Gravity {
    device: Device,
    options: Options,
    single: Option<Engine<f32>>,
    double: Option<Engine<f64>>,
}

impl Gravity {
    /// A solver on `device`.
    pub fn new(device: &Device, options: Options) -> Result<Self> {
        options.check().map_err(|(_, error)| error)?;
        Ok(Self { device: device.clone(), options, single: None, double: None })
    }

    /// The forces of particles on each other.
    pub fn forces(&mut self, bodies: &Bodies) -> Result<Vec<Force>> {
        let mut forces = self.device.zeros(4 * bodies.len())?;
        self.compute(Request::mutual(bodies), &mut forces)?;
        Ok(bytemuck::cast_slice(&forces.read()?).into())
    }

    /// Writes a [`Force`] for each target to `forces`, at the target's own index.
    ///
    /// The work is done in `f32` if the tolerance allows it. It is repeated in `f64` if the particles turn out to span
    /// more than `f32` can resolve, or if their forces cancel too far.
    pub fn compute(&mut self, request: Request, forces: &mut Buffer<f64>) -> Result<()> {
        let Self { device, options, single, double } = self;
        let count = request.target_bodies().len();
        assert!(forces.len() >= 4 * count, "the buffer has no room for {count} forces");
        if let Targets::Active(indices) = request.targets
            && let Some(index) = indices.iter().find(|&&index| index as usize >= count)
        {
            return Err(Error::input(format!("there is no particle {index} among {count}")));
        }
        if request.sources.is_empty() {
            return Ok(forces.fill(4 * count, |forces| forces.fill(0.0))?);
        }
        if let Some(plan) = Plan::single(options)
            && Engine::kept_in(single, device, plan)?.compute(request, forces)?
        {
            return Ok(());
        }
        if Engine::kept_in(double, device, Plan::double(options))?.compute(request, forces)? {
            return Ok(());
        }
        Err(audit::explain_infinity(request, forces)?)
    }
}
