//! Einstein's equations on a grid, as kernels.
//!
//! | Module | Holds |
//! |---|---|
//! | [`tensor`] | vectors and symmetric tensors |
//! | [`fields`] | the evolved variables, and the interface through which equations get their derivatives |
//! | [`equations`] | the physics: geometry, BSSN and Z4c, the gauge, constraints, the outer boundary, ψ₄ and horizons |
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
        grid::blend().record(),
        grid::reflect().record(),
        grid::on_sphere().record(),
        grid::on_horizon().record(),
    ];
    for order in Order::ALL {
        programs.extend([
            grid::derivatives(order).record(),
            grid::interpolate(order).record(),
            grid::sample(order).record(),
        ]);
    }
    programs
}

/// The kernels that only GPUs run.
pub fn gpu_programs() -> Vec<Program> {
    Order::ALL
        .iter()
        .flat_map(|&order| grid::Part::all(order).iter().map(move |&part| grid::rates_part(order, part).record()))
        .collect()
}
