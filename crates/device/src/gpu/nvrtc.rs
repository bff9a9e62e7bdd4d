//! NVIDIA's run-time compiler, which needs no GPU and no driver.

use std::ffi::{CStr, CString};
use std::path::Path;

use cudarc::nvrtc::{result, sys};
use kernel::Program;

use super::cache;
use crate::{Error, Result};

/// A kernel compiled for one generation of GPU, with the assembler's report on it.
#[derive(Clone, Debug)]
pub struct Cubin {
    /// The machine code.
    pub code: Vec<u8>,
    /// The registers of one thread.
    pub registers: usize,
    /// The bytes that one thread stores because it has run out of registers.
    pub spilled_bytes: usize,
}

pub(super) fn require() -> Result<()> {
    // SAFETY: only tries to load the library.
    if unsafe { sys::is_culib_present() } {
        return Ok(());
    }
    Err(Error::Unavailable(
        "NVRTC was not found: install the CUDA toolkit (12 or 13), or put the folder of libnvrtc on LD_LIBRARY_PATH"
            .into(),
    ))
}

const OPTIONS: [&str; 2] = ["--fmad=false", "--ptxas-options=-v"];

/// A kernel's machine code, which is [compiled](compile) unless the folder `cache` has it.
pub fn cached(program: &Program, capability: u32, cache: Option<&Path>) -> Result<Vec<u8>> {
    require()?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the library is present, and writes two integers.
    unsafe { sys::nvrtcVersion(&raw mut major, &raw mut minor) };
    let recipe = format!("NVRTC {major}.{minor} sm_{capability} {OPTIONS:?}\n{}", kernel::print::cuda(program));
    let make = || Ok(compile(program, capability)?.code);
    cache.map_or_else(make, |folder| cache::remembered(folder, &recipe, make))
}

/// Compiles a kernel for a compute capability, written as 90 for 9.0.
pub fn compile(program: &Program, capability: u32) -> Result<Cubin> {
    require()?;
    let source = CString::new(kernel::print::cuda(program)).expect("printed source has no NUL");
    let options = [&format!("--gpu-architecture=sm_{capability}"), OPTIONS[0], OPTIONS[1]];
    let failed = |log: String| Error::Compile { kernel: program.name.clone(), log };
    let handle = result::create_program(&source, None).map_err(|error| failed(error.to_string()))?;
    // SAFETY: the handle is live until it is destroyed here, and the code's buffer has the size that NVRTC names.
    let (code, log) = unsafe {
        let code = result::compile_program(handle, &options).and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(handle, &mut size).result()?;
            let mut code = vec![0_u8; size];
            sys::nvrtcGetCUBIN(handle, code.as_mut_ptr().cast()).result()?;
            Ok(code)
        });
        let log =
            result::get_program_log(handle).map(|log| CStr::from_ptr(log.as_ptr()).to_string_lossy().into_owned());
        let _ = result::destroy_program(handle);
        (code, log.unwrap_or_default())
    };
    let code = code.map_err(|error| failed(format!("{error}\n{log}")))?;
    let number_before = |words: &str| log.split_once(words)?.0.split_whitespace().next_back()?.parse().ok();
    Ok(Cubin {
        code,
        registers: number_before(" registers").unwrap_or(0),
        spilled_bytes: number_before(" bytes spill stores").unwrap_or(0),
    })
}
