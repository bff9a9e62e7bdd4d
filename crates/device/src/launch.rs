//! Kernels, and the arguments of a launch.

use std::marker::PhantomData;

use kernel::{Definition, Element, Parameter, Side};

use crate::buffer::{Buffer, Writable};
use crate::cpu::{Catalogue, Compiled};
use crate::gpu::Gpu;
use crate::simd::Word;

/// A kernel that takes the arguments `A` and can run on any device.
pub struct Kernel<A> {
    pub(crate) definition: Definition<A>,
    pub(crate) compiled: Option<&'static Compiled>,
}

impl<A: Parameter> Kernel<A> {
    /// A kernel with the CPU code that `catalogue` has under its name.
    ///
    /// # Panics
    /// If the catalogue has no such kernel, or one with other arguments.
    pub fn new(catalogue: &Catalogue, definition: Definition<A>) -> Self {
        let name = definition.name();
        let compiled = catalogue.0.iter().find(|compiled| compiled.name == name);
        let matches = compiled.is_some_and(|compiled| compiled.signature == kernel::signature::<A>());
        assert!(matches, "no kernel `{name}` with these arguments was compiled for the CPU");
        Self { definition, compiled }
    }

    /// A map kernel that no build script has seen. A CPU interprets its record, at a third to a tenth of the speed of
    /// printed code. Like a GPU's code, the record is kept for as long as the process runs, so make a kernel once and
    /// give it what changes as arguments.
    pub fn interpreted(definition: Definition<A>) -> Self {
        Self { compiled: Some(Compiled::interpreted(definition.record())), definition }
    }

    /// A kernel of a schedule that only GPUs use, and that is therefore not compiled for the CPU.
    pub fn for_gpu(definition: Definition<A>) -> Self {
        Self { definition, compiled: None }
    }
}

/// The number of items along each axis of a launch. Made from one, two or three numbers.
#[derive(Clone, Copy, Debug)]
pub struct Extent(pub(crate) [usize; 3]);

impl From<usize> for Extent {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[usize; 2]> for Extent {
    fn from([x, y]: [usize; 2]) -> Self {
        Self([x, y, 1])
    }
}

impl From<[usize; 3]> for Extent {
    fn from(extent: [usize; 3]) -> Self {
        Self(extent)
    }
}

/// The side of an argument struct that a launch fills: numbers, `&Buffer`s and [`Writable`]s.
pub struct Host<'a>(PhantomData<&'a ()>);

/// An argument without its type.
pub struct Argument<'a> {
    pub(crate) word: Word,
    pub(crate) place: Place<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// A number of this many bytes.
    Scalar(usize),
    /// A buffer on this GPU, or on the host.
    Buffer(Option<&'a Gpu>),
}

impl<'a> Side for Host<'a> {
    type Scalar<T: Element> = T;
    type Input<T: Element> = &'a Buffer<T>;
    type Output<T: Element> = Writable<'a, T>;
    type Erased = Argument<'a>;

    fn scalar<T: Element>(scalar: T) -> Argument<'a> {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&scalar));
        Argument { word: Word { bits: u64::from_ne_bytes(bytes), len: 0 }, place: Place::Scalar(size_of::<T>()) }
    }

    fn input<T: Element>(buffer: &'a Buffer<T>) -> Argument<'a> {
        let (gpu, bits) = buffer.location();
        Argument { word: Word { bits, len: buffer.len() as i64 }, place: Place::Buffer(gpu) }
    }

    fn output<T: Element>(buffer: Writable<'a, T>) -> Argument<'a> {
        Self::input(buffer.0)
    }
}
