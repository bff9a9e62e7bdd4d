#!/usr/bin/env bash
# The checks of this solver that need Python. `.ci/run` calls this from the top folder.
set -euo pipefail
# With their own lists of needs, these two stall pip's resolver. What they do need is in requirements.txt.
pip install --quiet --disable-pip-version-check --no-deps kuibit lalsuite
python validation/relativity/readers.py
