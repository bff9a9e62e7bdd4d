"""Gravity of many particles: forces, snapshots and their analysis, and simulations that you step yourself.

The `settings` of `power`, `halos`, `profile` and `image` are the keys of their tables under `[analysis]` in a run file.
Results are in the snapshot's units, and comoving where it is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triskele import _core
from triskele._arrays import Array, columns, each, vectors
from triskele._settings import Settings, packed, plain
from triskele._snapshot import Snapshot

__all__ = [
    "Halos",
    "Image",
    "Power",
    "Profile",
    "Simulation",
    "Snapshot",
    "forces",
    "halos",
    "image",
    "initial_conditions",
    "power",
    "profile",
    "sphere",
]


def forces(
    positions: ArrayLike,
    masses: ArrayLike,
    softening: ArrayLike = 0.0,
    *,
    tolerance: float = 1e-3,
    G: float = 1.0,
    method: str | None = None,
    softening_law: str = "spline",
    box_size: float | None = None,
    mesh: int | None = None,
    targets: ArrayLike | None = None,
    target_softening: ArrayLike = 0.0,
    external: Sequence[Mapping[str, Any]] = (),
    device: str = "auto",
) -> tuple[Array, Array]:
    """The acceleration and the potential of each particle, or at each target, with the shapes (n, 3) and (n,).

    Args:
        positions: Of the shape (n, 3).
        masses: One for each particle, or one for all.
        softening: Plummer-equivalent lengths ε in the same form. A pair uses its larger one. The spline is Newtonian
            beyond 2.8 ε, which is the length that pytreegrav takes.
        tolerance: The 99th percentile of the relative error of the acceleration, from 1e-13 to 0.1.
        G: The constant of gravity.
        method: "direct", "tree", "pm", "p3m" or "treepm". The default is "treepm" in a periodic box, and otherwise
            "tree", or "direct" for up to 2,048 particles.
        softening_law: "spline" or "plummer".
        box_size: The side of a periodic box, whose mean density then exerts no force.
        mesh: The cells along a side of the mesh. The default follows from the tolerance.
        targets: Points of the shape (m, 3) at which the field is wanted, instead of at the particles.
        target_softening: Their softening lengths.
        external: Fixed potentials to add, each as an `[[external]]` of a run file.
        device: "auto", "cpu", "cuda", "opencl", or a name from `triskele.devices`.
    """
    sources = _bodies("positions", positions, masses, softening)
    points = None if targets is None else _bodies("targets", targets, 0.0, target_softening)
    choices = method, tolerance, softening_law, G, box_size, mesh
    return _core.forces(sources, points, choices, [plain(potential) for potential in external], device)


def _bodies(name: str, positions: ArrayLike, masses: ArrayLike, softening: ArrayLike) -> tuple[Array, Array, Array]:
    rows = vectors(name, positions)
    return rows, each("masses", masses, len(rows)), each("softening", softening, len(rows))


def initial_conditions(settings: Settings | None = None, **tables: object) -> Snapshot:
    """The particles from which a run starts, in its units. It takes a run file, or its tables as keywords, or both."""
    return Snapshot._taken(_core.initial_conditions(packed(settings, tables, problem="nbody", time={"end": 0})))


def sphere(model: str, count: int, **keys: object) -> Snapshot:
    """A "plummer", "hernquist" or "king" sphere in equilibrium, with G = 1. `keys` are further ones of `[initial]`."""
    return initial_conditions(initial={"model": model, "count": count, **keys})


@dataclass(frozen=True, eq=False)
class Power:
    """A power spectrum in bands, up to the mesh's Nyquist frequency.

    Attributes:
        n: The multiple of the fundamental wavenumber that a band's modes round to.
        k: Their mean wavenumber.
        power: Their mean |δ|², times the volume.
        modes: Their number, with k and −k counted apart.
        shot_noise: The power of as many particles placed at random.
    """

    n: NDArray[np.int64]
    k: Array
    power: Array
    modes: NDArray[np.int64]
    shot_noise: Array


def power(snapshot: Snapshot, *, device: str = "auto", **settings: object) -> Power:
    """The power spectrum of a periodic box. It takes `mesh`, `assignment`, `interlacing` and `subtract_shot_noise`."""
    return Power(**columns(_core.power(snapshot._lent(), plain(settings), device)))


@dataclass(frozen=True, eq=False)
class Halos:
    """Friends-of-friends groups, largest first.

    Attributes:
        lengths: The number of members of each.
        members: For each, the indices of its particles in the snapshot.
        masses: Their mass.
        positions: That of the member with the lowest potential.
        centres_of_mass: Those of the members.
        velocities: Those of the centres of mass.
        m200c: The mass of the sphere about the position that has 200 times the critical density, or 0.
        r200c: Its radius.
        vmax: The members' largest physical circular velocity.
        vmax_radius: Its radius.
        linking_distance: The distance within which particles are friends.
    """

    lengths: NDArray[np.int64]
    members: list[NDArray[np.int64]]
    masses: Array
    positions: Array
    centres_of_mass: Array
    velocities: Array
    m200c: Array
    r200c: Array
    vmax: Array
    vmax_radius: Array
    linking_distance: float

    def __len__(self) -> int:
        return len(self.lengths)


def halos(snapshot: Snapshot, **settings: object) -> Halos:
    """The groups. It takes `linking_length` or `linking_distance`, `min_members` and `types`."""
    found = _core.halos(snapshot._lent(), plain(settings))
    members = np.split(found.pop("members"), np.cumsum(found["lengths"]))[:-1]
    return Halos(members=members, **found)


@dataclass(frozen=True, eq=False)
class Profile:
    """A radial profile, shell by shell. Velocities are weighted by mass, and relative to the innermost particles'.

    The enclosed mass and the physical circular velocity are those at a shell's outer radius, and the tangential
    dispersion is that of one component.
    """

    centre: Array
    inner_radius: Array
    outer_radius: Array
    particles: NDArray[np.int64]
    density: Array
    enclosed_mass: Array
    circular_velocity: Array
    radial_velocity: Array
    radial_dispersion: Array
    tangential_dispersion: Array


def profile(snapshot: Snapshot, **settings: object) -> Profile:
    """A radial profile. It takes `centre`, `shells`, `inner_radius`, `outer_radius` and `types`."""
    centre, shells = _core.profile(snapshot._lent(), plain(settings))
    return Profile(np.array(centre), **columns(shells))


@dataclass(frozen=True, eq=False)
class Image:
    """The mass per area of a square, row by row from the bottom, with the square's centre and side."""

    surface_density: Array
    centre: Array
    width: float


