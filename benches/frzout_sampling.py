"""Times the sampling of hadrons with δf against frzout, in memory.

frzout's last release on PyPI does not build with Python 3.11; its repository does.
"""

import argparse
import tempfile
import time
from pathlib import Path

import frzout
import numpy as np
from comparison import report, triskele, triskele_bench


def cost(surface: object, temperature: float) -> float:
    """frzout's shortest time for a hadron, in ns, without resonance widths."""
    gas, costs = frzout.HRG(temperature, species="urqmd", res_width=False), []
    for _ in range(6):
        start = time.perf_counter()
        hadrons = sum(len(frzout.sample(surface, gas)) for _ in range(100))
        costs.append(1e9 * (time.perf_counter() - start) / hadrons)
    return min(costs)


def blast_wave() -> object:
    """The cells of Triskele's benchmark, with stresses of the same size."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    r, angle = np.repeat(4 * (nodes + 1), 37), np.tile(np.arange(37) * 2 * np.pi / 37, 12)
    x, y, zeros = r * np.cos(angle), r * np.sin(angle), 0 * r
    u = np.column_stack([0.99 * x, 0.81 * y]) / 8
    normal = np.column_stack([r * np.repeat(4 * weights, 37) * 2 * np.pi / 37, zeros, zeros])
    velocity = u / np.sqrt(1 + (u * u).sum(axis=1, keepdims=True))
    shear = {"xx": zeros - 2e-3, "xy": zeros, "yy": zeros + 1e-3}
    return frzout.Surface(np.column_stack([zeros + 9, x, y]), normal, velocity, pi=shear, Pi=zeros - 2.5e-3, ymax=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("surface", type=Path, nargs="?", help="frzout's test_surface.dat, for a whole run")
    path = parser.parse_args().surface
    theirs = cost(blast_wave(), 0.15)
    for form in ("self-consistent", "grad", "rescaling"):
        ours = 1e9 / triskele_bench(f"deltaf/sampling/{form}")["rate"]
        report(f"blast wave, {form}", "frzout", theirs, ours, "ns a hadron")
    if path is None:
        return

    cells = np.loadtxt(path)
    shear = {"xx": cells[:, 11], "xy": cells[:, 12], "yy": cells[:, 13]}
    theirs = cost(frzout.Surface(cells[:, :3], cells[:, 3:6], cells[:, 6:8], shear, cells[:, 15], ymax=2), 0.1442)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "run.toml").write_text(
            f"problem = 'deltaf'\nsurface.file = '{path.resolve()}'\n"
            "correction = { shear = 'rescaling', bulk = 'rescaling' }\n"
            "sample = { events = 1000, decays = false, rapidity = [-2, 2], format = 'hdf5' }"
        )
        summary = triskele("run", Path(folder) / "run.toml", "--out", Path(folder) / "out")
    ours = 1e9 * summary["timings"]["total"] / summary["sample"]["drawn"]
    report("osu-hydro's surface; Triskele's whole run, to HDF5", "frzout", theirs, ours, "ns a hadron")


if __name__ == "__main__":
    main()
