"""What a `Booster` can do with its trees alone: predict, explain and describe."""

from __future__ import annotations

import importlib.util
import operator
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from . import _auto_summary, _input, _native, _prediction
from ._fit import Fit
from ._native import LightGBMError
from ._types import Array

if TYPE_CHECKING:
    import pandas as pd

_Self = TypeVar("_Self", bound="Forest")

_TREE_COLUMNS = (
    *("tree_index", "node_depth", "node_index", "left_child", "right_child", "parent_index"),
    *("split_feature", "split_gain", "threshold", "decision_type", "missing_direction"),
    *("missing_type", "value", "weight", "count", "threshold_label"),
)


class _UnknownImportance(KeyError, ValueError):
    """LightGBM raises a KeyError, whose own text would be only the quoted key."""

    __str__ = ValueError.__str__


def _importance(name: str) -> str:
    if name not in ("split", "gain"):
        raise _UnknownImportance(f"importance_type must be 'split' or 'gain', not {name!r}")
    return name


def _leaf(tree_id: int, leaf_id: int) -> tuple[int, int]:
    if tree_id < 0 or leaf_id < 0:
        raise LightGBMError(f"tree {tree_id}, leaf {leaf_id} is out of range: both count from 0")
    return tree_id, leaf_id


class Forest:
    """The base of `Booster`."""

    _source: Fit | _native.Model
    best_iteration: int
    best_score: dict[str, dict[str, float]]
    params: dict[str, Any]

    def _model(self) -> _native.Model:
        source = self._source
        return source.model() if isinstance(source, Fit) else source

    def _rounds(self, span: tuple[int, int]) -> tuple[_native.Model, tuple[int, int]]:
        """A model that has these rounds, and their span in it. No others are copied for it."""
        source = self._source
        return source.trainer.snapshot(span) if isinstance(source, Fit) else (source, span)

    def _header(self) -> _native.Model:
        """A model that has the features and the objective, but perhaps no trees."""
        return self._rounds((sys.maxsize, 0))[0]

    def _live(self) -> _native.Trainer | _native.Model:
        """The trees themselves, and not a copy, while they are still in training."""
        source = self._source
        return source.trainer if isinstance(source, Fit) else source

    def _edited(self) -> _native.Trainer | _native.Model:
        """The trees, about to be changed by hand."""
        if isinstance(self._source, Fit):
            self._source.was_edited = True
        return self._live()

    def _span(self, start_iteration: int, num_iteration: int | None) -> tuple[int, int]:
        """The rounds to predict with: by default the best ones, unless some are skipped."""
        if num_iteration is None:
            num_iteration = self.best_iteration if start_iteration <= 0 else 0
        return start_iteration, num_iteration

    def _saved_span(self, start_iteration: int, num_iteration: int | None) -> tuple[int, int]:
        return start_iteration, self.best_iteration if num_iteration is None else num_iteration

    # Predicting

    def predict(
        self,
        data: Any,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        data_has_header: bool = False,
        validate_features: bool = False,
        *,
        init_score: Any = None,
        pred_interactions: bool = False,
        **kwargs: Any,
    ) -> Array:
        """Predict from the rows of `data`.

        Args:
            data: Features in any form that `Dataset` takes, or a dictionary as one row. A frame's
                columns are matched by name, and its categories by label.
            start_iteration: The first round to use, counting from 0.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            raw_score: Give the sum of the trees, before any link function.
            pred_leaf: Give the leaf that each row reaches in each tree.
            pred_contrib: Give each feature's SHAP value and then the expected raw score, for each
                output in turn. Sparse data gives a sparse matrix, or a list of them.
            data_has_header: Whether the first line of a file names its columns.
            validate_features: Insist that a frame has the model's columns in the model's order.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out. It may name a frame's
                column.
            pred_interactions: Give SHAP interaction values: for each row, and each of several
                outputs, a square with a line for each feature and one for the expected raw score.
            **kwargs: Prediction parameters, such as `num_threads` and `pred_early_stop`.

        Returns:
            A value for each row, or a column for each class, target or quantile. A classifier's
            values are probabilities.
        """
        model, span = self._rounds(self._span(start_iteration, num_iteration))
        kind = "raw" if raw_score else "response"
        if pred_leaf or pred_contrib:
            kind = "contributions" if pred_contrib else "leaf"
        if pred_interactions:
            kind = "interactions"
        params = _prediction.options(kwargs) if kwargs else None
        if init_score is not None:
            data = _input.rereadable(data)
            init_score = _prediction.init_scores(model, init_score, data)
        if type(data) is np.ndarray and _native.is_matrix(data):
            return _native.predict(model, data, kind, span, params, init_score)
        table = _prediction.table_of(model, data, params, data_has_header)
        if validate_features:
            _prediction.check_names(model, table)
        if kind == "contributions" and _input.is_sparse(data):
            request = (span, params, init_score)
            return cast("Array", _prediction.sparse_contributions(model, data, table, *request))
        return _native.predict(model, table, kind, span, params, init_score)

    def staged_predict(
        self,
        data: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        every: int = 1,
        *,
        init_score: Any = None,
        **kwargs: Any,
    ) -> Iterator[Array]:
        """Predict after each round, visiting each tree once.

        Args:
            data: Features in any form that `Dataset` takes, or a dictionary as one row. A frame's
                columns are matched by name, and its categories by label.
            raw_score: Give the sum of the trees, before any link function.
            start_iteration: The first round to use, counting from 0.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            every: The rounds between predictions. The last round always gives one.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out.
            **kwargs: Prediction parameters, such as `num_threads` and `pred_early_stop`.

        Yields:
            What `predict` gives with the rounds so far.
        """
        if operator.index(every) < 1:
            raise ValueError(f"every must be at least 1, not {every}")
        model, span = self._rounds(self._span(start_iteration, num_iteration))
        model, params = model.copy(), _prediction.options(kwargs)
        table = _prediction.table_of(model, data, params)
        kind = "raw" if raw_score else "response"
        init_score = _prediction.init_scores(model, init_score, table)
        return _prediction.stages(model, table, kind, span, every, params, init_score)

    def partial_dependence(
        self,
        data: Any,
        feature: int | str | tuple[int | str, ...],
        grid: Any = None,
        num_points: int = 50,
        raw_score: bool = False,
        num_iteration: int | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Array]:
        """Find the mean prediction over `data` when a feature is set to each value of a grid.

        Args:
            data: Features in any form that `Dataset` takes, or a dictionary as one row. A frame's
                columns are matched by name, and its categories by label.
            feature: A name or position, or a tuple of several.
            grid: The values to try, or for several features a list of them. None takes quantiles,
                or the commonest categories.
            num_points: The most values in a grid that is not given.
            raw_score: Give the sum of the trees, before any link function.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            **kwargs: Prediction parameters, such as `num_threads` and `pred_early_stop`.

        Returns:
            The grid, which for several features is a list of grids, and the means. They have an
            axis for each feature, and a last one for a model with several outputs.
        """
        model, params = self._model(), _prediction.options(kwargs)
        table = _prediction.table_of(model, data, params)
        several = isinstance(feature, tuple | list)
        features = feature if isinstance(feature, tuple | list) else (feature,)
        grids = grid if several and grid is not None else [grid] * len(features)
        shown, axes = [], []
        for choice, values in zip(features, grids, strict=True):
            index = _prediction.feature_index(model, choice)
            labels, numbers = _prediction.dependence_axis(model, table, index, values, num_points)
            shown.append(labels)
            axes.append((index, np.array(numbers, dtype=np.float64)))
        request = ("raw" if raw_score else "response", self._span(0, num_iteration), params)
        means = _native.partial_dependence(model, table, request, axes)
        outputs = [model.num_outputs()] if model.num_outputs() > 1 else []
        return shown if several else shown[0], means.reshape([*map(len, shown), *outputs])

    # The trees

    def current_iteration(self) -> int:
        """Count the rounds.

        Returns:
            The rounds in the model, with those of any model that it continues.
        """
        return self._live().num_iterations()

    def num_model_per_iteration(self) -> int:
        """Count the trees of a round.

        Returns:
            One for each class, target, quantile or parameter of a distribution.
        """
        return self._header().num_tree_outputs()

    def num_trees(self) -> int:
        """Count the trees.

        Returns:
            The trees of all rounds and outputs.
        """
        return self._live().num_trees()

    def lower_bound(self) -> float:
        """Bound the raw score from below.

        Returns:
            The sum of each tree's smallest leaf value.
        """
        return self._model().bounds()[0]

    def upper_bound(self) -> float:
        """Bound the raw score from above.

        Returns:
            The sum of each tree's largest leaf value.
        """
        return self._model().bounds()[1]

    def get_leaf_output(self, tree_id: int, leaf_id: int) -> float:
        """Read the value of a leaf.

        Args:
            tree_id: The tree, counting from 0.
            leaf_id: The leaf in that tree, counting from 0.

        Returns:
            What the leaf adds to a raw score.
        """
        return self._live().leaf_value(*_leaf(tree_id, leaf_id))

    def set_leaf_output(self: _Self, tree_id: int, leaf_id: int, value: float) -> _Self:
        """Change the value of a leaf.

        Args:
            tree_id: The tree, counting from 0.
            leaf_id: The leaf in that tree, counting from 0.
            value: What the leaf should add to a raw score.

        Returns:
            The booster itself.
        """
        self._edited().set_leaf_value(*_leaf(tree_id, leaf_id), value)
        return self

    def shuffle_models(self: _Self, start_iteration: int = 0, end_iteration: int = -1) -> _Self:
        """Reorder some rounds at random.

        Args:
            start_iteration: The first round to move, counting from 0.
            end_iteration: One past the last. A number that is not positive means all.

        Returns:
            The booster itself.
        """
        self._edited().shuffle(start_iteration, end_iteration)
        return self

    def trees_to_dataframe(self) -> pd.DataFrame:
        """Tabulate the trees.

        The columns are LightGBM's, whose `threshold` has codes for categories and seconds for
        times. A model with such features gets a last column, `threshold_label`, with the labels
        that go left, as in "Lima||Oslo", or the latest time that does.

        Returns:
            A pandas frame with a row for each node and leaf, in depth-first order.
        """
        try:
            import pandas as pd
        except ImportError as error:
            raise LightGBMError("trees_to_dataframe() needs pandas: pip install pandas") from error
        if self.num_trees() == 0:
            raise LightGBMError("There are no trees in this Booster")
        rows = self._model().tree_rows(self._saved_span(0, None))
        return pd.DataFrame(rows, columns=list(_TREE_COLUMNS[: len(rows[0])]))

    # The features

    def num_feature(self) -> int:
        """Count the features.

        Returns:
            The number of columns that `predict` takes.
        """
        return self._header().num_features()

    def feature_name(self) -> list[str]:
        """List the features.

        Returns:
            Their names, which are `Column_0`, `Column_1` and so on if none were given.
        """
        return self._header().feature_names()

    def _has_feature_names(self) -> bool:
        return self._header().is_named()

    def _category_labels(self, feature: int) -> list[Any] | None:
        """A feature's labels by code: none if it is numerical, and empty if it has only codes."""
        model = self._model()
        return model.labels_of(feature) or ([] if model.is_categorical(feature) else None)

    @property
    def pandas_categorical(self) -> list[list[Any]] | None:
        """The labels of each category or text column, or None if the data was not a frame."""
        model = self._model()
        return model.category_labels() or ([] if model.is_named() else None)

    @pandas_categorical.setter
    def pandas_categorical(self, categories: list[list[Any]] | None) -> None:
        if isinstance(self._source, Fit):
            raise LightGBMError("labels cannot change during training; call free_dataset() first")
        self._source.set_category_labels([_native.Labels(list(each)) for each in categories or ()])

    def feature_importance(
        self, importance_type: str = "split", iteration: int | None = None
    ) -> Array:
        """Measure how much the model uses each feature.

        Args:
            importance_type: "split" for the number of splits on a feature, or "gain" for their
                total gain.
            iteration: How many rounds to count. None means up to `best_iteration`, if there is one.

        Returns:
            A value for each feature, in the order of `feature_name()`.
        """
        span = self._saved_span(0, iteration)
        totals = self._model().importance(_importance(importance_type), span)
        return totals.astype(np.int32) if importance_type == "split" else totals

    def get_split_value_histogram(
        self, feature: int | str, bins: int | str | None = None, xgboost_style: bool = False
    ) -> Any:
        """Count the thresholds at which a numerical feature is split.

        Args:
            feature: The feature's name or position.
            bins: The number of bins, or a rule of `numpy.histogram`'s. None takes as many as there
                are distinct thresholds.
            xgboost_style: Give a table of the right edge and the count of each bin that is not
                empty.

        Returns:
            The counts and the edges, as `numpy.histogram` gives them, or that table.
        """
        model, values = self._model(), np.empty(0)
        if feature in (
            model.feature_names() if isinstance(feature, str) else range(self.num_feature())
        ):
            index = _prediction.feature_index(model, feature)
            values = model.split_values(index, self._saved_span(0, None))
        if xgboost_style:
            return split_value_table(values, bins, as_pandas=True)
        return np.histogram(values, max(len(np.unique(values)), 1) if bins is None else bins)

    # Showing

    def summary(self) -> _auto_summary.AutoSummary | None:
        """Report what `auto` chose.

        Returns:
            Its choices and its held-out score, or None if the model was trained another way.
        """
        return _auto_summary.of(self._header())

    def __repr__(self) -> str:
        from . import _summary

        return _summary.as_line(self)

    def _repr_html_(self) -> str:
        from . import _summary

        return _summary.as_html(self)


def split_value_table(values: Any, bins: int | str | None, as_pandas: bool) -> Any:
    """The right edge and the count of each occupied bin, as XGBoost lists thresholds."""
    if bins is None or isinstance(bins, int):
        bins = max(min(len(values) if bins is None else bins, len(np.unique(values))), 1)
    counts, edges = np.histogram(values, bins=bins)
    table = np.column_stack((edges[1:], counts))[counts > 0]
    if as_pandas and importlib.util.find_spec("pandas"):
        return importlib.import_module("pandas").DataFrame(table, columns=["SplitValue", "Count"])
    return table
