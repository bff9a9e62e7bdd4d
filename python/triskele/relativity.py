"""Black holes: initial data, simulations that you step yourself, horizons and waveforms. Units have G = c = 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triskele import _arrays, _core
from triskele._arrays import Array, Columns, columns
from triskele._runs import Result
from triskele._settings import Place, Settings, packed

__all__ = ["Box", "InitialData", "Simulation", "Waveform", "converge", "export", "horizons", "psi4", "waves"]

Modes = dict[tuple[int, int], NDArray[np.complex128]]


def _labels(count: int) -> list[tuple[int, int]]:
    return [(l, m) for l in range(2, math.isqrt(count + 4)) for m in range(-l, l + 1)]  # noqa: E741


def _modes(rows: NDArray[np.complex128]) -> Modes:
    return dict(zip(_labels(len(rows)), rows, strict=True))


def _fields(records: Array) -> dict[str, Array]:
    return {name: records[..., numbers] for name, numbers in _core.field_numbers().items()}


class InitialData:
    """Bowen and York's holes, with the Hamiltonian constraint solved.

    It takes a run file, or its `binary` or `hole` as keywords: `InitialData(binary={"separation": 9})`.

    Attributes:
        adm_mass: That of the whole.
        angular_momentum: That of the whole, about the origin.
        masses: The ADM mass at the far end of each hole.
        bare_masses: The m of each in ψ = 1 + Σ m/2r + u.
        positions: A row for each hole, as are the `momenta` and the angular momenta `spins`.
        error: The largest relative change of a mass at the solver's last refinement.
    """

    def __init__(self, settings: Settings | None = None, **tables: object) -> None:
        self._punctures = _core.Punctures(packed(settings, tables, problem="relativity", time={}))
        summary = self._punctures.summary()
        self.adm_mass: float = summary["adm_mass"]
        self.error: float = summary["error"]
        self.angular_momentum: Array = np.array(summary["angular_momentum"])
        self.masses: Array = np.array(summary["masses"])
        self.bare_masses: Array = np.array(summary["bare_masses"])
        self.positions: Array = np.array(summary["positions"])
        self.momenta: Array = np.array(summary["momenta"])
        self.spins: Array = np.array(summary["spins"])

    def at(self, points: ArrayLike) -> dict[str, Array]:
        """The `metric` γᵢⱼ, the extrinsic `curvature` Kᵢⱼ and the `lapse`, at points of the shape (..., 3)."""
        rows, shape = _arrays.points(points)
        records = self._punctures.at(rows)
        metric, curvature = (records[:, first : first + 9].reshape(*shape, 3, 3) for first in (0, 9))
        return {"metric": metric, "curvature": curvature, "lapse": records[:, 18].reshape(shape)}


@dataclass(frozen=True, eq=False)
class Box:
    """The grid points of one box of a level.

    Attributes:
        axes: Their x, y and z.
        fields: The variables, as `Simulation.at` names them, with the indices [x, y, z] before any of their own.
    """

    axes: tuple[Array, ...]
    fields: dict[str, Array]


class Simulation:
    """Spacetime in motion, which writes no files.

    It takes a run file, or its tables as keywords, or both. The grid and the steps are planned for `time.end`.
    """

    def __init__(self, settings: Settings | None = None, *, device: str = "auto", **tables: object) -> None:
        self._evolution = _core.Evolution(packed(settings, tables, problem="relativity"), device)

    def step(self) -> None:
        """Takes one step of the coarsest level, or finishes the one that Ctrl-C has interrupted."""
        self._evolution.step()

    def advance(self, stop: float) -> None:
        """Takes steps until the time is `stop` or has passed it."""
        while self.time < stop - 1e-9 * self.time_step:
            self.step()

    @property
    def time(self) -> float:
        """The time."""
        return float(self._evolution.status()["time"])

    @property
    def time_step(self) -> float:
        """The step of the coarsest level."""
        return float(self._evolution.status()["step"])

    @property
    def steps(self) -> int:
        """The steps that it has taken."""
        return int(self._evolution.status()["steps"])

    @property
    def levels(self) -> int:
        """The number of levels."""
        return int(self._evolution.status()["levels"])

    @property
    def punctures(self) -> Array:
        """The position of each hole."""
        return np.array(self._evolution.status()["punctures"]).reshape(-1, 3)

    def at(self, points: ArrayLike) -> dict[str, Array]:
        """The evolved variables at points of the shape (..., 3), interpolated on the finest level that has each.

        They are the conformal factor `w`, the conformal `metric` W² γᵢⱼ, the `lapse`, the `shift`, `k` = K − 2Θ, the
        conformal `connection`, Z4c's `theta`, and the trace-free conformal curvature `a`.
        """
        rows, shape = _arrays.points(points)
        records = self._evolution.at(rows)
        return _fields(records.reshape(*shape, records.shape[1]))

    def boxes(self, level: int) -> list[Box]:
        """A copy of a level's grid points. Level 0 is the coarsest. Only the evolved side of a mirror has any."""
        return [
            Box(tuple(first[k] + spacing * np.arange(records.shape[k]) for k in range(3)), _fields(records))
            for first, spacing, records in self._evolution.boxes(level + self.levels if level < 0 else level)
        ]

    def horizons(self) -> dict[int, dict[str, Any]]:
        """The apparent horizons, numbered from 1 as the holes are. A common one has the next number.

        Each has its `mass`, `irreducible_mass`, `area`, dimensionless `spin`, `angular_momentum` and `centroid`, its
        least, greatest and mean `radii`, and more.
        """
        return dict(self._evolution.horizons())

    def sphere(self, radius: float, l_max: int = 8) -> dict[str, Any]:
        """The modes `psi4[l, m]`, not times r, and the ADM `mass`, `momentum` and `angular_momentum` on a sphere."""
        reading = self._evolution.sphere(radius, l_max)
        modes = [complex(*mode) for mode in reading["psi4"]]
        return reading | {"psi4": dict(zip(_labels(len(modes)), modes, strict=True))}

    def constraints(self) -> Columns:
        """For each level, the root mean squares of the `hamiltonian`, `momentum` and `connection` constraints."""
        return columns(self._evolution.constraints())


