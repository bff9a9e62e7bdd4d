//! Bona-Massó slicing and the Gamma-driver shift, both advected.

use kernel::{Value, arguments};

use crate::Real;
use crate::fields::Fields;
use crate::tensor::{Vec3, sum};

arguments! {
    /// More damping around a small hole, whose shift must settle on its own short time scale.
    pub struct Bump {
        /// Where the hole is.
        centre: [Value<f64>; 3],
        /// What is added to η there.
        height: Value<f64>,
        /// 1/s², where s is the distance at which a quarter of that is left.
        steepness: Value<f64>,
    }

    /// The constants of the gauge.
    pub struct Gauge {
        /// c₁ in the slicing: 2 for 1+log.
        one_plus_log: Value<f64>,
        /// c₂ in the slicing: 1 for harmonic slicing.
        harmonic: Value<f64>,
        /// The rate λ at which a slow start holds the lapse to W (Etienne, arXiv:2404.01137).
        slow_start: Value<f64>,
        /// F in the shift: ¾ for moving punctures, and 0 to freeze it.
        drive: Value<f64>,
        /// The damping η far from the holes.
        damping: Value<f64>,
        /// The damping near two holes.
        bumps: [Bump; 2],
        /// The most damping that the level's time step can follow.
        most_damping: Value<f64>,
    }
}

impl Gauge {
    /// ∂₀α = −(c₁ α + c₂ α²) K̂ − λ W (α − W).
    pub fn lapse_rate(&self, &Fields { lapse, k, w, .. }: &Fields) -> Real {
        -(lapse * k * (self.one_plus_log + self.harmonic * lapse)) - self.slow_start * w * (lapse - w)
    }

    /// η = η∞ + Σ height/(1 + r²/s²)².
    fn damping_at(&self, x: Vec3) -> Real {
        let near =
            |bump: &Bump| bump.height / (1.0 + bump.steepness * sum(|i| (x[i] - bump.centre[i]).squared())).squared();
        (self.damping + self.bumps.iter().map(near).sum::<Real>()).min(self.most_damping)
    }

    /// ∂₀βⁱ = F Γ̃ⁱ − η βⁱ. This is the integral of ∂₀βⁱ = F Bⁱ and ∂₀Bⁱ = ∂₀Γ̃ⁱ − η Bⁱ, where η is constant.
    pub fn shift_rate(&self, fields: &Fields, x: Vec3) -> Vec3 {
        [0, 1, 2].map(|i| self.drive * fields.connection[i] - self.damping_at(x) * fields.shift[i])
    }
}
