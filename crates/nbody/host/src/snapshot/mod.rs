//! Particles and their files.
//!
//! | Module | Holds |
//! |---|---|
//! | `particles` | a snapshot in memory |
//! | `portion` | the part of it that one rank has |
//! | `units` | what its numbers mean |
//! | `read`, `write`, `feed` | what all formats share |
//! | `gadget_binary` | GADGET's formats 1 and 2 |
//! | `gadget_hdf5`, `swift` | GADGET's HDF5 format, and SWIFT's dialect of it |
//! | `tipsy` | the format of PKDGRAV and ChaNGa |
//! | `table` | text and CSV |
//! | `binary`, `hdf5` | numbers in either byte order, and the HDF5 library |

mod binary;
mod feed;
mod gadget_binary;
mod gadget_hdf5;
pub(crate) mod hdf5;
mod particles;
mod portion;
mod read;
mod swift;
mod table;
mod tipsy;
mod units;
mod write;

pub use feed::Order;
pub(crate) use gadget_hdf5::write_parameters;
pub use particles::{Column, Family, Header, Ids, Snapshot};
pub use portion::Portion;
pub(crate) use read::files_of;
pub use read::{Assume, Provenance};
pub(crate) use units::Conversion;
pub use units::{Unit, Units};
pub use write::{Export, Format};

/// What is wrong with a file.
pub(crate) type Problem = Box<dyn std::error::Error>;
