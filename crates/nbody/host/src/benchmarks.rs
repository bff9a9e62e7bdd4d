//! Timings of forces, steps and analysis.

use std::sync::LazyLock;

use cluster::Cluster;
use device::Device;
use job::Result;
use job::bench::{Benchmark, Effort, Measurement, shortest_time};
use job::number::{Positive, Tolerance};

use crate::analysis::{HaloSettings, PowerSettings};
use crate::cosmology::Cosmology;
use crate::gravity::{Bodies, Gravity, Method, Options, Request, percentile};
use crate::initial::{Lattice, Shape, Spectrum};
use crate::simulation::{Simulation, State, Stepping};
use crate::snapshot::{Column, Header, Ids, Snapshot, Units};

/// A ΛCDM box at z = 19 with `grid`³ particles, `spacing` Mpc/h apart.
pub(crate) fn early_box(grid: usize, spacing: f64) -> Snapshot<'static> {
    let (units, box_size, a) = (Units::physical(Units::BOX_SCALE), spacing * grid as f64, 0.05);
    let (cosmology, spectrum) =
        (Cosmology::flat(0.31, units.hubble_constant()), Spectrum::eisenstein_hu(0.31, 0.048, 0.68, 0.96));
    let spectrum = spectrum.clone().amplified(0.82 / spectrum.sigma8());
    let lattice = Lattice { grid, box_size, seed: 1, is_fixed: false, is_paired: false, is_second_order: true };
    let (positions, velocities) = lattice.displace(&cosmology, a, |k| spectrum.at(k));
    let counts = vec![0, positions.len(), 0, 0, 0, 0];
    Snapshot {
        header: Header {
            time: a,
            box_size: Some(box_size),
            cosmology: Some(cosmology),
            counts,
            ..Header::isolated(units)
        },
        ids: Ids::From(1),
        positions: positions.into(),
        velocities: velocities.into(),
        masses: Column::new(vec![0.31 * cosmology.critical_density(1.0, units.g) * spacing.powi(3)]),
        softening: Column::new(vec![spacing / 30.0]),
    }
}

/// The options for the forces in a box.
pub(crate) fn box_options(snapshot: &Snapshot) -> Options {
    Options {
        g: Positive::of(snapshot.header.units.g),
        ..Options::periodic(Positive::of(snapshot.header.box_size.unwrap_or(1.0)))
    }
}

/// Runs a box to z = 0.
fn evolve(device: &Device, snapshot: Snapshot<'static>, accuracy: f64) -> Result<Snapshot<'static>> {
    let (cluster, gravity) = (Cluster::single(), Gravity::new(device, box_options(&snapshot))?);
    let mut simulation =
        Simulation::new(device, &cluster, State::new(snapshot, &cluster), gravity, Stepping::accuracy(accuracy))?;
    while simulation.time() < 1.0 {
        simulation.step(1.0)?;
    }
    Ok(simulation.state()?.snapshot.into_owned())
}

/// A box of 64³ particles in 100 Mpc/h at z = 0, repeated `copies` times along each axis.
fn late_box(copies: usize) -> Snapshot<'static> {
    static BOX: LazyLock<Snapshot> =
        LazyLock::new(|| evolve(&Device::cpu(), early_box(64, 100.0 / 64.0), 0.16).expect("this box runs on the CPU"));
    let shift = |n: usize| [n % copies, n / copies % copies, n / copies / copies].map(|i| 100.0 * i as f64);
    let image = |n: usize| BOX.positions.iter().map(move |x| [0, 1, 2].map(|k| x[k] + shift(n)[k]));
    let mut snapshot = BOX.clone();
    (snapshot.positions, snapshot.velocities) =
        ((0..copies.pow(3)).flat_map(image).collect(), BOX.velocities.repeat(copies.pow(3)).into());
    (snapshot.header.counts[1], snapshot.header.box_size) = (snapshot.positions.len(), Some(100.0 * copies as f64));
    snapshot
}

fn per_particle(seconds: f64, count: usize) -> Measurement {
    Measurement { seconds, rate: count as f64 / seconds, unit: "particles/s", error: None }
}

/// Times the whole evaluation, with the tree's build, and measures the 99th percentile of its error.
fn time_forces(device: &Device, bodies: &Bodies, options: Options) -> Result<Measurement> {
    let (mut gravity, request, count) = (Gravity::new(device, options)?, Request::mutual(bodies), bodies.len());
    let mut forces = gravity.allocate(count)?;
    let seconds = shortest_time(device, || gravity.compute(request, &mut forces))?;
    let error = Some(percentile(&gravity.sample_errors(request, &[&forces], 2000)?, 0.99));
    Ok(match options.method {
        Method::Direct => Measurement { seconds, rate: (count * count) as f64 / seconds, unit: "pairs/s", error },
        _ => Measurement { error, ..per_particle(seconds, count) },
    })
}

