"""Runs Gadget-2's galaxy collision with block steps and with shared steps, and compares their errors and costs.

    python validation/nbody/galaxy.py FOLDER END SETTING...

Each setting, such as `time.accuracy=0.01` or `time.step=0.004`, makes one run on one thread. Positions are compared
with those of the first. Runs that are already in the folder are not repeated.
"""

import json
import resource
import sys
from pathlib import Path

import h5py
import numpy as np
from command import DATA, triskele


def main() -> None:
    folder, end, settings = Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]
    folder.mkdir(exist_ok=True)
    run_file = folder / "run.toml"
    run_file.write_text(
        f"problem = 'nbody'\ninitial.file = '{DATA / 'galaxy_littleendian.dat'}'\ntime.end = {end}\n"
        "gravity.softening = { type1 = 1.0, type2 = 0.4 }"
    )
    positions = []
    for setting in settings:
        out = folder / f"{end}-{setting}"
        if not (out / "seconds").exists():
            before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            triskele("run", run_file, "--set", setting, "--out", out, "--threads", 1)
            (out / "seconds").write_text(f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before:.1f}")
        summary = json.loads((out / "summary.json").read_text())
        with h5py.File(out / "snapshot_001.hdf5") as file:
            positions.append(np.concatenate([file[f"PartType{kind}/Coordinates"] for kind in [1, 2]]))
        median, p90, p99 = np.percentile(np.linalg.norm(positions[-1] - positions[0], axis=1), [50, 90, 99])
        print(
            f"{setting}: {(out / 'seconds').read_text()} s, {summary['updates']:.3g} updates, energy error "
            f"{summary['energy_error']:.1e}, positions off by {median:.3g} (median), {p90:.3g} (90%), {p99:.3g} (99%)",
            flush=True,
        )


if __name__ == "__main__":
    main()
