//! From `[grid]` to levels, and whether they can hold the holes and the spheres.

use job::number::{Count, NonNegative, Positive};
use job::{Result, RunFile};

use crate::evolution::{Design, Tracks};
use crate::mesh::{Boundary, Grid, Halo, Refinement, Rung};
use crate::settings::{Axis, GridSettings};

/// The most points of the coarsest level: their variables would fill 700 TB.
const MOST_POINTS: f64 = 1e12;

/// The most refined levels. A mass ratio of 10⁴ has about 25.
const MOST_LEVELS: usize = 36;

/// A hole needs a spacing of no more than this share of its mass, which puts four points across its horizon.
const COARSEST: f64 = 0.25;

/// The levels of `given`, for holes at `centres` with these mirrors, or for a wave if there is no hole.
pub(super) fn levels(
    file: &RunFile,
    given: &mut GridSettings,
    centres: &[[f64; 3]],
    symmetry: [bool; 3],
    halo: Halo,
) -> Result<(Grid, Refinement)> {
    let holes = centres.len();
    let (Some(points), Some(spacing)) = (given.points, given.spacing) else {
        return Err(file
            .error("grid", "a grid of your own needs both `points` and `spacing`")
            .fix("give both, or only `resolution`"));
    };
    let resolution = given.resolution.get_or_insert(Positive::of(1.0)).get();
    let usual = if holes == 0 { Boundary::Periodic } else { Boundary::Radiative };
    if *given.boundary.get_or_insert(usual) != usual {
        return Err(
            file.error("grid.boundary", "a plane wave needs a periodic boundary, and holes need a radiative one")
        );
    }
    let mirrors =
        given.mirrors.get_or_insert_with(|| Axis::ALL.into_iter().filter(|&axis| symmetry[axis as usize]).collect());
    if let Some(axis) = mirrors.iter().find(|&&axis| !symmetry[axis as usize]) {
        let message = format!("the initial data is not its own image across {axis:?} = 0").to_lowercase();
        return Err(file
            .error("grid.mirrors", message)
            .fix("leave `mirrors` out, and those that there are will be used"));
    }
    let mirrors = Axis::ALL.map(|axis| mirrors.contains(&axis));

    // A period must be kept exactly. A radiative boundary may move out to the next even number of points.
    let scaled = points.map(|Count(n)| match n as f64 * resolution {
        scaled if holes > 0 => 2.0 * (0.5 * scaled - 1e-9).ceil(),
        _ if n == 1 => 1.0,
        scaled => scaled,
    });
    if scaled.iter().any(|n| (n - n.round()).abs() > 1e-9) {
        return Err(file.error("grid.resolution", format!("this makes {scaled:?} points, which are not whole numbers")));
    }
    if !(1.0..=MOST_POINTS).contains(&scaled.iter().product()) || scaled.iter().any(|&n| n > 1e6) {
        return Err(file.error(
            "grid.points",
            format!("a grid must have from 1 to {MOST_POINTS:e} points, and at most 1e6 along an axis"),
        ));
    }
    if given.levels.len() > MOST_LEVELS {
        return Err(file.error("grid.level", format!("a grid can have up to {MOST_LEVELS} refined levels")));
    }
    let grid = Grid::new(scaled.map(|n| n.round() as usize), spacing.get() / resolution, usual);
    let widest = scaled.into_iter().fold(0.0, f64::max) * grid.spacing;
    let mut rungs = vec![];
    for (n, level) in given.levels.iter().enumerate() {
        for (key, list) in [("holes", &level.holes), ("plunge", &level.plunge)] {
            if !list.is_empty() && list.len() != holes {
                let message = format!("`{key}` needs a half-width for each of the {holes} holes");
                return Err(file.error(&format!("grid.level.{n}.{key}"), message));
            }
        }
        let reach = |half_width: NonNegative| half_width.get().min(widest);
        let (fixed, remnant) =
            (level.fixed.map_or([0.0; 3], |fixed| fixed.map(reach)), level.remnant.map_or(0.0, reach));
        let [holes, plunge] = [&level.holes, &level.plunge].map(|list| list.iter().copied().map(reach).collect());
        let rung = Rung { fixed, holes, plunge, remnant };
        if rung
            .holes
            .iter()
            .chain(&rung.plunge)
            .chain(&fixed)
            .chain([&remnant])
            .any(|reach| reach / grid.spacing_of(n + 1) > 5e3)
        {
            return Err(
                file.error(&format!("grid.level.{n}"), "a box of this level would be more than 10,000 points wide")
            );
        }
        rungs.push(rung);
    }
    let refinement = Refinement(rungs);
    // A radiative boundary gives way to the refined levels, as each of them does to the next.
    let needed = refinement.reach(&grid, halo, centres).map(|reach| 2 * (reach / grid.spacing).round() as usize);
    let points = [0, 1, 2].map(|i| grid.points[i].max(if holes > 0 { needed[i] } else { 0 }));
    Ok((Grid::new(points, grid.spacing, usual).mirrored(mirrors), refinement))
}

