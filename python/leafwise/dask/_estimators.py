"""scikit-learn estimators that train on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import distributed
import numpy as np
from sklearn.base import clone

from .._booster import Booster
from ..sklearn import LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor
from ..sklearn._rows import Rows
from ._dataset import Dataset
from ._engine import predict_with, train


class _DaskRows(Rows):
    @classmethod
    def checked(cls, estimator: Any, classes: Any, X: Any, y: Any, *fields: Any) -> Rows:
        # The labels are checked here. The features stay on the workers, which check them.
        stand_in = np.broadcast_to(np.int8(0), (len(y), 1))
        computed = (each.compute() if dask.is_dask_collection(each) else each for each in fields)
        return replace(super().checked(estimator, classes, stand_in, y, *computed), features=X)

    def divide(self, fraction: Any, seed: Any, stratified: bool) -> Any:
        raise ValueError("validation_fraction does not work on Dask; pass eval_set instead")

    def dataset(self, **columns: Any) -> Any:
        return Dataset(
            self.features, self.label, self.weight, self.group, self.init_score, **columns
        )


class _OnDask(LGBMModel):
    _LOCAL: type[LGBMModel]
    _NOT_FOR_TRAINING = LGBMModel._NOT_FOR_TRAINING | {"client"}
    _ROWS = _DaskRows

    def __init__(self, *, client: Any = None, **kwargs: Any) -> None:
        self.client = client
        super().__init__(**kwargs)

    @property
    def client_(self) -> Any:
        """The client that was given, or else the current one."""
        self._fitted_booster()
        return self.client or distributed.get_client()

    def _train_function(self) -> Callable[..., Booster]:
        return partial(train, client=self.client)

    def to_local(self) -> Any:
        """The same estimator, for data on one machine."""
        local: Any = object.__new__(self._LOCAL)
        vars(local).update({name: value for name, value in vars(self).items() if name != "client"})
        return local

    def _distributed(self, method: str, X: Any, *arguments: Any, **options: Any) -> Any:
        predict = getattr(self.to_local(), method)
        if not dask.is_dask_collection(X):
            return predict(X, *arguments, **options)
        return predict_with(lambda rows, **more: predict(rows, *arguments, **more), X, options)

    def predict(self, X: Any, *arguments: Any, **options: Any) -> Any:
        """A lazy Dask array if `X` is a Dask collection."""
        return self._distributed("predict", X, *arguments, **options)

    def __getstate__(self) -> dict[str, Any]:
        # A client is a live connection, which cannot be stored.
        return super().__getstate__() | {"client": None}

    def __sklearn_clone__(self) -> Any:
        return type(self)(client=self.client, **clone(self.to_local()).get_params())


class DaskLGBMRegressor(_OnDask, LGBMRegressor):
    """`LGBMRegressor` for Dask arrays and data frames. It also takes a `client`."""

    _LOCAL = LGBMRegressor


class DaskLGBMClassifier(_OnDask, LGBMClassifier):
    """`LGBMClassifier` for Dask arrays and data frames. It also takes a `client`."""

    _LOCAL = LGBMClassifier

    def predict_proba(self, X: Any, *arguments: Any, **options: Any) -> Any:
        return self._distributed("predict_proba", X, *arguments, **options)

    def decision_function(self, X: Any, **options: Any) -> Any:
        return self._distributed("decision_function", X, **options)


class DaskLGBMRanker(_OnDask, LGBMRanker):
    """`LGBMRanker` for Dask arrays and data frames. It also takes a `client`."""

    _LOCAL = LGBMRanker
