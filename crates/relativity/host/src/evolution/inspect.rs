//! The variables point by point, and the norms of the constraints.

use device::Buffer;
use job::Result;
use relativity_kernels::grid::{NORMS, Total, Update};
use serde::{Deserialize, Serialize};

use super::Evolution;
use super::operator::Moment;
use crate::Fields;
use crate::mesh::{Boxes, Region, TileSet};

/// Root mean squares of the constraints, over points inside the boundary where W ≥ ¼.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Norms {
    /// Of H.
    pub hamiltonian: f64,
    /// Of each component of Mᵢ.
    pub momentum: [f64; 3],
    /// Of each component of Γ̃ⁱ − γ̃ʲᵏΓ̃ⁱⱼₖ.
    pub connection: [f64; 3],
    /// The coordinate volume of those points.
    pub volume: f64,
}

impl Evolution {
    /// Calls `visit(index, variables)` for each of a level's `points` that this rank evolves, patch by patch.
    pub fn for_each_point(&self, level: usize, points: &Boxes, visit: impl FnMut([i64; 3], Fields<f64>)) -> Result<()> {
        self.visit(level, &self.levels[level].variables, points, visit)
    }

    /// The same for the time derivatives of the variables on level 0.
    pub fn for_each_rate(&mut self, points: &Boxes, visit: impl FnMut([i64; 3], Fields<f64>)) -> Result<()> {
        let (time, level, device) = (self.time(), &self.levels[0], &self.post.device);
        let zeros = || device.zeros(level.variables.len());
        let (mut result, mut unused, base) = (zeros()?, zeros()?, &zeros()?);
        let (sum, next, failures) = (result.writable(), unused.writable(), self.failures.writable());
        let moment = Moment { design: &self.design, tracks: &self.tracks, level: 0, time };
        for zone in &level.stages[0] {
            self.operator.rates(device, moment, zone, &level.variables, |device, span, rates| {
                // A running sum that starts from zero with the weight 1 is the rate itself.
                let arguments = Update {
                    tiles: span.tiles(),
                    rates,
                    base,
                    step: 0.0,
                    next,
                    weight: 1.0,
                    restart: 1,
                    sum,
                    failures,
                };
                device.launch(&self.update, span.extent(), arguments)
            })?;
        }
        self.visit(0, &result, points, visit)
    }

    fn visit(
        &self,
        level: usize,
        buffer: &Buffer<f64>,
        points: &Boxes,
        mut visit: impl FnMut([i64; 3], Fields<f64>),
    ) -> Result<()> {
        Ok(self.levels[level].read(&self.post, buffer, points, |region, records| {
            region
                .indices()
                .zip(records)
                .for_each(|(index, record)| visit(index, Fields::from_fn(|field| record[field])));
        })?)
    }

    /// Computes the right-hand side of level 0 and discards it, for timing.
    pub(crate) fn evaluate_rates(&mut self) -> Result<()> {
        let (moment, level) =
            (Moment { design: &self.design, tracks: &self.tracks, level: 0, time: 0.0 }, &self.levels[0]);
        let mut evaluate =
            |zone| self.operator.rates(&self.post.device, moment, zone, &level.variables, |_, _, _| Ok(()));
        Ok(level.stages[0].iter().try_for_each(&mut evaluate)?)
    }

    /// The sums of all ranks' totals, which do not depend on how the terms were shared.
    pub(crate) fn over_ranks<const N: usize>(&self, own: [Total<f64>; N]) -> [f64; N] {
        let all = self.crew.cluster.gather_lists(&own.map(|total| total.0));
        std::array::from_fn(|k| all.iter().flat_map(|totals| totals[k]).collect::<Total<f64>>().value())
    }

    /// The norms on each level, over the points for which it is the finest level whose stencils reach no edge.
    pub fn constraints(&mut self) -> Result<Vec<Norms>> {
        let (grid, reach, time) = (&self.design.grid, self.design.scheme.order.0.reach(), self.time());
        let mut inner = self.boxes();
        // An even number of layers leaves whole coarse cells.
        inner[1..].iter_mut().for_each(|boxes| *boxes = boxes.eroded((reach + 1) & !1, grid.world()));
        let mut norms = vec![];
        for (number, level) in self.levels.iter().enumerate() {
            let covered = inner.get(number + 1).map(|finer| finer.map(Region::coarsened)).unwrap_or_default();
            let tiles = TileSet::new(
                &self.post.device,
                &level.layout,
                level.share(&self.post, &inner[number].without(&covered)),
            )?;
            let moment = Moment { design: &self.design, tracks: &self.tracks, level: number, time };
            let own = self.operator.constraint_sums(&self.post.device, moment, &tiles, &level.variables)?;
            let [sums @ .., points] = self.over_ranks::<NORMS>(own);
            let [hamiltonian, mx, my, mz, gx, gy, gz] = sums.map(|sum| (sum / points.max(1.0)).sqrt());
            let images: f64 = grid.mirrors.map(|is_mirrored| if is_mirrored { 2.0 } else { 1.0 }).iter().product();
            let volume = images * points * grid.spacing_of(number).powi(3);
            norms.push(Norms { hamiltonian, momentum: [mx, my, mz], connection: [gx, gy, gz], volume });
        }
        Ok(norms)
    }
}
