"""The plot of actual against predicted values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _input, _log, _native, _prediction
from .._named_columns import column_values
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
    scale_values,
    size_for_lines,
)
from ._rows import for_output, numbered_label, output_index
from ._text import AS_TEXT, filled, legend, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ACTUAL: dict[str, Any] = {"color": BLUE, "fmt": "o", "markersize": 5, "linewidth": 1.2}
_PREDICTED: dict[str, Any] = {"color": RED, "marker": "D", "markersize": 3.5, "zorder": 3}


class _Band(NamedTuple):
    label: str | None
    position: float
    share: float
    actual: float
    predicted: float
    margin: float


def plot_actual_vs_predicted(
    booster: Any,
    data: Any,
    label: Any,
    by: Any = None,
    *,
    bands: int = 10,
    weight: Any = None,
    init_score: Any = None,
    exposure: Any = None,
    output: int | str = 0,
    ax: Axes | None = None,
    title: str | None = "Actual against predicted@output@",
    figsize: Pair | None = None,
    dpi: int | None = None,
) -> Axes:
    """Draw the mean label and the mean prediction in bands of about equal weight.

    Each mean label has a 95% interval, which should usually hold the mean prediction. A classifier
    shows the share and the probability of a class, and a quantile the share of labels at or below
    it and its level. `label`, `weight`, `init_score` and `exposure` may each name a column.

    Args:
        booster: A booster or a fitted estimator.
        data: Rows, best those that the model was not trained on.
        label: The target of each row.
        by: What the bands are of: a feature's name or position, another column's name, or a value
            for each row. None means the prediction.
        bands: The most bands. Missing values get one more, and so do the lighter categories.
        weight: How much each row counts. None counts all alike.
        init_score: The raw score that each row starts from, such as the log of its exposure.
        exposure: What each row's label is a total over, such as years insured. Means are then for
            one unit of it. Without `init_score`, predictions are taken to be for one unit already.
        output: The class, target or quantile to draw, by position or name.
        ax: The matplotlib axes to draw on. None makes a new figure.
        title: The title, in which `@output@` is replaced. None means none.
        figsize: The width and height of a new figure, in inches.
        dpi: The dots per inch of a new figure.

    Returns:
        The axes that were drawn on.
    """
    model, data = booster_of(booster), _input.rereadable(data)
    native, chosen = model._model(), output_index(booster, output)
    if bands < 1:
        raise ValueError(f"bands must be at least 1, got {bands}.")
    given = {"label": label, "weight": weight, "init_score": init_score, "exposure": exposure}
    given = {role: column_values(data, role, values) for role, values in given.items()}
    misaligned = list(_input.index_warnings(data, given | {"by": by}))
    given["label"] = numbered_label(booster, given["label"])
    if (exposure := given.pop("exposure")) is not None:
        exposure = _input.as_field("exposure", exposure)[0]
    key, name = _key(native, data, by)
    table, fields = _prediction.table_of(native, data, None), _prediction.fields(**given)
    found, quantity, time_kind, warnings = _native.bands(
        native, table, model._span(0, None), fields, exposure, (key, bands, chosen)
    )
    _log.Logger().warn([*warnings, *misaligned])

    rows = [_Band(*band) for band in found]
    if isinstance(label_name := getattr(label, "name", label), str):
        quantity = quantity.replace("Mean", f"Mean {short(label_name)}")
    if rows[0].label is None:
        target = axes(ax, figsize, dpi)
        marks, unit = _draw_ranges(target, rows, time_kind)
        target.set_xlabel(short(name) + unit, **AS_TEXT)
        target.set_ylabel(quantity, **AS_TEXT)
    else:
        target = axes(ax, figsize or size_for_lines([f"{row.label} (10%)" for row in rows]), dpi)
        marks = _draw_categories(target, rows[::-1])
        target.set_ylabel(short(name), **AS_TEXT)
        target.set_xlabel(quantity, **AS_TEXT)
    below_title = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0}
    names = ["Actual, with its 95% interval", "Predicted"]
    legend(target, marks, names, ncols=2, frameon=False, **below_title)
    if title := filled(title, "@output@", for_output(booster, chosen)):
        target.set_title(title, pad=24)
    return finish(target, ax is None, grid=True)


def _key(model: _native.Model, data: Any, by: Any) -> tuple[int | _native.Table | None, str]:
    """`by` as the extension takes it, and its name."""
    if by is None:
        return None, "Prediction"
    if isinstance(by, int | np.integer) or (isinstance(by, str) and model.has_feature(by)):
        feature = _prediction.feature_index(model, by if isinstance(by, str) else int(by))
        return feature, model.feature_names()[feature]
    values = column_values(data, "by", by)
    if np.ndim(values) != 1:
        raise TypeError(f"by must be a name, a position or a vector, not {type(by).__name__}.")
    name = by if isinstance(by, str) else str(getattr(by, "name", None) or "")
    return _input.as_table({name: values}), name


def _draw_ranges(ax: Axes, rows: list[_Band], time_kind: str | None) -> tuple[list[Any], str]:
    """Returns the marks for the legend, and the unit of the positions."""
    ranges = [row for row in rows if row.label is None]
    x, unit = scale_values(ax.xaxis, [row.position for row in ranges], time_kind)
    number_ticks(ax.yaxis)
    actual, predicted, margin = np.array([row[3:] for row in ranges]).T
    marks = [ax.errorbar(x, actual, margin, **_ACTUAL), *ax.plot(x, predicted, **_PREDICTED)]
    if len(rows) > len(ranges):
        # Missing values stand apart, in a strip beyond the last tick.
        missing, span = rows[-1], (x[-1] - x[0]) or 1
        low, (border, place, high) = x[0] - 0.05 * span, x[-1] + span * np.array([0.05, 0.15, 0.25])
        ax.errorbar(place, missing.actual, missing.margin, **_ACTUAL)
        ax.plot(place, missing.predicted, **_PREDICTED)
        ax.axvline(border, color=GREY, linewidth=0.8)
        ticks = [tick for tick in ax.xaxis.get_majorticklocs() if low <= tick <= border]
        texts = ax.xaxis.get_major_formatter().format_ticks(ticks)
        ax.set_xticks([*ticks, place], [*texts, f"missing\n({_percent(missing.share)})"])
        ax.set_xlim(low, high)
    return marks, unit


def _draw_categories(ax: Axes, rows: list[_Band]) -> list[Any]:
    name_lines(ax, [str(row.label) for row in rows])
    shares = ax.secondary_yaxis("right")
    shares.set_yticks(range(len(rows)), [_percent(row.share) for row in rows], color="#555555")
    shares.tick_params(length=0)
    shares.spines["right"].set_visible(False)
    shares.set_ylabel("Share of the data", color="#555555")
    places, (actual, predicted, margin) = range(len(rows)), np.array([row[3:] for row in rows]).T
    number_ticks(ax.xaxis, actual)
    return [
        ax.errorbar(actual, places, xerr=margin, **_ACTUAL),
        *ax.plot(predicted, places, linestyle="", **_PREDICTED),
    ]


def _percent(share: float) -> str:
    return f"{_native.short_number(100 * share, 2)}%"
