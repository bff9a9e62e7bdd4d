//! The right-hand side on a GPU, which gives the same bits as a CPU's.
//!
//! A slab of derivatives would cost more bandwidth than all the rest. So each kernel differentiates what it needs, and
//! the equations are split into parts that fit the registers.

use std::array::from_fn;
use std::ops::Range;

use kernel::{Definition, Index, Input, Output, arguments, for_range};

use super::rates::store_all;
use super::{Frame, RATE_SLOTS, Site, Tiles};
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

/// Derivatives that are computed where they are used.
struct Computed<'a> {
    order: Order,
    differences: &'a Differences,
    grid: Input<f64>,
    site: Site,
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
        self.stencil(field).second()
    }
}

/// A share of the right-hand side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The metric's Laplacian, which it leaves in the slab.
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
    /// All of them, in the order in which they run.
    pub const ALL: [Self; 5] = [Self::Laplacian, Self::Ricci, Self::Curvature, Self::Connection, Self::Metric];

    /// The variables whose rates it writes.
    fn fields(self) -> Vec<Range<usize>> {
        let from_to = |first: usize, last: usize| first..last + 1;
        match self {
            Self::Laplacian | Self::Ricci => vec![],
            Self::Curvature => vec![from_to(FIELD.k, FIELD.k), from_to(FIELD.theta, FIELD.a.0[5])],
            Self::Connection => vec![from_to(FIELD.connection[0], FIELD.connection[2])],
            Self::Metric => vec![from_to(FIELD.w, FIELD.shift[2])],
        }
    }
}

/// A part of the right-hand side. All the equations are recorded, and the recorder drops what the part does not store.
pub fn rates_part(order: Order, part: Part) -> Definition<RatesPart> {
    let name = format!("rates_{part:?}_{}", order.get()).to_lowercase();
    Definition::map(name, move |RatesPart { tiles, grid, differences, frame, equations, rates }: RatesPart| {
        tiles.at_point(|site| {
            let (fields, d) = (site.read(grid), Computed { order, differences: &differences, grid, site });
            let (geometry, slots, metric) = (Geometry::new(&fields, &d), site.rates(rates), FIELD.metric.0[0]);
            let (spare, slot) = (Sym3(from_fn(|n| [(FIELDS + n) as i64])), |number| site.slot(RATE_SLOTS, number));
            if part == Part::Laplacian {
                return d.each(metric..metric + 6, |field, stencil| {
                    rates.set(slot(field + (FIELDS - metric) as i64), geometry.flat_laplacian(stencil.second()));
                });
            }
            let handed_on = spare.map(|slot| slots.get(slot));
            if part == Part::Ricci {
                let ricci = geometry.ricci(&fields, handed_on, &d);
                return spare.0.into_iter().zip(ricci.0).for_each(|(slot, value)| slots.set(slot, value));
            }
            let all = bssn::rates(&fields, &d, &geometry, handed_on, site.position(&frame), &equations).to_array();
            part.fields().into_iter().flatten().for_each(|field| slots.set([field as i64], all[field]));
            for range in part.fields() {
                d.each(range, |field, stencil| {
                    rates.set(slot(field), rates.get(slot(field)) + stencil.transport(fields.shift, fields.w));
                });
            }
        });
    })
}

/// The floating-point operations of the right-hand side at a point, with nothing computed twice.
pub fn operations(order: Order) -> usize {
    let whole =
        Definition::map("rates", move |RatesPart { tiles, grid, differences, frame, equations, rates }: RatesPart| {
            tiles.at_point(|site| {
                let (fields, d) = (site.read(grid), Computed { order, differences: &differences, grid, site });
                let transport = |field: usize| d.stencil(field).transport(fields.shift, fields.w);
                store_all(site, &fields, &d, transport, &frame, &equations, rates);
            });
        });
    whole.record().arithmetic()
}
