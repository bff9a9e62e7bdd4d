//! What a unit of each kind of work takes on a device, from timing every task of a few steps on two small levels.

use std::time::Instant;

use cluster::Cluster;
use device::Device;
use job::Result;
use serde::{Deserialize, Serialize};

use super::load::{Kind, Load};
use crate::evolution::tasks::{Task, Work};
use crate::evolution::{Design, Evolution, Tracks};
use crate::initial::{Lapse, Punctures};
use crate::measure::Spheres;
use crate::mesh::{Boundary, Grid, Refinement, Rung, Team};

/// How carefully costs are measured.
#[derive(Clone, Copy)]
pub(crate) struct Care {
    /// The most points along a side of a level on a CPU.
    side: usize,
    /// The seconds for which steps are timed, if one takes less.
    seconds: f64,
}

impl Care {
    /// For a forecast. The levels do not fit a cache.
    pub const FULL: Self = Self { side: 64, seconds: 0.5 };
    /// For comparing devices and schemes at the start of a run.
    pub const BRIEF: Self = Self { side: 32, seconds: 0.1 };
}

/// Seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Costs {
    /// For a unit of each [`Kind`].
    units: [f64; 4],
    /// For a point of the grid: to set it up, and to measure the constraints there.
    pub start: f64,
    pub constraints: f64,
    /// To measure on a sphere.
    pub sphere: f64,
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let begun = Instant::now();
    Ok((work()?, begun.elapsed().as_secs_f64()))
}

impl Costs {
    /// The costs for the scheme of `design`, on patches about as large as those of `ranks`.
    pub fn measure(
        device: &Device,
        design: &Design,
        tracks: &Tracks,
        ranks: usize,
        l_max: usize,
        care: Care,
    ) -> Result<Self> {
        let steps: f64 = (0..design.demand(tracks).levels).map(|level| design.step_of(level).recip()).sum();
        let usual = (design.demand(tracks).updates / steps / ranks as f64).cbrt() as usize;
        let side = usual.clamp(16, if device.is_card() { 128 } else { care.side }).next_multiple_of(8);
        let around = side.max(side / 2 + 2 * design.scheme.halo().nesting() as usize);
        let refinement = Refinement(vec![Rung { fixed: [0.25 * side as f64; 3], ..Rung::default() }]);
        let trial =
            Design { refinement, ..Design::uniform(Grid::new([around; 3], 1.0, Boundary::Periodic), design.scheme) };
        let hierarchy = trial.hierarchy(&Tracks::default());
        let loads = Load::all(&trial, &hierarchy, &[Team::single(), Team::single()]);
        let (flat, points) = (Punctures::new(&[])?, hierarchy.iter().map(|boxes| boxes.len() as f64).sum::<f64>());
        let data = |x| flat.at(x, Lapse::Collapsed);
        let (mut evolution, start) =
            timed(|| Evolution::new(device, &Cluster::single(), trial, Tracks::default(), data))?;

        // The first step also finds its memory and compiles its kernels.
        let ((), first) = timed(|| evolution.step())?;
        let (begun, mut seconds, mut units) = (Instant::now(), [0.0; 4], [0.0; 4]);
        while begun.elapsed().as_secs_f64() < care.seconds || evolution.coarsest_in_step() > 0 {
            for (task, time) in evolution.advance_timed()? {
                let Task::On(level, work) = task else { continue };
                let mut charge = |kind: Kind, amount: f64| {
                    if amount > 0.0 {
                        seconds[kind as usize] += time.as_secs_f64();
                        units[kind as usize] += amount;
                    }
                };
                match work {
                    Work::HandDown(_) => charge(Kind::Interpolate, loads[1].prolongation[0].units[0]),
                    Work::Restrict => charge(Kind::Interpolate, loads[1].restriction[0].units[0]),
                    Work::TakeGhosts(_) => {
                        charge(Kind::Copy, loads[level].exchange.iter().flat_map(|all| all.units).sum())
                    }
                    _ => loads[level].alone(work, |_, kind, amount| charge(kind, amount)),
                }
            }
        }
        let usual = begun.elapsed().as_secs_f64() / (evolution.steps() - 1) as f64;
        let start = start + if device.is_cpu() { (first - usual).max(0.0) } else { 0.0 };
        let spheres = Spheres::new(l_max);
        let mut measure =
            || Ok::<_, job::Error>([timed(|| evolution.constraints())?.1, timed(|| spheres.read(&evolution, 1.0))?.1]);
        let [constraints, sphere] = measure().and_then(|_| measure())?;
        let units = std::array::from_fn(|kind| seconds[kind] / units[kind]);
        Ok(Self { units, start: start / points, constraints: constraints / points, sphere })
    }

    pub(super) fn of(&self, kind: Kind) -> f64 {
        self.units[kind as usize]
    }

    /// The points that go through one stage in a second.
    pub fn speed(&self) -> f64 {
        self.of(Kind::Evolve).recip()
    }
}
