//! Other codes' files.
//!
//! | Module | Holds |
//! |---|---|
//! | `toolkit` | ψ₄, tracks and horizons as the Einstein Toolkit writes them, for kuibit |
//! | `vtk` | slices and volumes, for ParaView and VisIt |
//! | `sheets` | the lapse of a slice, read back |
//! | `catalogues` | waveforms in the formats of SXS and of LIGO and Virgo |
//! | `amss_output`, `amss_input` | AMSS-NCKU's results and its parameter file |
//! | `hdf5` | the little of HDF5 that these need |

mod amss_input;
mod amss_output;
mod catalogues;
mod hdf5;
mod sheets;
pub(crate) mod toolkit;
pub(crate) mod vtk;

use std::path::{Path, PathBuf};

pub use amss_input::{Imported, import_amss};
use job::{Error, Result};
use serde::Deserialize;
pub use sheets::{Sheet, last_lapse};

use crate::waveform::{Options, RunFolder, analyse};

/// A format in which a run's results can be exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// `rhOverM_Asymptotic_GeometricUnits.h5`, for the `sxs` and `scri` packages.
    Sxs,
    /// `lvc.h5`, for LALSuite and PyCBC.
    Lvc,
    /// AMSS-NCKU's four `.dat` files.
    Amss,
}

/// Writes a run's results into the folder `out`, and returns the files.
pub fn export(run: &RunFolder, format: Format, options: Options, out: &Path) -> Result<Vec<PathBuf>> {
    let made = || std::fs::create_dir_all(out).map_err(|cause| Error::writing(out, cause));
    if format == Format::Amss {
        made()?;
        return amss_output::write(run, out);
    }
    let (waveform, report) = analyse(run, options)?;
    made()?;
    let (name, tree) = match format {
        Format::Sxs => ("rhOverM_Asymptotic_GeometricUnits.h5", catalogues::sxs(run, &waveform, &report)),
        _ => ("lvc.h5", catalogues::lvc(run, &waveform, &report)?),
    };
    tree.write(&out.join(name))?;
    Ok(vec![out.join(name)])
}

/// Numbers with all their digits, and `separator` between them.
fn joined(numbers: impl IntoIterator<Item = f64>, separator: &str) -> String {
    numbers.into_iter().map(|number| format!("{number:?}")).collect::<Vec<_>>().join(separator)
}
