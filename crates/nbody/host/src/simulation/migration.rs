//! Moves particles to the ranks that own their domains. Each rank keeps its own in the order of their serial numbers.

use std::time::{Duration, Instant};

use bytemuck::Pod;
use cluster::Cluster;
use device::{Buffer, Device};
use job::Result;
use kernel::Element;
use rayon::prelude::*;

use super::State;
use super::blocks::{Blocks, level_of};
use super::domains::{Domains, Sample, sum};
use crate::buffers::Marks;
use crate::gravity::{Bodies, Cost, sample};
use crate::mesh::Cube;
use crate::ranks::Together;
use crate::snapshot::{Column, Ids};

/// The samples from which domains are cut: for all ranks together, and the fewest and the most for one.
const SAMPLES: [usize; 3] = [1 << 17, 256, 2048];

/// Particles move only when more than this share of them would.
const STRAYS: f64 = 0.01;

/// Where the particles of this rank go, and where those that come find their places.
struct Move<'a> {
    cluster: &'a Cluster,
    /// The particles before and after.
    counts: [usize; 2],
    leaving: Vec<Vec<u32>>,
    gone: Marks,
    arrivals: Vec<u32>,
    come: Marks,
}

impl<'a> Move<'a> {
    fn new(cluster: &'a Cluster, count: usize, serials: &Ids, owner: impl Fn(usize) -> usize + Sync) -> Self {
        let (own, mut leaving) = (cluster.rank().0, vec![vec![]; cluster.size()]);
        let strays: Vec<u32> = (0..count as u32).into_par_iter().filter(|&i| owner(i as usize) != own).collect();
        strays.iter().for_each(|&i| leaving[owner(i as usize)].push(i));
        let lists = leaving.iter().map(|list| list.iter().map(|&i| serials.at(i as usize)).collect());
        let (coming, gone) = (cluster.all_to_all(lists.collect()).concat(), Marks::new(count, &strays));
        let mut by_serial: Vec<u32> = (0..coming.len() as u32).collect();
        by_serial.sort_by_key(|&n| coming[n as usize]);
        let mut staying = (0..count).filter(|&i| !gone.has(i as i32)).map(|i| serials.at(i)).peekable();
        let (mut arrivals, mut place) = (vec![0; coming.len()], 0);
        for n in by_serial {
            place += std::iter::from_fn(|| staying.next_if(|&serial| serial < coming[n as usize])).count() as u32;
            arrivals[n as usize] = place;
            place += 1;
        }
        let counts = [count, count - strays.len() + coming.len()];
        Self { cluster, counts, leaving, come: Marks::new(counts[1], &arrivals), gone, arrivals }
    }

    /// Fills `after` with what each particle had before.
    fn carry<T: Pod>(&self, before: impl Fn(usize) -> T, after: &mut [T]) {
        let lists = self.leaving.iter().map(|list| list.iter().map(|&i| before(i as usize)).collect());
        let coming = self.cluster.all_to_all(lists.collect()).into_iter().flatten();
        self.arrivals.iter().zip(coming).for_each(|(&place, value)| after[place as usize] = value);
        let staying = (0..self.counts[0]).filter(|&i| !self.gone.has(i as i32));
        let free = (0..self.counts[1]).filter(|&place| !self.come.has(place as i32));
        free.zip(staying).for_each(|(place, i)| after[place] = before(i));
    }

    fn list<T: Pod>(&self, before: impl Fn(usize) -> T) -> Vec<T> {
        let mut after = bytemuck::zeroed_vec(self.counts[1]);
        self.carry(before, &mut after);
        after
    }

    /// Carries a buffer with `N` numbers for each particle.
    fn buffer<T: Element, const N: usize>(&self, device: &Device, before: Buffer<T>) -> Result<Buffer<T>>
    where
        [T; N]: Pod,
    {
        let (before, mut after) = (before.read()?, device.zeros(N * self.counts[1])?);
        after.fill(after.len(), |after| self.carry(|i| before.as_chunks::<N>().0[i], after.as_chunks_mut().0))?;
        Ok(after)
    }

    fn column(&self, before: &Column) -> Column<'static> {
        let shared = before.shared_by_all(self.cluster, 0..self.counts[0]);
        Column::new(shared.map_or_else(|| self.list(|i| before.at(i)), |shared| vec![shared]))
    }
}

/// The ranks' speeds. Equal devices count as equally fast, which keeps runs on them repeatable to the bit.
pub(super) struct Speeds {
    shares: Vec<f64>,
    are_equal: bool,
    /// When this rank was last timed, and how long it had been idle by then.
    mark: (Instant, Duration),
}

impl Speeds {
    pub fn new(cluster: &Cluster, device: &Device) -> Self {
        let devices = cluster.gather((device.is_cpu(), device.description(), device.workers()));
        let (shares, mark) =
            (vec![1.0 / cluster.size() as f64; cluster.size()], (Instant::now(), cluster.traffic().idle));
        Self { shares, are_equal: devices.iter().all(|other| *other == devices[0]), mark }
    }

    /// Starts the clock for a step.
    pub fn start(&mut self, cluster: &Cluster) {
        self.mark = (Instant::now(), cluster.traffic().idle);
    }

