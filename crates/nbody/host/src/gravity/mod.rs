//! Forces and potentials to a tolerance.
//!
//! | Module | Holds |
//! |---|---|
//! | `options` | what is asked of a solver |
//! | `bodies`, `forces` | particles and their forces on a device |
//! | `isolated` | direct summation and the fast multipole tree |
//! | `split` | PM, P3M and TreePM |
//! | `exact` | all pairs in `f64`, and Ewald's sum |
//! | `external` | fixed potentials |
//! | `audit` | measuring the error on a sample |

mod audit;
mod bodies;
mod exact;
mod external;
mod forces;
mod isolated;
mod options;
mod split;

pub(crate) use audit::{ForceError, sample_part};
pub use audit::{percentile, relative_errors, sample};
pub use bodies::Bodies;
pub(crate) use bodies::Span;
use device::Device;
pub use external::External;
pub(crate) use external::Externals;
pub use forces::{Force, Forces};
use isolated::Isolated;
use job::{Error, Result};
use nbody_kernels::tree::Links;
pub use options::{Method, Options, SofteningLaw};
pub use split::Design;
pub(crate) use split::Split;

use crate::kd_tree::Topology;
use crate::ranks::Together;

/// What the forces on some neighbouring particles have cost.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// One of them.
    pub body: u32,
    /// Their number.
    pub count: u32,
    /// Their interactions, each counted by the nanoseconds that it takes on a core.
    pub work: f32,
}

impl Cost {
    /// What a particle costs in building and measuring a tree, and in its kicks and drifts.
    const OVERHEAD: f32 = 90.0;

    /// The costs of leaves, each given with the work of its interactions. `order` has the body of each particle.
    fn of_leaves(topology: &Topology, order: &[i32], leaves: impl Iterator<Item = (i32, f32)>) -> Vec<Self> {
        let cost = |(leaf, work): (i32, f32)| {
            let Links { start, count, .. } = topology.links[leaf as usize];
            let body = order[(start + count / 2) as usize] as u32;
            Self { body, count: count as u32, work: work + Self::OVERHEAD * count as f32 }
        };
        leaves.map(cost).collect()
    }
}

/// Where forces are wanted.
#[derive(Clone, Copy)]
pub enum Targets<'a> {
    /// On every source.
    All,
    /// On the sources with these indices, each named once. Afterwards the forces on the others mean nothing.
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
    /// Whether the sources are those of the call before and have moved little, so that its tree serves again. The
    /// cells are measured afresh, so this costs no accuracy.
    pub keeps_tree: bool,
}

impl<'a> Request<'a> {
    /// The forces of particles on each other.
    pub fn mutual(sources: &'a Bodies) -> Self {
        Self { sources, targets: Targets::All, keeps_tree: false }
    }

    /// The particles among which the targets are.
    fn target_bodies(&self) -> &'a Bodies {
        if let Targets::Points(points) = self.targets { points } else { self.sources }
    }

    /// The number of this rank's targets.
    fn target_count(&self) -> usize {
        if let Targets::Active(indices) = self.targets { indices.len() } else { self.target_bodies().len() }
    }

    /// Whether each target is also a source.
    fn targets_are_sources(&self) -> bool {
        !matches!(self.targets, Targets::Points(_))
    }
}

enum Solver {
    Isolated(Box<Isolated>),
    Split(Box<Split>),
    Ewald,
}

/// A force solver. It keeps its memory between calls, but no result depends on earlier calls unless a request keeps
/// their tree.
pub struct Gravity {
    device: Device,
    options: Options,
    solver: Solver,
    pub(crate) externals: Externals,
    /// On several ranks, what the last forces on all particles have cost, if they came from a tree.
    pub(crate) costs: Vec<Cost>,
}

/// Up to this many particles, an isolated subsystem is summed directly.
const FEW: usize = 512;

impl Gravity {
    /// A solver on `device`.
    pub fn new(device: &Device, options: Options) -> Result<Self> {
        options.check().map_err(|(_, error)| error)?;
        let solver = match options.box_size {
            _ if options.method.has_mesh() => Solver::Split(Box::new(Split::new(device, options)?)),
            Some(_) => Solver::Ewald,
            None => Solver::Isolated(Box::new(Isolated::new(options))),
        };
        Ok(Self {
            device: device.clone(),
            options,
            solver,
            externals: Externals::new(device, &[], 1.0)?,
            costs: vec![],
        })
    }

    /// The solver with fixed potentials, which add to all its forces.
    pub fn with_external(self, potentials: &[External]) -> Result<Self> {
        if self.options.box_size.is_some() && !potentials.is_empty() {
            return Err(Error::input("an external potential is not periodic, and the box is"));
        }
        Ok(Self { externals: Externals::new(&self.device, potentials, self.options.g.get())?, ..self })
    }

    /// The solver, which must be on the CPU, with the short range of P3M or TreePM on `card`. That holds only two
    /// domains at a time, of at most `domain` particles and those in their range.
    pub fn with_card(mut self, card: &Device, domain: Option<usize>) -> Result<Self> {
        match &mut self.solver {
            Solver::Split(split) if self.options.method != Method::Pm && self.device.is_cpu() => {
                split.card = Some(split::Card::new(card, domain));
                Ok(self)
            }
            _ => Err(Error::input("a hybrid run needs the method p3m or treepm, with its particles on the CPU")),
        }
    }

