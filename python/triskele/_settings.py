"""Run files as paths and as dicts."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

Place = str | os.PathLike[str]
Settings = Place | Mapping[str, Any]


def plain(value: object) -> object:
    """The value as TOML can hold it: with lists for arrays, text for paths, and no keys whose value is None."""
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items() if item is not None}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return [plain(item) for item in value] if isinstance(value, Iterable) else value


def laid_over(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of both, also within their tables."""
    both = {key for key in over if isinstance(base.get(key), Mapping) and isinstance(over[key], Mapping)}
    return {**base, **over} | {key: laid_over(base[key], over[key]) for key in both}


def packed(settings: Settings | None, tables: Mapping[str, Any], **defaults: object) -> tuple[object, object]:
    """A run file and the tables that override it, for `_core`. A dict gets the `defaults` that it leaves out."""
    if settings is None:
        settings, tables = tables, {}
    if isinstance(settings, Mapping):
        return plain(laid_over(defaults, settings)), plain(tables)
    return os.fspath(settings), plain(tables)
