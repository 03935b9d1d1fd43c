"""The estimators' constructor, and its arguments as parameters for `train`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...sklearn._arguments import draw_seed
from ...sklearn._base import BoosterEstimator, named_arguments

# Arguments that the estimator acts on itself.
_NOT_FOR_TRAINING = frozenset(
    {"n_estimators", "missing", "importance_type", "early_stopping_rounds", "callbacks"}
    | {"enable_categorical", "feature_types", "feature_weights"}
)


class Parameters(BoosterEstimator):
    """An argument that is None takes XGBoost's default."""

    if TYPE_CHECKING:
        # The constructor's arguments are attributes.
        def __getattr__(self, name: str) -> Any: ...

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        learning_rate: float | None = None,
        n_estimators: int | None = None,
        verbosity: int | None = None,
        objective: Any = None,
        booster: str | None = None,
        tree_method: str | None = None,
        n_jobs: int | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: Any = None,
        random_state: Any = None,
        missing: float | None = np.nan,
        num_parallel_tree: int | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str | None = None,
        device: str | None = None,
        validate_parameters: bool | None = None,
        enable_categorical: bool = False,
        feature_types: Any = None,
        feature_weights: Any = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        multi_strategy: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**named_arguments(locals()), **kwargs)

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters for `train`."""
        params = self.get_params(deep=False)
        params = {name: value for name, value in params.items() if name not in _NOT_FOR_TRAINING}
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            params["random_state"] = draw_seed(self.random_state)
        return params

    def get_num_boosting_rounds(self) -> int:
        """The rounds that `fit` runs."""
        return 100 if self.n_estimators is None else self.n_estimators
