"""From a model to a decision: calibration, intervals, reasons and drift."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _auto_summary, _input, _log, _native, _prediction, _reports
from ._named_columns import column_values
from ._saving import SavedForest
from ._types import Array

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike
    from typing_extensions import Self


class Decisions(SavedForest):
    """The part of `Booster` that helps to act on its predictions."""

    def calibrate(
        self,
        data: Any,
        label: Any,
        coverage: float | None = None,
        num_threads: int = 0,
        *,
        weight: Any = None,
        init_score: Any = None,
    ) -> Self:
        """Calibrate probabilities or intervals on rows that the model was not trained on.

        A classifier's leaves are rescaled, so its raw scores and SHAP values change with its
        probabilities. A regression keeps its predictions, and gains `predict_interval`. Either
        result is saved with the model.

        Args:
            data: The held-out rows, in any form that `predict` takes.
            label: Their labels, or the name of that column.
            coverage: For a regression, the coverage that `predict_interval` gives unless asked for
                another. By default it is the distance between the outer quantile levels, or 0.9.
            num_threads: Threads to use. Zero means all that the process may use.
            weight: Each row's weight, or the name of that column. Leave class weights out.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out. It may name a frame's
                column.

        Returns:
            The booster itself.
        """
        model, params = self._model(), _prediction.options({"num_threads": num_threads})
        table = _prediction.table_of(model, data := _input.rereadable(data), params)
        given = {"label": label, "weight": weight, "init_score": init_score}
        given = {role: column_values(data, role, values) for role, values in given.items()}
        fields = _prediction.fields(
            label=_class_codes(given["label"], self._class_names()),
            weight=given["weight"],
            init_score=_prediction.init_scores(model, given["init_score"]),
        )
        found = _native.Calibration(model, table, fields, coverage, self._span(0, None), params)
        _log.Logger().warn([*found.warnings, *_input.index_warnings(data, given)])
        found.store(self._edited())
        return self

    def predict_interval(
        self,
        data: Any,
        num_threads: int = 0,
        *,
        coverage: float | None = None,
        init_score: Any = None,
    ) -> Array:
        """Predict an interval for each row's label, after `calibrate`.

        Args:
            data: Features in any form that `Dataset` takes, or a dictionary as one row. A frame's
                columns are matched by name, and its categories by label.
            num_threads: Threads to use. Zero means all that the process may use.
            coverage: The share of new rows that the intervals should hold, between 0 and 1. By
                default it is that of `calibrate`.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out. It may name a frame's
                column.

        Returns:
            The lower and the upper ends, as two columns.
        """
        model, params = self._model(), _prediction.options({"num_threads": num_threads})
        table = _prediction.table_of(model, data := _input.rereadable(data), params)
        offsets = _prediction.init_scores(model, init_score, data)
        return _reports.intervals(model, table, coverage, self._span(0, None), params, offsets)

    def predict_quantiles(
        self,
        data: Any,
        levels: ArrayLike,
        *,
        init_score: Any = None,
        num_iteration: int | None = None,
        **kwargs: Any,
    ) -> Array:
        """Predict quantiles of each row's label, with an objective that fits a distribution.

        After `calibrate`, they follow the calibration.

        Args:
            data: Features in any form that `Dataset` takes, or a dictionary as one row. A frame's
                columns are matched by name, and its categories by label.
            levels: A level between 0 and 1, or a list of them.
            init_score: Each row's offset to the raw score of the mean, or its column's name.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            **kwargs: Prediction parameters, such as `num_threads` and `pred_early_stop`.

        Returns:
            A column for each level, or one value a row if `levels` is a single number.
        """
        listed = _input.as_numbers(np.atleast_1d(levels), "levels")
        if listed.ndim > 1:
            raise ValueError(f"levels must be a number or a list, not of shape {listed.shape}")
        columns = self._distribution(data, listed.tolist(), init_score, num_iteration, **kwargs)
        return columns if np.ndim(levels) else columns.ravel()

    def predict_parameters(
        self, data: Any, *, init_score: Any = None, num_iteration: int | None = None, **kwargs: Any
    ) -> pd.DataFrame:
        """Predict each row's distribution, with an objective that fits one.

        Args:
            data: Features in any form that `Dataset` takes, or a dictionary as one row. A frame's
                columns are matched by name, and its categories by label.
            init_score: Each row's offset to the raw score of the mean, or its column's name.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            **kwargs: Prediction parameters, such as `num_threads` and `pred_early_stop`.

        Returns:
            A frame with the `mean`, and then `sd` for `normal`, `scale` and `df` for `student_t`,
            `shape` for `gamma_distribution`, or `size` for `negative_binomial`.
        """
        columns = self._distribution(data, None, init_score, num_iteration, **kwargs)
        pandas = _reports.pandas_for("predict_parameters")
        names = self._header().distribution_parameters()
        index = data.index if isinstance(data, pandas.DataFrame) else None
        frame: pd.DataFrame = pandas.DataFrame(columns, index, names)
        return frame

    def _distribution(
        self,
        data: Any,
        levels: list[float] | None,
        init_score: Any = None,
        num_iteration: int | None = None,
        **kwargs: Any,
    ) -> Array:
        """A column for each level or, with no levels, for each parameter."""
        model, params = self._model(), _prediction.options(kwargs)
        table = _prediction.table_of(model, data := _input.rereadable(data), params)
        offsets = _prediction.init_scores(model, init_score, data)
        span = self._span(0, num_iteration)
        values, warnings = _native.predict_distribution(model, table, levels, span, params, offsets)
        _log.Logger().warn(warnings)
        return values.reshape(len(levels or model.distribution_parameters()), table.shape[0]).T

    def explain(
        self,
        data: Any,
        top: int | None = 3,
        *,
        num_iteration: int | None = None,
        num_threads: int = 0,
    ) -> pd.DataFrame:
        """List the features that move each row's prediction most.

        Args:
            data: Features in any form that `Dataset` takes, or a dictionary as one row. A frame's
                columns are matched by name, and its categories by label.
            top: How many features to list for each row. None lists all.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            num_threads: Threads to use. Zero means all that the process may use.

        Returns:
            A frame with each `row`'s position, a `feature`, its `value` in the data and its
            `contribution`, which is its SHAP value. The largest in size come first. With several
            outputs, each has its own list, and a column `class` or `output` names it.
        """
        model, span = self._rounds(self._span(0, num_iteration))
        params = _prediction.options({"num_threads": num_threads})
        table = _prediction.table_of(model, data, params)
        return _reports.explanation(model, data, table, top, span, params, self._class_names())

    def drift(self, data: Any, *, num_threads: int = 0) -> pd.DataFrame:
        """Measure how far each feature has moved from the training rows.

        Args:
            data: The new rows, in any form that `predict` takes.
            num_threads: Threads to use. Zero means all that the process may use.

        Returns:
            A frame with each `feature`, its population stability index `psi`, and the shares of
            rows in which it is `missing` or has an `unseen` category. A `psi` below 0.1 is
            usually read as stable, and one above 0.25 as a large shift.
        """
        model, params = self._header(), _prediction.options({"num_threads": num_threads})
        return _reports.drift(model, _prediction.table_of(model, data, params), params)

    def _class_names(self) -> list[str]:
        """The classes that `auto` found in its labels, if it found any."""
        summary = _auto_summary.of(self._header())
        return summary.classes if summary else []


def _class_codes(label: Any, classes: list[str]) -> Any:
    """Each label's place among classes that are known by their text."""
    if not classes or label is None or np.ndim(label) != 1:
        return label
    codes = {name: code for code, name in enumerate(classes)}
    texts = list(map(str, np.asarray(label).tolist()))
    unknown = next((text for text in texts if text not in codes), None)
    if unknown is None:
        return [codes[text] for text in texts]
    if np.asarray(label).dtype.kind in "biuf" and not all(map(str.isdecimal, classes)):
        return label
    raise ValueError(f"the label holds {unknown!r}, which is not among the classes {classes}")
