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
    /// A CUDA device: the first, or for several ranks on one machine, each in turn.
    AnyCuda,
    /// The same for OpenCL. Cards go before other devices.
    AnyOpenCl,
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (family, detail) = text.split_once(':').map_or((text, None), |(family, detail)| (family, Some(detail)));
        let sets = [InstructionSet::Baseline, InstructionSet::Avx2, InstructionSet::Avx512];
        match (family, detail) {
            ("auto", None) => Some(Self::Auto),
            ("cpu", None) => Some(Self::Cpu(None)),
            ("cpu", Some(name)) => sets.into_iter().find(|set| set.name() == name).map(|set| Self::Cpu(Some(set))),
            ("cuda", _) => detail.map_or(Some(Self::AnyCuda), |number| number.parse().ok().map(Self::Cuda)),
            ("opencl", _) => detail.map_or(Some(Self::AnyOpenCl), |number| number.parse().ok().map(Self::OpenCl)),
            _ => None,
        }
        .ok_or_else(|| "write auto, cpu, cuda, opencl, or a name that `triskele devices` lists".into())
    }
}

impl Choice {
    /// The real GPUs of this machine: those of CUDA if it has any, and else those of OpenCL.
    pub fn cards() -> Vec<Self> {
        match cuda::count() {
            Ok(count @ 1..) => (0..count).map(Self::Cuda).collect(),
            _ => opencl::cards().into_iter().map(Self::OpenCl).collect(),
        }
    }

    /// Opens the device. With no problem to go by, `Auto` is the CPU.
    pub fn open(self) -> Result<Device> {
        self.open_for(0)
    }

    /// Opens the device for the rank that has this number among those on its machine.
    pub fn open_for(self, rank: usize) -> Result<Device> {
        match self {
            Self::AnyCuda => Self::Cuda(rank % cuda::count()?.max(1)).open(),
            Self::AnyOpenCl => Self::OpenCl(opencl::cards().into_iter().cycle().nth(rank).unwrap_or(0)).open(),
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
