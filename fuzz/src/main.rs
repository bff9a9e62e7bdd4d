//! libFuzzer's way in. `fuzz/run` builds and starts this.
#![no_main]

use std::env::var;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [name, folder] = ["FUZZ_TARGET", "FUZZ_FOLDER"].map(|key| var(key).expect("`fuzz/run` sets this"));
    let (_, target) = triskele_fuzz::TARGETS.into_iter().find(|target| target.0 == name).expect("a known target");
    // libFuzzer's own limit is by the clock on the wall, and must allow for a busy machine.
    let begun = cpu_time::ProcessTime::now();
    target(folder.as_ref(), bytes);
    assert!(begun.elapsed().as_secs() < 2, "a few kilobytes took {:?}", begun.elapsed());
});
