"""A fit in progress: the core's trainer, and the matrices that it scores."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _input, _log, _native
from .._types import Array
from ._matrix import DMatrix


class Session:
    """Trains on one matrix. The trainer numbers the matrices from 0, which is that one."""

    def __init__(
        self,
        params: _native.Params,
        dtrain: DMatrix,
        init: _native.Model | None,
        voice: _log.Voice,
        fits_intercept: bool,
    ) -> None:
        self._fits_intercept = fits_intercept
        self.dtrain, self.params, self._voice = dtrain, params, voice
        self._width = init.num_features() if init else dtrain.num_col()
        self._matrices = [(dtrain, dtrain._version)]
        self.trainer: _native.Trainer | _native.LinearTrainer
        if params["boosting"] == "gblinear":
            self.trainer = _native.LinearTrainer(*self._unbinned(dtrain), params, init)
        else:
            self._bins = dtrain._dataset(params, None, self._width)
            voice.warn(self._bins.take_warnings())
            self.trainer = _native.Trainer(self._bins, params, init)
            self._supply_scores(self.trainer, 0)

    def _unbinned(self, data: DMatrix) -> tuple[_native.Table, list[tuple[str, Array, int]]]:
        if data._categorical():
            raise ValueError("gblinear cannot use categorical features; one-hot encode them")
        return data._features().table(data.feature_names, self._width), data._core_fields()

    def _supply_scores(self, trainer: _native.Trainer, number: int) -> None:
        """Predicts from raw values where the bins cannot reproduce an initial model's splits."""
        if rounds := trainer.unscored_rounds(number):
            model = trainer.model(rounds)
            tables = self._matrices[number][0]._tables(True, self._width)
            parts = [_native.predict(model, table, "raw", (0, 0), None) for table in tables]
            trainer.set_model_scores(number, np.concatenate(parts).ravel(order="F"))

    def trains_on(self, data: DMatrix) -> bool:
        return data is self.dtrain and data._version == self._matrices[0][1]

    def continues(self, data: DMatrix, fits_intercept: bool) -> bool:
        """Whether the next round can be this session's. The first one settles the intercept."""
        is_settled = fits_intercept == self._fits_intercept or self.trainer.num_iterations() > 0
        return is_settled and self.trains_on(data)

    def number_of(self, data: DMatrix) -> int:
        """The trainer's number for a matrix, which is added if it is new or has changed."""
        if (data, data._version) not in self._matrices:
            if isinstance(self.trainer, _native.LinearTrainer):
                self.trainer.add_valid(*self._unbinned(data))
            else:
                is_own = data is self.dtrain
                bins = data._dataset(self.params, None if is_own else self._bins, self._width)
                self.trainer.add_valid("", bins)
            self._matrices.append((data, data._version))
            if isinstance(self.trainer, _native.Trainer):
                self._supply_scores(self.trainer, len(self._matrices) - 1)
        return self._matrices.index((data, data._version))

    def margins(self) -> Array:
        """The training margins that the next round corrects."""
        return _by_row(self.trainer.objective_scores(), self.dtrain)

    def step(self) -> None:
        self._voice.warn(self.trainer.step()[1])

    def step_with(self, gradients: Any, hessians: Any) -> None:
        rows = self.dtrain.num_row()
        both = _by_output(gradients, "gradient", rows), _by_output(hessians, "hessian", rows)
        self._voice.warn(self.trainer.step_with(*both)[1])

    def evaluate(
        self, data: DMatrix, metric: Callable[..., Any] | None, as_margins: bool, as_class: bool
    ) -> list[tuple[str, float]]:
        """The built-in metrics and then the user's."""
        number = self.number_of(data)
        scores = [(score[1], score[2]) for score in self.trainer.evaluate(number, number + 1)]
        if metric is not None:
            predictions = _by_row(self.trainer.scores(number, as_margins), data)
            if as_class and not as_margins:
                predictions = predictions.argmax(axis=1).astype(np.float32)
            found = metric(predictions, data)
            for score in found if isinstance(found, list) else [found]:
                if not isinstance(score, tuple | list) or len(score) != 2:
                    raise TypeError(f"a metric must return (name, value), not {score!r}")
                scores.append((str(score[0]), float(score[1])))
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
