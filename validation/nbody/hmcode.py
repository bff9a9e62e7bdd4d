"""Runs fixed and paired boxes of 128³ particles in 400 Mpc/h from CAMB's spectrum, and compares them with HMcode.

    python validation/nbody/hmcode.py FOLDER [--grid 128] [--side 400] [--seeds 2]

Runs that are already in the folder are not repeated. It writes `hmcode.png` there.
"""

import argparse
import itertools
import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from command import DATA, triskele
from numpy.typing import NDArray

RUN = """problem = "nbody"
cosmology = {{ omega_matter = 0.308, h = 0.678 }}
initial = {{ model = "2lpt", grid = {grid}, box_size = {side}, spectrum = "{spectrum}", fixed = true }}
gravity.softening = {softening}
time = {{ start = 0.04, end = 1 }}
output.snapshots = false
[analysis.power]
"""


def band_means(column: int, side: float, bands: int) -> NDArray[np.float64]:
    """A column of CAMB's table, averaged over the box's modes in each band."""
    table, along = np.log(np.loadtxt(DATA / "camb_z0.txt")), np.arange(-bands - 1, bands + 2) ** 2
    n = np.sqrt(along[:, None, None] + along[:, None] + along).ravel()
    n = n[n > 0]
    power = np.exp(np.interp(np.log(2 * np.pi / side * n), table[:, 0], table[:, column]))
    band = np.rint(n).astype(int)
    return np.asarray(np.bincount(band, power)[1 : bands + 1] / np.bincount(band)[1 : bands + 1], float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--grid", type=int, default=128)
    parser.add_argument("--side", type=float, default=400)
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    folder, side, bands = given.folder, given.side, given.grid // 2
    folder.mkdir(exist_ok=True)
    text = RUN.format(grid=given.grid, side=side, spectrum=DATA / "camb_z0.txt", softening=side / given.grid / 30)
    (folder / "run.toml").write_text(text)

    spectra = []
    for seed, paired in itertools.product(range(1, given.seeds + 1), ["false", "true"]):
        out = folder / f"seed-{seed}-paired-{paired}"
        if not (out / "summary.json").exists():
            threads = os.environ.get("THREADS", os.cpu_count())
            settings = ["--set", f"initial.seed={seed}", "--set", f"initial.paired={paired}"]
            triskele("run", folder / "run.toml", *settings, "--out", out, "--threads", threads)
        spectra.append(np.genfromtxt(out / "power_001.csv", delimiter=",", names=True)[:bands])
    k, hmcode = spectra[0]["k"], band_means(2, side, bands)
    pairs = np.reshape([spectrum["power"] / hmcode - 1 for spectrum in spectra], (given.seeds, 2, -1)).mean(axis=1)
    mean, inside = pairs.mean(axis=0), (k > 0.05) & (k < 0.5)
    for wavenumber, value, each in zip(k, mean, pairs.T, strict=True):
        print(f"k = {wavenumber:.3f}: {value:+.1%}, the mean of", ", ".join(f"{ratio:+.1%}" for ratio in each))
    print(f"for 0.05 < k < 0.5 the mean is from {mean[inside].min():+.1%} to {mean[inside].max():+.1%}")
    if given.seeds > 1:
        print(f"one pair scatters by {np.sqrt(pairs[:, inside].var(axis=0, ddof=1).mean()):.1%} in a band")

    _, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
    axes.fill_between([0.05, 0.5], -4, 4, color="0.9", label="±4%")
    axes.plot(k, 100 * pairs.T, color="0.6", linewidth=0.7, label=["each pair"] + ["_"] * (given.seeds - 1))
    axes.plot(k, 100 * mean, "o-", markersize=3, label="their mean")
    axes.set(xscale="log", xlabel="k [h/Mpc]", ylabel="P / HMcode − 1 [%]", ylim=(-12, 12))
    axes.legend(loc="lower left", ncols=3)
    plt.savefig(folder / "hmcode.png", dpi=110)


if __name__ == "__main__":
    main()
