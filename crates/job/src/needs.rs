//! What a run will take, and whether this machine has it.

use std::path::Path;

use cluster::Cluster;
use device::Device;
use serde::Serialize;
use sysinfo::System;

use crate::{Error, Result};

/// The room that a run needs on all its ranks together, in bytes.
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

/// The most bytes of memory that this process has held, where the system tells.
pub(crate) fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(1024 * status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()?)
}

/// The cores that this rank may use, but no more than its share of the machine.
pub fn cores_for(cluster: &Cluster) -> usize {
    let allowed = std::thread::available_parallelism().map_or(1, usize::from);
    let ranks = cluster.place_on_machine().1;
    if ranks == 1 {
        return allowed;
    }
    let mut system = System::new();
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    allowed.min(system.cpus().len() / ranks).max(1)
}

impl Needs {
    /// Refuses a run that needs more memory than this rank's GPU has, or for the CPU, this machine or this job on it.
    pub fn check_memory(self, device: &Device, cluster: &Cluster) -> Result<()> {
        let ranks = if device.is_cpu() { cluster.place_on_machine().1 } else { 1 };
        let memory = self.memory * ranks as f64 / cluster.size() as f64;
        let mut system = System::new();
        system.refresh_memory();
        let host = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        let (total, place) = (
            device.memory().unwrap_or(host) as f64,
            if device.is_cpu() { "this machine".into() } else { device.name() },
        );
        if total > 0.0 && memory > total {
            let message =
                format!("the run needs about {} of memory, and {place} has {}", gigabytes(memory), gigabytes(total));
            return Err(Error::input(message).fix("use a smaller problem or more or larger machines or cards"));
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
