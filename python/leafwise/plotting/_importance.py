"""Plots of how the trees use the features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._prediction import feature_index
from ._drawing import (
    MISSING_THRESHOLD,
    Pair,
    axes,
    booster_of,
    finish,
    is_estimator,
    name_lines,
    number_ticks,
    scale_values,
    size_for_lines,
)
from ._text import Precision, filled, number, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_importance(
    booster: Any,
    ax: Axes | None = None,
    height: float = 0.7,
    xlim: Pair | None = None,
    ylim: Pair | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Feature importance",
    ylabel: str | None = "Features",
    importance_type: str = "auto",
    max_num_features: int | None = None,
    ignore_zero: bool = True,
    figsize: Pair | None = None,
    dpi: int | None = None,
    grid: bool = True,
    precision: Precision = "auto",
    **kwargs: Any,
) -> Axes:
    """Draw a bar for each feature, the most important on top.

    Args:
        booster: A booster or a fitted estimator.
        ax: The matplotlib axes to draw on. None makes a new figure.
        height: The thickness of a bar, as a share of the space between bars.
        xlim: The two ends of the x axis. None fits them to the picture.
        ylim: The two ends of the y axis. None fits them to the picture.
        title: The title. None leaves it out.
        xlabel: The label of the x axis. None leaves it out.
        ylabel: The label of the y axis. None leaves it out.
        importance_type: "split", "gain", or "auto" for an estimator's own choice. It replaces
            `@importance_type@` in `xlabel`.
        max_num_features: The most features to show.
        ignore_zero: Whether to leave out the features that no tree uses.
        figsize: The width and height of a new figure, in inches.
        dpi: The dots per inch of a new figure.
        grid: Whether to draw grid lines.
        precision: The decimals of a gain. None shows all, and "auto" three digits or the whole
            part.
        **kwargs: Passed to `Axes.barh`.

    Returns:
        The axes that were drawn on.
    """
    model = booster_of(booster)
    if importance_type == "auto":
        importance_type = booster.importance_type if is_estimator(booster) else "split"
    importance = model.feature_importance(importance_type=importance_type)
    shown = np.argsort(importance, kind="stable")
    if ignore_zero:
        shown = shown[importance[shown] > 0]
    if max_num_features is not None and max_num_features > 0:
        shown = shown[-max_num_features:]
    if len(shown) == 0:
        raise ValueError(
            "No feature has any importance, as the model has no splits. Pass ignore_zero=False "
            "to draw the features all the same."
        )

    names = [short(name) for name in np.array(model.feature_name(), dtype=object)[shown]]
    values = importance[shown].tolist()
    texts = [number(value, precision if importance_type == "gain" else "auto") for value in values]
    target = axes(ax, figsize or size_for_lines(names), dpi)
    draw_bars(target, names, values, texts, height=height, **kwargs)
    xlabel = filled(xlabel, "@importance_type@", importance_type)
    labels = {"title": title, "xlabel": xlabel, "ylabel": ylabel}
    return finish(target, ax is None, grid and "x", **labels, xlim=xlim, ylim=ylim)


def draw_bars(
    ax: Axes, names: Sequence[str], values: Sequence[float], texts: Sequence[str], **style: Any
) -> None:
    """Named horizontal bars, from the bottom up, with any `texts` at their ends."""
    bars, size = ax.barh(np.arange(len(names)), values, **style), name_lines(ax, names)
    if texts:
        backing = {"color": ax.get_facecolor(), "pad": 0}
        ax.bar_label(bars, texts, padding=3, fontsize=size, bbox=backing)
    room_for_text = 0.05 + 0.025 * len(texts[-1] if texts else "")
    ax.set_xlim(0, (max(values) or 1) * (1 + min(room_for_text, 1)))
    number_ticks(ax.xaxis, integer=all(float(value).is_integer() for value in values))


def plot_split_value_histogram(
    booster: Any,
    feature: int | str,
    bins: int | str | None = None,
    ax: Axes | None = None,
    width_coef: float = 0.8,
    xlim: Pair | None = None,
    ylim: Pair | None = None,
    title: str | None = "Split value histogram for feature with @index/name@ @feature@",
    xlabel: str | None = "Feature split value",
    ylabel: str | None = "Count",
    figsize: Pair | None = None,
    dpi: int | None = None,
    grid: bool = True,
    **kwargs: Any,
) -> Axes:
    """Draw a histogram of the thresholds at which one numeric feature is split.

    Splits that only part missing values from the others are left out.

    Args:
        booster: A booster or a fitted estimator.
        feature: The feature's name or position.
        bins: As in `Booster.get_split_value_histogram`.
        ax: The matplotlib axes to draw on. None makes a new figure.
        width_coef: The share of a bin that its bar fills.
        xlim: The two ends of the x axis. None fits them to the picture.
        ylim: The two ends of the y axis. None fits them to the picture.
        title: The title. None leaves it out.
        xlabel: The label of the x axis. None leaves it out.
        ylabel: The label of the y axis. None leaves it out.
        figsize: The width and height of a new figure, in inches.
        dpi: The dots per inch of a new figure.
        grid: Whether to draw grid lines.
        **kwargs: Passed to `Axes.bar`.

    Returns:
        The axes that were drawn on.
    """
    model = booster_of(booster)
    native = model._model()
    index = feature_index(native, feature)
    values = native.split_values(index, model._saved_span(0, None))
    values = values[values < MISSING_THRESHOLD]
    if len(values) == 0:
        raise ValueError(f"There is nothing to draw: no tree splits the values of {feature!r}.")
    counts, edges = np.histogram(values, len(np.unique(values)) if bins is None else bins)
    target, time_kind = axes(ax, figsize, dpi), _native.time_kind(native, index)
    edges, unit = scale_values(target.xaxis, edges, time_kind)
    widths, xlabel = np.diff(edges), xlabel and xlabel + unit
    target.bar(edges[:-1] + widths / 2, counts, width=widths * width_coef, **kwargs)
    number_ticks(target.yaxis, integer=True)
    title = filled(title, "@index/name@", "name" if isinstance(feature, str) else "index")
    title = filled(title, "@feature@", feature)
    return finish(
        target, ax is None, grid, title=title, xlabel=xlabel, ylabel=ylabel, xlim=xlim, ylim=ylim
    )
