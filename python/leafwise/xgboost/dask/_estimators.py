"""XGBoost's scikit-learn estimators, on a Dask cluster."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import distributed
from sklearn.base import clone

from ...dask._labels import Encoder, Targets, split_weight
from ...dask._partitions import is_lazy
from ...dask._prediction import predict_with
from .._booster import Booster
from ..sklearn import (
    XGBClassifier,
    XGBModel,
    XGBRanker,
    XGBRegressor,
    XGBRFClassifier,
    XGBRFRegressor,
)
from ..sklearn._ranker import _take_queries
from ._engine import train
from ._matrix import DaskDMatrix

_ONLY_ON_DASK = ("_client", "coll_cfg", "allow_group_split")


class _OnDask(XGBModel):
    _LOCAL: type[XGBModel]
    _client: Any = None

    def __init__(self, *, coll_cfg: Any = None, **kwargs: Any) -> None:
        self.coll_cfg = coll_cfg
        super().__init__(**kwargs)

    @property
    def client(self) -> Any:
        """The client that was assigned, or else the current one."""
        return self._client or distributed.get_client()

    @client.setter
    def client(self, client: Any) -> None:
        self._client = client

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters for `train`."""
        params = super().get_xgb_params()
        return {name: value for name, value in params.items() if name not in _ONLY_ON_DASK}

    def _matrix(self, X: Any, y: Any, sample_weight: Any, **fields: Any) -> Any:
        weight, constant = split_weight(sample_weight)
        fields.update(missing=self.missing, feature_types=self.feature_types)
        matrix = DaskDMatrix(None, X, Targets(y, self).values, weight=weight, **fields)
        encoder = Encoder(getattr(self, "classes_", None), weight=constant)
        matrix._source = replace(matrix._source, encode=encoder)
        return matrix

    def _train(self, *arguments: Any, **options: Any) -> Booster:
        history = options.pop("evals_result")
        result = train(self.client, *arguments, **options)
        history.update(result["history"])
        booster: Booster = result["booster"]
        return booster

    def to_local(self) -> Any:
        """The same estimator, for data on one machine."""
        local: Any = object.__new__(self._LOCAL)
        vars(local).update(
            {key: each for key, each in vars(self).items() if key not in _ONLY_ON_DASK}
        )
        return local

    def _distributed(self, method: str, X: Any, **options: Any) -> Any:
        predict = getattr(self.to_local(), method)
        return (
            predict_with(predict, X, options, "base_margin")
            if is_lazy(X)
            else predict(X, **options)
        )

    def predict(self, X: Any, **options: Any) -> Any:
        """A lazy Dask array if `X` is a Dask collection."""
        return self._distributed("predict", X, **options)

    def apply(self, X: Any, iteration_range: Any = None) -> Any:
        """The id of the leaf that each row reaches in each tree."""
        return self._distributed("apply", X, iteration_range=iteration_range)

    def __getstate__(self) -> dict[str, Any]:
        # A client is a live connection, which cannot be stored.
        return super().__getstate__() | {"_client": None}

    def __sklearn_clone__(self) -> Any:
        own = {name: vars(self)[name] for name in _ONLY_ON_DASK if name in vars(self)}
        other: Any = type(self)(**clone(self.to_local()).get_params())
        vars(other).update(own)
        return other


class _ClassifierOnDask(_OnDask, XGBClassifier):
    def _find_classes(self, y: Any, earlier: Any) -> None:
        super()._find_classes(Targets(y, self).distinct(self.client), earlier)

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Any = None,
    ) -> Any:
        """Each row's probability of each class in `classes_`."""
        options = {"base_margin": base_margin, "iteration_range": iteration_range}
        return self._distributed("predict_proba", X, validate_features=validate_features, **options)


class DaskXGBRegressor(_OnDask, XGBRegressor):
    """`XGBRegressor` for Dask arrays and data frames."""

    _LOCAL = XGBRegressor


class DaskXGBClassifier(_ClassifierOnDask):
    """`XGBClassifier` for Dask arrays and data frames."""

    _LOCAL = XGBClassifier


class DaskXGBRFRegressor(_OnDask, XGBRFRegressor):
    """`XGBRFRegressor` for Dask arrays and data frames."""

    _LOCAL = XGBRFRegressor


class DaskXGBRFClassifier(_ClassifierOnDask, XGBRFClassifier):
    """`XGBRFClassifier` for Dask arrays and data frames."""

    _LOCAL = XGBRFClassifier


class DaskXGBRanker(_OnDask, XGBRanker):
    """`XGBRanker` for Dask arrays and data frames.

    A query that runs on into the next partition stays whole, so `allow_group_split` has no effect.
    """

    _LOCAL = XGBRanker

    def __init__(self, *, allow_group_split: bool = False, **kwargs: Any) -> None:
        self.allow_group_split = allow_group_split
        super().__init__(**kwargs)

    def _matrix(self, X: Any, y: Any, sample_weight: Any, **fields: Any) -> Any:
        return super()._matrix(_take_queries(X, fields), y, sample_weight, **fields)
