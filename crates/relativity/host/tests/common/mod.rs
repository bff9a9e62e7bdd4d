//! Shorthands for the tests.
#![allow(dead_code, reason = "each test file takes what it needs")]

use cluster::Cluster;
use device::Device;
use triskele_relativity::FIELDS;
use triskele_relativity::evolution::{Design, Evolution, Tracks};
use triskele_relativity::initial::{Adm, Mass, Puncture, Punctures};
use triskele_relativity::mesh::Grid;
use triskele_relativity::scheme::Scheme;

pub fn start(design: Design, tracks: Tracks, data: impl Fn([f64; 3]) -> Adm + Sync) -> Evolution {
    Evolution::new(&Device::cpu(), &Cluster::single(), design, tracks, data).unwrap()
}

pub fn uniform(grid: Grid, scheme: Scheme, data: impl Fn([f64; 3]) -> Adm + Sync) -> Evolution {
    start(Design::uniform(grid, scheme), Tracks::default(), data)
}

/// Holes with these bare masses and positions.
pub fn at_rest(holes: &[(f64, [f64; 3])]) -> Punctures {
    Punctures::new(&holes.iter().map(|&(mass, x)| Puncture::at_rest(Mass::Bare(mass), x)).collect::<Vec<_>>()).unwrap()
}

pub fn steps(evolution: &mut Evolution, count: usize) {
    (0..count).for_each(|_| evolution.step().unwrap());
}

/// The variables inside the boundary, in the order of their levels and indices.
pub fn values(evolution: &Evolution) -> Vec<(usize, [i64; 3], [f64; FIELDS])> {
    let mut points = vec![];
    for (level, boxes) in evolution.boxes().iter().enumerate() {
        evolution.for_each_point(level, boxes, |index, fields| points.push((level, index, fields.to_array()))).unwrap();
    }
    points.sort_by_key(|&(level, index, _)| (level, index));
    points
}
