//! What printed Rust is written in: `fearless_simd`'s vectors behind one small interface, with masks as sets of bits.
//! Nothing else should use this module.
//!
//! Everything is inlined into the kernel, since only there are the wide instructions enabled. The unsafe functions
//! need pointers that the kernel has checked, into arrays with [`PADDING`].

#![allow(missing_docs, clippy::missing_safety_doc)]

mod memory;
mod pair;
mod vector;

use std::ops::Range;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use fearless_simd::Fallback as Baseline;
#[cfg(target_arch = "aarch64")]
pub use fearless_simd::Neon as Baseline;
#[cfg(target_arch = "x86_64")]
pub use fearless_simd::{Avx2, Avx512, Sse2 as Baseline};
pub use fearless_simd::{f32x4, f32x8, f32x16, f64x4, f64x8, i32x4, i32x8, i32x16, i64x4, i64x8};
pub use memory::*;
pub use pair::Pair;
pub use vector::{FloatVector, Vector};

/// The bytes that can be read before and after every array: one vector of 16 doubles.
pub const PADDING: usize = 128;

/// The part of a launch that one call runs.
pub type Items = [Range<i64>; 3];

/// An argument: a number, or the address and length of an array.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub(crate) bits: u64,
    pub(crate) len: i64,
}

impl Word {
    #[inline(always)]
    pub fn scalar<T: bytemuck::Pod>(self) -> T {
        bytemuck::pod_read_unaligned(&self.bits.to_ne_bytes()[..size_of::<T>()])
    }

    #[inline(always)]
    pub fn array<T>(self) -> (*mut T, i64) {
        (std::ptr::with_exposed_provenance_mut(self.bits as usize), self.len)
    }
}

/// An access that would have left the array in this slot.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub(crate) slot: usize,
}

impl Fault {
    #[cold]
    pub fn at(slot: usize) -> Self {
        Self { slot }
    }
}

/// An instruction set.
pub trait Token: fearless_simd::Simd {
    /// Whether it has fused multiply-add.
    const FUSES: bool;

    /// The CPU must have the set.
    unsafe fn token() -> Self;

    /// Calls `body` with the set's instructions enabled.
    #[inline(always)]
    fn enabled<R>(self, body: impl FnOnce() -> R) -> R {
        self.vectorize(body)
    }
}

macro_rules! token {
    ($name:ident, $fuses:expr, $make:ident) => {
        impl Token for $name {
            const FUSES: bool = $fuses;

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn token() -> Self {
                unsafe { Self::$make() }
            }
        }
    };
}
#[cfg(target_arch = "x86_64")]
token!(Avx512, true, assume_supported);
#[cfg(target_arch = "x86_64")]
token!(Avx2, true, assume_supported);
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
token!(Baseline, cfg!(target_arch = "aarch64"), assume_supported);
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
token!(Baseline, false, new);

/// The same bits as another type of the same size.
#[inline(always)]
pub unsafe fn same_bits<A: Copy, B: Copy>(value: A) -> B {
    const { assert!(size_of::<A>() == size_of::<B>()) };
    unsafe { std::mem::transmute_copy(&value) }
}

/// The lanes in which `first + lane < end`.
#[inline(always)]
pub fn below(first: i64, end: i64, lanes: usize) -> u32 {
    (1 << end.saturating_sub(first).clamp(0, lanes as i64)) - 1
}
