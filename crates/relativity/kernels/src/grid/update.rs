//! Kernels that replace the variables point by point.

use kernel::{Definition, Input, Output, Value, arguments, when};

use super::Tiles;
use crate::Real;
use crate::equations::{adm, bssn};
use crate::fields::Fields;

arguments! {
    /// The arguments of [`update`].
    pub struct Update {
        /// Where.
        tiles: Tiles,
        /// The slab of rates k.
        rates: Input<f64>,
        /// What the next stage starts from.
        base: Input<f64>,
        /// The next stage is `base + step · k`.
        step: Value<f64>,
        /// The next stage.
        next: Output<f64>,
        /// The running sum grows by `weight · k`. A weight of 0 marks the last stage.
        weight: Value<f64>,
        /// 1 if the running sum starts from `base`.
        restart: Value<i32>,
        /// The running sum.
        sum: Output<f64>,
        /// Counts the points that are not finite after the last stage.
        failures: Output<i32>,
    }

    /// The arguments of [`from_adm`].
    pub struct FromAdm {
        /// Where.
        tiles: Tiles,
        /// The variables.
        grid: Output<f64>,
    }
}

/// One stage of a Runge-Kutta method whose stages each start from the step's beginning.
pub fn update() -> Definition<Update> {
    Definition::map("update", |args: Update| {
        args.tiles.at_point(|site| {
            let advanced = |from: Fields, interval: Real| {
                let (from, rates) = (from.to_array(), site.rates(args.rates));
                Fields::from_fn(|field| from[field] + interval * rates.get([field as i64]))
            };
            let (base, restarts, is_last) = (site.read(args.base), args.restart.equals(1), args.weight.equals(0.0));
            when(restarts, || site.write(args.sum, advanced(base, args.weight)));
            when(!restarts & !is_last, || site.write(args.sum, advanced(site.read(args.sum), args.weight)));
            // The inner stages must stay linear in the rates, since a finer level's edge is rebuilt from them.
            when(!is_last, || site.write(args.next, advanced(base, args.step)));
            when(is_last, || {
                let next = bssn::normalised(advanced(base, args.step));
                site.write(args.next, next);
                let is_finite = next.to_array().into_iter().sum::<Real>().abs().lt(f64::INFINITY);
                when(!is_finite, || _ = args.failures.atomic_add(0.into(), 1.into()));
            });
        });
    })
}

/// Turns initial data into the conformal variables, in place.
pub fn from_adm() -> Definition<FromAdm> {
    Definition::map("from_adm", |FromAdm { tiles, grid }: FromAdm| {
        tiles.at_point(|site| site.write(grid, adm::conformal(site.read(grid))));
    })
}
