"""The long checks of the relativity solver. Together they take about 80 minutes on one core.

    python validation/relativity/cases.py FOLDER [CASE]...

Runs that FOLDER already has are not repeated. TRISKELE_DATA names the folder with other codes' results.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

TRISKELE = os.environ.get("TRISKELE", "target/release/triskele")
DATA = Path(os.environ["TRISKELE_DATA"]) / "relativity"
HERE = Path(__file__).parent
FOLDER = Path(sys.argv[1])
failures: list[str] = []


def triskele(*arguments: object) -> dict[str, Any]:
    command = [TRISKELE, "--json", *map(str, arguments)]
    return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def run(name: str, file: Path, *settings: str) -> dict[str, Any]:
    summary = FOLDER / name / "summary.json"
    if not summary.exists():
        triskele("run", file, "--out", summary.parent, *(f"--set={setting}" for setting in settings))
    result = dict(json.loads(summary.read_text()))
    print(f"{name}: {result['updates']:.2e} updates to t = {result['time']:.4g}")
    return result


def table(name: str, file: str) -> NDArray[Any]:
    return np.genfromtxt(FOLDER / name / file, delimiter=",", names=True, deletechars="")


def check(what: str, error: float, allowed: float) -> None:
    passed = abs(error) <= allowed
    print(f"  {'ok    ' if passed else 'FAILED'} {what}: {error:+.2e}, of {allowed:g}")
    if not passed:
        failures.append(what)


def near(what: str, found: float, expected: float, allowed: float) -> None:
    check(f"{what}, {found:.5g} for {expected:.5g}", found / expected - 1, allowed)


def steady(name: str, number: int, column: str, allowed: float) -> None:
    horizons = table(name, "horizons.csv")
    own = horizons[horizons["horizon"] == number]
    check(f"steps without horizon {number}", len(np.unique(table(name, "tracks.csv")["time"])) - len(own), 0)
    check(
        f"largest change in the {column} of horizon {number}", np.abs(own[column] / own[column][0] - 1).max(), allowed
    )


def mode(name: str, radius: float) -> CubicSpline:
    rows = table(name, "psi4.csv")
    rows = rows[rows["radius"] == radius]
    return CubicSpline(rows["time"], radius * (rows["re_2_2"] + 1j * rows["im_2_2"]))


def same_wave(ours: CubicSpline, theirs: CubicSpline) -> None:
    """Compares the peaks, and the phases for 30 M on each side after the best shifts in time and phase."""
    times = np.arange(0, ours.x[-1], 0.02)
    near("peak of rψ₄²²", np.abs(ours(times)).max(), np.abs(theirs(times)).max(), 0.03)
    around = times[np.abs(theirs(times)).argmax()] + np.arange(-30, 30, 0.1)
    spreads = [np.ptp(np.unwrap(np.angle(ours(around + delay) / theirs(around)))) for delay in np.arange(-2, 2, 0.01)]
    check("phase around the peak", min(spreads) / 2, 0.1)


def trumpet() -> None:
    """The stationary 1+log slice has the lapse 0.3762 on the horizon, and its throat at the areal radius 1.3124."""
    run("trumpet", HERE / "trumpet.toml")
    near("lapse on the horizon", table("trumpet", "horizons.csv")["lapse"][-1], 0.3762, 0.005)
    axis = table("trumpet", "axis.csv")
    axis = axis[(axis["time"] == axis["time"][-1]) & (axis["lapse"] > 0.1) & (axis["lapse"] < 0.4)]
    areal = axis["x"] * np.sqrt(axis["metric_yy"]) / axis["w"]
    near("areal radius where the lapse vanishes", np.polyfit(axis["lapse"], areal, 3)[-1], 1.3124, 0.02)


def spinning() -> None:
    run("spinning", HERE / "spinning.toml")
    steady("spinning", 1, "mass", 0.005)
    steady("spinning", 1, "s_z", 0.005)


def qc0() -> None:
    """Against Maya and the Einstein Toolkit."""
    summary = run("qc0", HERE / "qc0.toml")
    check("updates", summary["updates"], 1e9)
    near("final mass", summary["remnant"]["mass"], 0.97706, 0.003)
    near("final spin", summary["remnant"]["spin"], 0.67624, 0.01)
    for radius in (30, 40):
        time, real, imaginary = np.loadtxt(DATA / f"qc0/maya_psi4_l2_m2_r{radius}.asc", unpack=True)
        same_wave(mode("qc0", radius), CubicSpline(time, radius * (real + 1j * imaginary)))
    waves = triskele("relativity", "waves", FOLDER / "qc0")
    near("ringdown frequency", waves["ringdown"][0], 0.5333, 0.01)
    near("radiated energy", waves["energy"]["value"], summary["adm_mass"] - summary["remnant"]["mass"], 0.1)


def convergence() -> None:
    """QC-0 at three resolutions, and with the other formulation and the other edges at the middle one."""
    run("qc0", HERE / "qc0.toml")
    run("qc0-0.6", HERE / "qc0.toml", "grid.resolution=0.6")
    middle = run("qc0-0.8", HERE / "qc0.toml", "grid.resolution=0.8")
    result = triskele("relativity", "converge", *(FOLDER / name for name in ("qc0-0.6", "qc0-0.8", "qc0")))
    print(f"  {result}")
    check(f"order {result['order']:.2f}, from 4", result["order"] - 4, 1)
    for name, setting in (("z4c", "evolution.formulation=z4c"), ("buffers", "evolution.edges=buffer-points")):
        other = run(f"qc0-{name}", HERE / "qc0.toml", "grid.resolution=0.8", setting)
        near("final mass", other["remnant"]["mass"], middle["remnant"]["mass"], 0.003)
        near("final spin", other["remnant"]["spin"], middle["remnant"]["spin"], 0.01)
        same_wave(mode(f"qc0-{name}", 30), mode("qc0-0.8", 30))


def q2() -> None:
    """Against the fits in LALSuite, and the kick of arXiv:1306.6299."""
    summary = run("q2", HERE / "q2.toml")
    near("final mass", summary["remnant"]["mass"], 0.96121, 0.003)
    near("final spin", summary["remnant"]["spin"], 0.62339, 0.01)
    near("kick", triskele("relativity", "waves", FOLDER / "q2")["kick"]["value"], 151, 0.25)


def precessing() -> None:
    """Against LALSuite's fits: the mass of Jiménez-Forteza et al., and the spin of Hofmann, Barausse and Rezzolla."""
    from lalinference.imrtgr import nrutils

    summary = run("precessing", HERE / "precessing.toml")
    masses = [hole["mass"] for hole in summary["holes"]]
    spins = [np.array(hole["spin"]) / hole["mass"] ** 2 for hole in summary["holes"]]
    sizes = [np.linalg.norm(spin) for spin in spins]
    tilts = [np.arccos(spin[2] / size) for spin, size in zip(spins, sizes, strict=True)]
    between = np.arctan2(spins[1][1], spins[1][0]) - np.arctan2(spins[0][1], spins[0][0])
    mass = nrutils.bbh_final_mass_projected_spins(*masses, *sizes, *tilts, "UIB2016")
    spin = nrutils.bbh_final_spin_precessing_HBR2016(*masses, *sizes, *tilts, between, "M3J4")
    near("final mass", summary["remnant"]["mass"], float(np.ravel(mass)[0]), 0.02)
    near("final spin", summary["remnant"]["spin"], float(np.ravel(spin)[0]), 0.02)


