//! Independent pieces of work, dealt out to ranks and threads.

use cluster::Cluster;
use job::Result;
use rayon::prelude::*;

/// The results of this rank's share of `items`, one after another.
pub(crate) fn own_results<T: Sync, R: Clone + Send>(
    cluster: &Cluster,
    items: &[T],
    work: impl Fn(&T) -> Result<Vec<R>> + Sync,
) -> Result<Vec<R>> {
    Ok(items[cluster.share(cluster.rank(), items.len())].par_iter().map(&work).collect::<Result<Vec<_>>>()?.concat())
}
