//! Accelerations and potentials on a device.

use std::array::from_fn;

use device::{Buffer, Device, Host, Writable};
use job::Result;
use nbody_kernels::bodies as arguments;

use crate::buffers::update;

/// The acceleration and the potential at a particle.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Force {
    /// −∇φ.
    pub acceleration: [f64; 3],
    /// φ, without the particle's own share. In a periodic box its mean over space is zero.
    pub potential: f64,
}

impl Force {
    /// This force plus `factor` times another.
    pub(crate) fn plus(self, factor: f64, other: Self) -> Self {
        let acceleration = from_fn(|k| self.acceleration[k] + factor * other.acceleration[k]);
        Self { acceleration, potential: self.potential + factor * other.potential }
    }
}

/// A [`Force`] for each of some particles. Unless they are exact they take 16 bytes each, and are good to 5e-7.
pub struct Forces {
    device: Device,
    upper: Buffer<i32>,
    lower: Buffer<i32>,
}

/// Permission for kernels to write [`Forces`].
#[derive(Clone, Copy)]
pub(crate) struct Delivery<'a> {
    upper: Writable<'a, i32>,
    lower: Writable<'a, i32>,
    is_exact: bool,
}

impl<'a> Delivery<'a> {
    pub fn arguments(self) -> arguments::NewForces<Host<'a>> {
        arguments::NewForces { upper: self.upper, lower: self.lower, is_exact: self.is_exact.into() }
    }
}

impl Forces {
    /// `count` forces that are zero.
    pub fn zeros(device: &Device, count: usize, is_exact: bool) -> Result<Self> {
        let (upper, lower) = (device.zeros(4 * count)?, device.zeros(if is_exact { 4 * count } else { 0 })?);
        Ok(Self { device: device.clone(), upper, lower })
    }

    /// Their number.
    pub fn len(&self) -> usize {
        self.upper.len() / 4
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.upper.is_empty()
    }

    /// The forces with these indices.
    pub fn pick(&self, indices: impl IntoIterator<Item = usize>) -> Result<Vec<Force>> {
        let indices: Vec<u32> = indices.into_iter().map(|i| i as u32).collect();
        let pick = |halves: &Buffer<i32>| {
            primitives::pick(&self.device, halves, 4, if halves.is_empty() { &[] } else { &indices })
        };
        Self { device: self.device.clone(), upper: pick(&self.upper)?, lower: pick(&self.lower)? }.read()
    }

    /// All the forces.
    pub fn read(&self) -> Result<Vec<Force>> {
        let (upper, lower) = (self.upper.read()?, self.lower.read()?);
        let number =
            |n: usize| u64::from(upper[n] as u32) << 32 | u64::from(lower.get(n).map_or(0, |&half| half as u32));
        Ok((0..self.len()).map(|i| bytemuck::cast::<[u64; 4], _>(from_fn(|k| number(4 * i + k)))).collect())
    }

    /// Replaces the forces with these indices.
    pub(crate) fn put(
        &mut self,
        device: &Device,
        indices: impl Iterator<Item = usize>,
        forces: &[Force],
    ) -> Result<()> {
        let rounding = if self.lower.is_empty() { 1 << 31 } else { 0 };
        let indices: Vec<u32> = indices.map(|i| i as u32).collect();
        let numbers = bytemuck::cast_slice::<_, u64>(forces).iter().map(|bits| bits.wrapping_add(rounding));
        for (halves, shift) in [(&mut self.upper, 32), (&mut self.lower, 0)] {
            if !halves.is_empty() {
                let few = device.upload(&numbers.clone().map(|bits| (bits >> shift) as i32).collect::<Vec<_>>())?;
                primitives::put(device, halves, 4, &indices, &few)?;
            }
        }
        Ok(())
    }

    /// Makes the first forces those of `other`.
    pub(crate) fn copy_from(&mut self, device: &Device, other: &Self) -> Result<()> {
        self.clear()?;
        let halves = other.upper.read()?;
        update(device, &mut self.upper, |upper| upper[..halves.len()].copy_from_slice(&halves))
    }

    /// Makes all the forces zero.
    pub(crate) fn clear(&mut self) -> Result<()> {
        Ok([&mut self.upper, &mut self.lower].into_iter().try_for_each(|all| all.fill(all.len(), |all| all.fill(0)))?)
    }

    pub(crate) fn arguments(&self) -> arguments::Forces<Host<'_>> {
        arguments::Forces { upper: &self.upper, lower: &self.lower, is_exact: (!self.lower.is_empty()).into() }
    }

    pub(crate) fn delivery(&mut self) -> Delivery<'_> {
        Delivery { is_exact: !self.lower.is_empty(), upper: self.upper.writable(), lower: self.lower.writable() }
    }
}
