//! A clock for each rank, taken through the tasks of a coarsest step.

use cluster::Rank;
use relativity_kernels::fields::{FIELDS, RECORD};
use serde::Serialize;

use super::Costs;
use super::load::{Kind, Load, Transfer};
use crate::evolution::sharing::relay;
use crate::evolution::tasks::{END, Task, Work};
use crate::evolution::{Design, Sharing, Tracks};
use crate::mesh::Shape;

/// Of a step that holds more of the finest level's, twice this many are played. The second lot stands for the rest.
const PLAYED: u64 = 128;

/// A message takes `latency` and then its bytes over `bandwidth`, half of it on each of its two ranks.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Network {
    pub latency: f64,
    pub bandwidth: f64,
}

/// Ranks, real or supposed.
pub(crate) struct Machine {
    pub costs: Vec<Costs>,
    pub network: Network,
}

/// What a unit of the evolution's time takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    pub seconds: f64,
    /// The share of those for which a rank waits, on average.
    pub idle_share: f64,
}

struct Clocks<'a> {
    machine: &'a Machine,
    now: Vec<f64>,
    idle: f64,
}

impl Clocks<'_> {
    fn charge(&mut self, rank: usize, kind: Kind, units: f64) {
        self.now[rank] += units * self.machine.costs[rank].of(kind);
    }

    fn half_of(&self, &Transfer { ranks, points, .. }: &Transfer) -> f64 {
        let Network { latency, bandwidth } = self.machine.network;
        if ranks[0] == ranks[1] { 0.0 } else { 0.5 * (latency + points * (8 * RECORD) as f64 / bandwidth) }
    }

    /// Composes and sends messages, and returns when each has left.
    fn send(&mut self, transfers: &[Transfer], kind: Kind) -> Vec<f64> {
        let send = |transfer: &Transfer| {
            self.charge(transfer.ranks[0], kind, transfer.units[0]);
            self.now[transfer.ranks[0]] += self.half_of(transfer);
            self.now[transfer.ranks[0]]
        };
        transfers.iter().map(send).collect()
    }

    fn receive(&mut self, transfers: &[Transfer], departures: &[f64], unpacks: bool) {
        for (transfer, departure) in transfers.iter().zip(departures) {
            let wait = (departure - self.now[transfer.ranks[1]]).max(0.0);
            self.idle += wait;
            self.now[transfer.ranks[1]] += wait + self.half_of(transfer);
            self.charge(transfer.ranks[1], Kind::Copy, if unpacks { transfer.units[1] } else { 0.0 });
        }
    }

    /// The time and the idle time so far, if all ranks were to meet now.
    fn reading(&self) -> [f64; 2] {
        let last = self.now.iter().copied().fold(0.0, f64::max);
        [last, (self.idle + self.now.iter().map(|now| last - now).sum::<f64>()) / self.now.len() as f64]
    }
}

impl Machine {
    /// The speeds by which the ranks share a level.
    pub fn speeds(&self) -> Vec<f64> {
        self.costs.iter().map(Costs::speed).collect()
    }

    /// The most bytes that a rank holds, with RK4's three buffers and a checkpoint on its way out.
    pub fn memory(&self, design: &Design, tracks: &Tracks, sharing: Sharing) -> f64 {
        let hierarchy = design.hierarchy(tracks);
        let teams = sharing.teams(design, &hierarchy, &self.speeds());
        let shape = |n: usize| Shape::new(&design.grid, n, &hierarchy[n], design.scheme.halo(), &teams[n]);
        let shapes: Vec<_> = (0..hierarchy.len()).map(shape).collect();
        let held = |rank: Rank| {
            let points: usize =
                shapes.iter().flat_map(|shape| shape.owned_by(rank)).map(|(_, own)| own.evolved.len()).sum();
            let bytes: Vec<_> = shapes.iter().map(|shape| shape.bytes(rank)).collect();
            let largest = bytes.iter().map(|[stored, _]| *stored).fold(0.0, f64::max);
            bytes.as_flattened().iter().sum::<f64>() + 3.0 * largest + (8 * FIELDS * points) as f64
        };
        (0..self.costs.len()).map(Rank).map(held).fold(0.0, f64::max)
    }

