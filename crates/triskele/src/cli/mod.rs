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

use std::ffi::OsString;
use std::path::Path;

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use cluster::Cluster;
use job::{Destination, Error, Kind, Result, RunFile, Stage};
use serde_json::{Value, json};
use terminal::Terminal;

use crate::auto::device_for;
use crate::examples;

/// Does what a command line asks, with the ranks that were started together, and returns the exit status.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    device::return_large_blocks();
    let end = |error: Error, speaks: bool| {
        if speaks {
            eprintln!("error: {error}");
        }
        if error.kind == Kind::Input { 2 } else { 1 }
    };
    let cluster = match cluster_mpi::world() {
        Ok(cluster) => cluster,
        Err(refusal) => {
            if !refusal.is_first {
                // A launcher ends all ranks when one fails, and the first must have had its say.
                std::thread::sleep(std::time::Duration::from_secs(1));
            }
            let fix = "start one process, or build with `--features mpi` and the MPI of the launcher";
            return end(Error::input(refusal.reason).fix(fix), refusal.is_first);
        }
    };
    match Arguments::try_parse_from(words) {
        Ok(arguments) => {
            cluster.jointly(|| execute(arguments, &cluster)).map_or_else(|error| end(error, cluster.is_root()), |()| 0)
        }
        Err(usage) => {
            let verdict = cluster.jointly(|| Err::<(), _>(Error::input(usage.kind())));
            if cluster.is_root() && verdict.is_err() {
                _ = usage.print();
            }
            usage.exit_code() as u8
        }
    }
}

/// Does what the arguments ask, on a pool of threads. Ranks that may all use the same cores divide them.
fn execute(arguments: Arguments, cluster: &Cluster) -> Result<()> {
    let threads = arguments.threads.map_or_else(|| job::cores_for(cluster), usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build();
    pool.map_err(|cause| Error::failure(format!("cannot start threads: {cause}")))?
        .install(|| dispatch(arguments, cluster))
}

fn dispatch(Arguments { command, device, json, .. }: Arguments, cluster: &Cluster) -> Result<()> {
    let mut terminal = Terminal::new(json, cluster.is_root());
    if cluster.size() > 1 && !matches!(command, Command::Run { .. } | Command::Resume { .. } | Command::Check { .. }) {
        return Err(Error::input("only `run`, `resume` and `check` work on several ranks").fix("start one process"));
    }
    match command {
        Command::Run { file, out, set, overwrite, clock } => {
            terminal.pace = clock.into();
            let file = RunFile::read(&file, &set)?;
            let destination = match out {
                Some(out) if overwrite => Destination::Replacing(out),
                Some(out) => Destination::Exactly(out),
                None => Destination::Numbered(Path::new("runs").join(file.stem())),
            };
            let device = &device_for(&file, device, cluster, &terminal)?;
            terminal.outcome(&crate::run(&file, &destination, Stage { device, cluster, observer: &terminal })?);
        }
        Command::Check { file, set, ranks } => {
            let (file, ranks) = (RunFile::read(&file, &set)?, ranks.map_or(cluster.size(), usize::from));
            let device = &device_for(&file, device, cluster, &terminal)?;
            terminal.summary(&crate::check(&file, ranks, Stage { device, cluster, observer: &terminal })?)
        }
        Command::Resume { folder, set, clock } => {
            terminal.pace = clock.into();
            let device = &device_for(&job::stored_run_file(&folder, &set)?, device, cluster, &terminal)?;
            terminal.outcome(&crate::resume(&folder, &set, Stage { device, cluster, observer: &terminal })?);
        }
        Command::Report { folder } => terminal.summary(&json!({ "report": report::write(&folder)? })),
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
