"""What the N-body checks share: the `triskele` command, and the folder of other codes' files."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

TRISKELE = os.environ.get("TRISKELE", "target/release/triskele")
DATA = Path(os.environ["TRISKELE_DATA"]).resolve() / "nbody"


def triskele(*arguments: object) -> dict[str, Any]:
    """Runs the command, and returns its summary."""
    result = subprocess.run([TRISKELE, *map(str, arguments), "--json"], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(result.stderr)
    return dict(json.loads(result.stdout))
