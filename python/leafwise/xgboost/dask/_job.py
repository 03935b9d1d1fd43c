"""A worker's fit in the terms of XGBoost's interface."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ... import _log, _native
from ..._types import Array, Score
from ...dask._partitions import joined
from ...dask._share import Share
from ...dask._worker import Changes, Job
from .. import _fields, _settings
from .._batches import DataIter, ExtMemQuantileDMatrix
from .._booster import Booster
from .._errors import XGBoostError
from .._features import Features, stacked
from .._learner import CustomMetric, CustomObjective


class _Partitions(DataIter):
    def __init__(self, share: Share) -> None:
        super().__init__()
        self._share = share

    def reset(self) -> None:
        self._parts = self._share.features()

    def next(self, input_data: Callable[..., None]) -> bool:
        if (part := next(self._parts, None)) is not None:
            input_data(data=part)
        return part is not None


class _ShareMatrix(ExtMemQuantileDMatrix):
    """What custom objectives and metrics get: one worker's rows."""

    def __init__(self, share: Share, threads: int, bins: _native.Dataset | None) -> None:
        self._share, self.bins, options = share, bins, dict(share.options)
        missing, max_bin = options.pop("missing"), options.pop("max_bin", None)
        uncoded = options.pop("uncoded_columns", ())
        super().__init__(_Partitions(share), missing=missing, nthread=threads, max_bin=max_bin)
        self.set_info(**options)
        self._sorted = self._sort_text(uncoded) if bins is None else None
        # A share may weigh nothing, so these are checked later, with the other workers'.
        self._contents.fields = self._read_fields()

    def _sort_text(self, uncoded: list[int]) -> Features | None:
        """No rows, but all workers' labels of each text column in the order of one machine's."""
        no_rows = self._contents.features
        own = {column: no_rows.labels[column] for column in uncoded if column in no_rows.labels}
        labels: dict[int, set[Any]] = {}
        for theirs in self._share.gather(own):
            for column, found in theirs.items():
                labels.setdefault(column, set()).update(found)
        ordered = {column: sorted(found, key=str) for column, found in labels.items()}
        return replace(no_rows, labels=no_rows.labels | ordered) if ordered else None

    def _parts(self) -> Iterator[Features]:
        for part in super()._parts():
            yield part if self._sorted is None else stacked([self._sorted, part])

    def _read_fields(self) -> _fields.Fields:
        share, rows = self._share, self.num_row()
        weighs_queries = share.query_weights is not None
        found = share.fields(n for n in share.field_names if n != "weight" or not weighs_queries)
        if "qid" in found:
            found["group"] = _fields.sizes_of_queries(found.pop("qid"), rows)
        if weighs_queries:
            spans, count = share.number_items(np.cumsum(found["group"]) - found["group"])
            if share.query_weights != count:
                raise XGBoostError(f"weight must have a value for each of the {count} queries")
            found["weight"] = share.field("weight", joined(spans))
        return {
            name: values.astype(np.int64)
            if name == "group"
            else _fields.as_floats(name, values, rows)
            for name, values in found.items()
        }

    def _is_empty(self) -> bool:
        return False

    def _cuts(self, params: _native.Params, width: int) -> _native.Dataset | None:
        self.bins = super()._cuts(params, width)
        if self.bins is None:
            sampler = self._share.sample(self._tables(True, width), params)
            self.bins = sampler.define(None, self._categorical())
        return self.bins

    def _weighted_sample(self, weights: Array, params: _native.Params) -> tuple[Features, Array]:
        """The rows of all workers that one machine would choose weighted cuts from."""
        weighted = np.flatnonzero(weights > 0)
        spans, count = self._share.number_items(weighted)
        if count == 0:
            raise XGBoostError("every weight is zero; at least one must be positive")
        chosen, samples = _native.sampled_rows(count, params).astype(np.intp), []
        parts, row, before = iter(self._parts()), 0, 0
        for (start, end), (first, last) in zip(spans, self._share.spans):
            own = chosen[slice(*np.searchsorted(chosen, [start, end]))]
            rows, taken, limit = weighted[own - start + before], [], row + last - first
            while row < limit:
                part = next(parts)
                inside = rows[slice(*np.searchsorted(rows, [row, row + part.height]))]
                taken.append(part.take(inside - row))
                row += part.height
            samples.append((stacked(taken), weights[rows]))
            before += end - start
        features, sampled = zip(*(sample for _, sample in self._share.in_row_order(samples)))
        return stacked(features), np.concatenate(sampled)

    def _bin(
        self, params: _native.Params, reference: _native.Dataset | None, width: int
    ) -> _native.Dataset:
        assert self.bins is not None
        return self._share.binned(lambda: self._tables(True, width), params, self.bins)


class XGBoostJob(Job):
    def __init__(
        self, booster: Booster, objective: CustomObjective | None, metric: CustomMetric | None
    ) -> None:
        self._settings, self._threads = booster._all_settings(), booster._threads()
        self._names, self._types = booster.feature_names, booster.feature_types
        self._objective, self._metric = objective, metric
        self.has_custom_metrics = metric is not None

    def start(
        self,
        training: Share,
        init: _native.Model | None,
        changes: Changes,
        threads: int,
        logger: _log.Logger,
    ) -> _native.Trainer:
        self._booster = booster = Booster()
        self._threads = self._threads if self._threads > 0 else threads
        booster._names, booster._types, booster._logger = self._names, self._types, logger
        booster._model = init and _native.XgboostModel(init)
        for change in (self._settings, *changes, {"nthread": self._threads}):
            booster._settings = _settings.merged(booster._settings, change.items())
        self._matrices = [_ShareMatrix(training, self._threads, None)]
        self._fit = booster._fit_on(self._matrices[0], fits_intercept=self._objective is None)
        return self._fit.trainer

    def add_valid(self, share: Share, name: str) -> None:
        self._matrices.append(_ShareMatrix(share, self._threads, self._matrices[0].bins))
        self._fit._number_of(self._matrices[-1], name)

    def step(self) -> None:
        self._booster.update(self._matrices[0], 0, self._objective)

    def evaluate(self, number: int, with_custom_metrics: bool) -> list[Score]:
        metric = self._metric if with_custom_metrics else None
        takes_margins = self._objective is not None
        return self._booster._evaluate([(self._matrices[number], "")], metric, takes_margins)
