//! Numbers that have been checked while parsing, so that settings cannot hold nonsense.

use serde::{Deserialize, Serialize};

macro_rules! checked {
    ($($(#[$meta:meta])* $name:ident: $what:literal, $holds:expr;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
        #[serde(try_from = "Plain")]
        pub struct $name(f64);

        impl $name {
            /// The number, or what is wrong with it.
            pub fn new(x: f64) -> Result<Self, String> {
                let holds: fn(f64) -> bool = $holds;
                if x.is_finite() && holds(x) { Ok(Self(x)) } else { Err(format!("expected {}, found {x}", $what)) }
            }

            /// A number that the program itself supplies.
            ///
            /// # Panics
            /// If it is out of range.
            pub fn of(x: f64) -> Self {
                Self::new(x).unwrap_or_else(|message| panic!("{message}"))
            }

            /// The number.
            pub fn get(self) -> f64 {
                self.0
            }
        }

        impl TryFrom<Plain> for $name {
            type Error = String;
            fn try_from(x: Plain) -> Result<Self, String> {
                Self::new(x.0)
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                Self::new(text.parse().map_err(|_| format!("expected {}, found `{text}`", $what))?)
            }
        }
    )*};
}

checked! {
    /// A number that is neither infinite nor NaN.
    Finite: "a finite number", |_| true;
    /// A finite number above zero.
    Positive: "a number above 0", |x| x > 0.0;
    /// A finite number that is zero or more.
    NonNegative: "a number that is 0 or more", |x| x >= 0.0;
    /// A relative error that arithmetic in `f64` can keep to.
    Tolerance: "a tolerance from 1e-13 to 0.1", |x| (1e-13..=0.1).contains(&x);
}

/// A whole number that is zero or more. It may be written as `1e6`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Plain")]
pub struct Count(pub usize);

impl TryFrom<Plain> for Count {
    type Error = String;
    fn try_from(Plain(x): Plain) -> Result<Self, String> {
        let is_whole = (0.0..9e15).contains(&x) && x.fract() == 0.0;
        if is_whole {
            Ok(Self(x as usize))
        } else {
            Err(format!("expected a whole number that is 0 or more, found {x}"))
        }
    }
}

/// The fewest steps of at most `step` that cover `interval`. One that is a whole number of steps but for rounding gets
/// no extra step.
pub fn steps_to_cover(interval: f64, step: f64) -> u64 {
    (interval / step * (1.0 - 1e-12)).ceil() as u64
}

/// Any number, under a name that users know.
struct Plain(f64);

impl<'de> Deserialize<'de> for Plain {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl serde::de::Visitor<'_> for Visitor {
            type Value = Plain;
            fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str("a number")
            }
            fn visit_f64<E>(self, x: f64) -> Result<Plain, E> {
                Ok(Plain(x))
            }
            fn visit_i64<E>(self, n: i64) -> Result<Plain, E> {
                Ok(Plain(n as f64))
            }
            fn visit_u64<E>(self, n: u64) -> Result<Plain, E> {
                Ok(Plain(n as f64))
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}
