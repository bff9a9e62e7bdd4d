//! RK4 steps, constraint norms and the state of an evolution.

use cluster::Cluster;
use device::{Buffer, Device, Kernel};
use job::{Error, Result};
use rayon::prelude::*;
use relativity_cpu::CATALOGUE;
use relativity_kernels::grid::{self, FromAdm, Update};
use serde::{Deserialize, Serialize};

use crate::initial::Adm;
use crate::mesh::{Exchange, Grid, Layout, Region, TileSet};
use crate::operator::{Operator, Slabs};
use crate::scheme::Scheme;
use crate::{FIELDS, Fields};

/// All that an evolution needs to go on bit for bit. It does not depend on how a device lays the grid out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The grid.
    pub grid: Grid,
    /// The gauge and the discretisation.
    pub scheme: Scheme,
    /// The time.
    pub time: f64,
    /// The steps taken.
    pub steps: u64,
    /// For each patch of this rank, the variables at every point that it evolves, with x running fastest.
    pub patches: Vec<Vec<[f64; crate::FIELDS]>>,
}

impl job::state::State for State {
    const KIND: &'static str = "relativity";
    const FORMAT: u32 = 1;
}

/// Root mean squares of the constraints, over the points inside the boundary where W ≥ ¼.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Norms {
    /// Of H.
    pub hamiltonian: f64,
    /// Of the length of Mᵢ.
    pub momentum: f64,
    /// Of the length of Γ̃ⁱ − γ̃ʲᵏΓ̃ⁱⱼₖ.
    pub connection: f64,
}

/// Spacetime in motion on a device.
pub struct Evolution {
    device: Device,
    cluster: Cluster,
    grid: Grid,
    scheme: Scheme,
    time: f64,
    steps: u64,
    layout: Layout,
    exchange: Exchange,
    operator: Operator,
    slabs: Vec<Slabs>,
    update: Kernel<Update>,
    /// The variables, with their ghost points filled.
    variables: Buffer<f64>,
    /// RK4's running sum, and the two buffers that its stages take in turn.
    work: [Buffer<f64>; 3],
}

impl Evolution {
    fn empty(device: &Device, cluster: &Cluster, grid: Grid, scheme: Scheme) -> Result<Self> {
        let layout = Layout::new(&grid, scheme.order.0.reach(), cluster.rank());
        let variables = device.zeros(layout.len())?;
        let work = [device.zeros(layout.len())?, device.zeros(layout.len())?, device.zeros(layout.len())?];
        let operator = Operator::new(device, &grid, &layout, scheme)?;
        Ok(Self {
            device: device.clone(),
            cluster: cluster.clone(),
            exchange: Exchange::new(device, &grid, &layout, cluster.rank())?,
            slabs: operator.slabs(device)?,
            update: Kernel::new(&CATALOGUE, grid::update()),
            time: 0.0,
            steps: 0,
            grid,
            scheme,
            layout,
            operator,
            variables,
            work,
        })
    }

    /// Starts at time 0 from the slice `data(position)`.
    pub fn new(
        device: &Device,
        cluster: &Cluster,
        grid: Grid,
        scheme: Scheme,
        data: impl Fn([f64; 3]) -> Adm + Sync,
    ) -> Result<Self> {
        let mut evolution = Self::empty(device, cluster, grid.clone(), scheme)?;
        evolution.set(|_, _, index| {
            let Adm { metric, curvature, lapse, shift, connection } = data(grid.position(index));
            Fields { metric, a: curvature, lapse, shift, connection, ..Fields::from_fn(|_| 0.0) }.to_array()
        })?;
        let tiles = TileSet::new(device, &evolution.layout, evolution.evolved())?;
        let arguments = FromAdm { tiles: tiles.whole().tiles(), grid: evolution.variables.writable() };
        device.launch(&Kernel::new(&CATALOGUE, grid::from_adm()), tiles.whole().extent(), arguments)?;
        evolution.exchange.fill(device, cluster, &mut evolution.variables)?;
        Ok(evolution)
    }

    /// Goes on from a saved state.
    pub fn restore(device: &Device, cluster: &Cluster, state: State) -> Result<Self> {
        let State { grid, scheme, time, steps, patches } = state;
        let mut evolution = Self { time, steps, ..Self::empty(device, cluster, grid, scheme)? };
        if !evolution.evolved().iter().map(|(_, region)| region.len()).eq(patches.iter().map(Vec::len)) {
            return Err(Error::input("the saved variables do not fit the saved grid"));
        }
        evolution.set(|patch, n, _| patches[patch][n])?;
        evolution.exchange.fill(device, cluster, &mut evolution.variables)?;
        Ok(evolution)
    }

    /// This rank's patches, with the points that each evolves.
    fn evolved(&self) -> Vec<(usize, Region)> {
        self.layout.patches().map(|(n, _)| (n, self.grid.evolved(&self.grid.patches[n], self.layout.layers))).collect()
    }

    /// Sets every evolved point to `value(which of this rank's patches, which of its points, index)`.
    fn set(&mut self, value: impl Fn(usize, usize, [i64; 3]) -> [f64; FIELDS] + Sync) -> Result<()> {
        let (evolved, layout) = (self.evolved(), &self.layout);
        Ok(self.variables.fill(layout.len(), |variables| {
            for (nth, (patch, region)) in evolved.into_iter().enumerate() {
                for (below, z) in (region.start[2]..region.end[2]).enumerate() {
                    let (mut plane, mut values) = (region, vec![]);
                    (plane.start[2], plane.end[2]) = (z, z + 1);
                    let indices: Vec<[i64; 3]> = plane.indices().collect();
                    indices
                        .par_iter()
                        .enumerate()
                        .map(|(n, &index)| value(nth, below * plane.len() + n, index))
                        .collect_into_vec(&mut values);
                    for (field, variable) in variables.chunks_mut(layout.strides[2]).enumerate() {
                        indices
                            .iter()
                            .zip(&values)
                            .for_each(|(&index, point)| variable[layout.offset(patch, index)] = point[field]);
                    }
                }
            }
        })?)
    }

