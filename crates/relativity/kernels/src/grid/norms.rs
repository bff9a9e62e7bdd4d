//! The constraints, and their sums over each tile.

use kernel::group::{LANES, lane, sums};
use kernel::{Definition, Input, Output, Variable, arguments, for_range, for_step, item};

use super::rates::Staged;
use super::{Site, Tiles};
use crate::Real;
use crate::equations::constraints;
use crate::equations::geometry::Geometry;

/// The sums of a tile: the squares of H and of the components of Mᵢ and Gⁱ, and the points counted.
pub const NORMS: usize = 8;

/// Points with a smaller W are left out. They lie inside a horizon, where W is ¼ at first and then grows.
const INSIDE: f64 = 0.25;

arguments! {
    /// The arguments of [`constraints`](constraints()).
    pub struct Constraints {
        /// Where.
        tiles: Tiles,
        /// The variables.
        grid: Input<f64>,
        /// The slab of their derivatives, with those of Ãᵢⱼ.
        derivatives: Input<f64>,
        /// A slab of rates, whose first slots receive the terms of the sums.
        terms: Output<f64>,
    }

    /// The arguments of [`tile_sums`].
    pub struct TileSums {
        /// Where.
        tiles: Tiles,
        /// That slab.
        terms: Input<f64>,
        /// The sums of every tile of the table.
        totals: Output<f64>,
    }
}

/// The squares of the constraints at each point.
pub fn constraints() -> Definition<Constraints> {
    Definition::map("constraints", |Constraints { tiles, grid, derivatives, terms }: Constraints| {
        tiles.at_point(|site| {
            let (fields, d) = (site.read(grid), Staged::new(site, derivatives));
            let geometry = Geometry::new(&fields, &d);
            let hamiltonian = constraints::hamiltonian(
                &fields,
                &geometry,
                geometry.ricci(&fields, geometry.metric_laplacian(&d), &d),
            );
            let (momentum, connection) =
                (constraints::momentum(&fields, &d, &geometry), constraints::connection(&fields, &geometry));
            let all = [&[hamiltonian][..], &momentum, &connection, &[1.0.into()]].concat();
            let squares = all.into_iter().map(Real::squared);
            (0..)
                .zip(squares)
                .for_each(|(slot, term)| site.rates(terms).set([slot], fields.w.lt(INSIDE).select(Real::zero(), term)));
        });
    })
}

/// Each item is a tile, and adds up its terms in a fixed order.
pub fn tile_sums() -> Definition<TileSums> {
    Definition::group("tile_sums", |TileSums { tiles, terms, totals }: TileSums| {
        let (n, partial) = (item(0), [(); NORMS].map(|()| Variable::zero()));
        let tile = tiles.tile(n);
        for_range(0.into()..tile.rows, |y| {
            for_step(lane()..tile.width, LANES, |x| {
                let slots = Site { strides: tiles.strides, tile, n, x, y }.rates(terms);
                (0..).zip(partial).for_each(|(slot, sum)| sum.increase(slots.get([slot])));
            });
        });
        sums(&partial.map(Variable::get), |k, total| totals.set((tiles.first + n) * NORMS as i64 + k, total));
    })
}
