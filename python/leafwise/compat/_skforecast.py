"""skforecast without an alias.

It says which columns are categories only to an estimator whose module is LightGBM's or XGBoost's.
Any other gets their codes as numbers, and forecasts differently without a word. It always works on
a clone, so that clone reports the module that it looks for.
"""

from __future__ import annotations

from typing import Any

from ._callers import is_called_from
from ._libraries import LIBRARIES
from ._pickles import renamed


def adapt_clone(clone: Any) -> None:
    """Changes the class of a new clone of an estimator, if skforecast asked for it."""
    kind = type(clone)
    # Users' subclasses, and classes under an alias, have other modules.
    if not kind.__module__.startswith("leafwise.") or not is_called_from("skforecast"):
        return
    for library in LIBRARIES.values():
        if kind.__name__ in library.classes:
            clone.__class__ = renamed(kind.__name__, library.name)
