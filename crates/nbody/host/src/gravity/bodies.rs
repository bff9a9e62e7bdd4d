//! Particles on a device.

use device::{Buffer, Device};
use job::{Error, Result};

use crate::snapshot::Snapshot;

/// The acceleration and the potential at a particle.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Force {
    /// −∇φ.
    pub acceleration: [f64; 3],
    /// φ, without the particle's own share.
    pub potential: f64,
}

/// Positions, masses and softening lengths on a device.
pub struct Bodies {
    /// x, y, z and mass of each.
    pub(crate) records: Buffer<f64>,
    pub(crate) softening: Buffer<f64>,
    pub(crate) total_mass: f64,
    /// The smallest mass that is not zero.
    pub(crate) lightest: f64,
    pub(crate) largest_softening: f64,
    pub(crate) softening_varies: bool,
}

impl Bodies {
    /// The most particles on one device.
    pub const LIMIT: usize = i32::MAX as usize;

    /// Checks particles and copies them to `device`. Softening lengths are Plummer-equivalent.
    pub fn new(device: &Device, positions: &[[f64; 3]], masses: &[f64], softening: &[f64]) -> Result<Self> {
        let count = positions.len();
        if masses.len() != count || softening.len() != count {
            let (masses, softening) = (masses.len(), softening.len());
            return Err(Error::input(format!(
                "{count} positions come with {masses} masses and {softening} softening lengths"
            )));
        }
        if count > Self::LIMIT {
            return Err(Error::input(format!("{count} particles are more than the {} of one device", Self::LIMIT)));
        }
        if let Some(i) = positions.iter().position(|x| !x.iter().all(|x| x.abs() < 1e100)) {
            return Err(Error::input(format!("particle {i} has the position {:?}", positions[i])));
        }
        for (what, values) in [("mass", masses), ("softening length", softening)] {
            if let Some(i) = values.iter().position(|x| !(0.0..1e100).contains(x)) {
                return Err(Error::input(format!("particle {i} has the {what} {}", values[i])));
            }
        }
        let mut records = device.zeros(4 * count)?;
        records.fill(4 * count, |records| {
            for ((record, &[x, y, z]), &mass) in records.as_chunks_mut().0.iter_mut().zip(positions).zip(masses) {
                *record = [x, y, z, mass];
            }
        })?;
        Ok(Self {
            records,
            softening: device.upload(softening)?,
            total_mass: masses.iter().sum(),
            lightest: masses.iter().copied().filter(|&mass| mass > 0.0).fold(f64::INFINITY, f64::min),
            largest_softening: softening.iter().copied().fold(0.0, f64::max),
            softening_varies: softening.iter().any(|&length| length != softening[0]),
        })
    }

    /// The particles of a snapshot, whose softening lengths must be known.
    pub fn of(device: &Device, snapshot: &Snapshot) -> Result<Self> {
        let (positions, masses) =
            (snapshot.joined(|family| &family.positions), snapshot.joined(|family| &family.masses));
        Self::new(device, &positions, &masses, &snapshot.joined(|family| &family.softening))
    }

    /// The number of particles.
    pub fn len(&self) -> usize {
        self.softening.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.softening.is_empty()
    }
}
