"""The client's side of a fit: who takes which rows, and starting again when a worker is lost."""

from __future__ import annotations

import contextlib
import itertools
import time
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

import distributed

from .. import _native, _params
from .._evaluation import EvalResult
from .._fit import Metrics
from .._native import LightGBMError
from .._rounds import Plan
from . import _worker
from ._dataset import Dataset, fields_of, joined, partitions, shard_of
from ._worker import Assignment, Checkpoint, Failure, Partition, Shard

T = TypeVar("T")

# A fit that loses workers this many times with no round finished in between gives up.
_MOST_LOSSES = 4
# Seconds to wait for a cluster that has no worker left to get one.
_EMPTY_CLUSTER_SECONDS = 30.0
# The client saves the model this often, in case every worker is lost.
_CHECKPOINT_SECONDS = 10.0


class _WorkerLostError(Exception):
    pass


def _count_rows(partition: Any) -> int:
    return int(partition.shape[0])


class _PersistedDataset:
    """A dataset whose partitions are in the workers' memory."""

    def __init__(self, client: Any, dataset: Dataset) -> None:
        self._client = client
        futures = client.compute(partitions(dataset.data))
        counts = client.map(_count_rows, futures)
        _wait(client, counts)
        ends = list(itertools.accumulate(client.gather(counts)))
        spans = zip([0, *ends], ends)
        self._parts = [(future, span) for future, span in zip(futures, spans) if span[0] < span[1]]
        if not self._parts:
            raise LightGBMError("the data has no rows")
        self.num_rows: int = ends[-1]
        self._fields = fields_of(dataset, self.num_rows)

    def locate(self) -> list[Partition]:
        futures = [future for future, _ in self._parts]
        _wait(self._client, futures)
        holders = self._client.who_has(futures)
        if not all(holders.get(future.key) for future in futures):
            raise _WorkerLostError("a partition was lost")
        return [Partition(part.key, min(holders[part.key]), span) for part, span in self._parts]

    def shard(self, parts: list[Partition]) -> Shard:
        return Shard(parts, shard_of(self._fields, joined([part.span for part in parts])))


def _wait(client: Any, futures: list[Any]) -> None:
    """Wait until Dask has computed the futures, or computed them again."""
    last_had_workers = time.monotonic()
    while not all(future.done() for future in futures):
        with contextlib.suppress(distributed.TimeoutError, distributed.CancelledError):
            distributed.wait(futures, timeout=1)
        if client.nthreads():
            last_had_workers = time.monotonic()
        elif time.monotonic() > last_had_workers + _EMPTY_CLUSTER_SECONDS:
            raise LightGBMError("the cluster has no workers")
    for future in futures:
        if future.status == "error":
            future.result()
        if future.cancelled():
            raise LightGBMError(
                "a worker was lost with a partition that Dask cannot compute again; read the data "
                "from storage instead of scattering it"
            )


