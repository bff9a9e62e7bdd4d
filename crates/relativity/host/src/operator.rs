//! The launches of the right-hand side and of the constraints.

use device::{Buffer, Device, Host, Kernel, Result};
use relativity_cpu::CATALOGUE;
use relativity_kernels::equations::gauge::Gauge;
use relativity_kernels::fields::{FIELD, FIELDS};
use relativity_kernels::grid::{
    self, BoundaryRates, Constraints, DERIVATIVE_SLOTS, Differentiate, GPU_SPLIT, NORMS, PITCH, RATE_SLOTS,
    ROWS_PER_ITEM, RatesPart, StagedRates, TILE_ROWS, TileSums,
};
use relativity_kernels::stencil::Differences;

use crate::mesh::{Grid, Layout, Span, TileSet};
use crate::scheme::{Scheme, Shift, Slicing};

/// The tiles in one launch on a GPU, for the right-hand side and for the constraints. These bound its slabs.
const GPU_TILES: usize = 4096;
const GPU_STAGED_TILES: usize = 128;

/// One worker's slabs.
pub(crate) struct Slabs {
    derivatives: Buffer<f64>,
    rates: Buffer<f64>,
}

/// The spatial part of the equations on this rank's patches.
pub(crate) struct Operator {
    scheme: Scheme,
    /// Whether derivatives pass through a slab, which is the schedule for CPUs.
    pub is_staged: bool,
    spacing: f64,
    /// The coordinates of point (0, 0, 0) from the grid's centre.
    origin: [f64; 3],
    interior: TileSet,
    boundary: TileSet,
    derivatives: Kernel<Differentiate>,
    staged_rates: Kernel<StagedRates>,
    parts: Vec<Kernel<RatesPart>>,
    boundary_rates: Kernel<BoundaryRates>,
    constraints: Kernel<Constraints>,
    tile_sums: Kernel<TileSums>,
}

impl Operator {
    pub fn new(device: &Device, grid: &Grid, layout: &Layout, scheme: Scheme) -> Result<Self> {
        let patches = || layout.patches().map(|(number, _)| (number, &grid.patches[number]));
        let shells = patches().flat_map(|(number, patch)| {
            grid.evolved(patch, layout.layers).without(patch.region).into_iter().map(move |side| (number, side))
        });
        Ok(Self {
            scheme,
            is_staged: device.is_cpu(),
            spacing: grid.spacing,
            origin: grid.points.map(|n| 0.5 * (1.0 - n as f64) * grid.spacing),
            interior: TileSet::new(device, layout, patches().map(|(number, patch)| (number, patch.region)))?,
            boundary: TileSet::new(device, layout, shells)?,
            derivatives: Kernel::new(&CATALOGUE, grid::derivatives(scheme.order.0)),
            staged_rates: Kernel::new(&CATALOGUE, grid::staged_rates()),
            parts: GPU_SPLIT.iter().map(|&part| Kernel::for_gpu(grid::rates_part(scheme.order.0, part))).collect(),
            boundary_rates: Kernel::new(&CATALOGUE, grid::boundary_rates()),
            constraints: Kernel::new(&CATALOGUE, grid::constraints()),
            tile_sums: Kernel::new(&CATALOGUE, grid::tile_sums()),
        })
    }

    /// The tiles in a launch that needs a slab of rates, and in one that needs a slab of derivatives too.
    fn spans(&self, device: &Device) -> [usize; 2] {
        let all = self.interior.len().max(self.boundary.len());
        if device.is_cpu() { [1, 1] } else { [GPU_TILES, GPU_STAGED_TILES].map(|most| all.clamp(1, most)) }
    }

    /// Slabs for every worker.
    pub fn slabs(&self, device: &Device) -> Result<Vec<Slabs>> {
        let ([tiles, staged], slot) = (self.spans(device), TILE_ROWS * PITCH);
        let slabs = |_| {
            Ok(Slabs {
                derivatives: device.zeros(staged * DERIVATIVE_SLOTS * slot)?,
                rates: device.zeros(tiles * RATE_SLOTS * slot)?,
            })
        };
        (0..device.workers()).map(slabs).collect()
    }

