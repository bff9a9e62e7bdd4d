//! Two black holes start to fall into each other, and their horizons are followed.

use triskele::device::Device;
use triskele::job::{Result, RunFile};
use triskele::relativity::evolution::Evolution;
use triskele::relativity::measure::{Guesses, Horizons};

const SETTINGS: &str = r#"
problem = "relativity"
hole = [{ mass = 0.5, position = [0, 0, 1.5] }, { mass = 0.5, position = [0, 0, -1.5] }]
grid.resolution = 0.5
time.end = 4
"#;

fn main() -> Result<()> {
    let file = RunFile::new("example".as_ref(), SETTINGS.into(), &[])?;
    let mut evolution = Evolution::of_run_file(&file, &Device::cpu())?;
    let (horizons, mut guesses) = (Horizons::default(), Guesses::default());
    while evolution.time() < 3.9 {
        evolution.step()?;
        let masses: Vec<f64> = horizons.find(&evolution, &mut guesses)?.iter().map(|(_, found)| found.mass()).collect();
        println!("t = {:.2}: {:.4} apart, masses {masses:.4?}", evolution.time(), evolution.tracks().separation());
    }
    Ok(())
}
