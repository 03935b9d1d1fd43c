"""What makes one of LightGBM's estimators fit and predict on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.array
import distributed
from dask.base import tokenize
from sklearn.base import clone

from .. import _signatures
from .._booster import Booster
from .._keywords import typed_as
from ..sklearn import LGBMModel
from ..sklearn._base import named_arguments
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


class OnDask(LGBMModel):
    _LOCAL: type[LGBMModel]
    _NOT_FOR_TRAINING = LGBMModel._NOT_FOR_TRAINING | {"client"}
    _ROWS = _DaskRows

    @typed_as(_signatures.dask_estimator)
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
        """Leave Dask.

        Returns:
            An estimator with the same parameters and model, for data on one machine.
        """
        local: Any = object.__new__(self._LOCAL)
        vars(local).update({name: value for name, value in vars(self).items() if name != "client"})
        return local

    def _distributed(self, method: str, X: Any, **options: Any) -> dask.array.Array:
        predict = getattr(self.to_local(), method)
        if not dask.is_dask_collection(X):
            return predict(X, **options)
        return predict_with(predict, X, options)

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        *,
        init_score: Any = None,
        pred_interactions: bool = False,
        **kwargs: Any,
    ) -> dask.array.Array:
        """Predict on the workers.

        Args:
            X: A Dask array or data frame.
            raw_score: Give the sum of the trees, before any link function.
            start_iteration: The first round to use, counting from 0.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            pred_leaf: Give the leaf that each row reaches in each tree.
            pred_contrib: Give each feature's SHAP value and then the expected raw score, for each
                output in turn. Sparse data gives a sparse matrix, or a list of them.
            validate_features: Insist that a frame has the model's columns in the model's order.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out.
            pred_interactions: Give SHAP interaction values: for each row, and each of several
                outputs, a square with a line for each feature and one for the expected raw score.
            **kwargs: Prediction parameters, such as `num_threads` and `pred_early_stop`.

        Returns:
            Values, or a classifier's labels. They are a lazy Dask array if `X` is a Dask
            collection.
        """
        return self._distributed("predict", **named_arguments(locals()), **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        # A client is a live connection, which cannot be stored.
        return super().__getstate__() | {"client": None}

    def __sklearn_clone__(self) -> Any:
        return type(self)(client=self.client, **clone(self.to_local()).get_params())
