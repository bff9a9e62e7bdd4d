//! Fixed potentials in which the particles move.

use device::{Buffer, Device, Host, Kernel};
use job::Result;
use job::number::{Finite, NonNegative, Positive};
use nbody_cpu::CATALOGUE;
use nbody_kernels::external::{self, AddExternal, Profile};
use serde::{Deserialize, Serialize};

use super::{Forces, Request, Targets};

fn origin() -> [Finite; 3] {
    [Finite::of(0.0); 3]
}

/// A fixed potential.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "potential", rename_all = "kebab-case", deny_unknown_fields)]
pub enum External {
    /// φ = −GM/(r + a).
    Hernquist {
        /// M.
        mass: Positive,
        /// a.
        radius: Positive,
        /// Where its centre is.
        #[serde(default = "origin", alias = "center")]
        centre: [Finite; 3],
    },
    /// The halo of Navarro, Frenk and White, with ρ ∝ 1/r(r + a)².
    Nfw {
        /// The mass within `concentration` times a.
        mass: Positive,
        /// The scale radius a.
        radius: Positive,
        /// The radius that holds `mass`, over a.
        concentration: Positive,
        /// Where its centre is.
        #[serde(default = "origin", alias = "center")]
        centre: [Finite; 3],
    },
    /// A disc about the z axis, with φ = −GM/√(R² + (a + √(z² + b²))²).
    MiyamotoNagai {
        /// M.
        mass: Positive,
        /// a.
        radius: NonNegative,
        /// b.
        height: Positive,
        /// Where its centre is.
        #[serde(default = "origin", alias = "center")]
        centre: [Finite; 3],
    },
}

impl External {
    /// The record that kernels read.
    fn record(self, g: f64) -> [f64; 7] {
        let (profile, mass, a, b, centre) = match self {
            Self::Hernquist { mass, radius, centre } => (Profile::Hernquist, mass.get(), radius.get(), 0.0, centre),
            Self::Nfw { mass, radius, concentration, centre } => {
                let c = concentration.get();
                (Profile::Nfw, mass.get() / (c.ln_1p() - c / (1.0 + c)), radius.get(), 0.0, centre)
            }
            Self::MiyamotoNagai { mass, radius, height, centre } => {
                (Profile::MiyamotoNagai, mass.get(), radius.get(), height.get(), centre)
            }
        };
        let [x, y, z] = centre.map(Finite::get);
        [f64::from(profile as u8), g * mass, a, b, x, y, z]
    }
}

/// A list of potentials on a device.
pub(crate) struct Externals {
    pub list: Vec<External>,
    records: Buffer<f64>,
    /// The sum of their GM.
    pub pull: f64,
    /// The smallest of their lengths.
    pub scale: f64,
    add: Option<Kernel<AddExternal>>,
}

impl Externals {
    pub fn new(device: &Device, list: &[External], g: f64) -> Result<Self> {
        let records: Vec<[f64; 7]> = list.iter().map(|potential| potential.record(g)).collect();
        let lengths = records.iter().flat_map(|record| [record[2], record[3]]).filter(|&length| length > 0.0);
        Ok(Self {
            list: list.into(),
            pull: records.iter().map(|record| record[1]).sum(),
            scale: lengths.fold(f64::INFINITY, f64::min),
            records: device.upload(records.as_flattened())?,
            add: (!list.is_empty()).then(|| Kernel::new(&CATALOGUE, external::add_external())),
        })
    }

    pub fn arguments(&self) -> external::Externals<Host<'_>> {
        external::Externals { count: self.list.len() as i64, records: &self.records }
    }

    /// Adds their field to the forces on the targets.
    pub fn add_to(&self, device: &Device, request: Request, forces: &mut Forces) -> Result<()> {
        let Some(kernel) = &self.add else { return Ok(()) };
        let bodies = request.target_bodies();
        let listed = if let Targets::Active(indices) = request.targets { Some(indices) } else { None };
        let arguments = AddExternal {
            externals: self.arguments(),
            bodies: bodies.arguments(),
            listed: &device.upload(bytemuck::cast_slice(listed.unwrap_or_default()))?,
            is_listed: listed.is_some().into(),
            forces: forces.delivery().arguments(),
        };
        Ok(device.launch(kernel, listed.map_or(bodies.len(), <[u32]>::len), arguments)?)
    }
}
