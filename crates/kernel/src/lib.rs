//! Kernels are ordinary Rust functions over symbolic [`Value`]s. Calling one records a small [`Program`], which is
//! then printed as Rust SIMD, CUDA C++ or OpenCL C. This crate holds no physics.
//!
//! | Module | Holds |
//! |---|---|
//! | `value` | numbers and masks, with their operators |
//! | `control` | work-item indices, variables, branches and loops |
//! | `memory` | buffers, per-lane arrays, and windows that are bounds-checked once |
//! | [`group`] | what 32 lanes do together: scratch, ballot, compaction, ordered sums |
//! | [`math`] | `exp`, `ln`, powers and sines, with the same bits on every device |
//! | `arguments` | a kernel's signature, shared by its body and its launches |
//! | [`program`] | the record itself |
//! | `recorder`, `simplify` | how the record is made: merging, folding and fusing |
//! | [`print`](mod@print) | the three printers |
//! | [`interpret`] | running a record that was not printed |
//!
//! ```
//! use triskele_kernel::{Definition, Input, Output, Value, arguments, item, print};
//!
//! arguments! {
//!     /// Arguments of y ← a x + y.
//!     pub struct Axpy {
//!         /// The factor.
//!         a: Value<f64>,
//!         /// Read.
//!         x: Input<f64>,
//!         /// Read and written.
//!         y: Output<f64>,
//!     }
//! }
//!
//! let axpy = Definition::map("axpy", |Axpy { a, x, y }: Axpy| {
//!     let i = item(0);
//!     y.set(i, a * x.get(i) + y.get(i));
//! });
//! assert!(print::cuda(&axpy.record()).contains("fma("));
//! ```

mod arguments;
mod control;
pub mod group;
pub mod interpret;
pub mod math;
mod memory;
pub mod print;
pub mod program;
mod recorder;
mod simplify;
mod value;

pub use arguments::{Definition, Parameter, Recorded, Side, signature};
pub use control::{Variable, for_range, for_step, item, repeat_while, when};
pub use memory::{Array, Input, Output, Window};
pub use program::Program;
pub use value::{Element, Float, Index, Integer, Mask, Number, Scalar, Value};
