#!/usr/bin/env bash
# The checks of this solver that need Python. `.ci/run` calls this from the top folder.
set -euo pipefail
python benches/numpy_deltaf.py
