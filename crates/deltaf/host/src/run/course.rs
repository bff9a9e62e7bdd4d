//! How far a run has come, and its checkpoints.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cluster::Cluster;
use job::state::State;
use job::{Error, Folder, Observer, Result};
use serde::{Deserialize, Serialize};

use super::conversion::Outcome;
use super::viscosities::Point;
use crate::journal::Record;
use crate::settings::{CrossSectionSetting, Settings};

/// What tells whether a run is given the same input again. Its files may have moved.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Inputs {
    /// Without their paths.
    settings: String,
    /// A checksum of each file.
    files: Vec<u64>,
}

impl Inputs {
    pub fn new(settings: &Settings, surfaces: impl Iterator<Item = u64>) -> Result<Self> {
        let mut settings = settings.clone();
        let gas = &mut settings.gas;
        let sections = gas.process.iter_mut().map(|one| &mut one.cross_section).chain([&mut gas.cross_section]);
        let tables =
            sections.filter_map(|one| if let CrossSectionSetting::Table(path) = one { Some(path) } else { None });
        let checksum = |path: &mut PathBuf| {
            Ok(crc32fast::hash(job::read_text(&std::mem::replace(path, ".".into()))?.as_bytes()).into())
        };
        let files = tables.chain(&mut gas.hadrons).chain(&mut gas.decay_modes).map(checksum);
        let files = files.chain(surfaces.map(Ok)).collect::<Result<_>>()?;
        settings.surface.iter_mut().for_each(|surface| surface.file = None);
        Ok(Self { settings: toml::to_string(&settings).map_err(Error::failure)?, files })
    }

    fn check(&self, earlier: &Self) -> Result<()> {
        // A later version may have further keys, which get their defaults.
        let settings = toml::from_str::<Settings>(&earlier.settings).ok().and_then(|all| toml::to_string(&all).ok());
        let changed = match settings {
            settings if settings.as_ref() != Some(&self.settings) => "its run.toml has",
            _ if earlier.files != self.files => "its surfaces, hadrons or cross sections have",
            _ => return Ok(()),
        };
        Err(Error::input(format!("the run cannot go on, since {changed} changed")).fix("undo that, or start a new run"))
    }
}

/// One rank's part of a checkpoint. Only the root's has more than `begun`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Saved {
    inputs: Inputs,
    /// The states whose viscosities are in the tables.
    pub points: Vec<Point>,
    /// The basis functions for shear and for bulk in the first.
    pub functions: [usize; 2],
    /// χ over the surfaces' states.
    pub chi: Record,
    /// What each finished surface has given, or its fault.
    pub finished: BTreeMap<usize, std::result::Result<Outcome, String>>,
    /// The first so many surfaces are in the tables.
    pub listed: usize,
    /// The surfaces that this rank is to go on with.
    pub begun: BTreeMap<usize, Record>,
}

impl State for Saved {
    const KIND: &'static str = "deltaf";
    const FORMAT: u32 = 1;
}

/// A run that is going on.
pub(super) struct Course<'a> {
    pub folder: &'a Folder,
    pub observer: &'a dyn Observer,
    pub cluster: &'a Cluster,
    pub saved: Saved,
}

impl<'a> Course<'a> {
    /// Every rank starts with all that the folder's checkpoint holds.
    pub fn new(folder: &'a Folder, observer: &'a dyn Observer, cluster: &'a Cluster, inputs: Inputs) -> Result<Self> {
        let mut saved = folder.restored()?.unwrap_or_else(|| Saved { inputs: inputs.clone(), ..Saved::default() });
        inputs.check(&saved.inputs)?;
        for part in 1..folder.parts() {
            saved.begun.extend(folder.part::<Saved>(part)?.begun);
        }
        // No rank replaces the parts while another reads them.
        cluster.barrier();
        Ok(Self { folder, observer, cluster, saved })
    }

    fn part(&self, complete: impl FnOnce(&mut Saved) -> Result<()>) -> Result<Saved> {
        let mut part = match self.cluster.is_root() {
            true => self.saved.clone(),
            false => Saved { begun: self.saved.begun.clone(), ..Saved::default() },
        };
        complete(&mut part).map(|()| part)
    }

    /// Offers a checkpoint, to which `complete` adds the work at hand. All ranks call this.
    pub fn offer(&self, complete: impl FnOnce(&mut Saved) -> Result<()>) -> Result<()> {
        self.folder.checkpoint(self.observer, || self.part(complete))
    }

    /// The same with a checkpoint whether or not one is due.
    pub fn save(&self, complete: impl FnOnce(&mut Saved) -> Result<()>) -> Result<()> {
        self.folder.save(&self.part(complete)?)
    }
}
