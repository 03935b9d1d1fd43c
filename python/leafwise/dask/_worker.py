"""What one worker does for a fit. The client calls it, a round at a time, through `serve`."""

from __future__ import annotations

import asyncio
import pickle
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from distributed.protocol import to_serialize

from .. import _input, _log, _native, _params
from .._dataset import Dataset, _column_choices, _is_auto
from .._evaluation import EvalResult
from .._fit import Fit, Metrics, Objective
from .._types import Array
from ..batches import BatchDataset
from ._dataset import Span, joined
from ._peers import Peers

_FETCH = "leafwise_partition"


@dataclass(frozen=True)
class Partition:
    key: Any
    address: str
    span: Span


@dataclass(frozen=True)
class Shard:
    """The rows of one dataset that a worker bins."""

    partitions: list[Partition]
    fields: dict[str, Array]


@dataclass(frozen=True)
class Checkpoint:
    steps: int
    """The rounds run so far, including any that found no split."""
    model: str | None


@dataclass(frozen=True)
class Assignment:
    params: dict[str, Any]
    objective: Objective | None
    metrics: Metrics
    feature_name: Any
    categorical_feature: Any
    num_rows: int
    training: Shard
    validation: dict[int, tuple[str, Shard]]
    """By their numbers among all validation sets."""
    start: Checkpoint


@dataclass(frozen=True)
class Failure:
    error: BaseException
    is_lost_peer: bool


class WorkerFit:
    def __init__(self, worker: Any, name: str, addresses: list[str]) -> None:
        self.peers = Peers(worker, name, addresses)
        self.thread = ThreadPoolExecutor(1, thread_name_prefix="leafwise")
        self._worker = worker

    def assign(self, assignment: Assignment) -> None:
        self._assignment = assignment

    def start(self) -> None:
        """Bin this worker's rows, and join the others."""
        task, peers = self._assignment, self.peers
        peers.wait_for(peers.open())
        params = task.params
        if _params.lookup(params, "num_threads", 0) <= 0:
            params = _params.merged(params, {"num_threads": self._worker.state.nthreads})
        reference = Dataset(None, params=params)
        reference._handle = self._agree_on_bins(_native.Params(params))

        def bin_shard(shard: Shard) -> Dataset:
            rows = sum(end - start for start, end in (part.span for part in shard.partitions))
            fields: dict[str, Any] = shard.fields
            return BatchDataset(
                lambda: self._read(shard.partitions), reference=reference, num_rows=rows, **fields
            )

        init = _native.Model.from_bytes(task.start.model.encode()) if task.start.model else None
        self._warnings: list[str] = []
        logger = _log.Logger(emit=self._warnings.append)
        self._fit = Fit(params, bin_shard(task.training), init, logger)
        spans = [part.span for part in task.training.partitions]
        self._fit.trainer.join(peers.exchange, peers.rank, peers.size, spans)
        for name, shard in task.validation.values():
            self._fit.add_valid(bin_shard(shard), name)
        self._steps, peers.messages, peers.bytes = task.start.steps, 0, 0

    def _read(self, partitions: list[Partition]) -> Iterator[Any]:
        async def fetch(part: Partition) -> Any:
            if part.key in self._worker.data:
                return self._worker.data[part.key]
            return await getattr(self._worker.rpc(part.address), _FETCH)(key=part.key)

        return (self.peers.wait_for(fetch(part)) for part in partitions)

    def _agree_on_bins(self, params: _native.Params) -> _native.Dataset:
        """Sample by row number, so that the bins are those of the whole."""
        task, samples = self._assignment, {}
        partitions = task.training.partitions
        for start, end in joined([part.span for part in partitions]):
            sampler = _native.Sampler(task.num_rows, params)
            run = [part for part in partitions if start <= part.span[0] < end]
            for part, data in zip(run, self._read(run)):
                sampler.add(_input.as_table(data, params["num_threads"]), part.span[0])
            samples[start] = sampler.to_bytes()
        if params["tree_learner"] != "feature":
            for theirs in self.peers.exchange([pickle.dumps(samples)] * self.peers.size):
                samples |= pickle.loads(theirs)
        whole = _native.Sampler(task.num_rows, params)
        for start in sorted(samples):
            whole.merge(samples[start])
        names = None if _is_auto(task.feature_name) else [str(name) for name in task.feature_name]
        return whole.define(names, _column_choices(task.categorical_feature, None))

    def advance(
        self, steps: int, changes: dict[int, dict[str, Any]]
    ) -> tuple[dict[int, list[EvalResult]], list[str]]:
        """Boost until `steps` rounds have run. Gives the scores of this worker's validation sets,
        and its warnings so far, for the client to show."""
        task, fit = self._assignment, self._fit
        while self._steps < steps:
            if self._steps in changes:
                fit.trainer.update_params(changes[self._steps])
            fit.step(task.objective)
            self._steps += 1
        numbers = enumerate(task.validation, start=1)
        scores = {number: fit.evaluate(own, own + 1, task.metrics) for own, number in numbers}
        return scores, self._warnings

    def checkpoint(self) -> Checkpoint:
        """The finished rounds. One that failed has left no trace in the model."""
        if self._steps == self._assignment.start.steps:
            return self._assignment.start
        return Checkpoint(self._steps, self._fit.trainer.model().to_text((0, 0), "split"))

    def result(self, best: int | None) -> str:
        if best is not None:
            self._fit.trainer.restore_best(best)
        return self._fit.trainer.model(best or 0).to_text((0, 0), "split")

    def traffic(self) -> tuple[int, int]:
        return self.peers.messages, self.peers.bytes


def _fits(worker: Any) -> dict[str, WorkerFit]:
    fits: dict[str, WorkerFit] = vars(worker).setdefault("_leafwise_fits", {})
    return fits


async def begin(name: str, addresses: list[str], dask_worker: Any) -> None:
    """Let others fetch this worker's partitions, and start its fit if it is in `addresses`."""
    dask_worker.handlers[_FETCH] = lambda key: to_serialize(dask_worker.data[key])
    if dask_worker.address in addresses:
        _fits(dask_worker)[name] = WorkerFit(dask_worker, name, addresses)


async def serve(name: str, method: str, arguments: tuple[Any, ...], dask_worker: Any) -> Any:
    """Run a fit's method on its own thread, which leaves the worker responsive."""
    fit = _fits(dask_worker)[name]
    try:
        work = getattr(fit, method)
        return await asyncio.wrap_future(fit.thread.submit(work, *arguments))
    except Exception as error:
        failure = Failure(error, fit.peers.is_broken)
        fit.peers.close()
        return failure


async def end(name: str, dask_worker: Any) -> None:
    if fit := _fits(dask_worker).pop(name, None):
        fit.peers.close()
        fit.thread.shutdown(wait=False)
