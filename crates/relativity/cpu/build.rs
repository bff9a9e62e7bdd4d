//! Prints the kernels for the CPU.

fn main() {
    kernel::print::build_catalogue(&relativity_kernels::programs());
}
