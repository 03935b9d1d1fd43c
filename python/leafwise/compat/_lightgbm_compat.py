"""`lightgbm.compat` under the alias: the names for scikit-learn and pandas that tools import."""

from __future__ import annotations

import importlib
from importlib.util import find_spec
from typing import Any

SKLEARN_INSTALLED = find_spec("sklearn") is not None
PANDAS_INSTALLED = find_spec("pandas") is not None

_CLASSES = {
    "LGBMNotFittedError": ("sklearn.exceptions", "NotFittedError"),
    "_LGBMBaseCrossValidator": ("sklearn.model_selection", "BaseCrossValidator"),
    "_LGBMGroupKFold": ("sklearn.model_selection", "GroupKFold"),
    "_LGBMLabelEncoder": ("sklearn.preprocessing", "LabelEncoder"),
    "_LGBMStratifiedKFold": ("sklearn.model_selection", "StratifiedKFold"),
    "pd_DataFrame": ("pandas", "DataFrame"),
    "pd_Series": ("pandas", "Series"),
}


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"module 'lightgbm.compat' has no attribute {name!r}")
    module, attribute = _CLASSES[name]
    return getattr(importlib.import_module(module), attribute)
