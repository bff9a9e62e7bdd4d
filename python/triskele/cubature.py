"""Adaptive Gauss-Kronrod integrals of vectorised functions, in one to about five dimensions."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from triskele import _core
from triskele._arrays import Array, numbers
from triskele._core import InputError

__all__ = ["Integral", "integrate"]


@dataclass(frozen=True, eq=False)
class Integral:
    """The best estimate, whether or not it has converged.

    Attributes:
        value: A number, or an array with the shape of the function's value at one point.
        error: An estimate of its error.
        converged: Whether every component is within its tolerance.
        points: The number of points that were used.
    """

    value: Any
    error: Any
    converged: bool
    points: int


class _OtherForm(Exception):
    """The function's values have the shape and the kind of number in `args`, and the integration must start again."""


def integrate(
    function: Callable[[Array], ArrayLike],
    ranges: Sequence[Sequence[float]],
    *,
    relative: float = 1e-8,
    absolute: ArrayLike = 0.0,
    points: int = 15,
    most_points: int = 50_000_000,
) -> Integral:
    """The integral of a function over a box. It warns if that has not converged.

    Args:
        function: Takes points of the shape (n, dimensions), and returns real or complex values of the shape (n, ...).
        ranges: For each variable its start and end, which may be infinite. Numbers between them are break points, for
            kinks, steps and peaks: `[(0, np.inf), (0, 0.3, 1)]`.
        relative: Each component must be within this share of its value,
        absolute: or within this. The real and the imaginary part are components of their own.
        points: The rule along each axis: 15, 21, 31, 41, 51 or 61.
        most_points: The limit on the points in all.
    """
    if not all(np.ndim(edges) == 1 and len(edges) >= 2 for edges in ranges):
        raise InputError("`ranges` must have a start and an end for each variable, as in [(0, 1)]")
    axes = [(edges[0], edges[-1], list(edges[1:-1])) for edges in ranges]
    shape: tuple[int, ...] = ()
    is_complex, is_settled = False, False

    def flat(x: Array) -> Array:
        nonlocal is_settled
        values = np.asarray(function(x))
        if values.shape[:1] != (len(x),):
            raise InputError(f"the function must return a value for each of {len(x)} points, and gave {values.shape}")
        if values.shape[1:] != shape and is_settled:
            raise InputError(f"the function's values had the shape {shape}, and now have {values.shape[1:]}")
        is_settled = True
        if values.shape[1:] != shape or (np.iscomplexobj(values) and not is_complex):
            raise _OtherForm(values.shape[1:], np.iscomplexobj(values))
        return (np.ascontiguousarray(values, complex).view(float) if is_complex else numbers(values)).reshape(-1)

    while True:
        parts = 2 if is_complex else 1
        allowed = np.broadcast_to(absolute, shape).reshape(-1).repeat(parts).tolist() if is_settled else [0.0]
        accuracy = (
            relative,
            allowed if np.ndim(absolute) else numbers(absolute).reshape(1).tolist(),
            points,
            most_points,
        )
        try:
            values, errors, flaw, used = _core.integrate(flat, axes, parts * math.prod(shape), accuracy)
            break
        except _OtherForm as form:
            shape, is_complex = form.args
    if flaw:
        warnings.warn(f"the integral has not converged: {flaw}", RuntimeWarning, 2)
    value, error = (values.view(complex), np.abs(errors.view(complex))) if is_complex else (values, errors)
    return Integral(value.reshape(shape)[()], error.reshape(shape)[()], flaw is None, used)
