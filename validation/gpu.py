"""Verifies and times a prebuilt `triskele` on a GPU in under ten minutes, and prints a table against the targets.

    python3 validation/gpu.py PROGRAM [--device cuda] [--minutes 9.5]

It needs only Python. Work that is still going when its share of the time is up is reported as such.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The nine-level benchmark takes steps of this many masses.
NESTED_STEP = 640 / 96 / 16

MASS_RATIO_100 = "problem = 'relativity'\nbinary = { mass_ratio = 100, separation = 5 }\ntime.end = 'ringdown'\n"


@dataclass
class Target:
    """A figure for one H100, and how to find ours in a command's JSON."""

    work: str
    unit: str
    wanted: float
    command: list[str]
    figure: Callable[[Any], float]


def bench(work: str, unit: str, wanted: float, name: str, scale: float = 1) -> Target:
    key = "seconds" if unit == "s" else "rate"
    return Target(work, unit, wanted, ["bench", name], lambda found: float(scale * found[name][key]))


def targets(folder: Path) -> list[Target]:
    (folder / "q100.toml").write_text(MASS_RATIO_100)
    check = ["check", str(folder / "q100.toml")]
    return [
        bench("direct sum in f32", "pairs/s", 1.8e12, "nbody/direct/f32/500000/card"),
        bench("BSSN at order 4, 256³", "updates/s", 3e8, "relativity/update/4/256/card"),
        bench("the 17 × 11 matrix to 1e-11", "s", 2, "deltaf/cubature/matrix/1e-11"),
        bench("GW150914 to t = 1000, from one step", "s", 300, "relativity/nested/96", 1000 / NESTED_STEP),
        Target(
            "mass ratio 100, two orbits, by `check`",
            "s",
            7200,
            check,
            lambda found: float(found["last_two_orbits"]["seconds"]),
        ),
        bench("tree, 10⁷ particles", "particles/s", 4e8, "nbody/tree/plummer/1e7/1e-3/card"),
        bench("TreePM forces, 256³", "particles/s", 2e8, "nbody/treepm/late/256/1e-2/card"),
        bench("PM forces, 512³", "s", 0.045, "nbody/pm/early/512/1e-3/card"),
    ]


def attempt(command: list[str], seconds: float) -> tuple[Any, str]:
    """The command's JSON, or else why there is none."""
    try:
        done = subprocess.run(
            [*command, "--json"], capture_output=True, text=True, timeout=max(seconds, 1), check=False
        )
    except subprocess.TimeoutExpired:
        return None, f"not done in {seconds:.0f} s"
    if done.returncode != 0:
        print(done.stdout[-4000:], done.stderr[-2000:], file=sys.stderr)
        return None, "FAILED"
    return json.loads(done.stdout), "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--minutes", type=float, default=9.5)
    given = parser.parse_args()
    program, end = [given.program, "--device", given.device], time.monotonic() + 60 * given.minutes

    def left() -> float:
        return float(end - time.monotonic())

    verify = [*program, "devices", "--verify"]
    found, verdict = attempt(verify, 0.4 * left())
    print(f"every kernel against the CPU: {verdict}", flush=True)
    if found is None:
        return 1
    print(found["devices"][0]["description"])
    print("\n| Work | Measured | Target | Speed over the target's |\n|---|---|---|---|")
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        work = targets(Path(folder))
        for done, target in enumerate(work):
            # Most take far less than their share, and the sanitizer needs one too.
            found, verdict = attempt([*program, *target.command], 2 * left() / (len(work) - done + 2))
            verdicts.append(verdict)
            measured, ratio = verdict, ""
            if found is not None:
                figure = target.figure(found)
                measured = f"{figure:.3g} {target.unit}"
                ratio = f"{target.wanted / figure if target.unit == 's' else figure / target.wanted:.2g}"
            print(f"| {target.work} | {measured} | {target.wanted:.3g} | {ratio} |", flush=True)

    sanitizer, verdict = shutil.which("compute-sanitizer"), "not run: it needs CUDA, and its folder on the PATH"
    if sanitizer and given.device.startswith("cuda"):
        _, verdict = attempt([sanitizer, "--error-exitcode", "1", "--log-file", "/dev/stderr", *verify], left())
    print(f"\ncompute-sanitizer: {verdict}")
    return int("FAILED" in [*verdicts, verdict])


if __name__ == "__main__":
    sys.exit(main())
