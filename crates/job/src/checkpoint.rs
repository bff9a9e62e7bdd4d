//! The files of a checkpoint.
//!
//! Each rank saves its own part. The root's is the file `checkpoint`, whose header says how many parts there are and
//! which generation they belong to. The others are `checkpoint-parts/GENERATION-RANK`. The root replaces its file when
//! all other parts are safe, and only then are the parts of the generation before removed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cluster::Cluster;

use crate::state::{self, Context, State, Verified};
use crate::{Error, Result};

/// The file in a run's folder from which it can be resumed.
pub(crate) const CHECKPOINT: &str = "checkpoint";
const PARTS: &str = "checkpoint-parts";

fn path_of(folder: &Path, generation: u64, part: usize) -> PathBuf {
    if part == 0 { folder.join(CHECKPOINT) } else { folder.join(PARTS).join(format!("{generation}-{part}")) }
}

/// What the checkpoint in `folder` says of itself, if there is one. Its first part is checked whole.
pub(crate) fn context(folder: &Path) -> Result<Option<Context>> {
    let path = folder.join(CHECKPOINT);
    path.exists().then(|| Ok(Verified::read(&path)?.context().clone())).transpose()
}

/// One rank's part.
pub(crate) fn load<S: State>(folder: &Path, context: &Context, part: usize) -> Result<S> {
    state::load(&path_of(folder, context.generation, part))
}

/// Replaces the checkpoint with every rank's `state`.
pub(crate) fn save<S: State>(
    folder: &Path,
    cluster: &Cluster,
    generation: u64,
    lengths: BTreeMap<String, u64>,
    state: &S,
) -> Result<()> {
    let (context, parts) = (Context { lengths, parts: cluster.size(), generation }, folder.join(PARTS));
    let own = path_of(folder, generation, cluster.rank().0);
    if !cluster.is_root() {
        fs::create_dir_all(&parts).map_err(|cause| Error::writing(&parts, cause))?;
        state::save_with(&own, state, context)?;
        cluster.barrier();
    } else if cluster.size() == 1 {
        state::save_with(&own, state, context)?;
    } else {
        let next = own.with_extension("next");
        state::save_with(&next, state, context)?;
        cluster.barrier();
        fs::rename(&next, &own).map_err(|cause| Error::writing(&own, cause))?;
    }
    if cluster.is_root() {
        // What cannot be removed only takes room.
        let entries = fs::read_dir(&parts).into_iter().flatten().flatten();
        entries
            .filter(|entry| !entry.file_name().to_string_lossy().starts_with(&format!("{generation}-")))
            .for_each(|entry| _ = fs::remove_file(entry.path()));
    }
    cluster.barrier();
    Ok(())
}
