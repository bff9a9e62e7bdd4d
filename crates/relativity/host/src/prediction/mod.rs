//! How long steps will take on any number of ranks: the real tasks, played against measured costs and a stated network.
//!
//! | Module | Holds |
//! |---|---|
//! | `load` | how much of each task falls to each rank |
//! | `costs` | what a unit of each kind of work takes on a device |
//! | `play` | a clock for each rank, taken through the tasks |

mod costs;
mod load;
mod play;

pub(crate) use costs::{Care, Costs};
pub(crate) use play::{Machine, Network, Pace};
