"""Times a small force call from Python, and the installed package beside the command that cargo has built."""

import tempfile
import timeit
from pathlib import Path

import numpy as np
from comparison import triskele as command

import triskele
from triskele import nbody


def main() -> None:
    positions, masses = nbody.sphere("plummer", 100).positions, np.full(100, 0.01)
    calls = timeit.repeat(lambda: nbody.forces(positions, masses, 0.01), number=1, repeat=5000)
    print(f"forces on 100 particles: {1e6 * np.median(calls):.1f} µs in the median")

    triskele.set_threads(1)
    examples = Path(__file__).parent.parent / "examples"
    for name, end in (("plummer", 0.25), ("gauge-wave", 5), ("viscosity-scan", None)):
        file, seconds = examples / f"{name}.toml", []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
                ours = triskele.run(file, one, time=end and {"end": end}).summary
                theirs = command("run", file, "--out", other, *(["--set", f"time.end={end}"] if end else []))
                seconds.append([summary["timings"]["total"] for summary in (ours, theirs)])
        print("{}: {:.3f} s from Python, {:.3f} s from the command".format(name, *np.min(seconds, axis=0)))


if __name__ == "__main__":
    main()
