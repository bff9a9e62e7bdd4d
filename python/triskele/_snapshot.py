"""Particles in arrays, and their files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triskele import _core
from triskele._arrays import Array, each, vectors
from triskele._core import InputError
from triskele._settings import Place, plain

# GADGET's types.
TYPES = 6


@dataclass(init=False, eq=False, repr=False)
class Snapshot:
    """Particles at one time. Its arrays can be changed or replaced, but one that repeats one number is read-only.

    Attributes:
        positions: Of the shape (n, 3). In an expanding box they are comoving.
        velocities: The same. In an expanding box they are peculiar. The default is 0.
        masses: One number for each particle, or one for all.
        softening: Plummer-equivalent lengths in the same form, with NaN where none is known.
        ids: The default counts from 0.
        types: GADGET's, in rising order: 0 is gas, 1 (the default) the halo, 2 the disc, 3 the bulge and 4 stars.
        time: The time, or in an expanding box the scale factor.
        box_size: The side of the periodic box, if there is one.
        units: As `[units]` in a run file. Without any, G is 1.
        cosmology: As `[cosmology]`, if the box expands.
        softening_caps: For each type, the physical length beyond which its comoving softening does not grow.
    """

    positions: Array
    velocities: Array
    masses: Array
    softening: Array
    ids: NDArray[np.uint64]
    types: NDArray[np.uint8]
    time: float
    box_size: float | None
    units: dict[str, Any]
    cosmology: dict[str, float] | None
    softening_caps: list[float]

    def __init__(
        self,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        masses: ArrayLike = 1.0,
        softening: ArrayLike = np.nan,
        *,
        ids: ArrayLike | None = None,
        types: ArrayLike = 1,
        time: float = 0.0,
        box_size: float | None = None,
        units: Mapping[str, Any] | None = None,
        cosmology: Mapping[str, float] | None = None,
        softening_caps: Sequence[float] = (),
    ) -> None:
        self.positions = vectors("positions", positions)
        count = len(self)

        def column(name: str, values: ArrayLike) -> Array:
            array = each(name, values, count)
            return array if len(array) == count else np.broadcast_to(array, count)

        self.velocities = np.zeros((count, 3)) if velocities is None else vectors("velocities", velocities)
        self.masses, self.softening = column("masses", masses), column("softening", softening)
        self.ids = np.arange(count, dtype=np.uint64) if ids is None else _whole("ids", ids, np.uint64)
        self.types = np.array(np.broadcast_to(_whole("types", types, np.uint8), count))
        self.time, self.box_size, self.softening_caps = time, box_size, list(softening_caps)
        self.units = _given(units or {})
        self.cosmology = None if cosmology is None else _given(cosmology)

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"<Snapshot of {len(self)} particles at the time {self.time}, in the units {self.units}>"

    @classmethod
    def read(
        cls,
        path: Place,
        *,
        units: Mapping[str, Any] | None = None,
        cosmology: Mapping[str, float] | None = None,
        box_size: float | None = None,
        isolated: bool = False,
    ) -> Self:
        """Reads a GADGET, SWIFT or tipsy snapshot, or a table. The keywords say what the file does not.

        `isolated` is for a file that only looks cosmological.
        """
        assumptions = {"units": units, "cosmology": cosmology, "box_size": box_size, "isolated": isolated}
        return cls._taken(_core.read_snapshot(path, plain(assumptions)))

    def write(self, path: Place, format: str | None = None, files: int = 1) -> list[Path]:
        """Writes the snapshot, and returns its files. Physical units become GADGET's: kpc, 1e10 Msun and km/s.

        The `format` is "hdf5", "gadget" or "tipsy". The default follows from the name: .hdf5, .dat or .std.
        """
        return _core.write_snapshot(self._lent(), path, format, files)

    @classmethod
    def _taken(cls, parts: dict[str, Any]) -> Self:
        counts, description = parts.pop("counts"), parts.pop("description")
        return cls(**parts, types=np.repeat(np.arange(len(counts), dtype=np.uint8), counts), **description)

    def _lent(self) -> dict[str, object]:
        count, types, ids = len(self), _whole("types", self.types, np.uint8), _whole("ids", self.ids, np.uint64)
        if not (len(self.velocities),) == ids.shape == types.shape == (count,):
            raise InputError(f"{count} positions need as many velocities, ids and types")
        if np.any(types[1:] < types[:-1]):
            raise InputError("the particles are not in the order of their types\n  fix: sort them by `types`")
        header = ("time", "box_size", "units", "cosmology", "softening_caps")
        return {
            "positions": vectors("positions", self.positions),
            "velocities": vectors("velocities", self.velocities),
            "masses": each("masses", self.masses, count),
            "softening": each("softening", self.softening, count),
            "ids": ids,
            "counts": np.bincount(types, minlength=TYPES).tolist(),
            "description": plain({name: getattr(self, name) for name in header}),
        }


def _given(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value is not None}


def _whole(name: str, values: ArrayLike, kind: type[np.unsignedinteger[Any]]) -> NDArray[Any]:
    array = np.asarray(values)
    cast = np.require(array, kind, ("C", "A"))
    if array.dtype != kind and np.any(cast != array):
        raise InputError(f"`{name}` must be whole numbers from 0 to {np.iinfo(kind).max}")
    return cast
