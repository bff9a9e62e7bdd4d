//! The equations, the gauge and the discretisation.

use relativity_kernels::stencil;
use serde::{Deserialize, Serialize};

use crate::mesh::Halo;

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

/// The form of Einstein's equations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Formulation {
    /// That of Baumgarte, Shapiro, Shibata and Nakamura.
    #[default]
    Bssn,
    /// That of Bernuzzi and Hilditch, in which violations of the constraints travel away and are damped.
    Z4c,
}

/// How a refined level gets the points beyond its edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edges {
    /// At every stage, from the stages of the coarser level's step.
    #[default]
    DenseOutput,
    /// Once in a step, four times as deep. The level evolves them itself, and needs one exchange in place of four.
    BufferPoints,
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
    /// ∂₀βⁱ = ¾Γ̃ⁱ − ηβⁱ.
    GammaDriver,
    /// ∂₀βⁱ = 0.
    Frozen,
}

/// The equations, the gauge and the discretisation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scheme {
    /// The form of Einstein's equations.
    pub formulation: Formulation,
    /// The damping κ₁ of the constraints in Z4c.
    pub kappa: f64,
    /// The order of the finite differences.
    pub order: Order,
    /// The strength σ of the Kreiss-Oliger dissipation, where W is 1.
    pub dissipation: f64,
    /// How refined levels get their ghost points.
    pub edges: Edges,
    /// How the lapse evolves.
    pub slicing: Slicing,
    /// The time for which the lapse is held near W at first, which weakens its first pulse. 0 for none.
    pub slow_start: f64,
    /// How the shift evolves.
    pub shift: Shift,
    /// The damping η of the shift, away from the holes.
    pub eta: f64,
    /// η rises to this over a hole's mass at that hole.
    pub eta_at_holes: f64,
}

impl Scheme {
    /// The moving-puncture gauge, for a total mass near 1.
    pub fn moving_punctures(order: Order) -> Self {
        Self {
            formulation: Formulation::Bssn,
            kappa: 0.02,
            order,
            dissipation: 0.3,
            edges: Edges::DenseOutput,
            slicing: Slicing::OnePlusLog,
            slow_start: 20.0,
            shift: Shift::GammaDriver,
            eta: 1.0,
            eta_at_holes: 0.5,
        }
    }

    /// Harmonic slicing and no shift, in which the test waves are exact.
    pub fn harmonic(order: Order) -> Self {
        Self {
            dissipation: 0.1,
            slicing: Slicing::Harmonic,
            slow_start: 0.0,
            shift: Shift::Frozen,
            ..Self::moving_punctures(order)
        }
    }

    /// The rate at which a slow start holds the lapse to W. For 20 M it is Etienne's 0.6/M at first.
    pub(crate) fn restraint(&self, time: f64) -> f64 {
        if self.slow_start > 0.0 {
            12.0 / self.slow_start * (-0.5 * (time / self.slow_start).powi(2)).exp()
        } else {
            0.0
        }
    }

    pub(crate) fn halo(&self) -> Halo {
        Halo { layers: self.order.0.reach(), is_buffered: self.edges == Edges::BufferPoints }
    }
}
