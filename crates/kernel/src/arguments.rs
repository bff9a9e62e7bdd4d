//! A kernel's signature is one struct, declared with [`arguments!`](crate::arguments). The body receives it filled with
//! symbols, and a launch fills it with numbers and buffers.

use crate::memory::{Input, Output};
use crate::program::{Kind, Op, Program, Role};
use crate::recorder;
use crate::value::{Element, Value};

/// What stands in the fields of an argument struct.
pub trait Side {
    /// Stands for a `Value<T>`.
    type Scalar<T: Element>;
    /// Stands for an `Input<T>`.
    type Input<T: Element>;
    /// Stands for an `Output<T>`.
    type Output<T: Element>;
    /// Any of the three, without its type.
    type Erased;

    /// Forgets the type of a scalar.
    fn scalar<T: Element>(scalar: Self::Scalar<T>) -> Self::Erased;
    /// Forgets the type of an input.
    fn input<T: Element>(input: Self::Input<T>) -> Self::Erased;
    /// Forgets the type of an output.
    fn output<T: Element>(output: Self::Output<T>) -> Self::Erased;
}

/// The side that a kernel's body sees.
#[derive(Clone, Copy, Debug)]
pub struct Recorded;

impl Side for Recorded {
    type Scalar<T: Element> = Value<T>;
    type Input<T: Element> = Input<T>;
    type Output<T: Element> = Output<T>;
    type Erased = ();

    fn scalar<T: Element>(_: Value<T>) {}
    fn input<T: Element>(_: Input<T>) {}
    fn output<T: Element>(_: Output<T>) {}
}

/// An argument of a kernel: a value, a buffer, or an array or struct of arguments.
pub trait Parameter: Sized + 'static {
    /// The same argument as another side sees it.
    type On<S: Side>;
    /// Adds the argument to the kernel being recorded.
    fn declare(name: &str) -> Self;
    /// Appends the parts of the argument to `list`, in the order of their declaration.
    fn flatten<S: Side>(argument: Self::On<S>, list: &mut Vec<S::Erased>);
}

impl<T: Element> Parameter for Value<T> {
    type On<S: Side> = S::Scalar<T>;

    fn declare(name: &str) -> Self {
        Value::new(recorder::with(|recorder| {
            let slot = recorder.slot(name, T::TYPE, Role::Scalar);
            recorder.pure(Op::Scalar(slot), T::TYPE)
        }))
    }

    fn flatten<S: Side>(argument: S::Scalar<T>, list: &mut Vec<S::Erased>) {
        list.push(S::scalar(argument));
    }
}

impl<T: Element> Parameter for Input<T> {
    type On<S: Side> = S::Input<T>;

    fn declare(name: &str) -> Self {
        Self::declare_as(name, Role::Input)
    }

    fn flatten<S: Side>(argument: S::Input<T>, list: &mut Vec<S::Erased>) {
        list.push(S::input(argument));
    }
}

impl<T: Element> Parameter for Output<T> {
    type On<S: Side> = S::Output<T>;

    fn declare(name: &str) -> Self {
        Self::declare_as(name, Role::Output)
    }

    fn flatten<S: Side>(argument: S::Output<T>, list: &mut Vec<S::Erased>) {
        list.push(S::output(argument));
    }
}

impl<P: Parameter, const N: usize> Parameter for [P; N] {
    type On<S: Side> = [P::On<S>; N];

    fn declare(name: &str) -> Self {
        std::array::from_fn(|_| P::declare(name))
    }

    fn flatten<S: Side>(arguments: [P::On<S>; N], list: &mut Vec<S::Erased>) {
        arguments.into_iter().for_each(|argument| P::flatten::<S>(argument, list));
    }
}

/// Declares a struct of kernel arguments. It may have one type parameter, and may be a field of another such struct.
#[macro_export]
macro_rules! arguments {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident $(<$T:ident: $Bound:path>)? { $($(#[$field_meta:meta])* $field:ident: $ty:ty),* $(,)? }
    )*) => {$(
        $(#[$meta])*
        pub struct $name<$($T: $Bound,)? S: $crate::Side = $crate::Recorded> {
            $($(#[$field_meta])* pub $field: <$ty as $crate::Parameter>::On<S>,)*
        }

        impl$(<$T: $Bound>)? $crate::Parameter for $name$(<$T>)? {
            type On<S: $crate::Side> = $name<$($T,)? S>;

            fn declare(_: &str) -> Self {
                Self { $($field: <$ty as $crate::Parameter>::declare(stringify!($field)),)* }
            }

            fn flatten<S: $crate::Side>(arguments: Self::On<S>, list: &mut Vec<S::Erased>) {
                $(<$ty as $crate::Parameter>::flatten::<S>(arguments.$field, list);)*
            }
        }
    )*};
}

/// The [signature](Program::signature) of every kernel that takes `A`.
pub fn signature<A: Parameter>() -> String {
    recorder::record("", Kind::Map, || drop(A::declare(""))).signature()
}

/// A kernel that takes the arguments `A`, ready to be recorded.
pub struct Definition<A> {
    name: String,
    kind: Kind,
    body: Box<dyn Fn(A) + Send + Sync>,
}

impl<A: Parameter> Definition<A> {
    /// A kernel with one independent lane per item.
    pub fn map(name: impl Into<String>, body: impl Fn(A) + Send + Sync + 'static) -> Self {
        Self { name: name.into(), kind: Kind::Map, body: Box::new(body) }
    }

    /// A kernel with a [group](crate::group) of 32 lanes per item.
    pub fn group(name: impl Into<String>, body: impl Fn(A) + Send + Sync + 'static) -> Self {
        Self { name: name.into(), kind: Kind::Group, body: Box::new(body) }
    }

    /// The name, which is a valid identifier and is given to no other kernel.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Calls the body on symbols, and returns what it did.
    pub fn record(&self) -> Program {
        recorder::record(&self.name, self.kind, || (self.body)(A::declare("")))
    }
}
