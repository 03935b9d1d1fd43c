"""Plots of how the trees use the features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._drawing import (
    AS_TEXT,
    Pair,
    axes,
    booster_of,
    filled,
    finish,
    is_estimator,
    number,
    require,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_importance(
    booster: Any,
    ax: Axes | None = None,
    height: float = 0.2,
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
    precision: int | None = 3,
    **kwargs: Any,
) -> Axes:
    """Draws a bar for each feature of a booster or estimator, the most important on top.

    `importance_type` is "split", "gain", or "auto" for the estimator's own choice; it replaces
    `@importance_type@` in `xlabel`. `precision` is the decimals of a gain. Other keywords go
    to `Axes.barh`.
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

    names, values = model.feature_name(), importance[shown].tolist()
    texts = [number(value, precision if importance_type == "gain" else None) for value in values]
    target = axes(ax, figsize, dpi)
    draw_bars(target, [names[index] for index in shown], values, texts, height=height, **kwargs)
    xlabel = filled(xlabel, "@importance_type@", importance_type)
    return finish(
        target, ax is None, grid, title=title, xlabel=xlabel, ylabel=ylabel, xlim=xlim, ylim=ylim
    )


def draw_bars(
    ax: Axes, names: Sequence[str], values: Sequence[float], texts: Sequence[str], **style: Any
) -> None:
    """Named horizontal bars, from the bottom up, with any `texts` at their ends."""
    places = np.arange(len(names))
    bars = ax.barh(places, values, **style)
    if texts:
        ax.bar_label(bars, texts, padding=3, bbox={"color": ax.get_facecolor(), "pad": 0})
    ax.set_yticks(places, names, **AS_TEXT)
    room_for_text = 0.05 + 0.025 * len(texts[-1] if texts else "")
    ax.set_xlim(0, (max(values) or 1) * (1 + min(room_for_text, 1)))
    ax.set_ylim(-1, len(names))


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
    """Draws a histogram of the thresholds at which one numeric feature is split.

    `bins` is as in `Booster.get_split_value_histogram`, and `width_coef` is the share of a bin
    that its bar fills. Other keywords go to `Axes.bar`.
    """
    counts, edges = booster_of(booster).get_split_value_histogram(feature, bins=bins)
    if not counts.any():
        raise ValueError(f"There is nothing to draw: no tree splits on feature {feature!r}.")
    target = axes(ax, figsize, dpi)
    widths = np.diff(edges)
    target.bar(edges[:-1] + widths / 2, counts, width=widths * width_coef, **kwargs)
    target.yaxis.set_major_locator(require("matplotlib.ticker").MaxNLocator(integer=True))
    title = filled(title, "@index/name@", "name" if isinstance(feature, str) else "index")
    title = filled(title, "@feature@", feature)
    return finish(
        target, ax is None, grid, title=title, xlabel=xlabel, ylabel=ylabel, xlim=xlim, ylim=ylim
    )
