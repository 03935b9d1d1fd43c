"""Draws the README's charts from what `training.py --json` and `accuracy.py --json` wrote."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

import harness
from training import ratio

GREEN, GREY = "#2e7d4f", "#666666"
EFFORTS = ("quick", "standard", "best")


def training(results: Path) -> Figure:
    ratios = {name: ratio(row) for name, row in json.loads(results.read_text()).items()}
    names = sorted(ratios, key=ratios.__getitem__)
    figure, axes = plt.subplots(figsize=(7.5, 0.9 + 0.18 * len(names)), layout="constrained")
    axes.bar_label(axes.barh(names, [ratios[n] for n in names], color=GREEN), fmt=" %.1f")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.08, y=0.01)
    axes.set_xlabel("Times the speed of the faster of LightGBM and XGBoost")
    mean = harness.geometric_mean(ratios.values())
    axes.set_title(f"From raw data to a model: geometric mean {mean:.1f}x", loc="left")
    return figure


def accuracy(results: Path) -> Figure:
    means = json.loads(results.read_text()) | {"CatBoost": (1, 1)}
    points = {name: (1 / speed, loss) for name, (loss, speed) in means.items()}
    figure, axes = plt.subplots(figsize=(7, 2.8), layout="constrained")
    axes.axhline(1, color=GREY, linewidth=0.6, linestyle=":")
    axes.plot(*zip(*(points[effort] for effort in EFFORTS)), color=GREEN)
    for name, point in points.items():
        label, colour = (f"leafwise, {name}", GREEN) if name in EFFORTS else (name, GREY)
        axes.plot(*point, "o", color=colour)
        axes.annotate(label, point, (6, 4), textcoords="offset points", color=colour)
    axes.set(xscale="log", xlabel="Training time, of CatBoost's", ylabel="Loss, of CatBoost's")
    axes.set_xticks([0.02, 0.05, 0.1, 0.2, 0.5, 1], ["1/50", "1/20", "1/10", "1/5", "1/2", "1"])
    axes.margins(x=0.18, y=0.12)
    axes.set_title("With no tuning, on 26 real tables: lower left is better", loc="left")
    return figure


def main() -> None:
    charts = {"training": training, "accuracy": accuracy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", choices=charts)
    parser.add_argument("results", type=Path)
    options = parser.parse_args()
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "leafwise", "font.size": 9}
    plt.rcParams |= {"axes.spines.top": False, "axes.spines.right": False}
    figure = charts[options.chart](options.results)
    figure.savefig(harness.ROOT / "docs" / f"{options.chart}.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
