"""Forces on arrays, against sums in NumPy and closed forms."""

import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import triskele
from triskele.nbody import forces

Array = NDArray[np.float64]


def cloud(count: int) -> tuple[Array, Array]:
    random = np.random.default_rng(count)
    return random.normal(size=(count, 3)), random.uniform(0.5, 2, count)


def summed(at: Array, positions: Array, masses: Array, softening: float = 0) -> tuple[Array, Array]:
    """Plummer's law with G = 1, without any particle that is at the point itself."""
    offsets = positions - at[:, None]
    squares = (offsets**2).sum(axis=2)
    inverse = (np.where(squares > 0, squares, np.inf) + softening**2) ** -0.5
    return np.einsum("ij,ijk->ik", masses * inverse**3, offsets), -inverse @ masses


def errors(found: Array, exact: Array) -> Array:
    return np.asarray(np.linalg.norm(found - exact, axis=1) / np.linalg.norm(exact, axis=1))


@pytest.mark.parametrize(("count", "tolerance"), [(2, 1e-3), (100, 1e-12), (5000, 1e-3), (5000, 1e-7)])
def test_forces_keep_to_the_tolerance(count: int, tolerance: float) -> None:
    positions, masses = cloud(count)
    acceleration, potential = forces(positions, masses, tolerance=tolerance, G=3)
    exact = summed(positions[:500], positions, 3 * masses)
    assert (acceleration.shape, potential.shape) == ((count, 3), (count,))
    assert np.percentile(errors(acceleration[:500], exact[0]), 99) < tolerance
    np.testing.assert_allclose(potential[:500], exact[1], rtol=tolerance)


def test_targets_feel_softened_sources_and_an_external_potential() -> None:
    (positions, masses), (targets, _) = cloud(300), cloud(40)
    halo = {"potential": "hernquist", "mass": 50, "radius": np.float32(2)}
    found = forces(positions, masses, 0.2, softening_law="plummer", tolerance=1e-10, targets=targets, external=[halo])
    acceleration, potential = summed(targets, positions, masses, 0.2)
    radii = np.linalg.norm(targets, axis=1)
    assert errors(found[0], acceleration - targets * (50 / radii / (radii + 2) ** 2)[:, None]).max() < 1e-9
    np.testing.assert_allclose(found[1], potential - 50 / (radii + 2), rtol=1e-9)


@pytest.mark.parametrize("has_targets", [False, True])
def test_a_direct_sum_in_batches_has_every_particle_in_its_place(has_targets: bool) -> None:
    positions, masses = cloud(47_000)
    at = positions[::-1] + 0.01 if has_targets else positions
    triskele.set_threads(1)
    try:
        acceleration, _ = forces(positions, masses, method="direct", targets=at if has_targets else None)
    finally:
        triskele.set_threads(None)
    assert errors(acceleration[::500], summed(at[::500], positions, masses)[0]).max() < 1e-3


@pytest.mark.parametrize("method", [None, "direct"])
def test_a_displaced_lattice_feels_the_force_of_linear_theory(method: str | None) -> None:
    side = (np.arange(16) + 0.5) / 16
    positions = np.stack(np.meshgrid(side, side, side), axis=-1).reshape(-1, 3)
    shift = 2e-3 * np.sin(2 * np.pi * positions[:, 0])
    positions[:, 0] += shift
    acceleration, _ = forces(positions, 1 / len(positions), box_size=1, method=method, tolerance=1e-4)
    assert acceleration[:, 0] @ shift / (shift @ shift) == pytest.approx(4 * np.pi, rel=0.02)


def unaligned(array: Array) -> Any:  # noqa: ANN401
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        unaligned,
        lambda array: array.tolist(),
        lambda array: np.repeat(array, 2, axis=0)[::2],
        lambda array: array[::-1].copy()[::-1],
        *(lambda array, kind=kind: array.astype(kind) for kind in ("f2", "f4", ">f8", np.longdouble, "i4")),
    ],
)
def test_any_type_and_order_gives_the_same_bits(form: Callable[[Array], Any]) -> None:
    positions, masses = (np.round(100 * array) for array in cloud(50))
    for found, expected in zip(forces(form(positions), form(masses), 2), forces(positions, masses, 2.0), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_numpy_copies_neither_the_arguments_nor_the_results() -> None:
    positions, masses = cloud(20_000)
    tracemalloc.start()
    forces(positions, masses, tolerance=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < masses.nbytes / 4


def test_no_particles_have_no_forces() -> None:
    assert [array.shape for array in forces(np.empty((0, 3)), [])] == [(0, 3), (0,)]
    assert forces(np.empty((0, 3)), [], targets=[[1, 2, 3]])[1] == [0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"positions": np.zeros((3, 4))}, r"shape \(n, 3\)"),
        ({"positions": [[0, 0, 0], [1, np.nan, 0]]}, "particle 1"),
        ({"positions": np.zeros((2, 3))}, "soften"),
        ({"masses": [1, 2, 3]}, "one number or 2"),
        ({"masses": -1}, "mass -1"),
        ({"softening": [0, -2]}, "particle 1"),
        ({"tolerance": 0}, "`tolerance`"),
        ({"G": np.inf}, "`G`"),
        ({"method": "fmm"}, "`tree`"),
        ({"method": "tree", "box_size": 5}, "periodic"),
        ({"device": "tpu"}, "auto, cpu"),
        ({"device": "cuda:99"}, "devices"),
        ({"external": [{"potential": "nfw", "mas": 1}]}, "did you mean `mass`"),
    ],
)
def test_bad_arguments_are_value_errors_that_name_the_cause(changes: dict[str, Any], cause: str) -> None:
    arguments: dict[str, Any] = {"positions": [[0, 0, 0], [1, 0, 0]], "masses": 1}
    with pytest.raises(ValueError, match=cause):
        forces(**arguments | changes)


def test_complex_positions_are_refused() -> None:
    with pytest.raises(TypeError):
        forces(np.ones((2, 3), complex), 1)
