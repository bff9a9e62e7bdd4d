//! NVIDIA GPUs, through the CUDA driver and its default stream.

use std::ffi::{CString, c_void};
use std::sync::Arc;

use cudarc::driver::{CudaContext, DriverError, result, sys};
use kernel::Program;

use super::{Driver, Gpu, Handle, RawArgument, cache, nvrtc};
use crate::{Error, Result};

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        Self::Driver(format!("CUDA failed: {error}"))
    }
}

struct Cuda {
    context: Arc<CudaContext>,
    capability: u32,
    kernels: Vec<(sys::CUmodule, sys::CUfunction)>,
}

// SAFETY: modules and functions belong to the context, which every call first binds to its thread.
unsafe impl Send for Cuda {}

pub fn count() -> Result<usize> {
    // SAFETY: only tries to load the library. Any other call would panic without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::Unavailable(
            "CUDA is not available: no NVIDIA driver was found. Install it, or use a node with a GPU".into(),
        ));
    }
    let count =
        CudaContext::device_count().map_err(|error| Error::Unavailable(format!("CUDA did not start: {error}")))?;
    Ok(count as usize)
}

pub fn open(number: usize) -> Result<Gpu> {
    let count = count()?;
    if number >= count {
        return Err(Error::Unavailable(format!("there is no cuda:{number}: CUDA has {count} devices")));
    }
    nvrtc::require()?;
    let context = CudaContext::new(number)?;
    let (major, minor) = context.compute_capability()?;
    let description = format!("{}, compute capability {major}.{minor}", context.name()?);
    context.bind_to_thread()?;
    let (_, memory) = result::mem_get_info()?;
    let driver = Cuda { context, capability: (10 * major + minor) as u32, kernels: vec![] };
    Gpu::new(format!("cuda:{number}"), description, memory as u64, true, Box::new(driver))
}

// SAFETY, for all the calls below: the context is bound, handles come from `allocate`, and `Buffer` has checked sizes.
impl Driver for Cuda {
    fn allocate(&mut self, bytes: usize) -> Result<Option<Handle>> {
        self.context.bind_to_thread()?;
        match unsafe { result::malloc_sync(bytes) } {
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            other => Ok(Some(other?)),
        }
    }

    fn zero(&mut self, memory: Handle, bytes: usize) -> Result<bool> {
        self.context.bind_to_thread()?;
        unsafe { result::memset_d8_async(memory, 0, bytes, std::ptr::null_mut())? };
        Ok(true)
    }

    fn free(&mut self, memory: Handle) {
        // A failure here is reported again by the next call.
        let _ = self.context.synchronize().and_then(|()| unsafe { result::free_sync(memory) });
    }

    fn upload(&mut self, memory: Handle, contents: &[u8]) -> Result<()> {
        self.context.bind_to_thread()?;
        Ok(unsafe { result::memcpy_htod_sync(memory, contents) }?)
    }

    fn download(&mut self, memory: Handle, offset: usize, contents: &mut [u8]) -> Result<()> {
        self.context.bind_to_thread()?;
        Ok(unsafe { result::memcpy_dtoh_sync(contents, memory + offset as u64) }?)
    }

    fn compile(&mut self, program: &Program) -> Result<usize> {
        let code = nvrtc::cached(program, self.capability, cache::folder().as_deref())?;
        self.context.bind_to_thread()?;
        let module = unsafe { result::module::load_data(code.as_ptr().cast())? };
        let name = CString::new(program.name.as_str()).expect("a kernel's name is an identifier");
        self.kernels.push((module, unsafe { result::module::get_function(module, name)? }));
        Ok(kernel::print::groups_per_block(program))
    }

    unsafe fn launch(
        &mut self,
        kernel: usize,
        blocks: [usize; 3],
        threads: [usize; 2],
        arguments: &[RawArgument],
    ) -> Result<()> {
        self.context.bind_to_thread()?;
        let mut pointers: Vec<*mut c_void> =
            arguments.iter().map(|argument| (&raw const argument.bits).cast_mut().cast()).collect();
        let grid = blocks.map(|n| n as u32).into();
        let block = (threads[0] as u32, threads[1] as u32, 1);
        Ok(unsafe {
            result::launch_kernel(self.kernels[kernel].1, grid, block, 0, std::ptr::null_mut(), &mut pointers)
        }?)
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if self.context.synchronize().is_ok() {
            for &(module, _) in &self.kernels {
                // SAFETY: the stream is idle, and the module is not used again.
                let _ = unsafe { result::module::unload(module) };
            }
        }
    }
}
