//! How users name a device, and which devices a machine has.

use std::str::FromStr;

use crate::gpu::{cuda, opencl};
use crate::{Device, Error, InstructionSet, Result};

/// A user's choice of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Whichever suits the problem.
    Auto,
    /// The CPU, with the given vectors or the widest.
    Cpu(Option<InstructionSet>),
    /// The CUDA device with this number.
    Cuda(usize),
    /// The OpenCL device with this number, counted over all platforms.
    OpenCl(usize),
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (family, detail) = text.split_once(':').map_or((text, None), |(family, detail)| (family, Some(detail)));
        let number = || detail.map_or(Some(0), |detail| detail.parse().ok());
        let sets = [InstructionSet::Baseline, InstructionSet::Avx2, InstructionSet::Avx512];
        match (family, detail) {
            ("auto", None) => Some(Self::Auto),
            ("cpu", None) => Some(Self::Cpu(None)),
            ("cpu", Some(name)) => sets.into_iter().find(|set| set.name() == name).map(|set| Self::Cpu(Some(set))),
            ("cuda", _) => number().map(Self::Cuda),
            ("opencl", _) => number().map(Self::OpenCl),
            _ => None,
        }
        .ok_or_else(|| "write auto, cpu, cuda, opencl, or a name that `triskele devices` lists".into())
    }
}

impl Choice {
    /// Opens the device. `Auto` is the CPU: no GPU schedule has yet been timed on a card and shown to pay.
    pub fn open(self) -> Result<Device> {
        match self {
            Self::Auto | Self::Cpu(None) => Ok(Device::cpu()),
            Self::Cpu(Some(set)) => Device::cpu_with(set)
                .ok_or_else(|| Error::Unavailable(format!("this CPU does not have {}", set.name()))),
            Self::Cuda(number) => cuda::open(number).map(Device::from_gpu),
            Self::OpenCl(number) => opencl::open(number).map(Device::from_gpu),
        }
    }
}

/// All the devices of this machine.
pub struct Survey {
    /// Those that open, the default first.
    pub devices: Vec<Device>,
    /// Why others do not.
    pub missing: Vec<Error>,
}

impl Survey {
    /// Opens every device.
    pub fn take() -> Self {
        let mut choices: Vec<_> =
            InstructionSet::available().into_iter().rev().map(|set| Choice::Cpu(Some(set))).collect();
        // Trying number 0 of an empty family yields the reason why it is empty.
        choices.extend((0..cuda::count().unwrap_or(0).max(1)).map(Choice::Cuda));
        choices.extend((0..opencl::count().max(1)).map(Choice::OpenCl));
        let mut survey = Self { devices: vec![], missing: vec![] };
        for choice in choices {
            match choice.open() {
                Ok(device) => survey.devices.push(device),
                Err(error) => survey.missing.push(error),
            }
        }
        survey
    }
}
