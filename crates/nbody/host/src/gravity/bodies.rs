//! Particles on a device.

use std::borrow::Cow;

use cluster::Cluster;
use device::{Buffer, Device, Host};
use job::{Error, Result};
use nbody_kernels::bodies as arguments;
use primitives::{extremes, pick};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::buffers::vectors;
use crate::ranks::Together;
use crate::snapshot::{Column, Snapshot};

/// One number for each body, or one that those of all ranks share.
struct Property {
    values: Buffer<f64>,
    varies: bool,
    /// The least that is not zero, and the largest.
    range: [f64; 2],
}

impl Property {
    /// Checks the numbers of this rank's `count` bodies, and copies them to `device`.
    fn new(device: &Device, cluster: &Cluster, what: &str, values: &[f64], count: usize) -> Result<Self> {
        if values.len() != count && values.len() != 1 {
            return Err(Error::input(format!("{count} positions come with {} values of the {what}", values.len())));
        }
        let values = if count == 0 { &[] } else { values };
        if let Some(i) = values.iter().position(|x| !(0.0..1e100).contains(x)) {
            return Err(Error::input(format!("particle {i} has the {what} {}", values[i])));
        }
        let none = [f64::INFINITY, f64::INFINITY, 0.0];
        let joined = |a: [f64; 3], b: [f64; 3]| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2])];
        let own = values.iter().map(|&x| [x, if x > 0.0 { x } else { f64::INFINITY }, x]).fold(none, joined);
        let [least, above_zero, most] = cluster.gather(own).into_iter().fold(none, joined);
        let values = match (least < most, values) {
            (false, _) => device.upload(&[most])?,
            (true, &[shared]) => device.upload(&vec![shared; count])?,
            (true, _) => device.upload(values)?,
        };
        Ok(Self { values, varies: least < most, range: [above_zero, most] })
    }

    /// The numbers of the bodies with these indices, or the one that all share.
    fn pick(&self, device: &Device, indices: &[u32]) -> Result<Vec<f64>> {
        Ok(if self.varies { pick(device, &self.values, 1, indices)?.read()?.into() } else { vec![self.range[1]] })
    }

    fn arguments(&self) -> arguments::Column<Host<'_>> {
        arguments::Column { values: &self.values, stride: self.varies.into() }
    }
}

/// Positions, masses and softening lengths on a device. In a run they are one rank's part of a system, and whatever is
/// done with them is done by all ranks together.
pub struct Bodies {
    device: Device,
    pub(crate) cluster: Cluster,
    pub(crate) positions: Buffer<f64>,
    masses: Property,
    softening: Property,
    /// The bodies of all ranks. The sums and extremes that follow are over those too.
    pub(crate) total: usize,
    pub(crate) total_mass: f64,
    /// Σ m², which measures the graininess of the field.
    pub(crate) mass_squares: f64,
    /// The smallest mass that is not zero.
    pub(crate) lightest: f64,
    pub(crate) largest_softening: f64,
}

impl Bodies {
    /// The most particles on one device.
    pub const LIMIT: usize = i32::MAX as usize / 2;

    /// Checks particles and copies them to `device`. Softening lengths are Plummer-equivalent. One mass or one length
    /// may stand for all.
    pub fn new(device: &Device, positions: &[[f64; 3]], masses: &[f64], softening: &[f64]) -> Result<Self> {
        Self::part(device, &Cluster::single(), positions, masses, softening)
    }

    /// The same for this rank's part of a system.
    pub(crate) fn part(
        device: &Device,
        cluster: &Cluster,
        positions: &[[f64; 3]],
        masses: &[f64],
        softening: &[f64],
    ) -> Result<Self> {
        if let Some(i) = positions.iter().position(|x| !x.iter().all(|x| x.abs() < 1e100)) {
            return Err(Error::input(format!("particle {i} has the position {:?}", positions[i])));
        }
        Self::around(device, cluster, device.upload(positions.as_flattened())?, masses, softening)
    }

    /// The same for positions that are on the device already.
    pub(crate) fn around(
        device: &Device,
        cluster: &Cluster,
        positions: Buffer<f64>,
        masses: &[f64],
        softening: &[f64],
    ) -> Result<Self> {
        let (count, total) = (positions.len() / 3, cluster.total(positions.len() / 3));
        if count > Self::LIMIT {
            let error = Error::input(format!("{count} particles are more than the {} of one device", Self::LIMIT));
            return Err(error.fix("use more ranks"));
        }
        let masses = Property::new(device, cluster, "mass", masses, count)?;
        let softening = Property::new(device, cluster, "softening length", softening, count)?;
        let ([lightest, heaviest], largest_softening) = (masses.range, softening.range[1]);
        let [total_mass, mass_squares] = match masses.varies {
            true => cluster.sum(masses.values.read()?.iter().fold([0.0; 2], |sums, m| [sums[0] + m, sums[1] + m * m])),
            false => [total as f64 * heaviest, total as f64 * heaviest * heaviest],
        };
        let (device, cluster) = (device.clone(), cluster.clone());
        Ok(Self {
            device,
            cluster,
            positions,
            masses,
            softening,
            total,
            total_mass,
            mass_squares,
            lightest,
            largest_softening,
        })
    }

    /// The particles of a snapshot, whose softening lengths must be known.
    pub fn of(device: &Device, snapshot: &Snapshot) -> Result<Self> {
        Self::new(device, &snapshot.positions, &snapshot.masses, &snapshot.softening)
    }

    /// Replaces the softening lengths.
    pub(crate) fn soften(&mut self, device: &Device, softening: &[f64]) -> Result<()> {
        self.softening = Property::new(device, &self.cluster, "softening length", softening, self.len())?;
        self.largest_softening = self.softening.range[1];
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
        Ok(Column(self.masses.values.read()?))
    }

    /// The softening lengths.
    pub fn softening(&self) -> Result<Column<'_>> {
        Ok(Column(self.softening.values.read()?))
    }

    /// A copy of the particles with these indices.
    pub fn subset(&self, device: &Device, indices: &[u32]) -> Result<Self> {
        let (masses, softening) = (self.masses.pick(device, indices)?, self.softening.pick(device, indices)?);
        Self::around(device, &self.cluster, pick(device, &self.positions, 3, indices)?, &masses, &softening)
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
        let own = if self.device.is_cpu() {
            Span::of(&self.positions()?)
        } else {
            let axes = extremes::<3>(&self.device, &self.positions)?;
            let [low, high, sum] = [0, 1, 2].map(|which| axes.map(|axis| axis[which]));
            Span { low, high, sum }
        };
        let span = self.cluster.gather(own).into_iter().fold(Span::EMPTY, Span::join);
        if !span.sum.iter().all(|sum| sum.is_finite()) {
            return Err(Error::failure("a particle's position is no longer finite").fix("use a smaller time step"));
        }
        Ok(span)
    }

    pub(crate) fn softening_varies(&self) -> bool {
        self.softening.varies
    }

    pub(crate) fn arguments(&self) -> arguments::Bodies<Host<'_>> {
        let (masses, softening) = (self.masses.arguments(), self.softening.arguments());
        arguments::Bodies { count: self.len() as i64, positions: &self.positions, masses, softening }
    }
}

/// The smallest and the largest coordinates, and their sums.
#[derive(Clone, Copy, Serialize, Deserialize)]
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
