//! A place where buffers live and kernels run.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kernel::{Element, Parameter};
use rayon::prelude::*;

use crate::cpu::InstructionSet;
use crate::gpu::{Gpu, Usage};
use crate::launch::{Extent, Host, Kernel, Place};
use crate::{Buffer, Error, Result};

/// A launch is cut into up to this many pieces for each thread, which evens out items of unequal cost.
const PIECES_PER_THREAD: usize = 32;

#[derive(Clone)]
enum Backend {
    /// `threaded` is off inside a task, whose launches stay on its own thread.
    Cpu {
        set: InstructionSet,
        threaded: bool,
    },
    Gpu(Arc<Gpu>),
}

/// The CPU, with the threads of the current rayon pool, or one GPU. Clones are the same device.
#[derive(Clone)]
pub struct Device(Backend);

impl Device {
    /// The CPU, with the widest vectors that it has.
    pub fn cpu() -> Self {
        let set = InstructionSet::available().pop().unwrap_or(InstructionSet::Baseline);
        Self(Backend::Cpu { set, threaded: true })
    }

    /// The CPU with the given vectors, if it has them.
    pub fn cpu_with(set: InstructionSet) -> Option<Self> {
        InstructionSet::available().contains(&set).then_some(Self(Backend::Cpu { set, threaded: true }))
    }

    pub(crate) fn from_gpu(gpu: Gpu) -> Self {
        Self(Backend::Gpu(Arc::new(gpu)))
    }

    fn gpu(&self) -> Option<&Arc<Gpu>> {
        if let Backend::Gpu(gpu) = &self.0 { Some(gpu) } else { None }
    }

    /// The name by which a user chooses this device, such as `cpu:avx2` or `cuda:0`.
    pub fn name(&self) -> String {
        match &self.0 {
            Backend::Cpu { set, .. } => format!("cpu:{}", set.name()),
            Backend::Gpu(gpu) => gpu.name.clone(),
        }
    }

    /// What the hardware is.
    pub fn description(&self) -> String {
        match &self.0 {
            Backend::Cpu { .. } => format!("{} CPU", std::env::consts::ARCH),
            Backend::Gpu(gpu) => gpu.description.clone(),
        }
    }

    /// Whether kernels run as printed Rust, and not through CUDA or OpenCL. Solvers choose their schedule by this.
    pub fn is_cpu(&self) -> bool {
        self.gpu().is_none()
    }

    /// Whether a fused product is rounded once. All devices that do so give the same bits.
    pub fn fuses(&self) -> bool {
        !matches!(self.0, Backend::Cpu { set, .. } if !set.fuses())
    }

    /// How many [tasks](Self::for_each_task) can run at once: the threads of a CPU, and one on a GPU.
    pub fn workers(&self) -> usize {
        if let Backend::Cpu { threaded: true, .. } = self.0 { rayon::current_num_threads() } else { 1 }
    }

