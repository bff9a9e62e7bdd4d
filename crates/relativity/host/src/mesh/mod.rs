//! Nested levels of cell-centred boxes, and all that moves numbers between them.
//!
//! | Module | Holds |
//! |---|---|
//! | `region`, `boxes` | boxes of indices, and sets of them |
//! | `grid` | the coarsest level, its mirrors, and coordinates |
//! | `shape` | which points a level evolves, stores and needs from elsewhere |
//! | `refinement` | the rule by which the finer levels follow the holes |
//! | `layout` | where this rank's patches lie in a buffer |
//! | `tiles` | tables of tiles, and sweeps over them |
//! | `route` | who sends which points to whom: copies, prolongation and restriction |
//! | `post` | the launches that pack, interpolate, send and unpack |
//! | `level` | a level on a device |

mod boxes;
mod grid;
mod layout;
mod level;
pub(crate) mod post;
mod refinement;
mod region;
mod route;
mod shape;
mod tiles;

pub use boxes::Boxes;
pub use grid::{Boundary, Grid};
pub(crate) use layout::Layout;
pub(crate) use level::{Level, Stage};
pub(crate) use post::{Post, Record};
pub(crate) use refinement::Phase;
pub use refinement::{Refinement, Rung};
pub use region::Region;
pub(crate) use route::Route;
pub(crate) use shape::{Halo, Shape};
pub(crate) use tiles::{Span, TileSet};
