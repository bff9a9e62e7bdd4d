//! Einstein's equations on a grid, as kernels.
//!
//! | Module | Holds |
//! |---|---|
//! | [`tensor`] | vectors and symmetric tensors |
//! | [`fields`] | the evolved variables, and the interface through which equations get their derivatives |
//! | [`equations`] | the physics: geometry, BSSN, the gauge, constraints and the outer boundary |
//! | [`stencil`] | the discretisation: finite differences, upwinding and dissipation |
//! | [`grid`] | the traversal: tiles, and the kernels that join the other two |
//!
//! An index's position is in the name: `christoffel_udd` is Γⁱⱼₖ. Units have G = c = 1.

pub mod equations;
pub mod fields;
pub mod grid;
pub mod stencil;
pub mod tensor;

use kernel::Program;
use stencil::Order;

/// A number at a grid point.
pub type Real = kernel::Value<f64>;

/// The kernels that are compiled for the CPU.
pub fn programs() -> Vec<Program> {
    let mut programs = vec![
        grid::staged_rates().record(),
        grid::boundary_rates().record(),
        grid::update().record(),
        grid::constraints().record(),
        grid::tile_sums().record(),
        grid::from_adm().record(),
        grid::pack().record(),
        grid::unpack().record(),
    ];
    programs.extend(Order::ALL.map(|order| grid::derivatives(order).record()));
    programs
}

/// The kernels that only GPUs run.
pub fn gpu_programs() -> Vec<Program> {
    Order::ALL
        .iter()
        .flat_map(|&order| grid::GPU_SPLIT.iter().map(move |&part| grid::rates_part(order, part).record()))
        .collect()
}
