//! The operations on vectors, for each instruction set and width.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use fearless_simd::{Select, SimdBase, SimdFloat, SimdMask};

use super::*;

/// A vector of numbers. Comparisons give a bit for each lane.
pub trait Vector: Copy {
    type Element: Copy;
    type Token: Copy;
    const LANES: usize;

    fn splat(token: Self::Token, value: Self::Element) -> Self;
    fn from_fn(token: Self::Token, lane: impl FnMut(usize) -> Self::Element) -> Self;
    fn token(self) -> Self::Token;
    fn lane(self, lane: usize) -> Self::Element;
    fn less(self, other: Self) -> u32;
    fn at_most(self, other: Self) -> u32;
    fn equals(self, other: Self) -> u32;
    /// `self` in the lanes of `mask`, and `other` in the rest.
    fn blend(self, mask: u32, other: Self) -> Self;
    /// `yes` where `self < other`, and `no` elsewhere.
    fn if_less(self, other: Self, yes: Self, no: Self) -> Self;
    /// `self` where it is less, and `other` elsewhere.
    fn least(self, other: Self) -> Self;
    /// `self` where it is greater, and `other` elsewhere.
    fn most(self, other: Self) -> Self;
    /// The lanes of the two in turn, as two vectors.
    fn interleave(self, other: Self) -> (Self, Self);

    #[inline(always)]
    unsafe fn load(_: Self::Token, from: *const Self::Element) -> Self {
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store_where(self, mask: u32, to: *mut Self::Element) {
        #[cold]
        unsafe fn store_some<V: Vector>(vector: V, mask: u32, to: *mut V::Element) {
            lanes_of(mask).for_each(|lane| unsafe { to.add(lane).write(vector.lane(lane)) });
        }
        if mask == (1 << Self::LANES) - 1 {
            unsafe { to.cast::<Self>().write_unaligned(self) }
        } else {
            unsafe { store_some(self, mask, to) }
        }
    }

    #[inline(always)]
    unsafe fn load_first<const LEN: usize>(_: Self::Token, from: *const Self::Element) -> Self {
        let mut vector = std::mem::MaybeUninit::<Self>::zeroed();
        unsafe {
            from.copy_to_nonoverlapping(vector.as_mut_ptr().cast(), LEN);
            vector.assume_init()
        }
    }

    #[inline(always)]
    unsafe fn store_first<const LEN: usize>(self, to: *mut Self::Element) {
        unsafe { to.copy_from_nonoverlapping((&raw const self).cast(), LEN) }
    }

    /// Stores the lanes of `mask` side by side. Up to a whole vector may be written.
    #[inline(always)]
    unsafe fn compress(self, mask: u32, mut to: *mut Self::Element) {
        for lane in 0..Self::LANES {
            unsafe {
                to.write(self.lane(lane));
                to = to.add((mask >> lane & 1) as usize);
            }
        }
    }
}

/// A vector of floats.
pub trait FloatVector: Vector {
    fn fma(self, factor: Self, term: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn rsqrt(self) -> Self;
}

macro_rules! vector {
    ($token:ident: $($vector:ident)* $({ $($special:item)* })?) => {
        vector!(@each $token [$($vector)*] { $($($special)*)? });
    };
    (@each $token:ident [$($vector:ident)*] $special:tt) => { $(vector!(@one $token $vector $special);)* };
    (@one $token:ident $vector:ident { $($special:item)* }) => {
        impl Vector for $vector<$token> {
            type Element = <Self as SimdBase<$token>>::Element;
            type Token = $token;
            const LANES: usize = <Self as SimdBase<$token>>::LEN;

            #[inline(always)]
            fn splat(token: $token, value: <Self as Vector>::Element) -> Self {
                SimdBase::splat(token, value)
            }
            #[inline(always)]
            fn from_fn(token: $token, lane: impl FnMut(usize) -> <Self as Vector>::Element) -> Self {
                SimdBase::from_fn(token, lane)
            }
            #[inline(always)]
            fn token(self) -> $token {
                self.simd
            }
            #[inline(always)]
            fn lane(self, lane: usize) -> <Self as Vector>::Element {
                self[lane]
            }
            #[inline(always)]
            fn less(self, other: Self) -> u32 {
                self.simd_lt(other).to_bitmask() as u32
            }
            #[inline(always)]
            fn at_most(self, other: Self) -> u32 {
                self.simd_le(other).to_bitmask() as u32
            }
            #[inline(always)]
            fn equals(self, other: Self) -> u32 {
                self.simd_eq(other).to_bitmask() as u32
            }
            #[inline(always)]
            fn blend(self, mask: u32, other: Self) -> Self {
                <Self as SimdBase<$token>>::Mask::from_bitmask(self.simd, mask.into()).select(self, other)
            }
            #[inline(always)]
            fn if_less(self, other: Self, yes: Self, no: Self) -> Self {
                self.simd_lt(other).select(yes, no)
            }
            // The x86 instructions are exactly these selections. Others differ for NaNs and signed zeros.
            #[inline(always)]
            fn least(self, other: Self) -> Self {
                if cfg!(target_arch = "x86_64") { self.min(other) } else { self.if_less(other, self, other) }
            }
            #[inline(always)]
            fn most(self, other: Self) -> Self {
                if cfg!(target_arch = "x86_64") { self.max(other) } else { other.if_less(self, self, other) }
            }
            #[inline(always)]
            fn interleave(self, other: Self) -> (Self, Self) {
                SimdBase::interleave(self, other)
            }
            $($special)*
        }
    };
}

/// `estimate` is an instruction for 1/√x, and each of the Newton steps after it doubles its digits.
macro_rules! float_vector {
    ($token:ident: $($vector:ident $(($estimate:ident, $steps:literal))?),*) => {$(
        impl FloatVector for $vector<$token> {
            #[inline(always)]
            fn fma(self, factor: Self, term: Self) -> Self {
                self.mul_add(factor, term)
            }
            #[inline(always)]
            fn abs(self) -> Self {
                SimdBase::abs(self)
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                SimdFloat::sqrt(self)
            }
            #[inline(always)]
            fn floor(self) -> Self {
                SimdFloat::floor(self)
            }
            #[inline(always)]
            fn rsqrt(self) -> Self {
                float_vector!(@rsqrt self $($estimate $steps)?)
            }
        }
    )*};
    (@rsqrt $x:ident) => { <Self as Vector>::splat($x.simd, 1.0) / SimdFloat::sqrt($x) };
    (@rsqrt $x:ident $estimate:ident $steps:literal) => {{
        // SAFETY: the vector's token shows that the CPU has the instruction.
        let mut y: Self = unsafe { same_bits($estimate($x.into())) };
        for _ in 0..$steps {
            y = (y * 0.5).mul_add((-($x * y)).mul_add(y, 1.0), y);
        }
        y
    }};
}

vector!(Baseline: f32x4 i32x4 f64x4 i64x4);
float_vector!(Baseline: f32x4, f64x4);

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::*;

