"""Plots of partial dependence: a curve for a feature, and a heat map for a pair."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _native
from .._prediction import feature_index, table_of
from .._types import Array
from ..basic import Booster
from ._drawing import Pair, booster_of, checked_pair, finish, number_ticks, require, scale_values
from ._rows import for_output, output_index, output_names, thinned
from ._text import AS_TEXT, add_fallback_fonts, legend, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Feature = int | str

_PANELS_IN_A_ROW = 3
_POINTS_ON_A_CURVE = 50
# For categories, and for each side of a heat map.
_FEW_POINTS = 20
_DISTINCT_COLOURS = 10


class _Grid(NamedTuple):
    """The values that a feature is set to, as the trees see them. Categories have `labels`."""

    feature: int
    name: str
    values: Array
    labels: list[str] | None
    time_kind: str | None


def plot_partial_dependence(
    booster: Any,
    data: Any,
    features: Feature | tuple[Feature, Feature] | Sequence[Feature | tuple[Feature, Feature]],
    *,
    output: int | str | None = None,
    max_rows: int = 2000,
    ax: Any = None,
    figsize: Pair | None = None,
    dpi: int | None = None,
) -> Axes | list[Axes]:
    """Draw the mean prediction over `data` as a feature, or a pair, is set to each value in turn.

    Of a categorical feature, the 20 commonest categories are drawn.

    Args:
        booster: A booster or a fitted estimator.
        data: Typical rows.
        features: A feature's name or position, for a curve; a tuple of two, for a heat map; or a
            list of those, for a panel each. Curves share their scale.
        output: The class, target or quantile to draw, by position or name. By default a curve
            shows all of them, and a heat map the first.
        max_rows: The most rows to average over. They are drawn at random, with a fixed seed.
        ax: The axes to draw on, or one for each item of the list. None makes a new figure.
        figsize: The width and height of a new figure, in inches.
        dpi: The dots per inch of a new figure.

    Returns:
        The axes, or for a list of features a list of them.
    """
    model = booster_of(booster)
    is_pair = isinstance(features, tuple) and len(features) == 2
    is_single = is_pair or isinstance(features, int | np.integer | str)
    wanted: list[Any] = [features] if is_single else list(features)  # type: ignore[arg-type]
    if not wanted:
        raise ValueError("features must name at least one feature.")
    chosen = None if output is None else output_index(booster, output)
    table = table_of(model._model(), thinned(data, max_rows), None)
    grids = [_grids(model, table, each) for each in wanted]
    panels = _panels(grids, figsize, dpi) if ax is None else list(np.ravel(ax))
    if len(panels) != len(wanted):
        raise ValueError(f"ax holds {len(panels)} axes for {len(wanted)} features.")

    curves = [panel for panel, sides in zip(panels, grids) if len(sides) == 1]
    for panel, sides in zip(panels, grids):
        means = _means(model, table, sides)
        picked = 0 if chosen is None and (len(sides) == 2 or means.shape[-1] == 1) else chosen
        quantity = "Mean prediction" + (
            "" if picked is None else short(for_output(booster, picked))
        )
        if len(sides) == 2:
            _draw_surface(panel, sides, means[..., picked], quantity)
        else:
            lines = _draw_curves(panel, sides[0], means if picked is None else means[:, picked])
            if panel is curves[0] and 1 < len(lines) <= _DISTINCT_COLOURS:
                # Above the panel, where it hides no curve.
                above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False}
                names = output_names(booster)
                legend(panel, lines, names, ncols=3, fontsize="small", columnspacing=1, **above)
            if panel is not curves[0] and ax is None:
                panel.sharey(curves[0])
            panel.set_ylabel(quantity, **AS_TEXT)
        finish(panel, ax is None and panel is panels[-1], grid=len(sides) == 1)
    return panels[0] if is_single else panels


def _grids(model: Booster, table: _native.Table, features: Any) -> list[_Grid]:
    """The grid of a feature, or those of a pair."""
    native, is_pair = model._model(), isinstance(features, tuple | list)
    if is_pair and len(features) != 2:
        raise ValueError(f"a heat map is of two features, got {features!r}.")

    def grid(index: int) -> _Grid:
        has_labels = model._category_labels(index) is not None
        points = _FEW_POINTS if is_pair or has_labels else _POINTS_ON_A_CURVE
        values = _native.dependence_grid(native, table, index, points)
        labels = [*map(short, _native.value_texts(native, index, values))] if has_labels else None
        name, kind = short(native.feature_names()[index]), _native.time_kind(native, index)
        return _Grid(index, name, np.array(values), labels, kind)

    return [grid(feature_index(native, each)) for each in (features if is_pair else [features])]


def _means(model: Booster, table: _native.Table, sides: list[_Grid]) -> Array:
    """The mean predictions, with an axis for each grid and one for the outputs."""
    request = ("response", model._span(0, None), None)
    axes = [(side.feature, side.values) for side in sides]
    means = _native.partial_dependence(model._model(), table, request, axes)
    return means.reshape([*(len(side.values) for side in sides), -1])


def _panels(grids: list[list[_Grid]], figsize: Pair | None, dpi: int | None) -> list[Axes]:
    def inches_of_labels(side: int) -> float:
        labels = (sides[side].labels or () for sides in grids if side < len(sides))
        return 0.065 * max((len(label) for each in labels for label in each), default=0)

    columns = min(len(grids), _PANELS_IN_A_ROW)
    rows, has_pair = math.ceil(len(grids) / columns), any(len(sides) == 2 for sides in grids)
    width, height = (6.2, 4.6) if has_pair or len(grids) == 1 else (4.5, 3.6)
    usual = columns * (width + inches_of_labels(1)), rows * (height + 0.8 * inches_of_labels(0))
    _, panels = require("matplotlib.pyplot").subplots(
        rows, columns, figsize=checked_pair(figsize, "figsize") or usual, dpi=dpi, squeeze=False
    )
    for spare in panels.flat[len(grids) :]:
        spare.remove()
    return list(panels.flat[: len(grids)])


def _places(axis: Any, grid: _Grid) -> Array:
    """Sets up an axis for a grid, and gives the places of its values there."""
    if grid.labels is None:
        places, unit = scale_values(axis, grid.values, grid.time_kind)
    else:
        places, unit = np.arange(len(grid.labels)), ""
        is_crowded = axis.axis_name == "x" and max(map(len, grid.labels)) * len(places) > 40
        slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axis.set_ticks(places, grid.labels, fontsize="small", **slant, **AS_TEXT)
    axis.set_label_text(grid.name + unit, **AS_TEXT)
    return places


def _draw_curves(ax: Axes, grid: _Grid, means: Array) -> list[Any]:
    number_ticks(ax.yaxis)
    style = "o" if grid.labels else "o-" if len(means) <= 12 else "-"
    return ax.plot(_places(ax.xaxis, grid), means, style)


def _draw_surface(ax: Axes, sides: list[_Grid], means: Array, quantity: str) -> None:
    x, y = (_edges(_places(axis, side)) for axis, side in zip((ax.xaxis, ax.yaxis), sides))
    scale = ax.figure.colorbar(ax.pcolormesh(x, y, means.T), ax=ax, aspect=30)
    scale.set_label(quantity, **AS_TEXT)
    number_ticks(scale.ax.yaxis)
    add_fallback_fonts([scale.ax.yaxis.label])


def _edges(places: Array) -> Array:
    """The borders of cells that hold these places."""
    if len(places) == 1:
        return np.array([places[0] - 0.5, places[0] + 0.5])
    middles = (places[1:] + places[:-1]) / 2
    return np.array([2 * places[0] - middles[0], *middles, 2 * places[-1] - middles[-1]])
