//! The right-hand side, under two schedules that give the same bits.
//!
//! A CPU differentiates a tile variable by variable into a slab that stays in its cache, and then does the algebra. On
//! a GPU that slab would cost more bandwidth than all the rest, so each kernel differentiates what it needs, and the
//! equations are split into parts that fit the registers.

use std::array::from_fn;

use kernel::{Definition, Input, Output, Value, Window, arguments, item, when};

use super::{DERIVATIVE_SLOTS, SLOTS_PER_FIELD, Site, Tiles};
use crate::Real;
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
        /// The gauge.
        gauge: Gauge,
        /// The slab of rates.
        rates: Output<f64>,
    }

    /// The arguments of [`rates_part`].
    pub struct RatesPart {
        /// Where.
        tiles: Tiles,
        /// The variables.
        grid: Input<f64>,
        /// The spacing and the dissipation.
        differences: Differences,
        /// The gauge.
        gauge: Gauge,
        /// The slab of rates.
        rates: Output<f64>,
    }

    /// The arguments of [`boundary_rates`].
    pub struct BoundaryRates {
        /// Where.
        tiles: Tiles,
        /// The variables.
        grid: Input<f64>,
        /// The coordinates of the grid's point (0, 0, 0), from the centre of the waves.
        origin: [Value<f64>; 3],
        /// h.
        spacing: Value<f64>,
        /// The gauge.
        gauge: Gauge,
        /// The slab of rates.
        rates: Output<f64>,
    }
}

/// Fills the slab of derivatives. Item 2 counts through the variables of each tile.
pub fn derivatives(order: Order) -> Definition<Differentiate> {
    Definition::map(format!("derivatives_{}", order.get()), move |args: Differentiate| {
        let field = item(2) % FIELDS as i64;
        args.tiles.at_point_of(item(2) / FIELDS as i64, |site| {
            // The next plane's tile will want one more plane from memory.
            let [_, plane, stride] = site.strides;
            args.grid.prefetch(field * stride + (order.reach() + 1) * plane + site.offset());

            let values = site.around(args.grid, field, 1, order.reach());
            let stencil =
                Stencil { order, differences: &args.differences, at: |[x, y, z]: [i64; 3]| values.get([0, x, y, z]) };
            let slots = site.slots(args.derivatives, DERIVATIVE_SLOTS, field * SLOTS_PER_FIELD as i64, SLOTS_PER_FIELD);
            let store = |first: i64, results: &[Real]| {
                (first..).zip(results).for_each(|(slot, &value)| slots.set([slot], value))
            };
            store(0, &[stencil.transport(site.read(args.grid).shift)]);
            when(field.lt(args.with_first), || store(1, &stencil.first()));
            when(field.lt(FIELD.k as i64), || store(4, &stencil.second().0));
        });
    })
}

/// Derivatives that are loaded from a slab.
pub(super) struct Staged(Window<f64, 1>);

impl Staged {
    pub(super) fn new(site: Site, slab: Input<f64>) -> Self {
        Self(site.slots(slab, DERIVATIVE_SLOTS, 0.into(), DERIVATIVE_SLOTS))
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

    fn transport(&self, field: usize) -> Real {
        self.slot(field, 0)
    }
}

/// Derivatives that are computed where they are used.
struct Computed<'a> {
    order: Order,
    differences: &'a Differences,
    values: Window<f64, 4>,
    shift: Vec3,
}

impl Computed<'_> {
    fn stencil(&self, field: usize) -> Stencil<'_, impl Fn([i64; 3]) -> Real> {
        Stencil {
            order: self.order,
            differences: self.differences,
            at: move |[x, y, z]: [i64; 3]| self.values.get([field as i64, x, y, z]),
        }
    }
}

impl Derivatives for Computed<'_> {
    fn first(&self, field: usize) -> Vec3 {
        self.stencil(field).first()
    }

    fn second(&self, field: usize) -> Sym3 {
        self.stencil(field).second()
    }

    fn transport(&self, field: usize) -> Real {
        self.stencil(field).transport(self.shift)
    }
}

