"""What a fit leaves in one of LightGBM's estimators, and the ways to save it or hand it on."""

from __future__ import annotations

import copy
import importlib
import json
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._export import TableName, refuse_early_stop
from .._types import FilePath
from ..basic import Booster, LightGBMError
from ._base import BoosterEstimator

if TYPE_CHECKING:
    from typing_extensions import Self


def matrix_dtype(y: NDArray[Any]) -> str | None:
    """The type of targets that have several columns, which predicted labels then take."""
    return y.dtype.str if y.ndim == 2 else None


class StoredEstimator(BoosterEstimator):
    """The base of `LGBMModel`."""

    _classes: NDArray[Any] | None = None
    _discarded_rounds = 0
    _seed: int | None = None
    _target_dtype: str | None = None

    # The name of the estimator of LightGBM's that this one is, or derives from.
    _KIND = "LGBMModel"

    def _keep(
        self,
        booster: Booster,
        objective: Any,
        classes: NDArray[Any] | None,
        target_dtype: str | None,
        has_feature_names: bool,
    ) -> None:
        """Makes `booster` the fitted model."""
        self._Booster = booster.free_dataset()
        self._objective = objective
        self._classes = classes
        self._n_features = booster.num_feature()
        self._target_dtype = target_dtype
        self._has_feature_names = has_feature_names
        self._evals_result: dict[str, Any] = {}
        self._discarded_rounds = 0
        self.fitted_ = True

    def save_model(self, filename: FilePath) -> Self:
        """Saves the model as `Booster.save_model` does, with the classes that it predicts.

        Args:
            filename: The path of the file.

        Returns:
            The estimator itself.
        """
        booster = copy.copy(self._fitted_booster())
        state: dict[str, Any] = {
            "kind": self._KIND,
            "target_dtype": self._target_dtype,
            "has_feature_names": self._has_feature_names,
            "best_iteration": booster.best_iteration,
        }
        if self._classes is not None:
            state["classes"] = _described(self._classes)
        booster._model().replace_estimator_state(json.dumps(state))
        booster.save_model(filename)
        return self

    def load_model(self, filename: FilePath) -> Self:
        """Loads a model that an estimator or a booster saved, here or in LightGBM.

        The estimator keeps its own parameters. If the file names no classes, they count from 0.

        Args:
            filename: The path of the file.

        Returns:
            The estimator itself.
        """
        booster = Booster(model_file=filename)
        model = booster._model()
        saved = model.replace_estimator_state(None)
        has_classes = self._KIND == "LGBMClassifier"
        try:
            state = {**self._implied_state(booster), **json.loads(saved or "{}")}
            classes = _restored(state["classes"]) if has_classes else None
            target_dtype = state["target_dtype"] and np.dtype(state["target_dtype"]).str
            booster.best_iteration = min(int(state["best_iteration"]), model.num_iterations())
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            raise LightGBMError(
                f"the estimator's part of {filename} is damaged: {error}"
            ) from error
        if len({str(state["kind"]), self._KIND} - {"LGBMModel"}) > 1:
            raise TypeError(f"the model is an {state['kind']}'s, and not an {self._KIND}'s")
        may_classify = state["kind"] == self._KIND or model.objective() == "custom"
        if has_classes and not may_classify and model.task() != "classification":
            raise TypeError(f"the model is for {model.task()}, so it has no classes")
        if classes is not None and not 0 < len(classes) <= max(model.num_outputs(), 2):
            raise LightGBMError(f"the classes in {filename} do not match its model's outputs")
        self._keep(booster, model.objective(), classes, target_dtype, state["has_feature_names"])
        return self

    @staticmethod
    def _implied_state(booster: Booster) -> dict[str, Any]:
        """What stands in for the state of `save_model` in a booster's file."""
        model, summary = booster._model(), booster.summary()
        names = summary.classes if summary else ()
        classes = np.array(names, object) if names else np.arange(max(model.num_outputs(), 2))
        is_multilabel = model.num_outputs() > 1 and not model.is_multiclass()
        return {
            "kind": "LGBMModel",
            "classes": _described(classes),
            "target_dtype": "int64" if is_multilabel else None,
            "has_feature_names": model.is_named(),
            "best_iteration": 0,
        }

    def export(
        self,
        path: FilePath,
        *,
        table: TableName = None,
        dialect: str | None = None,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
    ) -> Self:
        """Writes a file that takes raw columns and predicts without leafwise.

        A classifier's file gives `predict_proba`, or only its second column if there are two.

        Args:
            path: A name that ends in `.onnx`, `.sql` or `.c`, which chooses the format.
            table: For SQL, the name of the table to read, or its schema's name and its own.
            dialect: For SQL, "sqlite", "duckdb" or "postgres".
            raw_score: Give the sum of the trees, before any link function.
            start_iteration: The first round to use, counting from 0.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.

        Returns:
            The estimator itself.
        """
        refuse_early_stop(self.get_params(deep=False))
        prediction = "response" if self._classes is None else "probability"
        kind = "raw" if raw_score else prediction
        self._fitted_booster()._export(path, kind, table, dialect, start_iteration, num_iteration)
        return self

    def to_lightgbm(self) -> Any:
        """Hands the model to LightGBM, for tools that insist on its own classes.

        Returns:
            A fitted estimator of LightGBM's, with the same trees.
        """
        booster = self._fitted_booster().to_lightgbm()
        kind = getattr(importlib.import_module("lightgbm"), self._KIND)
        if type(self) is kind:
            return copy.deepcopy(self)  # leafwise is installed under LightGBM's name.
        params = self.get_params(deep=False)
        theirs = kind(**{name: params[name] for name in params if _is_lightgbms(name, kind)})
        if isinstance(theirs, StoredEstimator):
            classes, has_names = copy.copy(self._classes), self._has_feature_names
            theirs._keep(booster, self._objective, classes, self._target_dtype, has_names)
        else:
            vars(theirs).update(self._lightgbm_attributes(booster))
        return theirs

    def _lightgbm_attributes(self, booster: Any) -> dict[str, Any]:
        """What a fit that gave `booster` leaves in LightGBM's own estimator."""
        attributes = {
            "_Booster": booster,
            "_objective": self._objective,
            "_n_features": self._n_features,
            "_n_features_in": self._n_features,
            "_fitted_with_feature_names": self._has_feature_names,
            "_evals_result": copy.deepcopy(self._evals_result),
            "_best_iteration": booster.best_iteration,
            "_best_score": booster.best_score,
            "fitted_": True,
        }
        if self._classes is not None:
            from sklearn.preprocessing import LabelEncoder

            encoder = LabelEncoder()
            encoder.classes_ = classes = self._classes.copy()
            attributes.update(_le=encoder, _classes=classes, _n_classes=len(classes))
        return attributes


def _is_lightgbms(name: str, kind: type) -> bool:
    """Whether one of LightGBM's estimators has this argument, or predicts with this keyword."""
    return name in kind().get_params() or name.startswith("pred_early_stop")


def _described(classes: NDArray[Any]) -> dict[str, Any]:
    """Classes as JSON holds them: times as their counts, and bytes as their Latin-1 text."""
    values = (classes.astype(np.int64) if classes.dtype.kind in "mM" else classes).tolist()
    if classes.dtype.kind == "S":
        values = [value.decode("latin-1") for value in values]
    # The width of a text type follows from its values.
    dtype = classes.dtype.kind if classes.dtype.kind in "SU" else classes.dtype.str
    return {"dtype": dtype, "values": values}


def _restored(described: dict[str, Any]) -> NDArray[Any]:
    dtype, values = np.dtype(described["dtype"]), described["values"]
    if dtype.kind == "S":
        values = [str(value).encode("latin-1") for value in values]
    return np.array(list(values), dtype).reshape(len(values))