    /// Calls `visit(index, variables)` for each point of `region` that this rank evolves, patch by patch.
    pub fn for_each_point(&self, region: Region, visit: impl FnMut([i64; 3], Fields<f64>)) -> Result<()> {
        self.visit(&self.variables, region, visit)
    }

    /// The same for the time derivatives of the variables.
    pub fn for_each_rate(&mut self, region: Region, visit: impl FnMut([i64; 3], Fields<f64>)) -> Result<()> {
        let Self { device, operator, slabs, update, variables, work: [sum, first, _], .. } = self;
        // A running sum that starts from zero with the weight 1 is the rate itself.
        let (zeros, mut tally) = (device.zeros(variables.len())?, device.zeros(1)?);
        let (next, sum, failures) = (first.writable(), sum.writable(), tally.writable());
        operator.rates(device, slabs, variables, |device, span, rates| {
            let arguments = Update {
                tiles: span.tiles(),
                rates,
                base: &zeros,
                step: 0.0,
                next,
                weight: 1.0,
                restart: 1,
                sum,
                failures,
            };
            device.launch(update, span.extent(), arguments)
        })?;
        self.visit(&self.work[0], region, visit)
    }

    fn visit(&self, buffer: &Buffer<f64>, region: Region, mut visit: impl FnMut([i64; 3], Fields<f64>)) -> Result<()> {
        let variables = buffer.read()?;
        for (patch, evolved) in self.evolved() {
            for index in evolved.intersection(region).indices() {
                let offset = self.layout.offset(patch, index);
                visit(index, Fields::from_fn(|field| variables[field * self.layout.strides[2] + offset]));
            }
        }
        Ok(())
    }

    /// A copy of the whole state.
    pub fn state(&self) -> Result<State> {
        let mut patches = vec![];
        for (_, region) in self.evolved() {
            let mut points = Vec::with_capacity(region.len());
            self.for_each_point(region, |_, fields| points.push(fields.to_array()))?;
            patches.push(points);
        }
        Ok(State { grid: self.grid.clone(), scheme: self.scheme, time: self.time, steps: self.steps, patches })
    }

    /// The grid.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The present time.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The steps taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Takes one RK4 step to the time `next_time`. It is an error if a variable ceases to be finite.
    pub fn step_to(&mut self, next_time: f64) -> Result<()> {
        let dt = next_time - self.time;
        let Self { device, cluster, exchange, operator, slabs, update, variables, work: [sum, first, second], .. } =
            self;
        let mut tally = device.zeros(1)?;
        let failures = tally.writable();
        let mut stage = |from: &Buffer<f64>,
                         base: &Buffer<f64>,
                         step: f64,
                         next: &mut Buffer<f64>,
                         sum: &mut Buffer<f64>,
                         weight: f64| {
            let (restart, written, sum) = (std::ptr::eq(from, base).into(), next.writable(), sum.writable());
            operator.rates(device, slabs, from, |device, span, rates| {
                let arguments =
                    Update { tiles: span.tiles(), rates, base, step, next: written, weight, restart, sum, failures };
                device.launch(update, span.extent(), arguments)
            })?;
            exchange.fill(device, cluster, next)
        };
        stage(variables, variables, dt / 2.0, first, sum, dt / 6.0)?;
        stage(first, variables, dt / 2.0, second, sum, dt / 3.0)?;
        stage(second, variables, dt, first, sum, dt / 3.0)?;
        stage(first, sum, dt / 6.0, variables, second, 0.0)?;
        (self.time, self.steps) = (next_time, self.steps + 1);
        if self.cluster.sum([f64::from(tally.read()?[0])]) == [0.0] { Ok(()) } else { Err(self.breakdown()?) }
    }

    /// Says where the variables are no longer finite.
    fn breakdown(&self) -> Result<Error> {
        let (mut count, mut sum) = (0.0, [0.0; 3]);
        self.for_each_point(self.grid.interior().grown(self.layout.layers), |index, fields| {
            if !fields.to_array().iter().all(|value| value.is_finite()) {
                count += 1.0;
                (0..3).for_each(|i| sum[i] += self.grid.position(index)[i]);
            }
        })?;
        let [x, y, z] = sum.map(|sum| sum / count);
        Ok(Error::failure(format!(
            "at t = {:.6}, the variables are not finite at {count} points around ({x:.3}, {y:.3}, {z:.3})",
            self.time
        ))
        .fix("use a finer grid, a smaller Courant factor or more dissipation"))
    }

    /// Takes the CPU's schedule on any device, for checking.
    pub(crate) fn stage_derivatives(&mut self) {
        self.operator.is_staged = true;
    }

    /// Computes the right-hand side and discards it, for timing.
    pub(crate) fn evaluate_rates(&mut self) -> Result<()> {
        Ok(self.operator.rates(&self.device, &mut self.slabs, &self.variables, |_, _, _| Ok(()))?)
    }

    /// The norms of the constraints.
    pub fn constraints(&mut self) -> Result<Norms> {
        let [sums @ .., points] =
            self.cluster.sum(self.operator.constraint_sums(&self.device, &mut self.slabs, &self.variables)?);
        let [hamiltonian, momentum, connection] = sums.map(|sum| (sum / points.max(1.0)).sqrt());
        Ok(Norms { hamiltonian, momentum, connection })
    }
}
