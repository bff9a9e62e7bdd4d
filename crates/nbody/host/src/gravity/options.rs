//! What is asked of a force solver.

use job::Error;
use job::number::{Positive, Tolerance};
use nbody_kernels::Precision;
use nbody_kernels::pair::Law;
use serde::{Deserialize, Serialize};

use crate::mesh::CELLS;

/// How forces are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Every pair, and in a periodic box Ewald's sum.
    #[serde(alias = "ewald")]
    Direct,
    /// A fast multipole method on a kD tree with wide nodes, for isolated systems.
    Tree,
    /// A mesh alone. It smooths the force over a few cells, so the tolerance does not hold.
    Pm,
    /// A mesh, and pairs for the short range.
    P3m,
    /// A mesh, and a tree for the short range.
    TreePm,
}

impl Method {
    /// The fastest method that keeps to a tolerance.
    pub fn usual(is_periodic: bool) -> Self {
        if is_periodic { Self::TreePm } else { Self::Tree }
    }

    /// Whether it has a mesh.
    pub fn has_mesh(self) -> bool {
        matches!(self, Self::Pm | Self::P3m | Self::TreePm)
    }
}

/// How gravity is softened. A pair uses the larger of its two lengths ε, and φ(0) = −Gm/ε.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SofteningLaw {
    /// A cubic spline that is Newtonian beyond 2.8 ε.
    #[default]
    Spline,
    /// φ = −Gm/√(r² + ε²). It nears Newton's law slowly, which costs many more pairs.
    Plummer,
}

/// What is asked of a force solver.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How forces are summed.
    pub method: Method,
    /// The 99th percentile of the relative error of the acceleration.
    pub tolerance: Tolerance,
    /// How gravity is softened.
    pub law: SofteningLaw,
    /// The constant of gravity.
    pub g: Positive,
    /// The side of the periodic box, if there is one. The mean density then exerts no force.
    pub box_size: Option<Positive>,
    /// The cells along a side of the mesh, if the tolerance is not to choose them.
    pub mesh: Option<usize>,
    /// The most children of a node of the multipole tree, from 2 to 32.
    pub node_width: usize,
    /// The order of its expansions, if the tolerance is not to choose it.
    pub order: Option<usize>,
    /// Opens by geometry alone, where (r_sink + r_source)/distance exceeds this. The tolerance then no longer holds.
    pub opening_angle: Option<Positive>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::Tree,
            tolerance: Tolerance::of(1e-3),
            law: SofteningLaw::default(),
            g: Positive::of(1.0),
            box_size: None,
            mesh: None,
            node_width: 8,
            order: None,
            opening_angle: None,
        }
    }
}

/// The smallest tolerance that a mesh in `f32` keeps to.
const MESH_LIMIT: f64 = 2e-5;

impl Options {
    /// The defaults for a periodic box.
    pub fn periodic(box_size: Positive) -> Self {
        Self { method: Method::TreePm, box_size: Some(box_size), ..Self::default() }
    }

    /// The name of a setting that is out of range, and what is wrong with it.
    pub(crate) fn check(&self) -> Result<(), (&'static str, Error)> {
        let refuse = |key: &'static str, range: &str| Err((key, Error::input(format!("`{key}` must be {range}"))));
        if self.method == Method::Tree && self.box_size.is_some() {
            let error = Error::input("the box is periodic, and the method `tree` is for isolated systems");
            return Err(("gravity.method", error.fix("use the method treepm, or leave the method out")));
        }
        let other = if self.box_size.is_some() { "direct" } else { "tree" };
        if self.method.has_mesh() && self.tolerance.get() < MESH_LIMIT {
            let error = Error::input(format!("a mesh keeps to no tolerance below {MESH_LIMIT:e}"));
            return Err(("gravity.tolerance", error.fix(format!("raise the tolerance, or use the method {other}"))));
        }
        if !(2..=32).contains(&self.node_width) {
            return refuse("gravity.node_width", "from 2 to 32");
        }
        if self.order.is_some_and(|order| !f32::ORDERS.contains(&order)) {
            return refuse("gravity.order", &format!("one of {:?}", f32::ORDERS));
        }
        if self.opening_angle.is_some_and(|angle| angle.get() >= 1.0) {
            return refuse("gravity.opening_angle", "below 1, or expansions diverge");
        }
        match (self.method.has_mesh(), self.mesh, self.order, self.opening_angle) {
            (true, Some(cells), ..) if !CELLS.contains(&cells) || cells % 2 == 1 => {
                refuse("gravity.mesh", &format!("even, and from {} to {}", CELLS.start(), CELLS.end()))
            }
            (true, _, Some(_), _) => refuse("gravity.order", "left out with a mesh"),
            (true, _, _, Some(_)) => refuse("gravity.opening_angle", "left out with a mesh"),
            (false, Some(_), ..) => refuse("gravity.mesh", "left out unless the method is pm, p3m or treepm"),
            _ => Ok(()),
        }
    }

    pub(super) fn pair_law(&self) -> Law {
        match self.law {
            SofteningLaw::Spline => Law::Spline,
            SofteningLaw::Plummer => Law::Plummer,
        }
    }

    /// The distance beyond which a pair may be taken as Newtonian, in units of ε.
    pub(super) fn reach(&self) -> f64 {
        match self.law {
            SofteningLaw::Spline => Law::SPLINE_SUPPORT,
            // Plummer's force falls short of Newton's by 3ε²/2r², which may be half the tolerance.
            SofteningLaw::Plummer => (3.0 / self.tolerance.get()).sqrt(),
        }
    }

    /// Whether [`Forces`](super::Forces) need all their bits.
    pub(super) fn needs_exact_forces(&self) -> bool {
        self.tolerance.get() < MESH_LIMIT || self.method == Method::Direct
    }
}
