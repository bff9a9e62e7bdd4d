//! Symbolic numbers and masks.

use std::marker::PhantomData;
use std::ops;

use crate::program::{Binary, Operand, Type, Unary};
use crate::simplify;

/// A type that a [`Value`] can have.
pub trait Scalar: Copy + Send + Sync + 'static {
    /// The type's tag in a record.
    const TYPE: Type;
}

/// A type that buffers can hold.
pub trait Element: Scalar + bytemuck::Pod + PartialOrd + std::fmt::Debug {}

/// A type with arithmetic.
pub trait Number: Element {}

/// `f32` or `f64`.
pub trait Float: Number + Into<f64> {
    /// The integer of the same size.
    type Bits: Integer;
    /// The distance from 1 to the next number.
    const EPSILON: f64;
    /// The nearest number of this type.
    fn nearest(x: f64) -> Self;
}

/// `i32` or `i64`. Arithmetic wraps, `>>` keeps the sign, and division by zero gives zero.
pub trait Integer: Number {}

impl Scalar for bool {
    const TYPE: Type = Type::Bool;
}

macro_rules! numbers {
    ($($rust:ty => $tag:ident),*) => {$(
        impl Scalar for $rust {
            const TYPE: Type = Type::$tag;
        }
        impl Element for $rust {}
        impl Number for $rust {}
    )*};
}
numbers!(i32 => I32, i64 => I64, f32 => F32, f64 => F64);

impl Integer for i32 {}
impl Integer for i64 {}

impl Float for f32 {
    type Bits = i32;
    const EPSILON: f64 = f32::EPSILON as f64;
    fn nearest(x: f64) -> Self {
        x as f32
    }
}

impl Float for f64 {
    type Bits = i64;
    const EPSILON: f64 = f64::EPSILON;
    fn nearest(x: f64) -> Self {
        x
    }
}

/// One number in each lane of a kernel. Operations on constants are done at once, so a function of values that has no
/// loop or branch can also be called on the host, and its result read with [`Value::constant`].
#[derive(Clone, Copy, Debug)]
pub struct Value<T>(pub(crate) Operand, PhantomData<T>);

/// A position in a buffer.
pub type Index = Value<i64>;

/// A truth value in each lane.
pub type Mask = Value<bool>;

impl<T: Scalar> Value<T> {
    pub(crate) fn new(operand: Operand) -> Self {
        Self(operand, PhantomData)
    }

    fn unary<U: Scalar>(self, op: Unary) -> Value<U> {
        Value::new(simplify::unary(op, U::TYPE, self.0))
    }

    fn binary<U: Scalar>(self, op: Binary, other: Self) -> Value<U> {
        Value::new(simplify::binary(op, T::TYPE, self.0, other.0))
    }
}

impl<T: Number> Value<T> {
    /// The constant 0.
    pub fn zero() -> Self {
        Self::new(Operand::from_integer(T::TYPE, 0))
    }

    /// `self < other`.
    pub fn lt(self, other: impl Into<Self>) -> Mask {
        self.binary(Binary::Less, other.into())
    }

    /// `self <= other`.
    pub fn le(self, other: impl Into<Self>) -> Mask {
        self.binary(Binary::AtMost, other.into())
    }

    /// `self > other`.
    pub fn gt(self, other: impl Into<Self>) -> Mask {
        other.into().lt(self)
    }

    /// `self >= other`.
    pub fn ge(self, other: impl Into<Self>) -> Mask {
        other.into().le(self)
    }

    /// `self == other`.
    pub fn equals(self, other: impl Into<Self>) -> Mask {
        self.binary(Binary::Equal, other.into())
    }

    /// The smaller of the two, and `self` if either is NaN.
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        other.lt(self).select(other, self)
    }

    /// The larger of the two, and `self` if either is NaN.
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.lt(other).select(other, self)
    }

    /// The nearest number of another type. A float is truncated to an integer, and must fit it.
    pub fn cast<U: Number>(self) -> Value<U> {
        if T::TYPE == U::TYPE { Value::new(self.0) } else { self.unary(Unary::Cast) }
    }

    /// `self²`.
    pub fn squared(self) -> Self {
        self * self
    }
}

