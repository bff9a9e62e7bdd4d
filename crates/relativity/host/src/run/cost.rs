//! What a run will take, and which scheme its ranks should use.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::time::Instant;

use job::{Needs, Result};
use serde::Serialize;

use super::Run;
use crate::FIELDS;
use crate::evolution::{Crew, Sharing, Tracks};
use crate::initial::Binary;
use crate::prediction::{Care, Costs, Machine, Network, Pace};
use crate::setup::{Plan, forecast};

/// Finding a horizon again takes about as long as measuring on this many spheres.
const SPHERES_PER_HORIZON: f64 = 5.0;

/// The separation, in masses, whose period is taken for that of the last orbits. It is near the last stable one.
const LAST_ORBITS: f64 = 5.0;

/// The cost of a stretch of time.
#[derive(Serialize)]
pub(super) struct Cost {
    duration: f64,
    updates: f64,
    seconds: f64,
}

/// The cost of the whole run under one scheme.
#[derive(Clone, Copy, Serialize)]
struct Prediction {
    seconds: f64,
    idle_share: f64,
}

#[derive(Serialize)]
pub(super) struct Forecast {
    levels: usize,
    points: f64,
    #[serde(flatten)]
    whole: Cost,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_two_orbits: Option<Cost>,
    /// The scheme that the run would use.
    scheme: Sharing,
    /// The most bytes that one rank would hold under it.
    rank_memory: f64,
    schemes: BTreeMap<Sharing, Prediction>,
    network: Network,
}

impl Run {
    /// About how many updates the run takes.
    pub(super) fn updates(&self) -> f64 {
        let Plan { spacetime, design, tracks, duration, .. } = &self.plan;
        spacetime
            .holes()
            .map_or(design.demand(tracks).updates * duration, |holes| forecast::updates(design, holes, *duration))
    }

    pub(super) fn room(&self) -> Needs {
        let (Plan { design, tracks, duration, radii, .. }, output) = (&self.plan, &self.settings.output);
        let (demand, steps) = (design.demand(tracks), duration / design.step + 1.0);
        // A checkpoint passes through memory, and stands on the disk beside the one before.
        let state = 8.0 * FIELDS as f64 * demand.points;
        let modes = steps * (radii.len() * (self.l_max() + 1).pow(2)) as f64;
        let pictures = |interval: Option<job::number::Positive>| {
            interval.map_or(0.0, |interval| steps.min(duration / interval.get() + 2.0))
        };
        let slice = 24.0 * demand.levels as f64 * (2.0 * demand.points / demand.levels as f64).powf(2.0 / 3.0);
        Needs {
            memory: demand.bytes + state + 64.0 * modes,
            disk: 2.0 * state
                + 110.0 * modes
                + pictures(output.slices) * slice
                + pictures(output.volumes) * 0.5 * state,
        }
    }

    /// The ranks of this run, or another number that are like the root.
    fn machine(&self, ranks: usize, care: Care) -> Result<Machine> {
        let (Plan { design, tracks, .. }, parallel, device) = (&self.plan, &self.settings.parallel, &self.device);
        let own = Costs::measure(device, design, tracks, ranks, self.l_max(), care)?;
        let kind = (device.description(), device.is_cpu().then(|| device.name()), device.workers());
        let all = self.cluster.gather((kind, own));
        // Ranks of one kind count as equals, whatever the noise in their timings.
        let like = |rank: usize| {
            let kind = &all[if ranks == all.len() { rank } else { 0 }].0;
            let mut costs: Vec<Costs> =
                all.iter().filter(|(other, _)| other == kind).map(|&(_, costs)| costs).collect();
            costs.sort_by(|a, b| a.speed().total_cmp(&b.speed()));
            costs[costs.len() / 2]
        };
        Ok(Machine {
            costs: (0..ranks).map(like).collect(),
            network: Network { latency: parallel.latency.get(), bandwidth: parallel.bandwidth.get() },
        })
    }

