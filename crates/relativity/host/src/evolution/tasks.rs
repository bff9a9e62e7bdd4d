//! A step of the finest level as a list of tasks, in Berger and Oliger's order.
//!
//! Every rank goes through the same list, does its share of each task, and waits only for the messages that the task
//! needs. So levels that have ranks of their own advance at the same time, as far as their data allows.

use super::{Design, dense};

/// One of the five states of an RK4 step: its start, its three inner stages and its end.
pub(crate) type State = usize;

/// The state that a step ends in, which is also the one between steps.
pub(crate) const END: State = 4;

/// Something that is done on one level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Work {
    /// Interpolates a state to the edge of the next finer level, and sends it.
    HandDown(State),
    /// Receives the coarser step's states at the edge, until it has this many.
    TakeEdge(usize),
    /// Fills a state's edge from those, with these [weights](dense::weights).
    FillEdge(State, [f64; 4]),
    /// Takes the rim, which other ranks need, or else the core from one state to the next.
    Evolve { from: State, is_rim: bool },
    /// Sends a state's rim to the other ranks of the level.
    SendGhosts(State),
    /// Fills a state's ghost points from the other patches of the level.
    TakeGhosts(State),
    /// Fills a state's points behind the mirrors.
    Reflect(State),
    /// Replaces the points that it covers on the next coarser level.
    Restrict,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Task {
    On(usize, Work),
    /// The time moves on.
    Arrive,
    MovePunctures,
    /// Moves the levels from this one on.
    Regrid(usize),
}

impl Design {
    /// The coarsest of `levels` that is at the time `tick`. All finer ones are too.
    pub(crate) fn coarsest_at(&self, levels: usize, tick: u64) -> usize {
        (0..levels).find(|&level| tick.is_multiple_of(self.period(level))).unwrap_or(0)
    }

    /// How many states of a coarser step a refined level's edge needs.
    pub(crate) fn edge_states(&self, level: usize) -> usize {
        if self.scheme.halo().is_buffered && self.period(level) == self.period(level - 1) { 1 } else { END + 1 }
    }

    /// One RK4 step of a level, whose start has been handed down.
    fn step_of_level(&self, levels: usize, level: usize, tick: u64) -> Vec<Work> {
        let (is_buffered, around) = (self.scheme.halo().is_buffered, self.period(level.max(1) - 1));
        let (theta, ratio) = ((tick % around) as f64 / around as f64, self.period(level) as f64 / around as f64);
        let mut work = vec![];
        for state in 0..=END {
            if let Some(from) = state.checked_sub(1) {
                let exchanges = state == END || !is_buffered;
                work.push(Work::Evolve { from, is_rim: true });
                work.extend(exchanges.then_some(Work::SendGhosts(state)));
                work.push(Work::Evolve { from, is_rim: false });
                work.extend(exchanges.then_some(Work::TakeGhosts(state)));
            }
            if level > 0 && state < if is_buffered { 1 } else { END } {
                let weights = dense::weights(theta, ratio, state);
                let needed = weights.iter().rposition(|&weight| weight != 0.0).map_or(1, |last| last + 2);
                work.extend([Work::TakeEdge(needed), Work::FillEdge(state, weights)]);
            }
            work.push(Work::Reflect(state));
            if level + 1 < levels && (1..self.edge_states(level + 1)).contains(&state) {
                work.push(Work::HandDown(state));
            }
        }
        work
    }

    /// The tasks of the finest level's step from `tick`.
    pub(crate) fn tasks(&self, levels: usize, tick: u64) -> Vec<Task> {
        let (stepping, caught_up) =
            (self.coarsest_at(levels, tick), self.coarsest_at(levels, tick + self.period(levels - 1)));
        // With buffer points, this is all that a level needs for its first step within a coarser one.
        let mut tasks: Vec<_> = (stepping..levels - 1).rev().map(|level| Task::On(level, Work::HandDown(0))).collect();
        for level in stepping..levels {
            tasks.extend(self.step_of_level(levels, level, tick).into_iter().map(|work| Task::On(level, work)));
        }
        tasks.push(Task::Arrive);
        for level in (caught_up + 1..levels).rev() {
            tasks.extend([Work::TakeEdge(END + 1), Work::Restrict].map(|work| Task::On(level, work)));
            tasks
                .extend([Work::SendGhosts, Work::TakeGhosts, Work::Reflect].map(|work| Task::On(level - 1, work(END))));
        }
        tasks.extend([Task::MovePunctures, Task::Regrid(if caught_up == 0 { 0 } else { caught_up + 1 })]);
        tasks
    }
}
