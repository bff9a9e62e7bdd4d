"""Whole runs, and their folders."""

from __future__ import annotations

import json
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triskele import _core
from triskele._core import InputError
from triskele._settings import Place, Settings, packed, plain

if TYPE_CHECKING:
    from triskele._arrays import Columns
    from triskele.nbody import Snapshot

Progress = Callable[[float, str], object]


class Result(os.PathLike[str]):
    """The folder of a run, which may still be going. It serves wherever a path to that folder does.

    Attributes:
        folder: Where it is.
        settings: Its run file, with the defaults filled in.
        summary: Its results. It is empty if the run has not finished.
    """

    def __init__(self, folder: Place) -> None:
        self.folder = Path(folder).absolute()
        summary = self.folder / "summary.json"
        self.settings: dict[str, Any] = tomllib.loads((self.folder / "run.toml").read_text(encoding="utf-8-sig"))
        self.summary: dict[str, Any] = json.loads(summary.read_bytes()) if summary.exists() else {}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Result({str(self.folder)!r})"

    def table(self, name: str) -> Columns:
        """The columns of one of its CSV files, such as "energy", "horizons" or "spectra", as arrays."""
        from triskele._arrays import read_table

        path = self.folder / f"{name.removesuffix('.csv')}.csv"
        if not path.exists():
            known = ", ".join(sorted(table.stem for table in self.folder.glob("*.csv")))
            raise InputError(f"the run has no table `{name}`\n  fix: use one of {known}")
        return read_table(path)

    def snapshot(self, number: int = -1) -> Snapshot:
        """A snapshot of an N-body run, in the units of its file. The default is the last."""
        from triskele.nbody import Snapshot

        firsts = {path.name.split(".")[0]: path for path in sorted(self.folder.glob("snapshot_*"), reverse=True)}
        count = len(self.table("outputs")["number"]) if firsts else 0
        if not -count <= number < count:
            raise InputError(f"the run has {count} snapshots, and none with the number {number}")
        return Snapshot.read(firsts[f"snapshot_{number % count:03}"])

    def report(self) -> Path:
        """Writes report.html anew, and returns its path."""
        return _core.report(self.folder)


def run(
    settings: Settings,
    out: Place | None = None,
    *,
    overwrite: bool = False,
    device: str = "auto",
    checkpoint_every: float | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    **tables: object,
) -> Result:
    """Does a run of any solver. Ctrl-C stops it with a checkpoint, from which `resume` goes on.

    Args:
        settings: The path of a run file, or a dict with the same keys. Paths in a dict start at the working folder.
        out: A new or empty folder for the results. The default is a new one under runs/.
        overwrite: Whether an earlier run in `out` is removed.
        device: "auto", "cpu", "cuda", "opencl", or a name from `devices`.
        checkpoint_every: The seconds between checkpoints. The default is 600.
        time_limit: The seconds within which the run must have written a checkpoint and raised `Stopped`.
        progress: Is called now and then with the share of the work that is done, and a few words.
        **tables: Keys that override the run file's, as in `time={"end": 2}` or `hole={0: {"mass": 0.4}}`.
    """
    conditions = device, checkpoint_every, time_limit, progress
    return Result(_core.run(packed(settings, tables), out, overwrite, conditions))


def resume(
    folder: Place,
    *,
    device: str = "auto",
    checkpoint_every: float | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    time: dict[str, object] | None = None,
) -> Result:
    """Goes on with a run from its last checkpoint. `time={"end": 200}` takes it further. See `run` for the rest."""
    changes = plain({f"time.{key}": value for key, value in (time or {}).items()})
    return Result(_core.resume(folder, changes, (device, checkpoint_every, time_limit, progress)))


def check(settings: Settings, *, ranks: int = 1, device: str = "auto", **tables: object) -> dict[str, Any]:
    """Checks a run file as `run` would, and estimates its `memory` and `disk` in bytes and its `seconds` on `ranks`."""
    return _core.check(packed(settings, tables), ranks, device)


def examples() -> dict[str, str]:
    """The names of the built-in run files, with what each shows."""
    return {name: description for name, description, _, _ in _core.examples()}


def example(name: str) -> dict[str, Any]:
    """A built-in run file as a dict."""
    for known, _, text, _ in _core.examples():
        if known == name:
            return tomllib.loads(text)
    raise InputError(f"there is no example `{name}`\n  fix: use one of {', '.join(examples())}")


def devices() -> dict[str, str]:
    """The names of this machine's devices, with what each is."""
    return dict(_core.devices())


def set_threads(count: int | None) -> None:
    """Sets the CPU threads of later calls. None, the default, is one for each core. No result depends on it."""
    _core.set_threads(count)
