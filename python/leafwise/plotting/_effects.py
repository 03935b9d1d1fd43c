"""Plots of what the features do to predictions: SHAP values and partial dependence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._prediction import feature_index, table_of
from ..basic import Booster
from ._drawing import AS_TEXT, Pair, axes, booster_of, checked_pair, finish, legend, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NO_ORDER = "#999999"
# With no grey in the middle, which would pass for the colour above.
_LOW_TO_HIGH = ("#008BFB", "#8B3FBF", "#FF0051")
_PANELS_IN_A_ROW = 3
_MOST_CATEGORIES = 20
_DISTINCT_COLOURS = 10


def plot_shap_summary(
    booster: Any,
    data: Any,
    *,
    max_num_features: int = 15,
    output: int | None = None,
    max_rows: int = 2000,
    ax: Axes | None = None,
    title: str | None = "SHAP summary",
    figsize: Pair | None = None,
    dpi: int | None = None,
) -> Axes:
    """Draws each row's SHAP value for the features that move predictions most.

    A point's colour is the rank of the feature's value; missing values and categories are grey.
    A model with several outputs (classes, targets or quantiles) gets stacked bars of the mean
    absolute value instead, unless `output` picks one by position. `data` is thinned at random,
    with a fixed seed, to `max_rows`.
    """
    model = booster_of(booster)
    if max_num_features < 1:
        raise ValueError(f"max_num_features must be at least 1, got {max_num_features}.")
    data = _thinned(data, max_rows)
    outputs = _contributions(model, data)
    if output is not None:
        if not 0 <= output < len(outputs):
            raise ValueError(f"output must be from 0 to {len(outputs) - 1}, got {output}.")
        outputs = [outputs[output]]
    sizes = np.array([np.asarray(abs(each).mean(axis=0)).ravel() for each in outputs])
    shown = np.argsort(sizes.sum(axis=0), kind="stable")[-max_num_features:]
    names = model.feature_name()

    target = axes(ax, figsize or (7, max(3, 1.6 + 0.36 * len(shown))), dpi)
    places = np.arange(len(shown))
    if len(outputs) > 1:
        widths = sizes[:, shown]
        starts = widths.cumsum(axis=0) - widths
        bars = [target.barh(places, width, left=start) for width, start in zip(widths, starts)]
        legend(target, bars, _output_names(booster, len(outputs)))
        xlabel = "Mean absolute SHAP value"
    else:
        points = _draw_swarms(target, model, data, shown, outputs[0][:, shown])
        scale = target.figure.colorbar(points, ax=target, aspect=40, label="Feature value")
        scale.set_ticks([0, 1], labels=["Low", "High"])
        target.axvline(0, color=_NO_ORDER, linewidth=0.8, zorder=0)
        xlabel = "SHAP value (change in the raw score)"
    target.locator_params(axis="x", nbins=5)
    target.set_yticks(places, [names[feature] for feature in shown], **AS_TEXT)
    ylim = (-0.6, len(shown) - 0.4)
    return finish(target, ax is None, title=title, xlabel=xlabel, ylim=ylim)


def plot_partial_dependence(
    booster: Any,
    data: Any,
    features: int | str | Sequence[int | str],
    *,
    max_rows: int = 2000,
    ax: Any = None,
    figsize: Pair | None = None,
    dpi: int | None = None,
) -> Any:
    """Draws the mean prediction over `data` as a feature is set to each value in turn.

    Features are names or positions. One feature gives one `Axes`; a list gives a list of them,
    on a common scale. Of a categorical feature, the 20 commonest categories are drawn. `data` is
    thinned at random, with a fixed seed, to `max_rows`.
    """
    model = booster_of(booster)
    is_single = isinstance(features, int | np.integer | str)
    wanted: list[Any] = [features] if is_single else list(features)  # type: ignore[arg-type]
    if not wanted:
        raise ValueError("features must name at least one feature.")
    data = _thinned(data, max_rows)
    indices = [feature_index(model._model(), feature) for feature in wanted]
    curves = [
        model.partial_dependence(data, index, num_points=_MOST_CATEGORIES)
        if _is_categorical(model, index)
        else model.partial_dependence(data, index)
        for index in indices
    ]
    panels = _panels(len(wanted), figsize, dpi) if ax is None else list(np.ravel(ax))
    if len(panels) != len(wanted):
        raise ValueError(f"ax holds {len(panels)} axes for {len(wanted)} features.")

    for panel, index, (grid, means) in zip(panels, indices, curves):
        lines = _draw_dependence(panel, grid, means, _is_categorical(model, index))
        if 1 < len(lines) <= _DISTINCT_COLOURS and panel is panels[0]:
            # Above the panel, where it hides no curve.
            above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False}
            names = _output_names(booster, len(lines))
            legend(panel, lines, names, ncols=3, fontsize="small", columnspacing=1, **above)
        panel.set_xlabel(model.feature_name()[index], **AS_TEXT)
        starts_row = ax is not None or panels.index(panel) % _PANELS_IN_A_ROW == 0
        is_last = ax is None and panel is panels[-1]
        finish(panel, is_last, grid=True, ylabel="Mean prediction" if starts_row else None)
    return panels[0] if is_single else panels


def _panels(count: int, figsize: Pair | None, dpi: int | None) -> list[Axes]:
    columns = min(count, _PANELS_IN_A_ROW)
    rows = math.ceil(count / columns)
    size = checked_pair(figsize, "figsize") or (1 + 4 * columns, 3.6 * rows)
    _, grid = require("matplotlib.pyplot").subplots(
        rows, columns, figsize=size, dpi=dpi, sharey=True, squeeze=False
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return list(grid.flat[:count])


def _draw_dependence(ax: Axes, grid: Any, means: NDArray[Any], is_categorical: bool) -> list[Any]:
    if not is_categorical:
        return ax.plot(grid, means)
    places = np.arange(len(grid))
    slanted: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, [str(label) for label in grid], fontsize="small", **slanted, **AS_TEXT)
    return ax.plot(places, means, "o")


def _draw_swarms(ax: Axes, model: Booster, data: Any, features: NDArray[Any], shap: Any) -> Any:
    """Scatters each feature's SHAP values along a line of its own. Returns the last line's dots."""
    lines = (shap.toarray() if hasattr(shap, "toarray") else shap).T
    table = table_of(model._model(), data, None)
    layout = model._model().beeswarm(table, features.tolist(), lines.ravel().tolist())
    offsets, ranks = np.reshape(layout, (2, *lines.shape))
    scale = require("matplotlib.colors").LinearSegmentedColormap.from_list("rank", _LOW_TO_HIGH)
    for place, values in enumerate(lines):
        points = ax.scatter(values, place + offsets[place], s=8, linewidths=0)
        # matplotlib 3.7's scatter() fails on colours that are all NaN.
        points.set(array=ranks[place], cmap=scale.with_extremes(bad=_NO_ORDER), clim=(0, 1))
    return points


def _thinned(data: Any, max_rows: int) -> Any:
    if not hasattr(data, "shape"):
        data = np.asarray(data)
    if len(data.shape) != 2 or min(data.shape[0], max_rows) < 1:
        raise ValueError(
            f"data must be a table and max_rows positive, got shape {data.shape} and {max_rows}."
        )
    if hasattr(data, "tocsr"):
        data = data.tocsr()
    if data.shape[0] <= max_rows:
        return data
    rows = np.sort(np.random.default_rng(0).choice(data.shape[0], max_rows, replace=False))
    is_pandas_or_arrow = hasattr(data, "take") and hasattr(data, "columns")
    return data.take(rows) if is_pandas_or_arrow else data[rows]


def _contributions(model: Booster, data: Any) -> list[Any]:
    """A matrix of rows by features for each output, without the expected value."""
    found = model.predict(data, pred_contrib=True)
    width = model.num_feature() + 1
    if isinstance(found, list):
        return [each[:, :-1] for each in found]
    return [found[:, start : start + width - 1] for start in range(0, found.shape[1], width)]


def _is_categorical(model: Booster, index: int) -> bool:
    return model._category_labels(index) is not None


def _output_names(model: Any, count: int) -> list[str]:
    native, classes = booster_of(model)._model(), getattr(model, "classes_", ())
    if levels := native.quantile_levels():
        return [f"quantile {level:g}" for level in levels]
    if not native.is_multiclass() and native.objective() != "custom":
        return [f"target {index}" for index in range(count)]
    if len(classes) == count:
        return [str(label) for label in classes]
    return [f"{'class' if native.is_multiclass() else 'output'} {index}" for index in range(count)]
