"""`LeafwiseRegressor` and `LeafwiseClassifier`: the automatic mode as estimators."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _auto, _input, _log, _params
from ._arguments import draw_seed, with_thread_count
from ._base import BoosterEstimator, constructor_arguments, named_arguments
from ._classifier import LGBMClassifier
from ._inputs import as_targets, is_frame
from ._model import LGBMModel
from ._regressor import LGBMRegressor
from ._rows import Rows
from ._storage import matrix_dtype

if TYPE_CHECKING:
    from typing_extensions import Self

_NOT_PARAMETERS = ("effort", "time_limit", "cv", "class_weight", "importance_type")


class _Automatic(LGBMModel):
    """Replaces the constructor and `fit` of `LGBMModel`, and keeps all that follows a fit."""

    effort: str
    time_limit: float | None
    cv: Any
    class_weight = None
    importance_type = "split"

    def __init__(
        self,
        *,
        effort: str = "standard",
        time_limit: float | None = None,
        objective: str | None = None,
        metric: str | None = None,
        cv: Any = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbosity: int = 1,
        **kwargs: Any,
    ) -> None:
        BoosterEstimator.__init__(self, **named_arguments(locals()), **kwargs)

    @classmethod
    def _get_param_names(cls) -> list[str]:
        estimator: type = cls
        return list(constructor_arguments(estimator, LGBMModel))

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        init_score: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Chooses and fits a model, and returns the estimator.

        After Ctrl-C the estimator is fitted with the best model so far.

        Parameters
        ----------
        X : An array, a sparse matrix, or a pandas, polars or pyarrow table.
        y : A target for each row.
        sample_weight, init_score : Each row's weight, and the raw score that it starts from.
        groups : Each row's group. A group's rows are held out together.
        time : Each row's date or time. Models are then compared on later rows than they saw.
        """
        params = self._auto_params()
        fields = {"y": y, "sample_weight": sample_weight, "groups": groups, "time": time}
        logger = _log.Logger(int(_params.lookup(params, "verbosity", 0)))
        logger.warn(_input.index_warnings(X, fields))
        y = as_targets(y, self)
        classes = self._find_classes(y)
        rows = Rows.checked(self, classes, X, y, sample_weight, self.class_weight, init_score, None)
        if len(y) == 1:
            raise ValueError(f"{type(self).__name__} holds rows out, so 1 sample is too few.")
        names: Sequence[Any] = classes.tolist() if classes is not None and y.ndim == 1 else ()
        if _params.lookup(params, "objective") is None:
            params["objective"] = self._task_defaults(len(names))["objective"]
        booster, interrupt = _auto.fit(
            rows.dataset(),
            params,
            self.effort,
            self.time_limit,
            classes=names,
            groups=groups,
            time=time,
            folds=self._folds(groups is not None, bool(names)),
        )
        objective = _params.lookup(params, "objective")
        self._keep(booster, objective, classes, matrix_dtype(y), is_frame(X))
        if interrupt is not None:
            vars(interrupt)["booster"] = booster
            raise interrupt
        return self

    def _auto_params(self) -> dict[str, Any]:
        given = _params.without(self.get_params(deep=False), *_NOT_PARAMETERS)
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            given["random_state"] = draw_seed(self.random_state)
        keywords = {name: given.pop(name) for name in self._keyword_names if name in given}
        return with_thread_count(_params.merged(_params.merged({}, given), keywords))

    def _folds(self, has_groups: bool, has_classes: bool) -> Any:
        if not isinstance(self.cv, Integral):
            return self.cv
        from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

        return (GroupKFold if has_groups else StratifiedKFold if has_classes else KFold)(self.cv)


class LeafwiseRegressor(_Automatic, LGBMRegressor):  # type: ignore[misc]
    """A regression model with no tuning. `booster_.summary()` says what was chosen.

    Cross-validation chooses the learning rate, the rounds, the encoding and a small blend. Once
    fitted, it has the methods and attributes of `LGBMRegressor`.

    Parameters
    ----------
    effort : "quick", "standard" or "best".
    time_limit : The seconds after which the fit ends with the best model so far.
    objective, metric : The loss to fit and the score that compares models, by name.
    cv : A number of folds, a splitter, or pairs of training and validation rows. None holds out
        as many rows as the comparison needs.
    random_state : A seed, or a NumPy generator to draw one from. None means a fixed seed.
    n_jobs : Threads. None and -1 take all that the process may use, and -2 spares one.
    verbosity : Below 1 there is no progress bar, and below 0 no warning.
    **kwargs : Any parameter of `train`, which then stays as it is set, and `class_weight` and
        `importance_type` as in `LGBMModel`.
    """


class LeafwiseClassifier(_Automatic, LGBMClassifier):  # type: ignore[misc]
    """A classifier with no tuning. `LeafwiseRegressor` lists the parameters.

    Once fitted, it has the methods and attributes of `LGBMClassifier`.
    """
