#!/usr/bin/env bash
# The checks of this solver that need Python. `.ci/run` calls this from the top folder.
set -euo pipefail
python benches/numpy_deltaf.py
python validation/deltaf/readers.py

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
"${TRISKELE:-target/release/triskele}" run examples/elliptic-flow.toml --out "$work" --json >/dev/null
MPLBACKEND=agg python examples/plot_v2.py "$work"
test -s "$work/v2.png"
