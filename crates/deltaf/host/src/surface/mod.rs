//! Freeze-out surfaces.
//!
//! | Module | Holds |
//! |---|---|
//! | `cell` | a cell as hydrodynamics gives it, and in its rest frame |
//! | `share` | which rank holds which cells, and sums over all |
//! | `rows` | a rank's share of the numbers in a file |
//! | `formats` | what they mean in the files of MUSIC, vHLLE and osu-hydro |
//! | `blast_wave` | a surface from a few parameters |

mod blast_wave;
mod cell;
mod formats;
mod rows;
mod share;

use std::collections::HashMap;

pub use blast_wave::BlastWave;
pub use cell::{Cell, Element};
use cluster::Cluster;
pub use formats::Format;
use job::{Error, Result};
use rayon::prelude::*;
pub(crate) use share::Parts;

/// Cells at or below this many GeV emit nothing. Hydrodynamics leaves them at large rapidity, even with T ≤ 0.
pub const COLDEST: f64 = 0.01;

/// The cells of one event. If ranks share them, all those ranks make the same calls on it and on what it emits, and get
/// the same results and the same refusals.
#[derive(Clone)]
pub struct Surface {
    pub(crate) cells: Vec<Cell>,
    /// Whether each cell stands for one unit of space-time rapidity of a system that is the same at all.
    pub boost_invariant: bool,
    /// The cells that were left out for being no warmer than [`COLDEST`].
    pub cold: usize,
    /// The cells that were left out because the whole surface was repeated.
    pub repeated: usize,
    pub(crate) cluster: Cluster,
    pub(crate) parts: Parts,
    /// A sum over the bits of its file's numbers.
    pub(crate) digest: u64,
}

/// The bits of a cell's place, normal and temperature.
type Key = [u64; 9];

/// Drops all but the first copy of each cell, if all have equally many. A MUSIC folder that has been used twice holds
/// every cell twice.
fn drop_repeats(cluster: &Cluster, numbers: &mut Vec<usize>, key: impl Fn(usize) -> Key + Sync) {
    let first = cluster.gather(numbers.first().map(|&n| key(n))).into_iter().flatten().next();
    let own = numbers.par_iter().with_min_len(256).filter(|&&n| Some(key(n)) == first).count();
    let copies: usize = cluster.gather(own).iter().sum();
    if copies == 1 {
        return;
    }
    // All copies of a cell meet on one rank, in their order.
    let mut lists: Vec<Vec<[u64; 10]>> = vec![vec![]; cluster.size()];
    for (key, n) in numbers.iter().map(|&n| (key(n), n as u64)) {
        let judge = crc32fast::hash(bytemuck::bytes_of(&key)) as usize % cluster.size();
        lists[judge].push(std::array::from_fn(|k| key.get(k).copied().unwrap_or(n)));
    }
    let mut counts = HashMap::<Key, usize>::new();
    let mut if_first = |[key @ .., n]: [u64; 10]| {
        (*counts.entry(key).and_modify(|count| *count += 1).or_insert(1) == 1).then_some(n as usize)
    };
    let firsts = cluster.all_to_all(lists).into_iter().map(|list| list.into_iter().filter_map(&mut if_first).collect());
    let firsts = cluster.all_to_all(firsts.collect());
    if !cluster.gather(counts.values().all(|&count| count == copies)).contains(&false) {
        *numbers = firsts.concat();
        numbers.sort_unstable();
    }
}

impl Surface {
    /// The surface of these elements. `blame(n, flaw)` makes the error for element `n`.
    pub fn new(elements: &[Element], boost_invariant: bool, blame: impl Fn(usize, String) -> Error) -> Result<Self> {
        Self::joined(&Cluster::single(), elements.len(), |n| elements[n].clone(), boost_invariant, blame)
    }

    /// The same where each rank has `count` of the elements, in the order of the ranks.
    fn joined(
        cluster: &Cluster,
        count: usize,
        element: impl Fn(usize) -> Element + Sync,
        boost_invariant: bool,
        blame: impl Fn(usize, String) -> Error,
    ) -> Result<Self> {
        let is_warm = |&n: &usize| element(n).temperature.partial_cmp(&COLDEST).is_none_or(|order| order.is_gt());
        let mut kept: Vec<usize> = (0..count).into_par_iter().with_min_len(256).filter(is_warm).collect();
        let flaw = kept.par_iter().with_min_len(256).find_map_first(|&n| Some((n, element(n).flaw()?)));
        job::agreed(cluster, flaw.map_or(Ok(()), |(n, flaw)| Err(blame(n, flaw))))?;
        let [all, warm] = [count, kept.len()].map(|own| cluster.gather(own).iter().sum::<usize>());
        if warm == 0 {
            return Err(Error::input(format!("the surface is empty: it has no cell above {COLDEST} GeV")));
        }
        drop_repeats(cluster, &mut kept, |n| {
            let Element { place: [tau, x, y, eta], normal: [a, b, c, d], temperature, .. } = element(n);
            [tau, x, y, eta, a, b, c, d, temperature].map(f64::to_bits)
        });
        let cells = kept.par_iter().with_min_len(256).map(|&n| Cell::new(&element(n), boost_invariant)).collect();
        let mut surface = Self { cluster: cluster.clone(), cold: all - warm, ..Self::of_cells(cells, boost_invariant) };
        surface.deal();
        Ok(Self { repeated: warm - surface.size(), ..surface })
    }

    /// The surface of these cells, on one rank.
    pub(crate) fn of_cells(cells: Vec<Cell>, boost_invariant: bool) -> Self {
        let parts = Parts::of(cells.len());
        Self { cells, boost_invariant, cold: 0, repeated: 0, cluster: Cluster::single(), parts, digest: 0 }
    }

    /// This rank's cells.
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// Σ u·dΣ in fm³.
    pub fn volume(&self) -> f64 {
        self.sum(|_, cell| cell.volume())
    }

    /// The mean of something that cells have, weighted by the sizes of their volumes.
    pub fn mean(&self, value: impl Fn(usize, &Cell) -> f64) -> f64 {
        let weight = |cell: &Cell| cell.volume().abs().max(1e-100);
        self.sum(|n, cell| weight(cell) * value(n, cell)) / self.sum(|_, cell| weight(cell))
    }

    /// The mean temperature in GeV.
    pub fn temperature(&self) -> f64 {
        self.mean(|_, cell| cell.temperature)
    }
}
