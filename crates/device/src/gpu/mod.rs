//! What CUDA and OpenCL share: kernels compiled at first use, the shape of a launch, and the fault flag.

pub mod cache;
pub mod cuda;
pub mod nvrtc;
pub mod opencl;
mod pool;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use kernel::group::LANES;
use kernel::program::Kind;
use kernel::{Definition, Parameter, Program};

use self::pool::Pool;
use crate::launch::{Argument, Place};
use crate::{Error, Result};

/// A driver's name for an allocation.
pub(crate) type Handle = u64;

/// A kernel argument as a driver takes it: the first `size` bytes of `bits`.
pub(crate) struct RawArgument {
    bits: u64,
    size: usize,
}

/// One in-order queue of a GPU interface.
pub(crate) trait Driver: Send {
    /// Memory of at least one byte, or `None` if there is no room.
    fn allocate(&mut self, bytes: usize) -> Result<Option<Handle>>;
    /// Zeroes its first bytes. Returns false if the driver finds only now that there is no room.
    fn zero(&mut self, memory: Handle, bytes: usize) -> Result<bool>;
    fn free(&mut self, memory: Handle);
    fn upload(&mut self, memory: Handle, contents: &[u8]) -> Result<()>;
    /// Waits for the queue, and copies.
    fn download(&mut self, memory: Handle, offset: usize, contents: &mut [u8]) -> Result<()>;
    /// Compiles the next kernel; they are numbered from 0. Returns how many groups share one of its blocks.
    fn compile(&mut self, program: &Program) -> Result<usize>;
    /// # Safety
    /// The arguments must be those of the printed kernel.
    unsafe fn launch(
        &mut self,
        kernel: usize,
        blocks: [usize; 3],
        threads: [usize; 2],
        arguments: &[RawArgument],
    ) -> Result<()>;
}

/// A kernel's tag is its number, counted from 1, times this. A fault adds the number of the slot.
const TAG_STEP: usize = 1024;

/// The threads in a block of a map kernel.
const BLOCK: usize = 128;

/// CUDA's limit on the blocks along axes 1 and 2.
const MOST_BLOCKS: usize = 65_535;

/// What a GPU has been asked to do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// The bytes that have crossed the bus, in either direction.
    pub bytes_moved: u64,
    /// The kernels launched.
    pub launches: u64,
    /// How often the host has waited for them.
    pub waits: u64,
}

struct Loaded {
    program: Program,
    groups_per_block: usize,
}

struct State {
    driver: Box<dyn Driver>,
    pool: Pool,
    fault: Handle,
    usage: Usage,
    numbers: HashMap<(String, std::any::TypeId), usize>,
    kernels: Vec<Loaded>,
}

pub(crate) struct Gpu {
    pub name: String,
    pub description: String,
    pub memory: u64,
    /// Whether it is a card, and not a CPU or a simulator behind OpenCL.
    pub is_card: bool,
    state: Mutex<State>,
}

