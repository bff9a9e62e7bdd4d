//! What the numbers of a snapshot mean.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Header;
use crate::mesh::Cube;

// The constants are GADGET-4's, in cgs, so that both codes have the same G in the same units.
const GRAVITY: f64 = 6.6738e-8;
const PARSEC: f64 = 3.085678e18;
const SOLAR_MASS: f64 = 1.989e33;
/// 100 km/s/Mpc.
const HUBBLE: f64 = 1e7 / (1e6 * PARSEC);

/// Named units of length, mass and velocity.
const NAMES: [&[(&str, f64)]; 3] = [
    &[
        ("kpc", 1e3 * PARSEC),
        ("pc", PARSEC),
        ("Mpc", 1e6 * PARSEC),
        ("au", 1.495978707e13),
        ("km", 1e5),
        ("m", 1e2),
        ("cm", 1.0),
    ],
    &[("Msun", SOLAR_MASS), ("kg", 1e3), ("g", 1.0)],
    &[("km/s", 1e5), ("m/s", 1e2), ("cm/s", 1.0)],
];

/// A unit as a run file gives it: a name, with a factor before it if need be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit(pub String);

impl Unit {
    /// Whether it ends in `/h`.
    pub(crate) fn is_per_h(&self) -> bool {
        self.0.trim().ends_with("/h")
    }

    /// The unit in cgs without any `/h`, as a length (0), a mass (1) or a velocity (2).
    pub(crate) fn in_cgs(&self, dimension: usize) -> Result<f64, String> {
        let text = self.0.trim().trim_end_matches("/h");
        let (factor, name) =
            text.rsplit_once(' ').map_or((Some(1.0), text), |(factor, name)| (factor.trim().parse().ok(), name));
        let size = NAMES[dimension].iter().find(|(known, _)| *known == name).map(|(_, size)| size);
        factor.zip(size).map(|(factor, size)| factor * size).filter(|size| size.is_normal() && *size > 0.0).ok_or_else(
            || {
                let names: Vec<&str> = NAMES[dimension].iter().map(|(name, _)| *name).collect();
                format!(
                    "use one of {}, with a factor before it if need be, as in \"1e10 {}\"",
                    names.join(", "),
                    names[0]
                )
            },
        )
    }
}

/// The units of a snapshot, and the constant of gravity in them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Units {
    /// The units of length, mass and velocity in cgs, or `None` for a system that has no physical scale.
    pub scale: Option<[f64; 3]>,
    /// The constant of gravity.
    pub g: f64,
    /// The h by which lengths and masses are still to be divided.
    pub hubble: f64,
}

impl Units {
    /// GADGET's usual units: kpc, 10¹⁰ solar masses and km/s.
    pub const GADGET_SCALE: [f64; 3] = [1e3 * PARSEC, 1e10 * SOLAR_MASS, 1e5];

    /// The units of a box that is generated: Mpc, 10¹⁰ solar masses and km/s.
    pub const BOX_SCALE: [f64; 3] = [1e6 * PARSEC, 1e10 * SOLAR_MASS, 1e5];

    /// No physical scale, and G = 1.
    pub const SCALE_FREE: Self = Self { scale: None, g: 1.0, hubble: 1.0 };

    /// Units of length, mass and velocity, given in cgs.
    pub fn physical(scale @ [length, mass, velocity]: [f64; 3]) -> Self {
        Self { scale: Some(scale), g: GRAVITY * mass / (length * velocity * velocity), hubble: 1.0 }
    }

    /// H₀ in these units: 100 h km/s/Mpc, or without a scale tipsy's √(8π/3).
    pub fn hubble_constant(self) -> f64 {
        self.scale.map_or((8.0 * std::f64::consts::PI / 3.0).sqrt(), |[length, _, velocity]| HUBBLE * length / velocity)
    }

    /// The same units, which had no h, with lengths and masses written as over h.
    pub(crate) fn with_h_taken_out(self, h: f64) -> Self {
        Self { scale: self.scale.map(|[length, mass, velocity]| [length * h, mass * h, velocity]), hubble: h, ..self }
    }

    /// The scale with this unit of length in which G and H₀ have these values. Without H₀, velocities are in km/s.
    pub(crate) fn scale_for(length: f64, g: f64, hubble_constant: Option<f64>) -> [f64; 3] {
        let velocity = hubble_constant.map_or(Self::GADGET_SCALE[2], |hubble| HUBBLE * length / hubble);
        [length, g * length * velocity * velocity / GRAVITY, velocity]
    }

    /// The three units by name.
    pub fn names(self) -> Option<[Unit; 3]> {
        let name = |dimension: usize, size: f64| {
            let names = NAMES[dimension];
            let exact = names.iter().find(|(_, named)| *named == size).map(|(name, _)| name.to_string());
            Unit(exact.unwrap_or_else(|| format!("{:e} {}", size / names[0].1, names[0].0)))
        };
        self.scale.map(|scale| [0, 1, 2].map(|k| name(k, scale[k])))
    }
}

impl fmt::Display for Units {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let per_h = if self.hubble == 1.0 { "" } else { "/h" };
        match self.names() {
            Some([Unit(length), Unit(mass), Unit(velocity)]) => {
                write!(out, "{length}{per_h}, {mass}{per_h}, {velocity}")?
            }
            None => write!(out, "no physical scale")?,
        }
        write!(out, "; G = {}", self.g as f32)
    }
}

/// From a snapshot's units to those of a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conversion {
    /// The file's units of length, mass and velocity in cgs.
    pub scale: [f64; 3],
    /// What lengths, masses and velocities are multiplied by.
    pub factors: [f64; 3],
}

impl Conversion {
    /// The snapshot's own units. One with no scale is labelled with kpc, and with what then gives its G and H₀.
    pub fn none(header: &Header) -> Self {
        let hubble_constant = header.cosmology.map(|model| model.hubble_constant);
        let label = || Units::scale_for(Units::GADGET_SCALE[0], header.units.g, hubble_constant);
        Self { scale: header.units.scale.unwrap_or_else(label), factors: [1.0; 3] }
    }

    /// To GADGET's usual units.
    pub fn to_gadget(header: &Header) -> Self {
        let (own, scale) = (Self::none(header), Units::GADGET_SCALE);
        let factors = [0, 1, 2].map(|k| own.scale[k] / scale[k]);
        // Other codes round the parsec differently. Their numbers should stay as they are.
        if factors.iter().all(|factor| (factor - 1.0).abs() < 1e-3) { own } else { Self { scale, factors } }
    }

    /// To GADGET's usual units, since yt assumes those whatever a file says. A system with no scale keeps its numbers.
    pub fn for_hdf5(header: &Header) -> Self {
        if header.units.scale.is_some() { Self::to_gadget(header) } else { Self::none(header) }
    }

    /// The time, or the scale factor.
    pub fn time(&self, header: &Header) -> f64 {
        if header.cosmology.is_some() { header.time } else { header.time * (self.factors[0] / self.factors[2]) }
    }

    /// A position, which in a periodic box lies from 0 to the side.
    pub fn position(&self, header: &Header, position: [f64; 3]) -> [f64; 3] {
        let position = position.map(|x| x * self.factors[0]);
        header.box_size.map_or(position, |side| Cube::new(side * self.factors[0]).wrapped(position))
    }

    /// A velocity as GADGET stores it: over √a.
    pub fn gadget_velocity(&self, header: &Header, velocity: [f64; 3]) -> [f64; 3] {
        let factor = self.factors[2] / header.scale_factor().sqrt();
        velocity.map(|v| v * factor)
    }
}
