"""Reads Triskele's events with other people's readers, and checks the built-in hadrons against PyPI's `particle`."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from particle import Particle
from sparkx import Oscar

EVENTS = 60
RUN = f"""problem = "deltaf"
gas.temperature = 0.15
surface.blast_wave.radius = 1.0
correction = {{ shear = "grad", bulk = "none" }}
sample = {{ events = {EVENTS}, rapidity = [0, 0.03], widths = true }}
"""


def run(folder: Path, name: str, *settings: str) -> tuple[Path, dict[str, Any]]:
    """The file of events of one run, and what its summary says of them."""
    command = [os.environ.get("TRISKELE", "target/release/triskele"), "run", str(folder / "run.toml"), "--json"]
    command += ["--out", str(folder / name), *(word for setting in settings for word in ("--set", setting))]
    sample = json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout)["sample"]
    return folder / name / sample["files"][0], sample


def check_events(folder: Path, seed: int) -> bool:
    """Compares the three formats, and says whether the first event is empty."""
    path, sample = run(folder, f"hdf5-{seed}", "sample.format=hdf5", f"sample.seed={seed}")
    with h5py.File(path) as file:
        counts = np.diff(file["event_start"][:]).tolist()
        columns = [file[name][:] for name in ("position", "mass", "momentum", "pdg", "charge")]
    expected = np.column_stack(columns)
    assert len(counts) == EVENTS and sum(counts) == sample["particles"] > 0
    assert counts.count(0) == sample["empty_events"] > 0
    assert all(Particle.from_pdgid(int(pdg)).charge == charge for pdg, charge in expected[:, 9:])

    oscar = Oscar(str(run(folder, f"2013-{seed}", f"sample.seed={seed}")[0]))
    events = oscar.particle_objects_list()
    assert oscar.num_events() == EVENTS and [len(event) for event in events] == counts
    rows = [[p.t, p.x, p.y, p.z, p.mass, p.E, p.px, p.py, p.pz, p.pdg, p.charge] for event in events for p in event]
    assert np.array_equal(rows, expected)

    lines = run(folder, f"1997-{seed}", "sample.format=oscar1997a", f"sample.seed={seed}")[0].read_text().splitlines()
    assert [int(line[12:22]) for line in lines[3:] if len(line.split()) == 4] == counts
    old = np.loadtxt([line for line in lines[3:] if len(line.split()) == 11])
    assert np.array_equal(old[:, [10, 7, 8, 9, 6, 5, 2, 3, 4, 1]], expected[:, :10])
    return bool(counts[0] == 0)


def check_hadrons() -> None:
    """Each multiplet has about the mass and the width of its members, which later editions may revise a little."""
    for line in Path("crates/deltaf/host/src/hadrons/particles.txt").read_text(encoding="utf-8").splitlines():
        if words := line.partition("#")[0].split():
            for code, _, own_mass in (word.partition(":") for word in words[3:]):
                listed = Particle.from_pdgid(int(code))
                assert abs(float(own_mass or words[1]) - (listed.mass or 0) / 1e3) < 0.02, line
                assert abs(float(words[2]) - (listed.width or 0) / 1e3) < 0.02, line


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "run.toml").write_text(RUN)
        starts_empty: set[bool] = set()
        for seed in range(60):
            starts_empty.add(check_events(Path(name), seed))
            if seed >= 4 and len(starts_empty) == 2:
                break
    assert starts_empty == {False, True}
    check_hadrons()
    print("sparkx and h5py return every event and particle, and the built-in hadrons are the listed ones")


if __name__ == "__main__":
    main()
