"""What one worker does for a fit. The client calls it through `serve`."""

from __future__ import annotations

import abc
import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from .. import _log, _native
from .._types import Score
from ._peers import Peers
from ._share import Shard, Share, serve_rows

Changes = list[dict[str, Any]]
"""Changes of parameters, in order."""


class Job(abc.ABC):
    """A fit in the terms of LightGBM's interface or of XGBoost's. Each worker runs a copy."""

    has_custom_metrics: bool

    @abc.abstractmethod
    def start(
        self,
        training: Share,
        init: _native.Model | None,
        changes: Changes,
        threads: int,
        logger: _log.Logger,
    ) -> _native.Trainer:
        """Bin the rows, and make a trainer whose parameters have had these changes. It takes
        `threads` threads unless the parameters name a number."""

    @abc.abstractmethod
    def add_valid(self, share: Share, name: str) -> None:
        """Add a validation set. They are numbered from 1, and the training set is 0."""

    @abc.abstractmethod
    def step(self) -> None:
        """Boost one round."""

    @abc.abstractmethod
    def evaluate(self, number: int, with_custom_metrics: bool) -> list[Score]:
        """The scores of one set."""


@dataclass(frozen=True)
class Checkpoint:
    model: str | None
    steps: int = 0
    """The rounds run so far, including any that found no split."""
    progress: Any = None


@dataclass(frozen=True)
class Assignment:
    job: Job
    training: Shard
    validation: list[tuple[str, Shard | None]]
    """`None` stands for the training set."""
    start: Checkpoint
    changes: Changes
    """Those before the checkpoint."""


@dataclass(frozen=True)
class Report:
    scores: dict[int, list[Score]]
    """Of the validation sets that this worker reports, by their positions."""
    warnings: list[str]
    num_iterations: int


@dataclass(frozen=True)
class Failure:
    error: BaseException
    is_lost_peer: bool


def reporter(position: int, workers: int) -> int:
    """The worker that reports a validation set's scores. Custom metrics run there."""
    return position % workers


class WorkerFit:
    def __init__(self, worker: Any, name: str, addresses: list[str]) -> None:
        self.peers = Peers(worker, name, addresses)
        self.thread = ThreadPoolExecutor(1, thread_name_prefix="leafwise")
        self._worker = worker
        self._warnings: list[str] = []
        self._logger = _log.Logger(emit=self._warnings.append)

    def assign(self, assignment: Assignment) -> None:
        self._assignment = assignment

    def start(self) -> None:
        """Bin this worker's rows, and join the others."""
        task, worker, peers = self._assignment, self._worker, self.peers
        peers.wait_for(peers.open())
        init = _native.Model.from_bytes(task.start.model.encode()) if task.start.model else None
        training, threads = Share(task.training, worker, peers), worker.state.nthreads
        self._trainer = task.job.start(training, init, task.changes, threads, self._logger)
        if not task.training.is_shared and peers.size > 1:
            self._trainer.join(peers)
        if task.start.steps:
            self._trainer.take_over(task.start.progress)
        self._numbers: list[int] = []
        for name, shard in task.validation:
            if shard is not None:
                task.job.add_valid(Share(shard, worker, peers), name)
            self._numbers.append(0 if shard is None else max(self._numbers, default=0) + 1)
        self._steps, peers.messages, peers.bytes = task.start.steps, 0, 0

    def advance(self, steps: int, changes: dict[int, Changes]) -> Report:
        """Boost until `steps` rounds have run, and score the validation sets."""
        task, scores = self._assignment, dict[int, list[Score]]()
        while self._steps < steps:
            for change in changes.get(self._steps, ()):
                self._logger.warn(self._trainer.update_params(change))
            task.job.step()
            self._steps += 1
        for position, ((name, _), number) in enumerate(zip(task.validation, self._numbers)):
            reports = reporter(position, self.peers.size) == self.peers.rank
            found = task.job.evaluate(number, reports)
            if reports:
                scores[position] = [(name, score[1], score[2], score[3], None) for score in found]
        return Report(scores, self._warnings, self._trainer.num_iterations())

    def checkpoint(self) -> Checkpoint:
        """The finished rounds. One that failed has left no trace in the model."""
        if self._steps == self._assignment.start.steps:
            return self._assignment.start
        return Checkpoint(self.model(None, (0, 0)), self._steps, self._trainer.progress())

    def model(self, best: int | None, span: tuple[int, int]) -> str:
        """A `start` and `count` of the rounds, once they predict as they did in round `best`."""
        if best is not None:
            self._trainer.restore_best(best)
        return self._trainer.model(span[1], span[0]).to_text((0, 0), "split")

    def traffic(self) -> tuple[int, int]:
        return self.peers.messages, self.peers.bytes


def _fits(worker: Any) -> dict[str, WorkerFit]:
    fits: dict[str, WorkerFit] = vars(worker).setdefault("_leafwise_fits", {})
    return fits


async def begin(name: str, addresses: list[str], dask_worker: Any) -> None:
    """Let others fetch this worker's rows, and start its fit if it is in `addresses`."""
    serve_rows(dask_worker)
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
