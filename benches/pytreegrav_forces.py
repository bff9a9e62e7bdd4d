"""Times the tree and the direct sum beside pytreegrav, on one core and on the same particles.

Triskele's time is that of one cold `triskele nbody forces`, without the files. It computes accelerations and
potentials. pytreegrav's is that of a warm call for accelerations alone.
"""

import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytreegrav
from comparison import report, triskele
from numpy.typing import NDArray

Array = NDArray[np.float64]
SAMPLE = 2000


def plummer(count: int) -> Array:
    """A Plummer sphere that is cut at 100 radii."""
    random = np.random.default_rng(1)
    radii = (1.0001 * random.random(count) ** (-2 / 3) - 1) ** -0.5
    directions = random.normal(size=(count, 3))
    return np.asarray(directions * (radii / np.linalg.norm(directions, axis=1))[:, None])


def run_triskele(positions: Array, method: str, tolerance: float) -> tuple[float, Array]:
    """The shortest time of three, and the accelerations."""
    count = len(positions)
    with tempfile.TemporaryDirectory() as name:
        source, result = Path(name) / "in.hdf5", Path(name) / "out.hdf5"
        with h5py.File(source, "w") as file:
            file.create_group("Header").attrs.update({"NumPart_ThisFile": [0, count], "MassTable": [0, 1 / count]})
            file["PartType1/Coordinates"] = file["PartType1/Velocities"] = positions
            file["PartType1/ParticleIDs"] = np.arange(count)
        options = ["--out", result, "--method", method, "--tolerance", tolerance, "--softening", 0, "--G", 1]
        seconds = min(triskele("nbody", "forces", source, *options)["seconds"] for _ in range(3))
        with h5py.File(result) as file:
            return seconds, file["PartType1/Acceleration"][:]


def run_pytreegrav(positions: Array, **options: object) -> tuple[float, Array]:
    """The shorter time of two, and the accelerations."""
    masses, times = np.full(len(positions), 1 / len(positions)), []
    for _ in range(2):
        start = time.perf_counter()
        accelerations = pytreegrav.Accel(positions, masses, parallel=False, **options)
        times.append(time.perf_counter() - start)
    return min(times), accelerations


def main() -> None:
    positions = plummer(1_000_000)
    exact = pytreegrav.AccelTarget(positions[:SAMPLE], positions, np.full(len(positions), 1e-6), method="bruteforce")

    def p99(accelerations: Array) -> float:
        errors = np.linalg.norm(accelerations[:SAMPLE] - exact, axis=1) / np.linalg.norm(exact, axis=1)
        return float(np.percentile(errors, 99))

    for quadrupole in (False, True):
        theirs, accelerations = run_pytreegrav(positions, method="tree", theta=0.7, quadrupole=quadrupole)
        # Tighten the tolerance until Triskele is at least as accurate.
        goal = p99(accelerations)
        tolerance = min(10 * goal, 0.1)
        while p99((ours := run_triskele(positions, "tree", tolerance))[1]) > goal:
            tolerance /= 1.3
        report(
            f"tree, 1e6, quadrupole={quadrupole}, p99 {goal:.1e} and {p99(ours[1]):.1e}",
            "pytreegrav",
            theirs,
            ours[0],
            "s",
        )

    positions = plummer(30_000)
    theirs, _ = run_pytreegrav(positions, method="bruteforce")
    for precision, tolerance in (("f64", 1e-12), ("f32", 1e-5)):
        report(
            f"direct sum, 3e4, Triskele in {precision}",
            "pytreegrav",
            theirs,
            run_triskele(positions, "direct", tolerance)[0],
            "s",
        )


if __name__ == "__main__":
    main()
