"""The regressors."""

from __future__ import annotations

from typing import Any

from ...sklearn._base import RegressorMixin
from ._model import Forest, XGBModel


class XGBRegressor(RegressorMixin, XGBModel):
    """Boosted regression, of one target or several. `XGBModel` describes the arguments."""

    __module__ = "leafwise.xgboost.sklearn"

    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class XGBRFRegressor(Forest, XGBRegressor):
    """A random forest of `n_estimators` regression trees."""

    __module__ = "leafwise.xgboost.sklearn"
