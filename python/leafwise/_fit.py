"""The part of a `Booster` that can still train: its trainer, datasets and custom functions."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import _input, _log, _native, _params, _prediction
from ._dataset import Dataset
from ._evaluation import EvalResult, as_results
from ._native import LightGBMError
from ._types import Array

Objective = Callable[[Array, Dataset], tuple[Any, Any]]
Metric = Callable[[Array, Dataset], Any]
Metrics = Metric | list[Metric] | None


class Fit:
    """A native trainer with the Python datasets behind it. Dataset 0 is the training set."""

    def __init__(
        self,
        params: dict[str, Any],
        train_set: Dataset,
        init: _native.Model | None = None,
        logger: _log.Logger | None = None,
        num_folds: int | None = None,
    ) -> None:
        if not isinstance(train_set, Dataset):
            raise TypeError(f"train_set must be a Dataset, not a {type(train_set).__name__}")
        parsed = _native.Params(params)
        self.logger = logger or _log.Logger(parsed["verbosity"])
        self.logger.warn(parsed.warnings)
        self.datasets = [train_set]
        self.valid_numbers: dict[Dataset, int] = {}
        self.names = ["training"]
        self.was_edited = False
        with train_set._holding_raw() if init else contextlib.nullcontext():
            data = train_set._prepare(params, self.logger)
            self.params = {**_params.without(train_set.get_params(), *params), **params}
            if len(self.params) != len(params):
                parsed = _native.Params(self.params)
            self.trainer = _native.Trainer(data, parsed, init, num_folds)
            self._score_raw_data(0)
        if categorical := data.categorical_features():
            self.params = _params.merged(self.params, {"categorical_column": categorical})
        self.train_version = train_set.version
        self._outputs = self.trainer.num_outputs()

    def model(self) -> _native.Model:
        """The model as it stands. It is copied once for each change."""
        return self.trainer.snapshot((0, 0))[0]

    def _score_raw_data(self, number: int) -> None:
        """Hand over the raw features if the bins cannot reproduce the model's splits."""
        if self.trainer.needs_raw_data(number):
            source, rows = _raw_source(self.datasets[number])
            self.trainer.score_raw_data(number, _tables(source, self.model()), rows)

    def add_valid(self, data: Dataset, name: str) -> None:
        if not isinstance(data, Dataset):
            raise TypeError(f"validation data must be a Dataset, not a {type(data).__name__}")
        with data._holding_raw():
            binned = data._prepare_as_validation(self.datasets[0], self.logger)
            warnings = self.trainer.add_valid(str(name), binned)
            self.valid_numbers.setdefault(data, len(self.datasets))
            self.datasets.append(data)
            self.names.append(name)
            self._score_raw_data(len(self.datasets) - 1)
        self.logger.warn(warnings)

    def set_train_data(self, data: Dataset) -> None:
        if not isinstance(data, Dataset):
            raise TypeError(f"train_set must be a Dataset, not a {type(data).__name__}")
        with data._holding_raw():
            self.trainer.set_train_data(data._prepare_as_validation(self.datasets[0], self.logger))
            self.datasets[0], self.train_version = data, data.version
            self._score_raw_data(0)

    def catch_up(self) -> None:
        """Take in labels, weights or leaf values that were set since the last round."""
        if self.was_edited:
            for number in range(len(self.datasets)):
                self._score_raw_data(number)
            self.was_edited = False
        if self.datasets[0].version != self.train_version:
            self.set_train_data(self.datasets[0])

    def step(self, objective: Objective | None = None) -> bool:
        """Boost one round. Returns whether no tree could split."""
        self.catch_up()
        has_split, warnings = self.trainer.step(
            None if objective is None else self.gradients(objective)
        )
        if warnings:
            self.logger.warn(warnings)
        return not has_split

    def gradients(self, objective: Objective) -> tuple[Array, Array]:
        """A custom objective's gradients and hessians for the next round."""
        scores = self.by_row(self.trainer.objective_scores())
        gradients, hessians = objective(scores, self.datasets[0])
        return _like(scores, gradients, "gradient"), _like(scores, hessians, "Hessian")

    def by_row(self, scores: Array) -> Array:
        return scores if self._outputs == 1 else scores.reshape((-1, self._outputs), order="F")

    def evaluate(self, first: int, end: int, metrics: Metrics) -> list[EvalResult]:
        """The built-in and then the custom metrics, on each dataset from `first` up to `end`."""
        self.catch_up()
        functions = [metrics] if callable(metrics) else list(filter(None, metrics or ()))
        results = []
        for number in range(first, end):
            results += as_results(self.trainer.evaluate(number))
            for metric in functions:
                predictions = self.by_row(self.trainer.scores(number, False))
                found = metric(predictions, self.datasets[number])
                for score in found if isinstance(found, list) else [found]:
                    if not isinstance(score, tuple | list) or len(score) < 3:
                        raise TypeError(
                            f"feval must return (name, value, is_higher_better), not {score!r}"
                        )
                    results.append(EvalResult(self.names[number], score[0], score[1], score[2]))
        return results


def _like(scores: Array, values: Any, name: str) -> Array:
    """A custom objective's values for these scores, in the order that the trainer takes."""
    if not (isinstance(values, np.ndarray) and values.shape == scores.shape):
        values = _input.as_numbers(values, name)
    if values.shape not in (scores.shape, (scores.size,)):
        raise ValueError(f"the {name} has shape {values.shape}, but the scores have {scores.shape}")
    with np.errstate(over="ignore"):
        return np.array(values, dtype=np.float32, order="F").ravel(order="F")


def _raw_source(dataset: Dataset) -> tuple[Dataset, Array | None]:
    """The dataset that holds this one's raw features and, for a subset, which of its rows."""
    if dataset.data is not None:
        return dataset, None
    if dataset._rows is None or dataset.reference is None:
        raise LightGBMError(
            "continuing this model needs the Dataset's raw data, which has been freed; create "
            "the Dataset with free_raw_data=False"
        )
    source, rows = _raw_source(dataset.reference)
    return source, dataset._rows if rows is None else rows[dataset._rows]


def _tables(dataset: Dataset, model: _native.Model) -> Iterator[_native.Table]:
    params = _native.Params(dataset.get_params())
    return (_prediction.table_of(model, part, params) for part in dataset._raw_parts())