impl Gpu {
    fn new(name: String, description: String, memory: u64, is_card: bool, mut driver: Box<dyn Driver>) -> Result<Self> {
        let mut pool = Pool::default();
        let fault =
            pool.allocate(&mut *driver, 4)?.ok_or_else(|| Error::OutOfMemory { device: name.clone(), bytes: 4 })?;
        let state = State { driver, pool, fault, usage: Usage::default(), numbers: HashMap::new(), kernels: vec![] };
        Ok(Self { name, description, memory, is_card, state: Mutex::new(state) })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn usage(&self) -> Usage {
        self.state().usage
    }

    pub fn allocate(&self, bytes: usize) -> Result<Handle> {
        let State { driver, pool, .. } = &mut *self.state();
        pool.allocate(&mut **driver, bytes)?.ok_or_else(|| Error::OutOfMemory { device: self.name.clone(), bytes })
    }

    pub fn free(&self, memory: Handle) {
        let State { driver, pool, .. } = &mut *self.state();
        pool.free(&mut **driver, memory);
    }

    pub fn upload(&self, memory: Handle, contents: &[u8]) -> Result<()> {
        let State { driver, usage, .. } = &mut *self.state();
        usage.bytes_moved += contents.len() as u64;
        if contents.is_empty() { Ok(()) } else { driver.upload(memory, contents) }
    }

    pub fn download(&self, memory: Handle, offset: usize, contents: &mut [u8]) -> Result<()> {
        self.finish()?;
        let State { driver, usage, .. } = &mut *self.state();
        usage.bytes_moved += contents.len() as u64;
        if contents.is_empty() { Ok(()) } else { driver.download(memory, offset, contents) }
    }

    pub fn finish(&self) -> Result<()> {
        let State { driver, fault, kernels, usage, .. } = &mut *self.state();
        usage.waits += 1;
        let mut flag = [0; 4];
        driver.download(*fault, 0, &mut flag)?;
        let flag = u32::from_ne_bytes(flag) as usize;
        if flag == 0 {
            return Ok(());
        }
        driver.upload(*fault, &[0; 4])?;
        let program = &kernels[flag / TAG_STEP - 1].program;
        Err(Error::OutOfBounds { kernel: program.name.clone(), array: program.slots[flag % TAG_STEP].name.clone() })
    }

    pub fn kernels_run(&self) -> Vec<String> {
        self.state().kernels.iter().map(|loaded| loaded.program.name.clone()).collect()
    }

    pub fn launch<A: Parameter>(
        &self,
        definition: &Definition<A>,
        extent: [usize; 3],
        arguments: &[Argument],
    ) -> Result<()> {
        let State { driver, fault, numbers, kernels, usage, .. } = &mut *self.state();
        usage.launches += 1;
        let key = (definition.name().to_owned(), std::any::TypeId::of::<A>());
        if !numbers.contains_key(&key) {
            let program = definition.record();
            kernels.push(Loaded { groups_per_block: driver.compile(&program)?, program });
            numbers.insert(key.clone(), kernels.len() - 1);
        }
        let number = numbers[&key];
        let Loaded { program, groups_per_block } = &kernels[number];

        let [nx, ny, nz] = extent;
        let width = if ny == 1 { BLOCK } else { nx.next_power_of_two().min(LANES) };
        let (threads, [block_x, block_y]) = match program.kind {
            Kind::Map => ([width, BLOCK / width], [width, BLOCK / width]),
            Kind::Group => ([LANES, *groups_per_block], [*groups_per_block, 1]),
        };
        let long = |n: usize| RawArgument { bits: n as u64, size: 8 };
        let tag = RawArgument { bits: ((number + 1) * TAG_STEP) as u64, size: 4 };
        let mut raw = vec![RawArgument { bits: *fault, size: 8 }, tag, long(nx), long(ny), long(0), long(0)];
        for Argument { word, place } in arguments {
            match *place {
                Place::Scalar(size) => raw.push(RawArgument { bits: word.bits, size }),
                Place::Buffer(_) => raw.extend([RawArgument { bits: word.bits, size: 8 }, long(word.len as usize)]),
            }
        }
        for z in (0..nz).step_by(MOST_BLOCKS) {
            for y in (0..ny).step_by(MOST_BLOCKS * block_y) {
                (raw[4], raw[5]) = (long(y), long(z));
                let blocks =
                    [nx.div_ceil(block_x), (ny - y).div_ceil(block_y).min(MOST_BLOCKS), (nz - z).min(MOST_BLOCKS)];
                // SAFETY: the kernel was recorded for the arguments `A`, and this is the order that the printer gives.
                unsafe { driver.launch(number, blocks, threads, &raw)? };
            }
        }
        Ok(())
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.pool.free(&mut *self.driver, self.fault);
        self.pool.release(&mut *self.driver);
    }
}
