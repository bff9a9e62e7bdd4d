//! Small runs of each solver, and twenty kills for one.

use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant, SystemTime};

use triskele::job::random::Stream;

/// A small binary, whose boxes move several times.
pub const BINARY: &str = "problem = 'relativity'\nbinary = { mass_ratio = 1.2, separation = 4 }\ngrid.resolution = 0.3\n\
                          waves = { radii = [6], l_max = 2 }\ntime.end = 6";

/// A cluster whose particles have steps of many lengths.
pub const CLUSTER: &str = "problem = 'nbody'\ninitial = { model = 'plummer', count = 3000 }\ngravity.softening = 0.01\n\
                           time.end = 4\noutput.interval = 1";

/// A scan, χ over a surface, the spectra of two corrections, and events.
pub const HADRONS: &str = "problem = 'deltaf'\nsurface.blast_wave = {}\nsample.events = 600\ncorrection.compare = ['grad']\n\
    spectra = { pdg = [211, 2212], momenta = 100, angles = 60 }\nscan.temperature = [0.11, 0.12, 0.13, 0.14, 0.15, 0.16]\n\
    [gas]\ntemperature = 0.15\nspecies = [{ name = 'π', mass = 0.14, degeneracy = 3, kind = 'boson', pdg = 211 }, \
                                          { name = 'N', mass = 0.94, degeneracy = 4, kind = 'fermion', pdg = 2212 }]";

/// Sends SIGKILL to the ranks that a launcher has started, or else to the process itself.
fn kill(child: &mut Child) {
    let ranks = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", child.id())).unwrap_or_default();
    if ranks.is_empty() {
        child.kill().unwrap();
    } else {
        Command::new("sh").args(["-c", &format!("kill -KILL {ranks}")]).output().unwrap();
    }
    child.wait().unwrap();
}

/// Runs `run.toml` in `folder` into `unbroken`, and then into `broken` with SIGKILL at twenty moments: while it writes a
/// checkpoint, at random after its start, and at random after a checkpoint. `spawn(kills, arguments)` starts the
/// program, and `compare` is called whenever `broken` has come to its end.
pub fn twenty(folder: &Path, spawn: impl Fn(usize, &str) -> Child, compare: impl Fn()) {
    let finish = |child: Child| {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    let (begun, broken, mut random) = (Instant::now(), folder.join("broken"), Stream::new(1, 0));
    finish(spawn(0, "run run.toml --out unbroken --checkpoint-every 0s"));
    let (whole, mut kills, mut in_mid_write) = (begun.elapsed(), 0, 0);
    let changed = |name: &str| broken.join(name).metadata().and_then(|file| file.modified()).ok();
    let writing = || changed("checkpoint.partial").or(changed("checkpoint.next.partial"));
    while kills < 20 {
        let (is_new, before) = (!broken.exists(), [writing(), changed("checkpoint")]);
        let mut child = spawn(
            kills,
            if is_new {
                "run run.toml --out broken --checkpoint-every 0s"
            } else {
                "resume broken --checkpoint-every 0s"
            },
        );
        let is_fresh = |now: Option<SystemTime>, k: usize| now.is_some() && now != before[k];
        let is_time = || match kills % 3 {
            0 => is_fresh(writing(), 0),
            1 if !is_new => true,
            _ => is_fresh(changed("checkpoint"), 1),
        };
        while !is_time() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(100));
        }
        std::thread::sleep(whole.mul_f64(0.1 * random.uniform() * f64::from(kills % 3 > 0)));
        if child.try_wait().unwrap().is_none() {
            kill(&mut child);
            (kills, in_mid_write) = (kills + 1, in_mid_write + usize::from(is_fresh(writing(), 0)));
        } else {
            finish(child);
            compare();
            std::fs::remove_dir_all(&broken).unwrap();
        }
    }
    finish(spawn(kills, "resume broken --checkpoint-every 0s"));
    compare();
    println!("{in_mid_write} kills came in the middle of a checkpoint");
}
