//! Work on whole buffers that leaves them where they are: a CPU does it in plain Rust, and a GPU in kernels. Both give
//! the same result, except for the rounding of sums.
//!
//! | Module | Holds |
//! |---|---|
//! | `scan` | running sums |
//! | `sort` | stable sorts, and binary search |
//! | `records` | copying a few records out of many, and back |
//! | `reduce` | extremes, histograms and selections |
//! | [`checks`] | what `triskele devices --verify` does |

mod checks;
mod records;
mod reduce;
mod scan;
mod sort;

pub use checks::checks;
pub use records::{Word, pick, put};
pub use reduce::{extremes, histogram, select};
pub use scan::running_sums;
pub use sort::{group_by, partition_point, sort};

/// Every kernel of this crate. They are for GPUs only.
pub fn programs() -> Vec<kernel::Program> {
    [scan::programs(), sort::programs(), records::programs(), reduce::programs()].concat()
}
