"""Draws the results that `training.py --json` wrote, as the README's chart."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

import harness
from training import ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--output", type=Path, default=harness.ROOT / "docs" / "training.svg")
    options = parser.parse_args()
    ratios = {name: ratio(row) for name, row in json.loads(options.results.read_text()).items()}
    names = sorted(ratios, key=ratios.__getitem__)

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "leafwise", "font.size": 9}
    figure, axes = plt.subplots(figsize=(7.5, 0.9 + 0.18 * len(names)), layout="constrained")
    axes.bar_label(axes.barh(names, [ratios[n] for n in names], color="#2e7d4f"), fmt=" %.1f")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.08, y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Times the speed of the faster of LightGBM and XGBoost")
    mean = harness.geometric_mean(ratios.values())
    axes.set_title(f"From raw data to a model: geometric mean {mean:.1f}x", loc="left")
    figure.savefig(options.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