    /// A new solver with other options, and with this one's fixed potentials and card.
    pub(crate) fn with_options(&self, options: Options) -> Result<Self> {
        let mut gravity = Self::new(&self.device, options)?.with_external(&self.externals.list)?;
        if let (Solver::Split(new), Solver::Split(own)) = (&mut gravity.solver, &self.solver) {
            new.card.clone_from(&own.card);
        }
        Ok(gravity)
    }

    /// What is asked of it.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The mesh and the split of the last evaluation, if it had any.
    pub fn design(&self) -> Option<Design> {
        if let Solver::Split(split) = &self.solver { split.design } else { None }
    }

    /// Room for the forces on `count` particles, with the precision that the tolerance needs.
    pub fn allocate(&self, count: usize) -> Result<Forces> {
        Forces::zeros(&self.device, count, self.options.needs_exact_forces())
    }

    /// The forces of particles on each other.
    pub fn forces(&mut self, bodies: &Bodies) -> Result<Vec<Force>> {
        let mut forces = self.allocate(bodies.len())?;
        self.compute(Request::mutual(bodies), &mut forces)?;
        forces.read()
    }

    /// Writes the force on each target to `forces`, at the target's own index.
    pub fn compute(&mut self, request: Request, forces: &mut Forces) -> Result<()> {
        let Self { device, options, solver, externals, costs } = self;
        let count = request.target_bodies().len();
        assert!(forces.len() >= count, "there is no room for {count} forces");
        if let Targets::Active(indices) = request.targets
            && let Some(index) = indices.iter().find(|&&index| index as usize >= count)
        {
            return Err(Error::input(format!("there is no particle {index} among {count}")));
        }
        let is_finite = match solver {
            _ if request.sources.total_mass == 0.0 => forces.clear().map(|()| true)?,
            Solver::Isolated(isolated) => isolated.compute(device, request, forces, costs)?,
            Solver::Split(split) => split.compute(request, forces, costs)?,
            Solver::Ewald => {
                let exact = exact::forces(device, options, request)?;
                match request.targets {
                    Targets::Active(indices) => forces.put(device, indices.iter().map(|&i| i as usize), &exact)?,
                    _ => forces.put(device, 0..count, &exact)?,
                }
                let is_finite = |force: &Force| (force.potential + force.acceleration.iter().sum::<f64>()).is_finite();
                !request.sources.cluster.any(!exact.iter().all(is_finite))
            }
        };
        if !is_finite {
            return Err(audit::explain_infinity(request, options)?);
        }
        externals.add_to(device, request, forces)
    }

    /// The mesh of a periodic box, whose long range can be stepped apart from the rest.
    pub(crate) fn long_range(&self) -> Option<&Split> {
        if let (Solver::Split(split), Some(_)) = (&self.solver, self.options.box_size) { Some(split) } else { None }
    }

    /// The same, to change.
    pub(crate) fn long_range_mut(&mut self) -> Option<&mut Split> {
        if let (Solver::Split(split), Some(_)) = (&mut self.solver, self.options.box_size) { Some(split) } else { None }
    }

    /// As [`compute`](Self::compute), but without the [long range](Self::long_range).
    pub(crate) fn compute_fast(&mut self, request: Request, forces: &mut Forces) -> Result<()> {
        let (Solver::Split(split), Some(_)) = (&mut self.solver, self.options.box_size) else {
            return self.compute(request, forces);
        };
        if split.compute_short_range(request, forces, &mut self.costs)? {
            return Ok(());
        }
        Err(audit::explain_infinity(request, &self.options)?)
    }

    /// Computes the [long range](Self::long_range) if there is one, and writes the rest of all forces to `forces`.
    pub(crate) fn compute_parts(&mut self, bodies: &Bodies, forces: &mut Forces) -> Result<()> {
        let (Solver::Split(split), Some(_)) = (&mut self.solver, self.options.box_size) else {
            return self.compute(Request::mutual(bodies), forces);
        };
        if split.compute_both(bodies, forces, &mut self.costs)? {
            return Ok(());
        }
        Err(audit::explain_infinity(Request::mutual(bodies), &self.options)?)
    }

    /// A solver for the fast forces among `count` of this one's particles.
    pub(crate) fn for_subsystem(&self, count: usize) -> Result<Self> {
        let options = match self.options.box_size {
            Some(_) => self.options,
            None if count <= FEW => Options { method: Method::Direct, mesh: None, ..self.options },
            None => Options { method: Method::Tree, mesh: None, ..self.options },
        };
        let mut gravity = Self::new(&self.device, options)?.with_external(&self.externals.list)?;
        gravity.long_range_mut().into_iter().for_each(|split| split.design = self.design());
        Ok(gravity)
    }

    /// Drops what belongs to particles that have since moved to other ranks.
    pub(crate) fn forget_particles(&mut self) -> Result<()> {
        self.costs.clear();
        if let Solver::Split(split) = &mut self.solver { split.forget_particles() } else { self.release() }
    }

    /// Frees the memory that the next evaluation can do without.
    pub(crate) fn release(&mut self) -> Result<()> {
        match &mut self.solver {
            Solver::Isolated(isolated) => **isolated = Isolated::new(self.options),
            Solver::Split(split) => split.release()?,
            Solver::Ewald => {}
        }
        Ok(())
    }
}
