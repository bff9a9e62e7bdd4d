"""Viscous corrections from kinetic theory, and the hadrons of freeze-out surfaces. Units are GeV, fm and mb.

Each function takes a run file, or its tables as keywords, or both: `viscosities(gas={"temperature": 0.15})`.
"""

import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triskele import _core
from triskele._arrays import Array, numbers
from triskele._runs import Result
from triskele._settings import Settings, packed

__all__ = ["Events", "Particles", "Spectrum", "Viscosities", "sample", "spectra", "viscosities"]


@dataclass(frozen=True, eq=False)
class Viscosities:
    """The solution of the linearised Boltzmann equation for one gas.

    Attributes:
        eta: The shear viscosity in 1/fm³, with its `eta_error`.
        zeta: The bulk viscosity, with its `zeta_error`.
        converged: Whether both errors are within the tolerance.
        temperature: That of the gas.
        enthalpy: e + P in GeV/fm³.
        conserved: What the collisions conserve, on which the bulk results depend.
        species: The names of the species.
        momenta: Those that were asked for.
        chi_shear: χ of the shear channel in fm, with a row for each species and a column for each momentum.
        chi_bulk: That of the bulk channel.
    """

    eta: float
    eta_error: float
    zeta: float
    zeta_error: float
    converged: bool
    temperature: float
    enthalpy: float
    conserved: list[str]
    species: list[str]
    momenta: Array
    chi_shear: Array
    chi_bulk: Array


def viscosities(
    settings: Settings | None = None, *, momenta: ArrayLike = (), device: str = "auto", **tables: object
) -> Viscosities:
    """The viscosities of the `gas`, and its χ at `momenta`. `solver` has the tolerance and the method."""
    points = numbers(momenta).reshape(-1)
    summary, shear, bulk = _core.viscosities(packed(settings, tables, problem="deltaf"), points, device)
    if not summary["converged"]:
        warnings.warn("the viscosities have not reached their tolerance; see their errors", RuntimeWarning, 2)
    return Viscosities(**summary, momenta=points, chi_shear=shear, chi_bulk=bulk)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """One hadron from a surface, or from the mean of many.

    Attributes:
        pt: The transverse momenta.
        spectrum: dN/(2π pT dpT dy) at each.
        v2: The elliptic flow at each, about the x axis.
        dn_dy: The yield.
        mean_pt: The mean transverse momentum.
        mean_v2: The elliptic flow of all momenta together.
        clipped_share: The share of the hadrons for which δf exceeds f.
    """

    pt: Array
    spectrum: Array
    v2: Array
    dn_dy: float
    mean_pt: float
    mean_v2: float
    clipped_share: float


def spectra(settings: Settings | None = None, *, device: str = "auto", **tables: object) -> dict[int, Spectrum]:
    """The Cooper-Frye spectra of the `surface` with its `correction`, by the hadrons' codes.

    `triskele.run` also gives the compared corrections, the higher harmonics, and each surface by itself.
    """
    with tempfile.TemporaryDirectory() as folder:
        given = packed(settings, tables, problem="deltaf", spectra={})
        summary = Result(_core.run(given, folder, False, (device, None, None, None))).summary
    if "spectra" not in summary:
        raise _core.InputError("spectra need a [surface] and [spectra]")
    return {int(code): _spectrum(results) for code, results in summary["spectra"].items()}


def _spectrum(results: dict[str, Any]) -> Spectrum:
    pt, spectrum, v2 = (np.array(results[name], dtype=float) for name in ("pt", "spectrum", "v2"))
    return Spectrum(pt, spectrum, v2, *(results[name] for name in ("dn_dy", "mean_pt", "mean_v2", "clipped_share")))


@dataclass(frozen=True, eq=False)
class Particles:
    """Hadrons, and the photons from their decays, in the lab's frame.

    Attributes:
        pdg: The code of each.
        charge: Its electric charge.
        mass: Its mass.
        momentum: Its E, px, py and pz.
        position: Its t, x, y and z.
    """

    pdg: NDArray[np.int64]
    charge: NDArray[np.int8]
    mass: Array
    momentum: Array
    position: Array

    def __len__(self) -> int:
        return len(self.pdg)


@dataclass(frozen=True, eq=False)
class Events:
    """A sequence of events, each of which is a view of some `Particles`.

    Attributes:
        particles: Those of all events together.
        starts: The row at which each event starts, and then the number of rows.
    """

    particles: Particles
    starts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, number: int) -> Particles:
        number = range(len(self))[number]
        rows = slice(self.starts[number], self.starts[number + 1])
        return Particles(**{name: column[rows] for name, column in vars(self.particles).items()})

    def __iter__(self) -> Iterator[Particles]:
        return (self[number] for number in range(len(self)))


def sample(settings: Settings | None = None, *, first: int = 0, device: str = "auto", **tables: object) -> Events:
    """Events from one `surface` in memory, as many as `sample={"events": 1000}` says.

    They are those that a run would write. `first` is the number of the first, so that batches continue one another.
    """
    arrays = _core.sample(packed(settings, tables, problem="deltaf", sample={}), first, device)
    starts = arrays.pop("starts")
    return Events(Particles(**arrays), starts)