def image(snapshot: Snapshot, **settings: object) -> Image:
    """The projected density. It takes `axis`, `pixels`, `centre`, `width`, `depth` and `types`."""
    surface_density, centre, width = _core.image(snapshot._lent(), plain(settings))
    return Image(surface_density, np.array(centre), width)


class Simulation:
    """Particles in motion, which write no files. To change them, start a new simulation from a changed `snapshot()`.

    Args:
        start: A snapshot, or the path or dict of a run file. Its `time.end`, outputs and analysis are not used.
        device: As for `forces`.
        **tables: Keys that override the run file's. A snapshot takes `gravity`, `external` and `time`, as in
            `gravity={"softening": 0.01}`.
    """

    def __init__(self, start: Snapshot | Settings, *, device: str = "auto", **tables: object) -> None:
        if isinstance(start, Snapshot):
            self._motion = _core.Motion(start._lent(), packed(None, tables, time={"end": 0}), device)
        else:
            self._motion = _core.Motion(None, packed(start, tables, problem="nbody", time={"end": 0}), device)

    def advance(self, stop: float) -> None:
        """Takes steps until the time is exactly `stop`. After Ctrl-C it is at the end of a step, and can go on."""
        self._motion.advance(stop, False)

    def step(self, stop: float) -> None:
        """Takes the next of the steps that lead to `stop`. All particles meet at its end."""
        self._motion.advance(stop, True)

    def snapshot(self) -> Snapshot:
        """A copy of the particles as they are now, in their first order."""
        return Snapshot._taken(self._motion.snapshot())

    @property
    def time(self) -> float:
        """The time, or the scale factor."""
        return float(self._motion.status()["time"])

    @property
    def steps(self) -> int:
        """The steps taken."""
        return int(self._motion.status()["steps"])

    @property
    def energy_error(self) -> float:
        """The relative error of the energy now, or in an expanding box that of the Layzer-Irvine equation."""
        return float(self._motion.status()["energy_error"])

    @property
    def totals(self) -> dict[str, Any]:
        """The `kinetic` and `potential` energy, the `momentum`, and the `angular_momentum` about the origin."""
        return dict(self._motion.status()["totals"])
