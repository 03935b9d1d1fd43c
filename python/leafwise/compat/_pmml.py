"""Our models with the attributes of LightGBM's and XGBoost's, for sklearn2pmml.

It pickles a model to a temporary file, which a Java program reads without running any Python.
"""

from __future__ import annotations

from typing import Any

from ..basic import Booster
from ..sklearn import LGBMModel
from ..xgboost import Booster as XGBBooster


def state_of(model: Any) -> dict[str, Any]:
    """What a pickle of the library's own booster or estimator would hold for the Java side."""
    if isinstance(model, Booster):
        return {"_handle": model.model_to_string(num_iteration=-1)}
    if isinstance(model, XGBBooster):
        # UBJSON for an object whose one key is "Model".
        return {"handle": bytearray(b"{i\x05Model" + model.save_raw() + b"}")}
    if isinstance(model, LGBMModel):
        return vars(model) | model._lightgbm_attributes(model.booster_)
    return dict(vars(model))
