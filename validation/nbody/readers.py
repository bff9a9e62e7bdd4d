"""Checks that h5py, yt and pynbody read Triskele's snapshots with the right numbers and units, and that Triskele reads
what h5py writes. It needs the galaxy collision in the folder that `TRISKELE_DATA` names.
"""

import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import h5py
import numpy as np
import pynbody
import yt
from numpy.testing import assert_allclose

TRISKELE = os.environ.get("TRISKELE", "target/release/triskele")
GALAXY = Path(os.environ["TRISKELE_DATA"]).resolve() / "nbody" / "galaxy_littleendian.dat"
COUNT = 60_000


def triskele(*arguments: object) -> None:
    """Runs the command."""
    subprocess.run([TRISKELE, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def check_readers(folder: Path, unit: str, kpc: float) -> None:
    """Writes the galaxy with its lengths taken to be in `unit`, which is `kpc` kpc, and reads the disc back."""
    run_file = folder / f"{unit}.toml"
    run_file.write_text(
        f"problem = 'nbody'\ninitial.file = '{GALAXY}'\nunits.length = '{unit}'\ngravity.softening = 1\ntime.end = 0"
    )
    triskele("run", run_file, "--out", folder / unit)
    path = str(folder / unit / "snapshot_000.hdf5")

    words = np.fromfile(GALAXY, "<f4")
    positions = words[67 : 67 + 3 * COUNT].reshape(-1, 3)[40_000:].astype(float) * kpc
    velocities = words[69 + 3 * COUNT : 69 + 6 * COUNT].reshape(-1, 3)[40_000:]
    mass = 1e10 * np.fromfile(GALAXY, "<f8", count=6, offset=28)[2]

    disc = yt.load(path, bounding_box=[[-300 * kpc, 300 * kpc]] * 3).all_data()
    order = np.argsort(disc["PartType2", "ParticleIDs"].d)
    assert_allclose(disc["PartType2", "Coordinates"].to("kpc").d[order], positions, rtol=1e-6)
    assert_allclose(disc["PartType2", "Velocities"].to("km/s").d[order], velocities, rtol=1e-6)
    assert_allclose(disc["PartType2", "Masses"].to("Msun").d, mass, rtol=1e-3)

    snapshot = pynbody.load(path)
    assert len(snapshot) == COUNT
    order = np.argsort(snapshot["iord"])[40_000:]
    assert_allclose(snapshot["pos"].in_units("kpc")[order], positions, rtol=1e-5)
    assert_allclose(snapshot["vel"].in_units("km s^-1")[order], velocities, rtol=1e-5)
    assert_allclose(snapshot["mass"].in_units("Msol")[order], mass, rtol=1e-3)


def check_forces(folder: Path) -> None:
    """Sends a compressed snapshot in two files through `nbody forces`, and compares the result with NumPy."""
    random = np.random.default_rng(1)
    positions, masses = random.normal(size=(600, 3)).astype("f4"), random.random(600)
    for number, part in enumerate(np.split(np.arange(600), [250])):
        with h5py.File(folder / f"in.{number}.hdf5", "w") as file:
            header = {
                "NumPart_ThisFile": [0, len(part)],
                "MassTable": [0.0, 0.0],
                "NumFilesPerSnapshot": 2,
                "Time": 0.0,
            }
            file.create_group("Header").attrs.update(header)
            arrays = {
                "Coordinates": positions,
                "Velocities": positions,
                "Masses": masses,
                "ParticleIDs": 900 - np.arange(600),
            }
            for name, values in arrays.items():
                file.create_dataset(f"PartType1/{name}", data=values[part], compression="gzip", shuffle=True)
    triskele(
        "nbody",
        "forces",
        folder / "in.1.hdf5",
        "--out",
        folder / "out.hdf5",
        "--softening=0",
        "--G=2",
        "--tolerance=1e-9",
    )

    separations = positions.astype(float)[None] - positions[:, None]
    inverse = 1 / (np.linalg.norm(separations, axis=2) + np.diag(np.full(600, np.inf)))
    with h5py.File(folder / "out.hdf5") as file:
        assert_allclose(file["PartType1/ParticleIDs"], 900 - np.arange(600))
        assert_allclose(file["PartType1/Potential"], -2 * inverse @ masses, rtol=1e-9)
        assert_allclose(
            file["PartType1/Acceleration"], 2 * np.einsum("ij,ijk->ik", masses * inverse**3, separations), atol=1e-6
        )


def main() -> None:
    yt.set_log_level("error")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        check_readers(Path(folder), "kpc", 1)
        check_readers(Path(folder), "Mpc", 1000)
        check_forces(Path(folder))
    print("h5py, yt and pynbody agree")


if __name__ == "__main__":
    main()
