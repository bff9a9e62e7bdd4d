//! The command line, which is the only part of Triskele that writes to the terminal.
//!
//! | Module | Holds |
//! |---|---|
//! | `arguments` | the commands and their options |
//! | `terminal` | notes, progress and summaries |
//! | `hardware` | `devices` and `bench` |
//! | `nbody` | the commands on snapshots |
//! | `relativity` | the commands on black-hole runs |

mod arguments;
mod hardware;
mod nbody;
mod relativity;
mod terminal;

use std::path::Path;

pub use arguments::Arguments;
use arguments::Command;
use serde_json::{Value, json};
use terminal::Terminal;
use triskele::examples;
use triskele::job::{Destination, Error, Observer, Result, RunFile};

/// Does what the arguments ask, on a pool of threads.
pub fn execute(arguments: Arguments) -> Result<()> {
    let threads = arguments.threads.map_or(0, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build();
    pool.map_err(|cause| Error::failure(format!("cannot start threads: {cause}")))?.install(|| dispatch(arguments))
}

fn dispatch(Arguments { command, device, json, .. }: Arguments) -> Result<()> {
    let terminal = Terminal::new(json);
    match command {
        Command::Run { file, out, set } => {
            let file = RunFile::read(&file, &set)?;
            let destination =
                out.map_or_else(|| Destination::Numbered(Path::new("runs").join(file.stem())), Destination::Exactly);
            let outcome = triskele::run(&file, &device.open()?, &destination, &terminal)?;
            terminal.summary(&outcome.summary);
            terminal.note(&format!("the results are in {}", outcome.folder.display()));
        }
        Command::Example { name: Some(name) } => {
            let example = examples::find(&name)?;
            terminal.line(example.text.trim_end());
            terminal.json(&json!({ "name": example.name, "text": example.text }));
        }
        Command::Example { name: None } => {
            examples::all()
                .iter()
                .for_each(|example| terminal.line(&format!("{:<20}{}", example.name, example.description())));
            terminal
                .json(&examples::all().iter().map(|example| (example.name, example.description())).collect::<Value>());
        }
        Command::Devices { verify } => hardware::devices(device, verify, &terminal)?,
        Command::Bench { name } => hardware::bench(&device.open()?, name.as_deref(), &terminal)?,
        Command::Nbody(command) => nbody::execute(command, device, &terminal)?,
        Command::Relativity(command) => relativity::execute(command, &terminal)?,
    }
    Ok(())
}
