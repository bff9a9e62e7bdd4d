//! The command line, which is the only part of Triskele that writes to the terminal.
//!
//! | Module | Holds |
//! |---|---|
//! | `arguments` | the commands and their options |
//! | `terminal` | notes, progress and summaries |
//! | `signals` | requests for a checkpoint, or to stop |
//! | `hardware` | `devices` and `bench` |
//! | `nbody` | the commands on snapshots |
//! | `relativity` | the commands on black-hole runs |

mod arguments;
mod hardware;
mod nbody;
mod relativity;
mod signals;
mod terminal;

use std::path::Path;

pub use arguments::Arguments;
use arguments::Command;
use clap::CommandFactory;
use serde_json::{Value, json};
use terminal::Terminal;
use triskele::examples;
use triskele::job::{Destination, Error, Result, RunFile};

/// Does what the arguments ask, on a pool of threads.
pub fn execute(arguments: Arguments) -> Result<()> {
    let threads = arguments.threads.map_or(0, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build();
    pool.map_err(|cause| Error::failure(format!("cannot start threads: {cause}")))?.install(|| dispatch(arguments))
}

fn dispatch(Arguments { command, device, json, .. }: Arguments) -> Result<()> {
    let mut terminal = Terminal::new(json);
    match command {
        Command::Run { file, out, set, overwrite, clock } => {
            terminal.pace = clock.into();
            let file = RunFile::read(&file, &set)?;
            let destination = match out {
                Some(out) if overwrite => Destination::Replacing(out),
                Some(out) => Destination::Exactly(out),
                None => Destination::Numbered(Path::new("runs").join(file.stem())),
            };
            terminal.outcome(&triskele::run(&file, &device.open()?, &destination, &terminal)?);
        }
        Command::Check { file, set } => {
            terminal.summary(&triskele::check(&RunFile::read(&file, &set)?, &device.open()?, &terminal)?)
        }
        Command::Resume { folder, set, clock } => {
            terminal.pace = clock.into();
            terminal.outcome(&triskele::resume(&folder, &set, &device.open()?, &terminal)?);
        }
        Command::Report { folder } => terminal.summary(&json!({ "report": triskele::report::write(&folder)? })),
        Command::Completions { shell } => {
            let mut script = vec![];
            clap_complete::generate(shell, &mut Arguments::command(), "triskele", &mut script);
            terminal.line(String::from_utf8_lossy(&script).trim_end());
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
