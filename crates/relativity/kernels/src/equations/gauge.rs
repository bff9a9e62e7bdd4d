//! Bona-Massó slicing and the Gamma-driver shift, all advected.

use kernel::{Value, arguments};

use crate::Real;
use crate::fields::Fields;
use crate::tensor::Vec3;

arguments! {
    /// The constants of the gauge.
    pub struct Gauge {
        /// c₁ in the slicing: 2 for 1+log.
        one_plus_log: Value<f64>,
        /// c₂ in the slicing: 1 for harmonic slicing.
        harmonic: Value<f64>,
        /// F in the shift: ¾ for moving punctures, and 0 to freeze it.
        drive: Value<f64>,
        /// The damping η.
        damping: Value<f64>,
    }
}

impl Gauge {
    /// ∂₀α = −(c₁ α + c₂ α²) K.
    pub fn lapse_rate(&self, &Fields { lapse, k, .. }: &Fields) -> Real {
        -(lapse * k * (self.one_plus_log + self.harmonic * lapse))
    }

    /// ∂₀βⁱ = F Bⁱ.
    pub fn shift_rate(&self, fields: &Fields) -> Vec3 {
        fields.driver.map(|driver| self.drive * driver)
    }

    /// ∂₀Bⁱ = ∂₀Γ̃ⁱ − η Bⁱ.
    pub fn driver_rate(&self, fields: &Fields, connection_rate: Vec3) -> Vec3 {
        [0, 1, 2].map(|i| connection_rate[i] - self.damping * fields.driver[i])
    }
}
