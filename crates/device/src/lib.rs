//! Runs recorded kernels on the CPU, through CUDA or through OpenCL. No GPU library is needed to build this crate:
//! they are looked for when a device is opened.
//!
//! | Module | Holds |
//! |---|---|
//! | `device`, `choice` | a [`Device`], and how users name one |
//! | `buffer` | arrays in a device's memory |
//! | `launch` | kernels and their typed arguments |
//! | `cpu` | compiled kernels, and how a launch is shared among threads |
//! | [`simd`] | the vectors that printed Rust works on |
//! | `gpu` | the two GPU drivers, and what they share |
//! | [`verify`] | comparing a device with the CPU |
//!
//! All `unsafe` code of the project is here, in printed kernels and around MPI's requests.

#![allow(unsafe_code)]

mod buffer;
mod choice;
mod cpu;
mod device;
mod error;
mod gpu;
mod launch;
pub mod simd;
pub mod verify;

pub use buffer::{Buffer, Writable, return_large_blocks};
pub use choice::{Choice, Survey};
pub use cpu::{Catalogue, Compiled, InstructionSet};
pub use device::Device;
pub use error::{Error, Result};
pub use gpu::nvrtc::{self, Cubin};
pub use gpu::{Usage, cache};
pub use launch::{Extent, Host, Kernel};
