"""What the tests share. They test the installed package."""

import os
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest

import triskele
from triskele import _core

Reduced = Callable[[str], triskele.Result]

# Two holes that collide at once, on a coarse grid, with a sphere that their waves pass.
COLLISION = {
    "problem": "relativity",
    "hole": [{"mass": 0.5, "position": [0, 0, 0.6]}, {"mass": 0.5, "position": [0, 0, -0.6]}],
    "grid": {"resolution": 0.4},
    "time": {"end": 30},
    "waves": {"radii": [8, 10], "l_max": 4},
}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data() -> Path:
    """Other codes' files."""
    if "TRISKELE_DATA" not in os.environ:
        pytest.skip("TRISKELE_DATA names no folder of other codes' files")
    return Path(os.environ["TRISKELE_DATA"])


@pytest.fixture(scope="session")
def reduced(tmp_path_factory: pytest.TempPathFactory) -> Reduced:
    """The run of an example at reduced size, which is made once."""

    @cache
    def run(name: str) -> triskele.Result:
        sets = next(sets for known, _, _, sets in _core.examples() if known == name)
        changes = {
            key: tomllib.loads(f"x = {value}")["x"] for key, value in (one.split("=", 1) for one in sets.split())
        }
        return triskele.run(triskele.example(name), tmp_path_factory.mktemp(name), **changes)

    return run


@pytest.fixture(scope="session")
def collision(tmp_path_factory: pytest.TempPathFactory) -> triskele.Result:
    return triskele.run(COLLISION, tmp_path_factory.mktemp("collision"))
