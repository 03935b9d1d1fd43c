"""Estimators that follow scikit-learn's conventions, under LightGBM's names."""

from ..engine import train as train
from ._classifier import LGBMClassifier
from ._model import LGBMModel
from ._ranker import LGBMRanker
from ._regressor import LGBMRegressor

__all__ = ["LGBMClassifier", "LGBMModel", "LGBMRanker", "LGBMRegressor"]

# Pickles name a class by its module, so they must not see the private files.
for _estimator in (LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor):
    _estimator.__module__ = __name__
