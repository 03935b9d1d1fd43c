"""`LGBMRegressor`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from ._base import RegressorMixin, named_arguments
from ._inputs import as_numbers, as_targets
from ._model import LGBMModel

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Self


class LGBMRegressor(RegressorMixin, LGBMModel):
    """Gradient-boosted trees for one or several numeric targets. `LGBMModel` lists the parameters.

    With `objective="quantile"` and a list of levels as `alpha`, it predicts a column a level.
    """

    _KIND = "LGBMRegressor"

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: list[str] | None = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: list[Callable[..., Any]] | None = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Trains on the rows of `X` and returns the estimator. See `LGBMModel.fit`."""
        return super().fit(**named_arguments(locals()))

    def calibrate(
        self,
        X: Any,
        y: Any,
        coverage: float | None = None,
        *,
        sample_weight: Any = None,
        init_score: Any = None,
    ) -> Self:
        """Calibrates `predict_interval` on rows that the model was not fitted to.

        Args:
            X: The held-out rows.
            y: Their targets.
            coverage: The coverage that `predict_interval` gives unless asked for another. By
                default it is the distance between the outer quantile levels, or 0.9.
            sample_weight: Each row's weight.
            init_score: Each row's raw score before any tree.

        Returns:
            The estimator, changed in place.
        """
        self._calibrate(X, as_numbers(as_targets(y, self)), coverage, sample_weight, init_score)
        return self

    def predict_interval(
        self, X: Any, *, coverage: float | None = None, init_score: Any = None
    ) -> NDArray[Any]:
        """Predicts an interval for each row's target, after `calibrate`.

        Args:
            X: The rows, in any form that `predict` takes.
            coverage: The share of new rows that the intervals should hold, between 0 and 1. By
                default it is that of `calibrate`.
            init_score: Each row's raw score before any tree.

        Returns:
            The lower and the upper ends, as two columns.
        """
        features = self._prediction_features(X, {})
        return self.booster_.predict_interval(
            features, self._threads(), coverage=coverage, init_score=init_score
        )

    def predict_quantiles(
        self, X: Any, levels: ArrayLike, *, init_score: Any = None, num_iteration: int | None = None
    ) -> NDArray[Any]:
        """Predicts quantiles of each row's target, with an objective that fits a distribution.

        After `calibrate`, they follow the calibration.

        Args:
            X: The rows, in any form that `predict` takes.
            levels: A level between 0 and 1, or a list of them.
            init_score: Each row's offset to the mean's raw score.
            num_iteration: How many rounds to use, as in `predict`.

        Returns:
            A column for each level, or one value a row if `levels` is a single number.
        """
        features = self._prediction_features(X, {})
        return self.booster_.predict_quantiles(
            features,
            levels,
            init_score=init_score,
            num_iteration=num_iteration,
            num_threads=self._threads(),
        )

    def predict_parameters(
        self, X: Any, *, init_score: Any = None, num_iteration: int | None = None
    ) -> pd.DataFrame:
        """Predicts each row's distribution, with an objective that fits one.

        Args:
            X: The rows, in any form that `predict` takes.
            init_score: Each row's offset to the mean's raw score.
            num_iteration: How many rounds to use, as in `predict`.

        Returns:
            A frame with the `mean`, and then `sd` for `normal`, `scale` and `df` for `student_t`,
            `shape` for `gamma_distribution`, or `size` for `negative_binomial`.
        """
        features = self._prediction_features(X, {})
        return self.booster_.predict_parameters(
            features,
            init_score=init_score,
            num_iteration=num_iteration,
            num_threads=self._threads(),
        )

    def _task_defaults(self, num_classes: int) -> dict[str, Any]:
        return {"objective": "regression", "metric": "l2"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
