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

/// Writes `words` to a buffer from `start` on. It grows if it must, and keeps what comes before.
pub fn write_from<T: Element>(device: &Device, buffer: &mut Buffer<T>, start: usize, words: &[T]) -> Result<()> {
    let end = start + words.len();
    if buffer.len() < end {
        let before = std::mem::replace(buffer, device.zeros(end + end / 4)?);
        let kept = before.read_range(0..start)?;
        buffer.fill(start, |contents| contents.copy_from_slice(&kept))?;
    }
    update(device, buffer, |contents| contents[start..end].copy_from_slice(words))
}

/// A set of indices, as one bit each.
pub struct Marks(Vec<i32>);

impl Marks {
    /// The set of these indices, which are below `count`.
    pub fn new<'a>(count: usize, indices: impl IntoIterator<Item = &'a u32>) -> Self {
        let mut words = vec![0; count.div_ceil(32)];
        indices.into_iter().for_each(|&i| words[i as usize / 32] |= 1 << (i % 32));
        Self(words)
    }

    /// The bits, as kernels read them.
    pub fn words(&self) -> &[i32] {
        &self.0
    }

    /// Whether an index is in the set.
    pub fn has(&self, index: i32) -> bool {
        self.0[index as usize / 32] >> (index % 32) & 1 == 1
    }
}
