//! A relativity run.

use cluster::Cluster;
use device::Device;
use job::number::Count;
use job::{Folder, Observer, Problem, Result, RunFile};
use serde::Serialize;

use crate::evolution::{Evolution, Norms};
use crate::mesh::Region;
use crate::scheme::Scheme;
use crate::settings::Settings;
use crate::setup::{self, Spacetime};

#[derive(Serialize)]
struct Summary {
    #[serde(skip_serializing_if = "Option::is_none")]
    adm_mass: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bare_masses: Vec<f64>,
    time: f64,
    steps: u64,
    /// Grid points times RK4 steps.
    updates: u64,
    constraints: Norms,
    /// The root mean square error of γᵢⱼ, for a wave in the gauge in which it is exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    metric_error: Option<f64>,
}

/// A relativity run that is ready to start.
pub struct Run {
    settings: Settings,
    spacetime: Spacetime,
    evolution: Evolution,
    has_exact_solution: bool,
    steps: u64,
    end: f64,
    every: u64,
}

impl Run {
    fn metric_error(&self) -> Result<Option<f64>> {
        if !self.has_exact_solution {
            return Ok(None);
        }
        let (grid, mut sum) = (self.evolution.grid(), 0.0);
        self.evolution.for_each_point(grid.interior(), |index, fields| {
            let exact = self.spacetime.at(grid.position(index), self.evolution.time()).metric;
            sum += (0..9)
                .map(|n| (fields.metric[(n / 3, n % 3)] / fields.w.powi(2) - exact[(n / 3, n % 3)]).powi(2))
                .sum::<f64>();
        })?;
        Ok(Some((sum / grid.interior().len() as f64).sqrt()))
    }

    /// Writes the variables along the row of points nearest to the x axis.
    fn write_axis(&self, table: &mut job::Table) -> Result<()> {
        let grid = self.evolution.grid();
        let [nx, ny, nz] = grid.interior().end;
        let mut rows = vec![];
        self.evolution.for_each_point(
            Region { start: [0, ny / 2, nz / 2], end: [nx, ny / 2 + 1, nz / 2 + 1] },
            |index, fields| {
                let values =
                    [fields.w, fields.lapse, fields.k, fields.shift[0], fields.metric[(0, 0)], fields.metric[(1, 1)]];
                rows.push((self.evolution.time(), grid.position(index), values));
            },
        )?;
        rows.into_iter().try_for_each(|row| table.row(row))?;
        table.flush()
    }
}

impl Problem for Run {
    fn prepare(file: &RunFile, device: &Device, observer: &dyn Observer) -> Result<Self> {
        let mut settings: Settings = file.parse()?;
        let (spacetime, grid) = setup::spacetime_and_grid(file, &mut settings)?;
        let scheme = setup::scheme(file, &mut settings, &spacetime)?;
        let (steps, end) = setup::steps(file, &mut settings, &grid, &scheme)?;
        let every = settings.output.every.get_or_insert(Count(8)).0 as u64;
        if every == 0 {
            return Err(file.error("output.every", "`every` must be 1 or more"));
        }
        let [nx, ny, nz] = grid.points;
        observer.note(&format!("{nx} × {ny} × {nz} points at spacing {}; steps to t = {end}: {steps}", grid.spacing));
        let exact = Scheme::harmonic(scheme.order);
        let has_exact_solution =
            matches!(spacetime, Spacetime::Wave(..)) && (scheme.slicing, scheme.shift) == (exact.slicing, exact.shift);
        let evolution = Evolution::new(device, &Cluster::single(), grid, scheme, |x| spacetime.at(x, 0.0))?;
        Ok(Self { settings, spacetime, evolution, has_exact_solution, steps, end, every })
    }

    fn settings(&self) -> impl Serialize {
        &self.settings
    }

    fn solve(mut self, folder: &Folder, observer: &dyn Observer) -> Result<impl Serialize> {
        let mut log = folder.table("constraints.csv", &["step", "time", "hamiltonian", "momentum", "connection"])?;
        let mut axis = folder
            .table("axis.csv", &["time", "x", "y", "z", "w", "lapse", "k", "shift_x", "metric_xx", "metric_yy"])?;
        let mut status = String::new();
        let constraints = loop {
            let (step, time) = (self.evolution.steps(), self.evolution.time());
            if step % self.every == 0 || step == self.steps {
                let norms @ Norms { hamiltonian, momentum, connection } = self.evolution.constraints()?;
                log.row((step, time, hamiltonian, momentum, connection))?;
                log.flush()?;
                self.write_axis(&mut axis)?;
                status = format!("Hamiltonian constraint {hamiltonian:.1e}");
                if step == self.steps {
                    break norms;
                }
            }
            observer.progress(step as f64 / self.steps as f64, &format!("t = {time:.3}, {status}"));
            self.evolution.step_to(self.end * ((step + 1) as f64 / self.steps as f64))?;
        };
        Ok(Summary {
            adm_mass: self.spacetime.adm_mass(),
            bare_masses: if let Spacetime::Holes(holes) = &self.spacetime {
                holes.iter().map(|hole| hole.bare_mass).collect()
            } else {
                vec![]
            },
            time: self.evolution.time(),
            steps: self.steps,
            updates: self.steps * self.evolution.grid().interior().len() as u64,
            constraints,
            metric_error: self.metric_error()?,
        })
    }
}
