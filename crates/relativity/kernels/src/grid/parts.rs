//! The right-hand side on a GPU, which gives the same bits as a CPU's.
//!
//! A slab of derivatives would cost more bandwidth than all the rest. So each kernel differentiates what it needs, and
//! the equations are split into parts that fit the registers.

use std::array::from_fn;
use std::ops::Range;

use kernel::{Definition, Index, Input, Output, arguments, for_range};

use super::rates::store_all;
use super::{Frame, PITCH, RATE_SLOTS, Site, Tiles};
use crate::Real;
use crate::equations::bssn::{self, Equations};
use crate::equations::geometry::Geometry;
use crate::fields::{Derivatives, FIELD, FIELDS};
use crate::stencil::{Differences, Order, Stencil};
use crate::tensor::{Sym3, Vec3};

arguments! {
    /// The arguments of [`rates_part`].
    pub struct RatesPart {
        /// Where.
        tiles: Tiles,
        /// The variables.
        grid: Input<f64>,
        /// The spacing and the dissipation.
        differences: Differences,
        /// Where the points are.
        frame: Frame,
        /// The constants of the equations.
        equations: Equations,
        /// The slab of rates.
        rates: Output<f64>,
    }
}

/// Where the second derivatives of the gauge start in the slab.
const GAUGE_SLOTS: usize = FIELDS + 6;

/// Derivatives that are computed where they are used.
struct Computed<'a> {
    order: Order,
    differences: &'a Differences,
    grid: Input<f64>,
    site: Site,
    /// The slab, if the first part leaves the second derivatives of the gauge there.
    slab: Option<Output<f64>>,
}

impl Computed<'_> {
    fn stencil(&self, field: usize) -> Stencil<'_, impl Fn([i64; 3]) -> Real> {
        let values = self.site.around(self.grid, self.order.reach());
        let at = move |[x, y, z]: [i64; 3]| values.get([field as i64, x, y, z]);
        Stencil { order: self.order, differences: self.differences, at }
    }

    /// Runs `body(variable, its stencil)` in a loop. Unrolled, a compiler would start the loads of all the variables at
    /// once, and have no registers for them.
    fn each(&self, fields: Range<usize>, body: impl FnOnce(Index, &Stencil<&dyn Fn([i64; 3]) -> Real>)) {
        let (reach, [row, plane, stride]) = (self.order.reach(), self.site.strides);
        // This is 1, which a compiler cannot know.
        let one = self.site.tile.rows.min(Index::from(1));
        for_range(Index::from(fields.start as i64)..one * fields.end as i64, |field| {
            let near = [1.into(), row, plane].map(|stride| (stride, -reach..=reach));
            let values = self.grid.window(field * stride + self.site.offset(), near);
            body(field, &Stencil { order: self.order, differences: self.differences, at: &|steps| values.get(steps) });
        });
    }
}

impl Derivatives for Computed<'_> {
    fn first(&self, field: usize) -> Vec3 {
        self.stencil(field).first()
    }

    fn second(&self, field: usize) -> Sym3 {
        match self.slab.filter(|_| (FIELD.lapse..=FIELD.shift[2]).contains(&field)) {
            Some(slab) => {
                Sym3(from_fn(|n| self.site.rates(slab).get([(GAUGE_SLOTS + 6 * (field - FIELD.lapse) + n) as i64])))
            }
            None => self.stencil(field).second(),
        }
    }
}

/// A share of the right-hand side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Above order 4, the second derivatives of the lapse and the shift, which it leaves in the slab. Their wide
    /// stencils would crowd later parts.
    Gauge,
    /// The metric's Laplacian, which it leaves there too.
    Laplacian,
    /// The Ricci tensor, which takes the Laplacian's place there.
    Ricci,
    /// The rates of Ãᵢⱼ, K̂ and Θ, given that.
    Curvature,
    /// The rates of Γ̃ⁱ.
    Connection,
    /// The rates of W, γ̃ᵢⱼ, α and βⁱ.
    Metric,
}

