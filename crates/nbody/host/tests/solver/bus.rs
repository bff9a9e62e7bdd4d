//! What crosses the bus in a step on a GPU.

use device::Choice;
use triskele_nbody::initial::Sphere;

use super::*;

/// A particle's position and velocity take 48 bytes.
const COUNT: usize = 27_000;

/// The bytes that cross in a step, and the forces that it computes, for each particle.
fn traffic(snapshot: Snapshot<'static>, options: Options, stepping: Stepping, stop: f64) -> [f64; 2] {
    let (device, cluster) = (Choice::OpenCl(0).open().unwrap(), Cluster::single());
    let (state, gravity) = (State::new(snapshot, &cluster), Gravity::new(&device, options).unwrap());
    let mut simulation = Simulation::new(&device, &cluster, state, gravity, stepping).unwrap();
    let before = device.usage().bytes_moved;
    simulation.step(stop).unwrap();
    [device.usage().bytes_moved - before, simulation.updates()].map(|total| total as f64 / COUNT as f64)
}

#[test]
#[ignore = "needs OpenCL"]
fn a_step_with_a_tree_moves_less_than_one_coordinate_a_particle() {
    let sphere = isolated(Sphere::Plummer.draw(COUNT, 3), 0.01);
    let options = options_for(&sphere, 1e-3);
    let [bytes, forces] = traffic(sphere, options, Stepping::fixed(0.01), 0.01);
    assert!(bytes < 8.0 && forces == 1.0, "{bytes} bytes for {forces} forces");
}

#[test]
#[ignore = "needs OpenCL"]
fn block_steps_move_less_than_one_coordinate_a_force() {
    let sphere = isolated(Sphere::Plummer.draw(COUNT, 3), 0.01);
    let options = options_for(&sphere, 1e-3);
    let [bytes, forces] = traffic(sphere, options, Stepping::accuracy(0.01), 0.05);
    assert!(bytes < 8.0 * forces && forces > 1.0, "{bytes} bytes for {forces} forces");
}

#[test]
#[ignore = "needs OpenCL"]
fn a_step_with_treepm_moves_less_than_one_coordinate_a_particle() {
    let early = early_box(30, 50.0, 0.02);
    let options = Options { mesh: Some(48), ..options_for(&early, 1e-2) };
    let [bytes, forces] = traffic(early, options, Stepping::fixed(0.01), 0.0202);
    assert!(bytes < 8.0 && forces == 1.0, "{bytes} bytes for {forces} forces");
}
