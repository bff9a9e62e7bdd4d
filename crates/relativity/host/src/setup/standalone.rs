//! Initial data and evolutions from a run file, for callers that take the steps themselves.

use cluster::Cluster;
use device::Device;
use job::{Problem, Result, RunFile, Silent};

use crate::Run;
use crate::evolution::Evolution;
use crate::initial::{Lapse, Punctures};
use crate::settings::Settings;

impl Punctures {
    /// The holes of a run file, and the lapse that they start with.
    pub fn of_run_file(file: &RunFile) -> Result<(Self, Lapse)> {
        let mut settings: Settings = file.parse()?;
        if settings.holes.is_empty() == settings.binary.is_none() {
            return Err(file.error("hole", "initial data needs [[hole]] tables or [binary], and not both"));
        }
        Ok((super::spacetime::holes(file, &mut settings)?, settings.evolution.initial_lapse))
    }
}

impl Evolution {
    /// A run file's evolution at its start, on one rank.
    pub fn of_run_file(file: &RunFile, device: &Device) -> Result<Self> {
        let cluster = Cluster::single();
        let run = Run::prepare(file, device, &cluster, &Silent)?;
        run.needs().map_or(Ok(()), |needs| needs.check_memory(device, &cluster))?;
        let super::Plan { spacetime, design, tracks, .. } = run.plan;
        Self::new(device, &cluster, design, tracks, |x| spacetime.at(x, 0.0))
    }
}
