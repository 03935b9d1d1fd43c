"""What all plots share: finding the booster, and making and finishing axes."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._prediction import as_times
from .._types import Array
from ..basic import Booster
from ._text import AS_TEXT, add_fallback_fonts, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Pair = tuple[float, float]

BLUE, RED, GREY, PALE = "#2166AC", "#B2182B", "#999999", "#E5E5E5"

# Stands for the infinite threshold that parts numbers from missing values.
MISSING_THRESHOLD = 1e300

_TALLEST_FIGURE = 60
_SECONDS_IN = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


def require(module: str) -> Any:
    """An optional module, or an error that says how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"This plot needs {package}: run `pip install {package}`") from error


def is_estimator(model: Any) -> bool:
    # Asking for the attribute spares those who plot a booster the import of scikit-learn.
    return hasattr(type(model), "booster_")


def booster_of(model: Any) -> Booster:
    booster = model.booster_ if is_estimator(model) else model
    if not isinstance(booster, Booster):
        raise TypeError(f"booster must be Booster or LGBMModel, not {type(model).__name__}.")
    return booster


def checked_pair(value: Any, argument: str) -> Any:
    if value is not None and not (isinstance(value, tuple) and len(value) == 2):
        raise TypeError(f"{argument} must be a tuple of 2 elements, got {value!r}.")
    return value


def axes(ax: Axes | None, figsize: Pair | None, dpi: int | None) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is not None:
        return ax
    pyplot = require("matplotlib.pyplot")
    made: Axes = pyplot.subplots(figsize=checked_pair(figsize, "figsize"), dpi=dpi)[1]
    return made


def size_for_lines(names: Sequence[str], inches_each: float = 0.3) -> Pair:
    """The size of a figure that has a line for each of these short names."""
    longest = max(map(len, names))
    return 6 + 0.085 * longest, min(max(3, 1.5 + inches_each * len(names)), _TALLEST_FIGURE)


def name_lines(ax: Axes, names: Sequence[str]) -> float:
    """Names the lines 0, 1 and so on from the bottom, in a size that fits. Returns that size."""
    figure: Any = ax.figure
    points_each = ax.bbox.height * 72 / figure.dpi / (len(names) + 0.2)
    usual = ax.yaxis.get_major_ticks(1)[0].label1.get_fontsize()
    size = float(min(float(usual), 0.9 * points_each))
    ax.set_yticks(range(len(names)), names, fontsize=size, **AS_TEXT)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(-0.6, len(names) - 0.4)
    return size


def number_ticks(axis: Any, values: Any = None, **options: Any) -> None:
    """Ticks such as 150,000 and not 1.5e5, few enough for the labels of `values` or of the view."""
    ticker, count = require("matplotlib.ticker"), 7
    if axis.axis_name == "x":
        ends = axis.get_view_interval() if values is None else (np.min(values), np.max(values))
        inches = min(axis.axes.bbox.width / axis.axes.figure.dpi, 4.8)
        longest = max(len(number(end, digits=2)) for end in ends)
        count = int(np.clip(inches / (0.1 * longest + 0.2), 2, 9))
    axis.set_major_locator(ticker.MaxNLocator(count, steps=[1, 2, 5, 10], **options))

    def text(tick: float, _: int) -> str:
        # A tick at zero can be a rounding error away from it.
        is_zero = abs(tick) < 1e-9 * np.ptp(axis.get_view_interval())
        return "0" if is_zero else number(tick, digits=12)

    axis.set_major_formatter(text)


def scale_values(axis: Any, values: Any, time_kind: str | None) -> tuple[Array, str]:
    """Sets up an axis for a feature. Returns the places of its `values` there, and their unit."""
    values = np.asarray(values, dtype=np.float64)
    if time_kind is None:
        number_ticks(axis, values, integer=bool(np.all(values == values.round())), min_n_ticks=1)
        return values, ""
    if time_kind == "duration":
        longest = np.abs(values).max(initial=0)
        unit = next((unit for unit, size in _SECONDS_IN.items() if longest >= 2 * size), "seconds")
        return scale_values(axis, values / _SECONDS_IN[unit], None)[0], f" ({unit})"
    dates = require("matplotlib.dates")
    axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
    formats = ["%Y", "%b\n%Y", "%d %b", "%H:%M", "%H:%M", "%S.%f"]
    firsts, offsets = ["", "%b\n%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"], ["", "", "%Y", "%Y"]
    offsets += ["%d %b %Y", "%d %b %Y %H:%M"]
    axis.set_major_formatter(dates.ConciseDateFormatter(locator, None, formats, offsets, firsts))
    return dates.date2num(as_times(values, time_kind)), " (UTC)" * (time_kind == "zoned_date")


def finish(ax: Axes, is_new: bool, grid: bool | str = False, **settings: Any) -> Axes:
    """Applies the settings that are not None. A new figure is laid out to fit its labels.

    `grid` may be "x" or "y", for the lines of that axis alone.
    """
    for name in ("xlim", "ylim"):
        checked_pair(settings.get(name), name)
    ax.set(**{name: value for name, value in settings.items() if value is not None})
    ax.set_axisbelow(True)
    ax.grid(False)
    if grid:
        which: Any = grid if isinstance(grid, str) else "both"
        ax.grid(True, axis=which, color=PALE)
    ax.spines[["top", "right"]].set_visible(False)
    add_fallback_fonts(ax.findobj(require("matplotlib.text").Text))
    if is_new:
        figure: Any = ax.figure
        figure.tight_layout()
    return ax
