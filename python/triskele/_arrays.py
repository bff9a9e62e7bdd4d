"""Arrays as `_core` takes them: of float64, in C's order. Those that are so already are not copied."""

import csv
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triskele._core import InputError

Array = NDArray[np.float64]
Columns = dict[str, NDArray[Any]]


def numbers(values: ArrayLike) -> Array:
    """Real numbers of any type, order and shape."""
    array = np.asarray(values).astype(np.float64, order="C", casting="same_kind", copy=False)
    return array if array.flags.aligned else array.copy()


def vectors(name: str, values: ArrayLike) -> Array:
    """A row of three numbers for each item."""
    array = numbers(values)
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"`{name}` must have the shape (n, 3), and has {array.shape}")
    return array


def points(values: ArrayLike) -> tuple[Array, tuple[int, ...]]:
    """Points of the shape (..., 3) as rows, and the shape before the 3."""
    array = numbers(values)
    if array.shape[-1:] != (3,):
        raise InputError(f"`points` must have the shape (..., 3), and has {array.shape}")
    return array.reshape(-1, 3), array.shape[:-1]


def each(name: str, values: ArrayLike, count: int) -> Array:
    """One number for each of `count` items, or a single one if it stands for all."""
    array = np.asarray(values)
    if array.shape not in ((), (1,), (count,)):
        raise InputError(f"`{name}` must be one number or {count}, and has the shape {array.shape}")
    return numbers(array[:1] if array.strides == (0,) else array.reshape(-1))


def columns(records: Sequence[Mapping[str, Any]]) -> Columns:
    """Records as an array for each of their keys."""
    return {key: np.array([record[key] for record in records]) for key in (records[0] if records else ())}


def _column(cells: Sequence[str]) -> NDArray[Any]:
    if cells and set(cells) <= {"true", "false"}:
        return np.array([cell == "true" for cell in cells])
    with suppress(ValueError, OverflowError):
        return np.array([int(cell) for cell in cells], dtype=np.int64)
    with suppress(ValueError):
        return np.array([float(cell) if cell else math.nan for cell in cells])
    return np.array(cells)


def read_table(path: Path) -> Columns:
    """The whole rows of a run's table, which may still be growing."""
    text = path.read_text(encoding="utf-8")
    names, *rows = list(csv.reader(text[: text.rfind("\n") + 1].splitlines(keepends=True))) or [[]]
    if flawed := [number for number, row in enumerate(rows, 1) if len(row) != len(names)]:
        raise InputError(f"row {flawed[0]} of {path} does not have {len(names)} cells")
    return {name: _column([row[n] for row in rows]) for n, name in enumerate(names)}
