//! The launches of the right-hand side and of the constraints.

use device::{Buffer, Device, Host, Kernel, Result};
use relativity_cpu::CATALOGUE;
use relativity_kernels::equations::bssn::Equations;
use relativity_kernels::fields::{FIELD, FIELDS};
use relativity_kernels::grid::{
    self, BoundaryRates, Constraints, DERIVATIVE_SLOTS, Differentiate, Frame, NORMS, PITCH, Part, RATE_SLOTS,
    ROWS_PER_ITEM, RatesPart, StagedRates, TILE_ROWS, TileSums, Total,
};
use relativity_kernels::stencil::{Differences, Order};

use super::{Design, Tracks};
use crate::mesh::{Span, TileSet, Zone};

/// The tiles in one launch on a GPU, for the right-hand side and for the constraints. These bound its slabs.
const GPU_TILES: usize = 2048;
const GPU_STAGED_TILES: usize = 128;

/// One worker's slabs.
struct Slabs {
    derivatives: Buffer<f64>,
    rates: Buffer<f64>,
}

/// A level at a time.
#[derive(Clone, Copy)]
pub(super) struct Moment<'a> {
    pub design: &'a Design,
    pub tracks: &'a Tracks,
    pub level: usize,
    pub time: f64,
}

impl Moment<'_> {
    fn constants<'a>(&self) -> (Frame<Host<'a>>, Equations<Host<'a>>) {
        (self.design.frame(self.level), self.design.equations(self.level, self.time, self.tracks))
    }

    fn differences<'a>(&self) -> Differences<Host<'a>> {
        let Design { grid, scheme, .. } = self.design;
        Differences { inverse_spacing: 1.0 / grid.spacing_of(self.level), dissipation: scheme.dissipation }
    }
}

/// The spatial part of the equations.
pub(super) struct Operator {
    /// Whether derivatives pass through a slab, which is the schedule for CPUs.
    pub is_staged: bool,
    slabs: Vec<Slabs>,
    derivatives: Kernel<Differentiate>,
    staged_rates: Kernel<StagedRates>,
    parts: Vec<Kernel<RatesPart>>,
    boundary_rates: Kernel<BoundaryRates>,
    constraints: Kernel<Constraints>,
    tile_sums: Kernel<TileSums>,
}

fn differentiate(
    device: &Device,
    kernel: &Kernel<Differentiate>,
    moment: Moment,
    span: &Span,
    grid: &Buffer<f64>,
    with_first: usize,
    slab: &mut Buffer<f64>,
) -> Result<()> {
    let ([width, rows, tiles], differences) = (span.extent(), moment.differences());
    device.reserve(slab, tiles * DERIVATIVE_SLOTS * TILE_ROWS * PITCH)?;
    let arguments = Differentiate {
        tiles: span.tiles(),
        grid,
        differences,
        with_first: with_first as i64,
        derivatives: slab.writable(),
    };
    device.launch(kernel, [width, rows.div_ceil(ROWS_PER_ITEM), tiles * FIELDS], arguments)
}

/// A slab of rates that is large enough for `span`.
fn room<'a>(device: &Device, span: &Span, rates: &'a mut Buffer<f64>) -> Result<device::Writable<'a, f64>> {
    device.reserve(rates, span.len() * RATE_SLOTS * TILE_ROWS * PITCH)?;
    Ok(rates.writable())
}

/// The most tiles in a launch.
fn most_tiles(device: &Device, is_staged: bool) -> usize {
    match (device.is_cpu(), is_staged) {
        (true, _) => 1,
        (false, true) => GPU_STAGED_TILES,
        (false, false) => GPU_TILES,
    }
}

impl Operator {
    pub fn new(device: &Device, order: Order) -> Result<Self> {
        let slabs = |_| Ok(Slabs { derivatives: device.zeros(0)?, rates: device.zeros(0)? });
        Ok(Self {
            is_staged: device.is_cpu(),
            slabs: (0..device.workers()).map(slabs).collect::<Result<_>>()?,
            derivatives: Kernel::new(&CATALOGUE, grid::derivatives(order)),
            staged_rates: Kernel::new(&CATALOGUE, grid::staged_rates()),
            parts: Part::all(order).iter().map(|&part| Kernel::for_gpu(grid::rates_part(order, part))).collect(),
            boundary_rates: Kernel::new(&CATALOGUE, grid::boundary_rates()),
            constraints: Kernel::new(&CATALOGUE, grid::constraints()),
            tile_sums: Kernel::new(&CATALOGUE, grid::tile_sums()),
        })
    }

    /// Computes the rates of a zone's points, and hands each span's slab to `take` while it is still in cache.
    pub fn rates(
        &mut self,
        device: &Device,
        moment: Moment,
        zone: &Zone,
        grid: &Buffer<f64>,
        take: impl Fn(&Device, &Span, &Buffer<f64>) -> Result<()> + Sync,
    ) -> Result<()> {
        let most = most_tiles(device, self.is_staged);
        zone.interior.sweep(device, most, &mut self.slabs, |device, Slabs { derivatives, rates: slab }, span| {
            let rates = room(device, span, slab)?;
            if self.is_staged {
                differentiate(device, &self.derivatives, moment, span, grid, FIELD.a.0[0], derivatives)?;
                let (frame, equations) = moment.constants();
                let arguments =
                    StagedRates { tiles: span.tiles(), grid, derivatives: &*derivatives, frame, equations, rates };
                device.launch(&self.staged_rates, span.extent(), arguments)?;
            } else {
                for part in &self.parts {
                    let (differences, (frame, equations)) = (moment.differences(), moment.constants());
                    device.launch(
                        part,
                        span.extent(),
                        RatesPart { tiles: span.tiles(), grid, differences, frame, equations, rates },
                    )?;
                }
            }
            take(device, span, slab)
        })?;
        zone.boundary.sweep(device, most, &mut self.slabs, |device, Slabs { rates: slab, .. }, span| {
            let ((frame, equations), rates) = (moment.constants(), room(device, span, slab)?);
            let arguments = BoundaryRates { tiles: span.tiles(), grid, frame, gauge: equations.gauge, rates };
            device.launch(&self.boundary_rates, span.extent(), arguments)?;
            take(device, span, slab)
        })
    }

    /// The sums of the squared constraints over `tiles`, and the number of points in them.
    pub fn constraint_sums(
        &mut self,
        device: &Device,
        moment: Moment,
        tiles: &TileSet,
        grid: &Buffer<f64>,
    ) -> Result<[Total<f64>; NORMS]> {
        let mut by_tile = device.zeros(tiles.len() * NORMS * 2)?;
        let totals = by_tile.writable();
        tiles.sweep(
            device,
            most_tiles(device, true),
            &mut self.slabs,
            |device, Slabs { derivatives, rates }, span| {
                differentiate(device, &self.derivatives, moment, span, grid, FIELDS, derivatives)?;
                let arguments = Constraints {
                    tiles: span.tiles(),
                    grid,
                    derivatives: &*derivatives,
                    terms: room(device, span, rates)?,
                };
                device.launch(&self.constraints, span.extent(), arguments)?;
                device.launch(
                    &self.tile_sums,
                    [NORMS, span.len()],
                    TileSums { tiles: span.tiles(), terms: &*rates, totals },
                )
            },
        )?;
        let by_tile = by_tile.read()?;
        Ok(std::array::from_fn(|k| {
            by_tile.as_chunks::<2>().0.iter().skip(k).step_by(NORMS).flatten().copied().collect()
        }))
    }
}
