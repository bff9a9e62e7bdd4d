//! Kernels that a build script has printed or that are interpreted, and how a launch is shared among threads.

use std::ops::Range;

use kernel::Program;
use kernel::interpret::{Binding, Interpreter};
use kernel::program::Role;

use crate::simd::{self, Fault, Items, Token, Word};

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
    code: Code,
}

enum Code {
    Printed(&'static [Function]),
    Interpreted(&'static Interpreter),
}

/// # Safety
/// The CPU must have the set `S`, and `words` must match the kernel's signature and point to live host buffers.
unsafe fn interpret<S: Token>(interpreter: &Interpreter, words: &[Word], items: &Items) -> Result<(), Fault> {
    /// # Safety
    /// The word must be a live buffer of elements with the size of `T`.
    unsafe fn elements<T>(word: &Word) -> &[T] {
        let (start, len) = word.array();
        // SAFETY: promised by the caller. Buffers are aligned to a cache line.
        unsafe { std::slice::from_raw_parts(start, len as usize) }
    }
    let arguments =
        interpreter.program().arguments().zip(words).map(|(slot, word)| match (slot.role, slot.ty.bytes()) {
            (Role::Scalar, 4) => Binding::Scalar(word.scalar::<u32>().into()),
            (Role::Scalar, _) => Binding::Scalar(word.scalar()),
            // SAFETY: promised by the caller.
            (_, 4) => Binding::Narrow(unsafe { elements(word) }),
            // SAFETY: as above.
            _ => Binding::Wide(unsafe { elements(word) }),
        });
    let arguments: Vec<Binding> = arguments.collect();
    // SAFETY: promised by the caller.
    let outcome = unsafe { <S as Token>::token() }.enabled(
        #[inline(always)]
        || {
            if S::FUSES {
                interpreter.run::<true>(&arguments, items)
            } else {
                interpreter.run::<false>(&arguments, items)
            }
        },
    );
    outcome.map_err(Fault::at)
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
        Self { name, signature, cost, code: Code::Printed(functions) }
    }

    pub(crate) fn interpreted(program: Program) -> &'static Self {
        let (signature, cost) = (program.signature().leak(), program.cost());
        let interpreter = Box::leak(Box::new(Interpreter::new(program)));
        Box::leak(Box::new(Self {
            name: &interpreter.program().name,
            signature,
            cost,
            code: Code::Interpreted(interpreter),
        }))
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
            return unsafe {
                match (&self.code, set) {
                    (Code::Printed(functions), _) => functions[set as usize](words, items),
                    #[cfg(target_arch = "x86_64")]
                    (Code::Interpreted(code), InstructionSet::Avx512) => interpret::<simd::Avx512>(code, words, items),
                    #[cfg(target_arch = "x86_64")]
                    (Code::Interpreted(code), InstructionSet::Avx2) => interpret::<simd::Avx2>(code, words, items),
                    (Code::Interpreted(code), _) => interpret::<simd::Baseline>(code, words, items),
                }
            };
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
