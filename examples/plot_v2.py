"""Draws v2(pT) of each hadron under each correction of a δf run, and how the corrections differ."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

NAMES = {"211": "π⁺", "321": "K⁺", "2212": "p"}
STYLES = ["-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the run folder, into which v2.png is written")
    folder = parser.parse_args().run
    summary = json.loads((folder / "summary.json").read_text())
    main_name = summary["correction"]["name"]
    corrections = {main_name: summary} | summary.get("compared", {})

    figure, (flow, change) = plt.subplots(2, sharex=True, figsize=(6, 6.5), height_ratios=[2, 1], layout="constrained")
    for (name, results), style in zip(corrections.items(), STYLES, strict=False):
        for colour, (pdg, spectrum) in enumerate(results["spectra"].items()):
            line = {"color": f"C{colour}", "linestyle": style}
            flow.plot(spectrum["pt"], spectrum["v2"], label=f"{NAMES.get(pdg, pdg)}, {name}", **line)
            if name not in (main_name, "none"):
                pairs = zip(spectrum["v2"], summary["spectra"][pdg]["v2"], strict=True)
                change.plot(spectrum["pt"], [other - own for other, own in pairs], **line)
    flow.set_ylabel("$v_2$")
    flow.legend(title="δf", frameon=False)
    change.axhline(0, color="grey", linewidth=0.5)
    change.set(xlabel="$p_T$ (GeV)", ylabel=f"$v_2$ − {main_name}")
    figure.savefig(folder / "v2.png", dpi=110)


if __name__ == "__main__":
    main()