    vector!(Avx2: f32x4 i32x4 f64x4 i64x4 f32x8 i32x8 f64x8 i64x8);
    float_vector!(Avx2: f32x4(_mm_rsqrt_ps, 1), f32x8(_mm256_rsqrt_ps, 1), f64x4, f64x8);

    macro_rules! masked {
        ($($vector:ident: $store:ident, $compress:ident;)*) => {$(
            vector!(Avx512: $vector {
                #[inline(always)]
                unsafe fn store_where(self, mask: u32, to: *mut <Self as Vector>::Element) {
                    unsafe { $store(to, mask as _, self.into()) }
                }
                #[inline(always)]
                unsafe fn compress(self, mask: u32, to: *mut <Self as Vector>::Element) {
                    // Compressing straight to memory is very slow on Zen 4.
                    unsafe { to.cast::<Self>().write_unaligned(same_bits($compress(mask as _, self.into()))) }
                }
            });
        )*};
    }
    masked! {
        f32x8: _mm256_mask_storeu_ps, _mm256_maskz_compress_ps;
        i32x8: _mm256_mask_storeu_epi32, _mm256_maskz_compress_epi32;
        f64x8: _mm512_mask_storeu_pd, _mm512_maskz_compress_pd;
        i64x8: _mm512_mask_storeu_epi64, _mm512_maskz_compress_epi64;
        f32x16: _mm512_mask_storeu_ps, _mm512_maskz_compress_ps;
        i32x16: _mm512_mask_storeu_epi32, _mm512_maskz_compress_epi32;
    }
    float_vector!(Avx512: f32x8(_mm256_rsqrt14_ps, 1), f32x16(_mm512_rsqrt14_ps, 1), f64x8(_mm512_rsqrt14_pd, 2));
}
