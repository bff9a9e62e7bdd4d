//! RK4 on each level: doing this rank's share of the tasks of a step.

use std::time::{Duration, Instant};

use job::{Error, Result};
use relativity_kernels::grid::Update;

use super::Evolution;
use super::operator::Moment;
use super::tasks::{END, State, Task, Work};
use crate::mesh::Level;

/// For each stage of RK4, in steps: its time, how far it takes the next stage, and its weight in the running sum. The
/// last one adds itself to that sum.
const RK4: [[f64; 3]; 4] = [[0.0, 0.5, 1.0 / 6.0], [0.5, 0.5, 1.0 / 3.0], [0.5, 1.0, 1.0 / 3.0], [1.0, 1.0 / 6.0, 0.0]];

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
        self.design.tasks(self.levels.len(), self.tick).into_iter().try_for_each(|task| self.perform(task))
    }

    /// The same, with the time that each task has taken.
    pub(crate) fn advance_timed(&mut self) -> Result<Vec<(Task, Duration)>> {
        let tasks = self.design.tasks(self.levels.len(), self.tick);
        let timed = |task| {
            let begun = Instant::now();
            self.perform(task)?;
            self.post.device.finish()?;
            Ok((task, begun.elapsed()))
        };
        tasks.into_iter().map(timed).collect()
    }

    fn perform(&mut self, task: Task) -> Result<()> {
        match task {
            Task::On(level, work) => Ok(self.work_on(level, work)?),
            Task::Arrive => self.arrive(),
            Task::MovePunctures => self.move_punctures(),
            Task::Regrid(first) => self.regrid(first),
        }
    }

    fn work_on(&mut self, number: usize, work: Work) -> device::Result<()> {
        let Self { post, levels, work: buffers, .. } = self;
        let (coarser, [level, finer @ ..]) = levels.split_at_mut(number) else { panic!("the level exists") };
        let Level { variables, ghosts, link, .. } = level;
        // The first task of a step on any level finds nothing in these that must be kept.
        buffers.iter_mut().try_for_each(|buffer| post.device.reserve(buffer, variables.len()))?;
        let ([_, first, second], link) = (buffers, link.as_mut());
        let link = move || link.expect("a refined level has a link");
        let in_state = |state: State| match state {
            1 | 3 => first,
            2 => second,
            _ => variables,
        };
        match work {
            Work::HandDown(state) => {
                finer[0].link.as_mut().expect("a refined level has a link").hand_down(post, state, in_state(state))
            }
            Work::TakeEdge(states) => link().take_edge(post, states),
            Work::FillEdge(state, weights) => link().fill_edge(post, weights, in_state(state)),
            Work::Evolve { from, is_rim } => self.evolve(number, from, is_rim),
            Work::SendGhosts(state) => ghosts.send(post, in_state(state)),
            Work::TakeGhosts(state) => ghosts.take(post, in_state(state)),
            Work::Reflect(state) => ghosts.reflect(post, in_state(state)),
            Work::Restrict => post.deliver(&link().restriction, in_state(END), &mut coarser[number - 1].variables),
        }
    }

    /// One stage of RK4, on the rim or the core of a level.
    fn evolve(&mut self, number: usize, stage: State, is_rim: bool) -> device::Result<()> {
        let Self { design, tracks, post, operator, update, work: [sum, first, second], failures, .. } = self;
        let Level { variables, stages, .. } = &mut self.levels[number];
        let (from, base, next, sum) = match stage {
            0 => (&*variables, &*variables, first, sum),
            1 => (&*first, &*variables, second, sum),
            2 => (&*second, &*variables, first, sum),
            _ => (&*first, &*sum, variables, second),
        };
        let (next, sum, failures, restart) =
            (next.writable(), sum.writable(), failures.writable(), (stage == 0).into());
        let [offset, step, weight] = RK4[stage].map(|share| share * design.step_of(number));
        let moment = Moment { design, tracks, level: number, time: design.duration(self.tick) + offset };
        let zone = &stages[stage % stages.len()][usize::from(is_rim)];
        operator.rates(&post.device, moment, zone, from, |device, span, rates| {
            let arguments = Update { tiles: span.tiles(), rates, base, step, next, weight, restart, sum, failures };
            device.launch(update, span.extent(), arguments)
        })
    }

    fn arrive(&mut self) -> Result<()> {
        let stepped = self.coarsest_in_step();
        self.updates += self.levels[stepped..].iter().map(|level| level.shape.points as u64).sum::<u64>();
        self.tick += self.design.period(self.levels.len() - 1);
        if self.failures.read()?[0] == 0 { Ok(()) } else { Err(self.breakdown(stepped)?) }
    }

    /// Says where this rank's variables are no longer finite, on the coarsest level that has just stepped and shows it.
    fn breakdown(&self, stepped: usize) -> Result<Error> {
        for (number, level) in self.levels.iter().enumerate().skip(stepped) {
            let mut sums = [0.0; 4];
            self.for_each_point(number, &level.shape.boxes, |index, fields| {
                if !fields.to_array().iter().all(|value| value.is_finite()) {
                    let [x, y, z] = self.design.grid.position(number, index);
                    sums = [sums[0] + x, sums[1] + y, sums[2] + z, sums[3] + 1.0];
                }
            })?;
            let [x, y, z, count] = sums;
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
