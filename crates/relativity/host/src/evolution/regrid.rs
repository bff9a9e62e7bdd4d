//! Moving the punctures, and the levels with them.

use cluster::Channel;
use job::{Error, Result};

use super::Evolution;
use super::sharing::relay;
use crate::FIELD;

const PUNCTURES: Channel = Channel(1);

impl Evolution {
    /// Moves each puncture whose finest level is at the present time.
    pub(super) fn move_punctures(&mut self) -> Result<()> {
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
        let (cluster, jets) = (&self.crew.cluster, self.jets(&places)?.expect("each place has a level"));
        let mut own = jets.values()?.into_iter();
        for (n, &owner) in due.into_iter().zip(&jets.owners) {
            let values = if owner == cluster.rank() { own.next() } else { None };
            let mut shift = FIELD.shift.map(|field| values.map_or(0.0, |values| values[field]));
            for [from, to] in relay(owner, &self.teams) {
                if from == cluster.rank() {
                    cluster.send(to, PUNCTURES, &shift);
                } else if to == cluster.rank() {
                    cluster.receive_into(from, PUNCTURES, &mut shift);
                }
            }
            // Rounding must not take a hole off a mirror.
            let is_held = |i: usize| self.design.grid.mirrors[i] && self.tracks.holes[n].position[i] == 0.0;
            let velocity = [0, 1, 2].map(|i| if is_held(i) { 0.0 } else { -shift[i] });
            self.tracks.holes[n].arrive(time, velocity);
        }
        if coarsest == 0 {
            self.tracks.notice_merger();
        }
        Ok(())
    }

    /// Moves the levels from `first` on to where the holes now are. They and the level before are at the present time.
    /// When all levels are, they are dealt to the ranks anew.
    pub(super) fn regrid(&mut self, first: usize) -> Result<()> {
        if first == 0 && self.crew.cluster.size() > 1 {
            self.deal(&self.design.hierarchy(&self.tracks));
        }
        let mut has_parent_moved = false;
        for number in first..=self.design.refinement.0.len() {
            let parent = self.levels[..number].last().map(|parent| &parent.shape.boxes);
            let boxes = self.design.boxes(number, &self.tracks, parent);
            if boxes.is_empty() {
                self.levels.truncate(number);
                break;
            }
            let old = self.levels.get(number).map(|level| &level.shape);
            if old.is_some_and(|old| (number == 0 || old.boxes == boxes) && old.team == *self.team(number)) {
                if std::mem::take(&mut has_parent_moved) {
                    let [parent, level] =
                        self.levels.get_disjoint_mut([number - 1, number]).expect("both levels exist");
                    level.link_to(&self.post, parent)?;
                }
                continue;
            }
            let mut level = self.new_level(number, &boxes)?;
            let kept = old.map(|old| old.boxes.intersection(&level.shape.boxes)).unwrap_or_default();
            if let Some(parent) = self.levels[..number].last() {
                level.take_from(&mut self.post, parent, &boxes.without(&kept))?;
            }
            if let Some(old) = self.levels.get_mut(number) {
                level.take_from(&mut self.post, old, &kept)?;
                if let (Some(link), Some(old)) = (&mut level.link, &mut old.link) {
                    std::mem::swap(&mut link.edge, &mut old.edge);
                }
                *old = level;
            } else {
                self.levels.push(level);
            }
            self.levels[number].refresh(&mut self.post)?;
            has_parent_moved = true;
        }
        Ok(())
    }
}
