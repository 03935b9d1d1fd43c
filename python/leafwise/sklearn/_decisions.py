"""What the estimators say of new rows besides predictions: reasons and drift."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import _params, _prediction, _reports
from .._types import Array
from ._arguments import PREDICTION_PARAMETERS, with_thread_count
from ._inputs import as_prediction_features, as_weights
from ._storage import StoredEstimator

if TYPE_CHECKING:
    import pandas as pd


class ExplainedEstimator(StoredEstimator):
    """The base of `LGBMModel`."""

    def explain(self, X: Any, top: int | None = 3) -> pd.DataFrame:
        """Lists the features that move each row's prediction most.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            top: How many features to list for each row. None lists all.

        Returns:
            A frame with each `row`'s position, a `feature`, its `value` in `X` and its
            `contribution`, which is its SHAP value. The largest in size come first. With several
            outputs, each has its own list, and a column `class` or `output` names it. With two
            classes, a contribution is to the log odds of the second.
        """
        booster, X = self._fitted_booster(), self._prediction_features(X, {})
        model, params = booster._model(), _prediction.options({"num_threads": self._threads()})
        table, span = _prediction.table_of(model, X, params), booster._span(0, None)
        classes = () if self._classes is None else self._classes
        return _reports.explanation(model, X, table, top, span, params, classes)

    def drift(self, X: Any) -> pd.DataFrame:
        """Measures how far each feature has moved from the training rows.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.

        Returns:
            A frame with each `feature`, its population stability index `psi`, and the shares of
            rows in which it is `missing` or has an `unseen` category.
        """
        features = self._prediction_features(X, {})
        return self._fitted_booster().drift(features, num_threads=self._threads())

    def _calibrate(
        self, X: Any, label: Array, coverage: float | None, sample_weight: Any, init_score: Any
    ) -> None:
        features, weight = self._prediction_features(X, {}), as_weights(sample_weight, len(label))
        self._fitted_booster().calibrate(
            features, label, coverage, self._threads(), weight=weight, init_score=init_score
        )

    def _threads(self) -> int:
        return int(_params.lookup(self._prediction_params({}), "num_threads", 0))

    def _prediction_features(self, X: Any, overrides: dict[str, Any]) -> Any:
        self._fitted_booster()
        name = "predict_disable_shape_check"
        any_width = overrides.get(name, getattr(self, name, False))
        return as_prediction_features(X, self, None if any_width else self._n_features)

    def _prediction_params(self, overrides: dict[str, Any]) -> dict[str, Any]:
        own = {
            name: value
            for name in ("n_jobs", *self._keyword_names)
            if _params.canonical(name) in PREDICTION_PARAMETERS
            and (value := getattr(self, name)) is not None
        }
        return with_thread_count(_params.merged(own, overrides) if overrides else own)
