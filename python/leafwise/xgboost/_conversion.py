"""Our models as XGBoost's own objects."""

from __future__ import annotations

import copy
import importlib
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import XGBoostError

if TYPE_CHECKING:
    from ._booster import Booster
    from .sklearn import XGBModel


def _their_class(own: type) -> Any:
    """The class that `import xgboost` has for one of ours, or for its nearest ancestor."""
    try:
        xgboost = importlib.import_module("xgboost")
    except ImportError as error:
        raise ImportError("to_xgboost() needs XGBoost: pip install xgboost") from error
    names = (kind.__name__ for kind in own.__mro__)
    return getattr(xgboost, next(name for name in names if name in xgboost.__all__))


def their_booster(booster: Booster) -> Any:
    """An `xgboost.Booster` with the same trees and attributes."""
    return _their_class(type(booster))(model_file=booster.save_raw())


def their_estimator(model: XGBModel) -> Any:
    """A fitted estimator of XGBoost's, with the same model and the arguments that it knows."""
    booster, kind = model.get_booster(), _their_class(type(model))
    if isinstance(model, kind):
        return copy.deepcopy(model)  # leafwise is installed under XGBoost's name.
    classes = getattr(model, "classes_", np.empty(0))
    if classes.tolist() != list(range(len(classes))):
        raise XGBoostError(
            "XGBoost's classifier has only the labels 0, 1, 2 and so on, and this one has "
            f"{classes}. get_booster().to_xgboost() gives its probabilities in that order."
        )
    params, known = model.get_params(deep=False), kind().get_params()
    theirs = kind(**{name: value for name, value in params.items() if name in known})
    theirs.load_model(booster.save_raw())
    if hasattr(model, "evals_result_"):
        theirs.evals_result_ = copy.deepcopy(model.evals_result_)
    return theirs
