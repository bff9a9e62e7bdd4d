//! The `triskele` command.

fn main() -> std::process::ExitCode {
    triskele::cli::main(std::env::args_os()).into()
}
