//! RK4 on each level, Berger and Oliger's order of the steps, and regridding.

use device::Buffer;
use job::{Error, Result};
use relativity_kernels::grid::Update;

use super::operator::Moment;
use super::{Evolution, dense};
use crate::mesh::{Level, Post};

/// For each stage of RK4, in steps: its time, how far it takes the next stage, and its weight in the running sum. The
/// last one adds itself to that sum.
const RK4: [[f64; 3]; 4] = [[0.0, 0.5, 1.0 / 6.0], [0.5, 0.5, 1.0 / 3.0], [0.5, 1.0, 1.0 / 3.0], [1.0, 1.0 / 6.0, 0.0]];

/// Sends one of the five states of a step to the edge of the next finer level, if there is one.
fn hand_down(post: &mut Post, finer: &mut [Level], state: usize, variables: &Buffer<f64>) -> device::Result<()> {
    let link = finer.first_mut().and_then(|level| level.link.as_mut());
    link.map_or(Ok(()), |link| post.send(&link.prolongation, variables, &mut link.edge[state]))
}

impl Evolution {
    /// Takes one step of the coarsest level, or finishes one, with all the steps of the others that it holds.
    pub fn step(&mut self) -> Result<()> {
        self.advance()?;
        while self.coarsest_in_step() > 0 {
            self.advance()?;
        }
        Ok(())
    }

    /// Takes one step of the finest level. It is an error if a variable ceases to be finite.
    pub fn advance(&mut self) -> Result<()> {
        let stepped = self.coarsest_in_step();
        for number in stepped..self.levels.len() {
            self.runge_kutta(number)?;
        }
        self.tick += self.design.period(self.levels.len() - 1);
        if self.post.cluster.sum([f64::from(self.failures.read()?[0])]) != [0.0] {
            return Err(self.breakdown(stepped)?);
        }

        let caught_up = self.coarsest_in_step();
        for number in (caught_up + 1..self.levels.len()).rev() {
            let [parent, level] = self.levels.get_disjoint_mut([number - 1, number]).expect("both levels exist");
            let link = level.link.as_ref().expect("a refined level has a link");
            self.post.deliver(&link.restriction, &mut level.variables, Some(&mut parent.variables))?;
            parent.refresh(&mut self.post)?;
        }
        self.move_punctures()?;
        self.regrid(caught_up + 1)
    }

    /// One step of one level. The next coarser level has taken the step around it.
    fn runge_kutta(&mut self, number: usize) -> Result<()> {
        let Self { design, tracks, post, operator, update, work, failures, .. } = self;
        let (level, finer) = self.levels[number..].split_first_mut().expect("the level exists");
        let Level { shape, variables, stages, ghosts, link, .. } = level;
        work.iter_mut().try_for_each(|buffer| post.device.reserve(buffer, variables.len()))?;
        let (start, dt, around) =
            (design.duration(self.tick), design.step_of(number), design.period(number.max(1) - 1));
        let (theta, ratio) =
            ((self.tick % around) as f64 / around as f64, design.period(number) as f64 / around as f64);
        let fill_edge = |post: &Post, stage: usize, variables: &mut Buffer<f64>| match &*link {
            Some(link) => post.blend(&link.prolongation, &link.edge, dense::weights(theta, ratio, stage), variables),
            None => Ok(()),
        };

        fill_edge(post, 0, variables)?;
        ghosts.reflect(post, variables)?;
        hand_down(post, finer, 0, variables)?;
        let failures = failures.writable();
        let mut stage = |n: usize,
                         from: &Buffer<f64>,
                         base: &Buffer<f64>,
                         next: &mut Buffer<f64>,
                         sum: &mut Buffer<f64>| {
            let ([offset, step, weight], restart) = (RK4[n].map(|share| share * dt), (n == 0).into());
            let (moment, written, sum) =
                (Moment { design, tracks, level: number, time: start + offset }, next.writable(), sum.writable());
            operator.rates(&post.device, moment, &stages[n % stages.len()], from, |device, span, rates| {
                let arguments =
                    Update { tiles: span.tiles(), rates, base, step, next: written, weight, restart, sum, failures };
                device.launch(update, span.extent(), arguments)
            })?;
            if n == 3 || !shape.halo.is_buffered {
                ghosts.exchange(post, next)?;
            }
            if n < 3 && !shape.halo.is_buffered {
                fill_edge(post, n + 1, next)?;
            }
            ghosts.reflect(post, next)?;
            hand_down(post, finer, n + 1, next)
        };
        let [sum, first, second] = work;
        stage(0, variables, variables, first, sum)?;
        stage(1, first, variables, second, sum)?;
        stage(2, second, variables, first, sum)?;
        stage(3, first, sum, variables, second)?;
        self.updates += shape.boxes.within(design.grid.interior(number)).len() as u64;
        Ok(())
    }