    /// The pace of the steps, while the holes stay as they are.
    pub fn pace(&self, design: &Design, tracks: &Tracks, sharing: Sharing) -> Pace {
        let hierarchy = design.hierarchy(tracks);
        let teams = sharing.teams(design, &hierarchy, &self.speeds());
        let (loads, levels) = (Load::all(design, &hierarchy, &teams), hierarchy.len());
        let news = |x: [f64; 3]| {
            let cell = |level: usize| design.grid.cells_to(level, x).map(|cells| cells.abs() as i64);
            let holder = |load: &Load| {
                load.shape
                    .patches
                    .iter()
                    .find(|patch| patch.region.contains(cell(load.shape.number)))
                    .map(|patch| patch.owner)
            };
            let (level, owner) =
                (0..levels).rev().find_map(|level| Some((level, holder(&loads[level])?))).unwrap_or((0, Rank::ROOT));
            let message = |ranks: [Rank; 2]| Transfer { ranks: ranks.map(|rank| rank.0), ..Transfer::default() };
            (level, relay(owner, &teams).into_iter().map(message).collect::<Vec<_>>())
        };
        let punctures: Vec<_> = tracks.positions().into_iter().map(news).collect();

        let mut clocks = Clocks { machine: self, now: vec![0.0; self.costs.len()], idle: 0.0 };
        // The departures of messages that are on their way: ghost points, and each state at each level's edge.
        let (mut ghosts, mut edges) = (vec![], vec![vec![vec![]; END + 1]; levels]);
        let (period, mut readings) = (design.period(levels - 1), vec![[0.0; 2]]);
        let steps = design.period(0) / period;
        for step in 0..steps.min(2 * PLAYED) {
            for task in design.tasks(levels, step * period) {
                match task {
                    Task::On(n, Work::HandDown(state)) => {
                        edges[n + 1][state] = clocks.send(&loads[n + 1].prolongation, Kind::Interpolate)
                    }
                    Task::On(n, Work::TakeEdge(states)) => (edges[n][..states].iter_mut())
                        .for_each(|sent| clocks.receive(&loads[n].prolongation, &std::mem::take(sent), false)),
                    Task::On(n, Work::SendGhosts(_)) => ghosts = clocks.send(&loads[n].exchange, Kind::Copy),
                    Task::On(n, Work::TakeGhosts(_)) => clocks.receive(&loads[n].exchange, &ghosts, true),
                    Task::On(n, Work::Restrict) => {
                        let sent = clocks.send(&loads[n].restriction, Kind::Interpolate);
                        clocks.receive(&loads[n].restriction, &sent, true);
                    }
                    Task::On(n, work) => loads[n].alone(work, |rank, kind, units| clocks.charge(rank, kind, units)),
                    Task::MovePunctures => {
                        let is_due = |level: usize| ((step + 1) * period).is_multiple_of(design.period(level));
                        for message in
                            punctures.iter().filter(|(level, _)| is_due(*level)).flat_map(|(_, all)| all.chunks(1))
                        {
                            let sent = clocks.send(message, Kind::Copy);
                            clocks.receive(message, &sent, false);
                        }
                    }
                    Task::Arrive | Task::Regrid(_) => {}
                }
            }
            if (step + 1) % PLAYED == 0 || step + 1 == steps {
                readings.push(clocks.reading());
            }
        }
        let (&[.., before, last], more) = (&readings[..], steps.saturating_sub(2 * PLAYED) / PLAYED) else {
            unreachable!("a step was played")
        };
        let [seconds, idle] = [0, 1].map(|n| last[n] + more as f64 * (last[n] - before[n]));
        Pace { seconds: seconds / design.step, idle_share: idle / seconds }
    }
}