    /// Stops it, and moves the shares half way to what the step has shown.
    pub fn stop(&mut self, cluster: &Cluster, costs: &[Cost]) {
        if self.are_equal {
            return;
        }
        let busy = self.mark.0.elapsed().saturating_sub(cluster.traffic().idle - self.mark.1).as_secs_f64();
        let speeds = cluster.gather(costs.iter().map(|cost| f64::from(cost.work)).sum::<f64>() / busy.max(1e-9));
        let total: f64 = speeds.iter().sum();
        if total > 0.0 {
            // A rank that has no work can show no speed.
            let floor = 0.02 / speeds.len() as f64;
            self.shares
                .iter_mut()
                .zip(speeds)
                .for_each(|(share, speed)| *share = 0.5 * *share + 0.49 * speed / total + 0.5 * floor);
        }
    }
}

impl Blocks {
    /// This rank's samples, from what its forces have cost in a step of level `top`.
    fn samples(&self, top: u32, position: impl Fn(usize) -> [f64; 3]) -> Result<Vec<Sample>> {
        let (bodies, levels) = (&self.bodies, self.levels.read()?);
        let even = (SAMPLES[0] / bodies.cluster.size()).clamp(SAMPLES[1], SAMPLES[2]);
        let wanted = (even * bodies.cluster.size() * bodies.len()).div_ceil(bodies.total).max(1);
        let steps = |body: u32| f64::from(level_of(levels[body as usize]).saturating_sub(top)).exp2() - 1.0;
        if !bodies.cluster.any(!self.gravity.costs.is_empty()) {
            let (chosen, count) = (sample(bodies.len(), wanted), bodies.len() as f64 / wanted.min(bodies.len()) as f64);
            let sample =
                |body: u32| Sample { position: position(body as usize), load: [count, count, count * steps(body)] };
            return Ok(chosen.into_iter().map(sample).collect());
        }
        let load = |cost: &Cost| [cost.count.into(), cost.work.into(), f64::from(cost.work) * steps(cost.body)];
        let sample = |costs: &[Cost]| Sample {
            position: position(costs[costs.len() / 2].body as usize),
            load: sum(costs.iter().map(load)),
        };
        Ok(self.gravity.costs.chunks(self.gravity.costs.len().div_ceil(wanted).max(1)).map(sample).collect())
    }

    /// Cuts the domains afresh, and moves the particles if enough of them have strayed. Their forces are then lost.
    pub fn migrate(&mut self, device: &Device, state: &mut State, speeds: &Speeds, top: u32) -> Result<()> {
        let cluster = &self.bodies.cluster.clone();
        if cluster.size() == 1 {
            return Ok(());
        }
        let (positions, cube) = (self.bodies.positions()?, state.snapshot.header.box_size.map(Cube::new));
        let position = |i: usize| cube.map_or(positions[i], |cube| cube.wrapped(positions[i]));
        let domains = Domains::new(cluster, &mut cluster.gather_lists(&self.samples(top, position)?).concat());
        state.owners = domains.owners(std::mem::take(&mut state.owners), &speeds.shares);
        let (map, count) = (domains.map(&state.owners), self.bodies.len());
        let tested = sample(count, SAMPLES[2]);
        let strays = tested.iter().filter(|&&i| map.owner(position(i as usize)) != cluster.rank().0).count();
        let [strays] = cluster.sum([(strays * count) as f64 / tested.len().max(1) as f64]);
        if strays <= STRAYS * self.bodies.total as f64 {
            return Ok(());
        }
        let route = Move::new(cluster, count, &state.serials, |i| map.owner(position(i)));
        drop(positions);

        // The room of the forces and their tree serves for each column in turn.
        self.forces = self.gravity.allocate(route.counts[1])?;
        self.gravity.forget_particles()?;
        let (masses, softening) = (route.column(&self.bodies.masses()?), route.column(&self.bodies.softening()?));
        let positions =
            route.buffer::<_, 3>(device, std::mem::replace(&mut self.bodies.positions, device.zeros(0)?))?;
        self.bodies = Bodies::around(device, cluster, positions, &masses, &softening)?;
        self.velocities = route.buffer::<_, 3>(device, std::mem::replace(&mut self.velocities, device.zeros(0)?))?;
        self.levels = route.buffer::<_, 1>(device, std::mem::replace(&mut self.levels, device.zeros(0)?))?;

        let State { snapshot, serials, .. } = state;
        if !snapshot.header.softening_caps.is_empty() {
            snapshot.softening = route.column(&snapshot.softening);
        }
        snapshot.ids = Ids::new(route.list(|i| snapshot.ids.at(i)));
        let (after, all) = (route.list(|i| serials.at(i)), cluster.gather_lists(&snapshot.header.counts));
        let (mut start, mut end) = (0, 0);
        for (kind, count) in snapshot.header.counts.iter_mut().enumerate() {
            end += all.iter().map(|counts| counts[kind] as u64).sum::<u64>();
            *count = after.partition_point(|&serial| serial < end) - start;
            start += *count;
        }
        *serials = Ids::new(after);
        Ok(())
    }
}
