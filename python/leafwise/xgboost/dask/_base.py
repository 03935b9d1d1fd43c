"""What makes one of XGBoost's estimators fit and predict on a Dask cluster."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import dask.array
import distributed
from sklearn.base import clone

from ... import _signatures
from ..._keywords import typed_as
from ...dask._labels import Encoder, Targets, split_weight
from ...dask._partitions import is_lazy
from ...dask._prediction import predict_with
from .._booster import Booster
from ..sklearn import (
    XGBClassifier,
    XGBModel,
)
from ._engine import train
from ._matrix import DaskDMatrix

_ONLY_ON_DASK = ("_client", "coll_cfg", "allow_group_split")


class OnDask(XGBModel):
    _LOCAL: type[XGBModel]
    _client: Any = None

    @typed_as(_signatures.xgboost_estimator)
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
        """Lists the parameters that the booster gets.

        Returns:
            The `params` for `train`.
        """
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
        """Leaves Dask.

        Returns:
            An estimator with these parameters and this model, for data on one machine.
        """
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

    def predict(self, X: Any, **options: Any) -> dask.array.Array:
        """Predicts on the workers.

        Args:
            X: A Dask array or data frame.
            **options: Arguments of `XGBModel.predict`.

        Returns:
            Values, or a classifier's labels, as a lazy Dask array if `X` is a Dask collection.
        """
        return self._distributed("predict", X, **options)

    def apply(self, X: Any, iteration_range: Any = None) -> dask.array.Array:
        """Finds the leaves that the rows reach, on the workers.

        Args:
            X: A Dask array or data frame.
            iteration_range: The first round to use, and one past the last. None means up to the
                best, if early stopping found one.

        Returns:
            The id of a leaf for each row and tree, as a lazy Dask array if `X` is a Dask
            collection.
        """
        return self._distributed("apply", X, iteration_range=iteration_range)

    def __getstate__(self) -> dict[str, Any]:
        # A client is a live connection, which cannot be stored.
        return super().__getstate__() | {"_client": None}

    def __sklearn_clone__(self) -> Any:
        own = {name: vars(self)[name] for name in _ONLY_ON_DASK if name in vars(self)}
        other: Any = type(self)(**clone(self.to_local()).get_params())
        vars(other).update(own)
        return other


class ClassifierOnDask(OnDask, XGBClassifier):
    def _find_classes(self, y: Any, earlier: Any) -> None:
        super()._find_classes(Targets(y, self).distinct(self.client), earlier)

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Any = None,
    ) -> dask.array.Array:
        """Predicts each class's probability, on the workers.

        Args:
            X: A Dask array or data frame.
            validate_features: Whether columns are matched by name. Otherwise they go by position.
            base_margin: The margin that each row starts from, in place of `base_score`.
            iteration_range: The first round to use, and one past the last. None means up to the
                best, if early stopping found one.

        Returns:
            A column for each of `classes_`. It is a lazy Dask array if `X` is a Dask collection.
        """
        options = {"base_margin": base_margin, "iteration_range": iteration_range}
        return self._distributed("predict_proba", X, validate_features=validate_features, **options)
