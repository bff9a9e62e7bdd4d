//! Freeze-out surfaces.
//!
//! | Module | Holds |
//! |---|---|
//! | `cell` | a cell as hydrodynamics gives it, and in its rest frame |
//! | `formats` | the files of MUSIC, vHLLE and osu-hydro |
//! | `blast_wave` | a surface from a few parameters |

mod blast_wave;
mod cell;
mod formats;

use std::collections::HashMap;

pub use blast_wave::BlastWave;
pub use cell::{Cell, Element};
pub use formats::Format;
use job::{Error, Result};
use rayon::prelude::*;

/// Cells at or below this many GeV emit nothing. Hydrodynamics leaves them at large rapidity, even with T ≤ 0.
pub const COLDEST: f64 = 0.01;

/// The cells of one event.
#[derive(Clone, Debug)]
pub struct Surface {
    /// The cells.
    pub cells: Vec<Cell>,
    /// Whether each cell stands for one unit of space-time rapidity of a system that is the same at all.
    pub boost_invariant: bool,
    /// The cells that were left out for being no warmer than [`COLDEST`].
    pub cold: usize,
    /// The cells that were left out because the whole surface was repeated.
    pub repeated: usize,
}

impl Surface {
    /// The surface of these elements. `blame(n, flaw)` makes the error for element `n`.
    pub fn new(elements: &[Element], boost_invariant: bool, blame: impl Fn(usize, String) -> Error) -> Result<Self> {
        let warm: Vec<usize> = (0..elements.len())
            .filter(|&n| elements[n].temperature > COLDEST || elements[n].temperature.is_nan())
            .collect();
        if let Some((n, flaw)) = warm.iter().find_map(|&n| Some((n, elements[n].flaw()?))) {
            return Err(blame(n, flaw));
        }
        if warm.is_empty() {
            return Err(Error::input(format!("the surface is empty: it has no cell above {COLDEST} GeV")));
        }
        // A MUSIC folder that has been used twice holds every cell twice.
        let mut copies = HashMap::<_, usize>::with_capacity(warm.len());
        let is_new = |&n: &usize| {
            let Element { place, normal, temperature, .. } = &elements[n];
            let count =
                copies.entry((place.map(f64::to_bits), normal.map(f64::to_bits), temperature.to_bits())).or_default();
            *count += 1;
            *count == 1
        };
        let distinct: Vec<usize> = warm.iter().copied().filter(is_new).collect();
        let kept = if copies.values().all(|&count| count * distinct.len() == warm.len()) { &distinct } else { &warm };
        let cells = kept.par_iter().with_min_len(256).map(|&n| Cell::new(&elements[n], boost_invariant)).collect();
        Ok(Self { cells, boost_invariant, cold: elements.len() - warm.len(), repeated: warm.len() - kept.len() })
    }

    /// Σ u·dΣ in fm³.
    pub fn volume(&self) -> f64 {
        self.cells.iter().map(Cell::volume).sum()
    }

    /// The mean of something that cells have, weighted by the sizes of their volumes.
    pub fn mean(&self, value: impl Fn(usize, &Cell) -> f64) -> f64 {
        let weight = |cell: &Cell| cell.volume().abs().max(1e-100);
        let sum: f64 = self.cells.iter().enumerate().map(|(n, cell)| weight(cell) * value(n, cell)).sum();
        sum / self.cells.iter().map(weight).sum::<f64>()
    }

    /// The mean temperature in GeV.
    pub fn temperature(&self) -> f64 {
        self.mean(|_, cell| cell.temperature)
    }
}