@dataclass(frozen=True, eq=False)
class Waveform:
    """The waves at infinity, each times r, by their modes (l, m).

    Attributes:
        time: The retarded time.
        strain: h₊ − i hₓ.
        news: Its derivative.
        psi4: Its second derivative.
        summary: The radiated `energy` and `angular_momentum`, the `kick` in km/s, the `ringdown`, the `orbit`'s
            eccentricity, and their `limits`.
    """

    time: Array
    strain: Modes
    news: Modes
    psi4: Modes
    summary: dict[str, Any]


def waves(run: Place, *, degree: int | None = None, cutoff: float | None = None) -> Waveform:
    """The waveform of a run, which may still be going.

    Args:
        run: Its folder or its result.
        degree: That of a fit in 1/R to all spheres. The default is perturbation theory on the outermost.
        cutoff: The strain's lowest frequency for |m| = 2. The default is ¾ of the waves' first frequency.
    """
    ((time, strain), (_, news), (_, second)), summary = _core.waves(run, degree, cutoff)
    return Waveform(time, _modes(strain), _modes(news), _modes(second), summary)


def psi4(run: Place) -> tuple[Array, dict[float, Modes]]:
    """A run's times, and the modes of r ψ₄ on each of its spheres as `[radius][l, m]`."""
    spheres = _core.spheres(run)
    return spheres[0][1][0], {radius: _modes(rows) for radius, (_, rows) in spheres}


def horizons(run: Place) -> dict[int, Columns]:
    """The history of each of a run's horizons, by its number, with the columns of horizons.csv."""
    table = Result(run).table("horizons")
    rows = {int(number): table["horizon"] == number for number in np.unique(table["horizon"])}
    return {number: {name: column[own] for name, column in table.items()} for number, own in rows.items()}


def converge(runs: Sequence[Place]) -> dict[str, Any]:
    """The `order` of convergence, the finest run's `phase_error`, and the mismatch of each of the coarser `runs`."""
    return _core.converge(runs)


def export(
    run: Place, format: str, out: Place | None = None, *, degree: int | None = None, cutoff: float | None = None
) -> list[Path]:
    """Writes a run's results as "sxs", "lvc" or "amss" into `out` or its own folder, and returns the files."""
    return _core.export(run, format, run if out is None else out, degree, cutoff)