fn isolated() -> Vec<Benchmark> {
    let benchmark = |name: String, shape: Shape, count: usize, method: Method, tolerance: f64| {
        let options = Options { method, tolerance: Tolerance::of(tolerance), ..Options::default() };
        Benchmark::new(format!("nbody/{name}"), move |device| {
            time_forces(
                device,
                &Bodies::new(device, &shape.positions(count, 1), &[1.0 / count as f64], &[0.0])?,
                options,
            )
        })
    };
    let tree = |shape: Shape, count: usize, tolerance: f64| {
        benchmark(format!("tree/{}/{count:e}/{tolerance:e}", shape.name()), shape, count, Method::Tree, tolerance)
    };
    let mut all = vec![];
    // A pair takes 20 operations, with its inverse root counted as one.
    let (single, double) = (Effort { single: 20.0, ..Effort::default() }, Effort { double: 20.0, ..Effort::default() });
    for (precision, tolerance, pair) in [("f32", 1e-5, single), ("f64", 1e-12, double)] {
        let direct = |count: usize| {
            benchmark(format!("direct/{precision}/{count}"), Shape::Plummer, count, Method::Direct, tolerance)
                .costing(move || pair)
        };
        all.extend([direct(100), direct(30_000), direct(500_000).for_cards()]);
    }
    all.extend([1000, 100_000].map(|count| tree(Shape::Plummer, count, 1e-3)));
    all.extend(Shape::ALL.map(|shape| tree(shape, 1_000_000, 1e-3)));
    all.push(tree(Shape::Plummer, 10_000_000, 1e-3).for_cards());
    all.extend([4e-2, 5e-3, 2e-4, 1e-6].map(|tolerance| tree(Shape::Plummer, 1_000_000, tolerance)));
    all
}

fn periodic() -> Vec<Benchmark> {
    let forces = |method: Method, epoch: &'static str, grid: usize, tolerance: f64| {
        let name = format!("nbody/{method:?}/{epoch}/{grid}/{tolerance:e}").to_lowercase();
        Benchmark::new(name, move |device| {
            let snapshot = if epoch == "late" { late_box(grid / 64) } else { early_box(grid, 100.0 / 64.0) };
            let options = Options { method, tolerance: Tolerance::of(tolerance), ..box_options(&snapshot) };
            time_forces(device, &Bodies::of(device, &snapshot)?, options)
        })
    };
    let mut all = Vec::from([16, 64, 128].map(|grid| forces(Method::TreePm, "early", grid, 1e-3)));
    all.extend([1e-2, 1e-3, 1e-4].map(|tolerance| forces(Method::TreePm, "late", 64, tolerance)));
    all.extend([
        forces(Method::TreePm, "late", 128, 1e-3),
        forces(Method::P3m, "late", 64, 1e-3),
        forces(Method::Pm, "late", 128, 1e-3),
        forces(Method::TreePm, "late", 256, 1e-2).for_cards(),
        forces(Method::Pm, "early", 512, 1e-3).for_cards(),
    ]);
    all.push(Benchmark::new("nbody/run/box/32".into(), |device| {
        let run = || evolve(device, early_box(32, 4.0), Stepping::ACCURACY).map(drop);
        Ok(per_particle(shortest_time(device, run)?, 32_usize.pow(3)))
    }));
    all.push(Benchmark::new("nbody/2lpt/128".into(), |device| {
        let generate = || {
            early_box(128, 1.0);
            Ok(())
        };
        Ok(per_particle(shortest_time(device, generate)?, 128_usize.pow(3)))
    }));
    all.push(Benchmark::new("nbody/power/128".into(), |device| {
        let snapshot = late_box(2);
        let bodies = Bodies::of(device, &snapshot)?;
        let measure = || PowerSettings::default().measure(device, &bodies, snapshot.header.box_size).map(drop);
        Ok(per_particle(shortest_time(device, measure)?, snapshot.len()))
    }));
    all.push(Benchmark::new("nbody/halos/128".into(), |device| {
        let snapshot = late_box(2);
        Ok(per_particle(shortest_time(device, || HaloSettings::default().find(&snapshot).map(drop))?, snapshot.len()))
    }));
    all
}

/// The N-body benchmarks.
pub fn benchmarks() -> Vec<Benchmark> {
    isolated().into_iter().chain(periodic()).collect()
}
