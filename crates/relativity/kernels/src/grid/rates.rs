//! The right-hand side on a CPU, and at the boundary.
//!
//! A CPU differentiates a tile variable by variable into a slab that stays in its cache, and then does the algebra.

use std::array::from_fn;

use kernel::{Definition, Input, Output, Value, Window, arguments, item, when};

use super::{DERIVATIVE_SLOTS, Frame, PITCH, SLOTS_PER_FIELD, Site, Tiles};
use crate::Real;
use crate::equations::bssn::Equations;
use crate::equations::gauge::Gauge;
use crate::equations::geometry::Geometry;
use crate::equations::{bssn, radiation};
use crate::fields::{Derivatives, FIELD, FIELDS, Fields};
use crate::stencil::{Differences, Order, Stencil, inward_gradient};
use crate::tensor::{Sym3, Vec3};

arguments! {
    /// The arguments of [`derivatives`].
    pub struct Differentiate {
        /// Where.
        tiles: Tiles,
        /// The variables.
        grid: Input<f64>,
        /// The spacing and the dissipation.
        differences: Differences,
        /// The variables below this number get first derivatives.
        with_first: Value<i64>,
        /// The slab of derivatives.
        derivatives: Output<f64>,
    }

    /// The arguments of [`staged_rates`].
    pub struct StagedRates {
        /// Where.
        tiles: Tiles,
        /// The variables.
        grid: Input<f64>,
        /// The slab of their derivatives.
        derivatives: Input<f64>,
        /// Where the points are.
        frame: Frame,
        /// The constants of the equations.
        equations: Equations,
        /// The slab of rates.
        rates: Output<f64>,
    }

    /// The arguments of [`boundary_rates`].
    pub struct BoundaryRates {
        /// Where.
        tiles: Tiles,
        /// The variables.
        grid: Input<f64>,
        /// Where the points are.
        frame: Frame,
        /// The gauge, which sets the speed of some waves.
        gauge: Gauge,
        /// The slab of rates.
        rates: Output<f64>,
    }
}

/// An item of [`derivatives`] takes this many rows. They share their bounds checks, their loads along y and the inner
/// halves of two mixed derivatives. Rows beyond the end of a tile are computed too, and never used.
pub const ROWS_PER_ITEM: usize = 4;

/// Fills the slab of derivatives. The items are x, a few rows, and the variables of each tile in turn.
pub fn derivatives(order: Order) -> Definition<Differentiate> {
    Definition::map(format!("derivatives_{}", order.get()), move |args: Differentiate| {
        let (field, n, reach) = (item(2) % FIELDS as i64, item(2) / FIELDS as i64, order.reach());
        args.tiles.at_point_of(n, item(1) * ROWS_PER_ITEM as i64, |site| {
            let ([row, plane, stride], last) = (site.strides, ROWS_PER_ITEM as i64 - 1);
            let here = field * stride + site.offset();
            let values = args
                .grid
                .window(here, [(1.into(), -reach..=reach), (row, -reach..=reach + last), (plane, -reach..=reach)]);
            let centre = args.grid.window(site.offset(), [(stride, 0..=FIELDS as i64 - 1), (row, 0..=last)]);
            let slots = args.derivatives.window(
                site.slot(DERIVATIVE_SLOTS, field * SLOTS_PER_FIELD as i64),
                [
                    ((PITCH as i64).into(), 0..=SLOTS_PER_FIELD as i64 - 1),
                    (((DERIVATIVE_SLOTS * PITCH) as i64).into(), 0..=last),
                ],
            );
            let stencil = |j: i64| Stencil {
                order,
                differences: &args.differences,
                at: move |[x, y, z]: [i64; 3]| values.get([x, y + j, z]),
            };
            let store = |first: i64, results: &dyn Fn(i64) -> Vec<Real>| {
                (0..=last)
                    .for_each(|j| (first..).zip(results(j)).for_each(|(slot, value)| slots.set([slot, j], value)));
            };
            let transport = |j: i64| {
                let fields = Fields::from_fn(|field| centre.get([field as i64, j]));
                vec![stencil(j).transport(fields.shift, fields.w)]
            };

            // The next tile up will want one more plane from memory, and of the rows beside it the next plane, or the
            // farthest that a mixed derivative reaches.
            let beside = field.lt(FIELD.k as i64).select(reach * plane, plane);
            for j in -reach..=last + reach {
                args.grid.prefetch(here + j * row + if (0..=last).contains(&j) { (reach + 1) * plane } else { beside });
            }
            when(field.lt(args.with_first), || store(0, &|j| [transport(j), stencil(j).first().into()].concat()));
            when(field.ge(args.with_first), || store(0, &transport));
            when(field.lt(FIELD.k as i64), || store(4, &|j| stencil(j).second().0.into()));
        });
    })
}

/// Derivatives that are loaded from a slab.
pub(super) struct Staged(Window<f64, 1>);

impl Staged {
    pub(super) fn new(site: Site, slab: Input<f64>) -> Self {
        Self(site.slots(slab, DERIVATIVE_SLOTS))
    }

    fn slot(&self, field: usize, slot: usize) -> Real {
        self.0.get([(field * SLOTS_PER_FIELD + slot) as i64])
    }
}

impl Derivatives for Staged {
    fn first(&self, field: usize) -> Vec3 {
        from_fn(|i| self.slot(field, 1 + i))
    }

    fn second(&self, field: usize) -> Sym3 {
        Sym3(from_fn(|n| self.slot(field, 4 + n)))
    }
}

/// Stores the whole right-hand side, given βⁱ∂ᵢ of each variable with its dissipation.
pub(super) fn store_all(
    site: Site,
    fields: &Fields,
    d: &impl Derivatives,
    transport: impl Fn(usize) -> Real,
    frame: &Frame,
    equations: &Equations,
    rates: Output<f64>,
) {
    let geometry = Geometry::new(fields, d);
    let ricci = geometry.ricci(fields, geometry.metric_laplacian(d), d);
    let all = bssn::rates(fields, d, &geometry, ricci, site.position(frame), equations).to_array();
    (0..FIELDS).for_each(|field| site.rates(rates).set([field as i64], all[field].rounded() + transport(field)));
}

/// The right-hand side from a slab of derivatives.
pub fn staged_rates() -> Definition<StagedRates> {
    Definition::map("rates_staged", |StagedRates { tiles, grid, derivatives, frame, equations, rates }: StagedRates| {
        tiles.at_point(|site| {
            let d = Staged::new(site, derivatives);
            store_all(site, &site.read(grid), &d, |field| d.slot(field, 0), &frame, &equations, rates);
        });
    })
}

/// The rates in the layers beyond the outer boundary. The grid must have two planes of room beyond those.
pub fn boundary_rates() -> Definition<BoundaryRates> {
    Definition::map("boundary_rates", |BoundaryRates { tiles, grid, frame, gauge, rates }: BoundaryRates| {
        tiles.at_point(|site| {
            let (values, position) = (site.around(grid, 2), site.position(&frame));
            for field in 0..FIELDS {
                grid.prefetch(site.offset() + field as i64 * site.strides[2] + 3 * site.strides[1]);
                let at = |[x, y, z]: [i64; 3]| values.get([field as i64, x, y, z]);
                let gradient = inward_gradient(at, position, 1.0 / frame.spacing);
                site.rates(rates).set([field as i64], radiation::rate(field, at([0; 3]), gradient, position, &gauge));
            }
        });
    })
}