    /// A buffer of `len` zeros.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(self.gpu(), len)
    }

    /// A buffer with a copy of `contents`.
    pub fn upload<T: Element>(&self, contents: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.zeros(contents.len())?;
        buffer.fill(contents.len(), |place| place.copy_from_slice(contents))?;
        Ok(buffer)
    }

    /// Makes `buffer` at least `len` long. If it has to grow, its contents are lost.
    pub fn reserve<T: Element>(&self, buffer: &mut Buffer<T>, len: usize) -> Result<()> {
        if buffer.len() < len {
            // The slack spares a new allocation each time that a need creeps up.
            let len = if buffer.is_empty() { len } else { len + len / 8 };
            *buffer = self.zeros(0)?;
            *buffer = self.zeros(len)?;
        }
        Ok(())
    }

    /// Runs `kernel` for every item of `extent`. Launches run in order. On a GPU this returns at once, and a fault is
    /// reported by the next read or [`finish`](Self::finish).
    ///
    /// # Panics
    /// If a buffer belongs to another device.
    pub fn launch<A: Parameter>(
        &self,
        kernel: &Kernel<A>,
        extent: impl Into<Extent>,
        arguments: A::On<Host<'_>>,
    ) -> Result<()> {
        let Extent(extent) = extent.into();
        let mut list = Vec::with_capacity(32);
        A::flatten::<Host>(arguments, &mut list);
        let name = kernel.definition.name();
        for argument in &list {
            if let Place::Buffer(owner) = argument.place {
                let is_ours = owner.map(std::ptr::from_ref) == self.gpu().map(Arc::as_ptr);
                assert!(is_ours, "`{name}` was given a buffer of another device");
            }
        }
        match &self.0 {
            _ if extent.contains(&0) => Ok(()),
            Backend::Gpu(gpu) => gpu.launch(&kernel.definition, extent, &list),
            Backend::Cpu { set, .. } => {
                let compiled = kernel.compiled.unwrap_or_else(|| panic!("`{name}` is for GPUs only"));
                let words: Vec<_> = list.iter().map(|argument| argument.word).collect();
                let pieces = if self.workers() > 1 { self.workers() * PIECES_PER_THREAD } else { 1 };
                // SAFETY: the set was detected, `Kernel::new` compared the signatures, and the buffers are borrowed.
                unsafe { compiled.run(*set, &words, &extent.map(|n| 0..n as i64), pieces) }.map_err(|fault| {
                    let array = kernel.definition.record().slots.swap_remove(fault.slot).name;
                    Error::OutOfBounds { kernel: name.into(), array }
                })
            }
        }
    }

    /// Calls `task(device, scratch, n)` for each `n` below `count`, with one worker for each entry of `scratch`. A
    /// task's launches stay on its thread, so a chain of kernels can pass a tile's data through that core's cache.
    pub fn for_each_task<S: Send>(
        &self,
        count: usize,
        scratch: &mut [S],
        task: impl Fn(&Self, &mut S, usize) -> Result<()> + Sync,
    ) -> Result<()> {
        let device = match self.0 {
            Backend::Cpu { set, .. } => Self(Backend::Cpu { set, threaded: false }),
            Backend::Gpu(_) => self.clone(),
        };
        let next = AtomicUsize::new(0);
        let work = |scratch: &mut S| {
            let tasks = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            tasks.take_while(|&n| n < count).try_for_each(|n| task(&device, scratch, n))
        };
        match scratch {
            [] => panic!("tasks need a worker"),
            [first, rest @ ..] if rest.is_empty() || count == 1 => work(first),
            all => all.par_iter_mut().try_for_each(work),
        }
    }

    /// Global sums in a fixed order. `launch(groups, totals)` must launch a kernel made with
    /// [`chunk_sums`](kernel::group::chunk_sums) over `count` items.
    pub fn sum_chunks<const N: usize>(
        &self,
        count: usize,
        launch: impl FnOnce(usize, crate::Writable<'_, f64>) -> Result<()>,
    ) -> Result<[f64; N]> {
        let groups = count.div_ceil(kernel::group::CHUNK);
        let mut totals = self.zeros(groups * N)?;
        launch(groups, totals.writable())?;
        totals.sum_records()
    }

    /// Waits for all launches.
    pub fn finish(&self) -> Result<()> {
        self.gpu().map_or(Ok(()), |gpu| gpu.finish())
    }

    /// The bytes of a GPU's memory.
    pub fn memory(&self) -> Option<u64> {
        self.gpu().map(|gpu| gpu.memory)
    }

    /// Whether this is a real GPU, and not a CPU, even one behind OpenCL.
    pub fn is_card(&self) -> bool {
        self.gpu().is_some_and(|gpu| gpu.is_card)
    }

    /// What a GPU has been asked to do so far. On the CPU nothing is counted.
    pub fn usage(&self) -> Usage {
        self.gpu().map_or_else(Usage::default, |gpu| gpu.usage())
    }

    /// The names of the kernels that have run on this GPU.
    pub fn kernels_run(&self) -> Vec<String> {
        self.gpu().map_or_else(Vec::new, |gpu| gpu.kernels_run())
    }
}
