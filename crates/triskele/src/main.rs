//! The `triskele` command.

mod cli;

use std::process::ExitCode;

use clap::Parser;
use triskele::job::Kind;

fn main() -> ExitCode {
    match cli::execute(cli::Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(if error.kind == Kind::Input { 2 } else { 1 })
        }
    }
}
