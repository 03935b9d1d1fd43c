"""The part of a `Booster` that can still train: its trainer, and the matrices that it scores."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _input, _log, _native
from .._types import Array, Score
from ._matrix import DMatrix


class Fit:
    """Trains on one matrix. The trainer numbers the matrices from 0, which is that one."""

    def __init__(
        self,
        params: _native.Params,
        dtrain: DMatrix,
        init: _native.Model | None,
        logger: _log.Logger,
        fits_intercept: bool,
        num_folds: int | None,
    ) -> None:
        self._fits_intercept = fits_intercept
        self.dtrain, self.params, self._logger = dtrain, params, logger
        self.width = init.num_features() if init else dtrain.num_col()
        self._numbers = {(dtrain, dtrain._version): 0}
        self._snapshot: tuple[object, _native.XgboostModel] | None = None
        self._bins: _native.Dataset | None = None
        self.is_update, self.is_empty = params["process_type"] == "update", dtrain.num_row() == 0
        if params["boosting"] != "gblinear":
            reference = init.reference_for_updating(params) if init and self.is_update else None
            self._bins = self._nonempty(dtrain)._dataset(params, reference, self.width)
            logger.warn(() if self.is_empty else self._bins.take_warnings())
        data = self._bins or self._unbinned(self._nonempty(dtrain), None)
        self.trainer = _native.Trainer(data, params, init, num_folds)
        self._score_raw_data(self._nonempty(dtrain), 0)

    def _nonempty(self, data: DMatrix) -> DMatrix:
        """The trainer needs a row, so one of missing values stands in for an empty matrix."""
        if not data._is_empty():
            return data
        self._logger.warn(["a DMatrix has no rows: nothing is learnt from it, and it scores 0"])
        return data._blank_row()

    def _unbinned(self, data: DMatrix, trainer: _native.Trainer | None) -> _native.LinearData:
        if data._categorical():
            raise ValueError("gblinear cannot use categorical features; one-hot encode them")
        table = data._features().table(data.feature_names, self.width)
        return _native.LinearData(table, data._core_fields(), self.params, trainer)

    def _score_raw_data(self, data: DMatrix, number: int) -> None:
        if self.trainer.needs_raw_data(number):
            self.trainer.score_raw_data(number, iter(data._tables(True, self.width)), None)

    def model(self, span: tuple[int, int] = (0, 0)) -> _native.XgboostModel:
        """The model as it stands, or a `start` and `count` of its rounds. It is copied once for
        each change."""
        key = (self.trainer.revision(), span)
        if self._snapshot is None or self._snapshot[0] != key:
            self._snapshot = (key, _native.XgboostModel(self.trainer.model(span[1], span[0])))
        return self._snapshot[1]

    def trains_on(self, data: DMatrix) -> bool:
        return self._numbers.get((data, data._version)) == 0

    def continues(self, data: DMatrix, fits_intercept: bool) -> bool:
        """Whether the next round can be this fit's. The first one settles the intercept."""
        is_settled = fits_intercept == self._fits_intercept or self.trainer.num_iterations() > 0
        return is_settled and self.trains_on(data)

    def _number_of(self, data: DMatrix, name: str) -> int:
        """The trainer's number for a matrix, which is added if it is new or has changed."""
        key = (data, data._version)
        if key not in self._numbers:
            data = self._nonempty(data)
            if self._bins is None:
                warnings = self.trainer.add_valid(name, self._unbinned(data, self.trainer))
            else:
                bins = data._dataset(self.params, self._bins, self.width)
                warnings = self.trainer.add_valid(name, bins)
            self._numbers[key] = len(self._numbers)
            self._score_raw_data(data, self._numbers[key])
            self._logger.warn(warnings)
        return self._numbers[key]

    def margins(self) -> Array:
        """The training margins that the next round corrects."""
        return _by_row(self.trainer.objective_scores(), self.dtrain)

    def gradients(self, objective: Callable[..., tuple[Any, Any]]) -> tuple[Array, Array]:
        """A custom objective's gradients and hessians for the next round."""
        if self.is_empty:
            return (np.zeros(self.trainer.num_outputs(), np.float32),) * 2
        (gradients, hessians), rows = objective(self.margins(), self.dtrain), self.dtrain.num_row()
        return _by_output(gradients, "gradient", rows), _by_output(hessians, "hessian", rows)

    def evaluate(
        self,
        data: DMatrix,
        name: str,
        metric: Callable[..., Any] | None,
        as_margins: bool,
        as_class: bool,
    ) -> list[Score]:
        """The built-in metrics and then the user's."""
        number = self._number_of(data, name)
        scores = [(name, *score[1:]) for score in self.trainer.evaluate(number)]
        if data._is_empty():
            return [(name, score[1], 0.0, False, None) for score in scores]
        if metric is not None:
            predictions = _by_row(self.trainer.scores(number, as_margins), data)
            if as_class and not as_margins:
                predictions = predictions.argmax(axis=1).astype(np.float32)
            found = metric(predictions, data)
            for score in found if isinstance(found, list) else [found]:
                if not isinstance(score, tuple | list) or len(score) != 2:
                    raise TypeError(f"a metric must return (name, value), not {score!r}")
                scores.append((name, str(score[0]), float(score[1]), False, None))
        return scores


def _by_row(scores: Array, data: DMatrix) -> Array:
    shaped = scores.astype(np.float32)
    return shaped if len(scores) == data.num_row() else shaped.reshape(-1, data.num_row()).T.copy()


def _by_output(values: Any, name: str, rows: int) -> Array:
    """The trainer's order, from a matrix or from its rows one after another."""
    numbers = values if type(values) is np.ndarray else _input.as_numbers(values, name)
    if numbers.size % rows != 0 or numbers.shape[:1] not in ((rows,), (numbers.size,)):
        raise ValueError(f"the {name} has shape {numbers.shape}, but the data has {rows} rows")
    with np.errstate(over="ignore"):
        return numbers.reshape(rows, -1).astype(np.float32, order="F").ravel(order="F")
