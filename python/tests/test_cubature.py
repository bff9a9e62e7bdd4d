"""Integrals of Python functions, against closed forms."""

from typing import Any

import numpy as np
import pytest

import triskele
from triskele.cubature import integrate


def test_infinite_ranges_and_break_points() -> None:
    found = integrate(lambda x: np.exp(-x[:, 0]) * abs(x[:, 1] - 0.3), [(0, np.inf), (0, 0.3, 1)], relative=1e-11)
    assert found.converged and abs(found.value - 0.29) <= found.error < 1e-11 and isinstance(found.value, float)


def test_values_may_have_any_shape_and_be_complex() -> None:
    k = np.arange(1, 7).reshape(2, 3)
    allowed = np.full((2, 3), 1e-12)
    found = integrate(lambda x: np.asfortranarray(np.exp(1j * k * x[:, :, None])), [(0, 2)], absolute=allowed)
    np.testing.assert_allclose(found.value, (np.exp(2j * k) - 1) / (1j * k), atol=1e-12)
    assert found.error.shape == (2, 3)
    assert integrate(lambda x: x[:, 0] > 0.5, [(0, 0.5, 2)]).value == pytest.approx(1.5)


def test_an_integrand_may_call_the_library() -> None:
    def flux(x: Any) -> Any:  # noqa: ANN401
        targets = np.c_[x, np.ones(len(x))]
        return -triskele.nbody.forces([[0, 0, 0]], 1, targets=targets, tolerance=1e-12)[0][:, 2]

    assert integrate(flux, [(-1, 1), (-1, 1)]).value == pytest.approx(4 * np.pi / 6)


def test_an_integral_that_has_not_converged_warns() -> None:
    with pytest.warns(RuntimeWarning, match="limit on points"):
        found = integrate(lambda x: np.sin(1 / x[:, 0]), [(0, 1)], most_points=500)
    assert not found.converged and found.points <= 500


def test_the_integrands_exception_is_the_callers() -> None:
    with pytest.raises(IndexError):
        integrate(lambda x: x[:, 1], [(0, 1)])
    with pytest.raises(triskele.InputError, match="a value for each"):
        integrate(lambda x: x[0], [(0, 1)])
    with pytest.raises(triskele.InputError, match="a start and an end"):
        integrate(np.sin, (0, 1))  # type: ignore[arg-type]
    with pytest.raises(triskele.InputError, match="tolerance"):
        integrate(np.sin, [(0, 1)], relative=-1)
