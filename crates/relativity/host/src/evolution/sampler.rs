//! The variables and their derivatives at any point. A stencil takes evolved points only, from the finest level that
//! has them all, so a result depends neither on the patches nor on the ghost points at a level's edge.

use std::array::from_fn;

use cluster::Rank;
use device::{Buffer, Device, Kernel};
use job::Result;
use relativity_cpu::CATALOGUE;
use relativity_kernels::fields::{FIELDS, parities};
use relativity_kernels::grid::{self, JET, Probe, Sample};
use relativity_kernels::stencil::{Order, lagrange};

use super::{Evolution, record};
use crate::Fields;
use crate::mesh::{Boundary, Region};

pub(super) struct Sampler {
    sample: Kernel<Sample>,
    /// The signs of the variables behind each combination of mirrors.
    parities: Buffer<f64>,
}

impl Sampler {
    pub fn new(device: &Device, order: Order) -> Result<Self> {
        let signs = |mirrors: usize| record(&parities(from_fn(|i| if mirrors >> i & 1 == 1 { -1.0 } else { 1.0 })));
        let parities = device.upload(&(0..8).flat_map(signs).collect::<Vec<_>>())?;
        Ok(Self { sample: Kernel::new(&CATALOGUE, grid::sample(order)), parities })
    }
}

/// Where a point's stencil is.
struct Place {
    level: usize,
    patch: usize,
    /// The grid point just below it.
    below: [i64; 3],
    /// How far above that it is, in cells.
    fraction: [f64; 3],
    /// Whether it is behind each mirror.
    is_behind: [bool; 3],
}

/// The variables and their derivatives at those of some points that are on this rank.
pub(super) struct Jets {
    own: Buffer<f64>,
    /// The rank of every point.
    pub owners: Vec<Rank>,
}

impl Jets {
    /// The variables at this rank's points.
    pub fn values(&self) -> Result<Vec<[f64; FIELDS]>> {
        Ok(self.own.read()?.chunks(JET).map(|jet| from_fn(|field| jet[field])).collect())
    }
}

impl Evolution {
    fn locate(&self, x: [f64; 3], coarsest: usize) -> Option<Place> {
        let (grid, reach) = (&self.design.grid, self.design.scheme.order.0.reach());
        let is_behind: [bool; 3] = from_fn(|i| grid.mirrors[i] && x[i] < 0.0);
        let x = from_fn(|i| if is_behind[i] { -x[i] } else { x[i] });
        if !(0..3).all(|i| (0.0..=grid.points[i] as f64).contains(&grid.cells_to(0, x)[i])) {
            return None;
        }
        (coarsest..self.levels.len()).rev().find_map(|level| {
            let (shape, index) = (&self.levels[level].shape, grid.cells_to(level, x).map(|cells| cells - 0.5));
            let below = index.map(|index| index.floor() as i64);
            let stencil = Region { start: below.map(|n| n + 1 - reach), end: below.map(|n| n + 1 + reach) };
            let wraps = level == 0 && grid.boundary == Boundary::Periodic;
            let patch = shape.patches.iter().position(|patch| patch.region.contains(below.map(|n| n.max(0))))?;
            let fraction = from_fn(|i| index[i] - below[i] as f64);
            (wraps || shape.boxes.covers(stencil.intersection(grid.world()))).then_some(Place {
                level,
                patch,
                below,
                fraction,
                is_behind,
            })
        })
    }

    /// The finest level, from `coarsest` on, that can be interpolated to `x`.
    pub fn level_at(&self, x: [f64; 3], coarsest: usize) -> Option<usize> {
        self.locate(x, coarsest).map(|place| place.level)
    }

    /// The jets at `points`, unless one of them lies outside the levels that are at the present time.
    pub(super) fn jets(&self, points: &[[f64; 3]]) -> Result<Option<Jets>> {
        let (device, reach, coarsest) =
            (&self.post.device, self.design.scheme.order.0.reach(), self.coarsest_in_step());
        let Some(places) = points.iter().map(|&x| self.locate(x, coarsest)).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let owner = |place: &Place| self.levels[place.level].shape.patches[place.patch].owner;
        let own: Vec<_> = places.iter().filter(|place| owner(place) == self.crew.cluster.rank()).collect();
        let mut jets = device.zeros(own.len() * JET)?;
        for (number, level) in self.levels.iter().enumerate() {
            let (mut table, mut weights, stencil) = (vec![], vec![], 1 - reach..=reach);
            for (jet, place) in (0..).zip(&own).filter(|(_, place)| place.level == number) {
                let start = level.layout.offset(place.patch, place.below.map(|n| n + 1 - reach));
                table.extend([start as i64, jet, (0..3).map(|i| i64::from(place.is_behind[i]) << i).sum()]);
                for axis in 0..3 {
                    let unit = (if place.is_behind[axis] { -1.0 } else { 1.0 }) / self.design.grid.spacing_of(number);
                    for k in stencil.clone() {
                        let [value, first, second] = lagrange(stencil.clone(), k, place.fraction[axis]);
                        weights.extend([value, first * unit, second * unit * unit]);
                    }
                }
            }
            if !table.is_empty() {
                let (points, weights) = (&device.upload(&table)?, &device.upload(&weights)?);
                let (strides, parities) = (level.layout.strides.map(|stride| stride as i64), &self.sampler.parities);
                let arguments =
                    Sample { grid: &level.variables, strides, points, weights, parities, jets: jets.writable() };
                device.launch(&self.sampler.sample, [FIELDS, table.len() / 3], arguments)?;
            }
        }
        Ok(Some(Jets { own: jets, owners: places.iter().map(owner).collect() }))
    }

    /// What each point's rank has found there.
    fn collect<const N: usize>(&self, jets: &Jets, own: &[[f64; N]]) -> Vec<[f64; N]> {
        let mut found: Vec<_> = self.crew.cluster.gather_lists(own).into_iter().map(Vec::into_iter).collect();
        jets.owners.iter().map(|owner| found[owner.0].next().expect("each rank has done its points")).collect()
    }

    /// The variables at `points`, unless one of them lies outside the levels that are at the present time.
    pub fn values(&self, points: &[[f64; 3]]) -> Result<Option<Vec<Fields<f64>>>> {
        let Some(jets) = self.jets(points)? else { return Ok(None) };
        Ok(Some(self.collect(&jets, &jets.values()?).iter().map(|all| Fields::from_fn(|field| all[field])).collect()))
    }

    /// The `N` numbers that `kernel` measures at each of `points`, from its jet and what is `given` there.
    pub(crate) fn probe<const N: usize>(
        &self,
        kernel: &Kernel<Probe>,
        points: &[[f64; 3]],
        given: &[f64],
    ) -> Result<Option<Vec<[f64; N]>>> {
        let (device, Some(jets)) = (&self.post.device, self.jets(points)?) else { return Ok(None) };
        let each = given.chunks(given.len() / points.len()).zip(&jets.owners);
        let given: Vec<_> = each.filter(|(_, owner)| **owner == self.crew.cluster.rank()).map(|(own, _)| own).collect();
        let mut results = device.zeros(given.len() * N)?;
        let arguments = Probe { jets: &jets.own, given: &device.upload(&given.concat())?, results: results.writable() };
        device.launch(kernel, given.len(), arguments)?;
        Ok(Some(self.collect(&jets, results.read()?.as_chunks().0)))
    }
}
