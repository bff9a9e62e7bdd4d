//! The memory and the disk that a run will take. Bytes are for each particle, unless they are said not to be.

use cluster::Cluster;
use job::Needs;

use crate::gravity::Method;
use crate::settings::{Initial, Settings};
use crate::snapshot::{Format, Ids, Portion};

/// What a rank holds besides its particles and its mesh, in bytes: alone, and with MPI and its messages.
const PROGRAM: [f64; 2] = [22e6, 56e6];

/// Positions, velocities, forces and levels; and the long range of the forces.
const STATE: [f64; 2] = [68.0, 16.0];

/// The multipole tree, the same in `f64`, and the tree of the short range.
const TREES: [f64; 3] = [46.0, 75.0, 31.0];

/// What several ranks add: IDs, serial numbers, and each other's particles.
const SHARING: f64 = 22.0;

/// Finding halos.
const HALOS: f64 = 32.0;

/// What the needs of a run depend on, besides its settings.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub particles: usize,
    /// The bytes of masses, softening lengths and IDs that are stored for each particle.
    columns: f64,
    is_periodic: bool,
    ranks: usize,
}

impl Size {
    pub fn of(portion: &Portion) -> Self {
        let Portion { cluster, own, .. } = portion;
        let varying = [&own.masses, &own.softening].map(|column| column.shared_by_all(cluster, 0..own.len()).is_none());
        let columns = varying.into_iter().chain([!matches!(own.ids, Ids::From(_))]).filter(|&varies| varies).count();
        Self {
            particles: portion.total(),
            columns: 8.0 * columns as f64,
            is_periodic: own.header.box_size.is_some(),
            ranks: cluster.size(),
        }
    }

    /// The least that the models in `[initial]` make of it, before any is drawn.
    pub fn of_models(initial: &Initial, cluster: &Cluster) -> Self {
        let count = |part: &Initial| {
            part.grid.map_or(0, |grid| grid.0.saturating_pow(3)).max(part.count.map_or(0, |count| count.0))
        };
        let particles = initial.component.iter().map(count).fold(count(initial), usize::saturating_add);
        Self { particles, columns: 0.0, is_periodic: initial.grid.is_some(), ranks: cluster.size() }
    }

    /// The needs of a run with this many output times.
    pub fn needs(self, settings: &Settings, outputs: usize) -> Needs {
        let (Settings { gravity, output, analysis, .. }, count) = (settings, self.particles as f64);
        let has_mesh = gravity.method.unwrap_or(Method::usual(self.is_periodic)).has_mesh();
        let mesh = |cells: f64| 4.0 * (cells + 16.0) * (cells + 5.0).powi(2);
        let cells = gravity.mesh.map_or(2.0 * count.cbrt(), |cells| cells.0 as f64);
        let forces = match gravity.tolerance.get() {
            _ if has_mesh => count * TREES[2] + mesh(cells),
            5e-6.. => count * TREES[0],
            _ => count * (TREES[1] + STATE[1]),
        };
        let meshes = |power: &crate::analysis::PowerSettings| {
            8.0 * count + (1.0 + f64::from(power.interlacing)) * mesh(power.cells(self.particles) as f64)
        };
        let measuring =
            analysis.power.as_ref().map_or(0.0, meshes).max(HALOS * count * f64::from(analysis.halos.is_some()));
        let state = STATE[0] + STATE[1] * f64::from(has_mesh) + self.columns + SHARING * f64::from(self.ranks > 1);

        let snapshot = match output.format {
            _ if !output.snapshots => 0.0,
            Format::Hdf5 => 64.0,
            Format::Gadget => 28.0,
            Format::Tipsy => 36.0,
        };
        let (catalogues, checkpoint) =
            (10.0 * f64::from(analysis.halos.is_some()), 58.0 + self.columns + 10.0 * f64::from(self.ranks > 1));
        Needs {
            memory: PROGRAM[usize::from(self.ranks > 1)] * self.ranks as f64 + state * count + forces.max(measuring),
            disk: count * (outputs as f64 * (snapshot + catalogues) + 2.0 * checkpoint),
        }
    }
}
