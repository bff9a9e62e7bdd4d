//! Prints a set of kernels for every instruction set, with the table through which `device` finds them.

use super::{emit, rust};
use crate::program::Program;

/// An instruction set, named as in `device::simd`.
pub(super) struct InstructionSet {
    pub name: &'static str,
    pub register_bytes: usize,
}

/// From the narrowest to the widest. The baseline is NEON on 64-bit Arm and SSE2 on x86-64.
const SETS: [InstructionSet; 3] = [
    InstructionSet { name: "Baseline", register_bytes: 16 },
    InstructionSet { name: "Avx2", register_bytes: 32 },
    InstructionSet { name: "Avx512", register_bytes: 64 },
];

/// Rust source that defines `pub static CATALOGUE: device::Catalogue`.
pub fn catalogue(programs: &[Program], x86_64: bool) -> String {
    let sets = &SETS[..if x86_64 { 3 } else { 1 }];
    let mut out = String::new();
    let mut table = String::new();
    for program in programs {
        let mut functions = String::new();
        for set in sets {
            // A module each, so that the compiler can share the functions among its threads.
            let module = format!("{}_{}", program.name, set.name.to_lowercase());
            emit!(out, "#[allow(warnings, unsafe_code, clippy::all)]\nmod {module} {{");
            emit!(out, "{}}}", rust::function(program, set));
            functions += &format!("{module}::run, ");
        }
        let (name, signature, cost) = (&program.name, program.signature(), program.cost());
        emit!(table, "device::Compiled::new({name:?}, {signature:?}, {cost}, &[{functions}]),");
    }
    emit!(out, "/// The kernels of this crate, compiled for the CPU.\n#[allow(unsafe_code, clippy::all)]");
    emit!(out, "pub static CATALOGUE: device::Catalogue = device::Catalogue(&unsafe {{ [\n{table}] }});");
    out
}

/// The whole of a build script: writes the [`catalogue`] to `$OUT_DIR/catalogue.rs`.
pub fn build_catalogue(programs: &[Program]) {
    let variable = |name: &str| std::env::var(name).expect("Cargo sets this for a build script");
    let source = catalogue(programs, variable("CARGO_CFG_TARGET_ARCH") == "x86_64");
    let path = std::path::Path::new(&variable("OUT_DIR")).join("catalogue.rs");
    std::fs::write(path, source).expect("OUT_DIR is writable");
    println!("cargo::rerun-if-changed=build.rs");
}
