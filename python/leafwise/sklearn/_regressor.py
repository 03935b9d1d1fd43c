"""`LGBMRegressor`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ._base import RegressorMixin, named_arguments
from ._inputs import as_numbers, as_targets, as_weights
from ._model import LGBMModel

if TYPE_CHECKING:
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

        It then covers new rows at the rate `coverage`, which is by default the distance between
        the outer quantile levels. `sample_weight` and `init_score` are as in `fit`.
        """
        features, label = self._prediction_features(X, {}), as_numbers(as_targets(y, self))
        weight = as_weights(sample_weight, len(label))
        self.booster_.calibrate(features, label, coverage, weight=weight, init_score=init_score)
        return self

    def predict_interval(self, X: Any, *, init_score: Any = None) -> NDArray[Any]:
        """The lower and upper bound for each row, as two columns."""
        features = self._prediction_features(X, {})
        return self.booster_.predict_interval(features, init_score=init_score)

    def _task_defaults(self, num_classes: int) -> dict[str, Any]:
        return {"objective": "regression", "metric": "l2"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
