//! The constraints, and their sums over each tile.

use std::ops::{Add, Sub};

use kernel::{Definition, Input, Output, Variable, arguments, for_range, item};

use super::rates::Staged;
use super::{RATE_SLOTS, Site, Tiles};
use crate::Real;
use crate::equations::constraints;
use crate::equations::geometry::Geometry;

/// The sums of a tile: the squares of H and of the components of Mᵢ and Gⁱ, and the points counted.
pub const NORMS: usize = 8;

/// Points with a smaller W are left out. They lie inside a horizon, where W is ¼ at first and then grows.
const INSIDE: f64 = 0.25;

/// A sum and what its rounding has lost. That is twice the digits, so the order of the terms does not show in its value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Total<T>(pub [T; 2]);

impl<T: Copy + Add<Output = T> + Sub<Output = T>> Total<T> {
    /// With one more term, by Knuth's two-sum.
    pub fn plus(self, term: T) -> Self {
        let [before, lost] = self.0;
        let sum = before + term;
        let taken = sum - before;
        Self([sum, lost + ((before - (sum - taken)) + (term - taken))])
    }

    /// The sum.
    pub fn value(self) -> T {
        self.0[0] + self.0[1]
    }
}

impl FromIterator<f64> for Total<f64> {
    fn from_iter<I: IntoIterator<Item = f64>>(terms: I) -> Self {
        terms.into_iter().fold(Self::default(), Self::plus)
    }
}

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
        /// The [`Total`]s of every tile of the table.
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

/// Adds up the terms of a tile. The items are the sum and the tile.
pub fn tile_sums() -> Definition<TileSums> {
    Definition::map("tile_sums", |TileSums { tiles, terms, totals }: TileSums| {
        let (k, n, total) = (item(0), item(1), [(); 2].map(|()| Variable::zero()));
        let tile = tiles.tile(n);
        for_range(0.into()..tile.rows, |y| {
            for_range(0.into()..tile.width, |x| {
                let term = terms.get(Site { strides: tiles.strides, tile, n, x, y }.slot(RATE_SLOTS, k));
                total.iter().zip(Total(total.map(Variable::get)).plus(term).0).for_each(|(part, new)| part.set(new));
            });
        });
        totals.set_record((tiles.first + n) * NORMS as i64 + k, &total.map(Variable::get));
    })
}