/// The distance from the origin to the nearest side of the boundary.
pub(crate) fn boundary_distance(grid: &Grid) -> f64 {
    (0..3).map(|i| grid.corner[i] + grid.points[i] as f64 * grid.spacing).fold(f64::INFINITY, f64::min)
}

/// The spacing of the finest level that has `x`, or its image.
pub(crate) fn spacing_at(design: &Design, tracks: &Tracks, x: [f64; 3]) -> f64 {
    let grid = &design.grid;
    let x = [0, 1, 2].map(|i| if grid.mirrors[i] { x[i].abs() } else { x[i] });
    let cell = |level: usize| grid.cells_to(level, x).map(|cells| cells.floor() as i64);
    let levels = design.hierarchy(tracks);
    grid.spacing_of(
        (0..levels.len()).rfind(|&level| levels[level].iter().any(|region| region.contains(cell(level)))).unwrap_or(0),
    )
}

/// Refuses a grid that has no room for a level, a hole or a sphere, or that does not resolve a hole.
pub(super) fn check(file: &RunFile, design: &Design, tracks: &Tracks, radii: &[f64]) -> Result<()> {
    let (grid, levels) = (&design.grid, design.hierarchy(tracks).len());
    for (n, hole) in tracks.holes.iter().enumerate() {
        if (0..3).any(|i| hole.position[i].abs() + hole.mass > grid.corner[i] + grid.points[i] as f64 * grid.spacing) {
            let message = "the hole does not fit in the grid, which is centred on the origin";
            return Err(file.error(&format!("hole.{n}.position"), message).fix("use more points"));
        }
    }
    let is_wanted = |rung: &Rung| rung.fixed.iter().all(|&reach| reach > 0.0);
    if design.refinement.0.get(levels - 1).is_some_and(is_wanted) {
        let message = format!(
            "level {levels} has no room: it must stay {} coarser points inside the level before",
            design.scheme.halo().nesting()
        );
        return Err(file.error(&format!("grid.level.{}", levels - 1), message).fix("use more points"));
    }
    for hole in &tracks.holes {
        let (spacing, mass) =
            (spacing_at(design, tracks, hole.position), if tracks.have_merged { tracks.mass() } else { hole.mass });
        if spacing > COARSEST * mass * (1.0 + 1e-9) {
            let message = format!("a spacing of {spacing:.4} does not resolve a hole of mass {mass:.4}");
            let fix = format!("use {:.4} or less there, with a higher resolution or more levels", COARSEST * mass);
            return Err(file.error("grid", message).fix(fix));
        }
    }
    match radii.last() {
        Some(&radius) if radius >= boundary_distance(grid) => {
            let message =
                format!("the sphere of radius {radius} leaves the grid, which ends at {}", boundary_distance(grid));
            Err(file.error("waves.radii", message).fix("use smaller spheres or a larger grid"))
        }
        _ => Ok(()),
    }
}
