//! Timings of the right-hand side, of whole steps on one level and on many, of initial data and of measurements.

use cluster::Cluster;
use device::Device;
use job::Result;
use job::bench::{Benchmark, Effort, Measurement, shortest_time};

use crate::evolution::{Design, Evolution, Tracks};
use crate::initial::{Binary, Lapse, Mass, Puncture, Punctures};
use crate::measure::{Horizons, Spheres};
use crate::mesh::{Boundary, Grid, Refinement, Rung};
use crate::scheme::{Order, Scheme};

/// The right-hand side is that of the interior alone. A step includes a radiative boundary, whose points are not counted.
fn one_level(device: &Device, order: Order, side: usize, whole_step: bool) -> Result<Measurement> {
    let holes = Punctures::new(&[0.5, -0.5].map(|z| Puncture::at_rest(Mass::Bare(0.5), [0.0, 0.0, z])))?;
    let grid = Grid::new([side; 3], 15.0 / 64.0, if whole_step { Boundary::Radiative } else { Boundary::Periodic });
    let design = Design { step: 0.01, ..Design::uniform(grid, Scheme::moving_punctures(order)) };
    let mut evolution =
        Evolution::new(device, &Cluster::single(), design, Tracks::default(), |x| holes.at(x, Lapse::Collapsed))?;
    evolution.step()?;
    let seconds = shortest_time(device, || if whole_step { evolution.step() } else { evolution.evaluate_rates() })?;
    let unit = if whole_step { "updates/s" } else { "points/s" };
    Ok(Measurement { seconds, rate: side.pow(3) as f64 / seconds, unit, error: None })
}

/// The right-hand side reads the variables. RK4's four stages read or write 16 copies of them.
fn effort(order: Order, whole_step: bool) -> Effort {
    let (stages, copies) = if whole_step { (4.0, 16.0) } else { (1.0, 1.0) };
    let double = stages * relativity_kernels::grid::operations(order.0) as f64;
    Effort { bytes: copies * 8.0 * crate::FIELDS as f64, single: 0.0, double }
}

fn binary(mass_ratio: f64) -> [Puncture; 2] {
    let masses = [mass_ratio, 1.0].map(|share| share / (1.0 + mass_ratio));
    let binary = Binary { masses, separation: 10.0, spins: [[0.0, 0.0, 0.31], [0.0, 0.0, -0.46]] };
    binary.punctures(binary.tangential_momentum(), binary.radial_momentum())
}

fn initial_data(device: &Device, mass_ratio: f64) -> Result<Measurement> {
    let mut error = 0.0;
    let seconds = shortest_time(device, || Punctures::new(&binary(mass_ratio)).map(|holes| error = holes.error))?;
    Ok(Measurement { seconds, rate: 1.0 / seconds, unit: "solutions/s", error: Some(error) })
}

/// GW150914 on AMSS-NCKU's nine levels: five fixed ones of this many points, and four of half as many around each hole.
fn nine_levels(device: &Device, side: usize) -> Result<Evolution> {
    let holes = Punctures::new(&binary(36.0 / 29.0))?;
    let grid = Grid::new([side; 3], 640.0 / side as f64, Boundary::Radiative).mirrored(holes.mirrors());
    let rung = |level: i32| match 320.0 * 0.5_f64.powi(level) {
        reach if level < 5 => Rung { fixed: [reach; 3], ..Rung::default() },
        reach => Rung { holes: vec![0.5 * reach; 2], ..Rung::default() },
    };
    let (refinement, scheme) = (Refinement((1..9).map(rung).collect()), Scheme::moving_punctures(Order::default()));
    let design = Design { step: grid.spacing / 16.0, courant: 0.5, grid, refinement, scheme };
    let tracks = Tracks::new(holes.holes.iter().map(|hole| (hole.mass.get(), hole.position)));
    Evolution::new(device, &Cluster::single(), design, tracks, |x| holes.at(x, Lapse::Collapsed))
}

fn nested_step(device: &Device, side: usize) -> Result<Measurement> {
    let mut evolution = nine_levels(device, side)?;
    let seconds = shortest_time(device, || evolution.step())?;
    Ok(Measurement {
        seconds,
        rate: (evolution.updates() / evolution.steps()) as f64 / seconds,
        unit: "updates/s",
        error: None,
    })
}

fn horizons(device: &Device) -> Result<Measurement> {
    let (evolution, horizons, mut found) = (nine_levels(device, 64)?, Horizons::default(), vec![]);
    let seconds =
        shortest_time(device, || horizons.find(&evolution, &mut Default::default()).map(|horizons| found = horizons))?;
    let error = found.iter().map(|(_, horizon)| horizon.residual).reduce(f64::max);
    Ok(Measurement { seconds, rate: found.len() as f64 / seconds, unit: "horizons/s", error })
}

fn sphere(device: &Device) -> Result<Measurement> {
    let (evolution, spheres) = (nine_levels(device, 64)?, Spheres::new(8));
    let seconds = shortest_time(device, || spheres.read(&evolution, 50.0).map(drop))?;
    Ok(Measurement { seconds, rate: 1.0 / seconds, unit: "spheres/s", error: None })
}

/// The relativity benchmarks.
pub fn benchmarks() -> Vec<Benchmark> {
    let mut all = vec![];
    for (work, whole_step) in [("rhs", false), ("update", true)] {
        for order in Order::all() {
            all.extend([24, 64, 100].map(|side| {
                let name = format!("relativity/{work}/{}/{side}", usize::from(order));
                Benchmark::new(name, move |device| one_level(device, order, side, whole_step))
                    .costing(move || effort(order, whole_step))
            }));
        }
    }
    all.extend([48, 96].map(|side| {
        Benchmark::new(format!("relativity/nested/{side}"), move |device| nested_step(device, side))
            .costing(|| effort(Order::default(), true))
    }));
    let large = |device: &Device| one_level(device, Order::default(), 256, true);
    all.push(
        Benchmark::new("relativity/update/4/256".into(), large).for_cards().costing(|| effort(Order::default(), true)),
    );
    for (name, ratio) in [("gw150914", 36.0 / 29.0), ("q10", 10.0), ("q1000", 1e3)] {
        all.push(Benchmark::new(format!("relativity/initial/{name}"), move |device| initial_data(device, ratio)));
    }
    all.extend([
        Benchmark::new("relativity/horizons".into(), horizons),
        Benchmark::new("relativity/sphere".into(), sphere),
    ]);
    all
}
