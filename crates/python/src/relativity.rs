//! Initial data, and spacetime in motion.

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;
use serde_json::{Value, json};
use triskele::job::{Error, Result};
use triskele::relativity::initial::{self, Lapse};
use triskele::relativity::measure::{Guesses, Horizon, Horizons, Spheres};
use triskele::relativity::mesh::Region;
use triskele::relativity::{FIELD, FIELDS, Sym3, evolution};

use crate::convert::{self, InputError, Object, Rows, Settings, check_finite, plain, raised, rows, vectors};
use crate::threads::on_pool;

/// The points that are interpolated to at a time, each with all its derivatives.
const BATCH: usize = 1 << 12;

fn matrix<T: Copy>(tensor: Sym3<T>) -> [[T; 3]; 3] {
    std::array::from_fn(|i| std::array::from_fn(|j| tensor[(i, j)]))
}

/// The column of each variable, with a tensor's as a matrix.
#[pyfunction]
pub fn field_numbers(py: Python<'_>) -> PyResult<Object<'_>> {
    let numbers = json!({
        "w": FIELD.w, "metric": matrix(FIELD.metric), "lapse": FIELD.lapse, "shift": FIELD.shift,
        "k": FIELD.k, "connection": FIELD.connection, "theta": FIELD.theta, "a": matrix(FIELD.a),
    });
    plain(py, &numbers)
}

/// Holes with their constraint solved.
#[pyclass(module = "triskele._core", frozen)]
pub struct Punctures(initial::Punctures, Lapse);

#[pymethods]
impl Punctures {
    #[new]
    fn new(py: Python, settings: Settings) -> PyResult<Self> {
        let file = settings.file()?;
        on_pool(py, |_| initial::Punctures::of_run_file(&file)).map(|(holes, lapse)| Self(holes, lapse))
    }

    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let Self(data, _) = self;
        let each = |vector: fn(&initial::Puncture) -> [f64; 3]| data.holes.iter().map(vector).collect::<Vec<_>>();
        let summary = json!({
            "adm_mass": data.adm_mass, "angular_momentum": data.angular_momentum(), "error": data.error,
            "masses": data.masses, "bare_masses": data.bare_masses,
            "positions": each(|hole| hole.position), "momenta": each(|hole| hole.momentum), "spins": each(|hole| hole.spin),
        });
        plain(py, &summary)
    }

    /// For each point γᵢⱼ and Kᵢⱼ, row by row, and α.
    fn at<'py>(&self, py: Python<'py>, points: PyReadonlyArray2<f64>) -> PyResult<Rows<'py>> {
        let (Self(data, lapse), points) = (self, vectors(&points)?);
        let record = |&x: &[f64; 3]| {
            let slice = data.at(x, *lapse);
            let tensors = [slice.metric, slice.curvature].map(matrix);
            std::array::from_fn::<_, 19, _>(|n| *tensors.as_flattened().as_flattened().get(n).unwrap_or(&slice.lapse))
        };
        rows(py, on_pool(py, |_| check_finite("point", points).map(|()| points.par_iter().map(record).collect()))?)
    }
}

/// Spacetime in motion.
#[pyclass(module = "triskele._core")]
pub struct Evolution {
    evolution: evolution::Evolution,
    guesses: Guesses,
}

fn describe((number, horizon): (usize, Horizon)) -> (usize, Value) {
    let mut record = json!(horizon);
    record["angular_momentum"] = record["spin"].take();
    record["spin"] = json!(horizon.dimensionless_spin());
    (record["mass"], record["irreducible_mass"]) = (json!(horizon.mass()), json!(horizon.irreducible_mass()));
    (number, record)
}

impl Evolution {
    /// Measures on the pool, if all levels are at one time.
    fn measure<T: Send>(&mut self, py: Python, work: impl FnOnce(&mut Self) -> Result<T> + Send) -> PyResult<T> {
        if self.evolution.coarsest_in_step() > 0 {
            return Err(raised(Error::input("the last step was interrupted").fix("finish it with step()")));
        }
        on_pool(py, |_| work(self))
    }
}

