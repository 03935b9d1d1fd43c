"""What all plots share: finding the booster, making axes, and keeping names from being markup."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..basic import Booster

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Pair = tuple[float, float]

# Names come from data: `$` in one must not start mathematics, nor may LaTeX read it.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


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


def finish(ax: Axes, is_new: bool, grid: bool = False, **settings: Any) -> Axes:
    """Applies the settings that are not None. A new figure is laid out to fit its labels."""
    for name in ("xlim", "ylim"):
        checked_pair(settings.get(name), name)
    ax.set(**{name: value for name, value in settings.items() if value is not None})
    ax.set_axisbelow(True)
    ax.grid(grid)
    if is_new:
        figure: Any = ax.figure
        figure.tight_layout()
    return ax


def filled(template: str | None, placeholder: str, name: Any) -> str | None:
    """A title with a name put in. The title may hold mathematics; the name stays text."""
    return template and template.replace(placeholder, str(name).replace("$", r"\$"))


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], **options: Any) -> None:
    """A legend with every name as it is: matplotlib would drop those that start with `_`."""
    for text, name in zip(ax.legend(handles, ["-"] * len(names), **options).get_texts(), names):
        text.set(text=name, **AS_TEXT)


def number(value: float, precision: int | None) -> str:
    return str(value) if precision is None else f"{value:.{precision}f}"
