//! The solver against exact solutions and independent sums.

mod analysis;
mod bus;
mod cosmology;
mod data;
mod files;
mod forces;
mod hybrid;
mod motion;
mod periodic;
mod ranks;
mod runs;

use std::f64::consts::PI;

use cluster::Cluster;
use device::Device;
use job::number::{Positive, Tolerance};
use triskele_nbody::cosmology::Cosmology;
use triskele_nbody::gravity::{Gravity, Method, Options};
use triskele_nbody::initial::{Lattice, Spectrum};
use triskele_nbody::simulation::{Simulation, State, Stepping};
use triskele_nbody::snapshot::{Family, Header, Snapshot, Units};

type Vectors = Vec<[f64; 3]>;

fn norm(x: [f64; 3]) -> f64 {
    x[0].hypot(x[1]).hypot(x[2])
}

fn minus(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [0, 1, 2].map(|k| a[k] - b[k])
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() < tolerance, "{found} against {expected}");
}

/// Particles of type 1 that share a mass.
fn snapshot(
    header: Header,
    (positions, velocities): (Vectors, Vectors),
    mass: f64,
    softening: f64,
) -> Snapshot<'static> {
    let count = positions.len();
    let (masses, softening) = (vec![mass / count as f64; count], vec![softening; count]);
    let family = Family { ids: (0..count as u64).collect(), positions, velocities, masses, softening };
    Snapshot::new(header, vec![Family::default(), family])
}

/// The same with G = 1 and a mass of 1, and no box.
fn isolated(particles: (Vectors, Vectors), softening: f64) -> Snapshot<'static> {
    snapshot(Header::isolated(Units::SCALE_FREE), particles, 1.0, softening)
}

/// Flat ΛCDM in units of Mpc/h and km/s.
fn lcdm() -> Cosmology {
    Cosmology::flat(0.3, 100.0)
}

/// Particles that fill an expanding box, in units of Mpc/h and km/s.
fn expanding(
    cosmology: Cosmology,
    a: f64,
    side: f64,
    particles: (Vectors, Vectors),
    softening: f64,
) -> Snapshot<'static> {
    let units = Units { hubble: 0.7, ..Units::physical(Units::BOX_SCALE) };
    let header = Header { time: a, box_size: Some(side), cosmology: Some(cosmology), ..Header::isolated(units) };
    snapshot(header, particles, cosmology.omega_matter * 3e4 / (8.0 * PI * units.g) * side.powi(3), softening)
}

fn lattice(grid: usize, box_size: f64) -> Lattice {
    Lattice { grid, box_size, seed: 3, is_fixed: false, is_paired: false, is_second_order: true }
}

fn spectrum() -> Spectrum {
    let spectrum = Spectrum::eisenstein_hu(0.3, 0.048, 0.7, 0.96);
    let factor = 0.82 / spectrum.sigma8();
    spectrum.amplified(factor)
}

/// A ΛCDM box at the scale factor `a`.
fn early_box(grid: usize, side: f64, a: f64) -> Snapshot<'static> {
    let spectrum = spectrum();
    expanding(lcdm(), a, side, lattice(grid, side).displace(&lcdm(), a, |k| spectrum.at(k)), side / grid as f64 / 30.0)
}

/// The default options for a snapshot, with this tolerance.
fn options_for(snapshot: &Snapshot, tolerance: f64) -> Options {
    let (box_size, g) = (snapshot.header.box_size.map(Positive::of), Positive::of(snapshot.header.units.g));
    Options {
        method: Method::usual(box_size.is_some()),
        tolerance: Tolerance::of(tolerance),
        box_size,
        g,
        ..Options::default()
    }
}

fn resume(state: State<'static>, gravity: Gravity, stepping: Stepping) -> Simulation {
    resume_on(&Cluster::single(), state, gravity, stepping)
}

fn resume_on(cluster: &Cluster, state: State<'static>, gravity: Gravity, stepping: Stepping) -> Simulation {
    Simulation::new(&Device::cpu(), cluster, state, gravity, stepping).unwrap()
}

fn start_with(snapshot: Snapshot<'static>, options: Options, stepping: Stepping) -> Simulation {
    resume(State::new(snapshot, &Cluster::single()), Gravity::new(&Device::cpu(), options).unwrap(), stepping)
}

fn start(snapshot: Snapshot<'static>, stepping: Stepping) -> Simulation {
    let options = options_for(&snapshot, 1e-3);
    start_with(snapshot, options, stepping)
}

/// The particles at `stop`.
fn run_to(simulation: &mut Simulation, stop: f64) -> Snapshot<'static> {
    while simulation.time() < stop {
        simulation.step(stop).unwrap();
    }
    assert_eq!(simulation.time(), stop);
    simulation.state().unwrap().snapshot.into_owned()
}
