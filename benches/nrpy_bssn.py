"""Times the BSSN right-hand side and the RK4 update beside NRPy, on one core.

NRPy generates its `two_blackholes_collide` example on a Cartesian grid with dissipation on, and with no horizon finder.
Clocks are put around its right-hand side and its time step. It needs gcc and make.
"""

import argparse
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

from comparison import report, triskele_bench

POINTS = 64**3
STEPS = 4

CLOCKED_RHS = r"{ double start = omp_get_wtime(); \g<0> printf(\"\\nRHS %g\\n\", omp_get_wtime() - start); }"
CLOCKED_STEP = r"{ double start = omp_get_wtime(); \g<0> printf(\"\\nSTEP %g\\n\", omp_get_wtime() - start); }"


def replaced(text: str, pattern: str, replacement: str) -> str:
    """The text with a pattern replaced, which must occur in it."""
    result, count = re.subn(pattern, replacement.replace('\\"', '"'), text, flags=re.MULTILINE)
    if count == 0:
        raise SystemExit(f"this version of NRPy has no `{pattern}`")
    return result


def build(folder: Path, order: int) -> Path:
    """Generates and compiles NRPy's program, unless that is done."""
    project = folder / "project" / "two_blackholes_collide"
    program = project / "two_blackholes_collide"
    if program.exists():
        return program
    spec = importlib.util.find_spec("nrpy")
    assert spec and spec.origin, "install NRPy first"
    example = (Path(spec.origin).parent / "examples" / "two_blackholes_collide.py").read_text()
    settings = {
        "CoordSystem": '"Cartesian"',
        "fd_order": str(order),
        "enable_KreissOliger_dissipation": "True",
        "enable_CAKO": "False",
        "enable_bhahaha": "False",
        "diagnostics_output_every": "100.0",
        # A step is 0.5 × 15/64 long.
        "t_final": str((STEPS - 0.5) * 7.5 / 64),
    }
    for name, value in settings.items():
        example = replaced(example, rf"^{name} = .*$", f"{name} = {value}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "generate.py").write_text(example)
    subprocess.run([sys.executable, "generate.py"], cwd=folder, check=True, capture_output=True)

    step = next(project.rglob("MoL_step_forward_in_time.c"))
    step.write_text(
        "#include <omp.h>\n" + replaced(step.read_text(), r"Ricci_eval\([^;]*;\s*rhs_eval\([^;]*;", CLOCKED_RHS)
    )
    main = project / "main.c"
    main.write_text(
        "#include <omp.h>\n" + replaced(main.read_text(), r"MoL_step_forward_in_time\([^;]*;", CLOCKED_STEP)
    )
    makefile = project / "Makefile"
    makefile.write_text(replaced(makefile.read_text(), r"-O2 -march=native", "-O3 -march=native"))
    subprocess.run(["make", "-j2"], cwd=project, check=True, capture_output=True)
    return program


def shortest_times(program: Path) -> dict[str, float]:
    """The shortest right-hand side and the shortest step, in seconds."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    output = subprocess.run([program], cwd=program.parent, env=environment, check=True, capture_output=True, text=True)
    return {
        what: min(map(float, re.findall(rf"^{what} (\S+)$", output.stdout, re.MULTILINE))) for what in ("RHS", "STEP")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("target/nrpy"), help="where NRPy's programs are built")
    work = parser.parse_args().work.resolve()
    programs = {order: build(work / f"order{order}", order) for order in (4, 6, 8)}
    for order, program in programs.items():
        times = shortest_times(program)
        for what, name in (("RHS", "rhs"), ("STEP", "update")):
            ours = triskele_bench(f"relativity/{name}/{order}/64")["seconds"]
            report(f"{name}, order {order}", "NRPy", 1e9 * times[what] / POINTS, 1e9 * ours / POINTS, "ns/point")


if __name__ == "__main__":
    main()
