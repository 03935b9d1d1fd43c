"""Writing a `Booster` in its own format and in others."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from typing import Any, TypeVar

from ._export import TableName, table_parts
from ._forest import Forest, _importance
from ._native import LightGBMError
from ._types import FilePath

_Self = TypeVar("_Self", bound="SavedForest")


class SavedForest(Forest):
    """A base of `Booster`."""

    def save_model(
        self: _Self,
        filename: FilePath,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> _Self:
        """Write the model in LightGBM's text format. A failed write leaves an old file intact.

        Args:
            filename: The path of the file.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            start_iteration: The first round to use, counting from 0.
            importance_type: The importance that the model lists: "split" counts or total "gain".

        Returns:
            The booster itself.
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
        """Write the model as text.

        Args:
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            start_iteration: The first round to use, counting from 0.
            importance_type: The importance that the model lists: "split" counts or total "gain".

        Returns:
            What `save_model` would put in its file.
        """
        span = self._saved_span(start_iteration, num_iteration)
        return self._model().to_text(span, _importance(importance_type))

    def dump_model(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
        object_hook: Callable[[dict[str, Any]], Any] | None = None,
    ) -> dict[str, Any]:
        """Describe the model as nested dictionaries.

        Args:
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            start_iteration: The first round to use, counting from 0.
            importance_type: The importance that the model lists: "split" counts or total "gain".
            object_hook: A function that each dictionary first passes through, as in `json.loads`.

        Returns:
            The model's settings, with its trees under "tree_info".
        """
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
            raw_score: Give the sum of the trees, before any link function.
            start_iteration: The first round to use, counting from 0.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.

        Returns:
            The booster itself.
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
        """Hand the model to LightGBM, for tools that insist on its own class.

        Returns:
            A `lightgbm.Booster` with the same trees.
        """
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
