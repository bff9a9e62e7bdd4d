//! Two vectors as one, for the 64-bit numbers of a kernel that has 16 lanes.

use std::ops;

use super::{FloatVector, Vector};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<V>(V, V);

/// Methods that work on the two halves separately.
macro_rules! by_halves {
    ($($method:ident($($other:ident),*)),*) => {$(
        #[inline(always)]
        fn $method(self $(, $other: Self)*) -> Self {
            Self(self.0.$method($($other.0),*), self.1.$method($($other.1),*))
        }
    )*};
}

macro_rules! comparisons {
    ($($method:ident),*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> u32 {
            self.0.$method(other.0) | self.1.$method(other.1) << V::LANES
        }
    )*};
}

impl<V: Vector> Vector for Pair<V> {
    type Element = V::Element;
    type Token = V::Token;
    const LANES: usize = 2 * V::LANES;

    by_halves!(if_less(other, yes, no), least(other), most(other));
    comparisons!(less, at_most, equals);

    #[inline(always)]
    fn splat(token: V::Token, value: V::Element) -> Self {
        Self(V::splat(token, value), V::splat(token, value))
    }

    #[inline(always)]
    #[expect(clippy::redundant_closure, reason = "a call through a reference might not be inlined")]
    fn from_fn(token: V::Token, mut lane: impl FnMut(usize) -> V::Element) -> Self {
        Self(
            V::from_fn(
                token,
                #[inline(always)]
                |k| lane(k),
            ),
            V::from_fn(
                token,
                #[inline(always)]
                |k| lane(V::LANES + k),
            ),
        )
    }

    #[inline(always)]
    fn token(self) -> V::Token {
        self.0.token()
    }

    #[inline(always)]
    fn lane(self, lane: usize) -> V::Element {
        if lane < V::LANES { self.0.lane(lane) } else { self.1.lane(lane - V::LANES) }
    }

    #[inline(always)]
    fn blend(self, mask: u32, other: Self) -> Self {
        Self(self.0.blend(mask, other.0), self.1.blend(mask >> V::LANES, other.1))
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> (Self, Self) {
        let (low, high) = (self.0.interleave(other.0), self.1.interleave(other.1));
        (Self(low.0, low.1), Self(high.0, high.1))
    }

    #[inline(always)]
    unsafe fn store_where(self, mask: u32, to: *mut V::Element) {
        unsafe {
            self.0.store_where(mask & ((1 << V::LANES) - 1), to);
            self.1.store_where(mask >> V::LANES, to.add(V::LANES));
        }
    }
}

impl<V: FloatVector> FloatVector for Pair<V> {
    by_halves!(fma(factor, term), abs(), sqrt(), floor(), rsqrt());
}

macro_rules! operators {
    ($($Trait:ident $method:ident($($other:ident)?)),*) => {$(
        impl<V: ops::$Trait<Output = V>> ops::$Trait for Pair<V> {
            type Output = Self;
            by_halves!($method($($other)?));
        }
    )*};
}
operators!(Add add(other), Sub sub(other), Mul mul(other), Div div(other), Neg neg());
operators!(BitAnd bitand(other), BitOr bitor(other), BitXor bitxor(other));

macro_rules! shifts {
    ($($Trait:ident $method:ident),*) => {$(
        impl<V: ops::$Trait<u32, Output = V>> ops::$Trait<u32> for Pair<V> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, bits: u32) -> Self {
                Self(self.0.$method(bits), self.1.$method(bits))
            }
        }
    )*};
}
shifts!(Shl shl, Shr shr);