    fn differences<'a>(&self) -> Differences<Host<'a>> {
        Differences { inverse_spacing: 1.0 / self.spacing, dissipation: self.scheme.dissipation }
    }

    fn gauge<'a>(&self) -> Gauge<Host<'a>> {
        let (one_plus_log, harmonic) = match self.scheme.slicing {
            Slicing::OnePlusLog => (2.0, 0.0),
            Slicing::Harmonic => (0.0, 1.0),
        };
        let drive = if self.scheme.shift == Shift::GammaDriver { 0.75 } else { 0.0 };
        Gauge { one_plus_log, harmonic, drive, damping: self.scheme.eta }
    }

    fn differentiate(
        &self,
        device: &Device,
        span: &Span,
        grid: &Buffer<f64>,
        with_first: usize,
        slab: &mut Buffer<f64>,
    ) -> Result<()> {
        let ([width, rows, tiles], differences) = (span.extent(), self.differences());
        let arguments = Differentiate {
            tiles: span.tiles(),
            grid,
            differences,
            with_first: with_first as i64,
            derivatives: slab.writable(),
        };
        device.launch(&self.derivatives, [width, rows.div_ceil(ROWS_PER_ITEM), tiles * FIELDS], arguments)
    }

    /// Computes the rates of all evolved points, and hands each span's slab to `take` while it is still in cache.
    pub fn rates(
        &self,
        device: &Device,
        slabs: &mut [Slabs],
        grid: &Buffer<f64>,
        take: impl Fn(&Device, &Span, &Buffer<f64>) -> Result<()> + Sync,
    ) -> Result<()> {
        let most = self.spans(device)[usize::from(self.is_staged)];
        self.interior.sweep(device, most, slabs, |device, Slabs { derivatives, rates }, span| {
            if self.is_staged {
                self.differentiate(device, span, grid, FIELD.a.0[0], derivatives)?;
                let arguments = StagedRates {
                    tiles: span.tiles(),
                    grid,
                    derivatives: &*derivatives,
                    gauge: self.gauge(),
                    rates: rates.writable(),
                };
                device.launch(&self.staged_rates, span.extent(), arguments)?;
            } else {
                for part in &self.parts {
                    let (differences, gauge) = (self.differences(), self.gauge());
                    device.launch(
                        part,
                        span.extent(),
                        RatesPart { tiles: span.tiles(), grid, differences, gauge, rates: rates.writable() },
                    )?;
                }
            }
            take(device, span, rates)
        })?;
        self.boundary.sweep(device, most, slabs, |device, Slabs { rates, .. }, span| {
            let Self { origin, spacing, .. } = *self;
            let arguments = BoundaryRates {
                tiles: span.tiles(),
                grid,
                origin,
                spacing,
                gauge: self.gauge(),
                rates: rates.writable(),
            };
            device.launch(&self.boundary_rates, span.extent(), arguments)?;
            take(device, span, rates)
        })
    }

    /// The sums of the squared constraints over this rank's interior points, and the number of points in them.
    pub fn constraint_sums(&self, device: &Device, slabs: &mut [Slabs], grid: &Buffer<f64>) -> Result<[f64; NORMS]> {
        let mut by_tile = device.zeros(self.interior.len() * NORMS)?;
        let totals = by_tile.writable();
        self.interior.sweep(device, self.spans(device)[1], slabs, |device, Slabs { derivatives, rates }, span| {
            self.differentiate(device, span, grid, FIELD.driver[0], derivatives)?;
            let arguments =
                Constraints { tiles: span.tiles(), grid, derivatives: &*derivatives, terms: rates.writable() };
            device.launch(&self.constraints, span.extent(), arguments)?;
            device.launch(&self.tile_sums, span.len(), TileSums { tiles: span.tiles(), terms: &*rates, totals })
        })?;
        by_tile.sum_records()
    }
}