def q100() -> None:
    run("q100", HERE / "q100.toml")
    steady("q100", 1, "mass", 0.01)
    steady("q100", 2, "mass", 0.01)


def q1000() -> None:
    summary = run("q1000", HERE / "q1000.toml")
    for number, hole in enumerate(summary["holes"], 1):
        near(f"mass of horizon {number}", summary["horizons"][str(number)]["mass"], hole["mass"], 0.01)


def gw150914() -> None:
    """AMSS-NCKU's file as it is, and with the Einstein Toolkit's gauge against that code's tracks."""
    file = FOLDER / "gw150914.toml"
    file.write_text(triskele("relativity", "import", DATA / "amss/input.par")["run_file"])
    run("gw150914", file, "time.end=10")
    steady("gw150914", 1, "mass", 0.01)
    steady("gw150914", 2, "mass", 0.01)
    run("gw150914-toolkit", file, "time.end=10", "evolution.eta=1", "evolution.initial_lapse=averaged")
    tracks = table("gw150914-toolkit", "tracks.csv")
    theirs = np.loadtxt(DATA / "gw150914/output-0000/puncturetracker-pt_loc..asc")[:40]
    for hole in (0, 1):
        ours = tracks[tracks["hole"] == hole + 1]
        # Their holes start on the x axis, and AMSS-NCKU's on the y axis.
        turned = 1j * CubicSpline(theirs[:, 8], theirs[:, 22 + hole] + 1j * theirs[:, 32 + hole])(ours["time"])
        check(f"distance from track {hole + 1}", np.abs(ours["x"] + 1j * ours["y"] - turned).max(), 0.05)


if __name__ == "__main__":
    CASES: list[Callable[[], None]] = [trumpet, spinning, qc0, convergence, q2, precessing, q100, q1000, gw150914]
    FOLDER.mkdir(parents=True, exist_ok=True)
    by_name = {case.__name__: case for case in CASES}
    for wanted in sys.argv[2:] or by_name:
        by_name[wanted]()
    sys.exit(f"{len(failures)} checks failed" if failures else 0)
