"""What the comparisons share: calling Triskele on one thread, and printing a ratio."""

import json
import os
import subprocess
from typing import Any


def triskele(*arguments: object) -> dict[str, Any]:
    """The JSON that the program named by `TRISKELE` prints when it runs on one thread."""
    program = os.environ.get("TRISKELE", "target/release/triskele")
    command = [program, *map(str, arguments), "--threads", "1", "--json"]
    return dict(json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout))


def triskele_bench(name: str) -> dict[str, float]:
    """One built-in benchmark."""
    measurement: dict[str, float] = triskele("bench", name)[name]
    return measurement


def report(work: str, peer: str, theirs: float, ours: float, unit: str) -> None:
    """Prints two costs and their ratio."""
    print(f"{work:<58} {peer} {theirs:8.4g}   Triskele {ours:8.4g} {unit}   ratio {theirs / ours:5.1f}", flush=True)
