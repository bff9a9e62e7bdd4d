//! Arrays in a device's memory.

use std::alloc::{self, Layout};
use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use kernel::Element;

use crate::gpu::{Gpu, Handle};
use crate::simd::PADDING;
use crate::{Error, Result};

/// Has the allocator take large blocks straight from the system, and give them straight back. Left alone, glibc moves
/// blocks of up to 32 MB to its heap, where all their pages are written and stay. A program calls this as it starts.
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only set two of the allocator's thresholds.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}

/// Zeroed host memory, aligned to a cache line and padded at both ends so that whole vectors can be loaded anywhere.
struct HostMemory {
    allocation: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the memory is owned, and `Buffer` hands it out by Rust's borrowing rules.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    const LINE: usize = 64;

    fn new(bytes: usize) -> Option<Self> {
        // A small alignment lets the allocator hand out fresh pages without writing to them.
        let layout = Layout::from_size_align(bytes.checked_add(2 * PADDING + Self::LINE)?, 8).ok()?;
        // SAFETY: the layout is not empty.
        let memory = Self { allocation: NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?, layout };
        memory.ask_for_huge_pages();
        Some(memory)
    }

    /// Huge pages spare most page faults, and the TLB misses of a stencil with many streams.
    fn ask_for_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        {
            const HUGE_PAGE: usize = 2 << 20;
            let skipped = self.allocation.align_offset(HUGE_PAGE);
            let length = self.layout.size().saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
            if length > 0 {
                // SAFETY: the range lies in this allocation, and the advice changes no contents.
                unsafe { libc::madvise(self.allocation.as_ptr().add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
            }
        }
    }

    fn start(&self) -> *mut u8 {
        self.allocation.as_ptr().wrapping_add(self.allocation.align_offset(Self::LINE) + PADDING)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), self.layout) };
    }
}

enum Memory {
    Host(HostMemory),
    Gpu(Arc<Gpu>, Handle),
}

/// An array of numbers on a device. Reading it waits for the launches that came before.
pub struct Buffer<T> {
    memory: Memory,
    len: usize,
    element: PhantomData<T>,
}

/// Permission for kernels to write to a buffer. Copies may go to concurrent [tasks](crate::Device::for_each_task),
/// which, like the items of one launch, must write different elements.
pub struct Writable<'a, T>(pub(crate) &'a Buffer<T>);

impl<T> Clone for Writable<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Writable<'_, T> {}

impl<T: Element> Buffer<T> {
    pub(crate) fn zeros(gpu: Option<&Arc<Gpu>>, len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let memory = match gpu {
            Some(gpu) => Memory::Gpu(gpu.clone(), gpu.allocate(bytes)?),
            None => {
                Memory::Host(HostMemory::new(bytes).ok_or(Error::OutOfMemory { device: "the host".into(), bytes })?)
            }
        };
        Ok(Self { memory, len, element: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The buffer as an argument that a kernel writes.
    pub fn writable(&mut self) -> Writable<'_, T> {
        Writable(self)
    }

    /// The contents, which are borrowed on the CPU and downloaded from a GPU.
    pub fn read(&self) -> Result<Cow<'_, [T]>> {
        self.read_range(0..self.len)
    }

    /// A part of the contents.
    pub fn read_range(&self, range: Range<usize>) -> Result<Cow<'_, [T]>> {
        assert!(range.start <= range.end && range.end <= self.len, "{range:?} leaves a buffer of {}", self.len);
        match &self.memory {
            Memory::Host(memory) => {
                // SAFETY: the memory holds `len` initialised elements, and nothing writes while `self` is shared.
                let all = unsafe { std::slice::from_raw_parts(memory.start().cast(), self.len) };
                Ok(Cow::Borrowed(&all[range]))
            }
            Memory::Gpu(gpu, handle) => {
                let mut contents = vec![T::zeroed(); range.len()];
                gpu.download(*handle, range.start * size_of::<T>(), bytemuck::cast_slice_mut(&mut contents))?;
                Ok(Cow::Owned(contents))
            }
        }
    }

    /// Lets `fill` write all of the first `len` elements: in place on the CPU, and through a copy for a GPU.
    pub fn fill(&mut self, len: usize, fill: impl FnOnce(&mut [T])) -> Result<()> {
        assert!(len <= self.len, "{len} elements do not fit a buffer of {}", self.len);
        match &self.memory {
            // SAFETY: the memory holds at least `len` initialised elements, and `self` is borrowed mutably.
            Memory::Host(memory) => fill(unsafe { std::slice::from_raw_parts_mut(memory.start().cast(), len) }),
            Memory::Gpu(gpu, handle) => {
                let mut contents = vec![T::zeroed(); len];
                fill(&mut contents);
                gpu.upload(*handle, bytemuck::cast_slice(&contents))?;
            }
        }
        Ok(())
    }

    /// The GPU that holds the buffer, if one does, and the buffer's address or handle.
    pub(crate) fn location(&self) -> (Option<&Gpu>, u64) {
        match &self.memory {
            Memory::Host(memory) => (None, memory.start().expose_provenance() as u64),
            Memory::Gpu(gpu, handle) => (Some(gpu), *handle),
        }
    }
}

impl Buffer<f64> {
    /// The sum of the buffer's records of `N` numbers, added in their order.
    pub fn sum_records<const N: usize>(&self) -> Result<[f64; N]> {
        let records = self.read()?;
        Ok(std::array::from_fn(|k| records.iter().skip(k).step_by(N).sum()))
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Memory::Gpu(gpu, handle) = &self.memory {
            gpu.free(*handle);
        }
    }
}
