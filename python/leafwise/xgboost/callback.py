"""Objects that `train` and `cv` call around each round."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .. import _log, _native
from .._types import Score

__all__ = [
    "CallbackContainer",
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
    "TrainingCheckPoint",
]

# Scores by dataset, metric and round. In `cv` a score is a mean and a standard deviation.
_Log: TypeAlias = dict[str, dict[str, list[Any]]]
_RISING_METRICS = ("auc", "aucpr", "pre", "map", "ndcg", "ams", "interval-regression-accuracy")


class TrainingCallback:
    """The base of all callbacks. A round's method ends training by returning True."""

    EvalsLog: TypeAlias = _Log

    def before_training(self, model: Any) -> Any:
        """Runs before the first round, and may replace the model.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.

        Returns:
            The model to go on with.
        """
        return model

    def after_training(self, model: Any) -> Any:
        """Runs after the last round, and may replace the model.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.

        Returns:
            The model to go on with.
        """
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        """Runs before each round.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.
            epoch: The round's number, counting from 0.
            evals_log: The scores so far, by dataset and metric, with an entry for each round.

        Returns:
            Whether to end training.
        """
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        """Runs once the round has been scored.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.
            epoch: The round's number, counting from 0.
            evals_log: The scores so far, by dataset and metric, with an entry for each round.

        Returns:
            Whether to end training.
        """
        return False


class CallbackContainer:
    """Scores each round, keeps the `history`, and calls the callbacks in order.

    Args:
        callbacks: `TrainingCallback` objects, which are called around each round.
        metric: A custom metric, `metric(predictions, matrix) -> (name, value)`.
        output_margin: Whether `metric` gets margins.
        is_cv: Whether the model is the folds of `cv`.
    """

    def __init__(
        self,
        callbacks: Sequence[TrainingCallback],
        metric: Callable[..., Any] | None = None,
        output_margin: bool = True,
        is_cv: bool = False,
    ) -> None:
        self.callbacks = list(dict.fromkeys(callbacks))
        for callback in self.callbacks:
            if not isinstance(callback, TrainingCallback):
                raise TypeError(f"a callback must be a TrainingCallback, not {callback!r}")
        if metric is not None and not callable(metric):
            raise TypeError("custom_metric must be a function; name built-in ones in eval_metric")
        self.metric, self.is_cv = metric, is_cv
        self.history: _Log = {}
        self._output_margin = output_margin

    def _call_each(self, stage: str, model: Any) -> Any:
        for callback in self.callbacks:
            returned = getattr(callback, stage)(model=model)
            if not isinstance(returned, type(model)):
                raise TypeError(f"{type(callback).__name__}.{stage} must return the model")
            model = returned
        return model

    def before_training(self, model: Any) -> Any:
        """Lets each callback replace the model.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.

        Returns:
            The model to go on with.
        """
        return self._call_each("before_training", model)

    def after_training(self, model: Any) -> Any:
        """Lets each callback replace the model.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.

        Returns:
            The model to go on with.
        """
        return self._call_each("after_training", model)

    def before_iteration(self, model: Any, epoch: int, dtrain: Any, evals: Any) -> bool:
        """Calls each callback before a round.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.
            epoch: The round's number, counting from 0.
            dtrain: The matrix to train on.
            evals: Pairs of a matrix and its name, to score.

        Returns:
            Whether to end training.
        """
        for callback in self.callbacks:
            if callback.before_iteration(model, epoch, self.history):
                return True
        return False

    def after_iteration(self, model: Any, epoch: int, dtrain: Any, evals: Any) -> bool:
        """Records the round's scores, and calls each callback.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.
            epoch: The round's number, counting from 0.
            dtrain: The matrix to train on.
            evals: Pairs of a matrix and its name, to score.

        Returns:
            Whether to end training.
        """
        scores = model._evaluate(evals or (), self.metric, self._output_margin)
        return self._after_scoring(model, epoch, scores)

    def _after_scoring(self, model: Any, epoch: int, scores: list[Score]) -> bool:
        for data, metric, value, _, spread in scores:
            score = value if spread is None else (value, spread)
            self.history.setdefault(data, {}).setdefault(metric, []).append(score)
        for callback in self.callbacks:
            if callback.after_iteration(model, epoch, self.history):
                return True
        return False


class LearningRateScheduler(TrainingCallback):
    """Sets the learning rate after each round.

    Args:
        learning_rates: A list with a rate for each round, or a function of the round's number.
    """

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not callable(learning_rates) and not isinstance(learning_rates, Sequence | np.ndarray):
            raise TypeError("learning_rates must be a function or a sequence")
        self.learning_rates = learning_rates

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        """Sets the next round's rate.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.
            epoch: The round's number, counting from 0.
            evals_log: The scores so far, by dataset and metric, with an entry for each round.

        Returns:
            Whether to end training.
        """
        rates = self.learning_rates
        model.set_param("learning_rate", rates(epoch) if callable(rates) else rates[epoch])
        return False