    /// Moves each puncture whose finest level is at the present time.
    fn move_punctures(&mut self) -> Result<()> {
        let (time, coarsest) = (self.time(), self.coarsest_in_step());
        let (mut due, mut places) = (vec![], vec![]);
        for (n, hole) in self.tracks.holes.iter().enumerate() {
            let place = hole.position_at(time);
            let level = self.level_at(place, 0).ok_or_else(|| {
                Error::failure(format!("at t = {time:.6}, hole {} has left the grid", n + 1)).fix("use a larger grid")
            })?;
            if level >= coarsest {
                due.push(n);
                places.push(place);
            }
        }
        for (n, fields) in due.into_iter().zip(self.values(&places)?.expect("each place has a level")) {
            // Rounding must not take a hole off a mirror.
            let is_held = |i: usize| self.design.grid.mirrors[i] && self.tracks.holes[n].position[i] == 0.0;
            let velocity = [0, 1, 2].map(|i| if is_held(i) { 0.0 } else { -fields.shift[i] });
            self.tracks.holes[n].arrive(time, velocity);
        }
        if coarsest == 0 {
            self.tracks.notice_merger();
        }
        Ok(())
    }

    /// Moves the levels from `first` on to where the holes now are. The level before it is at the present time.
    fn regrid(&mut self, first: usize) -> Result<()> {
        let mut has_parent_moved = false;
        for number in first..=self.design.refinement.0.len() {
            let boxes = self.design.boxes(number, &self.tracks, Some(&self.levels[number - 1].shape.boxes));
            if boxes.is_empty() {
                self.levels.truncate(number);
                break;
            }
            if self.levels.get(number).is_some_and(|level| level.shape.boxes == boxes) {
                if std::mem::take(&mut has_parent_moved) {
                    let [parent, level] =
                        self.levels.get_disjoint_mut([number - 1, number]).expect("both levels exist");
                    level.link_to(&self.post, parent)?;
                }
                continue;
            }
            let mut level = self.new_level(number, &boxes)?;
            let kept = self.levels.get(number).map(|old| old.shape.boxes.intersection(&boxes)).unwrap_or_default();
            level.take_from(&mut self.post, &mut self.levels[number - 1], &boxes.without(&kept))?;
            if let Some(old) = self.levels.get_mut(number) {
                level.take_from(&mut self.post, old, &kept)?;
                std::mem::swap(
                    &mut level.link.as_mut().expect("it is refined").edge,
                    &mut old.link.as_mut().expect("so was it").edge,
                );
                *old = level;
            } else {
                self.levels.push(level);
            }
            self.levels[number].refresh(&mut self.post)?;
            has_parent_moved = true;
        }
        Ok(())
    }

    /// Says where the variables are no longer finite, on the coarsest level that has just stepped and shows it.
    fn breakdown(&self, stepped: usize) -> Result<Error> {
        for (number, level) in self.levels.iter().enumerate().skip(stepped) {
            let mut sums = [0.0; 4];
            self.for_each_point(number, &level.shape.boxes, |index, fields| {
                if !fields.to_array().iter().all(|value| value.is_finite()) {
                    let [x, y, z] = self.design.grid.position(number, index);
                    sums = [sums[0] + x, sums[1] + y, sums[2] + z, sums[3] + 1.0];
                }
            })?;
            let [x, y, z, count] = self.post.cluster.sum(sums);
            if count > 0.0 {
                let time = self.design.duration(self.tick.next_multiple_of(self.design.period(number)));
                let place = format!("({:.3}, {:.3}, {:.3})", x / count, y / count, z / count);
                let message = format!(
                    "at t = {time:.6}, the variables are not finite at {count} points of level {number}, around {place}"
                );
                return Ok(Error::failure(message)
                    .fix("use a higher resolution, a smaller Courant factor or more dissipation"));
            }
        }
        Ok(Error::failure(format!("at t = {:.6}, the variables are too large to add up", self.time())))
    }
}
