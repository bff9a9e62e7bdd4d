//! A cold sphere collapses and settles, and its energy is kept.

use triskele::device::Device;
use triskele::job::{Result, RunFile, Silent};
use triskele::nbody::gravity::{Bodies, Gravity, Options};
use triskele::nbody::simulation::Simulation;
use triskele::nbody::snapshot::Snapshot;

const SETTINGS: &str = r#"
problem = "nbody"
initial = { model = "plummer", count = 5000 }
time.end = 0
"#;

fn main() -> Result<()> {
    let (device, text) = (Device::cpu(), |text: &str| RunFile::new("example".as_ref(), text.into(), &[]));
    let mut snapshot = Snapshot::of_run_file(&text(SETTINGS)?, &Silent)?;

    // One evaluation of forces. A Plummer sphere has the potential energy −3π/32.
    let bodies = Bodies::new(&device, &snapshot.positions, &snapshot.masses, &[0.0])?;
    let forces = Gravity::new(&device, Options::default())?.forces(&bodies)?;
    let energy = 0.5 * forces.iter().map(|force| force.potential).sum::<f64>() / forces.len() as f64;
    println!("potential energy {energy:.4}");

    // The same particles, from rest.
    snapshot.velocities.to_mut().fill([0.0; 3]);
    let mut simulation = Simulation::of_snapshot(snapshot, &text("gravity.softening = 0.05\ntime.end = 4")?, &device)?;
    for stop in [1.0, 2.0, 3.0, 4.0] {
        while simulation.time() < stop {
            simulation.step(stop)?;
        }
        let (totals, error) = (simulation.totals(), simulation.balance().error);
        println!("t = {stop}: 2K/|U| = {:.3}, energy error {error:.1e}", -2.0 * totals.kinetic / totals.potential);
    }
    Ok(())
}
