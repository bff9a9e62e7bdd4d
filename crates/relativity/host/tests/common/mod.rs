//! Shorthands for the tests.
#![allow(dead_code, reason = "each test file takes what it needs")]

use cluster::Cluster;
use device::Device;
use triskele_relativity::FIELDS;
use triskele_relativity::evolution::{Crew, Design, Evolution, Tracks};
use triskele_relativity::initial::{Adm, Lapse, Mass, Puncture, Punctures};
use triskele_relativity::mesh::{Boundary, Grid, Refinement, Rung};
use triskele_relativity::scheme::{Order, Scheme};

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

pub fn flat(x: [f64; 3]) -> Adm {
    at_rest(&[]).at(x, Lapse::Collapsed)
}

/// Holes of mass 1 in boxes that follow them on two levels, with the finest spacing 0.2.
pub fn nested_on(
    crew: Crew,
    holes: &[Puncture],
    scheme: Scheme,
    points: [usize; 3],
    change: impl Fn(Grid) -> Grid,
) -> Evolution {
    let solved = Punctures::new(holes).unwrap();
    let rungs = [2.4, 1.2].map(|reach| Rung { holes: vec![reach; holes.len()], ..Rung::default() });
    let grid = change(Grid::new(points, 0.8, Boundary::Radiative).mirrored(solved.mirrors()));
    let design = Design { step: 0.36, courant: 0.45, grid, refinement: Refinement(rungs.into()), scheme };
    let tracks = Tracks::new(holes.iter().map(|hole| (1.0, hole.position)));
    Evolution::new(&Device::cpu(), crew, design, tracks, |x| solved.at(x, Lapse::Collapsed)).unwrap()
}

pub fn nested(holes: &[Puncture], scheme: Scheme, points: [usize; 3], change: impl Fn(Grid) -> Grid) -> Evolution {
    nested_on((&Cluster::single()).into(), holes, scheme, points, change)
}

pub fn moving(position: [f64; 3], momentum: [f64; 3]) -> Puncture {
    Puncture { momentum, ..Puncture::at_rest(Mass::Own(1.0), position) }
}

pub fn binary() -> [Puncture; 2] {
    [moving([1.75, 0.1, 0.0], [0.0, 0.6, 0.0]), moving([-1.4, -0.15, 0.0], [0.1, -0.6, 0.0])]
}

pub fn usual() -> Scheme {
    Scheme { slow_start: 0.0, ..Scheme::moving_punctures(Order::default()) }
}

pub fn steps(evolution: &mut Evolution, count: usize) {
    (0..count).for_each(|_| evolution.step().unwrap());
}

/// All ranks' variables inside the boundary, in the order of their levels and indices.
pub fn values(evolution: &Evolution) -> Vec<(usize, [i64; 3], [f64; FIELDS])> {
    let mut points = vec![];
    for (level, boxes) in evolution.boxes().iter().enumerate() {
        evolution.for_each_point(level, boxes, |index, fields| points.push((level, index, fields.to_array()))).unwrap();
    }
    let mut points = evolution.cluster().gather(points).concat();
    points.sort_by_key(|&(level, index, _)| (level, index));
    points
}