class Coordinator:
    """Drives the workers of one fit from the client."""

    def __init__(
        self,
        client: Any,
        plan: Plan,
        training: Dataset,
        validation: list[tuple[str, Dataset]],
        metrics: Metrics,
        init: _native.Model | None,
    ) -> None:
        self._client, self._plan, self._metrics, self._dataset = client, plan, metrics, training
        self._training = _PersistedDataset(client, training)
        self._validation = [
            (name, self._training if dataset is training else _PersistedDataset(client, dataset))
            for name, dataset in validation
        ]
        self._checkpoint = Checkpoint(0, init.to_text((0, 0), "split") if init else None)
        self._checkpoint_time = time.monotonic()
        # DART cannot undo rounds that it resumed from, so it runs them again instead.
        self._resumes = plan.parsed["boosting"] != "dart"
        self._changes: dict[int, dict[str, Any]] = {}
        self._steps = 0
        # The rounds that the present workers are known to have run.
        self._steps_run = 0
        self._name = ""
        self._workers: list[str] = []
        self._is_ready = False

    def change(self, params: dict[str, Any]) -> None:
        """Change parameters from the next round on."""
        self._changes[self._steps] = _params.merged(self._changes.get(self._steps, {}), params)

    def step(self) -> list[EvalResult]:
        scores = self._with_recovery(lambda: self._advance(self._steps + 1))
        self._steps += 1
        if time.monotonic() > self._checkpoint_time + _CHECKPOINT_SECONDS:
            self._save_checkpoint()
        return scores

    def model(self, best: int | None = None) -> _native.Model:
        def fetch() -> str:
            self._advance(self._steps)
            return str(self._call("result", best, workers=self._workers[:1])[0])

        return _native.Model.from_bytes(self._with_recovery(fetch).encode())

    def traffic(self) -> tuple[int, int]:
        """The messages and bytes that the workers have sent each other since they started."""
        messages, sizes = zip(*self._call("traffic"))
        return sum(messages), sum(sizes)

    def close(self) -> None:
        self._is_ready = False
        with contextlib.suppress(OSError):
            if alive := self._alive():
                self._client.run(_worker.end, self._name, workers=alive, on_error="ignore")

    def _advance(self, steps: int) -> list[EvalResult]:
        pending = {
            step: params for step, params in self._changes.items() if step >= self._steps_run
        }
        by_set: dict[int, list[EvalResult]] = {}
        for scores, warnings in self._call("advance", steps, pending):
            by_set |= scores
            self._plan.logger.warn(warnings)
        self._steps_run = steps
        return [score for number in sorted(by_set) for score in by_set[number]]

    def _with_recovery(self, work: Callable[[], T]) -> T:
        """Run `work` on the workers, restarting them from the last checkpoint if one is lost."""
        for losses in itertools.count(1):
            try:
                if not self._is_ready:
                    self._start()
                return work()
            except _WorkerLostError as loss:
                if losses == _MOST_LOSSES:
                    raise LightGBMError(f"workers keep being lost: {loss}") from loss
                if self._is_ready:
                    self._save_checkpoint()
                self.close()
                # The scheduler needs a moment to learn what is gone.
                time.sleep(0.2 * losses**2)
        raise AssertionError("unreachable")

    def _save_checkpoint(self) -> None:
        for worker in self._alive() if self._resumes else ():
            with contextlib.suppress(_WorkerLostError):
                self._checkpoint = self._call("checkpoint", workers=[worker])[0]
                break
        self._checkpoint_time = time.monotonic()

    def _start(self) -> None:
        training = self._training.locate()
        validation = [(name, persisted, persisted.locate()) for name, persisted in self._validation]
        self._name = f"leafwise-{uuid.uuid4().hex}"
        self._workers = list(dict.fromkeys(part.address for part in training))
        holders = {part.address for *_, parts in validation for part in parts}
        self._run(_worker.begin, self._name, self._workers, workers=[*holders.union(self._workers)])

        params, self._steps_run = self._plan.params, self._checkpoint.steps
        for step in sorted(step for step in self._changes if step < self._steps_run):
            params = _params.merged(params, self._changes[step])
        takes_all = self._plan.parsed["tree_learner"] == "feature"
        for rank, worker in enumerate(self._workers):
            own = [part for part in training if takes_all or part.address == worker]
            assignment = Assignment(
                params,
                self._plan.objective,
                self._metrics,
                self._dataset.feature_name,
                self._dataset.categorical_feature,
                self._training.num_rows,
                self._training.shard(own),
                {
                    number: (name, persisted.shard(parts))
                    for number, (name, persisted, parts) in enumerate(validation)
                    if number % len(self._workers) == rank
                },
                self._checkpoint,
            )
            self._call("assign", assignment, workers=[worker])
        self._call("start")
        self._is_ready = True

    def _alive(self) -> list[str]:
        present = self._client.nthreads()
        return [worker for worker in self._workers if worker in present]

    def _call(self, method: str, *arguments: Any, workers: list[str] | None = None) -> list[Any]:
        workers = workers or self._workers
        return self._run(_worker.serve, self._name, method, arguments, workers=workers)

    def _run(self, function: Callable[..., Any], *arguments: Any, workers: list[str]) -> list[Any]:
        # Calling a worker that is known to be gone would wait for Dask's connection timeout.
        if gone := set(workers).difference(self._client.nthreads()):
            raise _WorkerLostError(f"{min(gone)} has left the cluster")
        replies = self._client.run(function, *arguments, workers=workers, on_error="return")
        failures = [
            reply if isinstance(reply, Failure) else Failure(reply, isinstance(reply, OSError))
            for reply in replies.values()
            if isinstance(reply, Failure | BaseException)
        ]
        for failure in sorted(failures, key=lambda failure: failure.is_lost_peer):
            raise _WorkerLostError(failure.error) if failure.is_lost_peer else failure.error
        return [replies[worker] for worker in workers]
