"""The client's side of a fit: who takes which rows, and starting again when a worker is lost."""

from __future__ import annotations

import contextlib
import itertools
import time
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

from .. import _log, _native
from .._native import LightGBMError
from .._types import Score
from . import _worker
from ._partitions import Source
from ._persisted import Persisted, WorkerLostError
from ._share import Shard
from ._worker import Assignment, Changes, Checkpoint, Failure, Job, Report

T = TypeVar("T")

# A fit that loses workers this many times with no round finished in between gives up.
_MOST_LOSSES = 4
# In case every worker is lost, the client copies the model once both of these have passed.
_CHECKPOINT_SECONDS = 10.0
_CHECKPOINT_ROUNDS = 10
# Rounds that nothing watches are asked for in batches, which grow until they take this long.
_BATCH_SECONDS = 0.5


class Coordinator:
    """Drives the workers of one fit from the client.

    Args:
        unwatched_rounds: The rounds that the workers may run before they are asked for, as nothing
            will look at the model, change it or stop the fit until those are over.
    """

    def __init__(
        self,
        client: Any,
        job: Job,
        params: _native.Params,
        training: Source,
        validation: list[tuple[str, Source]],
        init: _native.Model | None,
        logger: _log.Logger,
        unwatched_rounds: int,
    ) -> None:
        self._client, self._job, self._logger = client, job, logger
        self._training = Persisted(client, training)
        self._validation = [
            (name, self._training if source is training else Persisted(client, source))
            for name, source in validation
        ]
        self._shares_rows = params["tree_learner"] != "feature"
        # DART cannot undo rounds that it resumed from, so it runs them again instead.
        self._resumes = params["boosting"] != "dart"
        self._checkpoint = Checkpoint(init.to_text((0, 0), "split") if init else None)
        self._checkpoint_time = time.monotonic()
        self._unwatched_rounds, self._batch = 0 if validation else unwatched_rounds, 1
        self._changes: dict[int, Changes] = {}
        self._best: int | None = None
        self._num_iterations = init.num_iterations() if init else 0
        self._steps = 0
        # The rounds that the present workers are known to have run.
        self._steps_run = 0
        self._name = ""
        self._workers: list[str] = []
        self._is_ready = False

    def step(self) -> list[Score]:
        """Boost one round, and score the validation sets."""
        scores = []
        if self._validation or self._steps == self._steps_run:
            began = time.monotonic()
            steps = max(min(self._steps + self._batch, self._unwatched_rounds), self._steps + 1)
            scores = self._with_recovery(lambda: self._advance(steps))
            if time.monotonic() < began + _BATCH_SECONDS and steps < self._unwatched_rounds:
                self._batch *= 2
            is_old = time.monotonic() > self._checkpoint_time + _CHECKPOINT_SECONDS
            if is_old and self._steps_run >= self._checkpoint.steps + _CHECKPOINT_ROUNDS:
                self._save_checkpoint()
        self._steps += 1
        return scores

    # The methods of a trainer that callbacks need. Only `model` asks the workers.

    def num_iterations(self) -> int:
        return self._num_iterations

    def revision(self) -> tuple[int, int | None]:
        return self._steps, self._best

    def update_params(self, changes: dict[str, Any]) -> list[str]:
        self._changes.setdefault(self._steps, []).append(dict(changes))
        return []

    def restore_best(self, iterations: int) -> None:
        self._best = iterations

    def model(self, num_iteration: int = 0, start: int = 0) -> _native.Model:
        steps = max(self._steps, self._steps_run)

        def fetch() -> str:
            if self._steps_run < steps:
                self._advance(steps)
            span = (start, num_iteration)
            return str(self._call("model", self._best, span, workers=self._workers[:1])[0])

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

    def _advance(self, steps: int) -> list[Score]:
        pending = {step: each for step, each in self._changes.items() if step >= self._steps_run}
        reports: list[Report] = self._call("advance", steps, pending)
        by_set: dict[int, list[Score]] = {}
        for report in reports:
            by_set |= report.scores
            self._logger.warn(report.warnings)
        self._steps_run = max(steps, self._steps_run)
        self._num_iterations = reports[0].num_iterations
        return [score for position in sorted(by_set) for score in by_set[position]]

    def _with_recovery(self, work: Callable[[], T]) -> T:
        """Run `work` on the workers, restarting them from the last checkpoint if one is lost."""
        for losses in itertools.count(1):
            try:
                if not self._is_ready:
                    self._start()
                return work()
            except WorkerLostError as loss:
                if losses == _MOST_LOSSES:
                    raise LightGBMError(f"workers keep being lost: {loss}") from loss
                # Once the best round is restored, the first worker may have undone the later ones.
                if self._is_ready and self._best is None:
                    self._save_checkpoint()
                self.close()
                # The scheduler needs a moment to learn what is gone.
                time.sleep(0.2 * losses**2)
        raise AssertionError("unreachable")

    def _save_checkpoint(self) -> None:
        for worker in self._alive() if self._resumes else ():
            with contextlib.suppress(WorkerLostError):
                self._checkpoint = self._call("checkpoint", workers=[worker])[0]
                break
        self._checkpoint_time = time.monotonic()

    def _start(self) -> None:
        holders = self._training.locate().union(*(data.locate() for _, data in self._validation))
        rows = self._training.rows_by_holder()
        self._name, self._workers = f"leafwise-{uuid.uuid4().hex}", list(rows)
        self._run(_worker.begin, self._name, self._workers, workers=list(holders))

        self._steps_run = self._checkpoint.steps
        earlier = (each for step, each in self._changes.items() if step < self._steps_run)
        changes = list(itertools.chain(*earlier))
        names = [name for name, _ in self._validation]
        shards = [self._validation_shards(position) for position in range(len(names))]
        for rank, worker in enumerate(self._workers):
            own = rows[worker] if self._shares_rows else self._training.all_rows()
            training = self._training.shard(own, self._shares_rows)
            validation = [(name, each[rank]) for name, each in zip(names, shards)]
            assignment = Assignment(self._job, training, validation, self._checkpoint, changes)
            self._call("assign", assignment, workers=[worker])
        self._call("start")
        self._is_ready = True

    def _validation_shards(self, position: int) -> list[Shard | None]:
        """Each worker's share of a validation set."""
        data, count = self._validation[position][1], len(self._workers)
        if self._job.has_custom_metrics:
            # The user's function must see all the rows at once.
            scorer = _worker.reporter(position, count)
            return [data.shard(data.all_rows() if rank == scorer else []) for rank in range(count)]
        if data is self._training:
            return [None] * count
        return [data.shard(spans) for spans in data.equal_shares(count)]

    def _alive(self) -> list[str]:
        present = self._client.nthreads()
        return [worker for worker in self._workers if worker in present]

    def _call(self, method: str, *arguments: Any, workers: list[str] | None = None) -> list[Any]:
        workers = workers or self._workers
        return self._run(_worker.serve, self._name, method, arguments, workers=workers)

    def _run(self, function: Callable[..., Any], *arguments: Any, workers: list[str]) -> list[Any]:
        # Calling a worker that is known to be gone would wait for Dask's connection timeout.
        if gone := set(workers).difference(self._client.nthreads()):
            raise WorkerLostError(f"{min(gone)} has left the cluster")
        replies = self._client.run(function, *arguments, workers=workers, on_error="return")
        failures = [
            reply if isinstance(reply, Failure) else Failure(reply, isinstance(reply, OSError))
            for reply in replies.values()
            if isinstance(reply, Failure | BaseException)
        ]
        for failure in sorted(failures, key=lambda failure: failure.is_lost_peer):
            raise WorkerLostError(failure.error) if failure.is_lost_peer else failure.error
        return [replies[worker] for worker in workers]
