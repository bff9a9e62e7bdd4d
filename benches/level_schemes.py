"""Prints the cost model's prediction for LS, PX and P2, as minutes for 100 M of a binary at the separation 8."""

import tempfile
from pathlib import Path

from comparison import triskele

RANKS = [1, 4, 16, 64, 256, 1024]


def main() -> None:
    print("| Mass ratio | Edges | Scheme |", " | ".join(f"{ranks:,}" for ranks in RANKS), "|")
    print("|---" * (3 + len(RANKS)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run.toml")
        for ratio in [1, 100]:
            for edges in ["dense-output", "buffer-points"]:
                binary = f"binary = {{ mass_ratio = {ratio}, separation = 8 }}"
                run.write_text(f"problem = 'relativity'\n{binary}\nevolution.edges = '{edges}'\ntime.end = 100")
                forecasts = [triskele("check", run, "--ranks", ranks)["schemes"] for ranks in RANKS]
                for scheme in ["ls", "px", "p2"]:
                    minutes = [float(f"{forecast[scheme]['seconds'] / 60:.2g}") for forecast in forecasts]
                    print(f"| {ratio} | {edges} | {scheme.upper()} |", " | ".join(f"{m:,g}" for m in minutes), "|")


if __name__ == "__main__":
    main()
