//! Which horizons are sought, and from which guesses.

use job::Result;
use serde::{Deserialize, Serialize};

use super::finder::{Finder, Horizon, Surface};
use crate::evolution::Evolution;
use crate::vector::distance;

/// The degree of the harmonics for one hole's horizon, and for a common one, which is born far from round.
const DEGREES: [usize; 2] = [8, 14];

/// A common horizon is sought when the punctures are this close, in their total mass. It appears near 1.
const NEAR: f64 = 2.0;

/// The horizons as they were last found: one for each hole, and then the common one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guesses(Vec<Option<Surface>>);

/// Follows the horizons of an evolution.
pub struct Horizons([Finder; 2]);

impl Default for Horizons {
    fn default() -> Self {
        Self(DEGREES.map(Finder::new))
    }
}

impl Horizons {
    /// The horizons that there are now, numbered from 1 as the holes are. The common one has the next number, and
    /// those inside it are no longer sought.
    pub fn find(&self, evolution: &Evolution, Guesses(guesses): &mut Guesses) -> Result<Vec<(usize, Horizon)>> {
        let tracks = evolution.tracks();
        let holes = &tracks.holes;
        guesses.resize(holes.len() + 1, None);
        if holes.len() > 1 && tracks.separation() < NEAR * tracks.mass() {
            let (centre, inside) = (tracks.centre(), tracks.positions());
            let farthest = inside.iter().map(|&position| distance(position, centre)).fold(0.0, f64::max);
            let guess = guesses[holes.len()].take().unwrap_or(Surface::sphere((1.2 * farthest).max(tracks.mass())));
            if let Some((surface, horizon)) = self.0[1].find(evolution, centre, &guess, &inside)? {
                guesses[holes.len()] = Some(surface);
                return Ok(vec![(holes.len() + 1, horizon)]);
            }
        }
        let mut found = vec![];
        for (n, hole) in holes.iter().enumerate().filter(|_| !tracks.have_merged) {
            // Isotropic coordinates start a horizon near m/2, and the shift widens it to about 0.8 m.
            let fresh = Surface::sphere(if evolution.time() == 0.0 { 0.5 } else { 0.8 } * hole.mass);
            for guess in guesses[n].take().into_iter().chain([fresh]) {
                if let Some((surface, horizon)) = self.0[0].find(evolution, hole.position, &guess, &[])? {
                    guesses[n] = Some(surface);
                    found.push((n + 1, horizon));
                    break;
                }
            }
        }
        Ok(found)
    }
}
