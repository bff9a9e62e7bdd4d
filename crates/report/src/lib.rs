//! `report.html`: one page with a run's pictures, results and settings, which needs no other file.
//!
//! | Module | Holds |
//! |---|---|
//! | `run` | a run's folder, which may be that of a run still going |
//! | `nbody`, `relativity`, `deltaf` | each solver's figures |
//! | `plot` | curves and images on labelled axes |
//! | `page` | the HTML around them |

mod deltaf;
mod nbody;
mod page;
mod plot;
mod relativity;
mod run;

use std::path::{Path, PathBuf};

use job::{Error, Result};

/// Writes the report of the run in `folder`, and returns its path.
pub fn write(folder: &Path) -> Result<PathBuf> {
    let run = run::Run::open(folder)?;
    let (title, figures) = match run.settings["problem"].as_str() {
        Some("nbody") => ("N-body", nbody::figures(&run)?),
        Some("relativity") => ("Relativity", relativity::figures(&run)?),
        Some("deltaf") => ("Viscous corrections", deltaf::figures(&run)?),
        _ => return Err(Error::reading(&folder.join("run.toml"), "it names no solver")),
    };
    let path = folder.join("report.html");
    job::write_text(&path, &page::page(&run, title, &figures)?.into_string())?;
    Ok(path)
}