class EarlyStopping(TrainingCallback):
    """Ends training once a score no longer improves, and sets `best_iteration` and `best_score`.

    Args:
        rounds: The rounds to wait for an improvement.
        metric_name: The metric to watch. None takes the last.
        data_name: The dataset to watch. None takes the last.
        maximize: Whether early stopping takes a higher score as better. None goes by its name.
        save_best: Whether to drop the rounds after the best.
        min_delta: The least gain that counts as an improvement.

    Attributes:
        stopping_history: The scores that it watched.
    """

    def __init__(
        self,
        *,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        if min_delta < 0:
            raise ValueError(f"min_delta must be at least 0, not {min_delta}")
        self.rounds, self.metric_name, self.data = rounds, metric_name, data_name
        self.maximize, self.save_best, self._min_delta = maximize, save_best, min_delta
        self.starting_round = 0
        self.stopping_history: _Log = {}
        self._watch: _native.EarlyStopping | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_watch": None}

    def before_training(self, model: Any) -> Any:
        """Forgets any earlier fit.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.

        Returns:
            The model to go on with.
        """
        if self.save_best and not hasattr(model, "__getitem__"):
            raise ValueError("save_best does not apply to cv, which returns no model")
        self.starting_round, self._watch = model.num_boosted_rounds(), None
        self.stopping_history = {}
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        """Notes the best round so far, and ends training if patience has run out.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.
            epoch: The round's number, counting from 0.
            evals_log: The scores so far, by dataset and metric, with an entry for each round.

        Returns:
            Whether to end training.
        """
        if not evals_log:
            raise ValueError(
                "Must have at least 1 validation dataset for early stopping. Pass "
                'evals=[(dvalid, "valid")] to train, or eval_set=[(X_valid, y_valid)] to fit.'
            )
        data = _pick(evals_log, self.data, "dataset")
        metric = _pick(evals_log[data], self.metric_name, "metric")
        score = evals_log[data][metric][-1]
        self.stopping_history.setdefault(data, {}).setdefault(metric, []).append(score)
        score = score[0] if isinstance(score, tuple) else score
        rises = self.maximize
        if rises is None:
            rises = metric.startswith(_RISING_METRICS) and not metric.startswith("mape")
        if self._watch is None:
            self._watch = _native.EarlyStopping(max(self.rounds, 1), False, [self._min_delta], None)
        now = self.starting_round + epoch
        is_over = self._watch.observe(now, [(data, metric, score, rises)], False) is not None
        best = self._watch.best()
        if best and best[0] == now:
            model.set_attr(best_score=score, best_iteration=now)
        return is_over

    def after_training(self, model: Any) -> Any:
        """Cuts the model to its best round if `save_best` is set.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.

        Returns:
            The model to go on with.
        """
        if self._watch is None or not hasattr(model, "__getitem__"):
            return model
        best, score = model.best_iteration, model.best_score
        model._restore_best(best + 1)
        if self.save_best:
            model = model[: best + 1]
            model.set_attr(best_score=score, best_iteration=best)
        return model


def _pick(choices: dict[str, Any], name: str | None, kind: str) -> str:
    if name is not None and name not in choices:
        raise ValueError(f"No {kind} named {name!r} is scored; choose from {list(choices)}")
    return next(reversed(choices)) if name is None else name


class EvaluationMonitor(TrainingCallback):
    """Prints the scores during training.

    Args:
        rank: The worker that prints. Any but 0 prints nothing.
        period: The rounds between lines. The last round always has one.
        show_stdv: Whether to print the standard deviation over folds too.
        logger: The function that takes each line.
    """

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], None] = _log.info,
    ) -> None:
        if period < 1:
            raise ValueError(f"period must be at least 1, not {period}")
        self.printer_rank, self.period, self.show_stdv = rank, period, show_stdv
        self._logger = logger
        self._unprinted: str | None = None

    def _shown(self, score: Any) -> str:
        parts = score[: 1 + self.show_stdv] if isinstance(score, tuple) else (score,)
        return "+".join(f"{part:.5f}" for part in parts)

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        """Prints the round's line if it is due.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.
            epoch: The round's number, counting from 0.
            evals_log: The scores so far, by dataset and metric, with an entry for each round.

        Returns:
            Whether to end training.
        """
        if evals_log and self.printer_rank == 0:
            self._unprinted = f"[{epoch}]" + "".join(
                f"\t{data}-{metric}:{self._shown(scores[-1])}"
                for data, metrics in evals_log.items()
                for metric, scores in metrics.items()
            )
            if epoch % self.period == 0:
                self._flush()
        return False

    def after_training(self, model: Any) -> Any:
        """Prints the last round's line if it was held back.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.

        Returns:
            The model to go on with.
        """
        self._flush()
        return model

    def _flush(self) -> None:
        if self._unprinted is not None:
            self._logger(self._unprinted)
        self._unprinted = None


class TrainingCheckPoint(TrainingCallback):
    """Saves the model during training, as `directory/name_ROUND.ubj`.

    Args:
        directory: The folder for the files.
        name: The start of each file's name.
        as_pickle: Whether to write pickles, as `.pkl`, which keep the parameters too.
        interval: The rounds between files.
    """

    default_format = "ubj"

    def __init__(
        self,
        directory: str | os.PathLike[str],
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        if interval < 1:
            raise ValueError(f"interval must be at least 1, not {interval}")
        self._stem, self._as_pickle, self._interval = Path(directory, name), as_pickle, interval
        self._first_round = 0

    def before_training(self, model: Any) -> Any:
        """Notes how many rounds the model starts with.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.

        Returns:
            The model to go on with.
        """
        self._first_round = model.num_boosted_rounds()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        """Saves the model if a checkpoint is due.

        Args:
            model: The booster in training. In `cv`, its `cvfolds` holds the folds.
            epoch: The round's number, counting from 0.
            evals_log: The scores so far, by dataset and metric, with an entry for each round.

        Returns:
            Whether to end training.
        """
        if epoch > 0 and epoch % self._interval == 0:
            stem = f"{self._stem}_{self._first_round + epoch}"
            if self._as_pickle:
                _native.write_file(f"{stem}.pkl", pickle.dumps(model))
            else:
                model.save_model(f"{stem}.{self.default_format}")
        return False
