"""Times the collision integrals G_kl against Cuba's Cuhre and four nested GSL rules, at equal true error.

It needs a C compiler, Debian's `libgsl-dev` and conda-forge's `libcuba`.
"""

import argparse
import math
import subprocess
import tempfile
from pathlib import Path

from comparison import report, triskele_bench

EXACT = {"smooth": (2, 1.93490281642373), "kink": (1, 0.0778506224925195)}


def integrate(program: Path, *arguments: object) -> tuple[float, float]:
    """A peer's value and its CPU seconds."""
    output = subprocess.run([program, *map(str, arguments)], check=True, capture_output=True, text=True).stdout
    value, seconds = map(float, output.split())
    return value, seconds


def time_to_reach(program: Path, peer: str, name: str, error: float) -> float:
    """A peer's time for this true error, interpolated between the two tolerances that bracket it."""
    power, exact = EXACT[name]
    runs: list[tuple[float, float]] = []
    while len(runs) < 2 or runs[-1][0] > error:
        value, seconds = integrate(program, peer, power, power, 10.0 ** (-7 - len(runs)), 1)
        runs.append((abs(value / exact - 1), seconds))
    (worse, quicker), (better, slower) = runs[-2:]
    return float(quicker * (slower / quicker) ** min(max(math.log(worse / error) / math.log(worse / better), 0), 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuba", type=Path, help="the prefix in which Cuba is installed")
    parser.add_argument("work", choices=["smooth", "kink", "matrix"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "peer", Path(__file__).with_name("collision_integral.c")
        flags = [f"-I{arguments.cuba}/include", f"-L{arguments.cuba}/lib", f"-Wl,-rpath,{arguments.cuba}/lib"]
        flags += ["-O3", "-march=native", "-fno-math-errno", "-lcuba", "-lgsl", "-lm"]
        subprocess.run(["cc", source, "-o", program, *flags], check=True)
        ours = triskele_bench(f"deltaf/cubature/{arguments.work}/1e-8")
        if arguments.work == "matrix":
            # Five elements stand for rows that are like theirs. Each has the better of the 15- and 31-point rules, and
            # the loosest tolerance that leaves the kink an error of 1e-11.
            samples = [(1, 1, 1), (3, 1, 1), (4, 1, 5), (9, 3, 6), (14, 3, 4)]
            theirs = sum(11 * rows * integrate(program, "gsl", k, 5, 1e-9, rule)[1] for k, rule, rows in samples)
            report("the 17 × 11 matrix, extrapolated from 5 elements", "GSL", theirs, ours["seconds"], "s")
            return
        for peer in ("cuhre", "gsl"):
            theirs = time_to_reach(program, peer, arguments.work, ours["error"])
            report(f"{arguments.work}, true error {ours['error']:.1e}", peer, theirs, ours["seconds"], "s")


if __name__ == "__main__":
    main()