impl<T: Float> Value<T> {
    /// The number, if it is known while recording.
    pub fn constant(self) -> Option<f64> {
        self.0.float()
    }

    /// The size.
    pub fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    /// 1/√x of a positive, finite number, to 4 ulps. The last bits differ between devices.
    pub fn rsqrt(self) -> Self {
        self.unary(Unary::Rsqrt)
    }

    /// The largest whole number that is no greater.
    pub fn floor(self) -> Self {
        self.unary(Unary::Floor)
    }

    /// `selfⁿ`, by repeated squaring.
    pub fn powi(self, n: usize) -> Self {
        match n {
            0 => 1.0.into(),
            _ if n.is_multiple_of(2) => self.powi(n / 2).squared(),
            _ => self.powi(n - 1) * self,
        }
    }

    /// The same number, which will not be fused into a later sum. Mark so any value that one schedule passes through
    /// memory and another does not: both then give the same bits.
    pub fn rounded(self) -> Self {
        self.unary(Unary::Rounded)
    }

    /// The bits, as an integer.
    pub fn to_bits(self) -> Value<T::Bits> {
        self.unary(Unary::Bits)
    }

    /// The number with these bits.
    pub fn from_bits(bits: Value<T::Bits>) -> Self {
        bits.unary(Unary::Bits)
    }
}

impl Value<i32> {
    /// The number of set bits.
    pub fn count_ones(self) -> Self {
        self.unary(Unary::CountOnes)
    }
}

impl Mask {
    /// `yes` in the lanes where the mask holds, and `no` in the others.
    pub fn select<T: Number>(self, yes: Value<T>, no: impl Into<Value<T>>) -> Value<T> {
        Value::new(simplify::select(T::TYPE, self.0, yes.0, no.into().0))
    }
}

impl From<bool> for Mask {
    fn from(b: bool) -> Self {
        Self::new(Operand::Bool(b))
    }
}

impl<T: Float> From<f64> for Value<T> {
    fn from(x: f64) -> Self {
        Self::new(Operand::from_float(T::TYPE, x))
    }
}

impl<T: Integer> From<i64> for Value<T> {
    fn from(n: i64) -> Self {
        Self::new(Operand::from_integer(T::TYPE, n))
    }
}

/// An operator between two values, and with a literal of each given type on either side.
macro_rules! operator {
    ($Trait:ident $method:ident for $Bound:ident, $($Literal:ident: $literal:ty),*) => {
        impl<T: $Bound> ops::$Trait for Value<T> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$Trait, other)
            }
        }
        $(
            impl<T: $Literal> ops::$Trait<$literal> for Value<T> {
                type Output = Self;
                fn $method(self, other: $literal) -> Self {
                    self.binary(Binary::$Trait, other.into())
                }
            }
            impl<T: $Literal> ops::$Trait<Value<T>> for $literal {
                type Output = Value<T>;
                fn $method(self, other: Value<T>) -> Value<T> {
                    Value::<T>::from(self).binary(Binary::$Trait, other)
                }
            }
        )*
    };
}
operator!(Add add for Number, Float: f64, Integer: i64);
operator!(Sub sub for Number, Float: f64, Integer: i64);
operator!(Mul mul for Number, Float: f64, Integer: i64);
operator!(Div div for Number, Float: f64, Integer: i64);
operator!(Rem rem for Integer, Integer: i64);
operator!(Shl shl for Integer, Integer: i64);
operator!(Shr shr for Integer, Integer: i64);

macro_rules! bitwise {
    ($($Trait:ident $method:ident $op:ident),*) => {$(
        impl<T: Integer, U: Into<Value<T>>> ops::$Trait<U> for Value<T> {
            type Output = Self;
            fn $method(self, other: U) -> Self {
                self.binary(Binary::$op, other.into())
            }
        }
        impl ops::$Trait for Mask {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}
bitwise!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl ops::Not for Mask {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl<T: Float> ops::Neg for Value<T> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl<T: Number> std::iter::Sum for Value<T> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::zero(), |sum, term| sum + term)
    }
}
