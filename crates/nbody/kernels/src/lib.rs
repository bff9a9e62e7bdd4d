//! The equations of N-body gravity, as kernels.
//!
//! | Module | Holds |
//! |---|---|
//! | [`bodies`] | bodies and their forces, in the user's order and units |
//! | [`particle`] | positions and particles as the tree and direct sums store them |
//! | [`pair`] | the softened pair laws, and sums over them |
//! | [`harmonics`] | solid harmonics, and the translations of the fast multipole method |
//! | [`tree`] | the passes over a tree: upward, the walk, and downward |
//! | [`split`] | the split of gravity into a long and a short range |
//! | [`mesh`] | the long range: from bodies to a mesh and back |
//! | [`short_range`] | the short range: pairs and cells in a periodic box |
//! | [`exact`] | the reference: all pairs, and Ewald's sum |
//! | [`external`] | fixed potentials |
//! | [`leapfrog`] | kicks, drifts, the choice of steps, and conserved quantities |
//!
//! The tree and direct sums work in `f32` or `f64`, in units where G = 1 and the system's size and mass are at most 1.

pub mod bodies;
pub mod exact;
pub mod external;
pub mod harmonics;
pub mod leapfrog;
pub mod mesh;
pub mod pair;
pub mod particle;
pub mod short_range;
pub mod split;
pub mod tree;

use kernel::{Float, Program};
use pair::Law;

/// A floating-point type that forces can be computed in.
pub trait Precision: Float {
    /// The type's name, which is part of the name of each kernel.
    const NAME: &'static str;
    /// Whether a coordinate is the sum of two numbers. Two `f32` resolve 2⁻⁴⁸ of the system's size.
    const SPLIT: bool;
    /// No cell's radius is smaller than this, so that expansions can be scaled by it.
    const SMALLEST_RADIUS: f64;
    /// The orders of expansion that are compiled.
    const ORDERS: &'static [usize];
}

impl Precision for f32 {
    const NAME: &'static str = "f32";
    const SPLIT: bool = true;
    const SMALLEST_RADIUS: f64 = 1e-12;
    const ORDERS: &'static [usize] = &[4, 5, 6, 8];
}

impl Precision for f64 {
    const NAME: &'static str = "f64";
    const SPLIT: bool = false;
    const SMALLEST_RADIUS: f64 = 1e-90;
    const ORDERS: &'static [usize] = &[5, 8];
}

/// Every kernel of this crate.
pub fn programs() -> Vec<Program> {
    fn in_precision<T: Precision>() -> Vec<Program> {
        let mut programs = vec![
            particle::arrange::<T>().record(),
            tree::geometry::<T>().record(),
            tree::estimate::<T>().record(),
            tree::weakest::<T>().record(),
            tree::regions::<T>().record(),
            tree::essential::<T>().record(),
            tree::walk::<T>().record(),
        ];
        for law in Law::ALL {
            programs.extend([
                pair::direct::<T>(law).record(),
                pair::spot_check::<T>(law).record(),
                tree::near_field::<T>(law).record(),
            ]);
        }
        for &order in T::ORDERS {
            programs.extend([
                tree::moments::<T>(order).record(),
                tree::far_field::<T>(order).record(),
                tree::inherit::<T>(order).record(),
                tree::evaluate::<T>(order).record(),
            ]);
        }
        programs
    }
    let mut programs = vec![
        leapfrog::kick().record(),
        leapfrog::drift().record(),
        leapfrog::choose_levels().record(),
        leapfrog::totals().record(),
        external::add_external().record(),
        tree::bequeath().record(),
        mesh::bin().record(),
        short_range::pack().record(),
        short_range::measure().record(),
        short_range::regions().record(),
        short_range::essential().record(),
        exact::exact_pairs(None).record(),
        exact::waves().record(),
        exact::wave_field().record(),
    ];
    programs.extend(mesh::DEPOSIT_ORDERS.map(|order| mesh::deposit(order).record()));
    programs.extend(mesh::FORCE_ORDERS.map(|order| mesh::interpolate(order).record()));
    programs.extend(short_range::DEGREES.map(|degree| short_range::short_range(degree).record()));
    for (degree, functions) in exact::EWALD_SIZES {
        programs.extend([exact::exact_pairs(Some(degree)).record(), exact::structure(functions).record()]);
    }
    [programs, in_precision::<f32>(), in_precision::<f64>()].concat()
}
