"""What a `Booster` can do with its trees alone: predict, explain, describe and save."""

from __future__ import annotations

import importlib.util
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from . import _auto_summary, _input, _native, _prediction
from ._export import TableName, table_parts
from ._fit import Fit
from ._native import LightGBMError
from ._types import Array, FilePath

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
        **kwargs: Any,
    ) -> Any:
        """Predict a value for each row, or a column for each class, target or quantile.

        Args:
            data: Features in any form that `Dataset` takes, or a dictionary as one row. A frame's
                columns are matched by name, and its categories by label.
            start_iteration: The first round to use.
            num_iteration: How many rounds to use. None means `best_iteration` if there is one,
                and a number that is not positive means all.
            raw_score: Give the sum of the trees, before any link function.
            pred_leaf: Give the leaf that each row reaches in each tree.
            pred_contrib: Give each feature's SHAP value and then the expected raw score, for each
                output in turn. Sparse data gives a sparse matrix, or a list of them.
            data_has_header: Whether the first line of a file names its columns.
            validate_features: Insist that a frame has the model's columns in the model's order.
            init_score: Each row's raw score before any tree, as in `Dataset`, such as the log of
                its exposure, or the name of its column. Without it, a model that was trained with
                one leaves it out.
            **kwargs: Prediction parameters such as `num_threads` and `pred_early_stop`.
                `pred_interactions=True` gives SHAP interaction values, of shape
                (rows, features + 1, features + 1), with a second axis for several outputs.
        """
        model, span = self._rounds(self._span(start_iteration, num_iteration))
        kind = "raw" if raw_score else "response"
        if pred_leaf or pred_contrib:
            kind = "contributions" if pred_contrib else "leaf"
        if kwargs and kwargs.pop("pred_interactions", False):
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
            return _prediction.sparse_contributions(model, data, table, span, params, init_score)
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
        """Yield what `predict` gives after every `every` rounds and after the last, in one pass."""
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
        """The mean prediction over `data` when a feature is set to each value of a grid.

        Returns the grid and the means, which have a last axis for a model with several outputs.
        The grid is by default up to `num_points` quantiles or commonest categories. For a tuple of
        features, `grid` and the returned grid are lists, and the means have an axis for each.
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

    # Saving

    def save_model(
        self: _Self,
        filename: FilePath,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> _Self:
        """Write the model in LightGBM's text format. A failed write leaves an old file intact.

        By default the rounds up to `best_iteration` are saved. `importance_type` is the kind of
        importance that the file lists.
        """
        span = self._saved_span(start_iteration, num_iteration)
        self._model().save(filename, span, _importance(importance_type))
        return self

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """The text that `save_model` writes."""
        span = self._saved_span(start_iteration, num_iteration)
        return self._model().to_text(span, _importance(importance_type))

    def dump_model(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
        object_hook: Callable[[dict[str, Any]], Any] | None = None,
    ) -> dict[str, Any]:
        """The model as nested dictionaries, each of which first passes through `object_hook`."""
        from . import _dump

        span = self._saved_span(start_iteration, num_iteration)
        text = self._model().to_json(span, _importance(importance_type))
        dump: dict[str, Any] = _dump.loads(text, object_hook)
        return dump

    def export(
        self: _Self,
        path: FilePath,
        *,
        table: TableName = None,
        dialect: str | None = None,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
    ) -> _Self:
        """Write a file that takes raw columns and gives what `predict` gives, without leafwise.

        Args:
            path: A name that ends in `.onnx`, `.sql` or `.c`, which chooses the format.
            table: For SQL, the name of the table to read, or its schema's name and its own.
            dialect: For SQL, "sqlite", "duckdb" or "postgres".
            raw_score, start_iteration, num_iteration: As in `predict`.
        """
        kind = "raw" if raw_score else "response"
        self._export(path, kind, table, dialect, start_iteration, num_iteration)
        return self

    def _export(
        self,
        path: FilePath,
        kind: str,
        table: TableName,
        dialect: str | None,
        start_iteration: int,
        num_iteration: int | None,
    ) -> None:
        model, (start, count) = self._rounds(self._span(start_iteration, num_iteration))
        rounds = max(start, 0), count if count > 0 else None
        model.export(path, (kind, rounds, None), table_parts(table), dialect)

    def to_lightgbm(self) -> Any:
        """The same model as a `lightgbm.Booster`, for tools that insist on one."""
        try:
            lightgbm = importlib.import_module("lightgbm")
        except ImportError as error:
            raise ImportError("to_lightgbm() needs LightGBM: pip install lightgbm") from error
        try:
            booster = lightgbm.Booster(model_str=self.model_to_string(num_iteration=-1))
        except lightgbm.basic.LightGBMError as error:
            raise LightGBMError(
                f"LightGBM cannot load this model ({error}); export() writes it as ONNX, SQL or C"
            ) from error
        booster.best_iteration, booster.best_score = self.best_iteration, self.best_score
        return booster

    # The trees

    def current_iteration(self) -> int:
        """The number of rounds."""
        return self._live().num_iterations()

    def num_model_per_iteration(self) -> int:
        """The number of classes, targets or quantiles that have trees of their own."""
        return self._live().num_outputs()

    def num_trees(self) -> int:
        """The number of trees."""
        return self._live().num_trees()

    def lower_bound(self) -> float:
        """The sum of each tree's smallest leaf value."""
        return self._model().bounds()[0]

    def upper_bound(self) -> float:
        """The sum of each tree's largest leaf value."""
        return self._model().bounds()[1]

    def get_leaf_output(self, tree_id: int, leaf_id: int) -> float:
        """The value of a leaf."""
        return self._live().leaf_value(*_leaf(tree_id, leaf_id))

    def set_leaf_output(self: _Self, tree_id: int, leaf_id: int, value: float) -> _Self:
        """Change the value of a leaf."""
        self._edited().set_leaf_value(*_leaf(tree_id, leaf_id), value)
        return self

    def shuffle_models(self: _Self, start_iteration: int = 0, end_iteration: int = -1) -> _Self:
        """Reorder the rounds in this range at random. An end that is not positive is the last."""
        self._edited().shuffle(start_iteration, end_iteration)
        return self

    def trees_to_dataframe(self) -> Any:
        """A pandas frame with a row for each node and leaf, in depth-first order.

        The columns are LightGBM's, whose `threshold` has codes for categories and seconds for
        times. A model with such features gets a last column, `threshold_label`, with the labels
        that go left, as in "Lima||Oslo", or the latest time that does.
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
        """The number of features."""
        return self._header().num_features()

    def feature_name(self) -> list[str]:
        """The names of the features."""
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
        """For each feature, the number of splits on it ("split") or their total gain ("gain").

        `iteration` limits the rounds, and is by default `best_iteration`.
        """
        span = self._saved_span(0, iteration)
        totals = self._model().importance(_importance(importance_type), span)
        return totals.astype(np.int32) if importance_type == "split" else totals

    def get_split_value_histogram(
        self, feature: int | str, bins: int | str | None = None, xgboost_style: bool = False
    ) -> Any:
        """The histogram of a numerical feature's thresholds, as `numpy.histogram` gives it.

        `bins` is by default the number of distinct thresholds. With `xgboost_style`, the result
        is a table of the right edge and the count of each bin that is not empty.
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
        """What `auto` chose, and its held-out score. None if the model was trained another way."""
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
