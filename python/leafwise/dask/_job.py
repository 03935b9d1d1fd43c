"""A worker's fit in the terms of LightGBM's interface."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from .. import _input, _log, _native, _params
from .._dataset import Dataset, _column_choices, _is_auto
from .._fit import Fit, Metrics, Objective
from .._types import Score
from ._share import Share
from ._worker import Changes, Job


class _ShareDataset(Dataset):
    """What custom objectives and metrics get: one worker's rows."""

    def __init__(self, share: Share, reference: Dataset) -> None:
        fields: dict[str, Any] = share.fields(share.field_names)
        super().__init__(share, reference=reference, **fields)
        self._reference_bins = reference._binned("bin a share")

    def _read(self, params: _native.Params, reference: _native.Dataset | None) -> _native.Dataset:
        share: Share = self.data
        return share.binned(share.features, params, self._reference_bins)

    def _raw_parts(self) -> Iterator[Any]:
        return (part for part in self.data.features() if part.shape[0])


class LightGBMJob(Job):
    def __init__(
        self,
        params: dict[str, Any],
        objective: Objective | None,
        metrics: Metrics,
        feature_name: Any,
        categorical_feature: Any,
    ) -> None:
        self._params, self._objective, self._metrics = params, objective, metrics
        self._names = None if _is_auto(feature_name) else [str(name) for name in feature_name]
        self._categorical = _column_choices(categorical_feature, None)
        self.has_custom_metrics = callable(metrics) or any(metrics or ())

    def start(
        self,
        training: Share,
        init: _native.Model | None,
        changes: Changes,
        threads: int,
        logger: _log.Logger,
    ) -> _native.Trainer:
        params = self._params
        if _params.lookup(params, "num_threads", 0) <= 0:
            params = _params.merged(params, {"num_threads": threads})
        parsed = _native.Params(params)
        tables = (_input.as_table(part, parsed["num_threads"]) for part in training.features())
        self._reference = Dataset(None, params=params)
        bins = training.sample(tables, parsed).define(self._names, self._categorical)
        self._reference._handle = bins
        logger.warn(bins.take_warnings())
        params = functools.reduce(_params.merged, changes, params)
        self._fit = Fit(params, _ShareDataset(training, self._reference), init, logger)
        return self._fit.trainer

    def add_valid(self, share: Share, name: str) -> None:
        self._fit.add_valid(_ShareDataset(share, self._reference), name)

    def step(self) -> None:
        self._fit.step(self._objective)

    def evaluate(self, number: int, with_custom_metrics: bool) -> list[Score]:
        metrics = self._metrics if with_custom_metrics else None
        return list(self._fit.evaluate(number, number + 1, metrics))
