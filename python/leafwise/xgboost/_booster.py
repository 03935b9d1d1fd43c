"""`Booster`: the predictions, importance and dumps of a model."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _input, _native
from .._export import TableName, table_parts
from .._forest import split_value_table
from .._types import Array
from . import _conversion, _fields
from ._decisions import Decisions
from ._errors import XGBoostError, translated
from ._features import table_of
from ._learner import Learner
from ._matrix import Categories, DMatrix

if TYPE_CHECKING:
    import pandas as pd

FeatureMap = str | os.PathLike[str]
Attributes = dict[str, Any] | None


class Booster(Decisions):
    """A model with its parameters. `train` makes one, and so does `Booster(model_file=path)`.

    Args:
        params: XGBoost's parameters, as a dict or a list of pairs. `XGBModel` describes the usual
            ones.
        cache: Matrices, of which the first is the one to train on.
        model_file: A model to start from: a file, its bytes, or another booster.
    """

    __module__ = "leafwise.xgboost.core"

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "handle" in state:
            # XGBoost's own pickle, opened while leafwise is installed under its name.
            Learner.__init__(self, model_file=state["handle"])
        else:
            super().__setstate__(state)

    def _model_for(self, iteration_range: tuple[int, int]) -> tuple[_native.XgboostModel, int]:
        """A model that has these rounds, and the number of its first. Between updates, no other
        rounds are copied."""
        if self._pending_objective is not None:
            raise XGBoostError(
                f"the objective was set to {self._pending_objective!r}, which takes effect only "
                "with further training; set it back to predict with this model"
            )
        begin, end = iteration_range
        if self._fit is not None and 0 <= begin < end < begin + self.num_boosted_rounds():
            return self._fit.model((begin, end - begin)), begin
        return self._require_model(), 0

    def _checked_range(self, iteration_range: tuple[int, int]) -> tuple[int, int]:
        rounds = self.num_boosted_rounds()
        begin, end = int(iteration_range[0]), int(iteration_range[1]) or rounds
        if not 0 <= begin <= end <= rounds:
            raise XGBoostError(
                f"iteration_range {iteration_range} is out of range: the model has {rounds} rounds"
            )
        return begin, end

    def _predict(
        self,
        tables: Iterable[Any],
        kind: str,
        iteration_range: tuple[int, int],
        base_margin: Array | None,
        strict_shape: bool,
    ) -> Array:
        begin, end = self._checked_range(iteration_range)
        model, first = self._model_for((begin, end))
        outputs, features = model.num_outputs, model.num_features
        if kind == "leaf" and model.is_linear:
            raise XGBoostError("a gblinear model has no leaves")
        parts, row, span = [], 0, (begin - first, end - first)
        for table in tables:
            margins = None
            if base_margin is not None:
                margins = base_margin[row : (row := row + table.shape[0])].astype(float).ravel("F")
            parts.append(model.predict(table, kind, span, margins, self._threads()))
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if kind == "value" and model.predicts_class:
            values, outputs = values.argmax(axis=1).astype(np.float32), 1
        if kind == "leaf":
            parallel = values.shape[1] // max((end - begin) * outputs, 1)
            if model.has_vector_leaves:
                by_output = values.reshape(len(values), end - begin, outputs, parallel)
                values, outputs = (
                    by_output[:, :, 0].reshape(len(values), (end - begin) * parallel),
                    1,
                )
            shape = [end - begin, outputs, parallel] if strict_shape else [values.shape[1]]
        else:
            sides = {"value": 0, "margin": 0, "interactions": 2}.get(kind, 1)
            shape = [outputs, *[features + 1] * sides]
        is_dropped = shape[0] == 1 and not strict_shape
        return values.reshape(len(values), *shape[is_dropped:])

    @translated
    def predict(
        self,
        data: DMatrix,
        output_margin: bool = False,
        *,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
    ) -> Array:
        """Predicts in single precision.

        Args:
            data: The rows, as a `DMatrix`. `inplace_predict` takes arrays and frames.
            output_margin: Give the margins: the sum of the trees, before any link function.
            pred_leaf: Give the id of the leaf that each row reaches in each tree.
            pred_contribs: Give each feature's SHAP value, and the bias last.
            approx_contribs: With `pred_contribs`, give Saabas's approximation.
            pred_interactions: Give SHAP interaction values: for each row, and each of several
                outputs, a square with a line for each feature and one for the expected raw score.
            validate_features: Whether columns are matched by name. Otherwise they go by position.
            training: Leave out of the training matrix's margins the trees that DART drops next.
            iteration_range: The first round to use, and one past the last. An end of 0 means all.
            strict_shape: Keep the axes of length 1, so that the shape is alike for every model.

        Returns:
            A value for each row, or a column for each class or target, unless an argument asks for
            another kind of output.
        """
        if not isinstance(data, DMatrix):
            raise TypeError(
                f"predict takes a DMatrix, not a {type(data).__name__}; or use inplace_predict"
            )
        flags = {
            "leaf": pred_leaf,
            "contributions": pred_contribs,
            "interactions": pred_interactions,
        }
        kinds = [kind for kind, flag in flags.items() if flag]
        if len(kinds) > 1:
            raise ValueError("choose one of pred_leaf, pred_contribs and pred_interactions")
        if approx_contribs and pred_interactions:
            raise ValueError("interaction values are always exact: leave approx_contribs out")
        kind = kinds[0] if kinds else "margin" if output_margin else "value"
        kind = "approximate" if approx_contribs and pred_contribs else kind
        if validate_features:
            self._check_names(data.feature_names)
        is_plain = kind == "margin" and not any(iteration_range) and not strict_shape
        if training and is_plain and self._fit and self._fit.trains_on(data) and data.num_row():
            return self._fit.margins()
        tables = data._tables(validate_features, self.num_features())
        margins = data._contents.fields.get("base_margin")
        return self._predict(tables, kind, iteration_range, margins, strict_shape)

    @translated
    def inplace_predict(
        self,
        data: Any,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float | None = math.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> Array:
        """Predicts with no `DMatrix`.

        Args:
            data: An array, a frame or a sparse matrix.
            iteration_range: The first round to use, and one past the last. An end of 0 means all.
            predict_type: "value", or "margin" for the sum of the trees before any link function.
            missing: A value that counts as missing, as NaN always does.
            validate_features: Whether columns are matched by name. Otherwise they go by position.
            base_margin: The margin that each row starts from, in place of `base_score`.
            strict_shape: Keep the axes of length 1, so that the shape is alike for every model.

        Returns:
            A value for each row, or a column for each class or target.
        """
        if predict_type not in ("value", "margin"):
            raise ValueError(f"predict_type must be value or margin, not {predict_type!r}")
        table = table_of(data, self._threads())
        names = table.names
        if names is not None and validate_features:
            self._check_names(names)
        if (missing is not None and not math.isnan(missing)) or (names and not validate_features):
            # A stream has been read by now, so a frame goes on as its table.
            matrix = DMatrix(table if names else data, missing=missing)
            (table,) = matrix._tables(validate_features, 0)
        elif _input.is_sparse(data):
            table = _native.with_absent_missing(table, None)
        if base_margin is not None:
            base_margin = _fields.as_floats("base_margin", base_margin, table.shape[0])
            if len(base_margin) != table.shape[0]:
                raise XGBoostError("base_margin must have a value for each row and output")
        return self._predict([table], predict_type, iteration_range, base_margin, strict_shape)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        table: TableName = None,
        dialect: str | None = None,
        output_margin: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        missing: float | None = math.nan,
    ) -> None:
        """Writes a file that takes raw columns and gives what `predict` gives, without leafwise.

        Args:
            path: A name that ends in `.onnx`, `.sql` or `.c`, which chooses the format.
            table: For SQL, the name of the table to read, or its schema's name and its own.
            dialect: For SQL, "sqlite", "duckdb" or "postgres".
            output_margin: Give the margins: the sum of the trees, before any link function.
            iteration_range: The first round to use, and one past the last. An end of 0 means all.
            missing: A value that counts as missing, as NaN always does.
        """
        kind = "raw" if output_margin else "response"
        self._export(path, kind, table, dialect, iteration_range, missing)

    @translated
    def _export(
        self,
        path: str | os.PathLike[str],
        kind: str,
        table: TableName,
        dialect: str | None,
        iteration_range: tuple[int, int],
        missing: float | None,
    ) -> None:
        begin, end = self._checked_range(iteration_range)
        model, first = self._model_for((begin, end))
        kind = "class" if kind == "response" and model.predicts_class else kind
        request = kind, (begin - first, end - begin), missing
        model.native().export(os.path.expanduser(path), request, table_parts(table), dialect)

    def to_xgboost(self) -> Any:
        """The same model in XGBoost's own class, for tools that insist on one.

        Returns:
            An `xgboost.Booster` with the same trees and attributes.
        """
        return _conversion.their_booster(self)

    def _features(self, fmap: FeatureMap) -> list[tuple[str, str]]:
        """Each feature's name and type: those in a feature map, or else the model's own."""
        count = self._require_model().num_features
        if os.fspath(fmap):
            return _read_feature_map(fmap, count)
        names = self._names or [f"f{feature}" for feature in range(count)]
        return list(zip(names, self._types or ["q"] * count, strict=False))

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """Reads the labels of the categorical features.

        Args:
            export_to_arrow: It is accepted, and has no effect.

        Returns:
            An object whose `to_arrow` lists them.
        """
        model = self._require_model().native()
        return Categories(self._names, list(map(model.labels_of, range(model.num_features()))))

    @translated
    def get_score(self, fmap: FeatureMap = "", importance_type: str = "weight") -> dict[str, Any]:
        """Measures how much the model uses each feature.

        Args:
            fmap: A file with a line for each feature: its number, name and type, between tabs. By
                default the model's own names are used.
            importance_type: "weight" counts a feature's splits. "gain" and "cover" are the mean
                gain and hessian sum of those splits, and "total_gain" and "total_cover" their sums.
                For gblinear, "weight" is the coefficient.

        Returns:
            The importance of each feature that is split on, by name.
        """
        model, features = self._require_model(), self._features(fmap)
        if not model.is_linear:
            return {features[feature][0]: score for feature, score in model.scores(importance_type)}
        if importance_type != "weight":
            raise XGBoostError("gblinear has only the importance_type weight")
        weights = model.weights().reshape(-1, model.num_outputs)[:-1].tolist()
        pairs = zip(features, weights, strict=False)
        return {name: row[0] if len(row) == 1 else row for (name, _), row in pairs}

    def get_fscore(self, fmap: FeatureMap = "") -> dict[str, Any]:
        """Counts the splits.

        Args:
            fmap: A file with a line for each feature: its number, name and type, between tabs. By
                default the model's own names are used.

        Returns:
            The number of splits on each feature that has any, by name.
        """
        return self.get_score(fmap)

    @translated
    def _dump(
        self,
        fmap: FeatureMap,
        with_stats: bool,
        dump_format: str,
        tree: int | None = None,
        colors: tuple[str | None, str | None] = (None, None),
        attributes: tuple[Attributes, Attributes, Attributes] = ({"rankdir": "TB"}, None, None),
    ) -> list[str]:
        if tree is not None and tree < 0:
            raise XGBoostError(f"tree {tree} is out of range: trees are numbered from 0")
        pairs = [
            [(name, str(value)) for name, value in (each or {}).items()] for each in attributes
        ]
        style = ([colors[0] or "#0000FF", colors[1] or "#FF0000"], pairs)
        request = (dump_format, bool(with_stats), tree)
        return self._require_model().dump(self._features(fmap), request, style)

    def get_dump(
        self, fmap: FeatureMap = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Describes the trees.

        Args:
            fmap: A file with a line for each feature: its number, name and type, between tabs. By
                default the model's own names are used.
            with_stats: Whether to add each node's gain and cover.
            dump_format: "text", "json" or "dot".

        Returns:
            A text for each tree.
        """
        return self._dump(fmap, with_stats, dump_format)

    @translated
    def dump_model(
        self, fout: Any, fmap: FeatureMap = "", with_stats: bool = False, dump_format: str = "text"
    ) -> None:
        """Writes `get_dump` to a file. A dump cannot be loaded.

        Args:
            fout: A path, or an open text file.
            fmap: A file with a line for each feature: its number, name and type, between tabs. By
                default the model's own names are used.
            with_stats: Whether to add each node's gain and cover.
            dump_format: "text", "json" or "dot".
        """
        trees = self.get_dump(fmap, with_stats, dump_format)
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]"
        else:
            text = "".join(f"booster[{number}]:\n{tree}" for number, tree in enumerate(trees))
        if _input.is_path(fout):
            _native.write_file(os.path.expanduser(fout), text.encode())
        else:
            fout.write(text)

    @translated
    def trees_to_dataframe(self, fmap: FeatureMap = "") -> pd.DataFrame:
        """Tabulates the trees.

        Args:
            fmap: A file with a line for each feature: its number, name and type, between tabs. By
                default the model's own names are used.

        Returns:
            A pandas frame with a row for each node. A leaf's value stands under `Gain`, and vector
            leaves have theirs in a further column, `Value`.
        """
        import pandas as pd

        rows, nodes = [], self._require_model().nodes(self._features(fmap))
        for tree, node, split, threshold, codes, (gain, _), cover in nodes:
            name, branches = split or ("Leaf", [])
            ids = [f"{tree}-{child}" for child in branches] if split else [math.nan] * 3
            test = [name, math.nan if threshold is None else threshold]
            categories = None if codes is None else list(map(str, codes))
            rows.append([tree, node, f"{tree}-{node}", *test, *ids, gain, cover, categories])
        columns = "Tree Node ID Feature Split Yes No Missing Gain Cover Category"
        frame = pd.DataFrame(rows, columns=columns.split())
        if self._require_model().has_vector_leaves:
            frame["Value"] = pd.Series([vector for *_, (_, vector), _ in nodes], dtype=object)
        return frame

    @translated
    def get_split_value_histogram(
        self, feature: str, fmap: FeatureMap = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """Counts the thresholds at which a numerical feature is split.

        Args:
            feature: The feature's name.
            fmap: A file with a line for each feature: its number, name and type, between tabs. By
                default the model's own names are used.
            bins: The most bins. None takes as many as there are distinct thresholds.
            as_pandas: Whether to give a pandas frame in place of an array, if pandas is installed.

        Returns:
            The right edge and the count of each occupied bin.
        """
        values = []
        for column, (name, kind) in enumerate(self._features(fmap)):
            if name == feature and kind == "c":
                raise ValueError(f"{feature!r} is categorical, so its splits have no thresholds")
            if name == feature:
                values = list(self._require_model().native().split_values(column, (0, 0)))
        return split_value_table(values, bins, as_pandas)


def _read_feature_map(path: FeatureMap, count: int) -> list[tuple[str, str]]:
    features = [(f"f{feature}", "q") for feature in range(count)]
    if not os.path.isfile(path):
        raise ValueError(f"there is no feature map at {os.fspath(path)}")
    with open(path, encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            words = line.strip().split("\t" if "\t" in line else None)
            if not any(words):
                continue
            if len(words) != 3 or not words[0].isdecimal():
                raise ValueError(f"line {number} of {path} is not a number, a name and a type")
            if int(words[0]) < count:
                features[int(words[0])] = (words[1], words[2])
    return features
