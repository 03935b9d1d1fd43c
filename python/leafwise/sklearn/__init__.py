"""Estimators that follow scikit-learn's conventions: LightGBM's, and the automatic mode's."""

from ..engine import train as train
from ._auto import LeafwiseClassifier, LeafwiseRegressor
from ._classifier import LGBMClassifier
from ._model import LGBMModel
from ._ranker import LGBMRanker
from ._regressor import LGBMRegressor

__all__ = [
    "LGBMClassifier",
    "LGBMModel",
    "LGBMRanker",
    "LGBMRegressor",
    "LeafwiseClassifier",
    "LeafwiseRegressor",
]

# Pickles name a class by its module, so they must not see the private files.
for _name in __all__:
    globals()[_name].__module__ = __name__
