//! What the numbers of a snapshot mean.

use std::fmt;

use serde::{Deserialize, Serialize};

// The constants are GADGET-4's, in cgs, so that both codes have the same G in the same units.
const GRAVITY: f64 = 6.6738e-8;
const PARSEC: f64 = 3.085678e18;
const SOLAR_MASS: f64 = 1.989e33;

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
    /// The unit in cgs, as a length (0), a mass (1) or a velocity (2). A `/h` at the end changes nothing, since h
    /// cancels in G.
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

    /// No physical scale, and G = 1.
    pub const SCALE_FREE: Self = Self { scale: None, g: 1.0, hubble: 1.0 };

    /// Units of length, mass and velocity, given in cgs.
    pub fn physical(scale @ [length, mass, velocity]: [f64; 3]) -> Self {
        Self { scale: Some(scale), g: GRAVITY * mass / (length * velocity * velocity), hubble: 1.0 }
    }

    /// The units that snapshots are written in, and what lengths, masses and velocities are multiplied by to get
    /// there. They are GADGET's, since yt assumes those whatever a file says. A system with no scale keeps its numbers,
    /// and is labelled with kpc, km/s and the mass that gives its G.
    pub fn written(self) -> ([f64; 3], [f64; 3]) {
        let gadget @ [length, mass, velocity] = Self::GADGET_SCALE;
        match self.scale {
            // Other codes round the parsec differently. Their numbers should stay as they are.
            Some(scale) if (0..3).all(|k| (scale[k] / gadget[k] - 1.0).abs() < 1e-3) => (scale, [1.0; 3]),
            Some(scale) => (gadget, [0, 1, 2].map(|k| scale[k] / gadget[k])),
            None => ([length, mass * self.g / Self::physical(gadget).g, velocity], [1.0; 3]),
        }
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
