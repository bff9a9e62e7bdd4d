//! The most that a device can do, against which `triskele bench` holds the solvers' kernels.

use std::time::Instant;

use device::{Device, Kernel, Result};

use crate::CATALOGUE;
use crate::kernels::{self, CHAINS, Probe};

/// The length of a chain, which hides its loads.
const TURNS: i64 = 512;

/// What a device does in a second.
#[derive(Clone, Copy, Debug)]
pub struct Peaks {
    /// Bytes read and written in its memory.
    pub bytes: f64,
    /// Operations in `f32`, with a fused product counted as two.
    pub single: f64,
    /// The same in `f64`.
    pub double: f64,
}

impl Peaks {
    /// Times a pass over arrays that no cache holds, and chains of fused products.
    pub fn measure(device: &Device) -> Result<Self> {
        let (len, items) = if device.is_card() { (1 << 27, 1 << 22) } else { (1 << 25, device.workers() << 15) };
        let (mut input, mut output, mut tallies) = (device.zeros(len)?, device.zeros(len)?, device.zeros(1)?);
        // Memory that has never been written may be one shared page.
        input.fill(len, |all| all.fill(0.5))?;
        let mut seconds = |kernel, items: usize| {
            let (kernel, mut shortest) = (Kernel::new(&CATALOGUE, kernel), f64::INFINITY);
            for _ in 0..6 {
                let (begun, output, tallies) = (Instant::now(), output.writable(), tallies.writable());
                device.launch(&kernel, items, Probe { count: TURNS, input: &input, output, tallies })?;
                device.finish()?;
                shortest = shortest.min(begun.elapsed().as_secs_f64());
            }
            Ok::<_, device::Error>(shortest)
        };
        let operations = (2 * CHAINS * TURNS as usize * items) as f64;
        Ok(Self {
            bytes: 24.0 * len as f64 / seconds(kernels::streaming(), len)?,
            single: operations / seconds(kernels::chains::<f32>(), items)?,
            double: operations / seconds(kernels::chains::<f64>(), items)?,
        })
    }
}
