"""XGBoost's interface on leafwise's engine: `import leafwise.xgboost as xgb`."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from . import callback, config, core, training
from .config import build_info, config_context, get_config, set_config
from .core import Booster, DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from .training import cv, train

if TYPE_CHECKING:
    from .plotting import plot_importance, plot_tree, to_graphviz
    from .sklearn import (
        XGBClassifier,
        XGBModel,
        XGBRanker,
        XGBRegressor,
        XGBRFClassifier,
        XGBRFRegressor,
    )

# The release of XGBoost whose interface this is, for scripts that ask.
__version__ = "3.2.0"

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "build_info",
    "callback",
    "config",
    "config_context",
    "core",
    "cv",
    "get_config",
    "plot_importance",
    "plot_tree",
    "set_config",
    "to_graphviz",
    "train",
    "training",
]


def __getattr__(name: str) -> Any:
    """Imports scikit-learn, the plots and Dask only for those who use them."""
    if name in ("sklearn", "plotting", "dask"):
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(__getattr__("sklearn" if name.startswith("XGB") else "plotting"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
