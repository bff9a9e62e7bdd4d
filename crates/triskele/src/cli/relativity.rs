//! The commands on relativity runs, and on other codes' parameter files.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use job::number::Positive;
use job::{Error, Observer, Result, write_text};
use relativity::files::{self, Format};
use relativity::waveform::{self, Options, RunFolder};
use serde_json::json;

use super::terminal::Terminal;

#[derive(Subcommand)]
pub enum Command {
    /// Write a run's strain at infinity, and give its energy, kick, ringdown and eccentricity.
    Waves {
        /// The run's folder.
        #[arg(value_name = "DIR")]
        run: PathBuf,
        /// The table to write. The default is strain.csv in that folder.
        #[arg(long, value_name = "F.csv")]
        out: Option<PathBuf>,
        #[command(flatten)]
        choices: Choices,
    },
    /// Give the order of convergence, the phase error and the mismatch of runs at several resolutions.
    Converge {
        /// The runs' folders.
        #[arg(value_name = "DIR", num_args = 2.., required = true)]
        runs: Vec<PathBuf>,
    },
    /// Write a run's results in another code's format.
    Export {
        /// The run's folder.
        #[arg(value_name = "DIR")]
        run: PathBuf,
        /// The format.
        #[arg(long)]
        format: Target,
        /// The folder to write to. The default is the run's.
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        choices: Choices,
    },
    /// Turn AMSS-NCKU's input.par into a run file.
    Import {
        /// The parameter file.
        #[arg(value_name = "input.par")]
        file: PathBuf,
        /// A new file to write. The default is standard output.
        #[arg(long, value_name = "RUN.toml")]
        out: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Target {
    /// The strain, for the sxs and scri packages.
    Sxs,
    /// The strain, for LALSuite and PyCBC.
    Lvc,
    /// AMSS-NCKU's four .dat files.
    Amss,
}

#[derive(Args)]
pub struct Choices {
    /// Fit a polynomial of this degree in 1/R to all spheres. The default is perturbation theory on the outermost.
    #[arg(long, value_name = "N")]
    degree: Option<usize>,
    /// The strain's cutoff frequency for |m| = 2. The default is ¾ of the waves' first frequency.
    #[arg(long, value_name = "OMEGA")]
    cutoff: Option<Positive>,
}

impl From<Choices> for Options {
    fn from(Choices { degree, cutoff }: Choices) -> Self {
        Self { degree, cutoff: cutoff.map(Positive::get) }
    }
}

pub fn execute(command: Command, terminal: &Terminal) -> Result<()> {
    match command {
        Command::Waves { run, out, choices } => {
            let (waveform, report) = waveform::analyse(&RunFolder::open(&run)?, choices.into())?;
            let out = out.unwrap_or(run.join("strain.csv"));
            waveform.write_table(&out)?;
            let mut summary = json!(report);
            summary["strain"] = json!(out);
            terminal.summary(&summary);
        }
        Command::Converge { runs } => terminal.summary(&json!(waveform::converge(&runs)?)),
        Command::Export { run, format, out, choices } => {
            let format = [Format::Sxs, Format::Lvc, Format::Amss][format as usize];
            let written = files::export(&RunFolder::open(&run)?, format, choices.into(), out.as_ref().unwrap_or(&run))?;
            terminal.summary(&json!({ "files": written }));
        }
        Command::Import { file, out } => {
            let imported = files::import_amss(&file)?;
            match &out {
                Some(out) if out.exists() => {
                    return Err(Error::input(format!("{} exists", out.display())).fix("name a new file"));
                }
                Some(out) => write_text(out, &imported.run_file)?,
                None => terminal.line(imported.run_file.trim_end()),
            }
            imported.not_honoured.iter().for_each(|remark| terminal.note(&format!("not honoured: {remark}")));
            terminal.json(&json!(imported));
        }
    }
    Ok(())
}
