//! Host work on the contents of device buffers.

use std::borrow::Cow;

use device::{Buffer, Device};
use job::Result;
use kernel::Element;

/// A buffer's numbers in threes.
pub fn vectors(buffer: &Buffer<f64>) -> Result<Cow<'_, [[f64; 3]]>> {
    Ok(match buffer.read()? {
        Cow::Borrowed(numbers) => Cow::Borrowed(numbers.as_chunks().0),
        Cow::Owned(numbers) => Cow::Owned(numbers.as_chunks().0.into()),
    })
}

/// Lets `change` read and write a buffer: in place on the CPU, and through a copy for a GPU.
pub fn update<T: Element>(device: &Device, buffer: &mut Buffer<T>, change: impl FnOnce(&mut [T])) -> Result<()> {
    let before = if device.is_cpu() { vec![] } else { buffer.read()?.into_owned() };
    Ok(buffer.fill(buffer.len(), |contents| {
        contents[..before.len()].copy_from_slice(&before);
        change(contents);
    })?)
}

/// A set of indices, as one bit each.
pub struct Marks(Vec<u64>);

impl Marks {
    /// The set of these indices, which are below `count`.
    pub fn new(count: usize, indices: &[u32]) -> Self {
        let mut words = vec![0; count.div_ceil(64)];
        indices.iter().for_each(|&i| words[i as usize / 64] |= 1 << (i % 64));
        Self(words)
    }

    /// Whether an index is in the set.
    pub fn has(&self, index: i32) -> bool {
        self.0[index as usize / 64] >> (index % 64) & 1 == 1
    }
}
