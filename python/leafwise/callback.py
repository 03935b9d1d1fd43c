"""Callbacks for `train` and `cv`.

A callback is called with a `CallbackEnv` after each round, or before it if its attribute
`before_iteration` is true. Callbacks run by ascending `order`; those without one come first.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from . import _log, _native
from ._evaluation import EvalResult as EvalResult
from ._evaluation import as_results, describe

__all__ = [
    "EarlyStopException",
    "early_stopping",
    "log_evaluation",
    "record_evaluation",
    "reset_parameter",
]


class EarlyStopException(Exception):
    """Raise it in a callback to end the fit.

    Args:
        best_iteration: The round to keep, counting from 0.
        best_score: That round's evaluation results.
    """

    def __init__(self, best_iteration: int, best_score: Iterable[Any]) -> None:
        super().__init__()
        self.best_iteration = best_iteration
        self.best_score = [EvalResult(*score) for score in best_score]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.best_iteration, self.best_score)


@dataclass
class CallbackEnv:
    """The state of a fit, as a callback gets it.

    Attributes:
        model: The `Booster`, or in `cv` the `CVBooster`.
        params: The parameters of the fit.
        iteration: This round's number, counting from 0.
        begin_iteration: The number of the fit's first round.
        end_iteration: One past the number of its last.
        evaluation_result_list: This round's scores, or None before the round.
    """

    model: Any
    params: dict[str, Any]
    iteration: int
    begin_iteration: int
    end_iteration: int
    evaluation_result_list: list[EvalResult] | None


class _LogEvaluationCallback:
    def __init__(self, period: int = 1, show_stdv: bool = True) -> None:
        self.order = 10
        self.before_iteration = False
        self.period = period
        self.show_stdv = show_stdv

    def __call__(self, env: CallbackEnv) -> None:
        number = env.iteration + 1
        if self.period > 0 and number % self.period == 0 and env.evaluation_result_list:
            _log.info(f"[{number}]\t{describe(env.evaluation_result_list, self.show_stdv)}")


def log_evaluation(period: int = 1, show_stdv: bool = True) -> _LogEvaluationCallback:
    """Log the scores during a fit.

    Args:
        period: The rounds between lines. Zero or less logs none.
        show_stdv: In `cv`, whether to add the standard deviations.

    Returns:
        A callback for `train`, `cv` or `fit`.
    """
    return _LogEvaluationCallback(period, show_stdv)


class _RecordEvaluationCallback:
    def __init__(self, eval_result: dict[str, dict[str, list[Any]]]) -> None:
        if not isinstance(eval_result, dict):
            raise TypeError(
                f"eval_result should be a dictionary, not a {type(eval_result).__name__}"
            )
        self.order = 20
        self.before_iteration = False
        self.eval_result = eval_result

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self.eval_result.clear()
        for result in env.evaluation_result_list or ():
            dataset, metric, value, _, spread = result[:5]
            if dataset not in self.eval_result:
                self.eval_result[dataset] = OrderedDict()
            curves = self.eval_result[dataset]
            if spread is None:
                curves.setdefault(metric, []).append(value)
            else:
                curves.setdefault(f"{metric}-mean", []).append(value)
                curves.setdefault(f"{metric}-stdv", []).append(spread)


def record_evaluation(eval_result: dict[str, dict[str, list[Any]]]) -> _RecordEvaluationCallback:
    """Keep every round's scores.

    Args:
        eval_result: A dict to empty, and to fill with a list for each dataset and then metric.

    Returns:
        A callback for `train`, `cv` or `fit`.
    """
    return _RecordEvaluationCallback(eval_result)


class _ResetParameterCallback:
    def __init__(self, **kwargs: list[Any] | Callable[[int], Any]) -> None:
        self.order = 10
        self.before_iteration = True
        self.kwargs = kwargs

    def __call__(self, env: CallbackEnv) -> None:
        now = {name: self._value(name, env) for name in self.kwargs}
        if changes := {name: value for name, value in now.items() if value != env.params.get(name)}:
            env.model.reset_parameter(changes)
            env.params.update(changes)

    def _value(self, name: str, env: CallbackEnv) -> Any:
        schedule, done = self.kwargs[name], env.iteration - env.begin_iteration
        if callable(schedule):
            return schedule(done)
        if not isinstance(schedule, list):
            raise ValueError(f"the schedule of {name} must be a list or a function of the round")
        rounds = env.end_iteration - env.begin_iteration
        if len(schedule) != rounds:
            raise ValueError(
                f"the list for {name} has {len(schedule)} values, but num_boost_round is {rounds}"
            )
        return schedule[done]


def reset_parameter(**kwargs: list[Any] | Callable[[int], Any]) -> _ResetParameterCallback:
    """Set parameters before each round.

    Args:
        **kwargs: For each parameter, a list with a value for each round, or a function of the
            round's number, which counts from 0.

    Returns:
        A callback for `train`, `cv` or `fit`.
    """
    return _ResetParameterCallback(**kwargs)


class _EarlyStoppingCallback:
    def __init__(
        self,
        stopping_rounds: int,
        first_metric_only: bool = False,
        verbose: bool = True,
        min_delta: float | list[float] = 0.0,
    ) -> None:
        if not hasattr(stopping_rounds, "__index__"):
            kind = type(stopping_rounds).__name__
            raise TypeError(f"early_stopping_round should be an integer, not a {kind}")
        self.order = 30
        self.before_iteration = False
        self.enabled = stopping_rounds > 0
        self.stopping_rounds = stopping_rounds
        self.first_metric_only = first_metric_only
        self.verbose = verbose
        self.min_delta = min_delta
        # By fit, as the threads of a parallel search share one callback.
        self._watches: dict[int, _native.EarlyStopping] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_watches": {}}

    def __call__(self, env: CallbackEnv) -> None:
        if not self.enabled:
            return
        is_first = env.iteration == env.begin_iteration or id(env.model) not in self._watches
        if is_first and not env.evaluation_result_list:
            raise _nothing_to_watch(env.model)
        if is_first:
            self._watches[id(env.model)] = self._rule(env)
        rule, is_last = self._watches[id(env.model)], env.iteration == env.end_iteration - 1
        is_early = rule.observe(env.iteration, env.evaluation_result_list or [], is_last)
        if is_first and rule.best() is None:
            _log.warn(
                "Only training set found, so early stopping is off; add a validation set, or set "
                "validation_fraction"
            )
        elif is_first and self.verbose:
            _log_patience(self.stopping_rounds)
        if is_early is not None and (best := rule.best()):
            del self._watches[id(env.model)]
            iteration, results, deciding = best[0], as_results(best[1]), best[2]
            if self.verbose:
                _log_best(iteration + 1, results, is_early, deciding, self.first_metric_only)
            raise EarlyStopException(iteration, results)

    def _rule(self, env: CallbackEnv) -> _native.EarlyStopping:
        is_list = isinstance(self.min_delta, Iterable)
        deltas: Any = self.min_delta if is_list else [self.min_delta]
        training_set = vars(env.model).get("_train_data_name", "train")
        return _native.EarlyStopping(
            self.stopping_rounds, bool(self.first_metric_only), list(deltas), str(training_set)
        )


def _nothing_to_watch(model: Any) -> ValueError:
    """LightGBM's error for early stopping with no scores, and the fix."""
    fix = (
        "hold out some rows with validation_fraction=0.1, or pass validation data: valid_sets to "
        "train, eval_set to fit, or valid=FILE to the command"
    )
    if vars(model).get("name_valid_sets") or vars(model).get("boosters"):
        fix = 'set metric to a name such as "l2" or "auc", or pass a custom metric'
    return ValueError(
        "For early stopping, at least one dataset and eval metric is required for evaluation; "
        + fix
    )


def _log_patience(rounds: int) -> None:
    _log.info(f"Training until validation scores don't improve for {rounds} rounds")


def _log_best(
    rounds: int, results: list[EvalResult], is_early: bool, deciding: int, first_metric_only: bool
) -> None:
    outcome = "Early stopping, best" if is_early else "Did not meet early stopping. Best"
    _log.info(f"{outcome} iteration is:\n[{rounds}]\t{describe(results)}")
    if first_metric_only:
        _log.info(f"Evaluated only: {results[deciding].metric_name}")


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: float | list[float] = 0.0,
) -> _EarlyStoppingCallback:
    """End the fit once some validation score has not improved for `stopping_rounds` rounds.

    Args:
        stopping_rounds: The patience. If it is not positive, the callback does nothing.
        first_metric_only: Whether only the first metric can end the fit.
        verbose: Whether to log the outcome.
        min_delta: The least gain that counts as an improvement, for all metrics or for each.

    Returns:
        A callback for `train`, `cv` or `fit`.
    """
    return _EarlyStoppingCallback(stopping_rounds, first_metric_only, verbose, min_delta)
