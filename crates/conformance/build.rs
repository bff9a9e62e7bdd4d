//! Prints the kernels for the CPU.

#[path = "src/kernels.rs"]
pub mod kernels;

fn main() {
    kernel::print::build_catalogue(&kernels::programs());
}
