//! What the `triskele nbody` commands do. Each returns its summary.
//!
//! | Module | Holds |
//! |---|---|
//! | `forces` | the forces of one snapshot |
//! | `files` | describing and converting snapshots |
//! | `measure` | power spectra, halos, profiles and images |
//! | `import` | GADGET's parameter files |

mod files;
mod forces;
mod import;
mod measure;

use std::path::{Path, PathBuf};

pub use forces::ForceTask;
pub use import::{Import, import};
use job::number::Positive;
use job::{Error, Observer, Result};

use crate::settings::{CosmologySettings, UnitSettings};
use crate::snapshot::{Assume, Provenance, Snapshot};
use crate::system::{describe, interpret};

/// A snapshot, and what the user knows of it that it does not say.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Its file, or one of them.
    pub path: PathBuf,
    /// Its units.
    pub units: UnitSettings,
    /// How its box expands.
    pub cosmology: Option<CosmologySettings>,
    /// The side of its periodic box.
    pub box_size: Option<Positive>,
    /// Whether it is to be taken for an isolated system.
    pub isolated: bool,
}

impl Source {
    /// Reads the snapshot.
    pub fn open(&self, observer: &dyn Observer) -> Result<(Snapshot<'static>, Provenance)> {
        if self.isolated && (self.cosmology.is_some() || self.box_size.is_some()) {
            return Err(Error::input("a periodic box is not isolated").fix("leave out --isolated"));
        }
        let is_cosmological = self.cosmology.as_ref().map(|_| true).or(self.isolated.then_some(false));
        let assume = Assume { is_cosmological, time: None, box_size: self.box_size.map(Positive::get) };
        let (mut snapshot, provenance) = Snapshot::open(&self.path, assume)?;
        interpret(&mut snapshot.header, &provenance, &mut self.units.clone(), &mut self.cosmology.clone())
            .map_err(|(_, error)| error.at(self.path.display()))?;
        provenance.remarks.iter().for_each(|remark| observer.note(remark));
        describe(&snapshot.whole(), observer);
        let is_told = self.cosmology.as_ref().is_some_and(|given| given.omega_lambda.is_some());
        if snapshot.header.cosmology.is_some() && !provenance.gives_lambda && !is_told {
            observer.note("the file does not give Ω_Λ, so the universe is taken to be flat; --omega-lambda sets it");
        }
        Ok((snapshot, provenance))
    }

    /// Refuses to write where it cannot be done, or over any file of this snapshot.
    fn check_output(&self, output: &Path) -> Result<()> {
        let is_same = |a: &Path, b: &Path| a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b));
        if crate::snapshot::files_of(&self.path).iter().any(|input| is_same(input, output)) {
            return Err(Error::input(format!("{} would replace the input", output.display()))
                .fix("name another file with --out"));
        }
        if !output.parent().is_some_and(|folder| folder.as_os_str().is_empty() || folder.is_dir()) || output.is_dir() {
            return Err(Error::input(format!("{} is not a file in a folder that exists", output.display())));
        }
        Ok(())
    }
}
