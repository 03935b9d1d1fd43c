"""`LGBMRanker`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ._base import named_arguments
from ._model import LGBMModel

if TYPE_CHECKING:
    from typing_extensions import Self


class LGBMRanker(LGBMModel):
    """Gradient-boosted trees that order each query's rows. `LGBMModel` lists the parameters."""

    _KIND = "LGBMRanker"
    _TASK = "ranking"

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: list[str] | None = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
        eval_at: Sequence[int] = (1, 2, 3, 4, 5),
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: list[Callable[..., Any]] | None = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Trains on consecutive queries, whose sizes are `group`. See `LGBMModel.fit`.

        `eval_at` gives the positions at which NDCG and MAP are cut off.
        """
        if group is None:
            raise ValueError("Ranking needs group: the number of rows in each query.")
        if eval_group is None and any(each is not None for each in (eval_set, eval_X, eval_y)):
            raise ValueError("Evaluating a ranking needs eval_group: each set's query sizes.")
        arguments = named_arguments(locals())
        self._eval_at = list(arguments.pop("eval_at"))
        return super().fit(**arguments)

    def _task_defaults(self, num_classes: int) -> dict[str, Any]:
        return {"objective": "lambdarank", "metric": "ndcg", "eval_at": self._eval_at}
