"""scikit-learn estimators that train on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import distributed
from dask.base import tokenize
from sklearn.base import clone

from .._booster import Booster
from ..sklearn import LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor
from ..sklearn._rows import Rows
from ._dataset import Dataset
from ._engine import train
from ._labels import Encoder, Targets, split_weight
from ._prediction import predict_with


@dataclass
class _DaskRows(Rows):
    """Rows as they were given. The workers check and encode them."""

    encoder: Encoder | None = None

    @staticmethod
    def targets(y: Any, estimator: Any) -> Any:
        return Targets(y, estimator)

    @classmethod
    def checked(
        cls,
        estimator: Any,
        classes: Any,
        X: Any,
        y: Any,
        sample_weight: Any,
        class_weight: Any,
        init_score: Any,
        group: Any,
    ) -> Rows:
        weight, constant = split_weight(sample_weight)
        return cls(X, y.values, weight, init_score, group, Encoder(classes, class_weight, constant))

    def _fields(self) -> tuple[Any, ...]:
        """With all that the weights come from as one field."""
        weights = (self.weight, *(vars(self.encoder)[name] for name in ("class_weight", "weight")))
        is_weighted = any(each is not None for each in weights)
        return self.label, weights if is_weighted else None, self.init_score, self.group

    def add_nothing_to(self, other: Any) -> bool:
        pairs = zip(self._fields(), other._fields())
        return all(own is None or tokenize(own) == tokenize(theirs) for own, theirs in pairs)

    def dataset(self, **columns: Any) -> Any:
        fields = self.label, self.weight, self.group, self.init_score
        return Dataset(self.features, *fields, **columns, _encode=self.encoder)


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

    def _find_classes(self, y: Any) -> Any:
        return super()._find_classes(y.distinct(self.client or distributed.get_client()))

    def predict_proba(self, X: Any, *arguments: Any, **options: Any) -> Any:
        return self._distributed("predict_proba", X, *arguments, **options)

    def decision_function(self, X: Any, **options: Any) -> Any:
        return self._distributed("decision_function", X, **options)


class DaskLGBMRanker(_OnDask, LGBMRanker):
    """`LGBMRanker` for Dask arrays and data frames. It also takes a `client`."""

    _LOCAL = LGBMRanker
