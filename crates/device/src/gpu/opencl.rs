//! GPUs of any maker, and simulators, through OpenCL 1.2.

use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::Mutex;

use kernel::Program;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, ClError};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::{Driver, Gpu, Handle, RawArgument};
use crate::{Error, Result};

impl From<ClError> for Error {
    fn from(error: ClError) -> Self {
        Self::Driver(format!("OpenCL failed: {error}"))
    }
}

struct OpenCl {
    buffers: HashMap<Handle, Buffer<u8>>,
    kernels: Vec<Kernel>,
    queue: CommandQueue,
    context: Context,
}

/// Drivers that are built on LLVM take over the signals when they start, and would end a run that should save itself.
fn keeping_signals<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    // SAFETY: the actions are only read, and later put back as they were.
    let actions = [libc::SIGINT, libc::SIGTERM, libc::SIGUSR1].map(|signal| unsafe {
        let mut action = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action);
        (signal, action)
    });
    let result = work();
    #[cfg(unix)]
    // SAFETY: as above.
    actions.iter().for_each(|(signal, action)| _ = unsafe { libc::sigaction(*signal, action, null_mut()) });
    result
}

fn devices() -> Vec<Device> {
    // PoCL hands out half-made devices to a second thread while the first is still setting them up.
    static DISCOVERY: Mutex<()> = Mutex::new(());
    let _alone = DISCOVERY.lock();
    keeping_signals(|| {
        let platforms = opencl3::platform::get_platforms().unwrap_or_default();
        let devices =
            platforms.iter().flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
        devices.map(Device::new).collect()
    })
}

pub fn count() -> usize {
    devices().len()
}

/// The numbers of the devices that are cards.
pub fn cards() -> Vec<usize> {
    // Loading a driver for the CPU would cost every run 60 MB, and Linux has one of these files if it has a card.
    let files = ["/dev/dri/renderD128", "/dev/kfd", "/dev/nvidiactl", "/dev/dxg"];
    if cfg!(target_os = "linux") && !files.iter().any(|file| std::path::Path::new(file).exists()) {
        return vec![];
    }
    let is_card = |device: &Device| device.dev_type().is_ok_and(|kind| kind == CL_DEVICE_TYPE_GPU);
    devices().iter().enumerate().filter(|(_, device)| is_card(device)).map(|(number, _)| number).collect()
}

pub fn open(number: usize) -> Result<Gpu> {
    let devices = devices();
    let device = devices.get(number).ok_or_else(|| {
        Error::Unavailable(match devices.len() {
            0 => "OpenCL is not available: no driver with a device was found. Install that of your card's maker".into(),
            count => format!("there is no opencl:{number}: OpenCL has {count} devices"),
        })
    })?;
    let description = device.name()?;
    if !device.extensions()?.contains("cl_khr_fp64") {
        return Err(Error::Unavailable(format!(
            "opencl:{number} ({description}) has no 64-bit floats, which every solver needs. Use another card, or the CPU"
        )));
    }
    let context = Context::from_device(device)?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let driver = OpenCl { buffers: HashMap::new(), kernels: vec![], queue, context };
    Gpu::new(
        format!("opencl:{number}"),
        description,
        device.global_mem_size()?,
        device.dev_type()? == CL_DEVICE_TYPE_GPU,
        Box::new(driver),
    )
}

// SAFETY, for all the calls below: copies block, handles come from `allocate`, and `Buffer` has checked sizes.
impl Driver for OpenCl {
    fn allocate(&mut self, bytes: usize) -> Result<Option<Handle>> {
        let buffer = match unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, bytes, null_mut()) } {
            Err(ClError(CL_INVALID_BUFFER_SIZE | CL_MEM_OBJECT_ALLOCATION_FAILURE)) => return Ok(None),
            other => other?,
        };
        let handle = buffer.get().expose_provenance() as Handle;
        self.buffers.insert(handle, buffer);
        Ok(Some(handle))
    }

    fn zero(&mut self, memory: Handle, bytes: usize) -> Result<bool> {
        let buffer = self.buffers.get_mut(&memory).expect("a live buffer");
        match unsafe { self.queue.enqueue_fill_buffer(buffer, &[0_u8], 0, bytes, &[]) } {
            Err(ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE)) => Ok(false),
            other => Ok(other.map(|_| true)?),
        }
    }

    fn free(&mut self, memory: Handle) {
        // A failure here is reported again by the next call.
        let _ = self.queue.finish();
        self.buffers.remove(&memory);
    }

    fn upload(&mut self, memory: Handle, contents: &[u8]) -> Result<()> {
        let buffer = self.buffers.get_mut(&memory).expect("a live buffer");
        unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, contents, &[])? };
        Ok(())
    }

    fn download(&mut self, memory: Handle, offset: usize, contents: &mut [u8]) -> Result<()> {
        unsafe { self.queue.enqueue_read_buffer(&self.buffers[&memory], CL_BLOCKING, offset, contents, &[])? };
        Ok(())
    }

    fn compile(&mut self, program: &Program) -> Result<usize> {
        let source = kernel::print::opencl(program);
        let built =
            keeping_signals(|| opencl3::program::Program::create_and_build_from_source(&self.context, &source, "-w"))
                .map_err(|log| Error::Compile { kernel: program.name.clone(), log })?;
        self.kernels.push(Kernel::create(&built, &program.name)?);
        Ok(1)
    }

    unsafe fn launch(
        &mut self,
        kernel: usize,
        blocks: [usize; 3],
        threads: [usize; 2],
        arguments: &[RawArgument],
    ) -> Result<()> {
        let kernel = &self.kernels[kernel];
        for (index, argument) in (0..).zip(arguments) {
            match argument.size {
                4 => unsafe { kernel.set_arg(index, &(argument.bits as u32))? },
                _ => unsafe { kernel.set_arg(index, &argument.bits)? },
            }
        }
        let local = [threads[0], threads[1], 1];
        let global = [0, 1, 2].map(|axis| blocks[axis] * local[axis]);
        unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel.get(),
                3,
                std::ptr::null(),
                global.as_ptr(),
                local.as_ptr(),
                &[],
            )?
        };
        Ok(())
    }
}
