"""Plots of SHAP values: a summary of many rows, and a waterfall for one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native, _raw
from .._prediction import init_scores, table_of
from .._types import Array
from ..basic import Booster
from ._drawing import (
    BLUE,
    GREY,
    RED,
    Pair,
    axes,
    booster_of,
    finish,
    name_lines,
    number_ticks,
    require,
    size_for_lines,
)
from ._rows import as_rows, for_output, num_rows, output_index, output_names, thinned
from ._text import filled, legend, number, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With no grey in the middle, which would pass for the colour of values that have no order.
_LOW_TO_HIGH = ("#008BFB", "#8B3FBF", "#FF0051")


def plot_shap_summary(
    booster: Any,
    data: Any,
    *,
    max_num_features: int = 15,
    output: int | str | None = None,
    max_rows: int = 2000,
    ax: Axes | None = None,
    title: str | None = "SHAP summary",
    figsize: Pair | None = None,
    dpi: int | None = None,
) -> Axes:
    """Draw each row's SHAP value for the features that move predictions most.

    A point's colour is the rank of the feature's value; missing values and categories are grey.

    Args:
        booster: A booster or a fitted estimator.
        data: The rows to explain.
        max_num_features: How many features to show, by mean absolute SHAP value.
        output: The class, target or quantile to explain, by position or name. Without
            it, a model with several gets stacked bars of their mean absolute values.
        max_rows: The most rows to draw. They are drawn at random, with a fixed seed.
        ax: The matplotlib axes to draw on. None makes a new figure.
        title: The title. None leaves it out.
        figsize: The width and height of a new figure, in inches.
        dpi: The dots per inch of a new figure.

    Returns:
        The axes that were drawn on.
    """
    model = booster_of(booster)
    if max_num_features < 1:
        raise ValueError(f"max_num_features must be at least 1, got {max_num_features}.")
    data = thinned(data, max_rows)
    outputs = _contributions(model, data)
    chosen = 0 if output is None else output_index(booster, output)
    if output is not None:
        outputs = [outputs[chosen]]
    sizes = np.array([np.asarray(abs(each).mean(axis=0)).ravel() for each in outputs])
    shown = np.argsort(sizes.sum(axis=0), kind="stable")[-max_num_features:]
    names = [short(name) for name in np.array(model.feature_name(), dtype=object)[shown]]

    target = axes(ax, figsize or size_for_lines(names, 0.36), dpi)
    if len(outputs) > 1:
        places, widths = np.arange(len(shown)), sizes[:, shown]
        starts = widths.cumsum(axis=0) - widths
        bars = [target.barh(places, width, left=start) for width, start in zip(widths, starts)]
        legend(target, bars, output_names(booster), frameon=False)
        xlabel: str | None = "Mean absolute SHAP value"
    else:
        points = _draw_swarms(target, model, data, shown, outputs[0][:, shown])
        scale = target.figure.colorbar(points, ax=target, aspect=40, label="Feature value")
        scale.set_ticks([0, 1], labels=["Low", "High"])
        target.axvline(0, color=GREY, linewidth=0.8, zorder=0)
        xlabel = filled("SHAP value@ (change in the raw score)", "@", for_output(booster, chosen))
    number_ticks(target.xaxis)
    name_lines(target, names)
    return finish(target, ax is None, title=title, xlabel=xlabel)


def plot_shap_waterfall(
    booster: Any,
    data: Any,
    row: int = 0,
    *,
    max_num_features: int = 10,
    output: int | str | None = None,
    init_score: Any = None,
    ax: Axes | None = None,
    title: str | None = "Prediction@output@: @prediction@",
    figsize: Pair | None = None,
    dpi: int | None = None,
) -> Axes:
    """Draw how each feature moves one row from the expected raw score to its own.

    Args:
        booster: A booster or a fitted estimator.
        data: Some rows, or one as a dictionary, a series or a vector.
        row: The position in `data` of the row to explain.
        max_num_features: How many features get a bar of their own. The others share one.
        output: The class, target or quantile to explain, by position or name. By
            default it is the likeliest class, the middle quantile, or else the first.
        init_score: The raw score that each row of `data` starts from, or the name of its column.
            It gets a bar of its own.
        ax: The matplotlib axes to draw on. None makes a new figure.
        title: The title, in which `@output@` and `@prediction@` are replaced. None means none.
        figsize: The width and height of a new figure, in inches.
        dpi: The dots per inch of a new figure.

    Returns:
        The axes that were drawn on.
    """
    model, data = booster_of(booster), as_rows(data)
    native, count = model._model(), num_rows(data)
    if not -count <= row < count:
        raise IndexError(f"row {row} is out of range: data has {count} rows.")
    if max_num_features < 1:
        raise ValueError(f"max_num_features must be at least 1, got {max_num_features}.")
    offsets = init_scores(native, init_score, data)
    if offsets is not None:
        if len(offsets) != count * native.num_outputs():
            raise ValueError(f"init_score must have a value for each of the {count} rows of data.")
        offsets = offsets[row % count :: count].copy()
    table = table_of(native, _raw.take_rows(data, np.array([row % count])), None)
    chosen = None if output is None else output_index(booster, output)
    chosen, expected, steps, prediction = _native.waterfall(
        native, table, model._span(0, None), offsets, chosen, max_num_features
    )

    labels, sizes, ends = zip(*reversed(steps))
    target = axes(ax, figsize or size_for_lines(labels, 0.36), dpi)
    _draw_steps(target, expected, np.array(sizes), np.array(ends), name_lines(target, labels))
    title = filled(title, "@output@", for_output(booster, chosen))
    title = filled(title, "@prediction@", number(prediction, digits=4))
    xlabel = "Prediction" if np.isclose(prediction, ends[0], rtol=1e-9, atol=0) else "Raw score"
    return finish(target, ax is None, "x", title=title, xlabel=xlabel)


def _draw_steps(ax: Axes, expected: float, sizes: Array, ends: Array, font_size: float) -> None:
    """A bar for each step, the first on top, between notes of where the steps start and end."""
    places, top = np.arange(len(sizes)), len(sizes) - 1
    colours = [RED if size > 0 else BLUE for size in sizes]
    ax.barh(places, sizes, 0.66, ends - sizes, color=colours)
    # Each step starts where the one above it ended.
    gaps = np.arange(-1, top + 1) + 0.33
    ax.vlines([*ends, expected], gaps, gaps + 0.34, GREY, linewidth=0.8)
    beside: dict[str, Any] = {"textcoords": "offset points", "va": "center", "size": font_size}
    for place, size, end, colour in zip(places, sizes, ends, colours):
        text = f"{'+' * bool(size > 0)}{number(size)}"
        ax.annotate(text, (max(end, end - size), place), (4, 0), color=colour, **beside)
    for name, value, height in (("expected", expected, top + 1), ("this row", ends[0], -1)):
        ax.annotate(
            f"{name}: {number(value, digits=4)}", (value, height), (0, 0), ha="center", **beside
        )
    low, high = min(ends.min(), expected), max(ends.max(), expected)
    room = (high - low) or abs(high) or 1
    ax.set(xlim=(low - 0.2 * room, high + 0.22 * room), ylim=(-1.6, top + 1.6))
    number_ticks(ax.xaxis)


def _draw_swarms(ax: Axes, model: Booster, data: Any, features: Array, shap: Any) -> Any:
    """Scatters each feature's SHAP values along a line of its own. Returns the last line's dots."""
    lines = (shap.toarray() if hasattr(shap, "toarray") else shap).T
    table = table_of(model._model(), data, None)
    layout = model._model().beeswarm(table, features.tolist(), lines.ravel().tolist())
    offsets, ranks = np.reshape(layout, (2, *lines.shape))
    scale = require("matplotlib.colors").LinearSegmentedColormap.from_list("rank", _LOW_TO_HIGH)
    for place, values in enumerate(lines):
        points = ax.scatter(values, place + offsets[place], s=8, linewidths=0)
        # matplotlib 3.7's scatter() fails on colours that are all NaN.
        points.set(array=ranks[place], cmap=scale.with_extremes(bad=GREY), clim=(0, 1))
    return points


def _contributions(model: Booster, data: Any) -> list[Any]:
    """A matrix of rows by features for each output, without the expected value."""
    found = model.predict(data, pred_contrib=True)
    width = model.num_feature() + 1
    if isinstance(found, list):
        return [each[:, :-1] for each in found]
    return [found[:, start : start + width - 1] for start in range(0, found.shape[1], width)]
