"""XGBoost's scikit-learn estimators."""

from ..training import train as train
from ._classifier import XGBClassifier, XGBRFClassifier
from ._model import XGBModel
from ._ranker import XGBRanker
from ._regressor import XGBRegressor, XGBRFRegressor

__all__ = [
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
]
