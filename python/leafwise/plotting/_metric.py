"""The plot of a metric over the rounds of training."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import _log
from ._drawing import Pair, axes, filled, finish, is_estimator, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
) -> Axes:
    """Draws one metric against the round, with a line for each evaluation set.

    `booster` is an estimator, or the dict that `record_evaluation` filled. Without `metric`,
    the last one recorded is drawn.
    """
    history = booster.evals_result_ if is_estimator(booster) else booster
    if not isinstance(history, dict):
        raise TypeError(
            "booster must be dict or LGBMModel. A Booster keeps no history: train it with the "
            "record_evaluation callback, and pass the dict that this fills."
        )
    if not history:
        raise ValueError("There are no evaluation results: train with an evaluation set.")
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
    elif metric not in recorded:
        raise KeyError(f"{metric!r} was not recorded; these were: {recorded}")

    target = axes(ax, figsize, dpi)
    for name in names:
        target.plot(history[name][metric], label=name)
    # Lines that the caller drew on the same axes keep their place in the legend.
    own = list(target.lines)[-len(names) :]
    lines = [line for line in target.get_legend_handles_labels()[0] if line not in own] + own
    legend(target, lines, [str(line.get_label()) for line in lines])
    ylabel = filled(ylabel, "@metric@", metric)
    return finish(
        target, ax is None, grid, title=title, xlabel=xlabel, ylabel=ylabel, xlim=xlim, ylim=ylim
    )
