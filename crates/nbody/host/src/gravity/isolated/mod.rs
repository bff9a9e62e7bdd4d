//! Direct summation and the fast multipole tree.
//!
//! | Module | Holds |
//! |---|---|
//! | `plan` | from a tolerance to a precision, an order and an opening rule |
//! | `frame` | the origin and units in which kernels work |
//! | `engine` | the launches in one precision: arranging particles, direct summation, and the spot check |
//! | `multipole` | the launches of the tree method |
//! | `essential` | what it needs of other ranks' trees |

mod engine;
mod essential;
mod frame;
mod multipole;
mod plan;

use device::Device;
use engine::Engine;
pub(super) use frame::power_of_two_above;
use job::Result;
use plan::Plan;

use super::{Cost, Forces, Options, Request};

/// The solver of an isolated system, in both precisions.
pub(super) struct Isolated {
    options: Options,
    single: Option<Engine<f32>>,
    double: Option<Engine<f64>>,
}

impl Isolated {
    pub fn new(options: Options) -> Self {
        Self { options, single: None, double: None }
    }

    /// Computes the forces, and returns whether they are finite.
    ///
    /// The work is done in `f32` if the tolerance allows it. It is repeated in `f64` if the particles turn out to span
    /// more than `f32` can resolve, or if their forces cancel too far.
    pub fn compute(
        &mut self,
        device: &Device,
        request: Request,
        forces: &mut Forces,
        costs: &mut Vec<Cost>,
    ) -> Result<bool> {
        let Self { options, single, double } = self;
        if !request.keeps_tree {
            single.iter_mut().for_each(|engine| engine.error_share = None);
            double.iter_mut().for_each(|engine| engine.error_share = None);
        }
        if let Some(plan) = Plan::single(options)
            && Engine::kept_in(single, device, plan)?.compute(request, forces, costs)?
        {
            return Ok(true);
        }
        Engine::kept_in(double, device, Plan::double(options))?.compute(request, forces, costs)
    }
}