/// A share of the right-hand side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Everything.
    Whole,
    /// The Ricci tensor, which it leaves in the slab.
    Ricci,
    /// All the rates, given that.
    AfterRicci,
    /// The rates of Ãᵢⱼ and K, given that.
    Curvature,
    /// The rates of Γ̃ⁱ and Bⁱ.
    Connection,
    /// The rates of W, γ̃ᵢⱼ, α and βⁱ.
    Metric,
}

/// The parts that a GPU runs, in order. `docs/architecture.md` has the registers and the bytes behind the choice.
pub const GPU_SPLIT: &[Part] = &[Part::Ricci, Part::Curvature, Part::Connection, Part::Metric];

impl Part {
    /// The variables whose rates it writes.
    fn fields(self) -> Vec<usize> {
        match self {
            Self::Whole | Self::AfterRicci => (0..FIELDS).collect(),
            Self::Ricci => vec![],
            Self::Curvature => [&FIELD.a.0[..], &[FIELD.k]].concat(),
            Self::Connection => [FIELD.connection, FIELD.driver].concat(),
            Self::Metric => (0..FIELD.k).collect(),
        }
    }

    /// Records the whole right-hand side, and stores this share. The recorder drops what that does not need.
    fn record(self, fields: &Fields, d: &impl Derivatives, gauge: &Gauge, slots: Window<f64, 1, true>) {
        let geometry = Geometry::new(fields, d);
        let ricci_slots = Sym3(from_fn(|n| [(FIELDS + n) as i64]));
        let ricci = match self {
            Self::Whole | Self::Ricci => geometry.ricci(fields, d),
            _ => ricci_slots.map(|slot| slots.get(slot)),
        };
        if self == Self::Ricci {
            ricci_slots.0.into_iter().zip(ricci.0).for_each(|(slot, value)| slots.set(slot, value));
        }
        let rates = bssn::rates(fields, d, &geometry, ricci, gauge).to_array();
        for field in self.fields() {
            slots.set([field as i64], rates[field] + d.transport(field));
        }
    }
}

/// The right-hand side from a slab of derivatives.
pub fn staged_rates() -> Definition<StagedRates> {
    Definition::map("bssn_staged", |StagedRates { tiles, grid, derivatives, gauge, rates }: StagedRates| {
        tiles.at_point(|site| {
            Part::Whole.record(&site.read(grid), &Staged::new(site, derivatives), &gauge, site.rates(rates))
        });
    })
}

/// A part of the right-hand side, with its own derivatives.
pub fn rates_part(order: Order, part: Part) -> Definition<RatesPart> {
    let name = format!("bssn_{part:?}_{}", order.get()).to_lowercase();
    Definition::map(name, move |RatesPart { tiles, grid, differences, gauge, rates }: RatesPart| {
        tiles.at_point(|site| {
            let values = site.around(grid, 0.into(), FIELDS, order.reach());
            let fields = Fields::from_fn(|field| values.get([field as i64, 0, 0, 0]));
            let d = Computed { order, differences: &differences, values, shift: fields.shift };
            part.record(&fields, &d, &gauge, site.rates(rates));
        });
    })
}

/// The rates in the layers beyond the outer boundary. The grid must have two planes of room beyond those.
pub fn boundary_rates() -> Definition<BoundaryRates> {
    Definition::map("boundary_rates", |BoundaryRates { tiles, grid, origin, spacing, gauge, rates }: BoundaryRates| {
        tiles.at_point(|site| {
            let (values, position) = (site.around(grid, 0.into(), FIELDS, 2), site.position(origin, spacing));
            for field in 0..FIELDS {
                let at = |[x, y, z]: [i64; 3]| values.get([field as i64, x, y, z]);
                let gradient = inward_gradient(at, position, 1.0 / spacing);
                site.rates(rates).set([field as i64], radiation::rate(field, at([0; 3]), gradient, position, &gauge));
            }
        });
    })
}
