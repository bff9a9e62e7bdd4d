//! Between the grid and a message, which holds its tiles one after the other, each variable by variable.

use kernel::{Definition, Index, Input, Output, arguments, for_range, item, when};

use super::{Site, Tiles};
use crate::fields::FIELDS;

arguments! {
    /// The arguments of [`pack`] and [`unpack`]. The items are x, the variable and the tile.
    pub struct Transfer {
        /// Where.
        tiles: Tiles,
        /// What is read.
        from: Input<f64>,
        /// What is written.
        to: Output<f64>,
    }
}

/// Calls `copy(place in the grid, place in the message)` down one column of a tile.
fn down_column(tiles: &Tiles, copy: impl FnOnce(Index, Index)) {
    let (x, field, n) = (item(0), item(1), item(2));
    let tile = tiles.tile(n);
    when(x.lt(tile.width), || {
        for_range(0.into()..tile.rows, |y| {
            let in_grid = field * tiles.strides[2] + Site { strides: tiles.strides, tile, n, x, y }.offset();
            copy(in_grid, tile.before * FIELDS as i64 + (field * tile.rows + y) * tile.width + x);
        });
    });
}

/// From the grid into a message.
pub fn pack() -> Definition<Transfer> {
    Definition::map("pack", |Transfer { tiles, from, to }: Transfer| {
        down_column(&tiles, |grid, message| to.set(message, from.get(grid)))
    })
}

/// From a message into the grid.
pub fn unpack() -> Definition<Transfer> {
    Definition::map("unpack", |Transfer { tiles, from, to }: Transfer| {
        down_column(&tiles, |grid, message| to.set(grid, from.get(message)))
    })
}
