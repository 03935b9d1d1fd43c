"""Steps the core's `Session`, and calls Python's functions between its rounds."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from time import monotonic
from typing import Any

from . import _log, _native, _params
from ._evaluation import EvalResult, as_results
from ._fit import Fit, Metrics
from ._progress import ProgressBar
from ._types import Array, Score
from .callback import (
    CallbackEnv,
    EarlyStopException,
    _log_best,
    _log_patience,
    _LogEvaluationCallback,
    _nothing_to_watch,
)

Callback = Callable[[CallbackEnv], Any]
# For each of a session's trainers, the first gives the gradients and hessians (or is empty, for
# the built-in objective) and the second the scores.
CustomFunctions = tuple[Callable[[], list[tuple[Array, Array]]], Callable[[], Sequence[Any]]]

_DEFAULT_ROUNDS = 100


def run_rounds(
    session: _native.Session,
    logger: _log.Logger,
    before: Callable[[int], bool | None],
    after: Callable[[int, list[Score]], bool | None],
    custom: CustomFunctions | None,
) -> bool:
    """Step until the session ends, or `before` or `after` returns True. Both get the number of
    earlier rounds. Returns whether the session stopped early of its own accord."""
    for done in itertools.count():
        if before(done):
            break
        if custom is None:
            scores, warnings, is_early = session.step()
        else:
            session.boost(custom[0]())
            scores, warnings, is_early = session.record(custom[1]())
        if warnings:
            logger.warn(warnings)
        if after(done, scores) or is_early is not None:
            return bool(is_early)
    return False


def listed(callbacks: Iterable[Callback] | None) -> list[Callback]:
    if callable(callbacks) and not isinstance(callbacks, Iterable):
        raise TypeError("callbacks must be a list, even of one: callbacks=[...]")
    return list(callbacks or ())


class Plan:
    """A fit's parameters, with what only Python can act on taken out of them."""

    def __init__(
        self,
        params: dict[str, Any],
        num_boost_round: int,
        callbacks: Iterable[Callback] | None,
        init: _native.Model | None,
    ) -> None:
        params = _params.copied(params)
        objective = _params.lookup(params, "objective")
        self.objective = objective if callable(objective) else None
        if self.objective is not None:
            params = _params.merged(params, {"objective": "none"})
        if init is not None:
            params = _params.merged(params, init.inherited_params(params))
        rounds = _params.lookup(params, "num_iterations", num_boost_round)
        if not isinstance(rounds, str) and rounds <= 0:
            raise ValueError(f"Number of boosting rounds must be greater than 0, but is {rounds}")
        if _params.lookup(params, "num_iterations") is None:
            params["num_iterations"] = rounds
        self.parsed = parsed = _native.Params(params)
        self.logger = _log.Logger(parsed["verbosity"])
        self.logger.warn(parsed.warnings)
        self.rounds: int = parsed["num_iterations"]
        if rounds is not num_boost_round and num_boost_round not in (self.rounds, _DEFAULT_ROUNDS):
            name = next(name for name in _params.aliases("num_iterations") if name in params)
            self.logger.warn(
                [f"{name}={self.rounds} in params overrides the argument, {num_boost_round} rounds"]
            )
        self.params = _params.canonicalised(params, "objective")
        self.params = _params.without(self.params, "early_stopping_round")
        for name in ("num_iterations", "early_stopping_round"):
            if parsed.was_given(name):
                self.params = _params.merged(self.params, {name: parsed[name]})

        self.callbacks = list({id(callback): callback for callback in listed(callbacks)}.values())
        self.callbacks.sort(key=lambda callback: getattr(callback, "order", -1))

    def custom_functions(
        self, fits: list[Fit], first: int, feval: Metrics
    ) -> CustomFunctions | None:
        """The user's objective and metrics, if any. Datasets are scored from number `first`."""
        objective = self.objective
        if objective is None and feval is None:
            return None
        return (
            lambda: [] if objective is None else [fit.gradients(objective) for fit in fits],
            lambda: [fit.evaluate(first, len(fit.datasets), feval) for fit in fits],
        )

    def run(
        self,
        session: _native.Session,
        model: Any,
        first: int,
        fits: list[Fit],
        custom: CustomFunctions | None,
    ) -> tuple[int | None, list[EvalResult]]:
        """Run a session, whose rounds callbacks count from `first`.

        Returns the rounds up to the best, if early stopping chose one, and the final scores.
        """
        early = [each for each in self.callbacks if getattr(each, "before_iteration", False)]
        late = [each for each in self.callbacks if not getattr(each, "before_iteration", False)]
        logs = any(isinstance(each, _LogEvaluationCallback) and each.period > 0 for each in late)
        bar = ProgressBar(wanted=self.logger.verbosity >= 0 and not logs)
        params, end, offset = self.params, first + self.rounds, first - session.first_iteration()
        patience = self.parsed["early_stopping_round"]
        is_verbose = self.parsed.was_given("verbosity") and self.parsed["verbosity"] > 0
        results: list[EvalResult] = []

        def before(done: int) -> None:
            for callback in early:
                callback(CallbackEnv(model, params, first + done, first, end, None))
            for fit in fits:
                fit.catch_up()

        def after(done: int, scores: list[Any]) -> None:
            nonlocal results
            # Custom functions have wrapped their scores already.
            results = as_results(scores) if scores and type(scores[0]) is tuple else scores
            for callback in late:
                callback(CallbackEnv(model, params, first + done, first, end, results))
            if done == 0 and patience > 0 and not results:
                raise _nothing_to_watch(model)
            if done == 0 and is_verbose and session.best():
                _log_patience(patience)
            if monotonic() > bar.due:
                note = "".join(f", {last[0]} {last[1]} {last[2]:g}" for last in results[-1:])
                bar.draw((done + 1) / self.rounds, f"{done + 1}/{self.rounds} rounds", note)

        try:
            is_early = run_rounds(session, self.logger, before, after, custom)
            if (found := session.best()) is None:
                return None, results
            best, results = found[0] + offset, as_results(found[1])
        except EarlyStopException as stop:
            best, results, is_verbose = stop.best_iteration + 1, stop.best_score, False
        except KeyboardInterrupt as interrupt:
            _attach(interrupt, model)
            raise
        finally:
            bar.erase()
        if is_verbose and found:
            _log_best(best, results, is_early, found[2], self.parsed["first_metric_only"])
        session.finish(max(best - offset, 0))
        return best, results


def _attach(interrupt: Any, model: Any) -> None:
    interrupt.booster = model
    if hasattr(interrupt, "add_note"):
        interrupt.add_note(
            "The finished rounds are in this exception's `booster` attribute: at a prompt or in "
            "a notebook, `sys.last_value.booster`."
        )