#[pymethods]
impl Evolution {
    #[new]
    fn new(py: Python, settings: Settings, device: &str) -> PyResult<Self> {
        let (file, device) = (settings.file()?, &convert::device(device)?);
        let evolution = on_pool(py, |_| evolution::Evolution::of_run_file(&file, device))?;
        Ok(Self { evolution, guesses: Guesses::default() })
    }

    /// Takes one step of the coarsest level, or finishes one.
    fn step(&mut self, py: Python) -> PyResult<()> {
        let evolution = &mut self.evolution;
        on_pool(py, |watcher| {
            evolution.advance()?;
            while evolution.coarsest_in_step() > 0 {
                watcher.leave_if_interrupted();
                evolution.advance()?;
            }
            Ok(())
        })
    }

    fn status<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let evolution = &self.evolution;
        let status = json!({
            "time": evolution.time(), "steps": evolution.steps(), "step": evolution.design().step,
            "levels": evolution.boxes().len(), "punctures": evolution.tracks().positions(),
        });
        plain(py, &status)
    }

    /// The variables at each point.
    fn at<'py>(&mut self, py: Python<'py>, points: PyReadonlyArray2<f64>) -> PyResult<Rows<'py>> {
        let points = vectors(&points)?;
        let values = self.measure(py, |Self { evolution, .. }| {
            let mut values = Vec::with_capacity(points.len());
            for batch in points.chunks(BATCH) {
                let Some(found) = evolution.values(batch)? else {
                    let outside = batch.iter().find(|&&x| evolution.level_at(x, 0).is_none()).unwrap_or(&batch[0]);
                    return Err(Error::input(format!("the point {outside:?} is outside the grid")));
                };
                values.extend(found.iter().map(|fields| fields.to_array()));
            }
            Ok(values)
        });
        rows(py, values?)
    }

    /// For each box of a level: its first point, its spacing, and its variables as `[x][y][z][variable]`.
    fn boxes<'py>(&mut self, py: Python<'py>, level: usize) -> PyResult<Vec<([f64; 3], f64, Object<'py>)>> {
        let (all, grid) = (self.evolution.boxes(), self.evolution.design().grid.clone());
        let boxes = all.get(level).ok_or_else(|| InputError::new_err(format!("there are {} levels", all.len())))?;
        let read = |region: Region| {
            let ([nx, ny, nz], mut values) = (region.size(), vec![[0.0; FIELDS]; region.len()]);
            self.measure(py, |Self { evolution, .. }| {
                evolution.for_each_point(level, &region.into(), |index, fields| {
                    let [i, j, k] = [0, 1, 2].map(|axis| (index[axis] - region.start[axis]) as usize);
                    values[(i * ny + j) * nz + k] = fields.to_array();
                })
            })?;
            let values = PyArray1::from_vec(py, values.into_flattened()).reshape([nx, ny, nz, FIELDS])?;
            Ok((grid.position(level, region.start), grid.spacing_of(level), values.into_any()))
        };
        boxes.iter().map(read).collect()
    }

    /// Each horizon's number and record.
    fn horizons<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        let found = self.measure(py, |Self { evolution, guesses }| Horizons::default().find(evolution, guesses))?;
        plain(py, &found.into_iter().map(describe).collect::<Vec<_>>())
    }

    /// ψ₄'s modes and the ADM integrals.
    fn sphere<'py>(&mut self, py: Python<'py>, radius: f64, l_max: usize) -> PyResult<Object<'py>> {
        if !(2..=16).contains(&l_max) || radius <= 0.0 || !radius.is_finite() {
            return Err(InputError::new_err("a sphere needs a radius above 0, and `l_max` from 2 to 16"));
        }
        plain(py, &self.measure(py, |Self { evolution, .. }| Spheres::new(l_max).read(evolution, radius))?)
    }

    /// A record for each level.
    fn constraints<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        plain(py, &self.measure(py, |Self { evolution, .. }| evolution.constraints())?)
    }
}
