//! The three printers: Rust SIMD for a build script, and CUDA C++ and OpenCL C at run time.

mod c;
mod catalogue;
mod regions;
mod rust;
mod shape;

pub use c::{cuda, groups_per_block, opencl};
pub use catalogue::{build_catalogue, catalogue};

use crate::program::{Footprint, Operand};

/// No stride may reach this, so that the extent of a window cannot overflow.
const STRIDE_LIMIT: i64 = 1 << 44;

/// Appends a formatted line to a `String`.
macro_rules! emit {
    ($out:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $out.push_str(&text);
        $out.push('\n');
    }};
}
use emit;

/// Σ step · stride as an expression of Rust or C.
fn offset(footprint: &Footprint, steps: impl IntoIterator<Item = i64>, name: impl Fn(Operand) -> String) -> String {
    let mut constant = 0;
    let mut text = String::new();
    for (axis, step) in footprint.axes.iter().zip(steps) {
        match axis.stride.integer() {
            Some(stride) => constant += step * stride,
            None if step != 0 => text += &format!("({step}) * {} + ", name(axis.stride)),
            None => {}
        }
    }
    format!("({text}({constant}))")
}

/// The offsets of the first and last elements of a footprint, and the conditions under which they are that.
fn extent(footprint: &Footprint, name: impl Fn(Operand) -> String) -> (String, String, String) {
    let first = offset(footprint, footprint.axes.iter().map(|axis| axis.first), &name);
    let last = offset(footprint, footprint.axes.iter().map(|axis| axis.last), &name);
    let mut conditions = String::new();
    for axis in &footprint.axes {
        match axis.stride.integer() {
            Some(stride) => assert!((0..STRIDE_LIMIT).contains(&stride), "a window has the stride {stride}"),
            None => conditions += &format!("({} >> {}) == 0 && ", name(axis.stride), STRIDE_LIMIT.ilog2()),
        }
    }
    (first, last, conditions)
}
