//! Every kernel on every back end. The ignored tests need OpenCL or NVRTC, and fail without them.

use std::collections::BTreeSet;

use rayon::prelude::*;
use triskele::device::{Choice, Device, InstructionSet, nvrtc};
use triskele::kernel::Program;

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

/// Parts of the names of the kernels in which runs spend their time. The multipoles of order 8 belong here too, but do
/// spill, as docs/gpu.md says.
const HOT: &[&str] = &[
    "rates_",
    "update",
    "interpolate_",
    "blend",
    "features_",
    "gram",
    "column_",
    "gain_moments_",
    "respond",
    "emitters",
    "cooper_frye",
    "add_pairs",
    "draw",
    "direct_",
    "walk_",
    "near_field_",
    "far_field_4",
    "far_field_5",
    "far_field_6",
    "short_range_",
    "mesh_",
    "fourier_",
];

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_compiles_for_sm_80_and_sm_90_and_the_hot_ones_spill_nothing() {
    let programs = triskele::programs();
    let spills = |(program, capability): (&Program, u32)| {
        let (name, cubin) = (&program.name, nvrtc::compile(program, capability).unwrap());
        println!("{name:<26}sm_{capability}{:>4} registers, {:>6} bytes spilled", cubin.registers, cubin.spilled_bytes);
        assert!(cubin.code.starts_with(b"\x7fELF") && cubin.registers > 0, "{name}");
        // No GPU runs the staged right-hand side, except in a check.
        let is_hot = HOT.iter().any(|part| name.contains(part)) && name != "rates_staged";
        (is_hot && cubin.spilled_bytes > 0).then(|| format!("{name} on sm_{capability}"))
    };
    let cases = programs.par_iter().flat_map(|program| [(program, 80), (program, 90)]);
    assert_eq!(cases.filter_map(spills).collect::<Vec<_>>(), [""; 0]);
    HOT.iter().for_each(|part| assert!(programs.iter().any(|program| program.name.contains(part)), "{part}"));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_compiled_kernel_comes_from_the_cache_the_second_time() {
    let (cache, program) = (tempfile::tempdir().unwrap(), &triskele::programs()[0]);
    let code = nvrtc::cached(program, 90, Some(cache.path())).unwrap();
    let entry = std::fs::read_dir(cache.path()).unwrap().next().unwrap().unwrap().path();
    std::fs::write(&entry, [std::fs::read(&entry).unwrap(), vec![7]].concat()).unwrap();
    assert_eq!(nvrtc::cached(program, 90, Some(cache.path())).unwrap(), [&code[..], &[7]].concat());
    assert_eq!(nvrtc::cached(program, 80, Some(cache.path())).unwrap(), nvrtc::compile(program, 80).unwrap().code);
}
