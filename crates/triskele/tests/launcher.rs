//! A program without MPI, started as one of several ranks.
#![cfg(not(feature = "mpi"))]

use std::process::Command;

#[test]
fn it_refuses_and_only_the_first_rank_says_why() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("run.toml"), triskele::examples::find("gauge-wave").unwrap().text).unwrap();
    for (names, rank) in
        [(["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"], "0"), (["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"], "5")]
    {
        let mut command = Command::new(env!("CARGO_BIN_EXE_triskele"));
        command.current_dir(&folder).args(["run", "run.toml", "--out", "out"]).envs(names.into_iter().zip([rank, "8"]));
        let output = command.output().unwrap();
        let says_why = String::from_utf8_lossy(&output.stderr)
            .contains("8 ranks were started, but this program was built without MPI");
        assert!(output.status.code() == Some(2) && says_why == (rank == "0") && !folder.path().join("out").exists());
    }
}