impl Part {
    /// Those that run at this order, in turn.
    pub fn all(order: Order) -> &'static [Self] {
        let all = &[Self::Gauge, Self::Laplacian, Self::Ricci, Self::Curvature, Self::Connection, Self::Metric];
        &all[usize::from(order.get() == 4)..]
    }

    /// The variables whose rates it writes, and those to whose rates it adds the advection and the dissipation.
    fn fields(self) -> (Vec<usize>, Range<usize>) {
        match self {
            Self::Gauge | Self::Laplacian | Self::Ricci => (vec![], 0..0),
            Self::Curvature => ([&[FIELD.k, FIELD.theta][..], &FIELD.a.0].concat(), FIELD.theta..FIELDS),
            Self::Connection => (FIELD.connection.into(), 0..0),
            Self::Metric => ((0..FIELD.k).collect(), 0..FIELD.theta),
        }
    }
}

/// A part of the right-hand side. All the equations are recorded, and the recorder drops what the part does not store.
pub fn rates_part(order: Order, part: Part) -> Definition<RatesPart> {
    let name = format!("rates_{part:?}_{}", order.get()).to_lowercase();
    Definition::map(name, move |RatesPart { tiles, grid, differences, frame, equations, rates }: RatesPart| {
        tiles.at_point(|site| {
            let slab = Part::all(order).contains(&Part::Gauge).then_some(rates);
            let (fields, d) = (site.read(grid), Computed { order, differences: &differences, grid, site, slab });
            let (geometry, slots, metric) = (Geometry::new(&fields, &d), site.rates(rates), FIELD.metric.0[0]);
            let (spare, slot) = (Sym3(from_fn(|n| [(FIELDS + n) as i64])), |number| site.slot(RATE_SLOTS, number));
            let handed_on = || spare.map(|slot| slots.get(slot));
            match part {
                Part::Gauge => d.each(FIELD.lapse..FIELD.k, |field, stencil| {
                    let first = slot((field - FIELD.lapse as i64) * 6 + GAUGE_SLOTS as i64);
                    let slots = rates.window(first, [((PITCH as i64).into(), 0..=5)]);
                    (0..).zip(stencil.second().0).for_each(|(n, value)| slots.set([n], value));
                }),
                Part::Laplacian => d.each(metric..metric + 6, |field, stencil| {
                    rates.set(slot(field + (FIELDS - metric) as i64), geometry.flat_laplacian(stencil.second()));
                }),
                Part::Ricci => {
                    let ricci = geometry.ricci(&fields, handed_on(), &d);
                    spare.0.into_iter().zip(ricci.0).for_each(|(slot, value)| slots.set(slot, value));
                }
                Part::Curvature | Part::Connection | Part::Metric => {
                    let all = bssn::rates(&fields, &d, &geometry, handed_on(), site.position(&frame), &equations);
                    let (written, transported) = part.fields();
                    written.into_iter().for_each(|field| slots.set([field as i64], all.to_array()[field]));
                    if !transported.is_empty() {
                        d.each(transported, |field, stencil| {
                            rates.set(slot(field), rates.get(slot(field)) + stencil.transport(fields.shift, fields.w));
                        });
                    }
                }
            }
        });
    })
}

/// The floating-point operations of the right-hand side at a point, with nothing computed twice.
pub fn operations(order: Order) -> usize {
    let whole =
        Definition::map("rates", move |RatesPart { tiles, grid, differences, frame, equations, rates }: RatesPart| {
            tiles.at_point(|site| {
                let (fields, d) =
                    (site.read(grid), Computed { order, differences: &differences, grid, site, slab: None });
                let transport = |field: usize| d.stencil(field).transport(fields.shift, fields.w);
                store_all(site, &fields, &d, transport, &frame, &equations, rates);
            });
        });
    whole.record().arithmetic()
}
