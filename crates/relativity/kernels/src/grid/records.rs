//! Between the grid, which is stored variable by variable, and messages, which hold a record for each point.

use std::array::from_fn;

use kernel::{Definition, Input, Output, Value, arguments, for_range, item, when};

use super::{Site, Tiles};
use crate::Real;
use crate::fields::{FIELDS, Fields, RECORD};

arguments! {
    /// The arguments of [`pack`] and [`unpack`].
    pub struct Move {
        /// Where.
        tiles: Tiles,
        /// The records of the table that come before the message.
        skipped: Value<i64>,
        /// What is read.
        from: Input<f64>,
        /// What is written.
        to: Output<f64>,
    }

    /// The arguments of [`blend`]. The items are the variable, the row and the tile.
    pub struct Blend {
        /// Where.
        tiles: Tiles,
        /// The message Y₀.
        start: Input<f64>,
        /// The messages Yₙ.
        stages: [Input<f64>; 4],
        /// The weights wₙ.
        weights: [Value<f64>; 4],
        /// The variables.
        grid: Output<f64>,
    }

    /// The arguments of [`reflect`].
    pub struct Reflect {
        /// Points at negative indices along one axis.
        tiles: Tiles,
        /// That axis.
        axis: Value<i64>,
        /// The sign of each variable in the mirror.
        parities: Input<f64>,
        /// The variables.
        grid: Output<f64>,
    }
}

/// From the grid into a message.
pub fn pack() -> Definition<Move> {
    Definition::map("pack", |Move { tiles, skipped, from, to }: Move| {
        tiles.at_point(|site| {
            let values = site.read(from).to_array();
            let record: [Real; RECORD] = from_fn(|field| values.get(field).copied().unwrap_or(Real::zero()));
            to.set_record(site.record() - skipped, &record);
        });
    })
}

/// From a message into the grid.
pub fn unpack() -> Definition<Move> {
    Definition::map("unpack", |Move { tiles, skipped, from, to }: Move| {
        tiles.at_point(|site| {
            let record: [Real; RECORD] = from.record(site.record() - skipped);
            site.write(to, Fields::from_fn(|field| record[field]));
        });
    })
}

/// Puts Y₀ + Σ wₙ (Yₙ − Y₀) into the grid. Lanes are variables, since a face across x is only a few points wide.
pub fn blend() -> Definition<Blend> {
    Definition::map("blend", |Blend { tiles, start, stages, weights, grid }: Blend| {
        let (field, y, n) = (item(0), item(1), item(2));
        let (tile, variable) = (tiles.tile(n), field * tiles.strides[2]);
        when(y.lt(tile.rows), || {
            for_range(0.into()..tile.width, |x| {
                let site = Site { strides: tiles.strides, tile, n, x, y };
                let place = site.record() * RECORD as i64 + field;
                let start = start.get(place);
                let change: Real = (0..4).map(|k| weights[k] * (stages[k].get(place) - start)).sum();
                grid.set(variable + site.offset(), start + change);
            });
        });
    })
}

/// Fills the points behind a mirror: the index −1 − i is the image of i.
pub fn reflect() -> Definition<Reflect> {
    Definition::map("reflect", |Reflect { tiles, axis, parities, grid }: Reflect| {
        tiles.at_point(|site| {
            let ([i, j, k], signs) = (site.tile.corner, parities.record::<FIELDS>(0.into()));
            let copy = |image: Site| {
                let values = image.read(grid).to_array();
                site.write(grid, Fields::from_fn(|field| signs[field] * values[field]));
            };
            when(axis.equals(0), || copy(Site { x: site.x - 2 * (i + site.x) - 1, ..site }));
            when(axis.gt(0), || {
                let moved =
                    axis.equals(1).select((2 * (j + site.y) + 1) * site.strides[0], (2 * k + 1) * site.strides[1]);
                copy(Site { tile: super::Tile { offset: site.tile.offset - moved, ..site.tile }, ..site });
            });
        });
    })
}
