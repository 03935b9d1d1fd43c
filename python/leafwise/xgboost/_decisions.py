"""Calibration, intervals, reasons and drift, which XGBoost itself lacks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .. import _input, _log, _native, _prediction, _reports
from .._types import Array
from ._errors import translated
from ._features import table_of
from ._learner import Learner
from ._matrix import DMatrix
from .config import get_config

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Self


class Decisions(Learner):
    """The part of `Booster` that helps to act on its predictions.

    The private methods take the rounds to use, where 0 means all.
    """

    def calibrate(self, data: DMatrix, coverage: float | None = None) -> Self:
        """Calibrates probabilities or intervals on rows that the model was not trained on.

        A classifier's leaves are rescaled, so its margins and SHAP values change with its
        probabilities. A regression keeps its predictions, and gains `predict_interval`.

        Args:
            data: The held-out rows, with their labels and any weights or `base_margin`.
            coverage: For a regression, the coverage that `predict_interval` gives unless asked for
                another. By default it is the distance between the outer quantile levels, or 0.9.

        Returns:
            The booster itself.
        """
        self._calibrate(data, coverage, 0)
        return self

    def predict_interval(self, data: Any, *, coverage: float | None = None) -> Array:
        """Predicts an interval for each row's label, after `calibrate`.

        Args:
            data: A `DMatrix`, or what `inplace_predict` takes.
            coverage: The share of new rows that the intervals should hold, between 0 and 1. By
                default it is that of `calibrate`.

        Returns:
            The lower and the upper ends, as two columns.
        """
        return self._predict_interval(data, coverage, 0)

    def explain(self, data: Any, top: int | None = 3) -> pd.DataFrame:
        """Lists the features that move each row's prediction most.

        Args:
            data: A `DMatrix`, or what `inplace_predict` takes.
            top: How many features to list for each row. None lists all.

        Returns:
            A frame with each `row`'s position, a `feature`, its `value` in the data and its
            `contribution`, which is its SHAP value. The largest in size come first. With several
            outputs, each has its own list, and a column `class` or `output` names it.
        """
        return self._explain(data, top, 0, ())

    @translated
    def drift(self, data: Any) -> pd.DataFrame:
        """Measures how far each feature has moved from the training rows.

        Args:
            data: A `DMatrix`, or what `inplace_predict` takes.

        Returns:
            A frame with each `feature`, its population stability index `psi`, and the shares of
            rows in which it is `missing` or has an `unseen` category.
        """
        model = self._require_model().native()
        return _reports.drift(model, self._table(data), self._thread_params(), self._shown_names())

    @translated
    def _calibrate(self, data: DMatrix, coverage: float | None, rounds: int) -> None:
        if not isinstance(data, DMatrix):
            raise TypeError(f"calibrate takes a DMatrix with labels, not a {type(data).__name__}")
        model, table = self._require_model().native(), self._table(data)
        fields, params = data._core_fields(), self._thread_params()
        found = _native.Calibration(model, table, fields, coverage, (0, rounds), params)
        _log.Logger().warn(found.warnings)
        found.store(model)
        self.reset()._model = _native.XgboostModel(model)

    @translated
    def _predict_interval(self, data: Any, coverage: float | None, rounds: int) -> Array:
        model, table = self._require_model().native(), self._table(data)
        margins = data._contents.fields.get("base_margin") if isinstance(data, DMatrix) else None
        offsets, params = _prediction.init_scores(model, margins), self._thread_params()
        return _reports.intervals(model, table, coverage, (0, rounds), params, offsets)

    @translated
    def _explain(
        self, data: Any, top: int | None, rounds: int, classes: Sequence[Any] | Array
    ) -> pd.DataFrame:
        model, table = self._require_model().native(), self._table(data)
        params, names = self._thread_params(), self._shown_names()
        return _reports.explanation(model, data, table, top, (0, rounds), params, classes, names)

    def _table(self, data: Any) -> _native.Table:
        if isinstance(data, DMatrix):
            self._check_names(data.feature_names)
            return data._features().table(data.feature_names, self.num_features())
        table = table_of(data, self._threads())
        return _native.with_absent_missing(table, None) if _input.is_sparse(data) else table

    def _shown_names(self) -> list[str]:
        return self._names or [f"f{feature}" for feature in range(self.num_features())]

    def _threads(self) -> int:
        settings = self._settings
        return int(settings.get("nthread", settings.get("n_jobs", get_config()["nthread"])))

    def _thread_params(self) -> _native.Params | None:
        return _prediction.options({"num_threads": self._threads()})