    /// The steps and the measurements of a stretch of time, while the holes stay as they are.
    fn stretch(&self, machine: &Machine, sharing: Sharing, tracks: &Tracks, duration: f64) -> [f64; 2] {
        let (Plan { design, radii, .. }, output, costs) = (&self.plan, &self.settings.output, machine.costs[0]);
        let Pace { seconds, idle_share } = machine.pace(design, tracks, sharing);
        let horizons =
            if output.horizons == Some(true) { tracks.lightest().iter().flatten().count().max(1) } else { 0 };
        let constraints = costs.constraints * design.demand(tracks).points / machine.costs.len() as f64;
        let measuring = costs.sphere * (radii.len() as f64 + SPHERES_PER_HORIZON * horizons as f64)
            + output.every.map_or(0.0, |every| constraints / every.0 as f64);
        [duration * (seconds + measuring / design.step), duration * seconds * idle_share]
    }

    fn predict(&self, machine: &Machine, sharing: Sharing, start: f64) -> Prediction {
        let Plan { spacetime, tracks, duration, .. } = &self.plan;
        let phases = spacetime
            .holes()
            .map_or(vec![(tracks.clone(), *duration)], |holes| forecast::phases(holes, *duration).into());
        let stretches = phases
            .iter()
            .filter(|(_, time)| *time > 0.0)
            .map(|(tracks, time)| self.stretch(machine, sharing, tracks, *time));
        let [seconds, idle] = stretches.fold([start, 0.0], |sum, more| [sum[0] + more[0], sum[1] + more[1]]);
        Prediction { seconds, idle_share: idle / seconds }
    }

    /// The seconds for the initial data on the grid, and for the checkpoint at the end, which costs about as much as
    /// setting the grid up.
    fn ends(&self, machine: &Machine) -> f64 {
        let Plan { spacetime, design, tracks, .. } = &self.plan;
        let (begun, samples) = (Instant::now(), 200);
        (0..samples).for_each(|n| _ = std::hint::black_box(spacetime.at([0.1 * f64::from(n), 1.0, 2.0], 0.0)));
        let data = begun.elapsed().as_secs_f64() / f64::from(samples) / rayon::current_num_threads() as f64;
        let costs = machine.costs[0];
        (data + 2.0 * (costs.start + costs.constraints)) * design.demand(tracks).points / machine.costs.len() as f64
    }

    fn fastest(schemes: &BTreeMap<Sharing, Prediction>) -> Sharing {
        let fastest = schemes.iter().min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds));
        fastest.map_or(Sharing::Ls, |(&sharing, _)| sharing)
    }

    fn schemes(&self, machine: &Machine) -> BTreeMap<Sharing, Prediction> {
        let ends = self.ends(machine);
        Sharing::ALL.map(|sharing| (sharing, self.predict(machine, sharing, ends))).into()
    }

    /// The ranks, with their measured speeds and the scheme that is given or fastest.
    pub(super) fn crew(&self) -> Result<Crew> {
        if self.cluster.size() == 1 {
            return Ok((&self.cluster).into());
        }
        let (machine, given) = (self.machine(self.cluster.size(), Care::BRIEF)?, self.settings.parallel.scheme.given());
        let sharing = self.cluster.decided_by_root(|| given.unwrap_or_else(|| Self::fastest(&self.schemes(&machine))));
        Ok(Crew { cluster: self.cluster.clone(), sharing, speeds: machine.speeds() })
    }

    pub(super) fn cost(&self, ranks: usize) -> Result<Forecast> {
        let (Plan { spacetime, design, tracks, duration, .. }, machine) =
            (&self.plan, self.machine(ranks, Care::FULL)?);
        let (demand, schemes) = (design.demand(tracks), self.schemes(&machine));
        let scheme = self.settings.parallel.scheme.given().unwrap_or_else(|| Self::fastest(&schemes));
        let binary = spacetime.holes().and_then(|holes| forecast::nearest_binary(&holes.holes, &holes.masses));
        let last_two_orbits =
            binary.filter(|&(binary, share)| share > 0.5 && binary.separation >= Binary::NEAREST).map(|(binary, _)| {
                let duration = 2.0 * TAU * tracks.mass() / Binary { separation: LAST_ORBITS, ..binary }.frequency();
                let [seconds, _] = self.stretch(&machine, scheme, tracks, duration);
                Cost { duration, updates: demand.updates * duration, seconds }
            });
        Ok(Forecast {
            levels: demand.levels,
            points: demand.points,
            whole: Cost { duration: *duration, updates: self.updates(), seconds: schemes[&scheme].seconds },
            last_two_orbits,
            scheme,
            rank_memory: machine.memory(design, tracks, scheme),
            schemes,
            network: machine.network,
        })
    }
}
