//! Comparing a device with the CPU.

use crate::Device;

/// The result of a check, whose computation may fail in any way.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The difference allowed, in place of identical bits, on a device that rounds a fused product twice.
const UNFUSED_TOLERANCE: f64 = 1e-11;

type Computation = Box<dyn Fn(&Device) -> Result<Vec<f64>> + Send + Sync>;

/// A small computation whose result every device must reproduce.
pub struct Check {
    /// What is computed.
    pub name: String,
    /// The difference allowed, relative to the largest number of the result. Zero asks for identical bits.
    pub tolerance: f64,
    compute: Computation,
}

/// How a device did in a check.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    /// The largest difference, relative to the largest number of the result.
    pub difference: f64,
    /// The difference allowed.
    pub tolerance: f64,
}

impl Verdict {
    /// Whether the device agrees.
    pub fn passed(self) -> bool {
        self.difference <= self.tolerance
    }
}

impl Check {
    /// A check of what `compute` returns.
    pub fn new(
        name: impl Into<String>,
        tolerance: f64,
        compute: impl Fn(&Device) -> Result<Vec<f64>> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), tolerance, compute: Box::new(compute) }
    }

    /// The result on `device`.
    pub fn compute(&self, device: &Device) -> Result<Vec<f64>> {
        (self.compute)(device)
    }

    /// Compares `device` with the default CPU. A NaN, or a result that is empty or all zero, never passes.
    pub fn run(&self, device: &Device) -> Result<Verdict> {
        let cpu = Device::cpu();
        let (expected, found) = (self.compute(&cpu)?, self.compute(device)?);
        let largest =
            |values: &mut dyn Iterator<Item = f64>| values.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0);
        let worst = largest(&mut expected.iter().zip(&found).map(|(a, b)| a - b));
        let scale = largest(&mut expected.iter().copied());
        let difference = if expected.len() == found.len() { worst / scale } else { f64::INFINITY };
        let tolerance =
            if device.fuses() == cpu.fuses() { self.tolerance } else { self.tolerance.max(UNFUSED_TOLERANCE) };
        Ok(Verdict { difference, tolerance })
    }
}
