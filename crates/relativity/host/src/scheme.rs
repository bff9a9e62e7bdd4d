//! The gauge and the discretisation.

use relativity_kernels::stencil;
use serde::{Deserialize, Serialize};

/// The order of the finite differences: 4, 6 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "usize", into = "usize")]
pub struct Order(pub(crate) stencil::Order);

impl TryFrom<usize> for Order {
    type Error = String;
    fn try_from(order: usize) -> Result<Self, String> {
        stencil::Order::new(order).map(Self).ok_or_else(|| format!("the order must be 4, 6 or 8, not {order}"))
    }
}

impl From<Order> for usize {
    fn from(order: Order) -> Self {
        order.0.get()
    }
}

impl Order {
    /// All the orders.
    pub fn all() -> [Self; 3] {
        stencil::Order::ALL.map(Self)
    }
}

impl Default for Order {
    fn default() -> Self {
        Self::all()[0]
    }
}

/// How the lapse evolves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slicing {
    /// ∂₀α = −2αK.
    #[serde(rename = "1+log")]
    OnePlusLog,
    /// ∂₀α = −α²K.
    #[serde(rename = "harmonic")]
    Harmonic,
}

/// How the shift evolves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shift {
    /// ∂₀βⁱ = ¾Bⁱ, with ∂₀Bⁱ = ∂₀Γ̃ⁱ − ηBⁱ.
    GammaDriver,
    /// ∂₀βⁱ = 0.
    Frozen,
}

/// The gauge and the discretisation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scheme {
    /// The order of the finite differences.
    pub order: Order,
    /// The strength σ of the Kreiss-Oliger dissipation.
    pub dissipation: f64,
    /// How the lapse evolves.
    pub slicing: Slicing,
    /// How the shift evolves.
    pub shift: Shift,
    /// The damping η of the shift.
    pub eta: f64,
}

impl Scheme {
    /// The moving-puncture gauge, for a total mass near 1.
    pub fn moving_punctures(order: Order) -> Self {
        Self { order, dissipation: 0.1, slicing: Slicing::OnePlusLog, shift: Shift::GammaDriver, eta: 1.0 }
    }

    /// Harmonic slicing and no shift, in which the test waves are exact.
    pub fn harmonic(order: Order) -> Self {
        Self { slicing: Slicing::Harmonic, shift: Shift::Frozen, ..Self::moving_punctures(order) }
    }
}
