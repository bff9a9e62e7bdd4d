//! Kernels that a build script has printed, and how a launch is shared among threads.

use std::ops::Range;

use crate::simd::{Fault, Items, Word};

/// A family of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    /// What every CPU of the architecture has: SSE2 on x86-64, and NEON on 64-bit Arm.
    Baseline,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512 as of Ice Lake and Zen 4.
    Avx512,
}

impl InstructionSet {
    /// The sets that this CPU has, from the narrowest to the widest.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let wider = {
            let level = fearless_simd::Level::new();
            [level.as_avx2().map(|_| Self::Avx2), level.as_avx512().map(|_| Self::Avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let wider: [Option<Self>; 0] = [];
        std::iter::once(Self::Baseline).chain(wider.into_iter().flatten()).collect()
    }

    /// The name that follows `cpu:` in a device's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline if cfg!(target_arch = "aarch64") => "neon",
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    pub(crate) fn fuses(self) -> bool {
        self != Self::Baseline || cfg!(target_arch = "aarch64")
    }
}

type Function = unsafe fn(&[Word], &Items) -> Result<(), Fault>;

/// One kernel's code for each instruction set.
pub struct Compiled {
    pub(crate) name: &'static str,
    pub(crate) signature: &'static str,
    cost: u64,
    functions: &'static [Function],
}

/// The kernels that one build script has printed.
pub struct Catalogue(pub &'static [Compiled]);

/// The least work, in operations of one lane, that is worth handing to another thread: about 20 µs.
const GRAIN: u64 = 400_000;

/// Axis 0 is cut at multiples of this where it is long, so that threads fill whole vectors and cache lines.
const CUT: i64 = 32;

impl Compiled {
    /// Called by printed code.
    ///
    /// # Safety
    /// The functions must be printed from one program with this signature, in the order of [`InstructionSet`].
    pub const unsafe fn new(
        name: &'static str,
        signature: &'static str,
        cost: u64,
        functions: &'static [Function],
    ) -> Self {
        Self { name, signature, cost, functions }
    }

    /// Runs the kernel on `items`, in as many as `pieces` pieces on the threads of the current pool.
    ///
    /// # Safety
    /// The CPU must have `set`, and `words` must match the signature and point to live host buffers.
    pub(crate) unsafe fn run(
        &self,
        set: InstructionSet,
        words: &[Word],
        items: &Items,
        pieces: usize,
    ) -> Result<(), Fault> {
        let len = |range: &Range<i64>| range.end - range.start;
        let work = items.iter().fold(self.cost, |work, range| work.saturating_mul(len(range) as u64));
        let axis = (0..3).rev().find(|&axis| len(&items[axis]) > 1).filter(|_| pieces > 1 && work > 2 * GRAIN);
        let Some(axis) = axis else {
            // SAFETY: promised by the caller and by the caller of `new`.
            return unsafe { self.functions[set as usize](words, items) };
        };
        let half = len(&items[axis]) / 2;
        let middle = items[axis].start + if axis == 0 && half > CUT { half / CUT * CUT } else { half };
        let (mut first, mut second) = (items.clone(), items.clone());
        (first[axis].end, second[axis].start) = (middle, middle);
        // SAFETY: the same arguments, for parts of the same items.
        let run = |items: Items| unsafe { self.run(set, words, &items, pieces / 2) };
        let (first, second) = rayon::join(|| run(first), || run(second));
        first.and(second)
    }
}
