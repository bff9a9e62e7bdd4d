//! What a run will take, and whether this machine has it.

use std::path::Path;

use serde::Serialize;
use sysinfo::System;

use crate::{Error, Result};

/// The room that a run needs, in bytes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Needs {
    /// In memory, at the peak.
    pub memory: f64,
    /// On the disk, with a checkpoint and its replacement.
    pub disk: f64,
}

fn gigabytes(bytes: f64) -> String {
    format!("{:.1} GB", bytes / 1e9)
}

impl Needs {
    /// Refuses a run that needs more memory than this machine, or this job on it, has.
    pub fn check_memory(self) -> Result<()> {
        let mut system = System::new();
        system.refresh_memory();
        let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory) as f64;
        if total > 0.0 && self.memory > total {
            let message =
                format!("the run needs about {} of memory, and there is {}", gigabytes(self.memory), gigabytes(total));
            return Err(Error::input(message).fix("use a smaller problem or a larger machine"));
        }
        Ok(())
    }

    /// Refuses a run that needs more room than is free where `folder` will be.
    pub(crate) fn check_disk(self, folder: &Path) -> Result<()> {
        let absolute = std::path::absolute(folder).unwrap_or(folder.into());
        match absolute.ancestors().find_map(|path| fs4::available_space(path).ok()) {
            Some(free) if self.disk > free as f64 => {
                let (needed, free) = (gigabytes(self.disk), gigabytes(free as f64));
                let message =
                    format!("the run will write about {needed} to {}, where {free} is free", folder.display());
                Err(Error::input(message).fix("ask for less output, or name another folder with --out"))
            }
            _ => Ok(()),
        }
    }
}
