"""The plot of a metric over the rounds of training."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _log, _native
from ._drawing import Pair, axes, finish, is_estimator, number_ticks
from ._text import filled, legend, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TRAINING_NAMES = ("train", "training")


class _Curve(NamedTuple):
    values: Sequence[float]
    # The standard deviation over the folds of a cross-validation.
    spread: Sequence[float] | None


def plot_metric(
    booster: Any,
    metric: str | None = None,
    dataset_names: list[str] | None = None,
    ax: Axes | None = None,
    xlim: Pair | None = None,
    ylim: Pair | None = None,
    title: str | None = "Metric during training",
    xlabel: str | None = "Iterations",
    ylabel: str | None = "@metric@",
    figsize: Pair | None = None,
    dpi: int | None = None,
    grid: bool = True,
    *,
    higher_is_better: bool | None = None,
) -> Axes:
    """Draw one metric against the round, with a line for each evaluation set.

    The best round on the first set that is not the training set is marked. A cross-validation's
    lines are means over the folds, in a band of one standard deviation either way.

    Args:
        booster: An estimator, the result of `cv`, or the dict that `record_evaluation` filled.
        metric: The metric's name. None means the last one recorded.
        dataset_names: The evaluation sets to draw. None means all.
        ax: The matplotlib axes to draw on. None makes a new figure.
        xlim: The two ends of the x axis. None fits them to the picture.
        ylim: The two ends of the y axis. None fits them to the picture.
        title: The title. None leaves it out.
        xlabel: The label of the x axis. None leaves it out.
        ylabel: The title of the vertical axis, in which `@metric@` is replaced.
        figsize: The width and height of a new figure, in inches.
        dpi: The dots per inch of a new figure.
        grid: Whether to draw grid lines.
        higher_is_better: Which end of a custom metric is the best. By default it is the one that
            the first rounds move towards.

    Returns:
        The axes that were drawn on.
    """
    history = _curves(booster.evals_result_ if is_estimator(booster) else booster)
    if dataset_names is None:
        dataset_names = list(history)
    if not isinstance(dataset_names, list | tuple | set) or not dataset_names:
        raise ValueError(f"dataset_names must list some of {list(history)}, got {dataset_names!r}.")

    names = list(dataset_names)
    recorded = list(history[names[0]])
    if metric is None:
        metric = recorded[-1]
        if len(recorded) > 1:
            _log.warn(f"drawing {metric!r}: pass metric= to choose among {recorded}")
    elif metric not in recorded and (metric := metric.removesuffix("-mean")) not in recorded:
        raise KeyError(f"{metric!r} was not recorded; these were: {recorded}")

    target = axes(ax, figsize, dpi)
    own = [_draw_curve(target, history[name][metric], name) for name in names]
    # Lines that the caller drew on the same axes keep their place in the legend.
    lines = [line for line in target.get_legend_handles_labels()[0] if line not in own] + own
    if held_out := [name for name in names if name not in _TRAINING_NAMES]:
        values = [float(value) for value in history[held_out[0]][metric].values]
        if (best := _native.best_round(metric, values, higher_is_better)) is not None:
            note = f"best: {number(values[best], digits=4)} at round {best + 1}"
            lines.append(target.scatter(best + 1, values[best], c="black", zorder=3, label=note))
    legend(target, lines, [str(line.get_label()) for line in lines])
    number_ticks(target.xaxis, integer=True)
    number_ticks(target.yaxis)
    ylabel = filled(ylabel, "@metric@", metric)
    return finish(
        target, ax is None, grid, title=title, xlabel=xlabel, ylabel=ylabel, xlim=xlim, ylim=ylim
    )


def _curves(history: Any) -> dict[str, dict[str, _Curve]]:
    """The curves by dataset and metric."""
    if not isinstance(history, dict):
        raise TypeError(
            "booster must be dict or LGBMModel. A Booster keeps no history: train it with the "
            "record_evaluation callback, and pass the dict that this fills."
        )
    lists: dict[str, dict[str, Any]] = {}
    for key, values in history.items():
        if isinstance(values, dict):
            lists[key] = values
        elif key.endswith(("-mean", "-stdv")):
            # The result of `cv` has keys such as "valid l2-mean".
            dataset, _, name = key.partition(" ")
            lists.setdefault(dataset, {})[name] = values
    if not lists:
        raise ValueError("There are no evaluation results: train with an evaluation set.")
    return {dataset: _paired(metrics) for dataset, metrics in lists.items()}


def _paired(lists: dict[str, Any]) -> dict[str, _Curve]:
    """A cross-validation's two lists for a metric are one curve."""
    curves = {name: _Curve(values, None) for name, values in lists.items()}
    for name in (key.removesuffix("-mean") for key in lists if key.endswith("-mean")):
        if f"{name}-stdv" in lists:
            curves[name] = _Curve(curves.pop(f"{name}-mean")[0], curves.pop(f"{name}-stdv")[0])
    return curves


def _draw_curve(ax: Axes, curve: _Curve, name: str) -> Any:
    values, rounds = np.asarray(curve.values), np.arange(1, len(curve.values) + 1)
    (line,) = ax.plot(rounds, values, label=name)
    if curve.spread is not None:
        low, high = values - curve.spread, values + curve.spread
        ax.fill_between(rounds, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    return line
