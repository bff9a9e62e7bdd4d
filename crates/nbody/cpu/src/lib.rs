//! The kernels of `triskele-nbody-kernels`, as the build script has printed them.

include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
