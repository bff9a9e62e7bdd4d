//! Nested levels of cell-centred boxes, and all that moves numbers between them.
//!
//! | Module | Holds |
//! |---|---|
//! | `region`, `boxes` | boxes of indices, and sets of them |
//! | `grid` | the coarsest level, its mirrors, and coordinates |
//! | `shape` | which points a level evolves, stores and needs from elsewhere |
//! | `team` | the ranks that share a level, and how its boxes are cut among them |
//! | `refinement` | the rule by which the finer levels follow the holes |
//! | `layout` | where this rank's patches lie in a buffer |
//! | `tiles` | tables of tiles, and sweeps over them |
//! | `parcels` | which boxes go from which patch to which: copies, prolongation and restriction |
//! | `route` | one rank's messages with those boxes |
//! | `post` | the launches that pack, interpolate, send and unpack |
//! | `level`, `link` | a level on a device, and what joins it to the next coarser one |

mod boxes;
mod grid;
mod layout;
mod level;
mod link;
mod parcels;
mod post;
mod refinement;
mod region;
mod route;
mod shape;
mod team;
mod tiles;

pub use boxes::Boxes;
pub use grid::{Boundary, Grid};
pub(crate) use layout::Layout;
pub(crate) use level::{Level, Zone};
pub(crate) use parcels::{Parcels, Viewpoint};
pub(crate) use post::{Post, Record};
pub(crate) use refinement::Phase;
pub use refinement::{Refinement, Rung};
pub use region::Region;
pub(crate) use route::Route;
pub(crate) use shape::{Halo, Shape};
pub(crate) use team::Team;
pub(crate) use tiles::{Span, TileSet};
