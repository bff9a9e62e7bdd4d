//! Joins ranks through MPI, with the feature `mpi`. It is a crate of its own so that the feature rebuilds no solver.

#[cfg(feature = "mpi")]
mod transport;

use cluster::Cluster;

/// The rank of this process and the number of ranks, if a launcher such as `mpirun` or `srun` has started several.
fn launched() -> Option<(usize, usize)> {
    let number = |name: &str| std::env::var(name).ok()?.parse().ok();
    [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ]
    .into_iter()
    .find_map(|(rank, size)| Some((number(rank)?, number(size)?)))
    .filter(|&(_, size)| size > 1)
}

/// Why the ranks that a launcher has started cannot work together.
pub struct Refusal {
    /// The cause.
    pub reason: String,
    /// Whether this is the first of them, which should tell the user.
    pub is_first: bool,
}

/// The ranks that were started with this process, or this process alone. MPI ends when the last clone is dropped. A
/// process can call this once.
pub fn world() -> Result<Cluster, Refusal> {
    let Some((rank, size)) = launched() else { return Ok(Cluster::single()) };
    #[cfg(feature = "mpi")]
    let joined = transport::Mpi::start().map(Cluster::new);
    #[cfg(not(feature = "mpi"))]
    let joined = Err::<Cluster, _>("this program was built without MPI");
    let together = |cluster: Cluster| match cluster.size() {
        1 => Err("the MPI of this program does not work with that launcher"),
        _ => Ok(cluster),
    };
    joined
        .and_then(together)
        .map_err(|cause| Refusal { reason: format!("{size} ranks were started, but {cause}"), is_first: rank == 0 })
}
