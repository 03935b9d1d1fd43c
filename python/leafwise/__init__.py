"""Gradient-boosted trees, with LightGBM's interface: `import leafwise as lgb`."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from ._auto import auto
from ._native import __version__ as __version__
from .basic import Booster, Dataset, EvalResult, LightGBMError, Sequence, register_logger
from .callback import (
    EarlyStopException,
    early_stopping,
    log_evaluation,
    record_evaluation,
    reset_parameter,
)
from .engine import CVBooster, cv, train

if TYPE_CHECKING:
    from .compat import install_as_lightgbm, install_as_xgboost
    from .dask import DaskLGBMClassifier as DaskLGBMClassifier
    from .dask import DaskLGBMRanker as DaskLGBMRanker
    from .dask import DaskLGBMRegressor as DaskLGBMRegressor
    from .plotting import (
        create_tree_digraph,
        plot_actual_vs_predicted,
        plot_importance,
        plot_metric,
        plot_partial_dependence,
        plot_shap_summary,
        plot_shap_waterfall,
        plot_split_value_histogram,
        plot_tree,
    )
    from .sklearn import (
        LeafwiseClassifier,
        LeafwiseRegressor,
        LGBMClassifier,
        LGBMModel,
        LGBMRanker,
        LGBMRegressor,
    )

__all__ = [
    "Booster",
    "CVBooster",
    "Dataset",
    "EarlyStopException",
    "EvalResult",
    "LGBMClassifier",
    "LGBMModel",
    "LGBMRanker",
    "LGBMRegressor",
    "LeafwiseClassifier",
    "LeafwiseRegressor",
    "LightGBMError",
    "Sequence",
    "auto",
    "create_tree_digraph",
    "cv",
    "early_stopping",
    "install_as_lightgbm",
    "install_as_xgboost",
    "log_evaluation",
    "plot_actual_vs_predicted",
    "plot_importance",
    "plot_metric",
    "plot_partial_dependence",
    "plot_shap_summary",
    "plot_shap_waterfall",
    "plot_split_value_histogram",
    "plot_tree",
    "record_evaluation",
    "register_logger",
    "reset_parameter",
    "train",
]

# Modules that are slow to import, with the names that they lend to the package on first use.
_LAZY = {
    "batches": [],
    "compat": ["install_as_lightgbm", "install_as_xgboost"],
    "dask": ["DaskLGBMClassifier", "DaskLGBMRanker", "DaskLGBMRegressor"],
    "plotting": [
        "create_tree_digraph",
        "plot_actual_vs_predicted",
        "plot_importance",
        "plot_metric",
        "plot_partial_dependence",
        "plot_shap_summary",
        "plot_shap_waterfall",
        "plot_split_value_histogram",
        "plot_tree",
    ],
    "sklearn": [
        "LGBMClassifier",
        "LGBMModel",
        "LGBMRanker",
        "LGBMRegressor",
        "LeafwiseClassifier",
        "LeafwiseRegressor",
    ],
    "xgboost": [],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module_name, names in _LAZY.items():
            if name == module_name or name in names:
                module = importlib.import_module(f"{__name__}.{module_name}")
                return module if name == module_name else getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_LAZY})
