"""The loop that `train` and `cv` share: rounds, callbacks and the progress bar."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from time import monotonic
from typing import Any

from . import _log, _native, _params
from ._evaluation import EvalResult
from ._progress import ProgressBar
from .callback import CallbackEnv, EarlyStopException, _LogEvaluationCallback, early_stopping

Callback = Callable[[CallbackEnv], Any]


def listed(callbacks: Iterable[Callback] | None) -> list[Callback]:
    if callable(callbacks) and not isinstance(callbacks, Iterable):
        raise TypeError("callbacks must be a list, even of one: callbacks=[...]")
    return list(callbacks or ())


class Plan:
    """A fit's parameters, with what only Python can act on taken out of them."""

    def __init__(
        self, params: dict[str, Any], num_boost_round: int, callbacks: Iterable[Callback] | None
    ) -> None:
        params = _params.copied(params)
        objective = _params.lookup(params, "objective")
        self.objective = objective if callable(objective) else None
        if self.objective is not None:
            params = _params.merged(params, {"objective": "none"})
        rounds = _params.lookup(params, "num_iterations", num_boost_round)
        if not isinstance(rounds, str) and rounds <= 0:
            raise ValueError(f"Number of boosting rounds must be greater than 0, but is {rounds}")
        if _params.lookup(params, "num_iterations") is None:
            params["num_iterations"] = rounds
        self.parsed = parsed = _native.Params(params)
        self.voice = _log.Voice(parsed["verbosity"])
        self.voice.warn(parsed.warnings)
        self.rounds: int = parsed["num_iterations"]
        self.params = _params.canonicalised(params, "objective")
        self.params = _params.without(self.params, "early_stopping_round")
        for name in ("num_iterations", "early_stopping_round"):
            if parsed.was_given(name):
                self.params = _params.merged(self.params, {name: parsed[name]})

        self.callbacks = list({id(callback): callback for callback in listed(callbacks)}.values())
        if parsed["early_stopping_round"] > 0:
            self.callbacks.append(
                early_stopping(
                    parsed["early_stopping_round"],
                    parsed["first_metric_only"],
                    parsed.was_given("verbosity") and parsed["verbosity"] > 0,
                    parsed["early_stopping_min_delta"],
                )
            )
        self.callbacks.sort(key=lambda callback: getattr(callback, "order", -1))

    def run(
        self, model: Any, first: int, advance: Callable[[], list[EvalResult]]
    ) -> tuple[int | None, list[EvalResult]]:
        """Call `advance` once a round. Gives the rounds that a stop kept, and the final scores."""
        before = [each for each in self.callbacks if getattr(each, "before_iteration", False)]
        after = [each for each in self.callbacks if not getattr(each, "before_iteration", False)]
        logs = any(isinstance(each, _LogEvaluationCallback) and each.period > 0 for each in after)
        bar = ProgressBar(self.rounds, wanted=self.voice.verbosity >= 0 and not logs)
        params, end = self.params, first + self.rounds
        results: list[EvalResult] = []
        try:
            for iteration in range(first, end):
                for callback in before:
                    callback(CallbackEnv(model, params, iteration, first, end, None))
                results = advance()
                for callback in after:
                    callback(CallbackEnv(model, params, iteration, first, end, results))
                if monotonic() > bar.due:
                    bar.draw(iteration + 1 - first, results)
        except EarlyStopException as stop:
            return stop.best_iteration + 1, stop.best_score
        except KeyboardInterrupt as interrupt:
            _attach(interrupt, model)
            raise
        finally:
            bar.erase()
        return None, results


def _attach(interrupt: Any, model: Any) -> None:
    interrupt.booster = model
    if hasattr(interrupt, "add_note"):
        interrupt.add_note(
            "The finished rounds are in this exception's `booster` attribute: at a prompt or in "
            "a notebook, `sys.last_value.booster`."
        )
