//! Every kernel on every back end. The ignored tests need OpenCL or NVRTC, and fail without them.

use std::collections::BTreeSet;

use rayon::prelude::*;
use triskele::device::{Choice, Device, InstructionSet, nvrtc};

fn assert_agrees(device: &Device) {
    for check in triskele::checks() {
        let verdict = check.run(device).unwrap();
        assert!(verdict.passed(), "{} on {}: {verdict:?}", check.name, device.name());
    }
}

#[test]
fn every_instruction_set_agrees_with_the_widest() {
    InstructionSet::available().into_iter().for_each(|set| assert_agrees(&Device::cpu_with(set).unwrap()));
}

#[test]
#[ignore = "needs OpenCL"]
fn every_kernel_runs_through_opencl_and_agrees_with_the_cpu() {
    let device = Choice::OpenCl(0).open().unwrap();
    assert_agrees(&device);
    let mut missed: BTreeSet<String> = triskele::programs().into_iter().map(|program| program.name).collect();
    assert_eq!(missed.len(), triskele::programs().len(), "two kernels share a name");
    device.kernels_run().iter().for_each(|name| _ = missed.remove(name));
    assert!(missed.is_empty(), "no check runs {missed:?}");
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_compiles_for_sm_90() {
    triskele::programs().par_iter().for_each(|program| {
        let cubin = nvrtc::compile(program, 90).unwrap();
        println!("{:<26}{:>4} registers, {:>6} bytes spilled", program.name, cubin.registers, cubin.spilled_bytes);
        assert!(cubin.code.starts_with(b"\x7fELF") && cubin.registers > 0, "{}", program.name);
    });
}
