//! Particles on a device.

use std::borrow::Cow;

use device::{Buffer, Device, Host};
use job::{Error, Result};
use nbody_kernels::bodies as arguments;
use rayon::prelude::*;

use crate::buffers::vectors;
use crate::snapshot::{Column, Snapshot};

/// Positions, masses and softening lengths on a device.
pub struct Bodies {
    pub(crate) positions: Buffer<f64>,
    /// One for each body, or one that all share. The same goes for the softening.
    masses: Buffer<f64>,
    softening: Buffer<f64>,
    pub(crate) total_mass: f64,
    /// Σ m², which measures the graininess of the field.
    pub(crate) mass_squares: f64,
    /// The smallest mass that is not zero.
    pub(crate) lightest: f64,
    pub(crate) largest_softening: f64,
}

/// Checks a column and copies it to `device`, as one number if they are all the same.
fn upload(device: &Device, what: &str, values: &[f64], count: usize) -> Result<Buffer<f64>> {
    if values.len() != count && values.len() != 1 {
        return Err(Error::input(format!("{count} positions come with {} values of the {what}", values.len())));
    }
    if let Some(i) = values.iter().position(|x| !(0.0..1e100).contains(x)) {
        return Err(Error::input(format!("particle {i} has the {what} {}", values[i])));
    }
    let first = [values.first().copied().unwrap_or(0.0)];
    Ok(device.upload(if values.iter().all(|&x| x == first[0]) { &first } else { values })?)
}

fn column(values: &Buffer<f64>) -> arguments::Column<Host<'_>> {
    arguments::Column { values, stride: (values.len() > 1).into() }
}

impl Bodies {
    /// The most particles on one device.
    pub const LIMIT: usize = i32::MAX as usize / 2;

    /// Checks particles and copies them to `device`. Softening lengths are Plummer-equivalent. One mass or one length
    /// may stand for all.
    pub fn new(device: &Device, positions: &[[f64; 3]], masses: &[f64], softening: &[f64]) -> Result<Self> {
        let count = positions.len();
        if count > Self::LIMIT {
            return Err(Error::input(format!("{count} particles are more than the {} of one device", Self::LIMIT)));
        }
        if let Some(i) = positions.iter().position(|x| !x.iter().all(|x| x.abs() < 1e100)) {
            return Err(Error::input(format!("particle {i} has the position {:?}", positions[i])));
        }
        let repeats = if masses.len() == 1 { count as f64 } else { 1.0 };
        let mut bodies = Self {
            masses: upload(device, "mass", masses, count)?,
            softening: device.zeros(0)?,
            positions: device.upload(positions.as_flattened())?,
            total_mass: repeats * masses.iter().sum::<f64>(),
            mass_squares: repeats * masses.iter().map(|mass| mass * mass).sum::<f64>(),
            lightest: masses.iter().copied().filter(|&mass| mass > 0.0).fold(f64::INFINITY, f64::min),
            largest_softening: 0.0,
        };
        if bodies.masses.len() == 1 {
            // The same bits, however the masses were given.
            let mass = masses.first().copied().unwrap_or(0.0);
            (bodies.total_mass, bodies.mass_squares) = (count as f64 * mass, count as f64 * mass * mass);
        }
        bodies.soften(device, softening)?;
        Ok(bodies)
    }

    /// The particles of a snapshot, whose softening lengths must be known.
    pub fn of(device: &Device, snapshot: &Snapshot) -> Result<Self> {
        Self::new(device, &snapshot.positions, &snapshot.masses, &snapshot.softening)
    }

    /// Replaces the softening lengths.
    pub(crate) fn soften(&mut self, device: &Device, softening: &[f64]) -> Result<()> {
        self.softening = upload(device, "softening length", softening, self.len())?;
        self.largest_softening = softening.iter().copied().fold(0.0, f64::max);
        Ok(())
    }

    /// The number of particles.
    pub fn len(&self) -> usize {
        self.positions.len() / 3
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// The positions.
    pub fn positions(&self) -> Result<Cow<'_, [[f64; 3]]>> {
        vectors(&self.positions)
    }

    /// The masses.
    pub fn masses(&self) -> Result<Column<'_>> {
        Ok(Column(self.masses.read()?))
    }

    /// The softening lengths.
    pub fn softening(&self) -> Result<Column<'_>> {
        Ok(Column(self.softening.read()?))
    }

    /// A copy of the particles with these indices.
    pub fn subset(&self, device: &Device, indices: &[u32]) -> Result<Self> {
        let (positions, masses, softening) = (self.positions()?, self.masses()?, self.softening()?);
        let positions: Vec<[f64; 3]> = indices.iter().map(|&i| positions[i as usize]).collect();
        let pick = |column: Column| indices.iter().map(|&i| column.at(i as usize)).collect::<Vec<_>>();
        Self::new(device, &positions, &pick(masses), &pick(softening))
    }

    /// These particles, and then `points` without their masses.
    pub(super) fn with_tracers(&self, device: &Device, points: &Self) -> Result<Self> {
        let positions = [self.positions()?, points.positions()?].concat();
        let masses = [self.masses()?.expanded(0..self.len()), vec![0.0; points.len()]].concat();
        let softening = [self.softening()?.expanded(0..self.len()), points.softening()?.expanded(0..points.len())];
        Self::new(device, &positions, &masses, &softening.concat())
    }

    /// The box around the particles. It is an error if one has been flung to infinity.
    pub(crate) fn span(&self) -> Result<Span> {
        let span = Span::of(&self.positions()?);
        if !span.sum.iter().all(|sum| sum.is_finite()) {
            return Err(Error::failure("a particle's position is no longer finite").fix("use a smaller time step"));
        }
        Ok(span)
    }

    pub(crate) fn softening_varies(&self) -> bool {
        self.softening.len() > 1
    }

    pub(crate) fn arguments(&self) -> arguments::Bodies<Host<'_>> {
        let (masses, softening) = (column(&self.masses), column(&self.softening));
        arguments::Bodies { count: self.len() as i64, positions: &self.positions, masses, softening }
    }
}

/// The smallest and the largest coordinates, and their sums.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub low: [f64; 3],
    pub high: [f64; 3],
    pub sum: [f64; 3],
}

impl Span {
    pub const EMPTY: Self = Self { low: [f64::INFINITY; 3], high: [f64::NEG_INFINITY; 3], sum: [0.0; 3] };

    pub fn of(positions: &[[f64; 3]]) -> Self {
        let chunks: Vec<Self> = positions
            .par_chunks(1 << 15)
            .map(|chunk| chunk.iter().fold(Self::EMPTY, |span, &x| span.with(x)))
            .collect();
        chunks.into_iter().fold(Self::EMPTY, Self::join)
    }

    pub fn with(self, x: [f64; 3]) -> Self {
        self.join(Self { low: x, high: x, sum: x })
    }

    pub fn join(mut self, other: Self) -> Self {
        for k in 0..3 {
            self.low[k] = if other.low[k] < self.low[k] { other.low[k] } else { self.low[k] };
            self.high[k] = if other.high[k] > self.high[k] { other.high[k] } else { self.high[k] };
            self.sum[k] += other.sum[k];
        }
        self
    }

    /// The longest side.
    pub fn extent(&self) -> f64 {
        (0..3).map(|k| self.high[k] - self.low[k]).fold(0.0, f64::max)
    }
}
